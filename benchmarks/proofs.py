"""Verifies what our legalizer, or one of llc's passes, makes of darktable's kernels.

python -m benchmarks.proofs [--pass NAME | --combine] [--timeout SECONDS] [--runs N] [PROGRAM]...

Times are CPU seconds for all of `verify_function`, testing included. For our legalizer the exit
status is 1 if any function is wrong or not checked, the median is over 2 s, or, without the
combiner, less than 80% is proved.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator

import legalizer
import mir
from benchmarks import corpus
from gisel.verify import verify_function
from legalizer import passes

_PROVED, _MEDIAN = 0.8, 2.0


def _modules(
    sample: corpus.Sample, llc_pass: str | None, combine: bool
) -> tuple[mir.Module, mir.Module]:
    def parse(text: str) -> mir.Module:
        return mir.parse(text, triple=corpus.TRIPLE, cpu=corpus.CPU)

    if llc_pass:
        stops = (f"-stop-{when}={llc_pass}" for when in ("before", "after"))
        first, second = (corpus.llc("-global-isel", stop, sample.bitcode) for stop in stops)
        return parse(first), parse(second)
    before, after = (parse(sample.mir.read_text()) for _ in range(2))
    for function in after:
        legalizer.legalize(function, passes=passes.COMBINING if combine else passes.STANDARD)
    return before, after


def _verdicts(arguments: argparse.Namespace) -> Iterator[tuple[str, bool, float]]:
    """For each function: its verdict, whether its code has changed, and the time taken."""
    for sample in [corpus.ocml()] if arguments.programs == ["ocml"] else corpus.darktable():
        if arguments.programs and sample.name not in arguments.programs:
            continue
        modules = _modules(sample, arguments.llc_pass, arguments.combine)
        for before, after in list(zip(*modules, strict=True))[:: arguments.every]:
            start = time.process_time()
            try:
                found = verify_function(
                    before, after, timeout=arguments.timeout, runs=arguments.runs, modules=modules
                )
                verdict, detail = found.method.value, found.detail
            except mir.MirError as error:
                verdict, detail = "not checked", error.cause
            seconds = time.process_time() - start
            if verdict != "proved":
                print(
                    f"{sample.name} {before.name}: {verdict} {detail} ({seconds:.1f} s)", flush=True
                )
            yield (
                verdict,
                [*map(str, before.instructions())] != [*map(str, after.instructions())],
                seconds,
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "programs", nargs="*", help="such as `basic`, or `ocml`; by default all of darktable"
    )
    parser.add_argument("--pass", dest="llc_pass", help="such as `legalizer`")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth function")
    parser.add_argument("--timeout", type=float, default=10)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--combine", action="store_true", help="legalize with the combiner")
    arguments = parser.parse_args()
    results = list(_verdicts(arguments))
    for title, rows in (("all", results), ("changed", [row for row in results if row[1]])):
        if times := [seconds for _, _, seconds in rows]:
            counts = Counter(verdict for verdict, _, _ in rows).most_common()
            tally = ", ".join(f"{count} {verdict}" for verdict, count in counts)
            print(
                f"{title}: {len(rows)} functions, {tally};",
                f"median {statistics.median(times):.2f} s, longest {max(times):.1f} s,",
                f"{sum(times):.0f} s in all",
            )
    verdicts = [verdict for verdict, _, _ in results]
    is_met = (
        (arguments.combine or verdicts.count("proved") >= _PROVED * len(verdicts))
        and not {"wrong", "not checked"}.intersection(verdicts)
        and statistics.median(seconds for _, _, seconds in results) <= _MEDIAN
    )
    return 0 if is_met or arguments.llc_pass else 1


if __name__ == "__main__":
    sys.exit(main())
