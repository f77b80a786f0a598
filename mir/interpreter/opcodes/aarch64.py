"""AArch64's target generic opcodes."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from mir import softfloat as sf
from mir.interpreter.opcodes.floats import holds
from mir.interpreter.opcodes.moves import extract_element, shaped, splat
from mir.interpreter.operation import Operation
from mir.interpreter.registry import Kind, define, float_semantics, semantics
from mir.interpreter.values import Lane, Value, lanes_of, ones, signed

define(Kind.MOVE, "G_DUP")(splat)


@define(Kind.MOVE, *(f"G_DUPLANE{width}" for width in (8, 16, 32, 64)))
def duplicate_lane(op: Operation, vector: Value, index: Lane) -> Value:
    return shaped(op.type, [extract_element(op, vector, index)] * op.type.lanes)


@semantics("G_VASHR", "G_VLSHR")
def shift_right(op: Operation, a: int, register: int | None = None) -> Lane:
    amount = op.immediate(0) if register is None else register  # older MIR has a register
    if not 0 <= amount <= op.width:  # unlike the generic shifts, up to the whole width
        return None
    return (signed(a, op.width) if op.name == "G_VASHR" else a) >> amount


@float_semantics("G_FPTRUNC_ODD")
def narrow_to_odd(op: Operation, a: int) -> int:
    """An inexact result gets its last bit set, so that rounding it once more does no harm."""
    cut = sf.convert(op.source_format, op.format, a, sf.Rounding.TOWARD_ZERO)
    is_exact = sf.is_nan(op.format, cut) or sf.convert(op.format, op.source_format, cut) == a
    return cut if is_exact else cut | 1


def _long_sum(op: Operation, lanes: tuple[Lane, ...]) -> Lane:
    """A sum in twice the lanes' width."""
    width, total = op.operand_types[0].width, 0
    for lane in lanes:
        if lane is None:
            return None
        total += signed(lane, width) if op.name.startswith("G_S") else lane
    return total & ones(min(2 * width, op.width))


@semantics("G_UADDLV", "G_SADDLV", lanewise=False)
def add_across(op: Operation, vector: Value) -> Value:
    return shaped(op.type, [_long_sum(op, lanes_of(vector))] + [0] * (op.type.lanes - 1))


@semantics("G_UADDLP", "G_SADDLP", lanewise=False)
def add_pairs(op: Operation, vector: Value) -> Value:
    lanes = lanes_of(vector)
    return shaped(op.type, (_long_sum(op, lanes[at : at + 2]) for at in range(0, len(lanes), 2)))


@semantics("G_UMULL", "G_SMULL")
def multiply_long(op: Operation, a: int, b: int) -> int:
    width = op.operand_types[0].width
    return signed(a, width) * signed(b, width) if op.name == "G_SMULL" else a * b


@semantics("G_BSP")
def bitwise_select(op: Operation, mask: int, a: int, b: int) -> int:
    return mask & a | ~mask & b


@float_semantics("G_FCMEQ", "G_FCMGE", "G_FCMGT", signature="ff->i")
@float_semantics(*(f"G_FCM{order}Z" for order in ("EQ", "GE", "GT", "LE", "LT")), signature="f->i")
def compare(op: Operation, a: int, b: int = 0) -> int:
    return -holds(f"o{op.name[5:7].lower()}", op.source_format, a, b)


_ACROSS: dict[str, Callable[[list[int]], int]] = {
    "addlv": sum,
    "addv": sum,
    "maxv": max,
    "minv": min,
}


@semantics(
    *(f"llvm.aarch64.neon.{sign}{stem}" for sign in "us" for stem in _ACROSS), lanewise=False
)
def across_lanes(op: Operation, vector: Value) -> Lane:
    width, stem = op.operand_types[0].width, op.name.rpartition(".")[2]
    lanes = [lane for lane in lanes_of(vector) if lane is not None]
    if len(lanes) < op.operand_types[0].lanes:
        return None
    result = _ACROSS[stem[1:]]([signed(x, width) if stem[0] == "s" else x for x in lanes])
    if stem[1:] == "addv":  # it wraps in the lane's width, and is then extended
        result = signed(result & ones(width), width) if stem[0] == "s" else result & ones(width)
    # Above a signed result, llc leaves zeros in some cases and the sign in others.
    written = min(2 * width if stem.endswith("lv") else width, op.width)
    return op.pick(result & ones(op.width), result & ones(written))


