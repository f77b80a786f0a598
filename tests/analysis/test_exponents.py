"""The exponent range of a fact, against the sets of values of an eight-bit format."""

import random

import analysis
from analysis import Fact, KnownBits
from mir import FLOAT, FloatFormat, FPClass
from tests.support import function_of

TINY = FloatFormat("tiny", 4, 3)


def describes(value, bits, classes, exponents):
    member, exponent = TINY.classify(value), (value >> 3 & 15) - TINY.bias
    in_range = member not in FPClass.NORM or exponents[0] <= exponent <= exponents[1]
    return value in bits and member in classes and in_range


def members(fact):
    return {value for value in range(256) if value in fact}


def draw(rng):
    known, value = rng.getrandbits(8) & rng.getrandbits(8), rng.getrandbits(8)
    bits = KnownBits(8, known & ~value, known & value)
    classes = FPClass(rng.getrandbits(10) | rng.getrandbits(10))
    return bits, classes, tuple(sorted(rng.randint(-8, 8) for _ in range(2)))


def fact_of(bits, classes, exponents):
    return Fact.of(bits, TINY, classes=classes, exponents=exponents)


def test_a_fact_has_just_the_members_that_it_was_given():
    rng = random.Random(0)
    for _ in range(200):
        parts = draw(rng)
        assert members(fact_of(*parts)) == {v for v in range(256) if describes(v, *parts)}, parts


def test_meet_is_the_intersection_and_join_holds_the_union():
    rng = random.Random(1)
    for _ in range(100):
        left, right = fact_of(*draw(rng)), fact_of(*draw(rng))
        assert members(left.meet(right)) == members(left) & members(right)
        assert members(left.join(right)) >= members(left) | members(right)
        assert left.join(right) is right.join(left)


def test_a_join_keeps_the_range_that_bits_lose():
    one, two = (Fact.constant(32, bits, FLOAT) for bits in (0x3F800000, 0x40000000))
    either = one.join(two)
    assert either.exponents == (0, 1)
    assert 0x40800000 not in either
    assert 0x40800000 in either.with_any_exponent()
    assert eval(repr(either)) is either


def test_a_value_that_doubles_in_a_loop_may_overflow():
    function = function_of("""
      bb.0:
        %again:_(s1) = G_IMPLICIT_DEF
        %one:_(s32) = G_FCONSTANT float 1.0
      bb.1:
        %x:_(s32) = G_PHI %one(s32), %bb.0, %twice(s32), %bb.1
        %twice:_(s32) = G_FADD %x, %x
        G_BRCOND %again(s1), %bb.1
      bb.2:
    """)
    assert analysis.analyze(function).fp_classes("%x") == FPClass.of("pnorm pinf")
