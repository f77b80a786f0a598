"""Whether one function's results are among those that another allows."""

import pytest

from mir.interpreter import Program, RandomChooser
from tests.support import function_of

ONE, QNAN, SNAN = 0x3F800000, 0x7FC00000, 0x7F800001


def program(*lines):
    """These lines compute %r from %a and %b."""
    head = ["%a:_(s32) = COPY $vgpr0", "%b:_(s32) = COPY $vgpr1"]
    return Program(function_of("\n".join([*head, *lines, "$vgpr0 = COPY %r"])))


def giving(bits):
    return program(f"%k:_(s32) = G_CONSTANT i32 {bits}", "%r:_(s32) = COPY %k")


@pytest.mark.parametrize(
    ("source", "a", "b", "result", "expected"),
    [
        ("G_FADD %a, %b", QNAN, ONE, 0xFFC12345, True),
        ("G_FADD %a, %b", SNAN, ONE, SNAN, False),
        ("nnan G_FADD %a, %b", QNAN, ONE, 5, True),
        ("G_UDIV %a, %b", 1, 0, 5, True),
        ("G_FMINNUM %a, %b", 0, 1 << 31, 0, True),
        ("G_FMINNUM %a, %b", SNAN, ONE, QNAN, False),
        ("G_FEXP %a", ONE, 0, 0x402DF857, True),
        ("G_FEXP %a", ONE, 0, 0x402DF85A, False),
        ("afn G_FEXP %a", ONE, 0, 0x402DF85A, True),
        ("G_IMPLICIT_DEF", 0, 0, 0x12345678, True),
    ],
)
def test_one_instruction(source, a, b, result, expected):
    other = giving(result).run({"$vgpr0": a, "$vgpr1": b})
    assert program(f"%r:_(s32) = {source}").allows(other) is expected


def test_a_choice_is_found_behind_later_instructions():
    source = program("%n:_(s32) = G_FSUB %a, %a", "%r:_(s32) = G_FNEG %n")
    assert source.allows(giving(0x7FC00123).run({"$vgpr0": QNAN}))


def test_new_poison_or_undefined_behaviour_is_not_allowed():
    source, inputs = giving(0), {"$vgpr0": 0, "$vgpr1": 32}
    assert source.allows(program("%r:_(s32) = G_SHL %a, %b").run(inputs)) is False
    assert source.allows(program("%r:_(s32) = G_UDIV %b, %a").run(inputs)) is False


def test_a_stray_store_or_register_is_not_allowed():
    store = ["%p:_(p3) = G_INTTOPTR %a", "G_STORE %b, %p :: (store (s32))"]
    for stray in (store, ["$vgpr5 = COPY %b"]):
        other = program(*stray, "%r:_(s32) = COPY %a").run({"$vgpr1": 7})
        assert program("%r:_(s32) = COPY %a").allows(other) is False


def test_a_function_allows_whatever_it_does_itself():
    lines = ["%u:_(s32) = G_IMPLICIT_DEF", "%v0:_(s32) = G_FSQRT %u"]
    lines += [f"%s{n}:_(s32) = G_FSIN %v{n}\n%v{n + 1}:_(s32) = G_XOR %s{n}, %u" for n in range(8)]
    itself = program(*lines, "%r:_(s32) = COPY %v8")
    assert all(itself.allows(itself.run(chooser=RandomChooser(seed))) for seed in range(10))


def test_choices_that_do_not_bear_on_the_wrong_result_are_not_searched():
    noise = [f"%n{n}:_(s32) = G_FADD %a, %a\n$vgpr{n + 2} = COPY %n{n}" for n in range(10)]
    other = program(*noise, "%r:_(s32) = COPY %a").run({"$vgpr0": QNAN})
    assert program(*noise, "%r:_(s32) = COPY %b").allows(other, limit=5) is False


def test_a_result_that_rests_on_undef_is_never_called_wrong():
    source = program("%u:_(s32) = G_IMPLICIT_DEF", "%r:_(s32) = G_MUL %u, %a")
    assert source.allows(giving(1).run({"$vgpr0": 7})) is None
