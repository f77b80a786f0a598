"""What is known of one scalar or one lane: the reduced product of the domains.

Every fact is made by `Fact.of`, which lets each domain sharpen the others and shares equal
facts, so `==` and `hash` go by identity. A further domain needs a field, a step in `_reduce`,
and a line in each of `join`, `meet` and `__contains__`.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable

import attrs

from analysis.exponents import (
    ANY_EXPONENT,
    NO_EXPONENTS,
    Exponents,
    has_exponent_in,
    reduce_exponents,
)
from analysis.known_bits import KnownBits, low_mask
from analysis.reduction import reduce_float, reduce_integer
from mir.floats import FloatFormat, FPClass


@attrs.frozen(eq=False, repr=False)
class Fact:
    """The values that a lane may hold when it is not poison. Build one with `Fact.of`.

    Without a `format` the lane has no reading as a float, and `classes` rules nothing out.
    """

    bits: KnownBits
    sign_bits: int
    classes: FPClass
    format: FloatFormat | None
    may_be_poison: bool
    may_be_undef: bool  # so two uses may see different values
    exponents: Exponents = NO_EXPONENTS  # the least and greatest exponent of a normal member

    @staticmethod
    def of(
        bits: KnownBits | str,
        format: FloatFormat | None = None,
        *,
        sign_bits: int = 1,
        classes: int = FPClass.ALL,
        exponents: Exponents = ANY_EXPONENT,
        may_be_poison: bool = False,
        may_be_undef: bool = False,
    ) -> Fact:
        """The values of which all this holds."""
        if isinstance(bits, str):
            bits = KnownBits.parse(bits)
        if format and format.width != bits.width:
            raise ValueError(f"a {format.name} does not have {bits.width} bits")
        return _reduce(
            bits.width,
            bits.zero,
            bits.one,
            sign_bits,
            classes,
            format,
            may_be_poison,
            may_be_undef,
            exponents,
        )

    @staticmethod
    def top(width: int, format: FloatFormat | None = None) -> Fact:
        """Any fixed bits."""
        return Fact.of(KnownBits(width), format)

    @staticmethod
    def bottom(width: int, format: FloatFormat | None = None) -> Fact:
        """No value at all: not reached, or with `may_be_poison`, nothing but poison."""
        return Fact.of(KnownBits(width), format, classes=FPClass.NONE)

    @staticmethod
    def constant(width: int, value: int, format: FloatFormat | None = None) -> Fact:
        return Fact.of(KnownBits.constant(width, value), format)

    @staticmethod
    def of_classes(format: FloatFormat, classes: int) -> Fact:
        return Fact.of(KnownBits(format.width), format, classes=classes)

    @staticmethod
    def between(width: int, least: int, greatest: int) -> Fact:
        """The integers from `least` to `greatest`, signed or not, modulo 2**width."""
        magnitude = max(~least if least < 0 else least, ~greatest if greatest < 0 else greatest)
        bits = KnownBits.between(width, least, greatest)
        return Fact.of(bits, sign_bits=width - magnitude.bit_length())

    @property
    def width(self) -> int:
        return self.bits.width

    @property
    def is_bottom(self) -> bool:
        return not self.classes

    @property
    def value(self) -> int | None:
        """The only bit pattern that the lane can hold, if there is just one."""
        return self.bits.value

    @property
    def umin(self) -> int:
        return self.bits.one

    @property
    def umax(self) -> int:
        return self.bits.umax

    @property
    def smin(self) -> int:
        """The least signed value. Sign bits can bound it where no bit is known."""
        if self.bits.zero & self.bits.sign_bit:
            return self.bits.one
        return self.bits.one | -1 << self.width - self.sign_bits

    @property
    def smax(self) -> int:
        if self.bits.one & self.bits.sign_bit:
            return self.bits.smax
        return self.bits.umax & low_mask(self.width - self.sign_bits)

    def may_be(self, classes: int) -> bool:
        return bool(int(self.classes) & int(classes))

    @property
    def never_nan(self) -> bool:
        return not self.may_be(FPClass.NAN)

    @property
    def never_snan(self) -> bool:
        return not self.may_be(FPClass.SNAN)

    def __contains__(self, value: int) -> bool:
        """Whether the lane may hold this bit pattern."""
        return (
            not self.is_bottom
            and value in self.bits
            and KnownBits.constant(self.width, value).sign_bits >= self.sign_bits
            and (self.format is None or self.may_be(self.format.classify(value)))
            and (self.format is None or has_exponent_in(self.format, value, self.exponents))
        )

    def join(self, other: Fact) -> Fact:
        """What holds of a value that came from either side, in this side's format."""
        return self if self is other else _join(self, other.as_format(self.format))

    def meet(self, other: Fact | KnownBits | FPClass) -> Fact:
        """Only the values that `other` describes too. The format and the taints stay."""
        if isinstance(other, Fact):
            other = other if other.format == self.format else other.as_format(self.format)
            least, greatest = zip(self.exponents, other.exponents, strict=True)
            return self._with(
                self.bits.meet(other.bits),
                max(self.sign_bits, other.sign_bits),
                int(self.classes) & int(other.classes),
                (max(least), min(greatest)),
            )
        if isinstance(other, KnownBits):
            return self._with(self.bits.meet(other), self.sign_bits, self.classes)
        if self.format is None:
            return self
        return self._with(self.bits, self.sign_bits, int(self.classes) & int(other))

    def without(self, classes: int) -> Fact:
        return self.meet(_classes(int(self.classes) & ~int(classes)))

    def with_any_exponent(self) -> Fact:
        """Only what the bits and classes say of the magnitude."""
        return self._with(self.bits, self.sign_bits, self.classes, ANY_EXPONENT)

    def as_format(self, format: FloatFormat | None) -> Fact:
        """The same bits, read as another kind of float or as none."""
        if format is self.format or format == self.format:
            return self
        return Fact.of(
            self.bits,
            format,
            sign_bits=self.sign_bits,
            classes=FPClass.ALL if self.classes else FPClass.NONE,
            may_be_poison=self.may_be_poison,
            may_be_undef=self.may_be_undef,
        )

    def tainted(self, *, poison: bool = False, undef: bool = False) -> Fact:
        """The same values, which may also be poison or undef."""
        return self.with_taints(self.may_be_poison or poison, self.may_be_undef or undef)

    def with_taints(self, poison: bool, undef: bool) -> Fact:
        if poison == self.may_be_poison and undef == self.may_be_undef:
            return self
        return _shared(
            self.bits, self.sign_bits, self.classes, self.format, poison, undef, self.exponents
        )

    def _with(
        self, bits: KnownBits, sign_bits: int, classes: int, exponents: Exponents | None = None
    ) -> Fact:
        rest = self.format, self.may_be_poison, self.may_be_undef, exponents or self.exponents
        return _reduce(bits.width, bits.zero, bits.one, sign_bits, classes, *rest)

    def __reduce__(self) -> tuple[Callable[..., Fact], tuple[object, ...]]:
        return _shared, attrs.astuple(self, recurse=False)

    def __repr__(self) -> str:
        arguments = [f'"{self.bits}"'] + [repr(self.format)] * bool(self.format)
        if self.sign_bits > self.bits.sign_bits:
            arguments.append(f"sign_bits={self.sign_bits}")
        if self.classes != Fact.of(self.bits, self.format, sign_bits=self.sign_bits).classes:
            arguments.append(f"classes={self.classes!r}")
        if self.exponents != Fact.of(self.bits, self.format, classes=self.classes).exponents:
            arguments.append(f"exponents={self.exponents}")
        arguments += ["may_be_poison=True"] * self.may_be_poison
        arguments += ["may_be_undef=True"] * self.may_be_undef
        return f"Fact.of({', '.join(arguments)})"


