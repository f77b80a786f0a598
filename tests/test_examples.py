"""The experiments in examples/ run, find what they say, and use only public names."""

import ast
import importlib
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT

SHOWN = {
    "new_target": ["saved the NaN select: %positive", "%positive:_(s32) = TOY_RELU %x"],
    "cheaper_maximum": [
        "stock: 8 instructions, proved",
        "\nguarded: 6 instructions, proved",
        "unguarded: 4 instructions, wrong",
    ],
    "needless_floor": ["2 proved\n== unguarded", "verify: 1 proved, 1 wrong", "grid_cell: $vgpr0"],
    "wrong_rule": ["gisel's rule holds", "the hopeful rule is wrong", "(snan)", "= G_FMINNUM"],
}
NEEDED = {"needless_floor": "z3", "cheaper_maximum": "z3", "wrong_rule": "hypothesis"}
PACKAGES = {"mir", "mir.interpreter", "analysis", "legalizer", "gisel", "gisel.testing"}
each_example = pytest.mark.parametrize(
    "path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem
)


@each_example
def test_it_runs(path, tmp_path):
    pytest.importorskip(NEEDED.get(path.stem, "mir"))
    if "gisel.measure" in path.read_text() and not shutil.which("llc-22"):
        pytest.skip("needs llc-22")
    # In a process of its own, since it registers opcodes and targets.
    command = [sys.executable, path]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    assert [line for line in SHOWN[path.stem] if line not in done.stdout] == []


def names_used(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] in PACKAGES:
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            module = node.value.id.replace("interpreter", "mir.interpreter")
            yield from [(module, node.attr)] * (module in PACKAGES)


@each_example
def test_it_uses_only_public_names(path):
    used = {each for each in names_used(path) if ".".join(each) not in PACKAGES}
    assert used
    for module, name in used:
        assert module in PACKAGES
        assert name in importlib.import_module(module).__all__, f"{module}.{name}"
