"""The results that the interpreter cannot compute, such as an image load's. A witness sets them.

One that goes to a virtual register is set by that register's name, which stays the same whatever
the search does to the operands. That leaves it to us to refuse what no real run could give.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from analysis import Facts, Lanes
from mir import Instruction, Module
from mir.interpreter import Value
from mir.interpreter.internal import Role, is_result, label_of, lanes_of, role_of

_UNKNOWN = (Role.CALL, Role.EFFECT, Role.READ, Role.FUNCTION)
_SETTABLE = ("llvm.", "G_AMDGPU_")  # of any other opcode, nothing at all can be assumed

Seen = dict[tuple[object, ...], Value]  # one run's results, by operation and operands


class UnknownResults:
    def __init__(self, facts: Facts, instructions: Iterable[Instruction]) -> None:
        function = self._function = facts.function
        self.widths: dict[str, int] = {}  # by register
        self._labels: dict[str, str] = {}  # of those that equal operands make equal
        self.bounds: dict[str, Lanes] = {}
        has_call = False
        for instruction in instructions:
            role = role_of(function, instruction)
            has_call |= role is Role.CALL
            is_returned = has_call and instruction.opcode == "COPY" and not instruction.reads
            if not (role in _UNKNOWN or is_returned):
                continue
            for index, register in enumerate(instruction.writes):
                if register not in function.types:
                    continue
                self.bounds[register] = facts.lanes(register)
                if role is Role.CALL or instruction.operation.startswith(_SETTABLE):
                    self.widths[register] = function.types[register].size
                if role is Role.FUNCTION:  # memory may change between two loads
                    self._labels[register] = f"{label_of(instruction)} {index}"

    def is_possible(
        self, instruction: Instruction, register: str, values: Mapping[str, Value], seen: Seen
    ) -> bool:
        """Whether one of `bounds` keeps to its facts, and to the run's earlier results."""
        value = values[register]
        pairs = zip(lanes_of(value), self.bounds[register], strict=False)
        if not all(lane is None or lane in fact for lane, fact in pairs):
            return False
        if register not in self._labels:
            return True
        operands = (values.get(name, name) for name in instruction.uses)
        return seen.setdefault((self._labels[register], *operands), value) == value

    def guessed_operations(self, inputs: Iterable[str], module: Module | None) -> tuple[str, ...]:
        """Those that these inputs take to give any value, though they read no memory.

        A function from another file is free to return anything. Without the `module`, we cannot
        tell that it is one.
        """
        function, names = self._function, []
        for name in filter(is_result, inputs):
            source = function.definition(name)
            if source is None and (name[0] != "@" or module is None):
                names.append(name.partition("#")[0])
            elif source and not source.memory and role_of(function, source) is not Role.CALL:
                names.append(source.operation)
        return tuple(dict.fromkeys(names))
