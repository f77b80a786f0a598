"""Clears physical registers out of the way of a new call or a new block.

A call overwrites them, and llc lets none live from one block into the next. So a copy from one
moves up to where it was written, and a copy to one moves down to where it is read, whenever
work that may become one lies between. Code from llc's own translator never needs this.
"""

from __future__ import annotations

import functools
import re
import weakref
from collections.abc import Callable, Iterator
from typing import NamedTuple

from legalizer.site import Site
from mir import LLT, Block, Builder, Function, Instruction
from mir.internal import SIGNATURES, calls, indentation, rewriting

_WIDTHS = {"b": 8, "h": 16, "s": 32, "w": 32, "d": 64, "x": 64, "q": 128}
_RISCV_FLOATS = {"h": 16, "f": 32, "d": 64}
_RISCV_RESERVED = frozenset({"$x0", "$x2", "$x3", "$x4"})
_DIVIDES_OR_MULTIPLIES = re.compile(r"G_([SU]?(MUL|DIV|REM)|ROT|FSH|VECREDUCE_MUL)")
_LIVE_INS = re.compile(r"\s*liveins:")

_CLEARED: weakref.WeakSet[Builder] = weakref.WeakSet()  # each job has a builder of its own


def clear_physical_registers(site: Site) -> None:
    """Once for the whole function. Leaves the cursor before the site's instruction."""
    if site.builder not in _CLEARED:
        _CLEARED.add(site.builder)
        function = site.function
        is_amdgpu = function.target.arch == "amdgcn"
        reserved = frozenset(calls.stack_registers(function).values() if is_amdgpu else ())
        if function.target.arch == "riscv":
            reserved = _RISCV_RESERVED
        _gather_arguments(site, reserved)
        for block in function.blocks:
            _Mover(site.builder, reserved).clear(block)
        _list_arguments(function.blocks[0], reserved)
    site.builder.before(site.instruction)


def allow_phis(function: Function) -> None:
    """llc takes a phi only in a function that tracks liveness."""
    if function.header.get("noPhis") == "true":
        function.header.set("noPhis", False)
    if function.header.get("tracksRegLiveness") != "true":
        function.header.set("tracksRegLiveness", True)


def _list_arguments(entry: Block, reserved: frozenset[str]) -> None:
    """Hand-written MIR gets by with some unlisted, until it has a phi or a call."""
    names = re.findall(r"\$\w+", " ".join(filter(_LIVE_INS.match, entry.heading)))
    listed = {unit for name in (*names, *reserved) for unit in _units(name)}
    if missing := [name for name, _ in _read_on_entry(entry) if not listed >= {*_units(name)}]:
        line = f"{indentation(entry.heading[0])}  liveins: {', '.join(dict.fromkeys(missing))}"
        entry.heading.insert(1, line)


@functools.cache
def _units(register: str) -> tuple[str, ...]:
    """What a register shares with those that overlap it; nothing if it is a special one."""
    if lettered := re.fullmatch(r"\$([bhsdqwx])(\d+)", register):
        return (("x" if lettered[1] in "wx" else "v") + lettered[2],)
    if riscv_float := re.fullmatch(r"\$(f\d+)_[hfd]", register):
        return (riscv_float[1],)
    return tuple(re.findall(r"[vsa]gpr\d+", register)) if register[0] == "$" else ()


def _type_of(function: Function, register: str) -> LLT:
    if function.target.arch == "riscv":
        return LLT(_RISCV_FLOATS.get(register[-1]) or function.target.pointer_width(0))
    return LLT(32 * len(_units(register)) if "gpr" in register else _WIDTHS[register[1]])


def _reads(instruction: Instruction) -> list[str]:
    if instruction.form.is_plain:
        return []
    names = (*instruction.uses, *instruction.implicit_uses)
    return [name for name in names if _units(name) and name not in instruction.undef_uses]


def _written_units(instruction: Instruction) -> list[str]:
    if instruction.form.is_plain:
        return []
    return [unit for name in instruction.defs + instruction.implicit_defs for unit in _units(name)]


def _is_copy(instruction: Instruction, sigils: str) -> bool:
    """Whether it copies to a register with the first sigil from one with the second."""
    names = (*instruction.defs, *instruction.uses)
    return instruction.opcode == "COPY" and "".join(name[0] for name in names) == sigils


def _may_be_lowered(instruction: Instruction) -> bool:
    signature = SIGNATURES.get(instruction.operation)
    is_computation = instruction.form.is_plain and bool(instruction.uses and instruction.defs)
    if instruction.block.function.target.arch == "riscv":
        return bool(_DIVIDES_OR_MULTIPLIES.match(instruction.opcode))
    return is_computation and (signature is None or "F" in signature.results)


def _read_on_entry(block: Block) -> Iterator[tuple[str, Instruction]]:
    written: set[str] = set()
    for instruction in block:
        for name in _reads(instruction):
            if not written.issuperset(_units(name)):
                yield name, instruction
        written.update(_written_units(instruction))


