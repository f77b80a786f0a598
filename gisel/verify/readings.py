"""The ways to read a function that the interpreter's choices do not stand for.

A denormal mode that is not known is still one mode, so a lowering must be right in each. A licence
to rewrite spans instructions, so it is tried on a copy.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator

import attrs

from mir import Builder, DenormalMode, Flush, Function, Instruction

Rewrite = Callable[[Builder, Instruction], None]

_MOST_COPIES = 32


@attrs.frozen
class Reading:
    """Two functions in one settled mode. `condition` ends a sentence, or is empty."""

    before: Function
    after: Function
    condition: str = ""


def readings(before: Function, after: Function) -> list[Reading]:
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


def _modes(function: Function) -> tuple[DenormalMode, DenormalMode]:
    return function.mode.float_denormals, function.mode.other_denormals


def _with_modes(function: Function, floats: DenormalMode, others: DenormalMode) -> Function:
    copy = function.copy()
    copy.mode = attrs.evolve(function.mode, float_denormals=floats, other_denormals=others)
    return copy


def _is_open(mode: DenormalMode) -> bool:
    return Flush.KEEP in mode.inputs and len(mode.inputs) > 1


def _settled(function: Function, flushes: bool) -> Function:
    def settle(mode: DenormalMode) -> DenormalMode:
        ways = tuple(way for way in mode.inputs if (way is not Flush.KEEP) == flushes)
        return attrs.evolve(mode, inputs=ways) if _is_open(mode) else mode

    return _with_modes(function, *map(settle, _modes(function)))


def rewritten(function: Function) -> Iterator[Function]:
    """Copies that take up `contract` and `arcp`: first everywhere, then at fewer places."""
    sites = {
        each.defs[0]: rewrites
        for each in function.instructions()
        if (rewrites := _rewrites(function, each))
    }
    plans = itertools.product(*([*rewrites, None] for rewrites in sites.values()))
    for plan in itertools.islice(filter(any, plans), _MOST_COPIES):
        copy = function.copy()
        builder = Builder(copy)
        for register, rewrite in zip(sites, plan, strict=True):
            if rewrite:
                instruction = copy.definitions[register]
                rewrite(builder.before(instruction), instruction)
        yield copy


def _rewrites(function: Function, instruction: Instruction) -> list[Rewrite]:
    if not instruction.form.is_plain or instruction.undef_uses:
        return []
    if instruction.opcode == "G_FDIV" and "arcp" in instruction.flags:
        return [_by_reciprocal] if function.types[instruction.defs[0]].float_format else []
    if instruction.opcode not in ("G_FADD", "G_FSUB") or "contract" not in instruction.flags:
        return []
    return [
        functools.partial(_fuse, side)
        for side, source in enumerate(map(function.definition, instruction.uses))
        if source and source.opcode == "G_FMUL" and "contract" in source.flags
    ]


def _by_reciprocal(builder: Builder, quotient: Instruction) -> None:
    (x, y), type = quotient.uses, builder.function.types[quotient.defs[0]]
    flags = [flag for flag in quotient.flags if flag != "ninf"]  # 1 / y may overflow alone
    inverse = builder.build("G_FDIV", type, builder.fconstant(type, 1), y, flags=flags)
    builder.update(quotient, operation="G_FMUL", operands=[x, inverse])


def _fuse(side: int, builder: Builder, total: Instruction) -> None:
    type = builder.function.types[total.defs[0]]
    x, y = builder.function.definitions[total.uses[side]].uses
    addend = total.uses[1 - side]
    if total.opcode == "G_FSUB" and side:
        x = builder.build("G_FNEG", type, x)
    elif total.opcode == "G_FSUB":
        addend = builder.build("G_FNEG", type, addend)
    builder.update(total, operation="G_FMA", operands=[x, y, addend])
