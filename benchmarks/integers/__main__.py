"""Legalizes integer functions for RISC-V, checks them, and counts instructions beside llc.

    python -m benchmarks.integers --count 1000
    python -m benchmarks.integers --march rv32i --start 17 --count 1 --show
    python -m benchmarks.integers --libraries

A function must hold only legal types, pass `verify`, and give under qemu what the interpreter
gives. `--libraries` takes xxHash and stb instead, and needs Debian's libxxhash-dev, libstb-dev and
libc6-dev-riscv64-cross. The exit status is 1 if anything is found.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from benchmarks.integers.checking import Tally, check_program, check_random
from benchmarks.integers.functions import random_function
from benchmarks.integers.machines import Machine
from gisel.cli.options import positive

_BATCH = 100
# The headers of RV64's C library serve RV32 too, but for a list of stubs that these macros select.
_HEADERS = ["-isystem/usr/riscv64-linux-gnu/include", "-idirafter/usr/include"]
_HEADERS += ["-U__riscv_float_abi_double", "-U__riscv_float_abi_soft"]


def summary(machine: Machine, tally: Tally) -> str:
    ours, theirs = (sum(pair[side] for pair in tally.sizes.values()) for side in (0, 1))
    ratios = sorted(pair[0] / pair[1] for pair in tally.sizes.values())
    counts = ", ".join(f"{n:,} {what}" for what, n in tally.counts.items() if what != "counted")
    checks = f"{machine.name}: {counts}; {len(tally.findings)} findings\n"
    if not tally.sizes:
        return f"{checks}  llc's legalizer finishes none"
    return checks + (
        f"  llc's legalizer finishes {len(tally.sizes):,} of {tally.counts['counted']:,}: "
        f"{ours:,} instructions to its {theirs:,} ({ours / theirs - 1:+.1%}), "
        f"median {ratios[len(ratios) // 2] - 1:+.1%}, "
        f"{sum(each < 1 for each in ratios):,} shorter, {sum(each > 1 for each in ratios):,} longer"
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--march", action="append", help="default: rv32imfd and rv64imfd")
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=positive, default=200, help="functions for each machine")
    parser.add_argument("--timeout", type=float, default=0, help="the solver's seconds a function")
    parser.add_argument("--libraries", action="store_true", help="take C that others wrote")
    parser.add_argument(
        "--show", action="store_true", help="print the functions, and the longer ones"
    )
    arguments = parser.parse_args()
    seeds, has_findings = range(arguments.start, arguments.start + arguments.count), False
    for machine in map(Machine, arguments.march or ("rv32imfd", "rv64imfd")):
        tally = Tally()
        if arguments.libraries:
            check_program(machine, Path(__file__).with_name("libraries.c"), _HEADERS, tally)
        for start in () if arguments.libraries else range(0, len(seeds), _BATCH):
            batch = seeds[start : start + _BATCH]
            if arguments.show:
                print(*(random_function(seed, machine.xlen) for seed in batch), sep="")
            check_random(machine, batch, tally, timeout=arguments.timeout)
        longer = [f"{name}: {a} to {b}" for name, (a, b) in tally.sizes.items() if a > b]
        notes = [*tally.findings, *tally.unsettled, *(longer if arguments.show else ())]
        print(*notes, summary(machine, tally), sep="\n", flush=True)
        has_findings |= bool(tally.findings)
    return int(has_findings)


if __name__ == "__main__":
    sys.exit(main())
