"""RISC-V's target generic opcodes."""

from __future__ import annotations

from collections.abc import Callable

from mir import softfloat as sf
from mir.floats import FPClass
from mir.interpreter.opcodes.floats import saturate
from mir.interpreter.opcodes.integer import divide_toward_zero, trailing_zeros
from mir.interpreter.operation import Operation
from mir.interpreter.registry import Kind, define, float_semantics, never_flushed, semantics
from mir.interpreter.values import Lane, UndefinedBehaviour, Value, lanes_of, ones, signed
from mir.softfloat import Rounding

# Each reads the low words of its operands, and its result is sign-extended from a word.
_ON_WORDS: dict[str, Callable[..., int]] = {
    "G_SLLW": lambda a, b: a << b % 32,
    "G_SRLW": lambda a, b: a >> b % 32,
    "G_SRAW": lambda a, b: signed(a, 32) >> b % 32,
    "G_ROLW": lambda a, b: (a << 32 | a) >> 32 - b % 32,
    "G_RORW": lambda a, b: (a << 32 | a) >> b % 32,
    "G_DIVW": lambda a, b: divide_toward_zero(signed(a, 32), signed(b, 32))[0] if b else -1,
    "G_DIVUW": lambda a, b: a // b if b else -1,
    "G_REMUW": lambda a, b: a % b if b else a,
    "G_CLSW": lambda a: 31 - min(a, a ^ ones(32)).bit_length(),
    "G_CLZW": lambda a: 32 - a.bit_length(),
    "G_CTZW": lambda a: trailing_zeros(a, 32),
}
# As an instruction's rm field numbers them. Any other number is the dynamic mode.
_ROUNDINGS = {
    1: Rounding.TOWARD_ZERO,
    2: Rounding.DOWNWARD,
    3: Rounding.UPWARD,
    4: Rounding.NEAREST_AWAY,
}
_FCLASS_BITS = [
    FPClass.of(name)
    for name in ["ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf", "snan", "qnan"]
]


@semantics(*_ON_WORDS)
def on_words(op: Operation, *operands: int) -> int:
    return signed(_ON_WORDS[op.name](*(bits & ones(32) for bits in operands)) & ones(32), 32)


@float_semantics("G_FCLASS", signature="f->i", denormals=never_flushed)
def classify(op: Operation, a: int) -> int:
    return 1 << _FCLASS_BITS.index(op.source_format.classify(a))


@float_semantics("G_FCVT_W_RV64", "G_FCVT_WU_RV64", signature="f->i")
def to_word(op: Operation, a: int) -> int:
    """It saturates, and takes a NaN for the greatest number."""
    format, is_signed = op.source_format, op.name == "G_FCVT_W_RV64"
    rounded = sf.round_to_integral(
        format, a, _ROUNDINGS.get(op.immediate(0), Rounding.NEAREST_EVEN)
    )
    rounded = format.infinity if sf.is_nan(format, a) else rounded
    return signed(saturate(format, rounded, 32, is_signed=is_signed) & ones(32), 32)


@define(Kind.CONSTANT, "G_READ_VLENB")
def vector_bytes(op: Operation) -> int:
    return 8 * op.vscale & ones(op.width)


def _length(op: Operation, length: Lane) -> int:
    """How many lanes an operation works on. $x0 asks for all of them."""
    if op.instruction and "$x0" in op.instruction.uses:
        return op.type.lanes
    if length is None:
        raise UndefinedBehaviour("a vector length that is poison")
    return min(length, op.type.lanes)


@define(Kind.MOVE, "G_VMSET_VL", "G_VMCLR_VL")
def fill_mask(op: Operation, length: Lane) -> Value:
    count = _length(op, length)
    tail = lanes_of(op.undefined(op.type))[count:] if count < op.type.lanes else ()
    return (int(op.name == "G_VMSET_VL"),) * count + tail


@define(Kind.MOVE, "G_VMV_V_V_VL")
def move_lanes(op: Operation, rest: Value, vector: Value, length: Lane) -> Value:
    count = _length(op, length)
    return lanes_of(vector)[:count] + lanes_of(rest)[count:]


@define(Kind.MOVE, "G_SPLAT_VECTOR_SPLIT_I64_VL")
def splat_halves(op: Operation, rest: Value, low: Lane, high: Lane, length: Lane) -> Value:
    count, lane = _length(op, length), None if low is None or high is None else high << 32 | low
    return (lane,) * count + lanes_of(rest)[count:]


@define(Kind.MOVE, "G_VSLIDEUP_VL", "G_VSLIDEDOWN_VL")
def slide(
    op: Operation,
    rest: Value,
    vector: Value,
    offset: Lane,
    mask: Value,
    length: Lane,
    *policy: Lane,
) -> Value:
    """Lanes that are masked off, or lie past the length, are left alone. Any policy allows that."""
    if offset is None:
        return (None,) * op.type.lanes
    lanes, source = list(lanes_of(rest)), lanes_of(vector)
    step = -offset if op.name == "G_VSLIDEUP_VL" else offset
    for index in range(_length(op, length)):
        if lanes_of(mask)[index] and index + step >= 0:
            lanes[index] = source[index + step] if index + step < len(source) else 0
    return tuple(lanes)
