"""Solves the equations. This knows no opcode and no domain, and never recurses.

Facts are computed on demand, operands first. Only the equations on a cycle are iterated.

Every solved name has a rank, which is greater than the ranks of all that it reads, unless they
share a cycle.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from analysis.domains.lanes import Lanes
from analysis.engine.cycles import solve_cycle
from analysis.engine.dependencies import Dependencies
from analysis.engine.equations import REACHED, Equation
from analysis.rulebook.bound import BoundRules
from mir import Instruction


class Fixpoint:
    def __init__(self, rules: BoundRules) -> None:
        self.function, self.rules = rules.function, rules
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._dependencies: Dependencies | None = None
        self.values: dict[str, Lanes] = {}
        self._ranks: dict[str, float] = {}
        self._top_rank = 0.0
        self._on_cycles: set[str] = set()
        self._edited: set[Instruction] = set()  # those whose rank needs care
        self._indirect: list[Equation] = []  # those that depend on more than their operands

    @property
    def dependencies(self) -> Dependencies:
        if self._dependencies is None:
            self._dependencies = Dependencies(self.rules)
        return self._dependencies

    def value(self, name: str) -> Lanes:
        if name not in self.values:
            self._solve(name)
        return self.values[name]

    def solve_all(self) -> None:
        """In control-flow order, most instructions find their operands solved."""
        types, order = self.function.types, self.dependencies.places.order
        names = [name for block in order for each in block for name in each.defs if name in types]
        self._solve(*names, *types)

    def _solve(self, *names: str) -> None:
        """Most instructions only apply a rule to their operands, and get no equation."""
        values, stack = self.values, [*reversed(names)]
        definitions, is_ordinary = self.function.definitions, self.dependencies.is_ordinary
        waiting: dict[str, Equation | Instruction] = {}
        while stack:
            name = stack.pop()
            if name in values:
                continue
            step = waiting.get(name)
            if step is None:
                source = definitions.get(name)
                is_simple = source and source not in self._edited and is_ordinary(source)
                step = source if source and is_simple and name in source.defs else None
                step = step or self._equation(name)
            if step is None:
                continue
            missing = self._apply(step) if isinstance(step, Instruction) else self._evaluate(step)
            if not missing:
                continue
            if name in waiting:  # met again on the way to what it reads
                self._solve_cycles(name, waiting)
            else:
                for own in self._defined_by(step) if self.function.not_ssa else step.defs:
                    waiting[own] = step
                stack.append(name)
                stack += missing

    def _apply(self, instruction: Instruction) -> list[str]:
        """Solves an ordinary instruction, or else gives the names that it must wait for."""
        values, missing, operands = self.values, [], []
        for name in instruction.uses:
            if name in values:
                operands.append(values[name])
            else:
                missing.append(name)
        gate = self.dependencies.gates[instruction.block]
        if gate and values.get(gate) is not REACHED:
            if gate not in values:
                return [*missing, gate]
            return self._evaluate(self.dependencies.application(instruction))
        if not missing:
            self._top_rank += 1
            results = self.rules.transfer(instruction, operands)
            for index, name in enumerate(instruction.defs):
                values[name], self._ranks[name] = results[index], self._top_rank
        return missing

    def _evaluate(self, equation: Equation) -> list[str]:
        """The same for any equation."""
        values = self.values
        missing = [name for name in equation.reads if name not in values]
        if not missing:
            self._record(equation, equation.results(self.rules, values), self._rank(equation))
        return missing

    def _equation(self, name: str) -> Equation | None:
        """None, with the register solved, if SSA form gives it no one definition."""
        equation = self.dependencies.equation(name)
        if equation is None:
            self.values[name], self._ranks[name] = self.dependencies.faulty(name), 0
        return equation

    def _defined_by(self, equation: Equation | Instruction) -> Iterable[str]:
        not_ssa = self.function.not_ssa
        return [name for name in equation.defs if name not in not_ssa] if not_ssa else equation.defs

    def _rank(self, equation: Equation) -> float:
        self._top_rank += 1
        return self._top_rank

    def _record(self, equation: Equation, results: Iterable[Lanes], rank: float) -> None:
        not_ssa = self.function.not_ssa
        for name, lanes in zip(equation.defs, results, strict=True):
            if name not in not_ssa:
                self.values[name], self._ranks[name] = lanes, rank
        if equation.is_indirect:
            self._indirect.append(equation)

    def _solve_cycles(self, name: str, waiting: Mapping[str, Equation | Instruction]) -> None:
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

    def _unsolved_cone(
        self, name: str, waiting: Mapping[str, Equation | Instruction]
    ) -> dict[str, Equation]:
        equations: dict[str, Equation] = {}
        pending = [name]
        while pending:
            name = pending.pop()
            if name in equations or name in self.values:
                continue
            step = waiting.get(name)
            if equation := step if isinstance(step, Equation) else self._equation(name):
                equations.update(dict.fromkeys(self._defined_by(equation), equation))
                pending += equation.reads
        return equations
