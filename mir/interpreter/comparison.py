"""Where one run shows something that another does not allow. `effects` says what a run shows."""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import attrs

from mir.interpreter import effects
from mir.interpreter.effects import Role
from mir.interpreter.execution import Ending, Execution
from mir.interpreter.influence import MEMORY
from mir.interpreter.machine import Event, Machine, Operands
from mir.interpreter.memory import Access
from mir.interpreter.values import Lane, ones, pack, spell, unpack
from mir.llt import LLT

Bits = tuple[int, int]  # and the mask of those that are poison
DifferenceKind = Literal["value", "poison", "undefined", "effect"]

_WEIGHT = 1024  # in bits, of a difference that is not one of values
_STRENGTHS = {
    "unordered": {"atomic"},
    "monotonic": {"atomic", "ordered"},
    "acquire": {"atomic", "ordered", "acquire"},
    "release": {"atomic", "ordered", "release"},
    "acq_rel": {"atomic", "ordered", "acquire", "release"},
    "seq_cst": {"atomic", "ordered", "acquire", "release", "total"},
}


class Blame(NamedTuple):
    cause: str
    name: str = ""  # the register or the memory that is wrong
    value: str = ""  # what it holds in the other run


@attrs.frozen
class Difference:
    key: Hashable  # the same in any run of the source
    kind: DifferenceKind
    blame: Callable[[], Blame]
    roots: tuple[str, ...] = ()  # the source's registers that it rests on, besides control
    mask: int = ones(_WEIGHT)  # the bits that differ
    expected: int = 0
    actual: int = 0
    size: int = 0


def _of_values(
    key: Hashable, ours: Bits, theirs: Bits, size: int, root: str, blame: Callable[[], Blame]
) -> Iterator[Difference]:
    if mask := ((ours[0] ^ theirs[0]) | theirs[1]) & ~ours[1]:
        kind: DifferenceKind = "poison" if mask & theirs[1] else "value"
        yield Difference(key, kind, blame, (root,), mask, ours[0], theirs[0], size)


def _of_kind(key: Hashable, kind: DifferenceKind, cause: str) -> Difference:
    return Difference(key, kind, lambda: Blame(cause))


def _contrast(name: str, ours: Bits, theirs: Bits, type: LLT, place: str = "") -> Blame:
    expected, actual = (spell(unpack(*bits, type), type.width) for bits in (ours, theirs))
    return Blame(f"{name} is {actual}{place}, but in the original it is {expected}", name, actual)


def differences(source: Execution, other: Execution) -> Iterator[Difference]:
    """All that `source` does not allow of `other`. Both have ended, and `source` is defined."""
    ours, theirs = source.machine, other.machine
    fault = other.reason if other.ending is Ending.UNDEFINED else ""
    if fault or (theirs.lapse and not ours.lapse):
        cause = f"undefined behaviour, which the original does not have: {fault or theirs.lapse}"
        yield _of_kind("undefined", "undefined", cause)
        return
    if ours.events or theirs.events or ours.touched_memory or theirs.touched_memory:
        yield from _History(source, other).differences()
        yield from _stray_loads(ours, theirs)
    if source.ending is other.ending is Ending.RETURNED:
        yield from _registers(ours, theirs)
        yield from _returned(ours, theirs)


def _registers(source: Machine, other: Machine) -> Iterator[Difference]:
    ours, theirs = source.registers, other.registers
    for name, type in (theirs.results | ours.results).items():
        if name in ours.results or not ours.has_written(name):
            # What the other left alone, it may not know: ask the source for the input.
            kept = theirs.has_written(name)
            actual = theirs.bits(name, type.size) if kept else (ours.initial(name, type.size), 0)
            expected = ours.bits(name, type.size)
            if expected != actual:
                blame = functools.partial(_contrast, name, expected, actual, type)
                yield from _of_values(name, expected, actual, type.size, name, blame)
    if source.exit and other.exit:
        named = (*other.exit.uses, *other.exit.implicit_uses)
        for name in (*source.exit.uses, *source.exit.implicit_uses):
            if name in ours.results and name not in named:
                yield _of_kind(("named", name), "effect", f"the return no longer uses {name}")


def _returned(source: Machine, other: Machine) -> Iterator[Difference]:
    def operands(machine: Machine) -> Operands:
        if machine.exit is None:
            return Operands()
        bits = poison = low = 0
        for value, type in machine.returned:
            piece, spoiled = pack(value, type.width)
            bits, poison, low = bits | piece << low, poison | spoiled << low, low + type.size
        sizes = (type.size for _, type in machine.returned)
        return Operands(bits, poison, tuple(zip(machine.exit.reads, sizes, strict=False)))

    if source.returned or other.returned:
        yield from _operands("return", "the return", operands(source), operands(other))


