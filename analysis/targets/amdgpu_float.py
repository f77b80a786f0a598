"""AMDGPU's floating-point opcodes and intrinsics.

Where generations differ or the hardware is undocumented, a rule allows every behaviour: above
all, these instructions may flush a subnormal whatever the mode says, or keep it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.floats import functions, order, reals
from analysis.floats.order import PREDICATES, Given
from analysis.floats.reals import MINUS, ONE, PLUS, Reals
from analysis.floats.rounding import (
    NEAREST_EVEN,
    TOWARD_ZERO,
    to_floats,
    to_nearby_floats,
)
from analysis.floats.sets import NAN, NZERO, PZERO, QNAN, SNAN, Floats
from analysis.rulebook.composing import bits_of, resized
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
    narrowed,
    read,
    rounded,
)
from analysis.rulebook.registry import rule
from analysis.rules.fp_arithmetic import fmad
from analysis.rules.fp_compare import candidates, ieee_family, is_in_classes
from analysis.rules.fp_convert import exponents, integers_in
from analysis.rules.fp_library import LIBRARY_ULPS, at_most_one, log_error
from mir import DOUBLE, FPClass, Function, Instruction

_DOUBLE_ULPS = 1 << 29  # the double forms of rcp, rsq and sqrt are only as good as the float ones


def _generation(function: Function, instruction: Instruction) -> int | None:
    return function.target.generation


def _read(op: Context, x: Fact) -> Reals:
    return read(op, x, any_flushing(op, x, KEEP_OR_FLUSH))


def _finish(op: Context, result: Floats, *operands: Fact) -> Fact:
    return finish(op, result.flushed(any_flushing(op, operands[0], KEEP_OR_FLUSH)), *operands)


@float_rule("G_AMDGPU_FMIN_LEGACY", "G_AMDGPU_FMAX_LEGACY")
def legacy_extremum(op: Context, a: Fact, b: Fact) -> Fact:
    """`a < b ? a : b`, or the same with `>`. A NaN in b comes out as it is, even a signaling one.

    Operands that compare equal, such as the two zeros, may give either.
    """
    first, second = ("ole", "ule") if "MIN" in op.operation else ("oge", "uge")
    ways = any_flushing(op, a)
    result = Fact.bottom(op.width, op.format)
    for x, predicate, y in ((a, first, b), (b, second, a)):
        chosen = order.satisfying(floats_of(x), PREDICATES[predicate], floats_of(y), ways)
        result = result.join(narrowed(x, chosen))
        result = result.join(fact_of(chosen.with_nans(0).flushed(ways)))
    return result


@float_rule("G_AMDGPU_FMED3", "llvm.amdgcn.fmed3")
def median(op: Context, *operands: Fact) -> Fact:
    """The median of three numbers; given a NaN, min(min(a, b), c).

    AMD's pseudocode drops the first operand that equals the greatest, which may be -0 for +0.
    """
    family = ieee_family(op.env)
    # gfx12 takes a signaling NaN for a quiet one, and returns the other operand.
    family = family._replace(given_snan=Given(True, family.given_snan.nans))
    sets = [candidates(op, operand) for operand in operands]
    result = Floats(format_of(op))
    for index, x in enumerate(sets):
        y, z = sets[:index] + sets[index + 1 :]
        if y.ranges and z.ranges:
            result = result.join(x.between(y.least, z.greatest))
            result = result.join(x.between(z.least, y.greatest))
            if (y.may_be(NZERO) and z.least < 0) or (z.may_be(NZERO) and y.least < 0):
                result = result.join(x.between(0, 0))
        if x.nans:
            a, b, c = (
                Floats(x.format, nans=x.nans) if at == index else sets[at] for at in range(3)
            )
            result = result.join(order.minimum(order.minimum(a, b, family), c, family))
    return fact_of(result)


@float_rule("G_AMDGPU_CLAMP", inspect=_generation)
def clamp(op: Context, x: Fact) -> Fact:
    """x held between 0 and 1. Whether -0 keeps its sign is unsettled."""
    format, floats = format_of(op), candidates(op, x)
    zero, one = Floats.constant(format, 0), to_floats(ONE, format)
    result = floats.between(~0, one.least)
    # gfx12 has no dx10-clamp bit, and what it makes of a NaN is unsettled.
    unsettled = (op.detail or 0) >= 12
    zeroes_nan = op.env.mode.dx10_clamp
    if floats.may_be(FPClass.NEGATIVE) or (floats.nans and (zeroes_nan or unsettled)):
        result = result.join(zero)
    if floats.ranges and floats.greatest > one.least:
        result = result.join(one)
    if floats.nans and (unsettled or not zeroes_nan):
        result = result.with_nans(floats.nans | QNAN)
    return fact_of(result)


@float_rule(*(f"G_AMDGPU_CVT_F32_UBYTE{index}" for index in range(4)), reads=0)
def byte_to_float(op: Context, x: Fact) -> Fact:
    byte = bits_of(resized(x, 32), 8 * int(op.operation[-1]), 8)
    return fact_of(rounded(op, integers_in(byte, signed=False)))


_APPROXIMATIONS: dict[str, Callable[[Reals], Reals]] = {
    "llvm.amdgcn.rcp": reals.reciprocal,
    "G_AMDGPU_RCP_IFLAG": reals.reciprocal,
    "llvm.amdgcn.rsq": reals.reciprocal_square_root,
    "llvm.amdgcn.sqrt": reals.square_root,
    "llvm.amdgcn.exp2": functools.partial(functions.exp, base=functions.BASE_2),
}


@float_rule(*_APPROXIMATIONS, "llvm.amdgcn.log")
def approximation(op: Context, x: Fact) -> Fact:
    logarithm = functools.partial(functions.log, base=functions.BASE_2, error=log_error(op))
    value = _APPROXIMATIONS.get(op.operation, logarithm)(_read(op, x))
    ulps = _DOUBLE_ULPS if op.format == DOUBLE else LIBRARY_ULPS
    return _finish(op, to_nearby_floats(value, format_of(op), ulps), x)


@float_rule("llvm.amdgcn.sin", "llvm.amdgcn.cos")
def sine_of_turns(op: Context, x: Fact) -> Fact:
    """Generations differ on large arguments, but all give a value from -1 to 1."""
    finite = FPClass.FINITE if x.may_be(FPClass.FINITE) else FPClass.NONE
    nans = QNAN if x.may_be(FPClass.INF) else 0
    return finish(op, at_most_one(Floats.of(format_of(op), int(finite) | nans)), x)


@float_rule("llvm.amdgcn.fract", inspect=_generation)
def fract(op: Context, x: Fact) -> Fact:
    """x - floor(x), held below 1, and NaN for an infinity. gfx6 and gfx7 get both limits wrong."""
    is_old = op.detail in (6, 7)
    if is_old and x.may_be(FPClass.INF):
        return anything(op, x)
    format, value = format_of(op), _read(op, x)
    fraction = reals.remainder(value, ONE)
    above_floor = reals.add(fraction.with_signs(MINUS)._replace(zeros=0), ONE)
    exact = fraction.with_signs(PLUS).join(above_floor)._replace(zeros=PLUS * bool(fraction.zeros))
    floats = to_floats(exact, format, NEAREST_EVEN).join(to_floats(exact, format, TOWARD_ZERO))
    greatest = to_floats(ONE, format).least - (not is_old)
    return _finish(op, floats.between(0, greatest).with_nans(floats.nans), x)


@float_rule("llvm.amdgcn.frexp.mant", inspect=_generation)
def frexp_mantissa(op: Context, x: Fact) -> Fact:
    """As C's frexp, except that gfx6 mishandles an infinity."""
    if op.detail == 6 and x.may_be(FPClass.INF):
        return anything(op, x)
    return finish(op, to_floats(reals.significand(_read(op, x)), format_of(op)), x)


