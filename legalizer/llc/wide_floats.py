"""Refuses arithmetic on floats wider than a double, which no GPU has and llc cannot compile.

This is no rule in the tables, since a visit to every addition would slow all other code down.
"""

from __future__ import annotations

from legalizer.llc.backend import Backend
from legalizer.reshape import float_positions
from legalizer.site import Job, Site
from mir.internal import GENERIC


def refuse_wide_floats(job: Job, backend: Backend) -> None:
    wide = {register for register, type in job.function.types.items() if type.width > 64}
    for instruction in job.function.instructions() if wide else ():
        is_computation = instruction.opcode in GENERIC and instruction.uses
        if is_computation and not wide.isdisjoint(instruction.virtuals):
            defs, uses = float_positions(instruction)
            floats = [*(instruction.defs[p] for p in defs), *(instruction.uses[p] for p in uses)]
            if not wide.isdisjoint(floats):
                raise Site(instruction, job).error("the target has no such floats")
