"""Keeps arithmetic that flushes from being folded away, once combining has shown llc its constant.

llc takes x * 1.0 and the like to be x even in a mode that flushes a subnormal x. It does that to
the program's own constants before gisel starts, but one that a combine has found is our doing.
"""

from __future__ import annotations

from legalizer.llc.backend import Backend
from legalizer.llc.folds import UNKNOWN, Simplifier
from legalizer.llc.medians import disguise
from legalizer.moves import Moves
from legalizer.site import Job
from mir import FPClass, Instruction
from mir.internal import rewriting


def keep_flushes(job: Job, backend: Backend) -> None:
    mode = job.facts.env.mode
    if not job.report.combined or not (
        mode.float_denormals.may_flush or mode.other_denormals.may_flush
    ):
        return
    llc = Simplifier(Moves(job.facts), backend.folds)
    foldable = (each for each in job.function.instructions() if each.operation in backend.folds)
    constants = [
        (each, use, [lane.value for lane in job.facts.lanes(use)])
        for each in foldable
        if rewriting.is_matchable(each) and _would_lose_a_flush(job, llc, each)
        for use in each.uses
    ]
    for user, use, lanes in constants:
        if None not in lanes:
            _hide(job, user, use, [bits or 0 for bits in lanes])


def _would_lose_a_flush(job: Job, llc: Simplifier, instruction: Instruction) -> bool:
    format = job.function.types[instruction.defs[0]].float_format
    if format is None or not job.facts.env.denormals(format).may_flush:
        return False
    handed_on = (x for lane in llc.moves.lanes(instruction.defs[0]) for x in llc.handed_on(lane))
    return any(x == UNKNOWN or llc.moves.fact(x).may_be(FPClass.SUB) for x in handed_on)


def _hide(job: Job, user: Instruction, constant: str, lanes: list[int]) -> None:
    """llc's patterns want a float literal for a float, and an integer one for an exponent."""
    function = job.function
    source = function.definitions[constant]
    parts = source.uses if source.opcode == "G_BUILD_VECTOR" else source.defs
    literals = {function.definitions[each].opcode for each in parts}
    if user.opcode != "G_FLDEXP" or constant != user.uses[1]:
        if literals != {"G_CONSTANT"}:
            disguise(user, constant, lanes, job.builder)
    elif literals != {"G_FCONSTANT"} and function.types[constant].float_format and not any(lanes):
        zero = job.builder.before(user).fconstant(function.types[constant], 0)
        job.builder.replace_uses(constant, zero, [user])
