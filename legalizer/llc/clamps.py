"""Keeps llc from clamping the wrong value.

llc turns fmed3(x, 0, 1) into a clamp of the first result of the instruction that defines x. By then
a lane of a loaded vector, or a word of a wider value, is a later result of an unmerge.
"""

from __future__ import annotations

from legalizer import reshape
from legalizer.llc.backend import Backend
from legalizer.llc.folds import Simplifier
from legalizer.llc.medians import disguise
from legalizer.moves import Lane, Moves
from legalizer.site import Job
from mir import Instruction
from mir.internal import SIGNATURES, rewriting

_MEDIANS = frozenset({"llvm.amdgcn.fmed3", "G_AMDGPU_FMED3"})
_TAKE_A_PART = ("G_UNMERGE_VALUES", "G_TRUNC", "G_BITCAST", "G_EXTRACT", "G_EXTRACT_VECTOR_ELT")


def guard_clamps(job: Job, backend: Backend) -> None:
    """With a hidden bound the median stays, and is one instruction as the clamp would be."""
    if job.operations.isdisjoint(_MEDIANS):
        return
    llc = Simplifier(Moves(job.facts), backend.folds)
    medians = (each for each in job.function.instructions() if each.operation in _MEDIANS)
    hidden = [(each, one) for each in medians if (one := _bound_to_hide(llc, each))]
    for median, one in hidden:
        if (bits := job.facts.fact(one).value) is not None:
            disguise(median, one, [bits], job.builder)


def _bound_to_hide(llc: Simplifier, median: Instruction) -> str | None:
    if not rewriting.is_matchable(median):
        return None
    operands = [Lane(each) for each in median.uses]
    values = [each for each in operands if not llc.is_constant(each)]
    if len(values) != 1 or not any(map(llc.may_become_zero, operands)):
        return None
    ones = [each.register for each in operands if llc.may_become_one(each)]
    if not ones or llc.function.definitions[ones[0]].opcode == "G_CONSTANT":
        return None
    aliases = llc.aliases(values[0])
    is_safe = aliases is not None and not any(_may_be_a_later_result(llc, x) for x in aliases)
    return None if is_safe else ones[0]


def _may_be_a_later_result(llc: Simplifier, lane: Lane) -> bool:
    source = llc.function.definition(lane.register)
    if source is None or len(llc.moves.inputs(lane) or ()) == 1:
        return False  # llc looks through a plain move, and its input is among the aliases
    if source.defs[0] != lane.register or source.opcode in _TAKE_A_PART:
        return True
    # llc does arithmetic a lane at a time.
    is_arithmetic = source.opcode in SIGNATURES and reshape.float_positions(source)[0]
    return lane.number > 0 and not is_arithmetic
