"""What is known of one scalar or one lane: the reduced product of the domains.

Every fact is made by `_reduced`, which lets the domains sharpen each other and shares equal facts,
so `==` and `hash` go by identity.
"""

from __future__ import annotations

import functools
import itertools
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import attrs

from analysis.domains import DOMAINS
from analysis.domains.bits import BITS
from analysis.domains.classes import CLASSES, as_classes
from analysis.domains.domain import CACHE_SIZE, Ascent, Below, Domain, Draft, Part, Shape, Term
from analysis.domains.exponents import (
    ANY_EXPONENT,
    NO_EXPONENTS,
    Exponents,
    exponents_of,
    with_exponents,
)
from analysis.domains.known_bits import KnownBits
from analysis.domains.ranges import RANGES, UNTRACKED
from analysis.domains.spans import Spans, intersection, merged, wrapped
from mir import FloatFormat, FPClass

Parts = tuple[Any, ...]  # one for each of `DOMAINS`

FURTHER_DOMAINS = DOMAINS[4:]  # those whose parts have no attribute of their own
_PLACES = {domain: place for place, domain in enumerate(DOMAINS)}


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
    exponents: Exponents = NO_EXPONENTS  # of the normal members; it follows from `ranges`
    ranges: Spans = attrs.Factory(lambda self: RANGES.top(self.width), takes_self=True)
    _further: Parts = ()

    @staticmethod
    def of(
        bits: KnownBits | str,
        format: FloatFormat | None = None,
        *,
        sign_bits: int = 1,
        classes: int = FPClass.ALL,
        exponents: Exponents = ANY_EXPONENT,
        ranges: Iterable[tuple[int, int]] | None = None,
        may_be_poison: bool = False,
        may_be_undef: bool = False,
        **further: Any,
    ) -> Fact:
        """The values of which all this holds. Each domain's part goes by the domain's name.

        Each of `ranges` is a first and a last bit pattern, read unsigned.
        """
        if isinstance(bits, str):
            bits = KnownBits.parse(bits)
        if format and format.width != bits.width:
            raise ValueError(f"a {format.name} does not have {bits.width} bits")
        others = [further.pop(each.name, each.top(bits.width)) for each in FURTHER_DOMAINS]
        if further:
            raise TypeError(f"no domain is called '{min(further)}'")
        spans = RANGES.top(bits.width) if ranges is None else tuple(ranges)
        if format and exponents != ANY_EXPONENT:
            spans = intersection(spans, with_exponents(exponents, format))
        parts = (bits, sign_bits, classes, spans, *others)
        return _reduced(parts, format, may_be_poison, may_be_undef)

    @staticmethod
    @functools.lru_cache(CACHE_SIZE)
    def top(width: int, format: FloatFormat | None = None) -> Fact:
        """Any fixed bits."""
        return Fact.of(KnownBits(width), format)

    @staticmethod
    @functools.lru_cache(CACHE_SIZE)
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
        return Fact.of(KnownBits(width), ranges=wrapped(width, least, greatest))

    @property
    def parts(self) -> Parts:
        return self.bits, self.sign_bits, self.classes, self.ranges, *self._further

    def part(self, domain: Domain[Part]) -> Part:
        part: Part = self.parts[_PLACES[domain]]
        return part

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
        """The least member, read unsigned. Without members, each minimum is above its maximum."""
        return self.ranges[0][0] if self.classes else self.bits.mask

    @property
    def umax(self) -> int:
        return self.ranges[-1][1] if self.classes else 0

    @property
    def smin(self) -> int:
        sign_bit = self.bits.sign_bit
        for first, _ in self.ranges:
            if first >= sign_bit:
                return first - 2 * sign_bit
        return self.umin

    @property
    def smax(self) -> int:
        sign_bit = self.bits.sign_bit
        for _, last in reversed(self.ranges):
            if last < sign_bit:
                return last
        return self.umax - 2 * sign_bit

    @property
    def fmin(self) -> int | None:
        """The bits of the least member that is no NaN, with -0 below +0, if there is one."""
        positive, negative = self._numbers()
        return negative[-1][1] if negative else positive[0][0] if positive else None

    @property
    def fmax(self) -> int | None:
        positive, negative = self._numbers()
        return positive[-1][1] if positive else negative[0][0] if negative else None

    def _numbers(self) -> tuple[Spans, Spans]:
        if self.format is None:
            return (), ()
        sign_bit, infinity = self.format.sign_bit, self.format.infinity
        positive = intersection(self.ranges, ((0, infinity),))
        return positive, intersection(self.ranges, ((sign_bit, sign_bit | infinity),))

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
        pairs = zip(DOMAINS, self.parts, strict=True)
        return all(domain.contains(part, value, self) for domain, part in pairs)

    def join(self, other: Fact) -> Fact:
        """What holds of a value that came from either side, in this side's format."""
        return self if self is other else _join(self, other)

    def meet(self, other: Fact | KnownBits | FPClass) -> Fact:
        """Only the values that `other` describes too. The format and the taints stay."""
        if isinstance(other, Fact):
            return _meet(self, other)
        if isinstance(other, KnownBits):
            return self.meet_part(BITS, other)
        return self.meet_part(CLASSES, other) if self.format else self

    def meet_part(self, domain: Domain[Part], part: Part) -> Fact:
        parts, place = list(self.parts), _PLACES[domain]
        parts[place] = domain.meet(parts[place], part)
        return _with(self, tuple(parts))

    def without(self, classes: int) -> Fact:
        return self.meet(as_classes(int(self.classes) & ~int(classes)))

    def with_any_exponent(self) -> Fact:
        """Only what the other domains say: without its ranges."""
        return _with(self, attrs.evolve(self, ranges=RANGES.top(self.width)).parts)

    def as_format(self, format: FloatFormat | None) -> Fact:
        """The same bits, read as another kind of float or as none."""
        return self if format is self.format else _as_format(self, format)

    def tainted(self, *, poison: bool = False, undef: bool = False) -> Fact:
        """The same values, which may also be poison or undef."""
        return self.with_taints(self.may_be_poison or poison, self.may_be_undef or undef)

    def with_taints(self, poison: bool, undef: bool) -> Fact:
        if poison == self.may_be_poison and undef == self.may_be_undef:
            return self
        return _with_taints(self, poison, undef)

    def __reduce__(self) -> tuple[Callable[..., Fact], tuple[object, ...]]:
        return _shared, (self.parts, self.format, self.may_be_poison, self.may_be_undef)

    def __repr__(self) -> str:
        arguments = [f'"{self.bits}"', *([repr(self.format)] if self.format else [])]
        for domain, part in telling_parts(self):
            if domain is RANGES:
                spans = "".join(f"({first:#x}, {last:#x}), " for first, last in merged(part))
                arguments.append(f"ranges=[{spans[:-2]}]")
            elif domain is not BITS:
                arguments.append(f"{domain.name}={part!r}")
        if self.may_be_poison:
            arguments.append("may_be_poison=True")
        if self.may_be_undef:
            arguments.append("may_be_undef=True")
        return f"Fact.of({', '.join(arguments)})"


