"""Has llc finish a function of generic MIR, and runs it under qemu with no library."""

import re
import subprocess
from typing import NamedTuple

from tests.support import llc

PROGRAMS = ("llc-22", "llvm-mc-22", "ld.lld-22")
PROGRAMS += ("qemu-aarch64-static", "qemu-riscv64-static", "qemu-x86_64-static")


class _Machine(NamedTuple):
    leave: str  # MIR for a return
    load: str  # a register from a label
    store: str
    call: str  # `f`
    report: str  # writes the 16 bytes at `result`, and exits


_MACHINES = {
    "aarch64": _Machine(
        "RET_ReallyLR",
        "adr x9, {label}; ldr {register}, [x9]",
        "adr x9, result; str {register}, [x9]",
        "bl f",
        "mov x0, 1; adr x1, result; mov x2, 16; mov x8, 64; svc 0; mov x0, 0; mov x8, 93; svc 0",
    ),
    "riscv64": _Machine(
        "PseudoRET",
        "lla t0, {label}; ld {register}, 0(t0)",
        "lla t0, result; sd {register}, 0(t0)",
        "call f",
        "li a0, 1; lla a1, result; li a2, 16; li a7, 64; ecall; li a0, 0; li a7, 93; ecall",
    ),
    "x86_64": _Machine(
        "RET 0,",
        "mov {label}(%rip), %{register}",
        "mov %{register}, result(%rip)",
        "call f",
        "mov $1, %edi; lea result(%rip), %rsi; mov $16, %edx; mov $1, %eax; syscall"
        "; mov $0, %edi; mov $60, %eax; syscall",
    ),
}


def final_result(text, run, inputs, result, directory):
    """What the register `result` holds after `f`, which `text` has with no return.

    llc starts at the first pass of `run`.
    """
    machine = _MACHINES[run.triple]
    live_ins = f"    liveins: {', '.join(inputs)}\n" if inputs else ""
    text = text.replace(
        "body: |\n  bb.0:\n", f"tracksRegLiveness: true\nbody: |\n  bb.0:\n{live_ins}"
    )
    text = re.sub(r"(\.\.\.\n)?\Z", f"    {machine.leave} implicit {result}\n", text, count=1)
    flags = ["-global-isel", "-global-isel-abort=1", f"-start-before={run.passes[0]}"]
    lines = [llc(text, *run.settings, *flags), ".text; .globl _start; _start:"]
    lines += [machine.load.format(label=f"in_{r[1:]}", register=r[1:]) for r in inputs]
    lines += [machine.call, machine.store.format(register=result[1:]), machine.report]
    lines += [".data; .balign 16; result: .octa 0"]
    lines += [f"in_{register[1:]}: .octa {bits:#x}" for register, bits in inputs.items()]
    features = [f"-mattr={run.features}"] if run.features else []
    assemble = ["llvm-mc-22", f"-triple={run.triple}", *features, "-filetype=obj", "-o", "f.o"]
    for command in (assemble, ["ld.lld-22", "f.o", "-o", "f"], [f"qemu-{run.triple}-static", "f"]):
        source = "\n".join([*lines, ""]).encode()
        done = subprocess.run(command, input=source, cwd=directory, capture_output=True, timeout=60)
        assert done.returncode == 0, done.stderr[:2000]
    return int.from_bytes(done.stdout, "little")
