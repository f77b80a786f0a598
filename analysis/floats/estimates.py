"""The elementary functions at one positive point, to many more digits than a double has.

They share no code with the interpreter's, and use none of the host's floats.
"""

from __future__ import annotations

import decimal
import functools
import itertools
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction

from analysis.domains.domain import CACHE_SIZE

# The worst cancellation, in the sine of the double nearest to a multiple of pi, costs 22 digits.
_CONTEXT = decimal.Context(prec=50, rounding=decimal.ROUND_HALF_EVEN, Emin=-9999, Emax=9999)
_TINY = Decimal("1e-12")  # below it, sinh(x) and tanh(x) are x to 24 digits

Estimate = Callable[[Fraction], Fraction]


def _estimate(function: Callable[[Decimal], Decimal]) -> Estimate:
    @functools.lru_cache(CACHE_SIZE)
    def at(x: Fraction) -> Fraction:
        with decimal.localcontext(_CONTEXT):
            return Fraction(function(Decimal(x.numerator) / x.denominator))

    return at


def _sum(terms: Iterator[Decimal]) -> Decimal:
    total = next(terms)
    while (further := total + next(terms)) != total:
        total = further
    return total


def _atan(x: Decimal) -> Decimal:
    """Halving the angle four times makes the series converge quickly."""
    for _ in range(4):
        x /= 1 + (1 + x * x).sqrt()
    return 16 * _sum((-1) ** n * x ** (2 * n + 1) / (2 * n + 1) for n in itertools.count())


def _sin(x: Decimal) -> Decimal:
    def terms(term: Decimal) -> Iterator[Decimal]:
        for n in itertools.count(2, 2):
            yield term
            term *= -x * x / (n * (n + 1))

    return _sum(terms(x))


def _sinh(x: Decimal) -> Decimal:
    return x if x < _TINY else (x.exp() - (-x).exp()) / 2


def _cosh(x: Decimal) -> Decimal:
    return (x.exp() + (-x).exp()) / 2


exp, log = _estimate(Decimal.exp), _estimate(Decimal.ln)
sinh, cosh = _estimate(_sinh), _estimate(_cosh)
tanh = _estimate(lambda x: _sinh(x) / _cosh(x))
atan = _estimate(_atan)
_small_sin, _sqrt = _estimate(_sin), _estimate(Decimal.sqrt)

PI = 4 * atan(Fraction(1))


def sin(x: Fraction) -> Fraction:
    turns = round(x / PI)
    return (-1 if turns % 2 else 1) * _small_sin(x - turns * PI)


def cos(x: Fraction) -> Fraction:
    return sin(x + PI / 2)


def asin(x: Fraction) -> Fraction:
    return 2 * atan(x / (1 + _sqrt(1 - x * x)))


def acos(x: Fraction) -> Fraction:
    return 2 * atan(_sqrt((1 - x) / (1 + x)))
