"""Builds integer instructions, and leaves out each one that the facts make needless."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

import attrs

from analysis import Fact
from legalizer.site import Site
from mir import LLT, Instruction, Predicate
from mir.internal import COMMUTATIVE

Value = str | int  # a register, or a constant that has none yet

ANY, ZERO, SIGN = "G_ANYEXT", "G_ZEXT", "G_SEXT"
NO_WRAP = {ZERO: "nuw", SIGN: "nsw"}  # the flag which says that an extension loses nothing
COUNTS = "CTLZ CTTZ CTPOP CTLZ_ZERO_UNDEF CTTZ_ZERO_UNDEF"

_T = TypeVar("_T")


def by_opcode(table: Mapping[str, _T]) -> dict[str, _T]:
    """Of a table whose keys list opcodes without their `G_`."""
    return {f"G_{name}": each for names, each in table.items() for name in names.split()}


def ones(width: int) -> int:
    return (1 << width) - 1


def fact_at(site: Site, register: str, place: Instruction | None = None) -> Fact:
    """Where no value can arrive every claim is true, and we make none."""
    place = place or site.instruction
    is_operand = not place.is_phi and register not in place.defs
    fact = site.facts.at(place, register) if is_operand else site.facts.fact(register)
    return Fact.top(fact.width).tainted(poison=True, undef=True) if fact.is_bottom else fact


def bits_needed(fact: Fact, extension: str) -> int:
    """The fewest low bits from which this extension gives every member back."""
    if extension == ZERO:
        return fact.umax.bit_length()
    return min(max(fact.smax, ~fact.smin).bit_length(), fact.width - fact.sign_bits) + 1


def fits(least: int, greatest: int, width: int, extension: str) -> bool:
    lowest = 0 if extension == ZERO else -1 << width - 1
    return lowest <= least and greatest <= lowest + ones(width)


def bounds(fact: Fact, extension: str) -> tuple[int, int]:
    return (fact.umin, fact.umax) if extension == ZERO else (fact.smin, fact.smax)


def extension_for(name: str) -> str:
    """Of an opcode or a predicate whose first letter tells how it reads its operands."""
    return SIGN if name.removeprefix("G_")[0] in "Ss" else ZERO


@attrs.frozen
class Words:
    """Code of one type, at the site's cursor."""

    site: Site
    type: LLT

    @property
    def width(self) -> int:
        return self.type.width

    def of_width(self, width: int) -> Words:
        kind = "i" if self.type.kind == "i" else "s"
        return Words(self.site, self.type.with_width(width, kind))

    def of(self, register: str) -> Words:
        return Words(self.site, self.site.type_of(register))

    def fact(self, value: Value) -> Fact:
        if isinstance(value, int):
            return Fact.constant(self.width, value)
        return fact_at(self.site, value)

    def known(self, value: Value) -> Value:
        """The constant, unsigned, if the value can be only one."""
        if isinstance(value, int):
            return value & ones(self.width)
        constant = self.fact(value).value
        return value if constant is None else constant

    def register(self, value: Value) -> str:
        return self.site.builder.constant(self.type, value) if isinstance(value, int) else value

    def __call__(self, operation: str, *operands: Value, flags: Iterable[str] = ()) -> Value:
        values = [self.known(each) for each in operands]
        if operation in COMMUTATIVE and isinstance(values[0], int):
            values.reverse()
        if (
            operation in _SHORTCUTS
            and (shorter := _SHORTCUTS[operation](self, *values)) is not None
        ):
            return shorter
        registers = map(self.register, values)
        return self.known(self.site.build(operation, self.type, *registers, flags=flags))

    def total(self, operation: str, values: Iterable[Value]) -> Value:
        """The sum, or the like, of values of which zeros make no difference."""
        total: Value = 0
        for value in values:
            total = self(operation, total, value)
        return total

    def compare(self, predicate: str, x: Value, y: Value) -> Value:
        """A condition of one bit."""
        operands = (self.register(self.known(each)) for each in (x, y))
        bit = self.of_width(1)
        return bit.known(
            self.site.build("G_ICMP", bit.type, Predicate(predicate, False), *operands)
        )

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        if isinstance(condition, int):
            return if_true if condition & 1 else if_false
        if_true, if_false = self.known(if_true), self.known(if_false)
        if if_true == if_false:
            return if_true
        arms = self.register(if_true), self.register(if_false)
        return self.site.build("G_SELECT", self.type, condition, *arms)

    def resized(self, value: Value, extension: str = ZERO) -> Value:
        """A value of another width at this one. A constant is taken as the number that it is."""
        if isinstance(value, int) or self.site.type_of(value).width == self.width:
            return self.known(value)
        is_narrower = self.site.type_of(value).width < self.width
        return self.known(
            self.site.build(extension if is_narrower else "G_TRUNC", self.type, value)
        )

    def low_bits(self, value: Value, count: int, extension: str) -> Value:
        """The low bits, extended within the word."""
        if extension == ANY or bits_needed(self.fact(value), extension) <= count:
            return value
        if extension == ZERO:
            return self("G_AND", value, ones(count))
        return self.known(self.site.build("G_SEXT_INREG", self.type, self.register(value), count))

    def sign(self, value: Value) -> Value:
        """All ones for a negative value, and else zero."""
        return self("G_ASHR", value, self.width - 1)

    def carrying(self, stem: str, x: Value, y: Value, carry: Value = 0) -> tuple[Value, Value]:
        """One step of a long sum or difference, where `stem` is `G_UADD` or one of its kin."""
        x, y, bit = self.known(x), self.known(y), self.of_width(1)
        if "ADD" in stem and isinstance(x, int):
            x, y = y, x
        if y == 0 and carry == 0:
            return x, 0
        operands = [self.register(x), self.register(y)]
        operands += [] if carry == 0 else [bit.register(carry)]
        operation = stem + ("O" if carry == 0 else "E")
        result, flag = self.site.builder.insert(operation, [self.type, bit.type], operands).defs
        return self.known(result), bit.known(flag)


