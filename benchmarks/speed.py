"""CPU time and peak memory, as ratios to llc-22 in the same run.

python -m benchmarks.speed [ocml] [darktable] [tenfold] [--repeats N]
"""

import argparse
import re
import tempfile
from pathlib import Path

from benchmarks import corpus
from benchmarks.measure import GISEL, Cost, measure

LLC = ["llc-22", *corpus.TARGET]
JOBS = {
    "legalize": (["legalize"], ["-run-pass=legalizer", "-o", "-"]),
    "analyze": (
        ["analyze", "--format", "llvm"],
        ["-passes=print<gisel-value-tracking>", "-filetype=null"],
    ),
}


def repeated(text: str, times: int) -> str:
    """The file with each function, and its IR definition, there `times` times."""
    ir, _, functions = text.partition("\n...\n")
    definitions = "\n".join(re.findall(r"(?ms)^  define .*?^  }$", ir))
    for copy in range(1, times):
        ir += "\n" + re.sub(r"(?m)^(  define [^@]*@\w+)", rf"\1.{copy}", definitions)
    copies = (re.sub(r"(?m)^name: +\w+", rf"\g<0>.{copy}", functions) for copy in range(1, times))
    return "".join([ir, "\n...\n", functions, *copies])


def compare(title: str, we: Cost, llc: Cost) -> None:
    print(
        f"{title}: {we.seconds:.2f} s, {we.megabytes:.0f} MB;"
        f" llc {llc.seconds:.3f} s, {llc.megabytes:.0f} MB; ratio {we.seconds / llc.seconds:.2f}",
        flush=True,
    )


def ocml(scratch: Path, repeats: int) -> None:
    file = corpus.ocml().mir
    for name, (ours, theirs) in JOBS.items():
        commands = [*GISEL, *ours, *corpus.TARGET, file], [*LLC, *theirs, file]
        compare(f"{name} OCML", *measure(*commands, repeats=repeats))


def darktable(scratch: Path, repeats: int) -> None:
    """All files in one process against one llc for each, and then each file alone.

    The typical file is the one whose ratio is the median.
    """
    files = [sample.mir for sample in corpus.darktable()]
    command, theirs = [*GISEL, "legalize", *corpus.TARGET], [*LLC, *JOBS["legalize"][1]]
    together = [*command, *files, "--out-dir", scratch]
    we, *runs = measure(together, *([*theirs, file] for file in files), repeats=repeats)
    llc = Cost(sum(run.seconds for run in runs), max(run.megabytes for run in runs))
    compare(f"legalize darktable's {len(files)} files", we, llc)
    alone = measure(*([*command, file] for file in files))
    rows = sorted(zip(alone, runs, files, strict=True), key=lambda r: r[0].seconds / r[1].seconds)
    we, llc, file = rows[len(rows) // 2]
    compare(f"legalize a typical file ({file.name}, {file.stat().st_size // 1000} kB)", we, llc)


def tenfold(scratch: Path, repeats: int) -> None:
    """Functions stream, so memory should grow only with the embedded IR."""
    large = scratch / "large.mir"
    large.write_text(repeated(corpus.ocml().mir.read_text(), 10))
    for name, (ours, _) in JOBS.items():
        (we,) = measure([*GISEL, *ours, *corpus.TARGET, large])
        print(f"{name} ten times OCML: {we.seconds:.2f} s, {we.megabytes:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ocml, darktable, tenfold)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["ocml", "darktable"], help=", ".join(parts))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        for name in arguments.parts:
            parts[name](Path(directory), arguments.repeats)
