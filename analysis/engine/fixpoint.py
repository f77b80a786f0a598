"""Solves the equations. This knows no opcode but the phi and no domain, and never recurses.

Facts are computed on demand, operands first. Only the registers on a cycle of the SSA graph are
iterated: from bottom upwards, so the result is the most optimistic one that is consistent.

Every solved register has a rank, which is greater than the ranks of all that it reads, unless they
share a cycle.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from analysis.domains.lanes import Lanes
from analysis.engine.cycles import solve_cycle
from analysis.engine.dependencies import Dependencies
from analysis.engine.equations import Equation
from analysis.rulebook.bound import BoundRules
from mir.graphs import ssa_graph

if TYPE_CHECKING:
    import networkx as nx


class Fixpoint:
    def __init__(self, rules: BoundRules) -> None:
        self.function, self.rules = rules.function, rules
        self.dependencies = Dependencies(rules.function, rules.book)
        self.values: dict[str, Lanes] = {}
        self._ranks: dict[str, float] = {}
        self._top_rank = 0.0
        self._on_cycles: set[str] = set()
        self._indirect: list[Equation] = []  # those that depend on more than their operands

    def value(self, register: str) -> Lanes:
        if register not in self.values:
            self._solve(register)
        return self.values[register]

    def solve_all(self) -> None:
        """In control-flow order, most instructions find their operands solved and need no more."""
        types, values, ranks = self.function.types, self.values, self._ranks
        is_ordinary, transfer = self.dependencies.is_ordinary, self.rules.transfer
        for block in self.dependencies.flow.order():
            for instruction in block:
                defs = instruction.defs
                if len(defs) == 1 and defs[0] not in values and is_ordinary(instruction):
                    operands: list[Any] = list(map(values.get, instruction.uses))
                    if None not in operands:
                        (values[defs[0]],) = transfer(instruction, operands)
                        ranks[defs[0]] = self._top_rank = self._top_rank + 1
                        continue
                for register in defs:
                    if register not in values and register in types:
                        self._solve(register)
        for register in types:
            if register not in values:
                self._solve(register)

    def _solve(self, register: str) -> None:
        values, stack = self.values, [register]
        waiting: dict[str, Equation] = {}
        while stack:
            register = stack[-1]
            if register in values:
                stack.pop()
            elif equation := waiting.get(register) or self._equation(register):
                missing = [read for read in equation.reads if read not in values]
                if not missing:
                    self._evaluate(equation)
                elif register in waiting:  # met again on the way to what it reads
                    self._solve_cycles(register, waiting)
                else:
                    waiting[register] = equation
                    stack += missing

    def _equation(self, register: str) -> Equation | None:
        """None, with the register solved, if SSA form gives it no one definition."""
        instruction = self.function.definition(register)
        if instruction is not None and register in instruction.defs:
            return self.dependencies.equation(instruction)
        self.values[register], self._ranks[register] = self.dependencies.faulty(register), 0
        return None

    def _rank(self, equation: Equation) -> float:
        self._top_rank += 1
        return self._top_rank

    def _evaluate(self, equation: Equation) -> None:
        self._record(equation, equation.results(self.rules, self.values), self._rank(equation))

    def _record(self, equation: Equation, results: Iterable[Lanes], rank: float) -> None:
        instruction, not_ssa = equation.instruction, self.function.not_ssa
        for register, lanes in zip(instruction.defs, results, strict=True):
            if register not in not_ssa:
                self.values[register], self._ranks[register] = lanes, rank
        if equation.is_indirect:
            self._indirect.append(equation)

    def _solve_cycles(self, register: str, waiting: dict[str, Equation]) -> None:
        """Solves all that a register depends on, one strongly connected component at a time."""
        import networkx as nx

        equations = self._unsolved_cone(register, waiting)
        distinct = dict.fromkeys(equations.values())
        graph = ssa_graph(equation.instruction for equation in distinct if not equation.is_indirect)
        # An equation also reads the conditions that guard its operands, and a call's arguments.
        indirect = [(name, each) for name, each in equations.items() if each.is_indirect]
        graph.add_nodes_from(name for name, _ in indirect)
        graph.add_edges_from((read, name) for name, equation in indirect for read in equation.reads)
        # Tarjan's algorithm finds a component after all that it leads to.
        for component in reversed(list(nx.strongly_connected_components(graph))):
            first = min(component)
            if first in equations and first not in self.values:
                if len(component) > 1 or graph.has_edge(first, first):
                    self._iterate([equations[name] for name in _operands_first(graph, first)])
                else:
                    self._evaluate(equations[first])
            graph.remove_nodes_from(component)

    def _unsolved_cone(self, register: str, waiting: dict[str, Equation]) -> dict[str, Equation]:
        equations: dict[str, Equation] = {}
        pending = [register]
        while pending:
            register = pending.pop()
            if (
                register not in equations
                and register not in self.values
                and (equation := waiting.get(register) or self._equation(register))
            ):
                equations.update(
                    (name, equation)
                    for name in equation.instruction.defs
                    if name not in self.function.not_ssa
                )
                pending += equation.reads
        return equations

    def _iterate(self, cycle: list[Equation]) -> None:
        cycle = list(dict.fromkeys(cycle))
        solution = solve_cycle(cycle, self.rules, self.values)
        self._top_rank += 1
        for equation in cycle:
            defs = equation.instruction.defs
            self._record(equation, map(solution.__getitem__, defs), self._top_rank)
            self._on_cycles.update(defs)


def _operands_first(graph: nx.DiGraph[str], start: str) -> Iterator[str]:
    """An order that depends only on the component, and not on which query led to it."""
    import networkx as nx

    return nx.dfs_postorder_nodes(graph.reverse(copy=False), start)