def _operands(key: Hashable, title: str, ours: Operands, theirs: Operands) -> Iterator[Difference]:
    if ours.size != theirs.size:
        cause = f"{title} takes {theirs.size} bits, but in the original it takes {ours.size}"
        yield _of_kind(key, "effect", cause)
        return
    our_names, their_names, low = dict(_by_start(ours)), dict(_by_start(theirs)), 0
    for root, size in ours.parts:
        name = their_names.get(low, root)
        expected, actual = (
            (each.bits >> low & ones(size), each.poison >> low & ones(size))
            for each in (ours, theirs)
        )
        if name[0] == "$" and our_names[low][0] == "$" and name != root:
            yield _of_kind((key, low), "effect", f"{title} takes {name} in place of {root}")
        blame = functools.partial(_contrast, name, expected, actual, LLT(size), f" at {title}")
        yield from _of_values((key, low), expected, actual, size, root, blame)
        low += size


def _by_start(operands: Operands) -> Iterator[tuple[int, str]]:
    starts = itertools.accumulate((size for _, size in operands.parts), initial=0)
    return zip(starts, (name for name, _ in operands.parts), strict=False)


def mismatched_operands(source: Machine, other: Machine) -> Iterator[Difference]:
    """How far each unknown function's operands are from the nearest that the other run gave it.

    These are no faults, but they show a search the way.
    """
    given: dict[tuple[str, int], list[Operands]] = collections.defaultdict(list)
    for event in other.applied:
        given[event.label, event.operands.size].append(event.operands)
    for index, event in enumerate(source.applied):
        ours = event.operands
        if candidates := given[event.label, ours.size]:
            nearest = min(candidates, key=lambda theirs: (theirs.bits ^ ours.bits).bit_count())
            yield from _operands(("applied", index), event.label, ours, nearest)


def _stray_loads(source: Machine, other: Machine) -> Iterator[Difference]:
    ours, theirs = source.memory, other.memory
    same = {access[:2] for access in ours.accesses}
    loads = [a for a in theirs.accesses if a.alignment and not a.is_store and a[:2] not in same]
    if not loads:
        return
    allowed: set[int] = set()
    for access in ours.accesses:
        allowed.update(range(access.location, _rounded_up(access)))
    addresses = theirs.addresses
    for access in loads:
        region = addresses.region_at(access.location)
        if addresses.is_stack(access.location) or (
            region and (region.constant or addresses.is_segment(region))
        ):
            continue
        step = access.alignment
        blocks = (range(at, at + step) for at in access.locations[::step])
        if any(allowed.isdisjoint(block) for block in blocks):
            name = theirs.name(access.location, access.size)
            blame = Blame(f"it reads {name}, some of which the original does not touch", name)
            yield Difference("stray load", "undefined", lambda blame=blame: blame)  # type: ignore[misc]
            return


def _rounded_up(access: Access) -> int:
    end = access.location + access.size
    return end + -end % min(access.alignment or 1, 4096)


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


class _History:
    """Walks the events of two runs side by side, and compares the memory that each shows."""

    def __init__(self, source: Execution, other: Execution) -> None:
        self._source, self._other = source.machine, other.machine
        self._held: dict[int, Lane] = {}  # what the other has shown so far
        self._epoch = 0
        moves = {event.accesses[-1][:3] for event in self._source.events if len(event.accesses) > 1}
        moves |= {
            event.accesses[-1][:3]
            for event in self._source.events
            if event.accesses and event.instruction and event.instruction.opcode == "G_MEMSET"
        }
        volatile = {
            event.accesses[-1][:3]
            for event in self._source.events
            if event.accesses and event.label and event.accesses[-1][:3] in moves
        }
        self._ours = self._steps(source, set())
        self._theirs = collections.deque(self._steps(other, volatile))
        if _ends_quietly(source, other):
            self._ours[-2:] = [attrs.evolve(self._ours[-1], stored=self._ours[-2].stored)]

    @staticmethod
    def _steps(run: Execution, volatile: set[tuple[int, int, bool]]) -> list[Event]:
        """The events and the end. A call of memcpy is an event if it stands for a volatile one."""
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
                yield _of_kind("events", "effect", self._mismatch(event, first))
                return
            yield from _operands(index, title, event.operands, first.operands)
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
            for found in _of_values((index, block[0]), expected, actual, size, MEMORY, describe):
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
        return _contrast(name, expected, actual, LLT(8 * size), place)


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
