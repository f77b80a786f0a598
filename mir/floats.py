"""Floating-point formats and classes. A float is always a bit pattern, never a Python float."""

from __future__ import annotations

import enum

import attrs

from mir.interning import Interned


class FPClass(enum.IntFlag):
    """A set of the ten IEEE classes, numbered as in G_IS_FPCLASS and `nofpclass`."""

    NONE = 0
    SNAN = 1
    QNAN = 2
    NINF = 4
    NNORM = 8
    NSUB = 16
    NZERO = 32
    PZERO = 64
    PSUB = 128
    PNORM = 256
    PINF = 512

    NAN = SNAN | QNAN
    INF = NINF | PINF
    NORM = NNORM | PNORM
    SUB = NSUB | PSUB
    ZERO = NZERO | PZERO
    NEGATIVE = NINF | NNORM | NSUB | NZERO
    POSITIVE = PINF | PNORM | PSUB | PZERO
    FINITE = NORM | SUB | ZERO
    ALL = NAN | INF | FINITE

    @classmethod
    def of(cls, names: str) -> FPClass:
        """The union of classes named as LLVM does, such as `FPClass.of("nan pinf")`."""
        union = cls.NONE
        for name in names.upper().split():
            if name not in cls.__members__:
                raise ValueError(f"no floating-point class is called '{name.lower()}'")
            union |= cls[name]
        return union

    @property
    def names(self) -> list[str]:
        """The single classes in the set, from `snan` to `pinf`."""
        return [str(member.name).lower() for member in self]

    def __contains__(self, other: FPClass | str) -> bool:
        wanted = FPClass.of(other) if isinstance(other, str) else other
        return self & wanted == wanted

    def __repr__(self) -> str:
        return f'FPClass.of("{"all" if self == FPClass.ALL else " ".join(self.names)}")'


@attrs.frozen(eq=False)
class FloatFormat(metaclass=Interned):
    """An IEEE 754 binary format: a sign, an exponent field and a fraction field."""

    name: str
    exponent_bits: int
    fraction_bits: int

    width: int = attrs.field(init=False)
    bias: int = attrs.field(init=False)
    sign_bit: int = attrs.field(init=False)
    quiet_bit: int = attrs.field(init=False)
    fraction_mask: int = attrs.field(init=False)
    infinity: int = attrs.field(init=False)  # also the mask of the exponent field

    def __attrs_post_init__(self) -> None:
        exponent, fraction = self.exponent_bits, self.fraction_bits
        derived = {
            "width": 1 + exponent + fraction,
            "bias": (1 << exponent - 1) - 1,
            "sign_bit": 1 << exponent + fraction,
            "quiet_bit": 1 << fraction - 1,
            "fraction_mask": (1 << fraction) - 1,
            "infinity": (1 << exponent) - 1 << fraction,
        }
        for name, value in derived.items():
            object.__setattr__(self, name, value)

    @property
    def quiet_nan(self) -> int:
        """The positive quiet NaN with no payload."""
        return self.infinity | self.quiet_bit

    def classify(self, bits: int) -> FPClass:
        magnitude, negative = bits & self.sign_bit - 1, bits & self.sign_bit
        if magnitude > self.infinity:
            return FPClass.QNAN if bits & self.quiet_bit else FPClass.SNAN
        if magnitude == self.infinity:
            return FPClass.NINF if negative else FPClass.PINF
        if magnitude > self.fraction_mask:
            return FPClass.NNORM if negative else FPClass.PNORM
        if magnitude:
            return FPClass.NSUB if negative else FPClass.PSUB
        return FPClass.NZERO if negative else FPClass.PZERO

    def __reduce__(self) -> tuple[type[FloatFormat], tuple[object, ...]]:
        return FloatFormat, (self.name, self.exponent_bits, self.fraction_bits)

    def __repr__(self) -> str:
        if self in FORMATS.values():
            return self.name.upper()
        return f"FloatFormat({self.name!r}, {self.exponent_bits}, {self.fraction_bits})"


HALF = FloatFormat("half", 5, 10)
BFLOAT = FloatFormat("bfloat", 8, 7)
FLOAT = FloatFormat("float", 8, 23)
DOUBLE = FloatFormat("double", 11, 52)

FORMATS = {format.name: format for format in (HALF, BFLOAT, FLOAT, DOUBLE)}
