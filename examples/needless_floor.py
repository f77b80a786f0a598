"""A combine of one's own, measured in llc's assembly and checked with `verify`. Needs llc.

A conversion to an integer rounds toward zero. So a floor before it does nothing, unless the value
may be below zero.
"""

from pathlib import Path

import gisel
from legalizer import Combine, Match, passes
from mir import FPClass, Op

FLOOR_TO_INTEGER = Op("G_FPTOSI", Op("G_FFLOOR", "x"))
BELOW_ZERO = FPClass.NINF | FPClass.NNORM | FPClass.NSUB


@Combine.on(FLOOR_TO_INTEGER)
def guarded(match: Match, x: str) -> str | None:
    if match.fact(x).may_be(BELOW_ZERO):
        return None
    return match.build("G_FPTOSI", match.type, x)


@Combine.on(FLOOR_TO_INTEGER)
def unguarded(match: Match, x: str) -> str:
    return match.build("G_FPTOSI", match.type, x)


source = Path(__file__).with_name("palette.ll")
for combine in (guarded, unguarded):
    experiment = [passes.combining(combine), *passes.STANDARD]
    print(f"== {combine.name}")
    print(gisel.measure(source, passes=experiment, cpu="gfx900"))
