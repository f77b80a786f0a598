"""Compares and class tests whose outcome the facts decide."""

from __future__ import annotations

from legalizer.site import Site
from legalizer.table import RuleSet


def decided_test(site: Site) -> str | None:
    """The constant, as the target writes true and false."""
    outcome = site.facts.fact(site.instruction.defs[0])
    if outcome.is_bottom or not outcome.bits.known & 1:
        return None
    operand = site.uses[0]
    because = f"{operand} can only be {' '.join(site.fact(operand).classes.names)}"
    site.saved("a test", f"it is always {'true' if outcome.bits.one & 1 else 'false'}: {because}")
    return site.builder.constant(site.type, outcome.bits.one)


TESTS = "G_FCMP G_IS_FPCLASS"
FOLD_IF_DECIDED = RuleSet().lower(decided_test).legal()
