"""`gisel.measure`, its command, and the counting behind them."""

import json

import pytest

import gisel as api
import legalizer
from gisel.llc.assembly import Cost, costs
from legalizer import RuleSet, Table
from mir import MirError, Target
from tests.legalizer.test_never_longer import BOOLEAN_PHI, FLOAT_TEST
from tests.support import ROOT, gisel

needs_llc = pytest.mark.needs("llc-22")
PALETTE = ROOT / "examples" / "palette.ll"
TARGETS = {
    "gfx803": Target("amdgcn", "gfx803"),
    "gfx900": Target("amdgcn", "gfx900"),
    "gfx1200": Target("amdgcn", "gfx1200"),
    "aarch64": Target("aarch64"),
    "riscv": Target("riscv64"),
}


@pytest.mark.parametrize(
    ("target", "code", "cost"),
    [
        ("gfx900", "v_max_f32_e32 v1, v0, v0", (1, 1, 1, 0, 2)),
        ("gfx900", "v_max_f64 v[2:3], s[0:1], s[0:1] ; not v9", (1, 1, 1, 2, 4)),
        ("gfx900", "v_pk_max_f16 v1, v0, v0", (1, 1, 1, 0, 2)),
        ("gfx900", "v_max_f32_e32 v1, v0, v1", (1, 1, 0, 0, 2)),
        ("gfx900", "v_max_f32_e64 v1, v0, v0 clamp", (1, 1, 0, 0, 2)),
        ("gfx900", "v_max_f16_sdwa v1, v0, v0 src0_sel:DWORD src1_sel:WORD_1", (1, 1, 0, 0, 2)),
        ("gfx900", "s_add_u32 s4, s4, v7@rel32@lo+4\n\t.p2align 2\n\t; kill: v8", (1, 0, 0, 5, 0)),
        ("gfx803", "v_mul_f32_e32 v0, 1.0, v0", (1, 1, 1, 0, 1)),
        (
            "gfx1200",
            "v_dual_max_num_f32 v0, v0, v0 :: v_dual_max_num_f32 v1, v2, v2",
            (1, 1, 2, 0, 3),
        ),
        ("gfx1200", "s_delay_alu instid0(VALU_DEP_1)", (1, 0, 0, 0, 0)),
        (
            "aarch64",
            "fminnm\tv0.4s, v7.4s, v7.4s\n\tadd\tx9, x9, #1 // =x3\n\tret",
            (3, 1, 1, 1, 2),
        ),
        ("aarch64", "fcvtzs\tw8, s1\n\tldr\td1, [x8, :lo12:x3]", (2, 2, 0, 1, 1)),
        ("riscv", "fmin.s\tfa0, fa1, fa1\n\tsd\tra, 8(sp) # 8-byte Spill", (2, 1, 1, 1, 2)),
    ],
)
def test_what_is_counted(target, code, cost):
    assembly = f"\t.globl f ; -- Begin function f\nf:\n\t{code}\n; -- End function\n\ts_nop 0\n"
    assert costs(assembly, TARGETS[target]) == {"f": Cost(*cost)}


@needs_llc
@pytest.mark.parametrize(
    "target",
    [
        {"cpu": "gfx1100"},
        {"triple": "aarch64"},
        {"triple": "arm64-apple-macos"},
        {"triple": "riscv64", "features": "+m,+f,+d"},
    ],
    ids=str,
)
def test_a_table_that_does_nothing_gives_globalisels_code(target):
    measured = api.measure(PALETTE, Table("nothing"), function="grid_cell", **target)
    assert [each.name for each in measured.functions] == ["grid_cell"]
    assert measured.total() == measured.total("global_isel")
    assert 0 < measured.total("selection_dag").vector_instructions < measured.total().instructions
    assert (measured.verdicts, measured.longer, measured.notes) == ({"proved": 1}, [], ())


@needs_llc
def test_a_longer_and_wrong_function_is_named():
    def one_less(site):
        truncated = site.build("G_INTRINSIC_TRUNC", site.type, *site.uses)
        return site.build("G_FSUB", site.type, truncated, site.builder.fconstant(site.type, 1))

    table = Table("careless", {"G_FFLOOR": RuleSet().lower(one_less)})
    measured = api.measure([PALETTE], table, cpu="gfx900", function="grid_cell")
    assert measured.longer == measured.wrong == list(measured.functions)
    assert "palette.ll: grid_cell: +1\nverify: 1 wrong\n" in str(measured)


@needs_llc
def test_the_cpu_wins_over_the_one_in_the_ir(tmp_path):
    named = tmp_path / "named.ll"
    attributes = '"target-cpu"="gfx900" "target-features"="+wavefrontsize64"'
    named.write_text(PALETTE.read_text().replace(") {", f") {attributes} {{"))
    totals = [
        api.measure(file, cpu=cpu, verify=False).total()
        for file, cpu in ((named, "gfx1100"), (PALETTE, "gfx1100"), (PALETTE, "gfx900"))
    ]
    assert totals[0] == totals[1] != totals[2]


@needs_llc
def test_a_function_that_llc_gives_up_on_is_left_out_of_the_totals(tmp_path):
    path = tmp_path / "a.ll"
    path.write_text(PALETTE.read_text() + BOOLEAN_PHI.format(branch="%k", test=FLOAT_TEST))
    measured = api.measure(path, cpu="gfx900", verify=False)
    last = measured.functions[-1]
    assert last.gisel and last.selection_dag and last.global_isel is None
    assert measured.total() == api.measure(PALETTE, cpu="gfx900", verify=False).total()
    assert "2 functions of 3" in str(measured)
    assert "f: llc gives up on it in GlobalISel" in str(measured)


CRASHING_LLC = """#!/bin/bash
input=$(cat)
if [[ $* != *-stop-before* && $input == *"define i32 @grid_cell"* ]]; then
  echo "2. Running pass 'Any' on function '@grid_cell'" >&2
  exit 139
fi
exec llc-22 "$@" <<<"$input"
"""


@needs_llc
def test_a_crash_on_one_function_spares_the_rest(tmp_path):
    llc = tmp_path / "llc"
    llc.write_text(CRASHING_LLC)
    llc.chmod(0o755)
    measured = api.measure(PALETTE, cpu="gfx900", verify=False, llc=str(llc))
    spared = api.measure(PALETTE, cpu="gfx900", verify=False, function="palette_indices")
    assert measured.functions[0] == spared.functions[0]
    assert (measured.functions[1].gisel, len(measured.notes)) == (None, 3)


@needs_llc
def test_the_command_on_mir():
    status, out, _ = gisel("measure", ROOT / "examples" / "nested-min.mir", "--format", "json")
    record = json.loads(out)
    assert (status, record["verdict"], record["selection_dag"]) == (0, "proved", None)
    assert record["gisel"]["canonicalizes"] == 3


@needs_llc
def test_what_cannot_be_measured_is_an_error():
    with pytest.raises(MirError, match="no function is called 'g'"):
        api.measure(PALETTE, cpu="gfx900", function="g")
    with pytest.raises(MirError, match="cannot read x86 assembly"):
        api.measure(PALETTE, legalizer.Table("none"), triple="x86_64")
