"""A domain is added to a copy of the package, as one new file and one entry in a list."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

LOOP = """
bb.0:
  %x:_(s32) = COPY $vgpr0
  %zero:_(s32) = G_CONSTANT i32 0
  %three:_(s32) = G_CONSTANT i32 3
  %one:_(s32) = G_CONSTANT i32 1
  %limit:_(s32) = G_CONSTANT i32 1000000000
bb.1:
  %i:_(s32) = G_PHI %zero, %bb.0, %next, %bb.1
  %j:_(s32) = G_PHI %zero, %bb.0, %held, %bb.1
  %next:_(s32) = nuw G_ADD %i, %three
  %after:_(s32) = nuw G_ADD %i, %one
  %rest:_(s32) = G_UREM %after, %three
  %more:_(s32) = G_ADD %j, %three
  %held:_(s32) = G_UMIN %more, %limit
  %again:_(s1) = G_ICMP intpred(ult), %next, %x
  G_BRCOND %again, %bb.1
bb.2:
"""
WRAPS = """
  %x:_(s8) = COPY $vgpr0
  %three:_(s8) = G_CONSTANT i8 3
  %triple:_(s8) = G_MUL %x, %three
"""


@pytest.fixture
def with_domain(tmp_path):
    """Runs Python with the domain added, and gives what it prints."""

    def run(name, *arguments, edit=("", "")):
        package = tmp_path / "analysis"
        shutil.copytree(ROOT / "analysis", package, dirs_exist_ok=True)
        source = (Path(__file__).parent / "new_domains" / f"{name}.py").read_text()
        assert edit[0] in source
        (package / "domains" / f"{name}.py").write_text(source.replace(*edit))
        listing = package / "domains" / "__init__.py"
        text = listing.read_text().replace("\n]\n", "\n    NEW,\n]\n")
        entry = f"from analysis.domains.{name} import DOMAIN as NEW\n\nDOMAINS:"
        listing.write_text(text.replace("DOMAINS:", entry))
        (tmp_path / "loop.mir").write_text(LOOP)
        (tmp_path / "wraps.mir").write_text(WRAPS.replace("s8) = COPY $vgpr0", "s8) = COPY $b0"))
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}
        command = [sys.executable, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    return run


def facts_in(listing):
    return {line.split(":")[0].strip(): line.partition("; ")[2] for line in listing.splitlines()}


def test_it_survives_a_loop_and_sharpens_the_known_bits(with_domain):
    facts = facts_in(with_domain("residues", "-m", "gisel", "analyze", "-mcpu=gfx900", "loop.mir"))
    assert (facts["%i"].split(", ")[0], facts["%rest"]) == ("0 modulo 3", "= 1")


def test_what_widening_gave_up_is_narrowed_back(with_domain):
    facts = facts_in(with_domain("ceiling", "-m", "gisel", "analyze", "-mcpu=gfx900", "loop.mir"))
    assert "ceiling 1000000000" in facts["%j"].split(", ")
    assert "ceiling 1000000003" in facts["%more"].split(", ")


CHECK = """
import gisel.testing, mir
(verdict,) = gisel.prove_rules("G_MUL")
print(verdict.status.value, verdict.counterexample)
gisel.testing.assert_sound(*mir.load("wraps.mir", triple="aarch64"))
print("sound")
"""


def test_its_rules_pass_the_checkers(with_domain):
    assert with_domain("residues", "-c", CHECK) == "exhaustive None\nsound\n"


def test_a_wrong_rule_of_its_own_is_caught_by_both(with_domain):
    printed = with_domain("residues", "-c", CHECK, edit=('"nuw" not in op.flags', "False"))
    proof, _, test = printed.partition("Traceback")
    assert proof.startswith("unsound")
    assert "Refuted: %triple is" in test
    assert "residues=frozenset({0})" in test
