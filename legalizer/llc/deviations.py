"""Where the instruction that llc selects does not keep all that its generic opcode promises."""

from __future__ import annotations

import attrs

from analysis import Context, Deviation, Fact, Lanes, transfer
from mir import FPClass


def aarch64() -> dict[str, Deviation]:
    minimums = ("G_FMINNUM", "G_FMAXNUM", "G_VECREDUCE_FMIN", "G_VECREDUCE_FMAX")
    return dict.fromkeys(minimums, _snan_gives_a_nan)


def amdgpu(generation: int) -> dict[str, Deviation]:
    deviations: dict[str, Deviation] = {}
    if generation >= 12:
        deviations |= dict.fromkeys(("G_FMINNUM_IEEE", "G_FMAXNUM_IEEE"), _snan_gives_the_number)
    return deviations


def nvptx() -> dict[str, Deviation]:
    return {}


def _snan_gives_a_nan(op: Context, *_: Lanes) -> Context:
    """fminnm(sNaN, number) is a quiet NaN."""
    return attrs.evolve(op, env=attrs.evolve(op.env, minnum="either"))


def _snan_gives_the_number(op: Context, x: Lanes, y: Lanes) -> Fact | None:
    """v_min_num(sNaN, number) is the number. Of two NaNs it still makes a quiet one."""
    if x.common.never_snan and y.common.never_snan:
        return None
    operation = "G_FMAXIMUMNUM" if "MAX" in op.operation else "G_FMINIMUMNUM"
    return transfer(attrs.evolve(op, operation=operation), x, y)[0].common.without(FPClass.SNAN)
