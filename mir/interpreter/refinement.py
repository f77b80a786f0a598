"""Is what one function did among the things that another may do?

The source is run again and again on the same inputs, with its choices steered toward what the
other run shows. A run that matches settles it. To say that none can, the search must have tried
every choice that bears on some difference, or found a wrong bit that no choice moves.
"""

from __future__ import annotations

import collections
import heapq
import itertools
import operator
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

from mir.interpreter.choices import HARDWARE, Chooser, Decision, RandomChooser
from mir.interpreter.comparison import Difference, differences, mismatched_operands
from mir.interpreter.execution import Ending, Execution
from mir.interpreter.influence import is_float_operation
from mir.interpreter.registry import SEMANTICS, Kind
from mir.interpreter.steering import Key, Plan, Planned, Steering
from mir.interpreter.values import ones, split
from mir.llt import LLT

if TYPE_CHECKING:
    from mir.interpreter.program import Program

_SAMPLES = 24
_MOST_SITES = 4  # that are tried one at a time
_MOVES = [(operator.add, operator.sub), (operator.sub, operator.sub), (operator.xor, operator.xor)]
# Random operands show all that these can do to a bit. A compare, say, may turn on one value alone.
_SMOOTH = frozenset(
    f"G_{name}"
    for name in """ADD SUB MUL AND OR XOR SHL LSHR ASHR ROTL ROTR FSHL FSHR ANYEXT ZEXT SEXT TRUNC
    SEXT_INREG INTTOPTR PTRTOINT PTR_ADD PTRMASK BSWAP BITREVERSE EXTRACT INSERT FREEZE STORE LOAD
    ZEXTLOAD SEXTLOAD FNEG FABS FCOPYSIGN UBFX SBFX SMIN SMAX UMIN UMAX BRCOND""".split()  # noqa: SIM905
)


@attrs.frozen
class Finding:
    """`is_allowed` is None if that is not known."""

    is_allowed: bool | None
    difference: Difference | None = None  # between the source's usual run and the other
    match: Execution | None = None  # the source's run that allows it
    is_excused: bool = False  # it is allowed only because the source has undefined behaviour


def search(
    program: Program,
    other: Execution,
    more: Mapping[str, int],
    limit: int,
    usual: Execution | None = None,
) -> Finding:
    """`usual` is the source's run under the default chooser, if the caller has it."""
    if other.ending is Ending.STEP_LIMIT:
        return Finding(None)
    inputs = {**more, **other.machine.inputs.given, **other.inputs}
    usual = usual or program.run(inputs, supply=zero)
    if usual.ending is Ending.STEP_LIMIT:
        return Finding(None)
    if usual.ending is Ending.UNDEFINED:
        return Finding(True, is_excused=True)
    found = list(differences(usual, other))
    if not found:
        return Finding(True, match=usual)
    try:
        return _Search(program, other, inputs, limit, found).run()
    except _Settled as settled:
        return settled.finding


def zero(name: str, width: int) -> int:
    """The supply of a run that is repeated: whatever was not read before is 0."""
    return 0


