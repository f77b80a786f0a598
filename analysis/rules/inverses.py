"""Rules that run backwards: what is left of the operands once more is known of the result.

They carry a select's or a branch's condition down to the values that it tests. A scalar that a
condition has narrowed is no poison, so it has kept the promises of its flags.
"""

from __future__ import annotations

from analysis.algebra import compare
from analysis.algebra.bounds import by_sign, union, within
from analysis.algebra.compare import assume_truth
from analysis.algebra.masks import kept_classes
from analysis.domains.fact import Fact
from analysis.domains.intervals import Interval
from analysis.domains.known_bits import KnownBits
from analysis.rulebook.composing import apply
from analysis.rulebook.context import Context
from analysis.rulebook.registry import inverse
from analysis.rules import fp_signs
from analysis.rules.comparison import FIRST_WINS
from analysis.rules.fp_compare import assume_fcmp
from mir import FPClass


def _outcome(result: Fact) -> bool | None:
    """In all boolean contents, the lowest bit tells."""
    return True if result.bits.one & 1 else False if result.bits.zero & 1 else None


@inverse("G_ICMP")
def integer_compare(op: Context, result: Fact, lhs: Fact, rhs: Fact) -> tuple[Fact, Fact]:
    outcome, predicate = _outcome(result), op.immediates[0].name
    if outcome is None:
        return lhs, rhs
    return compare.assume(predicate if outcome else compare.INVERSE[predicate], lhs, rhs)


@inverse("G_FCMP")
def float_compare(op: Context, result: Fact, lhs: Fact, rhs: Fact) -> tuple[Fact, Fact]:
    outcome = _outcome(result)
    return (lhs, rhs) if outcome is None else assume_fcmp(op, outcome, lhs, rhs)


@inverse("G_IS_FPCLASS")
def class_test(op: Context, result: Fact, source: Fact) -> tuple[Fact]:
    return (_tested(result, source, KnownBits.constant(10, op.immediates[0].value)),)


@inverse("llvm.amdgcn.class")
def class_test_by_register(
    op: Context, result: Fact, source: Fact, mask: Fact
) -> tuple[Fact, Fact]:
    return _tested(result, source, mask.bits.resize(10)), mask


def _tested(result: Fact, source: Fact, mask: KnownBits) -> Fact:
    outcome = _outcome(result)
    return source if outcome is None else source.without(mask.zero if outcome else mask.one)


@inverse("COPY", "G_BITCAST", "G_CONSTANT_FOLD_BARRIER", "G_ASSERT_ZEXT", "G_ASSERT_SEXT")
def copy(op: Context, result: Fact, source: Fact) -> tuple[Fact]:
    return (source.meet(result) if source.width == result.width else source,)


@inverse("G_FREEZE")
def freeze(op: Context, result: Fact, source: Fact) -> tuple[Fact]:
    return (source if source.may_be_poison else source.meet(result),)


@inverse("G_ZEXT", "G_SEXT", "G_ANYEXT")
def extend(op: Context, result: Fact, source: Fact) -> tuple[Fact]:
    if _may_be_unused_poison(op):
        return (source.meet(result.bits.trunc(source.width)),)
    if op.operation != "G_ANYEXT":
        signed = op.operation == "G_SEXT"
        result = within(result, Interval.of_type(source.width, signed), signed)
    return (source.meet(apply("G_TRUNC", result, width=source.width)),)


@inverse("G_TRUNC")
def truncate(op: Context, result: Fact, source: Fact) -> tuple[Fact]:
    for signed, extension in ((False, "G_ZEXT"), (True, "G_SEXT")):
        if Interval.of_type(op.width, signed).covers(Interval.of(source, signed)):
            source = source.meet(apply(extension, result, width=source.width))
    return (source.meet(result.bits.anyext(source.width)),)


@inverse("G_ADD")
def add(op: Context, result: Fact, lhs: Fact, rhs: Fact) -> tuple[Fact, Fact]:
    if _may_be_unused_poison(op):
        return lhs, rhs
    return lhs.meet(apply("G_SUB", result, rhs)), rhs.meet(apply("G_SUB", result, lhs))


@inverse("G_SUB")
def subtract(op: Context, result: Fact, lhs: Fact, rhs: Fact) -> tuple[Fact, Fact]:
    if _may_be_unused_poison(op):
        return lhs, rhs
    return lhs.meet(apply("G_ADD", result, rhs)), rhs.meet(apply("G_SUB", lhs, result))


@inverse("G_UMIN", "G_UMAX", "G_SMIN", "G_SMAX")
def extremum(op: Context, result: Fact, lhs: Fact, rhs: Fact) -> tuple[Fact, Fact]:
    predicate = FIRST_WINS[op.operation]
    return compare.assume(predicate, result, lhs)[1], compare.assume(predicate, result, rhs)[1]


