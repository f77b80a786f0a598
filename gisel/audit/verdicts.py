"""Decides what the facts can, and sends the rest to the search for a witness."""

from __future__ import annotations

import enum
from collections.abc import Callable, Collection, Iterator

import attrs

import legalizer
from analysis import Fact, Facts
from analysis.internal import is_canonical
from gisel.audit.goals import Goal, Witness
from gisel.audit.witness import Search
from mir import Environment, FPClass, Function, Instruction, Module

_NEEDS_QUIET_OPERANDS = ("G_FMINNUM_IEEE", "G_FMAXNUM_IEEE")
_ARM_FOR_A_NAN = {"floatpred(uno)": 1, "floatpred(ord)": 2}
_TAKING_APART = ("COPY", "G_BITCAST", "G_UNMERGE_VALUES", "G_EXTRACT_VECTOR_ELT")


class Verdict(enum.Enum):
    NEEDED = "needed"
    NEEDLESS = "needless"
    UNKNOWN = "unknown"


@attrs.frozen
class Canonicalize:
    instruction: Instruction
    verdict: Verdict
    reason: str = ""
    witness: Witness | None = None  # makes the operand an sNaN
    flushes: Witness | None = None  # makes it a subnormal, where it is never an sNaN
    kept_for_llc: str = ""  # why a needless one must stay all the same
    repeats: str = ""  # an earlier canonicalize of the same register, which could serve instead

    @property
    def is_finding(self) -> bool:
        return self.verdict is Verdict.NEEDLESS and not self.kept_for_llc


@attrs.frozen
class Operand:
    """An operand of an _IEEE min or max that is not known to be quiet."""

    instruction: Instruction
    register: str
    witness: Witness | None

    @property
    def is_shown(self) -> bool:
        """A finding does not rest on a guess: llc may know that the operation gives no sNaN."""
        return self.witness is not None and not self.witness.assumes


@attrs.frozen
class Audit:
    function: Function
    canonicalizes: list[Canonicalize]
    unquieted: list[Operand]  # each with a witness
    unproven: list[Operand]  # no proof was found, and no witness that assumes nothing


def audit(facts: Facts, load_module: Callable[[], Module | None] = lambda: None) -> Audit:
    """`load_module` gives the functions that a witness may call. It is seldom needed."""
    function = facts.function
    canonicalizes = list(_instructions(function, ("G_FCANONICALIZE",)))
    reasons = {each: _why_needless(facts, each) for each in canonicalizes}
    goals = {each: _goal(facts, each) for each in canonicalizes if not reasons[each]}
    operands = [
        Goal(register, user)
        for user in _instructions(function, _NEEDS_QUIET_OPERANDS)
        for register in dict.fromkeys(user.uses)
        if _may_signal(facts, user, register) and not _is_dropped_for_a_nan(user, register)
    ]
    witnesses: dict[Goal, Witness] = {}
    impossible: set[Goal] = set()
    obstacle = ""
    if sought := [
        g for g in (*goals.values(), *operands) if not _is_undefined(function, g.register)
    ]:
        search = Search(facts, sought, load_module)
        witnesses, impossible = search.run(), search.impossible
        obstacle = search.obstacle.cause if search.obstacle else ""

    kept = legalizer.kept_for_llc(function, facts) if any(reasons.values()) else {}
    doubts = _doubts_from_llc(facts, impossible)
    earlier = _earlier_canonicalizes(function, canonicalizes)

    def judge(each: Instruction) -> Canonicalize:
        if reason := reasons[each]:
            return Canonicalize(
                each, Verdict.NEEDLESS, reason, kept_for_llc=kept.get(each.defs[0], "")
            )
        goal = goals[each]
        witness, fact = witnesses.get(goal), facts.at(each, goal.register)
        if witness and goal.classes == FPClass.SNAN:
            return Canonicalize(
                each, Verdict.NEEDED, witness=witness, repeats=earlier.get(each, "")
            )
        if goal in impossible and is_canonical(fact.without(FPClass.SNAN), facts.env):
            reason = f"the solver proved that {goal.register} is never an sNaN here"
            return Canonicalize(each, Verdict.NEEDLESS, reason, kept_for_llc=doubts.get(goal, ""))
        if goal in impossible or goal.classes == FPClass.SUB:
            # Lowered MIR does not tell whether the source asked for the flush.
            reason = (
                f"{goal.register} is never an sNaN, but the mode may flush it if it is subnormal"
            )
            return Canonicalize(each, Verdict.UNKNOWN, reason, flushes=witness)
        return Canonicalize(each, Verdict.UNKNOWN, _why_unknown(facts, goal.register, obstacle))

    doubtful = [
        Operand(goal.user, goal.register, witnesses.get(goal))
        for goal in operands
        if goal.user and (goal not in impossible or goal in doubts)
    ]
    return Audit(
        function,
        list(map(judge, canonicalizes)),
        [operand for operand in doubtful if operand.is_shown],
        [operand for operand in doubtful if not operand.is_shown],
    )


