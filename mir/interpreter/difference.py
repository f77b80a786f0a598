"""One thing that a run shows and that another does not allow."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Hashable, Iterator
from typing import Literal, NamedTuple

import attrs

from mir.interpreter.machine import Operands
from mir.interpreter.values import ones, spell, unpack
from mir.llt import LLT

Bits = tuple[int, int]  # and the mask of those that are poison
DifferenceKind = Literal["value", "poison", "undefined", "effect"]

_WEIGHT = 1024  # in bits, of a difference that is not one of values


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


def of_values(
    key: Hashable, ours: Bits, theirs: Bits, size: int, root: str, blame: Callable[[], Blame]
) -> Iterator[Difference]:
    if mask := ((ours[0] ^ theirs[0]) | theirs[1]) & ~ours[1]:
        kind: DifferenceKind = "poison" if mask & theirs[1] else "value"
        yield Difference(key, kind, blame, (root,), mask, ours[0], theirs[0], size)


def of_kind(key: Hashable, kind: DifferenceKind, cause: str) -> Difference:
    return Difference(key, kind, lambda: Blame(cause))


def contrast(name: str, ours: Bits, theirs: Bits, type: LLT, place: str = "") -> Blame:
    expected, actual = (spell(unpack(*bits, type), type.width) for bits in (ours, theirs))
    return Blame(f"{name} is {actual}{place}, but in the original it is {expected}", name, actual)


def of_operands(
    key: Hashable, title: str, ours: Operands, theirs: Operands
) -> Iterator[Difference]:
    if ours.size != theirs.size:
        cause = f"{title} takes {theirs.size} bits, but in the original it takes {ours.size}"
        yield of_kind(key, "effect", cause)
        return
    our_names, their_names, low = dict(_by_start(ours)), dict(_by_start(theirs)), 0
    for root, size in ours.parts:
        name = their_names.get(low, root)
        expected, actual = (
            (each.bits >> low & ones(size), each.poison >> low & ones(size))
            for each in (ours, theirs)
        )
        if name[0] == "$" and our_names[low][0] == "$" and name != root:
            yield of_kind((key, low), "effect", f"{title} takes {name} in place of {root}")
        blame = functools.partial(contrast, name, expected, actual, LLT(size), f" at {title}")
        yield from of_values((key, low), expected, actual, size, root, blame)
        low += size


def _by_start(operands: Operands) -> Iterator[tuple[int, str]]:
    starts = itertools.accumulate((size for _, size in operands.parts), initial=0)
    return zip(starts, (name for name, _ in operands.parts), strict=False)
