"""A legalizer and a combiner that use facts: rule tables, lowerings, combines and passes."""

import legalizer.targets  # noqa: F401
from legalizer import passes
from legalizer.combiner.match import Combine, Match
from legalizer.combiner.stock import register_combine, stock_combines
from legalizer.driver import combine, legalize
from legalizer.integers.expansions import lower_integer
from legalizer.legalization import Legalization, Pass
from legalizer.lowerings.libcalls import call_library
from legalizer.lowerings.minmax import compare_and_select
from legalizer.passes import register_pass
from legalizer.predicates import all_of, has_flag, is_vector, type_is, width_is
from legalizer.quieting.needless import kept_for_llc, unkept_by_llc
from legalizer.report import Action, Report, Saving, Step
from legalizer.site import Lowering, MathMode, Site
from legalizer.table import RuleSet, Table, register_target, table_for

__all__ = [
    "Action",
    "Combine",
    "Legalization",
    "Lowering",
    "Match",
    "MathMode",
    "Pass",
    "Report",
    "RuleSet",
    "Saving",
    "Site",
    "Step",
    "Table",
    "all_of",
    "call_library",
    "combine",
    "compare_and_select",
    "has_flag",
    "is_vector",
    "kept_for_llc",
    "legalize",
    "lower_integer",
    "passes",
    "register_combine",
    "register_pass",
    "register_target",
    "stock_combines",
    "table_for",
    "type_is",
    "unkept_by_llc",
    "width_is",
]