def _doubts_from_llc(facts: Facts, proved: set[Goal]) -> dict[Goal, str]:
    """The solver's proofs that rest on something that llc does not keep, each with the reason."""
    unkept = legalizer.unkept_by_llc(facts.function, facts) if proved else {}
    if not unkept:
        return {}
    from gisel.audit.solving import is_never_snan, with_any_values

    finished = Facts(with_any_values(facts.function, unkept), facts.env)

    def still_holds(goal: Goal) -> bool:
        is_canonicalize = goal.user is not None and goal.user.opcode == "G_FCANONICALIZE"
        place = finished.function.definitions[goal.place(facts.function).defs[0]]
        numbers = finished.at(place, goal.register).without(FPClass.SNAN)
        if is_canonicalize and not is_canonical(numbers, facts.env):
            return False
        return is_never_snan(finished, goal.register, goal.user)

    return {
        goal: unkept[_nearest(facts.function, goal.register, unkept)]
        for goal in proved
        if not still_holds(goal)
    }


def _nearest(function: Function, register: str, suspects: Collection[str]) -> str:
    """The first suspect among the values behind a register; any, if it acts through a branch."""
    behind, seen = [register], {register}
    for value in behind:
        if value in suspects:
            return value
        source = function.definition(value)
        new = [use for use in (source.uses if source else ()) if use not in seen]
        seen.update(new)
        behind += new
    return next(iter(suspects))


def _instructions(function: Function, opcodes: tuple[str, ...]) -> Iterator[Instruction]:
    return (each for each in function.instructions() if each.opcode in opcodes)


def _is_reached(instruction: Instruction) -> bool:
    block = instruction.block
    function = block.function
    return block is function.blocks[0] or function.dominators.is_reachable(block.number)


def _may_signal(facts: Facts, user: Instruction, register: str) -> bool:
    is_exempt = "nnan" in user.flags or not _is_reached(user)
    return not is_exempt and not facts.at(user, register).never_snan


def _is_dropped_for_a_nan(minimum: Instruction, register: str) -> bool:
    """Whether selects replace the result if this operand is a NaN, as a lowered G_FMINIMUM's do."""
    function, (result,) = minimum.block.function, minimum.defs

    def drops(select: Instruction) -> bool:
        test = function.definition(select.uses[0]) if select.opcode == "G_SELECT" else None
        if test is None or test.opcode != "G_FCMP" or register not in test.uses:
            return False
        arm = _ARM_FOR_A_NAN.get(str(test.immediates[0]))
        return arm is not None and select.uses[arm] != result

    users = function.users(result)
    return bool(users) and all(map(drops, users))


def _goal(facts: Facts, canonicalize: Instruction) -> Goal:
    (operand,) = canonicalize.uses
    classes = FPClass.SNAN if _may_signal(facts, canonicalize, operand) else FPClass.SUB
    return Goal(operand, canonicalize, classes)


def _why_needless(facts: Facts, canonicalize: Instruction) -> str:
    (operand,) = canonicalize.uses
    fact, source = facts.at(canonicalize, operand), _origin(facts.function, operand)
    if not _is_reached(canonicalize) or (fact.is_bottom and not fact.may_be_poison):
        return "it is never reached"
    if facts.is_canonicalized(operand):
        origin = f" comes from {source.operation} and" if source else ""
        return f"{operand}{origin} {_is_never(facts.fact(operand), facts.env)}"
    if is_canonical(fact, facts.env):
        return f"under the branches that lead here, {operand} {_is_never(fact, facts.env)}"
    if "nnan" in canonicalize.flags and is_canonical(fact.without(FPClass.NAN), facts.env):
        return "its nnan flag rules a NaN out"
    return ""


def _is_never(fact: Fact, env: Environment) -> str:
    never = "is never a NaN" if fact.never_nan else "is never an sNaN"
    flushes = fact.format and env.denormals(fact.format).may_flush
    return f"{never}, and needs no flushing" if flushes else never


def _origin(
    function: Function, register: str, moves: tuple[str, ...] = ("COPY",)
) -> Instruction | None:
    """The register's definition, seen through a few of these moves."""
    source = function.definition(register)
    for _ in range(8):
        if source and source.opcode in moves and source.reads:
            source = function.definition(source.reads[0])
    return source


def _is_undefined(function: Function, register: str) -> bool:
    source = _origin(function, register)
    return source is not None and source.opcode == "G_IMPLICIT_DEF"


def _why_unknown(facts: Facts, register: str, obstacle: str) -> str:
    fact = facts.fact(register)
    if fact.format is None:
        return f"{fact.width}-bit floats are not modelled"
    if _is_undefined(facts.function, register):
        return f"{register} is undefined: it may be an sNaN, but no input makes it one"
    if obstacle:
        return f"no witness could be run: {obstacle}"
    reason = f"the facts allow {register} to be an sNaN, but no input was found that makes it one"
    if (load := _origin(facts.function, register, _TAKING_APART)) and "LOAD" in load.operation:
        return f"{reason}; it is loaded, and a witness has no other thread that could store one"
    return reason


def _earlier_canonicalizes(
    function: Function, canonicalizes: list[Instruction]
) -> dict[Instruction, str]:
    latest: dict[str, Instruction] = {}
    repeats = {}
    for each in canonicalizes:
        other = latest.get(each.uses[0])
        if other and (
            other.block is each.block
            or function.dominators.dominates(other.block.number, each.block.number)
        ):
            repeats[each] = other.defs[0]
        else:
            latest[each.uses[0]] = each
    return repeats
