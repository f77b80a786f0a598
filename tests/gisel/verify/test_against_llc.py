"""llc's own passes: what they get right raises no alarm."""

import json

import pytest

from benchmarks import operations
from gisel import verify_function
from gisel.llc.passes import PassRun
from gisel.verify import Method
from tests.support import gisel

LEGALIZER = ("legalizer",)
FLUSHING = ("-denormal-fp-math=preserve-sign",)
RVV = PassRun(LEGALIZER, "riscv64", None, "+v")
AARCH64 = PassRun(LEGALIZER, "aarch64")
GFX9 = PassRun(LEGALIZER, "amdgcn-amd-amdhsa", "gfx900")
GFX8 = PassRun(LEGALIZER, "amdgcn-amd-amdhsa", "gfx803", None, ("-amdhsa-code-object-version=4",))
REGISTERS = {
    "riscv32": {32: ("$x10", "$x11")},
    "riscv64": {64: ("$x10", "$x11")},
    "aarch64": {32: ("$w0", "$w1"), 64: ("$x0", "$x1")},
    "amdgcn": {32: ("$vgpr0", "$vgpr1"), 64: ("$vgpr0_vgpr1", "$vgpr2_vgpr3")},
}

# How llc is run, the width of %a, %b and %r, and the code.
RIGHT = {
    "doubles become halves through rounding to odd": (
        AARCH64,
        64,
        "%v:_(<4 x s64>) = G_BUILD_VECTOR %a, %b, %a, %b; %h:_(<4 x s16>) = G_FPTRUNC %v"
        "; %r:T = G_BITCAST %h",
    ),
    "fields on the scalar unit": (
        PassRun(
            ("legalizer", "amdgpu-regbankselect", "amdgpu-regbanklegalize"), "amdgcn", "gfx900"
        ),
        32,
        "%s:T = COPY $sgpr0; %o:T = G_CONSTANT i32 3; %w:T = G_CONSTANT i32 9"
        "; %x:T = G_SBFX %s, %o, %w; %y:T = G_UBFX %s, %w, %o; %r:T = G_ADD %x, %y",
    ),
    "a constant moves into a buffer load's immediate": (
        PassRun(("legalizer", "regbankselect"), "amdgcn", "gfx900"),
        32,
        "%d:_(<4 x s32>) = COPY $sgpr0_sgpr1_sgpr2_sgpr3; %k:T = G_CONSTANT i32 256"
        "; %o:T = G_ADD %a, %k; %r:T = G_AMDGPU_S_BUFFER_LOAD %d, %o, 0",
    ),
    "an alignment that is given for the base": (
        AARCH64,
        64,
        "%p:_(p0) = G_INTTOPTR %a; %r:T = G_LOAD %p :: (load (s64), basealign 32)"
        "; %w:_(s128) = G_ZEXT %r",
    ),
    "integer division": (GFX9, 32, "%r:T = G_UDIV %a, %b"),
    "an aperture from the queue": (
        GFX8,
        64,
        "%n:_(s32) = G_TRUNC %a; %l:_(p3) = G_INTTOPTR %n; %f:_(p0) = G_ADDRSPACE_CAST %l"
        "; %r:T = G_PTRTOINT %f",
    ),
    "a 32-bit constant pointer": (
        GFX9,
        32,
        "%p:_(p6) = G_INTTOPTR %a; %r:T = G_LOAD %p :: (load (s32), addrspace 6)",
    ),
    "an allocation at run time": (
        AARCH64,
        64,
        "%p:_(p0) = G_DYN_STACKALLOC %a, 32; %r:T = G_PTRTOINT %p",
    ),
    "a load of seven bits": (
        AARCH64,
        64,
        "%p:_(p0) = G_INTTOPTR %a; %x:_(s7) = G_LOAD %p :: (load (s7)); %r:T = G_SEXT %x",
    ),
    "a multiple of vscale": (RVV, 64, "%r:T = G_VSCALE i64 12"),
    "a mask of all ones": (
        RVV,
        64,
        "%t:_(s1) = G_CONSTANT i1 1; %m:_(<vscale x 4 x s1>) = G_SPLAT_VECTOR %t; $v0 = COPY %m"
        "; %r:T = COPY %a",
    ),
    "a part of a mask is replaced": (
        RVV,
        64,
        "%m:_(<vscale x 4 x s1>) = COPY $v8; %n:_(<vscale x 2 x s1>) = COPY $v9; %r:T = COPY %a"
        "; %v:_(<vscale x 4 x s1>) = G_INSERT_SUBVECTOR %m, %n, 2; $v8 = COPY %v",
    ),
    "a part of a vector is taken": (
        RVV,
        64,
        "%m:_(<vscale x 4 x s8>) = COPY $v8; %r:T = COPY %a"
        "; %v:_(<vscale x 2 x s8>) = G_EXTRACT_SUBVECTOR %m, 2; $v8 = COPY %v",
    ),
    "the start of a vector is replaced": (
        RVV,
        64,
        "%m:_(<vscale x 4 x s8>) = COPY $v8; %n:_(<vscale x 1 x s8>) = COPY $v9; %r:T = COPY %a"
        "; %v:_(<vscale x 4 x s8>) = G_INSERT_SUBVECTOR %m, %n, 0; $v8 = COPY %v",
    ),
    "a splat of a double word": (
        PassRun(LEGALIZER, "riscv32", None, "+zve64x"),
        32,
        "%w:_(s64) = G_MERGE_VALUES %a, %b; %v:_(<vscale x 2 x s64>) = G_SPLAT_VECTOR %w"
        "; $v8m2 = COPY %v; %r:T = COPY %a",
    ),
    "a product and a sum that are rounded apart": (
        PassRun(("amdgpu-postlegalizer-combiner",), "amdgcn", "gfx900", None, FLUSHING),
        32,
        "%m:T = G_FMUL %a, %b; %r:T = G_FADD %m, %a",
    ),
    "a fused product": (
        PassRun(
            ("amdgpu-prelegalizer-combiner",), "amdgcn", "gfx1030", None, ("-fp-contract=fast",)
        ),
        32,
        "%m:T = G_FMUL %a, %b; %n:T = G_FNEG %m; %r:T = G_FSUB %n, %a",
    ),
}


