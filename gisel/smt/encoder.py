"""Turns a question into terms, and asks: is there an input for which no choice of BEFORE's will do?

| Clause | Nodes | Meaning |
|---|---|---|
| `assume` | c | From here on: a branch's condition holds, and so is not poison |
| `excuse` | h | From here on: a hazard of BEFORE's has not made behaviour undefined |
| `twins` | b, a | From here on: `quiets` holds of two leaves |
| `refines` | g, b, a | If g: a is b, unless b is poison. Both may be memory |
| `quiets` | g, b, a | If g: a is what G_FCANONICALIZE may make of b |
| `avoids` | h | A condition, such as a hazard of AFTER's, is false |
| `holds` | g, n | If g: a fact is true of n |
"""

from __future__ import annotations

import collections
import functools
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import attrs
import z3

from analysis import Context, Fact
from analysis.internal import holds
from gisel.smt import builtins, floats, hook, memory, terms
from gisel.smt.builtins import is_true
from gisel.smt.dataflow.nodes import without_flags
from gisel.smt.memory import Address, Memory, World, strays
from gisel.smt.quantifiers import fails_for_every_choice
from gisel.smt.questions import Item, Question
from gisel.smt.roots import Roots, is_lowered_root
from gisel.smt.semantics.moves import regroup
from gisel.smt.solver import Deadline, UndecidedError
from gisel.smt.step import Choices, Lane, Setting, Step, UnencodableError, apply
from gisel.smt.terms import FALSE, Term, all_of, any_of, negation
from mir import DenormalMode, FloatFormat, Flush
from mir.interpreter.internal import MISSHAPEN

_MOST_EVALUATIONS = 2000
_DEEPEST_UNDEF = 150
_STRATEGIES, _STRATEGIES_WITH_STAND_INS = 64, 6
_MOST_HINTS = 48  # of each width
_AS_TWIN = -1  # the use of an undef leaf that its twin was made from


class Refutation(NamedTuple):
    inputs: dict[int, int]  # by item
    bytes: dict[int, int]  # by location
    is_exact: bool  # whether every operation had its exact meaning


@attrs.define
class _Memo:
    answer: bool | None = None
    seconds: float = 0  # that were not enough


@functools.lru_cache(maxsize=16384)
def _memo(_: Question) -> _Memo:
    return _Memo()


hook.ON_CHANGE.append(_memo.cache_clear)


def is_valid(question: Question, deadline: Deadline) -> bool:
    """Whether all that it demands is so. Raises UndecidedError if the solver cannot tell."""
    memo = _memo(question)
    if memo.answer is None:
        seconds = deadline.left()
        if seconds < 1.5 * memo.seconds:
            raise UndecidedError
        memo.seconds = seconds
        try:
            memo.answer = refute(question, deadline) is None
        except UnencodableError:
            memo.answer = False
    return memo.answer


def refute(
    question: Question, deadline: Deadline, given: Iterable[tuple[int, int]] = ()
) -> Refutation | None:
    """None if there is no refutation in which the first memory holds the `given` bytes."""
    encoder = _Encoder(question, deadline)
    fails, initial = encoder.failure(), memory.function(memory.INITIAL, 8)
    fails = all_of(fails, *encoder.assumed, *(initial(at) == byte for at, byte in given))
    places = [term for pair in encoder.world.initial for term in pair]
    named = encoder.inputs | encoder.outcomes
    known = [*named.values(), *places, *encoder.variables, *encoder.world.asked.values()]
    choices, guesses = encoder.choices, encoder.guesses()
    # An unknown function can seem to serve on one input after another.
    patience = _STRATEGIES_WITH_STAND_INS if encoder.has_stand_ins else _STRATEGIES
    hints = encoder.hints()
    found = fails_for_every_choice(fails, choices, known, hints, guesses, patience, deadline)
    if found is None:
        return None
    data = found[len(named) :][: len(places)]
    return Refutation(
        dict(zip(named, found, strict=False)),
        dict(zip(data[::2], data[1::2], strict=True)),
        is_exact=not encoder.has_stand_ins,
    )


class _Numbered(Choices):
    """The choices of one evaluation of one item."""

    def new(self, site: Hashable, width: int) -> Term:
        self.made.append(z3.BitVec(f"{self._prefix}.{len(self.made)}.{width}", width))
        return self.made[-1]


