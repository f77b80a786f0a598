"""Applies a rule to facts. Lanes, poison, undef and fast-math flags are dealt with here alone."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import attrs

from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from analysis.domains.lanes import Lanes, columns
from analysis.rulebook.context import Context
from analysis.rulebook.rule import Inverse, Rule, as_fact
from mir import FloatFormat, FPClass
from mir.internal import FLOAT_SLOTS, SIGNATURES, Signature, register_slots

POISON_FLAGS = frozenset(
    {"nnan", "ninf", "nuw", "nsw", "nusw", "inbounds", "exact", "disjoint", "nneg", "samesign"}
)
_ANY_SIGNATURE = Signature.parse("T = ...")
_MOVED_SLOTS = ("T", "U", "V", "")
_VALUE_FLAGS = frozenset({"nnan", "ninf", "nsz"})


def apply_rule(rule: Rule, context: Context, operands: Sequence[Fact | Lanes]) -> tuple[Lanes, ...]:
    values = [
        _as_lanes(operand, type.lanes, type.width, format)
        for operand, type, format in zip(
            operands, context.operand_types, context.operand_formats, strict=True
        )
    ]
    if context.aliases:
        context = _without_undef_aliases(context, values)
    has_value_flags = not _VALUE_FLAGS.isdisjoint(context.flags)
    if has_value_flags:
        values = _apply_value_flags(context, values, _floats(context)[1])
    results = (_each_lane if rule.lanewise else _all_lanes)(rule, context, values)
    if has_value_flags:
        results = _apply_value_flags(context, results, _floats(context)[0])
    if not POISON_FLAGS.isdisjoint(context.flags):
        results = [lanes.tainted(poison=True) for lanes in results]
    return tuple(results)


def apply_inverse(
    inverse: Inverse, context: Context, result: Lanes, operands: Sequence[Lanes]
) -> list[Lanes]:
    """What is left of a lane-wise operation's operands, given that its result is in `result`."""
    context = _without_undef_aliases(context, operands)

    def one_lane(outcome: Fact, *facts: Fact) -> list[Fact]:
        if outcome.may_be_undef or outcome.is_bottom or any(fact.is_bottom for fact in facts):
            return list(facts)
        read = map(Fact.as_format, facts, context.operand_formats)
        pairs = zip(facts, inverse(context, outcome, *read), strict=True)
        # What one use of an undef has shown says nothing of the next.
        return [fact if fact.may_be_undef else fact.meet(narrowed) for fact, narrowed in pairs]

    inputs = columns((result, *operands), result.count)
    outputs = {column: one_lane(*column) for column in set(inputs)}
    rows = zip(*map(outputs.__getitem__, inputs), strict=True)
    return [lanes.meet(Lanes.of(row)) for lanes, row in zip(operands, rows, strict=True)]


def _without_undef_aliases(context: Context, operands: Sequence[Lanes]) -> Context:
    """Two uses of a register that derives from undef are two values."""
    aliases = tuple(
        index if operands[index].common.may_be_undef else first
        for index, first in enumerate(context.aliases)
    )
    return context if aliases == context.aliases else attrs.evolve(context, aliases=aliases)


def _each_lane(rule: Rule, context: Context, operands: Sequence[Lanes]) -> list[Lanes]:
    counts = {type.lanes for type in context.types}
    inputs = columns(operands, counts.pop() if len(counts) == 1 else 1)
    if len(inputs) == 1:
        facts = _one_lane(rule, context, inputs[0])
        return [
            Lanes.splat(fact, type.lanes) for fact, type in zip(facts, context.types, strict=True)
        ]
    outputs = {column: _one_lane(rule, context, column) for column in set(inputs)}
    return [Lanes.of(row) for row in zip(*map(outputs.__getitem__, inputs), strict=True)]


