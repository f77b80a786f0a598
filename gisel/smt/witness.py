"""Inputs for the interpreter from the solver's answers, and the search for an unexpected value."""

from __future__ import annotations

from collections.abc import Mapping

import attrs

from analysis import Fact
from gisel.smt.dataflow import Inputs, Node, lift
from gisel.smt.dataflow.concrete import concatenation
from gisel.smt.encoder import Refutation, refute
from gisel.smt.questions import Clause, in_order, pose
from gisel.smt.solver import Deadline, UndecidedError
from gisel.smt.step import UnencodableError
from mir import Environment, FPClass, Function, Instruction
from mir.interpreter.internal import width_of


@attrs.frozen
class Search:
    """With neither inputs nor `impossible`, the solver could not tell."""

    inputs: dict[str, int] | None = None  # they may also need choices, so run them to confirm
    impossible: bool = False


def spell(inputs: Inputs, index: Mapping[Node, int], found: Refutation) -> dict[str, int]:
    """The inputs of a refutation, as the interpreter names them. `index` has the nodes' items."""
    spelled = {}
    for name, (words, low) in inputs.named.items():
        bits = ((x.value or found.inputs.get(index.get(x, -1), 0), x.width) for x in words)
        width = width_of(inputs.function.target.arch, name) or sum(x.width for x in words)
        spelled[name] = (concatenation(*bits) >> low) & ((1 << width) - 1)
    for node, item in index.items():
        if item in found.inputs and node.kind == "outcome" and node.args[0] in inputs.results:
            name, pieces = inputs.results[node.args[0]]
            if node.op in pieces:
                low = pieces.index(node.op) * node.width
                spelled[name] = spelled.get(name, 0) | found.inputs[item] << low
    for location, byte in found.bytes.items():
        if location not in inputs.given_bytes:
            spelled[f"mem8[{inputs.addresses.spell(location)}]"] = byte
    return spelled | dict(inputs.given)


def find_snan(function: Function, register: str, env: Environment, timeout: float = 5.0) -> Search:
    """Looks at every lane. In a loop it tries only the first trip, and so rules nothing out."""
    definition, format = function.definition(register), function.float_format(register)
    if definition is None or format is None:
        return Search()
    quiet = Fact.of_classes(format, FPClass.ALL & ~FPClass.SNAN)
    return find_outside(function, {register: quiet}, env, timeout, last=definition)


def find_outside(
    function: Function,
    facts: Mapping[str, Fact],
    env: Environment,
    timeout: float,
    last: Instruction | None = None,
) -> Search:
    """The same for any value that is not poison, and that its register's fact leaves out."""
    deadline, inputs = Deadline(timeout), Inputs(function, function)
    try:
        run = lift(function, env, inputs, is_source=False, trips=1, last=last)
        clauses = [Clause("excuse", (each,)) for each in run.hazards if each.kind != "access"]
        for register, fact in facts.items():
            allowed = fact.with_taints(True, False)
            for guard, lanes in run.values.get(register, ()):
                clauses += [Clause("holds", (guard, lane), allowed) for lane in lanes]
        nodes = in_order((node for each in clauses for node in each.nodes), lambda node: node.args)
        question, index = pose(inputs, clauses, {x for x in nodes if x.is_computed}, {})
        found = refute(question, deadline)
    except (UnencodableError, UndecidedError):
        return Search()
    return Search(spell(inputs, index, found)) if found else Search(impossible=not run.has_loop)
