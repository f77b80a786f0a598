"""`gisel.smt_semantics`: a user's opcode is proved, and only by semantics that is right."""

import pytest
import z3

import analysis
import gisel
import mir
from gisel.prove.agreement import disagreement
from gisel.smt import given, hook
from mir import FPClass, interpreter, softfloat
from tests.support import function_of

OPCODE = "TOY_OPERATION"


@pytest.fixture
def define(monkeypatch):
    monkeypatch.setattr(given, "_CASES", 40)
    for table in (hook.GIVEN, interpreter.registry.SEMANTICS, mir.opcodes.SIGNATURES):
        monkeypatch.setitem(table, OPCODE, None)

    def define(signature, concrete, symbolic, register=interpreter.semantics, **options):
        mir.define_opcode(OPCODE, signature)
        register(OPCODE, **options)(concrete)
        gisel.smt_semantics(OPCODE)(symbolic)

    return define


def verdict(line):
    before, after = (
        function_of(f"%x:_(s32) = COPY $vgpr0\n%r:_(s32) = {each}\n$vgpr0 = COPY %r")
        for each in (f"{OPCODE} %x", line)
    )
    return gisel.verify_function(before, after, runs=4)


def square(op, x):
    return softfloat.multiply(op.format, x, x)


def square_term(op, x):
    return op.to_bits(op.to_float(x) * op.to_float(x))


@pytest.mark.parametrize("approximable", [False, True])
def test_modes_nans_and_flags_are_added_as_in_the_interpreter(define, approximable):
    define("F = F", square, square_term, interpreter.float_semantics, approximable=approximable)
    assert disagreement(OPCODE, 200) is None


def test_poison_choices_and_undefined_behaviour(define):
    def concrete(op, a, b):
        if not b:
            raise interpreter.UndefinedBehaviour("division by zero")
        return None if a == b else a // b & ~1 | op.pick(0, 1)

    def symbolic(op, a, b):
        op.undefined_if(b == 0)
        op.poison_if(a == b)
        return z3.UDiv(a, b) & ~1 | op.select(op.arbitrary(1) == 1, 1, 0)

    define("T = T T", concrete, symbolic)
    assert disagreement(OPCODE, 100) is None


def test_a_lowering_is_proved_or_refuted_where_no_test_would_look(define):
    define("T = T", lambda op, x: x + x, lambda op, x: x << 1)
    assert str(verdict("G_ADD %x, %x")).startswith("proved by SMT")
    rare = 0x1234ABCD
    define(
        "T = T",
        lambda op, x: 0 if x * 77 % 2**op.width == rare % 2**op.width else x + x,
        lambda op, x: op.select(x * 77 == rare, 0, x << 1),
    )
    assert verdict("G_ADD %x, %x").counterexample.inputs["$vgpr0"] * 77 % 2**32 == rare


def test_a_wrong_rule_is_refuted(define):
    define("F = F", square, square_term, interpreter.float_semantics)
    with analysis.override(OPCODE, lambda op, x: ~FPClass.SNAN):
        (found,) = gisel.prove_rules(OPCODE)
    assert found.status.value == "unsound" and "langref" in str(found.counterexample)


@pytest.mark.parametrize(
    ("symbolic", "cause"),
    [
        (lambda op, x: x, "disagrees with the interpreter: "),
        (lambda op, x: x == 0, "bits, not BoolRef"),
        (lambda op, x: None, "bits, not NoneType"),
    ],
)
def test_wrong_semantics_proves_nothing(define, symbolic, cause):
    define("T = T", lambda op, x: x + x, symbolic)
    for attempt in (lambda: verdict("G_ADD %x, %x"), lambda: gisel.prove_rules(OPCODE)):
        with analysis.override(OPCODE, lambda op, x: None), pytest.raises(mir.MirError) as found:
            attempt()
        assert cause in found.value.cause and found.value.location.file == __file__
