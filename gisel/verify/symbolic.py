"""Refinement by SMT: can AFTER, on some input, do what no choice of BEFORE's can?

BEFORE is first made to choose as AFTER does (see `following`), which is one of its legal
behaviours and usually leaves nothing to solve. Only if that fails are its choices left open.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from gisel.smt.encoder import Encoder
from gisel.smt.quantifiers import fails_for_every_choice
from gisel.smt.semantics.moves import bits_at
from gisel.smt.solver import Deadline, UndecidedError
from gisel.smt.state import Inputs
from gisel.smt.step import Choices, Lane, Setting, UnencodableError
from gisel.smt.terms import FALSE, Term, all_of, any_of, differ, field, negation
from gisel.verify.following import Follower, strays
from mir import Function
from mir.environment import MinnumModel, NanModel


def find_difference(
    before: Function, after: Function, nan_model: NanModel, minnum: MinnumModel, timeout: float
) -> dict[str, int] | None:
    """Inputs on which the two seem to differ, or None if AFTER is proved to refine BEFORE.

    Raises UnencodableError or UndecidedError if it cannot tell.
    """
    deadline, inputs = Deadline(timeout), Inputs(before)

    def encode(function: Function, choices: Choices, follower: Follower | None = None) -> Encoder:
        setting = Setting([function.environment(nan_model, minnum)], function.target, choices)
        encoder = Encoder(function, setting, inputs, follower.settle if follower else None)
        if encoder.has_loop():
            raise UnencodableError("a loop")
        return encoder.encode(deadline)

    target = encode(after, Choices())
    follower = Follower(target, deadline)
    with contextlib.suppress(UndecidedError):
        if (
            _difference(
                encode(before, follower.choices, follower), target, deadline.share(0.5), follower
            )
            is None
        ):
            return None
    found = _difference(encode(before, Choices("own", follower.choices.sites)), target, deadline)
    return None if found is None else inputs.spell(found)


def _difference(
    source: Encoder, target: Encoder, deadline: Deadline, follower: Follower | None = None
) -> list[int] | None:
    inputs, theirs = source.inputs, target.setting.choices.made
    pairs = list(_register_pairs(source, target))
    wrong = any_of(*(strays(*pair) for pair in pairs), _memory_differs(source, target))
    if not target.undefined.eq(source.undefined):
        wrong = any_of(wrong, target.undefined)
    choices = source.setting.choices.made
    choices = follower.still_open(choices) if follower else choices
    results = [lane.bits for _, lane in pairs]
    results += [lane.bits for value in reversed(target.values.values()) for lane in value]
    widths = {choice.size() for choice in choices}
    # The high bits of an extension are a choice of their own.
    tops = [
        field(bits, bits.size() - w, w)
        for bits in results[: len(pairs)]
        for w in widths
        if w < bits.size()
    ]
    fails = all_of(inputs.valid, negation(source.undefined), wrong)
    given = [*inputs.terms, *inputs.variables.values(), *theirs]
    return fails_for_every_choice(fails, choices, given, [*results, *tops, *theirs], deadline)


def _register_pairs(source: Encoder, target: Encoder) -> Iterator[tuple[Lane, Lane]]:
    """Each piece of each result, in both functions. What one leaves alone keeps its input."""
    for name, size in (target.registers.results | source.registers.results).items():
        actual, low = target.registers.read(name, size), 0
        for expected in source.registers.read(name, size):
            yield expected, bits_at(actual, low, expected.bits.size())
            low += expected.bits.size()


def _memory_differs(source: Encoder, target: Encoder) -> Term:
    ours, theirs = source.memory, target.memory
    some_store_differs = None
    if len(ours.stores) == len(theirs.stores):
        some_store_differs = any_of(
            *(
                any_of(
                    differ(a.guard, b.guard), differ(a.location, b.location), strays(a.byte, b.byte)
                )
                for a, b in zip(ours.stores, theirs.stores, strict=True)
            )
        )
        if some_store_differs.eq(FALSE):
            return FALSE
    places = {store.location.get_id(): store.location for store in ours.stores + theirs.stores}
    differs = any_of(
        *(
            all_of(negation(ours.is_stack(place)), strays(ours.load(place), theirs.load(place)))
            for place in places.values()
        )
    )
    # The first condition follows from the second, but is much easier to refute.
    return differs if some_store_differs is None else all_of(some_store_differs, differs)
