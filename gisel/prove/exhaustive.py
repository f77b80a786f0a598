"""Checks a rule on every fact of a small width or a tiny float format, against every member."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from analysis import Fact, KnownBits
from analysis.internal import BITS, CLASSES, DOMAINS, SIGN_BITS, Domain, every_fact, telling_parts
from gisel.prove.findings import describe
from gisel.prove.trial import Outcome, Slot, Trial
from mir import FloatFormat

Members = tuple[int, ...]  # in ascending order
Family = tuple[Domain[Any], ...]  # domains that are enumerated together

BIT_FAMILY: Family = (BITS, SIGN_BITS)
# A product with the known bits would be too large at any useful width, so each of these goes alone.
LATER_DOMAINS = DOMAINS[DOMAINS.index(CLASSES) + 1 :]

_WIDEST_FOR_BITS, _WIDEST_FOR_OTHERS = 12, 6


@functools.cache
def _members(slot: Slot, family: Family) -> dict[Fact, Members]:
    """Each fact of this lane that has members, the smallest sets first."""
    if slot.format:
        found = dict(_float_intervals(slot.format))
    else:
        facts = dict.fromkeys(every_fact(slot.width, family))
        found = {fact: tuple(x for x in range(1 << slot.width) if x in fact) for fact in facts}
    return {fact: found[fact] for fact in sorted(found, key=lambda f: len(found[f])) if found[fact]}


def _float_intervals(format: FloatFormat) -> Iterator[tuple[Fact, Members]]:
    """Those of one sign, from its zero to its infinity."""
    for sign in (0, format.sign_bit):
        numbers = range(sign, sign + format.infinity + 1)
        for first, last in itertools.combinations_with_replacement(numbers, 2):
            fact = Fact.of(KnownBits(format.width), format, ranges=[(first, last)])
            yield fact, tuple(range(first, last + 1))


def cost(slots: Sequence[Slot], family: Family) -> int:
    """About how many combinations of facts these lanes have. Sign bits add little to known bits."""
    widest = _WIDEST_FOR_BITS if family == BIT_FAMILY else _WIDEST_FOR_OTHERS
    if any(slot.width > widest for slot in slots):
        return sys.maxsize
    if family == BIT_FAMILY:
        return int(3 ** sum(slot.width for slot in slots))
    return math.prod(len(_members(slot, family)) for slot in slots)


def check_every_fact(trial: Trial, family: Family) -> list[str]:
    """Raises UnsoundError on a wrong claim. For the bits, lists where a better claim exists."""
    outcomes, misses = functools.cache(trial.outcomes), []

    @functools.cache
    def best(*members: Members) -> tuple[Fact, ...]:
        at = next((at for at, own in enumerate(members) if len(own) > 1), None)
        if at is None:
            return _describe(trial, outcomes(tuple(own[0] for own in members)))
        halves = (best(*members[:at], half, *members[at + 1 :]) for half in _halves(members[at]))
        return tuple(map(Fact.join, *halves))

    for facts, members in _cases(trial, family):
        claims, ideals = trial.claims(facts), best(*members)
        if not all(map(_covers, claims, ideals)):
            for values in itertools.product(*members):
                trial.judge(facts, values, outcomes(values))
        for claim, ideal in zip(claims, ideals, strict=True) if family == BIT_FAMILY else ():
            if not ideal.is_bottom and claim.parts[:2] != ideal.parts[:2]:
                case = f"{describe(trial.form)}: ({', '.join(map(_spell, facts))})"
                misses.append(f"{case} gives {_spell(claim)}, not {_spell(ideal)}")
    return misses


def check_inverse(trial: Trial, family: Family) -> None:
    """Raises UnsoundError if, for some fact of the result, an operand that gives it is lost."""
    outcomes = functools.cache(trial.outcomes)
    (slot,) = trial.results
    for facts, members in _cases(trial, family):
        sources: dict[int | None, list[tuple[int, ...]]] = {}
        for values in itertools.product(*members):
            for (result,) in outcomes(values):
                sources.setdefault(result, []).append(values)
        for known, results in _members(slot, family).items():
            if cases := [values for result in results for values in sources.get(result, ())]:
                trial.judge_inverse(known, facts, cases)


def _cases(trial: Trial, family: Family) -> Iterator[tuple[tuple[Fact, ...], list[Members]]]:
    tables = [_members(slot, family) for slot in trial.operands]
    for facts in itertools.product(*tables):
        yield facts, [table[fact] for table, fact in zip(tables, facts, strict=True)]


@functools.cache
def _halves(members: Members) -> tuple[Members, Members]:
    """Split at the highest bit in which they differ, so that many sets share their halves."""
    place = (members[0] ^ members[-1]).bit_length() - 1
    middle = bisect.bisect_left(members, (members[-1] >> place) << place)
    return members[:middle], members[middle:]


def _describe(trial: Trial, outcomes: Sequence[Outcome]) -> tuple[Fact, ...]:
    """The least facts that hold of all the outcomes."""
    facts = [Fact.bottom(*slot) for slot in trial.results]
    for outcome in outcomes:
        facts = [
            fact.tainted(poison=True)
            if bits is None
            else fact.join(Fact.constant(fact.width, bits, fact.format))
            for fact, bits in zip(facts, outcome, strict=True)
        ]
    return tuple(facts)


def _covers(claim: Fact, ideal: Fact) -> bool:
    return claim.join(ideal) is claim


def _spell(fact: Fact) -> str:
    more = [domain.text(part) for domain, part in telling_parts(fact) if domain is SIGN_BITS]
    return " with ".join([str(fact.bits), *more])
