"""The nvvm square root, reciprocal and min/max intrinsics. Their names spell out what they do."""

from __future__ import annotations

import itertools

from mir import softfloat as sf
from mir.environment import DenormalMode
from mir.floats import FloatFormat
from mir.interpreter.opcodes.amdgpu import ALWAYS_FLUSHED, reciprocal
from mir.interpreter.opcodes.approximate import Exact, approximately
from mir.interpreter.opcodes.minmax import number_among
from mir.interpreter.operation import Operation
from mir.interpreter.registry import float_semantics
from mir.softfloat import Rounding

_FUNCTIONS: dict[str, Exact] = {"sqrt": sf.sqrt, "rsqrt": sf.rsqrt, "rcp": reciprocal}
_ROUNDINGS = {
    "rn": Rounding.NEAREST_EVEN,
    "rz": Rounding.TOWARD_ZERO,
    "rm": Rounding.DOWNWARD,
    "rp": Rounding.UPWARD,
}
_ULPS = {32: 4, 64: 1 << 33}  # the double forms compute only the upper word


def _names(*parts: tuple[str, ...]) -> list[str]:
    return [".".join(["llvm.nvvm", *filter(None, words)]) for words in itertools.product(*parts)]


def _denormals(op: Operation, format: FloatFormat) -> DenormalMode:
    # Without .ftz the instruction keeps them, but LLVM may make a generic operation of it.
    return ALWAYS_FLUSHED if ".ftz." in op.name else DenormalMode().join(op.env.denormals(format))


@float_semantics("llvm.nvvm.sqrt.f", approximable=True)
def square_root(op: Operation, a: int) -> int:
    return sf.sqrt(op.format, a)


@float_semantics(
    *_names(("sqrt", "rcp"), tuple(_ROUNDINGS), ("f", "ftz.f", "d")), denormals=_denormals
)
def rounded(op: Operation, a: int) -> int:
    function, rounding = op.name.split(".")[2:4]
    return _FUNCTIONS[function](op.format, a, _ROUNDINGS[rounding])


@float_semantics(
    *_names(("sqrt.approx",), ("f", "ftz.f")),
    *_names(("rsqrt.approx",), ("", "ftz"), ("f", "d")),
    *_names(("rcp.approx.ftz",), ("f", "d")),
    denormals=_denormals,
)
def approximate(op: Operation, a: int) -> int:
    return approximately(op, _FUNCTIONS[op.name.split(".")[2]], a, ulps=_ULPS.get(op.width, 1))


@float_semantics(
    "llvm.nvvm.fmin.d",
    "llvm.nvvm.fmax.d",
    *_names(
        ("fmin", "fmax"),
        ("", "ftz"),
        ("", "nan"),
        ("", "xorsign.abs"),
        ("f", "f16", "f16x2", "bf16", "bf16x2"),
    ),
    denormals=_denormals,
)
def extreme(op: Operation, a: int, b: int) -> int:
    format, sign = op.format, 0
    if ".nan." in op.name and (sf.is_nan(format, a) or sf.is_nan(format, b)):
        return sf.propagate_nan(format, a, b)
    if ".xorsign." in op.name:
        sign, a, b = (a ^ b) & format.sign_bit, sf.magnitude(format, a), sf.magnitude(format, b)
    number = number_among(op, a, b)
    return sf.propagate_nan(format, a, b) if number is None else number | sign
