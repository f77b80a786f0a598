"""The domain of an unsigned value's remainders modulo 3."""

import itertools
import operator
from typing import ClassVar

from analysis.domains.bits import BITS
from analysis.domains.domain import Domain
from analysis.domains.known_bits import KnownBits

ANY = frozenset(range(3))


def arithmetic(combine):
    def transfer(op, x, y):
        if "nuw" not in op.flags:
            return ANY
        pairs = itertools.product(x.part(DOMAIN), y.part(DOMAIN))
        return frozenset(combine(*pair) % 3 for pair in pairs)

    return transfer


def remainder(op, x, y):
    return x.part(DOMAIN) if y.part(DOMAIN) == {0} else ANY


class Residues(Domain):
    name = "residues"
    rules: ClassVar = {
        "G_ADD": arithmetic(operator.add),
        "G_MUL": arithmetic(operator.mul),
        "G_UREM": remainder,
    }

    def top(self, width):
        return ANY

    def bottom(self, width):
        return frozenset()

    def join(self, left, right):
        return left | right

    def meet(self, left, right):
        return left & right

    def contains(self, part, value, lane):
        return value % 3 in part

    def reduce(self, part, lane):
        bits = lane.part(BITS)
        if bits.umax - bits.umin > 7:
            return part or None
        left = [x for x in range(bits.umin, bits.umax + 1) if x in bits and x % 3 in part]
        if left:
            lane.teach(BITS, KnownBits.between(lane.width, left[0], left[-1]))
        return frozenset(x % 3 for x in left) or None

    def text(self, part):
        return f"{' or '.join(map(str, sorted(part)))} modulo 3"

    def every(self, width):
        return [frozenset(own) for count in (1, 2, 3) for own in itertools.combinations(ANY, count)]

    def draw(self, member, lane, below):
        return frozenset({member % 3, below(3)})

    def encode(self, part, bits, lane):
        import z3

        return z3.Or([z3.URem(z3.ZeroExt(2, bits), 3) == residue for residue in part])


DOMAIN = Residues()