CACHE_SIZE = 1 << 15  # entries in each memo, which bounds the memory of a long run

_NORMAL = int(FPClass.NORM)
_classes = functools.cache(FPClass)  # an enum is slow to call
_LIVE: weakref.WeakValueDictionary[tuple[object, ...], Fact] = weakref.WeakValueDictionary()


def _shared(
    bits: KnownBits,
    sign_bits: int,
    classes: int,
    format: FloatFormat | None,
    poison: bool,
    undef: bool,
    exponents: Exponents = NO_EXPONENTS,
) -> Fact:
    key = (bits.width, bits.zero, bits.one, sign_bits, classes, format, poison, undef, exponents)
    fact = _LIVE.get(key)
    if fact is None:
        fact = Fact(bits, sign_bits, _classes(classes), format, poison, undef, exponents)
        _LIVE[key] = fact
    return fact


@functools.lru_cache(CACHE_SIZE)
def _reduce(
    width: int,
    zero: int,
    one: int,
    sign_bits: int,
    classes: int,
    format: FloatFormat | None,
    poison: bool,
    undef: bool,
    exponents: Exponents,
) -> Fact:
    sign_bits = max(1, min(sign_bits, width))
    if format and zero ^ one == low_mask(width) and sign_bits == 1:  # most facts are constants
        zero, one, sign_bits = reduce_integer(width, zero, one, sign_bits)
        classes = int(classes) & int(format.classify(one))
    elif format:
        zero, one, sign_bits, classes = reduce_float(format, zero, one, sign_bits, int(classes))
    elif width:
        zero, one, sign_bits = reduce_integer(width, zero, one, sign_bits)
    if zero & one or not classes:
        return _shared(KnownBits.bottom(width), max(1, width), 0, format, poison, undef)
    bits = KnownBits(width, zero, one)
    if not format or not classes & _NORMAL:
        return _shared(bits, sign_bits, classes if format else FPClass.ALL, format, poison, undef)
    exponents = reduce_exponents(format, zero, one, exponents)
    if exponents[0] > exponents[1]:
        classes &= ~_NORMAL
        return _reduce(width, zero, one, sign_bits, classes, format, poison, undef, NO_EXPONENTS)
    return _shared(bits, sign_bits, classes, format, poison, undef, exponents)


@functools.lru_cache(CACHE_SIZE)
def _join(left: Fact, right: Fact) -> Fact:
    least, greatest = zip(left.exponents, right.exponents, strict=True)
    return Fact.of(
        left.bits.join(right.bits),
        left.format,
        sign_bits=min(left.sign_bits, right.sign_bits),
        classes=int(left.classes) | int(right.classes),
        exponents=(min(least), max(greatest)),
        may_be_poison=left.may_be_poison or right.may_be_poison,
        may_be_undef=left.may_be_undef or right.may_be_undef,
    )
