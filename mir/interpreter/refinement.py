"""Is what one function did among the things that another may do?

The source is run again and again on the same inputs, with its choices steered toward the values
that the other function computed. A run that matches settles it.
"""

from __future__ import annotations

import collections
import heapq
import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from mir.function import Function
from mir.interpreter.choices import Choice, Chooser, Replay
from mir.interpreter.execution import Ending, Execution
from mir.interpreter.registers import overlap
from mir.interpreter.registry import SEMANTICS, Kind
from mir.interpreter.undef import Undef
from mir.interpreter.values import lanes_of, pack, split

if TYPE_CHECKING:
    from mir.interpreter.program import Program

Bits = tuple[int, int]  # and the mask of those that are poison

_MAY_FAULT = {f"G_{sign}{stem}" for sign in "SU" for stem in ("DIV", "REM", "DIVREM")}
_NEARBY = (-1, 1, -2, 2, -3, 3, -4, 4)


def _differing(source: Bits, other: Bits) -> int:
    return ((source[0] ^ other[0] | other[1]) & ~source[1]).bit_count()


def _register_pairs(source: Execution, other: Execution) -> Iterator[tuple[str, Bits, Bits]]:
    ours, theirs = source.machine.registers, other.machine.registers
    for name, type in (theirs.results | ours.results).items():
        if name in ours.results or not ours.has_written(name):
            # What the other left alone, it may not know: ask the source for the input.
            kept = theirs.has_written(name)
            actual = theirs.bits(name, type.size) if kept else (ours.initial(name, type.size), 0)
            yield name, ours.bits(name, type.size), actual
    expected, returned = source.machine.returned, other.machine.returned
    if [type.size for _, type in expected] == [type.size for _, type in returned]:
        for (a, a_type), (b, b_type) in zip(expected, returned, strict=True):
            yield "", pack(a, a_type.width), pack(b, b_type.width)


def _memory_pairs(source: Execution, other: Execution) -> Iterator[tuple[str, Bits, Bits]]:
    if not (source.machine.touched_memory or other.machine.touched_memory):
        return
    ours, theirs = source.machine.memory, other.machine.memory
    for location in ours.stored.keys() | theirs.stored.keys():
        if not (ours.addresses.is_stack(location) or theirs.addresses.is_stack(location)):
            a, b = (
                pack(stored[location] if location in stored else ours.initial(location, 1)[0], 8)
                for stored in (ours.stored, theirs.stored)
            )
            yield "", a, b


def _differences(source: Execution, other: Execution) -> collections.Counter[str]:
    """How many bits differ in each physical register, and under "" in all other results.

    Where the source is poison or undefined, none do.
    """
    counts: collections.Counter[str] = collections.Counter()
    if source.ending is Ending.UNDEFINED:
        return counts
    if other.ending is Ending.UNDEFINED or source.ending is Ending.STEP_LIMIT:
        return collections.Counter({"": 1 << 32})
    for name, a, b in itertools.chain(_register_pairs(source, other), _memory_pairs(source, other)):
        counts[name] += _differing(a, b)
    return +counts


def _influences(function: Function, results: set[str]) -> set[str] | None:
    """The registers on which these physical ones, memory and control depend; None for all."""
    pending: list[str] = []
    is_written = False
    for each in function.instructions():
        if each.opcode != "COPY":
            semantics = SEMANTICS.get(each.operation)
            if (
                semantics
                and semantics.kind is Kind.EFFECT
                and each.implicit_uses
                and not each.form.targets
            ):
                return None  # a call, whose operands travel in physical registers
            if (
                not semantics
                or semantics.kind in (Kind.EFFECT, Kind.BRANCH)
                or each.operation in _MAY_FAULT
            ):
                pending += each.reads + each.writes * bool(each.memory)
        elif each.uses[0][0] == "$" and (is_written or each.block is not function.blocks[0]):
            return None
        elif each.defs[0][0] == "$":
            is_written = True
            if any(overlap(function.target.arch, each.defs[0], name) for name in results if name):
                pending += each.reads
    found = {"", *results}
    while pending:
        source = function.definition(pending.pop())
        if source and source.writes[0] not in found:  # a choice is filed under the first result
            found.add(source.writes[0])
            pending += source.reads
    return found


