"""Lets a rule that reads only known bits profit from sign bits too."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any

from analysis.algebra.bounds import by_sign
from analysis.domains.fact import Fact
from analysis.rulebook.context import Context


def for_each_sign(transfer: Callable[..., Any]) -> Callable[..., Any]:
    """Splits each operand that has copies of an unknown sign, and joins the results.

    The rule must return facts. In each case that it sees, the copies are known bits.
    """

    @functools.wraps(transfer)
    def split(op: Context, *operands: Fact) -> Any:
        parts = [by_sign(x) if x.sign_bits > x.bits.sign_bits else [x] for x in operands]
        results = [
            transfer(op, *case)
            for case in itertools.product(*parts)
            if len(case) == 1 or not op.same(0, 1) or case[0] is case[1]
        ]
        if isinstance(results[0], tuple):
            return tuple(functools.reduce(Fact.join, row) for row in zip(*results, strict=True))
        return functools.reduce(Fact.join, results)

    return split
