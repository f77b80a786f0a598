"""Choosers that steer one function toward what another has computed."""

from __future__ import annotations

import bisect
import collections
import functools
from collections.abc import Hashable, Iterator, Mapping

from mir.function import Function
from mir.interpreter.choices import ENUMERATED_WIDTH, Choice, Chooser, Decision
from mir.interpreter.execution import Execution
from mir.interpreter.floating import WIDE_FORMATS, X87
from mir.interpreter.influence import is_float_operation
from mir.interpreter.values import lanes_of, ones, pack, split
from mir.llt import LLT
from mir.softfloat import is_nan

Key = tuple[str, int]  # a choice's site, and how many were made there before it
Plan = Mapping[Key, Decision]

_NEARBY = (-1, 1, -2, 2, -3, 3, -4, 4)
_SEARCHED_RANGE = 8  # every number in a range this short is tried
_MOST_HINTS = 48


@functools.cache
def _extremes(width: int) -> tuple[int, ...]:
    return 0, ones(width - 1), 1 << width - 1, ones(width)


class Steering:
    """What the other run computed, and what sort of thing each of the source's choices is."""

    def __init__(self, function: Function, other: Execution) -> None:
        self._function, self._other = function, other
        self._by_width: dict[int, list[int]] = {}
        self._sorted: dict[int, list[int]] = {}

    def is_float(self, choice: Choice) -> bool:
        """Whether it is a NaN or an approximation, rather than bits that are free."""
        source = self._function.definitions.get(choice.site)
        if source is not None and not is_float_operation(source):
            return source.opcode.startswith(("G_VECREDUCE_F", "G_VECREDUCE_SEQ", "G_ATOMICRMW_F"))
        return choice.admit is not int and self._is_float_width(choice)

    @staticmethod
    def _is_float_width(choice: Choice) -> bool:
        return choice.width in (16, 32, 64, 79, 128)

    def is_nan(self, choice: Choice) -> bool:
        width = choice.width
        format = X87 if width == X87.width else LLT(width).float_format or WIDE_FORMATS.get(width)
        if format is None or choice.admit is None or not self.is_float(choice):
            return False
        return is_nan(format, choice.admit(format.fraction_mask + 1))

    def is_approximation(self, choice: Choice) -> bool:
        return choice.admit is not None and self.is_float(choice) and not self.is_nan(choice)

    def is_vast(self, choice: Choice) -> bool:
        """Whether it has far more members that differ in kind than a search could try."""
        if choice.width <= ENUMERATED_WIDTH or choice.admit is None or self.is_nan(choice):
            return False
        members = [choice.admit(pattern) for pattern in _extremes(choice.width)]
        return max(members) - min(members) > _SEARCHED_RANGE

    def values(self, width: int) -> list[int]:
        """The other's results and then its other values, the latest first, cut to a width."""
        if width not in self._by_width:
            other, found = self._other, []
            for name, value in (*other.results.items(), *reversed(other.values.items())):
                lane_width = other.lane_width(name)
                count = max(lane_width * len(lanes_of(value)) // width, 1)
                found += split(pack(value, lane_width)[0], width, count)
            self._by_width[width] = list(dict.fromkeys([*found, *other.choices]))
        return self._by_width[width]

    @functools.cached_property
    def lanes(self) -> set[int | None]:
        return {lane for value in self._other.values.values() for lane in lanes_of(value)}

    def nearest(self, width: int, bits: int, count: int) -> list[int]:
        if width not in self._sorted:
            self._sorted[width] = sorted(self.values(width))
        values = self._sorted[width]
        at = bisect.bisect(values, bits)
        return sorted(values[max(at - count, 0) : at + count], key=lambda v: abs(v - bits))[:count]

    def operation(self, choice: Choice) -> str | None:
        source = self._function.definitions.get(choice.site)
        return source.operation if source else None

    def new_operation(self, choice: Choice) -> str | None:
        """Of a choice of the other's, if it is made at a site that the source does not have."""
        source = self._other.machine.entry.function.definitions.get(choice.site)
        return source.operation if source and not self.operation(choice) else None

    def at_the_site(self, choice: Choice) -> list[int]:
        """What the other left in a register of the same name, which a rewrite usually keeps."""
        value = self._other.values.get(choice.site)
        return [] if value is None else [lane for lane in lanes_of(value) if lane is not None]

    def candidates(self, choice: Choice, *, needs_bits: bool) -> list[int]:
        """The members worth trying, the likeliest first."""
        if choice.admit is None or choice.width <= ENUMERATED_WIDTH:
            return choice.candidates()
        usual, sign = choice.options[0], 1 << choice.width - 1
        if self.is_nan(choice) and not needs_bits:  # one that is quiet, and one that may signal
            return list(dict.fromkeys([*choice.options, choice.admit(0), choice.admit(1)]))
        hints = self.values(choice.width)
        if self.is_approximation(choice):
            hints = [*self.nearest(choice.width, usual, 8), *hints]
        allowed = (bits for hint in hints for bits in (hint, hint ^ sign) if bits in choice)
        likely = list(dict.fromkeys(allowed))[:_MOST_HINTS]
        return choice.candidates([*likely, *(usual + step for step in _NEARBY)])

    def imitation(self) -> Chooser:
        return _Imitation(self, self._other.decisions)


class _Imitation(Chooser):
    """Chooses as the other run did where it had a like choice, or else a value that it computed."""

    def __init__(self, steering: Steering, decisions: list[Decision]) -> None:
        self._steering = steering
        self._turns: collections.Counter[str] = collections.Counter()  # by site
        # By each likeness, how far the other's choices were from the usual ones, the latest first.
        self._offsets: dict[Hashable, list[int]] = collections.defaultdict(list)
        for choice, value in reversed(decisions):
            for likeness in self._likenesses(choice, steering.new_operation(choice)):
                self._offsets[likeness].append(value - choice.options[0])

    def choose(self, choice: Choice) -> int:
        chosen = next((bits for bits in self._wanted(choice) if bits in choice), choice.options[0])
        self._turns[choice.site] += 1
        return chosen

    def _likenesses(self, choice: Choice, operation: str | None) -> list[Hashable]:
        """The closest first. A rewrite may have scaled an approximation by a power of two."""
        usual, width = choice.options[0], choice.width
        format = LLT(width).float_format
        scaled = [(operation, usual & format.fraction_mask, width)] if format and operation else []
        return [(choice.site, usual), *scaled, (usual, width)]

    def _wanted(self, choice: Choice) -> Iterator[int]:
        usual, steering = choice.options[0], self._steering
        operation = steering.operation(choice) if steering.is_float(choice) else None
        likenesses = self._likenesses(choice, operation)
        offsets = next(filter(None, map(self._offsets.get, likenesses)), None)
        if steering.is_float(choice) and (choice.site, usual) not in self._offsets:
            lanes = [bits for bits in steering.at_the_site(choice) if bits in choice]
            if lanes:  # those of a vector come one after another
                yield lanes[self._turns[choice.site] % len(lanes)]
        if offsets:
            yield usual + (offsets.pop() if len(offsets) > 1 else offsets[0])
        elif choice.admit is None:
            yield from (bits for bits in choice.options if bits in steering.lanes)
        elif steering.is_approximation(choice):
            yield from steering.nearest(choice.width, usual, 1)


class Planned(Chooser):
    """Repeats a plan where it fits, and elsewhere follows `rest`. `met` is what came of it."""

    def __init__(self, plan: Plan, rest: Chooser, steering: Steering) -> None:
        self._plan, self._rest, self._steering = plan, rest, steering
        self._counts: collections.Counter[str] = collections.Counter()
        self.met: dict[Key, Decision] = {}

    def choose(self, choice: Choice) -> int:
        key = choice.site, self._counts[choice.site]
        self._counts[choice.site] += 1
        value, planned = self._rest.choose(choice), self._plan.get(key)
        if planned and planned.choice.options == choice.options and planned.value in choice:
            value = planned.value
        elif planned and choice.admit and not self._steering.is_approximation(choice):
            # The bits that are free stay as they were, beside others that have changed.
            value = choice.admit(planned.value & (1 << choice.width) - 1)
        self.met[key] = Decision(choice, value)
        return value
