"""Tests a rule and its inverse on random facts at real widths, where all domains work together."""

from __future__ import annotations

import random
from collections.abc import Sequence

from analysis import Fact
from analysis.internal import random_fact
from gisel.prove.cells import random_member
from gisel.prove.environments import DENORMAL_MODES
from gisel.prove.trial import Outcome, Trial
from gisel.testing.edges import edges_of, mutated
from gisel.verify.draws import Draws
from mir import BooleanContents, Booleans, Environment, FPMode

_CLIMB_EVERY, _CLIMB_STEPS = 20, 40


def sample(trials: Sequence[Trial], count: int) -> None:
    """Raises UnsoundError if one of `count` random cases contradicts the rule."""
    chance = random.Random(0)
    for turn in range(count):
        trial = trials[turn % len(trials)].under(random_environment(chance))
        if trial.needs_machine:
            values, outcomes = trial.run_whole(chance)
        else:
            values = tuple(random_member(slot, chance) for slot in trial.operands)
            outcomes = trial.outcomes(values, chance)
        if not outcomes:
            continue
        for _ in range(2):
            pairs = zip(values, trial.operands, strict=True)
            facts = [random_fact(value, slot, chance.randrange) for value, slot in pairs]
            trial.judge(facts, values, outcomes)
            if trial.has_inverse and (result := chance.choice(outcomes)[0]) is not None:
                known = random_fact(result, trial.results[0], chance.randrange)
                trial.judge_inverse(known, facts, [values])
        if values and not trial.needs_machine:
            if chance.random() < 0.25:
                facts = [Fact.top(*slot) for slot in trial.operands]
            _try_edges(trial, facts, chance)
            if chance.randrange(_CLIMB_EVERY) == 0:
                _climb(trial, facts, values, chance)


def _try_edges(trial: Trial, facts: Sequence[Fact], chance: random.Random) -> None:
    """Most operations are monotone piece by piece, so their bounds come from their operands'."""
    edges = [edges_of(fact) for fact in facts]
    end = chance.randrange(min(map(len, edges)))
    for values in ([own[end] for own in edges], [chance.choice(own) for own in edges]):
        if all(value in fact for fact, value in zip(facts, values, strict=True)):
            trial.judge(facts, values, trial.one_outcome(values, chance))


def _climb(
    trial: Trial, facts: Sequence[Fact], start: Sequence[int], chance: random.Random
) -> None:
    """Changes one operand at a time, and keeps what brings a result nearer to a claimed bound."""
    lane, draws = chance.randrange(len(trial.results)), Draws(chance.randrange)
    claim = trial.claims(facts)[lane]
    if claim.is_bottom:
        return
    bound = chance.choice(edges_of(claim))

    def distance(outcome: Outcome) -> int:
        bits = outcome[lane]
        return claim.bits.mask if bits is None else abs(bits - bound)

    best, nearest = list(start), claim.bits.mask
    for _ in range(_CLIMB_STEPS):
        values, at = list(best), chance.randrange(len(best))
        values[at] = mutated(values[at], facts[at].width, draws)
        if values[at] not in facts[at]:
            values[at] = chance.choice(edges_of(facts[at]))
        outcomes = trial.one_outcome(values, chance) if values[at] in facts[at] else []
        trial.judge(facts, values, outcomes)
        if outcomes and distance(outcomes[0]) <= nearest:
            best, nearest = values, distance(outcomes[0])


def random_environment(chance: random.Random) -> Environment:
    denormals = [chance.choice(DENORMAL_MODES[: chance.choice((1, None))]) for _ in range(2)]
    return Environment(
        FPMode(chance.random() < 0.7, chance.random() < 0.5, *denormals),
        Booleans(*[chance.choice(list(BooleanContents))] * 3),
        "hardware" if chance.random() < 0.7 else "langref",
        "libm" if chance.random() < 0.5 else "either",
    )