def _one_lane(rule: Rule, context: Context, operands: Sequence[Fact]) -> list[Fact]:
    poison = undef = empty = False
    if rule.strict:
        for fact in operands:
            poison |= fact.may_be_poison
            undef |= fact.may_be_undef
            empty |= not fact.classes
    shapes = zip(context.types, context.formats, strict=True)
    if empty:
        return [
            Fact.bottom(type.width, format).with_taints(poison, undef) for type, format in shapes
        ]
    poison = poison or _makes_poison(rule, context, operands)
    results = []
    for claim, (type, format) in zip(rule.claims(context, operands), shapes, strict=True):
        fact = as_fact(claim, type.width, format)
        # An operation that has operands but can have no value is poison.
        results.append(
            fact.tainted(poison=poison or (rule.strict and not fact.classes), undef=undef)
        )
    return results


def _all_lanes(rule: Rule, context: Context, operands: Sequence[Lanes]) -> list[Lanes]:
    shapes = zip(context.types, context.formats, strict=True)
    if rule.strict and any(_is_unreached(lanes.common) for lanes in operands):
        return [Lanes.splat(Fact.bottom(type.width, format), type.lanes) for type, format in shapes]
    poison, undef = _makes_poison(rule, context, operands), False
    if rule.strict:
        poison = poison or any(lanes.common.may_be_poison for lanes in operands)
        undef = any(lanes.common.may_be_undef for lanes in operands)
    results = []
    for claim, (type, format) in zip(rule.claims(context, operands), shapes, strict=True):
        if type.is_scalable and isinstance(claim, Lanes):
            claim = claim.common
        lanes = _as_lanes(claim, type.lanes, type.width, format)
        if poison or undef:
            lanes = lanes.tainted(poison=poison, undef=undef)
        results.append(lanes)
    return results


def _is_unreached(fact: Fact) -> bool:
    return fact.is_bottom and not fact.may_be_poison


def _makes_poison(rule: Rule, context: Context, operands: Sequence[Fact | Lanes]) -> bool:
    return bool(rule.poison(context, *operands)) if callable(rule.poison) else rule.poison


def _as_lanes(claim: Any, count: int, width: int, format: FloatFormat | None) -> Lanes:
    if not isinstance(claim, Lanes):
        return Lanes.splat(as_fact(claim, width, format), count)
    if claim.count != count:
        raise ValueError(f"facts of {claim.count} lanes cannot describe a value of {count}")
    if claim.common.format is format and claim.common.bits.width == width:
        return claim
    return claim.map(lambda fact: as_fact(fact, width, format))


def _floats(context: Context) -> tuple[list[bool], list[bool]]:
    """Which results and which operands the fast-math flags speak of.

    On what only moves bits, such as a select or a load, that is the result.
    """
    signature = SIGNATURES.get(context.operation, _ANY_SIGNATURE)
    results, operands = register_slots(signature, len(context.types), len(context.operand_types))
    is_move = len(results) == 1 and results[0] in _MOVED_SLOTS
    return (
        [is_move or slot in FLOAT_SLOTS for slot in results],
        [slot in FLOAT_SLOTS for slot in operands],
    )


def excluded_by(flags: Collection[str]) -> FPClass:
    """The classes that these flags make poison."""
    nans = FPClass.NAN if "nnan" in flags else FPClass.NONE
    return nans | FPClass.INF if "ninf" in flags else nans


def _apply_value_flags(
    context: Context, values: Sequence[Lanes], is_float: Sequence[bool]
) -> list[Lanes]:
    """nnan and ninf make their classes poison; under nsz a zero may take either sign."""
    flags = context.flags
    excluded = excluded_by(flags)

    def apply(fact: Fact) -> Fact:
        if "nsz" in flags and fact.may_be(FPClass.ZERO):
            sign_bit = fact.bits.sign_bit
            zeros = Fact.of(KnownBits(fact.width, zero=sign_bit - 1), fact.format)
            fact = fact.join(zeros)
        return fact.without(excluded)

    return [lanes.map(apply) if own else lanes for lanes, own in zip(values, is_float, strict=True)]