def verdict(run, width, code, **options):
    a, b = REGISTERS[run.triple.partition("-")[0]][width]
    lines = f"%a:T = COPY {a}; %b:T = COPY {b}; {code}; {a} = COPY %r".replace(
        ":T", f":_(s{width})"
    )
    body = "".join(f"    {line}\n" for line in lines.split("; "))
    header = "name: f\nlegalized: true\n" if "post" in run.passes[0] else "name: f\n"
    if run.flags == FLUSHING:
        mode = "fp32-input-denormals: false, fp32-output-denormals: false"
        header += f"machineFunctionInfo: {{mode: {{{mode}}}}}\n"
    text = f"---\n{header}body: |\n  bb.0:\n{body}...\n"
    return verify_function(run.parse(text)["f"], run.parse(run.output(text))["f"], **options)


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("name", RIGHT)
def test_a_right_lowering_raises_no_alarm(name):
    validation = verdict(*RIGHT[name], runs=60, timeout=0)
    assert validation.method is Method.TESTED, validation


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(
    ("triple", "features", "wanted"),
    [
        ("riscv32", "", ["sdiv i64", "fcmp ueq double", "memset", "switch", "ldexp(float"]),
        ("riscv64", "+d,+v", ["fadd fp128", "fptoui float %a to i32"]),
        ("i686-linux-gnu", "", ["urem i64", "memmove", "@callee", "sitofp i32 %i to x86_fp80"]),
        ("armv7-linux-gnueabi", "+soft-float", ["srem i32", "fcmp one double", "fma(double"]),
        ("aarch64-linux-gnu", "+outline-atomics", ["atomicrmw and ptr %p, i32", "fmul fp128"]),
    ],
)
def test_libcalls_and_conventions_of_other_targets(triple, features, wanted, tmp_path):
    every = operations.functions(("x86_fp80", "fp128"))
    texts = [next(text for text in every if part in text) for part in wanted]
    path = tmp_path / "a.ll"
    path.write_text(operations.module(texts, triple, features))
    found = gisel("validate", path, "--pass=legalizer", "--runs=20", "--timeout=0", "--format=json")
    verdicts = [json.loads(line)["verdict"] for line in found.out.splitlines()]
    assert [each in ("proved", "tested") for each in verdicts] == [True] * len(wanted), found
