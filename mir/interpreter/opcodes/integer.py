"""Integer and pointer arithmetic. Kernels compute exactly; the result is wrapped for them."""

from __future__ import annotations

import operator
from collections.abc import Callable

from mir.interpreter.operation import Operation
from mir.interpreter.registry import Kind, define, semantics
from mir.interpreter.values import Lane, UndefinedBehaviour, ones, signed

Binary = Callable[[int, int], int]


def _is_signed(op: Operation) -> bool:
    """Most opcodes come in pairs, G_Sxxx and G_Uxxx."""
    return op.name[2] == "S"


def _read(op: Operation, bits: int) -> int:
    return signed(bits, op.operand_types[0].width) if _is_signed(op) else bits


def clamp(value: int, width: int, *, is_signed: bool) -> int:
    lowest = -1 << width - 1 if is_signed else 0
    return max(lowest, min(value, lowest + ones(width)))


def fits(value: int, width: int, *, is_signed: bool) -> bool:
    return clamp(value, width, is_signed=is_signed) == value


def _unless_wrapped(op: Operation, as_unsigned: int, as_signed: int) -> Lane:
    if "nuw" in op.flags and not fits(as_unsigned, op.width, is_signed=False):
        return None
    if "nsw" in op.flags and not fits(as_signed, op.width, is_signed=True):
        return None
    return as_unsigned


_WRAPPING: dict[str, Binary] = {"G_ADD": operator.add, "G_SUB": operator.sub, "G_MUL": operator.mul}


@semantics(*_WRAPPING)
def wrapping(op: Operation, a: int, b: int) -> Lane:
    exact = _WRAPPING[op.name]
    if not op.flags:
        return exact(a, b)
    return _unless_wrapped(op, exact(a, b), exact(signed(a, op.width), signed(b, op.width)))


def _both_signs(table: dict[str, Binary]) -> dict[str, Binary]:
    return {f"G_{sign}{stem}": exact for stem, exact in table.items() for sign in "SU"}


_EXACT = _both_signs(
    {
        "MIN": min,
        "MAX": max,
        "CMP": lambda a, b: (a > b) - (a < b),
        "AVGFLOOR": lambda a, b: a + b >> 1,
        "AVGCEIL": lambda a, b: a + b + 1 >> 1,
    }
)
_SATURATING = _both_signs({"ADDSAT": operator.add, "SUBSAT": operator.sub})
_OVERFLOWING = _both_signs({"ADDO": operator.add, "SUBO": operator.sub, "MULO": operator.mul})
_OVERFLOWING |= _both_signs({"ADDE": operator.add, "SUBE": operator.sub})


@semantics(*_EXACT)
def exact_binary(op: Operation, a: int, b: int) -> int:
    return _EXACT[op.name](_read(op, a), _read(op, b))


@semantics(*_SATURATING)
def saturating(op: Operation, a: int, b: int) -> int:
    result = _SATURATING[op.name](_read(op, a), _read(op, b))
    return clamp(result, op.width, is_signed=_is_signed(op))


@semantics(*_OVERFLOWING)
def overflowing(op: Operation, a: int, b: int, carry: int = 0) -> tuple[int, int]:
    result = _OVERFLOWING[op.name](_read(op, a), _read(op, b) + (carry & 1))
    return result, op.boolean(not fits(result, op.width, is_signed=_is_signed(op)), result=1)


@semantics("G_SMULH", "G_UMULH")
def multiply_high(op: Operation, a: int, b: int) -> int:
    return _read(op, a) * _read(op, b) >> op.width


@semantics("G_ABS")
def absolute(op: Operation, a: int) -> int:
    return abs(signed(a, op.width))


@semantics("G_ABDS", "G_ABDU")
def absolute_difference(op: Operation, a: int, b: int) -> int:
    return abs(signed(a, op.width) - signed(b, op.width) if op.name == "G_ABDS" else a - b)


def divide_toward_zero(a: int, b: int) -> tuple[int, int]:
    quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)
    return quotient, a - quotient * b


def _divisor(op: Operation, bits: Lane) -> int:
    if not bits:
        raise UndefinedBehaviour("division by zero" if bits == 0 else "division by poison")
    return _read(op, bits)


