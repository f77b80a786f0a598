"""AMDGPU's operations on the bytes and halves of a word: permutes, sums, dot products, packing."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

from analysis.algebra.bounds import nonzero, union
from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.floats.reals import MINUS, PLUS
from analysis.rulebook.composing import apply, bits_of, joined, resized
from analysis.rulebook.context import Context
from analysis.rulebook.floats import float_rule, read
from analysis.rulebook.registry import rule
from mir import Flush

_WORD = 32
_WIDE = 40  # holds any dot product and its addend


def _fields(x: Fact, width: int) -> list[Fact]:
    return [bits_of(x, low, width) for low in range(0, x.width, width)]


def _sum(terms: Iterable[Fact]) -> Fact:
    return functools.reduce(functools.partial(apply, "G_ADD"), terms)


@rule("llvm.amdgcn.perm")
def permute_bytes(op: Context, high: Fact, low: Fact, selectors: Fact) -> Fact:
    """0 to 7 select a byte, 8 to 11 the sign of an odd one, 12 zeros, and the rest ones."""
    data = [*_fields(low, 8), *_fields(high, 8)]
    signs = [apply("G_ASHR", byte, Fact.constant(8, 7)) for byte in data[1::2]]
    options = [*data, *signs, Fact.constant(8, 0)]

    def selected(selector: Fact) -> Fact:
        found = union(8, (byte for index, byte in enumerate(options) if index in selector))
        return found.join(Fact.constant(8, -1)) if selector.umax >= len(options) else found

    return joined([*map(selected, _fields(selectors, 8))])


@rule("llvm.amdgcn.alignbyte")
def align_bytes(op: Context, high: Fact, low: Fact, count: Fact) -> Fact:
    """Two words shifted down by bytes. AMD's manuals read two bits of the count, or five."""
    counts = resized(count, 5)
    shifts = {min(n, 8) for each in range(32) if each in counts for n in (each, each % 4)}
    words = [low, high, *[Fact.constant(_WORD, 0)] * 2]

    def shifted(count: int) -> Fact:
        index, cut = divmod(8 * count, _WORD)
        lower = bits_of(words[index], cut, _WORD - cut)
        return joined([lower, bits_of(words[index + 1], 0, cut)]) if cut else lower

    return union(op.width, map(shifted, sorted(shifts)))


@rule("llvm.amdgcn.lerp")
def average_bytes(op: Context, x: Fact, y: Fact, rounding: Fact) -> Fact:
    """Each is rounded up if the lowest bit of its byte in `rounding` is set."""
    columns = zip(_fields(x, 8), _fields(y, 8), _fields(rounding, 8), strict=True)
    sums = (_sum(resized(each, 9) for each in (a, b, resized(up, 1))) for a, b, up in columns)
    return joined([bits_of(total, 1, 8) for total in sums])


@rule(*(f"llvm.amdgcn.{name}" for name in ("sad.u8", "sad.hi.u8", "sad.u16", "msad.u8")))
def sum_of_differences(op: Context, x: Fact, reference: Fact, addend: Fact) -> Fact:
    """`msad` leaves out the bytes whose reference is 0."""
    width = 16 if op.operation.endswith("u16") else 8

    def difference(a: Fact, b: Fact) -> Fact:
        if "msad" in op.operation and 0 in b:
            return apply("G_ABDU", a, nonzero(b)).join(Fact.constant(width, 0))
        return apply("G_ABDU", a, b)

    differences = map(difference, _fields(x, width), _fields(reference, width))
    total = _sum(resized(each, op.width) for each in differences)
    if ".hi." in op.operation:
        total = apply("G_SHL", total, Fact.constant(op.width, 16))
    return apply("G_ADD", total, addend)


_DOT_PRODUCTS = [f"llvm.amdgcn.{sign}dot{count}" for sign in "su" for count in "248"]


