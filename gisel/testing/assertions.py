"""The checks as assertions, whose failures are shrunk and printed as fixtures."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable, Iterable, Mapping

import analysis
from analysis import Fact
from gisel.cli.views import listings
from gisel.testing.shrink import shrink, whole_text
from gisel.testing.soundness import WrongFact, check_sound
from gisel.verify.outcome import Counterexample, Outcome
from gisel.verify.refinement import check_refines
from mir import FPClass, Function, MinnumModel, NanModel

Lowering = Callable[[Function], object]  # edits the function that it is given


class Refuted(AssertionError):
    """A failed assertion. `fixture` is the text of a file that shows it."""

    def __init__(self, counterexample: Counterexample, fixture: str, context: str = "") -> None:
        super().__init__(f"{counterexample.cause}\n\n{fixture}{context}")
        self.counterexample, self.fixture = counterexample, fixture


def assert_sound(
    function: Function,
    *,
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
    runs: int = 30,
    inputs: Iterable[Mapping[str, int]] = (),
    seed: int = 0,
) -> Outcome:
    """Raises `Refuted` if a run contradicts one of the function's facts."""
    __tracebackhide__ = True

    def check(candidate: Function, inputs: Iterable[Mapping[str, int]], runs: int) -> Outcome:
        return check_sound(
            candidate, nan_model=nan_model, minnum=minnum, runs=runs, inputs=inputs, seed=seed
        )

    outcome = check(function, inputs, runs)
    if found := outcome.counterexample:
        assert isinstance(found, WrongFact)
        if found.wave:  # one thread's input does not repeat it, so each candidate is tried afresh
            _, found = shrink(function, found, lambda f, _: check(f, (), runs).counterexample)
        else:
            _, found = shrink(function, found, lambda f, own: check(f, [own], 0).counterexample)
        assert isinstance(found, WrongFact)
        shown = _run_test(found) if found.name else _run_line(found)
        raise Refuted(found, _wrong_fact_test(found) + shown)
    return outcome


def assert_refines(
    before: Function,
    after: Function | Lowering,
    *,
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
    runs: int = 30,
    inputs: Iterable[Mapping[str, int]] = (),
    seed: int = 0,
) -> Outcome:
    """Raises `Refuted` if `after` can give a result that `before` cannot.

    `after` is a function, or something that lowers a copy of `before` in place, such as
    `legalizer.legalize`. Only then can a failure be shrunk.
    """
    __tracebackhide__ = True

    def check(source: Function, inputs: Iterable[Mapping[str, int]], runs: int) -> Outcome:
        lowered = after if isinstance(after, Function) else source.copy()
        if not isinstance(after, Function):
            after(lowered)
        return check_refines(
            source, lowered, nan_model=nan_model, minnum=minnum, runs=runs, inputs=inputs, seed=seed
        )

    outcome = check(before, inputs, runs)
    if found := outcome.counterexample:
        if not isinstance(after, Function):
            before, found = shrink(
                before, found, lambda f, given: check(f, [given], 0).counterexample
            )
        raise Refuted(found, _run_test(found), f"\nThe original:\n\n{whole_text(before)}")
    return outcome


def _run_test(found: Counterexample) -> str:
    """The function, with lines that run it and check for the offending value."""
    command, expected = f"{found.command('%s')} --trace", f"{found.name}{{{{.*}}}}{found.value}"
    if not found.name:
        command, expected = f"not {found.command('%s')}", "{{undefined behaviour|step limit}}"
    lines = f"# RUN: {command} 2>&1 | FileCheck %s\n# CHECK: {expected}\n"
    return lines + whole_text(found.function)


def _run_line(found: Counterexample) -> str:
    return f"# RUN: {found.command('%s')} --trace\n{whole_text(found.function)}"


def _wrong_fact_test(found: WrongFact) -> str:
    """Lines that fail for as long as `gisel analyze` prints the wrong fact, if it prints it.

    It shows neither single lanes, nor poison, nor the facts at a use.
    """
    env, function, place = found.env, found.function, found.place
    if not place or place.reader or len(place.lanes) > 1 or found.value == "poison":
        return ""
    if _is_within_bounds(int(found.value, 16), place.lanes.common):
        return ""
    facts = analysis.analyze(function, env.nan_model, env.minnum)
    entries = json.loads(listings.json_listing(facts))["values"]
    printed = json.dumps(next(entry for entry in entries if entry["reg"] == found.name))
    command = shlex.join(["gisel", "analyze", "%s", *found.flags(), "--format=json"])
    return f"# RUN: {command} | FileCheck --check-prefix=FACT %s\n# FACT-NOT: {printed}\n"


def _is_within_bounds(bits: int, fact: Fact) -> bool:
    """Whether a value lies in a gap of the ranges, which the six printed bounds do not show."""
    hull = Fact.between(fact.width, fact.umin, fact.umax).as_format(fact.format)
    hull = hull.meet(Fact.between(fact.width, fact.smin, fact.smax)).meet(fact.with_any_exponent())
    if fact.format and fact.fmin is not None and fact.fmax is not None and bits in hull:
        least, own, greatest = (_rank(each, fact) for each in (fact.fmin, bits, fact.fmax))
        return least <= own <= greatest or bool(fact.format.classify(bits) & FPClass.NAN)
    return bits in hull


def _rank(bits: int, fact: Fact) -> int:
    return ~(bits ^ fact.bits.sign_bit) if bits & fact.bits.sign_bit else bits
