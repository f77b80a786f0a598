"""What each node comes to on a few inputs. Nodes that agree there are worth asking about.

Nothing here has to be right: a mistake costs a proof, and cannot make a false one.
"""

from __future__ import annotations

import collections
import functools
import random
from collections.abc import Hashable, Sequence
from typing import Any

from gisel.smt.dataflow import Lifted, Node, concrete
from gisel.smt.dataflow.nodes import WORD, without_flags

Signature = tuple[int | None, ...]  # None is poison

ALIKE = 0.5  # the agreement above which two nodes are worth a question

_SAMPLES = 6
_TRIPS = 3  # so many samples in turn are the trips of each loop
_MOST_BYTES = 256
_NO_VALUES = frozenset(["undef", "token", "access", "poison", "division", "read"])


@functools.lru_cache(maxsize=1 << 16)
def _word(key: Hashable, sample: int) -> int:
    """Floats of moderate size, whose halves are so too; then small integers; then anything."""
    bits = random.Random(f"{key}{sample}").getrandbits(WORD)
    if sample < _TRIPS:
        return bits & 0x80FF83FF | 0x3F004000 if bits & 1 else bits & 0x80FF83FF | 0x40004000
    return bits if sample == _SAMPLES - 1 else bits >> 28 if bits & 3 else 0


def _noise(key: Hashable, width: int, sample: int) -> int:
    words = (_word((key, low), sample) << low for low in range(0, width, WORD))
    return sum(words) & ((1 << width) - 1)


class Samples:
    def __init__(self, before: Lifted, after: Lifted) -> None:
        self._inputs = after.graph.inputs
        self._values: dict[Node, list[Any]] = {}
        self._computed: dict[Hashable, list[int | None]] = {}  # both sides compute much the same
        for side in (before, after):
            self._run(side)
        self._index: dict[tuple[int, int, int | None], list[Node]] = collections.defaultdict(list)
        for node, values in self._values.items():
            if node.width and not node.is_source and node.kind not in _NO_VALUES:
                for sample, value in enumerate(values):
                    self._index[node.width, sample, value].append(node)

    def of(self, node: Node) -> Signature:
        if node not in self._values:  # it was made late, from nodes that have their values
            args = [self.of(arg) for arg in node.args]
            self._values[node] = [
                self._evaluate(node, [arg[sample] for arg in args], sample)
                for sample in range(_SAMPLES)
            ]
        return tuple(self._values[node])

    def agreement(self, source: Node, target: Node) -> float:
        """The share of the values of BEFORE's node, poison aside, that AFTER's always has too."""
        pairs = set(zip(self.of(source), self.of(target), strict=True))
        values = {a for a, _ in pairs if a is not None}
        return len(values - {a for a, b in pairs if a != b}) / len(values) if values else 0

    def alike(self, source: Node) -> list[Node]:
        """AFTER's nodes that may be the same value. Their choices can make them differ at times."""
        keys = [(source.width, *each) for each in enumerate(self.of(source)) if each[1] is not None]
        groups = sorted(filter(None, map(self._index.get, keys)), key=len)
        found = dict.fromkeys(node for group in groups[:2] for node in group)
        return [node for node in found if self.agreement(source, node) > ALIKE]

    def _run(self, side: Lifted) -> None:
        counts: collections.Counter[str] = collections.Counter()
        for event in side.events:
            counts[event.label] += 1
            key = event.label, counts[event.label]
            self._values[event.token] = [_word(key, _SAMPLES - 1)] * _SAMPLES
        nodes = [node for node in side.graph.nodes if node.kind != "token"]
        for node in nodes:
            self._values[node] = []
        for sample in range(_SAMPLES):
            for node in nodes:
                if carried := side.carried.get(node):
                    is_first = sample % _TRIPS == 0
                    source, at = (
                        (carried.first, sample) if is_first else (carried.following, sample - 1)
                    )
                    value = self._at(source, at)
                else:
                    value = self._evaluate(node, [self._at(a, sample) for a in node.args], sample)
                self._values[node].append(value)

    def _at(self, node: Node, sample: int) -> Any:
        return (self._values.get(node) or self.of(node))[sample]

    def _evaluate(self, node: Node, args: Sequence[Any], sample: int) -> Any:
        kind, details = node.kind, node.op.immediates
        if kind in ("constant", "undef"):
            return node.value or 0
        if kind == "input":
            bits = _word(details, sample)
            for mask, limit in sorted(self._inputs.bounds.get(node, ())):
                unit = mask & -mask
                bits = bits & ~mask | (bits & mask) // unit % limit * unit
            return bits
        if kind in ("memory", "memory.after"):
            return tuple(args), {}
        if kind in ("load", "store"):
            return _access(node, args, sample)
        if kind == "G_SELECT":
            return None if args[0] is None else args[1 if args[0] & 1 else 2]
        if kind in ("G_FREEZE", "in.range", "divergent"):
            return args[0] or 0
        if kind in ("and", "or"):
            args = [arg or 0 for arg in args]
        if any(arg is None for arg in args):
            return None
        if kind == "part":
            return args[0][details[0]]
        if kind == "outcome":
            return args[1] if args[1:] else _noise((*args, details), node.width, sample)
        if kind == "bits":
            return _noise((*args, details), node.width, sample)
        operands = tuple(
            (x, arg.width) for x, arg in zip(args, node.args, strict=True) if arg.width
        )
        if not concrete.can_compute(node.op):
            return 0 if node.width else (details, concrete.concatenation(*operands))
        key = without_flags(node.op), operands
        if key not in self._computed:
            self._computed[key] = concrete.compute(*key, self._inputs.function)
        return self._computed[key][0] if node.width else self._computed[key]


def _access(node: Node, args: Sequence[Any], sample: int) -> Any:
    (salt, stored), (space, offset) = args[0], node.op.immediates
    if node.kind == "store":
        _, guard, base, bits = args
        if not guard or len(stored) > _MOST_BYTES:
            return args[0]
        data = (bits or 0).to_bytes(node.args[3].width // 8, "little")
        return salt, stored | dict(enumerate(data, (base or 0) + offset))
    start = (args[1] or 0) + offset
    return int.from_bytes(
        [
            stored.get(at, _word((salt, space.own, at // 4), sample) >> 8 * (at % 4) & 0xFF)
            for at in range(start, start + node.width // 8)
        ],
        "little",
    )
