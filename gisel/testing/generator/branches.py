"""Writes branches. Their arms, and the code after them, work on the values that were tested."""

from __future__ import annotations

import itertools

from gisel.testing.generator.conditions import Guard, Number, negated
from gisel.testing.generator.flow import STRUCTURED, Flow
from mir import S1, S8, S32, S64


def _arm(flow: Flow, subject: Number, guard: Guard) -> tuple[str, int]:
    """Starts a block. Gives a value for the phi that follows, and the block that it comes from."""
    outer = len(flow.at.scope)
    flow.listing.start_block()
    flow.use(guard)
    flow.fill()
    value = flow.updated(subject) if flow.draws.chance(40) else subject.register
    del flow.at.scope[outer:]
    return value, flow.listing.block


def _join(flow: Flow, incoming: list[tuple[str, int]], guard: Guard, mask: str = "") -> None:
    flow.listing.start_block()
    if mask:
        flow.listing.write(STRUCTURED.format("end.cf", mask))
    if flow.draws.chance(60):
        flow.use(guard)
    flow.merge(incoming)


def if_else(flow: Flow) -> None:
    """An if, perhaps with an else."""
    listing, draws, subject = flow.listing, flow.draws, flow.variable()
    guard = flow.guard(subject)
    head, has_else = listing.block, draws.chance(50)
    first = _arm(flow, subject, guard)
    second = _arm(flow, subject, guard) if has_else else (subject.register, head)
    _join(flow, [first, second], guard)
    targets = [head + 1, first[1] + 1]
    flow.branch(head, guard.condition, *(targets[::-1] if draws.chance(50) else targets))
    if has_else:
        flow.jump(first[1], listing.block)


def structured_if(flow: Flow) -> None:
    """The same on AMDGPU, where a wave passes through both arms, each with some of its lanes."""
    listing, draws, subject = flow.listing, flow.draws, flow.variable()
    guard = flow.guard(subject)

    def optional_arm(name: str, operand: str, otherwise: str) -> tuple[list[tuple[str, int]], str]:
        runs, mask = listing.register(S1), listing.register(flow.mask_type)
        results = f"{listing.definition(runs)}, {listing.definition(mask)}"
        listing.write(f"{results} = {STRUCTURED.format(name, operand)}")
        skips = negated(flow.at, runs) if draws.chance(60) else None
        head, arm = listing.block, _arm(flow, subject, guard)
        if skips:
            listing.write(f"G_BRCOND {skips}, %bb.{arm[1] + 1}", head)
            flow.jump(head, head + 1)
        else:
            flow.branch(head, runs, head + 1, arm[1] + 1)
        return [arm, (otherwise, head)], mask

    incoming, mask = optional_arm("if", guard.condition, subject.register)
    if draws.chance(50):
        listing.start_block()
        incoming, mask = optional_arm("else", mask, flow.merge(incoming))
    _join(flow, incoming, guard, mask)


def jump_table(flow: Flow) -> None:
    """A switch. Entries may share a case, or lead straight to the join, as the default does."""
    at, listing, draws = flow.at, flow.listing, flow.draws
    type, size = draws.pick((S32, S64, S8)), draws.between(2, 6)
    subject = Number(at.varying(type, False), False)
    offset = at.define(type, f"G_SUB {subject.register}, {at.constant(type, bits=draws.below(3))}")
    ways_past = []
    if draws.chance(30):
        offset = at.define(type, f"G_UREM {offset}, {at.constant(type, bits=size)}")
    else:
        last = at.constant(type, bits=size - 1)
        beyond = listing.define(S1, f"G_ICMP intpred(ugt), {offset}, {last}")
        ways_past.append(listing.block)
    index = offset if type is S64 else at.define(S64, f"G_ZEXT {offset}")
    guard = Guard(index, [subject, Number(offset, False), Number(index, False)], [])
    head = listing.start_block()
    starts, incoming = [], []
    for _ in range(2):
        starts.append(listing.block + 1)
        incoming.append(_arm(flow, subject, guard))
    join = listing.block + 1
    entries = [draws.pick((*starts, join)) for _ in range(size - 2)]
    for start in starts:
        entries.insert(draws.below(len(entries) + 1), start)
    table = listing.jump_table(entries)
    listing.write(f"successors: {', '.join(f'%bb.{n}' for n in dict.fromkeys(entries))}", head)
    address = listing.define(at.pointer_type(), f"G_JUMP_TABLE {table}", head)
    listing.write(f"G_BRJT {address}, {table}, {index}", head)
    for block in ways_past:
        flow.branch(block, beyond, join, head)
    flow.jump(incoming[0][1], join)
    if join in entries:
        ways_past.append(head)
    _join(flow, incoming + [(subject.register, block) for block in ways_past], guard)


def tangle(flow: Flow) -> None:
    """A row of blocks, each of which may jump to any other: shared arms, and loops of two entries.

    A count of the blocks that have run puts an end to the jumps backwards.
    """
    at, listing, draws = flow.at, flow.listing, flow.draws
    subject, count = flow.variable(), draws.between(2, 3)
    first, outer = listing.block + 1, len(at.scope)
    zero, one, most = (listing.define(S8, f"G_CONSTANT i8 {n}") for n in (0, 1, 5))
    phis = [
        [listing.register(type) for type in (at.types[subject.register], S8)] for _ in range(count)
    ]
    incoming: list[list[tuple[str, str, int]]] = [[] for _ in range(count + 1)]
    value, spent, opening = subject.register, zero, flow.guard(subject)
    for place in range(count + 1):  # of the next block in the row
        guard = opening
        if place:
            listing.start_block()
            own = Number(phis[place - 1][0], subject.is_float)
            at.scope.append(own.register)
            flow.use(opening)
            value = flow.updated(own) if draws.chance(50) else own.register
            spent = listing.define(S8, f"G_ADD {phis[place - 1][1]}, {one}")
            guard = flow.guard(draws.pick((subject, own._replace(register=value))))
        condition = guard.condition
        other = draws.pick([each for each in range(count + 1) if each != place])
        if other < place:
            has_fuel = listing.define(S1, f"G_ICMP intpred(ult), {spent}, {most}")
            condition = listing.define(S1, f"G_AND {condition}, {has_fuel}")
        flow.branch(listing.block, condition, first + other, first + place)
        for target in (other, place):
            incoming[target].append((value, spent, listing.block))
        del at.scope[outer:]
    for block, (variable, fuel), ways in zip(itertools.count(first), phis, incoming):
        flow.phi(variable, [(value, source) for value, _, source in ways], block)
        flow.phi(fuel, [(spent, source) for _, spent, source in ways], block)
    _join(flow, [(value, block) for value, _, block in incoming[count]], opening)
