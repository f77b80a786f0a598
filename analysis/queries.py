"""The questions that can be asked about a function's values."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar, cast

import attrs

from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from analysis.domains.lanes import Lanes
from analysis.engine.edits import LiveFixpoint
from analysis.engine.guards import Condition
from analysis.floats.canonical import is_canonical
from analysis.rulebook.bound import BoundRules
from analysis.rulebook.context import Context
from analysis.rulebook.deviations import Deviations
from analysis.rulebook.registry import IN_FORCE, current_book
from mir import Environment, FPClass, Function, Instruction
from mir.environment import MinnumModel, NanModel
from mir.errors import suggestion

_Method = TypeVar("_Method", bound=Callable[..., Any])


@attrs.frozen
class Use:
    """An operand as a rule saw it."""

    register: str
    lanes: Lanes
    conditions: tuple[Condition, ...] = ()  # those that narrowed it, if any did


@attrs.frozen
class Derivation:
    """How a register got its facts."""

    instruction: Instruction | None  # None if SSA form gives it no one definition
    operation: str | None = None  # whose rule was applied: for a library call, what it computes
    rule: str | None = None  # that rule's name; None if there is no rule
    operands: tuple[Use, ...] = ()
    premise: str | None = None  # what is taken as given, such as "argument" or "never reached"


def _query(method: _Method) -> _Method:
    """Runs a method on an up-to-date analysis, under its own rules, in one thread at a time."""

    @functools.wraps(method)
    def run(facts: Facts, *arguments: Any, **keywords: Any) -> Any:
        with facts._lock:
            token = IN_FORCE.set((facts._rules.book, ()))
            try:
                facts._fixpoint.follow_edits()
                return method(facts, *arguments, **keywords)
            finally:
                IN_FORCE.reset(token)

    return cast(_Method, run)


class Facts:
    """What is known of a function's values. Work is done as queries need it.

    The answers follow the edits that a `Builder` makes. They describe a value wherever it is not
    poison, and for a vector they hold in every lane. The rules are those that were in force when
    the analysis was made.
    """

    def __init__(
        self, function: Function, env: Environment, deviations: Deviations | None = None
    ) -> None:
        """With `deviations`, the facts also hold of instructions that stray in these ways."""
        self.function, self.env = function, env
        self._rules = BoundRules(current_book(), function, env, deviations or {})
        self._fixpoint = LiveFixpoint(self._rules)
        self._lock = threading.RLock()

    @_query
    def lanes(self, register: str) -> Lanes:
        """A fact for each lane. A register without a generic type is a `MirError`."""
        if register not in self.function.types:
            cause = f"{self.function.name} has no register {register} with a generic type"
            raise self.function.error(None, cause + suggestion(register, self.function.types))
        return self._fixpoint.value(register)

    @_query
    def all(self) -> dict[str, Fact]:
        """The fact of every register that has a generic type; faster than asking for each."""
        self._fixpoint.solve_all()
        values = self._fixpoint.values
        return {register: values[register].common for register in self.function.types}

    def fact(self, register: str) -> Fact:
        return self.lanes(register).common

    def known_bits(self, register: str) -> KnownBits:
        return self.lanes(register).common.bits

    def num_sign_bits(self, register: str) -> int:
        return self.lanes(register).common.sign_bits

    def fp_classes(self, register: str) -> FPClass:
        """The classes that the value may have; all of them if it is no float that we model."""
        return self.lanes(register).common.classes

    def is_known_never_nan(self, register: str) -> bool:
        return self.lanes(register).common.never_nan

    def is_known_never_snan(self, register: str) -> bool:
        return self.lanes(register).common.never_snan

    def is_canonicalized(self, register: str) -> bool:
        """Whether a G_FCANONICALIZE of the value would change nothing."""
        source = self.function.definition(register)
        return is_canonical(
            self.fact(register), self.env, made_by=source.opcode if source else None
        )

    @_query
    def at(self, instruction: Instruction, register: str) -> Fact:
        """A register's fact where the instruction stands, given the branches that lead there."""
        lanes = self.lanes(register)
        guard = self._fixpoint.dependencies.guard(instruction.block, register)
        if guard:
            lanes = guard.narrow(register, self._rules, self._values([register, *guard.reads]))
        return lanes.common

    @_query
    def context(self, instruction: Instruction) -> Context | None:
        """What the instruction's rule is told; None unless all its registers have generic types."""
        return self._rules.context(instruction)

    @_query
    def transfer(
        self, instruction: Instruction, assumed: Mapping[str, Fact | Lanes] | None = None
    ) -> tuple[Lanes, ...]:
        """The facts that an instruction's results would have if some registers had these.

        Conditions narrow the assumed facts as they do the real ones. Nothing is remembered.
        """
        equation = self._fixpoint.dependencies.equation(instruction)
        values = self._values(equation.reads)
        for register, fact in (assumed or {}).items():
            if register in values:
                real = values[register]
                lanes = Lanes.splat(fact, len(real)) if isinstance(fact, Fact) else fact
                values[register] = lanes.as_format(real.common.format)
        return tuple(equation.results(self._rules, values))

    @_query
    def derivation(self, register: str) -> Derivation:
        self.lanes(register)
        instruction = self.function.definition(register)
        if instruction is None:
            return Derivation(None, premise="no single definition")
        equation = self._fixpoint.dependencies.equation(instruction)
        promise = equation.promise[0] if equation.promise else None
        if equation.given:
            return Derivation(instruction, premise=promise or equation.given[0])
        values = self._values(equation.reads)
        inputs = equation.inputs(self._rules, values)
        guards = equation.guards or [None] * len(inputs)
        uses = (
            Use(name, lanes, guard.conditions if guard and lanes is not values[name] else ())
            for name, lanes, guard in zip(equation.operands, inputs, guards, strict=True)
        )
        operation = (equation.equivalent or instruction).operation
        rule = self._rules.book.rules.get(operation)
        return Derivation(instruction, operation, rule.name if rule else None, tuple(uses), promise)

    def _values(self, registers: Iterable[str]) -> dict[str, Lanes]:
        return {register: self._fixpoint.value(register) for register in registers}


def analyze(
    function: Function, nan_model: NanModel = "hardware", minnum: MinnumModel = "libm"
) -> Facts:
    """The facts of a function's values, under these assumptions about NaNs."""
    return Facts(function, function.environment(nan_model, minnum))
