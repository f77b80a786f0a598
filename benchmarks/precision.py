"""Compares our known bits and sign bits with llc-22's, value by value.

    python -m benchmarks.precision ocml.mir llvm/test/CodeGen/AMDGPU/GlobalISel

Each argument, a file or a folder of them, is a row. Wherever llc knows something that we do not,
the interpreter looks for an execution that contradicts it. The status is 1 if it finds none, or
if it contradicts us.
"""

import argparse
import collections
import contextlib
import sys
from pathlib import Path

import attrs

import analysis
import mir
from benchmarks import corpus
from gisel.llc.known_bits import Claim, check_claims, read_claims
from gisel.llc.passes import KNOWN_BITS
from gisel.llc.plans import Request
from gisel.llc.program import Llc
from gisel.llc.results import Claims
from gisel.llc.sources import Source
from gisel.llc.steps import steps

RUNS = 200


def is_float(function, register):
    """Whether a floating-point operation makes or reads the value, and it is no constant."""
    source = function.definition(register)
    if not function.float_format(register) or source is None or "CONSTANT" in source.opcode:
        return False
    for instruction in (source, *function.users(register)):
        signature = mir.opcodes.SIGNATURES.get(instruction.operation)
        if signature and instruction is source:
            slots, registers = signature.results, instruction.defs
        elif signature:
            slots = [slot for slot in signature.operands if slot not in mir.opcodes.IMMEDIATE_SLOTS]
            registers = instruction.uses
        else:
            continue
        if {("F", register), ("G", register)} & set(zip(slots, registers, strict=False)):
            return True
    return False


def compare(function, claims, counts, report):
    facts = analysis.analyze(function)
    for register, claim in claims.items():
        ours, source = facts.fact(register), function.definitions.get(register)
        counts["values"] += 1
        if is_float(function, register):
            counts["FP values"] += 1
            counts["never NaN"] += ours.never_nan
            counts["never sNaN"] += ours.never_snan
        if ours.is_bottom:
            counts["poison or never reached"] += 1
            continue
        if source is None or source.opcode not in ("G_CONSTANT", "G_FCONSTANT"):
            counts["bits, llc"] += claim.bits.known.bit_count()
            counts["bits, gisel"] += ours.bits.known.bit_count()
        if claim.follows_from(ours):
            counts["ahead"] += (ours.bits, ours.sign_bits) != claim
            continue
        verdict, witness = judge(function, register, claim, Claim(ours.bits, ours.sign_bits))
        counts[verdict] += 1
        report(
            f"{verdict}: {function.name}: {source}\n"
            f"  llc {claim.bits} {claim.sign_bits}, gisel {ours.bits} {ours.sign_bits}{witness}"
        )


def judge(function, register, theirs, ours):
    """Who is wrong where llc claims more, if a run shows that."""
    for verdict, claim in (("gisel wrong", ours), ("llc wrong", theirs)):
        with contextlib.suppress(mir.MirError):  # it is not in SSA form, or cannot be run
            checked = check_claims(function, {register: claim}, runs=RUNS, timeout=0)
            if checked.counterexample:
                return verdict, f"; it can be {checked.counterexample.value}"
    return "llc contradicts itself" if theirs.bits.is_bottom else "behind", ""


def measure(root, arguments):
    counts, request = collections.Counter(), Request(Llc.find(), (KNOWN_BITS,))
    given = mir.Target(arguments.mtriple or "", arguments.mcpu or "").as_arguments()
    for path in sorted(root.rglob("*.mir")) if root.is_dir() else [root]:

        def report(message, path=path):
            if arguments.verbose:
                print(f"{path.name}: {message}")

        try:
            source = Source.load(str(path), given)
            for step in steps(attrs.evolve(source, lines=source.lines[:1]), request):
                if isinstance(step.after, Claims):
                    function = step.before.parse()
                    compare(function, read_claims(function, step.after.printed), counts, report)
                else:
                    counts["functions that llc fails on"] += 1
            counts["files"] += 1
        except mir.MirError:
            counts["files that gisel refuses"] += 1
    return counts


def summarize(root, counts):
    print(f"{root}:")
    always = [
        "files",
        "values",
        "ahead",
        "behind",
        "llc wrong",
        "gisel wrong",
        "bits, llc",
        "bits, gisel",
    ]
    for name in always + sorted(set(counts) - set(always)):
        note = ""
        if name == "bits, gisel":
            ratio = counts[name] / max(counts["bits, llc"], 1)
            note = f"  ({ratio:.2f} times llc's, outside constants)"
        elif name.startswith("never"):
            note = f"  ({counts[name] / counts['FP values']:.1%} of FP values)"
        print(f"  {name:<38}{counts[name]:>10,}{note}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    parser.add_argument("-mtriple")
    parser.add_argument("-mcpu")
    parser.add_argument("--verbose", action="store_true", help="list each disputed value")
    arguments = parser.parse_args()
    failures = 0
    for root in arguments.paths or [corpus.ocml().mir, corpus.darktable()[0].mir.parent]:
        counts = measure(root, arguments)
        summarize(root, counts)
        failures += counts["behind"] + counts["gisel wrong"]
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
