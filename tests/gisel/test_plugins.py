"""Plugins. What one registers lasts, so each that works is loaded in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from gisel import cli, plugins
from tests.fake_llc import script
from tests.support import ROOT, Outcome, gisel

TOY = ROOT / "examples/new_target.py"
CODE = """\
---
name: f
body: |
  bb.0:
    %x:_(s32) = COPY $f0
    %zero:_(s32) = G_FCONSTANT float 0.0
    %once:_(s32) = TOY_RELU %x
    %twice:_(s32) = TOY_RELU %once
    %max:_(s32) = G_FMAXNUM %x, %zero
    $f1 = COPY %twice
    $f0 = COPY %max
...
"""
FIXTURE = f"""\
# RUN: gisel legalize --combine -mtriple=toy %s | FileCheck %s
# CHECK: TOY_RELU %x
# CHECK-NOT: G_FMAXNUM
{CODE}"""
MARKING = "open('loaded', 'w').close()\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, empty in (("_files", {}), ("_homes", []), ("_installed", [])):
        monkeypatch.setattr(plugins, name, empty)
    Path("a.mir").write_text(FIXTURE)


def python(*arguments, **variables):
    environment = {**os.environ, "PYTHONPATH": f"{ROOT}{os.pathsep}site", **variables}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    return Outcome(done.returncode, done.stdout, done.stderr)


def commands(*lines, before=""):
    """Runs them in one new process, and prints each one's status after its output."""
    program = f"import shlex, sys\nfrom gisel.cli import main\n{before}\n"
    program += "for line in sys.argv[1:]: print('status', main(shlex.split(line)))"
    return python("-c", program, *lines)


def install(value, source):
    folder = Path("site/my_rules-1.0.dist-info")
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text("Metadata-Version: 2.1\nName: my-rules\nVersion: 1.0\n")
    (folder / "entry_points.txt").write_text(f"[gisel.plugins]\nmine = {value}\n")
    Path("site/my_rules.py").write_text(source)


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_every_command_takes_the_option(command):
    assert "--plugin FILE.py" in gisel(command, "--help").out


def test_an_opcode_is_analyzed_lowered_run_verified_and_proved():
    pytest.importorskip("z3")
    Path("plain.mir").write_text(CODE)
    Path("wrong.mir").write_text(CODE.replace("TOY_RELU %x", "G_FABS %x"))
    lines = [
        "analyze plain.mir",
        "legalize --combine plain.mir -o out.mir",
        "run out.mir --set $f0=-1.0",
        "verify plain.mir out.mir",
        "prove TOY_RELU",
        "check a.mir",
        "verify plain.mir wrong.mir",
    ]
    done = commands(*(f"{line} -mtriple=toy --plugin {TOY}" for line in lines))
    analyzed, _, ran, verified, proved, checked, refuted = done.out.split("status 0\n")
    assert analyzed.count("never NaN") == 4 and "%once = 0x00000000" in ran
    assert Path("out.mir").read_text().count("TOY_RELU") == 2  # less one combined, plus one lowered
    assert "proved by SMT" in verified and proved.startswith("TOY_RELU  proved at half and float")
    assert (checked, done.err) == ("1 passed\n", "")
    assert f"--plugin={TOY}" in refuted and refuted.endswith("status 1\n")


