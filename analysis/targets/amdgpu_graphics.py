"""AMDGPU's floating-point operations for shaders: cube maps, limited reciprocals, dot products.

Whatever the mode, each may keep a subnormal or flush it.
"""

from __future__ import annotations

from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.floats import reals
from analysis.floats.reals import Reals
from analysis.floats.rounding import ANY_ROUNDING, to_floats
from analysis.floats.sets import NINF, NZERO, PINF, PZERO, QNAN, Floats
from analysis.rulebook.context import Context
from analysis.rulebook.floats import (
    KEEP_OR_FLUSH,
    any_flushing,
    fact_of,
    finish,
    float_rule,
    floats_of,
    format_of,
    read,
)
from analysis.rulebook.registry import transfer
from mir import FLOAT, HALF

_UNSETTLED_CLAMP = 12  # the generation for which the rule of a clamp assumes least


def _through(op: Context, operation: str, *operands: Fact, detail: object = None) -> Fact:
    """A step on floats of the result's type. It may give a class that the flags rule out."""
    types, flags = (op.type.element,), op.flags - {"nnan", "ninf"}
    formats, count = (op.format,), len(operands)
    context = Context(
        operation, types, types * count, op.env, (), flags, formats, formats * count, detail=detail
    )
    return transfer(context, *operands)[0].common


def _seen(op: Context, x: Fact) -> Floats:
    floats = floats_of(x).flushed(any_flushing(op, x, KEEP_OR_FLUSH))
    return floats.with_either_zero() if "nsz" in op.flags else floats


def _may_reach(x: Floats, y: Floats) -> bool:
    """Whether |x| >= |y| can be true."""
    return bool(x.ranges and y.ranges) and x.absolute().greatest >= y.absolute().least


def _may_fall_short(x: Floats, y: Floats) -> bool:
    return bool(x.nans or y.nans) or x.absolute().least < y.absolute().greatest


@float_rule(*(f"llvm.amdgcn.cube{name}" for name in ("id", "sc", "tc", "ma")))
def cube_map(op: Context, *operands: Fact) -> Fact:
    """The face is that of the axis with the greatest magnitude, z before y before x."""
    format, (x, y, z) = format_of(op), (_seen(op, each) for each in operands)
    is_not_z = _may_fall_short(z, x) or _may_fall_short(z, y)
    # For each axis, whether it can be the one, and for its two faces the coordinates s and t.
    axes = (
        (x, is_not_z and _may_fall_short(y, x), (z.negated(), y.negated()), (z, y.negated())),
        (y, is_not_z and _may_reach(y, x), (x, z), (x, z.negated())),
        (z, _may_reach(z, x) and _may_reach(z, y), (x, y.negated()), (x.negated(), y.negated())),
    )
    result = Floats(format)
    for index, (axis, is_major, *coordinates) in enumerate(axes):
        # A NaN loses every compare, so only x can be one and still be the major axis.
        above = axis.between(~0, format.infinity).with_nans(0 if index else axis.nans)
        for side, major in enumerate((above, axis.between(~format.infinity, ~1))):
            if is_major and not major.is_empty:
                face = to_floats(Reals.integers(2 * index + side, 2 * index + side), format)
                doubled = to_floats(reals.scale_by(Reals.of(major), 1, 1), format)
                s, t = coordinates[side]
                options = {"id": face, "sc": s, "tc": t, "ma": doubled.with_nans(major.nans)}
                result = result.join(options[op.operation[-2:]])
    result = result.flushed(any_flushing(op, operands[0], KEEP_OR_FLUSH))
    return fact_of(result.with_nans(result.nans and result.nans | QNAN))


_LIMITED = {
    "llvm.amdgcn.rsq.clamp": "llvm.amdgcn.rsq",
    "llvm.amdgcn.log.clamp": "llvm.amdgcn.log",
    "llvm.amdgcn.rsq.legacy": "llvm.amdgcn.rsq",
    "llvm.amdgcn.rcp.legacy": "llvm.amdgcn.rcp",
}


@float_rule(*_LIMITED)
def without_infinities(op: Context, x: Fact) -> Fact:
    """In place of an infinity, a `legacy` form gives a zero and a `clamp` the greatest number.

    From gfx8 on, llc makes rsq.clamp of a minimum, which may also give that number for a NaN.
    """
    format, plain = format_of(op), floats_of(_through(op, _LIMITED[op.operation], x))
    greatest = Floats.constant(format, format.infinity - 1)
    result = plain.between(~greatest.least, greatest.least).with_nans(plain.nans)
    if op.operation.endswith("legacy"):
        zeros = NZERO | PZERO if plain.may_be(NINF) else PZERO if plain.may_be(PINF) else 0
        return fact_of(result.join(Floats.of(format, zeros)))
    if plain.may_be(PINF) or (plain.nans and "rsq" in op.operation):
        result = result.join(greatest)
    return fact_of(result.join(greatest.negated()) if plain.may_be(NINF) else result)


def _power_of_two(exponent: int) -> int:
    return (FLOAT.bias + exponent) << FLOAT.fraction_bits


@float_rule("llvm.amdgcn.fdiv.fast")
def fast_division(op: Context, x: Fact, y: Fact) -> Fact | None:
    """s * (x * rcp(y * s)), where s is 2**-32 if |y| is above 2**96, and otherwise 1."""
    if op.format != FLOAT:
        return None
    divisors, limit = floats_of(y), _power_of_two(96)
    result = Fact.bottom(op.width, op.format)
    small = divisors.between(~limit, limit).with_nans(divisors.nans)
    large = divisors.within([(~FLOAT.infinity, ~limit - 1), (limit + 1, FLOAT.infinity)])
    for part, power in ((small, 0), (large, -32)):
        scale = Fact.constant(op.width, _power_of_two(power), FLOAT)
        inverse = _through(op, "llvm.amdgcn.rcp", _through(op, "G_FMUL", fact_of(part), scale))
        result = result.join(_through(op, "G_FMUL", scale, _through(op, "G_FMUL", x, inverse)))
    return result


@float_rule("llvm.amdgcn.fdot2", lanewise=False)
def dot_product_of_halves(op: Context, x: Lanes, y: Lanes, addend: Lanes) -> Fact | None:
    """The products are exact. The order of the sums and their roundings are not documented.

    Nor is it whether every generation heeds the immediate, which asks for a clamp.
    """
    format, operands = format_of(op), (*x, *y, addend.common)
    if (len(x), x.common.format, format) != (2, HALF, FLOAT):
        return None
    if any(each.is_bottom for each in operands):
        return Fact.bottom(op.width, format)
    ways = any_flushing(op, addend.common, KEEP_OR_FLUSH)
    x0, x1, y0, y1, z = (read(op, each, any_flushing(op, each, KEEP_OR_FLUSH)) for each in operands)
    terms = [reals.multiply(x0, y0), reals.multiply(x1, y1), z]

    def total(a: Reals, b: Reals) -> Floats:
        return to_floats(reals.add(a, b, reals.BOTH), format, ANY_ROUNDING, ways)

    result = total(reals.add(terms[0], terms[1], reals.BOTH), z)
    for index, last in enumerate(terms):
        first = total(*terms[:index], *terms[index + 1 :])
        result = result.join(total(Reals.of(first)._replace(invalid=bool(first.nans)), last))
    plain = finish(op, result, *operands)
    if not op.immediates[0].value:
        return plain
    return plain.join(_through(op, "G_AMDGPU_CLAMP", plain, detail=_UNSETTLED_CLAMP))
