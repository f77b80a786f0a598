"""What becomes of a float's class when some of its bits are changed."""

from __future__ import annotations

from analysis.domains.fact import Fact
from analysis.floats.signs import either_sign
from mir import FPClass

# The exponent field alone tells these apart.
_KINDS = (int(FPClass.ZERO | FPClass.SUB), int(FPClass.NORM), int(FPClass.INF | FPClass.NAN))


def kept_classes(source: Fact, unchanged: int) -> FPClass:
    """The classes of a value that has these bits of `source`, as after a fabs or fneg by mask."""
    changed = source.bits.mask & ~unchanged
    if not changed:
        return source.classes
    if changed == source.bits.sign_bit:
        return either_sign(source.classes)
    if source.format is None or changed & source.format.infinity:
        return FPClass.ALL
    return FPClass(sum(kind for kind in _KINDS if source.may_be(kind)))
