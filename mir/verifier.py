"""Checks a function: operand counts and types, branch targets, SSA form and dominance.

A malformed function does not load. One that only breaks SSA does, as it does in llc, with its
faults in `Function.ssa_faults` and nothing known of the registers concerned.
"""

from __future__ import annotations

from collections.abc import Iterator

from mir.errors import MirError
from mir.function import Function
from mir.instruction import PHI_OPCODES, Instruction
from mir.typecheck import WRONG_PREDICATE, type_fault

_MOST_FAULTS = 100  # reported for one function


def verify(function: Function) -> None:
    """Raises a MirError for the function's first fault. Use it after editing."""
    for _, fault in _ssa_faults(function):
        raise fault


def check_loaded(function: Function) -> None:
    """Raises on a malformed function, and records its SSA faults."""
    for register, fault in _ssa_faults(function):
        if function.header.get("isSSA") == "true" and "more than once" in fault.cause:
            raise fault
        if register not in function.not_ssa and len(function.ssa_faults) < _MOST_FAULTS:
            function.ssa_faults.append(fault)
        function.not_ssa.add(register)


def _ssa_faults(function: Function) -> Iterator[tuple[str, MirError]]:
    """Yields each SSA fault with its register, and raises on any other."""
    type_of, knows_pointers = function.types.get, bool(function.target)
    defined: set[str] = set()
    distant: list[tuple[Instruction, str]] = []  # uses of what their own block has not defined
    phis = []
    for block in function.blocks:
        local: set[str] = set()
        for instruction in block:
            form = instruction.form
            if cause := type_fault(form, tuple(map(type_of, instruction.virtuals)), knows_pointers):
                _check_known(function, instruction)
                fault = function.error(instruction, cause, instruction.opcode)
                # llc checks neither an intrinsic's types nor a predicate's kind.
                is_tolerated = form.operation != form.opcode or WRONG_PREDICATE in cause
                if not is_tolerated or " takes " in cause or not instruction.writes:
                    raise fault
                yield from ((register, fault) for register in instruction.writes)
            if form.targets:
                _check_blocks(function, instruction, form.targets)
            if not instruction.virtuals:
                continue
            reads, writes = instruction.reads, instruction.writes
            if form.opcode in PHI_OPCODES:
                phis.append(instruction)
            elif not local.issuperset(reads):
                distant += [(instruction, read) for read in reads if read not in local]
            for register in writes:
                if register in defined:
                    first = function.definitions[register].line
                    cause = f"{register} is defined more than once (first on line {first})"
                    yield register, function.error(instruction, cause)
                defined.add(register)
                local.add(register)
    for instruction, register in distant:
        if cause := _unavailable(function, instruction, register, instruction.block.number):
            yield register, function.error(instruction, cause, register)
    for phi in phis:
        yield from _phi_faults(function, phi)


def _phi_faults(function: Function, phi: Instruction) -> Iterator[tuple[str, MirError]]:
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
