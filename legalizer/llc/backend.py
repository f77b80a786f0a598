"""What the legalizer must know of the code generator that finishes its work."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import attrs

from analysis import Deviation, Facts
from legalizer.llc.folds import IDENTITIES, Fold
from legalizer.site import Job
from mir import Environment, Function


@attrs.frozen(eq=False)
class Backend:
    folds: Mapping[str, Fold] = IDENTITIES
    packs_halves: bool = False  # so one canonicalize serves two lanes
    workarounds: tuple[Callable[[Job, Backend], None], ...] = ()  # run on the finished function
    deviations: Mapping[str, Deviation] = attrs.Factory(dict)  # of real instructions, by operation

    def analyze(self, function: Function, env: Environment) -> Facts:
        """The facts that hold of the instructions that llc will select, as well as of the MIR."""
        return Facts(function, env, self.deviations)
