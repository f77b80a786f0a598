"""The one way to edit a function. It keeps def-use lists right and tells the observers."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from mir import literals
from mir.abi.waves import steers_lanes, wakes_lanes
from mir.banks import bank_for
from mir.block import Block, is_terminator
from mir.function import Edit, Function
from mir.instruction import Instruction, shared_form, virtual_names
from mir.llt import LLT
from mir.memory import MemoryOperand
from mir.operands import (
    BlockRef,
    FloatLiteral,
    Immediate,
    IntLiteral,
    IntrinsicID,
    Operand,
    Register,
)
from mir.printer import indentation
from mir.syntax import without_comment

if TYPE_CHECKING:
    from fractions import Fraction

OperandLike = Operand | str | int | Block  # a str is a register, and an int an immediate
ResultLike = LLT | str | Register  # a type makes a new register

CONVERGENT = re.compile(
    r"llvm\.amdgcn\.((read.*|write)lane|ds\.(b?permute|swizzle).*|set\.inactive|.*wwm|strict\.wqm"
    r"|wqm\.vote|ballot|[fi]cmp|.*\.dpp8?|permlane.*)"
)
_REGISTER_NUMBER = re.compile(r"%([0-9]{1,18})")
_DECLARED_NUMBER = re.compile(r"id:\s*([0-9]{1,18})")
_SUCCESSOR = re.compile(r"%bb\.([0-9]+)[^\s,(]*\s*(\([^)]*\))?")
_STRUCTURED_CONTROL = re.compile(r"llvm\.amdgcn\.(if|else|loop|end\.cf)")


class Builder:
    """Inserts at a cursor, which at first is before the last block's terminators.

    Successive instructions come out in the order in which they were built.
    """

    def __init__(self, function: Function) -> None:
        self.function = function
        self._block: Block | None = None
        self._after: Instruction | None = None
        self._last_phi: Instruction | None = None
        self._line = 0
        self._needs_banks = function.header.get("regBankSelected") == "true"

    # The cursor

    def before(self, instruction: Instruction) -> Builder:
        return self._move(instruction.block, instruction.prev, instruction.line)

    def after(self, instruction: Instruction) -> Builder:
        """After the instruction; for a phi, after all its block's phis and what must follow."""
        last = instruction
        if instruction.is_phi:
            last = self._last_phi_of(instruction)
            while last.next and _opens_the_block(last.next, instruction):
                last = last.next
        return self._move(instruction.block, last, instruction.line)

    def at_start(self, block: Block) -> Builder:
        """Before everything, phis included."""
        return self._move(block, None, block.line)

    def at_end(self, block: Block) -> Builder:
        """Before the block's terminators, if it has any."""
        if terminator := block.first_terminator:
            return self.before(terminator)
        return self._move(block, block.last, block.last.line if block.last else self._line)

    def _last_phi_of(self, phi: Instruction) -> Instruction:
        """Starts from the last answer if it can, since a block may have thousands."""
        last = self._last_phi
        if not (last and last.block is phi.block and last.is_linked and last.is_phi):
            last = phi
        while last.next and last.next.is_phi:
            last = last.next
        self._last_phi = last
        return last

    def _move(self, block: Block, after: Instruction | None, line: int) -> Builder:
        self._block, self._after, self._line = block, after, line
        return self

    # New instructions

    def new_register(self, type: LLT, bank: str = "_") -> str:
        """A fresh register, to be given as some instruction's result.

        If the function is regBankSelected, one without a bank gets it from that instruction.
        """
        function = self.function
        if function.next_register is None:
            function.next_register = _highest_register(function) + 1
        name = f"%{function.next_register}"
        function.next_register += 1
        function.types[name] = type
        if bank != "_":
            function.banks[name] = bank
        return name

    def insert(
        self,
        operation: str,
        results: Iterable[ResultLike] = (),
        operands: Iterable[OperandLike] = (),
        *,
        flags: Iterable[str] = (),
        memory: Iterable[MemoryOperand] = (),
    ) -> Instruction:
        """Any instruction. `operation` is an opcode or an intrinsic's name."""
        if self._block is None:
            self.at_end(self.function.blocks[-1])
        assert self._block is not None
        opcode, leading = _opcode_for(operation)
        left, right = tuple(map(self._result, results)), (*leading, *map(_operand, operands))
        form = shared_form(opcode, left, right, tuple(flags), tuple(memory))
        virtuals = virtual_names(left + right)
        instruction = Instruction(
            form, virtuals, *form.defs_and_uses(virtuals), self._block, self._line
        )
        self._block.link(instruction, self._after)
        self._after = instruction
        self._enter(instruction)
        self._announce(instruction, instruction.writes, _steers(instruction), is_insertion=True)
        return instruction

    def build(
        self, operation: str, result: ResultLike, *operands: OperandLike, flags: Iterable[str] = ()
    ) -> str:
        """An instruction with one result, whose register is returned."""
        return self.insert(operation, [result], operands, flags=flags).defs[0]

    def constant(self, type: LLT, value: int) -> str:
        """An integer, in every lane of a vector."""
        literal = IntLiteral(type.width, value % (1 << type.width))
        return self._splat(type, self.build("G_CONSTANT", type.element, literal))

    def fconstant(self, type: LLT, value: int | Fraction | None = None, *, bits: int = 0) -> str:
        """The float nearest to `value`, or else the one with these `bits`, in every lane."""
        format = type.float_format
        if format is None:
            raise ValueError(f"{type} has no floating-point format")
        if value is not None:
            bits = literals.nearest(format, *value.as_integer_ratio())
        literal = FloatLiteral(format.name, bits)
        return self._splat(type, self.build("G_FCONSTANT", type.element, literal))

    def _splat(self, type: LLT, lane: str) -> str:
        if type.is_scalable:
            return self.build("G_SPLAT_VECTOR", type, lane)
        return self.build("G_BUILD_VECTOR", type, *[lane] * type.lanes) if type.is_vector else lane

    # Changes

    def update(
        self,
        instruction: Instruction,
        *,
        operation: str | None = None,
        results: Iterable[ResultLike] | None = None,
        operands: Iterable[OperandLike] | None = None,
        flags: Iterable[str] | None = None,
    ) -> None:
        """Changes an instruction in place. `operands` leaves out an intrinsic's name."""
        opcode, rest = instruction.opcode, instruction.operands
        leading: Sequence[Operand] = ()
        if instruction.operation != opcode:
            leading, rest = rest[:1], rest[1:]
        if operation is not None:
            opcode, leading = _opcode_for(operation)
        written, steered = instruction.writes, _steers(instruction)
        left = instruction.results if results is None else tuple(map(self._result, results))
        right = (*leading, *(rest if operands is None else map(_operand, operands)))
        old = instruction.form
        kept = old.memory, old.extras, old.brace, old.implied_flags
        form = shared_form(opcode, left, right, old.flags if flags is None else tuple(flags), *kept)
        self._leave(instruction)
        instruction.form, instruction.text = form, None
        instruction.virtuals = virtual_names(left + right)
        instruction.defs, instruction.uses = form.defs_and_uses(instruction.virtuals)
        self._enter(instruction)
        registers = tuple(dict.fromkeys(written + instruction.writes))
        self._announce(instruction, registers, steered or _steers(instruction))

    def replace_uses(self, old: str, new: str, users: Iterable[Instruction] | None = None) -> None:
        """Makes every user of `old`, or just these, read `new` instead."""
        for user in self.function.users(old) if users is None else users:
            operands = [
                Register(
                    new, tuple(f for f in op.flags if f != "killed"), op.subregister, op.annotation
                )
                if isinstance(op, Register) and op.name == old and not op.is_def
                else op
                for op in user.operands[user.operation != user.opcode :]
            ]
            self.update(user, operands=operands)

    def erase(self, instruction: Instruction) -> None:
        """Removes an instruction. Its results must by now be unused, or get a new definition."""
        if self._after is instruction:
            self._after = instruction.prev
        block = instruction.block
        block.unlink(instruction)
        if instruction.prev is not None:
            instruction.prev.trailing += instruction.trailing
        else:
            block.heading += instruction.trailing.split("\n")[1:]
        self._leave(instruction)
        self._announce(instruction, instruction.writes, _steers(instruction))

    # Control flow

    def new_block(self, after: Block) -> Block:
        """An empty block, next in the layout: `after` now falls into it, if it falls at all."""
        function = self.function
        number = len(function.blocks)
        while number in function.numbered_blocks:
            number += 1
        heading = [f"{indentation(after.heading[0])}bb.{number}:"]
        block = function.numbered_blocks[number] = Block(function, number, heading, after.line)
        block.layout_next, after.layout_next = after.layout_next, block
        block.trailing, after.trailing = after.trailing, "\n"
        function.blocks.insert(function.blocks.index(after) + 1, block)
        after.forget_successors()
        function.announce(Edit(changes_control_flow=True, blocks=(after, block)))
        return block

    def split_block(self, first_moved: Instruction) -> Block:
        """Moves an instruction and all after it to a new block, which the old one falls into.

        llc allows no physical register to be live from the one to the other.
        """
        head = first_moved.block
        tail = self.new_block(head)
        instruction: Instruction | None = first_moved
        while instruction is not None:
            following = instruction.next
            head.unlink(instruction)
            tail.link(instruction, tail.last)
            instruction = following
        if self._after is not None:
            self._block = self._after.block
        tail.declared_successors, head.declared_successors = head.declared_successors, None
        tail.heading += [line for line in head.heading if _is_successor_line(line)]
        head.heading = [line for line in head.heading if not _is_successor_line(line)]
        head.forget_successors()
        tail.forget_successors()
        self.function.announce(Edit(changes_control_flow=True, blocks=(head, tail)))
        for successor in tail.successors:
            for phi in successor:
                if not phi.is_phi:
                    break
                moved = BlockRef(head.number)
                self.update(phi, operands=[tail if op == moved else op for op in phi.operands])
        return tail

    def replace_successor(self, block: Block, old: Block, new: Block | None = None) -> None:
        """Keeps a `successors:` line right when the branches no longer lead to `old`."""
        if block.declared_successors is None:
            return
        lines = [line for line in block.heading if _is_successor_line(line)]
        weights = dict(_SUCCESSOR.findall(" ".join(map(without_comment, lines))))
        # llc scales the remaining probabilities so that they add up again.
        edges = [
            (new.number if new and number == old.number else number, weights.get(str(number), ""))
            for number in block.declared_successors
            if new or number != old.number
        ]
        block.declared_successors = [number for number, _ in edges]
        listed = ", ".join(f"%bb.{number}{weight}" for number, weight in edges)
        others = [line for line in block.heading if not _is_successor_line(line)]
        block.heading = [others[0], f"{indentation(others[0])}  successors: {listed}", *others[1:]]
        block.forget_successors()
        self.function.announce(Edit(changes_control_flow=True, blocks=(block,)))

    def erase_blocks(self, blocks: Collection[Block]) -> None:
        """Removes blocks that no other leads to, and that no other's phi names."""
        function = self.function
        for block in blocks:
            for instruction in reversed(list(block)):
                self.erase(instruction)
            del function.numbered_blocks[block.number]
        function.blocks[:] = [each for each in function.blocks if each not in blocks]
        for block, following in zip(function.blocks, [*function.blocks[1:], None], strict=True):
            block.layout_next = following
            block.forget_successors()
        if self._block in blocks:
            self._block = self._after = None
        function.announce(Edit(changes_control_flow=True))

    # Bookkeeping

    def _result(self, result: ResultLike) -> Register:
        if isinstance(result, LLT):
            return Register(self.new_register(result))
        return Register(result) if isinstance(result, str) else result

    def _enter(self, instruction: Instruction) -> None:
        function = self.function
        for register in instruction.writes:
            function.definitions[register] = instruction
            if self._needs_banks and register in function.types and function.bank(register) == "_":
                function.banks[register] = bank_for(instruction, register)
        if function.user_lists is not None:
            for register in instruction.reads:
                function.user_lists.setdefault(register, {})[instruction] = None

    def _leave(self, instruction: Instruction) -> None:
        function = self.function
        for register in instruction.writes:
            # A replacement may have been built first, and have taken the register over.
            if function.definitions.get(register) is instruction:
                del function.definitions[register]
        if function.user_lists is not None:
            for register in instruction.reads:
                function.user_lists[register].pop(instruction, None)

    def _announce(
        self,
        instruction: Instruction,
        registers: tuple[str, ...],
        branches: bool,
        *,
        is_insertion: bool = False,
    ) -> None:
        if branches:
            instruction.block.forget_successors()
        self.function.announce(
            Edit(
                registers,
                instruction,
                branches,
                (instruction.block,) if branches else (),
                is_insertion,
            )
        )


