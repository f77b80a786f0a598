"""Vector reductions, as their scalar operations applied again and again."""

from __future__ import annotations

import functools

import attrs

from gisel.smt.semantics.integer import extend_with_anything
from gisel.smt.semantics.moves import select_lane
from gisel.smt.step import SEMANTICS, Lane, Step, UnencodableError, Value, apply, whole

_INTEGER = ("ADD", "MUL", "AND", "OR", "XOR", "SMIN", "SMAX", "UMIN", "UMAX")
_UNORDERED = {
    "G_VECREDUCE_FADD": "G_FADD", "G_VECREDUCE_FMUL": "G_FMUL",
    "G_VECREDUCE_FMIN": "G_FMINNUM", "G_VECREDUCE_FMAX": "G_FMAXNUM",
    "G_VECREDUCE_FMINIMUM": "G_FMINIMUM", "G_VECREDUCE_FMAXIMUM": "G_FMAXIMUM",
}  # fmt: skip


def _scalar_step(step: Step, operation: str) -> Step:
    """A binary operation on the lanes of the step's last operand."""
    lane, format = step.form.operand_types[-1].element, step.form.operand_formats[-1]
    form = attrs.evolve(
        step.form,
        operation=operation,
        types=(lane,),
        formats=(format,),
        operand_types=(lane, lane),
        operand_formats=(format, format),
    )
    return Step(step.setting, form)


def _combine(scalar: Step, a: Lane, b: Lane) -> Lane:
    return SEMANTICS[scalar.operation](scalar, [a], [b])[0][0]


@whole(*(f"G_VECREDUCE_{stem}" for stem in (*_INTEGER, "SEQ_FADD", "SEQ_FMUL")))
def _in_order(step: Step, *operands: Value) -> list[Value]:
    scalar = _scalar_step(step, f"G_{step.operation.rpartition('_')[2]}")
    lanes = [lane for operand in operands for lane in operand]
    total = functools.reduce(functools.partial(_combine, scalar), lanes)
    return [apply(step, extend_with_anything, [total])]


@whole(*_UNORDERED)
def _in_any_order(step: Step, vector: Value) -> list[Value]:
    scalar, lanes = _scalar_step(step, _UNORDERED[step.operation]), list(vector)
    if scalar.width != step.width:
        raise UnencodableError(f"{step.operation} to another type")
    step.enter([lane.bits for lane in vector])
    while len(lanes) > 2:
        first, second = _take_any(step, lanes), _take_any(step, lanes)
        lanes.insert(0, _combine(scalar, first, second))
    return [[functools.reduce(functools.partial(_combine, scalar), lanes)]]


def _take_any(step: Step, lanes: list[Lane]) -> Lane:
    """Removes a lane of the solver's choosing: the first, or one that changes places with it."""
    first = taken = lanes.pop(0)
    pick = step.anything("order", len(lanes).bit_length())
    for index, lane in enumerate(lanes):
        taken = select_lane(pick == index + 1, lane, taken)
        lanes[index] = select_lane(pick == index + 1, first, lane)
    return taken
