"""`gisel validate` and `gisel reduce`, with llc-22 and with programs that stand in for it."""

import io
import json
import os
import random
import shlex
import subprocess
import sys

import pytest

import mir
from tests.fake_llc import patched, script
from tests.support import ROOT, gisel

needs_llc = pytest.mark.needs("llc-22")
QUICK = ("--timeout=0", "--runs=10")
RUN = "# RUN: llc -mtriple=riscv64 -run-pass=legalizer %s -o - | FileCheck %s\n"
IR = """target triple = "riscv64"
define i64 @swap(i64 %a) {
  %r = call i64 @llvm.bswap.i64(i64 %a)
  ret i64 %r
}
"""


def function(name, *code, register="$x10", type="s64", keys=""):
    lines = [f"%a:_({type}) = COPY {register}", *code, f"{register} = COPY %r"]
    body = "".join(f"    {line}\n" for line in lines)
    return f"---\nname: {name}\n{keys}body: |\n  bb.0:\n{body}...\n"


SWAP = function("swap", "%r:_(s64) = G_BSWAP %a")
TWICE = function("twice", "%r:_(s64) = G_ADD %a, %a")


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="a.mir"):
    with open(name, "wb") as file:
        file.write(text if isinstance(text, bytes) else text.encode())
    return name


def validate(*arguments):
    status, out, err = gisel("validate", *QUICK, *arguments, "--format=json")
    return status, [json.loads(line) for line in out.splitlines()], err


def verdicts(records):
    return [(each["function"], each["pass"], each["verdict"]) for each in records]


def shell(command, input=""):
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    command = command.replace("gisel run", f"{sys.executable} -m gisel run")
    return subprocess.run(
        command, input=input, shell=True, env=environment, capture_output=True, text=True
    )


@needs_llc
def test_each_run_line_gives_a_target_and_its_witness_can_be_run():
    with_zbb = RUN.replace("%s", "-mattr=+zbb %s", 1)
    status, records, _ = validate(saved(RUN + with_zbb + SWAP + TWICE, "it's.mir"))
    assert status == 1
    assert [(each["function"], each["llc"], each["verdict"]) for each in records] == [
        ("swap", "-mtriple=riscv64", "wrong"),
        ("swap", "-mtriple=riscv64 -mattr=+zbb", "proved"),
        ("twice", "-mtriple=riscv64", "proved"),
        ("twice", "-mtriple=riscv64 -mattr=+zbb", "proved"),
    ]
    wrong = records[0]
    assert (wrong["file"], wrong["pass"], wrong["kind"]) == ("it's.mir", "legalizer", "value")
    assert wrong["detail"].split(" is ")[1].split(",")[0] in shell(wrong["command"]).stdout


@needs_llc
def test_mir_that_was_saved_on_windows_gives_the_same_finding():
    clean = validate(saved(RUN + SWAP))
    assert validate(saved("\ufeff" + (RUN + SWAP).replace("\n", "\r\n"))) == clean
    (wrong,) = clean[1]
    assert wrong["detail"].split(" is ")[1].split(",")[0] in shell(wrong["command"]).stdout


@needs_llc
@pytest.mark.parametrize("text", [IR, RUN + SWAP])
def test_the_command_for_standard_input_reads_it_too(monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.StringIO(text))  # as in a fixture's pipeline
    (wrong,) = validate("-", "--pass=legalizer")[1]
    assert wrong["detail"].split(" is ")[1].split(",")[0] in shell(wrong["command"], text).stdout


@needs_llc
@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + IR,
        IR.replace("@swap", "@0"),
        "%a:_(s64) = COPY $x10\n%r:_(s64) = G_BSWAP %a\n$x10 = COPY %r\n",
        RUN + SWAP + function("refused", "%r:_(s64) = G_ADD %a, %a", keys="nonsense: 1\n"),
    ],
    ids=["BOM", "unnamed function", "bare body", "a neighbour that llc refuses"],
)
def test_a_finding_can_be_repeated_where_llc_cannot_take_the_file(text):
    saved(text, "-a")
    records = validate("./-a", "-mtriple=riscv64", "--pass=legalizer")[1]
    (command,) = (each["command"] for each in records if each["verdict"] == "wrong")
    assert "--runs=10" in command and "--timeout=0" in command
    again = gisel(*shlex.split(command)[1:], "--format=json")
    reduced = gisel(*shlex.split(json.loads(again.out)["command"])[1:])
    assert reduced.status == 0 and code_of(reduced.out) == ["COPY", "G_BSWAP", "COPY"]


