"""Basic blocks, and where control goes from them."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import attrs

from mir.instruction import Instruction

if TYPE_CHECKING:
    from mir.function import Function

# We have no target's instruction tables, so returns and jumps are known by their names.
_RETURN = re.compile(
    r"S_ENDPGM\w*|SI_RETURN\w*|SI_(CS_CHAIN_)?TC\w*|S_SETPC_B64\w*|SI_WHOLE_WAVE_FUNC_RETURN"
    r"|RET(\d*|_ReallyLR|A[AB])|IRET\d*|TCRETURN\w*|Pseudo(RET|TAIL\w*)|[MS]RET|t?(BX|POP)_RET"
    r"|MOVPCLR|RetRA|BLR8?|Return|OpReturn\w*|RTS"
)
_JUMP = re.compile(
    r"G_BR|G_BRINDIRECT|G_BRJT|S_BRANCH|(t2?)?B|BR|JMP\w*|PseudoBR(IND)?|J|GOTO|OpBranch\w*"
)


def is_return(opcode: str) -> bool:
    """Whether the opcode leaves the function, as a return or a tail call."""
    return bool(_RETURN.fullmatch(opcode))


def is_barrier(opcode: str) -> bool:
    """Whether control never reaches the next instruction."""
    return is_return(opcode) or bool(_JUMP.fullmatch(opcode))


@attrs.define(eq=False, repr=False)
class Block:
    """A linked list of instructions, so that an edit costs the same in a block of any size."""

    function: Function
    number: int
    heading: list[str]  # the label's line and those up to the first instruction, as written
    line: int = 0
    declared_successors: list[int] | None = None  # from a `successors:` line
    first: Instruction | None = None
    last: Instruction | None = None
    layout_next: Block | None = None
    trailing: str = ""  # the comments and blank lines after the last instruction
    _successors: list[Block] | None = None

    def __iter__(self) -> Iterator[Instruction]:
        """The instructions in order. Take a list first if the loop edits the block."""
        instruction = self.first
        while instruction is not None:
            yield instruction
            instruction = instruction.next

    @property
    def fallthrough(self) -> Block | None:
        """The block that control reaches by running off the end of this one."""
        last, following = self.last, self.layout_next
        while last is not None and last.opcode.startswith("DBG_"):
            last = last.prev
        if following is None or (last is not None and is_barrier(last.opcode)):
            return None
        declared = self.declared_successors
        return following if declared is None or following.number in declared else None

    @property
    def successors(self) -> list[Block]:
        """Those declared, branched to or fallen into; llc guesses the last two in the same way."""
        if self._successors is None:
            numbers = list(self.declared_successors or ())
            for instruction in self:
                numbers += instruction.form.targets
            if fallthrough := self.fallthrough:
                numbers.append(fallthrough.number)
            self._successors = [self.function.block(number) for number in dict.fromkeys(numbers)]
        return self._successors

    @property
    def predecessors(self) -> list[Block]:
        return self.function.predecessors(self)

    @property
    def first_terminator(self) -> Instruction | None:
        """The first of the branches and returns that end the block."""
        found, instruction = None, self.last
        while instruction is not None and is_terminator(instruction):
            found, instruction = instruction, instruction.prev
        return found

    def link(self, instruction: Instruction, after: Instruction | None) -> None:
        """Puts an instruction after another, or first. Def-use lists are the caller's to keep."""
        following = after.next if after else self.first
        instruction.block = self
        self._join(after, instruction)
        self._join(instruction, following)

    def unlink(self, instruction: Instruction) -> None:
        self._join(instruction.prev, instruction.next)

    def _join(self, earlier: Instruction | None, later: Instruction | None) -> None:
        if earlier is None:
            self.first = later
        else:
            earlier.next = later
        if later is None:
            self.last = earlier
        else:
            later.prev = earlier

    def forget_successors(self) -> None:
        self._successors = None

    def __deepcopy__(self, memo: dict[int, Any]) -> Block:
        """Its counterpart in a copy of the function."""
        function = copy.deepcopy(self.function, memo)
        return memo.get(id(self)) or Block(function, self.number, list(self.heading), self.line)

    def __repr__(self) -> str:
        return f"<bb.{self.number}>"


def is_terminator(instruction: Instruction) -> bool:
    return bool(instruction.form.targets) or is_barrier(instruction.opcode)
