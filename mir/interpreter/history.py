"""Compares two runs' events, and the memory that each event shows."""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence

import attrs

from mir.interpreter import effects
from mir.interpreter.difference import (
    Bits,
    Blame,
    Difference,
    contrast,
    of_kind,
    of_operands,
    of_values,
)
from mir.interpreter.effects import Role
from mir.interpreter.execution import Ending, Execution
from mir.interpreter.influence import MEMORY
from mir.interpreter.machine import Event, Machine
from mir.interpreter.memory import Access
from mir.interpreter.values import Lane, ones
from mir.llt import LLT

_STRENGTHS = {
    "unordered": {"atomic"},
    "monotonic": {"atomic", "ordered"},
    "acquire": {"atomic", "ordered", "acquire"},
    "release": {"atomic", "ordered", "release"},
    "acq_rel": {"atomic", "ordered", "acquire", "release"},
    "seq_cst": {"atomic", "ordered", "acquire", "release", "total"},
}


def _title(event: Event, machine: Machine) -> str:
    if event.role is Role.CALL:
        return f"the call of {event.label}"
    if event.role is Role.ACCESS:
        access = event.accesses[-1]
        place = machine.memory.name(access.location, access.size)
        return f"the {event.label} {'store to' if access.is_store else 'load of'} {place}"
    if event.role is Role.KEEP and event.instruction:
        return f"the {event.instruction.opcode}"
    return event.label


def _footprint(event: Event) -> set[tuple[int, bool]]:
    return {(at, access.is_store) for access in event.accesses for at in access.locations}


def _is_as_strong(event: Event, original: Event) -> bool:
    """A libcall has no memory operand, and is as volatile and as wide in scope as can be."""
    if event.label == original.label:
        return True
    words, wanted = set(event.label.split()), set(original.label.split())
    if not (event.instruction and event.instruction.memory):
        words.add("volatile")
    scopes = {word for word in words if word.startswith("syncscope")}
    if not scopes <= wanted or ("volatile" in wanted and "volatile" not in words):
        return False
    ours, theirs = (
        [_STRENGTHS[word] for word in each.label.split() if word in _STRENGTHS]
        for each in (original, event)
    )
    # A compare-and-exchange has a second ordering, for when it fails.
    return not ours or (
        bool(theirs) and all(a <= b for a, b in zip(ours, [*theirs, theirs[-1]], strict=False))
    )