def widened(old: Fact, new: Fact, ascent: Ascent) -> Fact:
    """At least `new`, for a value that is still growing."""
    pairs = zip(DOMAINS, old.parts, new.parts, strict=True)
    return _with(new, tuple([domain.widen(was, now, new, ascent) for domain, was, now in pairs]))


@functools.lru_cache(CACHE_SIZE)
def telling_parts(fact: Fact) -> list[tuple[Domain[Any], Any]]:
    """The parts that say more than those before them do. Together they are the whole fact."""
    given = [domain.top(fact.width) for domain in DOMAINS]
    implied, telling = _with(fact, tuple(given)), []
    for place, (domain, part) in enumerate(zip(DOMAINS, fact.parts, strict=True)):
        if part != implied.parts[place]:
            telling.append((domain, part))
            given[place] = part
            implied = _with(fact, tuple(given))
    return telling


def holds(fact: Fact, bits: Term) -> Term:
    """Whether a solver's bit-vector is a member of the fact."""
    import z3

    if fact.is_bottom:
        return z3.BoolVal(False)
    tests = [domain.encode(part, bits, fact) for domain, part in telling_parts(fact)]
    return z3.And(tests) if tests else z3.BoolVal(True)


def every_fact(width: int, domains: Sequence[Domain[Any]]) -> Iterator[Fact]:
    """Each fact that these domains can state of a small integer, some of them more than once."""
    choices = [each.every(width) if each in domains else [each.top(width)] for each in DOMAINS]
    for parts in itertools.product(*choices):
        yield _reduced(parts, None, False, False)


