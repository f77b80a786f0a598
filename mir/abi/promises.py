"""What the IR declares of a value: the bit patterns that each of its lanes may have."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

import attrs

from mir.embedded_ir import Parameter
from mir.floats import FORMATS, FloatFormat, FPClass

_RANGE = re.compile(r"\brange\(\s*i(\d{1,3})\s+(-?\d{1,40})\s*,\s*(-?\d{1,40})\s*\)")
_LANE = re.compile(r"(?:<\d+ x )?(\w+)>?")


@attrs.frozen(cache_hash=True)
class Promise:
    """A lane that has none of these patterns is poison."""

    text: str  # the attribute, as a user would know it
    width: int
    spans: tuple[tuple[int, int], ...]  # each a first and a last pattern, read unsigned
    format: FloatFormat | None = None

    def __contains__(self, bits: int) -> bool:
        return any(first <= bits <= last for first, last in self.spans)

    def admit(self, bits: int) -> int:
        """A pattern that keeps the promise: this one if it does, and often the end of a span."""
        if bits in self or not self.spans:
            return bits
        rest, kind = divmod(bits, 3)
        first, last = self.spans[rest % len(self.spans)]
        return (first, last, first + rest % (last - first + 1))[kind]


def promise_of(value: Parameter) -> Promise | None:
    """What `range` or `nofpclass` says of a parameter or a result."""
    lane = _LANE.fullmatch(value.type) if "(" in value.text else None
    if lane is None:
        return None
    if format := FORMATS.get(lane[1]):
        if not (excluded := value.nofpclass):
            return None
        text = f"nofpclass({' '.join(excluded.names)})"
        return Promise(text, format.width, tuple(_spans_without(excluded, format)), format)
    found = _RANGE.search(re.sub(r'"[^"]*"', "", value.text))
    if found is None or lane[1] != f"i{found[1]}":
        return None
    width, start, stop = map(int, found.groups())
    mask = (1 << width) - 1
    first, last = start & mask, (stop - 1) & mask
    spans = ((first, last),) if first <= last else ((0, last), (first, mask))
    return Promise(found[0], width, () if first == stop & mask else spans)


def one_of(promises: Sequence[Promise]) -> Promise:
    """What holds of a value that keeps one of these, which are all of one type."""
    distinct = list(dict.fromkeys(promises))
    spans = tuple(sorted({span for each in distinct for span in each.spans}))
    return attrs.evolve(distinct[0], text=" or ".join(each.text for each in distinct), spans=spans)


def _spans_without(excluded: FPClass, format: FloatFormat) -> Iterator[tuple[int, int]]:
    infinity = format.infinity
    starts = 0, 1, format.fraction_mask + 1, infinity, infinity + 1, format.quiet_nan
    for sign in (0, format.sign_bit):
        for start, stop in itertools.pairwise((*starts, format.sign_bit)):
            if not format.classify(sign | start) & excluded:
                yield sign | start, sign | (stop - 1)
