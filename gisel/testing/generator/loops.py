"""Writes counted loops, which run a few rounds, with a variable or two besides the counter."""

from __future__ import annotations

import operator
from typing import NamedTuple

from gisel.testing.generator.conditions import Guard, Number, negated
from gisel.testing.generator.flow import STRUCTURED, Flow
from gisel.testing.generator.operands import INT_PREDICATES
from gisel.verify.draws import Draws, integer
from mir import LLT, S1, S8
from mir.interpreter.internal import ones, signed

_MOST_ROUNDS = 16
_SPREAD = 7  # the mask of a value that is added to a start or a limit, so that it is no constant


class _Count(NamedTuple):
    """The loop goes on while `counter predicate limit`."""

    width: int
    start: int
    step: int
    limit: int
    predicate: str
    tests_next: bool  # the counter after its step
    varying: str  # "start", "limit" or neither

    @staticmethod
    def draw(draws: Draws) -> _Count:
        width, step = draws.pick((32, 8, 64, 16, 4)), draws.pick((1, 1, 1, -1, -1, 2, 3, -2, 4))
        near, span = draws.pick((0, 0, 1, integer(draws, width))), step * draws.between(1, 6)
        start = near - span if draws.chance(30 if step > 0 else 70) else near
        limit = start + span + (draws.pick((1, -1)) if draws.chance(15) else 0)
        onwards = (
            ("ne", "ne", "ult", "slt", "ule", "sle")
            if step > 0
            else ("ne", "ugt", "sgt", "uge", "sge")
        )
        predicate = draws.pick(INT_PREDICATES if draws.chance(10) else onwards)
        varying = draws.pick(("", "limit" if step > 0 else "start", "limit", "start"))
        return _Count(width, start, step, limit, predicate, draws.chance(60), varying)

    def holds(self, counter: int, limit: int) -> bool:
        left, right = counter & ones(self.width), limit & ones(self.width)
        if self.predicate.startswith("s"):
            left, right = signed(left, self.width), signed(right, self.width)
        return bool(getattr(operator, self.predicate[-2:])(left, right))

    @property
    def ends_soon(self) -> bool:
        for extra in range(_SPREAD + 1 if self.varying else 1):
            start = self.start + (extra if self.varying == "start" else 0)
            limit = self.limit + (extra if self.varying == "limit" else 0)
            rounds = range(self.tests_next, _MOST_ROUNDS)
            if all(self.holds(start + round * self.step, limit) for round in rounds):
                return False
        return True


_CONTRARY = dict(
    zip(
        INT_PREDICATES,
        ("ne", "eq", "uge", "ugt", "ule", "ult", "sge", "sgt", "sle", "slt"),
        strict=True,
    )
)