def test_a_pass_runs_in_workers_that_are_not_forked():
    Path("lib").mkdir()
    Path("lib/names.py").write_text("DROPPED = 'TOY_RELU'\n")
    source = """\
import legalizer, names
print("chatter")
@legalizer.register_pass
def drop(job):
    for each in list(job.function.instructions()):
        if each.opcode == names.DROPPED:
            job.builder.replace_uses(each.defs[0], each.uses[0])
            job.builder.erase(each)
"""
    Path("lib/my pass.py").write_text(source, "utf-8-sig", newline="\r\n")
    Path("b.mir").write_text(CODE)
    both = f"-mtriple=toy --plugin {TOY} --plugin 'lib/my pass.py' --plugin 'lib/../lib/my pass.py'"
    done = commands(
        f"legalize a.mir b.mir --out-dir out -j2 {both}",
        f"combine b.mir -o out/c.mir {both}",
        before="import multiprocessing; multiprocessing.set_start_method('spawn')",
    )
    assert done == (0, "status 0\nstatus 0\n", "chatter\n")
    results = [Path(f"out/{name}.mir").read_text() for name in "abc"]
    assert [("TOY_RELU" in text, "G_FMAXNUM" in text) for text in results] == [
        (False, False),  # it also sees what the lowering has made
        (False, False),
        (False, True),
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import mir\nx = (1 +\n", "p.py:2:5: error: this plugin cannot be loaded: SyntaxError"),
        ("\nimport absent_module\n", "p.py:2:1: error: this plugin cannot be loaded: ModuleNot"),
        (
            "import sys\nif 1:\n  sys.exit(0)\n",
            "p.py:3:3: error: this plugin cannot be loaded: Sys",
        ),
        ("import analysis\nanalysis.rule('G_ADD')(id)\n", "p.py:2:1: error: this plugin cannot"),
        ("import legalizer\nlegalizer.register_pass(3)\n", "p.py:2:1: error: this plugin cannot"),
        ("\0", "p.py:1:1: error: this plugin cannot be loaded"),
        (None, "p.py:1:1: error: cannot read this plugin: No such file"),
    ],
)
def test_a_plugin_that_does_not_load(source, message):
    if source is not None:
        Path("p.py").write_text(source)
    status, out, err = gisel("legalize", "a.mir", "-mcpu=gfx900", "--plugin=p.py", "-o", "out.mir")
    assert (status, out, Path("out.mir").exists()) == (2, "", False)
    assert err.startswith(message) and "Traceback" not in err


def test_a_plugin_that_fails_later_is_blamed_also_from_a_worker_and_under_not():
    Path("p.py").write_text("import legalizer\n@legalizer.register_pass\ndef f(job):\n    1 // 0\n")
    Path("b.mir").write_text(f"# RUN: not gisel combine %s\n{CODE}")
    lines = ["combine b.mir", "combine b.mir a.mir --out-dir out -j2", "check b.mir"]
    done = commands(*(f"{line} --plugin p.py" for line in lines))
    assert done.out == "status 2\nstatus 2\n1 failed\nstatus 1\n"
    assert done.err.count("p.py:4:5: error: this plugin failed: ZeroDivisionError") == 3
    assert "on the function 'f' of b.mir" in done.err and "Traceback" not in done.err


def test_a_function_with_the_wrong_parameters_or_result_is_pointed_at():
    source = """\
import analysis, legalizer
analysis.rule("G_FCONSTANT", replace=True)(lambda op: "zero")
legalizer.register_pass(lambda: None)
"""
    Path("p.py").write_text(source)
    Path("b.mir").write_text(CODE)
    done = commands("analyze b.mir --plugin p.py", "combine a.mir b.mir --out-dir out -j2")
    assert done.out == "status 2\nstatus 2\n"
    places = [line.partition(": error: gisel failed as")[0] for line in done.err.split("\n")[::3]]
    assert places == ["p.py:2:1", "p.py:3:1", ""]


def test_such_a_function_is_pointed_at_from_every_kind_of_worker():
    pytest.importorskip("z3")
    Path("p.py").write_text("import analysis\nanalysis.rule('G_CTPOP', replace=True)(lambda: 0)\n")
    body = "%a:_(s64) = COPY $x0\n    %b:_(s64) = G_CTPOP %a\n    $x0 = COPY %b"
    Path("b.mir").write_text(f"---\nname: f\nbody: |\n  bb.0:\n    {body}\n")
    claims = r"name: @f\n  %%a:_ KnownBits:%s SignBits:1\n  %%b:_ KnownBits:%s SignBits:2\n"
    llc = script(Path.cwd(), f"printf '{claims}' {' '.join([repr('?' * 64)] * 2)} >&2")
    facts = f"validate b.mir -mtriple=aarch64 --facts --runs=1 --llc={llc} -j2"
    done = commands("prove G_CTPOP G_OR -j2 --plugin p.py", facts)
    assert done.out == "status 2\nstatus 2\n"
    assert done.err.count("p.py:2:1: error: gisel failed as it used") == 2


