"""Makes the operands that must be quiet so, and leaves every other user the original bits."""

from __future__ import annotations

from collections.abc import Iterable

from analysis import Fact
from legalizer import reshape
from legalizer.llc.backend import Backend
from legalizer.llc.hazards import Hazards
from legalizer.moves import Lane
from legalizer.quieting.plan import Plan, Planner, escaping, is_literal, piece_size
from legalizer.quieting.positions import Positions, Use
from legalizer.report import Saving
from legalizer.site import Job, Site
from mir import Builder, FPClass, Instruction, Operand, Register


def quiet_operands(job: Job, backend: Backend) -> None:
    """Serves `job.wants_quiet`, in the order of the code and not of the requests."""
    if not job.wants_quiet:
        return
    users = [each for each in job.function.instructions() if each in job.wants_quiet]
    job.wants_quiet.clear()
    if users and not job.facts.env.canonicalize_quiets:
        raise Site(users[0], job).error("nothing quiets a signaling NaN with the IEEE bit off")
    for user in users:
        _replace_undef_operands(job, user)
    # Until their operands are quiet the users compute something else, and the facts say so. So
    # what counts is a look at the finished function, which seldom finds more to do.
    is_first = True
    while True:
        hazards, positions = Hazards(job.facts, backend.folds), Positions(job.function)
        demands = {use: hazards.at(use.user, use.register) for use in _float_uses(positions, users)}
        if is_first:
            _report(job, demands)
        if not any(demands.values()):
            return
        planner = Planner(hazards, positions, packs_halves=backend.packs_halves)
        plan = planner.plan(demands, through_moves=is_first)
        _Placer(job, hazards, plan, backend.packs_halves).place()
        is_first = False


def _float_uses(positions: Positions, users: Iterable[Instruction]) -> list[Use]:
    uses = (Use(user, position) for user in users for position in reshape.float_positions(user)[1])
    return [use for use in uses if positions.is_reached(use)]


def _replace_undef_operands(job: Job, user: Instruction) -> None:
    """An operand with the `undef` flag may be anything, whatever its register holds."""
    if user.undef_uses:
        builder, types = job.builder.before(user), job.function.types
        operands = [
            builder.fconstant(types[op.name], 0)
            if isinstance(op, Register) and "undef" in op.flags
            else op
            for op in reshape.operands_with(user, {})
        ]
        builder.update(user, operands=operands)


def _report(job: Job, demands: dict[Use, list[Lane]]) -> None:
    job.report.quiet_operands += len(demands)
    for (user, position), lanes in demands.items():
        register = user.uses[position]
        source = job.function.definitions[register]
        if not lanes and job.facts.fact(register).value is None:
            because = f"{register} ({source.operation}) is never a signaling NaN"
            if not job.facts.is_known_never_snan(register):
                because += " under the branches that lead here"
            job.report.savings.append(Saving(user.line, "a canonicalize", because))


class _Placer:
    def __init__(self, job: Job, hazards: Hazards, plan: Plan, packs_halves: bool) -> None:
        self._job, self._function, self._plan = job, job.function, plan
        self._packs_halves = packs_halves
        quiet_uses = plan.operands.union(*plan.uses.values())
        self._twinned = escaping(hazards, plan.carried, quiet_uses)
        self._literals = {
            register: _quiet_lanes(hazards, register)
            for register in plan.cuts
            if is_literal(hazards, register)
        }

    def place(self) -> None:
        function, builder, plan = self._function, self._job.builder, self._plan
        # Twins are named first and built last, since phis may go round in a cycle.
        twins = {
            name: builder.new_register(function.types[name])
            for move in dict.fromkeys(function.definitions[r] for r in plan.carried)
            for name in move.defs
            if name in self._twinned
        }
        quiet = {register: twins.get(register, register) for register in plan.carried}
        for register in plan.cuts:
            quiet[register] = self._quieted(register, quiet.get(register, register))

        substitutes: dict[Instruction, dict[int, str]] = {
            function.definitions[register]: {} for register in twins
        }
        for register, uses in plan.uses.items():
            for user, position in uses:
                if quiet[register] != register:
                    substitutes.setdefault(user, {})[position] = quiet[register]
        for user, names in substitutes.items():
            if user.defs and user.defs[0] in twins:
                self._twin(
                    user, [twins[name] for name in user.defs], reshape.operands_with(user, names)
                )
            else:
                builder.update(user, operands=reshape.operands_with(user, names))
        for register, existing in plan.existing.items():
            if plan.positions[register].before is not existing:
                builder.erase(existing)
        for register in self._literals:
            source = function.definitions[register]
            if source.form.is_plain and not source.uses and not function.users(register):
                builder.erase(source)

    def _twin(self, move: Instruction, results: list[str], operands: list[Operand]) -> None:
        # Under nsz the two could give different zeros, where the input had one value.
        builder, flags = self._job.builder, [flag for flag in move.flags if flag != "nsz"]
        builder.before(move).insert(move.operation, results, operands, flags=flags)
        if "nsz" in move.flags:
            builder.update(move, flags=flags)

    def _quieted(self, register: str, value: str) -> str:
        """`value` is the register itself, or its twin."""
        position, type = self._plan.positions[register], self._function.types[register]
        builder = position.builder()
        if register in self._literals:
            made = {
                b: builder.fconstant(type.element, bits=b)
                for b in dict.fromkeys(self._literals[register])
            }
            return reshape.join(builder, type, [made[bits] for bits in self._literals[register]])
        if existing := self._plan.existing.get(register):
            if position.before is not existing:
                builder.build("G_FCANONICALIZE", existing.defs[0], register)
            return existing.defs[0]
        size, wanted = piece_size(type, self._packs_halves), set(self._plan.cuts[register])
        if len(wanted) * size >= type.lanes:
            return self._canonicalize(builder, value)
        pieces = enumerate(reshape.pieces(builder, value, size))
        parts = [self._canonicalize(builder, p) if n in wanted else p for n, p in pieces]
        return reshape.join(builder, type, parts)

    def _canonicalize(self, builder: Builder, value: str) -> str:
        result = builder.build("G_FCANONICALIZE", self._function.types[value], value)
        self._job.report.inserted.append(result)
        return result


def _quiet_lanes(hazards: Hazards, register: str) -> list[int]:
    """A literal's bits. Undef repeats another lane, since llc's patterns and the instructions'
    constants are for splats. Failing that it becomes zero."""
    lanes = [_quiet_bits(hazards.moves.fact(lane)) for lane in hazards.moves.lanes(register)]
    filler = next((bits for bits in lanes if bits is not None), 0)
    return [filler if bits is None else bits for bits in lanes]


def _quiet_bits(fact: Fact) -> int | None:
    if fact.value is None or fact.format is None:
        return None
    return fact.value | fact.format.quiet_bit if fact.may_be(FPClass.SNAN) else fact.value