@needs_llc
def test_known_bits_are_checked_in_a_function_that_is_not_to_be_optimized():
    text = IR.replace("(i64 %a) {", "(i64 %a) noinline optnone {")
    status, records, _ = validate(saved(text), "--facts")
    assert (status, verdicts(records)) == (0, [("swap", "known-bits", "proved")])


@needs_llc
@pytest.mark.parametrize("opcode", ["G_UBFX", "G_SBFX"])
def test_an_empty_bit_field_is_no_witness(opcode):
    code = [
        "%o:_(s32) = COPY $vgpr2",
        "%w:_(s32) = COPY $vgpr3",
        f"%r:_(s64) = {opcode} %a, %o, %w",
    ]
    file = saved(function("f", *code, register="$vgpr0_vgpr1", keys="legalized: true\n"))
    passes = "--pass=amdgpu-regbankselect,amdgpu-regbanklegalize"
    status, records, _ = validate(file, "-mcpu=gfx900", passes, "--timeout=5")
    assert status == 0 and {each["verdict"] for each in records} <= {"proved", "tested"}


def test_a_pass_that_loses_a_definition_is_wrong(tmp_path):
    llc = script(tmp_path, "sed 's/%r:_(s64) =/%q:_(s64) =/; s/COPY %r/&:_(s64)/'")
    file = saved(RUN.replace("legalizer", "legalizer,localizer") + TWICE)
    status, (record, later), _ = validate(file, "--llc", llc)
    assert later["verdict"] == "inconclusive"
    assert (status, record["kind"]) == (1, "undefined") and "%r is used but" in record["detail"]


@pytest.mark.needs("llc-22", "llvm-as-22")
@pytest.mark.parametrize("form", ["ir", "bitcode", "mir", "utf-16"])
def test_the_pass_at_fault_is_named_in_a_whole_pipeline(form):
    text = {"mir": SWAP, "utf-16": IR.replace("\n", "\r\n").encode("utf-16")}.get(form, IR)
    if form == "bitcode":
        text = subprocess.run(["llvm-as-22"], input=IR.encode(), capture_output=True).stdout
    status, records, _ = validate(saved(text, "input"), "-mtriple=riscv64")
    assert status == 1
    assert [(each["pass"], each["verdict"] == "wrong") for each in records] == [
        ("riscv-prelegalizer-combiner", False),
        ("legalizer", True),
        ("riscv-postlegalizer-combiner", False),
        ("regbankselect", False),
    ]


@needs_llc
def test_a_fault_in_a_patched_llc_is_blamed_on_its_pass(tmp_path):
    llc = patched(tmp_path, "regbankselect", "s/G_ADD/G_SUB/")
    file = saved(TWICE)
    for more in ([], ["--pass=regbankselect"]):
        status, records, _ = validate(file, "-mtriple=riscv64", "--llc", llc, *more)
        assert status == 1
        assert [each["pass"] for each in records if each["verdict"] == "wrong"] == ["regbankselect"]
    assert len(records) == 1


@needs_llc
def test_a_value_that_a_test_leaves_unused_is_still_checked(tmp_path):
    code = "---\nname: f\nlegalized: true\nbody: |\n  bb.0:\n    %0:_(s32) = COPY $vgpr0\n"
    code += "    %1:_(s32) = G_ADD %0, %0\n"
    file = saved("# RUN: llc -mtriple=amdgcn -run-pass=regbankselect %s\n" + code)
    assert validate(file)[1][0]["verdict"] == "proved"
    assert validate(file, "--llc", patched(tmp_path, "", "s/G_ADD/G_SUB/"))[0] == 1


