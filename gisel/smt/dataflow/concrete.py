"""A node's value for concrete operands, as the interpreter computes it."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from analysis import Context
from gisel.smt import hook
from mir import Function, MirError, interpreter
from mir.interpreter.internal import MISSHAPEN, SEMANTICS, Kind, lanes_of

Bits = tuple[int, int]  # a value and its width

_RECORDED = interpreter.Chooser()  # chooses as the default one does, which leaves no record


def concatenation(*pieces: Bits) -> int:
    lows = itertools.accumulate((width for _, width in pieces), initial=0)
    return sum(bits << low for (bits, _), low in zip(pieces, lows, strict=False))


_BUILTINS: dict[str, Callable[..., int]] = {
    "slice": lambda op, whole: whole[0] >> op.immediates[0],
    "concat": lambda _, *pieces: concatenation(*pieces),
    "use": lambda _, value: value[0],
    "not": lambda _, a: ~a[0],
    "and": lambda _, a, b: a[0] & b[0],
    "or": lambda _, a, b: a[0] | b[0],
    "nonzero": lambda _, value: value[0] != 0,
    "mask": lambda op, is_set, lane: is_set[0] << lane[0] % op.width,
}


@functools.lru_cache(maxsize=4096)
def _operation(op: Context) -> interpreter.Operation:
    return interpreter.Operation(
        op.operation,
        op.types,
        op.operand_types,
        op.env,
        op.immediates,
        sorted(op.flags),
        formats=op.formats,
        operand_formats=op.operand_formats,
    )


hook.ON_CHANGE.append(_operation.cache_clear)


def can_compute(op: Context) -> bool:
    known = SEMANTICS.get(op.operation)
    return op.operation in _BUILTINS or (known is not None and known.kind is not Kind.EFFECT)


def compute(op: Context, operands: Sequence[Bits], function: Function) -> list[int | None]:
    """The lanes of all results, under the usual choices. None is poison, or no answer."""
    if op.operation in _BUILTINS:
        return [_BUILTINS[op.operation](op, *operands) & ((1 << op.width) - 1)]
    rest, operation = (bits for bits, _ in operands), _operation(op)
    values: list[Any] = [
        tuple(itertools.islice(rest, type.lanes)) if type.is_vector else next(rest)
        for type in op.operand_types
    ]
    widths = [type.width for type in op.types for _ in range(type.lanes)]
    operation.function = function
    try:
        results = operation.evaluate(*values, chooser=_RECORDED)
        lanes = zip((lane for value in results for lane in lanes_of(value)), widths, strict=True)
        return [None if lane is None else lane & ((1 << width) - 1) for lane, width in lanes]
    except (interpreter.UndefinedBehaviour, MirError, *MISSHAPEN):
        return [None] * len(widths)
    finally:
        operation.function = None


def fold(op: Context, operands: Sequence[Bits], function: Function) -> int | None:
    """The result, if there is just one, and it is not poison."""
    if op.operation == "G_FREEZE" and not op.flags:
        return operands[0][0]
    if not can_compute(op) or op.operation.startswith(("G_STRICT_", "G_AMDGPU_", "llvm.")):
        return None  # it may depend on the rounding mode, or on a generation
    (result,) = compute(op, operands, function)
    return result if op.operation in _BUILTINS or not _operation(op).running.choices else None
