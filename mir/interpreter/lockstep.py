"""Several threads of one AMDGPU wave, which share a program counter.

Only the structured branches (amdgcn.if, else and loop, and their SI_ forms) can part the lanes.
Any other branch has no lane mask, and takes every active lane if it takes one. Parted lanes wait
at their block, the earliest block runs first, and lanes meet again at amdgcn.end.cf or else.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

from mir.abi.waves import LANE_TESTS
from mir.block import Block
from mir.errors import MirError
from mir.function import Function
from mir.instruction import Instruction
from mir.interpreter.decoding import MISSHAPEN, misshapen
from mir.interpreter.machine import LEAVE, Machine, Observer, OutOfSteps, Trapped
from mir.interpreter.values import UndefinedBehaviour

if TYPE_CHECKING:
    from mir.interpreter.program import Program

_PARTING = {*LANE_TESTS, "SI_IF", "SI_ELSE", "SI_LOOP"}
_JOINING = {"llvm.amdgcn.end.cf", "llvm.amdgcn.else", "SI_END_CF", "SI_ELSE"}


@attrs.frozen
class _Group:
    """Lanes that left a block together."""

    source: int
    lanes: list[Machine]


def form_wave(wave: list[Machine]) -> list[Machine]:
    if not wave:
        raise MirError("a wave needs at least one lane")
    memory = wave[0].open_memory({k: v for lane in wave for k, v in lane.inputs.given.items()})
    for position, machine in enumerate(wave):
        machine.wave, machine.usual_lane, machine.touched_memory = wave, position, memory
    if len({machine.lane for machine in wave}) < len(wave):
        raise MirError("two threads of the wave have the same lane")
    return wave


def can_part(function: Function, branch: Instruction) -> bool:
    source: Instruction | None = branch
    if branch.opcode == "G_BRCOND":
        source = function.definition(branch.uses[0])
        if source and source.opcode == "G_XOR":  # negated
            source = function.definition(source.uses[0])
    return source is not None and source.operation in _PARTING


def follow(program: Program, wave: list[Machine], observer: Observer | None) -> None:
    import networkx as nx

    function = program.function
    if not function.blocks:
        return
    entry = function.blocks[0].number
    lateness = {n: -at for at, n in enumerate(nx.dfs_postorder_nodes(function.cfg, entry))}
    waiting = {entry: [_Group(LEAVE, wave)]}
    while waiting:
        number = min(waiting, key=lateness.__getitem__)
        groups = waiting.pop(number)
        exits = _run_block(program, number, groups, observer)
        if len(groups) > 1:
            _check_rejoined(program, function.block(number), groups)
        for target, lanes in exits:
            if target != LEAVE and lanes:
                waiting.setdefault(target, []).append(_Group(number, lanes))


def _check_rejoined(program: Program, block: Block, groups: list[_Group]) -> None:
    """One group was running all along. Each lane of the others must be in a mask that wakes it."""
    masks = [mask for each in block if each.operation in _JOINING for mask in each.uses]
    unwoken = [
        group
        for group in groups
        if not all(any(map(lane.values.get, masks)) for lane in group.lanes)
    ]
    if len(unwoken) > 1:
        program.stop_at(block.first)
        raise UndefinedBehaviour(f"no amdgcn.end.cf wakes the lanes that wait at bb.{block.number}")


def _run_block(
    program: Program, number: int, groups: list[_Group], observer: Observer | None
) -> list[tuple[int, list[Machine]]]:
    """Where the lanes go next."""
    code, running = program.code(number), program.running
    for group in groups:
        for machine in group.lanes if code.phis else ():
            running.machine = machine
            code.enter(group.source, machine.values, observer)
    active = [machine for group in groups for machine in group.lanes]
    wave, exits, instruction = active[0].wave, [], None
    for machine in wave:
        machine.is_active = machine in active
    try:
        wave[0].spend(code.cost)
        for instruction, step in code.steps:
            leaving: dict[Machine, int] = {}
            for machine in active:
                running.machine = machine
                try:
                    target = step(machine.values)
                except MISSHAPEN as error:
                    raise misshapen(program, instruction, error) from error
                if target is not None:
                    leaving[machine] = target
                if observer:
                    for register in instruction.writes:
                        observer(instruction, register, machine.values[register])
            if leaving:
                taking = list(leaving) if can_part(program.function, instruction) else active
                exits.append((next(iter(leaving.values())), taking))
                active = [machine for machine in active if machine not in taking]
    except (UndefinedBehaviour, OutOfSteps, Trapped):
        program.stop_at(instruction)
        raise
    return [*exits, (code.fallthrough, active)]