def _unless_zero(words: Words, x: Value, y: Value) -> Value | None:
    return x if y == 0 else None


def _subtract(words: Words, x: Value, y: Value) -> Value | None:
    return words("G_ADD", x, -y) if isinstance(y, int) else None


def _multiply(words: Words, x: Value, y: Value) -> Value | None:
    if isinstance(y, int) and y.bit_count() <= 1:
        return words("G_SHL", x, y.bit_length() - 1) if y else 0
    return words("G_SUB", 0, x) if y == ones(words.width) else None


def _multiply_high(words: Words, x: Value, y: Value) -> Value | None:
    if isinstance(y, int) and y.bit_count() <= 1:
        return words("G_LSHR", x, words.width + 1 - y.bit_length()) if y > 1 else 0
    return None


def _and(words: Words, x: Value, y: Value) -> Value | None:
    for kept, mask in ((x, y), (y, x)):
        if words.fact(kept).bits.zero | words.fact(mask).bits.one == ones(words.width):
            return kept
    return None


def _shift_in_signs(words: Words, x: Value, y: Value) -> Value | None:
    return x if y == 0 or words.fact(x).sign_bits == words.width else None


def _shift(words: Words, x: Value, y: Value) -> Value | None:
    return x if 0 in (x, y) else None


_SHORTCUTS: dict[str, Callable[..., Value | None]] = {
    **dict.fromkeys(("G_ADD", "G_OR", "G_XOR"), _unless_zero),
    **dict.fromkeys(("G_SHL", "G_LSHR"), _shift),
    "G_ASHR": _shift_in_signs,
    "G_SUB": _subtract,
    "G_MUL": _multiply,
    "G_UMULH": _multiply_high,
    "G_AND": _and,
}
