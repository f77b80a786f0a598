"""Translation validation: does a lowered function do only what the original may?"""

from __future__ import annotations

import enum
import functools

import attrs

from gisel.smt import solver_available
from gisel.verify.outcome import Counterexample, Outcome
from gisel.verify.readings import readings
from gisel.verify.refinement import check_refines
from mir import Function, Module
from mir.environment import MinnumModel, NanModel
from mir.interpreter.registry import SEMANTICS

_QUICK_RUNS = 40


class Method(enum.Enum):
    PROVED = "proved"
    TESTED = "tested"
    REFUTED = "wrong"
    INCONCLUSIVE = "inconclusive"


@attrs.frozen
class Validation:
    """What was found, and by what means."""

    method: Method
    detail: str
    counterexample: Counterexample | None = None

    def __str__(self) -> str:
        return f"{self.method.value} {self.detail}"


def verify_function(
    before: Function,
    after: Function,
    *,
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
    runs: int = 500,
    timeout: float = 10,
    modules: tuple[Module | None, Module | None] = (None, None),
) -> Validation:
    """Checks that `after` refines `before`: by SMT if it can, else on `runs` directed inputs.

    `timeout` is the solver's, in seconds; 0 leaves the solver out. Calls are followed into the
    functions of each side's entry in `modules`. The interpreter confirms every counterexample.
    """
    test = functools.partial(
        check_refines, before, after, nan_model=nan_model, minnum=minnum, modules=modules
    )
    # Most wrong lowerings fail on the first few special values, long before a solver has loaded.
    if found := test(runs=min(runs, _QUICK_RUNS)).counterexample:
        return Validation(Method.REFUTED, "(found by testing)", found)
    if not timeout:
        return _tested(test(runs=runs, seed=1), "the solver was left out")
    if not solver_available():
        return _tested(test(runs=runs, seed=1), "the extra gisel[prove] is not installed")

    from gisel.smt.solver import UndecidedError
    from gisel.smt.step import UnencodableError
    from gisel.verify.symbolic import find_difference

    settled = readings(before, after)
    differences = (
        find_difference(each.before, each.after, nan_model, minnum, timeout / len(settled))
        for each in settled
    )
    try:
        inputs = next((each for each in differences if each is not None), None)
    except UnencodableError as error:
        obstacle = f"the SMT encoding does not cover {error}"
    except UndecidedError:
        obstacle = f"the solver had no answer within {timeout:g} s"
    else:
        if inputs is None:
            return Validation(Method.PROVED, f"by SMT, for every input{_latitude(before)}")
        if found := test(runs=0, inputs=[inputs]).counterexample:
            return Validation(Method.REFUTED, "(found by SMT)", found)
        obstacle = "the interpreter did not confirm a difference that the solver suspects"
    return _tested(test(runs=runs, seed=1), obstacle)


def _latitude(function: Function) -> str:
    """Says so where a proof means less than it seems to."""
    approximate = {
        each.operation
        for each in function.instructions()
        if "afn" in each.flags and _is_approximable(each.operation)
    }
    return f"; afn allows any result of {', '.join(sorted(approximate))}" if approximate else ""


def _is_approximable(operation: str) -> bool:
    rules = SEMANTICS[operation].floats if operation in SEMANTICS else None
    return rules is not None and rules.approximable


def _tested(outcome: Outcome, obstacle: str) -> Validation:
    if outcome.counterexample:
        return Validation(Method.REFUTED, "(found by testing)", outcome.counterexample)
    if not outcome.conclusive:
        detail = f"after {outcome.runs:,} runs that could not be compared; {obstacle}"
        return Validation(Method.INCONCLUSIVE, detail)
    return Validation(Method.TESTED, f"on {outcome.conclusive:,} inputs, not proved: {obstacle}")
