"""Compares and class tests whose outcome the facts decide."""

from __future__ import annotations

from legalizer.site import Site
from legalizer.table import RuleSet
from legalizer.wording import float_values


def decided_test(site: Site) -> str | None:
    """The constant, as the target writes true and false."""
    outcome = site.facts.fact(site.instruction.defs[0])
    if outcome.is_bottom or not outcome.bits.known & 1:
        return None
    operands = dict.fromkeys(site.uses if site.operation == "G_FCMP" else site.uses[:1])
    varying = [each for each in operands if site.fact(each).value is None] or site.uses[:1]
    because = "; ".join(f"{each} can only be {float_values(site.fact(each))}" for each in varying)
    site.saved("a test", f"it is always {'true' if outcome.bits.one & 1 else 'false'}: {because}")
    return site.builder.constant(site.type, outcome.bits.one)


TESTS = "G_FCMP G_IS_FPCLASS"
FOLD_IF_DECIDED = RuleSet().lower(decided_test).legal()
