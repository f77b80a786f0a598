"""`gisel reduce`: shrinks a function on which one of llc's passes is wrong."""

from __future__ import annotations

import argparse

import attrs

from gisel.cli import checking_llc, options
from gisel.cli.destinations import refuse_overwriting
from gisel.cli.output import open_output
from gisel.llc.judging import Judge
from gisel.llc.listing import Code
from gisel.llc.plans import Request
from gisel.llc.program import Llc
from gisel.llc.reducing import reduce
from gisel.llc.results import Claims, Failure
from gisel.llc.sources import Source
from gisel.llc.steps import steps
from mir import Location, MirError

EXAMPLES = """
gisel reduce big.mir -mtriple=riscv64 --pass legalizer -o report.mir
gisel reduce kernel.ll --function f --pass amdgpu-postlegalizer-combiner
gisel reduce big.mir --facts --llc build/bin/llc
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="IR, bitcode or MIR")
    parser.add_argument("-o", "--output", metavar="OUT", help="default: standard output")
    checking_llc.add_options(parser, "the pass that is wrong")


def run(arguments: argparse.Namespace) -> int:
    refuse_overwriting(arguments.file, arguments.output)
    llc = Llc.find(arguments.llc)
    source = Source.load(arguments.file, options.target_arguments(arguments))
    request = checking_llc.request_for(arguments, llc, source)
    if len(request.passes) != 1:
        raise MirError("name one pass with --pass, or give --facts; `gisel validate` finds which")
    text = _reduced(source, request, checking_llc.judge_for(arguments))
    with open_output(arguments.output) as stream:
        stream.write(text)
    return 0


def _reduced(source: Source, request: Request, judge: Judge) -> str:
    """Of the first function that the pass gets wrong: as it stands, or after the earlier passes."""
    (name,), obstacles, has_checked = request.passes, [], False
    for attempt in [request] if source.ir else [request, attrs.evolve(request, in_pipeline=True)]:
        for step in steps(source, attempt):
            if isinstance(step.after, Failure):
                obstacles.append(step.after.cause)
            if not (step.before and isinstance(step.after, Code | Claims)):
                continue
            try:
                after = step.after.parse() if isinstance(step.after, Code) else step.after
                fault = judge.verdict(step.before.parse(), after).counterexample
            except MirError as error:
                obstacles.append(error.cause)
                continue
            if fault:
                return reduce(request.llc, step.run, step.before, fault, judge)
            has_checked = True
    subject = f"'{request.function}'" if request.function else "any function here"
    cause = f"{name} was not run on {subject}"
    if has_checked:
        cause = f"there is nothing to reduce: {name} was not found wrong on {subject}"
    raise MirError("; ".join([cause, *obstacles[:1]]), Location(source.file))
