"""The rules for AArch64."""

from __future__ import annotations

from legalizer.llc import deviations
from legalizer.llc.backend import Backend
from legalizer.llc.flushes import keep_flushes
from legalizer.llc.selects import keep_selects
from legalizer.lowerings import canonicalize, compares, minmax
from legalizer.site import Site
from legalizer.table import RuleSet, Table
from legalizer.targets import math_rules
from mir import Target


def table(target: Target) -> Table:
    # llc has calls for the minnum of 128-bit floats, and nothing for the other families.
    floats = RuleSet().unsupported("only half, float and double are lowered", _is_no_float)
    rules = {
        minmax.MINNUM: RuleSet().legal(),
        minmax.MINIMUM: floats.legal(),
        minmax.MINIMUMNUM: floats.lower(minmax.minimumnum_by_minimum),
        minmax.MINNUM_IEEE: floats.lower(minmax.ieee_form_by_minimumnum),
        minmax.REDUCTIONS: RuleSet().lower(minmax.reduction_by_halves, _is_ragged).legal(),
        "G_FCANONICALIZE": floats.lower(canonicalize.canonicalize_by_bits),
        **math_rules.aarch64(),
        compares.TESTS: compares.FOLD_IF_DECIDED,
    }
    backend = Backend(workarounds=(keep_selects, keep_flushes), deviations=deviations.aarch64())
    return Table("AArch64", rules, backend=backend)


def _is_no_float(site: Site) -> bool:
    return site.type.float_format is None


def _is_ragged(site: Site) -> bool:
    """llc halves a vector or pads it to fill one register, and fails where neither will do."""
    type = site.type_of(site.uses[0])
    is_padded = type.lanes == 3 and type.width < 64
    return type.lanes.bit_count() > 1 and not is_padded and not type.is_scalable
