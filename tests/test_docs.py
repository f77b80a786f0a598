"""Runs the examples in the README and docs/, and follows their relative links.

A page's `python` blocks run in order as one script, from the repository's root. The `$ ` lines of
its `console` blocks run in order in a scratch directory. The lines shown after one must appear in
its output, in order, and `...` stands for any text. Only a command that shows output may fail.
"""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from urllib.parse import unquote

import pytest

from tests.support import ROOT, gisel

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
_FENCE = re.compile(r"(?ms)^( *)```(\w*)\n(.*?)^ *```$")
_COMMAND = re.compile(
    r"(?m)^\$ (?P<command>.*<<-? ?['\"]?(?P<end>\w+)['\"]?.*\n(?:.*\n)*?(?P=end)$|(?:.*\\\n)*.*)\n"
    r"(?P<shown>(?:(?!\$ ).*\n)*)"
)
_NEEDS_SHELL = re.compile(r"[|&;<>()`*?$#\n]|--plugin")  # a plugin would stay in this process
# What an example needs if it has these words.
_PROGRAMS = {
    r"\bllc-22|benchmarks\.\w|gisel[ .](compile|measure)": "llc-22",
    r"\bclang-22": "clang-22",
    r"\bFileCheck-22": "FileCheck-22",
    r"\bdot -T|\.svg\b": "dot",
}
_MODULES = {r"gisel (prove|verify)|gisel\.prove": "z3", r"hypothesis": "hypothesis"}


def _blocks(page, language):
    """Each block's first line number and its text."""
    text = page.read_text(encoding="utf-8")
    return [
        (text.count("\n", 0, fence.start(3)) + 1, re.sub(f"(?m)^{fence[1]}", "", fence[3]))
        for fence in _FENCE.finditer(text)
        if fence[2] == language
    ]


def _pages(language=None):
    pages = [page for page in PAGES if language is None or _blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def _skip_unless_runnable(code, place):
    for table, find in ((_PROGRAMS, shutil.which), (_MODULES, importlib.util.find_spec)):
        for words, name in table.items():
            if re.search(words, code) and not find(name):
                pytest.skip(f"from {place} on, the examples need {name}")


def _run(command, directory):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=directory, env=environment, text=True, timeout=600, **pipes)
    return done.returncode, done.stdout


def _run_line(command, directory):
    if command.startswith("gisel ") and not _NEEDS_SHELL.search(re.sub("'[^']*'", "", command)):
        return gisel(*shlex.split(command)[1:], merged=True)[:2]
    return _run(["bash", "-o", "pipefail", "-c", command], directory)


def first_missing(shown, output):
    """The first line shown that the output lacks. Amounts of white space do not count."""
    output, position = " ".join(output.split()), 0
    for line in shown.splitlines():
        for piece in line.split("..."):
            piece = " ".join(piece.split())
            position = output.find(piece, position)
            if position < 0:
                return line
            position += len(piece)
    return None


def test_shown_output_must_appear_in_order():
    assert first_missing("a  b\n...\nd ... f\n", "a b\nc\nd e f\n") is None
    assert first_missing("b\na\n", "a\nb\n") == "a"


@_pages("console")
def test_commands(page, tmp_path, monkeypatch):
    for folder in ("examples", "fixtures", "benchmarks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    for line, block in _blocks(page, "console"):
        place, examples = f"{page.name}:{line}", list(_COMMAND.finditer(block))
        assert examples, f"{place}: the block has no `$ ` line"
        _skip_unless_runnable("\n".join(example["command"] for example in examples), place)
        for example in examples:
            status, output = _run_line(example["command"], tmp_path)
            story = f"{place}: $ {example['command']}\n{output[-3000:]}"
            assert status in ((0, 1, 2) if example["shown"].strip() else (0,)), story
            assert "Traceback (most recent call last)" not in output, story
            assert first_missing(example["shown"], output) is None, story


@_pages("python")
def test_python(page):
    script = ""
    for line, block in _blocks(page, "python"):
        _skip_unless_runnable(block, f"{page.name}:{line}")
        script += (
            "\n" * (line - 1 - script.count("\n")) + block
        )  # a traceback gives the page's line
    # In a process of its own, since examples register rules and targets.
    status, output = _run([sys.executable, "-c", script], ROOT)
    assert status == 0, output[-3000:]


def _prose(page):
    return _FENCE.sub("", page.read_text(encoding="utf-8"))


def _anchors(page):
    headings = re.findall(r"(?m)^#+ +(.*)", _prose(page))
    return {re.sub(r"[^-\w ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@_pages()
def test_relative_links(page):
    broken = []
    prose = re.sub(r"`[^`\n]*`", "code", _prose(page))
    for link in re.findall(r'(?:\]\(|<img [^>]*src=")(?!\w+:)([^)"\s]+)', prose):
        file, _, anchor = unquote(link).partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in _anchors(target)):
            broken.append(link)
    assert broken == []
