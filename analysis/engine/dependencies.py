"""Finds the equation for each name: the facts that it depends on, and how."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Sequence

from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.engine.arguments import Promises, Source, source_of
from analysis.engine.choices import select_operands
from analysis.engine.equations import Application, Arrival, Crossing, Equation, Input
from analysis.engine.joins import incoming_values
from analysis.engine.places import Edge, Places, Reading, label
from analysis.engine.relations import RELATED, find_relation
from analysis.engine.strides import find_stride
from analysis.rulebook.applying import excluded_by
from analysis.rulebook.bound import BoundRules, anything, is_well_typed, uniform
from analysis.rulebook.context import Context
from mir import Block, FloatFormat, Instruction

_CHOOSERS = ("G_SELECT", "G_PHI", "PHI")
_COMPARES = ("G_ICMP", "G_FCMP")


class Dependencies:
    """Looks at the shape of one function's code, never at facts. Valid as long as `Places` is."""

    def __init__(self, rules: BoundRules) -> None:
        self._rules, self._function = rules, rules.function
        self._recognizers = rules.book.recognizers
        self._promises = Promises(rules.function) or None
        self.places = places = Places(rules)
        # For each block that a path leads to, the name that says whether it is reached, unless that
        # is beyond doubt.
        self.gates: dict[Block, str | None] = dict.fromkeys(places.order)
        if places.edges:
            self.gates.update(places.labels)
            self.gates[places.order[0]] = None

    def equation(self, name: str) -> Equation | None:
        """The one that defines a name. None for a register without a single definition."""
        instruction = self._function.definition(name)
        if instruction is not None:
            return self.application(instruction) if name in instruction.defs else None
        places = self.places
        place = places.named.get(name.rpartition("@")[2])
        if isinstance(place, Edge):
            scope = places.scopes[place.source]
            readings = [places.reading(register, scope) for register in place.test.registers]
            reads = [label(place.source), *(name for each in readings for name in each.names)]
            return Crossing(place.source, place.names, reads, edge=place, readings=readings)
        if place is not None:
            ways_in = places.ways_in(place) if place is not places.order[0] else []
            return Arrival(place, (name,), [places.gate(source, place) for source in ways_in])
        return None

    def is_ordinary(self, instruction: Instruction) -> bool:
        """Whether, where it is reached, its equation does nothing but apply a rule to operands."""
        form, places, function = instruction.form, self.places, self._function
        opcode, block = form.opcode, instruction.block
        if opcode in _CHOOSERS or not form.is_whole or function.not_ssa or block not in self.gates:
            return False
        if self._promises and self._promises.may_cover(opcode):
            return False
        scope = places.scopes.get(block)
        if scope and places.narrows(instruction.uses, scope):
            return False
        for recognize in self._recognizers.get(form.operation, ()):
            if recognize(function, instruction):
                return False
        may_be_related = opcode in RELATED and places.has_compares
        return not (may_be_related and find_relation(instruction, places, scope))

    def application(self, instruction: Instruction) -> Application:
        block, places = instruction.block, self.places
        if block not in places.ranks:
            return self._given(instruction, "never reached", Fact.bottom)
        equation = self._reached(instruction)
        if self._promises and len(instruction.defs) == 1:
            equation.promise = self._promises.promise(instruction)
        if equation.given is None:
            self._narrow_operands(equation)
        equation.gate = self.gates[block]
        reads = [name for each in equation.inputs for name in each.names] or [*equation.operands]
        reads += equation.equivalent.via if equation.equivalent else ()
        reads += equation.relation.names if equation.relation else ()
        equation.reads = [equation.gate, *reads] if equation.gate else reads
        return equation

    def reading(self, instruction: Instruction, register: str) -> Reading:
        """A cross-lane operation may read a lane for which no condition speaks."""
        is_cross_lane = "CONVERGENT" in instruction.form.opcode
        scope = None if is_cross_lane else self.places.scopes.get(instruction.block)
        return self.places.reading(register, scope)

    def _narrow_operands(self, equation: Application) -> None:
        instruction, places = equation.instruction, self.places
        opcode, scope = instruction.form.opcode, places.scopes.get(instruction.block)
        inputs: Sequence[Input] = ()
        if (
            opcode in _CHOOSERS
            and not equation.equivalent
            and is_well_typed(self._function, instruction)
        ):
            equation.seen = seen = list[str]()
            if instruction.is_phi:
                inputs = incoming_values(instruction, places, seen)
            else:
                inputs = select_operands(instruction, self._rules, places, scope, seen)
        elif scope and not instruction.is_phi and places.narrows(equation.operands, scope):
            inputs = [self.reading(instruction, register) for register in equation.operands]
        equation.inputs = inputs
        if opcode in RELATED and places.has_compares:
            equation.relation = find_relation(instruction, places, scope)
        if opcode == "G_PHI" and places.edges and not equation.relation:
            equation.relation = find_stride(instruction, places)

    def faulty(self, register: str) -> Lanes:
        """The value of a register that has no one sound definition.

        A compare whose only fault is its predicate or its operands still gives a boolean.
        """
        function, source = self._function, self._function.definitions.get(register)
        if source and source.opcode in _COMPARES and self._definition_counts[register] == 1:
            context = Context(
                source.opcode, (function.types[register],), env=function.environment()
            )
            boolean = context.boolean(None, is_float=source.opcode == "G_FCMP")
            boolean = boolean.as_format(context.format).with_taints(poison=True, undef=True)
            return Lanes.splat(boolean, context.type.lanes)
        return uniform(function, register)

    @functools.cached_property
    def _definition_counts(self) -> Counter[str]:
        return Counter(name for each in self._function.instructions() for name in each.writes)

    def _reached(self, instruction: Instruction) -> Application:
        equation = Application(instruction.block, instruction.defs, (), instruction=instruction)
        for recognize in self._recognizers.get(instruction.form.operation, ()):
            if equivalent := recognize(self._function, instruction):
                equation.operands, equation.equivalent = equivalent.operands, equivalent
                return equation
        if not instruction.form.is_whole:
            return self._unusual(instruction)
        equation.operands = instruction.uses
        return equation

    def _unusual(self, instruction: Instruction) -> Application:
        uses = instruction.uses
        if instruction.opcode != "COPY" or len(uses) != 1 or uses[0][0] != "$":
            return self._given(instruction, "operand without a generic value", anything)
        source = Source.UNKNOWN if instruction.undef_uses else source_of(instruction)
        is_promised = bool(self._promises and self._promises.covers(uses[0]))
        excluded = excluded_by(instruction.flags)
        may_be_poison = source is not Source.ARGUMENT or is_promised or bool(excluded)

        def make(width: int, format: FloatFormat | None) -> Fact:
            fact = Fact.top(width, format)
            fact = fact.without(excluded) if excluded else fact
            return fact.with_taints(may_be_poison, source is Source.UNKNOWN)

        return self._given(instruction, source.value, make)

    def _given(
        self, instruction: Instruction, reason: str, make: Callable[..., Fact]
    ) -> Application:
        results = tuple([uniform(self._function, name, make) for name in instruction.defs])
        block, given = instruction.block, (reason, results)
        return Application(block, instruction.defs, (), instruction=instruction, given=given)
