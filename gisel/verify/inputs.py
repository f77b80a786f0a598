"""Random inputs that are aimed at one function.

An input is drawn when a run first reads it: a special value, one of the function's constants, an
input read earlier in the run, or a neighbour of one of these.
"""

from __future__ import annotations

import collections
from collections.abc import Iterable

from gisel.verify.draws import Draws, floating, integer
from mir import LLT, FloatLiteral, Function, Instruction, IntLiteral
from mir.interpreter.inputs import Supply
from mir.interpreter.values import ones, pack


class InputSource:
    def __init__(self, functions: Iterable[Function], draws: Draws) -> None:
        self._draws = draws
        self._constants: dict[int, list[int]] = collections.defaultdict(list)
        # The lane widths at which a register, or memory of some size, is looked at.
        self._widths: dict[str | int, list[int]] = collections.defaultdict(list)
        # The physical registers that are merged into one value, lowest first.
        self._groups: dict[str, tuple[str, ...]] = {}
        for function in functions:
            for instruction in function.instructions():
                self._study(function, instruction)

    def _study(self, function: Function, instruction: Instruction) -> None:
        for literal in instruction.immediates:
            if isinstance(literal, IntLiteral):
                self._constants[literal.width].append(literal.bits)
            elif isinstance(literal, FloatLiteral) and literal.format:
                self._constants[literal.format.width].append(literal.bits)
        type = function.types.get(instruction.defs[0]) if instruction.defs else None
        if type is None or not instruction.uses:
            return
        if instruction.memory:
            self._widths[type.size].append(type.width)
        elif instruction.opcode == "COPY" and instruction.uses[0][0] == "$":
            self._widths[instruction.uses[0]].append(type.width)
        elif instruction.opcode in ("G_TRUNC", "G_BITCAST", "G_UNMERGE_VALUES", "G_MERGE_VALUES"):
            sources = tuple(_live_in(function, use) for use in instruction.uses)
            if all(sources) and len(sources) > 1:
                self._groups.update(dict.fromkeys(sources, sources))
            elif sources[0]:
                self._widths[sources[0]] += [type.width] * 3

    def supply(self) -> Supply:
        """What one run reads its inputs from."""
        draws = self._draws
        earlier: dict[int, list[int]] = collections.defaultdict(list)
        promised: dict[str, int] = {}
        has_small_arguments = draws.chance(70)  # or else a kernel's loops hardly ever end

        def supply(name: str, width: int) -> int:
            if name in promised:
                return promised[name]
            if has_small_arguments and ("kernarg" in name or name[0] not in "$m"):
                return pack(tuple(draws.below(5) for _ in range(-(-width // 32))), 32)[0]
            if (group := self._groups.get(name)) and not draws.chance(10):
                whole = self._lane(width * len(group), earlier)
                promised.update((part, whole >> width * i) for i, part in enumerate(group))
                return promised[name]
            lane = draws.pick(self._widths.get(name) or self._widths.get(width) or (width,))
            lane = lane if lane <= 64 else draws.pick((32, 64))
            return pack(tuple(self._lane(lane, earlier) for _ in range(-(-width // lane))), lane)[0]

        return supply

    def _lane(self, width: int, earlier: dict[int, list[int]]) -> int:
        draws, format = self._draws, LLT(width).float_format
        kind = draws.below(10)
        known = (self._constants if kind < 2 else earlier).get(width) if kind < 3 else None
        if known:
            sign = 1 << width - 1
            value = draws.pick(known)
            value = draws.pick((value, value, value + 1, value - 1, value ^ sign, -value, ~value))
        elif format and kind < 8:
            value = floating(draws, format)
        else:
            value = integer(draws, width)
        earlier[width].append(value & ones(width))
        return value & ones(width)


def _live_in(function: Function, register: str) -> str:
    source = function.definition(register)
    is_copy = source is not None and source.opcode == "COPY"
    return source.uses[0] if source and is_copy and source.uses[0][0] == "$" else ""
