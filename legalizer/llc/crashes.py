"""The ways round llc-22's crashes on AMDGPU. None changes what a function computes."""

from __future__ import annotations

import re

from legalizer.llc.backend import Backend
from legalizer.moves import SIGN_OPERATIONS, Lane, Moves
from legalizer.quieting.hazards import Hazards
from legalizer.site import Job
from mir import FPClass, Instruction

_LIVE_IN_LINK = re.compile(r"""(virtual-reg:\s*)(['"]?)(%[\w.]+)\2""")
_IEEE_FORMS = ("G_FMINNUM_IEEE", "G_FMAXNUM_IEEE")


def unlink_unused_live_ins(job: Job, _: Backend) -> None:
    """llc writes a `virtual-reg` for each live-in, but cannot resume if one has no definition."""
    header, defined = job.function.header, job.function.definitions
    if "liveins" in header.sections:
        text = header.sections["liveins"].text
        header.set_text(
            "liveins", _LIVE_IN_LINK.sub(lambda m: m[0] if m[3] in defined else f"{m[1]}''", text)
        )


def defuse_clamps(job: Job, backend: Backend) -> None:
    """llc makes a med3 of min(max(x, 0), 1), and crashes on that unless it knows x to be quiet.

    A canonicalize of x is no cure: llc removes it after a floor or a division, and crashes still.
    But with x quiet the outer operation sees no NaN, and `nnan` on it leads straight to a clamp.
    Where that flag is untrue or would mislead llc, the 1.0 is written as an integer instead, in
    which llc does not see the pattern.
    """
    mode = job.facts.env.mode
    if not (mode.ieee and mode.dx10_clamp) or job.operations.isdisjoint(_IEEE_FORMS):
        return
    hazards = Hazards(job.facts, backend.folds)
    flagged, disguised = [], []
    for outer in job.function.instructions():
        if outer.opcode not in _IEEE_FORMS or "nnan" in outer.flags:
            continue
        for bound, other in (outer.uses, outer.uses[::-1]):
            if is_quiet := _clamps(hazards, bound, other):
                if all(is_quiet) and _may_be_flagged(hazards.moves, outer, bound, other):
                    flagged.append(outer)
                elif (bits := job.facts.fact(bound).value) is not None:
                    disguised.append((outer, bound, bits))
                break
    for outer in flagged:
        job.builder.update(outer, flags=("nnan", *outer.flags))
    for outer, bound, bits in disguised:
        integer = job.builder.before(outer).constant(job.function.types[bound], bits)
        job.builder.replace_uses(bound, integer, [outer])


def _may_be_flagged(moves: Moves, outer: Instruction, bound: str, other: str) -> bool:
    """Under `nnan` llc takes x for a number too, and a med3 of a NaN gives the lower bound.

    That is right for min(max(x, 0), 1) but not for max(min(x, 0), -1). llc turns the one into the
    other by moving a negation inwards, which only a +0 on the right stops.
    """
    facts = moves.facts
    if not all(map(facts.is_known_never_nan, outer.uses)):
        return False
    is_upper = outer.opcode == "G_FMINNUM_IEEE" and facts.fp_classes(bound) == FPClass.PNORM
    for lane in moves.lanes(other):
        inner = _origin(moves, lane)
        if inner.opcode not in _IEEE_FORMS:
            return False
        is_lower = inner.opcode == "G_FMAXNUM_IEEE" and facts.fact(inner.uses[1]).value == 0
        if not (is_upper and is_lower) and not all(map(facts.is_known_never_nan, inner.uses)):
            return False
    return True


def _origin(moves: Moves, lane: Lane) -> Instruction:
    """What computed the lane, before it was copied, packed or unpacked."""
    seen = set()
    while True:
        source, inputs = moves.function.definitions[lane.register], moves.inputs(lane)
        if source.opcode in SIGN_OPERATIONS or not inputs or len(inputs) > 1 or lane in seen:
            return source
        seen.add(lane)
        lane = inputs[0].lane


def _clamps(hazards: Hazards, bound: str, other: str) -> list[bool]:
    """For each clamp that llc may see, whether its x is quiet. It sees through negations too."""
    llc, function = hazards.llc, hazards.function
    if function.types[bound].width > 32:
        return []
    is_quiet = []
    for lane in hazards.moves.lanes(bound):
        if not llc.may_become_one(lane) or _is_integer(hazards, lane):
            continue
        aliases = llc.aliases(Lane(other, lane.number))
        if aliases is None:
            is_quiet.append(False)
        for alias in aliases or ():
            inner = function.definition(alias.register)
            if inner is not None and inner.opcode in _IEEE_FORMS:
                operands = llc.operands(inner, alias)
                if any(map(llc.may_become_zero, operands)):
                    is_quiet.append(not any(operand in hazards for operand in operands))
    return is_quiet


def _is_integer(hazards: Hazards, lane: Lane) -> bool:
    sources = (hazards.function.definitions[x.register] for x in hazards.llc.aliases(lane) or ())
    return any(source.opcode == "G_CONSTANT" for source in sources)
