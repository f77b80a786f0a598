"""The rules for NVPTX."""

from __future__ import annotations

import re

from legalizer.llc import deviations
from legalizer.llc.backend import Backend
from legalizer.llc.wide_floats import refuse_wide_floats
from legalizer.lowerings import compares, minmax
from legalizer.predicates import width_is
from legalizer.site import Site
from legalizer.table import RuleSet, Table
from legalizer.targets import math_rules
from mir import S32, Target


def table(target: Target) -> Table:
    rules = {**_minimums(target), **math_rules.nvptx(), compares.TESTS: compares.FOLD_IF_DECIDED}
    backend = Backend(workarounds=(refuse_wide_floats,), deviations=deviations.nvptx())
    return Table("NVPTX", rules, backend=backend)


def _minimums(target: Target) -> dict[str, RuleSet]:
    """sm_80 brought a minimum of halves, single or in pairs, and min.NaN for all but doubles."""
    version = re.match(r"sm_(\d+)", target.cpu)
    has_min_nan = version is not None and int(version[1]) >= 80
    floats = RuleSet().unsupported("NVPTX has no floats of this type", _is_no_float)
    if has_min_nan:
        shapes = floats.split(2, width_is(16)).scalarize(width_is(32, 64))
    else:
        shapes = floats.scalarize().lower(minmax.compare_and_select, minmax.widening_loses_a_sign)
        shapes = shapes.widen(S32)
    native = shapes.legal(width_is(16, 32)) if has_min_nan else shapes
    return {
        f"{minmax.MINNUM} {minmax.MINIMUMNUM}": shapes.legal(),
        minmax.MINIMUM: native.lower(minmax.minimum_by_minnum).lower(minmax.compare_and_select),
        # Not widened first, which would quiet the very NaNs that it has to tell apart.
        minmax.MINNUM_IEEE: floats.lower(minmax.ieee_form_by_minimumnum),
        minmax.REDUCTIONS: RuleSet().lower(minmax.reduction_by_halves),
    }


def _is_no_float(site: Site) -> bool:
    return site.type.is_scalable or site.type.float_format is None
