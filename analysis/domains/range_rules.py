"""What the integer operations make of ranges.

Each function is given the context and, for each operand, a `Piece`: a run of integers of one sign.
It returns intervals that *each* hold the result, modulo 2**width, wherever that is not poison. The
functions are plain arithmetic on the ends, so the prover runs them on a solver's terms.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from analysis.domains.intervals import Interval
from analysis.domains.known_bits import low_mask
from analysis.domains.spans import Span, Spans, intersection, wrapped
from analysis.domains.unknowns import greater, lesser

if TYPE_CHECKING:
    from analysis.domains.fact import Fact
    from analysis.rulebook.context import Context


class Piece(NamedTuple):
    """The same integers, read in both ways."""

    unsigned: Interval
    signed: Interval

    @staticmethod
    def of(first: int, last: int, width: int) -> Piece:
        offset = (first >> (width - 1)) << width
        return Piece(Interval(first, last), Interval(first - offset, last - offset))


def _unless_wrapping(op: Context, unsigned: Interval, signed: Interval) -> list[Interval]:
    """The exact results, less those that a flag makes poison."""
    if "nuw" in op.flags:
        unsigned = unsigned.meet(Interval.of_type(op.width, signed=False))
    if "nsw" in op.flags:
        signed = signed.meet(Interval.of_type(op.width, signed=True))
    return [unsigned, signed]


def _add(op: Context, x: Piece, y: Piece) -> list[Interval]:
    return _unless_wrapping(op, x.unsigned.plus(y.unsigned), x.signed.plus(y.signed))


def _subtract(op: Context, x: Piece, y: Piece) -> list[Interval]:
    return _unless_wrapping(op, x.unsigned.minus(y.unsigned), x.signed.minus(y.signed))


def _multiply(op: Context, x: Piece, y: Piece) -> list[Interval]:
    return _unless_wrapping(op, x.unsigned.times(y.unsigned), x.signed.times(y.signed))


def _pointer_add(op: Context, base: Piece, offset: Piece) -> list[Interval]:
    # Whether a narrow offset carries into the bits above it depends on the kind of pointer.
    is_whole = op.operand_types[1].width == op.width
    return [base.unsigned.plus(offset.unsigned)] if is_whole else []


def _shifted(shift: Callable[[int, int], int], x: Interval, amount: Piece, width: int) -> Interval:
    """A shift by the width or more is poison, so any result will do for it."""
    amounts = [lesser(end, width - 1) for end in amount.unsigned]
    return Interval.around(*[shift(end, distance) for end in x for distance in amounts])


def _shift_left(op: Context, x: Piece, amount: Piece) -> list[Interval]:
    return _unless_wrapping(op, *[_shifted(operator.lshift, own, amount, op.width) for own in x])


def _shift_right(op: Context, x: Piece, amount: Piece) -> list[Interval]:
    reading = x.signed if op.operation == "G_ASHR" else x.unsigned
    return [_shifted(operator.rshift, reading, amount, op.width)]


def _varying(x: Interval) -> int:
    """The low bits in which the members differ."""
    return low_mask((x.least ^ x.greatest).bit_length())


def _and(op: Context, x: Piece, y: Piece) -> list[Interval]:
    # Clearing bits never makes a number larger. So x & y is at most x with y's fixed zeros cleared,
    # and exactly that where y is a constant which keeps each bit of x that varies.
    found = []
    for own, mask in ((x.unsigned, y.unsigned), (y.unsigned, x.unsigned)):
        low, free = _varying(own), _varying(mask)
        cleared = own.least & ~low & ~(mask.least | free)
        lost = (own.greatest | low) & ~(mask.least & ~free)
        found.append(Interval(own.least - lost, own.greatest - cleared))
    return [interval.meet(Interval.of_type(op.width, signed=False)) for interval in found]


def _or(op: Context, x: Piece, y: Piece) -> list[Interval]:
    # x | y = ~(~x & ~y), and it is x + y where they share no bit.
    inverted = _and(op, _not(x, op.width), _not(y, op.width))
    found = [Interval(~each.greatest, ~each.least) for each in inverted]
    total = x.unsigned.plus(y.unsigned)
    return [*found, total if "disjoint" in op.flags else Interval(0, total.greatest)]


def _not(x: Piece, width: int) -> Piece:
    mask = low_mask(width)
    return Piece.of(mask - x.unsigned.greatest, mask - x.unsigned.least, width)


def _xor(op: Context, x: Piece, y: Piece) -> list[Interval]:
    # x ^ y = x + y - 2 * (x & y), and also -1 - (x ^ ~y), which is exact for a complement.
    found = []
    for other, sign in ((y, 1), (_not(y, op.width), -1)):
        shared = functools.reduce(Interval.meet, _and(op, x, other))
        differing = x.unsigned.plus(other.unsigned).minus(shared.plus(shared))
        found.append(differing if sign == 1 else Interval(-1, -1).minus(differing))
    return found


def _resize(op: Context, x: Piece) -> list[Interval]:
    return [x.unsigned]


def _zero_extend(op: Context, x: Piece) -> list[Interval]:
    return [x.unsigned.meet(x.signed) if "nneg" in op.flags else x.unsigned]


def _sign_extend(op: Context, x: Piece) -> list[Interval]:
    return [x.signed]


def _truncate(op: Context, x: Piece) -> list[Interval]:
    return _unless_wrapping(op, x.unsigned, x.signed)


def _sign_extend_in_register(op: Context, x: Piece) -> list[Interval]:
    kept = op.immediates[0].value
    if not 0 < kept <= op.width:
        return []
    # The result is x less the nearest multiple of 2**kept.
    first, last = (((end + (1 << (kept - 1))) >> kept) << kept for end in x.unsigned)
    return [x.unsigned.minus(Interval(first, last))]


def _leading_zeros(op: Context, x: Piece) -> list[Interval]:
    width = op.operand_types[0].width
    return [
        Interval(width - x.unsigned.greatest.bit_length(), width - x.unsigned.least.bit_length())
    ]


def _unsigned_field(op: Context, x: Piece, offset: Piece, size: Piece) -> list[Interval]:
    return [Interval(0, greater(0, _shift_right(op, x, offset)[0].greatest))]


PIECEWISE: dict[str, Callable[..., list[Interval]]] = {
    "G_ADD": _add,
    "G_SUB": _subtract,
    "G_MUL": _multiply,
    "G_PTR_ADD": _pointer_add,
    "G_SHL": _shift_left,
    "G_LSHR": _shift_right,
    "G_ASHR": _shift_right,
    "G_AND": _and,
    "G_OR": _or,
    "G_XOR": _xor,
    "G_INTTOPTR": _resize,
    "G_PTRTOINT": _resize,
    "G_ZEXT": _zero_extend,
    "G_SEXT": _sign_extend,
    "G_TRUNC": _truncate,
    "G_SEXT_INREG": _sign_extend_in_register,
    "G_CTLZ": _leading_zeros,
    "G_CTLZ_ZERO_UNDEF": _leading_zeros,
    "G_UBFX": _unsigned_field,
}


def piecewise(op: Context, *operands: Fact) -> Spans:
    """The union of what `PIECEWISE` says of each combination of the operands' pieces."""
    transfer, width = PIECEWISE[op.operation], op.width
    is_square = len(operands) == 2 and op.same(0, 1)
    # Beside constants each span is worth its own turn. Otherwise each sign gets one.
    by_sign = sum(fact.value is None for fact in operands) > 1
    choices = [
        [Piece.of(*span, fact.width) for span in (_halves(fact) if by_sign else _runs(fact))]
        for fact in operands
    ]
    found: list[Span] = []
    for pieces in [(own, own) for own in choices[0]] if is_square else itertools.product(*choices):
        claims = [wrapped(width, *interval) for interval in transfer(op, *pieces)]
        found += functools.reduce(intersection, claims) if claims else [(0, low_mask(width))]
    return tuple(sorted(set(found)))


def _runs(fact: Fact) -> list[Span]:
    """The spans, with neighbours of one sign made one."""
    runs, sign_bit = [fact.ranges[0]], fact.bits.sign_bit
    for first, last in fact.ranges[1:]:
        if first == runs[-1][1] + 1 != sign_bit:
            runs[-1] = runs[-1][0], last
        else:
            runs.append((first, last))
    return runs


def _halves(fact: Fact) -> list[Span]:
    sign_bit = fact.bits.sign_bit
    negative = [span for span in fact.ranges if span[0] >= sign_bit]
    positive = fact.ranges[: len(fact.ranges) - len(negative)]
    return [(half[0][0], half[-1][1]) for half in (positive, negative) if half]
