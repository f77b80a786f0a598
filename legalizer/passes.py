"""The stock passes. `legalize` runs a list of passes in rounds, until a round changes nothing.

Between `lower` and `quiet` some minimums lack their quiet operands, so the function computes
something else, and the facts say so. The passes that rest on facts wait until that is over, which
makes every order of the stock passes right.
"""

from __future__ import annotations

from collections.abc import Iterable

from legalizer.combiner.fixpoint import run_combines
from legalizer.combiner.match import Combine, checked
from legalizer.combiner.stock import repairs, simplifying_stages
from legalizer.legalization import Legalization, Pass
from legalizer.llc.lifetimes import drop_unnamed_lifetimes
from legalizer.quieting import needless, placement
from legalizer.rewriting import rewrite
from mir.internal import rewriting

__all__ = [
    "COMBINING",
    "STANDARD",
    "avoid_llc_faults",
    "combine",
    "combining",
    "drop_needless",
    "fold_artifacts",
    "lower",
    "quiet",
    "remove_dead_code",
    "repair",
]


_REGISTERED: list[Pass] = []


def register_pass(new: Pass) -> Pass:
    """Has a pass run ahead of `combine` or `lower`, wherever one does. It can be a decorator."""
    if not callable(new):
        raise TypeError(f"{new!r} is not a pass: that is a function of a Legalization")
    _REGISTERED.append(new)
    return new


def with_registered(passes: Iterable[Pass]) -> list[Pass]:
    found = list(passes)
    for index, each in enumerate(found):
        if each in (combine, lower):
            return [*found[:index], *(p for p in _REGISTERED if p not in found), *found[index:]]
    return found


def combine(job: Legalization) -> None:
    """Applies the stock combines, once: it would undo what later passes do for llc's sake."""
    if _is_first_time(job, combine):
        for stage in simplifying_stages(job.function.target):
            run_combines(job, stage)


def repair(job: Legalization) -> None:
    """Rewrites what llc selects poorly, once. It hides facts, so it belongs after their uses."""
    if _is_first_time(job, repair):
        run_combines(job, repairs(job.function.target))


def _is_first_time(job: Legalization, which: Pass) -> bool:
    if job.wants_quiet or which in job.finished:
        return False
    job.finished.add(which)
    return True


def combining(*combines: Combine) -> Pass:
    """A pass that applies just these combines, until none fires."""

    def apply(job: Legalization) -> None:
        if not job.wants_quiet:
            run_combines(job, combines)

    apply.__name__ = f"combining({', '.join(checked(each).name for each in combines)})"
    return apply


def lower(job: Legalization) -> None:
    """Applies the table's rules. What they leave is tried again, when its facts may be sharper."""
    if not job.wants_quiet:
        with job.building_legal_code():
            left_alone = rewrite(job, job.table, job.order(list(job.unlowered)))
        job.unlowered = dict.fromkeys(left_alone)


def quiet(job: Legalization) -> None:
    """Places the canonicalizes that lowerings asked for."""
    with job.building_legal_code():
        placement.quiet_operands(job, job.table.backend)


def fold_artifacts(job: Legalization) -> None:
    """Cancels the extensions, truncations and merges that the table's actions leave."""
    if job.table.leaves_artifacts and not job.wants_quiet and job.folded_at != job.edits:
        from legalizer.integers import folding  # other tables do not pay for loading combines

        folding.fold_artifacts(job)
        job.folded_at = job.edits


def drop_needless(job: Legalization) -> None:
    """Removes the canonicalizes that change nothing."""
    if not job.wants_quiet:
        with job.building_legal_code():
            needless.drop_needless(job, job.table.backend)


def avoid_llc_faults(job: Legalization) -> None:
    """Rewrites what llc would crash on or miscompile."""
    if not job.wants_quiet:
        with job.building_legal_code():
            drop_unnamed_lifetimes(job)
            for workaround in job.table.backend.workarounds:
                workaround(job, job.table.backend)


def remove_dead_code(job: Legalization) -> None:
    """Erases the instructions on which no effect depends."""
    for instruction in rewriting.remove_dead_code(job.builder):
        job.wants_quiet.pop(instruction, None)


STANDARD: tuple[Pass, ...] = (lower, quiet, fold_artifacts, drop_needless, avoid_llc_faults)
COMBINING: tuple[Pass, ...] = (
    combine,
    lower,
    quiet,
    fold_artifacts,
    drop_needless,
    repair,
    avoid_llc_faults,
)
