"""Encodes an instruction by a user's kernel, once that is seen to agree with the interpreter."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import z3

from gisel.plugins import place_in
from gisel.smt import floats
from gisel.smt.hook import SemanticsError, SmtOperation
from gisel.smt.semantics.fastmath import at_input, at_output, checked, flush
from gisel.smt.semantics.moves import with_flags
from gisel.smt.step import Step, UnencodableError, Value, each_lane
from gisel.smt.terms import Term, all_of, any_of, select
from mir import FloatFormat
from mir.internal import FLOAT_SLOTS, SIGNATURES, register_slots
from mir.interpreter.internal import SEMANTICS, Kind

Kernel = Callable[..., Any]

_CASES = 200  # on which a kernel is compared with the interpreter's
_compared: set[tuple[str, Kernel, object]] = set()


def encode(kernel: Kernel, step: Step, operands: Sequence[Value]) -> list[Value]:
    concrete = SEMANTICS.get(step.operation)
    if concrete is None or concrete.kind is not Kind.LANE:
        raise _error(kernel, step, "needs semantics for one lane in the interpreter too")
    _require_agreement(kernel, step, concrete)
    if any(len(operand) not in (1, step.type.lanes) for operand in operands):
        raise UnencodableError(f"this form of {step.operation}")
    step.has_checked_flags = True
    if rules := concrete.floats:
        lane = functools.partial(_arithmetic_lane, kernel, rules.signature, rules.approximable)
        return each_lane(step, lane, operands)
    results = each_lane(step, functools.partial(_plain_lane, kernel), operands)
    return [with_flags(step, *results)] if len(results) == 1 else results


def _require_agreement(kernel: Kernel, step: Step, concrete: object) -> None:
    from gisel.prove.agreement import disagreement

    if (key := (step.operation, kernel, concrete)) in _compared:
        return
    _compared.add(key)  # first, since the comparison comes back here
    try:
        if found := disagreement(step.operation, _CASES, may_lack_forms=True):
            raise _error(kernel, step, f"disagrees with the interpreter: {found}")
    except BaseException:
        _compared.remove(key)
        raise


def _plain_lane(kernel: Kernel, step: Step, *operands: Term) -> tuple[Term, ...]:
    """As `interpreter.semantics`: the flags speak of the operands that are declared as floats."""
    seen = list(operands)
    if signature := SIGNATURES.get(step.operation):
        _, slots = register_slots(signature, len(step.form.types), len(seen))
        for at, (slot, format) in enumerate(zip(slots, step.form.operand_formats, strict=True)):
            if format and slot in FLOAT_SLOTS:
                seen[at] = checked(step, seen[at], format, f"operand {at}")
    return _call(kernel, step, seen)


def _arithmetic_lane(
    kernel: Kernel, signature: str, approximable: bool, step: Step, *operands: Term
) -> tuple[Term, ...]:
    """As `interpreter.float_semantics`."""
    takes, _, gives = signature.partition("->")
    seen, inputs = list(operands), _floats(step, takes, step.form.operand_formats)
    for at, format in inputs.items():
        flushed = flush(step, seen[at], format, at_input, f"flush operand {at}")
        seen[at] = checked(step, flushed, format, f"operand {at}")
    signals = any_of(*(floats.is_snan(seen[at], format) for at, format in inputs.items()))
    may_signal = all_of(signals, step.when(lambda env: not env.arithmetic_quiets))
    results = list(_call(kernel, step, seen))
    for at, format in _floats(step, gives, step.form.formats).items():
        bits, free = results[at], step.anything(f"result {at}", format.width)
        is_nan, is_free_nan = floats.is_nan(bits, format), floats.is_nan(free, format)
        step.poison_if(is_nan, "nnan")
        nan = select(all_of(may_signal, is_free_nan), free, free | format.quiet_nan)
        is_loose = approximable and "afn" in step.flags
        bits = select(is_free_nan, nan, free) if is_loose else select(is_nan, nan, bits)
        flushed = flush(step, bits, format, at_output, f"flush result {at}")
        results[at] = checked(step, flushed, format, f"result {at}")
    return tuple(results)


def _floats(
    step: Step, letters: str, formats: Sequence[FloatFormat | None]
) -> dict[int, FloatFormat]:
    return {at: step.known(each) for at, each in enumerate(formats) if letters[at : at + 1] != "i"}


def _call(kernel: Kernel, step: Step, operands: Sequence[Term]) -> tuple[Term, ...]:
    given = kernel(SmtOperation(step), *operands)
    results = given if isinstance(given, tuple) else (given,)
    wanted = [f"{type.width} bits" for type in step.form.types]
    found = [f"{each.size()} bits" if z3.is_bv(each) else type(each).__name__ for each in results]
    if found != wanted:
        cause = f"must give a bit-vector of {' and '.join(wanted)}, not {' and '.join(found)}"
        raise _error(kernel, step, cause)
    return results


def _error(kernel: Kernel, step: Step, cause: str) -> SemanticsError:
    code = getattr(kernel, "__code__", None)
    place = place_in(code.co_filename, code.co_firstlineno) if code else None
    return SemanticsError(f"the SMT semantics of {step.operation} {cause}", place)
