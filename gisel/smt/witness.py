"""Asks the solver for an input that makes a register a signaling NaN."""

from __future__ import annotations

import attrs

from gisel.smt import floats
from gisel.smt.encoder import Encoder
from gisel.smt.solver import Deadline, UndecidedError, solve
from gisel.smt.state import Inputs
from gisel.smt.step import Setting, UnencodableError
from gisel.smt.terms import FALSE, all_of, any_of, negation
from mir import Environment, Function


@attrs.frozen
class Search:
    """With neither inputs nor `impossible`, the solver could not tell."""

    inputs: dict[str, int] | None = None  # they may also need choices, so run them to confirm
    impossible: bool = False


def find_snan(function: Function, register: str, env: Environment, timeout: float = 5.0) -> Search:
    """Looks at every lane. In a loop it tries only the first pass, and so rules nothing out."""
    definition, format = function.definition(register), function.float_format(register)
    if definition is None or format is None:
        return Search()
    deadline, inputs = Deadline(timeout), Inputs(function)
    try:
        run = Encoder(function, Setting([env], function.target), inputs).encode(
            deadline, definition
        )
        lanes = run.values.get(register, [])
        signals = any_of(
            *(all_of(negation(bad), floats.is_snan(bits, format)) for bits, bad in lanes)
        )
        reached = all_of(inputs.valid, run.reached.get(register, FALSE), negation(run.undefined))
        found = solve(all_of(reached, signals), inputs.terms, deadline)
    except (UnencodableError, UndecidedError):
        return Search()
    if found is None:
        return Search(impossible=not run.has_loop(definition))
    return Search(inputs.spell(found))