class _Loop:
    def __init__(self, flow: Flow) -> None:
        self._flow, self._at, self._listing, self._draws = flow, flow.at, flow.listing, flow.draws
        self._count = count = _Count.draw(flow.draws)
        self._type = LLT(count.width)
        self._is_open = bool(count.varying) and flow.draws.chance(15)  # that bound is any value
        self._start = self._bound(count.start, count.varying == "start")
        self._limit = self._bound(count.limit, count.varying == "limit")
        self._carried: list[tuple[str, str, str]] = []  # each phi, its first value and its next

    def _bound(self, least: int, varies: bool) -> str:
        at, type = self._at, self._type
        if not varies:
            return at.constant(type, bits=least)
        if self._is_open:
            return at.value(type, False)
        extra = at.define(type, f"G_AND {at.argument(type)}, {at.constant(type, bits=_SPREAD)}")
        return (
            at.define(type, f"G_ADD {extra}, {at.constant(type, bits=least)}") if least else extra
        )

    def _compare(self, counter: str, goes_on: bool) -> str:
        predicate = self._count.predicate if goes_on else _CONTRARY[self._count.predicate]
        pair = f"{counter}, {self._limit}"
        if self._draws.chance(20):
            predicate = predicate.translate(str.maketrans("lg", "gl"))
            pair = f"{self._limit}, {counter}"
        outcome = self._listing.define(S1, f"G_ICMP intpred({predicate}), {pair}")
        is_frozen = self._is_open and self._draws.chance(30)
        return self._listing.define(S1, f"G_FREEZE {outcome}") if is_frozen else outcome

    def _stepped(self, counter: str) -> str:
        draws, step = self._draws, self._count.step
        opcode, amount = ("G_SUB", -step) if draws.chance(20) else ("G_ADD", step)
        flag = draws.pick(("nsw ", "nuw ")) if draws.chance(15) else ""
        constant = self._at.constant(self._type, bits=amount)
        return self._at.define(self._type, f"{flag}{opcode} {counter}, {constant}")

    def _use(self, *counters: str) -> None:
        tested = [Number(each, False) for each in counters]
        pairs = [(each, self._limit) for each in counters] if self._count.varying else []
        self._flow.use(Guard("", tested, pairs))

    def write(self) -> None:
        flow, at, listing, draws = self._flow, self._at, self._listing, self._draws
        count, variables = (
            self._count,
            [flow.variable(is_tested=False) for _ in range(draws.pick((0, 1, 1, 2)))],
        )
        # A test before the loop, as a compiler leaves it when it moves the test to the bottom.
        entering = (
            None if flow.is_wave or not draws.chance(25) else self._compare(self._start, True)
        )
        before, outside = listing.block, len(at.scope)
        entry, header = listing.start_block() if entering else before, listing.start_block()
        counter = listing.register(self._type)
        phis = [
            own._replace(register=listing.register(at.types[own.register])) for own in variables
        ]
        at.scope += [counter, *(phi.register for phi in phis)]
        following = self._stepped(counter)
        self._carried.append((counter, self._start, following))
        tested = following if count.tests_next else counter

        leaving, inside = None, 0
        if not flow.is_wave and draws.chance(35):
            leaving, inside = self._compare(tested, False), len(at.scope)
            listing.start_block()
        self._use(counter, following)
        flow.fill()
        self._update(variables, phis)
        reasons = [] if leaving else [self._compare(tested, not flow.is_wave)]
        reasons += self._other_reasons(phis, entry)
        latch, mask = listing.block, self._close(reasons, header, entry)
        for phi, start, end in self._carried:
            flow.phi(phi, [(start, entry), (end, latch)], header)

        after = listing.start_block()
        if mask:
            listing.write(STRUCTURED.format("end.cf", mask))
        if leaving:
            flow.branch(header, leaving, after, header + 1)
            del at.scope[inside:]
        self._use(counter, following)
        at.unused.update(dict.fromkeys([tested, *(phi.register for phi in phis)]))
        if entering:
            flow.branch(before, entering, entry, listing.start_block())
            del at.scope[outside:]
            phi, start, _ = self._carried[len(variables)]
            flow.merge([(phi, after), (start, before)])

    def _update(self, variables: list[Number], phis: list[Number]) -> None:
        """Variables of one type sometimes trade places."""
        types, sources = self._at.types, phis[::-1] if self._draws.chance(33) else phis
        for first, phi, source in zip(variables, phis, sources, strict=True):
            is_alike = types[source.register] is types[phi.register]
            made_of = phi._replace(register=source.register) if is_alike else phi
            self._carried.append((phi.register, first.register, self._flow.updated(made_of)))

    def _other_reasons(self, phis: list[Number], entry: int) -> list[str]:
        """A test of a variable, and a count of rounds if nothing else is sure to end the loop."""
        flow, listing, reasons = self._flow, self._listing, []
        if phis and self._draws.chance(25):
            latest = phis[0]._replace(register=self._carried[1][2])
            reasons.append(flow.guard(latest).condition)
        if self._is_open or not self._count.ends_soon:
            zero, one, most = (listing.define(S8, f"G_CONSTANT i8 {n}", entry) for n in (0, 1, 7))
            rounds = listing.register(S8)
            self._carried.append((rounds, zero, listing.define(S8, f"G_ADD {rounds}, {one}")))
            predicate = "uge" if flow.is_wave else "ult"
            reasons.append(listing.define(S1, f"G_ICMP intpred({predicate}), {rounds}, {most}"))
        return reasons

    def _close(self, reasons: list[str], header: int, entry: int) -> str | None:
        """Goes round again if all the reasons hold. In a wave they are reasons to leave instead,
        and this gives the mask of the lanes that have left."""
        flow, listing, latch = self._flow, self._listing, self._listing.block
        while len(reasons) > 1 and not (flow.is_wave and self._draws.chance(30)):
            opcode = "G_OR" if flow.is_wave else "G_AND"
            reasons = [listing.define(S1, f"{opcode} {reasons[0]}, {reasons[1]}"), *reasons[2:]]
        if not flow.is_wave:
            if reasons:
                flow.branch(latch, reasons[0], header, latch + 1)
            else:
                flow.jump(latch, header)
            return None
        none = listing.define(flow.mask_type, f"G_CONSTANT i{flow.mask_type.width} 0", entry)
        mask = earlier = listing.register(flow.mask_type)
        for reason in reasons:
            text = f"G_INTRINSIC intrinsic(@llvm.amdgcn.if.break), {reason}, {mask}"
            mask = listing.define(flow.mask_type, text)
        self._carried.append((earlier, none, mask))
        done = listing.define(S1, STRUCTURED.format("loop", mask))
        if self._draws.chance(50):
            listing.write(f"G_BRCOND {negated(self._at, done)}, %bb.{header}")
            flow.jump(latch, latch + 1)
        else:
            flow.branch(latch, done, latch + 1, header)
        return mask


def loop(flow: Flow) -> None:
    """Its counter goes up or down to a limit, with any compare, at the top or at the bottom."""
    _Loop(flow).write()
