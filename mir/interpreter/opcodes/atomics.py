"""Atomic updates of memory."""

from __future__ import annotations

import operator
from collections.abc import Callable

from mir.interpreter.opcodes.memory import deposit, fetch, in_memory, locate
from mir.interpreter.opcodes.moves import shaped
from mir.interpreter.operation import Operation
from mir.interpreter.registry import whole
from mir.interpreter.values import (
    Lane,
    UndefinedBehaviour,
    Value,
    lanes_of,
    ones,
    signed,
)

_UPDATES: dict[str, Callable[[int, int], int]] = {
    "ADD": operator.add,
    "SUB": operator.sub,
    "AND": operator.and_,
    "OR": operator.or_,
    "XOR": operator.xor,
    "NAND": lambda old, new: ~(old & new),
    "UMAX": max,
    "UMIN": min,
    "UINC_WRAP": lambda old, bound: 0 if old >= bound else old + 1,
    "UDEC_WRAP": lambda old, bound: bound if not old or old > bound else old - 1,
    "USUB_COND": lambda old, new: old - new if old >= new else old,
    "USUB_SAT": lambda old, new: max(old - new, 0),
}
_FLOAT_UPDATES = {f"F{stem}": f"G_F{stem}" for stem in ("ADD", "SUB", "MINIMUM", "MAXIMUM")}
_FLOAT_UPDATES |= {"FMIN": "G_FMINNUM", "FMAX": "G_FMAXNUM"}


@whole(*(f"G_ATOMICRMW_{stem}" for stem in (*_UPDATES, *_FLOAT_UPDATES, "XCHG", "MIN", "MAX")))
def read_modify_write(op: Operation, pointer: Lane, operand: Value, stem: str = "") -> Value:
    location, stored = locate(op, pointer, 0), in_memory(op, op.type)
    stem, width = stem or op.name.removeprefix("G_ATOMICRMW_"), stored.width

    def update(old: Lane, new: Lane) -> Lane:
        if stem == "XCHG":
            return new
        if old is None or new is None:
            return None
        if stem in _UPDATES:
            return _UPDATES[stem](old, new & ones(width))
        if stem in ("MIN", "MAX"):
            return _UPDATES[f"U{stem}"](signed(old, width), signed(new & ones(width), width))
        result: Lane = op.on_lanes(_FLOAT_UPDATES[stem])(old, new)
        return result

    olds = lanes_of(fetch(op, location, stored))
    deposit(op, location, stored, tuple(map(update, olds, lanes_of(operand))))
    return shaped(op.type, (x if x is None else op.any_extension(x, width, op.width) for x in olds))


@whole("G_ATOMIC_CMPXCHG", "G_ATOMIC_CMPXCHG_WITH_SUCCESS")
def compare_exchange(op: Operation, pointer: Lane, expected: Lane, new: Lane) -> Value:
    location, stored = locate(op, pointer, 0), in_memory(op, op.type)
    (old,) = lanes_of(fetch(op, location, stored))
    if old is None or expected is None:
        raise UndefinedBehaviour("a compare-and-exchange on poison")
    is_equal = old == expected & ones(stored.width)
    if is_equal:
        deposit(op, location, stored, new)
    old = op.any_extension(old, stored.width, op.width)
    if len(op.types) == 1:
        return old
    return old, op.boolean(is_equal, result=1) & ones(op.types[1].width)


@whole("G_AMDGPU_ATOMIC_CMPXCHG")
def compare_exchange_packed(op: Operation, pointer: Lane, pair: Value) -> Value:
    new, expected = lanes_of(pair)
    return compare_exchange(op, pointer, expected, new)