@define(Kind.POISONABLE_LANE, "G_SDIVREM", "G_UDIVREM")
def divide_with_remainder(op: Operation, a: Lane, b: Lane) -> tuple[Lane, Lane]:
    divisor = _divisor(op, b)
    if a is None:
        return None, None
    quotient, rest = divide_toward_zero(_read(op, a), divisor)
    if not fits(quotient, op.width, is_signed=_is_signed(op)):
        raise UndefinedBehaviour("the quotient overflows")
    return None if rest and "exact" in op.flags else quotient, rest


@define(Kind.POISONABLE_LANE, "G_SDIV", "G_UDIV")
def divide(op: Operation, a: Lane, b: Lane) -> Lane:
    return divide_with_remainder(op, a, b)[0]


@define(Kind.POISONABLE_LANE, "G_SREM", "G_UREM")
def remainder(op: Operation, a: Lane, b: Lane) -> Lane:
    return divide_with_remainder(op, a, b)[1]


def _fixed_point(op: Operation, top: int, bottom: int) -> Lane:
    # LangRef leaves the direction of the rounding open.
    rounded = op.pick(0, int(top % bottom != 0)) + top // bottom
    clamped = clamp(rounded, op.width, is_signed=_is_signed(op))
    return clamped if clamped == rounded or op.name.endswith("SAT") else None


@semantics("G_SMULFIX", "G_UMULFIX", "G_SMULFIXSAT", "G_UMULFIXSAT")
def multiply_fixed(op: Operation, a: int, b: int) -> Lane:
    return _fixed_point(op, _read(op, a) * _read(op, b), 1 << op.bit_count(0))


@semantics("G_SDIVFIX", "G_UDIVFIX", "G_SDIVFIXSAT", "G_UDIVFIXSAT")
def divide_fixed(op: Operation, a: int, b: int) -> Lane:
    return _fixed_point(op, _read(op, a) << op.bit_count(0), _divisor(op, b))


@semantics("G_AND")
def bitwise_and(op: Operation, a: int, b: int) -> int:
    return a & b


@semantics("G_OR")
def bitwise_or(op: Operation, a: int, b: int) -> Lane:
    return None if a & b and "disjoint" in op.flags else a | b


@semantics("G_XOR")
def bitwise_xor(op: Operation, a: int, b: int) -> int:
    return a ^ b


@semantics("G_SHL")
def shift_left(op: Operation, a: int, amount: int) -> Lane:
    if amount >= op.width:
        return None
    return _unless_wrapped(op, a << amount, signed(a, op.width) << amount)


@semantics("G_LSHR", "G_ASHR")
def shift_right(op: Operation, a: int, amount: int) -> Lane:
    if amount >= op.width or ("exact" in op.flags and a & ones(amount)):
        return None
    return (signed(a, op.width) if op.name == "G_ASHR" else a) >> amount


@semantics("G_SSHLSAT", "G_USHLSAT")
def shift_left_saturating(op: Operation, a: int, amount: int) -> Lane:
    if amount >= op.width:
        return None
    return clamp(_read(op, a) << amount, op.width, is_signed=_is_signed(op))


@semantics("G_FSHL")
def funnel_left(op: Operation, high: int, low: int, amount: int) -> int:
    return (high << op.width | low) >> op.width - amount % op.width


@semantics("G_FSHR")
def funnel_right(op: Operation, high: int, low: int, amount: int) -> int:
    return (high << op.width | low) >> amount % op.width


@semantics("G_ROTL", "G_ROTR")
def rotate(op: Operation, a: int, amount: int) -> int:
    return (funnel_left if op.name == "G_ROTL" else funnel_right)(op, a, a, amount)


def trailing_zeros(a: int, width: int) -> int:
    return (a & -a).bit_length() - 1 if a else width


@semantics("G_CTLZ", "G_CTLZ_ZERO_UNDEF", "G_CTTZ", "G_CTTZ_ZERO_UNDEF")
def count_zeros(op: Operation, a: int) -> Lane:
    if not a and op.name.endswith("UNDEF"):
        return None
    width = op.operand_types[0].width
    return width - a.bit_length() if op.name.startswith("G_CTLZ") else trailing_zeros(a, width)


