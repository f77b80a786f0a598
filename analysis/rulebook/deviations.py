"""What a real instruction may do besides what its opcode means.

A rule never knows how its opcode will be lowered. A client that does, such as the legalizer, asks
for facts that also hold of the real instructions.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.rulebook.book import RuleBook
from analysis.rulebook.context import Context

# A pure function `(context, *operands: Lanes)`. The instruction may also act as the `Context` that
# it returns, or give in any lane of its first result a value of the `Fact`. None: it does neither.
Deviation = Callable[..., Context | Fact | None]
Deviations = Mapping[str, Deviation]


def transfer_allowing(
    deviation: Deviation, book: RuleBook, context: Context, *operands: Lanes
) -> Sequence[Lanes]:
    results, other = book.transfer(context, *operands), deviation(context, *operands)
    if isinstance(other, Context):
        return tuple(map(Lanes.join, results, book.transfer(other, *operands)))
    # While an operand has no value yet, as at the start of a loop's analysis, neither has this.
    if other is None or any(lanes.common.is_bottom for lanes in operands):
        return results
    first, *rest = results
    return first.join(Lanes.splat(other.as_format(first.common.format), first.count)), *rest


def narrow_allowing(
    deviation: Deviation, book: RuleBook, context: Context, result: Lanes, *operands: Lanes
) -> Sequence[Lanes]:
    narrowed, other = book.narrow(context, result, *operands), deviation(context, *operands)
    if other is None:
        return narrowed
    if isinstance(other, Context) and other.operation == context.operation:
        return list(map(Lanes.join, narrowed, book.narrow(other, result, *operands)))
    return operands