@needs_llc
def test_a_waterfall_loop_is_followed_for_one_thread(tmp_path):
    load = "%r:_(s32) = G_AMDGPU_S_BUFFER_LOAD %d, %a, 0"
    code = ("%d:_(<4 x s32>) = COPY $vgpr4_vgpr5_vgpr6_vgpr7", load)
    keys = "legalized: true\n"
    arguments = (saved(function("f", *code, register="$vgpr0", type="s32", keys=keys)),)
    arguments += ("-mcpu=gfx900", "--pass=regbankselect")
    (record,) = validate(*arguments)[1]
    assert record["verdict"] == "tested" and "one thread" in record["detail"]
    llc = patched(tmp_path, "", r"s/V_READFIRSTLANE_B32 %[0-9]*/V_READFIRSTLANE_B32 %a/")
    assert validate(*arguments, "--llc", llc)[0] == 1


@needs_llc
@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        ("G_CONSTANT i32 1", "wrong"),
        ("G_CONSTANT i32 9", "tested"),
        ("G_IMPLICIT_DEF", "tested"),
        ("G_ADD %a, %a", "proved"),
    ],
)
def test_lanes_that_meet_must_not_share_a_scalar_phi(other, verdict):
    text = f"""---
name: f
legalized: true
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0
    %a:_(s32) = COPY $vgpr0
    %k:_(s32) = G_CONSTANT i32 9
    %x:_(s32) = {other}
    %c:sreg_64_xexec(s1) = G_ICMP intpred(ugt), %a, %k
    %m:sreg_64_xexec(s64) = SI_IF %c, %bb.2, implicit-def $exec, implicit-def $scc, implicit $exec
    G_BR %bb.1
  bb.1:
  bb.2:
    %r:_(s32) = G_PHI %x, %bb.0, %k, %bb.1
    G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %m
    $vgpr0 = COPY %r
"""
    (record,) = validate(saved(text), "-mcpu=gfx900", "--pass=regbankselect", "--timeout=5")[1]
    assert record["verdict"] == verdict


@needs_llc
def test_a_function_that_llc_gives_up_on_is_no_finding():
    file = saved(function("fixed", "%r:_(s64) = G_SDIVFIX %a, %a, 1"))
    status, records, _ = validate(file, "-mtriple=riscv64")
    assert (status, verdicts(records)[-1]) == (0, ("fixed", "legalizer", "inconclusive"))
    assert "G_SDIVFIX" in records[-1]["detail"]


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("kill -SEGV $$", "crashed with signal 11"),
        ("printf \"2.\\tRunning pass 'P' on function '@swap'\\n\" >&2; sleep 60", "did not finish"),
    ],
)
def test_a_function_that_llc_fails_on_costs_no_other(tmp_path, failure, cause):
    llc = script(tmp_path, f'text=$(cat); case $text in *BSWAP*) {failure};; esac; echo "$text"')
    file = saved(RUN + TWICE + SWAP + TWICE.replace("twice", "again"))
    status, records, err = validate(file, "--llc", llc, "--llc-timeout=1")
    assert [each["verdict"] for each in records] == ["proved", "not checked", "proved"]
    assert status == 2 and len(err.splitlines()) == 1
    assert err.startswith(f"a.mir: swap: legalizer [-mtriple=riscv64]: error: llc {cause}")


def test_a_file_that_fails_whole_is_one_line_and_stops_no_other(tmp_path):
    llc = script(tmp_path, 'case "$*" in *riscv32*) exit 3;; esac; cat')
    bad = saved(RUN.replace("64", "32") + SWAP + TWICE, "bad.mir")
    status, records, err = validate("missing.mir", bad, saved(RUN + TWICE), "--llc", llc)
    assert [each["verdict"] for each in records] == ["not checked", "not checked", "proved"]
    assert status == 2
    assert [line.partition(":")[0] for line in err.splitlines()] == ["missing.mir", "bad.mir"]


@needs_llc
def test_a_crash_on_ir_is_narrowed_to_its_function(tmp_path):
    crash = "case $text in *[Bb]swap.i64\\(i64\\ %a*G_BSWAP*|target*) kill -SEGV $$;; esac"
    cases = f'case "$*" in *[=,]legalizer*) {crash};; esac'
    llc = script(tmp_path, f'text=$(cat); {cases}; printf "%s\\n" "$text" | llc-22 "$@"')
    file = saved(IR + "define void @other() {\n  ret void\n}\n", "a.ll")
    _, records, _ = validate(file, "--llc", llc, "--pass=legalizer")
    assert [each["verdict"] for each in records] == ["not checked", "inconclusive"]


