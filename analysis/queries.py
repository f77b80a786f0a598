"""The questions that can be asked about a function's values."""

from __future__ import annotations

import copy
import functools
import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from analysis.derivations import Derivation, derive, left_behind, suppose
from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from analysis.domains.lanes import Lanes
from analysis.engine.edits import LiveFixpoint
from analysis.engine.joins import Incoming, Origin
from analysis.floats.canonical import is_canonical
from analysis.rulebook.bound import BoundRules, uniform
from analysis.rulebook.context import Context
from analysis.rulebook.deviations import Deviations
from analysis.rulebook.registry import IN_FORCE, current_book
from mir import Block, Environment, FPClass, Function, Instruction, MinnumModel, NanModel
from mir.internal import suggestion

_Method = TypeVar("_Method", bound=Callable[..., Any])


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
        self._deviations = deviations or {}
        self._rules = BoundRules(current_book(), function, env, self._deviations)
        self._fixpoint = LiveFixpoint(self._rules)
        self._lock = threading.RLock()

    @_query
    def __deepcopy__(self, memo: dict[int, Any]) -> Facts:
        """A fresh analysis, under the same rules, of a copy of the function."""
        return Facts(copy.deepcopy(self.function, memo), self.env, self._deviations)

    def lanes(self, register: str) -> Lanes:
        """A fact for each lane. A register without a generic type is a `MirError`."""
        with self._lock:
            known = None if self._fixpoint.edits else self._fixpoint.values.get(register)
        return (
            self._lanes(register) if known is None or register not in self.function.types else known
        )

    @_query
    def _lanes(self, register: str) -> Lanes:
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

    def is_canonicalized(self, register: str, at: Instruction | None = None) -> bool:
        """Whether a G_FCANONICALIZE of the value would change nothing, anywhere or at a place."""
        source = self.function.definition(register)
        fact = self.at(at, register) if at else self.fact(register)
        return is_canonical(fact, self.env, made_by=source.opcode if source else None)

    def at(self, instruction: Instruction, register: str) -> Fact:
        """A register's fact where the instruction stands, under the branches that dominate it."""
        return self.lanes_at(instruction, register).common

    @_query
    def lanes_at(self, instruction: Instruction, register: str) -> Lanes:
        lanes = self.lanes(register)
        if not self.is_reached(instruction.block):
            return uniform(self.function, register, Fact.bottom)
        reading = self._fixpoint.dependencies.reading(instruction, register)
        if reading.name == register and reading.source is None:
            return lanes
        values = {name: self._fixpoint.value(name) for name in reading.names}
        return reading.lanes(self._rules, values)

    @_query
    def is_reached(self, block: Block) -> bool:
        """False if no path leads to the block, or if the facts rule out each that does."""
        gates = self._fixpoint.dependencies.gates
        if block not in gates:
            return False
        gate = gates[block]
        return gate is None or not self._fixpoint.value(gate).common.is_bottom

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
        supposed = {}
        for register, fact in (assumed or {}).items():
            if type := self.function.types.get(register):
                lanes = Lanes.splat(fact, type.lanes) if isinstance(fact, Fact) else fact
                supposed[register] = lanes.as_format(self.function.float_format(register))
        return suppose(self._fixpoint, instruction, supposed)

    @_query
    def derivation(self, register: str) -> Derivation:
        self.lanes(register)
        instruction = self.function.definition(register)
        if instruction is None:
            return Derivation(None, premise="no single definition")
        return derive(self._fixpoint, instruction)


@_query
def values_left_behind(facts: Facts, phi: Instruction) -> dict[int, set[Origin]]:
    """By the position of each of a phi's values, those of earlier phis that it never is."""
    inputs = enumerate(facts._fixpoint.dependencies.application(phi).inputs)
    return {at: left_behind(facts._fixpoint, x) for at, x in inputs if isinstance(x, Incoming)}


def analyze(
    function: Function, nan_model: NanModel = "hardware", minnum: MinnumModel = "libm"
) -> Facts:
    """The facts of a function's values, under these assumptions about NaNs."""
    return Facts(function, function.environment(nan_model, minnum))
