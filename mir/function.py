"""A machine function: its blocks, its registers' types, and its def-use lists."""

from __future__ import annotations

import collections
import copy
import itertools
import re
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, Any

import attrs

from mir import graphs
from mir.abi.waves import WholeWave
from mir.block import Block
from mir.embedded_ir import EmbeddedIR, IRFunction
from mir.environment import Environment, FPMode, MinnumModel, NanModel
from mir.errors import Location, MirError, MirWarning
from mir.floats import BFLOAT, HALF, FloatFormat
from mir.frame import StackObject, read_frame
from mir.header import Header
from mir.instruction import Instruction
from mir.llt import LLT
from mir.memory import MemoryOperand, read_range
from mir.operands import FloatLiteral, StackRef
from mir.target import Target

if TYPE_CHECKING:
    import networkx as nx

_DECLARED_REGISTER = re.compile(r"\bid:\s*(\d+)\s*,?\s*class:\s*['\"]?(\w+)")


@attrs.frozen
class Edit:
    """What a Builder has just done, as told to a function's observers."""

    registers: tuple[str, ...] = ()  # those whose defining instruction came, went or changed
    instruction: Instruction | None = None
    changes_control_flow: bool = False  # a block, an edge, a branch, or which lanes are active
    blocks: tuple[Block, ...] = ()  # those that are new, or whose successors or branches changed
    is_insertion: bool = False


