"""A counter that goes from one constant to another in equal steps, and is tested with `!=`.

No range can show that 0, 5, 10 and so on will meet 200, so that is worked out here. For steps that
are powers of two the known bits show it.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.engine.orders import predicate_of, tests_of
from analysis.engine.places import Places
from analysis.engine.terms import step_of
from analysis.rulebook.bound import BoundRules, is_well_typed
from mir import Instruction


class Stride(NamedTuple):
    counter: str
    start: str
    step: int
    limit: str
    outcome: str  # the name of the compare's fact on the way back
    differs: bool  # that outcome, if the limit has not been met
    margin: int  # the step if the next value is compared, and 0 if the counter is

    @property
    def names(self) -> list[str]:
        return [self.start, self.limit, self.outcome]

    @property
    def registers(self) -> tuple[str, str]:
        return self.counter, self.limit

    def result(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Fact | None:
        start, limit, outcome = (values[name].common for name in self.names)
        is_tested = (outcome.bits.one if self.differs else outcome.bits.zero) & 1
        if start.value is None or limit.value is None or not is_tested:
            return None
        direction = 1 if self.step > 0 else -1
        distance = direction * (limit.value - self.margin - start.value) & start.bits.mask
        if distance % self.step:
            return None
        return Fact.between(start.width, *sorted((start.value, start.value + direction * distance)))


def find_stride(phi: Instruction, places: Places) -> Stride | None:
    function = places.function
    if len(phi.uses) != 2 or len(phi.defs) != 1:
        return None
    (own,) = phi.defs
    for (following, number), start in zip(phi.incoming, reversed(phi.uses), strict=True):
        step, block = step_of(function, own, following), function.numbered_blocks.get(number)
        if abs(step).bit_count() < 2 or not block or not is_well_typed(function, phi):
            continue
        scope = places.scope_between(block, phi.block)
        for register, margin in ((following, step), (own, 0)):
            for compare in _equalities(register, places):
                outcome = places.reading(compare.defs[0], scope, 0)
                if outcome.name != outcome.register:
                    (limit,) = set(compare.uses) - {register}
                    differs = predicate_of(compare) == "ne"
                    return Stride(own, start, step, limit, outcome.name, differs, margin)
    return None


def _equalities(register: str, places: Places) -> list[Instruction]:
    return [
        step
        for step in tests_of(register, places)
        if step.opcode == "G_ICMP" and step.uses.count(register) == 1
        if predicate_of(step) in ("eq", "ne")
    ]
