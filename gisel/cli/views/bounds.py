"""A fact's ranges in words, where they say more than the rest of its description does.

The members are put in the order of their numbers, as intervals. A gap between two intervals is
closed if the rest of the description already keeps values out of it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from analysis import Fact
from analysis.internal import CACHE_SIZE, Span, Spans, intersection
from gisel.cli.views.decimals import in_decimal
from mir import FloatFormat, FPClass

_SHORT, _LONGEST = 30, 48  # characters
_LARGEST_DECIMAL = 1 << 24  # larger integers are mostly masks or addresses
_WIDEST = 128


@functools.lru_cache(CACHE_SIZE)
def range_words(fact: Fact, is_float: bool) -> str:
    """Such as `in [0.0, 1.0]` or `!= 0`; for a float constant, its value in brackets."""
    format = fact.format if is_float else None
    if fact.is_bottom or fact.width > _WIDEST:
        return ""
    if fact.value is None:
        return _float_words(fact, format) if format else _integer_words(fact)
    if format:
        is_named = not fact.may_be(FPClass.of("norm sub"))  # by its class
        return "" if is_named else f"({in_decimal(format, fact.value)})"
    return f"({fact.smin})" if fact.width > 1 and -_LARGEST_DECIMAL < fact.smin < 0 else ""


def number(fact: Fact, *, is_float: bool, is_unsigned: bool) -> str:
    """A constant's value; empty for any other fact."""
    if fact.value is None or fact.width > _WIDEST:
        return ""
    if is_float and fact.format:
        return in_decimal(fact.format, fact.value)
    return _integer(fact.umin if is_unsigned else fact.smin)


def _intervals(own: Spans, implied: Spans) -> list[Span]:
    """`own`, with the gaps closed in which `implied` has nothing; empty if the two then agree."""
    if sorted(own) == sorted(implied):
        return []
    found: list[Span] = []
    for first, last in sorted(own):
        if found and not _has_member(implied, found[-1][1] + 1, first - 1):
            found[-1] = found[-1][0], last
        else:
            found.append((first, last))
    return found


def _has_member(spans: Spans, least: int, greatest: int) -> bool:
    return least <= greatest and bool(intersection(spans, ((least, greatest),)))


def _hull(spans: Sequence[Span]) -> Span:
    return min(spans)[0], max(spans)[1]


def _spelled(intervals: Sequence[Span], spell: Callable[[int], str], limits: Span) -> str:
    """An end at or beyond the `limits` is left open."""
    (first, last), *others = intervals
    if not others and first < last:
        if last >= limits[1] and first > limits[0]:
            return f">= {spell(first)}"
        if first <= limits[0] and last < limits[1]:
            return f"<= {spell(last)}"
    pieces = (spell(a) if a == b else f"[{spell(a)}, {spell(b)}]" for a, b in intervals)
    return " or ".join(pieces).replace("[", "in [", 1)


def _integer_words(fact: Fact) -> str:
    implied = Fact.of(fact.bits, fact.format, sign_bits=fact.sign_bits)
    sign_bit = 1 << (fact.width - 1)
    unsigned = _intervals(fact.ranges, implied.ranges)
    if not unsigned:
        return ""
    if fact.ranges == implied.meet(Fact.between(fact.width, 1, fact.bits.mask)).ranges:
        return "!= 0"
    if fact.smin >= 0:
        return _best(unsigned, implied.ranges, _integer, (-1, sign_bit - 1))

    def as_signed(spans: Spans) -> Spans:
        return tuple(
            (a - 2 * sign_bit, b - 2 * sign_bit) if a >= sign_bit else (a, b) for a, b in spans
        )

    signed = _intervals(as_signed(fact.ranges), as_signed(implied.ranges))
    if len(unsigned) < len(signed):
        words = _best(unsigned, implied.ranges, _integer, (-1, 2 * sign_bit - 1))
        return f"{words} unsigned" if words.startswith(">") else words
    words = _best(signed, as_signed(implied.ranges), _integer, (-sign_bit, sign_bit - 1))
    return f"{words} signed" if words.startswith("<") and "-" not in words else words


def _integer(value: int) -> str:
    return str(value) if abs(value) <= _LARGEST_DECIMAL else hex(value)


def _best(intervals: list[Span], implied: Spans, spell: Callable[[int], str], limits: Span) -> str:
    """All the intervals if that is short, or else their hull if that says something."""
    whole, hull = _spelled(intervals, spell, limits), _hull(intervals)
    if len(whole) > _SHORT and hull != _hull(implied):
        return _spelled([hull], spell, limits)
    return whole if len(whole) <= _LONGEST else ""


def _float_words(fact: Fact, format: FloatFormat) -> str:
    """Of the members that are no NaN. Each is ranked by its magnitude, and -0 has the rank -1."""
    sign_bit, largest = format.sign_bit, format.infinity - 1

    def ranked(each: Fact) -> Spans:
        negative = intersection(each.ranges, ((sign_bit, sign_bit | format.infinity),))
        positive = intersection(each.ranges, ((0, format.infinity),))
        return (*((~(b - sign_bit), ~(a - sign_bit)) for a, b in reversed(negative)), *positive)

    def spell(rank: int) -> str:
        return in_decimal(format, rank if rank >= 0 else sign_bit | ~rank)

    own, implied = ranked(fact), ranked(fact.with_any_exponent())
    intervals = _intervals(own, implied)
    if not intervals:
        return ""
    if len(intervals) > 1 and intervals == [(~b, ~a) for a, b in reversed(intervals)]:
        sizes = intersection(tuple(intervals), ((0, format.infinity),))
        if _hull(own) == _hull(implied) or sizes[0][0] > 0:
            words = _best(
                list(sizes), intersection(implied, ((0, sign_bit),)), spell, (-1, largest)
            )
            return words and f"magnitude {words}"
    return _best(intervals, implied, spell, (~largest, largest))
