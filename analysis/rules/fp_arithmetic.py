"""The correctly rounded operations: each reads its operands, computes exactly, and rounds once."""

from __future__ import annotations

import functools
from collections.abc import Callable

from analysis.domains.domain import CACHE_SIZE
from analysis.domains.fact import Fact
from analysis.floats import reals
from analysis.floats.reals import Reals
from analysis.floats.rounding import (
    DOWNWARD,
    NEAREST_EVEN,
    TOWARD_ZERO,
    UPWARD,
    before_rounding,
    to_floats,
    to_nearby_floats,
)
from analysis.rulebook.context import Context
from analysis.rulebook.floats import (
    KEEP_OR_FLUSH,
    any_flushing,
    anything,
    fact_of,
    finish,
    float_rule,
    floats_of,
    format_of,
    inputs_of,
    read,
    rounded,
    rounding_of,
)
from analysis.rules.fp_convert import TO_WHOLE_NUMBER
from mir import HALF, Flush, FPClass

# With one of these flags the result may be that of quite another computation.
_INEXACT = frozenset({"afn", "reassoc"})
_UNIT_HALVES = Fact.constant(16, 0x3C00, HALF).join(Fact.constant(16, 0xBC00, HALF))
_FUSED_ROOT_ULPS = 2


def _combine(
    op: Context,
    x: Fact,
    y: Fact,
    binary: Callable[[Reals, Reals], Reals],
    diagonal: Callable[[Reals], Reals],
    ways: tuple[Flush, ...] | None = None,
) -> Reals:
    """`binary` of the first two operands, or `diagonal` of one if they are the same value."""
    ways = ways or inputs_of(op, x)
    if not op.same(0, 1):
        return binary(read(op, x, ways), read(op, y, ways))
    result = diagonal(read(op, x, ways))
    # One use of a subnormal may be flushed and the other kept, and nsz may flip one zero alone.
    if len(ways) > 1 or "nsz" in op.flags:
        for part in (FPClass.SUB, FPClass.ZERO):
            small = read(op, x.meet(part), ways)
            result = result.join(binary(small, small))
    return result


def _sum(op: Context, x: Fact, y: Fact, sign: Callable[[Reals], Reals]) -> Fact:
    cancelled = rounding_of(op).cancelled
    if "reassoc" in op.flags:
        return anything(op, x, y)
    if "contract" in op.flags:
        # Fused with the multiply that made it, an operand is never rounded or flushed.
        left, right = (before_rounding(floats_of(v).flushed(any_flushing(op, v))) for v in (x, y))
        exact = reals.add(left, sign(right), cancelled)
    else:
        exact = _combine(
            op,
            x,
            y,
            lambda left, right: reals.add(left, sign(right), cancelled),
            lambda v: (
                reals.cancel(v, cancelled) if sign is reals.negate else reals.scale_by(v, 1, 1)
            ),
        )
    return finish(op, rounded(op, exact), x, y)


@float_rule("G_FADD", "G_STRICT_FADD")
def fadd(op: Context, x: Fact, y: Fact) -> Fact:
    return _sum(op, x, y, lambda value: value)


@float_rule("G_FSUB", "G_STRICT_FSUB")
def fsub(op: Context, x: Fact, y: Fact, *again: Fact) -> Fact:
    """If an operand comes again, the other is what the immediate's opcode rounds it to."""
    result = _sum(op, x, y, reals.negate)
    # Fused with the product that made x, the difference would see other digits than were rounded.
    if not again or not op.flags.isdisjoint(("contract", "reassoc")):
        return result
    if not op.same(0, 2) and not op.same(1, 2):
        return result
    (number,), differences = again, floats_of(result)
    bounds = _rounding_errors(op, number)
    if not op.same(0, 2):
        bounds = [(~last, ~first) for first, last in bounds]
    # Equal numbers differ by +0. If only the rounding has flushed a number, it stays as it is.
    format = format_of(op)
    tiny = format.fraction_mask
    small = (~tiny, tiny) if op.env.denormals(format).may_flush else (0, 0)
    nans = differences.nans if number.may_be(FPClass.NAN | FPClass.INF) else 0
    return result.meet(fact_of(differences.within([*bounds, small]).with_nans(nans)))


