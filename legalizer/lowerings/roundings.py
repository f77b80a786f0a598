"""Floor and ceiling, for a target that can only round toward zero."""

from __future__ import annotations

from legalizer.site import Site
from mir import Predicate

_STEPS = {"G_FFLOOR": ("olt", -1), "G_FCEIL": ("ogt", 1)}


def rounding_by_truncation(site: Site) -> str:
    """One step on, if truncation went the wrong way. Otherwise a zero keeps its sign."""
    predicate, step = _STEPS[site.operation]
    x, type = site.fixed(site.uses[0]), site.type
    whole = site.build("G_INTRINSIC_TRUNC", type, x, flags=site.flags)
    falls_short = site.build("G_FCMP", type.with_width(1), Predicate(predicate, True), x, whole)
    further = site.build("G_FADD", type, whole, site.builder.fconstant(type, step))
    return site.build("G_SELECT", type, falls_short, further, whole)
