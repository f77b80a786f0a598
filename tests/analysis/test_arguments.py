"""`nofpclass` must reach the registers in which llc really passes a parameter, and no others."""

import random
import subprocess

import pytest

import analysis
import mir

SCALARS = ["half", "float", "double"]
VECTORS = ["<4 x float>", "<2 x double>", "<8 x half>"]
INTEGERS = ["i1", "i8", "i16", "i32", "i64", "i128", "ptr"]
AWKWARD = ["<3 x half>", "<3 x i16>", "<4 x i8>", "<8 x i1>", "{float, i32}", "float inreg"]
TARGETS = [
    ("amdgcn-amd-amdhsa -mcpu=gfx900", "", SCALARS + VECTORS, INTEGERS + AWKWARD),
    ("amdgcn-- -mcpu=gfx1100", "amdgpu_gfx", SCALARS + VECTORS, INTEGERS + AWKWARD),
    ("amdgcn-- -mcpu=gfx1030", "amdgpu_cs", SCALARS + VECTORS, ["i32", "ptr inreg", "i16"]),
    ("amdgcn-- -mcpu=gfx700", "fastcc", ["float", "double"], [*INTEGERS, *AWKWARD, "half"]),
    ("aarch64", "", SCALARS + VECTORS, INTEGERS + AWKWARD),
    ("riscv64 -mattr=+d,+zfh", "", SCALARS, INTEGERS),
    ("riscv32 -mattr=+f", "", ["float"], ["i32", "i64", "double"]),
    ("x86_64-linux-gnu", "", SCALARS + VECTORS, INTEGERS),
]


def definition(name, convention, earlier, type):
    parameters = ", ".join([*earlier, f"{type} nofpclass(nan) %x", f"{type} %y"])
    return f"""define {convention} void @{name}({parameters}) {{
      %promised = fneg {type} %x
      %free = call {type} @llvm.fabs({type} %y)
      store volatile {type} %promised, ptr @sink
      store volatile {type} %free, ptr @sink
      ret void
    }}
    """


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(("target", "convention", "floats", "others"), TARGETS)
def test_nofpclass_reaches_just_its_parameter(target, convention, floats, others):
    draw, ir = random.Random(0), "@sink = external global i32\n"
    for number, type in enumerate(floats * 10):
        ir += definition(f"plain{number}", convention, ["i32", draw.choice(floats)], type)
        earlier = draw.choices(floats + others, k=draw.choice([1, 2, 3, 9]))
        ir += definition(f"mixed{number}", convention, earlier, type)
    command = f"llc-22 -O0 -global-isel -stop-after=irtranslator -o - -mtriple={target}"
    done = subprocess.run(command.split(), input=ir, capture_output=True, text=True, check=True)
    for function in mir.parse(done.stdout):
        facts = analysis.analyze(function)
        results = {each.opcode: each.defs for each in function.instructions()}
        assert not facts.is_known_never_nan(*results["G_FABS"]), function.ir
        if function.name.startswith("plain"):
            assert facts.is_known_never_nan(*results["G_FNEG"]), function.ir
