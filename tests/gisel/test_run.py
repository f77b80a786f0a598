"""`gisel run`."""

import json

import pytest

from tests.support import gisel

MINIMUM = """\
%0:_(s32) = COPY $vgpr0
%1:_(s32) = COPY $vgpr1
%2:_(s32) = G_FMINNUM %0, %1
$vgpr0 = COPY %2
"""


@pytest.fixture
def run(tmp_path):
    def command(*arguments, body=MINIMUM, inputs=None):
        (tmp_path / "f.mir").write_text(body)
        if inputs is not None:
            (tmp_path / "in.jsonl").write_text(inputs)
            arguments += ("--inputs", tmp_path / "in.jsonl")
        return gisel("run", tmp_path / "f.mir", "-mcpu=gfx900", *arguments)

    return command


def values(outcome, register):
    return [json.loads(line)["values"][register] for line in outcome.out.splitlines()]


def test_json_has_every_register_s_last_value_for_each_line(run):
    lines = '{"$vgpr0": "0x40000000", "$vgpr1": "0x3f800000", "$vgpr7": "0x1"}\n\n'
    outcome = run("--format", "json", inputs=lines + '{"$vgpr0": 1, "$vgpr1": 2.0}\n')
    assert (outcome.status, outcome.err) == (0, "")
    one, two = "0x3f800000", "0x40000000"
    first = {"values": {"%0": two, "%1": one, "%2": one, "$vgpr0": one, "$vgpr1": one}}
    assert json.loads(outcome.out.splitlines()[0]) == first
    assert values(outcome, "%2") == [one, "0x00000001"]


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        ("0X7F800001", 0x7F800001),
        ("010", 10),
        ("-1", 0xFFFFFFFF),
        ("-0.0", 0x80000000),
        ("0.1", 0x3DCCCCCD),
        ("0x1.8p1", 0x40400000),
        ("-inf", 0xFF800000),
        ("nan", 0x7FC00000),
        ("snan", 0x7F800001),
        ("half:1", 0x3C00),
    ],
)
def test_the_spellings_of_a_value(run, text, bits):
    assert values(run("--set", f"$vgpr0={text}", "--format", "json"), "%0") == [f"0x{bits:08x}"]


def test_text_shows_floats_and_a_missing_input_is_a_located_warning(run):
    outcome = run("--set", "vgpr0=-1.5")
    assert outcome.status == 0
    assert "results:\n  $vgpr0 = 0xbfc00000  (-1.5)" in outcome.out
    assert "f.mir:2:" in outcome.err
    assert "warning: $vgpr1 has no value" in outcome.err


def test_explore_shows_each_outcome_and_choices_repeat_one(run):
    zeros = ("--set", "$vgpr0=0", "--set", "$vgpr1=-0.0", "--format", "json")
    outcome = run(*zeros, "--explore")
    assert values(outcome, "%2") == ["0x80000000", "0x00000000"]
    choices = ",".join(json.loads(outcome.out.splitlines()[1])["choices"])
    assert values(run(*zeros, "--choices", choices), "%2") == ["0x00000000"]


def test_poison_memory_and_the_trace(run):
    body = "%0:_(s32) = COPY $vgpr0\n%1:_(s32) = G_SHL %0, %0\n%2:_(p3) = G_INTTOPTR %0\n"
    body += "%3:_(<2 x s32>) = G_BUILD_VECTOR %0, %1\nG_STORE %0, %2 :: (store (s8))"
    outcome = run("--set", "$vgpr0=32", "--format", "json", "--trace", body=body)
    assert values(outcome, "%3") == ["<0x00000020, poison>"]
    assert json.loads(outcome.out)["memory"] == {"mem8[p3+0x20]": "0x20"}
    assert "line 2: %1 = poison" in outcome.err


def test_lockstep_takes_each_line_as_a_lane(run):
    body = "%0:_(s32) = COPY $vgpr0\n"
    body += "%1:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.readfirstlane), %0"
    outcome = run("--lockstep", "--format=json", body=body, inputs='{"$vgpr0": 1}\n{"$vgpr0": 2}')
    assert values(outcome, "%1") == ["0x00000001"] * 2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%0:_(s32) = G_CONSTANT i32 0\n%1:_(s32) = G_UDIV %0, %0", "division by zero"),
        ("bb.0:\n  G_BR %bb.0", "step limit"),
    ],
)
def test_a_run_that_does_not_return_is_a_finding(run, body, message):
    outcome = run("--step-limit", "100", body=body)
    assert outcome.status == 1
    assert message in outcome.err


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["--set", "=0x1"], {}, "the shell expands"),
        (["--set", "$vgpr0=banana"], {}, "is not a value"),
        (["--set", "$vgpr0=0x100000000"], {}, "does not fit"),
        (["--set", "%0=1"], {}, "not an input"),
        (["--set", "workitem.x=1"], {}, "did you mean workitem.id.x"),
        ([], {"inputs": "{}\n{oops"}, "in.jsonl:2:2: error: bad JSON"),
        ([], {"inputs": "[1]"}, "in.jsonl:1:1: error: expected an object"),
        ([], {"inputs": '{"$vgpr0": null}'}, "in.jsonl:1:3: error:"),
        ([], {"inputs": '{"mem8[oops]": 1}'}, "in.jsonl:1:1: error: no memory is called"),
        (["--inputs", "absent.jsonl"], {}, "absent.jsonl"),
        ([], {"body": "%0:_(s32) = G_MYSTERY"}, "cannot run G_MYSTERY"),
        ([], {"body": "%0:_(s32) = G_FEXP %0"}, "uses itself"),
    ],
)
def test_bad_input(run, arguments, options, message):
    outcome = run(*arguments, **options)
    assert outcome.status == 2
    assert message in outcome.err
