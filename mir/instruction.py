"""Instructions, and the forms that they share.

Real MIR repeats a few hundred instruction shapes with other virtual registers. A Form is such a
shape: it is parsed, verified and looked up once, and an Instruction adds only the register names.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import attrs

from mir.memory import MemoryOperand
from mir.opcodes import revision, without_type_suffixes
from mir.operands import BlockRef, IntrinsicID, Operand, Register, StackRef

if TYPE_CHECKING:
    from mir.block import Block

PHI_OPCODES = frozenset({"G_PHI", "PHI"})


_Operand = TypeVar("_Operand", bound=Operand)


def virtual_names(operands: Iterable[Operand]) -> tuple[str, ...]:
    """The names that a Form made of these results and operands leaves out."""
    return tuple([op.name for op in operands if isinstance(op, Register) and op.is_virtual])


def _nameless(operands: tuple[_Operand, ...]) -> tuple[_Operand, ...]:
    return tuple(
        [
            cast("_Operand", _slot(op.flags, op.subregister, op.annotation))
            if isinstance(op, Register) and op.is_virtual
            else op
            for op in operands
        ]
    )


@functools.lru_cache(maxsize=1 << 10)
def _slot(flags: tuple[str, ...], subregister: str, annotation: str) -> Register:
    return Register("%", flags, subregister, annotation)


@attrs.frozen(eq=False)
class Form:
    """An instruction whose virtual registers are all called `%`. Hashed by identity."""

    opcode: str
    results: tuple[Register, ...] = ()
    operands: tuple[Operand, ...] = ()
    flags: tuple[str, ...] = ()
    memory: tuple[MemoryOperand, ...] = ()
    extras: tuple[str, ...] = ()  # debug-location and the like, which follow the operands
    brace: str = ""  # `{` opens a bundle and `}` closes one
    implied_flags: tuple[str, ...] = ()  # those of `flags` that only a flag of llc's stands for

    operation: str = attrs.field(init=False)
    immediates: tuple[Operand, ...] = attrs.field(init=False)
    targets: tuple[int, ...] = attrs.field(init=False)  # the blocks that it may branch to
    virtuals: tuple[Register, ...] = attrs.field(init=False)  # in the order of the text
    is_plain: bool = attrs.field(init=False)  # its registers are all virtual and explicit
    is_whole: bool = attrs.field(init=False)  # each explicit one is virtual, and all of it counts

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "results", _nameless(self.results))
        object.__setattr__(self, "operands", _nameless(self.operands))
        registers = [*self.results, *(op for op in self.operands if isinstance(op, Register))]
        others = [op for op in self.operands if not isinstance(op, Register)]
        operation = self.opcode
        if others and isinstance(others[0], IntrinsicID) and "INTRIN" in self.opcode:
            operation = without_type_suffixes(others[0].name)
            del others[0]
        blocks = [op.number for op in others if isinstance(op, BlockRef)]
        derived = {
            "operation": operation,
            "immediates": tuple(others),
            "targets": () if self.opcode in PHI_OPCODES else tuple(blocks),
            "virtuals": tuple(register for register in registers if register.is_virtual),
            "is_plain": all(r.is_virtual and not r.is_implicit and not r.is_def for r in registers),
            "is_whole": all(
                r.is_virtual and not r.subregister and "undef" not in r.flags
                for r in registers
                if not r.is_implicit
            ),
        }
        for name, value in derived.items():
            object.__setattr__(self, name, value)

    def __deepcopy__(self, memo: dict[int, Any]) -> Form:
        return self

    def defs_and_uses(self, virtuals: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The explicit registers of this form when its virtual registers have these names."""
        names = iter(virtuals)
        defs = [next(names) if result.is_virtual else result.name for result in self.results]
        uses: list[str] = []
        for operand in self.operands:
            if isinstance(operand, Register):
                name = next(names) if operand.is_virtual else operand.name
                if not operand.is_implicit:
                    (defs if operand.is_def else uses).append(name)
        return tuple(defs), tuple(uses)


def shared_form(
    opcode: str, results: tuple[Register, ...], operands: tuple[Operand, ...], *rest: Any
) -> Form:
    """`Form(...)`, but one object for like instructions, so that what is known of it is kept."""
    if any(isinstance(op, BlockRef | StackRef) for op in operands):  # equal ones may differ in name
        return Form(opcode, results, operands, *rest)
    return _shared_form(revision(), opcode, _nameless(results), _nameless(operands), *rest)


