"""AMDGPU's arithmetic opcodes and intrinsics. What is unsettled in hardware is a choice."""

from __future__ import annotations

import functools

from mir import softfloat as sf
from mir.environment import DenormalMode, Flush
from mir.floats import FLOAT, FloatFormat
from mir.interpreter.floating import any_nan, flush, made_nan
from mir.interpreter.opcodes.approximate import Exact, approximately, growing_or_fading
from mir.interpreter.opcodes.floats import holds
from mir.interpreter.opcodes.integer import trailing_zeros
from mir.interpreter.opcodes.minmax import flushed_or_not
from mir.interpreter.operation import Operation
from mir.interpreter.registry import Kind, Nans, define, float_semantics, never_flushed, semantics
from mir.interpreter.values import Lane, Value, ones, signed
from mir.softfloat import Rounding

ALWAYS_FLUSHED = DenormalMode((Flush.SIGNED_ZERO,), (Flush.SIGNED_ZERO,))


@float_semantics(
    "G_AMDGPU_FMIN_LEGACY", "G_AMDGPU_FMAX_LEGACY", nans=Nans.KERNEL, denormals=flushed_or_not
)
def legacy_extreme(op: Operation, a: int, b: int) -> int:
    if op.name == "G_AMDGPU_FMIN_LEGACY":
        return a if holds("olt", op.format, a, b) else b
    # Accounts of the max differ on whether a tie, such as two zeros, goes to `a`.
    return op.pick(*(a if holds(order, op.format, a, b) else b for order in ("ogt", "oge")))


def _hardware_min(format: FloatFormat, a: int, b: int, *, signals: bool) -> int:
    numbers = [bits for bits in (a, b) if not sf.is_nan(format, bits)]
    if not numbers or (signals and (sf.is_snan(format, a) or sf.is_snan(format, b))):
        return sf.propagate_nan(format, a, b)
    return min(numbers, key=functools.partial(sf.rank, format))


@float_semantics(
    "G_AMDGPU_FMED3", "llvm.amdgcn.fmed3", nans=Nans.CANONICAL, denormals=flushed_or_not
)
def median(op: Operation, a: int, b: int, c: int) -> int:
    format = op.format
    if not any(sf.is_nan(format, bits) for bits in (a, b, c)):
        by_rank = functools.partial(sf.rank, format)
        _, middle, greatest = sorted((a, b, c), key=by_rank)
        # AMD's pseudocode drops the first operand that equals the greatest, which may be -0 for +0.
        rest = [a, b, c]
        rest.remove(next(bits for bits in rest if holds("oeq", format, bits, greatest)))
        return op.pick(max(rest, key=by_rank), middle)

    def least(signals: bool) -> int:
        first = _hardware_min(format, a, b, signals=signals)
        return _hardware_min(format, first, c, signals=signals)

    ieee = op.env.mode.ieee
    return op.pick(least(False), least(ieee)) if op.generation >= 12 else least(ieee)


@float_semantics("G_AMDGPU_CLAMP", nans=Nans.KERNEL, denormals=flushed_or_not)
def clamp(op: Operation, a: int) -> int:
    format = op.format
    if sf.is_nan(format, a):
        if op.generation >= 12:
            return any_nan(op, format, 0, a)
        return 0 if op.env.mode.dx10_clamp else any_nan(op, format, a)
    if a == format.sign_bit:
        return op.pick(0, a)
    return 0 if a & format.sign_bit else min(a, sf.one(format))


@float_semantics(*(f"G_AMDGPU_CVT_F32_UBYTE{byte}" for byte in range(4)), signature="i->f")
def byte_to_float(op: Operation, a: int) -> int:
    return sf.from_int(op.format, a >> 8 * int(op.name[-1]) & 0xFF)


def reciprocal(format: FloatFormat, a: int, rounding: Rounding = Rounding.NEAREST_EVEN) -> int:
    return sf.divide(format, sf.one(format), a, rounding)


_APPROXIMATIONS: dict[str, Exact] = {
    "llvm.amdgcn.rcp": reciprocal,
    "llvm.amdgcn.rsq": sf.rsqrt,
    "llvm.amdgcn.sqrt": sf.sqrt,
    "llvm.amdgcn.log": sf.log2,
    "llvm.amdgcn.exp2": sf.exp2,
}
_JUST_UNDER_2_TO_32 = 0x4F7FFFFE
_ULPS = {"half": 0.51, "double": 1 << 29}


