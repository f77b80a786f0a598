"""Random functions give, compiled by llc and run under qemu, what the interpreter allows."""

import pytest

from mir.interpreter import registry, semantics
from tests.native_functions import compare
from tests.qemu import PROGRAMS

pytestmark = pytest.mark.needs(*PROGRAMS)


def test_the_hardware_does_what_the_interpreter_allows(tmp_path):
    verdicts, _ = compare(seed=1, functions=60, runs=20, directory=tmp_path)
    assert verdicts["wrong"] == 0
    assert verdicts["identical"] > 0.9 * verdicts.total()


def test_a_wrong_meaning_is_caught(tmp_path, monkeypatch):
    monkeypatch.setitem(registry.SEMANTICS, "G_SEXT", registry.SEMANTICS["G_SEXT"])
    semantics("G_SEXT")(lambda op, a: a)
    verdicts, _ = compare(seed=1, functions=20, runs=10, directory=tmp_path)
    assert verdicts["wrong"] > 0