def random_fact(member: int, lane: Shape, below: Below) -> Fact:
    """Some of what is true of the member."""
    parts = tuple([domain.draw(member, lane, below) for domain in DOMAINS])
    return _reduced(parts, lane.format, False, False)


@functools.lru_cache(CACHE_SIZE)
def _with_taints(fact: Fact, poison: bool, undef: bool) -> Fact:
    return _shared(fact.parts, fact.format, poison, undef)


def _with(fact: Fact, parts: Parts) -> Fact:
    return _reduced(parts, fact.format, fact.may_be_poison, fact.may_be_undef)


@functools.lru_cache(CACHE_SIZE)
def _reduced(parts: Parts, format: FloatFormat | None, poison: bool, undef: bool) -> Fact:
    lane = Draft(parts[0].width, format, dict(zip(DOMAINS, parts, strict=True)), has_news=True)
    while lane.has_news:
        lane.has_news = False
        for domain in DOMAINS:
            part = domain.reduce(lane.parts[domain], lane)
            if part is None:
                nothing = tuple([each.bottom(lane.width) for each in DOMAINS])
                return _shared(nothing, format, poison, undef)
            lane.parts[domain] = part
    return _shared(tuple(lane.parts.values()), format, poison, undef)


_LIVE: weakref.WeakValueDictionary[tuple[object, ...], Fact] = weakref.WeakValueDictionary()
_LIVE_LOCK = threading.Lock()  # or two threads could each make their own of one fact


def _shared(parts: Parts, format: FloatFormat | None, poison: bool, undef: bool) -> Fact:
    key = parts, format, poison, undef
    if (fact := _LIVE.get(key)) is not None:
        return fact
    bits, sign_bits, classes, ranges = parts[:4]
    rest = exponents_of(ranges, format), ranges, parts[4:]
    fact = Fact(bits, sign_bits, as_classes(classes), format, poison, undef, *rest)
    with _LIVE_LOCK:
        return _LIVE.setdefault(key, fact)


@functools.lru_cache(CACHE_SIZE)
def _join(left: Fact, right: Fact) -> Fact:
    right = right.as_format(left.format)
    pairs = zip(DOMAINS, left.parts, right.parts, strict=True)
    return _reduced(
        tuple([domain.join(first, second) for domain, first, second in pairs]),
        left.format,
        left.may_be_poison or right.may_be_poison,
        left.may_be_undef or right.may_be_undef,
    )


@functools.lru_cache(CACHE_SIZE)
def _meet(left: Fact, right: Fact) -> Fact:
    right = right.as_format(left.format)
    pairs = zip(DOMAINS, left.parts, right.parts, strict=True)
    parts = tuple([domain.meet(first, second) for domain, first, second in pairs])
    if parts[_PLACES[RANGES]] is not UNTRACKED:  # most often, one side says all that the other does
        for side in (left, right):
            if parts == side.parts:
                return side.with_taints(left.may_be_poison, left.may_be_undef)
    return _with(left, parts)


@functools.lru_cache(CACHE_SIZE)
def _as_format(fact: Fact, format: FloatFormat | None) -> Fact:
    if format and format.width != fact.width:
        raise ValueError(f"a {format.name} does not have {fact.width} bits")
    parts = [
        domain.top(fact.width) if domain.reads_floats and not fact.is_bottom else part
        for domain, part in zip(DOMAINS, fact.parts, strict=True)
    ]
    return _reduced(tuple(parts), format, fact.may_be_poison, fact.may_be_undef)
