"""One question about the whole of two functions, in which all of BEFORE's choices are open.

It can prove what no match of single values does, and it alone gives inputs on which they differ.
"""

from __future__ import annotations

import contextlib
from collections.abc import Container, Iterator

from gisel.smt.dataflow import Lifted, Node
from gisel.smt.encoder import refute
from gisel.smt.questions import Clause, in_order, pose
from gisel.smt.solver import Deadline, UndecidedError
from gisel.smt.witness import spell
from gisel.verify.proof import Proof
from gisel.verify.stepwise.events import are_alike, hidden_at, shown

_MOST_NODES, _MOST_ON_FLOATS = 600, 60  # past these it is hopeless
_SEARCH_SHARE = 0.5  # of the time

_ASSUMED, _ACCESS = "assumed", "access"


def prove_at_once(
    before: Lifted, after: Lifted, deadline: Deadline, obstacle: str, doubted: str
) -> Proof:
    """Gives `obstacle` if there is no proof. `doubted` is the value likeliest to differ."""
    inputs, pairs = after.graph.inputs, list(zip(before.events, after.events, strict=False))
    is_complete = len(before.events) == len(after.events) and all(are_alike(*x) for x in pairs)
    is_complete &= not before.overruns and not after.overruns
    tokens = {ours.token: theirs.token for ours, theirs in pairs if are_alike(ours, theirs)}
    only_returns = all(event.writes is not None for event in before.events)
    clauses = list(_clauses(before, after))

    def ask(subjects: Container[str], limit: Deadline) -> Proof | None:
        """A refutation of the clauses about these. Raises UndecidedError if there is no telling."""
        asked = [clause for about, clause in clauses if about in subjects or about == _ASSUMED]
        nodes = in_order((node for each in asked for node in each.nodes), lambda node: node.args)
        if not _is_small(nodes):
            raise UndecidedError
        inner = {node for node in nodes if node.is_computed}
        question, index = pose(inputs, asked, inner, tokens, {x for x in inner if x.is_source})
        if not (found := refute(question, limit, inputs.given_bytes.items())):
            return None
        is_exact = is_complete and only_returns and found.is_exact and inputs.is_exact
        return Proof(obstacle, (spell(inputs, index, found),), is_exact and _ACCESS not in subjects)

    # One value depends on fewer choices than all do, so a difference in it is found sooner.
    subjects = dict.fromkeys(about for about, _ in clauses if about != _ASSUMED)
    values = [about for about in subjects if about.startswith("$") or about == doubted]
    search = deadline.share(_SEARCH_SHARE)
    for value in sorted(values, key=lambda about: about != doubted):
        with contextlib.suppress(UndecidedError):
            if refutation := ask([value], search.share(_SEARCH_SHARE)):
                return refutation
    # The interpreter is more lenient about which memory is touched, so that is asked about last.
    refutation = ask(subjects.keys() - {_ACCESS}, deadline)
    if not refutation and _ACCESS in subjects:
        refutation = ask(subjects, deadline)
    return refutation or (Proof() if is_complete else Proof(obstacle))


def _is_small(nodes: list[Node]) -> bool:
    on_floats = sum(node.kind.startswith(("G_F", "G_STRICT_F")) for node in nodes)
    return len(nodes) <= _MOST_NODES and on_floats <= _MOST_ON_FLOATS


def _clauses(before: Lifted, after: Lifted) -> Iterator[tuple[str, Clause]]:
    """Each with what it is about. They end at the first two events that are not alike."""
    always, counts = after.graph.inputs.true, (0, 0)

    def hazards(ours: int, theirs: int) -> Iterator[tuple[str, Clause]]:
        for hazard in before.hazards[counts[0] : ours]:
            yield _ASSUMED, Clause("excuse", (hazard,))
        for hazard in after.hazards[counts[1] : theirs]:
            yield hazard.kind, Clause("avoids", (hazard,))

    for overrun in (*after.overruns, *before.overruns):
        yield _ASSUMED, Clause("excuse", (overrun,))
    for ours, theirs in zip(before.events, after.events, strict=False):
        yield from hazards(ours.hazards, theirs.hazards)
        counts = ours.hazards, theirs.hazards
        if not are_alike(ours, theirs):
            yield from (("event", Clause("avoids", (each.guard,))) for each in (ours, theirs))
            return
        yield "event", Clause("refines", (always, ours.guard, theirs.guard))
        for what, source, target in shown(before, after, ours, theirs):
            yield what, Clause("refines", (theirs.guard, source, target))
        if ours.memory and theirs.memory:
            # What follows an unknown effect is the same on both sides only if all before it was.
            guard, hidden = always if ours.writes is None else theirs.guard, hidden_at(ours, after)
            yield "memory", Clause("refines", (guard, ours.memory, theirs.memory), hidden)
    yield from hazards(len(before.hazards), len(after.hazards))
