"""Holds the facts of each generic floating-point operation to the code that it becomes on AMDGPU.

One operation at one type goes through gisel's legalizer, then llc's and the combiner after it. That
code is interpreted on special values. Each result must be among the facts that the legalizer has
for the operation on just those operands. Calls are left to `benchmarks.ocml`.
"""

from __future__ import annotations

import argparse
import itertools
import random
from collections.abc import Iterator, Sequence

import analysis
import legalizer
import mir
from analysis.rulebook.deviations import transfer_allowing
from analysis.rulebook.registry import current_book
from benchmarks import corpus
from benchmarks.ocml import special_values, with_saturating_conversions
from legalizer.llc import deviations
from mir.interpreter import Operation, Program
from mir.opcodes import GENERIC, SIGNATURES

CPUS = ("gfx600", "gfx700", "gfx803", "gfx900", "gfx1030", "gfx1100", "gfx1200")
OPERATIONS = sorted(
    name
    for name in GENERIC - {"G_FCONSTANT"}
    if {"F", "G"} & {*SIGNATURES[name].results, *SIGNATURES[name].operands}
    and not name.startswith(("G_STRICT", "G_VECREDUCE"))
)
_WIDTHS = (16, 32, 64)
_FLUSHED = ", ".join(
    f"{types}-{side}-denormals: false"
    for types in ("fp32", "fp64-fp16")
    for side in ("input", "output")
)


def _forms(operation: str) -> Iterator[dict[str, int]]:
    """The width of each slot of the signature."""
    signature = SIGNATURES[operation]
    slots = {*signature.results, *signature.operands}
    converts = "I" in slots and len(signature.results) + len(signature.operands) == 2
    for first, second in itertools.product(_WIDTHS, repeat=2):
        if "wider" in signature.constraints:
            is_wanted = first > second
        elif "narrower" in signature.constraints:
            is_wanted = first < second
        else:
            is_wanted = first == second
        for integer in (32, 64) if converts else (32,):
            if is_wanted:
                yield {"F": first, "G": second, "I": integer, "B": 1}


def _pair(index: int) -> str:
    return f"$vgpr{2 * index}_vgpr{2 * index + 1}"


def _function(name: str, operation: str, widths: dict[str, int], flushes: bool) -> str:
    """Each operand and result has a pair of registers."""
    signature, operands = SIGNATURES[operation], []
    lines = [f"liveins: {', '.join(map(_pair, range(3)))}"]
    for index, slot in enumerate(signature.operands):
        if slot in widths:
            narrow = "COPY" if widths[slot] == 64 else "G_TRUNC"
            lines.append(f"%pair{index}:_(s64) = COPY {_pair(index)}")
            lines.append(f"%in{index}:_(s{widths[slot]}) = {narrow} %pair{index}")
        immediates = {"floatpred": "floatpred(olt)", "imm": "96" if "CLASS" in operation else "0"}
        operands.append(immediates.get(slot, f"%in{index}"))
    results = [widths[slot] for slot in signature.results]
    defs = ", ".join(f"%out{index}:_(s{width})" for index, width in enumerate(results))
    lines.append(f"{defs} = {operation} {', '.join(operands)}")
    for index, width in enumerate(results):
        lines.append(f"%wide{index}:_(s64) = {'COPY' if width == 64 else 'G_ZEXT'} %out{index}")
        lines.append(f"{_pair(index)} = COPY %wide{index}")
    lines.append(f"SI_RETURN {', '.join(f'implicit {_pair(n)}' for n in range(len(results)))}")
    mode = f"machineFunctionInfo:\n  mode: {{ {_FLUSHED} }}\n" if flushes else ""
    body = "".join(f"    {line}\n" for line in lines)
    return f"---\nname: {name}\ntracksRegLiveness: true\n{mode}body: |\n  bb.0:\n{body}...\n"


def _module(texts: dict[str, str], cpu: str, flushes: bool) -> mir.Module:
    attribute = f'"denormal-fp-math"="{"preserve-sign" if flushes else "ieee"}"'
    ir = "".join(f"  define void @{name}() {attribute} {{ unreachable }}\n" for name in texts)
    return mir.parse(f"--- |\n{ir}...\n{''.join(texts.values())}", triple=corpus.TRIPLE, cpu=cpu)


