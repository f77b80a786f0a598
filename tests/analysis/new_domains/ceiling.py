"""The domain of unsigned upper bounds, whose chains are too long to climb."""

from typing import ClassVar

from analysis.domains.bits import BITS
from analysis.domains.domain import Domain
from analysis.domains.known_bits import low_mask


class Ceiling(Domain):
    name = "ceiling"
    rules: ClassVar = {
        "G_ADD": lambda op, x, y: x.part(DOMAIN) + y.part(DOMAIN),
        "G_UMIN": lambda op, x, y: min(x.part(DOMAIN), y.part(DOMAIN)),
    }

    def top(self, width):
        return low_mask(width)

    def bottom(self, width):
        return -1

    def join(self, left, right):
        return max(left, right)

    def meet(self, left, right):
        return min(left, right)

    def contains(self, part, value, lane):
        return value <= part

    def reduce(self, part, lane):
        bits = lane.part(BITS)
        return min(part, bits.umax) if bits.umin <= part else None

    def widen(self, old, new, lane, ascent):
        return self.top(lane.width) if new > old else new

    def every(self, width):
        return range(1 << width)

    def draw(self, member, lane, below):
        return member + below(3)

    def encode(self, part, bits, lane):
        import z3

        return z3.ULE(bits, part)


DOMAIN = Ceiling()
