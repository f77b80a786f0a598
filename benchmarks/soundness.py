"""The long run: random functions, checked for wrong facts and for miscompiles by the legalizer.

    python -m benchmarks.soundness --count 100000 -j 2
    python -m benchmarks.soundness --count 100000 --facts-only

A seed decides a function, its target and mode, the assumptions and the inputs, so a failure is
repeated by `--start SEED --count 1`. The exit status is 1 if anything failed.
"""

from __future__ import annotations

import argparse
import collections
import functools
import gc
import multiprocessing
import sys
import time
import traceback
from collections.abc import Iterator, Sequence

import attrs

import analysis
import legalizer
import mir
from gisel import testing
from gisel.cli.options import Assumptions, positive
from gisel.testing.generator import drawable_operations
from gisel.testing.shrink import whole_text
from gisel.testing.soundness import FactCheck

_CHUNK = 250
_RELATED = ("G_ADD", "G_SUB", "G_ICMP", "G_FSUB")


@attrs.define
class Tally:
    counts: collections.Counter[str] = attrs.Factory(collections.Counter)
    drawn: collections.Counter[str] = attrs.Factory(collections.Counter)  # by operation
    informative: collections.Counter[str] = attrs.Factory(collections.Counter)  # with some fact
    refusals: collections.Counter[str] = attrs.Factory(collections.Counter)  # by cause
    fired: collections.Counter[str] = attrs.Factory(collections.Counter)  # by combine
    failures: dict[int, str] = attrs.Factory(dict)
    seconds: float = 0

    def add(self, other: Tally) -> None:
        self.counts += other.counts
        self.drawn += other.drawn
        self.informative += other.informative
        self.refusals += other.refusals
        self.fired += other.fired
        self.failures |= other.failures
        self.seconds += other.seconds

    def note(self, kind: str, outcome: testing.Outcome) -> None:
        self.counts.update({f"{kind} runs": outcome.runs, f"{kind} conclusive": outcome.conclusive})


class _Refused(mir.MirError):
    """The target has no lowering for something, which is no fault."""


def check_seed(
    seed: int,
    tally: Tally,
    operations: Sequence[str] | None,
    size: int,
    runs: int,
    facts_only: bool = False,
    combine: bool = False,
) -> None:
    function = testing.seeded_function(seed, operations, size=size)
    assumed: Assumptions = {
        "nan_model": "langref" if seed % 4 == 3 else "hardware",
        "minnum": "either" if seed % 5 == 4 else "libm",
    }
    facts = analysis.analyze(function, **assumed)
    check = FactCheck(facts, seed)
    outcome = check.run(runs)
    if outcome.counterexample:
        testing.assert_sound(function, runs=runs, seed=seed, **assumed)
        raise AssertionError(f"a failure did not repeat: {outcome.counterexample.cause}")
    tally.note("fact", outcome)
    _count_guards(check, facts, tally.counts)
    for instruction in function.instructions():
        tally.drawn[instruction.operation] += 1
        if instruction.writes and _says_something(facts.fact(instruction.writes[0])):
            tally.informative[instruction.operation] += 1
    if facts_only:
        return
    passes = legalizer.passes.COMBINING if combine else legalizer.passes.STANDARD
    math: legalizer.MathMode = "library" if seed % 7 == 6 else "native"

    def legalize(function: mir.Function) -> None:
        try:
            if function.target.arch.startswith("riscv"):  # benchmarks.riscv tries its table
                report = legalizer.combine(function, None if combine else (), **assumed)
            else:
                report = legalizer.legalize(function, math=math, passes=passes, **assumed)
        except mir.MirError as error:
            if not error.cause.startswith("cannot legalize"):
                raise
            raise _Refused(error.cause) from None
        tally.fired.update(step.rule for step in report.combined)
        mir.verify(function)

    lowered = function.copy()
    try:
        legalize(lowered)
    except _Refused as refusal:
        tally.refusals[refusal.cause] += 1
        return
    if lowered.is_edited:
        tally.counts["changed"] += 1
        outcome = testing.check_refines(function, lowered, runs=runs, seed=seed, **assumed)
        if outcome.counterexample:
            testing.assert_refines(function, legalize, runs=runs, seed=seed, **assumed)
            raise AssertionError("a failure did not repeat")
        tally.note("lowering", outcome)


def _count_guards(
    check: FactCheck, facts: analysis.Facts, counts: collections.Counter[str]
) -> None:
    """The facts that were put to the test, and how many of them no rule gives by itself."""
    places = {place for place, _ in check.checked}
    guarded = [place for place in places if place.reader]
    counts["facts"] += len(places)
    counts["guarded"] += len(guarded)
    counts["functions with guarded facts"] += bool(guarded)
    counts["unreached"] += len(check.program.unreached)
    for place in places.difference(guarded):
        source = facts.function.definition(place.register)
        if source and source.is_phi:
            counts["loop phis"] += any(
                number >= source.block.number for _, number in source.incoming
            )
        elif source and source.opcode in _RELATED and (context := facts.context(source)):
            operands = [facts.lanes_at(source, register) for register in source.uses]
            counts["related"] += analysis.transfer(context, *operands)[0] is not place.lanes


