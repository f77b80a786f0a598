"""AMDGPU's floating-point operations for shaders: cube maps, limited reciprocals, dot products."""

from __future__ import annotations

from mir import softfloat as sf
from mir.environment import DenormalMode, Flush
from mir.floats import FLOAT, HALF, FloatFormat
from mir.interpreter.floating import any_nan, flush, made_nan, value_filter
from mir.interpreter.opcodes.floats import holds
from mir.interpreter.operation import Operation
from mir.interpreter.registry import Kind, Nans, define, float_semantics
from mir.interpreter.values import Lane, Value, lanes_of

_EXACT = FloatFormat("exact", 11, 400)  # no sum of a float and two products of halves is rounded


def _kept_or_flushed(op: Operation, format: FloatFormat) -> DenormalMode:
    mode = op.env.denormals(format)
    ways = tuple(dict.fromkeys((*mode.inputs, *mode.outputs, Flush.KEEP, Flush.SIGNED_ZERO)))
    return DenormalMode(ways)


@float_semantics(
    *(f"llvm.amdgcn.cube{name}" for name in ("id", "sc", "tc", "ma")),
    nans=Nans.KERNEL,
    denormals=_kept_or_flushed,
)
def cube_map(op: Operation, x: int, y: int, z: int) -> int:
    format = op.format
    minus = format.sign_bit

    def reaches(a: int, b: int) -> bool:
        return holds("oge", format, sf.magnitude(format, a), sf.magnitude(format, b))

    axis = 2 if reaches(z, x) and reaches(z, y) else 1 if reaches(y, x) else 0
    major = (x, y, z)[axis]
    face = 2 * axis + holds("olt", format, major, 0)
    if op.name.endswith("id"):
        return sf.from_int(format, face)
    if op.name.endswith("sc"):
        result = (z ^ minus, z, x, x, x, x ^ minus)[face]
    elif op.name.endswith("tc"):
        result = {2: z, 3: z ^ minus}.get(face, y ^ minus)
    else:
        result = major if sf.is_nan(format, major) else sf.add(format, major, major)
    # It is not documented whether these quiet a NaN.
    return any_nan(op, format, result) if sf.is_nan(format, result) else result


@define(Kind.LANE, "llvm.amdgcn.rsq.legacy", "llvm.amdgcn.log.clamp")
def without_infinities(op: Operation, a: int) -> Lane:
    """In place of an infinity, a `legacy` form gives a zero and a `clamp` the greatest number."""
    result: Lane = op.on_lanes(op.name.rpartition(".")[0], operands=1)(a)
    if result is None or not sf.is_inf(op.format, result):
        return result
    return op.pick(result & op.format.sign_bit, 0) if op.name.endswith("legacy") else result - 1


@define(Kind.LANE, "llvm.amdgcn.fdiv.fast")
def fast_division(op: Operation, a: int, b: int) -> Lane:
    """A huge divisor is scaled down first, as its reciprocal would be flushed."""
    one = sf.one(FLOAT)
    is_huge = holds("ogt", FLOAT, sf.magnitude(FLOAT, b), sf.ldexp(FLOAT, one, 96))
    scale = sf.ldexp(FLOAT, one, -32) if is_huge else one
    multiply, invert = op.on_lanes("G_FMUL"), op.on_lanes("llvm.amdgcn.rcp", operands=1)
    result: Lane = multiply(scale, multiply(a, invert(multiply(b, scale))))
    return result


@define(Kind.VALUE, "llvm.amdgcn.fdot2")
def dot_product_of_halves(op: Operation, x: Value, y: Value, addend: Lane) -> Lane:
    """AMD's pseudocode adds the products in turn. LLVM takes any order, and a fused sum, for it."""
    formats, exact = (HALF, HALF, HALF, HALF, FLOAT), []
    signals = False
    for format, bits in zip(formats, (*lanes_of(x), *lanes_of(y), addend), strict=True):
        apply = value_filter(op, format, _kept_or_flushed(op, format).inputs)
        seen = apply(bits) if apply and bits is not None else bits
        if seen is None:
            return None
        signals |= sf.is_snan(format, seen)
        exact.append(sf.convert(format, _EXACT, seen))
    x0, x1, y0, y1, z = exact
    terms = [sf.multiply(_EXACT, x0, y0), sf.multiply(_EXACT, x1, y1), z]
    last = terms.pop(op.pick(1, 0, 2))
    partial = sf.add(_EXACT, terms[0], terms[1])
    if op.pick(1, 0):
        partial = sf.convert(FLOAT, _EXACT, sf.convert(_EXACT, FLOAT, partial))
    total = sf.convert(_EXACT, FLOAT, sf.add(_EXACT, partial, last))
    if sf.is_nan(FLOAT, total):
        total = made_nan(op, FLOAT, total, signaling=signals and not op.env.arithmetic_quiets)
    total = flush(op, FLOAT, total, (Flush.SIGNED_ZERO, Flush.KEEP))
    apply = value_filter(op, FLOAT)
    result: Lane = apply(total) if apply else total
    if op.immediate(0) and op.pick(1, 0):
        result = op.on_lanes("G_AMDGPU_CLAMP", operands=1)(result)
    return result