def _no_float_denormals(op: Operation, format: FloatFormat) -> DenormalMode:
    return ALWAYS_FLUSHED if format == FLOAT else op.env.denormals(format)


@float_semantics(*_APPROXIMATIONS, denormals=_no_float_denormals)
def approximation(op: Operation, a: int) -> int:
    exact, ulps = _APPROXIMATIONS[op.name], _ULPS.get(op.format.name, 1)
    if exact is sf.exp2:  # llc selects it for G_FEXP2, so it must keep to that one's side of 1
        return growing_or_fading(op, exact, a, grows=not a & op.format.sign_bit, ulps=ulps)
    return approximately(op, exact, a, ulps=ulps)


@float_semantics("G_AMDGPU_RCP_IFLAG", denormals=_no_float_denormals)
def reciprocal_for_division(op: Operation, a: int) -> int:
    """Within 1 ulp, but never so high that llc's integer division overestimates 2**32 / y."""
    format = op.format
    nearest = reciprocal(format, a)
    size, inverse = sf.magnitude(format, a), sf.magnitude(format, nearest)  # the sign is no matter
    most = inverse if format == FLOAT and _overestimates(size, inverse + 1) else None
    return approximately(op, reciprocal, a, ulps=1, most=most)


def _overestimates(divisor: int, inverse: int) -> bool:
    """Whether the first estimate is too high for an integer that converts to `divisor`."""
    if not sf.one(FLOAT) <= divisor <= sf.from_int(FLOAT, 2**32):
        return False
    here, above = (sf.to_int(FLOAT, bits) or 0 for bits in (divisor, divisor + 1))
    halfway = (here + above) // 2
    integers = [y for y in (halfway, halfway - 1) if sf.from_int(FLOAT, y) == divisor]
    estimate = sf.to_int(FLOAT, sf.multiply(FLOAT, inverse, _JUST_UNDER_2_TO_32)) or 0
    return any(estimate * y >= 2**32 for y in integers)


@float_semantics("llvm.amdgcn.sin", "llvm.amdgcn.cos")
def of_turns(op: Operation, a: int) -> int:
    format = op.format
    exact = functools.partial(sf.sin if op.name.endswith("sin") else sf.cos, turns=True)
    result = approximately(op, exact, a, most=sf.one(format))
    if sf.is_zero(format, result) and not sf.is_zero(format, a):
        return op.pick(result, result ^ format.sign_bit)
    if sf.from_int(format, 256) < sf.magnitude(format, a) < format.infinity:
        return op.pick(result, exact(format, 0))  # older GPUs give up out here
    return result


@float_semantics("llvm.amdgcn.fract")
def fraction(op: Operation, a: int) -> int:
    format = op.format
    rest = sf.subtract(format, a, sf.round_to_integral(format, a, Rounding.DOWNWARD))
    capped = rest if sf.is_nan(format, rest) else min(rest, sf.one(format) - 1)
    if op.generation in (6, 7):
        return op.pick(capped, 0 if sf.is_inf(format, a) else rest)
    return capped


@float_semantics("llvm.amdgcn.frexp.mant")
def mantissa(op: Operation, a: int) -> int:
    if op.generation == 6 and sf.is_inf(op.format, a):
        return op.pick(a, op.format.quiet_nan)  # llc guards this case on gfx6
    return sf.frexp(op.format, a)[0]


@float_semantics("llvm.amdgcn.frexp.exp", signature="f->i")
def exponent(op: Operation, a: int) -> int:
    return sf.frexp(op.source_format, a)[1]


def _has_zero_factor(op: Operation, a: int, b: int) -> bool:
    return sf.is_zero(op.format, a) or sf.is_zero(op.format, b)


@float_semantics("llvm.amdgcn.fmul.legacy")
def legacy_product(op: Operation, a: int, b: int) -> int:
    return 0 if _has_zero_factor(op, a, b) else sf.multiply(op.format, a, b)


