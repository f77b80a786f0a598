"""Checks an integer rule on every fact of a small width, against every member."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Sequence

from analysis import Fact, KnownBits
from gisel.prove.findings import describe
from gisel.prove.trial import Outcome, Trial


@functools.cache
def every_fact(width: int) -> dict[Fact, tuple[int, ...]]:
    """Each combination of known bits and sign bits, with its members, the smallest sets first."""
    facts = (
        Fact.of("".join(pattern), sign_bits=sign_bits)
        for pattern in itertools.product("01?", repeat=width)
        for sign_bits in range(1, width + 1)
    )
    found = {fact: tuple(x for x in range(1 << width) if x in fact) for fact in facts}
    return {fact: found[fact] for fact in sorted(found, key=lambda f: len(found[f])) if found[fact]}


def cost(trial: Trial) -> int:
    """About how many times the rule would run."""
    return math.prod(3**slot.width for slot in trial.operands)


def check_every_fact(trial: Trial) -> Iterator[str]:
    """Yields each case where a better claim exists; raises UnsoundError on a wrong one."""
    outcomes = functools.cache(trial.outcomes)
    tables = [every_fact(slot.width) for slot in trial.operands]
    best: dict[tuple[Fact, ...], tuple[Fact, ...]] = {}
    for facts in itertools.product(*tables):
        members = [table[fact] for table, fact in zip(tables, facts, strict=True)]
        # Each set is the union of two smaller ones, which the order has put before it.
        at = next((at for at, own in enumerate(members) if len(own) > 1), None)
        if at is None:
            best[facts] = _describe(trial, outcomes(tuple(own[0] for own in members)))
        else:
            halves = (best[(*facts[:at], half, *facts[at + 1 :])] for half in _halves(facts[at]))
            best[facts] = tuple(map(Fact.join, *halves))
        claims = trial.claims(facts)
        if not all(map(_covers, claims, best[facts])):
            for values in itertools.product(*members):
                trial.judge(facts, values, outcomes(values))
        for claim, ideal in zip(claims, best[facts], strict=True):
            if not ideal.is_bottom and (claim.bits, claim.sign_bits) != (
                ideal.bits,
                ideal.sign_bits,
            ):
                case = f"{describe(trial.form)}: ({', '.join(map(_spell, facts))})"
                yield f"{case} gives {_spell(claim)}, not {_spell(ideal)}"


@functools.cache
def _halves(fact: Fact) -> tuple[Fact, Fact]:
    top = KnownBits(fact.width, zero=1 << fact.bits.unknown.bit_length() - 1)
    return fact.meet(top), fact.meet(~top)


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
    extra = fact.sign_bits > fact.bits.sign_bits
    return f"{fact.bits} with {fact.sign_bits} sign bits" if extra else str(fact.bits)
