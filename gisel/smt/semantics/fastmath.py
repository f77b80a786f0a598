"""What floating-point operations have in common: flags, flushing, and which NaN comes out."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gisel.smt import floats
from gisel.smt.step import Step
from gisel.smt.terms import FALSE, TRUE, Term, all_of, any_of, constant, negation, select
from mir import DenormalMode, FloatFormat, Flush

# Which outcomes a denormal mode allows for a subnormal at some point of an operation.
Flushing = Callable[[DenormalMode], Sequence[Flush]]


def at_input(mode: DenormalMode) -> Sequence[Flush]:
    return mode.inputs


def at_output(mode: DenormalMode) -> Sequence[Flush]:
    return mode.outputs


def perhaps(mode: DenormalMode) -> Sequence[Flush]:
    """For min and max, which some GPUs run without regard to the mode."""
    return (Flush.KEEP, *mode.inputs, *mode.outputs)


def flush(step: Step, bits: Term, format: FloatFormat, flushing: Flushing, purpose: str) -> Term:
    def allows(way: Flush) -> Term:
        return step.when(lambda env: way in flushing(env.denormals(format)))

    keep, signed, positive = map(allows, Flush)
    if signed.eq(FALSE) and positive.eq(FALSE):
        return bits
    signed_zero, positive_zero = bits & format.sign_bit, constant(0, format.width)
    default = select(keep, bits, select(signed, signed_zero, positive_zero))
    others = [(signed, signed_zero), (positive, positive_zero)]
    flushed = step.one_of(purpose, default, *(way for way in others if not way[1].eq(default)))
    return select(floats.is_subnormal(bits, format), flushed, bits)


def checked(step: Step, bits: Term, format: FloatFormat, purpose: str) -> Term:
    """An operand or a result under nnan, ninf and nsz."""
    flags, step.has_checked_flags = step.flags, True
    if "nnan" in flags:
        step.poison_if(floats.is_nan(bits, format))
    if "ninf" in flags:
        step.poison_if(floats.is_infinite(bits, format))
    if "nsz" in flags:
        return step.one_of(
            f"sign of {purpose}", bits, (floats.is_zero(bits), bits ^ format.sign_bit)
        )
    return bits


def checked_result(step: Step, bits: Term) -> Term:
    return checked(step, bits, step.format, "result")


def read(step: Step, *operands: Term, flushing: Flushing = at_input) -> list[Term]:
    """The leading operands as arithmetic sees them."""
    format, seen = step.operand_format, []
    for index, bits in enumerate(operands):
        flushed = flush(step, bits, format, flushing, f"flush operand {index}")
        seen.append(checked(step, flushed, format, f"operand {index}"))
    return seen


def write(step: Step, bits: Term, flushing: Flushing = at_output) -> Term:
    return checked_result(step, flush(step, bits, step.format, flushing, "flush result"))


def any_snan(step: Step, operands: Sequence[Term]) -> Term:
    return any_of(*(floats.is_snan(bits, step.operand_format) for bits in operands))


def some_nan(step: Step, may_signal: Term) -> Term:
    """Any quiet NaN; under the condition, any NaN at all."""
    format = step.format
    free = step.anything("nan", format.width)
    return select(all_of(may_signal, floats.is_nan(free, format)), free, free | format.quiet_nan)


def nan_from(step: Step, operands: Sequence[Term], *, must_quiet: bool = False) -> Term:
    """The NaN that arithmetic on these operands may make."""
    if must_quiet or step.operation.startswith("G_STRICT_"):
        quiets = step.when(lambda env: env.canonicalize_quiets)
    else:
        quiets = step.when(lambda env: env.arithmetic_quiets)
    may_signal = FALSE if quiets.eq(TRUE) else all_of(negation(quiets), any_snan(step, operands))
    return some_nan(step, may_signal)
