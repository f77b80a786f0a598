"""The size of the final code: ours with and without combining, GlobalISel's and SelectionDAG's.

python -m benchmarks.code_size [INPUT...] [--cpu CPU]... [--verify]
"""

from __future__ import annotations

import argparse

import attrs

import gisel
from benchmarks import corpus
from legalizer import passes

INPUTS = {"darktable": corpus.darktable, "ocml": lambda: [corpus.ocml()], "kernels": corpus.kernels}
CPUS = ("gfx900", "gfx1100")
OURS = {"--combine": passes.COMBINING, "legalize": passes.STANDARD}


def show(title: str, cells: list[str]) -> None:
    print(f"{title:28}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def compare(name: str, cpu: str, verify: bool) -> None:
    files = [sample.bitcode for sample in INPUTS[name]()]
    ours = {
        title: gisel.measure(files, passes=each, cpu=cpu, verify=verify)
        for title, each in OURS.items()
    }
    # llc may give up on a function in one column only, which must then count in none.
    failed = {
        (each.file, each.name)
        for measurement in ours.values()
        for each in measurement.functions
        if not (each.gisel and each.global_isel and each.selection_dag)
    }
    combined, plain = (
        gisel.Measurement(tuple(f for f in each.functions if (f.file, f.name) not in failed))
        for each in ours.values()
    )
    totals = [combined.total(), *map(plain.total, ("gisel", "global_isel", "selection_dag"))]
    show(f"{name}, {cpu}", [*OURS, "GlobalISel", "SelectionDAG"])
    for field in attrs.fields_dict(gisel.Cost):
        show(f"  {field.replace('_', ' ')}", [f"{getattr(each, field):,}" for each in totals])
    longer = [f"{len(each.longer)} of {len(each.functions)}" for each in (combined, plain)]
    show("  longer than GlobalISel's", longer)
    for title, measurement in ours.items():
        lines = [*measurement.notes, *(f"{each.name} is wrong" for each in measurement.wrong)]
        for line in [str(dict(measurement.verdicts)), *lines] if verify else lines:
            print(f"  {title}: {line}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help=f"default: {' '.join(INPUTS)}")
    parser.add_argument("--cpu", action="append", help=f"default: {' and '.join(CPUS)}")
    parser.add_argument("--verify", action="store_true", help="also check every function")
    arguments = parser.parse_args()
    if unknown := set(arguments.inputs) - INPUTS.keys():
        parser.error(f"there is no input called {min(unknown)}")
    for cpu in arguments.cpu or CPUS:
        for name in arguments.inputs or INPUTS:
            compare(name, cpu, arguments.verify)


if __name__ == "__main__":
    main()
