"""The fixpoint engine. It names no opcode, and never recurses.

Facts are computed on demand, operands first. Only the registers on a cycle of the SSA graph are
iterated: from bottom upwards, so the result is the most optimistic one that is consistent.

Every solved register has a rank, which is greater than the ranks of all that it reads, unless they
share a cycle. After an edit, facts are recomputed in that order until they stop changing. Whatever
is on a cycle, or might now be, is forgotten with all that depends on it, and solved again when it
is asked for. So the facts are always those of a fresh analysis.
"""

from __future__ import annotations

import heapq
import weakref
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from analysis.evaluator import Evaluator
from analysis.fact import Fact
from analysis.flow import label
from analysis.known_bits import KnownBits, low_mask
from analysis.lanes import Lanes
from analysis.registry import RECOGNIZER_REACH, RECOGNIZERS, Memo
from analysis.steps import Planner, Step, uniform
from mir import Block, Environment, Function, Instruction
from mir.function import Edit
from mir.graphs import ssa_graph

if TYPE_CHECKING:
    import networkx as nx

# A 64-bit counter settles in fewer changes than this. A wider one is hurried along.
_PATIENCE = 80
_RANK_GAP = 2**-20  # leaves room for a long sequence in place of one instruction
_RERANK_LIMIT = 200
_SOLVED = Memo[Lanes]()


class Engine:
    def __init__(self, function: Function, env: Environment) -> None:
        self.function = function
        self.planner = Planner(function)
        self.evaluator = Evaluator(function, env)
        self.values: dict[str, Lanes] = {}
        self._ranks: dict[str, float] = {}
        self._top_rank = 0.0
        self._on_cycles: set[str] = set()

        self._edits: list[Edit] = []
        self._edited: set[Instruction] = set()
        self._indirect: list[Step] = []  # steps that depend on more than their operands
        self._watchers: dict[str, set[str]] = {}  # the same steps by register, once edits begin
        function.observers.append(self._edits.append)
        weakref.finalize(self, function.observers.remove, self._edits.append).atexit = False

    def value(self, register: str) -> Lanes:
        if self._edits:
            self._follow_edits()
        if register not in self.values:
            self._solve(register)
        return self.values[register]

    def solve_all(self) -> None:
        if self._edits:
            self._follow_edits()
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

    def step(self, instruction: Instruction) -> Step:
        if self._edits:
            self._follow_edits()
        return self.planner.plan(instruction)

    # Solving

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
        if step.instruction in self._edited:
            # As low as can be, so that it can come before instructions that are solved already.
            rank = max(map(self._ranks.__getitem__, step.reads), default=0) + _RANK_GAP
            self._top_rank = max(self._top_rank, rank)
            return rank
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

    # Following edits

    def _follow_edits(self) -> None:
        edits = self._edits.copy()
        self._edits.clear()
        self._index_indirect_steps()
        self.planner.follow_edits()
        blocks = {block for edit in edits for block in edit.blocks}
        changed = set(self._changed_by_control_flow(blocks) if blocks else ())
        changed.update(register for edit in edits for register in edit.registers)
        edited = {edit.instruction for edit in edits if edit.instruction}
        self._edited |= edited
        for instruction in edited:
            changed.update(_physical_readers_after(instruction, edited))
        # A step may have looked at a definition itself, and not just at its facts.
        suspects = changed.union(*map(self._dependents, changed))
        self._repair(suspects)

    def _repair(self, suspects: set[str]) -> None:
        values, ranks = self.values, self._ranks
        queue = sorted((ranks[register], register) for register in suspects if register in values)
        queued = {register for _, register in queue}
        while queue:
            _, register = heapq.heappop(queue)
            if register not in queued or register not in values:
                queued.discard(register)
                continue
            source = self.function.definition(register)
            defs = source.defs if source and register in source.defs else (register,)
            queued.difference_update(defs)
            if not self._on_cycles.isdisjoint(defs):
                self._forget(defs)
                continue
            rank, old = ranks[register], {name: values.pop(name, None) for name in defs}
            self._solve(register)
            step = self._plan(register)
            floor = max(map(ranks.__getitem__, step.reads if step else ()), default=0)
            if not self._rerank(defs, max(rank, floor + _RANK_GAP)):
                self._forget(defs)
                continue
            for name in defs:
                if values.get(name) is not old[name]:
                    for user in self._dependents(name):
                        if user in values and user not in queued:
                            queued.add(user)
                            heapq.heappush(queue, (ranks[user], user))

    def _rerank(self, defs: tuple[str, ...], rank: float) -> bool:
        """Gives these a rank, and keeps their dependents above them. False if that is not quick,
        which it never is if an edit has closed a cycle."""
        self._ranks.update(dict.fromkeys(defs, rank))
        pending, budget = list(defs), len(defs) + _RERANK_LIMIT
        while pending and budget:
            register = pending.pop()
            if register in self._on_cycles:
                return False
            rank = self._ranks[register]
            self._top_rank = max(self._top_rank, rank)
            for user in self._dependents(register):
                if user in self.values and self._ranks[user] <= rank:
                    self._ranks[user] = rank + _RANK_GAP
                    pending.append(user)
            budget -= 1
        return not pending

    def _forget(self, registers: Iterable[str]) -> None:
        pending = list(registers)
        while pending:
            register = pending.pop()
            if self.values.pop(register, None) is not None:
                self._on_cycles.discard(register)
                pending += self._dependents(register)

    def _dependents(self, register: str) -> list[str]:
        self._index_indirect_steps()
        users = [name for user in self.function.users(register) for name in user.defs]
        return [*users, *self._watchers.get(register, ())]

    def _index_indirect_steps(self) -> None:
        while self._indirect:
            step = self._indirect.pop()
            defs = step.instruction.defs
            for register in (*step.reads, *step.seen):
                self._watchers.setdefault(register, set()).update(defs)

    def _changed_by_control_flow(self, edited: set[Block]) -> Iterator[str]:
        flow = self.planner.flow
        for block in flow.follow(edited):
            yield from self._watchers.pop(label(block), ())
        for block in flow.unreachable:
            for instruction in block:
                yield from instruction.writes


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


def _physical_readers_after(start: Instruction, edited: set[Instruction]) -> Iterator[str]:
    """The results that a recognizer, or a search for a register's source, may have tied to it."""
    instruction = start.next
    for _ in range(RECOGNIZER_REACH):
        if instruction is None or instruction in edited:
            return
        if not instruction.form.is_plain or instruction.form.operation in RECOGNIZERS:
            yield from instruction.writes
        instruction = instruction.next