def _operand(operand: OperandLike) -> Operand:
    if isinstance(operand, str):
        if not operand.startswith(("%", "$")):
            raise ValueError(f"'{operand}' is not a register's name")
        return Register(operand)
    if isinstance(operand, int):
        return Immediate(int(operand))
    return BlockRef(operand.number) if isinstance(operand, Block) else operand


def _opcode_for(operation: str) -> tuple[str, Sequence[Operand]]:
    """The opcode, and the operand that names the intrinsic. llc checks that the two agree."""
    if not operation.startswith("llvm."):
        return operation, ()
    opcode = "G_INTRINSIC"
    if CONVERGENT.fullmatch(operation):
        opcode += "_CONVERGENT"
    elif _STRUCTURED_CONTROL.fullmatch(operation):
        opcode += "_W_SIDE_EFFECTS"
    return opcode, (IntrinsicID(operation),)


def _opens_the_block(instruction: Instruction, phi: Instruction) -> bool:
    """Code before a landing pad's label never runs, and before `end.cf` it may miss some lanes."""
    if instruction.opcode == "EH_LABEL":
        return True
    return wakes_lanes(instruction) and set(phi.defs).isdisjoint(instruction.uses)


def _steers(instruction: Instruction) -> bool:
    return is_terminator(instruction) or steers_lanes(instruction)


def _is_successor_line(line: str) -> bool:
    return line.lstrip().startswith("successors:")


def _highest_register(function: Function) -> int:
    """The YAML can declare registers that the body never mentions."""
    sections = function.header.sections
    numbers = _REGISTER_NUMBER.findall("".join(section.text for section in sections.values()))
    if "registers" in sections:
        numbers += _DECLARED_NUMBER.findall(sections["registers"].text)
    return max(map(int, set(numbers)), default=-1)