def _says_something(fact: analysis.Fact) -> bool:
    return fact.with_taints(False, False) is not analysis.Fact.top(fact.width, fact.format)


def check_seeds(
    seeds: range,
    operations: Sequence[str] | None = None,
    size: int = 5,
    runs: int = 5,
    facts_only: bool = False,
    combine: bool = False,
) -> Tally:
    tally, start = Tally(), time.process_time()
    for seed in seeds:
        tally.counts["functions"] += 1
        try:
            check_seed(seed, tally, operations, size, runs, facts_only, combine)
        except testing.Refuted as failure:
            tally.failures[seed] = str(failure)
        except Exception:
            function = testing.seeded_function(seed, operations, size=size)
            tally.failures[seed] = f"{traceback.format_exc(-4)}\n{whole_text(function)}"
    tally.seconds = time.process_time() - start
    return tally


def _tallies(arguments: argparse.Namespace) -> Iterator[Tally]:
    seeds = range(arguments.start, arguments.start + arguments.count)
    chunks = [seeds[at : at + _CHUNK] for at in range(0, len(seeds), _CHUNK)]
    work = functools.partial(
        check_seeds,
        operations=arguments.operations,
        size=arguments.size,
        runs=arguments.runs,
        facts_only=arguments.facts_only,
        combine=arguments.combine,
    )
    if arguments.jobs == 1:
        yield from map(work, chunks)
    else:
        with multiprocessing.Pool(arguments.jobs) as pool:
            yield from pool.imap(work, chunks)


def _report(tally: Tally, arguments: argparse.Namespace) -> None:
    counts, operations = tally.counts, arguments.operations or drawable_operations()
    if arguments.coverage:
        print(f"{'operation':50} {'drawn':>8} {'with a fact':>12}")
        for name in sorted(operations):
            print(f"{name:50} {tally.drawn[name]:8} {tally.informative[name]:12}")
        for cause, count in tally.refusals.most_common():
            print(f"{count:8} refused: {cause}")
        for name, count in tally.fired.most_common():
            print(f"{count:8} fired: {name}")

    def conclusive(kind: str) -> str:
        return f"{counts[f'{kind} conclusive']:,} of {counts[f'{kind} runs']:,} runs conclusive"

    rarest = min(operations, key=tally.drawn.__getitem__)
    rows = {
        "functions": f"{counts['functions']:,}, with {tally.drawn.total():,} instructions;"
        f" {1000 * tally.seconds / counts['functions']:.1f} ms of CPU each",
        "operations": f"{sum(name in tally.drawn for name in operations)} of {len(operations)}"
        f" drawn, {sum(name in tally.informative for name in operations)} with a fact to test;"
        f" the rarest is {rarest}, {tally.drawn[rarest]} times",
        "facts": f"{counts['facts']:,} put to the test; {conclusive('fact')}",
        "guards": f"{counts['guarded']:,} of those rested on a guard, in"
        f" {counts['functions with guarded facts']:,} functions, and {counts['related']:,} on a"
        f" relation; {counts['loop phis']:,} were of a loop's phi;"
        f" {counts['unreached']:,} blocks were called unreached",
        "legalizer": f"changed {counts['changed']:,} functions and refused"
        f" {tally.refusals.total():,}; {conclusive('lowering')}",
        "failures": len(tally.failures),
    }
    if arguments.facts_only:
        del rows["legalizer"]
    if arguments.combine:
        rows["combines"] = f"{len(tally.fired)} fired, {tally.fired.total():,} times in all"
    for label, row in rows.items():
        print(f"{label:11} {row}")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=positive, default=2000, help="how many functions")
    parser.add_argument("--size", type=positive, default=5, help="the most operations in one")
    parser.add_argument("--runs", type=positive, default=5, help="inputs for each check")
    parser.add_argument("--operations", nargs="+", help="draw only these")
    parser.add_argument("--facts-only", action="store_true", help="leave the legalizer out")
    parser.add_argument("--combine", action="store_true", help="legalize with the combiner")
    parser.add_argument("--coverage", action="store_true", help="list each operation and refusal")
    parser.add_argument("-j", "--jobs", type=positive, default=1)
    arguments = parser.parse_args(argv)
    total = Tally()
    for tally in _tallies(arguments):
        total.add(tally)
        for seed, failure in tally.failures.items():
            print(f"=== seed {seed}: {failure}", flush=True)
    _report(total, arguments)
    return int(bool(total.failures))


if __name__ == "__main__":
    gc.set_threshold(100_000, 20, 100)  # the memos are large, and not worth scanning often
    sys.exit(main())
