"""Legalizes functions for one machine, and holds the result to everything that can judge it."""

from __future__ import annotations

import collections
import contextlib
from pathlib import Path

import attrs

import gisel
import legalizer
import mir
from benchmarks.integers.functions import RESULTS, random_function, random_inputs
from benchmarks.integers.machines import Machine, sizes_in
from gisel.llc.program import LlcError
from mir import interpreter
from mir.internal import SIGNATURES

_INPUTS = 12  # for each function under qemu
_COMBINER = "-run-pass=riscv-prelegalizer-combiner"
_PATIENCE = 5  # seconds for llc on one function


@attrs.define
class Tally:
    counts: collections.Counter[str] = attrs.Factory(collections.Counter)
    findings: list[str] = attrs.Factory(list)
    unsettled: list[str] = attrs.Factory(list)  # why `verify` has no verdict
    sizes: dict[str, tuple[int, int]] = attrs.Factory(dict)  # ours and llc's, where both finish


def check_random(
    machine: Machine, seeds: range, tally: Tally, *, runs: int = 30, timeout: float = 0
) -> None:
    """Instructions are counted on even seeds, where both legalizers start after llc's combiner.

    On odd seeds we take the function as it was drawn, with all that the combiner would remove.
    """
    legal, calls, expected, theirs = [], [], [], {}
    for seed in seeds:
        text = random_function(seed, machine.xlen)
        if seed % 2 == 0:
            tally.counts["counted"] += 1
            with contextlib.suppress(LlcError):  # llc crashes on some, or never ends
                text = machine.llc(text, _COMBINER, timeout=_PATIENCE)[0]
                theirs |= machine.finish(text, timeout=_PATIENCE)[1]
        (before,) = machine.parse(text)
        tally.counts["functions"] += 1
        after = _legalized(before, tally)
        if after is None:
            continue
        legal.append(str(after))
        verdict = gisel.verify_function(before, after, runs=runs, timeout=timeout)
        tally.counts[verdict.method.value] += 1
        if verdict.counterexample:
            tally.findings.append(f"{before.name}: {verdict}: {verdict.counterexample.cause}")
        elif verdict.method.value == "inconclusive":
            tally.unsettled.append(f"{before.name}: {verdict}")
        for inputs in random_inputs(seed, machine.xlen, _INPUTS):
            execution = interpreter.run(before, inputs)
            if execution.ending is interpreter.Ending.RETURNED:
                calls.append((before.name, inputs))
                expected.append({each: execution.results[each] for each in RESULTS})
    assembly, ours = machine.finish("".join(legal), "-verify-machineinstrs")
    tally.findings += [f"{name}: llc cannot finish it" for name in sizes_in(assembly).keys() - ours]
    _compare_runs(machine, assembly, calls, expected, tally)
    tally.sizes |= {name: (ours[name], size) for name, size in theirs.items() if name in ours}


def check_program(machine: Machine, source: Path, flags: list[str], tally: Tally) -> None:
    """A C file whose `entry` takes and returns a number. SelectionDAG's code says what is right."""
    # A resumed llc crashes when it merges the slots of variables that have no names.
    ir = machine.clang(
        "-O2", "-S", "-emit-llvm", "-fno-discard-value-names", *flags, source, "-o", "-"
    )
    calls = [("entry", inputs) for inputs in random_inputs(0, machine.xlen, 4 * _INPUTS)]
    right = machine.run(machine.llc(ir, language="ir")[0], calls)
    stop = ["-global-isel", "-global-isel-abort=2", "-stop-before=legalizer"]
    text = machine.llc(ir, *stop, language="ir")[0]
    module = machine.parse(text)
    for function in module:
        tally.counts["functions"] += 1
        if legalizer.legalize(function).skipped:
            tally.counts["that llc could not translate"] += 1
        elif illegal := illegal_types(function):
            tally.findings.append(f"{function.name}: {illegal}")
    assembly, ours = machine.finish(str(module), "-verify-machineinstrs")
    try:
        theirs = machine.finish(text)[1]
    except LlcError:  # its selector crashes on some long integers of RV32 with D
        theirs = {}
    tally.counts["finished"] = len(ours)
    tally.findings += [f"{name}: llc cannot finish it" for name in theirs.keys() - ours]
    tally.counts["counted"] = tally.counts["functions"]
    tally.sizes |= {name: (ours[name], size) for name, size in theirs.items() if name in ours}
    _compare_runs(machine, assembly, calls, [{"$x10": each["$x10"]} for each in right], tally)


def illegal_types(function: mir.Function) -> str:
    """The first instruction with a type that is no register's, unless it has to do with a float."""
    xlen, types = function.target.pointer_width(0), function.types
    has_floats = any(
        (each.operation in SIGNATURES and SIGNATURES[each.operation].has_floats)
        or "$f" in str(each)
        for each in function.instructions()
    )
    widths = {xlen, 32, 64} if has_floats else {xlen}
    for each in function.instructions():
        own = [types[register] for register in each.virtuals if register in types]
        if any(type.is_vector or type.width not in widths for type in own):
            return f"an illegal type in {str(each).strip()}"
    return ""


def _legalized(before: mir.Function, tally: Tally) -> mir.Function | None:
    after = before.copy()
    try:
        report = legalizer.legalize(after)
        mir.verify(after)
    except mir.MirError as error:
        tally.findings.append(f"{before.name}: {error.cause}")
        return None
    tally.counts["savings"] += len(report.savings)
    if illegal := illegal_types(after):
        tally.findings.append(f"{before.name}: {illegal}")
    return after


def _compare_runs(
    machine: Machine, assembly: str, calls: list, expected: list, tally: Tally
) -> None:
    wrong = {}
    for (name, inputs), right, got in zip(
        calls, expected, machine.run(assembly, calls), strict=True
    ):
        defined = {register: value for register, value in right.items() if value is not None}
        tally.counts["runs under qemu"] += bool(defined)
        if any(got[register] != value for register, value in defined.items()):
            wrong[name] = f"{name}: gives {got} and not {right} on {inputs}"
    tally.findings += wrong.values()
