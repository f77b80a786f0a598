"""One form of an operation under its rule, the interpreter and the SMT semantics.

All three take and give flat tuples here: the lanes of each operand or result, one after another.
"""

from __future__ import annotations

import functools
import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import attrs

import analysis
import mir
from analysis import Context, Fact, Lanes
from analysis.internal import current_book
from gisel.prove.findings import Counterexample, UnsoundError
from gisel.smt import terms
from gisel.smt.semantics import SEMANTICS
from gisel.smt.step import Lane, Setting, Step
from gisel.smt.terms import Term
from mir import LLT, FloatFormat, interpreter
from mir.interpreter.internal import Kind

T = TypeVar("T")
Outcome = tuple[int | None, ...]


class Slot(NamedTuple):
    """One lane of an operand or of a result."""

    width: int
    format: FloatFormat | None


class Trial:
    def __init__(self, function: mir.Function, inst: mir.Instruction, form: Context) -> None:
        self.function, self.inst, self.form = function, inst, form
        self._sources = form.aliases or tuple(range(len(form.operand_types)))

    def under(self, env: mir.Environment) -> Trial:
        if self.needs_machine:  # it runs in its function's own
            return self
        return Trial(self.function, self.inst, attrs.evolve(self.form, env=env))

    @functools.cached_property
    def operands(self) -> list[Slot]:
        """A register that is used twice is listed once."""
        own = sorted(set(self._sources))
        types, formats = self.form.operand_types, self.form.operand_formats
        return _slots([types[index] for index in own], [formats[index] for index in own])

    @functools.cached_property
    def results(self) -> list[Slot]:
        return _slots(self.form.types, self.form.formats)

    @property
    def has_floats(self) -> bool:
        return any(slot.format for slot in (*self.operands, *self.results))

    @property
    def needs_machine(self) -> bool:
        """Whether the interpreter can run it only as part of a function."""
        is_effect = self._operation.semantics.kind is Kind.EFFECT
        return is_effect and self.form.operation not in SEMANTICS

    def grouped(self, lanes: Sequence[T]) -> list[list[T]]:
        """The lanes of each operand of the instruction."""
        rest, groups = iter(lanes), list[list[T]]()
        for index, (source, type) in enumerate(
            zip(self._sources, self.form.operand_types, strict=True)
        ):
            groups.append(
                list(itertools.islice(rest, type.lanes)) if source == index else groups[source]
            )
        return groups

    def claims(self, facts: Sequence[Fact]) -> tuple[Fact, ...]:
        """What the registered rule says, flags and reduction included."""
        operands = [
            lanes[0] if len(lanes) == 1 else Lanes.of(lanes) for lanes in self.grouped(facts)
        ]
        return tuple(fact for lanes in analysis.transfer(self.form, *operands) for fact in lanes)

    @functools.cached_property
    def _operation(self) -> interpreter.Operation:
        form = self.form  # whose types may be smaller than the instruction's
        operation = interpreter.Operation(
            form.operation,
            form.types,
            form.operand_types,
            form.env,
            self.inst.immediates,
            self.inst.flags,
            formats=form.formats,
            operand_formats=form.operand_formats,
        )
        operation.function, operation.instruction = self.function, self.inst
        return operation

    def outcomes(
        self, values: Sequence[int], chance: random.Random | None = None, hints: Outcome = ()
    ) -> list[Outcome]:
        """What the interpreter's choices, or a few random ones, lead to; nothing if undefined."""
        operands = self._as_values(values)
        try:
            if chance:
                choosers = [interpreter.Chooser(), *[_chooser(chance)] * 3]
                outcomes = {self._operation.evaluate(*operands, chooser=own) for own in choosers}
            else:
                outcomes = self._operation.outcomes(*operands, hints=filter(None, hints))
        except interpreter.UndefinedBehaviour:
            return []
        flat = (tuple(_flatten(results, self.form.types)) for results in outcomes)
        return sorted(flat, key=lambda lanes: [-1 if bits is None else bits for bits in lanes])

    def one_outcome(self, values: Sequence[int], chance: random.Random) -> list[Outcome]:
        """What random choices lead to; nothing if undefined."""
        try:
            results = self._operation.evaluate(*self._as_values(values), chooser=_chooser(chance))
        except interpreter.UndefinedBehaviour:
            return []
        return [tuple(_flatten(results, self.form.types))]

    def _as_values(self, values: Sequence[int]) -> list[interpreter.Value]:
        return [
            tuple(lanes) if type.is_vector else lanes[0]
            for lanes, type in zip(self.grouped(values), self.form.operand_types, strict=True)
        ]

    def run_whole(self, chance: random.Random) -> tuple[tuple[int, ...], list[Outcome]]:
        """The operands and the outcome of one random run of the function around the instruction."""
        execution = interpreter.run(
            self.function,
            chooser=interpreter.RandomChooser(chance.getrandbits(32)),
            supply=lambda _, width: chance.getrandbits(width),
        )
        if execution.ending is not interpreter.Ending.RETURNED:
            return (), []
        operands, results = (
            tuple(_flatten([execution.values[register] for register in registers], types))
            for registers, types in (
                (self.inst.uses, self.form.operand_types),
                (self.inst.defs, self.form.types),
            )
        )
        return tuple(bits or 0 for bits in operands), [results]

    def judge(
        self,
        facts: Sequence[Fact],
        values: Sequence[int],
        outcomes: Sequence[Outcome] | None = None,
    ) -> None:
        """Raises UnsoundError unless the rule, given these facts, allows for every outcome."""
        claims = self.claims(facts)
        for outcome in self.outcomes(values) if outcomes is None else outcomes:
            for bits, claim in zip(outcome, claims, strict=True):
                if not (claim.may_be_poison if bits is None else bits in claim):
                    found = Counterexample(self.form, tuple(facts), tuple(values), bits, claim)
                    raise UnsoundError(found)

    @functools.cached_property
    def has_inverse(self) -> bool:
        """The engine runs an inverse rule on one lane at a time, so scalars show all of it."""
        form = self.form
        is_scalar = not any(type.is_vector for type in (*form.types, *form.operand_types))
        return is_scalar and len(form.types) == 1 and form.operation in current_book().inverses

    def judge_inverse(
        self, known: Fact, facts: Sequence[Fact], cases: Sequence[Sequence[int]]
    ) -> None:
        """Raises UnsoundError if the inverse rule loses a case. Each gives a result in `known`."""
        operands = [Lanes.splat(fact) for (fact,) in self.grouped(facts)]
        narrowed = current_book().narrow(self.form, Lanes.splat(known), *operands)
        positions = self.grouped(range(len(facts)))
        for (at,), (left,) in zip(positions, narrowed, strict=True):
            if left is not facts[at]:
                for bits, values in {values[at]: values for values in cases}.items():
                    if bits not in left:
                        given = tuple(facts), tuple(values)
                        raise UnsoundError(Counterexample(self.form, *given, bits, left, known))

    def encode(self, setting: Setting, operands: Sequence[Term]) -> tuple[list[Lane], Term]:
        """The results as terms, and the condition under which behaviour is defined."""
        step = Step(setting, self.form)
        results = SEMANTICS[self.form.operation](step, *self.grouped([*map(Lane, operands)]))
        return [lane for value in results for lane in value], terms.negation(step.undefined)


@functools.lru_cache(1)
def _chooser(chance: random.Random) -> interpreter.Chooser:
    return interpreter.RandomChooser(chance.getrandbits(32))


def _slots(types: Sequence[LLT], formats: Sequence[FloatFormat | None]) -> list[Slot]:
    pairs = zip(types, formats, strict=True)
    return [Slot(type.width, format) for type, format in pairs for _ in range(type.lanes)]


def _flatten(values: Sequence[Any], types: Sequence[LLT]) -> Iterator[int | None]:
    for value, type in zip(values, types, strict=True):
        yield from value if isinstance(value, tuple) else [value] * type.lanes
