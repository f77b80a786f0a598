"""`gisel explain`."""

import json
import shlex

import pytest

from mir import FLOAT, HALF, FPClass
from tests.support import gisel

ARGUMENTS = "%0:_(s32) = COPY $vgpr0\n%1:_(s32) = COPY $vgpr1\n"


@pytest.fixture
def explain(tmp_path):
    def explained(body, register, *flags):
        (tmp_path / "a b.mir").write_text(ARGUMENTS + body + "\n")
        status, out, err = gisel("explain", tmp_path / "a b.mir", register, "-mcpu=gfx900", *flags)
        assert status == 0, err
        return out

    return explained


def test_shows_rules_lines_flags_and_assumptions(explain):
    out = explain("%2:_(s32) = nnan G_FADD %0, %1\n%3:_(s32) = G_FNEG %2", "3")
    rows = [" ".join(line.split()) for line in out.splitlines()]
    assert rows[0] == "%3 in unnamed: never NaN"
    assert "line 3 `- %2:_(s32) = nnan G_FADD %0, %1 ; never NaN [rule fadd, nnan]" in rows
    assert "line 1 |- %0:_(s32) = COPY $vgpr0 ; may be sNaN [argument]" in rows
    assert {"mode: ieee=1, dx10-clamp=1", "flags that the program must honour: nnan"} <= set(rows)
    assert "can come from" not in out


@pytest.mark.parametrize(
    ("body", "is_float"),
    [
        ("%2:_(s32) = G_ADD %0, %0\n%3:_(s32) = G_FNEG %1", False),
        ("%2:_(s32) = COPY %0\n%3:_(s32) = G_SHL %1, %0", False),
        ("%2:_(s32) = G_XOR %0, %1\n%3:_(s32) = G_FNEG %2", True),
        ("%2:_(s32) = COPY %0", True),
        ("%2:_(s16) = G_TRUNC %0", True),
    ],
)
def test_an_integer_is_not_spoken_of_as_a_float(explain, body, is_float):
    assert ("NaN" in explain(body, "%2")) == is_float
    assert "An sNaN can come from" in explain(body, "%2", "--as-float")


def test_the_printed_command_works_for_a_name_with_a_dash(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "-a.mir").write_text(ARGUMENTS + "%2:_(s32) = G_FNEG %0\n")
    command = gisel("explain", "--", "-a.mir", "%2").out.splitlines()[-1]
    status, out, _ = gisel(*shlex.split(command)[1:])
    assert (status, "%2 = 0xff800001" in out) == (0, True)


def test_shows_the_condition_that_narrows_an_operand(explain):
    body = """%2:_(s1) = G_FCMP floatpred(uno), %0, %0
        %3:_(s32) = G_FCONSTANT float 0.0
        %4:_(s32) = G_SELECT %2, %3, %0"""
    assert "where %2 is false: never NaN" in explain(body, "%4")


@pytest.mark.parametrize(
    ("body", "source", "flags"),
    [
        ("%2:_(s32) = G_FNEG %1\n%9:_(s32) = G_FABS %2", "$vgpr1 (argument)", []),
        ("%9:_(s32) = G_FMUL %1, %1", "$vgpr1 (argument)", ["--nan-model=langref"]),
        ("%9:_(s16) = G_TRUNC %1", "$vgpr1 (argument)", []),
        ("%9:_(s32) = G_FCONSTANT float 0x7FF4000000000000", "G_FCONSTANT", []),
        (
            """%2:_(s32) = G_FADD %0, %0
            %3:_(s1) = G_ICMP intpred(eq), %0, %1
            %4:_(p1) = G_MERGE_VALUES %0, %1
            %5:_(s32) = G_LOAD %4 :: (load (s32), addrspace 1)
            %9:_(s32) = G_SELECT %3, %2, %5""",
            "a load",
            [],
        ),
    ],
)
def test_the_input_given_makes_an_snan(explain, body, source, flags):
    out = explain(body, "%9", *flags)
    assert f"An sNaN can come from {source}:" in out
    run = gisel(*shlex.split(out.splitlines()[-1])[1:], "--format=json")
    format = HALF if "s16" in body else FLOAT
    assert format.classify(int(json.loads(run.out)["values"]["%9"], 16)) == FPClass.SNAN


def test_admits_that_its_input_rests_on_a_guess(explain):
    out = explain("%2:_(s32) = V_MYSTERY %0", "%2")
    assert "V_MYSTERY, which has no rule" in out
    assert "if V_MYSTERY can give any value" in out


@pytest.mark.parametrize("step", ["G_FNEG %{1}", "G_FMINNUM %{0}, %{1}"])
def test_stays_short_on_a_long_chain(explain, step):
    body = "\n".join(f"%{n}:_(s32) = {step.format(n - 2, n - 1)}" for n in range(2, 2001))
    out = explain(body, "%2000")
    assert len(out.splitlines()) < 45
    assert "COPY $vgpr" in out


def test_stays_short_on_a_loop(tmp_path):
    (tmp_path / "a.mir").write_text(f"""bb.0:\n{ARGUMENTS}
        %2:_(s1) = G_TRUNC %1
        bb.1:
        %3:_(s32) = G_PHI %0, %bb.0, %4, %bb.1
        %4:_(s32) = G_FNEG %3
        G_BRCOND %2, %bb.1
        bb.2:\n""")
    out = gisel("explain", tmp_path / "a.mir", "%4", "--depth=50").out
    assert out.count("shown elsewhere") == 1
    assert "from $vgpr0 (argument)" in out


