"""Branches that the facts decide, for all who come to them or for each way in."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from analysis.internal import two_way_branch
from legalizer.combiner.match import Combine, Match
from legalizer.combines.decided import decided_outcome
from mir import Block, Builder, Constant, Function, Instruction, Op
from mir.internal import LANE_TESTS, rewriting

_IF, _ELSE, _END = (f"llvm.amdgcn.{name}" for name in ("if", "else", "end.cf"))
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


def _reserve(site: Match, blocks: Collection[Block]) -> bool:
    """Whether the ways out of these blocks may be changed. One combine a round can do that."""
    reserved = site.once_a_round(_none_reserved)
    if not site.once_a_round(rewriting.can_edit_flow) or not reserved.isdisjoint(blocks):
        return False
    reserved.update(blocks)
    return True


def _none_reserved(function: Function) -> set[Block]:
    return set()


@Combine.on(Op("G_BRCOND"))
def decided_branch(site: Match) -> None:
    ways = _ways(site.instruction)
    source = site.function.definition(ways.condition) if ways else None
    if ways is None or source is None or source.operation in LANE_TESTS:
        return
    outcome = decided_outcome(site, ways.condition)
    block = site.instruction.block
    if outcome is not None and _reserve(site, [block]):
        target = ways.taken(outcome)
        site.afterwards(lambda: rewriting.jump(site.builder, block, target))


@Combine.on(Op(_IF, "condition"))
def decided_divergent_branch(site: Match, condition: str) -> None:
    """All lanes go one way, so none is parked and woken again."""
    outcome = decided_outcome(site, condition)
    if outcome is None or (region := _region(site.instruction)) is None:
        return
    jumps = []
    for opening, is_entered in zip(region[:-1], (outcome, not outcome), strict=False):
        branch = opening.block.first_terminator
        ways = _ways(branch) if branch and branch.opcode == "G_BRCOND" else None
        if ways is None or ways.condition != opening.defs[0]:
            return
        jumps.append((opening.block, ways.taken(is_entered)))
    if not _reserve(site, [block for block, _ in jumps]):
        return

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
    threads = _threads(site.instruction)
    bypass = _Bypass(site.instruction, threads) if threads else None
    if bypass and bypass.needs_no_phi() and _reserve(site, [site.instruction.block, *bypass.ways]):
        site.afterwards(lambda: bypass.make(site.builder))


def _threads(branch: Instruction) -> dict[Block, Block] | None:
    """Where each predecessor can go instead."""
    block, function, ways = branch.block, branch.block.function, _ways(branch)
    flag = function.definition(ways.condition) if ways else None
    if ways is None or flag is None or not flag.is_phi or flag.block is not block:
        return None
    outcomes = {rewriting.constant_bits(function, v): number for v, number in flag.incoming}
    if len(flag.uses) != 2 or set(outcomes) != {0, 1}:
        return None
    threads = {function.block(number): ways.taken(bool(each)) for each, number in outcomes.items()}
    return threads if all(_can_go(source, block, to) for source, to in threads.items()) else None


def _can_go(source: Block, block: Block, target: Block) -> bool:
    is_simple = all(each.opcode in ("G_BR", "G_BRCOND") for each in source if each.form.targets)
    dominates = block.function.dominators.dominates
    is_loop = dominates(block.number, source.number) or dominates(target.number, block.number)
    return is_simple and not is_loop and target not in source.successors


class _Bypass:
    """The edits of a round only take paths away, so what dominated before them still does."""

    def __init__(self, branch: Instruction, ways: dict[Block, Block]) -> None:
        self._branch, self._block, self.ways = branch, branch.block, ways
        self._function = branch.block.function
        self._dominates = self._function.dominators.dominates
        self._sole_sources = {to: source for source, to in ways.items() if len(to.predecessors) < 2}

    def needs_no_phi(self) -> bool:
        return all(map(self._can_be_skipped, self._block))

    def _can_be_skipped(self, each: Instruction) -> bool:
        function = self._function
        users = [user for name in each.defs for user in rewriting.readers(function, name)]
        if each.is_phi:
            is_plain = len({*map(function.bank, each.virtuals)}) == 1 and each.form.is_whole
            return is_plain and all(self._reads_on_one_way(user, each) for user in users)
        is_of_the_test = each.opcode == "G_CONSTANT" or each.defs == self._branch.uses
        is_local = all(user.block is self._block for user in users)
        return bool(each.form.targets or is_of_the_test) and is_local

    def _reads_on_one_way(self, user: Instruction, phi: Instruction) -> bool:
        places = (
            [n for value, n in user.incoming if value in phi.defs]
            if user.is_phi
            else [user.block.number]
        )
        return all(n == self._block.number or self._source_for(n) for n in places)

    def _source_for(self, place: int) -> Block | None:
        """The way by which the block must have been entered, for control to come to this one."""
        ways = self._sole_sources.items()
        return next((source for to, source in ways if self._dominates(to.number, place)), None)

    def make(self, builder: Builder) -> None:
        """Leaves the block unreachable, unless this round has put new code into it."""
        if not self.needs_no_phi():
            return
        block, function = self._block, self._function
        values = {phi.defs[0]: {n: v for v, n in phi.incoming} for phi in rewriting.phis(block)}
        sources = {target: source for source, target in self.ways.items()}

        def on_the_way(value: str, source: Block | None) -> str:
            return values[value][source.number] if source and value in values else value

        users = [user for name in values for user in function.users(name)]
        users += [phi for each in sources for phi in rewriting.phis(each)]
        for user in dict.fromkeys(each for each in users if each.block is not block):
            if user.is_phi:
                incoming = [
                    (on_the_way(v, sources[user.block]), sources[user.block].number)
                    if n == block.number
                    else (on_the_way(v, self._source_for(n)), n)
                    for v, n in user.incoming
                ]
                rewriting.set_incoming(builder, user, incoming)
            else:
                source = self._source_for(user.block.number)
                for name in values.keys() & user.reads:
                    builder.replace_uses(name, on_the_way(name, source), [user])
        for source, target in self.ways.items():
            rewriting.redirect(builder, source, block, target)


BRANCHES = (decided_branch, decided_divergent_branch, branch_decided_by_the_way_in)
