"""Holds what we say of a call to OCML to the library's own code, which is interpreted.

Each result must be among the analysis's facts for the call, and among the values that the
interpreter allows the call. Unless the function is listed as flawed, those are the values within
4 ulp of the true one, with C's special cases.

A function of one half gets every operand. The others get every combination of special values, and
some random ones. The special values are also tried in a mode that flushes subnormals.
"""

from __future__ import annotations

import argparse
import collections
import itertools
import random
import re
import time
from collections.abc import Iterator, Sequence

import attrs

import analysis
import mir
from analysis.idioms.calls import returned_by
from benchmarks import corpus
from mir import softfloat
from mir.abi import calls
from mir.environment import DenormalMode, Environment, FPMode
from mir.interpreter import Chooser, Operation, Program, explore
from mir.interpreter.choices import Choice, edge_values
from mir.interpreter.library import operation_of
from mir.interpreter.values import pack, split

Operands = Results = tuple[int, ...]

_FLUSH = DenormalMode.parse("preserve-sign")
MODES = {"ieee": FPMode(), "flush": FPMode(float_denormals=_FLUSH, other_denormals=_FLUSH)}
_POWERS = (0, 1, 2, 3, 11, 25, 150, 1075, 32768, 65536, 2**24 + 1, 2**31 - 1)
_POINTER = 64  # where a second result goes


@attrs.define
class Findings:
    """For one function: how many operands were tried, and an example of each kind of fault."""

    tried: int = 0
    worst_ulps: int = 0
    faults: dict[str, str] = attrs.Factory(dict)
    counts: collections.Counter[str] = attrs.Factory(collections.Counter)

    def add(self, kind: str, operands: Operands, results: Results) -> None:
        self.counts[kind] += 1
        given, got = (", ".join(map(hex, values)) for values in (operands, results))
        self.faults.setdefault(kind, f"{given} gives {got}")


def special_values(type: mir.LLT) -> list[int]:
    """The ends of each class, and where functions have their zeros, poles and limits."""
    format = type.float_format
    if format is None or type.kind == "i":
        numbers = [sign * power for power in _POWERS for sign in (1, -1)]
        return sorted({number % 2**type.width for number in numbers} | {2 ** (type.width - 1)})
    one = softfloat.one(format)
    half_pi, half = softfloat.asin(format, one), one - (1 << format.fraction_bits)
    whole = (2, 3, 5, 10, 89, 128, 150, 710, 1075, 2**format.fraction_bits + 1)
    sizes = [one - 1, one + 1, half - 1, half, half_pi, half_pi + (1 << format.fraction_bits)]
    sizes += [softfloat.from_int(format, number) for number in whole]
    signed = (size | sign for size in sizes for sign in (0, format.sign_bit))
    return [*edge_values(format.width), *signed]


def special_operands(callee: mir.MathFunction) -> list[Operands]:
    if len(callee.operands) == 3:
        return list(itertools.product(edge_values(callee.type.width), repeat=3))
    return list(itertools.product(*map(special_values, callee.operands)))


def random_operands(callee: mir.MathFunction, count: int) -> Iterator[Operands]:
    rng = random.Random(0)

    def draw(type: mir.LLT) -> int:
        format = type.float_format
        if format is None or type.kind == "i":
            return rng.randint(-40, 40) % 2**32
        spread = 4 << format.fraction_bits
        moderate = softfloat.one(format) + rng.randint(-spread, spread)
        return rng.choice([rng.getrandbits(format.width), moderate, moderate | format.sign_bit])

    return (tuple(map(draw, callee.operands)) for _ in range(count))


class _Aiming(Chooser):
    """Takes a wanted value wherever one is on offer, and each in its turn."""

    def __init__(self, wanted: Results) -> None:
        self._wanted = list(wanted)

    def choose(self, choice: Choice) -> int:
        taken = next((value for value in self._wanted if value in choice), None)
        if taken is None:
            return choice.options[0]
        self._wanted.remove(taken)
        return taken


def _allows(operation: Operation, operands: Operands, results: Results) -> bool:
    if operation.evaluate(*operands, chooser=_Aiming(results)) == results:
        return True
    runs = explore(lambda chooser: operation.evaluate(*operands, chooser=chooser), hints=results)
    return results in runs


