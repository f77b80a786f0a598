"""Lets a target's rule say what its opcode does in terms of generic ones."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from analysis.domains.lanes import Lanes
from analysis.rulebook.context import Context
from analysis.rulebook.registry import transfer
from mir import LLT
from mir.internal import Promise


def apply(operation: str, *operands: Fact, width: int | None = None) -> Fact:
    """The result of a generic integer opcode, by default as wide as its first operand.

    The caller has ruled out poison and undefined behaviour, so the result has no taints.
    """
    widths = [operand.width for operand in operands]
    context = _on_integers(operation, width or widths[0], *widths)
    return transfer(context, *operands)[0].common.with_taints(False, False)


@functools.lru_cache(1024)
def _on_integers(operation: str, width: int, *operand_widths: int) -> Context:
    return Context(operation, (LLT(width),), tuple(map(LLT, operand_widths)))


def reduced(operation: str, vector: Lanes) -> Fact:
    """The result of a generic integer reduction, as wide as a lane."""
    lane = LLT(vector.common.width)
    context = Context(operation, (lane,), (lane.with_lanes(len(vector)),))
    return transfer(context, vector)[0].common.with_taints(False, False)


def resized(x: Fact, width: int, extension: str = "G_ZEXT") -> Fact:
    """Truncated or extended to the width."""
    if x.width == width:
        return x
    return apply("G_TRUNC" if width < x.width else extension, x, width=width)


def bits_of(x: Fact, low: int, width: int) -> Fact:
    """`width` of its bits, from bit `low` up."""
    return resized(apply("G_LSHR", x, Fact.constant(x.width, low)) if low else x, width)


def joined(pieces: Sequence[Fact]) -> Fact:
    """Side by side, the first in the lowest bits."""
    width = sum(piece.width for piece in pieces)
    whole, low = resized(pieces[0], width), pieces[0].width
    for piece in pieces[1:]:
        placed = apply("G_SHL", resized(piece, width), Fact.constant(width, low))
        whole, low = apply("G_ADD", whole, placed), low + piece.width
    return whole


def promised(promise: Promise) -> Fact:
    return Fact.of(KnownBits(promise.width), promise.format, ranges=promise.spans)
