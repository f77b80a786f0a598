"""AArch64's target generic opcodes."""

from __future__ import annotations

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
def shift_right(op: Operation, a: int, amount: int) -> Lane:
    if amount > op.width:  # unlike the generic shifts, these go up to the whole width
        return None
    return (signed(a, op.width) if op.name == "G_VASHR" else a) >> amount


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
