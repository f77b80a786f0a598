"""Results that rest on more than an instruction's operands: other lanes, modes, aliased memory."""

import pytest

import mir
from gisel import verify_function
from gisel.verify import Method
from tests.support import function_of

INPUTS = "%a:_(s32) = COPY $vgpr0; %b:_(s32) = COPY $vgpr1; %p:_(p1) = COPY $vgpr2_vgpr3"
ACROSS = "G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.{})"
STRUCTURED = "G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.{})"
DPP = f"%r:_(s32) = {ACROSS.format('update.dpp')}, %a, %b, 273, 15, 15, 0"
READ = f"%n:_(s32) = G_CONSTANT i32 3; %r:_(s32) = {ACROSS.format('readlane')}, %a, %n"
STORE = "G_STORE %a, %p :: (store (s32))"
BUFFER = """%d:_(<4 x s32>) = COPY $sgpr0_sgpr1_sgpr2_sgpr3
    %r:_(s32) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.raw.buffer.load), %d, %b, %b, 0 \
:: (load (s32), addrspace 8)"""
REJOIN = f"{STRUCTURED.format('end.cf')}, %m"
ARM = f"""%c:_(s1) = G_ICMP intpred(ult), %a, %b; %none:_(s64) = G_CONSTANT i64 0
    %t:_(s1), %m:_(s64) = {STRUCTURED.format("if")}, %c; G_BRCOND %t, %bb.1; G_BR %bb.2
    bb.1:; {STORE}; G_BR %bb.2
    bb.2:; {REJOIN}; %r:_(s32) = COPY %b"""
MODE = "%old:_(s32) = G_GET_ROUNDING; G_SET_ROUNDING %a; %r:_(s32) = G_GET_ROUNDING"

# BEFORE, a piece of it, and what that wrongly becomes.
FAULTS = {
    "another lane is read": (DPP, "273", "274"),
    "a row is masked": (DPP, "15, 15", "7, 15"),
    "a move across lanes swaps its operands": (DPP, "%a, %b", "%b, %a"),
    "a move across lanes is dropped": (DPP, DPP, "%r:_(s32) = COPY %b"),
    "a far lane is read": (READ, "i32 3", "i32 35"),
    "no lane is woken": (ARM, REJOIN, ""),
    "other lanes are woken": (ARM, REJOIN, REJOIN.replace("%m", "%none")),
    "a buffer is read before a store": (
        f"{STORE}; {BUFFER}",
        f"{STORE}; {BUFFER}",
        f"{BUFFER}; {STORE}",
    ),
    "a stale rounding mode": (MODE, "%r:_(s32) = G_GET_ROUNDING", "%r:_(s32) = COPY %old"),
}


def function(code):
    lines = f"bb.0:; {INPUTS}; {code}; $vgpr0 = COPY %r".replace(";", "\n").splitlines()
    return function_of("".join(f"{line.strip()}\n" for line in lines))


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found(name):
    code, piece, fault = FAULTS[name]
    validation = verify_function(function(code), function(code.replace(piece, fault)), timeout=0)
    assert validation.method is Method.REFUTED


@pytest.mark.parametrize("code", [DPP, READ, ARM, BUFFER, MODE])
def test_a_harmless_change_is_accepted(code):
    changed = f"%same:_(s32) = G_OR %b, %b; {code}; S_NOP 0, implicit %same"
    original = f"{code}; S_NOP 0, implicit %b"
    validation = verify_function(function(original), function(changed), runs=40, timeout=0)
    assert validation.method is Method.TESTED


@pytest.mark.parametrize(("name", "rest"), [("update.dpp", ", 1, 15, 15, 0"), ("set.inactive", "")])
def test_the_halves_of_a_value_see_the_same_lanes(name, rest):
    move = ACROSS.format(name)
    whole = f"""%x:_(s64) = G_MERGE_VALUES %a, %b; %y:_(s64) = G_MERGE_VALUES %b, %a
        %w:_(s64) = {move}, %x, %y{rest}; %r:_(s32), %s:_(s32) = G_UNMERGE_VALUES %w"""
    halves = f"%r:_(s32) = {move}, %a, %b{rest}; %s:_(s32) = {move}, %b, %a{rest}"
    pair = (function(f"{code}; $vgpr1 = COPY %s") for code in (whole, halves))
    assert verify_function(*pair, runs=60, timeout=0).method is Method.TESTED


def test_a_callee_with_an_offset_is_still_named():
    before, after = (
        mir.parse(f"BL @{name} + 4, csr_aarch64_aapcs\nRET_ReallyLR\n", triple="aarch64")
        for name in "gh"
    )
    assert verify_function(*before, *after).kind == "effect"


def on_a_cpu(code):
    (only,) = mir.parse(code.replace("; ", "\n") + "\n", triple="aarch64")
    return only


def test_a_fault_on_one_result_of_a_call_is_found():
    call = "BL @g, csr_aarch64_aapcs, implicit-def $x0; %r:_(s64) = COPY $x0"
    rare = (
        "%k:_(s64) = G_CONSTANT i64 81985529216486895; %s:_(s64) = G_BSWAP %r; "
        "%c:_(s1) = G_ICMP intpred(eq), %s, %k; %t:_(s64) = G_SELECT %c, %k, %r"
    )
    before, after = (on_a_cpu(f"{call}; {rare}; $x1 = COPY %{name}") for name in "rt")
    found = verify_function(before, after, runs=5).counterexample
    assert found.inputs["@g#0"] == 0xEFCDAB8967452301


def test_a_tail_call_keeps_its_stack_adjustment():
    pair = (on_a_cpu(f"TCRETURNdi @g, {size}, csr_aarch64_aapcs, implicit $sp") for size in (0, 16))
    assert verify_function(*pair, runs=5).method is not Method.PROVED