def _is_lowered_without_a_call(function: mir.Function) -> bool:
    try:
        legalizer.legalize(function)
    except mir.MirError:
        return False
    return all(each.opcode != "G_SI_CALL" for each in function.instructions())


def _lowered(texts: dict[str, str], cpu: str, flushes: bool) -> mir.Module:
    kept = filter(_is_lowered_without_a_call, _module(texts, cpu, flushes))
    module = _module({function.name: texts[function.name] for function in kept}, cpu, flushes)
    for function in module:
        legalizer.legalize(function)
    passes = "-run-pass=legalizer,amdgpu-postlegalizer-combiner"
    command = "llc-22", "-x", "mir", f"-mtriple={corpus.TRIPLE}", f"-mcpu={cpu}", passes, "-o", "-"
    output = corpus.run(*command, input=str(module).encode()).decode()
    return mir.parse(with_saturating_conversions(output), triple=corpus.TRIPLE, cpu=cpu)


def _contradiction(source: mir.Function, lowered: mir.Function, most: int) -> str | None:
    """The first of them, in up to `most` combinations of special values."""
    op, program = Operation.of(source, source.definitions["%out0"]), Program(lowered)
    types, slots = tuple(op.operand_types), SIGNATURES[op.name].operands
    context = analysis.Context(op.name, tuple(op.types), types, op.env, op.immediates)
    deviation = deviations.amdgpu(source.target.generation).get(op.name, lambda *_: None)
    places = [index for index, slot in enumerate(slots) if slot in ("F", "G", "I")]
    kinds = [
        type.with_width(type.width, "i" if slots[at] == "I" else "s")
        for at, type in zip(places, types, strict=True)
    ]
    cases = list(itertools.product(*map(special_values, kinds)))
    for operands in random.Random(0).sample(cases, min(most, len(cases))):
        constants = [
            analysis.Lanes.splat(analysis.Fact.constant(type.width, value, type.float_format), 1)
            for type, value in zip(types, operands, strict=True)
        ]
        facts = transfer_allowing(deviation, current_book(), context, *constants)
        results = program.run(dict(zip(map(_pair, places), operands, strict=True))).results
        for index, (fact, true) in enumerate(zip(facts, op.evaluate(*operands), strict=True)):
            value = results[_pair(index)]
            if true is not None and (value is None or value not in fact.common):
                found = "poison" if value is None else hex(value)
                return f"{', '.join(map(hex, operands))} gives {found}, not {true:#x}"
    return None


def check(
    cpu: str, flushes: bool, operations: Sequence[str] = OPERATIONS, most: int = 250
) -> dict[str, str | None]:
    """For each form that could be run, a contradiction or None."""
    texts = {}
    for operation in operations:
        for widths in _forms(operation):
            name = "_".join([operation, *(f"{slot}{widths[slot]}" for slot in "FGI")])
            texts[name] = _function(name, operation, widths, flushes)
    sources = _module(texts, cpu, flushes)
    return {
        lowered.name: _contradiction(sources[lowered.name], lowered, most)
        for lowered in _lowered(texts, cpu, flushes)
        # A division switches the mode for a while, which the interpreter cannot follow.
        if not any(
            each.opcode.startswith(("S_SETREG", "S_DENORM")) for each in lowered.instructions()
        )
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cpus", nargs="*", default=CPUS)
    wrong = 0
    for cpu, flushes in itertools.product(parser.parse_args().cpus, (False, True)):
        forms = check(cpu, flushes)
        found = {name: example for name, example in forms.items() if example}
        wrong += len(found)
        print(f"{cpu}, {'flush' if flushes else 'ieee'}: {len(forms)} forms, {len(found)} wrong")
        for name, example in found.items():
            print(f"  {name}: {example}", flush=True)
    raise SystemExit(wrong > 0)


if __name__ == "__main__":
    main()
