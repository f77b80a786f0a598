"""Denormal modes, the choice of NaN and fast-math flags, applied around a kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from mir import softfloat as sf
from mir.environment import Flush
from mir.floats import FloatFormat
from mir.interpreter.registry import FloatRules, Kernel, Nans
from mir.interpreter.values import Lane, lanes_of

if TYPE_CHECKING:
    from mir.interpreter.operation import Operation

Filter = Callable[[int], Lane]

# x87's format also stores the leading one, which is taken out and put back around a kernel.
X87 = FloatFormat("x86_fp80", 15, 63)
WIDE_FORMATS = {80: X87, 128: FloatFormat("fp128", 15, 112)}

_KEPT = (Flush.KEEP,)
_VALUE_FLAGS = frozenset(("nnan", "ninf", "nsz"))


def from_x87(bits: int) -> Lane:
    """Poison for an encoding that the 387 and its successors refuse."""
    packed = (bits >> 64 << 63) | (bits & X87.fraction_mask)
    return packed if to_x87(packed) == bits else None


def to_x87(bits: int) -> int:
    leading = int(bits & X87.infinity != 0)
    return (bits >> 63 << 64) | (leading << 63) | (bits & X87.fraction_mask)


def flush(op: Operation, format: FloatFormat, bits: int, ways: Iterable[Flush]) -> int:
    if not sf.is_subnormal(format, bits):
        return bits
    outcomes = {Flush.KEEP: bits, Flush.SIGNED_ZERO: bits & format.sign_bit, Flush.POSITIVE_ZERO: 0}
    return op.pick(*(outcomes[way] for way in ways))


def any_nan(
    op: Operation, format: FloatFormat, *likely: int, signaling: bool = False, numbers: bool = False
) -> int:
    """Chooses among `likely`, every quiet NaN, and on request every signaling NaN or number."""

    def admit(bits: int) -> int:
        if bits in likely or (numbers and not sf.is_nan(format, bits)):
            return bits
        if signaling and bits & format.fraction_mask:
            return bits | format.infinity
        return bits | format.quiet_nan

    return op.any_of(format.width, admit, *likely)


def made_nan(op: Operation, format: FloatFormat, quiet: int, *, signaling: bool) -> int:
    """The NaN that arithmetic makes. Where it may still signal, by default it does."""
    if not signaling:
        return any_nan(op, format, quiet)
    unquieted = quiet ^ format.quiet_bit
    unquieted |= sf.is_inf(format, unquieted)  # narrowing may have cut the whole payload off
    return any_nan(op, format, unquieted, quiet, signaling=True)


def value_filter(
    op: Operation, format: FloatFormat, ways: Sequence[Flush] = _KEPT
) -> Filter | None:
    """What flushing and nnan, ninf and nsz make of one operand or result; None if nothing."""
    if ways == _KEPT and _VALUE_FLAGS.isdisjoint(op.flags):
        return None
    no_nans, no_infinities, either_zero = (flag in op.flags for flag in ("nnan", "ninf", "nsz"))

    def apply(bits: int) -> Lane:
        size = bits & format.sign_bit - 1
        if size >= format.infinity:
            return None if (no_nans if size > format.infinity else no_infinities) else bits
        if size > format.fraction_mask:
            return bits
        bits = flush(op, format, bits, ways)
        if either_zero and sf.is_zero(format, bits):
            return op.pick(bits, bits ^ format.sign_bit)
        return bits

    return apply


def _floats(
    op: Operation, letters: str, formats: Sequence[FloatFormat | None], widths: Sequence[int]
) -> dict[int, FloatFormat]:
    """The format at each position that holds a float."""
    found = {}
    for index, named in enumerate(formats):
        if letters[index : index + 1] != "i":
            format = named or op.wide_format(widths[index])
            if format is None:
                op.unsupported(f"{widths[index]}-bit floats are not supported")
            found[index] = format
    return found


def _result_rule(
    op: Operation, rules: FloatRules, format: FloatFormat, inputs: dict[int, FloatFormat]
) -> Callable[[int, Sequence[int]], Lane]:
    env, kernel_decides = op.env, rules.nans is Nans.KERNEL
    quiets = env.arithmetic_quiets if rules.nans is Nans.ARITHMETIC else env.canonicalize_quiets
    anything = rules.approximable and "afn" in op.flags
    last = value_filter(op, format, rules.denormals(op, format).outputs)
    size_mask, infinity = format.sign_bit - 1, format.infinity

    def finish(bits: int, operands: Sequence[int]) -> Lane:
        is_nan = bits & size_mask > infinity
        if is_nan and "nnan" in op.flags:
            return None
        if anything or (is_nan and not kernel_decides):
            signaling = not quiets and any(sf.is_snan(f, operands[i]) for i, f in inputs.items())
            if anything:
                bits = any_nan(op, format, bits, signaling=signaling, numbers=True)
            else:
                bits = made_nan(op, format, bits | format.quiet_bit, signaling=signaling)
        return last(bits) if last else bits

    return finish


def surround(op: Operation, kernel: Kernel, rules: FloatRules) -> Kernel:
    """`kernel` with the floating-point environment applied to its operands and results."""
    takes, _, gives = rules.signature.partition("->")
    inputs = _floats(op, takes, op.operand_formats, [type.width for type in op.operand_types])
    outputs = _floats(op, gives, op.formats, [type.width for type in op.types])
    filters = [
        (index, apply)
        for index, format in inputs.items()
        if (apply := value_filter(op, format, rules.denormals(op, format).inputs))
    ]
    finishes = {index: _result_rule(op, rules, format, inputs) for index, format in outputs.items()}
    first, is_single = finishes.get(0), len(op.types) == 1

    def surrounded(op: Operation, *operands: int) -> Any:
        seen: Any = operands
        if filters:
            seen = list(operands)
            for index, apply in filters:
                seen[index] = apply(seen[index])
            if None in seen:
                return None
        result = kernel(op, *seen)
        if result is None:
            return None
        if is_single:
            return first(result, seen) if first else result
        results = [finishes[i](r, seen) if i in finishes else r for i, r in enumerate(result)]
        return tuple(results)

    if X87 in (*inputs.values(), *outputs.values()):
        return _on_x87(surrounded, inputs, outputs)
    return surrounded


def _on_x87(
    kernel: Kernel, inputs: dict[int, FloatFormat], outputs: dict[int, FloatFormat]
) -> Kernel:
    def converting(op: Operation, *operands: int) -> Any:
        packed = [from_x87(x) if inputs.get(i) is X87 else x for i, x in enumerate(operands)]
        result = None if None in packed else kernel(op, *packed)
        results = [
            to_x87(x) if x is not None and outputs.get(i) is X87 else x
            for i, x in enumerate(lanes_of(result))
        ]
        return tuple(results) if isinstance(result, tuple) else results[0]

    return converting
