"""Check lines mean to us what they mean to LLVM's FileCheck."""

import random
import shlex
import subprocess

import pytest

from gisel.filecheck.matcher import Checks
from gisel.filecheck.runlines import read_pipelines
from mir import MirError

# Each is the verdict, the check lines, the output, and perhaps FileCheck's flags.
CASES = [
    # A comment prefix hides a directive only as a word that is followed by a colon.
    ("fail", "SI: G_FADD\nSI: G_INTRINSIC_TRUNC G_FSIN", "G_FADD\n", "--check-prefix=SI"),
    ("fail", "CHECK: a\nCOMMON CHECK: b", "a\n"),
    ("pass", "CHECK: a\nCOM: CHECK: b", "a\n"),
    ("pass", "CHECK: a\n9CHECK: b\nX-CHECK: b\nCHECK-OTHER: b\nCHECK : b", "a\n"),
    ("fail", "CHECK: a\n.CHECK: b", "a\n"),
    ("pass", "A-B: a\nA-NEXT: b", "a\nb\n", "--check-prefixes=A,A-B"),
    # Lines
    ("pass", "CHECK: a\nCHECK-NEXT: b", "a x\ny b\n"),
    ("fail", "CHECK: a\nCHECK-NEXT: b", "a b\nb\n"),
    ("fail", "CHECK: a\nCHECK-NEXT: b", "a\n\nb\n"),
    ("pass", "CHECK: a\nCHECK-NEXT: b\nCHECK-SAME: b", "a\nb b\n"),
    ("fail", "CHECK: a\nCHECK-SAME: b", "a\nb\n"),
    ("pass", "CHECK: a\nCHECK-EMPTY:\nCHECK-NEXT: b", "a\n\nb\n"),
    ("fail", "CHECK: a\nCHECK-EMPTY:", "a\n \nb"),
    ("fail", "CHECK: a\nCHECK-EMPTY:", "a"),
    ("pass", "CHECK-COUNT-2: a\nCHECK-NOT: a", "a\na\n"),
    ("fail", "CHECK-COUNT-3: a", "a\na\n"),
    # Exclusion, any order and labels
    ("fail", "CHECK: a\nCHECK-NOT: b", "a b"),
    ("pass", "CHECK: a\nCHECK-NOT: b\nCHECK: b", "a\nb\n"),
    ("pass", "CHECK-DAG: b\nCHECK-DAG: a", "a b\n"),
    ("fail", "CHECK-DAG: a\nCHECK-DAG: a", "a\n"),
    ("fail", "CHECK-DAG: b\nCHECK-NOT: x\nCHECK-DAG: a", "a b\n"),
    ("fail", "CHECK-LABEL: f\nCHECK: a\nCHECK-LABEL: g", "f\ng\na\n"),
    ("pass", "CHECK-LABEL: f\nCHECK-LABEL: f2", "f\nf2\n"),
    ("fail", "CHECK: a", "a\nb\n", "--implicit-check-not=b"),
    # Variables
    ("pass", "CHECK: [[X:%[0-9]+]] =\nCHECK: use [[X]],", "%1 =\nuse %1,\n"),
    ("fail", "CHECK: [[X:%[0-9]+]] =\nCHECK: use [[X]],", "%1 =\nuse %12,\n"),
    ("fail", "CHECK: {{(a)(b)}}[[X:.]] [[X]]", "abc d\n"),
    ("fail", "CHECK: a\nCHECK-NOT: [[MISSING]]", "a\n"),
    ("fail", "CHECK: [[X:a]]\nCHECK-LABEL: f\nCHECK: [[X]]", "a f a\n", "--enable-var-scope"),
    ("pass", "CHECK: [[[X:a]]] [[Y]]", "[a] b\n", "-DY=b"),
    ("pass", "CHECK: %[[#N:]]\nCHECK: %[[#N+1]] [[@LINE-1]] [[#@LINE]] [[#]]", "%9 %10 1 2 7\n"),
    ("pass", "CHECK{LITERAL}: [[x]] {{y}}", "[[x]] {{y}}\n"),
    # Regular expressions are POSIX's.
    ("fail", r"CHECK: {{\d}}", "1\n"),
    ("pass", r"CHECK: {{[\d]+}}!", "\\d!\n"),
    ("fail", "CHECK: {{a|ab}}\nCHECK: b", "ab\n"),
    ("fail", "CHECK: {{a?(ab)?}}\nCHECK: b", "ab\n"),
    ("pass", "CHECK: [[X:a|ab]]{{b?}} [[X]]!", "ab ab!\n"),
    ("fail", "CHECK: a{{[^x]*}}b", "a\nb\n"),
    ("pass", "CHECK: a{{[[:space:]]+}}b{{[[:punct:]]$}}", "a\n\nb!\n"),
    ("pass", "CHECK: a\nCHECK-SAME: {{^}}b{{[[:>:]]}}", "ab\n"),
    ("fail", "CHECK: a{{.}}b", "a\u00e9b\n"),
    # White space and encodings
    ("pass", "CHECK: a \t b{{ }}c", "a b\t  c\n"),
    ("fail", "CHECK: a b", "ab\n"),
    ("fail", "CHECK: a b", "a  b\n", "--strict-whitespace"),
    ("fail", "CHECK: a", "a b\n", "--match-full-lines"),
    ("pass", "\ufeffCHECK: a{{$}}\r\nCHECK-NEXT: b\r\n", "a\r\nb\r\n"),
    ("fail", "\ufeffCHECK: x\r\nCHECK: a\r\n", "a\n"),
    ("fail", "CHECK-NOT: a", ""),
    ("pass", "CHECK-NOT: a", "", "--allow-empty"),
    ("pass", "A: a", "a\n", "--check-prefixes=A,B --allow-unused-prefixes"),
    # Malformed
    ("refuse", "A: a", "a\n", "--check-prefix A --check-prefix B"),
    ("refuse", "nothing", "a\n", "--allow-unused-prefixes"),
    ("refuse", "CHECK:", "a\n"),
    ("refuse", "CHECK-DAG: a\nCHECK-NEXT: b", "a\nb\n"),
    ("refuse", "CHECK: a\nCHECK_NEXT: b", "a\nb\n"),
    ("refuse", "CHECK: a\nCHECK-DAG-NOT: b", "a\n"),
    ("refuse", "CHECK: a\nCHECK-COUNT-0: b", "a\n"),
    ("refuse", "CHECK: a\nCHECK-EMPTY: b", "a\n\n"),
    ("refuse", "CHECK-LABEL: [[X:a]]", "a\n"),
    ("refuse", "CHECK: [[X:1]] [[#X:]]", "1 1\n"),
    *(
        ("refuse", f"CHECK: {pattern}", "a\n")
        for pattern in "{{a [[X [[1]] {{}} {{a|}} {{.*?}} {{(?:a)}} {{(a}} {{a)}} {{[z-a]}}".split()  # noqa: SIM905
    ),
]


