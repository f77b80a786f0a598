"""Which lanes may hold an sNaN, or a subnormal, in the code that llc finally writes.

That is what the facts say, and besides whatever reaches a lane through arithmetic that llc folds.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping

from analysis import Fact, Facts, Lanes
from analysis.internal import values_left_behind
from legalizer.llc.folds import UNKNOWN, Fold, Simplifier
from legalizer.moves import Input, Lane, Moves
from mir import FPClass, Instruction

# What arithmetic turns each into. A lane that cannot be that cannot hide the other.
_DISGUISES = {FPClass.SNAN: FPClass.QNAN, FPClass.SUB: FPClass.ZERO}
_ANY_LANE = -1
_PHI_DEPTH = 2  # phis that a value may pass, before the one that leaves it behind


class Hazards:
    """Valid until the function is edited."""

    def __init__(
        self, facts: Facts, folds: Mapping[str, Fold], classes: FPClass = FPClass.SNAN
    ) -> None:
        self.facts, self.function = facts, facts.function
        self.moves = Moves(facts)
        self.llc = Simplifier(self.moves, folds)
        self._classes, self._disguise = classes, _DISGUISES[classes]
        self._culprits: dict[Lane, Instruction | None] = {}
        self._left_behind = functools.cache(functools.partial(values_left_behind, facts))
        self._narrowed: dict[Instruction, list[Lanes]] = {}

    def __contains__(self, lane: Lane) -> bool:
        return self.moves.fact(lane).may_be(self._classes) or self.culprit(lane) is not None

    def in_register(self, register: str) -> list[Lane]:
        return [lane for lane in self.moves.lanes(register) if lane in self]

    def at(self, user: Instruction, register: str) -> list[Lane]:
        """The lanes of an operand that may hold the hazard, given the guards above its user."""
        here = self.facts.lanes_at(user, register)
        return [
            lane for lane in self.in_register(register) if self._arrives(lane, here[lane.number])
        ]

    def _arrives(self, lane: Lane, narrowed: Fact) -> bool:
        fact = narrowed.as_format(self.function.types[lane.register].float_format)
        return fact.may_be(self._classes) or (fact.may_be(self._disguise) and lane in self)

    def inputs(self, lane: Lane) -> list[Input] | None:
        """The inputs of a move through which the hazard may come; None if it is no move."""
        inputs = self.moves.inputs(lane)
        if inputs is None:
            return None
        move = self.function.definitions[lane.register]
        return [each for each in inputs if self._comes_by(move, lane, each)]

    def _comes_by(self, move: Instruction, lane: Lane, input: Input) -> bool:
        chosen, origin = self._as_chosen(lane, input), (lane.register, input.position)
        if move.is_phi and self._is_never_read(origin, lane.register, _PHI_DEPTH):
            return False
        if move.is_phi and self._left_behind(move).get(input.position):
            # The input's own fact is also that of values which do not get here.
            return chosen.may_be(self._classes) or self.culprit(input.lane) is not None
        return self._arrives(input.lane, chosen)

    def _is_never_read(self, origin: tuple[str, int], register: str, depth: int) -> bool:
        """Whether a value of a phi, which the register may hold, gets no further than phis."""
        return all(
            user.is_phi
            and (
                origin in self._left_behind(user).get(at, ())
                or (depth and self._is_never_read(origin, user.defs[0], depth - 1))
            )
            for user in self.function.users(register)
            for at, use in enumerate(user.uses)
            if use == register and not user.opcode.startswith("DBG_")
        )

    def culprit(self, lane: Lane) -> Instruction | None:
        """An instruction whose folding would bring the lane the hazard, unseen by the facts."""
        if lane not in self._culprits:
            self._search(lane)
        return self._culprits[lane]

    def _search(self, start: Lane) -> None:
        """Goes back as far as a fold could matter, then forward again from the folds found."""
        culprits = self._culprits
        culprits[start] = None
        users: dict[Lane, list[Lane]] = {}
        pending, guilty = [start], []
        while pending:
            lane = pending.pop()
            if not self._may_hide(lane):
                continue
            folded = self.llc.handed_on(lane)
            if any(x == UNKNOWN or self.moves.fact(x).may_be(self._classes) for x in folded):
                culprits[lane] = self.function.definition(lane.register)
                guilty.append(lane)
                continue
            for operand in (*folded, *self._carried(lane)):
                users.setdefault(operand, []).append(lane)
                if operand not in culprits:
                    culprits[operand] = None
                    pending.append(operand)
                elif culprits[operand]:
                    guilty.append(operand)
        for lane in guilty:
            for user in users.pop(lane, ()):
                if culprits[user] is None:
                    culprits[user] = culprits[lane]
                    guilty.append(user)

    def _may_hide(self, lane: Lane) -> bool:
        """So may a lane whose own fact allows the hazard, since a guard may take that away."""
        return lane.number == _ANY_LANE or self.moves.fact(lane).may_be(self._disguise)

    def _carried(self, lane: Lane) -> Iterable[Lane]:
        """The operands on whose facts this lane's rest."""
        if lane.number == _ANY_LANE:
            return self.moves.lanes(lane.register)
        if (inputs := self.moves.inputs(lane)) is not None:
            return [x.lane for x in inputs if self._as_chosen(lane, x).may_be(self._disguise)]
        source = self.function.definition(lane.register)
        if source is None or source.opcode == "G_FCANONICALIZE":
            return ()
        operands = self.facts.derivation(lane.register).operands
        types = self.function.types
        anything = {
            use.register: Fact.top(use.lanes.common.width, use.lanes.common.format)
            for use in operands
            if use.register in types and use.lanes.common.format
        }
        if not anything:
            return ()
        result = self.facts.transfer(source, anything)[source.defs.index(lane.register)]
        if not result.common.may_be(self._classes):
            return ()
        return [Lane(register, _ANY_LANE) for register in anything]

    def _as_chosen(self, lane: Lane, input: Input) -> Fact:
        """An input's fact, narrowed by the conditions under which the move takes it."""
        move, fact = self.function.definitions[lane.register], self.moves.fact(input.lane)
        if move.opcode not in ("G_SELECT", "G_PHI"):
            here = self.facts.lanes_at(move, input.lane.register)
            return here[input.lane.number].as_format(fact.format)
        if move not in self._narrowed:
            operands = self.facts.derivation(lane.register).operands
            self._narrowed[move] = [use.lanes for use in operands]
        seen = self._narrowed[move]
        if len(seen) != len(move.uses):  # in a block that is never reached
            return fact
        return seen[input.position][input.lane.number].as_format(fact.format)
