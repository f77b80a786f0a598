"""Solves for many free choices at once, where a search would have to guess at each."""

from __future__ import annotations

import collections
import itertools
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import attrs

from mir.interpreter.choices import HARDWARE, Decision
from mir.interpreter.difference import Difference
from mir.interpreter.execution import Execution
from mir.interpreter.steering import Key, Plan, Steering
from mir.interpreter.values import ones, split
from mir.llt import LLT

_MOST_SITES = 4  # that are tried one at a time
_MOVES = [(operator.add, operator.sub), (operator.sub, operator.sub), (operator.xor, operator.xor)]


@attrs.frozen
class Attempt:
    run: Execution
    met: Plan
    differences: dict[Hashable, Difference]
    guides: dict[Hashable, Difference]  # between the operands of unknown functions

    def bearing_on(self, found: Iterable[Difference]) -> dict[Key, Decision]:
        """Its choices that may bear on these differences."""
        influence = self.run.machine.entry.influence
        cones = [influence.cone(roots) for roots in {each.roots for each in found}]
        return {key: made for key, made in self.met.items() if any(key[0] in c for c in cones)}

    def distance(self, keys: Iterable[Hashable] | None = None) -> tuple[int, int]:
        """In bits: of the guides, and then of these differences or else of all."""
        wrong = self.differences
        chosen = wrong.values() if keys is None else (wrong[k] for k in keys if k in wrong)
        return _bit_count(self.guides.values()), _bit_count(chosen)


def _bit_count(found: Iterable[Difference]) -> int:
    return sum(each.mask.bit_count() for each in found)


class Mender:
    """`attempt(plan, rest)` runs the source. The chooser `rest` decides what the plan does not."""

    def __init__(self, attempt: Callable[..., Attempt], steering: Steering) -> None:
        self._attempt, self._steering = attempt, steering

    def mended(self, base: Attempt) -> Attempt | None:
        """A nearer run, by the first of the ways that solve for many choices at once."""
        attempts = (
            way(base) for way in (self._trace_bits, self._shift_sites, self._trace_each_site)
        )
        return next((each for each in attempts if each.distance() < base.distance()), None)

    def _trace_each_site(self, base: Attempt) -> Attempt:
        """For a bit that has two sources, as the xor of two undefs does."""
        bearing = base.bearing_on(base.differences.values())
        sites = {site: None for (site, _), made in bearing.items() if made.choice.admit is int}
        for site in list(sites)[-_MOST_SITES:] if len({site for site, _ in bearing}) > 1 else ():
            for only in ({site}, {key[0] for key in bearing} - sites.keys() | {site}):
                if (traced := self._trace_bits(base, only)).distance() < base.distance():
                    return traced
        return base

    def _trace_bits(self, base: Attempt, sites: set[str] | None = None) -> Attempt:
        """Finds which free bit each wrong bit is a copy of, and flips those.

        Every free bit gets a number. Run n flips those whose number has bit n set, so the runs in
        which a wrong bit flips spell the number of its source.
        """

        def wrong(attempt: Attempt) -> dict[Hashable, Difference]:
            return attempt.guides if base.guides else attempt.differences

        free = [
            (key, made)
            for key, made in base.bearing_on(wrong(base).values()).items()
            if made.choice.admit and not self._steering.is_approximation(made.choice)
            if sites is None or key[0] in sites
        ]
        if not free:
            return base
        places = (max(made.choice.width for _, made in free) - 1).bit_length()

        def flipped(masks: Iterable[int]) -> Attempt:
            pairs = zip(free, masks, strict=True)
            return self._attempt({**base.met, **{k: _as(m, m.value ^ x) for (k, m), x in pairs}})

        planes = [flipped([_with_bit_set(n, places)] * len(free)) for n in range(places)]
        for n in range(len(free).bit_length()):
            planes.append(flipped(-(number >> n & 1) for number in range(1, len(free) + 1)))
        masks = [0] * len(free)
        for key, difference in wrong(base).items():
            still = [wrong(each)[key].mask if key in wrong(each) else 0 for each in planes]
            for bit in range(difference.size):
                if difference.mask >> bit & 1:
                    number = sum((~mask >> bit & 1) << n for n, mask in enumerate(still))
                    index, place = divmod(number, 1 << places)
                    if 0 < index <= len(free):
                        masks[index - 1] |= 1 << place
        return flipped(masks) if any(masks) else base

    def _shift_sites(self, base: Attempt) -> Attempt:
        """Moves all the lanes of one site by as much as a result is off, as a sum would need.

        The other free values stay, or else become what leaves a product or a mask alone.
        """
        first = next(iter(base.differences.values()))
        vast = {
            key: made
            for key, made in base.bearing_on([first]).items()
            if self._steering.is_vast(made.choice) or made.choice.admit is int
        }
        sites: dict[str, list[Key]] = collections.defaultdict(list)
        for key in vast:
            sites[key[0]].append(key)
        if not (first.size and vast):
            return base
        groups = [list(_groups(base, keys, first.size)) for keys in sites.values()][-_MOST_SITES:]

        def attempts() -> Iterator[Attempt]:
            # The result itself, at every site, is what a min, a max or a select needs.
            for together in itertools.zip_longest(*groups):
                plan = dict(base.met)
                for keys in filter(None, together):
                    pieces = _pieces(first.actual, first.size, base, keys)
                    plan |= {k: _as(plan[k], bits) for k, bits in zip(keys, pieces, strict=False)}
                yield self._attempt(plan, HARDWARE)
            for filler in (None, *_NEUTRAL):
                for together in itertools.zip_longest(*groups):
                    start, keys = base, [key for keys in together if keys for key in keys]
                    if filler:
                        filled = {k: _as(vast[k], filler(vast[k].choice.width)) for k in keys}
                        start = self._attempt({**base.met, **filled})
                    for keys in filter(None, together):
                        plans = _shifted(start, keys, start.differences.get(first.key))
                        yield from (self._attempt(plan, HARDWARE) for plan in plans)

        nearer = (each for each in attempts() if each.distance() < base.distance())
        return next((each for each in nearer if _has_progressed(base, each, first)), base)


