"""Compares and class tests whose outcome the facts decide."""

from __future__ import annotations

from analysis import Fact
from legalizer.site import Site
from legalizer.table import RuleSet
from mir.internal import spell_float


def decided_test(site: Site) -> str | None:
    """The constant, as the target writes true and false."""
    outcome = site.facts.fact(site.instruction.defs[0])
    if outcome.is_bottom or not outcome.bits.known & 1:
        return None
    operands = dict.fromkeys(site.uses if site.operation == "G_FCMP" else site.uses[:1])
    varying = [each for each in operands if site.fact(each).value is None] or site.uses[:1]
    because = "; ".join(f"{each} can only be {_values(site.fact(each))}" for each in varying)
    site.saved("a test", f"it is always {'true' if outcome.bits.one & 1 else 'false'}: {because}")
    return site.builder.constant(site.type, outcome.bits.one)


def _values(fact: Fact) -> str:
    """Its classes, and its bounds if they say more."""
    classes, format = " ".join(fact.classes.names), fact.format
    if format is None or fact.fmin is None or fact.fmax is None:
        return classes
    whole = Fact.of_classes(format, fact.classes)
    if (fact.fmin, fact.fmax) == (whole.fmin, whole.fmax):
        return classes
    least, greatest = (spell_float(format.name, bits) for bits in (fact.fmin, fact.fmax))
    return f"{classes}, from {least} to {greatest}"


TESTS = "G_FCMP G_IS_FPCLASS"
FOLD_IF_DECIDED = RuleSet().lower(decided_test).legal()