def test_a_wrong_register_gets_the_nearest(tmp_path):
    (tmp_path / "a.mir").write_text("%best:_(s32) = COPY $vgpr0\n")
    status, _, err = gisel("explain", tmp_path / "a.mir", "%bset")
    assert (status, "did you mean %best?" in err) == (2, True)


def test_a_long_call_keeps_its_intrinsics_name(explain):
    call = "%2:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.readfirstlane), %0(s32)"
    assert "%2:_(s32) = @llvm.amdgcn.readfirstlane, %0(s32)" in explain(call, "%2")


def test_the_input_is_found_through_a_call(tmp_path):
    (tmp_path / "a.mir").write_text("""\
name: caller
body: |
  bb.0:
    %1:_(p0) = G_GLOBAL_VALUE @callee
    $sgpr30_sgpr31 = G_SI_CALL %1, @callee, csr_amdgpu, implicit $vgpr0, implicit-def $vgpr0
    %0:_(s32) = COPY $vgpr0
...
name: callee
body: |
  bb.0:
    %0:_(s32) = COPY $vgpr0
    %1:_(s32) = G_FNEG %0
    $vgpr0 = COPY %1
    SI_RETURN implicit $vgpr0
""")
    out = gisel("explain", tmp_path / "a.mir", "%0", "--function=caller", "-mcpu=gfx900").out
    ran = gisel(*shlex.split(out.partition("This input shows it:")[2])[1:], "--format=json")
    assert FLOAT.classify(int(json.loads(ran.out)["values"]["%0"], 16)) == FPClass.SNAN


def test_the_search_for_an_input_counts_each_lane_of_a_wide_vector(explain, monkeypatch):
    from gisel.audit.runs import Runner

    runs, attempt = [], Runner.attempt
    monkeypatch.setattr("gisel.audit.witness.solver_available", lambda: False)
    monkeypatch.setattr(Runner, "attempt", lambda *a, **k: runs.append(a) or attempt(*a, **k))
    out = explain("%2:_(<4096 x s32>) = G_IMPLICIT_DEF\n%3:_(<4096 x s32>) = G_FREEZE %2", "%3")
    assert ("No input that shows it was found" in out, len(runs)) == (True, 1)


def test_only_a_thorough_search_takes_a_large_function_to_the_solver(explain):
    filler = "".join(f"%f{n}:_(s32) = G_FNEG %0\n" for n in range(200))
    body = (
        filler
        + """%2:_(s32) = G_FADD %0, %0
        %3:_(s32) = G_XOR %2, %1
        %4:_(s32) = G_XOR %3, %1"""
    )
    assert "--thorough looks for longer" in explain(body, "%4")
    assert "the solver proves" in explain(body, "%4", "--thorough")


def test_an_snan_that_integer_arithmetic_makes_starts_there(explain):
    body = "%2:_(s32) = G_FADD %0, %1\n%3:_(s32) = G_CONSTANT i32 -1\n%4:_(s32) = G_ADD %2, %3"
    assert "An sNaN can come from G_ADD:" in explain(body, "%4")


def test_shows_the_branch_and_the_test_behind_a_fact(tmp_path):
    (tmp_path / "a.mir").write_text(f"""bb.0:\n{ARGUMENTS}%half:_(s32) = G_FCONSTANT float 0.5
        %small:_(s1) = G_FCMP floatpred(ule), %0, %half
        %other:_(s1) = G_ICMP intpred(eq), %1, %half
        %either:_(s1) = G_OR %small, %other
        G_BRCOND %either, %bb.2
        bb.1:
        G_BR %bb.3
        bb.2:
        bb.3:
        %x:_(s32) = G_PHI %0, %bb.1, %half, %bb.2\n""")
    rows = [
        " ".join(row.split()) for row in gisel("explain", tmp_path / "a.mir", "%x").out.split("\n")
    ]
    assert rows[0].endswith(", >= 0.5")
    assert rows[rows.index("Guarded by:") + 2 :][:3] == [
        "line 8 G_BRCOND %either, %bb.2 ; %either is false",
        "line 5 `- %small:_(s1) = G_FCMP floatpred(ule), %0, %half ; %0 ule 0.5 is false",
        "",
    ]


def test_an_integer_s_range_is_not_shown_as_floats(explain):
    out = explain("%2:_(s32) = G_CONSTANT i32 10\n%3:_(s32) = G_UREM %0, %2", "%3")
    assert out.splitlines()[0].endswith(", in [0, 9]")


def test_shows_the_test_behind_an_else(tmp_path):
    (tmp_path / "a.mir").write_text(f"""bb.0:\n{ARGUMENTS}%nan:_(s1) = G_FCMP floatpred(uno), %0, %1
        %if:_(s1), %m:_(s64) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.if), %nan
        G_BRCOND %if, %bb.1
        G_BR %bb.2
        bb.1:
        bb.2:
        %else:_(s1), %n:_(s64) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.else), %m
        G_BRCOND %else, %bb.3
        G_BR %bb.4
        bb.3:
        %x:_(s32) = G_FNEG %0
        bb.4:\n""")
    out = gisel("explain", tmp_path / "a.mir", "%x", "-mcpu=gfx900").out
    assert "; %0 uno %1 is false\n" in out
