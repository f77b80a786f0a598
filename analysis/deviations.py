"""What a real instruction may do besides what its opcode means.

A rule never knows how its opcode will be lowered. A client that does, such as the legalizer, asks
for facts that also hold of the real instructions.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from analysis.context import Context
from analysis.evaluation import narrow, transfer
from analysis.fact import Fact
from analysis.lanes import Lanes

# A pure function `(context, *operands: Lanes)`. The instruction may also act as the `Context` that
# it returns, or give in any lane of its first result a value of the `Fact`. None: it does neither.
Deviation = Callable[..., Context | Fact | None]
Deviations = Mapping[str, Deviation]


def transfer_allowing(
    deviations: Deviations, context: Context, operands: Sequence[Lanes]
) -> tuple[Lanes, ...]:
    results = transfer(context, *operands)
    deviation = deviations.get(context.operation)
    other = deviation(context, *operands) if deviation else None
    if isinstance(other, Context):
        return tuple(map(Lanes.join, results, transfer(other, *operands)))
    # While an operand has no value yet, as at the start of a loop's analysis, neither has this.
    if other is None or any(lanes.common.is_bottom for lanes in operands):
        return results
    first, *rest = results
    return first.join(Lanes.splat(other.as_format(first.common.format), first.count)), *rest


def narrow_allowing(
    deviations: Deviations, context: Context, result: Lanes, operands: Sequence[Lanes]
) -> Sequence[Lanes]:
    narrowed = narrow(context, result, operands)
    deviation = deviations.get(context.operation)
    other = deviation(context, *operands) if deviation else None
    if other is None:
        return narrowed
    if isinstance(other, Context) and other.operation == context.operation:
        return list(map(Lanes.join, narrowed, narrow(other, result, operands)))
    return operands
