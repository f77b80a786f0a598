"""Holds `proved` to the interpreter, on mutants of what the legalizer makes of real functions.

    python -m benchmarks.mutants [kernels|ocml|darktable|random]...
        [--mutants N] [--runs N] [--seed S]

Each mutant goes to the prover alone, with no testing first. One that is proved is then run on many
inputs. The exit status is 1 if any of those differs from the original. An input that the solver
gives as a sure difference is run too, and counted if the interpreter does not confirm it.
"""

from __future__ import annotations

import argparse
import random
import sys
from collections import Counter
from collections.abc import Iterator

import attrs

import legalizer
import mir
from benchmarks import corpus
from benchmarks.mutations import MUTATIONS, mutant
from gisel.testing import check_refines
from gisel.testing.generator import random_function
from gisel.verify.draws import Draws
from gisel.verify.symbolic import prove

_LARGEST = 400  # instructions: in longer functions, most runs would never meet the change
_CORPORA = {
    "kernels": corpus.kernels,
    "ocml": lambda: [corpus.ocml()],
    "darktable": corpus.darktable,
}


@attrs.define
class Tally:
    counts: Counter[tuple[str, str]] = attrs.Factory(Counter)  # by kind of mutation, and column
    false_proofs: list[str] = attrs.Factory(list)
    unconfirmed: list[str] = attrs.Factory(list)

    def total(self, column: str) -> int:
        return sum(count for (_, own), count in self.counts.items() if own == column)


def originals(name: str, chance: random.Random) -> Iterator[mir.Function]:
    while name == "random":
        yield random_function(Draws.seeded(chance.getrandbits(32)), size=8)
    functions = [
        function
        for sample in _CORPORA[name]()
        for function in mir.load(sample.mir, triple=corpus.TRIPLE, cpu=corpus.CPU)
        if sum(1 for _ in function.instructions()) <= _LARGEST
    ]
    while True:
        yield chance.choice(functions)


def try_mutants(name: str, count: int, runs: int, seed: int, timeout: float = 0.5) -> Tally:
    chance, tally = random.Random(f"{name}{seed}"), Tally()
    functions = originals(name, chance)
    while tally.total("mutants") < count:
        before = next(functions)
        after = before.copy()
        try:
            legalizer.legalize(after)
        except mir.MirError:  # a random function may have an operation that its target lacks
            after = before
        if not (made := mutant(after, chance)):
            continue
        changed, kind, line = made
        tally.counts[kind, "mutants"] += 1
        proof = prove(before, changed, timeout=timeout)
        if proof.is_exact:
            tally.counts[kind, "refuted"] += 1
            outcome = check_refines(before, changed, runs=0, inputs=proof.suspects)
            if not (outcome.counterexample or outcome.undecided or outcome.unsettled):
                tally.counts[kind, "unconfirmed"] += 1
                tally.unconfirmed.append(f"{line}: {proof.suspects[0]}\n{before}\n{changed}")
        if proof.obstacle:
            continue
        tally.counts[kind, "proved"] += 1
        outcome = check_refines(before, changed, runs=runs, seed=seed)
        tally.counts[kind, "runs compared"] += outcome.conclusive
        if outcome.counterexample:
            tally.counts[kind, "differ"] += 1
            cause = outcome.counterexample.cause
            tally.false_proofs.append(
                f"{kind} in {before.name}: {line}: {cause}\n{before}\n{changed}"
            )
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=[*_CORPORA, "random"])
    parser.add_argument("--mutants", type=int, default=300, help="for each corpus")
    parser.add_argument("--runs", type=int, default=500, help="for each mutant that is proved")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    columns, status = ("mutants", "proved", "runs compared", "differ", "refuted", "unconfirmed"), 0
    for name in arguments.corpora:
        tally = try_mutants(name, arguments.mutants, arguments.runs, arguments.seed)
        print(f"{name:<12}", *(f"{column:>14}" for column in columns))
        for kind in (mutation.__name__ for mutation in MUTATIONS):
            print(f"  {kind:<10}", *(f"{tally.counts[kind, column]:>14,}" for column in columns))
        print(f"  {'all':<10}", *(f"{tally.total(column):>14,}" for column in columns), flush=True)
        for text in tally.false_proofs:
            print(f"proved, yet it differs: {text}", file=sys.stderr)
            status = 1
        for text in tally.unconfirmed:
            print(f"refuted, yet it does not differ: {text}", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