def ours(tmp_path, checks, output, flags=""):
    file = str(tmp_path / "checks")
    try:
        ((stage,),) = read_pipelines(f"RUN: FileCheck %s {flags}", file, "")
        text = checks.removeprefix("\ufeff").replace("\r\n", "\n")
        return "fail" if Checks(text, stage.options, stage.location).failures(output) else "pass"
    except MirError:
        return "refuse"


def llvms(tmp_path, checks, output, flags=""):
    (tmp_path / "checks").write_bytes(checks.encode() + b"\n")
    command = ["FileCheck-22", tmp_path / "checks", *shlex.split(flags)]
    done = subprocess.run(command, input=output.encode(), capture_output=True, timeout=60)
    is_empty = b"is empty" in done.stderr
    return "fail" if is_empty else ["pass", "fail", "refuse"][done.returncode]


@pytest.mark.parametrize("case", CASES, ids=lambda case: ascii(case[1]))
def test_verdict(tmp_path, case):
    assert ours(tmp_path, *case[1:]) == case[0]


@pytest.mark.needs("FileCheck-22")
def test_the_verdicts_are_llvms(tmp_path):
    assert [case for case in CASES if llvms(tmp_path, *case[1:]) != case[0]] == []


@pytest.mark.parametrize("pattern", ["[[#%x,N:]]", "[[#mul(2,3)]]", r"{{(a)\1}}", "{{[[.a.]]}}"])
def test_what_we_cannot_match_as_llvm_does_is_refused(tmp_path, pattern):
    assert ours(tmp_path, f"CHECK-NOT: {pattern}", "z\n") == "refuse"


_KINDS = ["", "", "", "-NEXT", "-NEXT", "-SAME", "-NOT", "-DAG", "-DAG", "-LABEL", "-COUNT-2"]
_PIECES = [
    *["a", "b", "c", "a", "b", "c", "ab", " ", "1", "[[X]]", "[[X:[a-c]+]]", "[[X:a|ab]]"],
    *["{{.*}}", "{{^}}", "{{$}}", "{{a|b c}}", "{{[^a]}}", "{{(ab)*}}", "{{b?}}", "{{ +}}"],
    *["{{[[:space:]]}}", "{{[[:digit:]]{1,2} }}", "[[#N:]]", "[[#N+1]]"],
]
_FLAGS = [
    "--match-full-lines",
    "--strict-whitespace",
    "--enable-var-scope",
    "-implicit-check-not 2",
]


def random_case(seed):
    rng = random.Random(seed)
    lines = []
    for index in range(rng.randint(1, 4)):
        kind = rng.choice(_KINDS) if index else rng.choice(["", "", "-LABEL"])
        pieces = rng.choices(_PIECES[:9] if kind == "-LABEL" else _PIECES, k=rng.choice([1, 1, 2]))
        is_empty = index and rng.random() < 0.05
        lines.append("CHECK-EMPTY:" if is_empty else f"CHECK{kind}: {''.join(pieces)}")
    words = rng.choices(
        ["a", "b", "c", "ab", " ", "  ", "1", "2", "\n", "\n"], k=rng.randint(4, 30)
    )
    return "\n".join(lines) + "\n", "".join(words), rng.choice(_FLAGS + [""] * 12)


@pytest.mark.needs("FileCheck-22")
def test_random_check_lines_get_llvms_verdict(tmp_path):
    cases = [random_case(seed) for seed in range(250)]
    verdicts = [llvms(tmp_path, *case) for case in cases]
    assert min(verdicts.count("pass"), verdicts.count("fail")) > 50
    assert [c for c, v in zip(cases, verdicts, strict=True) if ours(tmp_path, *c) != v] == []
