"""Known bits of sums, products, quotients and remainders, modulo 2**width."""

from __future__ import annotations

from analysis.domains.known_bits import KnownBits, low_mask, trailing_ones

_NO_CARRY, _CARRY = KnownBits.constant(1, 0), KnownBits.constant(1, 1)
_LONG_MULTIPLICATION_WIDTH = 256  # it takes a sum for each bit


def add(lhs: KnownBits, rhs: KnownBits, carry: KnownBits = _NO_CARRY) -> KnownBits:
    # Setting an operand bit never removes a carry, so a carry on which the smallest and the
    # largest sums agree is the same in every sum.
    smallest, largest = lhs.umin + rhs.umin + carry.umin, lhs.umax + rhs.umax + carry.umax
    settled = lhs.known & rhs.known & ~(smallest ^ largest)
    return KnownBits(lhs.width, settled & ~smallest, settled & smallest)


def sub(lhs: KnownBits, rhs: KnownBits, borrow: KnownBits = _NO_CARRY) -> KnownBits:
    # x - y - b = x + ~y + (1 - b)
    return add(lhs, ~rhs, ~borrow)


def negate(bits: KnownBits) -> KnownBits:
    # -x keeps the lowest set bit of x and the zeros below it, and inverts all above.
    return add(~bits, KnownBits.constant(bits.width, 0), _CARRY)


def mul(lhs: KnownBits, rhs: KnownBits) -> KnownBits:
    product = _low_product(lhs, rhs).meet(
        KnownBits.between(lhs.width, lhs.umin * rhs.umin, lhs.umax * rhs.umax)
    )
    if not product.unknown or lhs.width > _LONG_MULTIPLICATION_WIDTH:
        return product
    return product.meet(_long_product(lhs, rhs)).meet(_long_product(rhs, lhs))


def _low_product(lhs: KnownBits, rhs: KnownBits) -> KnownBits:
    # With x = a + 2**i * s and y = b + 2**j * t for known a and b, every term of x * y but a * b
    # is a multiple of 2**(i + trailing zeros of y) or of 2**(j + trailing zeros of x).
    settled = min(
        trailing_ones(lhs.known) + rhs.trailing_zeros,
        trailing_ones(rhs.known) + lhs.trailing_zeros,
        lhs.width,
    )
    return KnownBits.constant(settled, lhs.one * rhs.one).anyext(lhs.width)


def _long_product(lhs: KnownBits, rhs: KnownBits) -> KnownBits:
    """Adds a shifted `lhs` for each bit of `rhs`; for an unknown bit, adds it or does not."""
    total = KnownBits.constant(lhs.width, 0)
    for position in range(rhs.umax.bit_length()):
        if not total.known >> position:
            break
        if rhs.umax >> position & 1:
            added = add(total, lhs.shl(position))
            total = added if rhs.one >> position & 1 else total.join(added)
    return total


def square(bits: KnownBits) -> KnownBits:
    # (2**k * odd)**2 = 4**k * (8 * n + 1). If bit k is not known to be the lowest set bit, the
    # square is still 4**k times a square, and no square is 2 or 3 modulo 4.
    zeros = bits.trailing_zeros
    clear = 0b110 if bits.one >> zeros & 1 else 0b010
    return mul(bits, bits).meet(KnownBits(bits.width, zero=clear << 2 * zeros & bits.mask))


def umulh(lhs: KnownBits, rhs: KnownBits) -> KnownBits:
    width = lhs.width
    return mul(lhs.zext(2 * width), rhs.zext(2 * width)).extract(width, width)


def smulh(lhs: KnownBits, rhs: KnownBits) -> KnownBits:
    width = lhs.width
    return mul(lhs.sext(2 * width), rhs.sext(2 * width)).extract(width, width)


def least_nonzero(bits: KnownBits) -> int:
    """The smallest member but zero; 0 if there is no other."""
    return bits.one or bits.umax & -bits.umax


def udiv(lhs: KnownBits, rhs: KnownBits) -> KnownBits:
    """The quotients by every divisor but zero."""
    least, greatest = least_nonzero(rhs), rhs.umax
    if not greatest:
        return KnownBits.bottom(lhs.width)
    if least == greatest and not least & least - 1:
        return lhs.lshr(least.bit_length() - 1)
    return KnownBits.between(lhs.width, lhs.umin // greatest, lhs.umax // least)


def urem(lhs: KnownBits, rhs: KnownBits) -> KnownBits:
    """The remainders by every divisor but zero."""
    if not rhs.umax:
        return KnownBits.bottom(lhs.width)
    # x % y = x - (x / y) * y, which keeps the bits of x below the lowest set bit of y.
    difference = sub(lhs, mul(udiv(lhs, rhs), rhs))
    return at_most(difference, min(lhs.umax, rhs.umax - 1))


def exact_quotient(lhs: KnownBits, rhs: KnownBits) -> KnownBits:
    """The low bits of any q with q * rhs = lhs, signed or not."""
    width, shift = lhs.width, rhs.trailing_zeros
    if rhs.one >> shift & 1:
        # An odd number has an inverse modulo any power of two.
        dividend, odd = lhs.extract(shift, width - shift), rhs.extract(shift, width - shift)
        settled = min(trailing_ones(odd.known), _LONG_MULTIPLICATION_WIDTH)
        inverse = KnownBits.constant(settled, pow(odd.one, -1, 1 << settled))
        return mul(dividend, inverse.anyext(odd.width)).anyext(width)
    # Trailing zeros add up in a product.
    most = trailing_ones(~rhs.one & rhs.mask >> 1)
    return KnownBits(width, zero=low_mask(max(lhs.trailing_zeros - most, 0)), one=lhs.one & 1)


def at_least(bits: KnownBits, bound: int) -> KnownBits:
    """The members that are no less than an unsigned bound."""
    if bits.umax < bound:
        return KnownBits.bottom(bits.width)
    # A bit must be set if the largest member without it falls short.
    needed = bits.umax & ~low_mask((bits.umax - bound).bit_length())
    return KnownBits(bits.width, bits.zero, bits.one | needed)


def at_most(bits: KnownBits, bound: int) -> KnownBits:
    """The members that are no greater than an unsigned bound."""
    return ~at_least(~bits, bits.mask - bound)
