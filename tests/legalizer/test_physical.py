"""Hand-written MIR may hold values in physical registers across a new call or a new loop."""

import random

import pytest

import legalizer
import mir
from gisel.testing import check_refines
from tests.math_functions import TARGETS, finish

REGISTERS = {"amdgpu": "$vgpr", "aarch64": "$s"}
RETURNS = {"amdgpu": "SI_RETURN", "aarch64": "RET_ReallyLR"}


def shuffled(seed, target):
    """Copies from and to four registers, and remainders, in any order, with or without a return."""
    draw = random.Random(seed)
    registers = [f"{REGISTERS[target]}{index}" for index in range(4)]
    lines, values, written = [f"%0:_(s32) = COPY {registers[0]}"], ["%0"], {}
    for index in range(1, 12):
        kind, register = draw.randrange(4) if index != 6 else 0, draw.choice(registers)
        if kind < 2:
            operands = f"{draw.choice(values)}, {draw.choice(values)}"
            source = f"COPY {register}" if kind else f"G_FREM {operands}"
            lines.append(f"%{index}:_(s32) = {source}")
            values.append(f"%{index}")
        else:
            lines.append(f"{register} = COPY {draw.choice(values if kind == 2 else registers)}")
            written[register] = None
    if seed % 2:
        lines.append(f"{RETURNS[target]} {', '.join(f'implicit {each}' for each in written)}")
    body = "".join(f"    {line}\n" for line in [f"liveins: {', '.join(registers)}", *lines])
    tracks = "tracksRegLiveness: true\n" * (seed % 3 == 0)
    return f"---\nname: f{seed}\n{tracks}body: |\n  bb.0:\n{body}...\n"


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(
    ("target", "math"), [("amdgpu", "native"), ("amdgpu", "library"), ("aarch64", "native")]
)
def test_results_survive_and_llc_finishes(target, math):
    module = mir.parse("".join(shuffled(seed, target) for seed in range(40)), **TARGETS[target])
    for function in module:
        before = function.copy()
        legalizer.legalize(function, math=math)
        found = check_refines(before, function, runs=3).counterexample
        assert found is None, f"{found.cause}\n{before}\n{function}"
    finish(module, module.target.cpu or "generic", triple=module.target.triple)


TWO_BLOCKS = """
bb.0:
  liveins: $vgpr0, $vgpr1
  %x:_(s32) = COPY $vgpr0
  {first}
  %r:_(s32) = G_FTAN %x
bb.1:
  liveins: $vgpr1
  %y:_(s32) = COPY $vgpr1
  $vgpr0 = COPY %r
  $vgpr1 = COPY %y
"""


def test_an_argument_of_a_later_block_is_read_before_the_call():
    (function,) = mir.parse(TWO_BLOCKS.format(first=""), **TARGETS["amdgpu"])
    legalizer.legalize(function)
    assert function.definition("%y") is function.blocks[0].first


def test_a_register_that_carries_a_value_between_blocks_is_refused():
    (function,) = mir.parse(TWO_BLOCKS.format(first="$vgpr1 = COPY %x"), **TARGETS["amdgpu"])
    with pytest.raises(mir.MirError, match=r"\$vgpr1 is live into bb\.1"):
        legalizer.legalize(function)
