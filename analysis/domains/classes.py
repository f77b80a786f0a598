"""The domain of floating-point classes, as the bits of an `FPClass`."""

from __future__ import annotations

import functools

from analysis.domains.domain import Below, Domain, Draft, Shape, Term, pick
from analysis.domains.spans import cells_of
from mir import FPClass

_ALL = int(FPClass.ALL)
as_classes = functools.cache(FPClass)  # an enum is slow to call


class Classes(Domain[int]):
    """Without a format, any class at all stands for every value, and none for no value."""

    name = "classes"
    reads_floats = True

    def top(self, width: int) -> int:
        return _ALL

    def bottom(self, width: int) -> int:
        return 0

    def join(self, left: int, right: int) -> int:
        return int(left) | int(right)

    def meet(self, left: int, right: int) -> int:
        return int(left) & int(right)

    def contains(self, part: int, value: int, lane: Shape) -> bool:
        return bool(self.meet(part, lane.format.classify(value)) if lane.format else part)

    def reduce(self, part: int, lane: Draft) -> int | None:
        """`Ranges` goes through the classes one by one, and finds which have members."""
        return (part if lane.format else _ALL) if part else None

    def every(self, width: int) -> list[int]:
        return [_ALL]

    def draw(self, member: int, lane: Shape, below: Below) -> int:
        if lane.format is None:
            return _ALL
        return self.join(lane.format.classify(member), pick(below, 0, _ALL, below(_ALL + 1)))

    def encode(self, part: int, bits: Term, lane: Shape) -> Term:
        import z3

        if lane.format is None:
            return z3.BoolVal(bool(part))
        cells = zip(*cells_of(lane.width, lane.format), strict=True)
        spans = [(first, last) for first, last, own in cells if own & part]
        return z3.Or([z3.And(z3.UGE(bits, first), z3.ULE(bits, last)) for first, last in spans])


CLASSES = Classes()
