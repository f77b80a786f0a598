"""Tests a rule on random facts at real widths, where known bits and classes work together."""

from __future__ import annotations

import random
from collections.abc import Sequence

from analysis.domains.fact import random_fact
from gisel.prove.cells import random_member
from gisel.prove.environments import DENORMAL_MODES
from gisel.prove.trial import Trial
from mir.environment import BooleanContents, Booleans, Environment, FPMode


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
        for _ in range(2 if outcomes else 0):
            facts = [
                random_fact(value, slot, chance.randrange)
                for value, slot in zip(values, trial.operands, strict=True)
            ]
            trial.judge(facts, values, outcomes)


def random_environment(chance: random.Random) -> Environment:
    denormals = [chance.choice(DENORMAL_MODES[: chance.choice((1, None))]) for _ in range(2)]
    return Environment(
        FPMode(chance.random() < 0.7, chance.random() < 0.5, *denormals),
        Booleans(*[chance.choice(list(BooleanContents))] * 3),
        "hardware" if chance.random() < 0.7 else "langref",
        "libm" if chance.random() < 0.5 else "either",
    )
