"""What the graph's own operations on lanes mean. Each takes its step and its arguments' lanes."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import z3

from gisel.smt import terms
from gisel.smt.semantics import SEMANTICS
from gisel.smt.semantics.moves import with_flags
from gisel.smt.step import Lane, Step, UnencodableError, Value
from gisel.smt.terms import FALSE, Term, all_of, any_of, field, from_bool, negation, resize

Builtin = Callable[..., Lane]

_BUILTINS: dict[str, Builtin] = {
    "constant": lambda step: Lane(terms.constant(step.form.immediates[0], step.width)),
    "use": lambda _, lane: lane,
    "divergent": lambda _, lane: lane,
    "slice": lambda step, x: Lane(field(x.bits, step.form.immediates[0], step.width), x.poison),
    "not": lambda _, a: Lane(~a.bits, a.poison),
    "and": lambda _, a, b: Lane(a.bits & b.bits),
    "or": lambda _, a, b: Lane(a.bits | b.bits),
    "nonzero": lambda _, x: Lane(from_bool(x.bits != 0), x.poison),
    "poison": lambda _, guard, x: hazard(guard, x.poison),
    "read": lambda step, guard, *args: hazard(guard, _function(step, 1, args) == 1),
}


def _builtin(name: str) -> Callable[[Builtin], Builtin]:
    return lambda meaning: _BUILTINS.setdefault(name, meaning)


def is_true(condition: Lane) -> Term:
    return (
        z3.simplify(condition.bits == 1) if z3.is_bv_value(condition.bits) else condition.bits == 1
    )


def hazard(guard: Lane, condition: Term) -> Lane:
    return Lane(from_bool(all_of(is_true(guard), condition)))


@_builtin("concat")
def _concatenation(_: Step, *pieces: Lane) -> Lane:
    return Lane(terms.concatenate([x.bits for x in pieces]), any_of(*(x.poison for x in pieces)))


@_builtin("mask")
def _mask(step: Step, is_set: Lane, lane: Lane) -> Lane:
    position = resize(z3.URem(lane.bits, step.width), step.width)
    return Lane(resize(is_set.bits, step.width) << position, is_set.poison)


@_builtin("in.range")
def _in_range(step: Step, lane: Lane) -> Lane:
    tests = (z3.ULE(lane.bits - low, end - 1 - low) for low, end in step.form.immediates)
    return Lane(lane.bits, any_of(lane.poison, negation(any_of(*tests))))


@_builtin("division")
def _division(step: Step, guard: Lane, a: Lane, b: Lane) -> Lane:
    (is_signed,) = step.form.immediates
    least = any_of(a.poison, a.bits == 1 << (a.bits.size() - 1))
    overflows = all_of(least, b.bits == -1) if is_signed else FALSE
    return hazard(guard, any_of(b.poison, b.bits == 0, overflows))


def _arguments(lanes: tuple[Lane, ...] | Value) -> list[Term]:
    """The lanes end to end, and which of their bits are poison."""
    if not lanes:
        return []
    masks = [resize(from_bool(bad), bits.size(), signed=True) for bits, bad in lanes]
    return [terms.concatenate([bits for bits, _ in lanes]), terms.concatenate(masks)]


def _function(step: Step, width: int, lanes: tuple[Lane, ...]) -> Term:
    """Like a stand-in, but with no choice."""
    arguments, sites = _arguments(lanes), step.setting.choices.sites
    shape = (*(argument.size() for argument in arguments), width)
    name = f"function.{sites.setdefault((step.form, shape), len(sites))}"
    step.setting.stand_ins.add(step.operation)
    return z3.Function(name, *map(z3.BitVecSort, shape))(*arguments)


@_builtin("outcome")
def _outcome(step: Step, *args: Lane) -> Lane:
    both = _function(step, step.width + 1, args)
    return Lane(field(both, 0, step.width), terms.bit(both, step.width))


def unknown(step: Step, lanes: Value, memory: object) -> Value:
    """All the result's bits, and which of them are poison."""
    _, size = step.form.immediates
    both = step.stand_in(_arguments(lanes), 2 * size, (step.flags, memory))
    return [Lane(field(both, 0, size)), Lane(field(both, size, size))]


def bits_of_unknown(step: Step, whole: Value) -> Lane:
    bits, spoiled = (field(part.bits, step.form.immediates[0], step.width) for part in whole)
    return Lane(bits, spoiled != 0)


def evaluate(step: Step, lanes: Value) -> Value:
    """The lanes of all results of a builtin or an opcode, for the lanes of all operands."""
    if step.operation in _BUILTINS:
        return [_BUILTINS[step.operation](step, *lanes)]
    if step.operation.startswith("G_STRICT_"):
        step.setting.rounding = lanes[-1].bits
    if step.operation not in SEMANTICS:
        return _stand_in(step, lanes)
    rest = iter(lanes)
    operands = [list(itertools.islice(rest, type.lanes)) for type in step.form.operand_types]
    results = SEMANTICS[step.operation](step, *operands)
    if len(results) == 1 and not step.has_checked_flags:
        results = [with_flags(step, *results)]
    widths = [[type.width] * type.lanes for type in step.form.types]
    if [[lane.bits.size() for lane in value] for value in results] != widths:
        raise UnencodableError(f"{step.operation} on this type")
    return [lane for value in results for lane in value]


def _stand_in(step: Step, lanes: Value) -> Value:
    """An operation without effects that only the interpreter knows."""
    form = step.form
    widths = [type.width for type in form.types for _ in range(type.lanes)]
    purpose = step.flags, form.types, form.operand_types
    whole = step.stand_in(_arguments(lanes), sum(widths) + len(widths), purpose)
    lows = itertools.accumulate((width + 1 for width in widths), initial=0)
    return [
        Lane(field(whole, low, width), terms.bit(whole, low + width))
        for low, width in zip(lows, widths, strict=False)
    ]
