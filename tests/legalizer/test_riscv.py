"""The RISC-V table, in llc's final code under qemu. `benchmarks.integers` is the long run."""

import re
from pathlib import Path

import pytest

import legalizer
import mir
from benchmarks.integers import checking
from benchmarks.integers.checking import Tally, check_program, check_random, illegal_types
from benchmarks.integers.functions import random_function
from benchmarks.integers.machines import PROGRAMS, Machine
from gisel import testing
from legalizer import RuleSet
from tests.support import function_of

RV32, RV64 = Machine("rv32imfd"), Machine("rv64imfd")


@pytest.mark.needs(*PROGRAMS)
@pytest.mark.parametrize(("machine", "seeds"), [(RV32, range(10)), (RV64, range(10, 24))])
def test_random_functions_are_legal_right_and_shorter(machine, seeds):
    tally = Tally()
    check_random(machine, seeds, tally, runs=6)
    assert tally.findings == []
    assert tally.counts["tested"] == len(seeds)
    assert tally.counts["runs under qemu"] > 8 * len(seeds)
    ours, theirs = map(sum, zip(*tally.sizes.values(), strict=True))
    assert ours <= 0.97 * theirs


@pytest.mark.needs(*PROGRAMS)
def test_the_benchmark_finds_a_wrong_table(monkeypatch):
    def as_sum(site):
        return site.build("G_ADD", site.type, *site.uses)

    table = legalizer.table_for(mir.Target("riscv64", features=("+m",)))
    wrong = table.replace({"G_XOR": RuleSet().lower(as_sum), "G_ICMP": RuleSet().legal()})
    right = legalizer.legalize
    monkeypatch.setattr(checking.legalizer, "legalize", lambda function: right(function, wrong))
    tally = Tally()
    check_random(RV64, range(1, 8, 2), tally, runs=6)
    for finding in ("an illegal type", "wrong (found by", "gives {"):
        assert any(finding in each for each in tally.findings)


@pytest.mark.needs(*PROGRAMS)
@pytest.mark.parametrize(("machine", "flags"), [(Machine("rv32ifd"), []), (RV64, ["-g"])])
def test_a_c_program_runs_as_it_does_from_selectiondag(machine, flags):
    tally = Tally()
    check_program(machine, Path(__file__).with_name("integer_program.c"), flags, tally)
    assert tally.findings == []
    assert tally.counts["finished"] == tally.counts["functions"] == 6


def shapes(function):
    """What two phis need from one block may stand there in either order."""
    return [sorted(re.sub(r"%\d+", "%", str(each)) for each in block) for block in function.blocks]


@pytest.mark.parametrize("seed", range(30, 36))
def test_the_order_does_not_matter_and_a_second_run_changes_nothing(seed):
    (function,) = RV64.parse(random_function(seed, 64))
    backward = function.copy()
    legalizer.legalize(function)
    legalizer.legalize(backward, order=reversed)
    assert shapes(function) == shapes(backward)
    (again,) = RV64.parse(str(function))
    assert not legalizer.legalize(again).changes


PRODUCT = """
    %a:_(s32) = COPY $x10
    $x12 = COPY %a
    %b:_(s32) = COPY $x11
    %r:_(s32) = G_MUL %a, %b
    %c:_(s32) = COPY $x13
    $x10 = COPY %r
    $x11 = COPY %c
    PseudoRET implicit $x10, implicit $x11, implicit $x12"""


@pytest.mark.parametrize(
    ("target", "mask"),
    [
        ({}, "csr_ilp32_lp64"),
        ({"features": "+f"}, "csr_ilp32f_lp64f"),
        ({"features": "+d", "llc_flags": ["-target-abi=ilp32"]}, "csr_ilp32_lp64"),
        ({"features": "+zmmul"}, None),
        ({"cpu": "sifive-e31"}, None),
    ],
)
def test_a_product_is_a_call_only_without_a_multiplier(target, mask):
    before = function_of(PRODUCT, triple="riscv32", **target)
    after = before.copy()
    legalizer.legalize(after)
    assert re.findall(r"&__mulsi3, (\w+)", str(after)) == ([mask] if mask else [])
    # What lives in a register is moved out of the call's way.
    calls = [number for number, each in enumerate(str(after).split("\n")) if "PseudoCALL" in each]
    for call in calls:
        lines = str(after).split("\n")
        assert "COPY $x13" in "".join(lines[:call])
        assert "$x12 = COPY" in "".join(lines[call:])
    assert testing.assert_refines(before, after).conclusive


def test_fixed_vectors_become_words():
    body = """
        %a:_(s64) = COPY $x10
        %i:_(s64) = COPY $x11
        %x:_(<4 x s16>) = G_BITCAST %a
        %y:_(<4 x s16>) = G_SHUFFLE_VECTOR %x, %x, shufflemask(3, 0, 6, 1)
        %z:_(<4 x s16>) = G_UMAX %x, %y
        %three:_(s64) = G_CONSTANT i64 3
        %index:_(s64) = G_AND %i, %three
        %lane:_(s16) = G_EXTRACT_VECTOR_ELT %z, %index
        %w:_(<4 x s16>) = G_INSERT_VECTOR_ELT %y, %lane, %three
        %both:_(<8 x s16>) = G_CONCAT_VECTORS %w, %z
        %pair:_(<2 x s64>) = G_BITCAST %both
        %r:_(s64) = G_VECREDUCE_XOR %pair
        $x10 = COPY %r"""
    before = function_of(body, triple="riscv64")
    after = before.copy()
    legalizer.legalize(after)
    assert not illegal_types(after)
    assert testing.assert_refines(before, after).conclusive


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(
    "line",
    [
        "%r:_(s64) = G_FMINIMUM %x, %y",
        "%r:_(s64) = G_FMAXNUM_IEEE %x, %y",
        "%n:_(s16) = G_FPTOSI_SAT %x\n%r:_(s64) = G_SITOFP %n",
        "%n:_(s1) = G_IS_FPCLASS %x, 613\n%r:_(s64) = G_SELECT %n, %x, %y",
    ],
)
def test_floats_that_llc_cannot_select_are_lowered(line):
    body = f"%x:_(s64) = COPY $f10_d\n%y:_(s64) = COPY $f11_d\n{line}\n$f10_d = COPY %r"
    (before,) = RV64.parse(f"{body}\nPseudoRET implicit $f10_d")
    after = before.copy()
    legalizer.legalize(after)
    assert not illegal_types(after)
    assert testing.assert_refines(before, after).conclusive
    assert RV64.finish(str(after))[1]
