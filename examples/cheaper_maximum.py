"""Another lowering of G_FMAXIMUM, compared with gisel's by cost and checked with `verify`.

Floats whose sign bits are clear sort as integers, with the NaNs on top. So the largest of some
magnitudes is an integer maximum, and needs no test for a NaN.
"""

import gisel
import legalizer
import mir
from legalizer import RuleSet, Site

(source,) = mir.parse(
    """
    %x:_(s32) = COPY $vgpr0
    %y:_(s32) = COPY $vgpr1
    %z:_(s32) = COPY $vgpr2
    %x_size:_(s32) = G_FABS %x
    %y_size:_(s32) = G_FABS %y
    %norm:_(s32) = G_FMAXIMUM %x_size, %y_size
    %at_least_z:_(s32) = G_FMAXIMUM %norm, %z
    $vgpr0 = COPY %at_least_z
    """,
    cpu="gfx900",
)


def signs_are_clear(site: Site) -> bool:
    return all(site.fact(use).smin >= 0 for use in site.uses)


def by_integers(site: Site) -> str:
    return site.build("G_UMAX", site.type, *site.uses)


stock = legalizer.table_for(source.target)
tables = {
    "stock": stock,
    "guarded": stock.override({"G_FMAXIMUM": RuleSet().lower(by_integers, signs_are_clear)}),
    "unguarded": stock.override({"G_FMAXIMUM": RuleSet().lower(by_integers)}),
}

for name, table in tables.items():
    lowered = source.copy()
    legalizer.legalize(lowered, table)
    cost = sum(each.opcode not in ("COPY", "G_FCONSTANT") for each in lowered.instructions())
    validation = gisel.verify_function(source, lowered)
    print(f"{name}: {cost} instructions, {validation}")
    if validation.counterexample:
        print(f"  {validation.counterexample.cause}")