def test_nothing_else_of_a_run_line_reaches_llc(tmp_path):
    llc = script(tmp_path, 'echo "$@" >> given; cat')
    line = RUN.replace(
        "%s", "-load=evil.so --plugin=evil.py -stats-file=x `touch y` %s; touch y", 1
    )
    assert validate(saved(line.replace("%s;", "%s ;") + TWICE), "--llc", llc)[0] == 0
    assert sorted(os.listdir()) == ["a.mir", "given", "llc"]
    assert (tmp_path / "given").read_text().split() == [
        *("-x", "mir", "-mtriple=riscv64", "-run-pass=legalizer", "-global-isel-abort=0"),
        *("-pass-remarks-missed=gisel", "-o", "-"),
    ]


@needs_llc
@pytest.mark.parametrize(
    ("text", "arguments", "status", "message"),
    [
        (TWICE, [], 2, "give -mtriple"),
        (RUN + TWICE, ["--pass=legaliser"], 2, "did you mean legalizer"),
        (RUN + TWICE, ["--pass=amdgpu-regbank-combiner"], 2, "no function goes through"),
        (RUN + TWICE, ["--function=f"], 2, "no function called 'f'"),
        (RUN + TWICE, ["--llc=absent"], 2, "apt install llvm-22"),
        (RUN + TWICE.replace("%a, %a", "%a, %b"), [], 2, "a.mir"),
        ("define oops", [], 2, "a.mir:1:8: error: llc: expected type"),
        (IR, ["-mcpu=sifive-u7"], 2, "a.mir:1:1: error: unknown processor"),
        (IR, ["-mattr=+zbb,+zbbb", *QUICK], 0, "warning: llc: '+zbbb' is not a recognized"),
        (RUN + TWICE, ["-mattr=+zbbb"], 0, "warning: llc: '+zbbb' is not a recognized"),
        (RUN + TWICE, ["--pass=instruction-select"], 2, "one side is not generic MIR"),
        (
            RUN + TWICE,
            ["--pass=legalizer,amdgcn-prelegalizer-combiner"],
            0,
            "warning: no function goes through amdgcn-prelegalizer-combiner",
        ),
        (RUN.replace("=legalizer", "=mine,legalizer") + TWICE, [], 0, "a RUN line: mine;"),
        (RUN + TWICE, ["--out-dir=a.mir"], 2, "cannot make this directory"),
        (RUN + TWICE, ["--llc-timeout=0"], 2, "more than 0 seconds"),
        (RUN.replace("legalizer", "instruction-select") + TWICE, [], 0, "nothing to check"),
    ],
)
def test_what_cannot_be_checked_is_said(text, arguments, status, message):
    outcome = gisel("validate", saved(text), *arguments)
    assert outcome.status == status and message in outcome.err


MASKED = ("%7:_(s64) = G_CONSTANT i64 255", "%r:_(s64) = G_AND %a, %7")


@needs_llc
@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ("s/0?/00/", "llc says that its bits are"),
        ("/%r/s/SignBits:56/SignBits:57/", "llc says that it has 57 sign bits"),
    ],
)
def test_an_overstated_fact_is_refuted(tmp_path, edit, cause):
    file = saved(RUN + function("f", *MASKED))
    assert verdicts(validate(file, "--facts", "--timeout=5")[1]) == [("f", "known-bits", "proved")]
    status, (record,), _ = validate(file, "--facts", "--llc", patched(tmp_path, "passes", edit))
    assert status == 1 and "%r, from G_AND" in record["detail"] and cause in record["detail"]
    assert int(record["witness"]["$x10"], 16) & 0x80


@needs_llc
def test_the_solver_finds_a_fact_that_fails_on_one_input(tmp_path):
    rare = ["%k:_(s64) = G_CONSTANT i64 81985529216486895", "%x:_(s64) = G_MUL %a, %k"]
    rare += ["%j:_(s64) = G_CONSTANT i64 12345", "%c:_(s1) = G_ICMP intpred(eq), %x, %j"]
    file = saved(RUN + function("f", *rare, "%r:_(s64) = G_ZEXT %c"))
    arguments = (file, "--facts", "--llc", patched(tmp_path, "passes", "/%c/s/?/0/"))
    assert validate(*arguments)[1][0]["verdict"] == "tested"
    assert "found by SMT" in validate(*arguments, "--timeout=20")[1][0]["detail"]


