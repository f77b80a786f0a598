"""Instructions that only move a float or change its sign, and where each lane of theirs comes from.

A move's lane is an sNaN exactly when the lane that it came from is one.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from analysis import Fact, Facts
from mir import Instruction, Register, ShuffleMask

SIGN_OPERATIONS = frozenset({"G_FNEG", "G_FABS", "G_FCOPYSIGN"})

# A longer vector is followed only through instructions whose text lists its lanes, which keeps
# the work in proportion to the input.
_LANE_LIMIT = 64
_LISTING = frozenset({"G_BUILD_VECTOR", "G_UNMERGE_VALUES", "G_SHUFFLE_VECTOR"})


class Lane(NamedTuple):
    register: str
    number: int = 0


class Input(NamedTuple):
    position: int  # among the instruction's uses
    lane: Lane


_Places = list[tuple[int, int]] | None  # pairs of a position among the uses and a lane


class Moves:
    """Valid until the function is edited."""

    def __init__(self, facts: Facts) -> None:
        self.facts, self.function = facts, facts.function
        self._first_lanes: dict[str, int] = {}
        self._is_move: dict[Instruction, bool] = {}

    def lanes(self, register: str) -> list[Lane]:
        return [Lane(register, number) for number in range(self.count(register))]

    def count(self, register: str) -> int:
        return self.function.types[register].lanes

    def fact(self, lane: Lane) -> Fact:
        """As arithmetic reads it: a bfloat literal is just bits there."""
        format = self.function.types[lane.register].float_format
        return self.facts.lanes(lane.register)[lane.number].as_format(format)

    def inputs(self, lane: Lane) -> list[Input] | None:
        """The lanes that this one may be a copy of; None if no move defines it."""
        move = self.function.definition(lane.register)
        if move is None or move.opcode not in _ROUTES or not self._is_plain_move(move):
            return None
        places = _ROUTES[move.opcode](self, move, lane)
        if places is None:
            return None
        return [Input(position, Lane(move.uses[position], number)) for position, number in places]

    def _is_plain_move(self, move: Instruction) -> bool:
        if move not in self._is_move:
            types = self.function.types
            self._is_move[move] = (
                move.form.is_plain
                and not move.undef_uses
                and not any(
                    isinstance(op, Register) and op.subregister for op in move.form.operands
                )
                and all(name in types and not types[name].is_scalable for name in move.virtuals)
                and self._keeps_format(move)
            )
        return self._is_move[move]

    def _keeps_format(self, move: Instruction) -> bool:
        result = self.function.types[move.defs[0]]
        source = self.function.types[move.uses[move.opcode == "G_SELECT"]]
        return (
            result.float_format is not None
            and result.float_format == source.float_format
            and (result.lanes <= _LANE_LIMIT or move.opcode in _LISTING)
        )

    def _same(self, move: Instruction, lane: Lane) -> _Places:
        return [(0, lane.number)] if self.count(move.uses[0]) == self.count(lane.register) else None

    def _freeze(self, move: Instruction, lane: Lane) -> _Places:
        operand = self.facts.fact(move.uses[0])
        return None if operand.may_be_poison or operand.may_be_undef else [(0, lane.number)]

    def _select(self, move: Instruction, lane: Lane) -> _Places:
        return [(1, lane.number), (2, lane.number)]

    def _phi(self, move: Instruction, lane: Lane) -> _Places:
        return [(position, lane.number) for position in range(len(move.uses))]

    def _concatenation(self, move: Instruction, lane: Lane) -> _Places:
        return [divmod(lane.number, self.count(move.uses[0]))]

    def _unmerge(self, move: Instruction, lane: Lane) -> _Places:
        if lane.register not in self._first_lanes:
            size = self.count(lane.register)
            self._first_lanes.update((name, size * i) for i, name in enumerate(move.defs))
        return [(0, self._first_lanes[lane.register] + lane.number)]

    def _shuffle(self, move: Instruction, lane: Lane) -> _Places:
        mask = move.immediates[0]
        chosen = mask.lanes[lane.number] if isinstance(mask, ShuffleMask) else None
        count = self.count(move.uses[0])
        return [divmod(chosen, count)] if chosen is not None and chosen < 2 * count else None

    def _extract(self, move: Instruction, lane: Lane) -> _Places:
        index, count = self.facts.fact(move.uses[1]).value, self.count(move.uses[0])
        if index is None:
            return [(0, number) for number in range(count)] if count <= _LANE_LIMIT else None
        return [(0, index)] if index < count else None

    def _insert(self, move: Instruction, lane: Lane) -> _Places:
        if self.function.types[move.uses[1]] != self.function.types[lane.register].element:
            return None
        index = self.facts.fact(move.uses[2]).value
        if index is None:
            return [(0, lane.number), (1, 0)]
        return [(1, 0)] if index == lane.number else [(0, lane.number)]


_ROUTES: dict[str, Callable[[Moves, Instruction, Lane], _Places]] = {
    **dict.fromkeys(("COPY", "G_BITCAST", *SIGN_OPERATIONS), Moves._same),
    "G_FREEZE": Moves._freeze,
    "G_SELECT": Moves._select,
    "G_PHI": Moves._phi,
    "G_BUILD_VECTOR": Moves._concatenation,
    "G_CONCAT_VECTORS": Moves._concatenation,
    "G_UNMERGE_VALUES": Moves._unmerge,
    "G_SHUFFLE_VECTOR": Moves._shuffle,
    "G_EXTRACT_VECTOR_ELT": Moves._extract,
    "G_INSERT_VECTOR_ELT": Moves._insert,
}
