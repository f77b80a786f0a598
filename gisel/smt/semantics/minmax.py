"""The four min/max families."""

from __future__ import annotations

import functools
from collections.abc import Callable

from gisel.smt import floats
from gisel.smt.semantics.fastmath import any_snan, checked_result, nan_from, perhaps, read, some_nan
from gisel.smt.step import Step, lanewise
from gisel.smt.terms import FALSE, TRUE, Term, all_of, any_of, first_of, negation, select

Family = Callable[[Step, Term, Term], Term]


def ordered(a: Term, b: Term, *, is_min: bool) -> Term:
    """The lesser or greater of two numbers, with -0 below +0."""
    return select(floats.rank(a) < floats.rank(b), *((a, b) if is_min else (b, a)))


def _is_min(step: Step) -> bool:
    return "MIN" in step.operation.upper()


def preferring_numbers(step: Step, a: Term, b: Term, nan: Term, number: Term) -> Term:
    a_nan, b_nan = floats.is_nan(a, step.format), floats.is_nan(b, step.format)
    return first_of((all_of(a_nan, b_nan), nan), (a_nan, b), (b_nan, a), otherwise=number)


def _nan_or_operand(step: Step, a: Term, b: Term) -> Term:
    handed_on = [(floats.is_nan(operand, step.format), operand) for operand in (a, b)]
    return step.one_of("hand on", nan_from(step, [a, b]), *handed_on)


def _minnum(step: Step, a: Term, b: Term) -> Term:
    number, other = (ordered(a, b, is_min=way) for way in (_is_min(step), not _is_min(step)))
    number = step.one_of("zero", number, (all_of(floats.is_zero(a), floats.is_zero(b)), other))
    quiet = some_nan(step, FALSE)
    nan = step.one_of("hand on", quiet, (TRUE, a), (TRUE, b))
    spoils = all_of(step.when(lambda env: env.minnum == "either"), any_snan(step, [a, b]))
    return step.one_of("snan", preferring_numbers(step, a, b, nan, number), (spoils, quiet))


def _minnum_ieee(step: Step, a: Term, b: Term) -> Term:
    nan, signals = nan_from(step, [a, b], must_quiet=True), any_snan(step, [a, b])
    plain = preferring_numbers(step, a, b, nan, ordered(a, b, is_min=_is_min(step)))
    ignores = negation(step.when(lambda env: env.canonicalize_quiets))
    return select(signals, step.one_of("snan", nan, (ignores, plain)), plain)


def _minimum(step: Step, a: Term, b: Term) -> Term:
    unordered = any_of(floats.is_nan(a, step.format), floats.is_nan(b, step.format))
    return select(unordered, _nan_or_operand(step, a, b), ordered(a, b, is_min=_is_min(step)))


def _minimumnum(step: Step, a: Term, b: Term) -> Term:
    number = ordered(a, b, is_min=_is_min(step))
    return preferring_numbers(step, a, b, _nan_or_operand(step, a, b), number)


def _pair(family: Family, step: Step, a: Term, b: Term) -> Term:
    return checked_result(step, family(step, *read(step, a, b, flushing=perhaps)))


_FAMILIES: dict[str, Family] = {
    "NUM": _minnum, "NUM_IEEE": _minnum_ieee, "IMUM": _minimum, "IMUMNUM": _minimumnum
}  # fmt: skip
for _suffix, _family in _FAMILIES.items():
    lanewise(f"G_FMIN{_suffix}", f"G_FMAX{_suffix}")(functools.partial(_pair, _family))