def test_a_stock_rule_and_a_stock_table_can_be_changed():
    source = """\
import analysis, legalizer, mir
analysis.rule("G_FCONSTANT", replace=True)(lambda op: mir.FPClass.ALL)
for name in ("G_FMINNUM", "G_FMAXNUM"):
    rule = {name: legalizer.RuleSet().lower(legalizer.compare_and_select)}
    legalizer.register_target("amdgcn")(lambda t, rule=rule: legalizer.table_for(t).override(rule))
"""
    Path("p.py").write_text(source)
    lines = ["%x:_(s32) = G_FCONSTANT float 1.0"]
    lines += [f"%{name}:_(s32) = G_F{name} %x, %x" for name in ("MINNUM", "MAXNUM", "REM")]
    Path("b.mir").write_text("\n".join(lines))
    done = commands(
        *(f"{each} b.mir -mcpu=gfx900 --plugin p.py" for each in ("analyze", "legalize"))
    )
    analyzed, lowered, _ = done.out.split("status 0\n")
    assert "1.0  ; may be sNaN" in analyzed
    assert not any(each in lowered for each in ("G_FMINNUM", "G_FMAXNUM", "G_FREM"))


@pytest.mark.parametrize(
    "run",
    [
        "gisel analyze %s --plugin %S/p.py",
        "not gisel analyze --plugin=p.py -- %s",
        "gisel analyze %s '--plu'\"gin\" p.py",
        "gisel analyze %s \\\n# RUN: --plug\\in p.py",
        "gisel combine %s | gisel analyze - --plugin=",
        "gisel analyze %s --plug p.py",
        "gisel analyze %s -plugin p.py",
        "gisel --plugin p.py analyze %s",
        "gisel analyze %s @arguments",
    ],
)
@pytest.mark.parametrize("flags", [[], ["--update"]])
def test_a_run_line_cannot_load_one(run, flags):
    Path("p.py").write_text(MARKING)
    Path("arguments").write_text("--plugin\np.py\n")
    Path("a.mir").write_text(f"# RUN: {run}\n{CODE}")
    status, _, err = gisel("check", "a.mir", *flags)
    assert (status, "cannot give --plugin" in err) in [(2, True), (1, False)]
    assert gisel("analyze", "a.mir").status == 0
    assert not Path("loaded").exists()


def test_a_run_lines_way_in_has_no_loader():
    Path("p.py").write_text(MARKING)
    command = ["analyze", "a.mir", "--plugin", "p.py"]
    assert (cli.main_in_fixture(command), Path("loaded").exists()) == (0, False)
    assert (cli.main(command), Path("loaded").exists()) == (0, True)


def test_an_installed_plugin_needs_no_option_and_no_solver():
    install("my_rules", TOY.read_text())
    script = "from gisel.cli import main; import sys; main(['check', 'a.mir']); print(*sys.modules)"
    done = python("-c", script)
    assert done.out.startswith("1 passed\n") and "z3" not in done.out.split()


def test_a_broken_installed_plugin_is_named_and_can_be_left_out():
    install("my_rules:register", "def register():\n    raise OSError('no licence')\n")
    status, _, err = python("-m", "gisel", "analyze", "a.mir")
    assert status == 2
    assert "my_rules.py:2:5: error: the installed plugin 'mine' of my-rules cannot be load" in err
    assert python("-m", "gisel", "analyze", "a.mir", GISEL_NO_INSTALLED_PLUGINS="1").status == 0


def test_the_search_costs_no_import_where_none_is_installed():
    done = python("-c", "import gisel, sys; gisel.load_plugins(); print(*sys.modules)")
    assert done.status == 0 and not {"importlib.metadata", "mir"} & {*done.out.split()}


@pytest.mark.parametrize(
    ("file", "text", "status", "said"),
    [
        ("pyproject.toml", '[tool.pytest.ini_options]\ngisel_plugins = ["toy.py"]', 0, "2 passed"),
        ("pytest.ini", "[pytest]\ngisel_plugins = absent.py", 4, "cannot read this plugin"),
    ],
)
def test_a_projects_configuration_loads_one_for_pytest(file, text, status, said):
    Path(file).write_text(text)
    Path("toy.py").write_text(TOY.read_text())
    Path("test_it.py").write_text("def test_it_is_the_same_module():\n    import toy\n")
    options = ["-q", "-p", "gisel.pytest_plugin"]
    done = python("-m", "pytest", *options, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert done.status == status and said in done.out + done.err
