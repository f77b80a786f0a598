"""The targets' shuffles and packed operations, and that no operation in real code is forgotten."""

import fnmatch
import random
import re
import subprocess

import pytest

import analysis
import mir
from gisel.prove.page import rows_without_rules
from mir import interpreter
from mir.opcodes import without_type_suffixes
from tests.support import ROOT, SHARED, function_of

WITH_RESULT = re.compile(r"^ +[%$].*? = (?:[a-z]+ )*(G_\w+)(?: intrinsic\(@([\w.]+)\))?", re.M)


@pytest.mark.shared
def test_whatever_gives_a_value_has_a_rule_or_a_reason():
    """In LLVM's tests, and in OCML and darktable once the benchmarks have built them."""
    files = [*(SHARED / "llvm-tests").rglob("*.mir"), *(ROOT / "build").glob("*/*.mir")]
    found = {pair for file in files for pair in WITH_RESULT.findall(file.read_text())}
    names = {without_type_suffixes(intrinsic) or opcode for opcode, intrinsic in found}
    assert len(names) > 300
    without = names - analysis.RULES.keys()
    explained = {name for row in rows_without_rules() for name in fnmatch.filter(without, row)}
    assert without - explained == set()


def test_nothing_is_known_of_an_operation_that_has_no_rule():
    assert not [row for row in rows_without_rules() if fnmatch.filter(analysis.RULES, row)]


def call(name, operands):
    return f"G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.{name}), {operands}"


# The odd lanes run the shuffle, and the even ones sit it out unless `%all` is set.
SHUFFLE = """
  bb.0:
    %id:_(s32) = COPY $vgpr0
    %all:_(s32) = COPY $vgpr1
    %one:_(s32) = G_CONSTANT i32 1
    %mask:_(s32) = G_CONSTANT i32 63
    %hundred:_(s32) = G_CONSTANT i32 100
    %old:_(s32) = G_CONSTANT i32 999
    %low:_(s32) = G_CONSTANT i32 {low}
    %high:_(s32) = G_CONSTANT i32 -1
    %lane:_(s32) = G_AND %id, %mask
    %x:_(s32) = G_ADD %lane, %hundred
    %either:_(s32) = G_OR %id, %all
    %runs:_(s1) = G_TRUNC %either
    %taken:_(s1), %saved:_(s64) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.if), %runs
    G_BRCOND %taken, %bb.1
    G_BR %bb.2
  bb.1:
    %r:_(s32) = {line}
  bb.2:
    G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %saved
"""


@pytest.mark.parametrize(
    ("name", "operands", "whole", "parted", "bounds"),
    [
        # What lanes 1 and 19 get, when every lane runs and when only the odd ones do.
        ("update.dpp", "%old, %x, 273, 15, 15, 0", (100, 118), (999, 999), (100, 999)),
        ("update.dpp", "%old, %x, 274, 15, 15, -1", (0, 117), (0, 117), (0, 163)),
        ("update.dpp", "%old, %x, 258, 1, 15, -1", (103, 999), (103, 999), (0, 999)),
        ("update.dpp", "%old, %x, 290, 15, 15, 0", (115, 117), (115, 117), (100, 999)),
        ("update.dpp", "%old, %x, 27, 15, 14, 0", (999, 999), (999, 999), (100, 999)),
        ("mov.dpp", "%x, 27, 15, 15, -1", (102, 116), (0, 0), (0, 163)),
        ("mov.dpp8", "%x, 56", (107, 116), (107, 0), (0, 163)),
        ("ds.swizzle", "%x, 16415", (117, 103), (117, 103), (0, 163)),
        ("ds.swizzle", "%x, 32795", (102, 116), (0, 0), (0, 163)),
        ("ds.permute", "%low, %x", (163, 0), (163, 0), (0, 163)),
        ("permlane16", "%old, %x, %low, %high, 0, 0", (100, 116), (999, 999), (100, 999)),
        ("permlanex16", "%old, %x, %high, %low, 0, -1", (131, 115), (131, 115), (0, 163)),
        ("permlane16.var", "%old, %x, %one, -1, 0", (101, 117), (101, 117), (0, 2**32 - 1)),
        ("permlane64", "%x", (133, 151), (133, 151), (0, 2**32 - 1)),
    ],
)
def test_a_shuffle_reads_its_lane_and_keeps_its_facts(name, operands, whole, parted, bounds):
    text = SHUFFLE.format(low=4, line=call(name, operands))
    function = function_of(text, triple="amdgcn", cpu="gfx1100", features="+wavefrontsize64")
    fact = analysis.analyze(function).fact("%r")
    assert (fact.umin, fact.umax) == bounds
    for everyone, wanted in ((1, whole), (0, parted)):
        lanes = [{"$vgpr0": lane, "$vgpr1": everyone} for lane in range(64)]
        runs = interpreter.Program(function).run_lockstep(lanes)
        assert (runs[1].values["%r"], runs[19].values["%r"]) == wanted
        assert all(run.values["%r"] in fact for run in runs[1::2])


@pytest.mark.needs("opt-22")
@pytest.mark.parametrize("name", ["perm", "cubeid", "cubesc", "cubetc", "cubema"])
def test_the_interpreter_agrees_with_llvms_folder(name):
    draw, type = random.Random(0), "i32" if name == "perm" else "float"
    floats = [0, 0x3F800000, 0x40400000, 0x7F7FFFFF, 0x7F800000]
    selectors = [bytes(draw.choices(range(15), k=4)) for _ in range(100)]
    cases = [
        [draw.getrandbits(32), draw.getrandbits(32), int.from_bytes(selector)]
        if name == "perm"
        else [draw.choice(floats) | draw.choice((0, 1 << 31)) for _ in range(3)]
        for selector in selectors
    ]
    ir = ""
    for number, case in enumerate(cases):
        operands = ", ".join(f"{type} bitcast (i32 {bits} to {type})" for bits in case)
        ir += f"""define i32 @f{number}() {{
          %r = call {type} @llvm.amdgcn.{name}({operands})
          %bits = bitcast {type} %r to i32
          ret i32 %bits
        }}
        """
    command = ["opt-22", "-S", "-passes=instsimplify"]
    done = subprocess.run(command, input=ir, capture_output=True, text=True, check=True)
    op = interpreter.Operation(f"llvm.amdgcn.{name}", [mir.S32], [mir.S32] * 3)
    folded = [int(bits) % 2**32 for bits in re.findall(r"ret i32 (-?\d+)", done.stdout)]
    assert [op.evaluate(*case)[0] for case in cases] == folded


READ = f"""
    %x:_(s32) = G_CONSTANT i32 7
    %saved:_(s64) = COPY $sgpr0_sgpr1
    %alive:_(s1) = G_TRUNC %saved
    %r:_(s32) = {call("readlane", "%x, %x")}
    %last:_(s32) = COPY %r
"""


@pytest.mark.parametrize(("name", "operand"), [("kill", "%alive"), ("end.cf", "%saved")])
def test_a_read_of_a_lane_follows_edits_of_which_lanes_run(name, operand):
    function = function_of(READ)
    facts, builder = analysis.analyze(function), mir.Builder(function)
    assert facts.fact("%r").value == 7
    builder.before(function.definitions["%last"])
    added = builder.insert(
        "G_INTRINSIC_W_SIDE_EFFECTS", (), [mir.IntrinsicID(f"llvm.amdgcn.{name}"), operand]
    )
    assert facts.fact("%r").value is None
    builder.erase(added)
    assert facts.fact("%r").value == 7
