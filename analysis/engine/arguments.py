"""Values that come from physical registers: a function's arguments and its calls' results."""

from __future__ import annotations

import enum

from analysis.domains.fact import Fact
from analysis.rulebook.composing import bits_of, promised, resized
from analysis.rulebook.rule import RECOGNIZER_REACH
from mir import LLT, S32, Function, Immediate, Instruction
from mir.internal import Passed, declared_parameters, declared_results

_ASSERTS = {"G_ASSERT_ZEXT": "G_ZEXT", "G_ASSERT_SEXT": "G_SEXT"}
_NARROWING = ("G_TRUNC", *_ASSERTS)
_ASSEMBLING = ("G_MERGE_VALUES", "G_BITCAST", *_NARROWING)


class Source(enum.Enum):
    """Where the bits in a physical register came from."""

    ARGUMENT = "argument"  # real bits
    CALL = "result of a call"  # perhaps poison
    UNKNOWN = "physical register"  # perhaps poison or undef


def source_of(copy: Instruction) -> Source:
    return _trace(copy)[0]


def _trace(copy: Instruction) -> tuple[Source, Instruction | None]:
    """The source, and the call if it is one.

    Registers overlap in ways that we have no tables for, so any write at all is in the way, but
    for that of the stack pointer around a call.
    """
    register, earlier, block = copy.uses[0], copy.prev, copy.block
    for _ in range(RECOGNIZER_REACH):
        if earlier is None:
            is_first = block is block.function.blocks[0] and not block.predecessors
            return Source.ARGUMENT if is_first else Source.UNKNOWN, None
        if not earlier.form.is_plain:
            if register in earlier.implicit_defs and earlier.opcode != "IMPLICIT_DEF":
                return Source.CALL, earlier
            if writes_physical(earlier) and not earlier.opcode.startswith("ADJCALLSTACK"):
                break
        earlier = earlier.prev
    return Source.UNKNOWN, None


def writes_physical(instruction: Instruction) -> bool:
    return any(name[0] == "$" for name in instruction.defs + instruction.implicit_defs)


class Promises:
    """The `range` and `nofpclass` attributes of a function's parameters and its calls' results."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._parameters = declared_parameters(function)
        self._has_results = bool(function.module_ir.callees_with_promises) and any(
            declared_results(function, each)
            for each in function.instructions()
            if not each.form.is_plain
        )

    def __bool__(self) -> bool:
        return bool(self._parameters) or self._has_results

    def may_cover(self, opcode: str) -> bool:
        """Whether `promise` can say anything of such an instruction."""
        return opcode == "COPY" or opcode in _ASSEMBLING

    def covers(self, register: str) -> bool:
        """Whether a physical register holds part of such a parameter, and so may be poison."""
        return any(own in each.registers for own in _parts(register) for each in self._parameters)

    def promise(self, instruction: Instruction) -> tuple[str, Fact] | None:
        """The attribute's text, and what it says of each lane of the instruction's one result.

        That is a copy from a register, or a truncation, merge or bitcast of such copies. A value
        that breaks the promise is poison.
        """
        opcode = instruction.opcode
        if not self.may_cover(opcode):
            return None
        type = self._function.types.get(instruction.defs[0])
        copies = [instruction] if opcode == "COPY" else self._copies_behind(instruction)
        places = [place for copy in copies for place in self._places(copy)]
        if type is None or not places or places[0] is None:
            return None
        passed, index = places[0]
        if len(places) > 1 and places != [(passed, n) for n in range(len(passed.registers))]:
            return None
        size = passed.share * len(places)
        fact = _lane(instruction, type, passed, index * passed.share, size)
        return (passed.promise.text, fact) if fact else None

    def _copies_behind(self, instruction: Instruction) -> list[Instruction | None]:
        """llc narrows a register to a small integer in up to three steps."""
        for _ in range(3):
            if not instruction.form.is_whole:
                break
            sources = [self._function.definition(use) for use in instruction.uses]
            if len(sources) != 1 or sources[0] is None or sources[0].opcode not in _NARROWING:
                return sources
            instruction = sources[0]
            if self._function.types.get(instruction.defs[0], S32).is_vector:
                break
        return []

    def _places(self, copy: Instruction | None) -> list[tuple[Passed, int] | None]:
        """For each register that a copy reads: whose value it holds, and which part of that."""
        if copy is None or copy.opcode != "COPY" or len(copy.uses) != 1:
            return [None]
        register, type = copy.uses[0], self._function.types.get(copy.defs[0])
        if register[0] != "$" or type is None or copy.undef_uses:
            return [None]
        (source, call), parts = _trace(copy), _parts(register)
        values = declared_results(self._function, call) if call else []
        for passed in self._parameters if source is Source.ARGUMENT else values:
            is_whole = len(passed.registers) == 1 or type.size == passed.share * len(parts)
            if is_whole and all(own in passed.registers for own in parts):
                return [(passed, passed.registers.index(own)) for own in parts]
        return [None]


def _parts(register: str) -> list[str]:
    """AMDGPU names a run of registers by its members, as in `$vgpr0_vgpr1`."""
    is_run = register.startswith(("$vgpr", "$sgpr"))
    return ["$" + part for part in register[1:].split("_")] if is_run else [register]


def _lane(instruction: Instruction, type: LLT, passed: Passed, low: int, size: int) -> Fact | None:
    """A lane of a register whose low bits are `size` bits of a value, from its bit `low` on."""
    fact, opcode = promised(passed.promise), instruction.opcode
    if type.is_vector or passed.lanes > 1:
        is_same = (type.lanes, type.width, size) == (passed.lanes, fact.width, type.size)
        return fact if is_same and opcode in ("COPY", "G_BITCAST") else None
    piece = bits_of(fact, low, min(size, type.width))
    is_extended = opcode in _ASSERTS and instruction.immediates == (Immediate(size),)
    return resized(piece, type.width, _ASSERTS[opcode] if is_extended else "G_ANYEXT")
