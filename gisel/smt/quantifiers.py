"""Decides "is there an input for which no choice will do?" with quantifier-free questions.

It alternates. One question asks for an input that defeats every strategy tried so far; the next
asks for choices that do serve on that input, and they become one more strategy. A wide choice,
such as a NaN's payload, is generalized to a hint: a term that had the same value.
"""

from __future__ import annotations

from collections.abc import Sequence

import z3

from gisel.smt.solver import Deadline, UndecidedError, solve
from gisel.smt.terms import TRUE, Term, all_of, any_of, constant, negation

_WIDEST_ENUMERATED = 3


def fails_for_every_choice(
    fails: Term,
    choices: Sequence[Term],
    given: Sequence[Term],
    hints: Sequence[Term],
    guesses: Sequence[Term | None],
    patience: int,
    deadline: Deadline,
) -> list[int] | None:
    """Values of `given`, which should determine all else, at which no choices avoid `fails`.

    `guesses` are the first strategy, where there is one. No hint or guess may mention a choice.
    It gives up after `patience` strategies.
    """
    if not choices:
        return solve(fails, given, deadline)
    hinted = [
        [hint for hint in hints if hint.size() == choice.size() > _WIDEST_ENUMERATED]
        for choice in choices
    ]
    hints = list({hint.get_id(): hint for own in hinted for hint in own}.values())
    follows_hints = all_of(
        *(
            any_of(*(choice == hint for hint in own))
            for choice, own in zip(choices, hinted, strict=True)
            if own
        )
    )
    strategy = [
        guess if guess is not None else own[0] if own else constant(0, choice.size())
        for choice, own, guess in zip(choices, hinted, guesses, strict=True)
    ]
    defeated, tried = TRUE, dict[tuple[int, ...], list[Term]]()
    while len(tried) < patience and (ids := _ids(strategy)) not in tried:
        tried[ids] = strategy
        defeated = all_of(defeated, z3.substitute(fails, *zip(choices, strategy, strict=True)))
        known = [*given, *hints]
        values = solve(defeated, known, deadline)
        if values is None:
            return None
        serves = all_of(
            negation(fails), *(term == value for term, value in zip(known, values, strict=True))
        )
        answer = solve(all_of(serves, follows_hints), choices, deadline)
        if answer is None and not follows_hints.eq(TRUE):
            answer = solve(serves, choices, deadline)
        if answer is None:
            return values[: len(given)]
        seen = {
            hint.get_id(): value for hint, value in zip(hints, values[len(given) :], strict=True)
        }
        strategy = [
            next(
                (hint for hint in own if seen[hint.get_id()] == value),
                constant(value, choice.size()),
            )
            for choice, own, value in zip(choices, hinted, answer, strict=True)
        ]
    raise UndecidedError


def _ids(strategy: Sequence[Term]) -> tuple[int, ...]:
    return tuple(term.get_id() for term in strategy)
