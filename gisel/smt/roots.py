"""Square roots by theorems, where an exact root has become a corrected approximation.

No solver shows in time that 24-bit multipliers round a root correctly. So here the root and the
fused multiply-add of ordinary numbers are unknown functions, of which the solver is told two
theorems. With r the rounded root of x, and r - 1 and r + 1 the floats beside it:

    (r - 1) * r < x <= r * (r + 1)      Tuckerman's test
    root(x * 4**k) = r * 2**k

The tests prove both from the real operations at half precision, and sample them at single.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import z3

from analysis import Context
from gisel.smt import floats
from gisel.smt.floats import decode
from gisel.smt.semantics.arithmetic import unless_nan
from gisel.smt.semantics.fastmath import read
from gisel.smt.step import Step
from gisel.smt.terms import (
    TRUE,
    Term,
    all_of,
    any_of,
    constant,
    first_of,
    is_negative,
    negation,
    select,
)
from mir import FLOAT, FloatFormat, Flush, FPClass

_EXACT, _APPROXIMATE, _FUSED = "G_FSQRT", "llvm.amdgcn.sqrt", "G_FMA"
_POSITIVE = FPClass.PNORM | FPClass.PSUB


def is_lowered_root(sources: Sequence[Context], targets: Sequence[Context]) -> bool:
    """Whether BEFORE's operations have an exact root of a float, and only AFTER's the other."""

    def has(ops: Sequence[Context], operation: str) -> bool:
        return any(op.operation == operation and op.format == FLOAT for op in ops)

    return has(sources, _EXACT) and has(targets, _APPROXIMATE) and not has(sources, _APPROXIMATE)


class Roots:
    """The roots of one question."""

    def __init__(self, format: FloatFormat = FLOAT) -> None:
        self.format, bits = format, z3.BitVecSort(format.width)
        self.root = z3.Function("root", bits, bits)
        self.fused = z3.Function("fused", bits, bits, bits, bits)
        self.exact: list[Term] = []  # the operands of each kind of root
        self.approximated: list[Term] = []
        self.products: list[tuple[Term, Term, Term]] = []  # the operands of each multiply-add

    def covers(self, op: Context) -> bool:
        is_known = op.operation in (_EXACT, _APPROXIMATE, _FUSED)
        return is_known and op.format == self.format and "afn" not in op.flags

    def compute(self, step: Step, *operands: Term) -> Term:
        step.setting.stand_ins.add(step.operation)
        if step.operation == _FUSED:
            bits = self.multiply_add(*read(step, *operands))
        elif step.operation == _EXACT:
            self.exact += read(step, *operands)
            bits = self._square_root(self.exact[-1], error=0)
        else:  # within one place, and a subnormal is read as zero
            one = constant(1, self.format.width)
            error = step.one_of("error", one - one, (TRUE, one), (TRUE, -one))
            self.approximated += read(step, *operands, flushing=lambda _: (Flush.SIGNED_ZERO,))
            bits = self._square_root(self.approximated[-1], error)
        return unless_nan(step, bits, operands)

    def _square_root(self, x: Term, error: Term) -> Term:
        return first_of(
            (floats.in_classes(x, _POSITIVE, self.format), self.root(x) + error),
            (floats.in_classes(x, FPClass.ZERO | FPClass.PINF, self.format), x),
            otherwise=constant(self.format.quiet_nan, self.format.width),
        )

    def multiply_add(self, a: Term, b: Term, c: Term) -> Term:
        """A product of a zero, an infinity or a NaN needs no multiplier."""
        format, sign = self.format, (a ^ b) & self.format.sign_bit
        zero, infinite, nan = (
            any_of(*(floats.in_classes(x, classes, format) for x in (a, b)))
            for classes in (FPClass.ZERO, FPClass.INF, FPClass.NAN)
        )
        cancels = all_of(infinite, c == (sign ^ format.sign_bit) | format.infinity)
        is_invalid = any_of(nan, floats.is_nan(c, format), all_of(zero, infinite), cancels)
        return first_of(
            (is_invalid, constant(format.quiet_nan, format.width)),
            (infinite, sign | format.infinity),
            (zero, select(floats.is_zero(c), sign & c, c)),
            otherwise=self._ordinary(a, b, c),
        )

    def _ordinary(self, a: Term, b: Term, c: Term) -> Term:
        self.products.append((a, b, c))
        return self.fused(a, b, c)

    def theorems(self, constants: Sequence[int]) -> Iterator[Term]:
        """For each root taken, and each power of 4 among the constants by which one is scaled."""
        format = self.format
        unit = 1 << format.fraction_bits
        for x in (*self.exact, *self.approximated):
            root, is_ordinary = self.root(x), floats.in_classes(x, _POSITIVE, format)
            is_normal = all_of(z3.UGT(root, 2 * unit), z3.ULT(root, format.infinity - unit))
            yield z3.Implies(is_ordinary, is_normal)
        for x in self.approximated:
            yield z3.Implies(floats.in_classes(x, _POSITIVE, format), all_of(*self._tuckerman(x)))
        for bits, x, y in itertools.product(constants, self.exact, self.approximated):
            exponent = (bits >> format.fraction_bits) - format.bias
            if not bits & format.fraction_mask and 0 < exponent <= format.bias and not exponent % 2:
                factor = decode(constant(bits, format.width), format)
                is_scaled = z3.fpMul(z3.RNE(), decode(x, format), factor) == decode(y, format)
                are_ordinary = (floats.in_classes(each, _POSITIVE, format) for each in (x, y))
                is_shifted = self.root(y) == self.root(x) + (exponent // 2 << format.fraction_bits)
                yield z3.Implies(all_of(is_scaled, *are_ordinary), is_shifted)

    def _tuckerman(self, x: Term) -> Iterator[Term]:
        format, root = self.format, self.root(x)
        unit, precision = 1 << format.fraction_bits, format.fraction_bits + 1
        for a, b, addend in self.products:
            # The result is low * high - x, or else x - low * high.
            result, is_reversed = self.fused(a, b, addend), is_negative(a ^ b)
            places = [each & (format.sign_bit - 1) for each in (a, b)]
            is_below, is_above = (
                any_of(
                    *(
                        all_of(low == root + step, high == root + (step + 1))
                        for step in steps
                        for low, high in itertools.permutations(places)
                    )
                )
                for steps in ((-2, -1), (0, 1))
            )
            is_test = all_of(any_of(is_below, is_above), addend == x ^ (~(a ^ b) & format.sign_bit))
            has_sign = select(
                is_reversed,
                select(
                    is_below,
                    negation(is_negative(result)),
                    any_of(is_negative(result), result == 0),
                ),
                is_negative(result) == is_below,
            )
            # A difference that is not zero is at least the product of the two last places.
            shows = z3.Implies(
                all_of(is_below, z3.UGE(x, (precision + 3) * unit)),
                negation(floats.is_zero(result)),
            )
            is_normal = z3.Implies(
                z3.UGE(x, (2 * precision + 3) * unit), negation(floats.is_subnormal(result, format))
            )
            claims = all_of(negation(floats.is_nan(result, format)), has_sign, shows, is_normal)
            yield z3.Implies(is_test, claims)
