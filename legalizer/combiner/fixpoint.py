"""Applies combines until none fires.

The work goes in rounds. All the combines of a round see the same code and the same facts, and
their replacements take effect together. A round looks only near the last one's edits; when that
finds nothing, one more looks everywhere, since a fact can sharpen far from an edit.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Sequence

from legalizer.combiner.faults import faults
from legalizer.combiner.legality import Legality
from legalizer.combiner.match import Combine, Match, VacuousFactError
from legalizer.report import Action, Saving, Step
from legalizer.site import Job, Results
from legalizer.wording import described
from mir import Function, Instruction, Op
from mir.internal import LANE_TESTS, Edit, Replacements, rewriting, without_comment

# The rewrites of one instruction, and of what is made of it, that count as a loop. They may walk
# through the whole function, and take a few steps for each lane of each instruction.
_SPARE_REWRITES, _REWRITES_A_LANE = 200, 4
_SUSPECT = 32  # after so many, the others wait
_NAMES_IN_A_LOOP = 20  # the latest rewrites, whose combines are named


def run_combines(job: Job, combines: Iterable[Combine], *, legalizing: bool = False) -> None:
    """If `legalizing` depends on them, they also fire where nothing runs, and build anything."""
    combiner = _Combiner(job, combines, legalizing)
    job.function.observers.append(combiner.observe)
    try:
        combiner.run()
    finally:
        job.function.observers.remove(combiner.observe)


def _is_part_of_a_branch(instruction: Instruction) -> bool:
    """llc must find AMDGPU's `if`, `else` or `loop` right behind a branch, or behind its `not`."""
    if instruction.opcode == "G_BRCOND":
        return False
    sources = map(instruction.block.function.definitions.get, instruction.uses)
    return any(each and each.operation in LANE_TESTS for each in sources)


def _as_results(given: Results) -> Sequence[str]:
    """Whatever else a combine has returned is kept, to be named in the error."""
    if given is None or given is False:  # type: ignore[comparison-overlap]
        return ()
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def _size(function: Function) -> int:
    """Its instructions, and the further lanes of its vectors."""
    types = filter(None, map(function.types.get, function.definitions))
    return sum(1 for _ in function.instructions()) + sum(each.lanes - 1 for each in types)


