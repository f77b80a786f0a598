"""A new target with an opcode of its own: its meaning, its facts, and a rule that uses it.

The toy has no minimum or maximum, but TOY_RELU keeps a positive number and turns all else to +0.
"""

import analysis
import legalizer
import mir
from gisel.testing import assert_refines, assert_sound
from legalizer import RuleSet, Site, Table
from mir import FPClass, interpreter

mir.define_architecture("toy")
mir.define_opcode("TOY_RELU", "F = F")


@interpreter.semantics("TOY_RELU")
def run_relu(op: interpreter.Operation, x: int) -> int:
    return x if op.format.classify(x) in FPClass.POSITIVE else 0


@analysis.rule("TOY_RELU")
def relu_facts(op: analysis.Context, x: analysis.Fact) -> FPClass:
    return x.classes & FPClass.POSITIVE | FPClass.PZERO


def is_with_zero(site: Site) -> bool:
    return site.fact(site.uses[1]).value == 0


def relu(site: Site) -> str:
    return site.build("TOY_RELU", site.type, site.uses[0])


@legalizer.register_target("toy")
def toy_table(target: mir.Target) -> Table:
    by_select = RuleSet().scalarize().lower(legalizer.compare_and_select)
    table = Table("toy", {"G_FMINNUM G_FMAXNUM": by_select})
    return table.override({"G_FMAXNUM": RuleSet().custom(relu, is_with_zero)})


(before,) = mir.parse(
    """
    %x:_(s32) = COPY $f0
    %limit:_(s32) = COPY $f1
    %zero:_(s32) = G_FCONSTANT float 0.0
    %positive:_(s32) = G_FMAXNUM %x, %zero
    %held:_(s32) = G_FMINNUM %positive, %limit
    $f0 = COPY %held
    """,
    triple="toy",
)
after = before.copy()
print(legalizer.legalize(after))
print(after)

assert analysis.analyze(after).is_known_never_nan("%positive")
assert_sound(after)  # the facts of TOY_RELU agree with its meaning
assert_refines(before, after)  # and the lowered code with the original
