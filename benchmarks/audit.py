"""Audits llc's legalizer and ours on real code, and runs every witness.

    python -m benchmarks.audit [--only kernels|OCML|darktable]

The exit status is 1 if too little is decided, a witness is not confirmed, or we leave a
canonicalize that the facts show to be needless, or an operand that is unquieted.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import legalizer
import mir
from benchmarks import corpus
from gisel.cli import main as gisel
from mir.interpreter.values import split

_COLUMNS = ("total", "needed", "repeats", "needless", "kept", "unknown", "unquieted", "confirmed")
# Each input, with the share of its canonicalizes that must be decided.
_INPUTS = {
    "kernels": (corpus.kernels, 0.95),
    "OCML": (lambda: [corpus.ocml()], 0.95),
    "darktable": (corpus.darktable, 0.9),
}


def _records(*arguments: str | Path) -> list[dict[str, Any]]:
    out = io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()) as errors:
        status = gisel([*map(str, arguments), *corpus.TARGET, "--format=json"])
    if status > 1:
        raise SystemExit(errors.getvalue())
    return [json.loads(line) for line in out.getvalue().splitlines()]


def _confirmed(path: Path, function: mir.Function, needed: list[dict[str, Any]]) -> int:
    """How many witnesses leave an sNaN in the operand, under a plain `gisel run`."""
    inputs = path.with_suffix(".jsonl")
    inputs.write_text("".join(json.dumps(entry["witness"]) + "\n" for entry in needed))
    count = 0
    runs = _records("run", path, "--function", function.name, "--inputs", inputs)
    for entry, run in zip(needed, runs, strict=True):
        (operand,) = function.definitions[entry["reg"]].uses
        type, text = function.types[operand], run["values"].get(operand, "")
        lanes = text.strip("<>").split(", ") if "<" in text else [text]
        floats = [
            bits
            for lane in lanes
            if lane.startswith("0x")
            for bits in split(int(lane, 16), type.width, type.lanes)
        ]
        format = function.float_format(operand)
        count += any(format and format.classify(bits) == mir.FPClass.SNAN for bits in floats)
    return count


def _is_finding_of_solver(entry: dict[str, Any]) -> bool:
    return entry.get("reason", "").startswith("the solver proved") and "kept_for_llc" not in entry


def measure(text: str, folder: Path) -> Counter[str]:
    path, module = folder / "lowered.mir", mir.parse(text, corpus.TRIPLE, corpus.CPU)
    path.write_text(text)
    start = time.process_time()
    records = _records("audit", path)
    counts = Counter(ms=round(1000 * (time.process_time() - start)))
    for record in records:
        entries = record["canonicalizes"]
        counts.update(total=len(entries), unquieted=len(record["unquieted"]))
        counts.update("kept" if "kept_for_llc" in each else each["verdict"] for each in entries)
        counts.update("solved" for each in entries if _is_finding_of_solver(each))
        counts.update("repeats" for each in entries if "repeats" in each)
        if needed := [each for each in entries if each["verdict"] == "needed"]:
            counts["confirmed"] += _confirmed(path, module[record["function"]], needed)
    return counts


def lowered_by_llc(sample: corpus.Sample) -> str:
    return corpus.llc("-global-isel", "-stop-after=legalizer", sample.bitcode)


def lowered_by_gisel(sample: corpus.Sample) -> str:
    module = mir.load(sample.mir, corpus.TRIPLE, corpus.CPU)
    for function in module:
        legalizer.legalize(function)
    return str(module)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=_INPUTS)
    only = parser.parse_args().only
    print(f"{'':17}" + "".join(f"{name:>10}" for name in (*_COLUMNS, "decided", "CPU")))
    has_failed = False
    for author, lower in (("llc-22", lowered_by_llc), ("gisel", lowered_by_gisel)):
        for name in [only] if only else _INPUTS:
            build, least_decided = _INPUTS[name]
            with tempfile.TemporaryDirectory() as folder:
                counts = sum((measure(lower(each), Path(folder)) for each in build()), Counter())
            decided = 1 - counts["unknown"] / counts["total"]
            cells = "".join(f"{counts[column]:10}" for column in _COLUMNS)
            print(
                f"{author:7} {name:9}{cells}{decided:10.1%}{counts['ms'] / 1000:8.1f} s", flush=True
            )
            has_failed |= decided < least_decided or counts["confirmed"] < counts["needed"]
            is_faulty = counts["needless"] > counts["solved"] or counts["unquieted"] > 0
            has_failed |= author == "gisel" and is_faulty
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