def _repeat(builder: Builder, copy: Instruction) -> Instruction:
    """The same copy again, at the cursor."""
    return builder.insert(
        "COPY", copy.results, copy.uses[:1] if copy.defs[0][0] == "$" else copy.operands
    )


def _gather_arguments(site: Site, reserved: frozenset[str]) -> None:
    """Makes later blocks read their arguments in the entry block."""
    builder, (entry, *others) = site.builder, site.function.blocks
    overwritten = {
        unit
        for block in site.function.blocks
        if block.successors
        for instruction in block
        for unit in _written_units(instruction)
    }
    for block in others:
        if rewriting.is_landing_pad(block):  # its registers come from the unwinder
            continue
        for name, reader in list(_read_on_entry(block)):
            if name in reserved:
                continue
            if not overwritten.isdisjoint(_units(name)):
                raise site.error(f"{name} is live into bb.{block.number}, across a call or a loop")
            if _is_copy(reader, "%$"):
                _repeat(builder.at_start(entry), reader)
                builder.erase(reader)
            else:
                saved = builder.at_start(entry).build("COPY", _type_of(site.function, name), name)
                builder.before(reader).build("COPY", name, saved)
        block.heading = [line for line in block.heading if not _LIVE_INS.match(line)]


class _Write(NamedTuple):
    instruction: Instruction | None  # None stands for the start of the block
    barriers: int  # how many there were before it


_ON_ENTRY = _Write(None, 0)


class _Mover:
    """One pass over a block. A barrier is an instruction that may become a call or a loop."""

    def __init__(self, builder: Builder, reserved: frozenset[str]) -> None:
        self._builder, self._reserved = builder, reserved
        self._barriers: list[Instruction] = []
        self._writes: dict[str, _Write] = {}
        self._unread: set[Instruction] = set()  # copies to registers
        self._results: dict[str, None] = {}  # copied to, and read since by nothing but copies

    def clear(self, block: Block) -> None:
        for copy in [each for each in block if _is_copy(each, "$$")]:
            self._pass_through_virtual(copy)
        for instruction in list(block):
            if _may_be_lowered(instruction):
                self._barriers.append(instruction)
            for name in _reads(instruction):
                if name not in self._reserved:
                    self._read(name, instruction)
            self._record(instruction)
        for name in [] if block.successors else list(self._results):  # though no return names them
            self._restore(name, lambda: self._builder.at_end(block))

    def _pass_through_virtual(self, copy: Instruction) -> None:
        """So that its two ends can move apart."""
        (source,), names = copy.uses, copy.defs + copy.uses
        if (
            all(map(_units, names))
            and self._reserved.isdisjoint(names)
            and _reads(copy) == [source]
        ):
            value = self._builder.before(copy).build(
                "COPY", _type_of(self._builder.function, source), source
            )
            self._builder.update(copy, operands=[value])

    def _record(self, instruction: Instruction) -> None:
        units = _written_units(instruction)
        self._writes.update(dict.fromkeys(units, _Write(instruction, len(self._barriers))))
        if units and instruction.opcode == "COPY" and instruction.defs[0] not in self._reserved:
            self._unread.add(instruction)
            self._results[instruction.defs[0]] = None

    def _read(self, name: str, reader: Instruction) -> None:
        builder, units = self._builder, _units(name)
        epochs = {self._writes.get(unit, _ON_ENTRY).barriers for unit in units}
        if _is_copy(reader, "%$") and len(epochs) == 1 and min(epochs) < len(self._barriers):
            _repeat(builder.before(self._barriers[min(epochs)]), reader)
            builder.erase(reader)
        else:
            self._restore(name, lambda: builder.before(reader))
        self._unread -= {self._writes.get(unit, _ON_ENTRY).instruction for unit in units}
        if reader.opcode != "COPY":
            self._results = {r: None for r in self._results if {*units}.isdisjoint(_units(r))}

    def _restore(self, name: str, place: Callable[[], Builder]) -> None:
        """Writes again, at the place, each part of a register that a barrier may have changed."""
        for unit in _units(name):
            source, barriers = self._writes.get(unit, _ON_ENTRY)
            if barriers == len(self._barriers):
                continue
            if source is not None and _is_copy(source, "$%") and self._is_intact(source):
                self._record(_repeat(place(), source))
                if source in self._unread:
                    self._builder.erase(source)
            else:
                part = f"${unit}" if "gpr" in unit else name
                self._builder.before(self._barriers[barriers])
                saved = self._builder.build("COPY", _type_of(self._builder.function, part), part)
                self._unread -= {source}
                self._record(place().insert("COPY", [part], [saved]))

    def _is_intact(self, copy: Instruction) -> bool:
        """Whether no part of its register has been written since."""
        return all(self._writes[unit].instruction is copy for unit in _units(copy.defs[0]))
