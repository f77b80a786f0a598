"""What the functions of a math library compute, and those of them that have no opcode."""

from __future__ import annotations

from mir import softfloat as sf
from mir.abi.mathlib import MathFunction
from mir.environment import Environment
from mir.interpreter.opcodes.approximate import approximately
from mir.interpreter.operation import Operation
from mir.interpreter.registry import float_semantics
from mir.interpreter.values import signed

_QUOTIENT_MASK = 7  # C promises the sign and three bits of remquo's quotient


def operation_of(callee: MathFunction, env: Environment) -> Operation:
    """What a call does in its caller's environment, the flaws of the real code included."""
    flaw = callee.flaw
    return Operation(
        callee.real_operation,
        callee.results,
        callee.operands,
        flaw.environment(env),
        (),
        flaw.flags,
    )


@float_semantics("rsqrt")
def reciprocal_square_root(op: Operation, a: int) -> int:
    return approximately(op, sf.rsqrt, a)


@float_semantics("remainder")
def remainder(op: Operation, a: int, b: int) -> int:
    rest = sf.remainder(op.format, a, b)
    return a if not sf.is_nan(op.format, rest) and _is_passed_through(op, a) else rest


def _is_passed_through(op: Operation, dividend: int) -> bool:
    """Code that reads a subnormal dividend as zero may still return its bits."""
    may_flush = op.env.denormals(op.format).may_flush
    return may_flush and sf.is_subnormal(op.format, dividend) and bool(op.pick(False, True))


@float_semantics("remquo", signature="ff->fi")
def remainder_and_quotient(op: Operation, a: int, b: int) -> tuple[int, int]:
    rest, quotient = sf.remquo(op.format, a, b)
    if sf.is_nan(op.format, rest):
        return rest, op.arbitrary(32)
    if _is_passed_through(op, a):
        rest, quotient = a, 0
    sign = -1 if (a ^ b) & op.format.sign_bit else 1

    def admit(pattern: int) -> int:
        high = abs(signed(pattern, 32)) % 2**31 & ~_QUOTIENT_MASK
        return sign * (high | abs(quotient) & _QUOTIENT_MASK) % 2**32

    return rest, op.any_of(32, admit, admit(abs(quotient) % 2**31))
