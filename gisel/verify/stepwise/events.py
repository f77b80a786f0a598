"""Walks the two functions' events in step, and shows that AFTER's refine BEFORE's.

A loop is proved by induction. Pairs of carried lanes are guessed at its start, where they must be
related, and checked at the end of a trip. If a guess fails there, the walk starts again without it.
"""

from __future__ import annotations

import collections
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from gisel.smt.dataflow import Event, Lifted, Node
from gisel.smt.dataflow.accesses import split_address
from gisel.smt.dataflow.lifter import LOOP_END, LOOP_START
from gisel.smt.dataflow.nodes import Carried, size_of
from gisel.verify.stepwise.matching import Matching, Pair
from gisel.verify.stepwise.samples import ALIKE

_MOST_WALKS = 6
_MOST_EXCUSES = 8


class UnprovedError(Exception):
    """The message says what could not be shown. `value` names it, if it is a register or so."""

    def __init__(self, message: str, value: str = "") -> None:
        super().__init__(message)
        self.value = value


class _Guess(NamedTuple):
    kind: str  # of clause
    source: Carried
    target: Carried
    detail: Hashable = None

    @property
    def key(self) -> Hashable:
        return self.kind, self.source.node, self.target.node


class _WrongGuessError(UnprovedError):
    pass


def prove_stepwise(pair: Pair) -> int:
    """How many questions the proof took. Raises UnprovedError or UndecidedError if it fails."""
    refuted: set[Hashable] = set()
    for _ in range(_MOST_WALKS - 1):
        try:
            return _Walk(pair, refuted).run()
        except _WrongGuessError:
            continue
    return _Walk(pair, refuted).run()


def shown(
    before: Lifted, after: Lifted, ours: Event, theirs: Event
) -> list[tuple[str, Node, Node]]:
    """Each lane that two like events show, in BEFORE and in AFTER, with what it is."""
    graphs = before.graph, after.graph
    for graph, event in zip(graphs, (ours, theirs), strict=True):
        graph.guard = event.guard
    values = [(f"an operand of {ours.label}", ours.operands, theirs.operands)]
    if ours.writes is not None:
        sizes = before.registers.results, after.registers.results
        for name in sizes[0] | sizes[1]:
            size = max(each.get(name, 0) for each in sizes)
            expected = before.registers.read(name, size, ours.writes)
            values.append((name, expected, after.registers.read(name, size, theirs.writes)))
    return [
        (what, *pair)
        for what, expected, actual in values
        for pair in zip(
            expected, after.graph.regroup(actual, [x.width for x in expected]), strict=True
        )
    ]


def are_alike(ours: Event, theirs: Event) -> bool:
    return ours.label == theirs.label and size_of(ours.operands) == size_of(theirs.operands)


def hidden_at(event: Event, after: Lifted) -> tuple[tuple[int, int], ...] | None:
    """The stack is gone once the function returns."""
    stack = after.graph.inputs.addresses.stack
    return None if event.writes is None else ((stack.start, stack.stop - stack.start),)