class _Combiner:
    def __init__(self, job: Job, combines: Iterable[Combine], legalizing: bool) -> None:
        self._job, self._function, self._legalizing = job, job.function, legalizing
        self._by_operation: dict[str, list[tuple[Combine, Op]]] = {}
        for combine in combines:
            for pattern in combine.patterns:
                for operation in pattern.operations:
                    self._by_operation.setdefault(operation, []).append((combine, pattern))
        self._legality = Legality(job.function)
        self._limit = _SPARE_REWRITES + _REWRITES_A_LANE * _size(job.function)
        # The combines that have led to each instruction. Those of one origin share a list.
        self._history: dict[Instruction, list[str]] = {}
        self._replacements = Replacements(job.builder)
        self._deferred: list[Callable[[], None]] = []
        self._edited: dict[Instruction, None] = {}
        self._surveys: dict[object, object] = {}
        self._has_new_flow = False

    def observe(self, edit: Edit) -> None:
        self._has_new_flow |= edit.changes_control_flow
        if edit.instruction is not None:
            self._edited[edit.instruction] = None

    def run(self) -> None:
        while True:
            rewriting.remove_dead_code(self._job.builder)
            nearby = self._round(list(self._function.instructions()))
            if nearby is None:
                return
            waiting = [nearby]
            while waiting:
                now, later = self._by_urgency([each for each in waiting.pop() if each.is_linked])
                waiting += filter(None, (later, self._round(now)))

    def _by_urgency(
        self, instructions: list[Instruction]
    ) -> tuple[list[Instruction], list[Instruction]]:
        """A loop is followed to its limit in one place, and not in all where it occurs."""
        histories = [self._history.get(each, ()) for each in instructions]
        longest = max(histories, key=len, default=())
        if len(longest) < _SUSPECT:
            return instructions, []
        # Those with no history are the users, which the rewrites may pass on to.
        is_later = [len(each) >= _SUSPECT and each is not longest for each in histories]
        now = itertools.compress(instructions, (not each for each in is_later))
        return list(now), list(itertools.compress(instructions, is_later))

    def _round(self, instructions: list[Instruction]) -> list[Instruction] | None:
        """The instructions to look at next, or None if nothing fired."""
        changed: dict[Instruction, None] = {}
        freed: list[str] = []
        self._surveys.clear()
        for instruction in instructions:
            operands = instruction.uses
            if instruction.operation in self._by_operation and self._try(instruction):
                changed |= self._edited | {instruction: None}
                freed += operands
        if not changed:
            return None
        self._edited = changed
        self._replacements.commit(forwarding=True)
        while self._deferred:
            self._deferred.pop(0)()
        if self._has_new_flow:
            self._has_new_flow = False
            rewriting.remove_unreachable_blocks(self._job.builder)
        freed += [register for each in self._edited for register in each.virtuals]
        rewriting.remove_unused(self._job.builder, freed)
        return self._near(self._edited)

    def _near(self, edited: Collection[Instruction]) -> list[Instruction]:
        function = self._function
        found = dict.fromkeys(each for each in edited if each.is_linked)
        for each in list(found):
            for register in each.writes:
                found.update(dict.fromkeys(function.users(register)))
        # A value that has lost a reader may now be the only use that a pattern asks for.
        for register in [name for each in edited if not each.is_linked for name in each.reads]:
            if len(readers := rewriting.readers(function, register, limit=2)) == 1:
                found[readers[0]] = None
        return list(found)

    def _try(self, instruction: Instruction) -> bool:
        job = self._job
        for combine, pattern in self._by_operation[instruction.operation]:
            for bound in pattern.matches(instruction):
                # In a block that nothing leads to, a value may be made from itself.
                is_reachable = job.function.dominators.is_reachable(instruction.block.number)
                if not (is_reachable or self._legalizing) or _is_part_of_a_branch(instruction):
                    return False
                self._edited, edits = {}, job.edits
                match, text = Match(instruction, job, self._surveys), instruction.text
                match.rewind()
                try:
                    given = combine.rewrite(match, **bound)
                except VacuousFactError:
                    given = None
                results = _as_results(given)
                if self._accept(combine, match, results, edits):
                    self._record(combine, match, text or str(instruction))
                    return True
        return False

    def _accept(self, combine: Combine, match: Match, results: Sequence[str], edits: int) -> bool:
        """What was built for a rewrite that does not happen is erased again."""
        original, built = match.instruction, list(self._edited)
        for fault in faults(match, results, built) if results or built else ():
            raise self._function.error(original, f"the combine `{combine.name}` {fault}")
        is_wanted = bool(results or match._deferred)
        if is_wanted and (self._legalizing or self._legality.allows(original, results, built)):
            if results:
                self._replacements.add(original, results, built)
            self._deferred += match._deferred
            return True
        for each in reversed(built):
            self._job.builder.erase(each)
        self._job.edits = edits  # or the passes would never be seen to settle
        return False

    def _record(self, combine: Combine, match: Match, text: str) -> None:
        original, report = match.instruction, self._job.report
        history = self._history.setdefault(original, [])
        history.append(combine.name)
        self._history.update(dict.fromkeys(self._edited, history))
        if len(history) > self._limit:
            names = " and ".join(f"`{name}`" for name in sorted(set(history[-_NAMES_IN_A_LOOP:])))
            raise self._function.error(original, f"the combines loop here, through {names}")
        text = without_comment(text).strip()
        report.combined.append(Step(original.line, text, Action.COMBINE, combine.name))
        reasons = [described(self._function, *each) for each in match._consulted.items()]
        if because := "; ".join(filter(None, reasons)):
            report.savings.append(Saving(original.line, f"work by {combine.name}", because))
