"""Canonicalizes and instructions in gfx900 assembly: ours, GlobalISel's and SelectionDAG's.

python -m benchmarks.canonicalizes [--no-ocml] [--darktable]
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence

import legalizer
import mir
from benchmarks import corpus

_GROUPS = (
    ("canonicalizes in MIR", ("gisel", "GlobalISel")),
    ("canonicalizes in assembly", ("gisel", "GlobalISel", "SelectionDAG")),
    ("instructions in assembly", ("gisel", "GlobalISel", "SelectionDAG")),
)
_WIDTH = 13


def measure(sample: corpus.Sample) -> list[int]:
    """A number for each column of `_GROUPS`."""
    module = mir.load(sample.mir, corpus.TRIPLE, corpus.CPU)
    for function in module:
        legalizer.legalize(function)
    ours = str(module)
    theirs = corpus.llc("-global-isel", "-stop-after=legalizer", sample.bitcode)
    assemblies = [
        corpus.finish(ours),
        corpus.llc("-global-isel", sample.bitcode),
        corpus.llc(sample.bitcode),
    ]
    return [
        *(text.count("G_FCANONICALIZE") for text in (ours, theirs)),
        *map(corpus.count_canonicalizes, assemblies),
        *map(corpus.count_instructions, assemblies),
    ]


def show(name: str, cells: Sequence[int | str]) -> None:
    print(f"{name:14}" + "".join(f"{cell:>{_WIDTH}}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-ocml", action="store_true", help="leave out the slow part")
    parser.add_argument("--darktable", action="store_true", help="add its 265 kernels")
    arguments = parser.parse_args()
    print(" " * 14 + "".join(f"{title:>{_WIDTH * len(names)}}" for title, names in _GROUPS))
    show("", [name for _, names in _GROUPS for name in names])
    rows = []
    for sample in corpus.kernels():
        rows.append(measure(sample))
        show(sample.name, rows[-1])
    show("all kernels", [sum(column) for column in zip(*rows, strict=True)])
    if not arguments.no_ocml:
        show("OCML", measure(corpus.ocml()))
    if arguments.darktable:
        rows = [measure(sample) for sample in corpus.darktable()]
        show("darktable", [sum(column) for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
