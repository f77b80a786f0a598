"""AMDGPU's operations on the bytes and halves of a word."""

from __future__ import annotations

import math
from fractions import Fraction

from mir import softfloat as sf
from mir.floats import FLOAT
from mir.interpreter.operation import Operation
from mir.interpreter.registry import semantics
from mir.interpreter.values import Lane, Value, ones, pack, signed, split


def _word(parts: list[int], width: int = 8) -> int:
    return sum(part << width * index for index, part in enumerate(parts))


@semantics("llvm.amdgcn.perm")
def permute_bytes(op: Operation, high: int, low: int, selectors: int) -> int:
    data = split(high << 32 | low, 8, 8)

    def selected(selector: int) -> int:
        if selector < 8:
            return data[selector]
        if selector < 12:
            return 0xFF if data[2 * (selector - 8) + 1] & 0x80 else 0
        return 0 if selector == 12 else 0xFF

    return _word([selected(each) for each in split(selectors, 8, 4)])


@semantics("llvm.amdgcn.alignbyte")
def align_bytes(op: Operation, high: int, low: int, count: int) -> int:
    """AMD's manuals read two bits of the count, and the older ones five."""
    both = high << 32 | low
    return op.pick(*((both >> 8 * (count % limit)) & ones(32) for limit in (4, 32)))


@semantics("llvm.amdgcn.lerp")
def average_bytes(op: Operation, *operands: int) -> int:
    columns = zip(*(split(each, 8, 4) for each in operands), strict=True)
    return _word([(a + b + up % 2) // 2 for a, b, up in columns])


@semantics(*(f"llvm.amdgcn.{name}" for name in ("sad.u8", "sad.hi.u8", "sad.u16", "msad.u8")))
def sum_of_differences(op: Operation, x: int, reference: int, addend: int) -> int:
    width, count = (16, 2) if op.name.endswith("u16") else (8, 4)
    pairs = zip(split(x, width, count), split(reference, width, count), strict=True)
    total = sum(abs(a - b) for a, b in pairs if b or "msad" not in op.name)
    return addend + (total << 16 if ".hi." in op.name else total)


@semantics(
    *(f"llvm.amdgcn.{sign}dot{count}" for sign in "su" for count in "248"),
    *("llvm.amdgcn.sudot4", "llvm.amdgcn.sudot8"),
    lanewise=False,
)
def dot_product(op: Operation, x: Value, y: Value, addend: Lane) -> Lane:
    (a, a_poison), (b, b_poison) = (pack(each, op.operand_types[0].width) for each in (x, y))
    if a_poison or b_poison or addend is None:
        return None
    count, is_signed, is_mixed = int(op.name[-1]), ".udot" not in op.name, "sudot" in op.name

    def numbers(bits: int, position: int) -> list[int]:
        width, has_sign = 32 // count, op.immediate(position) if is_mixed else is_signed
        return [signed(each, width) if has_sign else each for each in split(bits, width, count)]

    total = sum(p * q for p, q in zip(numbers(a, 0), numbers(b, 1), strict=True))
    total += signed(addend, 32) if is_signed else addend
    if op.immediate(2 if is_mixed else 0):
        total = max(-(2**31), min(total, 2**31 - 1)) if is_signed else min(total, ones(32))
    return total & ones(32)


@semantics("llvm.amdgcn.cvt.pk.i16", "llvm.amdgcn.cvt.pk.u16", lanewise=False)
def pack_saturating(op: Operation, *words: Lane) -> Value:
    def half(word: int) -> int:
        if op.name.endswith("u16"):
            return min(word, 0xFFFF)
        return max(-0x8000, min(signed(word, 32), 0x7FFF)) & 0xFFFF

    return tuple(None if word is None else half(word) for word in words)


def _scaled(op: Operation, bits: Lane, scale: int, least: int, greatest: int) -> Lane:
    """AMD does not say how these round. A NaN gives 0."""
    if bits is None:
        return None
    if sf.is_nan(FLOAT, bits):
        return 0
    if sf.is_inf(FLOAT, bits):
        return least if bits & FLOAT.sign_bit else greatest
    units, exponent = sf.decode(FLOAT, bits)
    exact = units * Fraction(2) ** exponent * scale
    options = round(exact), math.floor(exact), math.ceil(exact)
    return op.pick(*(max(least, min(each, greatest)) & 0xFFFF for each in options))


@semantics("llvm.amdgcn.cvt.pknorm.i16", "llvm.amdgcn.cvt.pknorm.u16", lanewise=False)
def pack_normalized(op: Operation, *floats: Lane) -> Value:
    least, greatest = (-0x7FFF, 0x7FFF) if op.name.endswith("i16") else (0, 0xFFFF)
    halves = (_scaled(op, each, greatest, least, greatest) for each in floats)
    return tuple(None if half is None else half & 0xFFFF for half in halves)


@semantics("llvm.amdgcn.cvt.pk.u8.f32")
def insert_byte(op: Operation, x: int, position: int, word: int) -> Lane:
    byte, low = _scaled(op, x, 1, 0, 0xFF), 8 * (position % 4)
    return None if byte is None else (word & ~(0xFF << low)) | (byte << low)
