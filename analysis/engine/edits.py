"""Keeps the facts right while the function is edited.

After an edit, facts are recomputed in the order of their ranks until they stop changing. Whatever
is on a cycle, or might now be, is forgotten with all that depends on it, and solved again when it
is asked for. An edit of control flow can change which conditions hold anywhere, and starts
afresh. So the facts are those of a fresh analysis, or sharper while new code is still unread.
"""

from __future__ import annotations

import heapq
import weakref
from collections.abc import Iterable, Iterator

from analysis.engine.equations import Application, Equation
from analysis.engine.fixpoint import Fixpoint
from analysis.engine.places import made_from
from analysis.engine.terms import SEEN_THROUGH
from analysis.rulebook.bound import BoundRules
from analysis.rulebook.rule import RECOGNIZER_REACH
from mir import Block, Instruction
from mir.internal import Edit

_RANK_GAP = 2**-20  # leaves room for a long sequence in place of one instruction
_RERANK_LIMIT = 200
# The searches for a relation or a promise go back through these, and through at most so many.
_LINKS = SEEN_THROUGH | {"G_PHI", "G_ASSERT_ZEXT", "G_ASSERT_SEXT"}
_FARTHEST_LOOK = 5


class LiveFixpoint(Fixpoint):
    """Call `follow_edits` before anything else is asked of it."""

    def __init__(self, rules: BoundRules) -> None:
        super().__init__(rules)
        function = rules.function
        self.edits: list[Edit] = []
        function.observers.append(self.edits.append)
        weakref.finalize(self, function.observers.remove, self.edits.append).atexit = False

    def _start_afresh(self) -> None:
        super()._start_afresh()
        self._watchers: dict[str, set[str]] = {}  # indirect equations by name, once edits begin
        self._untied: set[Instruction] = set()  # edited, and not yet followed down their blocks

    def _rank(self, equation: Equation) -> float:
        if not isinstance(equation, Application) or equation.instruction not in self._edited:
            return super()._rank(equation)
        # As low as can be, so that it can come before instructions that are solved already.
        rank = max(map(self._ranks.__getitem__, equation.reads), default=0) + _RANK_GAP
        self._top_rank = max(self._top_rank, rank)
        return rank

    def follow_edits(self) -> None:
        if not self.edits:
            return
        edits = self.edits.copy()
        self.edits.clear()
        self.rules.forget_instructions()
        if self._dependencies is None or any(edit.changes_control_flow for edit in edits):
            self._start_afresh()
            return
        self._index_indirect_equations()
        changed = {register for edit in edits for register in edit.registers}
        edited = {edit.instruction for edit in edits if edit.instruction}
        self._edited |= edited
        self._untied |= edited
        if not all(self._only_adds(edit, edited) for edit in edits):
            for instruction in self._untied:
                changed.update(self._tied_to(instruction, self._untied))
            self._untied = set()
        edges, void, reread = self.dependencies.places.follow_edits(changed)
        for name in void:  # what read one has looked at its register, and is among the suspects
            if name in self._on_cycles:
                self._forget([name])
            self.values.pop(name, None)
        # An equation may have looked at a definition itself, and not just at its facts.
        looked_at = changed | reread
        frontier, definitions = looked_at, self.function.definitions
        for _ in range(_FARTHEST_LOOK):
            made = made_from(self.function, frontier) - looked_at
            frontier = {x for x in made if x in definitions and definitions[x].opcode in _LINKS}
            looked_at |= frontier
        self._repair(looked_at.union(edges, *map(self._dependents, looked_at)))

    def _only_adds(self, edit: Edit, edited: set[Instruction]) -> bool:
        """Code that nothing old reads can only put the end of a search out of reach. What the
        search found is still true, and a lowering asks between any two insertions."""
        instruction = edit.instruction
        if not (edit.is_insertion and instruction and instruction.form.is_plain):
            return False
        return all(edited.issuperset(self.function.users(each)) for each in instruction.defs)

    def _repair(self, suspects: set[str]) -> None:
        values, ranks = self.values, self._ranks
        queue = sorted((ranks[register], register) for register in suspects if register in values)
        queued = {register for _, register in queue}
        while queue:
            _, register = heapq.heappop(queue)
            if register not in queued or register not in values:
                queued.discard(register)
                continue
            equation = self.dependencies.equation(register)
            defs = equation.defs if equation else (register,)
            queued.difference_update(defs)
            if not self._on_cycles.isdisjoint(defs):
                self._forget(defs)
                continue
            rank, old = ranks[register], {name: values.pop(name, None) for name in defs}
            if equation is None or self._evaluate(equation):
                self._solve(register)
            floor = max(map(ranks.__getitem__, equation.reads if equation else ()), default=0)
            if floor < rank and register not in self._on_cycles:
                ranks.update(dict.fromkeys(defs, rank))
            elif not self._rerank(defs, floor + _RANK_GAP):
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
        self._index_indirect_equations()
        block = self.dependencies.places.named.get(register)
        users = block if isinstance(block, Block) else self.function.users(register)
        return [*[name for user in users for name in user.defs], *self._watchers.get(register, ())]

    def _index_indirect_equations(self) -> None:
        while self._indirect:
            equation = self._indirect.pop()
            # Under whatever name it reads a register, it has looked at the definition.
            registers = [name.partition("@")[0] for name in equation.reads if "@" in name]
            for name in {*equation.reads, *equation.seen, *registers}:
                self._watchers.setdefault(name, set()).update(equation.defs)

    def _tied_to(self, start: Instruction, edited: set[Instruction]) -> Iterator[str]:
        """The results that a recognizer or the search for a source may have tied to it."""
        instruction, recognizers = start.next, self.rules.book.recognizers
        for _ in range(RECOGNIZER_REACH):
            if instruction is None or instruction in edited:
                return
            if not instruction.form.is_plain or instruction.form.operation in recognizers:
                yield from instruction.writes
            instruction = instruction.next