@float_rule("llvm.amdgcn.frexp.exp", writes=False, inspect=_generation)
def frexp_exponent(op: Context, x: Fact) -> Fact | None:
    """An infinity or a NaN gives 0, except on gfx6."""
    finite = exponents(_read(op, x), op.width)
    if not x.may_be(NAN | FPClass.INF):
        return finite
    return None if op.detail == 6 else finite.join(Fact.constant(op.width, 0))


@float_rule("llvm.amdgcn.fmul.legacy", "llvm.amdgcn.fma.legacy")
def legacy_multiply(op: Context, x: Fact, y: Fact, *addend: Fact) -> Fact:
    """A zero of either sign times anything, even an infinity or a NaN, is +0.

    LLVM's folder then adds the addend, while AMD's pseudocode returns it as it is.
    """
    left, right = _read(op, x), _read(op, y)
    exact = reals.multiply(left._replace(zeros=0), right._replace(zeros=0))
    exact = exact._replace(zeros=PLUS if left.zeros or right.zeros else 0)
    if addend:
        exact = reals.add(exact, _read(op, addend[0]))
    result = to_floats(exact, format_of(op), outputs=any_flushing(op, x, KEEP_OR_FLUSH))
    # Once the addend makes the result a NaN, it may be any of those that went in.
    is_nan_anyway = any(z.may_be(FPClass.NAN) for z in addend)
    spreading = [a for a, b in ((x, y), (y, x)) if is_nan_anyway or b.may_be(~(NZERO | PZERO))]
    finished = finish(op, result, *spreading, *addend)
    if addend and (left.zeros or right.zeros):
        untouched = floats_of(addend[0]).flushed(any_flushing(op, x, KEEP_OR_FLUSH))
        return finished.join(fact_of(untouched))
    return finished


# G_FMAD may flush whatever the mode, which covers the intrinsic that always does.
float_rule("llvm.amdgcn.fmad.ftz")(fmad)


@float_rule("llvm.amdgcn.div.scale")
def scale_for_division(op: Context, numerator: Fact, denominator: Fact) -> Fact:
    """The scaling is undocumented, and before gfx12 an operand comes through unquieted."""
    unknown = Floats.of(format_of(op), int(FPClass.ALL) & ~SNAN)
    return finish(op, unknown, numerator, denominator, quiets=False)


@float_rule("llvm.amdgcn.div.fmas", "llvm.amdgcn.div.fixup", reads=3)
def step_of_division(op: Context, a: Fact, b: Fact, c: Fact, *flag: Fact) -> Fact:
    return anything(op, a, b, c)


@float_rule("llvm.amdgcn.trig.preop", reads=1)
def slice_of_two_over_pi(op: Context, x: Fact, segment: Fact) -> Fact:
    nans = QNAN if x.may_be(FPClass.INF) else 0
    return finish(op, Floats.of(format_of(op), int(FPClass.POSITIVE) | nans), x)


@float_rule("llvm.amdgcn.cvt.pkrtz", lanewise=False)
def pack_toward_zero(op: Context, *operands: Lanes) -> Lanes | None:
    if op.type.lanes != len(operands):
        return None
    halves = []
    for x in (operand.common for operand in operands):
        floats = rounded(op, _read(op, x), TOWARD_ZERO).flushed(KEEP_OR_FLUSH)
        halves.append(finish(op, floats, x))
    return Lanes.of(halves)


@rule("llvm.amdgcn.class")
def class_test(op: Context, x: Fact, mask: Fact) -> Fact:
    return op.boolean(is_in_classes(x, mask.bits.one, mask.bits.umax), is_float=True)
