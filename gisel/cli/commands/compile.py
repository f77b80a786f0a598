"""`gisel compile`: llc up to its legalizer, then gisel, then the rest of llc."""

from __future__ import annotations

import argparse

import attrs

import legalizer
from gisel.cli import options
from gisel.cli.destinations import refuse_overwriting
from gisel.cli.output import open_output, report, say
from gisel.cli.remarks import overridden_cpu
from gisel.cli.rewrite import add_math_option
from gisel.llc.compiling import FALL_BACK, Build
from gisel.llc.program import Llc
from legalizer import passes
from mir import MirError
from mir.internal import KEEP_BYTES, printable

EXAMPLES = """
gisel compile kernel.ll -o kernel.s
gisel compile kernel.bc -mcpu=gfx900 -O3 -o kernel.o
gisel compile f.mir -mtriple=aarch64 --no-combine --llc build/bin/llc
"""
# Those of llc's flags that mean nothing to us, and are handed to both of its runs.
_HANDED_ON = {
    "relocation-model": ("static", "pic", "dynamic-no-pic"),
    "code-model": ("tiny", "small", "kernel", "medium", "large"),
    "float-abi": ("default", "soft", "hard"),
    "global-isel-abort": ("0", "1", "2"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="IR, bitcode or MIR, or - for standard input")
    parser.add_argument(
        "-o",
        dest="output",
        metavar="OUT",
        help="an object if it ends in .o, or else assembly (default: standard output)",
    )
    parser.add_argument("--no-combine", action="store_true", help="only legalize")
    parser.add_argument(
        "--stats", action="store_true", help="say on standard error what was done and saved"
    )
    add_build_options(parser)
    group = parser.add_argument_group("llc's other flags")
    group.add_argument("-filetype", "--filetype", choices=("asm", "obj"), help="default: by OUT")
    for name, values in _HANDED_ON.items():
        group.add_argument(f"-{name}", f"--{name}", dest=name, choices=values)
    group.add_argument("-verify-machineinstrs", "--verify-machineinstrs", action="store_true")


def add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-O", dest="level", type=int, choices=range(4), default=2, help="llc's level (default: 2)"
    )
    parser.add_argument("--llc", metavar="PATH", help="default: llc-22, then llc, from PATH")
    add_math_option(parser)


def run(arguments: argparse.Namespace) -> int:
    file, output = arguments.file, arguments.output or "-"
    refuse_overwriting(file, output)
    chosen = vars(arguments)
    flags = [f"-O{arguments.level}", *(f"-{n}={chosen[n]}" for n in _HANDED_ON if chosen[n])]
    if arguments.verify_machineinstrs:
        flags.append("-verify-machineinstrs")
    build = Build.of(file, options.target_arguments(arguments), Llc.find(arguments.llc), flags)
    if build.source.ir and not chosen["global-isel-abort"]:  # the IR in MIR may be a mere stub
        build = attrs.evolve(build, flags=(*flags, FALL_BACK))

    module = build.parse(build.generic_mir())
    if arguments.cpu and (others := {each.target.cpu for each in module} - {arguments.cpu}):
        report(*overridden_cpu(min(others), file))
    for function in module if arguments.function is None else [module[arguments.function]]:
        done = legalizer.legalize(
            function,
            math=arguments.math,
            passes=passes.STANDARD if arguments.no_combine else passes.COMBINING,
            **options.assumptions(arguments),
        )
        if arguments.stats:
            say("\n".join(map(printable, str(done).split("\n"))))

    filetype = arguments.filetype or ("obj" if output.endswith(".o") else "asm")
    code, warnings = build.finish(module, f"-filetype={filetype}")
    say(warnings.decode(errors="replace"), end="")
    with open_output(output) as stream:
        if filetype == "asm":
            stream.write(code.decode(errors=KEEP_BYTES))
        elif stream.isatty() or not hasattr(stream, "buffer"):  # a fixture's pipes carry text
            raise MirError("an object is not text: give -o OUT")
        else:
            stream.buffer.write(code)
    return 0
