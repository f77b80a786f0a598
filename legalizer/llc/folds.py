"""Arithmetic that llc removes, so that an operand comes out neither quieted nor flushed.

The tests hold the tables to llc's assembly. Where llc's choice is hard to foresee, we assume that
it folds: that costs a canonicalize at worst.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from legalizer.moves import Lane, Moves
from mir import FloatFormat, FPClass, Instruction

# Given an instruction and its operands' lanes, those that may be left in place of its result.
Fold = Callable[["Simplifier", Instruction, list[Lane]], list[Lane]]

UNKNOWN = Lane("")  # stands for what a search did not get to
_SEARCH_LIMIT = 64  # values that one value may turn into; beyond that we assume the worst
# llc removes the first two where it thinks them needless, and the others may cancel in pairs.
_SEEN_THROUGH = frozenset({"G_FCANONICALIZE", "G_FREEZE", "G_FPEXT", "G_FPTRUNC"})


class Simplifier:
    """Foresees what llc's combiners may make of a value. Valid until the function is edited."""

    def __init__(self, moves: Moves, folds: Mapping[str, Fold]) -> None:
        self.moves, self.function = moves, moves.function
        self._folds = folds
        self._is_constant: dict[Lane, bool] = {}

    def handed_on(self, lane: Lane) -> list[Lane]:
        """The lanes that may be left in place of this result of arithmetic, but for the sign."""
        source = self.function.definition(lane.register)
        if source is None or source.operation not in self._folds:
            return []
        return self._folds[source.operation](self, source, self.operands(source, lane))

    def aliases(self, lane: Lane) -> list[Lane] | None:
        """A lane and all that it may be simplified to, but for the sign; None if too many."""
        found = [lane]
        for alias in found:
            source = self.function.definition(alias.register)
            if source is None:
                continue
            if source.opcode in _SEEN_THROUGH:
                simpler = self.operands(source, alias)
            else:
                simpler = self._certain_inputs(source, alias) or self.handed_on(alias)
            found += [other for other in simpler if other not in found]
            if len(found) > _SEARCH_LIMIT:
                return None
        return found

    def operands(self, instruction: Instruction, lane: Lane) -> list[Lane]:
        """The same lane of each typed operand; of a scalar, its only one."""
        types = self.function.types
        uses = (use for use in instruction.uses if use in types)
        return [Lane(use, lane.number % types[use].lanes) for use in uses]

    def may_become(self, lane: Lane, *patterns: int) -> bool:
        """Whether llc may come to see a constant with one of these bit patterns here."""
        fact = self.moves.fact(lane)
        return any(bits in fact for bits in patterns) and self.is_constant(lane)

    def may_become_one(self, lane: Lane) -> bool:
        """Of either sign."""
        format = self.moves.fact(lane).format
        return format is not None and self.may_become(lane, *_signed(format, _one(format)))

    def may_become_zero(self, lane: Lane, zeros: FPClass = FPClass.ZERO) -> bool:
        return self.moves.fact(lane).may_be(zeros) and self.is_constant(lane)

    def is_constant(self, lane: Lane) -> bool:
        """Whether it has one known value, or is computed from nothing but such values and undef."""
        known, stack = self._is_constant, [lane]
        while stack:
            top = stack[-1]
            parts = known[top] if top in known else self._made_from(top)
            if not isinstance(parts, bool):
                is_possible = all(known.get(part, True) for part in parts)
                if is_possible and (missing := [part for part in parts if part not in known]):
                    stack += missing
                    continue
                parts = is_possible
            known[stack.pop()] = parts
        return known[lane]

    def _made_from(self, lane: Lane) -> list[Lane] | bool:
        """The lanes that must be constant for this one to be, or else the answer."""
        source = self.function.definition(lane.register)
        if self.moves.fact(lane).value is not None or (
            source and source.opcode == "G_IMPLICIT_DEF"
        ):
            return True
        if source is None or source.is_phi or source.memory or not source.form.is_plain:
            return False
        if not self.function.dominators.is_reachable(source.block.number):
            return False  # where a value may be made from itself
        if source.opcode == "G_SELECT":
            condition, *arms = self.operands(source, lane)
            return arms[:1] if arms[0] == arms[1] else [condition]
        if inputs := self.moves.inputs(lane):
            return [each.lane for each in inputs]
        return self.operands(source, lane) or False

    def _certain_inputs(self, source: Instruction, lane: Lane) -> list[Lane]:
        """A move's inputs, unless it has to choose between them at run time."""
        lanes = list(dict.fromkeys(each.lane for each in self.moves.inputs(lane) or ()))
        if source.opcode == "G_SELECT" and self.is_constant(self.operands(source, lane)[0]):
            return lanes
        return lanes if len(lanes) == 1 else []


