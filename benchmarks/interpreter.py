"""Holds the interpreter to two things that we did not write: AArch64 under qemu, and OCML.

AMD's library is interpreted, before and after llc legalizes it, and compared with the correctly
rounded function. An error of a few units in the last place means that every opcode on the way,
the division steps and trig.preop among them, was read as AMD meant it.
"""

from __future__ import annotations

import argparse
import collections
import random
import tempfile
import time

import mir
from benchmarks import corpus
from mir import interpreter, softfloat
from tests.native_functions import compare

_UNARY = "sqrt rsqrt exp exp2 exp10 log log2 log10 sin cos tan asin acos atan sinh cosh tanh"
_ARITIES = dict.fromkeys(_UNARY.split(), 1) | dict.fromkeys(
    ("pow", "atan2", "fmod", "remainder"), 2
)
_BATCH = 100


def _operand(format: mir.FloatFormat, rng: random.Random) -> int:
    spread = 4 << format.fraction_bits
    moderate = softfloat.one(format) + rng.randint(-spread, spread)
    return rng.choice([rng.getrandbits(format.width), moderate, moderate | format.sign_bit])


def _call(program: interpreter.Program, format: mir.FloatFormat, operands: list[int]) -> int:
    shifts = range(0, format.width, 32)
    words = [bits >> shift & 0xFFFFFFFF for bits in operands for shift in shifts]
    results = program.run({f"$vgpr{n}": word for n, word in enumerate(words)}).results
    return sum(results[f"$vgpr{n}"] << shift for n, shift in enumerate(shifts))


def worst_error(function: mir.Function, name: str, format: mir.FloatFormat, runs: int) -> int:
    """In units in the last place."""
    program, rng, worst = interpreter.Program(function), random.Random(0), 0
    for _ in range(runs):
        operands = [_operand(format, rng) for _ in range(_ARITIES[name])]
        pair = getattr(softfloat, name)(format, *operands), _call(program, format, operands)
        if not all(softfloat.is_nan(format, bits) for bits in pair):
            worst = max(
                worst, abs(softfloat.rank(format, pair[0]) - softfloat.rank(format, pair[1]))
            )
    return worst


def against_ocml(runs: int) -> None:
    source = corpus.ocml().mir
    texts = {"generic": source.read_text(), "legalized": corpus.llc("-run-pass=legalizer", source)}
    for stage, text in texts.items():
        module = mir.parse(text)
        for format in (mir.FLOAT, mir.DOUBLE):
            errors = {
                name: worst_error(module[f"__ocml_{name}_f{format.width}"], name, format, runs)
                for name in _ARITIES
            }
            listed = " ".join(f"{name} {error}" for name, error in errors.items())
            print(f"OCML, {stage}, {format.name}, worst ulp in {runs} runs: {listed}")


def against_qemu(functions: int) -> None:
    verdicts: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as directory:
        for seed, start in enumerate(range(0, functions, _BATCH)):
            verdicts += compare(seed, min(_BATCH, functions - start), 30, directory)[0]
    listed = ", ".join(
        f"{verdicts[name]:,} {name}" for name in (*sorted(set(verdicts) - {"wrong"}), "wrong")
    )
    print(f"qemu, {functions:,} functions, {verdicts.total():,} runs: {listed}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--functions", type=int, default=1000, help="to run under qemu")
    parser.add_argument("--runs", type=int, default=200, help="of each OCML function")
    arguments = parser.parse_args()
    against_qemu(arguments.functions)
    against_ocml(arguments.runs)
    print(f"{time.process_time():.0f} s of CPU in this process")


if __name__ == "__main__":
    main()
