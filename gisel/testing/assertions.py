"""The checks as assertions, whose failures are shrunk and printed as fixtures."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable, Iterable, Mapping

import analysis
from gisel.testing.shrink import shrink, whole_text
from gisel.testing.soundness import check_sound
from gisel.verify.outcome import Counterexample, Outcome
from gisel.verify.refinement import check_refines
from mir import Function
from mir.environment import MinnumModel, NanModel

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
        _, found = shrink(function, found, lambda f, given: check(f, [given], 0).counterexample)
        raise Refuted(found, _wrong_fact_test(found) + _run_test(found))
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


def _wrong_fact_test(found: Counterexample) -> str:
    """Lines that fail for as long as `gisel analyze` prints the wrong fact."""
    env, function = found.env, found.function
    fact = analysis.analyze(function, env.nan_model, env.minnum).fact(found.name)
    if function.types[found.name].is_vector or found.value == "poison":
        return ""  # it prints neither single lanes nor whether a value may be poison
    claim = {"bits": str(fact.bits), "sign_bits": fact.sign_bits} if not fact.is_bottom else {}
    printed = json.dumps(claim | ({"classes": fact.classes.names} if fact.format else {}))[1:-1]
    command = shlex.join(["gisel", "analyze", "%s", *found.flags(), "--format=json"])
    return (
        f"# RUN: {command} | FileCheck --check-prefix=FACT %s\n"
        f'# FACT-NOT: "{found.name}", {{{{[^%]*}}}}{printed}\n'
    )
