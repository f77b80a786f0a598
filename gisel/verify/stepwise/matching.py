"""Finds for each of BEFORE's values one of AFTER's that refines it, wherever its block is reached.

The same operation on matching arguments is a match at no cost: BEFORE chooses as AFTER did. Any
other match is a small question for the solver, after which the two sides are alike again.

A choice of BEFORE's is made once. It may suit AFTER only in the first question that rests on it,
and only if what it must suit is not of a loop that it precedes. Elsewhere it may be anything.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from analysis import Fact
from gisel.smt.dataflow import Lifted, Node
from gisel.smt.dataflow.nodes import without_flags
from gisel.smt.questions import Clause, in_order, pose
from gisel.smt.solver import Deadline
from gisel.verify.stepwise.cuts import Cut
from gisel.verify.stepwise.invariants import CLASSES, NOTHING, QUIET, WHOLE, Invariants
from gisel.verify.stepwise.samples import Samples
from mir import LLT

_MOVES = frozenset(["G_SELECT", "G_FNEG", "G_FABS", "G_FCOPYSIGN"])
_CANDIDATES = 3
_ROUNDS_OF_PREMISES = 6
# How much deeper than the change to look, how much to assume there, and whether to mind the
# branches above.
_QUICK = ((0, NOTHING, False), (0, QUIET, False))
_THOROUGH = ((1, NOTHING, False), (0, CLASSES, False), (0, WHOLE, True), (2, WHOLE, True))
_LADDER = (*_QUICK, *_THOROUGH, (5, NOTHING, True))

Ladder = Sequence[tuple[int, int, bool]]


class Pair:
    """The two functions, with what outlives one attempt to match them."""

    def __init__(self, before: Lifted, after: Lifted, deadline: Deadline) -> None:
        self.before, self.after, self.deadline = before, after, deadline
        self.inputs, self.invariants = after.graph.inputs, Invariants(before, after, deadline)

    @functools.cached_property
    def samples(self) -> Samples:
        return Samples(self.before, self.after)


class Matching:
    def __init__(self, pair: Pair) -> None:
        self.pair, self._after = pair, pair.after
        self.matches: dict[Node, Node] = {}
        self._twins: dict[Node, list[Node]] = {}  # AFTER's nodes that are this one, quieted
        self._twinned: set[Node] = set()
        self.questions = 0  # that were needed
        self.known: set[Node] = set()  # AFTER's nodes that are some node's match
        self._visited: set[Node] = set()
        self._spent: set[Node] = set()  # BEFORE's nodes whose choices are no longer open
        self._part_goals: dict[Node, list[Clause]] = {}  # all that an operation's choices must suit
        self._renamed = 0  # by how many the matches that changed their register outnumber the rest

    def resolve(self, node: Node) -> Node:
        return self.matches.get(node, node)

    def record(self, source: Node, target: Node) -> None:
        self.matches[source] = target
        self.known.add(target)

    def visit(self, roots: Iterable[Node]) -> None:
        """Matches what it can of all that these are computed from."""

        def arguments(node: Node) -> Sequence[Node]:
            if not node.is_source or node in self._visited:
                return ()
            return (*node.args, node.guard) if node.guard else node.args

        for node in sorted(in_order(roots, arguments), key=lambda node: node.order):
            if node.is_source and node.is_computed and node not in self._visited:
                self._visited.add(node)
                if node not in self.matches and (target := self._like(node) or self._equal(node)):
                    self.record(node, target)

    def namesake(self, node: Node) -> Node | None:
        taken = self._after.values.get(node.place[0]) if node.place else None
        if not node.place or not taken or node.place[1] >= len(taken[0][1]):
            return None
        lane = taken[0][1][node.place[1]]
        return lane if lane.width == node.width else None

    def _like(self, node: Node) -> Node | None:
        """The same operation on matching arguments, with no flag added."""
        args = tuple(map(self.resolve, node.args))
        if node.kind == "use" and not args[0].is_undef and not args[0].is_source:
            return args[0]
        found = [
            each
            for each in self._after.graph.alike.get((without_flags(node.op), args), ())
            if each.op.flags <= node.op.flags and each.epoch <= node.epoch
        ]
        if not found:
            return None
        namesake = self.namesake(node)
        if node.place:
            self._renamed += -1 if namesake in found else 1
        if namesake in found and self._renamed <= 0:
            return namesake
        guard = node.guard and self.resolve(node.guard)
        return min(
            found, key=lambda x: (x.guard is not guard, x in self.known, x.serial != node.serial)
        )

    def _equal(self, node: Node) -> Node | None:
        """A match that the solver shows. Each candidate gets a quick try, and the best more."""
        refines = functools.partial(self.relates, "refines", node, guard=node.guard)
        for group in self._candidates(node) if node.width else ():
            for candidate in group:
                if refines(candidate, ladder=_QUICK):
                    return candidate
                if self._is_twin(node, candidate):
                    return None
            if found := next((each for each in group[:2] if refines(each, ladder=_THOROUGH)), None):
                return found
        return None

    def quieting(self, node: Node) -> Hashable:
        """The detail of a `quiets` clause; None if the node cannot be one float."""
        format = LLT(node.width).float_format
        return None if node.is_undef or not format else (format, self._after.env.denormals(format))

    def add_twin(self, source: Node, target: Node) -> None:
        self._twins.setdefault(source, []).append(target)
        self._twinned.add(target)

    def _is_twin(self, source: Node, target: Node) -> bool:
        """Whether a phi or select has been given quiet operands. Its users may not mind."""
        cut, detail = self._cut([source], [target], 0), self.quieting(target)
        if cut is None or detail is None or source.kind not in _MOVES:
            return False
        if not any(x.kind == "G_FCANONICALIZE" or x in self._twinned for x in cut.nodes([target])):
            return False
        if not self.relates("quiets", source, target, source.guard, detail, _QUICK):
            return False
        self.add_twin(source, target)
        return True

    def _candidates(self, node: Node) -> Iterator[list[Node]]:
        namesake = self.namesake(node) if self._renamed <= 0 else None
        yield [namesake] if namesake else []
        samples = self.pair.samples
        near = max((self.resolve(arg).order for arg in node.args if arg in self.matches), default=0)
        operands = {self.resolve(arg) for arg in node.args}
        ranked = sorted(
            samples.alike(node),
            key=lambda each: (
                -samples.agreement(node, each),
                each in self.known or each.value is not None,
                abs(each.order - near),
            ),
        )
        related = (
            each
            for each in ranked[: 8 * _CANDIDATES]
            if each is not namesake
            and (each.value is not None or each in operands or self._share_a_value(node, each))
        )
        yield list(itertools.islice(related, _CANDIDATES))

    def _share_a_value(self, source: Node, target: Node) -> bool:
        cut = self._cut([source], [target], 0)
        return cut is not None and not set(cut.edge([source])).isdisjoint(cut.nodes([target]))

    def _cut(self, sources: list[Node], targets: list[Node], depth: int) -> Cut | None:
        """All that has changed on either side; None if that is too much."""
        cut = Cut(self.matches, [*sources, *targets])
        has_room = cut.expand_while(
            sources, lambda node: node.is_source and node not in self._twins
        )
        twins = {twin for node in cut.edge(sources) for twin in self._twins.get(node, ())}
        has_room &= cut.expand_while(targets, lambda x: x not in self.known and x not in twins)
        if not has_room:
            return None
        paired = [(a, b) for a in cut.edge(sources) for b in self._twins.get(a, ())]
        inside = cut.nodes(targets)
        cut.converge(sources, targets, {x for pair in paired if pair[1] in inside for x in pair})
        cut.deepen(depth)
        return cut

    def relates(
        self,
        kind: str,
        source: Node,
        target: Node,
        guard: Node | None,
        detail: Hashable = None,
        ladder: Ladder = _LADDER,
    ) -> bool:
        """Whether a clause of the encoder's holds. The guard is BEFORE's, and has been visited."""
        if kind == "refines" and self.resolve(source) is target:
            return True
        goal = Clause(kind, (self.pair.inputs.true, source, target), detail)
        if source.kind == "part" and source not in self.matches and kind == "refines":
            return self._relates_part(goal, guard, ladder)
        return self._shows([goal], [source], [target], guard, ladder, may_choose=True)

    def _relates_part(self, goal: Clause, guard: Node | None, ladder: Ladder) -> bool:
        """The results of one operation share its choices, so each is asked with those before."""
        whole = goal.nodes[1].args[0]
        if whole in self._spent and whole not in self._part_goals:
            return self._shows(
                [goal], [goal.nodes[1]], [goal.nodes[2]], guard, ladder, may_choose=True
            )
        goals = [goal, *self._part_goals.get(whole, ())]
        sources, targets = ([each.nodes[side] for each in goals] for side in (1, 2))
        matches = {part: self.matches.pop(part) for part in sources if part in self.matches}
        spent, self._spent = self._spent, self._spent - {whole, *sources}
        is_shown = self._shows(goals, sources, targets, guard, ladder, may_choose=True)
        self.matches.update(matches)
        self._spent |= spent
        if is_shown:
            self._part_goals[whole] = goals
        return is_shown

    def avoids(self, hazard: Node, excuses: list[Node]) -> bool:
        """Whether one of AFTER's hazards arises only with one of these of BEFORE's."""
        clauses = [*(Clause("excuse", (each,)) for each in excuses), Clause("avoids", (hazard,))]
        guard = next(
            (each.args[0] for each in excuses if self.resolve(each.args[0]) is hazard.args[0]), None
        )
        return self._shows(clauses, excuses, [hazard], guard, _LADDER, may_choose=False)

    def _shows(
        self,
        goal: list[Clause],
        sources: list[Node],
        targets: list[Node],
        guard: Node | None,
        ladder: Ladder,
        *,
        may_choose: bool,
    ) -> bool:
        for depth, level, minds_branches in ladder:
            cut = self._cut(sources, targets, depth)
            if cut is None:
                return False
            conditions = cut.add_conditions(guard if minds_branches else None)
            edge = cut.edge()
            twins = [(a, b) for a in edge for b in self._twins.get(a, ()) if b in edge]
            clauses = [
                *(Clause("twins", pair, self.quieting(pair[1])) for pair in twins),
                *(Clause("assume", (condition,)) for condition in conditions),
                *goal,
            ]
            open_nodes = self._open(cut, sources, targets, conditions) if may_choose else ()
            stalls = self.pair.invariants.stalls
            if self._follows(clauses, cut, open_nodes, level):
                self._spent.update(self._unmatched_behind(sources))
                self.questions += 1
                return True
            if self.pair.invariants.stalls > stalls and level == NOTHING:
                break  # a larger question will be no easier
        return False

    def _follows(
        self, clauses: list[Clause], cut: Cut, open_nodes: Iterable[Node], level: int
    ) -> bool:
        pair, chosen = self.pair, set(open_nodes)

        def suffice(facts: Mapping[Node, Fact]) -> bool:
            question, _ = pose(pair.inputs, clauses, cut.inner, self.matches, chosen, facts)
            return pair.invariants.ask(question)

        nodes = [node for node in cut.nodes() if node not in cut.inner]
        for _ in range(_ROUNDS_OF_PREMISES):
            premises = pair.invariants.premises(nodes, level, suffice)
            if premises is None or pair.invariants.check(premises):
                return premises is not None
        return False

    def _unmatched_behind(self, roots: Iterable[Node]) -> list[Node]:
        def is_own(node: Node) -> bool:
            return node.is_source and node not in self.matches and node not in self._spent

        found = in_order(roots, lambda node: node.args if is_own(node) else ())
        return [node for node in found if is_own(node)]

    def _open(
        self, cut: Cut, sources: list[Node], targets: list[Node], conditions: list[Node]
    ) -> set[Node]:
        """The nodes whose choices may be made to suit the targets."""
        own, epoch = self._unmatched_behind(sources), max(x.epoch for x in (*sources, *targets))
        is_undef = any(target.is_undef for target in targets)
        closed = [
            node
            for node in own
            # One value cannot suit each use of an undef.
            if node not in cut.inner or node.epoch < epoch or (is_undef and not node.is_undef)
        ]
        return set(own).difference(self._unmatched_behind([*closed, *conditions]))
