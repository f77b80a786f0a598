"""Holds an operation's SMT semantics to the interpreter: each must allow what the other gives."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Sequence

import z3

from gisel.prove.cells import random_member
from gisel.prove.findings import describe
from gisel.prove.prover import real_forms
from gisel.prove.sampling import random_environment
from gisel.prove.trial import Outcome, Trial
from gisel.smt import terms
from gisel.smt.solver import Deadline, for_z3, solve
from gisel.smt.step import Setting, UnencodableError
from gisel.smt.terms import Term

_SECONDS = 30  # for the solver to choose as the interpreter did


def disagreement(operation: str, cases: int, *, may_lack_forms: bool = False) -> str | None:
    """The first of some random cases on which the two differ, in words.

    Raises UnencodableError if a form cannot be encoded, or with `may_lack_forms` if none can.
    """
    chance, forms = random.Random(f"{operation}0"), real_forms(operation)
    compared = 0
    for _ in range(cases if forms else 0):
        trial = chance.choice(forms).under(random_environment(chance))
        values = [random_member(slot, chance) for slot in trial.operands]
        with contextlib.suppress(*([UnencodableError] if may_lack_forms else [])):
            if difference := _compare(trial, values, chance):
                return f"{describe(trial.form)} on {_spell(values)} {difference}"
            compared += 1
    if not compared:
        raise UnencodableError(f"{operation}, which could not be compared with the interpreter")
    return None


def _compare(trial: Trial, values: Sequence[int], chance: random.Random) -> str | None:
    setting = Setting([trial.form.env], trial.function.target)
    operands = map(terms.constant, values, (slot.width for slot in trial.operands))
    lanes, defined = trial.encode(setting, list(operands))
    model = z3.Model()
    for choice in setting.choices.made:
        model.update_value(choice, terms.constant(chance.getrandbits(choice.size()), choice.size()))

    def value(term: Term) -> Term:
        return model.eval(for_z3(term), model_completion=True)

    outcomes = trial.outcomes(values, chance)
    if z3.is_true(value(defined)) != bool(outcomes):
        return "is undefined in only one of them"
    if not outcomes or setting.stand_ins:
        return None
    ours = tuple(None if z3.is_true(value(bad)) else value(bits).as_long() for bits, bad in lanes)
    if ours not in outcomes and ours not in trial.outcomes(values, hints=ours):
        return f"gives {_spell(ours)}, but {_spell(outcomes[0])} in the interpreter"
    theirs = chance.choice(outcomes)
    if theirs == ours:
        return None
    same = (
        lane.poison if bits is None else terms.all_of(z3.Not(lane.poison), lane.bits == bits)
        for lane, bits in zip(lanes, theirs, strict=True)
    )
    if solve(terms.all_of(*same), [], Deadline(_SECONDS)) is None:
        return f"cannot give {_spell(theirs)}, as the interpreter can"
    return None


def _spell(lanes: Outcome | Sequence[int]) -> str:
    return ", ".join("poison" if bits is None else hex(bits) for bits in lanes) or "nothing"
