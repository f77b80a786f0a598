"""Makes a function of whole values out of a kernel. Lanes and poison are handled here alone."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mir.interpreter import floating, undef
from mir.interpreter.registry import Kernel, Kind, Semantics
from mir.interpreter.values import Lane, Value, ones
from mir.opcodes import FLOAT_SLOTS, SIGNATURES, register_slots

if TYPE_CHECKING:
    from mir.interpreter.operation import Operation

Compute = Callable[..., Any]  # gives the one result, or a tuple of several


def _one_lane(op: Operation, kernel: Kernel, *, strict: bool) -> Compute:
    masks = [ones(type.width) for type in op.types]
    mask, poison = masks[0], (None,) * len(masks)

    def single(*lanes: Lane) -> Lane:
        if strict and None in lanes:
            return None
        result = kernel(op, *lanes)
        return None if result is None else result & mask

    def several(*lanes: Lane) -> tuple[Lane, ...]:
        results = (None if strict and None in lanes else kernel(op, *lanes)) or poison
        return tuple(None if r is None else r & m for r, m in zip(results, masks, strict=True))

    return single if len(masks) == 1 else several


def _every_lane(op: Operation, lane: Compute) -> Compute:
    """A scalar operand of a vector instruction serves all lanes."""
    count, is_single = op.type.lanes, len(op.types) == 1

    def compute(*values: Value) -> Any:
        columns = [v if isinstance(v, tuple) else itertools.repeat(v, count) for v in values]
        rows = tuple(map(lane, *columns)) if columns else tuple(lane() for _ in range(count))
        return rows if is_single else tuple(zip(*rows, strict=True))

    return compute


def _with_result_flags(op: Operation, compute: Compute) -> Compute:
    """nnan, ninf and nsz on an instruction that does no arithmetic, such as a select or a load."""
    format = op.formats[0] if len(op.types) == 1 and op.flags else None
    apply = floating.value_filter(op, format) if format else None
    if apply is None:
        return compute

    def flagged(*values: Value) -> Value:
        result = compute(*values)
        if isinstance(result, tuple):
            return tuple(None if lane is None else apply(lane) for lane in result)
        return None if result is None else apply(result)

    return flagged


def _with_operand_flags(op: Operation, kernel: Kernel) -> Kernel:
    """The same flags on the operands that the signature declares as floats."""
    signature = SIGNATURES.get(op.name) if op.flags else None
    if signature is None:
        return kernel
    _, slots = register_slots(signature, len(op.types), len(op.operand_types))
    filters = [
        floating.value_filter(op, format) if format and slot in FLOAT_SLOTS else None
        for slot, format in zip(slots, op.operand_formats, strict=True)
    ]

    def flagged(op: Operation, *lanes: int) -> Any:
        seen = [apply(lane) if apply else lane for apply, lane in zip(filters, lanes, strict=True)]
        return None if None in seen else kernel(op, *seen)

    return flagged if any(filters) else kernel


def _with_undef(op: Operation, kind: Kind, compute: Compute) -> Compute:
    if kind in (Kind.EFFECT, Kind.BRANCH):
        return lambda *values: compute(*map(undef.used, values))
    if kind is not Kind.MOVE:
        return undef.deriving(compute)
    if len(op.types) == 1:
        return lambda *values: undef.moved(compute(*values))
    return lambda *values: tuple(map(undef.moved, compute(*values)))


def lift(op: Operation, semantics: Semantics, *, sees_undef: bool) -> Compute:
    kernel, kind = semantics.kernel, semantics.kind
    is_lanewise = kind in (Kind.LANE, Kind.POISONABLE_LANE)
    if semantics.floats:
        kernel = floating.surround(op, kernel, semantics.floats)
    elif kind is Kind.LANE:
        kernel = _with_operand_flags(op, kernel)
    if is_lanewise:
        compute = _one_lane(op, kernel, strict=kind is Kind.LANE)
    elif kind is Kind.CONSTANT:
        compute = itertools.repeat(kernel(op)).__next__
    else:
        compute = functools.partial(kernel, op)
    if not semantics.floats:
        unflagged, compute = compute, _with_result_flags(op, compute)
        if kind is Kind.MOVE and compute is not unflagged:
            kind = Kind.VALUE  # the flags must see each value that an undefined lane takes
    if sees_undef:
        compute = _with_undef(op, kind, compute)
    return _every_lane(op, compute) if is_lanewise and op.type.is_vector else compute
