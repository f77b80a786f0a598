"""Keeps docs/opcodes.md current. `gisel prove --format markdown` writes it anew."""

import re

import pytest

import analysis
import gisel
from gisel.prove.page import row, rows_without_rules
from tests.support import ROOT

LINES = (ROOT / "docs" / "opcodes.md").read_text(encoding="utf-8").splitlines()
ROWS = {line.split("`")[1]: line for line in LINES if line.startswith("| `")}
MUST_BE_PROVED = re.compile(
    r"G_(F(MIN|MAX)(NUM|NUM_IEEE|IMUM|IMUMNUM)|FNEG|FABS|FCOPYSIGN|SELECT|FCMP|IS_FPCLASS"
    r"|FPEXT|FPTRUNC|[SU]ITOFP|FPTO[SU]I(_SAT)?|FCEIL|FFLOOR|FRINT|FNEARBYINT"
    r"|INTRINSIC_(TRUNC|ROUND|ROUNDEVEN)|FCANONICALIZE|(STRICT_)?F(ADD|SUB|MUL|DIV|SQRT))"
)
QUICK = ["G_FNEG", "G_FCANONICALIZE", "G_FSQRT", "G_FMINNUM_IEEE", "G_ZEXT", "G_FEXP"]


def test_every_operation_has_a_row():
    without = rows_without_rules()
    assert ROWS.keys() == analysis.RULES.keys() | without.keys()
    assert {operation: ROWS[operation] for operation in without} == without


def test_an_operation_has_a_rule_or_nothing_to_know():
    assert [name for name, line in rows_without_rules().items() if "been written" in line] == []


def test_no_rule_is_unsound_or_timed_out():
    assert [line for line in ROWS.values() if re.search("unsound|timed out", line)] == []


def test_the_core_rules_are_proved_at_half_and_float():
    core = [line for operation, line in ROWS.items() if MUST_BE_PROVED.fullmatch(operation)]
    assert len(core) == 40
    assert [line for line in core if not re.search(r"at half(,| and) float", line)] == []


@pytest.mark.parametrize("operation", QUICK)
def test_a_quick_proof_gives_its_row(operation):
    assert row(*gisel.prove_rules(operation)) == ROWS[operation]
