"""CPU time and peak memory, as ratios to llc-22 in the same run: python -m benchmarks.speed"""

import re
import sys
import tempfile
from pathlib import Path

from benchmarks import corpus
from benchmarks.measure import GISEL, measure
from benchmarks.shapes import chain, function_text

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


def main(scratch: Path) -> None:
    ocml = corpus.ocml().mir
    small, large = scratch / "small.mir", scratch / "large.mir"
    small.write_text(function_text(chain, 4))
    large.write_text(repeated(ocml.read_text(), 10))
    imports = [sys.executable, "-c", "import networkx, attrs, yaml"]
    for name, (ours, theirs) in JOBS.items():
        command = [*GISEL, *ours, *corpus.TARGET]
        print(name)
        for output, discard in (("to a file", False), ("discarded", True)):
            we, llc = measure([*command, ocml], [*LLC, *theirs, ocml], repeats=7, discard=discard)
            print(f"  OCML, output {output}: {we.seconds:.2f} s, {we.megabytes:.0f} MB;", end=" ")
            print(f"llc {llc.seconds:.2f} s, {llc.megabytes:.0f} MB;", end=" ")
            print(f"ratios {we.seconds / llc.seconds:.2f} and {we.megabytes / llc.megabytes:.2f}")
        (tenfold,) = measure([*command, large])
        print(f"  ten times OCML: {tenfold.seconds:.2f} s, {tenfold.megabytes:.0f} MB")
        we, floor = measure([*command, small], imports, repeats=9)
        print(f"  ten lines: {we.seconds:.2f} s;", end=" ")
        print(f"importing networkx, attrs and PyYAML {floor.seconds:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