def _as(made: Decision, pattern: int) -> Decision:
    """An open choice, made anew to come as near to a pattern as it can."""
    choice = made.choice
    assert choice.admit
    return Decision(choice, choice.admit(pattern & ones(choice.width)))


def _with_bit_set(bit: int, places: int) -> int:
    """The mask of the positions below 2**places whose number has this bit set."""
    period = ones(1 << bit) << (1 << bit)
    return period * (ones(1 << places) // ones(2 << bit))


def _has_progressed(base: Attempt, attempt: Attempt, goal: Difference) -> bool:
    """Whether most of a difference is gone. Less than that may be luck, and lead nowhere."""
    return 4 * attempt.distance([goal.key])[1] <= base.distance([goal.key])[1]


def _groups(attempt: Attempt, keys: list[Key], size: int) -> Iterator[list[Key]]:
    """A site's lanes, in runs that are as long as a result of `size` bits."""
    count = max(size // attempt.met[keys[0]].choice.width, 1)
    return (keys[at : at + count] for at in range(0, len(keys), count)[:_MOST_SITES])


def _float_one(width: int) -> int:
    format = LLT(width).float_format
    return format.bias << format.fraction_bits if format else 1


# By width, what leaves the other operand of a sum, a product, a mask or a min as it is.
_NEUTRAL = (lambda width: 0, _float_one, lambda width: 1, ones, lambda width: ones(width - 1))


def _pieces(bits: int, size: int, attempt: Attempt, keys: Sequence[Key]) -> list[int]:
    """A result cut into a piece for each of a site's lanes, which may have been extended."""
    width = attempt.met[keys[0]].choice.width
    stride = size // len(keys) if size % len(keys) == 0 else width
    return split(bits, max(stride, width), max(size // max(stride, width), 1))


def _shifted(start: Attempt, keys: Sequence[Key], wrong: Difference | None) -> Iterator[Plan]:
    if wrong is None or not all(key in start.met and start.met[key].choice.admit for key in keys):
        return
    wanted, got = (_pieces(b, wrong.size, start, keys) for b in (wrong.actual, wrong.expected))
    # A wide value is returned in parts.
    for low in range(0, start.met[keys[0]].choice.width, wrong.size)[:4]:
        for move, distance in _MOVES:
            plan = dict(start.met)
            for key, a, b in zip(keys, wanted, got, strict=False):
                plan[key] = _as(plan[key], move(plan[key].value, distance(a, b) << low))
            yield plan
