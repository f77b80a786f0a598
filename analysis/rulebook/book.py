"""A fixed set of rules, with what has been worked out under them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

import attrs

from analysis.domains.domain import CACHE_SIZE
from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.rulebook.applying import apply_inverse, apply_rule
from analysis.rulebook.context import Context
from analysis.rulebook.rule import Inverse, Recognizer, Rule

_Value = TypeVar("_Value")

_NO_RULE = Rule(lambda *_: None, lanewise=False, poison=True)


class Memo(dict[Hashable, _Value]):
    """A full memo starts afresh. Threads may share one: at worst they do the same work twice."""

    def remember(self, key: Hashable, value: _Value) -> _Value:
        if len(self) >= CACHE_SIZE:
            self.clear()
        self[key] = value
        return value


@attrs.frozen(eq=False)
class RuleBook:
    """The tables are keyed by operation, and never change. So the memos never go stale."""

    rules: Mapping[str, Rule]
    inverses: Mapping[str, Inverse]
    recognizers: Mapping[str, Sequence[Recognizer]]
    contexts: Memo[Context | None] = attrs.field(init=False, factory=Memo)  # for `BoundRules`
    _results: Memo[Sequence[Lanes]] = attrs.field(init=False, factory=Memo)

    def transfer(self, context: Context, *operands: Fact | Lanes) -> Sequence[Lanes]:
        results = self._results.get(key := (context, operands))
        if results is None:
            rule = self.rules.get(context.operation, _NO_RULE)
            results = self._results.remember(key, apply_rule(rule, context, operands))
        return results

    def narrow(self, context: Context, result: Lanes, *operands: Lanes) -> Sequence[Lanes]:
        """What is left of the operands, given that the result is in `result`."""
        left = self._results.get(key := (context, operands, result))
        if left is None:
            inverse = self.inverses[context.operation]
            left = self._results.remember(key, apply_inverse(inverse, context, result, operands))
        return left