@float_semantics("llvm.amdgcn.fma.legacy", nans=Nans.KERNEL)
def legacy_multiply_add(op: Operation, a: int, b: int, c: int) -> int:
    """Given a zero factor, AMD's pseudocode returns the addend as it is, and LLVM adds +0 to it."""
    format, vanishes = op.format, _has_zero_factor(op, a, b)
    result = sf.add(format, 0, c) if vanishes else sf.fma(format, a, b, c)
    if sf.is_nan(format, result):
        signals = any(sf.is_snan(format, bits) for bits in (a, b, c))
        result = made_nan(op, format, result, signaling=signals and not op.env.arithmetic_quiets)
    return op.pick(c, result) if vanishes else result


@float_semantics("llvm.amdgcn.fmad.ftz", denormals=lambda op, format: ALWAYS_FLUSHED)
def multiply_add_flushing(op: Operation, a: int, b: int, c: int) -> int:
    product = flush(op, op.format, sf.multiply(op.format, a, b), ALWAYS_FLUSHED.outputs)
    return sf.add(op.format, product, c)


@float_semantics("llvm.amdgcn.class", signature="fi->i", denormals=never_flushed)
def is_in_class(op: Operation, a: int, mask: int) -> int:
    return op.boolean(bool(op.source_format.classify(a).value & mask), is_float=True)


@define(Kind.VALUE, "llvm.amdgcn.cvt.pkrtz")
def pack_toward_zero(op: Operation, a: Lane, b: Lane) -> Value:
    convert = op.on_lanes("G_INTRINSIC_FPTRUNC_ROUND", operands=1, immediate=0, converts=True)
    return convert(a), convert(b)


@semantics("G_AMDGPU_FFBH_U32")
def first_bit_high(op: Operation, a: int) -> int:
    return op.operand_types[0].width - a.bit_length() if a else -1


@semantics("G_AMDGPU_FFBL_B32")
def first_bit_low(op: Operation, a: int) -> int:
    return trailing_zeros(a, -1)


@semantics("llvm.amdgcn.sffbh")
def first_bit_unlike_sign(op: Operation, a: int) -> int:
    return first_bit_high(op, min(a, a ^ ones(op.width)))


@semantics("G_AMDGPU_SMED3", "G_AMDGPU_UMED3")
def integer_median(op: Operation, *operands: int) -> int:
    is_signed = op.name == "G_AMDGPU_SMED3"
    return sorted(signed(bits, op.width) if is_signed else bits for bits in operands)[1]


@semantics("llvm.amdgcn.ubfe", "llvm.amdgcn.sbfe")
def bit_field(op: Operation, a: int, offset: int, width: int) -> int:
    """The vector instruction wraps the width. The scalar one reads seven bits of it."""
    offset %= op.width

    def field(size: int) -> int:
        size = min(size, op.width - offset)
        bits = a >> offset & ones(size)
        return signed(bits, size) & ones(op.width) if size and op.name.endswith("sbfe") else bits

    return op.pick(field(width % op.width), field(width % 128))


@semantics(*(f"llvm.amdgcn.{stem}.{sign}24" for stem in ("mul", "mulhi") for sign in "iu"))
def multiply_24(op: Operation, *operands: int) -> int:
    a, b = (bits & ones(24) for bits in operands)
    product = signed(a, 24) * signed(b, 24) if op.name.endswith("i24") else a * b
    return product >> 32 if "mulhi" in op.name else product


@semantics("G_AMDGPU_MAD_U64_U32")
def multiply_add_wide(op: Operation, a: int, b: int, c: int) -> tuple[int, int]:
    total = a * b + c
    return total, total >> op.width


@semantics("G_AMDGPU_MAD_I64_I32")
def multiply_add_wide_signed(op: Operation, a: int, b: int, c: int) -> tuple[int, int]:
    width = op.operand_types[0].width
    total = signed(a, width) * signed(b, width) + signed(c, op.width)
    return total, total >> op.width & 1


@semantics("G_AMDGPU_CVT_PK_I16_I32", lanewise=False)
def pack_saturating(op: Operation, a: Lane, b: Lane) -> Value:
    clamped = (x if x is None else max(-0x8000, min(signed(x, 32), 0x7FFF)) for x in (a, b))
    return tuple(x if x is None else x & 0xFFFF for x in clamped)
