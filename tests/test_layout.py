"""The rules of the code base that no linter checks."""

import ast
import importlib
import re
import subprocess
import sys

import pytest

from benchmarks.shapes import diamonds, function_text
from tests.support import ROOT

LAYERS = ["mir", "analysis", "legalizer", "gisel"]
PUBLIC = [*LAYERS, "mir.interpreter", "mir.softfloat", "gisel.testing"]
INTERNAL = ["mir.internal", "mir.interpreter.internal", "analysis.internal"]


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


def taken_from_siblings(package):
    """Each name that the package imports from another of ours, with its module and the file."""
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    whole = ".".join(filter(None, (getattr(node, "module", None), alias.name)))
                    if whole.split(".")[0] in set(LAYERS) - {package} and whole not in PUBLIC:
                        yield *whole.rpartition(".")[::2], path.relative_to(ROOT)


@pytest.mark.parametrize("package", LAYERS)
def test_a_package_takes_only_what_its_siblings_declare(package):
    assert [
        f"{path} imports {module}.{name}"
        for module, name, path in taken_from_siblings(package)
        if module not in PUBLIC + INTERNAL or name not in importlib.import_module(module).__all__
    ] == []


@pytest.mark.parametrize("module", INTERNAL)
def test_nothing_is_declared_that_no_sibling_takes(module):
    taken = {name for each in LAYERS for own, name, _ in taken_from_siblings(each) if own == module}
    assert set(importlib.import_module(module).__all__) == taken


def test_llcs_faults_do_not_depend_on_the_placing_of_canonicalizes():
    assert not offenders("legalizer/llc", ["legalizer.quieting"])


def test_the_rules_share_no_logic_with_their_judge():
    assert not offenders("analysis", ["mir.interpreter", "mir.softfloat"])


@pytest.mark.parametrize("name", [*PUBLIC, *INTERNAL])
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


def test_a_job_loads_no_other_targets_table_and_no_networkx_for_mere_branches(tmp_path):
    file = tmp_path / "diamonds.mir"
    file.write_text(function_text(diamonds, 12).replace("G_FMINNUM", "G_FADD"))
    script = f"""
import sys
from gisel.cli import main
assert main(["legalize", {str(file)!r}, "-mcpu=gfx900"]) == 0
print(*sys.modules, file=sys.stderr)"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
    )
    loaded = set(done.stderr.split())
    tables = {f"legalizer.targets.{name}" for name in ("aarch64", "amdgpu", "nvptx", "riscv")}
    assert loaded & {*tables, "networkx"} == {"legalizer.targets.amdgpu"}


@pytest.mark.parametrize("package", LAYERS)
def test_no_group_is_repeated_possessively(package):
    """Early releases of Python 3.11, such as Debian 12's, match it wrongly. Write `(?>(...)*)`."""
    possessive = re.compile(r"(?<!\\)\)[*+?]\+")
    paths = (ROOT / package).rglob("*.py")
    assert [path for path in paths if possessive.search(path.read_text())] == []
