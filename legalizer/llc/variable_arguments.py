"""Points `va_start` at the right stack object again, on RISC-V.

llc writes the object's index as it is, but numbers the fixed objects in reverse when it reads the
file back. A resumed function then takes its variable arguments from the wrong place.
"""

from __future__ import annotations

import itertools

from legalizer.llc.backend import Backend
from legalizer.site import Job
from mir import StackRef

_INFO = "machineFunctionInfo"


def renumber_variable_arguments(job: Job, backend: Backend) -> None:
    """The saved registers end where the caller's stack begins. If none are left to save, the
    object follows the named arguments."""
    function = job.function
    info = function.header.get(_INFO) if "G_VASTART" in job.operations else None
    if not isinstance(info, dict):
        return
    found = (function.stack_object(StackRef(number, is_fixed=True)) for number in itertools.count())
    objects = [each for each in itertools.takewhile(bool, found) if each]
    saved = [each for each in objects if each.offset < 0] or objects
    if saved:
        index = str(-1 - objects.index(max(saved, key=lambda each: each.offset)))
        if info.get("varArgsFrameIndex") != index:
            function.header.set(_INFO, {**info, "varArgsFrameIndex": index})