class _Settled(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class _OutOfRuns(Exception):
    pass


@attrs.frozen
class _Attempt:
    run: Execution
    met: Plan
    differences: dict[Hashable, Difference]
    guides: dict[Hashable, Difference]  # between the operands of unknown functions

    def distance(self, keys: Iterable[Hashable] | None = None) -> tuple[int, int]:
        """In bits: of the guides, and then of these differences or else of all."""
        wrong = self.differences
        chosen = wrong.values() if keys is None else (wrong[k] for k in keys if k in wrong)
        return _bit_count(self.guides.values()), _bit_count(chosen)


def _bit_count(found: Iterable[Difference]) -> int:
    return sum(each.mask.bit_count() for each in found)


class _Search:
    def __init__(
        self,
        program: Program,
        other: Execution,
        inputs: Mapping[str, int],
        limit: int,
        usual: Sequence[Difference],
    ) -> None:
        self._program, self._other, self._inputs, self._runs_left = program, other, inputs, limit
        self._usual = {each.key: each for each in usual}
        self._stuck = {each.key: each.mask for each in usual}  # wrong in every run so far
        self._steering, self._influence = Steering(program.function, other), program.influence
        self._has_hung = False

    def run(self) -> Finding:
        try:
            best = self._attempt({})
            while better := self._mended(best):
                best = better
            if (refuted := self._search_each(best)) is not None:
                return Finding(None if self._has_hung else False, refuted)
        except _OutOfRuns:
            pass
        immovable = self._immovable()
        if immovable is None or self._has_hung:
            return Finding(None, next(iter(self._usual.values())))
        return Finding(False, immovable)

    def _mended(self, base: _Attempt) -> _Attempt | None:
        """A nearer run, by the first of the ways that solve for many choices at once."""
        attempts = (
            way(base) for way in (self._trace_bits, self._shift_sites, self._trace_each_site)
        )
        return next((each for each in attempts if each.distance() < base.distance()), None)

    def _attempt(self, plan: Plan, rest: Chooser | None = None) -> _Attempt:
        """Raises _Settled if the run allows the other. Random samples cost no runs."""
        if not isinstance(rest, RandomChooser):
            self._runs_left -= 1
            if self._runs_left < 0:
                raise _OutOfRuns
        chooser = Planned(plan, rest or self._steering.imitation(), self._steering)
        limit = self._other.machine.step_limit
        run = self._program.run(self._inputs, chooser=chooser, supply=zero, step_limit=limit)
        if run.ending is Ending.STEP_LIMIT:
            self._has_hung = True
            return _Attempt(run, chooser.met, self._usual, {})
        is_undefined = run.ending is Ending.UNDEFINED
        found = {} if is_undefined else {each.key: each for each in differences(run, self._other)}
        if not (found or is_undefined):
            raise _Settled(Finding(True, match=run))
        if is_undefined or run.machine.lapse or _meets_foreign_object(run):
            raise _Settled(Finding(True, is_excused=True))
        for key in self._stuck:
            self._stuck[key] &= found[key].mask if key in found else 0
        guides = mismatched_operands(run.machine, self._other.machine)
        return _Attempt(run, chooser.met, found, {each.key: each for each in guides})

    def _bearing_on(self, attempt: _Attempt, found: Iterable[Difference]) -> dict[Key, Decision]:
        cones = [self._influence.cone(roots) for roots in {each.roots for each in found}]
        return {k: made for k, made in attempt.met.items() if any(k[0] in cone for cone in cones)}

    def _trace_each_site(self, base: _Attempt) -> _Attempt:
        """For a bit that has two sources, as the xor of two undefs does."""
        bearing = self._bearing_on(base, base.differences.values())
        sites = {site: None for (site, _), made in bearing.items() if made.choice.admit is int}
        for site in list(sites)[-_MOST_SITES:] if len({site for site, _ in bearing}) > 1 else ():
            for only in ({site}, {key[0] for key in bearing} - sites.keys() | {site}):
                if (traced := self._trace_bits(base, only)).distance() < base.distance():
                    return traced
        return base

    def _trace_bits(self, base: _Attempt, sites: set[str] | None = None) -> _Attempt:
        """Finds which free bit each wrong bit is a copy of, and flips those.

        Every free bit gets a number. Run n flips those whose number has bit n set, so the runs in
        which a wrong bit flips spell the number of its source.
        """

        def wrong(attempt: _Attempt) -> dict[Hashable, Difference]:
            return attempt.guides if base.guides else attempt.differences

        free = [
            (key, made)
            for key, made in self._bearing_on(base, wrong(base).values()).items()
            if made.choice.admit and not self._steering.is_approximation(made.choice)
            if sites is None or key[0] in sites
        ]
        if not free:
            return base
        places = (max(made.choice.width for _, made in free) - 1).bit_length()

        def flipped(masks: Iterable[int]) -> _Attempt:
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

    def _shift_sites(self, base: _Attempt) -> _Attempt:
        """Moves all the lanes of one site by as much as a result is off, as a sum would need.

        The other free values stay, or else become what leaves a product or a mask alone.
        """
        first = next(iter(base.differences.values()))
        vast = {
            key: made
            for key, made in self._bearing_on(base, [first]).items()
            if self._steering.is_vast(made.choice) or made.choice.admit is int
        }
        sites: dict[str, list[Key]] = collections.defaultdict(list)
        for key in vast:
            sites[key[0]].append(key)
        if not (first.size and vast):
            return base
        groups = [list(_groups(base, keys, first.size)) for keys in sites.values()][-_MOST_SITES:]

        def attempts() -> Iterator[_Attempt]:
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

    def _search_each(self, best: _Attempt) -> Difference | None:
        """Mends one difference after another, the simplest first, until one cannot be mended."""
        mended: dict[Hashable, Difference] = {}
        while True:
            wrong = best.differences.values()
            goal = min(wrong, key=lambda each: len(self._bearing_on(best, [each])))
            # If an earlier one has come back, they must be mended together.
            goals = list(mended.values()) if goal.key in mended else [goal]
            found, is_thorough = self._search_for(best, goals)
            if found is None:
                return self._usual.get(goal.key, goal) if is_thorough else None
            best, mended[goal.key] = found, goal

    def _search_for(
        self, start: _Attempt, goals: Sequence[Difference]
    ) -> tuple[_Attempt | None, bool]:
        """Best first, so that independent choices are mended in turn. Also: was all tried?"""
        keys, order = [goal.key for goal in goals], itertools.count()
        cone = self._influence.cone(tuple(sorted({r for goal in goals for r in goal.roots})))
        seen = {_values(start.met)}
        queue = [(start.distance(keys), next(order), self._neighbours(start, cone))]
        vast = self._vast_sites(start, cone)
        while queue:
            plan = next(queue[0][2], None)
            if plan is None:
                heapq.heappop(queue)
            elif (planned := _values(plan)) not in seen:
                attempt = self._attempt(plan)
                if attempt.differences.keys().isdisjoint(keys):
                    return attempt, False
                if _values(attempt.met) not in seen:
                    vast |= self._vast_sites(attempt, cone)
                    neighbours = self._neighbours(attempt, cone)
                    heapq.heappush(queue, (attempt.distance(keys), next(order), neighbours))
                seen |= {planned, _values(attempt.met)}
        return None, not vast and not start.guides

    def _vast_sites(self, attempt: _Attempt, cone: Mapping[str, bool]) -> set[str]:
        choices = (made.choice for made in attempt.met.values())
        return {each.site for each in choices if each.site in cone and self._steering.is_vast(each)}

    def _neighbours(self, attempt: _Attempt, cone: Mapping[str, bool]) -> Iterator[Plan]:
        """The plans that differ in one choice: first each choice's likeliest other value."""
        columns = [
            [
                (key, Decision(made.choice, value))
                for value in self._steering.candidates(made.choice, needs_bits=cone[key[0]])
                if value != made.value
            ]
            for key, made in attempt.met.items()
            if key[0] in cone
        ]
        for row in itertools.zip_longest(*columns):
            for key, decision in filter(None, row):
                yield {**attempt.met, key: decision}

    def _immovable(self) -> Difference | None:
        """A difference with a wrong bit that no choice has moved, nor could by being just so."""
        if not any(self._stuck.values()):
            return None
        samples = [self._attempt({}, RandomChooser(seed)) for seed in range(_SAMPLES)]
        for key, difference in self._usual.items():
            if self._stuck[key] and not self._may_turn_on_one_value(difference, samples):
                return difference
        return None

    def _may_turn_on_one_value(self, difference: Difference, samples: Sequence[_Attempt]) -> bool:
        """Whether an operation that sampling says little of is fed values that vary freely."""
        cone = self._influence.cone(difference.roots)
        vast = set().union(*(self._vast_sites(sample, cone) for sample in samples))
        exposed = set(self._influence.downstream(vast)) if vast else set()
        for instruction in self._program.function.instructions():
            semantics = SEMANTICS.get(instruction.operation)
            if not any(name in cone for name in instruction.writes):
                continue
            if semantics and (
                instruction not in exposed
                or semantics.kind is Kind.MOVE
                or instruction.opcode in _SMOOTH
                or (is_float_operation(instruction) and instruction.opcode != "G_FCMP")
            ):
                continue
            for name in instruction.reads:
                if len({sample.run.machine.values.get(name) for sample in samples}) > 1:
                    return True
        return False


def _meets_foreign_object(run: Execution) -> bool:
    """Whether it has strayed into a stack object that only the other function has."""
    memory = run.machine.touched_memory
    return memory is not None and any(
        access.location < region.start + region.size and region.start < access.locations.stop
        for region in memory.addresses.foreign
        for access in memory.accesses
    )


def _values(plan: Plan) -> frozenset[tuple[Key, int]]:
    return frozenset((key, made.value) for key, made in plan.items())


def _as(made: Decision, pattern: int) -> Decision:
    """An open choice, made anew to come as near to a pattern as it can."""
    choice = made.choice
    assert choice.admit
    return Decision(choice, choice.admit(pattern & ones(choice.width)))


def _with_bit_set(bit: int, places: int) -> int:
    """The mask of the positions below 2**places whose number has this bit set."""
    period = ones(1 << bit) << (1 << bit)
    return period * (ones(1 << places) // ones(2 << bit))


def _has_progressed(base: _Attempt, attempt: _Attempt, goal: Difference) -> bool:
    """Whether most of a difference is gone. Less than that may be luck, and lead nowhere."""
    return 4 * attempt.distance([goal.key])[1] <= base.distance([goal.key])[1]


def _groups(attempt: _Attempt, keys: list[Key], size: int) -> Iterator[list[Key]]:
    """A site's lanes, in runs that are as long as a result of `size` bits."""
    count = max(size // attempt.met[keys[0]].choice.width, 1)
    return (keys[at : at + count] for at in range(0, len(keys), count)[:_MOST_SITES])


def _float_one(width: int) -> int:
    format = LLT(width).float_format
    return format.bias << format.fraction_bits if format else 1


# By width, what leaves the other operand of a sum, a product, a mask or a min as it is.
_NEUTRAL = (lambda width: 0, _float_one, lambda width: 1, ones, lambda width: ones(width - 1))


def _pieces(bits: int, size: int, attempt: _Attempt, keys: Sequence[Key]) -> list[int]:
    """A result cut into a piece for each of a site's lanes, which may have been extended."""
    width = attempt.met[keys[0]].choice.width
    stride = size // len(keys) if size % len(keys) == 0 else width
    return split(bits, max(stride, width), max(size // max(stride, width), 1))


def _shifted(start: _Attempt, keys: Sequence[Key], wrong: Difference | None) -> Iterator[Plan]:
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
