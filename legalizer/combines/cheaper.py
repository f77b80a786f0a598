"""Integer operations for which the facts allow a cheaper one."""

from __future__ import annotations

from legalizer.combiner.match import Combine, Match
from mir import Op

_UNSIGNED = {"G_SDIV": "G_UDIV", "G_SREM": "G_UREM"}


@Combine.on(Op("G_SDIV G_SREM", "x", "y"))
def unsigned_division(site: Match, x: str, y: str) -> str | None:
    if site.fact(x).smin < 0 or site.fact(y).smin < 0:
        return None
    return site.build(_UNSIGNED[site.operation], site.type, x, y, flags=site.flags)


@Combine.on(Op("G_UREM", "x", "y"))
def remainder_by_one_subtraction(site: Match, x: str, y: str) -> str | None:
    """Below 2y, the remainder is x - y, unless that wraps round to more than x."""
    if site.fact(x).umax >= 2 * site.fact(y).umin:
        return None
    x = site.fixed(x)
    return site.build("G_UMIN", site.type, x, site.build("G_SUB", site.type, x, y))


@Combine.on(Op("G_CTLZ G_CTTZ", "x"))
def count_of_a_nonzero_value(site: Match, x: str) -> str | None:
    return None if 0 in site.fact(x) else site.build(f"{site.operation}_ZERO_UNDEF", site.type, x)


CHEAPER = (unsigned_division, remainder_by_one_subtraction, count_of_a_nonzero_value)
