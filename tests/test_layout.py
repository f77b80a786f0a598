"""The rules of the code base that no linter checks."""

import ast
import importlib
import subprocess
import sys

import pytest

from tests.support import ROOT

LAYERS = ["mir", "analysis", "legalizer", "gisel"]


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def offenders(package, forbidden):
    return [
        f"{path.relative_to(ROOT)} imports {module}"
        for path in (ROOT / package).rglob("*.py")
        for module in imported_modules(path)
        if any(f"{module}.".startswith(f"{name}.") for name in forbidden)
    ]


@pytest.mark.parametrize("package", LAYERS)
def test_imports_run_one_way(package):
    assert not offenders(package, [*LAYERS[LAYERS.index(package) + 1 :], "tests", "benchmarks"])


def test_the_rules_share_no_logic_with_their_judge():
    assert not offenders("analysis", ["mir.interpreter", "mir.softfloat"])


@pytest.mark.parametrize("name", [*LAYERS, "mir.interpreter", "gisel.testing"])
def test_every_public_name_exists(name):
    module = importlib.import_module(name)
    assert module.__all__
    assert [each for each in module.__all__ if not hasattr(module, each)] == []


@pytest.mark.parametrize("command", ["analyze", "legalize"])
def test_a_small_job_imports_nothing_optional(command):
    script = f"""
import sys
from gisel.cli import main
assert main(["{command}", "examples/nested-min.mir"]) == 0
print(*sys.modules, file=sys.stderr)"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
    )
    optional = {"z3", "bitwuzla", "hypothesis", "pytest", "rich", "filecheck", "mir.interpreter"}
    assert not optional & set(done.stderr.split())
