"""The analysis's facts, as premises that the solver has checked.

The legalizer acted on these same facts, so none is trusted. A fact is checked from the node's own
operation and the facts of its arguments, which are checked in their turn. Round a loop that is an
induction. Each premise is first made as weak as will do, since weak facts are quick to check and
recur.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping

import analysis
from analysis import Fact
from gisel.smt.dataflow import Lifted, Node
from gisel.smt.encoder import is_valid
from gisel.smt.questions import Clause, Question, pose
from gisel.smt.solver import Deadline, UndecidedError
from gisel.verify.stepwise.cuts import Cut
from mir import FPClass

# How much of a fact is taken.
NOTHING, QUIET, SIGNS, CLASSES, WHOLE = range(5)

Premises = dict[Node, int]

_COARSE = (FPClass.SNAN, FPClass.NAN, FPClass.SUB, FPClass.NEGATIVE, FPClass.POSITIVE)
# How deep to look, how much to assume there, and whether to mind the branches above.
_LADDER = (
    *((0, level, False) for level in range(WHOLE + 1)),
    (1, WHOLE, True),
    (3, WHOLE, True),
)
_SHARE = 0.4  # of the time that is left, for one question


@functools.lru_cache(maxsize=4096)
def _weakenings(fact: Fact) -> tuple[Fact | None, ...]:
    """One for each level; None where it says nothing."""
    top = Fact.top(fact.width, fact.format).with_taints(True, False)
    whole, format = fact.with_taints(fact.may_be_poison, False), fact.format
    weaker = [top] * WHOLE
    if format:
        ruled_out = [group for group in _COARSE if not fact.may_be(group)]
        signs = FPClass.ALL & ~functools.reduce(FPClass.__or__, ruled_out, FPClass.NONE)
        quiet = FPClass.ALL & ~FPClass.SNAN if fact.never_snan else FPClass.ALL
        for level, classes in ((QUIET, quiet), (SIGNS, signs), (CLASSES, fact.classes)):
            weaker[level] = Fact.of_classes(format, classes).with_taints(True, False)
    return tuple(None if each == top else each for each in (*weaker, whole))


class Invariants:
    def __init__(self, before: Lifted, after: Lifted, deadline: Deadline) -> None:
        self._sides, self._deadline = (after, before), deadline
        self.stalls = 0  # how many questions have run out of time
        self._facts: dict[bool, analysis.Facts] = {}
        self._checked: dict[Node, int] = {}  # the level up to which each is shown
        self._ceilings: dict[Node, int] = {}  # the level above which each could not be

    def fact(self, node: Node, level: int) -> Fact | None:
        """What the analysis says, no further than it might yet be shown."""
        level = min(level, self._ceilings.get(node, WHOLE))
        if level == NOTHING or not node.place:
            return None
        side, (register, index) = self._sides[node.is_source], node.place
        if register not in side.function.types:
            return None
        if node.is_source not in self._facts:
            env = side.env
            self._facts[node.is_source] = analysis.analyze(side.function, env.nan_model, env.minnum)
        return _weakenings(self._facts[node.is_source].lanes(register)[index])[level]

    def premises(
        self, nodes: Iterable[Node], level: int, suffice: Callable[[Mapping[Node, Fact]], bool]
    ) -> Premises | None:
        """The least that suffices of these nodes' facts, if they do at this level. Unchecked."""
        levels = {
            node: min(level, self._ceilings.get(node, WHOLE))
            for node in nodes
            if self.fact(node, level)
        }

        def suffices(tried: Premises) -> bool:
            facts = {node: self.fact(node, own) for node, own in tried.items()}
            return suffice({node: fact for node, fact in facts.items() if fact})

        if not suffices(levels):
            return None
        # BEFORE's facts are the easier to check, since nothing has been expanded there.
        for node in sorted(levels, key=lambda node: node.is_source):
            if levels[node] > self._checked.get(node, NOTHING):
                weaker = (own for own in range(levels[node]) if suffices(levels | {node: own}))
                levels[node] = next(weaker, levels[node])
        return {node: own for node, own in levels.items() if self.fact(node, own)}

    def check(self, premises: Premises) -> bool:
        """Whether all are true. If not, one of those behind them is never offered again."""
        assumed, pending = dict[Node, int](), list(premises.items())
        while pending:
            node, level = pending.pop()
            if level > max(self._checked.get(node, NOTHING), assumed.get(node, NOTHING)):
                behind = self._justify(node, level)
                if behind is None:
                    self._ceilings[node] = min(level, self._ceilings.get(node, WHOLE)) - 1
                    return False
                assumed[node] = level
                pending += behind
        self._checked |= assumed
        return True

    def _justify(self, node: Node, level: int) -> list[tuple[Node, int]] | None:
        """The premises from which a node's fact follows."""
        fact, side = self.fact(node, level), self._sides[node.is_source]
        assert fact
        goals = [(node, node.guard if node.is_source else None)]
        if carried := side.carried.get(node):
            goals = [(carried.first, None), (carried.following, carried.repeats)]
        behind: list[tuple[Node, int]] = []
        for value, guard in goals:
            found = self._derive(fact, value, guard, is_own=not carried)
            if found is None:
                return None
            behind += found.items()
        return behind

    def _derive(
        self, fact: Fact, node: Node, guard: Node | None, *, is_own: bool
    ) -> Premises | None:
        inputs = self._sides[0].graph.inputs
        for depth, level, minds_branches in _LADDER:
            cut = Cut({}, [node])
            cut.expand_while([node], lambda each: not each.place or (is_own and each is node))
            cut.deepen(depth)
            conditions = cut.add_conditions(guard if minds_branches else None)
            clauses = [Clause("assume", (condition,)) for condition in conditions]
            clauses.append(Clause("holds", (inputs.true, node), fact))

            def suffice(
                facts: Mapping[Node, Fact], clauses: list[Clause] = clauses, cut: Cut = cut
            ) -> bool:
                question, _ = pose(inputs, clauses, cut.inner, {}, facts=facts)
                return self.ask(question)

            others = [each for each in cut.nodes() if not (is_own and each is node)]
            if (found := self.premises(others, level, suffice)) is not None:
                return found
        return None

    def ask(self, question: Question) -> bool:
        """Whether it is shown to be valid. Raises UndecidedError only once all time is spent."""
        share = self._deadline.share(_SHARE)
        try:
            return is_valid(question, share)
        except UndecidedError:
            self.stalls += share.has_passed()
            return False
