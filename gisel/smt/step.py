"""What an operation's semantics works with: lanes, choices, the environment, and the table.

Every freedom that an operation has (which NaN, which zero, whether to flush) is a fresh variable,
and every value of that variable is a legal behaviour. The bits of a poison lane mean nothing.
"""

from __future__ import annotations

import builtins
import collections
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

import z3

from analysis import Context
from gisel.smt.terms import (
    FALSE,
    TRUE,
    Term,
    any_of,
    bit,
    constant,
    first_of,
    from_bool,
    resize,
    select,
)
from mir import LLT, BooleanContents, Environment, FloatFormat, Immediate, Target

T = TypeVar("T")


class UnencodableError(Exception):
    """Something has no SMT semantics. The message names it."""


class Lane(NamedTuple):
    bits: Term
    poison: Term = FALSE


Value = list[Lane]


class Choices:
    """Makes the variables that stand for choices.

    A variable is named after the computation that it belongs to. So two functions encoded with
    the same `sites` and `prefix` choose alike wherever they compute alike.
    """

    def __init__(self, prefix: str = "choice", sites: dict[Hashable, int] | None = None) -> None:
        self.made: list[Term] = []
        self.sites = {} if sites is None else sites
        self._prefix = prefix
        self._counts: collections.Counter[int] = collections.Counter()

    def new(self, site: Hashable, width: int) -> Term:
        number = self.sites.setdefault((site, width), len(self.sites))
        self._counts[number] += 1
        self.made.append(z3.BitVec(f"{self._prefix}.{number}.{self._counts[number]}", width))
        return self.made[-1]


class Setting:
    """What the instructions of one function share.

    Given several environments, the terms describe all of them at once: `which` says which.
    """

    def __init__(
        self, environments: Sequence[Environment], target: Target, choices: Choices | None = None
    ) -> None:
        self.environments, self.target = environments, target
        self.choices = choices or Choices()
        self.which = z3.BitVec("environment", len(environments).bit_length())
        self.rounding: Term | None = None  # the mode of strict operations; a choice if not given
        self.stand_ins: set[str] = set()  # operations that became uninterpreted functions

    def when(self, holds: Callable[[Environment], bool]) -> Term:
        return self.among(sum(holds(env) << index for index, env in enumerate(self.environments)))

    def among(self, mask: int) -> Term:
        """Whether the environment is one of those whose bit is set in the mask."""
        count = len(self.environments)
        if mask in (0, (1 << count) - 1):
            return TRUE if mask else FALSE
        return bit(z3.LShR(constant(mask, count), resize(self.which, count)), 0)


