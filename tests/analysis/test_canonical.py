"""`is_canonicalized`, against what G_FCANONICALIZE does to the values that really occur."""

import itertools

import pytest

import analysis
from mir import interpreter
from tests.support import function_of

FUNCTION = """--- |
  define void @f() "denormal-fp-math"="{mode}" {{ ret void }}
...
---
name: f
body: |
  bb.0:
    %argument:_(s32) = COPY $w0
    %half:_(s32) = G_FCONSTANT float 0.5
    %tiny:_(s32) = G_FCONSTANT float 0x3800000000000000
    %signaling:_(s32) = G_FCONSTANT float 0x7FF4000000000000
    %product:_(s32) = G_FMUL %argument, %half
    %minimum:_(s32) = G_FMINNUM_IEEE %argument, %half
    %floor:_(s32) = G_FFLOOR %argument
    %canonical:_(s32) = G_FCANONICALIZE %argument
...
"""
WHEN_FLUSHING = {"%half", "%floor", "%canonical"}
CANONICAL = {
    "ieee": WHEN_FLUSHING | {"%tiny", "%product", "%minimum"},
    "preserve-sign": WHEN_FLUSHING,
    "positive-zero": WHEN_FLUSHING,
    "preserve-sign,ieee": WHEN_FLUSHING,
    "ieee,preserve-sign": WHEN_FLUSHING,
    "dynamic": WHEN_FLUSHING,
}


def canonical_registers(function, **assumptions):
    facts = analysis.analyze(function, **assumptions)
    return set(filter(facts.is_canonicalized, function.types))


@pytest.mark.parametrize("mode", CANONICAL)
def test_arithmetic_is_canonical_only_if_no_subnormal_can_need_flushing(mode):
    function = function_of(FUNCTION.format(mode=mode), triple="aarch64")
    assert canonical_registers(function) == CANONICAL[mode]


def test_only_a_canonicalize_quiets_under_langref():
    function = function_of(FUNCTION.format(mode="preserve-sign"), triple="aarch64")
    assert canonical_registers(function, nan_model="langref") == {"%half", "%canonical"}


@pytest.mark.parametrize("mode", ["ieee", "preserve-sign", "positive-zero", "ieee,preserve-sign"])
def test_canonicalizing_a_canonical_value_may_leave_it_as_it_is(mode):
    function = function_of(FUNCTION.format(mode=mode), triple="aarch64")
    canonicalize = interpreter.Operation.of(
        function, function.definition("%canonical"), function.environment()
    )
    magnitudes = (0, 1, 0x00800000, 0x3F800000, 0x7F800000, 0x7F800001, 0x7FC00001)
    for magnitude, sign, seed in itertools.product(magnitudes, (0, 1 << 31), range(4)):
        chooser = interpreter.RandomChooser(seed)
        values = interpreter.run(function, {"$w0": sign | magnitude}, chooser=chooser).values
        for register in canonical_registers(function):
            assert canonicalize.evaluate(values[register]) == (values[register],), register