@functools.lru_cache(maxsize=1 << 12)
def _shared_form(_signatures: int, *fields: Any) -> Form:
    return Form(*fields)


@attrs.define(eq=False, repr=False, weakref_slot=False)
class Instruction:
    """One instruction. Read it freely, but change it only through a Builder."""

    form: Form
    virtuals: tuple[str, ...]  # every virtual register mentioned, in the order of the text
    defs: tuple[str, ...]  # the explicit registers written
    uses: tuple[str, ...]  # the explicit registers read
    block: Block
    line: int = 0  # in the input; a new instruction takes the line of the one that it is put by
    text: str | None = None  # the line as it was read, until the instruction is changed
    prev: Instruction | None = None
    next: Instruction | None = None
    trailing: str = ""  # the comments and blank lines that follow, each after a newline

    @property
    def opcode(self) -> str:
        return self.form.opcode

    @property
    def operation(self) -> str:
        """The intrinsic's name if it calls one, else the opcode. Tables are keyed by this."""
        return self.form.operation

    @property
    def flags(self) -> tuple[str, ...]:
        return self.form.flags

    @property
    def immediates(self) -> tuple[Operand, ...]:
        """The operands that are neither registers nor the intrinsic's name."""
        return self.form.immediates

    @property
    def memory(self) -> tuple[MemoryOperand, ...]:
        return self.form.memory

    @property
    def results(self) -> tuple[Register, ...]:
        """What stands left of the `=`."""
        pairs = zip(self.form.results, self.defs, strict=False)
        return tuple(_renamed(result, name) for result, name in pairs)

    @property
    def operands(self) -> tuple[Operand, ...]:
        """Everything right of the opcode, implicit registers included."""
        names = iter(self.virtuals[sum(result.is_virtual for result in self.form.results) :])
        return tuple(
            _renamed(op, next(names)) if isinstance(op, Register) and op.is_virtual else op
            for op in self.form.operands
        )

    @property
    def implicit_defs(self) -> tuple[str, ...]:
        return self._flagged("implicit-def")

    @property
    def implicit_uses(self) -> tuple[str, ...]:
        return self._flagged("implicit")

    @property
    def undef_uses(self) -> tuple[str, ...]:
        """The registers read with the `undef` flag, whose value does not count."""
        return self._flagged("undef")

    @property
    def writes(self) -> tuple[str, ...]:
        """The virtual registers written, explicitly or not."""
        return self.defs if self.form.is_plain else _virtual(self.defs + self.implicit_defs)

    @property
    def reads(self) -> tuple[str, ...]:
        """The virtual registers read, explicitly or not."""
        return self.uses if self.form.is_plain else _virtual(self.uses + self.implicit_uses)

    @property
    def is_phi(self) -> bool:
        return self.form.opcode in PHI_OPCODES

    @property
    def is_linked(self) -> bool:
        """False once it has been erased."""
        return (self.prev.next if self.prev else self.block.first) is self

    @property
    def incoming(self) -> list[tuple[str, int]]:
        """A phi's values, each with the number of the block that it comes from."""
        blocks = (op.number for op in self.form.immediates if isinstance(op, BlockRef))
        return list(zip(self.uses, blocks, strict=False))

    def _flagged(self, flag: str) -> tuple[str, ...]:
        for template in self.form.operands:
            if isinstance(template, Register) and flag in template.flags:
                registers = (op for op in self.operands if isinstance(op, Register))
                return tuple(register.name for register in registers if flag in register.flags)
        return ()

    def __deepcopy__(self, memo: dict[int, Any]) -> Instruction:
        """Its counterpart in a copy of the function. One that was erased is in neither's code."""
        block = copy.deepcopy(self.block, memo)
        return memo.get(id(self)) or attrs.evolve(self, block=block, prev=None, next=None)

    def __str__(self) -> str:
        from mir.printer import print_instruction

        return print_instruction(self)

    def __repr__(self) -> str:
        return f"<{self}>"


def _renamed(register: Register, name: str) -> Register:
    if register.name == name:
        return register
    return Register(name, register.flags, register.subregister, register.annotation)


def _virtual(names: Iterable[str]) -> tuple[str, ...]:
    return tuple([name for name in names if name[0] == "%"])
