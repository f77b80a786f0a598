"""The theorems that stand in for square roots must be true of the real operations."""

import random

import pytest
import z3

import legalizer
from gisel.smt import floats, terms
from gisel.smt.roots import Roots
from gisel.smt.solver import Deadline, for_z3, solve
from gisel.verify.symbolic import prove
from mir import FLOAT, HALF, softfloat
from tests.support import function_of


def real_roots(format):
    def real(compute):
        def operation(*operands):
            number = compute(z3.RNE(), *(floats.decode(bits, format) for bits in operands))
            nan = terms.constant(format.quiet_nan, format.width)
            return terms.select(z3.fpIsNaN(number), nan, floats.encode(number, format))

        return operation

    roots = Roots(format)
    roots.root, roots.fused = real(z3.fpSqrt), real(z3.fpFMA)
    return roots


def test_the_theorems_hold_of_every_half():
    x, y, a, b, c = z3.BitVecs("x y a b c", 16)
    roots = real_roots(HALF)
    roots.exact, roots.approximated, roots.products = [x], [y], [(a, b, c)]
    theorems = list(roots.theorems([0x4400, 0x6400, 0x4000]))  # 4, 1024 and 2
    assert len(theorems) == 5
    for theorem in theorems:
        assert solve(z3.Not(theorem), [], Deadline(120)) is None


def test_a_special_product_is_added_as_it_really_is():
    roots, (a, b, c) = real_roots(HALF), z3.BitVecs("a b c", 16)
    assert solve(roots.multiply_add(a, b, c) != roots.fused(a, b, c), [], Deadline(120)) is None


def test_the_theorems_hold_of_floats_near_every_edge():
    chance, sign = random.Random(0), FLOAT.sign_bit
    for exponent in (0, 1, 26, 27, 28, 50, 51, 52, 127, 128, 254):
        for fraction in (0, 1, FLOAT.fraction_mask, chance.getrandbits(23)):
            x, roots = max(exponent << 23 | fraction, 1), real_roots(FLOAT)
            root, scaled = softfloat.sqrt(FLOAT, x), softfloat.multiply(FLOAT, x, 0x63800000)
            low = root + chance.choice([-2, -1, 0, 1])
            products = [(low, low + 1, x | sign), (low + 1, low | sign, x)]
            roots.exact = [terms.constant(x, 32)]
            roots.approximated = [terms.constant(bits, 32) for bits in (x, scaled)]
            roots.products = [tuple(terms.constant(bits, 32) for bits in p) for p in products]
            assert z3.is_true(z3.simplify(for_z3(z3.And(*roots.theorems([0x63800000])))))


@pytest.mark.parametrize(
    ("old", "new"),
    [("", ""), ("G_CONSTANT i32 -1", "G_CONSTANT i32 0"), ("0x3DB0", "0x3DC0")],
    ids=["as it is", "never lowered", "scaled back wrongly"],
)
def test_only_the_right_correction_is_proved(old, new, monkeypatch):
    before = function_of("%x:_(s32) = COPY $vgpr0\n%r:_(s32) = G_FSQRT %x\n$vgpr0 = COPY %r")
    after = before.copy()
    legalizer.legalize(after)
    text = "\n".join(map(str, after.instructions()))
    assert "llvm.amdgcn.sqrt" in text
    assert old in text
    monkeypatch.setattr("gisel.verify.stepwise.matching._THOROUGH", ())
    proof = prove(before, function_of(text.replace(old, new)), timeout=3 if old else 60)
    assert bool(proof.obstacle) == bool(old)
