from gisel.smt.witness import Search, find_snan
from mir import FLOAT, FPClass, interpreter
from tests.support import function_of

BODY = """
bb.0:
  %p:_(p1) = COPY $vgpr0_vgpr1
  %x:_(s32) = G_LOAD %p :: (load (s32), addrspace 1)
  %k:_(s32) = G_CONSTANT i32 12345
  %product:_(s32) = G_MUL %x, %k
  %sum:_(s32) = G_FADD %x, %x
bb.1:
  %carried:_(s32) = G_PHI %sum, %bb.0, %x, %bb.1
  %again:_(s1) = G_TRUNC %carried
  G_BRCOND %again, %bb.1
bb.2:
"""


def search(register, **assumptions):
    function = function_of(BODY)
    return find_snan(function, register, function.environment(**assumptions), timeout=60)


def test_a_witness_runs():
    execution = interpreter.run(function_of(BODY), search("%product").inputs, step_limit=100)
    assert FLOAT.classify(execution.values["%product"]) == FPClass.SNAN


def test_arithmetic_quiets_only_in_the_hardware_model():
    assert search("%sum") == Search(impossible=True)
    assert search("%sum", nan_model="langref").inputs


def test_one_pass_through_a_loop_rules_nothing_out():
    assert search("%carried") == Search()
