import os
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import mir
from benchmarks import fuzz
from tests.support import function_of

SEEDS = fuzz.seeds()
EXAMPLES = int(os.environ.get("GISEL_FUZZ_EXAMPLES", "1000"))
seed_index = st.integers(0, len(SEEDS) - 1)


@pytest.mark.filterwarnings("ignore::mir.MirWarning")
def test_a_mutated_fixture_gives_a_result_or_a_located_error():
    loaded = set()

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(seed_index, st.lists(st.tuples(seed_index, st.integers()), min_size=1, max_size=3))
    def check(first, mutations):
        text = SEEDS[first]
        for other, seed in mutations:
            text = fuzz.mutate(text, SEEDS[other], random.Random(seed))
        loaded.add(fuzz.exercise(text))

    check()
    assert loaded == {True, False}


@pytest.mark.parametrize(
    "line",
    [
        "%1:_(p5) = G_FRAME_INDEX %0",
        "%1:_(p0) = G_GLOBAL_VALUE %0",
        "%1:_(s32) = G_VASHR %0, s80(s32)",
    ],
)
def test_an_operand_of_the_wrong_kind_is_a_fault_and_no_crash(line):
    text = f"%0:_(s32) = COPY $vgpr0\n{line}\n"
    assert fuzz.exercise(text)
    assert function_of(text).not_ssa == {"%1"}


def test_an_intrinsic_name_counts_as_an_operand_of_another_opcode():
    text = "%0:_(s32) = COPY $vgpr0\n%1:_(p0) = G_GLOBAL_VALUE intrinsic(@llvm.sqrt), %0\n"
    with pytest.raises(mir.MirError, match="takes 1 operand, not 2"):
        function_of(text)


@pytest.mark.parametrize("value", [" word", "\n  two words", " [ 1 ]"])
def test_a_header_of_the_wrong_shape_is_refused(value):
    text = f"name: f\nmachineFunctionInfo:{value}\nbody: |\n  bb.0:\n"
    with pytest.raises(mir.MirError, match=r":2:.*expected keys"):
        mir.parse(text, cpu="gfx900")