class Step:
    """One instruction, or one lane of it, being encoded."""

    def __init__(self, setting: Setting, form: Context) -> None:
        self.setting, self.form, self.when = setting, form, setting.when
        self.operation, self.flags = form.operation, form.flags
        self.poison = FALSE  # of the lane at hand, beyond what its operands bring
        self.undefined = FALSE  # whether running the instruction is undefined behaviour
        self.has_checked_flags = False  # whether the semantics has minded nnan, ninf and nsz
        self._operands: tuple[Term, ...] = ()

    def enter(self, operands: Sequence[Term]) -> None:
        """Starts on the lane that has these operands."""
        self._operands, self.poison = tuple(operands), FALSE

    @property
    def type(self) -> LLT:
        """Of the first result."""
        return self.form.type

    @property
    def width(self) -> int:
        return self.form.width

    @property
    def format(self) -> FloatFormat:
        """Of the first result."""
        return self.known(self.form.format)

    @property
    def operand_format(self) -> FloatFormat:
        """Of the first operand."""
        return self.known(self.form.operand_formats[0])

    def known(self, format: FloatFormat | None) -> FloatFormat:
        if format is None:
            raise UnencodableError(f"{self.operation} on this type")
        return format

    def immediate(self, kind: builtins.type[T], position: int = 0) -> T:
        found = [operand for operand in self.form.immediates if isinstance(operand, kind)]
        if position >= len(found):
            raise UnencodableError(f"this form of {self.operation}")
        return found[position]

    def number(self, position: int = 0) -> int:
        """A bare immediate operand."""
        return self.immediate(Immediate, position).value

    def poison_if(self, condition: Term, flag: str | None = None) -> None:
        """Makes the lane poison under a condition; with a flag, only if the instruction has it."""
        if flag is None or flag in self.flags:
            self.poison = any_of(self.poison, condition)

    def undefined_if(self, condition: Term) -> None:
        self.undefined = any_of(self.undefined, condition)

    def anything(self, purpose: str, width: int) -> Term:
        operands = tuple(Identity(operand) for operand in self._operands)
        return self.setting.choices.new((self.operation, operands, purpose), width)

    def one_of(self, purpose: str, default: Term, *others: tuple[Term, Term]) -> Term:
        """The default, or any other value whose condition holds."""
        others = tuple(other for other in others if not other[0].eq(FALSE))
        if not others:
            return default
        pick = self.anything(purpose, len(others).bit_length())
        cases = [
            (pick == number, select(allowed, value, default))
            for number, (allowed, value) in enumerate(others, 1)
        ]
        return first_of(*cases, otherwise=default)

    def stand_in(self, operands: Sequence[Term], width: int, purpose: Hashable = None) -> Term:
        """An uninterpreted function, for a result that is not modelled exactly.

        It tells a solver only that the same operation on the same operands can choose alike.
        """
        self.setting.stand_ins.add(self.operation)
        arguments = [*operands, self.anything("stand-in", 16)]
        shape = (*(argument.size() for argument in arguments), width)
        sites = self.setting.choices.sites
        form, envs = self.form, tuple(self.setting.environments)
        key = (self.operation, form.immediates, form.formats, envs, purpose, shape)
        name = f"stand_in.{sites.setdefault(key, len(sites))}"
        return z3.Function(name, *map(z3.BitVecSort, shape))(*arguments)

    def boolean(self, condition: Term, *, is_float: bool = False, result: int = 0) -> Term:
        """A condition as the target writes it in a result register."""
        type = self.form.types[result]
        if type.width == 1:
            return from_bool(condition)

        def contents_are(contents: BooleanContents) -> Term:
            kind = {"is_vector": type.is_vector, "is_float": is_float}
            return self.when(lambda env: env.booleans.contents(**kind) is contents)

        plain, loose = from_bool(condition, type.width), contents_are(BooleanContents.UNDEFINED)
        if not loose.eq(FALSE):
            plain = select(loose, self.anything("high bits", type.width) & -2 | plain, plain)
        all_ones = select(condition, constant(-1, type.width), constant(0, type.width))
        return select(contents_are(BooleanContents.ZERO_OR_ALL_ONES), all_ones, plain)


class Identity:
    """A term as a dictionary key. It keeps the term alive, so that z3 cannot reuse its id."""

    def __init__(self, term: Term) -> None:
        self._term, self._id = term, int(term.get_id())

    def __hash__(self) -> int:
        return self._id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and self._id == other._id


# Takes the step and a Value for each register operand; gives a Value for each result.
Semantics = Callable[..., list[Value]]
# Takes the step and one lane's bits of each operand; gives bits, or a tuple for several results.
LaneSemantics = Callable[..., Term]

SEMANTICS: dict[str, Semantics] = {}


def whole(*operations: str) -> Callable[[Semantics], Semantics]:
    """Files semantics that sees whole values, and minds poison itself."""

    def register(semantics: Semantics) -> Semantics:
        for operation in operations:
            assert operation not in SEMANTICS, f"two semantics for {operation}"
            SEMANTICS[operation] = semantics
        return semantics

    return register


def lanewise(*operations: str) -> Callable[[LaneSemantics], LaneSemantics]:
    """Files semantics for one lane, whose result is poison if any operand is."""

    def register(compute: LaneSemantics) -> LaneSemantics:
        whole(*operations)(lambda step, *operands: each_lane(step, compute, operands))
        return compute

    return register


def each_lane(step: Step, compute: LaneSemantics, operands: Sequence[Value]) -> list[Value]:
    results: list[Value] = [[] for _ in step.form.types]
    for index in range(step.type.lanes):
        lanes = [operand[index if len(operand) > 1 else 0] for operand in operands]
        for result, lane in zip(results, apply(step, compute, lanes), strict=True):
            result.append(lane)
    return results


def apply(step: Step, compute: LaneSemantics, lanes: Sequence[Lane]) -> list[Lane]:
    """One lane of each result."""
    step.enter([lane.bits for lane in lanes])
    computed = compute(step, *(lane.bits for lane in lanes))
    poison = any_of(step.poison, *(lane.poison for lane in lanes))
    return [
        Lane(bits, poison) for bits in (computed if isinstance(computed, tuple) else [computed])
    ]
