"""Quotients and remainders of integers that are wider than a word."""

from __future__ import annotations

from legalizer.integers.parts import Long
from legalizer.integers.words import SIGN, ZERO, Value, Words, bits_needed, extension_for
from legalizer.lowerings.formulas import Formulas
from legalizer.lowerings.physical import clear_physical_registers
from legalizer.lowerings.strides import close_loop


def shorter(long: Long) -> str | None:
    """A shift or a mask, or the division of fewer words, if the facts allow."""
    site, words = long.site, Words(long.site, long.site.type)
    x, y = map(words.fact, long.uses)
    kind = ZERO if min(x.smin, y.smin) >= 0 else extension_for(site.operation)
    is_quotient = "DIV" in site.operation
    if kind == ZERO and y.value and y.value.bit_count() == 1:
        operation = ("G_LSHR", y.value.bit_length() - 1) if is_quotient else ("G_AND", y.value - 1)
        return words.register(words(operation[0], long.uses[0], operation[1]))
    # The least number over -1 would overflow in the narrower type.
    may_overflow = kind == SIGN and y.smin <= -1 <= y.smax
    count = long.words_for(max(bits_needed(x, kind) + may_overflow, bits_needed(y, kind)))
    count = 1 << (count - 1).bit_length()  # or a table might round it up again
    if count >= long.count:
        return None
    long.saved(count, *long.uses)
    short = words.of_width(count * long.words.width)
    name = ("G_S" if kind == SIGN else "G_U") + site.operation[3:]
    result = short.register(short(name, *map(short.resized, long.uses), flags=site.flags))
    return site.build(kind, site.type, result)


def by_loop(long: Long) -> str:
    """Of magnitudes, with the sign put on afterwards. The table narrows the wide steps."""
    site, kind = long.site, extension_for(long.site.operation)
    clear_physical_registers(site)
    words = long.words.of_width(long.count * long.words.width)
    operands = [words.resized(site.fixed(use), kind) for use in long.uses]
    signs = [words.sign(each) if kind == SIGN else 0 for each in operands]

    def negated_if(value: Value, sign: Value) -> Value:
        return words("G_SUB", words("G_XOR", value, sign), sign)

    x, y = map(negated_if, operands, signs)
    steps = max(bits_needed(words.fact(long.uses[0]), kind), 1)
    if steps < long.bits:
        site.saved(f"{long.bits - steps} trips of the loop", f"{long.uses[0]} has {steps} bits")
    dividend = words.register(words("G_SHL", x, words.width - steps))
    quotient, remainder = _loop(long, dividend, words.register(y), steps)
    if "DIV" in site.operation:
        result = negated_if(quotient, words("G_XOR", *signs))
    else:
        result = negated_if(remainder, signs[0])
    narrow = Words(site, site.type)
    return narrow.register(narrow.resized(result))


def _loop(long: Long, dividend: str, divisor: str, steps: int) -> tuple[str, str]:
    """A bit a trip. The dividend leaves its register at the top as the quotient enters below."""
    site, builder = long.site, long.site.builder
    wide = Formulas(site, site.type_of(dividend), is_float=False)
    counter = long.words if steps >> long.words.width == 0 else long.words.of(dividend)
    trips = Formulas(site, counter.type, is_float=False)
    firsts = [dividend, wide.value(0), trips.value(steps)]
    before = site.function.definitions[firsts[-1]]
    bits, rest, left = current = [builder.new_register(site.type_of(each)) for each in firsts]
    grown = wide("G_OR", wide("G_SHL", rest, 1), wide("G_LSHR", bits, wide.type.width - 1))
    goes = wide.compare("uge", grown, divisor)
    following = [
        wide("G_OR", wide("G_SHL", bits, 1), wide("G_ZEXT", goes)),
        wide.select(goes, wide("G_SUB", grown, divisor), grown),
        trips("G_ADD", left, -1),
    ]
    again = trips.compare("ne", following[2], 0)
    close_loop(site, before, again, zip(current, firsts, following, strict=True))
    return following[0], following[1]
