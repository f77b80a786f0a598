"""RISC-V machines: finishing MIR for one with llc, and running the result under qemu."""

from __future__ import annotations

import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import mir
from benchmarks.integers.functions import ARGUMENTS, RESULTS
from gisel.llc.assembly import costs
from gisel.llc.program import Llc

PROGRAMS = ("llc-22", "clang-22", "ld.lld-22", "qemu-riscv32-static", "qemu-riscv64-static")

_GAVE_UP = re.compile(r"used fallback path for (\S+)")


class Machine(NamedTuple):
    name: str  # as clang's -march

    @property
    def xlen(self) -> int:
        return int(self.name[2:4])

    @property
    def triple(self) -> str:
        return f"riscv{self.xlen}"

    @property
    def features(self) -> str:
        letters, *others = self.name[5:].split("_")
        return ",".join(f"+{each}" for each in (*letters, *others))

    def parse(self, text: str) -> mir.Module:
        return mir.parse(text, self.triple, features=self.features or None)

    def llc(
        self, text: str, *flags: str, language: str = "mir", timeout: float = 300
    ) -> tuple[str, set[str]]:
        """What it prints, and the functions that GlobalISel gave up on."""
        target = [f"-mtriple={self.triple}", f"-mattr={self.features}", "-x", language]
        printed = Llc(Llc.find().path, timeout=timeout).run([*target, *flags], text.encode())
        return printed.output.decode(), set(_GAVE_UP.findall(printed.diagnostics.decode()))

    def finish(self, text: str, *flags: str, timeout: float = 300) -> tuple[str, dict[str, int]]:
        """The assembly, and the instructions in each function that GlobalISel has finished."""
        resume = ["-global-isel", "-global-isel-abort=2", "-start-before=legalizer"]
        assembly, failed = self.llc(text, *resume, *flags, timeout=timeout)
        return assembly, {name: n for name, n in sizes_in(assembly).items() if name not in failed}

    def clang(self, *arguments: object) -> str:
        command = ["clang-22", f"--target={self.triple}", f"-march={self.name}", *arguments]
        return _run(command).decode()

    def run(self, assembly: str, calls: list[tuple[str, dict[str, int]]]) -> list[dict[str, int]]:
        """The result registers after each call, of a function by its name on some arguments."""
        names, size = list(dict.fromkeys(name for name, _ in calls)), self.xlen // 8
        table = "".join(f".{size}byte {name}\n" for name in names)
        records = [
            word.to_bytes(size, "little")
            for name, inputs in calls
            for word in (*(inputs[each] for each in ARGUMENTS), names.index(name))
        ]
        with tempfile.TemporaryDirectory() as directory:
            code, program, given = (Path(directory, each) for each in ("code.s", "run", "input"))
            code.write_text(f"{assembly}\n.data\n.balign 8\n.globl functions\nfunctions:\n{table}")
            given.write_bytes(b"".join(records))
            flags = ["-O1", "-ffreestanding", "-nostdlib", "-mno-relax", "-fuse-ld=lld-22"]
            self.clang(*flags, Path(__file__).with_name("runtime.c"), code, "-o", program)
            with given.open("rb") as stream:
                output = _run([f"qemu-{self.triple}-static", program], stream)
        words = (
            int.from_bytes(output[at : at + size], "little") for at in range(0, len(output), size)
        )
        return [{each: next(words) for each in RESULTS} for _ in calls]


def sizes_in(assembly: str) -> dict[str, int]:
    return {
        name: cost.instructions for name, cost in costs(assembly, mir.Target("riscv64")).items()
    }


def _run(command: list[object], stdin: object = None) -> bytes:
    done = subprocess.run([*map(str, command)], stdin=stdin, capture_output=True, timeout=300)
    if done.returncode:
        raise RuntimeError(
            f"{command[0]} ended with {done.returncode}: {done.stderr[:1000].decode()}"
        )
    return done.stdout
