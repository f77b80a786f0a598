"""What the API builds and prints is what llc takes."""

import pytest

import legalizer
import mir
from benchmarks import corpus
from legalizer import RuleSet, Table
from mir import S1, S32, Builder, Predicate
from mir.opcodes import SIGNATURES
from tests.math_functions import finish, text_of
from tests.support import GFX900, function_of, gisel, llc

AMDGPU = "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900"
POINTER = "%p:_(p1) = COPY $vgpr0_vgpr1\n%x:_(s32) = COPY $vgpr2\n"
BAD_ACCESSES = {
    "%r:_(s32) = G_LOAD %p": "needs one memory operand",
    "%r:_(s32) = G_ZEXTLOAD %p": "needs one memory operand",
    "G_STORE %x, %p": "needs one memory operand",
    "G_MEMCPY %p, %p, %x, 0 :: (store (s8), addrspace 1)": "needs two memory operands",
    "G_STORE %x, %p :: (store (s64), addrspace 1)": "more bytes than its s32",
    "%r:_(s32) = G_SEXTLOAD %p :: (load (s32), addrspace 1)": "fewer bits than its s32",
}


@pytest.mark.parametrize(("line", "cause"), BAD_ACCESSES.items())
def test_verify_refuses_a_bad_memory_operand(line, cause):
    with pytest.raises(mir.MirError, match=cause) as caught:
        mir.verify(function_of(POINTER + line))
    assert caught.value.location.line == 3


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("line", BAD_ACCESSES)
def test_so_does_llc(line, monkeypatch):
    monkeypatch.setenv("LLVM_DISABLE_SYMBOLIZATION", "1")
    with pytest.raises(AssertionError, match="Bad machine code"):
        llc(str(function_of(POINTER + line)), *AMDGPU, "-run-pass=none")


@pytest.mark.parametrize("command", ["analyze", "run", "legalize"])
def test_the_commands_take_code_without_memory_operands(command, tmp_path):
    path = tmp_path / "a.mir"
    path.write_text(f"{POINTER}G_STORE %x, %p\n%r:_(s32) = G_LOAD %p")
    status, out, _ = gisel(command, path, *AMDGPU)
    assert (status, "%r" in out) == (0, True)


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(
    ("target", "register", "bank", "leave", "banks"),
    [
        (GFX900, "$vgpr0", "vgpr", "SI_RETURN", "sgpr vgpr vcc vgpr vgpr vgpr"),
        ({"triple": "aarch64", "cpu": ""}, "$s0", "fpr", "RET_ReallyLR", "fpr fpr gpr fpr gpr fpr"),
    ],
)
def test_new_registers_get_banks_that_llc_can_select(target, register, bank, leave, banks):
    lines = [f"liveins: {register}", f"%x:{bank}(s32) = COPY {register}", f"{register} = COPY %x"]
    body = "".join(f"    {line}\n" for line in [*lines, f"{leave} implicit {register}"])
    header = "name: f\nlegalized: true\nregBankSelected: true\ntracksRegLiveness: true\n"
    (function,) = module = mir.parse(f"{header}body: |\n  bb.0:\n{body}", **target)
    (user,) = function.users("%x")
    builder = Builder(function).before(user)
    two = builder.fconstant(S32, 2)
    twice = builder.build("G_FMUL", S32, "%x", two)
    condition = S1 if bank == "vgpr" else S32
    is_less = builder.build("G_FCMP", condition, Predicate("olt", True), "%x", twice)
    chosen = builder.build("G_SELECT", S32, is_less, "%x", twice)
    whole = builder.build("G_FPTOSI", builder.new_register(S32), chosen)
    again = builder.build("G_SITOFP", S32, whole)
    builder.replace_uses("%x", again, [user])

    assert " ".join(map(function.bank, (two, twice, is_less, chosen, whole, again))) == banks
    flags = f"-mtriple={target['triple']}", f"-mcpu={target['cpu']}", "-verify-machineinstrs"
    assert "G_" not in llc(str(module), *flags, "-run-pass=instruction-select").split("body:")[1]


@pytest.mark.needs("llc-22")
def test_each_known_intrinsic_gets_the_opcode_that_llc_asks_for():
    function = function_of("%x:_(s32) = COPY $vgpr0")
    builder = Builder(function)
    for name, signature in SIGNATURES.items():
        if name.startswith("llvm.amdgcn."):
            operands = [0 if slot == "imm" else "%x" for slot in signature.operands]
            builder.insert(name, [S32] * len(signature.results), operands)
    assert llc(str(function), *AMDGPU, "-run-pass=none").count("G_INTRINSIC") > 30


@pytest.mark.needs("llc-22", "clang-22")
def test_llc_finishes_a_kernel_that_was_only_read_and_printed():
    module = mir.load(corpus.kernel("sdf").mir)
    assert "s_endpgm" in finish(module)


CLAMP = """%floor:_(T) = G_FFLOOR %x
    %zero:_(T) = G_FCONSTANT float 0.0
    %one:_(T) = G_FCONSTANT float 1.0
    %max:_(T) = G_FMAXNUM_IEEE %floor, %zero
    %r:_(T) = G_FMINNUM_IEEE %max, %one"""


@pytest.mark.needs("llc-22")
def test_a_table_of_the_users_own_avoids_llcs_crashes():
    (function,) = module = mir.parse(text_of(CLAMP, "s32"), **GFX900)
    legalizer.legalize(function, Table("mine", {"G_FFLOOR": RuleSet().legal()}))
    assert "v_floor_f32" in finish(module)


def test_so_does_one_that_is_registered_in_place_of_ours(monkeypatch):
    target = mir.Target(**GFX900)
    ours = legalizer.table_for(target).backend
    monkeypatch.setattr(legalizer.table, "_MAKERS", {})
    monkeypatch.setattr(legalizer.table, "_TABLES", {})
    legalizer.register_target("amdgcn")(lambda target: Table("mine"))
    assert legalizer.table_for(target).backend.workarounds == ours.workarounds != ()
