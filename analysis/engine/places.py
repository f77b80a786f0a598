"""Which conditions hold where, and under which name a register's fact goes there.

Each conditional edge gives every register that its test bears on a new name, such as
`%x@%bb.1>%bb.2`, whose fact is the narrowed one. Code that the edge dominates reads that name. So
the solver treats guards like any other equation, and a ladder of tests costs one step for each.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping

import attrs

from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from analysis.domains.lanes import Lanes
from analysis.engine.branches import table_branch, two_way_branch
from analysis.engine.guards import Condition, Test, is_local
from analysis.rulebook.bound import BoundRules
from mir import Block, Function, Instruction

RERUN_DEPTH = 2  # instructions between a tested register and a value that is made from it


def label(block: Block) -> str:
    """The name of the fact that says whether a block is reached: bottom if it is not."""
    return f"%bb.{block.number}"


@attrs.define(eq=False)
class Edge:
    """A conditional edge. Its `name` is that of the fact which says whether it is taken."""

    name: str
    number: int  # in the order of the code
    source: Block
    target: Block
    condition: Condition
    test: Test
    dominates: range = range(0)  # the preorder numbers of the blocks that only it leads to

    def name_of(self, register: str) -> str:
        return f"{register}@{self.name}"

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *[f"{register}@{self.name}" for register in self.test.variables]


@attrs.define
class Reading:
    """How to get a register's fact at some place."""

    register: str
    name: str  # its own, or that under the nearest guard which bears on it
    source: Instruction | None = None  # to run again, since more is known of its operands here
    operands: tuple[Reading, ...] = ()

    @property
    def names(self) -> list[str]:
        names = [self.name]
        for operand in self.operands:
            names += operand.names
        return names

    def lanes(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Lanes:
        if self.source is None:
            return values[self.name]
        results = rules.transfer(self.source, [each.lanes(rules, values) for each in self.operands])
        return values[self.name].meet(results[self.source.defs.index(self.register)])


class Places:
    """Valid while the control flow stays as it is. A *scope* is the nearest edge above a place."""

    def __init__(self, rules: BoundRules) -> None:
        self._rules, self.function = rules, rules.function
        self.order = self.function.reverse_postorder()
        self.ranks = {block: rank for rank, block in enumerate(self.order)}
        self.edges: dict[tuple[Block, Block], Edge] = {}
        self.labels = {block: label(block) for block in self.order}
        self.named: dict[str, Edge | Block] = {name: block for block, name in self.labels.items()}
        self.scopes: dict[Block, Edge | None] = {}
        self.testing: dict[str, dict[Edge, None]] = {}  # the edges whose tests have a variable
        self._watching: dict[str, dict[Edge, None]] = {}  # or have looked at a definition
        self._nearest: dict[str, tuple[list[int], list[Edge | None]]] = {}
        self._readings: dict[tuple[str, Edge | None, int], Reading] = {}
        self._tests: dict[str, Test] = {}
        self.has_compares = False  # of two variables, in any test
        for block in self.order:
            self._add_edges(block)
        for block in self.order if self.edges else ():
            self._add_scope(block)
        # At least the registers that are tested, or made from such within `RERUN_DEPTH`.
        self.near_tests = near = set(self.testing)
        sources = self.function.definitions.items()
        for _ in range(RERUN_DEPTH if self.edges else 0):
            near.update([name for name, source in sources if not near.isdisjoint(source.uses)])

    def _add_edges(self, block: Block) -> None:
        for target, condition in _ways_out(block):
            name, test = f"{label(block)}>{label(target)}", self.test(condition.register)
            edge = self.named[name] = Edge(name, len(self.edges), block, target, condition, test)
            self.edges[block, target] = edge
            self._index(edge)

    def _add_scope(self, block: Block) -> None:
        dominators, ways_in = self.function.dominators, self.ways_in(block)
        edge = self.edges.get((ways_in[0], block)) if len(ways_in) == 1 else None
        if edge:
            edge.dominates = dominators.subtree(block.number)
        elif block.number in dominators.parent:
            edge = self.scopes[self.function.block(dominators.parent[block.number])]
        self.scopes[block] = edge

    def test(self, condition: str) -> Test:
        if condition not in self._tests:
            self._tests[condition] = Test.behind(condition, self._rules)
        return self._tests[condition]

    def ways_in(self, block: Block) -> list[Block]:
        """The predecessors through which the block can be entered for the first time."""
        dominates = self.function.dominators.dominates
        return [each for each in block.predecessors if not dominates(block.number, each.number)]

    def is_loop_head(self, block: Block) -> bool:
        return any(self.ranks.get(each, -1) >= self.ranks[block] for each in block.predecessors)

    def gate(self, source: Block, target: Block) -> str:
        """The name of the fact that says whether control goes from one block to the other."""
        edge = self.edges.get((source, target))
        return edge.name if edge else label(source)

    def scope_between(self, source: Block, target: Block) -> Edge | None:
        return self.edges.get((source, target)) or self.scopes.get(source)

    def reading(self, register: str, scope: Edge | None, depth: int = RERUN_DEPTH) -> Reading:
        may_differ = scope is not None and register in self.near_tests
        source = self.function.definition(register) if may_differ else None
        if scope is None or source is None or self.scopes.get(source.block) is scope:
            return Reading(register, register)
        reading = self._readings.get(key := (register, scope, depth))
        if reading is None:
            edge = self._nearest_test(register, scope)
            reading = Reading(register, edge.name_of(register) if edge else register)
            if depth and is_local(source, self._rules) and register in source.defs:
                then, now = (
                    tuple([self.reading(use, where, depth - 1) for use in source.uses])
                    for where in (self.scopes.get(source.block), scope)
                )
                if then != now:
                    reading = Reading(register, reading.name, source, now)
            self._readings[key] = reading
        return reading

    def narrows(self, registers: Iterable[str], scope: Edge) -> bool:
        """Whether more may be known of any of these in this scope than where they are defined."""
        definitions, scopes = self.function.definitions, self.scopes
        for register in registers:
            source = definitions.get(register) if register in self.near_tests else None
            if source and scopes.get(source.block) is not scope:
                reading = self.reading(register, scope)
                if reading.source or reading.name != register:
                    return True
        return False

    def _nearest_test(self, register: str, scope: Edge) -> Edge | None:
        edges = self.testing.get(register)
        if not edges or scope in edges:
            return scope if edges else None
        if register not in self._nearest:
            self._nearest[register] = _innermost(edges)
        starts, innermost = self._nearest[register]
        place = self.function.dominators.subtree(scope.source.number).start
        return innermost[bisect_right(starts, place) - 1]

    def follow_edits(self, changed: Collection[str]) -> tuple[list[str], list[str], set[str]]:
        """Takes note of new definitions. Gives the edges that have a new test, the names that are
        void now, and the registers that may be read in another way."""
        self._readings.clear()
        self._tests.clear()
        edges, void, retested, reindexed = list[str](), list[str](), set[str](), set[str]()
        for edge in {each: None for name in changed for each in self._watching.get(name, ())}:
            test = self.test(edge.condition.register)
            if test != edge.test:
                edges.append(edge.name)
                void += map(edge.name_of, set(edge.test.variables).difference(test.variables))
                for register in edge.test.variables:
                    del self.testing[register][edge]
                    self._nearest.pop(register, None)
                retested.update(edge.test.variables)
                edge.test = test
                self._index(edge)
                reindexed.update(test.variables)
            retested.update(test.variables)
        for register in reindexed:  # a search takes the first few, so the order must be a fresh one
            in_order = sorted(self.testing[register], key=lambda each: each.number)
            self.testing[register] = dict.fromkeys(in_order)
        function, near = self.function, self.near_tests
        reread = retested | {
            name
            for name in changed
            if name in near
            or (
                name in function.definitions
                and not near.isdisjoint(function.definitions[name].uses)
            )
        }
        for _ in range(RERUN_DEPTH):
            reread |= made_from(function, reread)
        near |= reread
        return edges, void, reread

    def _index(self, edge: Edge) -> None:
        self.has_compares |= bool(edge.test.compares)
        for register in edge.test.variables:
            self.testing.setdefault(register, {})[edge] = None
            self._nearest.pop(register, None)
        for register in edge.test.registers + edge.test.seen:
            self._watching.setdefault(register, {})[edge] = None


def made_from(function: Function, registers: Iterable[str]) -> set[str]:
    """The results of the instructions that read any of these."""
    return {name for each in registers for user in function.users(each) for name in user.defs}


def _ways_out(block: Block) -> Iterator[tuple[Block, Condition]]:
    if two_way := two_way_branch(block):
        branch, if_true, if_false = two_way
        yield if_true, Condition(branch.uses[0], True, branch)
        yield if_false, Condition(branch.uses[0], False, branch)
    elif table := table_branch(block):
        branch, index = table[0], table[0].uses[-1]
        bits = KnownBits(block.function.types[index].width)
        for target, indices in table[1].items():
            values = Fact.of(bits, ranges=zip(indices, indices, strict=True))
            yield target, Condition(index, values, branch)


def _innermost(edges: Iterable[Edge]) -> tuple[list[int], list[Edge | None]]:
    """The preorder numbers at which the innermost of these edges changes, and what it becomes."""
    starts, innermost = [-1], list[Edge | None]([None])
    around: list[Edge] = []

    def leave_all_before(place: float) -> None:
        while around and around[-1].dominates.stop <= place:
            starts.append(around.pop().dominates.stop)
            innermost.append(around[-1] if around else None)

    for edge in sorted((each for each in edges if each.dominates), key=lambda e: e.dominates.start):
        leave_all_before(edge.dominates.start)
        around.append(edge)
        starts.append(edge.dominates.start)
        innermost.append(edge)
    leave_all_before(float("inf"))
    return starts, innermost
