"""Makes BEFORE choose as AFTER does, one instruction at a time.

Where both do the same thing to the same terms, they share their choice variables. Elsewhere a
value of AFTER is found that the instruction is proved to allow, and takes its place. So a small
lowering costs a small question, and the two functions stay the same terms from there on.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import random
from collections.abc import Sequence

import z3

from gisel.smt import terms
from gisel.smt.encoder import Encoder
from gisel.smt.quantifiers import fails_for_every_choice
from gisel.smt.solver import Deadline, UndecidedError, for_z3
from gisel.smt.state import INITIAL_MEMORY
from gisel.smt.step import Choices, Lane
from gisel.smt.terms import Term, all_of, any_of, constant, differ, negation

_SAMPLES = 6
_CANDIDATES = 4


def strays(expected: Lane, actual: Lane) -> Term:
    """Whether a lane fails to refine another: poison may become anything."""
    poisoned = terms.FALSE if actual.poison.eq(expected.poison) else actual.poison
    return all_of(negation(expected.poison), any_of(poisoned, differ(expected.bits, actual.bits)))


class Follower:
    def __init__(self, target: Encoder, deadline: Deadline) -> None:
        self._target, self._deadline = target, deadline
        self.choices = Choices(sites=target.setting.choices.sites)
        self._lanes = {
            lane.bits.get_id(): lane for value in target.values.values() for lane in value
        }
        self._closed = {choice.get_id() for choice in target.setting.choices.made}

    def still_open(self, choices: Sequence[Term]) -> list[Term]:
        """Those of BEFORE's choices that AFTER has not made for it."""
        return [choice for choice in choices if choice.get_id() not in self._closed]

    def settle(
        self, register: str, index: int, lane: Lane, made: list[Term], matters: Term
    ) -> Lane:
        if lane.bits.get_id() in self._lanes or z3.is_bv_value(lane.bits):
            return lane
        choices, inputs = self.still_open(made), self._target.inputs
        earlier = self.still_open(self.choices.made[: len(self.choices.made) - len(made)])
        given = [
            *inputs.terms,
            *inputs.variables.values(),
            *self._target.setting.choices.made,
            *earlier,
        ]
        for candidate in self._candidates(register, index, lane):
            fails = all_of(inputs.valid, matters, strays(lane, candidate))
            with contextlib.suppress(UndecidedError):
                deadline = self._deadline.share(0.25)
                if (
                    fails_for_every_choice(fails, choices, given, [candidate.bits], deadline)
                    is None
                ):
                    # If the first choices give poison, take them; if not, those that match.
                    firsts = [(choice, constant(0, choice.size())) for choice in choices]
                    return Lane(candidate.bits, z3.substitute(lane.poison, *firsts))
        return lane

    def _candidates(self, register: str, index: int, lane: Lane) -> list[Lane]:
        """AFTER's lanes that agree with this one on some ordinary inputs, its namesake first."""
        (signature,) = self._signatures([lane.bits])
        namesake = {
            twin.bits.get_id() for twin in self._target.values.get(register, [])[index:][:1]
        }
        alike = self._by_signature.get(signature, [])
        return sorted(alike, key=lambda other: other.bits.get_id() not in namesake)[:_CANDIDATES]

    @functools.cached_property
    def _by_signature(self) -> dict[tuple[int, ...], list[Lane]]:
        lanes, groups = list(self._lanes.values()), collections.defaultdict(list)
        for lane, signature in zip(
            lanes, self._signatures([lane.bits for lane in lanes]), strict=True
        ):
            groups[signature].append(lane)
        return groups

    def _signatures(self, values: Sequence[Term]) -> list[tuple[int, ...]]:
        """The width of each term, and what it comes to in each sample."""
        if not values:
            return []
        together, samples = for_z3(terms.concatenate(values)), []
        for seed in range(_SAMPLES):
            chance = random.Random(seed)
            # Any two or more of these bytes make a normal number of moderate size.
            mixed = terms.field(z3.Var(0, INITIAL_MEMORY.domain(0)), 0, 32) * (
                chance.getrandbits(32) | 1
            )
            filled = z3.substitute_funs(
                together, (INITIAL_MEMORY, terms.field(mixed, 24, 8) & 0x87 | 0x40)
            )
            words = [
                (variable, constant(chance.getrandbits(32) & 0x83FF83FF | 0x40004000, 32))
                for variable in self._target.inputs.variables.values()
            ]
            result = z3.Model().eval(z3.substitute(filled, *words), model_completion=True)
            samples.append(int(result.as_binary_string(), 2) if z3.is_bv_value(result) else 0)
        signatures, low = [], 0
        for size in (value.size() for value in values):
            signatures.append((size, *(sample >> low & (1 << size) - 1 for sample in samples)))
            low += size
        return signatures
