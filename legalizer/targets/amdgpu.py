"""The rules for AMDGPU."""

from __future__ import annotations

from legalizer.llc import deviations, folds
from legalizer.llc.backend import Backend
from legalizer.llc.boolean_phis import widen_boolean_phis
from legalizer.llc.clamps import guard_clamps
from legalizer.llc.divergent_phis import hold_divergent_phis
from legalizer.llc.flushes import keep_flushes
from legalizer.llc.medians import guard_medians
from legalizer.llc.scalar_minimums import move_uniform_minimums
from legalizer.llc.selects import guard_legacy_minimums, keep_selects
from legalizer.llc.wide_floats import refuse_wide_floats
from legalizer.lowerings import canonicalize, compares, minmax
from legalizer.predicates import width_is
from legalizer.site import Site
from legalizer.table import RuleSet, Table
from legalizer.targets import math_rules
from mir import DOUBLE, FLOAT, HALF, S32, Flush, Target


def table(target: Target) -> Table:
    generation = target.generation or 0
    rules = {
        **_minimums(generation),
        **math_rules.amdgpu(),
        f"{compares.TESTS} llvm.amdgcn.class": compares.FOLD_IF_DECIDED,
    }
    return Table("AMDGPU", rules, backend=_backend(generation)).override(
        _instead_of_llc(generation)
    )


def _minimums(generation: int) -> dict[str, RuleSet]:
    floats = RuleSet().unsupported("AMDGPU has no floats of this type", _is_no_float)
    # llc pads an odd vector of halves, which is cheaper than to take it apart.
    shapes = RuleSet().split(2, _is_whole_pairs).scalarize(lambda site: site.type.width != 16)
    if generation < 9:
        shapes = RuleSet().scalarize()
    if generation < 8:
        shapes = shapes.lower(minmax.compare_and_select, minmax.widening_loses_a_sign).widen(S32)
    reduction = minmax.packed_reduction if generation >= 9 else minmax.reduction_by_halves
    return {
        # With the IEEE bit off, the instruction itself ignores a NaN of either kind.
        f"{minmax.MINNUM} {minmax.MINIMUMNUM}": (
            floats.legal(lambda site: not site.env.mode.ieee) + shapes.custom(minmax.ieee_form)
        ),
        minmax.MINIMUM: (
            floats.legal()
            if generation >= 12
            else floats + shapes.lower(minmax.minimum_by_ieee_form)
        ),
        minmax.MINNUM_IEEE: floats.legal(),
        minmax.REDUCTIONS: (
            floats.lower(reduction, width_is(16)).lower(minmax.reduction_by_halves).legal()
        ),
    }


def _instead_of_llc(generation: int) -> dict[str, RuleSet]:
    """Lowerings of what llc's own legalizer would miscompile. They go before all other rules."""
    rules = {}
    if generation < 8:
        # llc widens it, drops it as needless after the extension, and then cancels the conversions.
        rules["G_FCANONICALIZE"] = RuleSet().lower(
            canonicalize.canonicalize_by_bits, _changes_a_half
        )
    if generation == 6:
        rules |= math_rules.gfx6()
    return rules


def _changes_a_half(site: Site) -> bool:
    """A needless canonicalize is left to be dropped, and so is a flush to +0 to the hardware."""
    if _is_no_float(site) or site.type.float_format is not HALF:
        return False
    flushes = site.env.denormals(HALF).inputs
    return Flush.POSITIVE_ZERO not in flushes and not site.facts.is_canonicalized(site.uses[0])


def _is_no_float(site: Site) -> bool:
    return site.type.is_scalable or site.type.float_format not in (HALF, FLOAT, DOUBLE)


def _is_whole_pairs(site: Site) -> bool:
    return site.type.width == 16 and site.type.lanes % 2 == 0


def _backend(generation: int) -> Backend:
    expansions = {
        "G_INTRINSIC_TRUNC": folds.selects_its_operand(64),
        "G_FFREXP": folds.selects_its_operand(32, 64),
    }
    workarounds = [
        refuse_wide_floats,
        guard_medians,
        guard_clamps,
        keep_flushes,
        move_uniform_minimums,
        widen_boolean_phis,
        hold_divergent_phis,
    ]
    if generation < 8:
        workarounds.append(guard_legacy_minimums)
    if generation >= 12:
        workarounds.append(keep_selects)
    return Backend(
        {**folds.IDENTITIES, **expansions} if generation == 6 else folds.IDENTITIES,
        packs_halves=generation >= 9,
        workarounds=tuple(workarounds),
        deviations=deviations.amdgpu(generation),
    )
