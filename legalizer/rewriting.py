"""Applies a table's rules until every instruction is legal.

The replacements take effect together, once all lowerings have run.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from legalizer.report import Action, Step
from legalizer.site import Job, Site
from legalizer.table import ARTIFACT_OPCODES, Rule, Table
from mir import Instruction
from mir.internal import Edit, Replacements, rewriting, without_comment

_DEPTH_LIMIT = 32  # of lowerings within lowerings; ours need about ten

_Pending = list[tuple[Instruction, int]]  # a stack, with the depth of each


class _Rewriter:
    def __init__(self, job: Job, table: Table, old: Iterable[Instruction]) -> None:
        self._job, self._table, self._old = job, table, set(old)
        self.left_alone: list[Instruction] = []
        self._touched: dict[Instruction, None] = {}
        self._replacements = Replacements(job.builder)
        self._waiting: list[tuple[Instruction, _Pending, list[Callable[[], None]]]] = []
        self._replaced: set[Instruction] = set()  # a new block edits phis that may be among them

    def observe(self, edit: Edit) -> None:
        if edit.instruction is not None:
            self._touched[edit.instruction] = None
            if edit.instruction not in self._old:
                self._job.new.add(edit.instruction)

    def legalize(self, root: Instruction, pending: _Pending) -> None:
        """Depth first, so that a rule that loops is stopped before it has multiplied."""
        job, rules = self._job, self._table.rules
        while pending:
            instruction, depth = pending.pop()
            is_final = instruction in job.wants_quiet or instruction in job.renamed
            is_final = is_final or instruction in self._replaced
            if is_final or instruction.operation not in rules or not instruction.is_linked:
                continue
            text = instruction.text
            rule = self._apply_first(Site(instruction, job))
            if rule.action is Action.LEGAL:
                self.left_alone.append(instruction)
            if rule.action is not Action.LEGAL or text:
                text = without_comment(text or str(instruction)).strip()
                job.steps[instruction] = Step(instruction.line, text, rule.action, rule.name)
            if self._touched and depth == _DEPTH_LIMIT:
                cause = f"the rules loop, at `{rule.action} {rule.name}` of {instruction.operation}"
                raise Site(root, job).error(cause)
            made = [(new, depth + 1) for new in reversed(self._touched)]
            if job.postponed:
                self._waiting.append((root, made, job.postponed))
                job.postponed = []
            else:
                pending += made

    def catch_up(self) -> None:
        """Splitting a block costs as much as follows the split, so the latest edit goes first."""
        while self._waiting:
            waiting, self._waiting = self._waiting, []
            for _, made, edits in reversed(waiting):
                self._touched, depth = {}, made[0][1] if made else 1
                for edit in reversed(edits):
                    edit()
                made[:0] = [(new, depth) for new in reversed(self._touched)]
            for root, made, _ in waiting:
                self.legalize(root, made)

    def _apply_first(self, site: Site) -> Rule:
        self._touched = {}
        for rule in self._table[site.operation].rules:
            if rule.when is not None and not rule.when(site):
                continue
            if rule.action is Action.UNSUPPORTED:
                raise site.error(rule.name)
            if rule.lowering is None:
                return rule
            site.builder.before(site.instruction)
            results = rule.lowering(site)
            if results is not None:
                self._replace(site, rule, (results,) if isinstance(results, str) else (*results,))
                return rule
            if self._touched or site.instruction in self._job.renamed:
                return rule
        is_ours = site.instruction.text is None
        if is_ours and site.operation in ARTIFACT_OPCODES and self._table.leaves_artifacts:
            return Rule(Action.LEGAL)  # it is for `fold_artifacts`
        raise site.error(f"no rule of the {self._table.name} table applies")

    def _replace(self, site: Site, rule: Rule, results: tuple[str, ...]) -> None:
        if fault := rewriting.fault_in(site.instruction, results):
            raise site.error(f"{rule.name} {fault}")
        self._touched.pop(site.instruction, None)
        self._replaced.add(site.instruction)
        self._replacements.add(site.instruction, results, self._touched)

    def commit(self) -> None:
        job = self._job
        for instruction, operation in job.renamed.items():
            job.builder.update(instruction, operation=operation)
        for memo in (job.renamed, job.new, job.free_extensions, job.float_carriers):
            memo.clear()
        for original in self._replacements.commit():
            job.wants_quiet.pop(original, None)


def rewrite(job: Job, table: Table, instructions: Iterable[Instruction]) -> list[Instruction]:
    """Legalizes these instructions and whatever their lowerings make. Returns the legal ones."""
    instructions = list(instructions)
    rewriter = _Rewriter(job, table, instructions)
    job.function.observers.append(rewriter.observe)
    try:
        for instruction in instructions:
            rewriter.legalize(instruction, [(instruction, 0)])
        rewriter.catch_up()
    finally:
        job.function.observers.remove(rewriter.observe)
    rewriter.commit()
    return rewriter.left_alone
