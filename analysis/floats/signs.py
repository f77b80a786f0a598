"""What becomes of floating-point classes when only the sign bit changes."""

from __future__ import annotations

import functools

from mir import FPClass


@functools.cache
def negated(classes: FPClass) -> FPClass:
    # The eight classes from -inf to +inf are numbered in order, above the two of NaN.
    mirrored = int(f"{classes >> 2:08b}"[::-1], 2) << 2
    return classes & FPClass.NAN | mirrored


def either_sign(classes: FPClass) -> FPClass:
    return classes | negated(classes)