def _rounding_errors(op: Context, x: Fact) -> list[tuple[int, int]]:
    """The ranks between which `x - whole(x)` lies, if it is not zero."""
    format, direction = format_of(op), TO_WHOLE_NUMBER[str(op.immediates[0])]
    one, half = (power << format.fraction_bits for power in (format.bias, format.bias - 1))
    if direction not in (DOWNWARD, UPWARD, TOWARD_ZERO):
        return [(~half, ~1), (1, half)]
    # Towards zero the difference is exact. Away from zero, that of a tiny number rounds to 1.
    bounds = []
    if x.may_be(FPClass.PSUB | FPClass.PNORM):
        bounds.append((~one, ~1) if direction == UPWARD else (1, one - 1))
    if x.may_be(FPClass.NSUB | FPClass.NNORM):
        bounds.append((1, one) if direction == DOWNWARD else (~(one - 1), ~1))
    return bounds


@functools.lru_cache(CACHE_SIZE)
def _product(op: Context, x: Fact, y: Fact, ways: tuple[Flush, ...] | None = None) -> Reals:
    # Cached because a polynomial adds many different constants to much the same product.
    return _combine(op, x, y, reals.multiply, reals.square, ways)


@float_rule("G_FMUL", "G_STRICT_FMUL")
def fmul(op: Context, x: Fact, y: Fact) -> Fact:
    if "reassoc" in op.flags:
        return anything(op, x, y)
    return finish(op, rounded(op, _product(op, x, y)), x, y)


@float_rule("G_FMA", "G_STRICT_FMA")
def fma(op: Context, x: Fact, y: Fact, z: Fact) -> Fact:
    if "reassoc" in op.flags:
        return anything(op, x, y, z)
    exact = reals.add(_product(op, x, y), read(op, z), rounding_of(op).cancelled)
    return finish(op, rounded(op, exact), x, y, z)


@float_rule("G_FMAD")
def fmad(op: Context, x: Fact, y: Fact, z: Fact) -> Fact:
    """The product may be rounded or not, and anything may be flushed whatever the mode."""
    if "reassoc" in op.flags:
        return anything(op, x, y, z)
    format, ways = format_of(op), any_flushing(op, x, KEEP_OR_FLUSH)
    product = _product(op, x, y, ways)
    product = product.join(Reals.of(to_floats(product, format, NEAREST_EVEN, ways)))
    exact = reals.add(product, read(op, z, ways))
    return finish(op, to_floats(exact, format, NEAREST_EVEN, ways), x, y, z)


@float_rule("G_FDIV", "G_STRICT_FDIV")
def fdiv(op: Context, x: Fact, y: Fact) -> Fact:
    if not _INEXACT.isdisjoint(op.flags):
        return anything(op, x, y)
    exact = _combine(op, x, y, reals.divide, reals.divide_by_itself)
    if "arcp" in op.flags:
        # x * (1 / y), whose reciprocal may overflow or underflow where the quotient would not.
        reciprocal = rounded(op, reals.reciprocal(read(op, y))).flushed(any_flushing(op, y))
        exact = exact.join(reals.multiply(read(op, x), Reals.of(reciprocal)))
    result = rounded(op, exact)
    if "contract" in op.flags and op.format == HALF:
        # Fused with a square root, 1 / y is one reciprocal root, which is rounded once.
        fused = reals.divide(read(op, x.meet(_UNIT_HALVES)), read(op, y))
        result = result.join(
            to_nearby_floats(fused, HALF, _FUSED_ROOT_ULPS).flushed(any_flushing(op, y))
        )
    return finish(op, result, x, y)


@float_rule("G_FREM", "G_STRICT_FREM")
def frem(op: Context, x: Fact, y: Fact) -> Fact:
    if "afn" in op.flags:
        return anything(op, x, y)
    exact = _combine(op, x, y, reals.remainder, reals.remainder_by_itself)
    return finish(op, rounded(op, exact), x, y)


@float_rule("G_FSQRT", "G_STRICT_FSQRT")
def fsqrt(op: Context, x: Fact) -> Fact:
    if "afn" in op.flags:
        return anything(op, x)
    return finish(op, rounded(op, reals.square_root(read(op, x))), x)


@float_rule("G_FLDEXP", "G_STRICT_FLDEXP", reads=1)
def fldexp(op: Context, x: Fact, power: Fact) -> Fact:
    return finish(op, rounded(op, reals.scale_by(read(op, x), power.smin, power.smax)), x)


@float_rule("G_FCANONICALIZE")
def fcanonicalize(op: Context, x: Fact) -> Fact:
    mode = op.env.denormals(format_of(x))
    numbers = floats_of(x).with_nans(0).flushed(mode.inputs).flushed(mode.outputs)
    return finish(op, numbers, x, quiets=op.env.canonicalize_quiets)
