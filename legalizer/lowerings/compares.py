"""Compares and class tests whose outcome the facts decide."""

from __future__ import annotations

from legalizer.site import Site
from legalizer.table import RuleSet
from mir import Predicate

_FEW = 12


def decided_test(site: Site) -> str | None:
    """The constant, as the target writes true and false."""
    outcome = site.facts.fact(site.instruction.defs[0])
    if outcome.is_bottom or not outcome.bits.known & 1:
        return None
    operand = site.uses[0]
    because = f"{operand} can only be {' '.join(site.fact(operand).classes.names)}"
    site.saved("a test", f"it is always {'true' if outcome.bits.one & 1 else 'false'}: {because}")
    return site.builder.constant(site.type, outcome.bits.one)


def is_worth_asking(site: Site) -> bool:
    """Tests of class and of NaN always are. Facts seldom decide how two numbers compare.

    To ask about every such compare takes most of a full analysis, so only one that is computed
    from a few registers is looked at.
    """
    predicate = site.instruction.immediates[0] if site.operation == "G_FCMP" else None
    if not isinstance(predicate, Predicate) or predicate.name in ("ord", "uno"):
        return True
    definitions = site.function.definitions
    registers = list(dict.fromkeys(site.uses))
    for register in registers:
        if source := definitions.get(register):
            registers += [r for r in dict.fromkeys(source.reads) if r not in registers[:_FEW]]
            if len(registers) > _FEW:
                return False
    return True


TESTS = "G_FCMP G_IS_FPCLASS"
FOLD_IF_DECIDED = RuleSet().lower(decided_test, is_worth_asking).legal()