@needs_llc
def test_a_select_need_not_use_its_licence_to_flip_a_zero():
    code = ["%z:_(s64) = G_CONSTANT i64 0", "%c:_(s1) = G_TRUNC %a"]
    file = saved(RUN + function("f", *code, "%r:_(s64) = nsz G_SELECT %c, %z, %z"))
    assert validate(file, "--facts")[0] == 0


@needs_llc
def test_a_range_that_only_the_mir_has_survives_from_pass_to_pass():
    ir = "--- |\n  define void @f() { ret void }\n  !0 = !{i64 0, i64 9}\n...\n"
    code = ["%p:_(p0) = G_INTTOPTR %a", "%x:_(s64) = G_LOAD %p :: (load (s64), !range !0)"]
    run = RUN.replace("legalizer", "legalizer,riscv-postlegalizer-combiner")
    file = saved(run + ir + function("f", *code, *MASKED).replace("%a, %7", "%x, %7"))
    (_, combined) = validate(file, "--timeout=5")[1]
    assert combined["verdict"] == "proved" and "unchanged" not in combined["detail"]


@needs_llc
def test_random_functions_depend_on_the_seed_alone():
    arguments = ("--random=8", "--pass=legalizer", "--facts", "--seed=3")
    status, records, _ = validate(*arguments)
    assert status in (0, 1) and len(records) == 16
    assert {mir.Target(each["llc"].split()[0][9:]).arch for each in records} == {
        *("aarch64", "amdgcn", "riscv", "x86")
    }
    assert validate(*arguments, "-j2")[1] == records
    assert validate(*arguments, "--random=9", "--function=r5")[1] == records[10:12]
    assert validate(*arguments, "--seed=4")[1] != records


@needs_llc
def test_a_wrong_random_function_is_saved_and_can_be_reduced(tmp_path):
    llc = patched(tmp_path, "run-pass", "s/G_AND/G_OR/")
    arguments = ("--random=4", "-mtriple=riscv64", "--pass=legalizer", "--llc", llc)
    wrong = next(each for each in validate(*arguments)[1] if each["verdict"] == "wrong")
    again = gisel(*wrong["command"].split()[1:], *QUICK, "--format=json")
    reduced = gisel(*json.loads(again.out)["command"].split()[1:], *QUICK)
    assert reduced.status == 0 and "# Wrong" in reduced.out


class TestWaivers:
    @pytest.fixture
    def check(self, tmp_path):
        llc = script(tmp_path, "sed s/G_ADD/G_SUB/")
        os.mkdir("tests")
        file = saved(RUN + TWICE + SWAP, "tests/a.mir")
        return lambda text: validate(file, "--llc", llc, "--waive", saved(text, "known"))

    def test_the_output_waives_itself(self, check):
        status, records, _ = check("")
        assert (status, [each["waived"] for each in records]) == (1, [False, False])
        status, records, err = check("\ufeff" + "\r\n".join(map(json.dumps, records)))
        assert (status, err, [each["waived"] for each in records]) == (0, "", [True, False])
        assert records[0]["verdict"] == "wrong"

    @pytest.mark.parametrize(
        ("waiver", "status"),
        [
            ({"file": "a.mir", "function": "t*c*", "kind": "value", "reason": "known"}, 0),
            ({"pass": "legalizer", "llc": "*riscv64*"}, 0),
            ({"file": ".mir"}, 1),
            ({"function": "twic."}, 1),
            ({"function": "twice", "kind": "poison"}, 1),
            ({"function": "twice", "verdict": "not checked"}, 1),
        ],
    )
    def test_every_key_must_match(self, check, waiver, status):
        assert check(f'# Known faults\n{{"version": 1}}\n\n{json.dumps(waiver)}\n')[0] == status

    def test_a_file_that_cannot_be_read_as_mir_can_be_waived(self, tmp_path):
        arguments = saved(RUN + TWICE + TWICE), "--llc", script(tmp_path, "cat")
        status, (record,), err = validate(*arguments)
        assert (status, record["function"], record["verdict"]) == (2, None, "not checked")
        assert err.startswith("a.mir:") and "came before" in err
        status, _, err = validate(*arguments, "--waive", saved(json.dumps(record), "known"))
        assert (status, err) == (0, "")

    def test_one_that_is_not_needed_is_noted(self, check):
        err = check('{"function": "swap"}\n{"function": "elsewhere"}')[2]
        assert "known:1:1: note: nothing needed" in err and "known:2" not in err

    @pytest.mark.parametrize(
        ("line", "message"),
        [
            ('{"version": 2}', "version 1, not 2"),
            ('{"funtion": "f"}', "did you mean function"),
            ('{"kind": "poisson"}', "did you mean poison"),
            ('{"function": 1}', "must be a string"),
            ('{"reason": "all"}', "names nothing"),
            ("twice", "not JSON"),
            ("[]", "is an object"),
        ],
    )
    def test_a_bad_line_is_an_error(self, check, line, message):
        status, records, err = check(f"\n{line}")
        assert (status, records) == (2, []) and err.startswith("known:2:") and message in err


