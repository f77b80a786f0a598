"""Repeats a step until a count is used up: in a loop, or unrolled where that is short or needed.

On AMDGPU, control flow has been structurized by now. A new G_BRCOND gets no lane mask: the wave
goes round again, with all its active lanes, as long as any of them asks to. So a step of length
zero must be harmless, and then the loop needs no mask, in any region and at any wave size.
"""

from __future__ import annotations

from collections.abc import Callable

from legalizer.lowerings.formulas import Formulas
from legalizer.lowerings.physical import allow_phis, clear_physical_registers
from legalizer.site import Site
from mir import Instruction

Stride = Callable[[str, str], str]  # from a value and a length, the next value

_MOST_UNROLLED = 2  # a loop costs about as much code as a second step


def strides(site: Site, most: int, stride: int) -> int | None:
    """How many steps to unroll for a count of at most `most`; None to loop."""
    steps = max(-(-most // stride), 1)
    if steps <= _MOST_UNROLLED:
        site.saved("the loop", f"the exponents differ by at most {max(most, 0)}")
        return steps
    if not _can_split(site.instruction):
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

    builder, head, zero = site.builder, site.instruction.block, integer.value(0)
    allow_phis(site.function)
    builder.split_block(site.instruction)
    loop = builder.new_block(head)
    current = [builder.new_register(site.type_of(register)) for register in (value, count)]
    builder.at_start(loop)
    following = advance(*current)
    builder.insert("G_BRCOND", (), [integer.compare("sgt", following[1], zero), loop])
    builder.at_start(loop)
    for phi, first, later in zip(current, (value, count), following, strict=True):
        builder.insert("G_PHI", [phi], [first, head, later, loop])
    builder.before(site.instruction)
    return following[0]


def _can_split(instruction: Instruction) -> bool:
    """llc changes the lane mask at the top of a block that holds `else` or `end.cf`, wherever in
    it they stand, and needs `if` and `loop` in the same block as their branch."""
    kept_together = {"llvm.amdgcn.if", "llvm.amdgcn.else", "llvm.amdgcn.loop"}
    for other in instruction.block:
        if other is instruction:
            kept_together = {"llvm.amdgcn.else", "llvm.amdgcn.end.cf"}
        elif other.operation in kept_together:
            return False
    return True
