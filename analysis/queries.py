"""The questions that can be asked about a function's values."""

from __future__ import annotations

from collections.abc import Mapping

import attrs

from analysis.canonical import is_canonical
from analysis.context import Context
from analysis.deviations import Deviations
from analysis.engine import Engine
from analysis.fact import Fact
from analysis.guards import Condition
from analysis.known_bits import KnownBits
from analysis.lanes import Lanes
from analysis.registry import RULES
from mir import Environment, FPClass, Function, Instruction
from mir.environment import MinnumModel, NanModel
from mir.errors import suggestion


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


class Facts:
    """What is known of a function's values. Work is done as queries need it.

    The answers follow the edits that a `Builder` makes. They describe a value wherever it is not
    poison, and for a vector they hold in every lane.
    """

    def __init__(
        self, function: Function, env: Environment, deviations: Deviations | None = None
    ) -> None:
        """With `deviations`, the facts also hold of instructions that stray in these ways."""
        self.function, self.env = function, env
        self._engine = Engine(function, env, deviations or {})

    def lanes(self, register: str) -> Lanes:
        """A fact for each lane. A register without a generic type is a `MirError`."""
        if register not in self.function.types:
            cause = f"{self.function.name} has no register {register} with a generic type"
            raise self.function.error(None, cause + suggestion(register, self.function.types))
        return self._engine.value(register)

    def all(self) -> dict[str, Fact]:
        """The fact of every register that has a generic type; faster than asking for each."""
        self._engine.solve_all()
        values = self._engine.values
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

    def context(self, instruction: Instruction) -> Context | None:
        """What the instruction's rule is told; None unless all its registers have generic types."""
        return self._engine.evaluator.context(instruction)

    def transfer(
        self, instruction: Instruction, assumed: Mapping[str, Fact | Lanes] | None = None
    ) -> tuple[Lanes, ...]:
        """The facts that an instruction's results would have if some registers had these.

        Conditions narrow the assumed facts as they do the real ones. Nothing is remembered.
        """
        engine = self._engine
        step = engine.step(instruction)
        values = {read: engine.value(read) for read in step.reads}
        for register, fact in (assumed or {}).items():
            if register in values:
                real = values[register]
                lanes = Lanes.splat(fact, len(real)) if isinstance(fact, Fact) else fact
                values[register] = lanes.as_format(real.common.format)
        return engine.evaluator.results(step, values)

    def derivation(self, register: str) -> Derivation:
        self.lanes(register)
        engine, instruction = self._engine, self.function.definition(register)
        if instruction is None:
            return Derivation(None, premise="no single definition")
        step = engine.step(instruction)
        promise = step.excluded and f"nofpclass({' '.join(step.excluded.names)})"
        if step.given:
            return Derivation(instruction, premise=promise or step.given[0])
        values = {read: engine.value(read) for read in step.reads}
        seen, guards = (
            engine.evaluator.operands(step, values),
            step.guards or [None] * len(step.operands),
        )
        uses = (
            Use(name, lanes, guard.conditions if guard and lanes is not values[name] else ())
            for name, lanes, guard in zip(step.operands, seen, guards, strict=True)
        )
        operation = (step.equivalent or instruction).operation
        rule = RULES.get(operation)
        return Derivation(
            instruction, operation, rule.name if rule else None, tuple(uses), promise or None
        )


def analyze(
    function: Function, nan_model: NanModel = "hardware", minnum: MinnumModel = "libm"
) -> Facts:
    """The facts of a function's values, under these assumptions about NaNs."""
    return Facts(function, function.environment(nan_model, minnum))
