"""The ways to read a function that the interpreter's choices do not stand for.

A denormal mode that is not known is still one mode, and a vector length one length, so a lowering
must be right in each.
"""

from __future__ import annotations

import attrs

from mir import DenormalMode, Flush, Function

_VSCALES = (1, 2)


@attrs.frozen
class Reading:
    """Two functions in one settled mode. `condition` ends a sentence, or is empty."""

    before: Function
    after: Function
    condition: str = ""
    vscale: int = 1


def readings(before: Function, after: Function) -> list[Reading]:
    is_scalable = any(type.is_scalable for type in before.types.values())
    if is_scalable or any(each.opcode == "G_VSCALE" for each in before.instructions()):
        modes = _mode_readings(before, after)
        return [attrs.evolve(each, vscale=vscale) for each in modes for vscale in _VSCALES]
    return _mode_readings(before, after)


def _mode_readings(before: Function, after: Function) -> list[Reading]:
    """One for each answer to whether subnormal operands are flushed, if the mode leaves it open."""
    if before.mode != after.mode or not any(map(_is_open, _modes(before))):
        return [Reading(before, after)]
    return [
        Reading(
            _settled(before, flushes),
            _settled(after, flushes),
            f", if the mode {'flushes' if flushes else 'keeps'} subnormals",
        )
        for flushes in (True, False)
    ]


def favouring(function: Function, settled: Function) -> Function:
    """A copy with all of the function's choices, which by default chooses as `settled` does."""
    return _with_modes(function, *map(DenormalMode.join, _modes(settled), _modes(function)))


def _modes(function: Function) -> tuple[DenormalMode, DenormalMode, DenormalMode]:
    mode = function.mode
    return mode.float_denormals, mode.other_denormals, mode.half_denormals or mode.other_denormals


def _with_modes(
    function: Function, floats: DenormalMode, others: DenormalMode, halves: DenormalMode
) -> Function:
    copy, own_halves = function.copy(), function.mode.half_denormals and halves
    copy.mode = attrs.evolve(
        function.mode, float_denormals=floats, other_denormals=others, half_denormals=own_halves
    )
    return copy


def _is_open(mode: DenormalMode) -> bool:
    return Flush.KEEP in mode.inputs and len(mode.inputs) > 1


def _settled(function: Function, flushes: bool) -> Function:
    def settle(mode: DenormalMode) -> DenormalMode:
        ways = tuple(way for way in mode.inputs if (way is not Flush.KEEP) == flushes)
        return attrs.evolve(mode, inputs=ways) if _is_open(mode) else mode

    return _with_modes(function, *map(settle, _modes(function)))
