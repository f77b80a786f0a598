"""The SMT semantics and the interpreter were written apart, and must allow the same results."""

import random
import re

import pytest
import z3

import analysis
from gisel.prove.cells import random_member
from gisel.prove.prover import real_forms
from gisel.prove.sampling import random_environment
from gisel.smt import terms
from gisel.smt.semantics import SEMANTICS
from gisel.smt.solver import Deadline, for_z3, solve
from gisel.smt.step import Choices, Setting

# NVPTX's 82 min and max intrinsics share one function.
VARIANT = re.compile(r"llvm\.nvvm\.fm(ax\.|in\..*(16|16x2)$)")
OPERATIONS = [op for op in sorted(SEMANTICS) if op in analysis.RULES and not VARIANT.match(op)]


def compare(operation, count, seed=0):
    chance, forms = random.Random(f"{operation}{seed}"), real_forms(operation)
    for _ in range(count):
        trial = chance.choice(forms).under(random_environment(chance))
        values = [random_member(slot, chance) for slot in trial.operands]
        setting = Setting([trial.form.env], trial.function.target, Choices())
        operands = map(terms.constant, values, (slot.width for slot in trial.operands))
        lanes, defined = trial.encode(setting, list(operands))
        case = f"{trial.form} on {[hex(bits) for bits in values]}"

        model = z3.Model()
        for choice in setting.choices.made:
            model.update_value(
                choice, terms.constant(chance.getrandbits(choice.size()), choice.size())
            )

        def value(term, model=model):
            return model.eval(for_z3(term), model_completion=True)

        outcomes = trial.outcomes(values, chance)
        assert z3.is_true(value(defined)) == bool(outcomes), case
        if not outcomes or setting.stand_ins:
            continue
        ours = tuple(
            None if z3.is_true(value(bad)) else value(bits).as_long() for bits, bad in lanes
        )
        assert ours in outcomes or ours in trial.outcomes(values, hints=ours), f"{case} gave {ours}"
        theirs = chance.choice(outcomes)
        if theirs != ours:
            same = (
                lane.poison
                if bits is None
                else terms.all_of(z3.Not(lane.poison), lane.bits == bits)
                for lane, bits in zip(lanes, theirs, strict=True)
            )
            assert solve(terms.all_of(*same), [], Deadline(30)) is not None, (
                f"{case} lacks {theirs}"
            )


@pytest.mark.parametrize("operation", OPERATIONS)
def test_each_allows_what_the_other_gives(operation):
    compare(operation, 4)
