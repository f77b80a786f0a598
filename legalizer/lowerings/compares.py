"""Compares and class tests whose outcome the facts decide."""

from __future__ import annotations

from legalizer.lowerings import minmax
from legalizer.site import Site
from legalizer.table import RuleSet
from mir import FloatLiteral, Instruction, Predicate

_OF_NAN = ("ord", "uno", "true", "false")
_OF_ORDER = ("olt", "ole", "ogt", "oge", "ult", "ule", "ugt", "uge")
_STEP_LIMIT = 12
_REGISTER_LIMIT = 200  # keeps the work for each compare bounded
_FREE = frozenset({"COPY", "G_CONSTANT", "G_FCONSTANT", "G_FNEG", "G_FABS", "G_BUILD_VECTOR"})
# Their results lie in a range, or have a sign, whatever is known of one operand.
_BOUNDED = frozenset(
    f"{minmax.MINNUM} {minmax.MINIMUMNUM} {minmax.MINIMUM} {minmax.MINNUM_IEEE} G_SITOFP G_UITOFP "
    "G_FSQRT G_FEXP G_FEXP2 G_FEXP10 G_FSIN G_FCOS G_AMDGPU_CLAMP llvm.amdgcn.fmed3".split()
)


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
    """Tests of class, of NaN and of sign always are. Facts seldom decide how two numbers compare.

    To ask about every compare takes most of a full analysis, so the others are looked at only if
    little arithmetic lies between them and the loads, arguments and bounded values behind them.
    """
    predicate = site.instruction.immediates[0] if site.operation == "G_FCMP" else None
    if not isinstance(predicate, Predicate) or predicate.name in _OF_NAN or len(set(site.uses)) < 2:
        return True
    definitions = site.function.definitions
    if predicate.name in _OF_ORDER and any(_is_special(definitions.get(r)) for r in site.uses):
        return True
    registers, seen, steps = list(site.uses), set(site.uses), 0
    for register in registers:
        source = definitions.get(register)
        if source is None or source.memory or source.operation in _BOUNDED:
            continue
        steps += source.opcode not in _FREE
        if steps > _STEP_LIMIT or len(registers) > _REGISTER_LIMIT:
            return False
        registers += [read for read in dict.fromkeys(source.reads) if read not in seen]
        seen.update(source.reads)
    return True


def _is_special(source: Instruction | None) -> bool:
    """Whether it is a constant zero, infinity or NaN."""
    if source is None or source.opcode != "G_FCONSTANT":
        return False
    literal = source.immediates[0]
    format = source.block.function.types[source.defs[0]].float_format
    if format is None or not isinstance(literal, FloatLiteral):
        return False
    return not 0 < literal.bits & ~format.sign_bit < format.infinity


TESTS = "G_FCMP G_IS_FPCLASS"
FOLD_IF_DECIDED = RuleSet().lower(decided_test, is_worth_asking).legal()