@inverse("G_ABS")
def integer_absolute(op: Context, result: Fact, source: Fact) -> tuple[Fact]:
    negated = apply("G_SUB", Fact.constant(op.width, 0), result)
    return (source.meet(result).join(source.meet(negated)),)


@inverse("G_FNEG")
def negate(op: Context, result: Fact, source: Fact) -> tuple[Fact]:
    if not source.format or "nsz" in op.flags:
        return (source,)
    return (source.meet(fp_signs.negated(result)),)


@inverse("G_FABS")
def absolute(op: Context, result: Fact, source: Fact) -> tuple[Fact]:
    if not source.format:
        return (source,)
    return (_sharing(source, result, source.bits.mask >> 1),)


@inverse("G_AND")
def bitwise_and(op: Context, result: Fact, lhs: Fact, rhs: Fact) -> tuple[Fact, Fact]:
    # Clearing bits never makes a number larger.
    above = Fact.between(op.width, result.umin, result.bits.mask)
    above = above.meet(KnownBits(op.width, one=result.bits.one))
    left, right = _sharing(lhs, result, rhs.bits.one), _sharing(rhs, result, lhs.bits.one)
    return left.meet(above), right.meet(above)


@inverse("G_OR")
def bitwise_or(op: Context, result: Fact, lhs: Fact, rhs: Fact) -> tuple[Fact, Fact]:
    greatest = result.bits.mask if _may_be_unused_poison(op) else result.umax
    below = Fact.between(op.width, 0, greatest).meet(KnownBits(op.width, zero=result.bits.zero))
    left, right = _sharing(lhs, result, rhs.bits.zero), _sharing(rhs, result, lhs.bits.zero)
    return left.meet(below), right.meet(below)


@inverse("G_XOR")
def bitwise_xor(op: Context, result: Fact, lhs: Fact, rhs: Fact) -> tuple[Fact, Fact]:
    return lhs.meet(apply("G_XOR", result, rhs)), rhs.meet(apply("G_XOR", result, lhs))


def _sharing(source: Fact, result: Fact, shared: int) -> Fact:
    """What is left of `source`, given that it agrees with `result` on some bits."""
    bits = result.bits
    if not ~shared & (bits.mask >> 1):  # all but perhaps the sign
        source = source.meet(result).join(source.meet(fp_signs.negated(result)))
    classes = kept_classes(result, shared) if source.format == result.format else FPClass.ALL
    return source.meet(KnownBits(bits.width, bits.zero & shared, bits.one & shared)).meet(classes)


@inverse("G_SELECT")
def select(
    op: Context, result: Fact, test: Fact, if_true: Fact, if_false: Fact
) -> tuple[Fact, ...]:
    # `a && b` and `a || b` are written as selects, so that b's poison counts only if b does.
    if "nsz" not in op.flags:
        if if_false.meet(result).is_bottom:
            return assume_truth(test, True), if_true.meet(result), if_false
        if if_true.meet(result).is_bottom:
            return assume_truth(test, False), if_true, if_false.meet(result)
    return test, if_true, if_false


def _may_be_unused_poison(op: Context) -> bool:
    """A condition may speak of some lanes only. The others' facts may rest on a broken flag."""
    return op.type.is_vector and bool(op.flags)


@inverse("G_SHL", "G_LSHR", "G_ASHR")
def shift(op: Context, result: Fact, source: Fact, amount: Fact) -> tuple[Fact, Fact]:
    distance, (zero, one) = amount.value, (result.bits.zero, result.bits.one)
    if distance is None or distance >= op.width or _may_be_unused_poison(op):
        return source, amount
    if op.operation == "G_SHL":
        return source.meet(KnownBits(op.width, zero >> distance, one >> distance)), amount
    signed, mask = op.operation == "G_ASHR", source.bits.mask
    parts = (Interval.of(part, signed) for part in by_sign(result))
    ends = (Interval(low << distance, ((high + 1) << distance) - 1) for low, high in parts)
    source = source.meet(union(op.width, (within(source, each, signed) for each in ends)))
    shifted = KnownBits(op.width, (zero << distance) & mask, (one << distance) & mask)
    return source.meet(shifted), amount


@inverse("G_FMA", "G_FMUL", "G_FDIV", "G_FSQRT", "G_FCANONICALIZE")
def spreads_nan(op: Context, result: Fact, *operands: Fact) -> tuple[Fact, ...]:
    """A NaN operand gives a NaN, unless a flag lets the result be that of another computation."""
    is_rewritable = not op.flags.isdisjoint(("afn", "reassoc"))
    if not op.format or not result.never_nan or is_rewritable or _may_be_unused_poison(op):
        return operands
    return tuple(operand.without(FPClass.NAN) for operand in operands)
