"""Refinement by SMT: can AFTER, on some input, do what no choice of BEFORE's can?

Both functions become graphs, which are matched step by step. Only if that fails is the whole of
both put to the solver as one question, which may still prove it, or else gives an input.
"""

from __future__ import annotations

from collections.abc import Mapping

from gisel.smt.dataflow import Inputs, Lifted, lift
from gisel.smt.encoder import refute
from gisel.smt.questions import Clause, in_order, pose
from gisel.smt.solver import Deadline, UndecidedError
from gisel.smt.step import UnencodableError
from gisel.smt.witness import spell
from gisel.verify.proof import Proof
from gisel.verify.stepwise.events import UnprovedError, are_alike, hidden_at, prove_stepwise, shown
from gisel.verify.stepwise.matching import Pair
from mir import Function
from mir.environment import MinnumModel, NanModel

_STEPWISE_SHARE = 0.75  # of the time
_TRIPS, _TRIPS_OF_ONE_INPUT = 2, 64
_MOST_NODES, _MOST_ON_FLOATS = 600, 60  # in the one question; past these it is hopeless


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
    try:
        pair = lifted(0 if given is None else _TRIPS_OF_ONE_INPUT)
        try:
            if any(side.overruns for side in pair):
                obstacle = f"a loop may take more than {_TRIPS_OF_ONE_INPUT} trips"
            else:
                return _proof(pair[0], prove_stepwise(Pair(*pair, deadline.share(_STEPWISE_SHARE))))
        except UnprovedError as error:
            obstacle = str(error)
        except UndecidedError:
            obstacle = late
        if pair[0].has_loop or pair[1].has_loop:
            pair = lifted(_TRIPS) if given is None else pair
        return _at_once(*pair, deadline, obstacle)
    except UnencodableError as error:
        return Proof(f"the SMT encoding does not cover {error}" if obstacle is late else obstacle)
    except UndecidedError:
        return Proof(obstacle)


def _proof(before: Lifted, questions: int) -> Proof:
    if not questions:
        return Proof(method="by matching its operations")
    return Proof(method="by SMT and induction" if before.carried else "by SMT")


def _at_once(before: Lifted, after: Lifted, deadline: Deadline, obstacle: str) -> Proof:
    """Leaves all of BEFORE's choices open. A loop's later trips are assumed not to happen."""
    inputs = after.graph.inputs
    clauses = [Clause("excuse", (each,)) for each in (*after.overruns, *before.overruns)]
    is_complete, tokens, counts = not clauses, {}, (0, 0)
    for ours, theirs in zip(before.events, after.events, strict=False):
        clauses += [Clause("excuse", (x,)) for x in before.hazards[counts[0] : ours.hazards]]
        clauses += [Clause("avoids", (x,)) for x in after.hazards[counts[1] : theirs.hazards]]
        counts = ours.hazards, theirs.hazards
        if not are_alike(ours, theirs):
            clauses += [Clause("avoids", (event.guard,)) for event in (ours, theirs)]
            is_complete = False
            break
        tokens[ours.token] = theirs.token
        clauses.append(Clause("refines", (inputs.true, ours.guard, theirs.guard)))
        for _, source, target in shown(before, after, ours, theirs):
            clauses.append(Clause("refines", (theirs.guard, source, target)))
        if ours.memory and theirs.memory:
            # What follows an unknown effect is the same on both sides only if all before it was.
            guard = inputs.true if ours.writes is None else theirs.guard
            clauses.append(
                Clause("refines", (guard, ours.memory, theirs.memory), hidden_at(ours, after))
            )
    is_complete &= len(before.events) == len(after.events)
    if is_complete:
        clauses += [Clause("excuse", (x,)) for x in before.hazards[counts[0] :]]
        clauses += [Clause("avoids", (x,)) for x in after.hazards[counts[1] :]]
    nodes = in_order((node for each in clauses for node in each.nodes), lambda node: node.args)
    on_floats = sum(node.kind.startswith(("G_F", "G_STRICT_F")) for node in nodes)
    if len(nodes) > _MOST_NODES or on_floats > _MOST_ON_FLOATS:
        return Proof(obstacle)
    inner = {node for node in nodes if node.is_computed}
    open_nodes = {node for node in inner if node.is_source}
    # The interpreter is more lenient about which memory is touched, so that is asked about last.
    lenient = [x for x in clauses if x.kind != "avoids" or x.nodes[0].kind != "access"]
    for asked in (lenient, clauses) if lenient != clauses else (lenient,):
        question, index = pose(inputs, asked, inner, tokens, open_nodes)
        if found := refute(question, deadline, inputs.given_bytes.items()):
            only_returns = all(event.writes is not None for event in before.events)
            is_exact = is_complete and only_returns and found.is_exact and inputs.is_exact
            return Proof(obstacle, (spell(inputs, index, found),), is_exact and asked is lenient)
    return Proof() if is_complete else Proof(obstacle)
