"""What the search for a witness costs `explain` in time and `audit` in memory.

    python -m benchmarks.searching

The exit status is 1 if `explain` takes over three times what `analyze` does, or `audit` 300 MB.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import analysis
import mir
from benchmarks import corpus
from benchmarks.measure import GISEL, measure
from benchmarks.shapes import function_text
from gisel.cli.views.float_uses import float_registers

_SIZES = range(1000, 1600)  # of the functions that are explained, in instructions
_REGISTERS_EACH = 3
_STORES = 10_000
_MOST_TIME, _MOST_MEGABYTES = 3, 300


def _questions() -> Iterator[tuple[Path, mir.Function, list[str]]]:
    """darktable's functions of the right size, each with floats that may be an sNaN."""
    for sample in corpus.darktable():
        for function in mir.load(sample.mir, corpus.TRIPLE, corpus.CPU):
            instructions = list(function.instructions())
            if len(instructions) not in _SIZES:
                continue
            facts, floats = analysis.analyze(function), float_registers(function)
            results = (name for each in instructions for name in each.writes if name in floats)
            doubtful = [name for name in results if not facts.is_known_never_snan(name)]
            step = len(doubtful) // _REGISTERS_EACH + 1
            yield sample.mir, function, doubtful[::-step]


def explain_ratios() -> Iterator[float]:
    for file, function, registers in _questions():
        options = [*corpus.TARGET, "--function", function.name, file]
        explains = ([*GISEL, "explain", *options, register] for register in registers)
        analyze, *costs = measure([*GISEL, "analyze", *options], *explains)
        yield from (cost.seconds / analyze.seconds for cost in costs)


def stores(count: int) -> Iterator[str]:
    """What is canonicalized is loaded from where a sum was stored, so the whole search is run."""
    yield "%p:_(p1) = COPY $vgpr2_vgpr3\n%sum:_(s32) = G_FADD %a0, %b"
    for i in range(count):
        yield f"%o{i}:_(s64) = G_CONSTANT i64 {4 * i}\n%p{i}:_(p1) = G_PTR_ADD %p, %o{i}(s64)"
        yield f"G_STORE %sum(s32), %p{i}(p1) :: (store (s32), addrspace 1)"
    yield "%x:_(s32) = G_LOAD %p(p1) :: (load (s32), addrspace 1)"
    yield "%quiet:_(s32) = G_FCANONICALIZE %x\n$vgpr0 = COPY %quiet"


def main() -> int:
    ratios = sorted(explain_ratios())
    print(
        f"explain of {len(ratios)} values: {ratios[len(ratios) // 2]:.1f} times analyze's CPU time"
        f" at the median, {ratios[-1]:.1f} at most",
        flush=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "stores.mir"
        file.write_text(function_text(stores, _STORES))
        audit, analyze = measure(
            *([*GISEL, job, *corpus.TARGET, file] for job in ("audit", "analyze"))
        )
    print(
        f"audit of {_STORES:,} stores: {audit.megabytes:.0f} MB and {audit.seconds:.0f} s;"
        f" analyze takes {analyze.megabytes:.0f} MB"
    )
    return int(ratios[-1] > _MOST_TIME or audit.megabytes > _MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