# Intrinsics that llc's legalizer turns into an opcode.
_AS_OPCODES = {
    **{stem: f"G_{stem.upper()}" for stem in ("smax", "smin", "umax", "umin", "abs")},
    **{stem: f"G_{stem.upper()}" for stem in ("smull", "umull", "saddlp", "uaddlp")},
    **{f"{sign}q{stem}": f"G_{sign}{stem}sat".upper() for sign in "su" for stem in ("add", "sub")},
    **{f"{sign}abd": f"G_ABD{sign.upper()}" for sign in "su"},
    **{f"{sign}hadd": f"G_{sign.upper()}AVGFLOOR" for sign in "su"},
    **{f"{sign}rhadd": f"G_{sign.upper()}AVGCEIL" for sign in "su"},
    "fmax": "G_FMAXIMUM",
    "fmin": "G_FMINIMUM",
    "fmaxnm": "G_FMAXNUM",
    "fminnm": "G_FMINNUM",
    "sqxtn": "G_TRUNC_SSAT_S",
    "sqxtun": "G_TRUNC_SSAT_U",
    "uqxtn": "G_TRUNC_USAT_U",
    **{stem: f"G_{stem.upper()}" for stem in ("sdot", "udot")},
}


@semantics(*(f"llvm.aarch64.neon.{stem}" for stem in _AS_OPCODES), lanewise=False)
def as_opcode(op: Operation, *operands: Value) -> Value:
    opcode = _AS_OPCODES[op.name.rpartition(".")[2]]
    same = Operation(opcode, op.types, op.operand_types, op.env, flags=op.flags)
    return same.evaluate(*operands, chooser=op.chooser)[0]


@semantics("G_SDOT", "G_UDOT", lanewise=False)
def dot_product(op: Operation, start: Value, a: Value, b: Value) -> Value:
    """Each lane gains the products of four pairs of bytes."""

    def total(index: int, lane: Lane) -> Lane:
        for x, y in zip(*(lanes_of(each)[4 * index :][:4] for each in (a, b)), strict=True):
            if lane is None or x is None or y is None:
                return None
            lane += signed(x, 8) * signed(y, 8) if op.name == "G_SDOT" else x * y
        return None if lane is None else lane & ones(op.width)

    return tuple(itertools.starmap(total, enumerate(lanes_of(start))))


# For a result of `count` lanes, where lane `i` comes from in the two operands laid end to end.
_PERMUTATIONS: dict[str, Callable[[int, int, int], int]] = {
    "G_ZIP": lambda i, count, second: i // 2 + i % 2 * count + second * count // 2,
    "G_UZP": lambda i, count, second: 2 * i + second,
    "G_TRN": lambda i, count, second: i - i % 2 + i % 2 * count + second,
}


@define(Kind.MOVE, *(f"{stem}{half}" for stem in _PERMUTATIONS for half in "12"))
def permute(op: Operation, a: Value, b: Value) -> Value:
    source, lanes, count = _PERMUTATIONS[op.name[:-1]], lanes_of(a) + lanes_of(b), op.type.lanes
    return shaped(op.type, (lanes[source(i, count, op.name[-1] == "2")] for i in range(count)))


@define(Kind.MOVE, "G_REV16", "G_REV32", "G_REV64")
def reverse_in_groups(op: Operation, a: Value) -> Value:
    group, lanes = int(op.name[-2:]) // op.width, lanes_of(a)
    if not op.type.is_vector or group < 2:
        op.unsupported("it needs a vector with several lanes in each group")
    return tuple(lanes[i ^ group - 1] for i in range(len(lanes)))


@define(Kind.MOVE, "G_EXT")
def extract_across(op: Operation, a: Value, b: Value, start_byte: Lane) -> Value:
    if start_byte is None or 8 * start_byte % op.width or 8 * start_byte >= op.type.size:
        op.unsupported("it must start at a lane of the first operand")
    return shaped(
        op.type, (lanes_of(a) + lanes_of(b))[8 * start_byte // op.width :][: op.type.lanes]
    )
