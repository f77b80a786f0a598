"""Patterns over SSA code: an instruction, the definitions of its operands, and so on."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from mir.errors import suggestion
from mir.function import Function
from mir.instruction import Instruction
from mir.opcodes import COMMUTATIVE, SIGNATURES, register_slots
from mir.operands import FloatLiteral, IntLiteral
from mir.spelling.words import GENERIC_OPCODES

Bindings = dict[str, Any]  # a register, a constant's bits or an instruction, by its name

_ANYTHING = "_"
_LITERALS = ("G_CONSTANT", "G_FCONSTANT")
_SPLATS = ("G_BUILD_VECTOR", "G_SPLAT_VECTOR")


class Constant:
    """A literal, or a vector with one in every lane.

    `Constant("k")` binds its bits, unsigned, and `Constant(-1)` matches just that integer.
    """

    def __init__(self, wanted: str | int) -> None:
        if not isinstance(wanted, str | int):
            raise TypeError(f"a Constant takes a name or an integer, not {wanted!r}: give its bits")
        self._wanted = wanted

    @property
    def names(self) -> frozenset[str]:
        """All that it binds."""
        return frozenset([self._wanted] if isinstance(self._wanted, str) else [])

    def _bind(self, function: Function, register: str, bound: Bindings) -> Iterator[Bindings]:
        bits = constant_bits(function, register)
        if bits is None:
            return
        if isinstance(self._wanted, str):
            yield from _with(bound, self._wanted, bits)
        elif bits == self._wanted % (1 << function.types[register].width):
            yield bound


class Op:
    """An instruction with one of these operations, which are separated by spaces.

    Each operand is an `Op`, a `Constant`, or a name, which binds the register: the same one
    wherever the name stands, but for `_`. With no operand given, any match. The first two of a
    commutative operation are tried in both orders. `name` binds the instruction, and `one_use`
    asks that nothing else reads the result.
    """

    def __init__(
        self, operations: str, *operands: Op | Constant | str, name: str = "", one_use: bool = False
    ) -> None:
        if not isinstance(operations, str) or not operations.split():
            raise TypeError(f"an Op starts with its opcodes, as in 'G_ADD G_SUB': {operations!r}")
        for operand in operands:
            if not isinstance(operand, Op | Constant | str):
                hint = f": write Constant({operand})" if isinstance(operand, int) else ""
                raise TypeError(f"{operand!r} is no Op, Constant or name{hint}")
        self.operations = frozenset(operations.split())
        self._operands, self._name, self._one_use = operands, name, one_use
        for each in sorted(self.operations):
            _check_operation(each, len(operands))

    @property
    def names(self) -> frozenset[str]:
        """All that it binds."""
        inner = ({each} if isinstance(each, str) else each.names for each in self._operands)
        return frozenset({self._name}.union(*inner) - {"", _ANYTHING})

    def matches(self, instruction: Instruction) -> Iterator[Bindings]:
        """Each way in which the instruction fits, as what the names then stand for."""
        return self._bind_instruction(instruction, {})

    def _bind(self, function: Function, register: str, bound: Bindings) -> Iterator[Bindings]:
        source = function.definition(register)
        if source is None or source.operation not in self.operations:
            return iter(())
        if self._one_use and len(readers(function, register, limit=2)) > 1:
            return iter(())
        return self._bind_instruction(source, bound)

    def _bind_instruction(self, instruction: Instruction, bound: Bindings) -> Iterator[Bindings]:
        uses, function = instruction.uses, instruction.block.function
        if instruction.operation not in self.operations or not is_matchable(instruction):
            return
        if self._operands and len(uses) != len(self._operands):
            return
        orders = [uses]
        if self._operands and instruction.operation in COMMUTATIVE and uses[0] != uses[1]:
            orders.append((uses[1], uses[0], *uses[2:]))
        for named in _with(bound, self._name or _ANYTHING, instruction):
            for order in orders:
                yield from _bind_each(function, self._operands, order, named)


def spelling_fault(operation: str) -> str | None:
    """A target's own opcodes are not known to us, but generic ones are."""
    if operation in SIGNATURES or operation in GENERIC_OPCODES:
        return None
    generic = f"G_{operation.upper().removeprefix('G_')}"
    if not operation.startswith("G_") and (operation.isupper() or generic not in SIGNATURES):
        return None
    return f"the unknown opcode '{operation}'{suggestion(generic, SIGNATURES)}"


def _check_operation(operation: str, operands: int) -> None:
    """Refuses what could never match."""
    if cause := spelling_fault(operation):
        raise ValueError(f"a pattern has {cause}")
    signature = SIGNATURES.get(operation)
    if signature and operands and not any(register_slots(signature, 0, operands)[1]):
        cause = f"a pattern gives {operation} the wrong number of operands, {operands}"
        raise ValueError(f"{cause}: name the registers that it reads, and nothing else")


def _bind_each(
    function: Function,
    patterns: Sequence[Op | Constant | str],
    registers: Sequence[str],
    bound: Bindings,
) -> Iterator[Bindings]:
    if not patterns:
        yield bound
        return
    first = patterns[0]
    if isinstance(first, str):
        ways = _with(bound, first, registers[0])
    else:
        ways = first._bind(function, registers[0], bound)
    for way in ways:
        yield from _bind_each(function, patterns[1:], registers[1:], way)


def _with(bound: Bindings, name: str, value: object) -> Iterator[Bindings]:
    if name == _ANYTHING:
        yield bound
    elif bound.get(name, value) == value:
        yield {**bound, name: value}


def is_matchable(instruction: Instruction) -> bool:
    """Whether its registers are all whole SSA values with generic types, which can be moved."""
    form, function = instruction.form, instruction.block.function
    return (
        form.is_plain
        and form.is_whole
        and all(map(function.types.__contains__, instruction.virtuals))
        and function.not_ssa.isdisjoint(instruction.virtuals)
    )


def readers(function: Function, register: str, limit: int | None = None) -> list[Instruction]:
    """A register's users, or the first few, without those that only serve a debugger."""
    users = (function.user_lists or {})[register] if function.is_read(register) else ()
    return list(itertools.islice(itertools.filterfalse(is_for_a_debugger, users), limit))


def is_for_a_debugger(instruction: Instruction) -> bool:
    return instruction.opcode.startswith("DBG_")


def constant_bits(function: Function, register: str) -> int | None:
    """The bits of a literal, or of the one that a vector has in every lane."""
    source = function.definition(register)
    if source is None or register not in function.types:
        return None
    if source.opcode in _LITERALS:
        literal = source.immediates[0]
        return literal.bits if isinstance(literal, IntLiteral | FloatLiteral) else None
    if source.opcode in _SPLATS and is_matchable(source):
        if function.types[source.uses[0]] != function.types[register].element:
            return None
        lanes = {constant_bits(function, lane) for lane in set(source.uses)}
        return lanes.pop() if len(lanes) == 1 else None
    return None