@rule(*_DOT_PRODUCTS, "llvm.amdgcn.sudot4", "llvm.amdgcn.sudot8", lanewise=False)
def dot_product(op: Context, x: Lanes, y: Lanes, addend: Lanes) -> Fact | None:
    """The immediates say whether `sudot`'s factors are signed, and last whether to saturate."""
    if op.operand_types[0].size != _WORD:
        return None
    *signs, clamps = (bool(each.value) for each in op.immediates)
    is_signed, width = ".udot" not in op.operation, _WORD // int(op.operation[-1])

    def widened(value: Lanes, width: int, signed: bool) -> Iterator[Fact]:
        parts = (part for lane in value for part in _fields(lane, width))
        return (resized(part, _WIDE, "G_SEXT" if signed else "G_ZEXT") for part in parts)

    x_signed, y_signed = signs or (is_signed, is_signed)
    factors = zip(widened(x, width, x_signed), widened(y, width, y_signed), strict=True)
    products = (apply("G_MUL", a, b) for a, b in factors)
    total = _sum([*products, *widened(addend, _WORD, is_signed)])
    saturation = "G_TRUNC_SSAT_S" if is_signed else "G_TRUNC_USAT_U"
    return apply(saturation if clamps else "G_TRUNC", total, width=op.width)


@rule("llvm.amdgcn.cvt.pk.i16", "llvm.amdgcn.cvt.pk.u16", "G_AMDGPU_CVT_PK_I16_I32", lanewise=False)
def pack_saturating(op: Context, *words: Lanes) -> Lanes | None:
    if (op.type.lanes, op.width) != (2, 16):
        return None
    saturation = "G_TRUNC_USAT_U" if op.operation.endswith("u16") else "G_TRUNC_SSAT_S"
    halves = (apply(saturation, word.common, width=op.width) for word in words)
    return Lanes.of(half.as_format(op.format) for half in halves)


def _scaled(op: Context, x: Fact, width: int, scale: int, least: int, greatest: int) -> Fact:
    """x times the scale, rounded either way and held between two integers. A NaN gives 0."""
    value = read(op, x, (Flush.KEEP,))
    unit = scale * Fraction(2) ** value.scale
    ends: list[tuple[Fraction | int, Fraction | int]] = [
        (low * unit, high * unit) if sign == PLUS else (-high * unit, -low * unit)
        for sign, low, high in value.spans
    ]
    specials = (
        (0, value.zeros or not x.never_nan),
        (least, value.infinities & MINUS),
        (greatest, value.infinities & PLUS),
    )
    ends += [(end, end) for end, is_reached in specials if is_reached]

    def held(number: int) -> int:
        return max(least, min(number, greatest))

    spans = ((held(math.floor(low)), held(math.ceil(high))) for low, high in ends)
    return union(width, (Fact.between(width, *span) for span in spans))


@float_rule(
    "llvm.amdgcn.cvt.pknorm.i16", "llvm.amdgcn.cvt.pknorm.u16", lanewise=False, writes=False
)
def pack_normalized(op: Context, *floats: Lanes) -> Lanes | None:
    """1.0 becomes the greatest integer, and for a signed one -1.0 becomes its negation."""
    if (op.type.lanes, op.width) != (2, 16):
        return None
    least, greatest = (-0x7FFF, 0x7FFF) if op.operation.endswith("i16") else (0, 0xFFFF)
    halves = (_scaled(op, x.common, op.width, greatest, least, greatest) for x in floats)
    return Lanes.of(half.as_format(op.format) for half in halves)


@float_rule("llvm.amdgcn.cvt.pk.u8.f32", reads=1, writes=False)
def insert_byte(op: Context, x: Fact, position: Fact, word: Fact) -> Fact | None:
    if op.width != _WORD:
        return None
    byte, old, positions = _scaled(op, x, 8, 1, 0, 0xFF), _fields(word, 8), resized(position, 2)
    words = (joined([*old[:n], byte, *old[n + 1 :]]) for n in range(4) if n in positions)
    return union(op.width, words)


@rule("G_AMDGPU_S_MUL_U64_U32", "G_AMDGPU_S_MUL_I64_I32")
def multiply_low_words(op: Context, x: Fact, y: Fact) -> Fact:
    """The operands should be extended words. llc multiplies the low words, or else all the bits."""
    extension = "G_SEXT" if op.operation.endswith("I32") else "G_ZEXT"
    words = (resized(resized(each, _WORD), op.width, extension) for each in (x, y))
    return apply("G_MUL", *words).join(apply("G_MUL", x, y))
