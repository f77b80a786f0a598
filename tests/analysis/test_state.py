"""An analysis owns its state: overrides, later definitions and other threads leave it alone."""

import copy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import analysis
import mir
from analysis import Fact
from gisel.testing import seeded_function
from mir import FPClass
from tests.support import function_of

NEGATION = "%x:_(s32) = COPY $vgpr0\n%y:_(s32) = G_FNEG %x"


def negation_quiets():
    return analysis.override("G_FNEG", lambda op, x: x.without(FPClass.SNAN))


def test_an_override_holds_for_the_analyses_made_in_its_block_whenever_they_are_queried():
    function = function_of(NEGATION)
    earlier = analysis.analyze(function)
    with negation_quiets():
        inside = analysis.analyze(function)
        assert not earlier.is_known_never_snan("%y")
    assert inside.is_known_never_snan("%y")
    assert inside.derivation("%y").rule == "<lambda>"
    assert not analysis.analyze(function).is_known_never_snan("%y")


def test_a_rule_that_builds_on_another_takes_it_from_its_own_analysis():
    function = function_of("%x:_(s32) = COPY $vgpr0\n%y:_(s32) = G_AMDGPU_UMED3 %x, %x, %x")

    def by_addition(op, x, *_):
        return analysis.transfer(analysis.Context("G_ADD", op.types, op.types * 2), x, x)[0].common

    with analysis.override("G_AMDGPU_UMED3", by_addition):
        plain = analysis.analyze(function)
        with analysis.override("G_ADD", lambda op, x, y: Fact.constant(32, 7)):
            planted = analysis.analyze(function)
            assert plain.fact("%y").value is None
    assert planted.fact("%y").value == 7


def test_a_deep_copy_keeps_its_rules_and_follows_its_own_function():
    with negation_quiets():
        facts = analysis.analyze(function_of(NEGATION))
    function, twin = copy.deepcopy((facts.function, facts))
    assert twin.function is function is not facts.function
    assert twin.is_known_never_snan("%y")
    builder = mir.Builder(function).before(function.definition("%y"))
    builder.replace_uses("%x", builder.fconstant(mir.S32, 1))
    assert (twin.is_known_never_nan("%y"), facts.is_known_never_nan("%y")) == (True, False)


def test_an_override_does_not_reach_another_thread():
    function = function_of(NEGATION)
    with negation_quiets(), ThreadPoolExecutor(1) as pool:
        assert not pool.submit(analysis.analyze, function).result().is_known_never_snan("%y")


def test_a_signature_takes_effect_for_a_line_that_was_analyzed_before(monkeypatch):
    monkeypatch.setitem(mir.opcodes.SIGNATURES, "G_LATE", mir.opcodes.Signature.parse("I = I"))
    function = function_of("%x:_(s32) = COPY $vgpr0\n%y:_(s32) = nnan G_LATE %x")
    assert not analysis.analyze(function).is_known_never_nan("%y")
    mir.define_opcode("G_LATE", "F = F")
    assert analysis.analyze(function).is_known_never_nan("%y")


def test_no_guess_about_a_loop_outlives_a_rule_that_raises():
    function = function_of("""
        bb.0:
          %x:_(s32) = COPY $vgpr0
        bb.1:
          %y:_(s32) = G_PHI %x, %bb.0, %z, %bb.1
          %z:_(s32) = G_FNEG %y
          G_BR %bb.1
    """)
    interruptions = [KeyboardInterrupt]

    def interrupted_once(op, x):
        if interruptions:
            raise interruptions.pop()

    with analysis.override("G_FNEG", interrupted_once):
        facts = analysis.analyze(function)
    with pytest.raises(KeyboardInterrupt):
        facts.fact("%z")
    assert not facts.is_known_never_snan("%z")


@pytest.fixture
def restless_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("are_facts_shared", [True, False])
def test_two_threads_get_the_answers_that_one_would(are_facts_shared, restless_threads):
    start = threading.Barrier(2)

    def ask(facts, registers):
        start.wait()
        return {register: facts.fact(register) for register in registers}

    with ThreadPoolExecutor(2) as pool:
        for seed in range(7000, 7120):
            function = seeded_function(seed)
            first, registers = analysis.analyze(function), list(function.types)
            second = first if are_facts_shared else analysis.analyze(function)
            answers = list(pool.map(ask, (first, second), (registers, registers[::-1])))
            assert answers == [analysis.analyze(function).all()] * 2, seed
