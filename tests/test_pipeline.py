"""A seeded slice of `python -m benchmarks.pipeline`, and proof that it can fail."""

import re

import attrs
import pytest

import legalizer.table
from benchmarks.pipeline import compiling
from benchmarks.pipeline.checking import check
from benchmarks.pipeline.ir import Type, Writer, bits_of
from benchmarks.pipeline.machines import MACHINES
from benchmarks.pipeline.running import run_all
from benchmarks.pipeline.samples import PAIRS, pair_sample, random_sample
from legalizer.llc.medians import guard_medians
from mir import DOUBLE, FLOAT, HALF
from tests import qemu

pytestmark = pytest.mark.needs(*qemu.PROGRAMS)

SNAN, QNAN, TWO, FOUR = 0x7F800001, 0x7FC00000, 0x40000000, 0x40800000
PLAIN_PAIRS = [
    number
    for number, (setting, type, bounds, flags, _) in enumerate(PAIRS)
    if (setting, type, bounds) == ("plain", Type(FLOAT), (2.0, 4.0))
    and flags in (("", ""), ("", "nnan"))
]


def slice_for(cpu):
    """Each family around each other on a float, and its own share of seeds and other pairs."""
    machine, turn = MACHINES[cpu], list(MACHINES).index(cpu)
    numbers = sorted({*PLAIN_PAIRS, *range(turn * 47, len(PAIRS), 521)})
    return [
        *(random_sample(seed, machine) for seed in range(turn, 220, len(MACHINES))),
        *(pair_sample(number, machine) for number in numbers),
    ]


def ours(cpu, samples, **options):
    tally = check(MACHINES[cpu], samples, **options)
    assert tally.counts["functions"] == len(samples)
    assert tally.counts["runs"] - tally.counts["unsettled runs"] > 10 * len(samples)
    return [finding for finding in tally.findings if finding.is_ours]


@pytest.fixture
def change_backend(monkeypatch):
    def change(arch, how):
        make = legalizer.table._MAKERS[arch]

        def changed(target):
            table = make(target)
            return attrs.evolve(table, backend=how(table.backend))

        monkeypatch.setitem(legalizer.table._MAKERS, arch, changed)
        monkeypatch.setattr(legalizer.table, "_TABLES", {})

    return change


def without_median_guard(backend):
    workarounds = tuple(each for each in backend.workarounds if each is not guard_medians)
    return attrs.evolve(backend, workarounds=workarounds)


@pytest.mark.parametrize("cpu", MACHINES)
def test_the_slice_has_no_fault_of_ours(cpu):
    assert not "\n".join(map(str, ours(cpu, slice_for(cpu))))


def test_it_fails_if_llc_is_left_to_make_a_med3_under_nnan(change_backend):
    change_backend("amdgcn", without_median_guard)
    assert "value" in {finding.kind for finding in ours("gfx900", slice_for("gfx900"))}


def test_it_fails_if_the_legalizer_leans_on_aarch64_s_minnum(change_backend):
    change_backend("aarch64", lambda backend: attrs.evolve(backend, deviations={}))
    assert "value" in {finding.kind for finding in ours("generic", slice_for("generic"))}


def nest(name, *steps, format=FLOAT):
    """Applies (intrinsic, constant operands, flags) in turn; "guard" replaces a NaN."""
    code = Writer(Type(format))
    type, value = code.type, code.operands[0]
    for intrinsic, numbers, flags in steps:
        constants = [type.constant(bits_of(format, number)) for number in numbers]
        if intrinsic == "guard":
            is_nan = code.emit(f"fcmp uno {type} {value}, 0.0")
            value = code.emit(f"select i1 {is_nan}, {type} {constants[0]}, {type} {value}")
        else:
            value = code.call(intrinsic, value, *constants, flags=flags)
    return code.finish(name, value)


