"""Keeps llc from crashing where it merges stack slots whose lifetimes are disjoint.

It needs each slot's `alloca` for that, and a file of MIR refers to one only by its name. clang
leaves them unnamed. Without its markers a slot lives for the whole call, and is not merged.
"""

from __future__ import annotations

from legalizer.site import Job
from mir import StackRef

_MARKERS = ("LIFETIME_START", "LIFETIME_END")


def drop_unnamed_lifetimes(job: Job) -> None:
    if job.operations.isdisjoint(_MARKERS):
        return
    function = job.function
    slots = {
        each: slot
        for each in function.instructions()
        if each.opcode in _MARKERS
        for slot in each.immediates
        if isinstance(slot, StackRef)
    }
    if len(set(slots.values())) > 1:
        for marker, slot in slots.items():
            if (found := function.stack_object(slot)) and not found.name:
                job.builder.erase(marker)
