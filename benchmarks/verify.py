"""Runs llc's legalizer and combiners, and `verify` on what they make.

    python -m benchmarks.verify tests [DIRECTORY]   LLVM's tests, as their RUN lines say
    python -m benchmarks.verify operations          each operation, on RISC-V, X86, ARM and AArch64

Every function is tested. Without --prove, the solver is asked only where that is inconclusive.
"""

from __future__ import annotations

import argparse
import collections
import json
import re
import sys
import time
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import mir
from benchmarks import operations
from gisel.cli.progress import Progress
from gisel.llc.lit import pass_runs
from gisel.llc.passes import PassRun
from gisel.llc.program import Llc
from gisel.verify import Method, Validation, verify_function
from gisel.verify.record import NOT_CHECKED, Record
from gisel.verify.shape import fingerprint
from mir.opcodes import GENERIC

_WANTED = re.compile("legalizer|combiner")
_BATCH = 64
_PATIENCE = 20  # seconds. On some functions llc never ends.
_COMBINERS = {"riscv": "riscv", "aarch64": "aarch64"}


class Job(NamedTuple):
    name: str
    run: PassRun
    before: str
    after: str | None  # None if llc fails


def _output(run: PassRun, text: str) -> str | None:
    try:
        return run.output(text, Llc("llc-22", _PATIENCE))
    except mir.MirError:
        return None


def test_jobs(paths: Sequence[Path]) -> Iterator[Job]:
    for path in paths:
        text = path.read_text()
        for run in pass_runs(text, str(path)):
            if all(map(_WANTED.search, run.passes)):
                yield Job(str(path), run, text, _output(run, text))


def operation_jobs(texts: Sequence[str], triple: str, features: str) -> Iterator[Job]:
    """llc crashes on some functions, so a batch that fails is halved."""
    passes = ["legalizer"]
    if prefix := _COMBINERS.get(mir.Target(triple).arch):
        passes.insert(0, f"{prefix}-prelegalizer-combiner")
    run = PassRun(tuple(passes), triple, None, features or None)
    before = operations.translated(texts, triple, features)
    before = before and _without_failures(before)
    after = before and _output(run, before)
    if before and after:
        yield Job(f"{triple} {features}".strip(), run, before, _without_failures(after))
    elif len(texts) > 1:
        for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :]):
            yield from operation_jobs(half, triple, features)


def _without_failures(text: str) -> str:
    documents = re.split(r"(?m)^(?=---)", text)
    return "".join(each for each in documents if not re.search(r"failedISel: +true", each))


def _verdict(
    before: mir.Function, after: mir.Function, runs: int, timeouts: Sequence[float]
) -> Validation:
    """Each timeout is tried for as long as the verdict is inconclusive."""
    for timeout in timeouts:
        validation = verify_function(before, after, runs=runs, timeout=timeout)
        if validation.method is not Method.INCONCLUSIVE:
            break
    return validation


def _key(*pair: mir.Function) -> Hashable:
    """Many RUN lines make the same code of a function. Only a target's own operations differ."""
    target, code = pair[0].target, [each for function in pair for each in function.instructions()]
    is_generic = all(each.operation in GENERIC or not each.defs for each in code)
    return *map(fingerprint, pair), target.triple, None if is_generic else target


def records(
    job: Job, runs: int, timeouts: Sequence[float], known: dict[Hashable, Record]
) -> Iterator[Record]:
    """One for each function. `known` has those of the same file so far."""
    assert job.after
    source, lowered = job.run.parse(job.before, job.name), job.run.parse(job.after, job.name)
    # llc makes an empty body for a function that only the IR has.
    for before, after in ((each, lowered[each.name]) for each in source if each.name in lowered):
        key = before.name, _key(before, after)
        if key not in known:
            try:
                validation = _verdict(before, after, runs, timeouts)
                known[key] = Record.of(job.name, before.name, validation, "after.mir")
            except mir.MirError as error:
                known[key] = Record.of_error(job.name, before.name, error)
        yield known[key]


def _jobs(arguments: argparse.Namespace) -> Iterator[Job]:
    if arguments.what == "tests":
        yield from test_jobs(sorted(arguments.directory.rglob("*.mir"))[:: arguments.every])
        return
    for triple, features, types in operations.TARGETS:
        texts = operations.functions(types)[:: arguments.every]
        for start in range(0, len(texts), _BATCH):
            yield from operation_jobs(texts[start : start + _BATCH], triple, features)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=("tests", "operations"))
    parser.add_argument("directory", type=Path, nargs="?", default=Path("../shared/llvm-tests"))
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth only")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--timeout", type=float, default=2)
    parser.add_argument("--log", type=argparse.FileType("w"), help="for every verdict, as JSON")
    parser.add_argument("--prove", action="store_true", help="ask the solver about every function")
    arguments = parser.parse_args()
    timeouts = [arguments.timeout] if arguments.prove else [0, arguments.timeout]
    verdicts, wrong, refused = collections.Counter[str](), collections.Counter[str](), 0
    with Progress(arguments.what) as progress:
        known: dict[Hashable, Record] = {}
        for job in _jobs(arguments):
            known = {key: each for key, each in known.items() if each.file == job.name}
            refused += job.after is None
            for record in records(job, arguments.runs, timeouts, known) if job.after else ():
                verdicts[record.verdict] += 1
                if record.kind:
                    wrong[f"{Path(job.name).name}: {record.kind}"] += 1
                if arguments.log:
                    line = record.as_json() | {"llc": " ".join(job.run.arguments)}
                    print(json.dumps(line), file=arguments.log, flush=True)
                progress.advance()
    total = verdicts.total()
    for name, count in [*sorted(wrong.items()), *verdicts.most_common()]:
        print(f"{count:6,} {count / total:7.2%}  {name}")
    print(
        f"{total:,} functions in {time.process_time():.0f} CPU seconds; llc failed {refused} times"
    )
    undecided = verdicts[NOT_CHECKED] + verdicts[Method.INCONCLUSIVE.value]
    sys.exit(undecided > total * 0.02)


if __name__ == "__main__":
    main()
