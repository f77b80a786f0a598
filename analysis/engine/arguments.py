"""Values that come from physical registers: a function's arguments and its calls' results."""

from __future__ import annotations

import enum

from analysis.domains.fact import Fact
from analysis.rulebook.rule import RECOGNIZER_REACH
from mir import Function, Instruction
from mir.abi.arguments import FloatArgument, float_arguments


class Source(enum.Enum):
    """Where the bits in a physical register came from."""

    ARGUMENT = "argument"  # real bits
    CALL = "result of a call"  # perhaps poison
    UNKNOWN = "physical register"  # perhaps poison or undef


def source_of(copy: Instruction) -> Source:
    """Registers overlap in ways that we have no tables for, so any write at all is in the way."""
    register, earlier, block = copy.uses[0], copy.prev, copy.block
    for _ in range(RECOGNIZER_REACH):
        if earlier is None:
            is_first = block is block.function.blocks[0] and not block.predecessors
            return Source.ARGUMENT if is_first else Source.UNKNOWN
        if not earlier.form.is_plain:
            if register in earlier.implicit_defs and earlier.opcode != "IMPLICIT_DEF":
                return Source.CALL
            if writes_physical(earlier):
                break
        earlier = earlier.prev
    return Source.UNKNOWN


def writes_physical(instruction: Instruction) -> bool:
    return any(name[0] == "$" for name in instruction.defs + instruction.implicit_defs)


class Promises:
    """The `nofpclass` attributes of a function's parameters."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._arguments: dict[tuple[str, ...], FloatArgument] = {}
        if function.ir and any("nofpclass" in each.text for each in function.ir.parameters):
            arguments = float_arguments(function)
            self._arguments = {each.registers: each for each in arguments if each.nofpclass}

    def __bool__(self) -> bool:
        return bool(self._arguments)

    def covers(self, register: str) -> bool:
        """Whether a physical register holds part of such a parameter, and so may be poison."""
        return any(register in registers for registers in self._arguments)

    def promise(self, instruction: Instruction) -> tuple[str, Fact] | None:
        """The attribute's text, and what it says of each lane of the instruction's one result.

        A value that breaks the promise is poison.

        A parameter is a live-in copy, or a truncation, merge or bitcast of such copies.
        """
        copies: list[Instruction | None] = [instruction]
        if instruction.opcode in ("G_TRUNC", "G_MERGE_VALUES", "G_BITCAST"):
            copies = [self._function.definition(use) for use in instruction.uses]
        registers = []
        for copy in copies:
            if copy is None or copy.opcode != "COPY" or len(copy.uses) != 1:
                return None
            if copy.uses[0][0] != "$" or source_of(copy) is not Source.ARGUMENT:
                return None
            registers.append(copy.uses[0])
        argument = self._arguments.get(tuple(registers))
        type = self._function.types.get(instruction.defs[0])
        if argument is None or type is None or (type.is_vector and instruction.opcode == "G_TRUNC"):
            return None
        if (type.float_format, type.lanes) != (argument.format, argument.lanes):
            return None
        fact = Fact.of_classes(argument.format, ~argument.nofpclass)
        return f"nofpclass({' '.join(argument.nofpclass.names)})", fact
