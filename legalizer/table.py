"""Rule tables. They are immutable: every method returns a new rule set or table."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar

import attrs

from legalizer.llc.backend import Backend
from legalizer.lowerings.lanes import more_elements
from legalizer.lowerings.split import split
from legalizer.lowerings.widen import widen
from legalizer.predicates import type_at, type_is
from legalizer.report import Action
from legalizer.site import Lowering, Predicate, Results, Site
from mir import LLT, S1, MirError, Target

# What the actions put between instructions of different types.
ARTIFACT_OPCODES = frozenset(
    {"G_ANYEXT", "G_ZEXT", "G_SEXT", "G_TRUNC", "G_MERGE_VALUES", "G_UNMERGE_VALUES"}
    | {"G_BUILD_VECTOR", "G_CONCAT_VECTORS", "G_CONSTANT", "G_IMPLICIT_DEF"}
)


@attrs.frozen
class Rule:
    action: Action
    when: Predicate | None = None
    lowering: Lowering | None = None
    name: str = ""  # for the report; of an unsupported operation, the reason
    leaves_artifacts: bool = False  # which the pass `fold_artifacts` is to remove


@attrs.frozen
class RuleSet:
    """The rules for one operation. The first that applies decides; if none does, it is refused."""

    rules: tuple[Rule, ...] = ()

    def legal(self, when: Predicate | None = None) -> RuleSet:
        """Left as it is: the target has it, or llc legalizes it rightly."""
        return self._then(Rule(Action.LEGAL, when))

    def legal_for(self, *types: LLT | tuple[LLT, ...]) -> RuleSet:
        """A tuple has a type for each type index, as in `(S64, S32)` for a shift."""
        return self.legal(type_is(*types))

    def widen(self, to: LLT, when: Predicate | None = None) -> RuleSet:
        """Floats narrower than the scalar `to` are extended to it, and the results rounded back.

        An operation that this would change is refused.
        """
        rule = Rule(Action.WIDEN, when, lambda site: widen(site, to), f"to {to}")
        return self._then(rule)

    def split(self, lanes: int, when: Predicate | None = None) -> RuleSet:
        """A longer vector is computed in pieces of this many lanes, or refused if it cannot be."""
        if _count_of(lanes) < 1:
            raise ValueError("a piece has at least one lane")
        name = f"into {lanes} lanes" if lanes > 1 else "into scalars"
        return self._then(Rule(Action.SPLIT, when, lambda site: split(site, lanes), name))

    def scalarize(self, when: Predicate | None = None) -> RuleSet:
        return self.split(1, when)

    def widen_scalar(
        self, to: LLT, when: Predicate | None = None, *, index: int = 0, lanes: bool = False
    ) -> RuleSet:
        """A narrower integer with this type index is extended. With `lanes`, so is a vector."""
        width = _width_of(to)
        return self._resize(
            Action.WIDEN, lambda own: max(own, width), when, index, f"to {to}", lanes
        )

    def narrow_scalar(self, to: LLT, when: Predicate | None = None, *, index: int = 0) -> RuleSet:
        """A wider integer with this type index is computed in pieces of the type `to`."""
        width = _width_of(to)
        return self._resize(Action.NARROW, lambda own: min(own, width), when, index, f"to {to}")

    def clamp_scalar(
        self, least: LLT, most: LLT, when: Predicate | None = None, *, index: int = 0
    ) -> RuleSet:
        if _width_of(least) > _width_of(most):
            raise ValueError(f"the least type, {least}, is wider than the greatest, {most}")
        return self.widen_scalar(least, when, index=index).narrow_scalar(most, when, index=index)

    def widen_scalar_to_next_pow2(
        self, least: LLT = S1, when: Predicate | None = None, *, index: int = 0, lanes: bool = False
    ) -> RuleSet:
        floor = _width_of(least)

        def rounded(own: int) -> int:
            return _next_power_of_two(max(own, floor))

        return self._resize(Action.WIDEN, rounded, when, index, "to a power of two", lanes)

    def fewer_elements(self, lanes: int, when: Predicate | None = None) -> RuleSet:
        """As `split`, and the pieces of neighbours are then joined up."""
        (rule,) = RuleSet().split(lanes, when).rules
        return self._then(attrs.evolve(rule, leaves_artifacts=True))

    def more_elements(self, lanes: int, when: Predicate | None = None) -> RuleSet:
        """A shorter vector is padded to this many lanes."""
        if _count_of(lanes) < 2:
            raise ValueError("a vector has at least two lanes")
        return self._pad(lambda own: lanes, when, f"to {lanes} lanes")

    def more_elements_to_next_pow2(self, when: Predicate | None = None) -> RuleSet:
        return self._pad(_next_power_of_two, when, "to a power of two")

    def lower(self, lowering: Lowering, when: Predicate | None = None) -> RuleSet:
        """Rewritten in other generic operations."""
        return self._then(Rule(Action.LOWER, when, lowering, name_of(lowering)))

    def libcall(self, lowering: Lowering, when: Predicate | None = None) -> RuleSet:
        """Rewritten as a call."""
        return self._then(Rule(Action.LIBCALL, when, lowering, name_of(lowering)))

    def custom(self, lowering: Lowering, when: Predicate | None = None) -> RuleSet:
        """Rewritten in a way of the target's own."""
        return self._then(Rule(Action.CUSTOM, when, lowering, name_of(lowering)))

    def unsupported(self, reason: str, when: Predicate | None = None) -> RuleSet:
        return self._then(Rule(Action.UNSUPPORTED, when, None, reason))

    def __add__(self, other: RuleSet) -> RuleSet:
        return RuleSet(self.rules + other.rules)

    def _resize(
        self,
        action: Action,
        width_for: Callable[[int], int],
        when: Predicate | None,
        index: int,
        name: str,
        lanes: bool = False,
    ) -> RuleSet:
        if when is not None and not callable(when):
            raise TypeError(f"{when!r} is not a predicate; a type index goes by `index=`")

        def applies(site: Site) -> bool:
            type = type_at(site, index)
            is_integer = type.kind in ("s", "i") and (lanes or not type.is_vector)
            return is_integer and width_for(type.width) != type.width and (not when or when(site))

        def resize(site: Site) -> Results:
            from legalizer.integers import narrowing, widening  # tables of floats need neither

            apply = widening.widen_scalar if action is Action.WIDEN else narrowing.narrow_scalar
            return apply(site, width_for(type_at(site, index).width), index)

        name = f"type {index} {name}" if index else name
        return self._then(Rule(action, applies, resize, name, leaves_artifacts=True))

    def _pad(self, lanes_for: Callable[[int], int], when: Predicate | None, name: str) -> RuleSet:
        def pad(site: Site) -> Sequence[str] | None:
            return more_elements(site, lanes_for(site.type.lanes))

        return self._then(Rule(Action.PAD, when, pad, name, leaves_artifacts=True))

    def _then(self, rule: Rule) -> RuleSet:
        return RuleSet((*self.rules, rule))


