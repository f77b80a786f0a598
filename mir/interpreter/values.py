"""What a register holds: an unsigned integer, None for poison, or a tuple of those for a vector."""

from __future__ import annotations

from mir.llt import LLT

Lane = int | None
Value = Lane | tuple[Lane, ...]


class UndefinedBehaviour(Exception):
    """The program did something that has no meaning, such as dividing by zero."""


def ones(width: int) -> int:
    return (1 << width) - 1


def signed(bits: int, width: int) -> int:
    return bits - (bits >> width - 1 << width)


def lanes_of(value: Value) -> tuple[Lane, ...]:
    return value if isinstance(value, tuple) else (value,)


def pack(value: Value, width: int) -> tuple[int, int]:
    """The bits of a value with lanes `width` wide, lane 0 lowest, and the mask of poison bits."""
    if not isinstance(value, tuple):
        return (0, ones(width)) if value is None else (int(value), 0)
    if len(value) == 1:
        return pack(value[0], width)
    # Halving keeps a wide vector from costing the square of its size.
    half = len(value) // 2
    (low, low_poison), (high, high_poison) = pack(value[:half], width), pack(value[half:], width)
    return low | high << half * width, low_poison | high_poison << half * width


def split(bits: int, width: int, count: int) -> list[int]:
    """The lowest `count` fields of `width` bits, lowest first."""
    if count == 1:
        return [bits & ones(width)]
    half = count // 2
    low, high = bits & ones(half * width), bits >> half * width
    return split(low, width, half) + split(high, width, count - half)


def unpack(bits: int, poison: int, type: LLT) -> Value:
    """Reads low bits as a value of `type`. One poison bit poisons its lane."""
    if not type.is_vector:
        mask = ones(type.width)
        return None if poison & mask else bits & mask
    lanes, spoiled = split(bits, type.width, type.lanes), split(poison, type.width, type.lanes)
    return tuple(None if bad else lane for lane, bad in zip(lanes, spoiled, strict=True))


def spell(value: Value, width: int) -> str:
    """One hexadecimal number, lane 0 lowest; a vector that is partly poison is listed by lane."""
    lanes = lanes_of(value)
    if None not in lanes:
        return f"0x{pack(value, width)[0]:0{(width * len(lanes) + 3) // 4}x}"
    if all(lane is None for lane in lanes):
        return "poison"
    return f"<{', '.join(spell(lane, width) for lane in lanes)}>"
