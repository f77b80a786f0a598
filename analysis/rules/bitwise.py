"""Logic, changes of width, shifts, bit fields and bit counts."""

from __future__ import annotations

from analysis.algebra import shifts
from analysis.algebra.bounds import by_sign, nonzero, union, within
from analysis.algebra.masks import kept_classes
from analysis.domains.fact import Fact
from analysis.domains.intervals import Interval
from analysis.domains.known_bits import KnownBits, low_mask, trailing_ones
from analysis.rulebook.context import Context
from analysis.rulebook.registry import rule
from analysis.rules.cases import for_each_sign
from mir import FPClass


@rule("G_AND")
@for_each_sign
def bitwise_and(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    if op.same(0, 1):
        return lhs
    # Clearing bits never makes a float's magnitude larger.
    classes = FPClass.ALL
    for operand in (lhs, rhs):
        if operand.never_nan:
            classes &= ~FPClass.NAN if operand.may_be(FPClass.INF) else FPClass.FINITE
    classes &= kept_classes(lhs, rhs.bits.one) & kept_classes(rhs, lhs.bits.one)
    return op.result(lhs.bits & rhs.bits, classes=classes)


@rule("G_OR")
@for_each_sign
def bitwise_or(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    if "disjoint" in op.flags and lhs.bits.one & rhs.bits.one:
        return Fact.bottom(op.width, op.format)
    if op.same(0, 1):
        return lhs
    classes = kept_classes(lhs, rhs.bits.zero) & kept_classes(rhs, lhs.bits.zero)
    if not (lhs.may_be(FPClass.ZERO) and rhs.may_be(FPClass.ZERO)):
        classes &= ~FPClass.ZERO
    return op.result(lhs.bits | rhs.bits, classes=classes)


@rule("G_XOR")
@for_each_sign
def bitwise_xor(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    if op.same(0, 1):
        return Fact.constant(op.width, 0)
    classes = kept_classes(lhs, rhs.bits.zero) & kept_classes(rhs, lhs.bits.zero)
    return op.result(lhs.bits ^ rhs.bits, classes=classes)


@rule("G_TRUNC")
def truncate(op: Context, source: Fact) -> Fact:
    for flag, signed in (("nuw", False), ("nsw", True)):
        if flag in op.flags:
            source = within(source, Interval.of_type(op.width, signed), signed)
    sign_bits = source.sign_bits - (source.width - op.width)
    return op.result(source.bits.trunc(op.width), sign_bits=sign_bits)


@rule("G_ANYEXT")
def any_extend(op: Context, source: Fact) -> KnownBits:
    return source.bits.anyext(op.width)


@rule("G_ZEXT")
def zero_extend(op: Context, source: Fact) -> KnownBits:
    if "nneg" in op.flags:
        source = source.meet(KnownBits(source.width, zero=source.bits.sign_bit))
    return source.bits.zext(op.width)


@rule("G_SEXT")
def sign_extend(op: Context, source: Fact) -> Fact:
    sign_bits = source.sign_bits + op.width - source.width
    return op.result(source.bits.sext(op.width), sign_bits=sign_bits)


@rule("G_SEXT_INREG")
def sign_extend_in_register(op: Context, source: Fact) -> Fact:
    return _sign_extended(source, op.immediates[0].value)


def _sign_extended(source: Fact, kept: int) -> Fact:
    sign_bits = source.width - kept + 1
    if source.sign_bits >= sign_bits:
        return source
    return Fact.of(source.bits.trunc(kept).sext(source.width), sign_bits=sign_bits)


def _may_overshift(op: Context, source: Fact, amount: Fact) -> bool:
    return amount.umax >= op.width


def _amounts_to(amount: Fact, greatest: int) -> KnownBits:
    return within(amount, Interval(0, greatest), signed=False).bits


@rule("G_SHL", poison=_may_overshift)
def shift_left(op: Context, source: Fact, amount: Fact) -> Fact:
    if op.flags.isdisjoint(("nuw", "nsw")):
        return _shift_left(source, amount, op.width - 1)
    return union(
        op.width, (_shift_without_wrap(part, amount, op.flags) for part in by_sign(source))
    )


def _shift_left(source: Fact, amount: Fact, greatest: int) -> Fact:
    amounts = _amounts_to(amount, greatest)
    if amounts.is_bottom:
        return Fact.bottom(source.width)
    bits = shifts.shift_by_any(KnownBits.shl, source.bits, amounts, greatest + 1)
    return Fact.of(bits, sign_bits=source.sign_bits - min(amounts.umax, greatest))


def _shift_without_wrap(part: Fact, amount: Fact, flags: frozenset[str]) -> Fact:
    """Only zeros may be shifted out under nuw, and only copies of the new sign under nsw."""
    bits, room = part.bits, part.width - 1
    if "nuw" in flags:
        room = min(room, bits.width - bits.one.bit_length())
    if "nsw" not in flags:
        return _shift_left(part, amount, room)
    unlike_sign = bits.zero if part.smin < 0 else bits.one
    room = min(room, bits.width - 1 - unlike_sign.bit_length())
    sign = KnownBits(bits.width, bits.zero & bits.sign_bit, bits.one & bits.sign_bit)
    return _shift_left(part, amount, room).meet(sign)


@rule("G_USHLSAT", "G_SSHLSAT", poison=_may_overshift)
def saturating_shift(op: Context, source: Fact, amount: Fact) -> Fact:
    signed, parts = op.operation == "G_SSHLSAT", []
    amounts, limits = _amounts_to(amount, op.width - 1), Interval.of_type(op.width, signed)
    if amounts.is_bottom:
        return Fact.bottom(op.width)
    farthest = min(amounts.umax, op.width - 1)
    for part in by_sign(source):
        parts.append(_shift_without_wrap(part, amount, frozenset(["nsw" if signed else "nuw"])))
        least, greatest = Interval.of(part, signed)
        if least << farthest < limits.least:
            parts.append(Fact.constant(op.width, limits.least))
        if greatest << farthest > limits.greatest:
            parts.append(Fact.constant(op.width, limits.greatest))
    return union(op.width, parts)


@rule("G_LSHR", "G_ASHR", poison=_may_overshift)
@for_each_sign
def shift_right(op: Context, source: Fact, amount: Fact) -> Fact:
    limit = op.width
    if "exact" in op.flags:  # no set bit may be shifted out
        limit = trailing_ones(~source.bits.one & (source.bits.mask >> 1)) + 1
    if amount.value == 0:
        return source
    if op.operation == "G_LSHR":
        return op.result(shifts.shift_by_any(KnownBits.lshr, source.bits, amount.bits, limit))
    bits = shifts.shift_by_any(KnownBits.ashr, source.bits, amount.bits, limit)
    return op.result(bits, sign_bits=source.sign_bits + amount.umin)


@rule("G_FSHL", "G_FSHR")
def funnel_shift(op: Context, high: Fact, low: Fact, amount: Fact) -> Fact:
    funnel = shifts.fshl if op.operation in ("G_FSHL", "G_ROTL") else shifts.fshr
    parts = (Fact.of(funnel(part.bits, low.bits, amount.bits)) for part in by_sign(high))
    return union(op.width, parts)


@rule("G_ROTL", "G_ROTR")
def rotate(op: Context, source: Fact, amount: Fact) -> Fact:
    return union(op.width, (funnel_shift(op, part, part, amount) for part in by_sign(source)))


@rule("G_BSWAP")
def swap_bytes(op: Context, source: Fact) -> KnownBits | None:
    return None if op.width % 8 else shifts.reverse(source.bits, group=8)


@rule("G_BITREVERSE")
@for_each_sign
def reverse_bits(op: Context, source: Fact) -> Fact:
    return op.result(shifts.reverse(source.bits))


def _may_be_no_field(op: Context, source: Fact, offset: Fact, size: Fact) -> bool:
    return size.umin == 0 or offset.umax + size.umax > op.width


def _from_offset(source: Fact, offset: Fact, size: Fact) -> KnownBits:
    """The source shifted right by each offset that leaves room for some field."""
    limit = max(source.width - size.umin + 1, 0)
    return shifts.shift_by_any(KnownBits.lshr, source.bits, offset.bits, limit)


@rule("G_UBFX", poison=_may_be_no_field)
def unsigned_field(op: Context, source: Fact, offset: Fact, size: Fact) -> KnownBits:
    shifted = _from_offset(source, offset, size)
    if shifted.is_bottom:
        return shifted
    beyond = source.bits.mask & ~low_mask(min(size.umax, op.width))
    return shifted & KnownBits(op.width, beyond, low_mask(size.umin))


@rule("G_SBFX", poison=_may_be_no_field)
def signed_field(op: Context, source: Fact, offset: Fact, size: Fact) -> Fact:
    shifted = Fact.of(_from_offset(source, offset, size))
    if shifted.is_bottom:
        return shifted
    sizes = [kept for kept in range(size.umin, min(size.umax, op.width) + 1) if kept in size.bits]
    if len(sizes) > _COUNTED_WIDTH:
        return op.result()
    fields = (
        _sign_extended(shifted, kept) if kept else Fact.constant(op.width, 0) for kept in sizes
    )
    return union(op.width, fields)


_COUNTED_WIDTH = 256  # beyond it, counts are bounded rather than listed


def _zero_is_poison(op: Context, source: Fact) -> bool:
    return op.operation.endswith("_ZERO_UNDEF") and 0 in source


@rule("G_CTLZ", "G_CTLZ_ZERO_UNDEF", poison=_zero_is_poison)
def leading_zeros(op: Context, source: Fact) -> Fact:
    parts = by_sign(nonzero(source))
    return _count_to_first_one(op, source, [shifts.reverse(part.bits) for part in parts])


@rule("G_CTTZ", "G_CTTZ_ZERO_UNDEF", poison=_zero_is_poison)
def trailing_zeros(op: Context, source: Fact) -> Fact:
    return _count_to_first_one(op, source, [part.bits for part in by_sign(nonzero(source))])


def _count_to_first_one(op: Context, source: Fact, parts: list[KnownBits]) -> Fact:
    """The lowest set bit is one that may be set, and is not above one that must be."""
    counts = []
    if 0 in source and "UNDEF" not in op.operation:
        counts.append(Fact.constant(op.width, source.width))
    for bits in parts:
        places = bits.umax & (bits.one ^ (bits.one - 1))
        first, last = trailing_ones(~places), places.bit_length() - 1
        if last - first > _COUNTED_WIDTH:
            counts.append(Fact.between(op.width, first, last))
        else:
            possible = (place for place in range(first, last + 1) if (places >> place) & 1)
            counts += (Fact.constant(op.width, place) for place in possible)
    return union(op.width, counts)


def _most_ones(x: Fact) -> int:
    """A number has no more set bits than the largest run of ones that is no greater."""
    return min(x.bits.umax.bit_count(), (x.umax + 1).bit_length() - 1)


@rule("G_CTPOP")
def population(op: Context, source: Fact) -> Fact:
    least = 0 not in source
    counts = (
        Fact.between(op.width, max(least, part.bits.one.bit_count()), _most_ones(part))
        for part in by_sign(source)
    )
    return union(op.width, counts)
