"""Refinement by SMT: can AFTER, on some input, do what no choice of BEFORE's can?

Both functions become graphs, which are matched step by step. Only if that fails is the whole of
both put to the solver as one question, which may still prove it, or else gives an input.
"""

from __future__ import annotations

from collections.abc import Mapping

from gisel.smt.dataflow import Inputs, Lifted, lift
from gisel.smt.solver import Deadline, UndecidedError
from gisel.smt.step import UnencodableError
from gisel.verify.at_once import prove_at_once
from gisel.verify.proof import Proof
from gisel.verify.stepwise.events import UnprovedError, prove_stepwise
from gisel.verify.stepwise.matching import Pair
from mir import Function, MinnumModel, NanModel

_STEPWISE_SHARE, _STEPWISE_SHARE_OF_ONE_INPUT = 0.75, 0.25  # of the time
_TRIPS, _TRIPS_OF_ONE_INPUT = 2, 64


def prove(
    before: Function,
    after: Function,
    *,
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
    timeout: float = 10,
    given: Mapping[str, int] | None = None,
) -> Proof:
    """Tries for `timeout` seconds of CPU time. With `given`, only for inputs that agree with it."""
    deadline = Deadline(timeout)

    def lifted(trips: int) -> tuple[Lifted, Lifted]:
        inputs = Inputs(before, after, given)
        source, target = (function.environment(nan_model, minnum) for function in (before, after))
        return (
            lift(before, source, inputs, is_source=True, trips=trips),
            lift(after, target, inputs, is_source=False, trips=trips),
        )

    late = obstacle = f"the solver had no answer within {timeout:g} s"
    doubted = ""
    try:
        pair = lifted(0 if given is None else _TRIPS_OF_ONE_INPUT)
        try:
            if any(side.overruns for side in pair):
                obstacle = f"a loop may take more than {_TRIPS_OF_ONE_INPUT} trips"
            else:
                share = _STEPWISE_SHARE if given is None else _STEPWISE_SHARE_OF_ONE_INPUT
                return _proof(pair[0], prove_stepwise(Pair(*pair, deadline.share(share))))
        except UnprovedError as error:
            obstacle, doubted = str(error), error.value
        except UndecidedError:
            obstacle = late
        if pair[0].has_loop or pair[1].has_loop:
            pair = lifted(_TRIPS) if given is None else pair
        return prove_at_once(*pair, deadline, obstacle, doubted)
    except UnencodableError as error:
        return Proof(f"the SMT encoding does not cover {error}" if obstacle is late else obstacle)
    except UndecidedError:
        return Proof(obstacle)


def _proof(before: Lifted, questions: int) -> Proof:
    if not questions:
        return Proof(method="by matching its operations")
    return Proof(method="by SMT and induction" if before.carried else "by SMT")
