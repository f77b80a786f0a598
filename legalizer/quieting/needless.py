"""Canonicalizes that change nothing."""

from __future__ import annotations

from collections.abc import Iterator

from analysis import Facts
from legalizer.llc.backend import Backend
from legalizer.quieting.hazards import Hazards
from legalizer.report import Saving
from legalizer.site import Job
from legalizer.table import table_for
from mir import FPClass, Function, Instruction, MirError


def drop_needless(job: Job, backend: Backend) -> None:
    if "G_FCANONICALIZE" not in job.operations:
        return
    function, builder, report = job.function, job.builder, job.report
    needless = [each for each, culprit in _needless(job.facts, backend) if culprit is None]
    inserted = dict.fromkeys(report.inserted)
    for canonicalize in needless:
        (result,), (operand,) = canonicalize.defs, canonicalize.uses
        if function.bank(result) == function.bank(operand):
            builder.replace_uses(result, operand)
        else:
            builder.before(canonicalize).build("COPY", result, operand)
        builder.erase(canonicalize)
        if result in inserted:
            del inserted[result]
        else:
            report.removed.append(result)
            because = f"{operand} is canonical already"
            report.savings.append(Saving(canonicalize.line, f"the canonicalize {result}", because))
    report.inserted = list(inserted)


def kept_for_llc(function: Function, facts: Facts) -> dict[str, str]:
    """The canonicalizes that the facts call needless but that llc needs, each with the reason."""
    try:
        backend = table_for(function.target).backend
    except MirError:
        backend = Backend()
    return {
        each.defs[0]: f"llc may fold away the {culprit.operation} that gives {culprit.defs[0]}"
        for each, culprit in _needless(facts, backend)
        if culprit is not None
    }


def _needless(facts: Facts, backend: Backend) -> Iterator[tuple[Instruction, Instruction | None]]:
    """Each that the facts call needless, with the instruction, if any, whose folding says no."""
    function = facts.function
    signaling = Hazards(facts, backend.folds)
    subnormal = Hazards(facts, backend.folds, FPClass.SUB)
    for instruction in function.instructions():
        if instruction.opcode != "G_FCANONICALIZE" or not instruction.form.is_plain:
            continue
        (operand,) = instruction.uses
        format = function.types[operand].float_format
        if (
            format is None
            or format != function.float_format(operand)
            or instruction.undef_uses
            or not function.dominators.is_reachable(instruction.block.number)
            or not facts.is_canonicalized(operand)
        ):
            continue
        hazards = [signaling, subnormal] if facts.env.denormals(format).may_flush else [signaling]
        culprits = (each.culprit(lane) for each in hazards for lane in each.moves.lanes(operand))
        yield instruction, next(filter(None, culprits), None)
