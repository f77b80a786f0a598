"""Where one run shows something that another does not allow. `effects` says what a run shows."""

from __future__ import annotations

import collections
import functools
from collections.abc import Iterator

from mir.interpreter.difference import (
    Difference,
    contrast,
    of_kind,
    of_operands,
    of_values,
)
from mir.interpreter.effects import label_of
from mir.interpreter.execution import Ending, Execution
from mir.interpreter.history import History
from mir.interpreter.machine import Machine, Operands
from mir.interpreter.memory import Access
from mir.interpreter.values import pack


def differences(source: Execution, other: Execution) -> Iterator[Difference]:
    """All that `source` does not allow of `other`. Both have ended, and `source` is defined."""
    ours, theirs = source.machine, other.machine
    fault = other.reason if other.ending is Ending.UNDEFINED else ""
    if fault or (theirs.lapse and not ours.lapse):
        cause = f"undefined behaviour, which the original does not have: {fault or theirs.lapse}"
        yield of_kind("undefined", "undefined", cause)
        return
    if ours.events or theirs.events or ours.touched_memory or theirs.touched_memory:
        yield from History(source, other).differences()
        yield from _stray_loads(ours, theirs)
        yield from _overruns(ours, theirs)
    if source.ending is other.ending is Ending.RETURNED:
        yield from _registers(ours, theirs)
        yield from _returned(ours, theirs)
        if theirs.is_parted and not ours.is_parted:
            yield of_kind("parted", "effect", "no amdgcn.end.cf wakes this lane")


def _registers(source: Machine, other: Machine) -> Iterator[Difference]:
    ours, theirs = source.registers, other.registers
    for name, type in (theirs.results | ours.results).items():
        if name in ours.results or not ours.has_written(name):
            # What the other left alone, it may not know: ask the source for the input.
            kept = theirs.has_written(name)
            actual = theirs.bits(name, type.size) if kept else (ours.initial(name, type.size), 0)
            expected = ours.bits(name, type.size)
            if expected != actual:
                blame = functools.partial(contrast, name, expected, actual, type)
                yield from of_values(name, expected, actual, type.size, name, blame)
    if source.exit and other.exit:
        ours_says, theirs_says = (label_of(each) for each in (source.exit, other.exit))
        if source.exit.opcode == other.exit.opcode and ours_says != theirs_says:
            yield of_kind("exit", "effect", f"it ends with {theirs_says}, and not {ours_says}")
        named = (*other.exit.uses, *other.exit.implicit_uses)
        for name in (*source.exit.uses, *source.exit.implicit_uses):
            if name in ours.results and name not in named:
                yield of_kind(("named", name), "effect", f"the return no longer uses {name}")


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
        yield from of_operands("return", "the return", operands(source), operands(other))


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
            yield from of_operands(("applied", index), event.label, ours, nearest)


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
            cause = f"it reads {name}, some of which the original does not touch"
            yield of_kind("stray load", "undefined", cause)
            return


def _overruns(source: Machine, other: Machine) -> Iterator[Difference]:
    """Stores among the frames that are in no object. No caller would see them, but they do harm."""
    addresses = other.memory.addresses
    if not addresses.has_objects:
        return
    for location in other.memory.stored.keys() - source.memory.stored.keys():
        if addresses.is_between_objects(location):
            cause = f"it stores to {other.memory.name(location, 1)}, outside any stack object"
            yield of_kind("overrun", "undefined", cause)
            return


def _rounded_up(access: Access) -> int:
    end = access.location + access.size
    return end + -end % min(access.alignment or 1, 4096)
