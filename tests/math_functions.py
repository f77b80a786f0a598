"""Functions of one floating-point operation, in any mode, with facts about the operands."""

import re

import legalizer
import mir
from benchmarks import corpus
from tests.support import llc

TARGETS = {
    "amdgpu": {"triple": "amdgcn-amd-amdhsa", "cpu": "gfx900"},
    "aarch64": {"triple": "aarch64-linux-gnu"},
    "nvptx": {"triple": "nvptx64-nvidia-cuda", "cpu": "sm_80"},
}
_FLUSHED = ", ".join(
    f"{types}-{side}-denormals: false"
    for types in ("fp32", "fp64-fp16")
    for side in ("input", "output")
)
# The IR's attribute, and AMDGPU's YAML. Where they disagree, each instruction may follow either.
MODES = {
    "ieee": ("ieee", ""),
    "flush": ("preserve-sign", _FLUSHED),
    "mixed": ("ieee", _FLUSHED),
    "dynamic": ("dynamic", ""),
    "positive-zero": ("positive-zero", ""),
    "ieee-off": ("ieee", "ieee: false"),
}
RETURNS = {"amdgpu": "SI_RETURN", "aarch64": "RET_ReallyLR", "nvptx": "Return"}


def registers(target, type, index):
    """The physical register that holds an argument, and its width."""
    size = mir.LLT.parse(type).size
    if target != "amdgpu":
        return f"${ {16: 'h', 32: 's', 64: 'd', 128: 'q'}[size] }{index}", size
    words = -(-size // 32)
    return "$" + "_".join(f"vgpr{index * words + word}" for word in range(words)), 32 * words


def text_of(body, type, target="amdgpu", mode="ieee", name="f"):
    """`body` makes %r from %x and %y. `T` in it stands for the type."""
    (x, width), (y, _) = (registers(target, type, index) for index in range(2))
    if width == mir.LLT.parse(type).size:
        lines = [f"%x:_(T) = COPY {x}", f"%y:_(T) = COPY {y}", body, f"{x} = COPY %r(T)"]
    else:
        lines = [f"%x32:_(s32) = COPY {x}", f"%y32:_(s32) = COPY {y}"]
        lines += ["%x:_(T) = G_TRUNC %x32", "%y:_(T) = G_TRUNC %y32", body]
        lines += ["%r32:_(s32) = G_ZEXT %r", f"{x} = COPY %r32(s32)"]
    lines = ["bb.0:", f"liveins: {x}, {y}", *lines, f"{RETURNS[target]} implicit {x}"]
    code = "".join(f"    {line.strip()}\n" for line in "\n".join(lines).split("\n"))
    attribute, yaml = MODES[mode]
    info = f"machineFunctionInfo:\n  mode: {{ {yaml} }}\n" if yaml and target == "amdgpu" else ""
    return (
        f'--- |\n  define void @{name}() "denormal-fp-math"="{attribute}" {{ unreachable }}\n...\n'
        f"---\nname: {name}\ntracksRegLiveness: true\n{info}body: |\n"
        f"{code.replace('(T)', f'({type})')}...\n"
    )


def masked(name, source, keep, force=0):
    """Lines that give `name` the bits of `source` under `keep`, and those of `force`."""
    return (
        f"%{name}keep:_(T) = G_CONSTANT iN {keep}\n%{name}force:_(T) = G_CONSTANT iN {force}\n"
        f"%{name}kept:_(T) = G_AND %{source}, %{name}keep\n"
        f"%{name}:_(T) = G_OR %{name}kept, %{name}force\n"
    )


def lowered(body, type, target="amdgpu", mode="ieee", *, name="f", cpu=None, **options):
    """The function before and after legalizing, and the module that holds the second."""
    body = body.replace(" iN ", f" i{mir.LLT.parse(type).width} ")
    flags = TARGETS[target] | ({"cpu": cpu} if cpu else {})
    module = mir.parse(text_of(body, type, target, mode, name), **flags)
    before, after = module[name].copy(), module[name]
    legalizer.legalize(after, **options)
    mir.verify(after)
    return before, after, module


def operations(function):
    return [instruction.operation for instruction in function.instructions()]


def callees(text):
    return re.findall(r"(?:G_SI_CALL \S+|CALL_UNI) @(\w+)", str(text))


def finish(text, cpu="gfx900", *flags, triple="amdgcn-amd-amdhsa"):
    """AMDGPU assembly."""
    start = ["-global-isel", "-global-isel-abort=1", "-start-before=legalizer"]
    return llc(
        str(text), f"-mtriple={triple}", f"-mcpu={cpu}", *start, "-verify-machineinstrs", *flags
    )


def count_instructions(assembly):
    return len(re.findall(r"(?m)^\t[sv]_(?!waitcnt|setpc|nop)", assembly))


def translated(ir, cpu="gfx900", triple="amdgcn-amd-amdhsa", features=""):
    """The generic MIR that llc makes of some IR."""
    flags = f"-mtriple={triple}", f"-mcpu={cpu}", f"-mattr={features}", "-global-isel"
    command = ["llc-22", *flags, "-stop-before=legalizer", "-o", "-"]
    return corpus.run(*command, input=ir.encode()).decode()