@attrs.define(eq=False, repr=False)
class Function:
    """Read it freely, but change its code only through a Builder."""

    name: str
    header: Header
    target: Target
    mode: FPMode  # as read: to assign to it does not change what is printed
    ir: IRFunction | None  # its `define` line in the embedded IR
    module_ir: EmbeddedIR
    blocks: list[Block] = attrs.Factory(list)
    types: dict[str, LLT] = attrs.Factory(dict)  # of each virtual register that has a generic type
    observers: list[Callable[[Edit], None]] = attrs.Factory(list)
    ssa_faults: list[MirError] = attrs.Factory(list)  # those that llc lets pass, found on loading

    # The rest is kept right by the reader and the builder.
    leading: str = ""  # the `body:` line and the comments before the first block
    is_edited: bool = False
    numbered_blocks: dict[int, Block] = attrs.Factory(dict)
    definitions: dict[str, Instruction] = attrs.Factory(dict)
    not_ssa: set[str] = attrs.Factory(set)  # registers that hold no single, well-defined value
    banks: dict[str, str] = attrs.Factory(dict)  # where the body names one, and it is not `_`
    user_lists: dict[str, dict[Instruction, None]] | None = None
    next_register: int | None = None
    misspellings: list[MirWarning] = attrs.Factory(list)  # its own, and those of its file's target
    _declared_banks: dict[str, str] | None = None
    _frame: dict[StackRef, StackObject] | None = None
    _graph: nx.DiGraph[str] | None = None
    _cfg: nx.DiGraph[int] | None = None
    _order: list[Block] | None = None
    _dominators: graphs.Dominators | None = None
    _whole_wave: WholeWave | None = None
    _predecessors: dict[Block, list[Block]] | None = None

    def instructions(self) -> Iterator[Instruction]:
        """In layout order. Take a list first if the loop edits the function."""
        return itertools.chain.from_iterable(self.blocks)

    def block(self, number: int) -> Block:
        return self.numbered_blocks[number]

    def definition(self, register: str) -> Instruction | None:
        """The one instruction that gives the register its value, if SSA holds for it."""
        return None if register in self.not_ssa else self.definitions.get(register)

    def users(self, register: str) -> list[Instruction]:
        """The instructions that read a virtual register, each once."""
        return list(self._users(register))

    def is_read(self, register: str) -> bool:
        return bool(self._users(register))

    def _users(self, register: str) -> Collection[Instruction]:
        if self.user_lists is None:
            lists: dict[str, dict[Instruction, None]] = collections.defaultdict(dict)
            for instruction in self.instructions():
                for read in instruction.uses if instruction.form.is_plain else instruction.reads:
                    lists[read][instruction] = None
            self.user_lists = lists  # last, so that no other thread sees it half filled
        return self.user_lists.get(register, ())

    def bank(self, register: str) -> str:
        """The register's bank or class, or `_` for neither."""
        if self._declared_banks is None:
            section = self.header.sections.get("registers")
            text = section.text if section else ""
            has_banks = text.count("class") != text.count("class: _,")  # the search is slow
            pairs = _DECLARED_REGISTER.findall(re.sub(r"#.*", "", text)) if has_banks else []
            self._declared_banks = {f"%{number}": bank for number, bank in pairs if bank != "_"}
        return self.banks.get(register) or self._declared_banks.get(register, "_")

    def float_format(self, register: str) -> FloatFormat | None:
        """How the register reads as a float: an s16 is a half unless its literal is a bfloat."""
        type = self.types.get(register)
        if type is not None and type.width == 16 and (source := self.definitions.get(register)):
            literal = source.immediates[0] if source.opcode == "G_FCONSTANT" else None
            if isinstance(literal, FloatLiteral) and literal.format == BFLOAT:
                return BFLOAT
        return type.float_format if type else None

    def operand_format(self, instruction: Instruction, register: str) -> FloatFormat | None:
        """How one instruction reads a register. Beside a half, a bfloat literal is just bits."""
        format = self.float_format(register)
        if format == BFLOAT:
            formats = map(self.float_format, instruction.virtuals)
            return self.types[register].float_format if HALF in formats else format
        return format

    def environment(
        self, nan_model: NanModel = "hardware", minnum: MinnumModel = "libm"
    ) -> Environment:
        return Environment(self.mode, self.target.booleans, nan_model, minnum)

    def stack_object(self, reference: StackRef) -> StackObject | None:
        if self._frame is None:
            self._frame = read_frame(self.header)
        return self._frame.get(reference)

    def range_of(self, memory: MemoryOperand, width: int | None = None) -> list[tuple[int, int]]:
        """The half-open, possibly wrapping intervals of an operand's !range; none if it is silent.

        They are as written, or else those that hold of each `width` bits that are read.
        """
        return read_range(self.module_ir.metadata(memory.range), width) if memory.range else []

    @property
    def graph(self) -> nx.DiGraph[str]:
        """The SSA graph: each node is a register, with its `instruction`, and edges go to users."""
        if self._graph is None:
            self._graph = graphs.ssa_graph(self.instructions())
        return self._graph

    @property
    def cfg(self) -> nx.DiGraph[int]:
        """The control-flow graph, on block numbers."""
        if self._cfg is None:
            self._cfg = graphs.control_flow_graph(self)
        return self._cfg

    @property
    def dominators(self) -> graphs.Dominators:
        if self._dominators is None:
            self._dominators = graphs.Dominators.of(self)
        return self._dominators

    def reverse_postorder(self) -> list[Block]:
        """The blocks that the entry reaches, each after its predecessors but for loops."""
        if self._order is None:
            self._order = graphs.reverse_postorder(self)
        return list(self._order)

    def jump_table(self, name: str) -> list[int]:
        """The numbers of the blocks in a table such as `%jump-table.0`."""
        for table in self.header.get("jumpTable", "entries") or ():
            if isinstance(table, dict) and table.get("id") == name.rpartition(".")[2]:
                numbers = re.findall(r"%bb\.(\d{1,9})", str(table.get("blocks")))
                return list(map(int, numbers))
        return []

    def predecessors(self, block: Block) -> list[Block]:
        if self._predecessors is None:
            found: dict[Block, list[Block]] = {each: [] for each in self.blocks}
            for source in self.blocks:
                for successor in source.successors:
                    found[successor].append(source)
            self._predecessors = found
        return self._predecessors[block]

    @property
    def whole_wave(self) -> WholeWave:
        if self._whole_wave is None:
            self._whole_wave = WholeWave(self)
        return self._whole_wave

    def announce(self, edit: Edit) -> None:
        """Drops what the edit outdates, and tells the observers."""
        self.is_edited, self._graph = True, None
        if edit.changes_control_flow:
            self._cfg = self._order = self._dominators = None
            self._predecessors = self._whole_wave = None
        for observer in tuple(self.observers):
            observer(edit)

    def locate(self, instruction: Instruction | None = None) -> Location:
        """Where an instruction stands in the input, or else where the function's name does."""
        if instruction is None:
            return self.header.error("name", "").location or Location(self.header.file)
        line = instruction.line or self.locate().line
        if instruction.text is None:
            return Location(self.header.file, line, 5, f"    {instruction}")
        return self.header.locate(line, instruction.text)

    def error(self, instruction: Instruction | None, cause: str, at: str = "") -> MirError:
        """An error to raise, at an instruction and, within it, at the fragment `at`."""
        return MirError(cause, self.locate(instruction).at(at))

    def require_spelling(self) -> None:
        """Raises a MirError for the first misspelling that could change an answer."""
        for each in self.misspellings:
            if each.changes_answer:
                cause = (
                    f"'{self.name}' is refused, since this could change the answer: {each.cause}"
                )
                raise MirError(cause, each.location)

    def require_ssa(self) -> None:
        """Raises the first SSA fault or grave misspelling, for what rewrites or runs the code."""
        self.require_spelling()
        if self.ssa_faults:
            raise self.ssa_faults[0]

    def copy(self) -> Function:
        """An independent function with the same code, in the same module's IR."""
        header = attrs.evolve(self.header, sections=dict(self.header.sections))
        twin = Function(self.name, header, self.target, self.mode, self.ir, self.module_ir)
        twin.types, twin.banks, twin.not_ssa = dict(self.types), dict(self.banks), set(self.not_ssa)
        twin.leading, twin.is_edited = self.leading, self.is_edited
        twin.ssa_faults, twin.next_register = list(self.ssa_faults), self.next_register
        twin.misspellings = list(self.misspellings)
        for block in self.blocks:
            declared = block.declared_successors
            its_block = twin.append_block(block.number, list(block.heading), block.line)
            its_block.declared_successors = None if declared is None else list(declared)
            its_block.trailing = block.trailing
            for original in block:
                instruction = attrs.evolve(original, block=its_block)
                its_block.link(instruction, its_block.last)
                twin.definitions.update(dict.fromkeys(instruction.writes, instruction))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Function:
        """Python's own way would recurse along the links. Observers stay with the original."""
        twin = memo[id(self)] = self.copy()
        originals = itertools.chain(self.blocks, self.instructions())
        copies = itertools.chain(twin.blocks, twin.instructions())
        memo.update(zip(map(id, originals), copies, strict=True))
        twin.ir, twin.module_ir = copy.deepcopy(self.ir, memo), copy.deepcopy(self.module_ir, memo)
        return twin

    def append_block(self, number: int, heading: list[str], line: int) -> Block:
        block = self.numbered_blocks[number] = Block(self, number, heading, line)
        if self.blocks:
            self.blocks[-1].layout_next = block
        self.blocks.append(block)
        return block

    def __str__(self) -> str:
        from mir.printer import print_function

        return print_function(self)

    def __repr__(self) -> str:
        return f"<Function {self.name}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """For Hypothesis and IPython. Hypothesis would otherwise print megabytes of fields."""
        printer.text(repr(self))