class Check:
    """One function in one mode. A vector function is judged a lane at a time."""

    def __init__(self, module: mir.Module, callee: mir.MathFunction, mode: str = "ieee") -> None:
        self.callee, self.findings = callee, Findings()
        self._env = Environment(MODES[mode])
        self._program = Program(module[callee.name], module=module)
        self._program.env = attrs.evolve(self._program.env, mode=MODES[mode])
        self._lane = attrs.evolve(callee, type=callee.type.element)
        self._model = operation_of(self._lane, self._env)
        self._true = Operation(callee.operation, self._lane.results, self._lane.operands, self._env)
        self._registers = calls.vgprs(callee.parameters)
        self._returned = calls.vgprs(callee.results)[0]
        self._operand_widths = [type.width for type in callee.operands]
        self._result_widths = [type.width for type in callee.results]

    def run(self, cases: Sequence[Operands], judged: dict[Operands, Results]) -> Findings:
        """`judged` has results that passed for a function with the same claims, and gains more."""
        lanes = self.callee.type.lanes
        for start in range(0, len(cases), lanes):
            batch = [cases[(start + lane) % len(cases)] for lane in range(lanes)]
            for operands, results in zip(batch, self._call(batch), strict=True):
                self.findings.tried += 1
                if judged.get(operands) != results and self._judge(operands, results):
                    judged[operands] = results
        return self.findings

    def _call(self, batch: Sequence[Operands]) -> list[Results]:
        """For each lane, what the function returns and what it stores."""
        columns = zip(zip(*batch, strict=True), self._operand_widths, strict=True)
        values = [pack(column, width)[0] for column, width in columns]
        inputs = {
            name: value >> 32 * word & 0xFFFFFFFF
            for value, names in zip([*values, _POINTER], self._registers, strict=False)
            for word, name in enumerate(names)
        }
        run = self._program.run(inputs)
        stored = [name for name in run.results if name.endswith(f"+{_POINTER:#x}]")]
        results = []
        for names, width in zip((self._returned, stored), self._result_widths, strict=False):
            words = [pack(run.results[name], run.lane_width(name)) for name in names]
            if any(poison for _, poison in words):
                raise SystemExit(f"{self.callee.name} gives poison for {batch}")
            bits = sum(word << 32 * index for index, (word, _) in enumerate(words))
            results.append(split(bits, width, len(batch)))
        return list(zip(*results, strict=True))

    def _judge(self, operands: Operands, results: Results) -> bool:
        callee, findings, format = self._lane, self.findings, self._true.format
        constants = (
            analysis.Lanes.splat(analysis.Fact.constant(type.width, value, type.float_format), 1)
            for type, value in zip(callee.operands, operands, strict=True)
        )
        faults = []
        if results[0] not in returned_by(callee, self._env, *constants).common:
            faults.append("analysis")
        true = self._true.evaluate(*operands)
        if results != true and not _allows(self._model, operands, results):
            faults.append("interpreter")
        if not (softfloat.is_nan(format, true[0]) or softfloat.is_nan(format, results[0])):
            error = abs(softfloat.rank(format, true[0]) - softfloat.rank(format, results[0]))
            findings.worst_ulps = max(findings.worst_ulps, error)
        for kind in faults:
            findings.add(kind, operands, results)
        return not faults


def with_saturating_conversions(text: str) -> str:
    """AMD's code counts on the hardware's conversions, which saturate where LLVM's give poison."""
    return re.sub(r"\bG_FPTO[SU]I\b", r"\g<0>_SAT", text)


def load_ocml() -> mir.Module:
    text = with_saturating_conversions(corpus.ocml().mir.read_text())
    return mir.parse(text, triple=corpus.TRIPLE, cpu=corpus.CPU)


def check_all(
    module: mir.Module, pattern: str, stride: int, count: int, most: int | None = None
) -> Iterator[tuple[mir.MathFunction, str, Findings]]:
    """Of all halves, every `stride`th is tried; and of the special operands, at `most` so many."""
    library = mir.math_library("amdgcn")
    judged: dict[object, dict[Operands, Results]] = {}
    for callee in library:
        if not re.search(pattern, callee.name):
            continue
        for mode in MODES:
            cases = special_operands(callee)
            if most is not None and len(cases) > most:
                cases = random.Random(callee.operation).sample(cases, most)
            if mode == "ieee" and callee.type.width == 16 and len(callee.operands) == 1:
                cases = list(dict.fromkeys([*cases, *((x,) for x in range(0, 1 << 16, stride))]))
                random.Random(0).shuffle(cases)  # so that either lane of a pair sees every class
            elif mode == "ieee":
                cases += random_operands(callee, count)
            claims = callee.operation, callee.type.width, callee.flaw, mode
            judged = {key: known for key, known in judged.items() if key[0] == callee.operation}
            yield (
                callee,
                mode,
                Check(module, callee, mode).run(cases, judged.setdefault(claims, {})),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of the functions' names")
    parser.add_argument("--stride", type=int, default=1, help="try every Nth half")
    parser.add_argument("--random", type=int, default=2000, help="operands for the other functions")
    arguments = parser.parse_args()
    tried = faults = 0
    checks = check_all(load_ocml(), arguments.pattern, arguments.stride, arguments.random)
    for callee, mode, findings in checks:
        tried, faults = tried + findings.tried, faults + findings.counts.total()
        print(f"{callee.name}, {mode}: {findings.tried:,} tried, worst {findings.worst_ulps} ulp")
        for kind, example in findings.faults.items():
            print(f"  the {kind} is wrong on {findings.counts[kind]:,}: {example}", flush=True)
    print(f"{tried:,} results, {faults:,} contradictions, {time.process_time():.0f} s of CPU")
    raise SystemExit(faults > 0)


if __name__ == "__main__":
    main()