class _Encoder:
    def __init__(self, question: Question, deadline: Deadline) -> None:
        self._question, self._items, self._deadline = question, question.items, deadline
        self.world, self.has_stand_ins = World(), False
        self.inputs: dict[int, Term] = {}
        self.variables: list[Term] = []  # for every value of which the demands must be met
        self.choices: list[Term] = []  # for some value of which
        self.outcomes: dict[int, Term] = {}  # by item, what unknown effects give
        self.assumed: list[Term] = []
        self._values: dict[int, Any] = {}  # a lane, several, or a memory
        self._is_chosen: list[bool] = []  # for each item, whether it may depend on `choices`
        self._uses: collections.Counter[int] = collections.Counter()  # of what may be undef
        self._evaluations = 0
        sides = ([x.op for x in self._items if x.is_source == side] for side in (True, False))
        self._roots = Roots() if is_lowered_root(*sides) else None
        self._sites: dict[Hashable, int] = {}
        self._targets: list[Term] = []
        self._values_of_after: list[Term] = []
        # By whether they are open, and by operation: the variables of each evaluation in turn.
        self._made: dict[tuple[bool, Context], list[list[Term]]] = collections.defaultdict(list)
        self._twinned = {nodes[0] for kind, nodes, _ in question.clauses if kind == "twins"}

    def failure(self) -> Term:
        for index, item in enumerate(self._items):
            self._is_chosen.append(any(self._is_chosen[arg] for arg in item.args))
            made = len(self.choices)
            if not item.is_undef:
                self._values[index] = self._evaluate(index, 0, item.is_open, 0)
                if item.op.operation == "outcome" and len(item.args) == 1:
                    self.outcomes[index] = self._values[index].bits
            self._is_chosen[index] |= len(self.choices) > made or (item.is_undef and item.is_open)
        clauses = [self._clause(*clause) for clause in self._question.clauses]
        if self._roots:
            ops = (item.op for item in self._items if item.op.operation == "constant")
            self.assumed += self._roots.theorems([op.immediates[0] for op in ops if op.width == 32])
        fails = FALSE
        for is_assumed, term in reversed(clauses):
            fails = all_of(term, fails) if is_assumed else any_of(term, fails)
        return fails

    def _clause(self, kind: str, items: tuple[int, ...], detail: Any) -> tuple[bool, Term]:
        """What is assumed, or else what goes wrong."""
        if kind == "twins":
            source, target = self._value(items[0], is_free=True), self._value(items[1])
            return True, negation(_fails_to_quiet(source, target, *detail))
        first = self._value(items[0])
        if kind == "assume":
            return True, all_of(is_true(first), negation(first.poison))
        if kind == "excuse":
            return True, negation(is_true(first))
        if kind == "avoids":
            return False, is_true(first)
        target = self._value(items[-1])
        if kind == "holds":
            return False, all_of(is_true(first), negation(_is_member(target, detail)))
        source = self._value(items[1], is_free=True)
        if isinstance(source, Memory):
            wrong = target.strays_from(
                source, self.world, (*self._question.scratch, *(detail or ()))
            )
        else:
            self._targets.append(target.bits)
            wrong = _fails_to_quiet(source, target, *detail) if detail else strays(source, target)
        return False, all_of(is_true(first), wrong)

    def _value(self, index: int, is_free: bool = False, depth: int = 0) -> Any:
        """With `is_free`, this use of an undef is BEFORE's, and may be made to suit AFTER."""
        if index in self._values:
            return self._values[index]
        if depth > _DEEPEST_UNDEF or self._evaluations > _MOST_EVALUATIONS:
            raise UnencodableError("so many uses of an undefined value")
        self._uses[index] += not is_free
        self._evaluations += 1
        # But for the undefs themselves, BEFORE does as AFTER did at its first use.
        return self._evaluate(index, 1 if is_free else self._uses[index], is_free, depth + 1)

    def _evaluate(self, index: int, use: int, is_free: bool, depth: int) -> Any:
        self._deadline.left()
        item = self._items[index]
        args = [self._value(arg, is_free, depth) for arg in item.args]
        is_undef = item.op.operation == "undef"
        if is_free and item.is_undef and index in self._twinned:
            use = _AS_TWIN
        choices = _Numbered(f"v{index}.{self._evaluations if is_undef else use}", self._sites)
        setting = Setting([item.op.env], self._question.target, choices)
        try:
            value = self._apply(index, Step(setting, item.op), args)
        except (z3.Z3Exception, *MISSHAPEN) as error:  # no one checks a target's operands
            raise UnencodableError(f"this form of {item.op.operation}") from error
        self.has_stand_ins |= bool(setting.stand_ins)
        is_open = is_free if is_undef else item.is_open
        if is_open:
            known = {choice.get_id() for choice in self.choices} if item.is_undef else ()
            self.choices += [choice for choice in choices.made if choice.get_id() not in known]
        else:
            self.variables += choices.made
        if choices.made and (is_open or not (item.is_source or is_free)):
            self._made[is_open, without_flags(item.op)].append(choices.made)
        is_sure = not self._is_chosen[index] and not (is_free and item.is_undef and item.args)
        is_tied = bool(item.args) or index in self._twinned  # to other values, which it could bind
        if item.fact and item.is_source and (is_tied or item.fact.may_be_poison):
            # Where a fact of BEFORE's fails, the value was poison, or its block was not reached.
            value = Lane(value.bits, any_of(value.poison, negation(holds(item.fact, value.bits))))
        elif item.fact and is_sure:
            self.assumed.append(_is_member(value, item.fact))
        if isinstance(value, Lane) and not (item.is_source or is_free):
            self._values_of_after.append(value.bits)
        return value

    def _apply(self, index: int, step: Step, args: list[Any]) -> Any:
        kind, details, item = step.operation, step.form.immediates, self._items[index]
        if kind in ("leaf", "input", "undef") and step.form.types:
            return self._variable(index, step)
        if kind == "memory":
            return Memory(memory.INITIAL)
        if kind in ("leaf", "memory.after"):
            return Memory(f"memory.{item.args[0] if item.args else index}")
        if kind == "view":
            return args[0]
        if kind == "part":
            return args[0][details[0]]
        if kind == "bits":
            return builtins.bits_of_unknown(step, *args)
        if kind == "unknown":
            lanes = [arg for arg in args if isinstance(arg, Lane)]
            read = [at for at, arg in zip(item.args, args, strict=True) if isinstance(arg, Memory)]
            return builtins.unknown(step, lanes, tuple(read))
        if kind in ("load", "store", "access"):
            return self._access(item, step, args)
        if self._roots and self._roots.covers(item.op):
            return apply(step, self._roots.compute, args)[0]
        lanes = builtins.evaluate(step, args)
        return lanes[0] if len(lanes) == 1 else lanes

    def _variable(self, index: int, step: Step) -> Lane:
        bits = step.anything("value", step.width)
        if step.operation == "leaf":
            return Lane(bits, step.anything("poison", 1) == 1)
        if step.operation == "input":
            self.inputs[index] = bits
            for mask, limit in step.form.immediates:
                number = z3.LShR(bits & mask, (mask & -mask).bit_length() - 1)
                self.assumed.append(z3.ULE(number, limit - 1))
        return Lane(bits)

    def _access(self, item: Item, step: Step, args: list[Any]) -> Any:
        at = 2 if step.operation == "store" else 1
        pointer, is_chosen = args[at], self._is_chosen[item.args[at]]
        if step.operation == "access":
            (access,) = step.form.immediates
            start = Address(access.space, pointer.bits, 0, is_chosen)
            faults = self.world.faults(
                access, start, self._question.scratch, is_source=item.is_source
            )
            return builtins.hazard(args[0], any_of(pointer.poison, faults))
        space, offset = step.form.immediates
        start = Address(space, pointer.bits, offset, is_chosen)
        if step.operation == "load":
            data = [args[0].load(self.world, place) for place in start.bytes(step.width // 8)]
            return regroup(data, step.width)[0]
        data, guard = regroup([args[3]], 8), is_true(args[1])
        pairs = zip(start.bytes(len(data)), data, strict=True)
        return args[0].with_stores((guard, place, byte) for place, byte in pairs)

    def guesses(self) -> list[Term | None]:
        """For each choice, that of AFTER's like operation. An undef is otherwise zero."""
        found: dict[int, Term] = {}
        for (is_open, op), evaluations in self._made.items():
            others = self._made.get((False, op), []) if is_open else []
            for at, own in enumerate(evaluations if is_open else ()):
                like = others[min(at, len(others) - 1)] if others else []
                if op.operation == "undef" and not like:
                    like = [terms.constant(0, op.width)]
                pairs = zip(own, like, strict=False)
                found |= {a.get_id(): b for a, b in pairs if a.size() == b.size()}
        return [found.get(choice.get_id()) for choice in self.choices]

    def hints(self) -> list[Term]:
        """Values of AFTER's that a wide choice may have to be."""
        found = []
        for width in sorted({choice.size() for choice in self.choices}):
            shaped = [each for target in self._targets for each in _reshaped(target, width)]
            rest = [
                x for x in (*reversed(self._values_of_after), *self.variables) if x.size() == width
            ]
            own = {term.get_id(): term for term in (*shaped, *rest)}
            found += list(own.values())[:_MOST_HINTS]
        return found


def _reshaped(target: Term, width: int) -> list[Term]:
    """What a choice would be if the target were made of it by moving bits, or by a negation."""
    size = target.size()
    if size == width:
        return [target, target ^ (1 << (width - 1))]
    if size > width:  # the high bits of an extension come first
        return [terms.field(target, low, width) for low in range(size - width, -1, -width)][:8]
    return [terms.resize(terms.concatenate([target] * -(-width // size)), width)]


def _is_member(lane: Lane, fact: Fact) -> Term:
    if fact.may_be_poison:
        return any_of(lane.poison, holds(fact, lane.bits))
    return all_of(negation(lane.poison), holds(fact, lane.bits))


def _fails_to_quiet(source: Lane, target: Lane, format: FloatFormat, mode: DenormalMode) -> Term:
    a, b, ways = source.bits, target.bits, (*mode.inputs, *mode.outputs)
    flushed = any_of(
        b == a & format.sign_bit if Flush.SIGNED_ZERO in ways else FALSE,
        b == 0 if Flush.POSITIVE_ZERO in ways else FALSE,
    )
    is_quiet = all_of(floats.is_nan(b, format), negation(floats.is_snan(b, format)))
    is_alike = any_of(a == b, all_of(floats.is_subnormal(a, format), flushed))
    is_right = terms.select(floats.is_nan(a, format), is_quiet, is_alike)
    return all_of(negation(source.poison), any_of(target.poison, negation(is_right)))
