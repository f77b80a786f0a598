"""Runs finished code: a GPU's in the interpreter, and AArch64's under qemu."""

from __future__ import annotations

import functools
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence

import mir
from benchmarks.pipeline.compiling import GIVEN_UP, Compiled
from benchmarks.pipeline.ir import Sample, Type
from benchmarks.pipeline.machines import Machine
from mir.interpreter import Choice, Chooser, Execution, Program
from tests import qemu

Inputs = Sequence[Mapping[str, int]]
Runs = list[Execution] | str  # one for each input, or else why there are none

NOT_RUN = "not interpreted"  # llc has selected an instruction early, which is no fault

_STEP_LIMIT = 20_000
_NUMBER_FORMS = {"G_FMINNUM_IEEE": "G_FMINIMUMNUM", "G_FMAXNUM_IEEE": "G_FMAXIMUMNUM"}
_CHOOSES_AN_OPERAND = re.compile(r"G_(AMDGPU_)?F(MIN|MAX|MED3)")


def run_all(
    machine: Machine, compiled: Compiled, inputs: Mapping[str, Inputs], *, keeps_flags: bool = True
) -> Iterator[tuple[str, Runs]]:
    """Each function's name and runs. Without its flags, code on a GPU makes no poison of NaNs."""
    yield from ((name, why) for name, why in compiled.failures.items() if name in inputs)
    for text, samples in compiled.modules:
        given_up = re.findall(rf"{GIVEN_UP}(\w+)", text)
        yield from ((name, "GlobalISel gives up") for name in given_up if name in inputs)
        wanted = {
            each.name: each for each in samples if each.name in inputs and each.name not in given_up
        }
        if machine.is_gpu:
            for function in mir.parse(text, machine.triple, machine.cpu):
                if function.name in wanted:
                    given = inputs[function.name]
                    yield function.name, _interpreted(machine, function, given, keeps_flags)
        else:
            yield from _emulated(text, list(wanted.values()), inputs)


def _interpreted(
    machine: Machine, function: mir.Function, inputs: Inputs, keeps_flags: bool
) -> Runs:
    try:
        function.require_ssa()
    except mir.MirError as error:
        return f"broken MIR: {error.cause}"
    builder = mir.Builder(function)
    for instruction in list(function.instructions()):
        if instruction.flags and not keeps_flags:
            builder.update(instruction, flags=())
        if machine.generation >= 12 and instruction.opcode in _NUMBER_FORMS:
            _as_min_num(builder, instruction)
    chooser = _OldMinimums(function) if machine.generation < 9 else Chooser()
    try:
        program = Program(function)
        return [program.run(each, chooser=chooser, step_limit=_STEP_LIMIT) for each in inputs]
    except mir.MirError as error:
        return f"{NOT_RUN}: {error.cause}"


def _as_min_num(builder: mir.Builder, minimum: mir.Instruction) -> None:
    """gfx12's v_min_num ignores a NaN of either kind, and makes a quiet one of two."""
    operation, type = _NUMBER_FORMS[minimum.opcode], builder.function.types[minimum.defs[0]]
    number = builder.before(minimum).build(operation, type, *minimum.uses, flags=minimum.flags)
    builder.update(minimum, operation="G_FCANONICALIZE", operands=[number])


class _OldMinimums(Chooser):
    """Before gfx9 a minimum ignores the denormal mode."""

    def __init__(self, function: mir.Function) -> None:
        self._formats = {
            each.defs[0]: function.types[each.defs[0]].float_format
            for each in function.instructions()
            if _CHOOSES_AN_OPERAND.match(each.opcode)
        }

    def choose(self, choice: Choice) -> int:
        format = self._formats.get(choice.site)
        kept = (x for x in choice.options if format and format.classify(x) in mir.FPClass.SUB)
        return next(kept, choice.options[0])


def _emulated(
    assembly: str, samples: Sequence[Sample], inputs: Mapping[str, Inputs]
) -> Iterator[tuple[str, Runs]]:
    calls = [(s.name, each, _results(s.type)) for s in samples for each in inputs[s.name]]
    with tempfile.TemporaryDirectory() as directory:
        program = qemu.Executable(assembly, [sample.name for sample in samples], directory)
        results = iter(program.call_all(calls))
    for sample in samples:
        echo = _echo(sample.type)
        yield sample.name, [echo.run(_as_spares(next(results))) for _ in inputs[sample.name]]


def _results(type: Type) -> list[str]:
    return [f"${'d' if type.word is mir.DOUBLE else 's'}{n}" for n in range(type.words)]


def _as_spares(results: Mapping[str, int]) -> dict[str, int]:
    return {_spare(register): bits for register, bits in results.items()}


def _spare(register: str) -> str:
    return f"{register[:2]}2{register[2:]}"


@functools.cache
def _echo(type: Type) -> Program:
    """Returns what spare registers hold, and so makes an `Execution` of qemu's results."""
    lines = (
        f"%{n}:_(s{type.word.width}) = COPY {_spare(register)}\n{register} = COPY %{n}\n"
        for n, register in enumerate(_results(type))
    )
    (function,) = mir.parse("".join(lines), "aarch64")
    return Program(function)