class _Hints:
    """The values that the other function computed, the likeliest first."""

    def __init__(self, other: Execution) -> None:
        self._other = other
        self._by_width: dict[int, list[int]] = {}

    def pieces(self, name: str, width: int) -> list[int]:
        other = self._other
        value = other.results[name] if name in other.results else other.values.get(name)
        lane_width = other.lane_width(name)
        count = max(lane_width * len(lanes_of(value)) // width, 1)
        return [] if value is None else split(pack(value, lane_width)[0], width, count)

    def __call__(self, choice: Choice) -> Iterator[int]:
        width, other = choice.width, self._other
        if not width:
            return
        if width not in self._by_width:
            names = [*other.results, *reversed(other.values)]
            found = [piece for name in names for piece in self.pieces(name, width)]
            self._by_width[width] = list(dict.fromkeys([*found, *other.choices]))
        sign = 1 << width - 1
        for hint in (*self.pieces(choice.site, width), *self._by_width[width]):
            yield from (bits for bits in (hint, hint ^ sign) if bits in choice)
        yield from (choice.options[0] + step for step in _NEARBY)


class _Imitation(Chooser):
    """Chooses for each register as the other function did for the one of that name, if allowed."""

    def __init__(self, other: Execution, hints: _Hints) -> None:
        self._hints = hints
        self._chosen: dict[str, collections.deque[int]] = collections.defaultdict(collections.deque)
        for site, value in other.decisions:
            self._chosen[site].append(value)

    def choose(self, choice: Choice) -> int:
        chosen = self._chosen[choice.site]
        wanted = [chosen.popleft()] if chosen else []
        if choice.width:
            wanted += self._hints.pieces(choice.site, choice.width)
        return next((bits for bits in wanted if bits in choice), choice.options[0])


def _rests_on_undef(source: Execution) -> bool:
    """Whether a result was computed from an undef, which no hint could be expected to solve for."""
    function, values = source.machine.entry.function, source.machine.values
    return any(
        isinstance(lane, Undef) and lane.depth
        for register in source.machine.entry.undefined
        if any(not user.writes for user in function.users(register))
        for lane in lanes_of(values.get(register))
    )


def allows(program: Program, other: Execution, more: Mapping[str, int], limit: int) -> bool | None:
    if other.ending is Ending.STEP_LIMIT:
        return None
    inputs = {**more, **other.machine.inputs.given, **other.inputs}
    usual = program.run(inputs)
    if usual.ending is Ending.STEP_LIMIT:
        return None
    if not _differences(usual, other):
        return True

    # Best first: the departures from whichever run came closest, so that several independent
    # choices are mended one after another. Only choices that bear on a wrong result are varied.
    hints, order = _Hints(other), itertools.count()
    wrong: set[str] = set()
    varied: set[str] | None = None
    queue: list[tuple[int, int, Iterator[tuple[int, ...]]]] = [(0, next(order), iter([()]))]
    is_conclusive = not _rests_on_undef(usual)

    def alternatives(choice: Choice) -> list[int]:
        return choice.candidates(hints(choice)) if varied is None or choice.site in varied else []

    while queue:
        script = next(queue[0][2], None)
        if script is None:
            heapq.heappop(queue)
            continue
        if (limit := limit - 1) < 0:
            return None
        chooser = Replay(script, _Imitation(other, hints))
        attempt = program.run(inputs, chooser=chooser)
        differences = _differences(attempt, other)
        if not differences:
            return True
        is_conclusive &= attempt.ending is not Ending.STEP_LIMIT
        if not wrong.issuperset(differences):
            wrong.update(differences)
            varied = _influences(program.function, wrong)
            if script:  # choices that were passed over may matter after all
                queue = [(0, next(order), iter([()]))]
                continue
        departures = chooser.deviations(len(script), alternatives)
        heapq.heappush(queue, (differences.total(), next(order), departures))
    return False if is_conclusive else None
