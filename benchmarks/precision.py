"""Compares our known bits and sign bits with llc-22's, value by value.

    python -m benchmarks.precision ocml.mir llvm/test/CodeGen/AMDGPU/GlobalISel

Each argument, a file or a folder of them, is a row. Wherever llc knows something that we do not,
the interpreter looks for an execution that contradicts it. The status is 1 if it finds none, or
if it contradicts us.
"""

import argparse
import collections
import hashlib
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import analysis
import mir
from analysis import Fact
from benchmarks import corpus
from mir import interpreter

PRINTED = re.compile(r"name: @(.*)|  (%[^:\s]+):\S+ KnownBits:([01?!]*) SignBits:(\d+)")
RUNS = 200


def ask_llc(path, target):
    """The file as llc prints it, since llc renumbers registers, and llc's facts about that."""
    flags = [
        f"-mtriple={target.triple}",
        f"-mcpu={target.cpu}",
        f"-mattr={','.join(target.features)}",
    ]
    command = ["llc-22", *flags, "-passes=print<gisel-value-tracking>", str(path), "-o", "-"]
    with tempfile.TemporaryFile("w+") as facts:  # llc writes these unbuffered, which slows a pipe
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=facts, text=True, timeout=600)
        facts.seek(0)
        return [done.stdout, facts.read()] if done.returncode == 0 else None


def cached(folder, path, target):
    if folder is None:
        return ask_llc(path, target)
    entry = folder / hashlib.sha256(path.read_bytes() + repr(target).encode()).hexdigest()
    if not entry.exists():
        folder.mkdir(parents=True, exist_ok=True)
        entry.write_text(json.dumps(ask_llc(path, target)))
    return json.loads(entry.read_text())


def with_ranges(printed, module):
    """llc drops a !range that only the MIR refers to, so each is written back in place."""

    def restore(document):
        code = module[document[1]].instructions() if "!range" in document[0] else ()
        ranges = (memory.range for each in code for memory in each.memory if memory.range)
        reference = r"(?<=!range )(!\d+|<0x\w+>)"
        return re.sub(reference, lambda _: module.ir.metadata(next(ranges)), document[0])

    # By name, since llc prints functions in the order of the IR.
    return re.sub(r"(?ms)^name: +'?([^\n]*?)'?$.*?^\.\.\.$", restore, printed)


def claims_of(printed):
    """For each function's name, llc's bits and sign bits for each register."""
    claims, name = collections.defaultdict(dict), None
    for match in filter(None, map(PRINTED.match, printed.splitlines())):
        if match[1]:
            name = match[1]
        else:
            claims[name][match[2]] = analysis.KnownBits.parse(match[3]), int(match[4])
    return claims


def observed(function, registers):
    """The values that the registers take, apart from poison, on random inputs."""
    generator, seen = random.Random(0), collections.defaultdict(set)

    def supply(name, width):
        wide, small = generator.getrandbits(width), generator.getrandbits(min(width, 5))
        return generator.choice([0, 1, (1 << width) - 1, small, wide, wide])

    def observe(instruction, register, value):
        if register in registers:
            seen[register].update(value if isinstance(value, tuple) else [value])
            seen[register].discard(None)

    program = interpreter.Program(function)
    for run in range(RUNS):
        try:
            chooser = interpreter.RandomChooser(run)
            program.run({}, chooser=chooser, observer=observe, supply=supply, step_limit=10_000)
        except mir.MirError:  # the values up to an opcode that it cannot run still count
            continue
    return seen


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
    facts, disputed = analysis.analyze(function), {}
    for register, (bits, sign_bits) in claims.items():
        if register not in function.types:
            continue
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
            counts["bits, llc"] += bits.known.bit_count()
            counts["bits, gisel"] += ours.bits.known.bit_count()
        if bits.zero & ~ours.bits.zero or bits.one & ~ours.bits.one or sign_bits > ours.sign_bits:
            disputed[register] = bits, sign_bits
        else:
            counts["ahead"] += (ours.bits, ours.sign_bits) != (bits, sign_bits)

    seen = observed(function, disputed) if disputed and not function.ssa_faults else {}
    for register, (bits, sign_bits) in disputed.items():
        ours, values = facts.fact(register), sorted(seen.get(register, ()))
        verdict, witness = "behind", ""
        if bits.is_bottom:
            verdict = "llc contradicts itself"
        for name, fact in (
            ("llc wrong", Fact.of(bits, sign_bits=sign_bits)),
            ("gisel wrong", ours),
        ):
            if outside := [value for value in values if value not in fact]:
                verdict, witness = name, f"; it can be {outside[0]:#x}"
        counts[verdict] += 1
        report(
            f"{verdict}: {function.name}: {function.definitions.get(register)}\n"
            f"  llc {bits} {sign_bits}, gisel {ours.bits} {ours.sign_bits}{witness}"
        )


def measure(root, arguments):
    counts = collections.Counter()
    for path in sorted(root.rglob("*.mir")) if root.is_dir() else [root]:
        try:
            module = mir.load(path, arguments.mtriple, arguments.mcpu)
        except mir.MirError:
            counts["files that gisel refuses"] += 1
            continue
        target = module.target
        answer = cached(arguments.cache, path, target)
        if answer is None:
            counts["files that llc refuses or crashes on"] += 1
            continue
        counts["files"] += 1
        claims = claims_of(answer[1])

        def report(message, path=path):
            if arguments.verbose:
                print(f"{path.name}: {message}")

        features = ",".join(target.features)
        for function in mir.parse(
            with_ranges(answer[0], module), target.triple, target.cpu or None, features=features
        ):
            compare(function, claims[function.name], counts, report)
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
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keep llc's answers here")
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
