"""Memory as terms: unknown bytes under a chain of stores, laid out as the interpreter has them."""

from __future__ import annotations

import functools
from collections.abc import Iterator

import attrs
import z3

from gisel.smt import terms
from gisel.smt.dataflow.accesses import Access, Space
from gisel.smt.dataflow.nodes import Ranges
from gisel.smt.semantics.moves import select_lane
from gisel.smt.step import Lane, UnencodableError
from gisel.smt.terms import FALSE, TRUE, Term, all_of, any_of, differ, field, negation, resize

_LOCATION = 72  # an address, below the number of its address space if that is a memory of its own
_MOST_BYTES = 512  # every access is compared with every store before it

INITIAL = "memory"


@attrs.frozen(eq=False, slots=False)
class Address:
    space: Space
    base: Term
    offset: int
    is_chosen: bool  # whether it depends on a choice of BEFORE's

    @functools.cached_property
    def location(self) -> Term:
        pointer = self.base + self.offset if self.offset else self.base
        pointer = resize(resize(pointer, 64), _LOCATION)
        if self.space.own is not None:
            return pointer | self.space.own << 64
        location = pointer = pointer | self.space.high_bits if self.space.high_bits else pointer
        for inner, start in self.space.apertures:
            within = resize(field(pointer, 0, 32), _LOCATION) | inner << 64
            location = terms.select(field(pointer, 32, 32) == start >> 32, within, location)
        return location

    def is_same(self, other: Address) -> Term:
        if self.space == other.space and self.base.eq(other.base):
            return FALSE if (self.offset - other.offset) % (1 << self.base.size()) else TRUE
        if None not in (self.space.own, other.space.own) and self.space != other.space:
            return FALSE
        return self.location == other.location

    def is_in(self, ranges: Ranges) -> Term:
        return any_of(*(z3.ULT(self.location - start, size) for start, size in ranges))

    def bytes(self, count: int) -> list[Address]:
        """Of a lane that starts here, from its least significant byte up."""
        places = [attrs.evolve(self, offset=self.offset + at) for at in range(count)]
        return places[::-1] if self.space.is_big_endian else places


class World:
    """Functions from locations that nothing determines, and where they have been asked."""

    def __init__(self) -> None:
        self.asked: dict[int, Term] = {}  # at locations that depend on no choice
        self.initial: list[tuple[Term, Term]] = []  # those locations and bytes of the first memory

    def ask(self, name: str, width: int, address: Address) -> Term:
        answer = function(name, width)(address.location)
        if not address.is_chosen and answer.get_id() not in self.asked:
            self.asked[answer.get_id()] = answer
            if name == INITIAL:
                self.initial.append((address.location, answer))
        return answer

    def faults(self, access: Access, start: Address, scratch: Ranges, *, is_source: bool) -> Term:
        """Whether an access is undefined. The solver says which bytes exist, and how."""
        # A store that is not in BEFORE between the same two events could race with another thread.
        needs = ["readable"] if access.period is None else ["readable", f"writable.{access.period}"]
        needs += access.promises
        places = [attrs.evolve(start, offset=at) for at in range(access.size)]
        allowed = [all_of(*(self.ask(need, 1, place) == 1 for need in needs)) for place in places]
        is_added = [place.is_in(scratch) for place in places]
        if is_source:
            is_fine = all_of(*allowed, *map(negation, is_added))
        else:  # one byte of an aligned block is enough for a load
            block = access.alignment if access.period is None else 1
            owned = [any_of(*pair) for pair in zip(allowed, is_added, strict=True)]
            blocks = (owned[at : at + block] for at in range(0, access.size, block))
            is_fine = all_of(*(any_of(*each) for each in blocks))
        # No object reaches the last aligned block of memory, so that a load can be widened.
        reach = access.size + -access.size % access.alignment if is_source else access.size - 1
        wraps = z3.ULT(start.base + reach, start.base)
        return any_of(negation(is_fine), wraps, start.base & (access.alignment - 1) != 0)


def function(name: str, width: int) -> Term:
    return z3.Function(name, z3.BitVecSort(_LOCATION), z3.BitVecSort(width))


@attrs.frozen(eq=False)
class Memory:
    name: str  # of its contents before the stores
    stores: tuple[tuple[Term, Address, Lane], ...] = ()  # each byte, with its guard

    def load(self, world: World, address: Address) -> Lane:
        if self.name == INITIAL:
            byte = Lane(world.ask(INITIAL, 8, address))
        else:
            both = world.ask(self.name, 9, address)
            byte = Lane(field(both, 0, 8), terms.bit(both, 8))
        for guard, place, stored in self.stores:
            byte = select_lane(all_of(guard, place.is_same(address)), stored, byte)
        return byte

    def with_stores(self, stores: Iterator[tuple[Term, Address, Lane]]) -> Memory:
        memory = Memory(self.name, (*self.stores, *stores))
        if len(memory.stores) > _MOST_BYTES:
            raise UnencodableError(f"more than {_MOST_BYTES} bytes of stores")
        return memory

    def strays_from(self, expected: Memory, world: World, hidden: Ranges) -> Term:
        """Whether some byte that is not hidden fails to refine that of the other memory."""
        if self.name != expected.name:
            return TRUE
        some_store_differs = TRUE
        if len(self.stores) == len(expected.stores):
            some_store_differs = any_of(
                *(
                    any_of(differ(g, h), all_of(g, any_of(negation(p.is_same(q)), strays(a, b))))
                    for (g, p, a), (h, q, b) in zip(expected.stores, self.stores, strict=True)
                )
            )
        if some_store_differs.eq(FALSE):
            return FALSE
        places = {
            (place.space, place.base.get_id(), place.offset): place
            for _, place, _ in self.stores + expected.stores
        }
        differences = (
            all_of(
                negation(at.is_in(hidden)), strays(expected.load(world, at), self.load(world, at))
            )
            for at in places.values()
        )
        # The first condition follows from the second, but is much easier to refute.
        return all_of(some_store_differs, any_of(*differences))


def strays(expected: Lane, actual: Lane) -> Term:
    """Whether a lane fails to refine another: poison may become anything."""
    poisoned = FALSE if actual.poison.eq(expected.poison) else actual.poison
    return all_of(negation(expected.poison), any_of(poisoned, differ(expected.bits, actual.bits)))
