"""Whether an AMDGPU instruction runs in all the lanes that entered its function."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mir.block import Block
from mir.instruction import Instruction

if TYPE_CHECKING:
    from mir.function import Function

# Each parts the lanes, and llc must find it right behind the branch that tests its result.
LANE_TESTS = frozenset({"llvm.amdgcn.if", "llvm.amdgcn.else", "llvm.amdgcn.loop"})
_WAKES_LANES = frozenset({"llvm.amdgcn.end.cf", "SI_END_CF"})
_CHANGES_LANES = (
    *("llvm.amdgcn.kill", "llvm.amdgcn.wqm.demote", "llvm.amdgcn.init.exec"),
    *("llvm.amdgcn.init.whole.wave", "SI_KILL", "SI_DEMOTE", "SI_INIT_EXEC", "SI_INIT_WHOLE_WAVE"),
)
_EXIT = -1

# The predicates of `amdgcn.fcmp` and `icmp` by their numbers, keyed by whether they are of floats.
_FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"
_INTEGER_PREDICATES = "eq ne ugt uge ult ule sgt sge slt sle"
COMPARE_CODES = {
    True: dict(enumerate(_FLOAT_PREDICATES.split())),
    False: dict(enumerate(_INTEGER_PREDICATES.split(), 32)),
}


def runs_in_every_lane(function: Function, instruction: Instruction) -> bool:
    return function.whole_wave.runs(instruction)


def wakes_lanes(instruction: Instruction) -> bool:
    return instruction.operation in _WAKES_LANES


def steers_lanes(instruction: Instruction) -> bool:
    """Whether it changes which lanes are active. An edit of it is one of control flow."""
    return wakes_lanes(instruction) or _changes_lanes(instruction)


def _changes_lanes(instruction: Instruction) -> bool:
    writes_mask = any(register.startswith("$exec") for register in instruction.defs)
    return writes_mask or instruction.operation.startswith(_CHANGES_LANES)


class WholeWave:
    """The places that every lane passes together. It holds until control flow is edited."""

    def __init__(self, function: Function) -> None:
        is_steered = any(map(_changes_lanes, function.instructions()))
        self._blocks = set() if is_steered else _passed_once(function)
        self._is_awake: dict[Instruction, bool] = {}

    def runs(self, instruction: Instruction) -> bool:
        """It must be in such a block, and after the last place there that wakes lanes."""
        if instruction.block not in self._blocks:
            return False
        walked, later = [instruction], instruction.next
        while later and later not in self._is_awake and later.operation not in _WAKES_LANES:
            walked.append(later)
            later = later.next
        is_awake = later is None or self._is_awake.get(later, False)
        self._is_awake.update(dict.fromkeys(walked, is_awake))
        return is_awake


def _passed_once(function: Function) -> set[Block]:
    """Any branch is taken to part the lanes: the blocks on every way out, and in no loop."""
    if not function.blocks or not function.blocks[0].successors:
        return set(function.blocks[:1])
    import networkx as nx

    graph, entry = function.cfg.copy(), function.blocks[0].number
    graph.add_edges_from((each.number, _EXIT) for each in function.blocks if not each.successors)
    parents = nx.immediate_dominators(graph, entry)
    looping = {n for part in nx.strongly_connected_components(graph) if len(part) > 1 for n in part}
    numbers, number = {entry}, parents.get(_EXIT, entry)
    while number != entry:
        numbers.add(number)
        number = parents[number]
    return {function.block(n) for n in numbers - looping if not graph.has_edge(n, n)}
