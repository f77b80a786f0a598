"""Growth from 10,000 to 100,000 instructions: python -m benchmarks.scaling [SHAPE...]"""

import sys
import tempfile
import time
from pathlib import Path

import analysis
import mir
from benchmarks.measure import GISEL, measure
from benchmarks.shapes import SHAPES, chain, function_text

SIZES = 10_000, 100_000


def growth(scratch: Path, names: list[str]) -> None:
    for name in names:
        files = [scratch / f"{size}.mir" for size in SIZES]
        for file, size in zip(files, SIZES, strict=True):
            file.write_text(function_text(SHAPES[name], size))
        for job in (["analyze", "--format", "llvm"], ["legalize"]):
            small, large = measure(*([*GISEL, *job, "-mcpu=gfx900", file] for file in files))
            print(
                f"{name:13} {job[0]:8}  {small.seconds:5.2f} s to {large.seconds:5.2f} s"
                f" ({large.seconds / small.seconds:4.1f}x)"
                f"  {small.megabytes:4.0f} MB to {large.megabytes:4.0f} MB"
                f" ({large.megabytes / small.megabytes:4.1f}x)",
                flush=True,
            )


def edit_then_query(size: int, edits: int = 1000) -> None:
    (function,) = mir.parse(function_text(chain, size), cpu="gfx900")
    facts, builder = analysis.analyze(function), mir.Builder(function)
    start = time.process_time()
    facts.is_known_never_snan(f"%a{size}")
    times = [time.process_time()]
    for index in range(edits):
        register = f"%a{1 + index * (size // edits)}"
        builder.after(function.definitions[register])
        facts.is_known_never_snan(builder.build("G_FABS", mir.S32, register))
        times.append(time.process_time())
    print(
        f"{size:,} instructions: fresh analysis {times[0] - start:.3f} s;"
        f" first edit and query, which lists the users, {times[1] - times[0]:.3f} s;"
        f" each later one {(times[-1] - times[1]) / (edits - 1) * 1e6:.0f} us"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        growth(Path(directory), sys.argv[1:] or list(SHAPES))
    for size in SIZES:
        edit_then_query(size)