def _width_of(scalar: LLT) -> int:
    if not isinstance(scalar, LLT):
        raise TypeError(f"{scalar!r} is not a type, such as mir.S32; a type index goes by `index=`")
    if scalar.is_vector or scalar.is_pointer or not scalar.width:
        raise ValueError(f"{scalar} is not the type of an integer")
    return scalar.width


def _count_of(lanes: int) -> int:
    if isinstance(lanes, LLT):
        raise TypeError(f"a number of lanes is needed here, not the type {lanes}")
    return lanes


def _next_power_of_two(number: int) -> int:
    return 1 << (number - 1).bit_length()


def name_of(function: object) -> str:
    """Of a lowering or a pass, which may be any callable."""
    return getattr(function, "__name__", type(function).__name__)


_LEFT_ALONE = RuleSet().legal()
_NO_BACKEND = Backend()  # of a table that names none


def _by_operation(rules: Mapping[str, RuleSet]) -> Mapping[str, RuleSet]:
    return {name: rule_set for names, rule_set in rules.items() for name in names.split()}


@attrs.frozen(eq=False)
class Table:
    """A target's rule sets. A key is an opcode or an intrinsic's name, or several with spaces.

    An operation that has no rule set is left alone.
    """

    name: str
    rules: Mapping[str, RuleSet] = attrs.field(factory=dict, converter=_by_operation)
    backend: Backend = attrs.field(default=_NO_BACKEND, kw_only=True)

    def __getitem__(self, operation: str) -> RuleSet:
        return self.rules.get(operation, _LEFT_ALONE)

    @functools.cached_property
    def leaves_artifacts(self) -> bool:
        return any(rule.leaves_artifacts for each in self.rules.values() for rule in each.rules)

    def replace(self, rules: Mapping[str, RuleSet]) -> Table:
        """A table with these rule sets in place of this one's."""
        return attrs.evolve(self, rules={**self.rules, **_by_operation(rules)})

    def override(self, rules: Mapping[str, RuleSet]) -> Table:
        """A table that tries these rules first, and then this one's."""
        return self.replace({name: new + self[name] for name, new in _by_operation(rules).items()})


TableMaker = Callable[[Target], Table]

_MAKERS: dict[str, TableMaker] = {}
_FIRST_MAKERS: dict[str, TableMaker] = {}  # ours, even where a user's has taken its place
_REPLACED: ContextVar[tuple[str, TableMaker] | None] = ContextVar("replaced", default=None)
_TABLES: dict[Target, Table] = {}


def register_target(arch: str) -> Callable[[TableMaker], TableMaker]:
    """Decorates the function that makes the table for each target with this `arch`.

    Inside that function, `table_for` gives the table that it replaces.
    """

    def register(maker: TableMaker) -> TableMaker:
        earlier = _MAKERS.get(arch)
        _MAKERS[arch] = functools.partial(_make_over, earlier, maker) if earlier else maker
        _FIRST_MAKERS.setdefault(arch, maker)
        _TABLES.clear()
        return maker

    return register


def _make_over(earlier: TableMaker, maker: TableMaker, target: Target) -> Table:
    token = _REPLACED.set((target.arch, earlier))
    try:
        return maker(target)
    finally:
        _REPLACED.reset(token)


def table_for(target: Target) -> Table:
    if (replaced := _REPLACED.get()) and replaced[0] == target.arch:
        return replaced[1](target)
    if target not in _TABLES:
        if not target:
            raise MirError("no target is named: give -mtriple and -mcpu")
        if target.arch not in _MAKERS:
            known = ", ".join(sorted(_MAKERS))
            raise MirError(f"there are no legalizer rules for {target.arch}, only for {known}")
        table = _MAKERS[target.arch](target)
        is_first = _MAKERS[target.arch] is _FIRST_MAKERS[target.arch]
        _TABLES[target] = table if is_first else with_backend(table, target)
    return _TABLES[target]


def backend_for(target: Target) -> Backend:
    """A target without a table has no faults that we know of."""
    try:
        return table_for(target).backend
    except MirError:
        return _NO_BACKEND


def with_backend(table: Table, target: Target) -> Table:
    """llc folds and crashes alike whoever wrote the rules, so a user's table gets our Backend."""
    if table.backend is not _NO_BACKEND or target.arch not in _FIRST_MAKERS:
        return table
    return attrs.evolve(table, backend=_first_backend(target))


@functools.lru_cache(maxsize=64)
def _first_backend(target: Target) -> Backend:
    return _FIRST_MAKERS[target.arch](target).backend
