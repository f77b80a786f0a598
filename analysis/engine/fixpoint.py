"""Solves the equations. This knows no opcode and no domain, and never recurses.

Facts are computed on demand, operands first. Only the equations on a cycle are iterated.

Every solved name has a rank, which is greater than the ranks of all that it reads, unless they
share a cycle.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from analysis.domains.lanes import Lanes
from analysis.engine.cycles import solve_cycle
from analysis.engine.dependencies import Dependencies
from analysis.engine.equations import Equation
from analysis.rulebook.bound import BoundRules


class Fixpoint:
    def __init__(self, rules: BoundRules) -> None:
        self.function, self.rules = rules.function, rules
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.dependencies = Dependencies(self.rules)
        self.values: dict[str, Lanes] = {}
        self._ranks: dict[str, float] = {}
        self._top_rank = 0.0
        self._on_cycles: set[str] = set()
        self._indirect: list[Equation] = []  # those that depend on more than their operands

    def value(self, name: str) -> Lanes:
        if name not in self.values:
            self._solve(name)
        return self.values[name]

    def solve_all(self) -> None:
        """In control-flow order, most instructions find their operands solved and need no more."""
        types, values, ranks = self.function.types, self.values, self._ranks
        is_ordinary, transfer = self.dependencies.is_ordinary, self.rules.transfer
        for block in self.dependencies.places.order:
            gate = self.dependencies.gate(block)
            for instruction in block if not gate or not self.value(gate).common.is_bottom else ():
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

    def _solve(self, name: str) -> None:
        values, stack = self.values, [name]
        waiting: dict[str, Equation] = {}
        while stack:
            name = stack[-1]
            if name in values:
                stack.pop()
            elif equation := waiting.get(name) or self._equation(name):
                missing = [read for read in equation.reads if read not in values]
                if not missing:
                    self._evaluate(equation)
                elif name in waiting:  # met again on the way to what it reads
                    self._solve_cycles(name, waiting)
                else:
                    waiting.update(dict.fromkeys(self._defined_by(equation), equation))
                    stack += missing

    def _equation(self, name: str) -> Equation | None:
        """None, with the register solved, if SSA form gives it no one definition."""
        equation = self.dependencies.equation(name)
        if equation is None:
            self.values[name], self._ranks[name] = self.dependencies.faulty(name), 0
        return equation

    def _defined_by(self, equation: Equation) -> Iterable[str]:
        not_ssa = self.function.not_ssa
        return [name for name in equation.defs if name not in not_ssa] if not_ssa else equation.defs

    def _rank(self, equation: Equation) -> float:
        self._top_rank += 1
        return self._top_rank

    def _evaluate(self, equation: Equation) -> None:
        self._record(equation, equation.results(self.rules, self.values), self._rank(equation))

    def _record(self, equation: Equation, results: Iterable[Lanes], rank: float) -> None:
        not_ssa = self.function.not_ssa
        for name, lanes in zip(equation.defs, results, strict=True):
            if name not in not_ssa:
                self.values[name], self._ranks[name] = lanes, rank
        if equation.is_indirect:
            self._indirect.append(equation)

    def _solve_cycles(self, name: str, waiting: dict[str, Equation]) -> None:
        """Solves all that a name depends on, one strongly connected component at a time."""
        import networkx as nx

        equations = self._unsolved_cone(name, waiting)
        graph: nx.DiGraph[Equation] = nx.DiGraph()
        graph.add_nodes_from(equations.values())
        graph.add_edges_from(
            (equation, equations[read])
            for equation in list(graph)
            for read in equation.reads
            if read in equations
        )
        # Tarjan's algorithm finds a component after all that it leads to: here, all that it reads.
        for component in nx.strongly_connected_components(graph):
            first = next(iter(component))
            if len(component) == 1 and not graph.has_edge(first, first):
                self._evaluate(first)
                continue
            solution = solve_cycle(component, self.rules, self.dependencies.places, self.values)
            self._top_rank += 1
            for equation in component:
                self._record(equation, map(solution.__getitem__, equation.defs), self._top_rank)
                self._on_cycles.update(equation.defs)

    def _unsolved_cone(self, name: str, waiting: dict[str, Equation]) -> dict[str, Equation]:
        equations: dict[str, Equation] = {}
        pending = [name]
        while pending:
            name = pending.pop()
            is_open = name not in equations and name not in self.values
            if is_open and (equation := waiting.get(name) or self._equation(name)):
                equations.update(dict.fromkeys(self._defined_by(equation), equation))
                pending += equation.reads
        return equations
