"""Exact floating-point operations: signs, arithmetic, roundings, conversions and compares."""

from __future__ import annotations

from collections.abc import Callable

from mir import softfloat as sf
from mir.environment import DenormalMode, Flush
from mir.floats import FloatFormat
from mir.interpreter.floating import flush
from mir.interpreter.opcodes.integer import clamp, fits
from mir.interpreter.operation import Operation
from mir.interpreter.registry import Nans, float_semantics, never_flushed
from mir.interpreter.values import Lane, signed
from mir.softfloat import Rounding


@float_semantics("G_FNEG", nans=Nans.KERNEL, denormals=never_flushed)
def negate(op: Operation, a: int) -> int:
    return a ^ op.format.sign_bit


@float_semantics("G_FABS", nans=Nans.KERNEL, denormals=never_flushed)
def absolute(op: Operation, a: int) -> int:
    return sf.magnitude(op.format, a)


@float_semantics("G_FCOPYSIGN", nans=Nans.KERNEL, denormals=never_flushed)
def copy_sign(op: Operation, a: int, b: int) -> int:
    width = op.operand_types[1].width
    source = op.operand_formats[1] or op.wide_format(width)
    is_negative = source is not None and b & source.sign_bit
    return sf.magnitude(op.format, a) | (op.format.sign_bit if is_negative else 0)


_ARITHMETIC: dict[str, Callable[..., int]] = {
    "G_FADD": sf.add,
    "G_FSUB": sf.subtract,
    "G_FMUL": sf.multiply,
    "G_FMA": sf.fma,
    "G_FDIV": sf.divide,
    "G_FSQRT": sf.sqrt,
    "G_FREM": lambda format, a, b, rounding=None: sf.fmod(format, a, b),
}
_STRICT = {name.replace("G_", "G_STRICT_"): exact for name, exact in _ARITHMETIC.items()}


@float_semantics("G_FADD", "G_FSUB", "G_FMUL", "G_FMA")
@float_semantics("G_FDIV", "G_FSQRT", "G_FREM", approximable=True)
def arithmetic(op: Operation, *operands: int) -> int:
    return _ARITHMETIC[op.name](op.format, *operands)


@float_semantics(*(f"G_STRICT_F{s}" for s in ("ADD", "SUB", "MUL", "MA")), nans=Nans.CANONICAL)
@float_semantics(
    "G_STRICT_FDIV", "G_STRICT_FSQRT", "G_STRICT_FREM", nans=Nans.CANONICAL, approximable=True
)
def strict_arithmetic(op: Operation, *operands: int) -> int:
    return op.pick(*(_STRICT[op.name](op.format, *operands, way) for way in dynamic_roundings(op)))


def dynamic_roundings(op: Operation) -> list[Rounding]:
    """The mode that the input `rounding` names, or else all of them."""
    machine = op.running.machine
    if machine is None or "rounding" not in machine.inputs.given:
        return list(Rounding)
    return [_ROUNDING_BY_NUMBER[machine.inputs.in_range("rounding", 0, len(Rounding))]]


def _mad_denormals(op: Operation, format: FloatFormat) -> DenormalMode:
    return op.env.denormals(format).join(DenormalMode((Flush.SIGNED_ZERO,), (Flush.SIGNED_ZERO,)))


@float_semantics("G_FMAD", denormals=_mad_denormals)
def multiply_add(op: Operation, a: int, b: int, c: int) -> int:
    format, mode = op.format, _mad_denormals(op, op.format)
    product = flush(op, format, sf.multiply(format, a, b), mode.outputs + mode.inputs)
    return sf.add(format, product, c)


@float_semantics("G_FLDEXP", signature="fi->f")
def scale(op: Operation, a: int, power: int, rounding: Rounding = Rounding.NEAREST_EVEN) -> int:
    return sf.ldexp(op.format, a, signed(power, op.operand_types[1].width), rounding)


@float_semantics("G_STRICT_FLDEXP", signature="fi->f", nans=Nans.CANONICAL)
def strict_scale(op: Operation, a: int, power: int) -> int:
    return op.pick(*(scale(op, a, power, rounding) for rounding in dynamic_roundings(op)))


@float_semantics("G_FFREXP", signature="f->fi")
def split_exponent(op: Operation, a: int) -> tuple[int, int]:
    fraction, power = sf.frexp(op.format, a)
    return fraction, power if sf.is_finite(op.format, a) else op.arbitrary(op.types[1].width)


@float_semantics("G_FMODF")
def split_integral(op: Operation, a: int) -> tuple[int, int]:
    format = op.format
    integral = sf.round_to_integral(format, a, Rounding.TOWARD_ZERO)
    fraction = 0 if sf.is_inf(format, a) else sf.subtract(format, a, integral)
    return fraction | a & format.sign_bit, integral