class _Walk:
    def __init__(self, pair: Pair, refuted: set[Hashable]) -> None:
        self._pair, self._refuted, self._matching = pair, refuted, Matching(pair)
        self._before, self._after = pair.before, pair.after
        self._loops: list[list[_Guess]] = []
        self._excuses: list[Node] = []  # BEFORE's hazards so far
        self._excused: set[Hashable] = set()  # their operations and arguments, in AFTER's terms
        self._hazards = 0  # how many of AFTER's have been ruled out

    def run(self) -> int:
        pending = collections.deque(self._after.events)
        for ours in self._before.events:
            self._pair.deadline.left()
            self._matching.visit([ours.guard])
            if pending and self._happen_together(ours, pending[0]):
                self._compare(ours, pending.popleft())
            elif not self._skips(ours):
                raise UnprovedError(f"AFTER may not come to {ours.label} as BEFORE does")
        if pending:
            raise UnprovedError(f"AFTER may come to {pending[0].label}, which BEFORE does not")
        self._rule_out(len(self._before.hazards), len(self._after.hazards))
        return self._matching.questions

    def _happen_together(self, ours: Event, theirs: Event) -> bool:
        if not are_alike(ours, theirs):
            return False
        return self._matching.relates("refines", ours.guard, theirs.guard, None)

    def _skips(self, event: Event) -> bool:
        """Whether it never happens, as behind a branch that AFTER has decided."""
        matching, never = self._matching, self._pair.inputs.false
        if event.label in (LOOP_START, LOOP_END):
            return False
        if not matching.relates("refines", event.guard, never, None):
            return False
        for (op, args), (memory, *_) in self._before.graph.alike.items():
            if op.operation == "memory.after" and args == (event.token,) and event.memory:
                matching.visit([event.memory])
                if not matching.resolve(event.memory).is_source:
                    matching.record(memory, matching.resolve(event.memory))
        return True

    def _compare(self, ours: Event, theirs: Event) -> None:
        matching = self._matching
        self._rule_out(ours.hazards, theirs.hazards)
        lanes = shown(self._before, self._after, ours, theirs)
        matching.visit(source for _, source, _ in lanes)
        for what, source, target in lanes:
            if not matching.relates("refines", source, target, ours.guard):
                raise UnprovedError(f"{what} may differ{_place(source)}", what)
        if ours.memory and theirs.memory:
            matching.visit([ours.memory])
            hidden = hidden_at(ours, self._after)
            if not matching.relates("refines", ours.memory, theirs.memory, None, hidden):
                raise UnprovedError(f"memory may differ at {ours.label}")
            if not hidden and ours.memory.is_source and ours.memory not in matching.matches:
                matching.record(ours.memory, theirs.memory)
        matching.record(ours.token, theirs.token)
        if ours.label == LOOP_START:
            self._loops.append(self._guess(ours, theirs))
        elif ours.label == LOOP_END:
            self._check(self._loops.pop(), ours.guard)

    # Undefined behaviour

    def _rule_out(self, ours: int, theirs: int) -> None:
        """Shows that each hazard of AFTER's arises only if one of BEFORE's has by then."""
        matching, latest = self._matching, self._before.hazards[len(self._excuses) : ours]
        matching.visit(arg for hazard in latest for arg in hazard.args)
        self._excuses += latest
        self._excused.update((each.op, *map(matching.resolve, each.args)) for each in latest)
        for hazard in self._after.hazards[self._hazards : theirs]:
            if (hazard.op, *hazard.args) in self._excused:
                continue
            if not any(matching.avoids(hazard, each) for each in self._excuses_for(hazard, latest)):
                raise UnprovedError(f"{_HAZARDS[hazard.kind]}{_place(hazard.args[-1])}")
        self._hazards = theirs

    def _excuses_for(self, hazard: Node, latest: list[Node]) -> Iterator[list[Node]]:
        resolve, inputs = self._matching.resolve, self._pair.inputs
        base, offset = split_address(inputs, hazard.args[-1])

        def distance(other: Node) -> tuple[bool, bool, int]:
            start, steps = split_address(inputs, other.args[-1])
            is_elsewhere = resolve(other.args[0]) is not hazard.args[0]
            return (
                resolve(start) is not base,
                is_elsewhere,
                abs(steps - offset) + (steps > offset) * 64,
            )

        nearest = sorted((each for each in self._excuses if each.kind == hazard.kind), key=distance)
        on_base = [each for each in nearest if not distance(each)[0]][:_MOST_EXCUSES]
        others = [each for each in nearest if each in latest][:_MOST_EXCUSES]
        yield from (group for group in (on_base[:1], on_base[1:] and on_base) if group)
        if others != on_base or not others:
            yield others

    # Loops

    def _guess(self, ours: Event, theirs: Event) -> list[_Guess]:
        matching, guesses = self._matching, []
        sources = [self._before.carried[node] for node in ours.carried]
        targets = [self._after.carried[node] for node in theirs.carried]
        matching.visit(each.first for each in sources)
        for index, source in enumerate(sources):
            opposite = targets[index] if len(sources) == len(targets) else None
            for target in self._counterparts(source, opposite, targets):
                if self._starts(guess := _Guess("refines", source, target), ours.guard):
                    matching.record(source.node, target.node)
                    guesses.append(guess)
                    break
        # A lane that is left over may hold another's value with its signaling NaNs quieted.
        for target in targets:
            detail = matching.quieting(target.node)
            if detail is None or target.node in matching.known:
                continue
            samples = self._pair.samples
            for source in sources:
                if (
                    source.node.width == target.node.width
                    and samples.agreement(source.node, target.node) > ALIKE
                ):
                    source = self._after.carried.get(matching.resolve(source.node), source)
                    if self._starts(guess := _Guess("quiets", source, target, detail), ours.guard):
                        matching.add_twin(source.node, target.node)
                        guesses.append(guess)
        return guesses

    def _starts(self, guess: _Guess, guard: Node) -> bool:
        return guess.key not in self._refuted and self._matching.relates(
            guess.kind, guess.source.first, guess.target.first, guard, guess.detail
        )

    def _counterparts(
        self, source: Carried, opposite: Carried | None, targets: list[Carried]
    ) -> Iterator[Carried]:
        """The likeliest first. One may be part of a wider lane, or several narrower ones."""
        node, graph = source.node, self._after.graph
        named = [each for each in targets if each.node.place == node.place]
        likely = [opposite] if opposite else named
        first = self._matching.resolve(source.first)
        yield from (each for each in likely if each.first is first)
        if not node.place or node.place[0].startswith("$"):
            return
        views = []
        for start, target in enumerate(targets):
            count = -(-node.width // target.node.width)
            run = targets[start : start + count]
            if len(run) == count and all(each.node.width == target.node.width for each in run):
                lanes = ([each[role] for each in run] for role in range(3))
                view, first, following = (graph.regroup(x, [node.width])[0] for x in lanes)
                views.append(Carried(view, first, following, target.repeats))
        samples = self._pair.samples
        ranked = sorted(
            (each for each in views if samples.agreement(node, each.node) > ALIKE),
            key=lambda each: (
                -samples.agreement(node, each.node),
                each.node in self._matching.known,
                each not in likely,
            ),
        )
        yield from ranked[:3]

    def _check(self, guesses: list[_Guess], guard: Node) -> None:
        self._matching.visit(guess.source.following for guess in guesses)
        wrong = [
            guess
            for guess in guesses
            if not self._matching.relates(
                guess.kind, guess.source.following, guess.target.following, guard, guess.detail
            )
        ]
        self._refuted.update(guess.key for guess in wrong)
        if wrong:
            raise _WrongGuessError(f"what a loop carries may differ{_place(wrong[0].source.node)}")


_HAZARDS = {
    "poison": "AFTER may branch on poison",
    "division": "AFTER may divide by zero, or overflow a division",
    "access": "AFTER may touch other memory than BEFORE does, or claim more of it",
    "read": "AFTER may read other memory than BEFORE does",
}


def _place(node: Node) -> str:
    while not node.place and node.kind in ("use", "slice"):
        node = node.args[0]
    return f" ({node.place[0]})" if node.place else ""
