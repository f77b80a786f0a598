"""Counting and reversing the low bits of a word, for a target that has no instruction to do it."""

from __future__ import annotations

from legalizer.integers.words import ZERO, Value, Words, ones

_FEW_BITS = 5  # which are quicker to move one by one


def _repeated(pattern: int, period: int, bits: int) -> int:
    return sum(pattern << low for low in range(0, bits, period)) & ones(bits)


def count(words: Words, operation: str, x: Value, bits: int, *, multiplies: bool = False) -> Value:
    """Any of the counts of `bits` bits. Those above must be zeros, unless it counts from below."""
    fact = words.fact(x)
    if operation.startswith("G_CTTZ"):
        lowest_one = fact.bits.one & -fact.bits.one
        most = min(lowest_one.bit_length() - 1, bits) if lowest_one else bits
        below = words("G_AND", words("G_XOR", x, -1), words("G_ADD", x, -1))
        if operation == "G_CTTZ" and not lowest_one & ones(bits):
            below = words.low_bits(below, bits, ZERO)
        return _count_ones(words, below, most, multiplies)
    used = min(fact.umax.bit_length(), bits)
    if used < bits:
        words.site.saved("steps of the count", f"only the low {used} bits can be set")
    if operation == "G_CTPOP":
        return _count_ones(words, x, used, multiplies)
    for power in range(max(used - 1, 0).bit_length()):  # sets every bit below the highest one
        x = words("G_OR", x, words("G_LSHR", x, 1 << power))
    return words("G_SUB", bits, _count_ones(words, x, used, multiplies))


def _count_ones(words: Words, x: Value, bits: int, multiplies: bool) -> Value:
    """Sums of neighbours: in pairs of bits, in fours, in bytes, and then of the bytes."""
    if bits > 255:
        raise words.site.error("a count of more than 255 bits must be narrowed first")
    if bits > 1:
        x = words("G_SUB", x, words("G_AND", words("G_LSHR", x, 1), _repeated(1, 2, bits)))
    if bits > 2:
        mask = _repeated(3, 4, bits)
        x = words("G_ADD", words("G_AND", x, mask), words("G_AND", words("G_LSHR", x, 2), mask))
    if bits > 4:
        x = words("G_AND", words("G_ADD", x, words("G_LSHR", x, 4)), _repeated(15, 8, bits))
    if bits <= 8:
        return x
    top = (bits - 1) // 8 * 8
    if multiplies and bits > 16 and top + 8 <= words.width:
        x = words("G_LSHR", words("G_MUL", x, _repeated(1, 8, bits)), top)
    else:
        for power in range(3, top.bit_length()):
            x = words("G_ADD", x, words("G_LSHR", x, 1 << power))
    return words("G_AND", x, 0xFF)


def reverse(words: Words, operation: str, x: Value, bits: int) -> Value:
    """G_BSWAP or G_BITREVERSE of the low bits. Those above them are arbitrary, before and after."""
    if operation == "G_BSWAP":
        return _mirrored(words, x, bits, 8)
    whole = bits + -bits % 8
    if bits <= _FEW_BITS or whole > words.width:
        return _mirrored(words, x, bits, 1)
    return words(
        "G_LSHR", reverse_in_bytes(words, _mirrored(words, x, whole, 8), whole), whole - bits
    )


def reverse_in_bytes(words: Words, x: Value, bits: int) -> Value:
    for size in (4, 2, 1):
        mask = _repeated(ones(size), 2 * size, bits)
        down = words("G_AND", words("G_LSHR", x, size), mask)
        x = words("G_OR", down, words("G_SHL", words("G_AND", x, mask), size))
    return x


def _mirrored(words: Words, x: Value, bits: int, unit: int) -> Value:
    """Each unit and its mirror image change places, and share one mask."""
    if bits == unit:
        return x
    moved = []
    for low in range(0, (bits + 1) // 2, unit):
        mask, distance = ones(unit) << low, bits - unit - 2 * low
        if distance >= 0:
            moved.append(words("G_AND", words("G_LSHR", x, distance), mask))
        if distance > 0:
            moved.append(words("G_SHL", words("G_AND", x, mask) if low else x, distance))
    return words.total("G_OR", moved)