def finished_result(cpu, sample, inputs):
    machine = MACHINES[cpu]
    finished = compiling.with_gisel(machine, [sample], ["legalize"])
    ((_, (run,)),) = run_all(machine, finished, {sample.name: [inputs]})
    return list(run.results.values())


AT_MOST_FOUR = ("minnum", [4.0], "")


@pytest.mark.parametrize("cpu", ["gfx600", "gfx900", "gfx1200"])
@pytest.mark.parametrize("outer", ["maximum", "maxnum", "maximumnum"])
def test_nnan_around_a_minimum_leaves_a_nan_the_upper_bound(cpu, outer):
    sample = nest("f", AT_MOST_FOUR, (outer, [2.0], "nnan"))
    assert finished_result(cpu, sample, {"$vgpr0": QNAN}) == [FOUR]


@pytest.mark.parametrize("outer", ["guard", "maximumnum"])
def test_on_aarch64_the_nan_that_fminnm_makes_is_still_caught(outer):
    sample = nest("f", AT_MOST_FOUR, (outer, [2.0], ""))
    assert finished_result("generic", sample, {"$s0": SNAN}) == [TWO]


def test_on_aarch64_a_plain_minnum_is_as_short_as_llc_s():
    machine, samples = MACHINES["generic"], [nest("f", AT_MOST_FOUR, ("maxnum", [2.0], ""))]
    ((with_gisel, _),) = compiling.with_gisel(machine, samples, ["legalize"]).modules
    ((alone, _),) = compiling.by_llc_alone(machine, samples).modules
    assert re.findall(r"(?m)^\t(\w+)", with_gisel) == re.findall(r"(?m)^\t(\w+)", alone)
    assert "fminnm" in with_gisel


@pytest.mark.parametrize(
    ("cpu", "intrinsic", "format"),
    [("gfx600", "floor", DOUBLE), ("gfx600", "ceil", DOUBLE), ("gfx700", "canonicalize", HALF)],
)
def test_what_llc_alone_miscompiles_is_lowered_for_it(cpu, intrinsic, format, monkeypatch):
    samples = [nest("f", (intrinsic, [], ""), format=format)]
    assert not check(MACHINES[cpu], samples).findings
    monkeypatch.setattr("legalizer.targets.amdgpu._instead_of_llc", lambda generation: {})
    monkeypatch.setattr(legalizer.table, "_TABLES", {})
    (finding,) = check(MACHINES[cpu], samples).findings
    assert (finding.kind, finding.is_ours) == ("value", False)


def test_a_crash_of_llc_costs_only_its_own_function():
    crashes = nest("crashes", ("floor", [], ""), ("maxnum", [0.0], ""), ("minnum", [1.0], ""))
    samples = [nest("before", AT_MOST_FOUR), crashes, nest("after", AT_MOST_FOUR)]
    compiled = compiling.by_llc_alone(MACHINES["gfx900"], samples)
    assert compiled.failures == {"crashes": "a crash in AMDGPURegBankCombiner"}
    assert [each.name for _, some in compiled.modules for each in some] == ["before", "after"]


def test_a_failure_of_gisel_is_a_finding():
    samples = [nest("f", AT_MOST_FOUR)]
    (finding,) = check(MACHINES["gfx900"], samples, command=["legalize", "--function=g"]).findings
    assert (finding.kind, finding.is_ours) == ("failure", True)


@pytest.mark.parametrize(
    ("cpu", "seed"),
    [("gfx900", 4315), ("gfx600", 20757), ("gfx700", 20934)],
    ids=["bound in another branch", "legacy flags", "legacy subnormal"],
)
def test_rare_findings_stay_mended_by_the_workarounds(cpu, seed, change_backend):
    machine = MACHINES[cpu]
    samples = [random_sample(seed, machine)]
    assert not check(machine, samples).findings
    change_backend("amdgcn", lambda backend: attrs.evolve(backend, workarounds=()))
    assert check(machine, samples).findings