@semantics("G_CTPOP")
def count_ones(op: Operation, a: int) -> int:
    return a.bit_count()


@semantics("G_CTLS")
def count_sign_bits(op: Operation, a: int) -> int:
    width = op.operand_types[0].width
    return width - 1 - min(a, a ^ ones(width)).bit_length()


@semantics("G_BSWAP")
def swap_bytes(op: Operation, a: int) -> int:
    if op.width % 8:
        op.unsupported("the width is not a whole number of bytes")
    return int.from_bytes(a.to_bytes(op.width // 8, "little"), "big")


@semantics("G_BITREVERSE")
def reverse_bits(op: Operation, a: int) -> int:
    return int(f"{a:0{op.width}b}"[::-1], 2)


@semantics("G_SBFX", "G_UBFX")
def bit_field(op: Operation, a: int, lowest: int, width: int) -> Lane:
    if not lowest < lowest + width <= op.width:  # LLVM allows no empty field
        return None
    field = a >> lowest & ones(width)
    return signed(field, width) if _is_signed(op) else field


_ORDERS: dict[str, Callable[[int, int], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}


@semantics("G_ICMP")
def compare(op: Operation, a: int, b: int) -> Lane:
    width, predicate = op.operand_types[0].width, op.predicate
    if "samesign" in op.flags and (a ^ b) >> width - 1:
        return None
    if predicate[0] == "s":
        a, b = signed(a, width), signed(b, width)
    return op.boolean(_ORDERS[predicate[-2:]](a, b))


@semantics("G_ZEXT", "G_PTRTOINT", "G_INTTOPTR")
def zero_extend(op: Operation, a: int) -> Lane:
    return None if "nneg" in op.flags and a >> op.operand_types[0].width - 1 else a


@semantics("G_SEXT")
def sign_extend(op: Operation, a: int) -> int:
    return signed(a, op.operand_types[0].width)


@semantics("G_ANYEXT")
def any_extend(op: Operation, a: int) -> int:
    return op.any_extension(a, op.operand_types[0].width, op.width)


@semantics("G_TRUNC")
def truncate(op: Operation, a: int) -> Lane:
    return _unless_wrapped(op, a, signed(a, op.operand_types[0].width))


@semantics("G_TRUNC_SSAT_S", "G_TRUNC_SSAT_U", "G_TRUNC_USAT_U")
def truncate_saturating(op: Operation, a: int) -> int:
    value = signed(a, op.operand_types[0].width) if "SSAT" in op.name else a
    return clamp(value, op.width, is_signed=op.name.endswith("_S"))


@semantics("G_SEXT_INREG")
def sign_extend_in_register(op: Operation, a: int) -> int:
    width = op.bit_count(0, least=1)
    return signed(a & ones(width), width)


@semantics("G_ASSERT_SEXT")
def assert_sign_extended(op: Operation, a: int) -> Lane:
    return a if sign_extend_in_register(op, a) == signed(a, op.width) else None


@semantics("G_ASSERT_ZEXT")
def assert_zero_extended(op: Operation, a: int) -> Lane:
    return None if a >> op.bit_count(0) else a


@semantics("G_ASSERT_ALIGN")
def assert_aligned(op: Operation, a: int) -> Lane:
    return None if a % max(op.immediate(0), 1) else a


@semantics("G_PTR_ADD")
def pointer_add(op: Operation, base: int, offset: int) -> Lane:
    moved = base + signed(offset, op.operand_types[1].width)
    if "nuw" in op.flags and base + offset >> op.width:
        return None
    if moved >> op.width and ("nusw" in op.flags or "inbounds" in op.flags):
        return None
    return moved


@semantics("G_PTRMASK")
def pointer_mask(op: Operation, pointer: int, mask: int) -> int:
    if op.width <= 64 and pointer >> op.operand_types[1].width:
        # LangRef has the mask as wide as an index. llc widens a narrower one with zeros.
        op.note_lapse("a mask that is narrower than its pointer")
    return pointer & (mask | -1 << op.operand_types[1].width)
