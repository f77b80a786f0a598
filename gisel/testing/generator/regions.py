"""Lays out a random function: straight code, branches and loops, nested a little."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

import gisel.testing.generator.shapes  # noqa: F401
from gisel.testing.generator.branches import if_else, jump_table, structured_if, tangle
from gisel.testing.generator.flow import Flow
from gisel.testing.generator.listing import Listing
from gisel.testing.generator.loops import loop
from gisel.testing.generator.operands import Operands
from gisel.testing.generator.recipes import (
    architecture,
    drawable_operations,
    is_float_operation,
    write,
)
from gisel.verify.draws import Draws
from mir import Function, Target

TARGETS = (
    *(Target("amdgcn-amd-amdhsa", cpu) for cpu in ("gfx900", "gfx900", "gfx700", "gfx803")),
    *(Target("amdgcn-amd-amdhsa", cpu) for cpu in ("gfx1030", "gfx1100", "gfx950", "gfx1200")),
    Target("amdgcn-mesa-mesa3d", "gfx600"),
    Target("aarch64-linux-gnu"),
    Target("aarch64-linux-gnu", features=("+fullfp16",)),
    Target("nvptx64-nvidia-cuda", "sm_80"),
    Target("nvptx64-nvidia-cuda", "sm_70"),
    Target("riscv64"),
)
# What a canonicalize is placed among. These get functions of their own, to try the legalizer.
_NEAR_MIN_AND_MAX = re.compile(
    r"G_(F(MIN|MAX)(NUM|IMUM|IMUMNUM)|FNEG|FABS|FCOPYSIGN|FCANONICALIZE|FADD|FMUL|SELECT|FPEXT"
    r"|FPTRUNC|FREEZE|LOAD|STORE|SHUFFLE_VECTOR|\w+_VECTOR_ELT)|COPY"
)
_GLUE = ("G_SELECT", "G_FREEZE", "G_STORE", "G_LOAD")
_DEEPEST = 2
_REGION_PERCENT = 30  # of the steps, which are a branch or a loop and not an operation


def random_function(
    draws: Draws,
    operations: Sequence[str] | None = None,
    targets: Sequence[Target] | None = None,
    *,
    size: int = 6,
    vectors: bool = True,
    control_flow: bool = True,
    is_dense: bool = False,
) -> Function:
    """A function with up to `size` of the operations, and whatever gives them their operands."""
    drawable = (*drawable_operations(), "G_STORE")
    if operations is not None and (unknown := set(operations) - set(drawable)):
        raise ValueError(f"{min(unknown)} needs a rule, a signature and interpreter semantics")
    wanted = drawable if operations is None else tuple(operations)
    choices = [target for target in targets or TARGETS if _themes(wanted, target.arch)]
    if not choices:
        raise ValueError("none of the targets has any of the operations")
    target = draws.pick(choices)
    themes = _themes(wanted, target.arch)
    theme = draws.pick(themes) if operations is None else themes[0]
    if operations is None and draws.chance(30):
        theme += _GLUE * (1 + len(theme) // 16)
    at = Operands(Listing(draws, target), vectors=vectors, is_dense=is_dense)
    at.listing.start_block()
    _Regions(at, theme, size).sequence(size, control_flow=control_flow)
    for register in dict.fromkeys(at.scope):
        if register in at.unused or (draws.chance(5) and not at.types[register].is_vector):
            at.listing.give_back(register)
    return at.listing.finish()


@functools.lru_cache(64)
def _themes(operations: tuple[str, ...], arch: str) -> list[tuple[str, ...]]:
    """Sets to draw one function's operations from. The first has all that the target has."""
    generic = tuple(name for name in operations if not architecture(name))
    own = tuple(name for name in operations if architecture(name) == arch)
    floats = tuple(filter(is_float_operation, generic))
    integers = tuple(name for name in generic if not is_float_operation(name))
    near = tuple(filter(_NEAR_MIN_AND_MAX.fullmatch, generic))
    extremes = tuple(name for name in near if name.endswith("NUM"))
    return list(
        filter(None, (generic + own, floats, floats, integers, integers, own, near + 2 * extremes))
    )


class _Regions:
    def __init__(self, at: Operands, operations: tuple[str, ...], size: int) -> None:
        self._at, self._operations, self._budget, self._depth = at, operations, size, 0
        arch = at.listing.target.arch
        is_wave = arch == "amdgcn" and at.draws.chance(50)
        self._flow = Flow(at, operations, self._fill, is_wave=is_wave)
        self._kinds = [structured_if, structured_if, loop]
        if not is_wave:
            self._kinds = [if_else, if_else, if_else, if_else, loop, loop, loop, tangle]
            self._kinds += [] if arch in ("amdgcn", "nvptx") else [jump_table, jump_table]

    def sequence(self, most: int, *, control_flow: bool) -> None:
        draws = self._at.draws
        for index in range(most):
            if self._budget <= 0 or (index and not draws.chance(85)):
                return
            self._budget -= 1
            if control_flow and draws.chance(_REGION_PERCENT):
                self._depth += 1
                draws.pick(self._kinds)(self._flow)
                self._depth -= 1
            else:
                write(self._at, draws.pick(self._operations))

    def _fill(self) -> None:
        self.sequence(self._at.draws.below(3), control_flow=self._depth < _DEEPEST)
