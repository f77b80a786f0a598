"""Where rules are registered: the generic opcodes', our targets' and a user's own alike.

An analysis never reads these tables. It takes a `RuleBook`, a snapshot of them, when it is made.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, TypeVar

import attrs

from analysis.domains import DOMAINS
from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.rulebook.book import RuleBook
from analysis.rulebook.context import Context
from analysis.rulebook.rule import Inverse, Recognizer, Rule
from mir import Function, Instruction
from mir.internal import revision

_Transfer = TypeVar("_Transfer", bound=Callable[..., Any])


@attrs.frozen(eq=False)
class _Override:
    operation: str
    rule: Rule | None


_RULES: dict[str, Rule] = {}
_INVERSES: dict[str, Inverse] = {}
_RECOGNIZERS: dict[str, tuple[Recognizer, ...]] = {}

# The overrides whose blocks we are in, and the book that they change. That is the registered one,
# unless an analysis is at work: a rule that builds on others must get them from its own book.
IN_FORCE = contextvars.ContextVar[tuple[RuleBook | None, tuple[_Override, ...]]](
    "rules", default=(None, ())
)


def current_book() -> RuleBook:
    own, overrides = IN_FORCE.get()
    book = own or _snapshot(revision())
    return _overridden(book, overrides) if overrides else book


@functools.lru_cache(1)
def _snapshot(signatures: int) -> RuleBook:
    """Analyses that are made under the same rules and signatures share a book, and its memos."""
    return RuleBook(dict(_RULES), dict(_INVERSES), dict(_RECOGNIZERS))


@functools.lru_cache(4)
def _overridden(book: RuleBook, overrides: tuple[_Override, ...]) -> RuleBook:
    rules = {**book.rules, **{each.operation: each.rule for each in overrides}}
    present = {operation: rule for operation, rule in rules.items() if rule}
    return RuleBook(present, book.inverses, book.recognizers)


class RulesInForce(Mapping[str, Rule]):
    def __getitem__(self, operation: str) -> Rule:
        return current_book().rules[operation]

    def __iter__(self) -> Iterator[str]:
        return iter(current_book().rules)

    def __len__(self) -> int:
        return len(current_book().rules)


def transfer(context: Context, *operands: Fact | Lanes) -> tuple[Lanes, ...]:
    """The facts of each result of an operation. A `Fact` stands for every lane of its operand."""
    return tuple(current_book().transfer(context, *operands))


def rule(
    *operations: str,
    lanewise: bool = True,
    strict: bool = True,
    poison: bool | Callable[..., bool] = False,
    inspect: Callable[[Function, Instruction], Hashable] | None = None,
    replace: bool = False,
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
    replace:  whether it may take the place of a rule that is there, as in a plugin.
    """

    def register(transfer: _Transfer) -> _Transfer:
        for operation in operations:
            if operation in _RULES and not replace:
                advice = "use analysis.override for a block, or give replace=True"
                raise ValueError(f"{operation} has a rule already; {advice}")
            own = tuple(
                (each, each.rules[operation]) for each in DOMAINS if operation in each.rules
            )
            _RULES[operation] = Rule(transfer, lanewise, strict, poison, inspect, own)
            _snapshot.cache_clear()
        return transfer

    return register


@contextlib.contextmanager
def override(operation: str, transfer: Callable[..., Any] | None, **options: Any) -> Iterator[None]:
    """Replaces an operation's rule, or with None removes it, for analyses made in the block.

    They keep it whenever they are queried. No other analysis sees it, and no other thread.
    The options are those of `rule`, and default to the old rule's.
    """
    new = None
    if transfer:
        old = current_book().rules.get(operation) or Rule(transfer)
        new = attrs.evolve(old, transfer=transfer, by_domains=(), **options)
    (book, outer), own = IN_FORCE.get(), _Override(operation, new)
    IN_FORCE.set((book, (*outer, own)))
    try:
        yield
    finally:
        book, active = IN_FORCE.get()
        IN_FORCE.set((book, tuple(each for each in active if each is not own)))


def inverse(*operations: str) -> Callable[[_Transfer], _Transfer]:
    """Registers a pure function `(context, result, *operands)` that narrows one lane's operands.

    It returns a fact for each operand, which holds wherever the result is in `result`.
    """

    def register(narrow: _Transfer) -> _Transfer:
        _INVERSES.update(dict.fromkeys(operations, narrow))
        _snapshot.cache_clear()
        return narrow

    return register


def recognizer(*operations: str) -> Callable[[Recognizer], Recognizer]:
    """Registers a function that sees through an instruction, such as the copy of a call's result.

    Where it returns an `Equivalent`, the engine applies that operation's rule instead.
    """

    def register(recognize: Recognizer) -> Recognizer:
        for operation in operations:
            _RECOGNIZERS[operation] = (*_RECOGNIZERS.get(operation, ()), recognize)
        _snapshot.cache_clear()
        return recognize

    return register
