"""Branches that the facts decide, for all who come to them or for each way in."""

from __future__ import annotations

import functools
from typing import NamedTuple

from analysis.internal import two_way_branch
from legalizer.combiner.match import Combine, Match
from legalizer.combines.decided import decided_outcome
from mir import Block, Builder, Constant, Instruction, Op
from mir.internal import rewriting

_IF, _ELSE, _END = (f"llvm.amdgcn.{name}" for name in ("if", "else", "end.cf"))
_STRUCTURED = (_IF, _ELSE, "llvm.amdgcn.loop")
_NOT = Op("G_XOR", "condition", Constant(-1))


class _Ways(NamedTuple):
    condition: str  # behind any `not`
    if_true: Block
    if_false: Block

    def taken(self, outcome: bool) -> Block:
        return self.if_true if outcome else self.if_false


def _ways(branch: Instruction) -> _Ways | None:
    function, found = branch.block.function, two_way_branch(branch.block)
    if found is None or found[0] is not branch:
        return None
    source = function.definition(branch.uses[0])
    is_one_bit = function.types[branch.uses[0]].width == 1
    negated = next(_NOT.matches(source), None) if source and is_one_bit else None
    _, taken, other = found
    if negated:
        return _Ways(negated["condition"], other, taken)
    return _Ways(branch.uses[0], taken, other)


@Combine.on(Op("G_BRCOND"))
def decided_branch(site: Match) -> None:
    ways = _ways(site.instruction)
    source = site.function.definition(ways.condition) if ways else None
    if ways is None or source is None or source.operation in _STRUCTURED:
        return
    outcome = decided_outcome(site, ways.condition)
    if outcome is not None and rewriting.can_edit_flow(site.function):
        block, target = site.instruction.block, ways.taken(outcome)
        site.afterwards(lambda: rewriting.jump(site.builder, block, target))


@Combine.on(Op(_IF, "condition"))
def decided_divergent_branch(site: Match, condition: str) -> None:
    """All lanes go one way, so none is parked and woken again."""
    outcome = decided_outcome(site, condition)
    region = None if outcome is None else _region(site.instruction)
    if region is None or not rewriting.can_edit_flow(site.function):
        return
    jumps = []
    for opening, is_entered in zip(region[:-1], (outcome, not outcome), strict=False):
        branch = opening.block.first_terminator
        ways = _ways(branch) if branch and branch.opcode == "G_BRCOND" else None
        if ways is None or ways.condition != opening.defs[0]:
            return
        jumps.append((opening.block, ways.taken(is_entered)))

    def straighten() -> None:
        for block, target in jumps:
            rewriting.jump(site.builder, block, target)
        for each in region:
            for result in each.defs[:1]:
                for negation in site.function.users(result):
                    site.builder.erase(negation)
            site.builder.erase(each)

    site.afterwards(straighten)


def _region(opening: Instruction) -> list[Instruction] | None:
    """An `if`, its `else` if it has one, and their `end.cf`. Each hands its mask to the next."""
    region = [opening]
    while region[-1].operation != _END:
        users = opening.block.function.users(region[-1].defs[-1])
        if len(users) != 1 or users[0].operation not in (_ELSE, _END) or len(region) > 2:
            return None
        region += users
    return region


@Combine.on(Op("G_BRCOND"))
def branch_decided_by_the_way_in(site: Match) -> None:
    """Each way into a block that only tests a flag goes straight to where the flag sends it.

    llc makes such blocks when it structures an `if` and `else`, also where all lanes agree.
    """
    if _threads(site.instruction) and rewriting.can_edit_flow(site.function):
        site.afterwards(functools.partial(_thread, site.builder, site.instruction))


def _threads(branch: Instruction) -> dict[Block, Block] | None:
    """Where each predecessor can go instead. No new phi may be needed."""
    block, function = branch.block, branch.block.function
    ways = _ways(branch) if branch.is_linked else None
    flag = function.definition(ways.condition) if ways else None
    if ways is None or flag is None or not flag.is_phi or flag.block is not block:
        return None
    outcomes = {rewriting.constant_bits(function, v): number for v, number in flag.incoming}
    if len(flag.uses) != 2 or set(outcomes) != {0, 1}:
        return None
    threads = {function.block(number): ways.taken(bool(each)) for each, number in outcomes.items()}
    if any(not _can_go(source, block, target) for source, target in threads.items()):
        return None
    for each in block:
        if each.is_phi:
            if len({*map(function.bank, each.virtuals)}) > 1 or not each.form.is_whole:
                return None
            if not all(_way_to(user, each, threads) for user in function.users(each.defs[0])):
                return None
        elif not (
            each.form.targets or each.opcode == "G_CONSTANT" or each.defs == branch.uses
        ) or any(user.block is not block for name in each.defs for user in function.users(name)):
            return None
    return threads


def _can_go(source: Block, block: Block, target: Block) -> bool:
    is_simple = all(each.opcode in ("G_BR", "G_BRCOND") for each in source if each.form.targets)
    dominates = block.function.dominators.dominates
    is_loop = dominates(block.number, source.number) or dominates(target.number, block.number)
    return is_simple and not is_loop and target not in source.successors


def _way_to(user: Instruction, phi: Instruction, threads: dict[Block, Block]) -> bool:
    """Whether each of the user's reads of the phi lies on just one of the two ways."""
    places = (
        [n for value, n in user.incoming if value in phi.defs]
        if user.is_phi
        else [user.block.number]
    )
    return all(n == phi.block.number or _source_for(phi.block, n, threads) for n in places)


def _source_for(block: Block, place: int, threads: dict[Block, Block]) -> Block | None:
    dominates = block.function.dominators.dominates
    for source, target in threads.items():
        if target.predecessors == [block] and dominates(target.number, place):
            return source
    return None


def _thread(builder: Builder, branch: Instruction) -> None:
    """Looks again, since an earlier edit of this round may have changed the blocks."""
    block, function, threads = branch.block, builder.function, _threads(branch)
    if threads is None:
        return
    values = {phi.defs[0]: {n: v for v, n in phi.incoming} for phi in rewriting.phis(block)}
    sources = {target: source for source, target in threads.items()}

    def on_the_way(value: str, source: Block | None) -> str:
        return values[value][source.number] if source and value in values else value

    users = [user for name in values for user in function.users(name) if user.block is not block]
    for user in dict.fromkeys(users + [phi for each in sources for phi in rewriting.phis(each)]):
        if user.is_phi:
            incoming = [
                (on_the_way(v, sources[user.block]), sources[user.block].number)
                if n == block.number
                else (on_the_way(v, _source_for(block, n, threads)), n)
                for v, n in user.incoming
            ]
            rewriting.set_incoming(builder, user, incoming)
        else:
            source = _source_for(block, user.block.number, threads)
            for name in values.keys() & user.reads:
                builder.replace_uses(name, on_the_way(name, source), [user])
    for source, target in threads.items():
        rewriting.redirect(builder, source, block, target)
    builder.erase_blocks([block])


BRANCHES = (decided_branch, decided_divergent_branch, branch_decided_by_the_way_in)