def code_of(text):
    (reduced,) = mir.parse(text)
    return [each.opcode for each in reduced.instructions()]


@needs_llc
def test_a_long_function_is_reduced_to_its_byte_swap():
    chance, code = random.Random(1), ["%0:_(s64) = COPY $x11", "%1:_(s64) = COPY %a"]
    for n in range(2, 197):
        usual = f"{chance.choice(['G_ADD', 'G_XOR', 'G_SUB'])} %{n - 1}, %{chance.randrange(n - 1)}"
        code.append(f"%{n}:_(s64) = " + (f"G_BSWAP %{n - 1}" if n == 120 else usual))
    file = saved(TWICE + function("long", *code, "%r:_(s64) = COPY %196"))
    assert (
        gisel("reduce", file, "-mtriple=riscv64", "--pass=legalizer", "-o", "out.mir").status == 0
    )
    with open("out.mir") as out:
        text = out.read()
    assert code_of(text) == ["COPY", "G_BSWAP", "COPY"]
    run, given, wrong = text.splitlines()[:3]
    assert run == "# RUN: llc -mtriple=riscv64 -run-pass=legalizer %s -o -"
    swapped = int.from_bytes(int(given.partition("=")[2], 16).to_bytes(8), "little")
    assert wrong.endswith(f"in the original it is {swapped:#018x}")
    assert verdicts(validate("out.mir")[1]) == [("long", "legalizer", "wrong")]


@needs_llc
def test_ir_with_branches_and_memory_is_reduced_to_bare_mir():
    text = """target triple = "riscv64"
    @g = global i64 0
    define void @"a b"(ptr %p, i1 %c) {
    entry:
      br i1 %c, label %then, label %done
    then:
      %a = load i64, ptr %p
      %s = call i64 @llvm.bswap.i64(i64 %a)
      br label %done
    done:
      %r = phi i64 [1, %entry], [%s, %then]
      store i64 %r, ptr @g
      ret void
    }"""
    status, out, _ = gisel("reduce", saved(text, "a.ll"), "--pass=legalizer", *QUICK)
    assert status == 0 and code_of(out) == ["COPY", "G_BSWAP", "COPY"] and "define" not in out


@needs_llc
def test_a_wrong_fact_is_reduced(tmp_path):
    file = saved(
        RUN + function("f", "%b:_(s64) = G_MUL %a, %a", *MASKED).replace("%a, %7", "%b, %7")
    )
    llc = patched(tmp_path, "passes", "s/0?/00/")
    status, out, _ = gisel("reduce", file, "--facts", "--llc", llc, *QUICK)
    assert status == 0 and "print<gisel-value-tracking>" in out and "G_MUL" not in out


@needs_llc
def test_nothing_is_written_if_the_pass_is_right():
    status, _, err = gisel("reduce", saved(RUN + TWICE), "--pass=legalizer", "-o", "out.mir")
    assert status == 2 and "nothing to reduce" in err and not os.path.exists("out.mir")


def test_reduce_does_not_overwrite_its_input():
    status, _, err = gisel("reduce", saved(RUN + SWAP), "--pass=legalizer", "-o", "./a.mir")
    assert status == 2 and "would overwrite" in err
