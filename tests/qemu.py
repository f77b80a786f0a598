"""Compiles generic MIR for AArch64 with llc, and calls its functions under qemu.

Functions take and return values in $x0-$x7 and $q0-$q7, under any of their names ($w0, $s1, ...).
They need `tracksRegLiveness`, `liveins` and a RET_ReallyLR that names their results.
"""

import subprocess
from pathlib import Path

import mir
from tests.support import llc

PROGRAMS = ("llc-22", "aarch64-linux-gnu-gcc", "qemu-aarch64-static")

_WIDTHS = {"w": 32, "x": 64, "b": 8, "h": 16, "s": 32, "d": 64, "q": 128}
_REGISTER_BYTES = 8 * 8 + 8 * 16
_RECORD_BYTES = _REGISTER_BYTES + 16  # the registers, and the number of the function to call
_DRIVER = r"""
#include <stdio.h>

#define EACH(op) \
    op " x0, x1, [x19]\n" op " x2, x3, [x19, 16]\n" op " x4, x5, [x19, 32]\n" \
    op " x6, x7, [x19, 48]\n" op " q0, q1, [x19, 64]\n" op " q2, q3, [x19, 96]\n" \
    op " q4, q5, [x19, 128]\n" op " q6, q7, [x19, 160]\n"

void call(void *registers, void *function);
__asm__(".text\ncall: stp x19, x30, [sp, -16]!\n mov x19, x0\n mov x9, x1\n"
        EACH("ldp") "blr x9\n" EACH("stp") "ldp x19, x30, [sp], 16\n ret\n");

extern void *functions[];

int main(void) {
    struct { _Alignas(16) char registers[192]; long function; } record;
    while (fread(&record, sizeof record, 1, stdin)) {
        call(record.registers, functions[record.function]);
        fwrite(&record, sizeof record, 1, stdout);
    }
}
"""


def _place(register):
    """The first bit of a register in the driver's record, and its width."""
    kind, number = register[1], int(register[2:])
    return (64 * number if kind in "wx" else 512 + 128 * number), _WIDTHS[kind]


def _read(record, register):
    start, width = _place(register)
    return (record >> start) & ((1 << width) - 1)


class Executable:
    """Assembly with functions of these names, linked with libm into a program in `directory`."""

    def __init__(self, assembly, names, directory):
        self._numbers = {name: number for number, name in enumerate(names)}
        table = "".join(f".xword {name}\n" for name in names)
        assembly += f"\n.data\n.balign 8\n.globl functions\nfunctions:\n{table}"
        Path(directory, "functions.s").write_text(assembly)
        Path(directory, "driver.c").write_text(_DRIVER)
        link = [
            "-static",
            "-march=armv8.2-a+fp16",
            "driver.c",
            "functions.s",
            "-lm",
            "-o",
            "native",
        ]
        subprocess.run(["aarch64-linux-gnu-gcc", *link], cwd=directory, check=True, timeout=300)
        self._program = Path(directory, "native")

    def run(self, name, inputs, results):
        """For each dict of input registers, a dict of what the `results` registers hold after."""
        return self.call_all([(name, each, results) for each in inputs])

    def call_all(self, calls):
        """The same for triples of a name, inputs and results, all in one run of qemu."""
        records = (
            sum(bits << _place(register)[0] for register, bits in inputs.items())
            | self._numbers[name] << 8 * _REGISTER_BYTES
            for name, inputs, _ in calls
        )
        output = subprocess.run(
            ["qemu-aarch64-static", self._program],
            input=b"".join(record.to_bytes(_RECORD_BYTES, "little") for record in records),
            capture_output=True,
            check=True,
            timeout=300,
        ).stdout
        after = (
            int.from_bytes(output[start : start + _RECORD_BYTES], "little")
            for start in range(0, len(output), _RECORD_BYTES)
        )
        return [
            {register: _read(record, register) for register in results}
            for record, (_, _, results) in zip(after, calls, strict=True)
        ]


class Native(Executable):
    """The functions of a MIR text."""

    def __init__(self, text, directory, *llc_flags):
        triple = "aarch64-linux-gnu"
        flags = [f"-mtriple={triple}", "-global-isel", "-start-before=legalizer", *llc_flags]
        flags.append("-global-isel-abort=1")  # or what llc cannot select is silently left empty
        names = [function.name for function in mir.parse(text, triple)]
        super().__init__(llc(text, *flags), names, directory)
