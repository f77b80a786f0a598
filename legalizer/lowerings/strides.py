"""Repeats a step until a count is used up: in a loop, or unrolled where that is short or needed.

On AMDGPU, control flow has been structurized by now. A new G_BRCOND gets no lane mask: the wave
goes round again, with all its active lanes, as long as any of them asks to. So a step of length
zero must be harmless, and then the loop needs no mask, in any region and at any wave size.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable

from legalizer.lowerings.formulas import Formulas
from legalizer.lowerings.physical import allow_phis, clear_physical_registers
from legalizer.site import Site
from mir import Builder, Instruction
from mir.internal import LANE_TESTS

Stride = Callable[[str, str], str]  # from a value and a length, the next value

_MOST_UNROLLED = 2  # a loop costs about as much code as a second step
_KEPT_TOGETHER = {
    "prev": LANE_TESTS,
    "next": {"llvm.amdgcn.else", "llvm.amdgcn.end.cf"},
}
_MET = weakref.WeakKeyDictionary[Builder, dict[tuple[Instruction, str], bool]]()  # for each job


def strides(site: Site, most: int, stride: int) -> int | None:
    """How many steps to unroll for a count of at most `most`; None to loop."""
    steps = max(-(-most // stride), 1)
    if steps <= _MOST_UNROLLED:
        site.saved("the loop", f"the exponents differ by at most {max(most, 0)}")
        return steps
    if not _can_split(site):
        return steps
    clear_physical_registers(site)
    return None


def repeat(site: Site, step: Stride, value: str, count: str, stride: int, steps: int | None) -> str:
    """Takes at least one step, and none longer than `stride`. A negative count is one step."""
    integer = Formulas(site, site.type_of(count), is_float=False)
    if steps == 1:
        return step(value, count)
    longest = integer.value(stride)

    def advance(value: str, count: str) -> tuple[str, str]:
        length = integer("G_SMIN", count, longest)
        return step(value, length), integer("G_SUB", count, length)

    if steps is not None:
        for _ in range(steps - 1):
            value, count = advance(value, count)
        return step(value, count)

    zero = integer.value(0)
    current = [site.builder.new_register(site.type_of(register)) for register in (value, count)]
    following = advance(*current)
    again = integer.compare("sgt", following[1], zero)
    phis = zip(current, (value, count), following, strict=True)
    close_loop(site, site.function.definitions[zero], again, phis)
    return following[0]


def close_loop(
    site: Site, before: Instruction, again: str, phis: Iterable[tuple[str, str, str]]
) -> None:
    """Makes a loop of what has been built after `before`, which goes round while `again` holds.

    Each phi is given as its register, its first value and its later one.
    """
    builder, first, last = site.builder, before.next, site.instruction.prev
    allow_phis(site.function)

    def close() -> None:
        assert first and last and last.next
        head = first.block
        builder.split_block(last.next)
        loop = builder.split_block(first)
        builder.at_end(loop).insert("G_BRCOND", (), [again, loop])
        builder.at_start(loop)
        for phi, start, later in phis:
            builder.insert("G_PHI", [phi], [start, head, later, loop])

    site.afterwards(close)


def _can_split(site: Site) -> bool:
    """llc changes the lane mask at the top of a block that holds `else` or `end.cf`, wherever in
    it they stand, and needs `if` and `loop` in the same block as their branch."""
    return not any(
        _meets(site.instruction, way, _MET.setdefault(site.builder, {})) for way in _KEPT_TOGETHER
    )


def _meets(start: Instruction, way: str, known: dict[tuple[Instruction, str], bool]) -> bool:
    """Whether one that must stay in its block lies that way. No stretch is walked twice."""
    walked, other = [start], getattr(start, way)
    while other and (other, way) not in known and other.operation not in _KEPT_TOGETHER[way]:
        walked.append(other)
        other = getattr(other, way)
    is_met = other is not None and known.get((other, way), True)
    known.update(((each, way), is_met) for each in walked)
    return is_met
