"""Between facts and sets of floats: reading operands and writing results in a function's mode.

Every arithmetic rule goes through `read` and `finish`, so flushing and NaNs are each handled once.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from analysis.domains.domain import CACHE_SIZE
from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from analysis.floats.reals import Reals
from analysis.floats.rounding import ANY_ROUNDING, NEAREST_EVEN, Rounding, to_floats
from analysis.floats.sets import NAN, QNAN, SNAN, Floats
from analysis.rulebook.context import Context
from analysis.rulebook.registry import rule
from mir import FloatFormat, Flush, FPClass

_Transfer = TypeVar("_Transfer", bound=Callable[..., Any])

KEEP_OR_FLUSH = (Flush.KEEP, Flush.SIGNED_ZERO)


def float_rule(
    *operations: str, reads: int | None = None, writes: bool = True, **options: Any
) -> Callable[[_Transfer], _Transfer]:
    """Like `rule`, but claims nothing where a float has no format that we model (x87, 128 bits).

    The floats are the first `reads` operands, by default all, and the first result if `writes`.
    """

    def register(transfer: _Transfer) -> _Transfer:
        @functools.wraps(transfer)
        def guarded(op: Context, *operands: Any) -> Any:
            known = all(op.operand_formats[:reads]) and (op.formats[0] or not writes)
            return transfer(op, *operands) if known else None

        rule(*operations, **options)(guarded)
        return transfer

    return register


def format_of(value: Fact | Context) -> FloatFormat:
    """The format of an operand or result, once `float_rule` has seen that there is one."""
    assert value.format
    return value.format


@functools.lru_cache(CACHE_SIZE)
def floats_of(fact: Fact) -> Floats:
    bits = fact.bits
    return Floats.of_spans(format_of(fact), fact.ranges, int(fact.classes), bits.zero, bits.one)


@functools.lru_cache(CACHE_SIZE)
def fact_of(floats: Floats) -> Fact:
    bits = KnownBits(floats.format.width, *floats.known_bits())
    return Fact.of(bits, floats.format, ranges=floats.spans)


def narrowed(fact: Fact, floats: Floats) -> Fact:
    """The values of the fact that are in the set. A NaN keeps what is known of its bits."""
    return fact.meet(fact_of(floats))


def inputs_of(op: Context, fact: Fact) -> tuple[Flush, ...]:
    """What may become of a subnormal operand."""
    return op.env.denormals(format_of(fact)).inputs


def any_flushing(op: Context, fact: Fact, also: tuple[Flush, ...] = ()) -> tuple[Flush, ...]:
    """The same for an operation that may obey either half of the mode, or ignore it."""
    mode = op.env.denormals(format_of(fact))
    return tuple(dict.fromkeys((Flush.KEEP, *mode.inputs, *mode.outputs, *also)))


def read(op: Context, fact: Fact, ways: tuple[Flush, ...] | None = None) -> Reals:
    """The numbers that an operation sees in an operand, flushed as the mode or `ways` says."""
    return _read(fact, ways or inputs_of(op, fact), "nsz" in op.flags)


@functools.lru_cache(CACHE_SIZE)
def _read(fact: Fact, ways: tuple[Flush, ...], either_zero: bool) -> Reals:
    floats = floats_of(fact).flushed(ways)
    return Reals.of(floats.with_either_zero() if either_zero else floats)


def is_strict(op: Context) -> bool:
    return op.operation.startswith("G_STRICT_")


def rounding_of(op: Context) -> Rounding:
    return ANY_ROUNDING if is_strict(op) else NEAREST_EVEN


def rounded(op: Context, value: Reals, rounding: Rounding | None = None) -> Floats:
    """The exact results after rounding, and after any flushing that the mode permits."""
    format = format_of(op)
    outputs = op.env.denormals(format).outputs
    return to_floats(value, format, rounding or rounding_of(op), outputs)


def finish(op: Context, result: Floats, *operands: Fact, quiets: bool | None = None) -> Fact:
    """The fact of a result, with the NaNs that come from NaN operands.

    These have any sign and payload. They are quiet, unless the model lets an sNaN through.
    """
    if "nsz" in op.flags:  # the engine sees to this only where a signature shows a float
        result = result.with_either_zero()
    given = 0
    for operand in operands:
        given |= int(operand.classes) & NAN
    if not given:
        return fact_of(result)
    if quiets is None:
        quiets = op.env.canonicalize_quiets if is_strict(op) else op.env.arithmetic_quiets
    return fact_of(result.with_nans(result.nans | QNAN | (0 if quiets else given & SNAN)))


def anything(op: Context, *operands: Fact) -> Fact:
    """The result of arithmetic of which nothing is known but what it does with an sNaN."""
    return finish(op, Floats.of(format_of(op), int(FPClass.ALL) & ~SNAN), *operands)
