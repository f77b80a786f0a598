"""Proves a floating-point rule class by class, in every environment at once.

The rule is run on every tuple of cells (see `cells`) in every environment. One solver question
then asks for operands and an environment in which the result escapes that table of claims. A second
asks for any claimed class that the interpreter found no witness for. What remains is the exact
relation from operand classes to result classes, against which the rule is checked on sets.
"""

from __future__ import annotations

import collections
import functools
import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence

import attrs
import z3

from analysis import Fact
from analysis.internal import holds
from gisel.prove.cells import cells, landmarks, magnitude_cells, name_of
from gisel.prove.environments import in_each, members, wider_masks
from gisel.prove.findings import describe
from gisel.prove.trial import Outcome, Trial
from gisel.smt.solver import Deadline, solve
from gisel.smt.step import Setting
from gisel.smt.terms import Term, all_of, any_of, from_bool, negation
from mir import Environment, FPClass

Cells = tuple[Fact, ...]  # one for each operand


@attrs.frozen
class _Witness:
    values: tuple[int, ...]
    outcome: Outcome
    environments: int  # a mask


class ClassProof:
    def __init__(self, trial: Trial, environments: Sequence[Environment]) -> None:
        self._environments = environments
        self._trials = [trial.under(env) for env in environments]
        slots = trial.operands
        from_integer = len(slots) == 1 and not slots[0].format
        self._cells = [
            magnitude_cells(s.width) if from_integer else cells(s, split_nans=len(slots) < 3)
            for s in slots
        ]
        self._setting = Setting(environments, trial.function.target)
        self._operands = [z3.BitVec(f"operand.{at}", slot.width) for at, slot in enumerate(slots)]
        self._results, self._defined = self._trials[0].encode(self._setting, self._operands)
        # A median rounds nothing, so the two ends of each class show all that it can do.
        self._only_chooses = "med3" in trial.form.operation.lower()
        self._result = self._trials[0].results[0]
        self._is_in = functools.cache(lambda at, cell: holds(cell, self._operands[at]))
        self._among = functools.cache(self._setting.among)
        self._witnesses: dict[Cells, dict[Fact, list[_Witness]]] = collections.defaultdict(dict)
        # For each tuple of cells, what the rule claims, and in which environments.
        self._claims: dict[Cells, dict[tuple[Fact, ...], int]] = collections.defaultdict(dict)
        self._views: list[int] = []  # masks of environments that look alike to the rule

    @property
    def is_exact(self) -> bool:
        """Whether the SMT semantics models the operation fully, so that anything can be proved."""
        return not self._setting.stand_ins

    @property
    def has_classes(self) -> bool:
        """Whether the result is a float or a truth value, where optimality has a meaning."""
        return bool(self._result.format) or self._result.width == 1

    def prove_sound(self, deadline: Deadline) -> None:
        """Raises UnsoundError or UndecidedError unless it succeeds."""
        tuples = list(itertools.product(*self._cells))

        def tabulate(env: Environment) -> list[tuple[Fact, ...]]:
            return [*map(self._trials[0].under(env).claims, tuples)]

        for mask, table in in_each(self._environments, tabulate):
            self._views.append(mask)
            for operands, claims in zip(tuples, table, strict=True):
                self._claims[operands][claims] = self._claims[operands].get(claims, 0) | mask

        cases = collections.defaultdict(list)
        for operands, claimed in self._claims.items():
            for claims, mask in claimed.items():
                cases[claims].append((operands, mask))
        escapes = (
            all_of(self._escapes(claims), self._any(where)) for claims, where in cases.items()
        )
        if found := self._example(any_of(*escapes), deadline.restarted()):
            index, values, outcome = found
            trial, operands = self._trials[index], self._cells_of(values)
            trial.judge(operands, values, trial.outcomes(values, hints=outcome))
            # The interpreter tries only some of the wide choices, so the solver's word counts too.
            trial.judge(operands, values, [outcome])
            raise AssertionError(f"the solver's example contradicts nothing: {found}")

    def misses(self, deadline: Deadline) -> list[str]:
        """The classes that the rule allows but that cannot occur."""
        wider = wider_masks(self._environments)
        for operands in self._claims:
            places = [landmarks(cell)[: 2 if self._only_chooses else None] for cell in operands]
            self._search(operands, list(itertools.product(*places)), wider)
        while True:
            wanted = collections.defaultdict(list)
            for operands in self._claims:
                for cell, mask in self._unwitnessed(operands).items():
                    wanted[cell].append((operands, mask))
            result = self._results[0]
            reached = any_of(
                *(all_of(holds(c, result.bits), self._any(w)) for c, w in wanted.items())
            )
            found = self._example(all_of(negation(result.poison), reached), deadline.restarted())
            if not found:
                return list(dict.fromkeys(self._describe_misses()))
            index, values, outcome = found
            operands = self._cells_of(values)
            self._record(operands, values, [outcome], wider[index])
            # What is new here is likely to be new for the mirrored and negated operands too.
            for near in self._mirrors(values):
                self._search(self._cells_of(near), [near], wider)

    def check_sets(self, budget: int) -> bool:
        """Checks the rule on sets of classes against the relation that `misses` made exact.

        Returns whether the budget was enough for every set in every environment.
        """
        options = [_unions(tuple(own)) for own in self._cells]
        complete = math.prod(map(len, options)) * len(self._views) <= budget
        if complete:
            cases: Iterable[tuple[int, Cells]] = itertools.product(
                self._views, itertools.product(*options)
            )
        else:
            cases = self._random_sets(options, budget)
        for view, facts in cases:
            (claim, *_) = self._trials[view.bit_length() - 1].claims(facts)
            excluded = _outside(claim, cells(self._result))
            parts = [
                _inside(fact, tuple(own)) for fact, own in zip(facts, self._cells, strict=True)
            ]
            for operands in itertools.product(*parts) if excluded else ():
                for cell in excluded & self._witnesses[operands].keys():
                    self._refute(facts, self._witnesses[operands][cell], view)
        return complete

    def _random_sets(
        self, options: Sequence[Sequence[Fact]], budget: int
    ) -> Iterator[tuple[int, Cells]]:
        chance = random.Random(0)
        for turn in range(budget):
            # One operand goes through its sets in turn. The others favour the small sets, which
            # come first, since a rule says little of large ones.
            facts = [own[int(len(own) * chance.random() ** 3)] for own in options]
            step, at = divmod(turn, len(options))
            facts[at] = options[at][step % len(options[at])]
            yield chance.choice(self._views), tuple(facts)

    def _refute(self, facts: Cells, witnesses: Iterable[_Witness], view: int) -> None:
        for witness in witnesses:
            if shared := witness.environments & view:
                self._trials[members(shared)[0]].judge(facts, witness.values, [witness.outcome])

    def _search(
        self, operands: Cells, candidates: list[tuple[int, ...]], wider: Sequence[int]
    ) -> None:
        """Looks for witnesses with the interpreter, in as few environments as will do."""
        tried = 0
        while (
            pending := functools.reduce(int.__or__, self._unwitnessed(operands).values(), 0)
            & ~tried
        ):
            index = (pending & -pending).bit_length() - 1
            for values in self._with_cancellations(candidates, operands, self._trials[index]):
                self._record(operands, values, self._trials[index].outcomes(values), wider[index])
                if not any(mask >> index & 1 for mask in self._unwitnessed(operands).values()):
                    break
            tried |= 1 << index
            useful = {w.values: None for own in self._witnesses[operands].values() for w in own}
            candidates = list(useful | {candidates[0]: None})

    def _with_cancellations(
        self, candidates: Sequence[tuple[int, ...]], operands: Cells, trial: Trial
    ) -> Iterator[tuple[int, ...]]:
        """The candidates; then, for a multiply-add, those whose addend nearly cancels."""
        yield from candidates
        if self._only_chooses:
            return
        for factors in dict.fromkeys(values[:2] for values in candidates if len(values) == 3):
            for product, *_ in trial.outcomes((*factors, 0))[-1:]:
                addends = ((product or 0) + step ^ operands[2].bits.sign_bit for step in (0, 1, -1))
                yield from (
                    (*factors, bits) for bits in addends if bits > 0 and bits in operands[2]
                )

    def _record(
        self, operands: Cells, values: tuple[int, ...], outcomes: Iterable[Outcome], mask: int
    ) -> None:
        for outcome in outcomes:
            if outcome[0] is not None:
                cell = next(cell for cell in cells(self._result) if outcome[0] in cell)
                if mask & ~self._witnessed(operands, cell):
                    witness = _Witness(values, outcome, mask)
                    self._witnesses[operands].setdefault(cell, []).append(witness)

    def _witnessed(self, operands: Cells, cell: Fact) -> int:
        witnesses = self._witnesses[operands].get(cell, ())
        return functools.reduce(int.__or__, (witness.environments for witness in witnesses), 0)

    def _unwitnessed(self, operands: Cells) -> dict[Fact, int]:
        """The cells that the rule allows, each with the environments that lack a witness."""
        allowed: dict[Fact, int] = collections.defaultdict(int)
        for (claim, *_), mask in self._claims[operands].items():
            for cell in _inside(claim, cells(self._result)):
                allowed[cell] |= mask
        lacking = {cell: mask & ~self._witnessed(operands, cell) for cell, mask in allowed.items()}
        return {cell: mask for cell, mask in lacking.items() if mask}

    def _describe_misses(self) -> Iterator[str]:
        for operands in self._claims:
            for cell, mask in self._unwitnessed(operands).items():
                for twin in cells(self._result):  # a NaN's sign is no part of its class
                    if twin.format and twin.classes == cell.classes:
                        mask &= ~self._witnessed(operands, twin)
                if mask:
                    form = describe(self._trials[members(mask)[0]].form)
                    given = ", ".join(map(name_of, operands))
                    yield f"{form}: ({given}) never gives {name_of(cell)}"

    def _mirrors(self, values: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        signs = [(0, own[0].bits.sign_bit) for own in self._cells]
        swaps = len(values) > 1 and self._cells[0] == self._cells[1]
        orders = [values, *[(*values[1::-1], *values[2:])] * swaps]
        for order, flips in itertools.product(orders, itertools.product(*signs)):
            yield tuple(bits ^ flip for bits, flip in zip(order, flips, strict=True))

    def _cells_of(self, values: Sequence[int]) -> Cells:
        pairs = zip(values, self._cells, strict=True)
        return tuple(next(cell for cell in own if bits in cell) for bits, own in pairs)

    def _any(self, cases: Iterable[tuple[Cells, int]]) -> Term:
        """That the operands and the environment are among these."""
        return any_of(
            *(
                all_of(self._among(mask), *itertools.starmap(self._is_in, enumerate(operands)))
                for operands, mask in cases
            )
        )

    def _escapes(self, claims: Sequence[Fact]) -> Term:
        ways = []
        for claim, (bits, poison) in zip(claims, self._results, strict=True):
            ways.append(all_of(negation(poison), negation(holds(claim, bits))))
            ways += [] if claim.may_be_poison else [poison]
        return any_of(*ways)

    def _example(
        self, condition: Term, deadline: Deadline
    ) -> tuple[int, tuple[int, ...], Outcome] | None:
        """An environment's index, operands and an outcome that meet the condition."""
        which, count = self._setting.which, len(self._operands)
        lanes = [term for bits, poison in self._results for term in (bits, from_bool(poison))]
        formula = all_of(condition, self._defined, z3.ULT(which, len(self._environments)))
        found = solve(formula, [which, *self._operands, *lanes], deadline)
        if found is None:
            return None
        pairs = zip(found[count + 1 :: 2], found[count + 2 :: 2], strict=True)
        return (
            found[0],
            tuple(found[1 : count + 1]),
            tuple(None if bad else bits for bits, bad in pairs),
        )


@functools.lru_cache(4096)
def _inside(fact: Fact, own: Cells) -> Cells:
    """The cells that share a value with the fact."""
    return tuple(cell for cell in own if not cell.meet(fact).is_bottom)


def _outside(fact: Fact, own: Cells) -> set[Fact]:
    return set(own).difference(_inside(fact, own))


@functools.cache
def _unions(own: Cells) -> Cells:
    """Every set of classes, the small ones first; for an integer, the cells and their union."""
    if format := own[0].format:
        masks = sorted(range(1, FPClass.ALL.value + 1), key=int.bit_count)
        return tuple(Fact.of_classes(format, mask) for mask in masks)
    return (*own, functools.reduce(Fact.join, own))
