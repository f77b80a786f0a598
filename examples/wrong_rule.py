"""A property test catches a wrong transfer rule, and shrinks the failure to a fixture.

The rule says that a minimum is never a signaling NaN if either operand never is. But given a quiet
NaN and a signaling one, G_FMINNUM may return either.
"""

from hypothesis import Phase, given, settings

import analysis
import mir
from analysis import Context, Fact
from gisel.testing import Refuted, assert_sound, functions
from mir import FPClass


def hopeful_minimum(op: Context, x: Fact, y: Fact) -> FPClass:
    return ~FPClass.SNAN if x.never_snan or y.never_snan else FPClass.ALL


# assert_sound shrinks a failure itself, so Hypothesis only has to generate.
@settings(max_examples=300, deadline=None, derandomize=True, phases=[Phase.generate])
@given(functions(["G_FMINNUM", "G_FCANONICALIZE"], size=3, vectors=False, control_flow=False))
def facts_hold(function: mir.Function) -> None:
    assert_sound(function)


facts_hold()
print("gisel's rule holds")

with analysis.override("G_FMINNUM", hopeful_minimum):
    try:
        facts_hold()
    except Refuted as failure:
        print(f"the hopeful rule is wrong: {failure}")
    else:
        raise SystemExit("the hopeful rule was not caught")
