"""Each operation, type and target: legal, lowered, called, or refused with a reason."""

import functools
import re

import pytest

import legalizer
import mir
from tests.math_functions import TARGETS, callees, finish
from tests.operation_walk import OPERATIONS, SCALARS, VECTORS, walk
from tests.support import llc

WALKED = {
    "gfx600": {"triple": "amdgcn--", "cpu": "gfx600"},
    "gfx900": TARGETS["amdgpu"],
    "gfx1200": {"triple": "amdgcn-amd-amdhsa", "cpu": "gfx1200"},
    "aarch64": TARGETS["aarch64"],
    "nvptx": TARGETS["nvptx"],
}
SETTINGS = [(name, "native", "") for name in WALKED]
SETTINGS += [("gfx900", "library", ""), ("gfx900", "native", "afn"), ("nvptx", "library", "afn")]
each_setting = pytest.mark.parametrize(("target", "math", "flags"), SETTINGS)


@functools.cache
def walked(target, math, flags):
    types = SCALARS + (VECTORS if (math, flags) == ("native", "") else ["<3 x s16>"])
    return walk(WALKED[target], types=types, flags=flags, math=math)


def fate(outcome):
    if isinstance(outcome, mir.MirError):
        return "refused"
    actions = {step.action for step in outcome.changes}
    return "called" if legalizer.Action.LIBCALL in actions else "lowered" if actions else "legal"


@each_setting
def test_only_wide_floats_and_exact_modes_are_refused(target, math, flags):
    module, outcomes = walked(target, math, flags)
    assert {operation for operation, _ in outcomes} == set(OPERATIONS)
    for (operation, type), outcome in outcomes.items():
        if fate(outcome) != "refused":
            function = module[outcome.function]
            mir.verify(function)
            assert bool(callees(function)) == (fate(outcome) == "called")
            continue
        assert re.fullmatch(rf"cannot legalize {operation} of .+: \w+( \S+){{3,}}", outcome.cause)
        assert operation in outcome.location.text
        assert re.search("s128|G_STRICT_|FPTRUNC_ROUND", outcome.cause), type


@each_setting
@pytest.mark.needs("llc-22")
def test_llc_takes_all_that_is_not_refused(target, math, flags):
    module, _ = walked(target, math, flags)
    triple, cpu = WALKED[target]["triple"], WALKED[target].get("cpu", "generic")
    if target == "nvptx":
        text = llc(str(module), f"-mtriple={triple}", f"-mcpu={cpu}", "-run-pass=none")
    else:  # the rest of the pipeline would take three times as long
        text = finish(module, cpu, "-stop-after=instruction-select", triple=triple)
    assert len(re.findall(r"(?m)^name:", text)) == len(module) > 250


@pytest.mark.parametrize(
    ("operation", "type", "fates"),
    [
        ("G_FADD", "s64", "legal legal legal"),
        ("G_FADD", "s128", "refused legal refused"),
        ("G_FREM", "s32", "lowered lowered lowered"),
        ("G_FSQRT", "s32", "lowered legal legal"),
        ("G_FSIN", "s32", "legal legal called"),
        ("G_FSIN", "s64", "called legal called"),
        ("G_FTAN", "<3 x s16>", "called legal called"),
        ("G_FPOW", "s32", "called legal called"),
        ("G_FFREXP", "s32", "legal lowered legal"),
        ("G_STRICT_FADD", "s32", "legal refused legal"),
    ],
)
def test_some_fates(operation, type, fates):
    outcomes = (walked(target, "native", "")[1] for target in ("gfx900", "aarch64", "nvptx"))
    assert [fate(each[operation, type]) for each in outcomes] == fates.split()
