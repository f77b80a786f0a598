"""The table of transfer rules, keyed by `Instruction.operation`.

Generic opcodes, our targets and a user's own all register through `rule`.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import attrs

from analysis.fact import CACHE_SIZE

if TYPE_CHECKING:
    from mir import Function, Instruction, Operand

_Value = TypeVar("_Value")
_Transfer = TypeVar("_Transfer", bound=Callable[..., Any])


@attrs.frozen
class Rule:
    """A transfer function, and how the engine is to call it. See `rule`."""

    transfer: Callable[..., Any]
    lanewise: bool = True
    strict: bool = True
    poison: bool | Callable[..., bool] = False
    inspect: Callable[[Function, Instruction], Hashable] | None = None

    @property
    def name(self) -> str:
        return str(getattr(self.transfer, "__name__", self.transfer))


class Equivalent(NamedTuple):
    """An operation on registers that gives the same value as some instruction."""

    operation: str
    operands: tuple[str, ...]
    flags: tuple[str, ...] = ()
    immediates: tuple[Operand, ...] = ()
    via: tuple[str, ...] = ()  # registers seen through, whose poison or undef is the result's too


Recognizer = Callable[["Function", "Instruction"], Equivalent | None]

RULES: dict[str, Rule] = {}
INVERSES: dict[str, Callable[..., Any]] = {}
RECOGNIZERS: dict[str, list[Recognizer]] = {}

# How far back in its block a recognizer may look. An edit reaches that far forward.
RECOGNIZER_REACH = 128


class Memo(dict[Hashable, _Value]):
    """Results that hold until a rule changes. A full memo starts afresh."""

    def __init__(self) -> None:
        _MEMOS.append(self)

    def remember(self, key: Hashable, value: _Value) -> _Value:
        if len(self) >= CACHE_SIZE:
            self.clear()
        self[key] = value
        return value


_MEMOS: list[Memo[Any]] = []


def rule(
    *operations: str,
    lanewise: bool = True,
    strict: bool = True,
    poison: bool | Callable[..., bool] = False,
    inspect: Callable[[Function, Instruction], Hashable] | None = None,
) -> Callable[[_Transfer], _Transfer]:
    """Registers a pure function `(context, *operands)` as the rule of these operations.

    It gets a `Fact` for each register operand, and returns a `Fact`, `KnownBits` or `FPClass`,
    None for any value, or a tuple of these for several results. The engine applies it to each
    lane, passes poison and undef on, and takes care of `nnan`, `ninf` and `nsz`.

    lanewise: if False, operands are whole `Lanes`, which may be bottom, and so may a result be.
    strict:   if False, the rule sees bottom operands and sets its result's taints itself.
    poison:   whether the operation itself can make poison; or a function, with the rule's own
              parameters, that says so. Flags such as `nsw` are accounted for already.
    inspect:  reads whatever else the rule needs from the function, for `context.detail`.
    """

    def register(transfer: _Transfer) -> _Transfer:
        for operation in operations:
            if operation in RULES:
                raise ValueError(f"{operation} has a rule already; use analysis.override")
            _install(operation, Rule(transfer, lanewise, strict, poison, inspect))
        return transfer

    return register


@contextlib.contextmanager
def override(operation: str, transfer: Callable[..., Any] | None, **options: Any) -> Iterator[None]:
    """Replaces an operation's rule, or with None removes it, for analyses made in the block.

    The options are those of `rule`, and default to the old rule's.
    """
    old = RULES.get(operation)
    new = transfer and attrs.evolve(old or Rule(transfer), transfer=transfer, **options)
    _install(operation, new or None)
    try:
        yield
    finally:
        _install(operation, old)


def inverse(*operations: str) -> Callable[[_Transfer], _Transfer]:
    """Registers a pure function `(context, result, *operands)` that narrows one lane's operands.

    It returns a fact for each operand, which holds wherever the result is in `result`.
    """

    def register(narrow: _Transfer) -> _Transfer:
        INVERSES.update(dict.fromkeys(operations, narrow))
        _clear_memos()
        return narrow

    return register


def recognizer(*operations: str) -> Callable[[Recognizer], Recognizer]:
    """Registers a function that sees through an instruction, such as the copy of a call's result.

    Where it returns an `Equivalent`, the engine applies that operation's rule instead.
    """

    def register(recognize: Recognizer) -> Recognizer:
        for operation in operations:
            RECOGNIZERS.setdefault(operation, []).append(recognize)
        _clear_memos()
        return recognize

    return register


def _install(operation: str, new: Rule | None) -> None:
    if new:
        RULES[operation] = new
    else:
        RULES.pop(operation, None)
    _clear_memos()


def _clear_memos() -> None:
    for memo in _MEMOS:
        memo.clear()
