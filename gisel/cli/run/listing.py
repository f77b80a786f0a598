"""Shows an execution, as text or as JSON."""

from __future__ import annotations

import functools

from gisel.cli.views.decimals import in_decimal, shortest
from mir import FloatFormat, Function, Instruction, softfloat
from mir.internal import printable
from mir.interpreter import Ending, Execution, Value
from mir.interpreter.internal import SEMANTICS, Lane, lanes_of, spell

_MOVES = {"COPY", "G_PHI", "G_SELECT", "G_FREEZE"}


def as_json(execution: Execution) -> dict[str, object]:
    spelled = execution.spell
    line: dict[str, object] = {"values": {r: spelled(r, v) for r, v in execution.values.items()}}
    if memory := {k: spelled(k, v) for k, v in execution.results.items() if k[0] != "$"}:
        line["memory"] = memory
    if execution.choices:
        line["choices"] = [hex(choice) for choice in execution.choices]
    if execution.ending is not Ending.RETURNED:
        line |= {"ending": execution.ending.value, "reason": execution.reason}
    return line


def _as_float(format: FloatFormat, bits: Lane) -> str:
    """The shortest decimal that reads back as these bits."""
    if bits is None:
        return "poison"
    is_finite = softfloat.is_finite(format, bits)
    return repr(shortest(format, bits)) if is_finite else in_decimal(format, bits)


class Listing:
    def __init__(self, function: Function) -> None:
        self._function = function

    @functools.cached_property
    def _formats(self) -> dict[str, FloatFormat]:
        """The registers that the function treats as floats, and those that they are moved to."""
        function = self._function
        formats: dict[str, FloatFormat | None] = {}
        for instruction in function.instructions():
            semantics, registers = SEMANTICS.get(instruction.operation), []
            if instruction.opcode == "G_FCONSTANT":
                registers = list(instruction.defs)
            elif semantics and semantics.floats:
                takes, _, gives = semantics.floats.signature.partition("->")
                for letters, names in ((takes, instruction.uses), (gives, instruction.defs)):
                    registers += [name for i, name in enumerate(names) if letters[i : i + 1] != "i"]
            elif instruction.opcode in _MOVES and instruction.defs:
                moved = filter(None, map(formats.get, instruction.uses))
                formats[instruction.defs[0]] = next(moved, None)
            formats.update((register, function.float_format(register)) for register in registers)
        return {register: format for register, format in formats.items() if format}

    def _line(self, name: str, value: Value, width: int) -> str:
        format, line = self._formats.get(name), f"{printable(name)} = {spell(value, width)}"
        if format is None or format.width != width or value is None:
            return line
        return f"{line}  ({', '.join(_as_float(format, lane) for lane in lanes_of(value))})"

    def traced(self, instruction: Instruction, register: str, value: Value) -> str:
        type = self._function.types.get(register)
        line = self._line(register, value, type.width if type else 64)
        return f"line {instruction.line}: {line}"

    def text(self, execution: Execution) -> str:
        def lines(values: dict[str, Value]) -> list[str]:
            return [f"  {self._line(n, v, execution.lane_width(n))}" for n, v in values.items()]

        computed = {name: value for name, value in execution.values.items() if name[0] == "%"}
        parts = ["values:", *lines(computed)]
        if execution.choices:
            parts.append(f"choices: {','.join(map(hex, execution.choices))}")
        has_returned = execution.ending is Ending.RETURNED
        heading = (
            "results:" if has_returned else f"stopped ({execution.ending.value}), having written:"
        )
        return "\n".join([*parts, heading, *lines(execution.results)])
