"""The fixpoint solver. It names no opcode, and never recurses.

Facts are computed on demand, operands first. Only the registers on a cycle of the SSA graph are
iterated: from bottom upwards, so the result is the most optimistic one that is consistent.

Every solved register has a rank, which is greater than the ranks of all that it reads, unless they
share a cycle.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from analysis.deviations import Deviations
from analysis.evaluator import Evaluator
from analysis.fact import Fact
from analysis.known_bits import KnownBits, low_mask
from analysis.lanes import Lanes
from analysis.registry import Memo
from analysis.steps import Planner, Step, uniform
from mir import Block, Environment, Function, Instruction
from mir.graphs import ssa_graph

if TYPE_CHECKING:
    import networkx as nx

# A 64-bit counter settles in fewer changes than this. A wider one is hurried along.
_PATIENCE = 80
_SOLVED = Memo[Lanes]()


class Solver:
    def __init__(self, function: Function, env: Environment, deviations: Deviations) -> None:
        self.function = function
        self.planner = Planner(function)
        self.evaluator = Evaluator(function, env, deviations)
        self.values: dict[str, Lanes] = {}
        self._ranks: dict[str, float] = {}
        self._top_rank = 0.0
        self._on_cycles: set[str] = set()
        self._indirect: list[Step] = []  # steps that depend on more than their operands

    def value(self, register: str) -> Lanes:
        if register not in self.values:
            self._solve(register)
        return self.values[register]

    def solve_all(self) -> None:
        function, planner = self.function, self.planner
        if not function.not_ssa and not planner.promises:
            for block in planner.flow.order():
                self._solve_block(block)
        for register in function.types:
            if register not in self.values:
                self._solve(register)

    def _solve_block(self, block: Block) -> None:
        """In control-flow order, most instructions are just like one that has been solved.

        This loop is most of the time that a whole function takes, so it calls as little as it can.
        """
        values, ranks, env = self.values, self._ranks, self.evaluator.env_key
        value_of, type_of, recall = values.get, self.function.types.get, _SOLVED.get
        for instruction in block:
            defs, uses = instruction.defs, instruction.uses
            if len(defs) != 1 or defs[0] in values:
                self._solve_results(instruction)
                continue
            types, distinct = map(type_of, instruction.virtuals), len(set(uses))
            key = env, instruction.form, distinct, *map(value_of, uses), *types
            if (lanes := recall(key)) is not None:
                values[defs[0]] = lanes
                ranks[defs[0]] = self._top_rank = self._top_rank + 1
                continue
            # With three operands or more, their number does not say which ones are the same.
            is_whole_key = distinct in (1, len(uses)) and None not in key
            self._solve_results(instruction)
            if is_whole_key and self.planner.is_ordinary(instruction):
                _SOLVED.remember(key, values[defs[0]])

    def _solve_results(self, instruction: Instruction) -> None:
        for register in instruction.defs:
            if register not in self.values and register in self.function.types:
                self._solve(register)

    def _solve(self, register: str) -> None:
        values, stack = self.values, [register]
        waiting: dict[str, Step] = {}
        while stack:
            register = stack[-1]
            if register in values:
                stack.pop()
            elif step := waiting.get(register) or self._plan(register):
                missing = [read for read in step.reads if read not in values]
                if not missing:
                    self._record(step, self.evaluator.results(step, values), self._rank(step))
                elif register in waiting:  # met again on the way to what it reads
                    self._solve_cycles(register, waiting)
                else:
                    waiting[register] = step
                    stack += missing

    def _plan(self, register: str) -> Step | None:
        """None, with the register solved, if SSA form gives it no one definition."""
        instruction = self.function.definition(register)
        if instruction is not None and register in instruction.defs:
            return self.planner.plan(instruction)
        self.values[register], self._ranks[register] = self.planner.faulty(register), 0
        return None

    def _rank(self, step: Step) -> float:
        self._top_rank += 1
        return self._top_rank

    def _record(self, step: Step, results: Iterable[Lanes], rank: float) -> None:
        instruction, not_ssa = step.instruction, self.function.not_ssa
        for register, lanes in zip(instruction.defs, results, strict=True):
            if register not in not_ssa:
                self.values[register], self._ranks[register] = lanes, rank
        if step.is_indirect:
            self._indirect.append(step)

    def _solve_cycles(self, register: str, planned: dict[str, Step]) -> None:
        """Solves all that a register depends on, one strongly connected component at a time."""
        import networkx as nx

        steps = self._unsolved_cone(register, planned)
        distinct = dict.fromkeys(steps.values())
        graph = ssa_graph(step.instruction for step in distinct if not step.is_indirect)
        # A step also reads the conditions that guard its operands, and a call's arguments.
        indirect = [(name, step) for name, step in steps.items() if step.is_indirect]
        graph.add_nodes_from(name for name, _ in indirect)
        graph.add_edges_from((read, name) for name, step in indirect for read in step.reads)
        # Tarjan's algorithm finds a component after all that it leads to.
        for component in reversed(list(nx.strongly_connected_components(graph))):
            first = min(component)
            if first in steps and first not in self.values:
                if len(component) > 1 or graph.has_edge(first, first):
                    self._iterate([steps[name] for name in _operands_first(graph, first)])
                else:
                    step = steps[first]
                    self._record(step, self.evaluator.results(step, self.values), self._rank(step))
            graph.remove_nodes_from(component)

    def _unsolved_cone(self, register: str, planned: dict[str, Step]) -> dict[str, Step]:
        steps: dict[str, Step] = {}
        pending = [register]
        while pending:
            register = pending.pop()
            if (
                register not in steps
                and register not in self.values
                and (step := planned.get(register) or self._plan(register))
            ):
                steps.update(
                    (name, step)
                    for name in step.instruction.defs
                    if name not in self.function.not_ssa
                )
                pending += step.reads
        return steps

    def _iterate(self, cycle: list[Step]) -> None:
        """Sweeps a component in order, revisiting only the steps whose inputs have changed."""
        cycle = list(dict.fromkeys(cycle))
        function, values = self.function, self.values
        self._top_rank += 1
        readers: dict[str, list[int]] = {}
        # Without a phi, a cycle has no first value to start from.
        is_grounded = any(step.instruction.is_phi for step in cycle)
        for position, step in enumerate(cycle):
            defs = step.instruction.defs
            start = (
                uniform(function, name, Fact.bottom) if is_grounded else uniform(function, name)
                for name in defs
            )
            self._record(step, start, self._top_rank)
            self._on_cycles.update(defs)
            for read in step.reads:
                readers.setdefault(read, []).append(position)

        changes = [0] * len(cycle)
        queue = [(0, position) for position in range(len(cycle))]
        queued = set(range(len(cycle)))
        while queue:
            sweep, position = heapq.heappop(queue)
            queued.remove(position)
            step = cycle[position]
            for name, result in zip(
                step.instruction.defs, self.evaluator.results(step, values), strict=True
            ):
                old = values.get(name)
                if step.instruction.is_phi:  # or a range would grow by one binade a sweep
                    result = result.map(Fact.with_any_exponent)
                if old is None or (new := old.join(result)) is old:
                    continue
                changes[position] += 1
                is_slow = changes[position] > _PATIENCE and step.instruction.is_phi
                values[name] = _widened(old, new) if is_slow else new
                for reader in readers.get(name, ()):
                    if reader not in queued:
                        queued.add(reader)
                        heapq.heappush(queue, (sweep + (reader <= position), reader))


def _operands_first(graph: nx.DiGraph[str], start: str) -> Iterator[str]:
    """An order that depends only on the component, and not on which query led to it."""
    import networkx as nx

    return nx.dfs_postorder_nodes(graph.reverse(copy=False), start)


def _widened(old: Lanes, new: Lanes) -> Lanes:
    """Gives up on lanes, and on every bit from the lowest one that is still changing."""
    fact = new.common
    lost = old.common.bits.known & ~fact.bits.known
    kept = low_mask((lost & -lost).bit_length() - 1 if lost else fact.width)
    bits = KnownBits(fact.width, fact.bits.zero & kept, fact.bits.one & kept)
    return Lanes.splat(fact.join(Fact.of(bits, fact.format, classes=fact.classes)), new.count)