class History:
    """Walks the events of two runs side by side, and compares the memory that each shows."""

    def __init__(self, source: Execution, other: Execution) -> None:
        self._source, self._other = source.machine, other.machine
        self._held: dict[int, Lane] = {}  # what the other has shown so far
        self._epoch = 0
        # A call of memcpy is an event only if it stands for a volatile block move.
        volatile = {
            event.accesses[-1][:3]
            for event in self._source.events
            if event.accesses and event.instruction and event.instruction.opcode.startswith("G_MEM")
        }
        self._ours = self._steps(source, set())
        self._theirs = collections.deque(self._steps(other, volatile))
        if _ends_quietly(source, other):
            self._ours[-2:] = [attrs.evolve(self._ours[-1], stored=self._ours[-2].stored)]

    @staticmethod
    def _steps(run: Execution, volatile: set[tuple[int, int, bool]]) -> list[Event]:
        """The events and the end. The stores of an access that is no event go to the next."""
        steps, carried, memory = [], dict[int, Lane](), run.machine.memory
        end = Event(Role.RETURN, "the end", None, stored=memory.show(is_leaving=True))
        end.epoch = memory.epoch
        for event in (*run.machine.events, end):
            is_access = event.role is Role.ACCESS
            label = event.label
            if is_access and not label and event.accesses and event.accesses[-1][:3] in volatile:
                label = "volatile"
            if event.role is Role.KEEP:
                steps.append(event)
            elif is_access and not (label and event.accesses):
                carried |= event.stored
            else:
                steps.append(attrs.evolve(event, label=label, stored=carried | event.stored))
                carried = {}
        return steps

    def differences(self) -> Iterator[Difference]:
        for index, event in enumerate(self._ours):
            title, first = _title(event, self._source), self._theirs[0]
            pieces = self._take_pieces(event)
            if not pieces:
                yield of_kind("events", "effect", self._mismatch(event, first))
                return
            yield from of_operands(index, title, event.operands, first.operands)
            if event.role is not Role.KEEP:
                stored = {at: byte for piece in pieces for at, byte in piece.stored.items()}
                place = "" if event.role is Role.RETURN else f" at {title}"
                yield from self._stores(index, event, stored, place)

    def _mismatch(self, event: Event, other: Event) -> str:
        ours, theirs = _title(event, self._source), _title(other, self._other)
        if other.role is Role.RETURN:
            return f"{ours} is missing"
        if event.role is Role.RETURN:
            return f"{theirs} is not in the original"
        return f"it comes to {theirs} where the original comes to {ours}"

    def _take_pieces(self, event: Event) -> list[Event]:
        """The other's next events, if they stand for this one. A volatile access may be split."""
        theirs = self._theirs
        if event.role is not Role.ACCESS:
            is_same = (theirs[0].role, theirs[0].label) == (event.role, event.label)
            return [theirs.popleft()] if is_same else []
        needed, pieces = _footprint(event), list[Event]()
        while needed:
            piece = theirs[0]
            covered = _footprint(piece) & needed
            is_torn = bool(pieces) and not set(event.label.split()).isdisjoint(effects.ORDERINGS)
            if not covered or is_torn or not _is_as_strong(piece, event):
                return []
            needed -= covered
            pieces.append(theirs.popleft())
        return pieces

    def _stores(
        self, index: int, event: Event, theirs: Mapping[int, Lane], place: str
    ) -> Iterator[Difference]:
        ours, memory = event.stored, self._source.memory
        if event.epoch != self._epoch and memory.written_by_others(0, event.epoch) is not None:
            self._held.clear()
        self._epoch = event.epoch
        self._held.update(theirs)
        if ours == theirs:
            return
        if extra := [at for at in theirs if at not in ours and not self._is_private(at)]:
            name = self._other.memory.name(*self._store_over(self._other, extra[0])[:2])
            blame = Blame(f"{name} has been stored to{place}, but not in the original", name)
            yield Difference((index, "stray store"), "effect", lambda: blame)
        for block in _contiguous(sorted(ours)):
            expected = self._bits(block, [ours[at] for at in block], memory.padding)
            actual = self._bits(block, [*map(self._visible, block)], {})
            describe = functools.partial(self._blame, block, expected, actual, place)
            size = 8 * len(block)
            for found in of_values((index, block[0]), expected, actual, size, MEMORY, describe):
                is_missing = place and not theirs.keys() >= set(block)
                yield attrs.evolve(found, kind="effect") if is_missing else found

    def _is_private(self, location: int) -> bool:
        """To store to the stack is no race, and only what it then holds could matter."""
        return self._other.memory.addresses.is_stack(location)

    def _visible(self, location: int) -> Lane:
        if location in self._held:
            return self._held[location]
        memory = self._source.memory
        byte = memory.written_by_others(location, self._epoch)
        return memory.initial(location, 1)[0] if byte is None else byte

    @staticmethod
    def _bits(block: range, data: Sequence[Lane], padding: Mapping[int, int]) -> Bits:
        pairs = zip(block, data, strict=True)
        ignored = (0xFF if byte is None else padding.get(at, 0) for at, byte in pairs)
        bits = int.from_bytes((byte or 0 for byte in data), "little")
        return bits, int.from_bytes(ignored, "little")

    @staticmethod
    def _store_over(machine: Machine, location: int) -> Access:
        stores = (each for each in reversed(machine.memory.accesses) if each.is_store)
        return next(each for each in stores if location in each.locations)

    def _blame(self, block: range, ours: Bits, theirs: Bits, place: str) -> Blame:
        """Names the source's store that holds the first wrong byte."""
        mask = ((ours[0] ^ theirs[0]) | theirs[1]) & ~ours[1]
        first = block[((mask & -mask).bit_length() - 1) // 8]
        store = self._store_over(self._source, first).locations
        if len(store) > 64:
            store = range(first, first + 1)
        start, stop = max(store.start, block.start), min(store.stop, block.stop)
        size, low = stop - start, 8 * (start - block.start)

        def cut(bits: int) -> int:
            data = (bits >> low & ones(8 * size)).to_bytes(size, "little")
            is_big_endian = self._source.entry.function.target.is_big_endian
            return int.from_bytes(data, "big" if is_big_endian else "little")

        expected, actual = (cut(ours[0]), 0), (cut(theirs[0]), cut(theirs[1]))
        name = self._source.memory.name(start, size)
        return contrast(name, expected, actual, LLT(8 * size), place)


def _contiguous(locations: Sequence[int]) -> Iterator[range]:
    for _, group in itertools.groupby(enumerate(locations), lambda pair: pair[1] - pair[0]):
        members = [location for _, location in group]
        yield range(members[0], members[-1] + 1)


def _ends_quietly(source: Execution, other: Execution) -> bool:
    """An AMDGPU with no trap handler traps by ending the wave."""
    target, exit = source.machine.entry.function.target, other.machine.exit
    has_no_handler = target.arch == "amdgcn" and "amdhsa" not in target.triple
    is_ended = exit is not None and exit.opcode == "S_ENDPGM"
    return source.ending is Ending.TRAPPED and has_no_handler and is_ended
