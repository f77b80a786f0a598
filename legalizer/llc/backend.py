"""What the legalizer must know of the code generator that finishes its work."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import attrs

from legalizer.llc.folds import IDENTITIES, Fold
from legalizer.site import Job


@attrs.frozen(eq=False)
class Backend:
    folds: Mapping[str, Fold] = IDENTITIES
    packs_halves: bool = False  # so one canonicalize serves two lanes
    workarounds: tuple[Callable[[Job, Backend], None], ...] = ()  # run on the finished function
