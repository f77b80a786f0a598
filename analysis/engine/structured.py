"""AMDGPU's structured control flow, as one thread sees it.

A divergent branch tests the result of `if`, `else` or `loop`. Each stands for a condition of the
program's own, which holds in the lanes that take that way. The other lanes are inactive there.
"""

from __future__ import annotations

from typing import NamedTuple

from analysis.domains.fact import Fact
from analysis.engine.branches import two_way_branch
from mir import Function, Instruction, IntLiteral


class Alias(NamedTuple):
    """A register that tells what a condition was."""

    defs: tuple[str]
    uses: tuple[str]
    if_true: bool | None  # the condition's outcome; None if that is not known
    if_false: bool | None

    def outcome(self, result: Fact) -> bool | None:
        return None if result.value is None else self.if_true if result.value else self.if_false


def structured_alias(function: Function, register: str, seen: list[str]) -> Alias | None:
    """Adds each register whose definition it looks at to `seen`."""

    def made_by(name: str, operation: str, operands: int) -> Instruction | None:
        seen.append(name)
        source = function.definition(name)
        if source is None or source.operation != f"llvm.amdgcn.{operation}":
            return None
        is_typed = all(each in function.types for each in source.virtuals)
        return (
            source if is_typed and source.form.is_whole and len(source.uses) == operands else None
        )

    source = function.definition(register)
    if source is None or source.defs[:1] != (register,) or "amdgcn" not in source.operation:
        return None
    if made_by(register, "if", 1):
        return Alias((register,), (source.uses[0],), True, False)
    if made_by(register, "else", 1):
        opening = made_by(source.uses[0], "if", 1)
        if opening and opening.defs[1:] == source.uses:
            return Alias((register,), (opening.uses[0],), False, True)
    if made_by(register, "loop", 1) and (leaving := made_by(source.uses[0], "if.break", 2)):
        is_only_cause = _starts_each_trip_clear(function, source, leaving, seen)
        return Alias((register,), (leaving.uses[0],), True if is_only_cause else None, False)
    return None


def _starts_each_trip_clear(
    function: Function, loop: Instruction, leaving: Instruction, seen: list[str]
) -> bool:
    """Whether a lane that is in the loop has not been marked as finished before."""
    seen.append(leaving.uses[1])
    marks = function.definition(leaving.uses[1])
    if marks is None or not marks.is_phi:
        return False
    stays = _way_if_false(function, loop, seen) == marks.block.number
    return all(
        _constant(function, mask, seen) == 0
        or (mask in leaving.defs and block == loop.block.number and stays)
        for mask, block in marks.incoming
    )


def _way_if_false(function: Function, loop: Instruction, seen: list[str]) -> int | None:
    found = two_way_branch(loop.block)
    if found is None:
        return None
    branch, if_true, if_false = found
    if branch.uses == loop.defs:
        return if_false.number
    seen += branch.uses
    test = function.definition(branch.uses[0])
    is_xor = test and test.opcode == "G_XOR" and test.uses[:1] == loop.defs and len(test.uses) == 2
    if test and is_xor and _constant(function, test.uses[1], seen) == 1:
        return if_true.number
    return None


def _constant(function: Function, register: str, seen: list[str]) -> int | None:
    seen.append(register)
    source = function.definition(register)
    literal = source.immediates[0] if source and source.opcode == "G_CONSTANT" else None
    return literal.bits if isinstance(literal, IntLiteral) else None
