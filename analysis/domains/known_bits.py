"""The lattice of known bits, and the operations that only move or combine single bits.

`zero` and `one` never have a bit at or above `width`. The operations from `__invert__` down
never branch on them, so the prover runs this very code on solver terms.
"""

from __future__ import annotations

import attrs

from analysis.domains.unknowns import greater


def low_mask(count: int) -> int:
    return (1 << count) - 1


def signed(value: int, width: int) -> int:
    """The two's complement reading of an unsigned value."""
    return value - ((value >> (width - 1)) << width)


def trailing_ones(value: int) -> int:
    return (value ^ (value + 1)).bit_length() - 1


@attrs.frozen(repr=False)
class KnownBits:
    """The integers with every `zero` bit clear and every `one` bit set; overlap means none."""

    width: int
    zero: int = 0
    one: int = 0

    @classmethod
    def constant(cls, width: int, value: int) -> KnownBits:
        mask = low_mask(width)
        return cls(width, (value & mask) ^ mask, value & mask)  # `~` is deprecated on a bool

    @classmethod
    def bottom(cls, width: int) -> KnownBits:
        return cls(width, low_mask(width), low_mask(width))

    @classmethod
    def between(cls, width: int, least: int, greatest: int) -> KnownBits:
        """What all integers from `least` to `greatest` share, modulo 2**width."""
        if least > greatest:
            return cls.bottom(width)
        if least < 0 <= greatest:
            return cls(width)
        shared = low_mask(width) & ~low_mask((least ^ greatest).bit_length())
        return cls(width, (shared & least) ^ shared, shared & least)

    @classmethod
    def parse(cls, text: str) -> KnownBits:
        """Reads `01??`, most significant first. `!` is a bit that can be neither."""
        if text.strip("01?!"):
            raise ValueError(f"'{text}' is not a string of 0, 1 and ?")
        zero, one = (text.translate(str.maketrans("01?!", bits)) for bits in ("1001", "0101"))
        return cls(len(text), int(zero or "0", 2), int(one or "0", 2))

    def __str__(self) -> str:
        if not self.width:
            return ""
        # Read as hexadecimal, a binary numeral has a whole digit for each bit.
        digits = int(f"{self.zero:b}", 16) + 2 * int(f"{self.one:b}", 16)
        return f"{digits:0{self.width}x}".translate(_SPELLING)

    def __repr__(self) -> str:
        return f'KnownBits.parse("{self}")'

    @property
    def mask(self) -> int:
        return low_mask(self.width)

    @property
    def sign_bit(self) -> int:
        return 1 << (self.width - 1)

    @property
    def known(self) -> int:
        return self.zero | self.one

    @property
    def unknown(self) -> int:
        return ~(self.zero | self.one) & self.mask

    @property
    def is_bottom(self) -> bool:
        return bool(self.zero & self.one)

    @property
    def value(self) -> int | None:
        """The only member, if there is just one."""
        return self.one if (self.zero ^ self.one) == self.mask else None

    @property
    def umin(self) -> int:
        return self.one

    @property
    def umax(self) -> int:
        return ~self.zero & self.mask

    @property
    def smin(self) -> int:
        return (self.one & ~self.sign_bit) - (~self.zero & self.sign_bit)

    @property
    def smax(self) -> int:
        return (self.umax & ~self.sign_bit) - (self.one & self.sign_bit)

    @property
    def leading_zeros(self) -> int:
        """How many of the top bits are known to be zero."""
        return self.width - self.umax.bit_length()

    @property
    def trailing_zeros(self) -> int:
        """How many of the low bits are known to be zero."""
        return trailing_ones(self.zero)

    @property
    def sign_bits(self) -> int:
        """How many of the top bits are known to equal the sign bit, itself included."""
        return greater(1, self.leading_zeros, self.width - (self.one ^ self.mask).bit_length())

    def __contains__(self, value: int) -> bool:
        return not (value & self.zero or ~value & self.one)

    def __invert__(self) -> KnownBits:
        return KnownBits(self.width, self.one, self.zero)

    def join(self, other: KnownBits) -> KnownBits:
        """What holds of a value from either side. An empty side should be `bottom` itself."""
        return KnownBits(self.width, self.zero & other.zero, self.one & other.one)

    def meet(self, other: KnownBits) -> KnownBits:
        """What holds of a value that both sides describe."""
        return KnownBits(self.width, self.zero | other.zero, self.one | other.one)

    def __and__(self, other: KnownBits) -> KnownBits:
        return KnownBits(self.width, self.zero | other.zero, self.one & other.one)

    def __or__(self, other: KnownBits) -> KnownBits:
        return KnownBits(self.width, self.zero & other.zero, self.one | other.one)

    def __xor__(self, other: KnownBits) -> KnownBits:
        settled, value = self.known & other.known, self.one ^ other.one
        return KnownBits(self.width, settled & ~value, settled & value)

    def flip(self, bits: int) -> KnownBits:
        """With these bits inverted."""
        return self ^ KnownBits.constant(self.width, bits)

    def extract(self, offset: int, width: int) -> KnownBits:
        """The field of `width` bits that starts at bit `offset`."""
        mask = low_mask(width)
        return KnownBits(width, (self.zero >> offset) & mask, (self.one >> offset) & mask)

    def insert(self, offset: int, field: KnownBits) -> KnownBits:
        kept = ~(field.mask << offset)
        zero = (self.zero & kept) | (field.zero << offset)
        one = (self.one & kept) | (field.one << offset)
        return KnownBits(self.width, zero, one)

    def trunc(self, width: int) -> KnownBits:
        return self.extract(0, width)

    def anyext(self, width: int) -> KnownBits:
        return KnownBits(width, self.zero, self.one)

    def zext(self, width: int) -> KnownBits:
        return KnownBits(width, self.zero | (low_mask(width) & ~self.mask), self.one)

    def sext(self, width: int) -> KnownBits:
        mask = low_mask(width)
        zero, one = signed(self.zero, self.width), signed(self.one, self.width)
        return KnownBits(width, zero & mask, one & mask)

    def resize(self, width: int) -> KnownBits:
        """Truncated or zero-extended."""
        return self.trunc(width) if width <= self.width else self.zext(width)

    def shl(self, amount: int) -> KnownBits:
        zero = (self.zero << amount) | low_mask(amount)
        return KnownBits(self.width, zero & self.mask, (self.one << amount) & self.mask)

    def lshr(self, amount: int) -> KnownBits:
        return KnownBits(self.width, ~(self.umax >> amount) & self.mask, self.one >> amount)

    def ashr(self, amount: int) -> KnownBits:
        zero, one = signed(self.zero, self.width), signed(self.one, self.width)
        return KnownBits(self.width, (zero >> amount) & self.mask, (one >> amount) & self.mask)


_SPELLING = str.maketrans("0123", "?01!")
