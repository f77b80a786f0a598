"""Takes IR functions through llc, gisel and llc again, and compares them with their source.

    python -m benchmarks.pipeline --count 20000
    python -m benchmarks.pipeline --pairs --cpu gfx900

A seed decides a function, its processor and its inputs, so a finding is repeated by
`--start SEED --count 1 --show`. The exit status is 1 if any finding is ours.
"""

from __future__ import annotations

import argparse
import collections
import gc
import os
import shlex
import sys
from collections.abc import Iterator

from benchmarks.pipeline.checking import Tally, check
from benchmarks.pipeline.ir import Sample
from benchmarks.pipeline.machines import MACHINES, Machine
from benchmarks.pipeline.samples import PAIRS, pair_sample, random_sample
from gisel.cli.options import positive

_BATCH, _COUNT = 200, 1000


def batches(arguments: argparse.Namespace) -> Iterator[tuple[Machine, list[Sample]]]:
    """The processors take turns at the seeds."""
    machines = [MACHINES[cpu] for cpu in arguments.cpu or MACHINES]
    make, count = (pair_sample, len(PAIRS)) if arguments.pairs else (random_sample, _COUNT)
    seeds = range(arguments.start, arguments.start + (arguments.count or count))
    if arguments.pairs:
        seeds = range(seeds.start, min(seeds.stop, len(PAIRS)))
    for turn, machine in enumerate(machines):
        share = [seed for seed in seeds if seed % len(machines) == turn]
        for start in range(0, len(share), _BATCH):
            yield machine, [make(seed, machine) for seed in share[start : start + _BATCH]]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--count", type=positive, help=f"default: {_COUNT}, or all the pairs")
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument(
        "--pairs", action="store_true", help="every pair of minimum and maximum instead"
    )
    parser.add_argument("--cpu", action="append", choices=MACHINES, help="default: all")
    parser.add_argument(
        "--gisel",
        type=shlex.split,
        default=["legalize"],
        metavar="'COMMAND FLAGS'",
        help="what gisel is to do between the two runs of llc (default: legalize)",
    )
    parser.add_argument("--minnum", choices=("libm", "either"), default="libm")
    parser.add_argument(
        "--show", action="store_true", help="print llc's own faults too, and the IR"
    )
    arguments = parser.parse_args()

    total = Tally()
    for machine, samples in batches(arguments):
        tally = check(machine, samples, command=arguments.gisel, minnum=arguments.minnum)
        for finding in tally.findings:
            if arguments.show:
                print(finding, finding.sample.text, sep="\n", flush=True)
            elif finding.is_ours:
                print(finding, flush=True)
        total.add(tally)
        gc.collect()
    for title, count in total.counts.items():
        print(f"{count:8} {title}")
    kinds = collections.Counter((finding.is_ours, finding.kind) for finding in total.findings)
    for is_ours, whose in ((True, "ours"), (False, "llc's own")):
        found = ", ".join(
            f"{kinds[is_ours, kind]} {kind}" for kind in ("value", "poison", "failure")
        )
        print(f"{whose}: {found}")
    print(f"{sum(os.times()[:4]):.0f} s of CPU")
    return int(any(finding.is_ours for finding in total.findings))


if __name__ == "__main__":
    sys.exit(main())
