"""Checks a function: operand counts and types, branch targets, SSA form and dominance.

A malformed function does not load. One that only breaks SSA does, as it does in llc, with its
faults in `Function.ssa_faults` and nothing known of the registers concerned. So does one that
leaves out memory operands, as code written by hand often does: only `verify` asks for those.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from mir.block import Block
from mir.errors import MirError
from mir.function import Function
from mir.instruction import PHI_OPCODES, Instruction
from mir.typecheck import type_fault

_MOST_FAULTS = 100  # reported for one function
_MEMORY_OPERANDS = {
    **dict.fromkeys(("G_LOAD", "G_SEXTLOAD", "G_ZEXTLOAD", "G_STORE", "G_MEMSET", "G_BZERO"), 1),
    **dict.fromkeys(("G_MEMCPY", "G_MEMCPY_INLINE", "G_MEMMOVE"), 2),
}
_Fault = tuple[str, MirError]  # a register of which nothing can be known, and why


def verify(function: Function) -> None:
    """Raises a MirError for a fault in the function, if it has any. Use it after editing."""
    for _, fault in _faults(function):
        raise fault
    for instruction in function.instructions():
        if cause := _memory_fault(function, instruction):
            raise function.error(instruction, cause, instruction.opcode)


def _memory_fault(function: Function, instruction: Instruction) -> str | None:
    opcode, memory = instruction.opcode, instruction.memory
    if opcode not in _MEMORY_OPERANDS:
        return None
    if _MEMORY_OPERANDS[opcode] == 2:
        return None if len(memory) == 2 else f"{opcode} needs two memory operands after `::`"
    if len(memory) != 1:
        example = "load" if opcode.endswith("LOAD") else "store"
        return f"{opcode} needs one memory operand, such as `:: ({example} (s32))`"
    if opcode in ("G_MEMSET", "G_BZERO") or memory[0].size is None:
        return None
    type = function.types[(instruction.defs or instruction.uses)[0]]
    if opcode.endswith("EXTLOAD") and memory[0].size >= type.size:
        return f"{opcode} must read fewer bits than its {type} has"
    if not type.is_pointer and (memory[0].size + 7) // 8 > (type.size + 7) // 8:
        return f"{opcode} accesses more bytes than its {type} has"
    return None


def check_loaded(function: Function) -> None:
    """Raises on a malformed function, and records the faults that llc lets pass."""
    for register, fault in _faults(function):
        if register not in function.not_ssa and len(function.ssa_faults) < _MOST_FAULTS:
            function.ssa_faults.append(fault)
        function.not_ssa.add(register)


def _faults(function: Function) -> Iterator[_Fault]:
    code = {block: list(block) for block in function.blocks}
    instructions = list(itertools.chain.from_iterable(code.values()))
    yield from _type_faults(function, instructions)
    for instruction in instructions:
        if instruction.form.targets:
            _check_blocks(function, instruction, instruction.form.targets)
    yield from _definition_faults(function, code)


def _type_faults(function: Function, instructions: list[Instruction]) -> Iterator[_Fault]:
    type_of = function.types.get
    # Most instructions repeat another's form and types, and share its verdict.
    typed: list[tuple[Any, ...]] = [
        (each.form, *map(type_of, each.virtuals)) for each in instructions
    ]
    faults = {key: fault for key in set(typed) if (fault := type_fault(key[0], key[1:]))}
    for instruction, key in zip(instructions, typed, strict=True) if faults else ():
        if fault := faults.get(key):
            _check_known(function, instruction)
            error = function.error(instruction, fault.cause, instruction.opcode)
            if fault.is_fatal:
                raise error
            yield from ((register, error) for register in instruction.writes or [""])


def _definition_faults(
    function: Function, code: dict[Block, list[Instruction]]
) -> Iterator[_Fault]:
    """Walks the dominator tree with the registers whose definitions dominate the point reached."""
    dominators, definitions = function.dominators, function.definitions
    unreachable = [block for block in code if not dominators.is_reachable(block.number)]
    available: set[str] = set()
    scopes: list[tuple[int, list[str]]] = []
    for block in [*map(function.block, dominators.preorder), *unreachable]:
        while scopes and scopes[-1][0] != dominators.parent.get(block.number):
            available.difference_update(scopes.pop()[1])
        defined: list[str] = []
        scopes.append((block.number, defined))
        for instruction in code[block]:
            form = instruction.form
            if form.is_plain:
                reads, writes = instruction.uses, instruction.defs
            else:
                reads, writes = instruction.reads, instruction.writes
            if form.opcode in PHI_OPCODES:
                yield from _phi_faults(function, instruction)
            elif not available.issuperset(reads):
                for register in reads:
                    if register not in available and (
                        cause := _unavailable(function, instruction, register, block.number)
                    ):
                        yield register, function.error(instruction, cause, register)
            for register in writes:
                if definitions.get(register) is not instruction or register in available:
                    yield register, _redefinition(function, instruction, register)
                available.add(register)
            defined += writes


def _redefinition(function: Function, instruction: Instruction, register: str) -> MirError:
    other = function.definitions.get(register, instruction)
    cause = f"{register} is defined more than once (also on line {other.line}), so this is not SSA"
    fault = function.error(instruction, cause)
    if function.header.get("isSSA") == "true":
        raise fault
    return fault


def _phi_faults(function: Function, phi: Instruction) -> Iterator[_Fault]:
    sources = [source for _, source in phi.incoming]
    _check_blocks(function, phi, tuple(sources))
    if phi.prev is not None and not phi.prev.is_phi:
        raise function.error(phi, "a phi must come before the other instructions of its block")
    for register, source in phi.incoming:
        if cause := _unavailable(function, phi, register, source):
            yield register, function.error(phi, cause, register)
    named = set(sources)
    for source_block in phi.block.predecessors:
        number = source_block.number
        if number not in named and function.dominators.is_reachable(number):
            for result in phi.writes:
                yield result, function.error(phi, f"this phi has no value for %bb.{number}")


def _unavailable(function: Function, user: Instruction, register: str, block: int) -> str | None:
    """Why a use in `block`, or for a phi at its end, does not see the register's definition."""
    source = function.definitions.get(register)
    if source is not None:
        home = source.block.number
        if (home != block or user.is_phi) and function.dominators.dominates(home, block):
            return None
    if user.opcode.startswith("DBG_") or register in user.undef_uses:
        return None
    if source is None:
        _check_known(function, user)
        return f"{register} is used but never defined"
    if source is user and not user.is_phi:
        return f"{register} uses itself, which only a phi may do"
    return f"the definition of {register} on line {source.line} does not dominate this use"


def _check_known(function: Function, instruction: Instruction) -> None:
    """A register with no definition, type or class is more than llc lets pass."""
    for register in instruction.reads:
        is_described = register in function.types or function.bank(register) != "_"
        if not is_described and register not in function.definitions:
            raise function.error(instruction, f"{register} is used but never defined", register)


def _check_blocks(function: Function, instruction: Instruction, numbers: tuple[int, ...]) -> None:
    for number in numbers:
        if number not in function.numbered_blocks:
            raise function.error(instruction, f"there is no block %bb.{number}", f"%bb.{number}")
