"""Compares and class tests whose outcome the facts decide."""

from __future__ import annotations

import itertools

from legalizer.lowerings import minmax
from legalizer.site import Site
from legalizer.table import RuleSet
from mir import FloatLiteral, FPClass, Function, Instruction, Predicate

_OF_NAN = ("ord", "uno", "true", "false")
_OF_ORDER = ("olt", "ole", "ogt", "oge", "ult", "ule", "ugt", "uge")
_STEP_LIMIT = 12
_REGISTER_LIMIT = 200  # keeps the work for each compare bounded
_FREE = frozenset({"COPY", "G_CONSTANT", "G_FCONSTANT", "G_FNEG", "G_FABS", "G_BUILD_VECTOR"})
_UNBOUNDED = _FREE.union(
    ("G_FADD", "G_FSUB", "G_FMUL", "G_FMA", "G_BITCAST", "G_TRUNC"),
    ("G_MERGE_VALUES", "G_UNMERGE_VALUES", "G_EXTRACT_VECTOR_ELT"),
)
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
    """Tests of class and of NaN always are. Facts seldom decide how two numbers compare.

    To ask about every compare takes most of a full analysis, so the code's shape is asked first.
    """
    predicate = site.instruction.immediates[0] if site.operation == "G_FCMP" else None
    if not isinstance(predicate, Predicate) or predicate.name in _OF_NAN:
        return True
    function, (left, right) = site.function, site.uses
    if left == right:
        return True
    for value, bound in ((left, right), (right, left)):
        constant = _class_of_constant(function, bound)
        if constant == FPClass.PNORM and _is_any_size(function, value):
            return False
        is_sign_test = constant not in (None, FPClass.PNORM) and predicate.name in _OF_ORDER
        if is_sign_test and _has_a_sign(function, value):
            return True
    return _is_near_its_sources(function, site.uses)


def _class_of_constant(function: Function, register: str) -> FPClass | None:
    source = function.definitions.get(register)
    literal = source.immediates[0] if source and source.opcode == "G_FCONSTANT" else None
    if isinstance(literal, FloatLiteral) and literal.format:
        return literal.format.classify(literal.bits)
    return None


def _is_any_size(function: Function, register: str) -> bool:
    """Whether it is plain arithmetic on an argument or a load."""
    registers = [register]
    for register in itertools.islice(registers, _STEP_LIMIT):
        source = function.definitions.get(register)
        if source is None or source.opcode == "G_LOAD":
            return True
        if source.opcode in _UNBOUNDED and not _is_square(source):
            registers += source.uses[:3]
    return False


def _has_a_sign(function: Function, register: str) -> bool:
    source = function.definitions.get(register)
    return source is not None and (source.opcode == "G_FABS" or _is_square(source))


def _is_square(source: Instruction) -> bool:
    return source.form.opcode in ("G_FMUL", "G_FMA") and source.uses[0] == source.uses[1]


def _is_near_its_sources(function: Function, operands: tuple[str, ...]) -> bool:
    """Whether few operations lie between these and loads, arguments and bounded values."""
    pending, seen, steps = list(operands), set(), 0
    for source in map(function.definitions.get, pending):
        if source is None or source in seen:
            continue
        seen.add(source)
        form = source.form
        if not form.memory and form.operation not in _BOUNDED:
            steps += form.opcode not in _FREE
            if steps > _STEP_LIMIT or len(pending) > _REGISTER_LIMIT:
                return False
            pending += source.uses
    return True


TESTS = "G_FCMP G_IS_FPCLASS"
FOLD_IF_DECIDED = RuleSet().lower(decided_test, is_worth_asking).legal()
