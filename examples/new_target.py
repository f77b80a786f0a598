"""A new target with an opcode of its own: its meaning, its facts, a combine and a lowering.

The toy has no minimum or maximum, but TOY_RELU keeps a positive number and turns all else to +0.
Run this file, or load it into any command: `gisel prove TOY_RELU --plugin new_target.py`.
"""

import analysis
import gisel
import legalizer
import mir
from legalizer import Combine, Match, RuleSet, Site, Table
from mir import FPClass, Op, interpreter

mir.define_architecture("toy")
mir.define_opcode("TOY_RELU", "F = F")


@interpreter.semantics("TOY_RELU")
def run_relu(op: interpreter.Operation, x: int) -> int:
    return x if op.format.classify(x) in FPClass.POSITIVE else 0


@gisel.smt_semantics("TOY_RELU")
def relu_term(op: gisel.SmtOperation, x):
    return op.select(op.in_classes(x, FPClass.POSITIVE), x, 0)


@analysis.rule("TOY_RELU")
def relu_facts(op: analysis.Context, x: analysis.Fact) -> FPClass:
    return x.classes & FPClass.POSITIVE | FPClass.PZERO


@legalizer.register_combine
@Combine.on(Op("TOY_RELU", "x"))
def needless_relu(site: Match, x: str) -> str | None:
    return x if site.fact(x).classes in FPClass.POSITIVE else None


def is_with_zero(site: Site) -> bool:
    return site.fact(site.uses[1]).value == 0


def relu(site: Site) -> str:
    return site.build("TOY_RELU", site.type, site.uses[0])


@legalizer.register_target("toy")
def toy_table(target: mir.Target) -> Table:
    by_select = RuleSet().scalarize().lower(legalizer.compare_and_select)
    table = Table("toy", {"G_FMINNUM G_FMAXNUM": by_select})
    return table.override({"G_FMAXNUM": RuleSet().custom(relu, is_with_zero)})


if __name__ == "__main__":
    from gisel.testing import assert_refines, assert_sound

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
