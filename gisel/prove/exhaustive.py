"""Checks an integer rule on every fact of a small width, against every member."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
import sys
from collections.abc import Iterator, Sequence

from analysis import Fact
from analysis.domains.bits import BITS
from analysis.domains.fact import FURTHER_DOMAINS, every_fact, telling_parts
from analysis.domains.sign_bits import SIGN_BITS
from gisel.prove.findings import describe
from gisel.prove.trial import Outcome, Trial

Members = tuple[int, ...]  # in ascending order

_WIDEST_LANE = 12


@functools.cache
def _members(width: int) -> dict[Fact, Members]:
    """Each fact of this width that has members, the smallest sets first."""
    facts = dict.fromkeys(every_fact(width, [BITS, SIGN_BITS, *FURTHER_DOMAINS]))
    found = {fact: tuple(x for x in range(1 << width) if x in fact) for fact in facts}
    return {fact: found[fact] for fact in sorted(found, key=lambda f: len(found[f])) if found[fact]}


def cost(trial: Trial) -> int:
    """About how many times the rule would run. Sign bits add little to the known bits."""
    widths = [slot.width for slot in trial.operands]
    if max(widths, default=0) > _WIDEST_LANE:
        return sys.maxsize
    further = (len(list(domain.every(width))) for domain in FURTHER_DOMAINS for width in widths)
    return int(3 ** sum(widths)) * math.prod(further)


def check_every_fact(trial: Trial) -> Iterator[str]:
    """Yields each case where a better claim exists; raises UnsoundError on a wrong one."""
    outcomes = functools.cache(trial.outcomes)

    @functools.cache
    def best(*members: Members) -> tuple[Fact, ...]:
        at = next((at for at, own in enumerate(members) if len(own) > 1), None)
        if at is None:
            return _describe(trial, outcomes(tuple(own[0] for own in members)))
        halves = (best(*members[:at], half, *members[at + 1 :]) for half in _halves(members[at]))
        return tuple(map(Fact.join, *halves))

    tables = [_members(slot.width) for slot in trial.operands]
    for facts in itertools.product(*tables):
        members = [table[fact] for table, fact in zip(tables, facts, strict=True)]
        claims, ideals = trial.claims(facts), best(*members)
        if not all(map(_covers, claims, ideals)):
            for values in itertools.product(*members):
                trial.judge(facts, values, outcomes(values))
        for claim, ideal in zip(claims, ideals, strict=True):
            if not ideal.is_bottom and claim.parts[:2] != ideal.parts[:2]:
                case = f"{describe(trial.form)}: ({', '.join(map(_spell, facts))})"
                yield f"{case} gives {_spell(claim)}, not {_spell(ideal)}"


@functools.cache
def _halves(members: Members) -> tuple[Members, Members]:
    """Split at the highest bit in which they differ, so that many sets share their halves."""
    place = (members[0] ^ members[-1]).bit_length() - 1
    middle = bisect.bisect_left(members, (members[-1] >> place) << place)
    return members[:middle], members[middle:]


def _describe(trial: Trial, outcomes: Sequence[Outcome]) -> tuple[Fact, ...]:
    """The least facts that hold of all the outcomes."""
    facts = [Fact.bottom(slot.width) for slot in trial.results]
    for outcome in outcomes:
        facts = [
            fact.tainted(poison=True)
            if bits is None
            else fact.join(Fact.constant(fact.width, bits))
            for fact, bits in zip(facts, outcome, strict=True)
        ]
    return tuple(facts)


def _covers(claim: Fact, ideal: Fact) -> bool:
    return claim.join(ideal) is claim


def _spell(fact: Fact) -> str:
    more = [domain.text(part) for domain, part in telling_parts(fact) if domain is SIGN_BITS]
    return " with ".join([str(fact.bits), *more])
