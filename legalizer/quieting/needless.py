"""Canonicalizes that change nothing."""

from __future__ import annotations

from collections.abc import Iterator

from analysis import Facts
from legalizer.llc.backend import Backend
from legalizer.llc.folds import UNKNOWN
from legalizer.llc.hazards import Hazards
from legalizer.moves import Lane
from legalizer.report import Saving
from legalizer.site import Job
from legalizer.table import backend_for
from mir import FPClass, Function, Instruction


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
    backend = backend_for(function.target)
    real = backend.analyze(function, facts.env) if backend.deviations else facts
    culprits = dict(_needless(real, backend))
    kept = {each: _why_folded(culprit) for each, culprit in culprits.items() if culprit}
    for each, _ in _needless(facts, backend) if backend.deviations else ():
        if each not in culprits:
            kept[each] = f"the instructions that llc selects may not keep {each.uses[0]} canonical"
    return {each.defs[0]: reason for each, reason in kept.items()}


def unkept_by_llc(function: Function, facts: Facts) -> dict[str, str]:
    """The results that the finished code may compute otherwise than the MIR does, and why.

    A proof about the MIR holds of the finished code only if it holds whatever these are.
    """
    backend = backend_for(function.target)
    real = backend.analyze(function, facts.env)
    signaling = Hazards(real, backend.folds)
    subnormal = Hazards(real, backend.folds, FPClass.SUB)

    def changes_when_folded(lane: Lane) -> bool:
        format = function.types[lane.register].float_format
        flushes = format is not None and facts.env.denormals(format).may_flush
        return any(
            operand == UNKNOWN or operand in signaling or (flushes and operand in subnormal)
            for operand in signaling.llc.handed_on(lane)
        )

    def deviates(instruction: Instruction) -> bool:
        deviation, context = (
            backend.deviations.get(instruction.operation),
            real.context(instruction),
        )
        return bool(
            deviation and context and deviation(context, *map(real.lanes, instruction.uses))
        )

    unkept = {}
    for instruction in function.instructions():
        result = instruction.defs[0] if instruction.defs else ""
        if result not in function.types:
            continue
        if any(map(changes_when_folded, signaling.moves.lanes(result))):
            unkept[result] = _why_folded(instruction)
        elif deviates(instruction):
            unkept[result] = (
                f"what llc selects for the {instruction.operation} that gives {result} "
                "does not keep all of its meaning"
            )
    return unkept


def _why_folded(culprit: Instruction) -> str:
    return f"llc may fold away the {culprit.operation} that gives {culprit.defs[0]}"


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
            or not facts.is_canonicalized(operand, at=instruction)
        ):
            continue
        hazards = [signaling, subnormal] if facts.env.denormals(format).may_flush else [signaling]
        culprits = (each.culprit(lane) for each in hazards for lane in each.moves.lanes(operand))
        yield instruction, next(filter(None, culprits), None)