_ROUNDINGS = {
    "G_FFLOOR": Rounding.DOWNWARD,
    "G_FCEIL": Rounding.UPWARD,
    "G_INTRINSIC_TRUNC": Rounding.TOWARD_ZERO,
    "G_INTRINSIC_ROUND": Rounding.NEAREST_AWAY,
    "G_INTRINSIC_ROUNDEVEN": Rounding.NEAREST_EVEN,
    "G_FRINT": Rounding.NEAREST_EVEN,
    "G_FNEARBYINT": Rounding.NEAREST_EVEN,
}


@float_semantics(*_ROUNDINGS)
def round_to_integral(op: Operation, a: int) -> int:
    return sf.round_to_integral(op.format, a, _ROUNDINGS[op.name])


@float_semantics("G_FPEXT", "G_FPTRUNC")
@float_semantics("G_FCANONICALIZE", nans=Nans.CANONICAL)
def convert(op: Operation, a: int) -> int:
    return sf.convert(op.source_format, op.format, a)


# Numbered as in C's FLT_ROUNDS. Any other number stands for the dynamic mode.
_ROUNDING_BY_NUMBER = {
    0: Rounding.TOWARD_ZERO,
    1: Rounding.NEAREST_EVEN,
    2: Rounding.UPWARD,
    3: Rounding.DOWNWARD,
    4: Rounding.NEAREST_AWAY,
}


@float_semantics("G_INTRINSIC_FPTRUNC_ROUND")
def convert_rounding(op: Operation, a: int) -> int:
    named = _ROUNDING_BY_NUMBER.get(op.immediate(0))
    roundings = [named] if named else dynamic_roundings(op)
    return op.pick(*(sf.convert(op.source_format, op.format, a, way) for way in roundings))


@float_semantics("G_SITOFP", "G_UITOFP", signature="i->f")
def from_integer(op: Operation, a: int) -> Lane:
    as_signed = signed(a, op.operand_types[0].width)
    if op.name == "G_SITOFP":
        return sf.from_int(op.format, as_signed)
    return None if as_signed < 0 and "nneg" in op.flags else sf.from_int(op.format, a)


@float_semantics("G_FPTOSI", "G_FPTOUI", signature="f->i")
def to_integer(op: Operation, a: int) -> Lane:
    value = sf.to_int(op.source_format, a)
    in_range = value is not None and fits(value, op.width, is_signed=op.name == "G_FPTOSI")
    return value if in_range else None


def saturate(format: FloatFormat, a: int, width: int, *, is_signed: bool) -> int:
    value = 0 if sf.is_nan(format, a) else sf.to_int(format, a)
    if value is None:
        value = (-1 if a & format.sign_bit else 1) << width
    return clamp(value, width, is_signed=is_signed)


@float_semantics("G_FPTOSI_SAT", "G_FPTOUI_SAT", signature="f->i")
def to_integer_saturating(op: Operation, a: int) -> int:
    return saturate(op.source_format, a, op.width, is_signed=op.name == "G_FPTOSI_SAT")


@float_semantics(
    "G_LROUND", "G_LLROUND", "G_INTRINSIC_LRINT", "G_INTRINSIC_LLRINT", signature="f->i"
)
def to_nearest_integer(op: Operation, a: int) -> int:
    rounding = Rounding.NEAREST_AWAY if op.name.endswith("ROUND") else Rounding.NEAREST_EVEN
    value = sf.to_int(op.source_format, a, rounding)
    if value is None or not fits(value, op.width, is_signed=True):
        return op.arbitrary(op.width)  # as in C; LangRef does not make it poison
    return value


# The outcomes of `sf.compare` that make each predicate true.
_RELATIONS = {"eq": {0}, "gt": {1}, "ge": {0, 1}, "lt": {-1}, "le": {-1, 0}, "ne": {-1, 1}}
_PREDICATES: dict[str, set[int | None]] = {
    "false": set(),
    "true": {-1, 0, 1, None},
    "ord": {-1, 0, 1},
    "uno": {None},
    **{f"o{name}": {*outcomes} for name, outcomes in _RELATIONS.items()},
    **{f"u{name}": {*outcomes, None} for name, outcomes in _RELATIONS.items()},
}


def holds(predicate: str, format: FloatFormat, a: int, b: int) -> bool:
    return sf.compare(format, a, b) in _PREDICATES[predicate]


@float_semantics("G_FCMP", signature="ff->i")
def compare(op: Operation, a: int, b: int) -> int:
    return op.boolean(holds(op.predicate, op.source_format, a, b), is_float=True)


@float_semantics("G_IS_FPCLASS", signature="f->i", denormals=never_flushed)
def is_in_class(op: Operation, a: int) -> int:
    return op.boolean(bool(op.source_format.classify(a).value & op.immediate(0)), is_float=True)