def _one(format: FloatFormat) -> int:
    return format.bias << format.fraction_bits


def _signed(format: FloatFormat, bits: int) -> tuple[int, int]:
    return bits, bits | format.sign_bit


def _product(llc: Simplifier, _: Instruction, operands: list[Lane]) -> list[Lane]:
    """x * 1.0 and x * -1.0"""
    x, y = operands[:2]
    return [kept for kept, other in ((x, y), (y, x)) if llc.may_become_one(other)]


def _product_of_lanes(llc: Simplifier, instruction: Instruction, _: list[Lane]) -> list[Lane]:
    """A reduction, which llc expands into products. Its constant lanes may multiply to one."""
    lanes = list(llc.moves.lanes(instruction.uses[0]))
    varying = [lane for lane in lanes if not llc.is_constant(lane)]
    return [] if len(varying) > 1 else varying or lanes


def _sum(llc: Simplifier, instruction: Instruction, operands: list[Lane]) -> list[Lane]:
    """x + -0.0, and under nsz x + 0.0"""
    x, y = operands
    zeros = FPClass.ZERO if "nsz" in instruction.flags else FPClass.NZERO
    return [kept for kept, other in ((x, y), (y, x)) if llc.may_become_zero(other, zeros)]


def _difference(llc: Simplifier, _: Instruction, operands: list[Lane]) -> list[Lane]:
    """x - 0.0 and -0.0 - x. The selector takes either zero minus x for a negation."""
    x, y = operands
    return [kept for kept, other in ((x, y), (y, x)) if llc.may_become_zero(other)]


def _quotient(llc: Simplifier, _: Instruction, operands: list[Lane]) -> list[Lane]:
    """x / 1.0 and x / -1.0"""
    return operands[:1] if llc.may_become_one(operands[1]) else []


def _multiply_add(llc: Simplifier, instruction: Instruction, operands: list[Lane]) -> list[Lane]:
    """x * 1.0 + -0.0, and a constant product plus x"""
    x, y, addend = operands
    factors = _product(llc, instruction, operands) if llc.may_become_zero(addend) else []
    return [*factors, addend] if llc.is_constant(x) and llc.is_constant(y) else factors


def _scaling(llc: Simplifier, _: Instruction, operands: list[Lane]) -> list[Lane]:
    """ldexp(x, 0)"""
    return operands[:1] if llc.may_become(operands[1], 0) else []


def _round_trip(llc: Simplifier, _: Instruction, operands: list[Lane]) -> list[Lane]:
    """fptrunc(fpext x), in any number of steps"""
    aliases = llc.aliases(operands[0])
    if aliases is None:
        return [UNKNOWN]
    sources = ((llc.function.definition(alias.register), alias) for alias in aliases)
    return [
        llc.operands(source, alias)[0]
        for source, alias in sources
        if source is not None and source.opcode == "G_FPEXT"
    ]


def selects_its_operand(*widths: int) -> Fold:
    """For an operation that llc expands, at these widths, into a select of the operand itself."""
    return lambda llc, _, operands: (
        operands[:1] if llc.function.types[operands[0].register].width in widths else []
    )


IDENTITIES: Mapping[str, Fold] = {
    "G_FMUL": _product,
    "G_VECREDUCE_FMUL": _product_of_lanes,
    "G_FADD": _sum,
    "G_FSUB": _difference,
    "G_FDIV": _quotient,
    "G_FMA": _multiply_add,
    "G_FMAD": _multiply_add,
    "G_FLDEXP": _scaling,
    "G_FPTRUNC": _round_trip,
}
