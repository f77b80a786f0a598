"""Chooses how each narrow value is extended, so that few extensions cost an instruction.

A widened value often has the right high bits already: a quotient of zero-extended numbers is
zero-extended, and so is their sum if it cannot wrap. No lowering sees another's work, so `Forecast`
works out from the narrow code which extensions will be free. It only guides choices: a wrong
forecast costs an instruction, and never a wrong bit.
"""

from __future__ import annotations

import itertools
import operator

from analysis import Fact
from legalizer import reshape
from legalizer.integers.words import (
    ANY,
    COUNTS,
    NO_WRAP,
    SIGN,
    ZERO,
    Value,
    Words,
    bits_needed,
    bounds,
    by_opcode,
    extension_for,
    fact_at,
    fits,
)
from legalizer.site import Site
from mir import Instruction, Predicate

Kinds = frozenset[str]

_BOTH, _NEITHER = frozenset({ZERO, SIGN}), frozenset[str]()
_SHORT_MASK = 11  # the bits that one instruction can mask on the usual targets
_VOTERS = 16  # users that are asked which extension they want


# What an operation needs of its operands, and what it then gives.
NEEDS = by_opcode(
    {
        "ZEXT LSHR UDIV UREM UDIVREM UITOFP UMULH UMULO UADDSAT CTPOP CTLZ": ZERO,
        "SEXT ASHR SDIV SREM SDIVREM SITOFP SMULH SMULO SADDSAT SSUBSAT SMIN SMAX ABS": SIGN,
        "SADDO SSUBO": SIGN,
    }
)
GIVES = by_opcode(
    {
        f"ZEXT ZEXTLOAD LSHR UDIV UREM UDIVREM UMULH UADDSAT ABS FPTOUI {COUNTS}": ZERO,
        "SEXT SEXTLOAD ASHR SDIV SREM SDIVREM SMULH SADDSAT SSUBSAT SMIN SMAX FPTOSI": SIGN,
        "SEXT_INREG SCMP UCMP": SIGN,
    }
)
_WRAPPING = {
    "G_ADD": operator.add,
    "G_SUB": operator.sub,
    "G_MUL": operator.mul,
    "G_SHL": operator.lshift,
}
# These commute with both extensions.
_MOVES = (
    *("G_PHI", "G_SELECT", "G_AND", "G_OR", "G_XOR", "COPY", "G_FREEZE", "G_ANYEXT"),
    *("G_ASSERT_ZEXT", "G_ASSERT_SEXT", "G_CONSTANT_FOLD_BARRIER"),
)
# Either extension keeps the unsigned order.
UNSIGNED_ORDERS = ("G_UMIN", "G_UMAX", "G_USUBSAT")
# For these an architecture has instructions on 32 bits that extend the sign to 64.
_SIGN_EXTENDED_WORDS = {"riscv": (*_WRAPPING, "G_LSHR", "G_UDIV", "G_UREM")}


def for_booleans(site: Site, register: str) -> str:
    """The extension that makes the target's `true` of a set bit."""
    is_float = site.function.definition(register) is site.instruction and "FCMP" in site.operation
    is_vector = site.type_of(register).is_vector
    return reshape.TRUTHS[site.env.booleans.contents(is_vector=is_vector, is_float=is_float)]


def as_condition(words: Words, bit: Value, position: int) -> str:
    """Stands for a result that is a condition, in the form that the target gives one."""
    result = words.site.instruction.defs[position]
    flag, kind = words.of(result), for_booleans(words.site, result)
    return flag.register(flag.resized(-bit if isinstance(bit, int) and kind == SIGN else bit, kind))


class Forecast:
    """Extends narrow values to the type of `words`."""

    def __init__(self, words: Words) -> None:
        self.words = words

    def extended(self, register: str, kind: str) -> Value:
        fact = self.words.fact(register)
        if fact.value is not None:
            is_signed = kind == SIGN or (kind == ANY and fact.width > 1)
            return self.words.known(fact.smin if is_signed else fact.value)
        if kind != ANY and self._is_undefined(register):
            return 0
        if kind != ANY and fact.smin >= 0:  # the two extensions agree
            kind = min(self.free(register) or {self._cheaper(register)})
        return self.words.resized(register, kind)

    def either(self, *registers: str) -> str:
        """For operands that need the same extension, whichever it is."""
        if not registers:
            return ZERO
        cheaper = self._cheaper(registers[0])
        return min((cheaper, *_BOTH - {cheaper}), key=lambda kind: self.cost(kind, *registers))

    def cost(self, kind: str, *registers: str) -> int:
        """A constant that is long in this form is not as bad as an extension."""
        dear = [each for each in registers if kind not in self.free(each)]
        return sum(1 if self.words.fact(each).value is not None else 2 for each in dear)

    def kept_by(self, instruction: Instruction) -> str:
        """The extension, if any, that is free for the operands and lasts through to the result."""
        for each in self._inputs(instruction):
            self.free(each)
        return self._choose(instruction, self._lasting(instruction))

    def free(self, register: str) -> Kinds:
        """Each value starts with both, and loses what its operands lack, also round a loop."""
        known, function = self._known, self.words.site.function
        found: list[Instruction] = []
        pending = [register]
        while pending:
            if (each := pending.pop()) not in known:
                source = function.definition(each)
                known[each] = self._given(each, source)
                if source and (inputs := self._inputs(source)):
                    found.append(source)
                    pending += inputs
        while found:
            before = [known[each.defs[0]] for each in found]
            for source in reversed(found):
                known[source.defs[0]] &= self._derived(source)
            if before == [known[each.defs[0]] for each in found]:
                break
        return known[register]

    def wanted(self, register: str) -> str:
        """What most of the nearest users ask for."""
        site, votes = self.words.site, dict.fromkeys(_BOTH, 0)
        function, new = site.function, site._job.new
        is_new = function.definition(register) in new  # others' work must not sway the vote
        carriers = [register]
        users = (
            user for each in carriers for user in function.users(each) if is_new == (user in new)
        )
        for user in itertools.islice(users, _VOTERS):
            if kind := _need_of(user):
                votes[kind] += 1
            elif user.opcode in (*_MOVES, *_WRAPPING) and user.defs[0] not in carriers:
                carriers.append(user.defs[0])
        if votes[ZERO] == votes[SIGN]:
            return self._cheaper(register)
        return ZERO if votes[ZERO] > votes[SIGN] else SIGN

    @property
    def _known(self) -> dict[str, Kinds]:
        return self.words.site._job.free_extensions.setdefault(self.words.width, {})

    def _cheaper(self, register: str) -> str:
        return SIGN if self.words.site.type_of(register).width == 32 else ZERO

    def _fact(self, instruction: Instruction, register: str) -> Fact:
        return fact_at(self.words.site, register, instruction)

    def _is_undefined(self, register: str) -> bool:
        source = self.words.site.function.definition(register)
        return source is not None and source.opcode == "G_IMPLICIT_DEF"

    def _inputs(self, instruction: Instruction) -> tuple[str, ...]:
        """The narrow operands whose high bits reach the result."""
        opcode, uses, types = instruction.opcode, instruction.uses, self.words.site.function.types
        if opcode not in (*_MOVES, *_WRAPPING, *UNSIGNED_ORDERS, "G_TRUNC"):
            return ()
        inputs = uses[1:] if opcode == "G_SELECT" else uses[:1] if opcode == "G_SHL" else uses
        are_narrow = all(each in types and types[each].width < self.words.width for each in inputs)
        return inputs if are_narrow else ()

    def _given(self, register: str, source: Instruction | None) -> Kinds:
        """For a value that takes nothing from its operands; else, the most that it may have."""
        if source is None:
            return _NEITHER
        fact = self._fact(source, register)
        if fact.value is not None:
            return _BOTH if fact.smin >= 0 or fact.width <= _SHORT_MASK else frozenset({SIGN})
        if self._inputs(source) or source.opcode == "G_IMPLICIT_DEF":
            return _BOTH
        if source.opcode == "G_TRUNC":
            return self._surviving(source)
        if source.opcode in ("G_ICMP", "G_FCMP", "G_IS_FPCLASS") or (
            fact.width == 1 and register != source.defs[0]
        ):
            kind = for_booleans(self.words.site, register)
        elif source.opcode == "G_LOAD":
            kind = self.wanted(register) if fact.width % 8 == 0 else ANY
        else:
            kind = SIGN if self._is_word(source) else GIVES.get(source.opcode, ANY)
        return _kinds(kind, fact)

    def _derived(self, instruction: Instruction) -> Kinds:
        fact = self._fact(instruction, instruction.defs[0])
        if fact.value is not None:
            return _BOTH
        if instruction.opcode in UNSIGNED_ORDERS:
            return _kinds(self.either(*instruction.uses), fact)
        kind = self._choose(instruction, self._lasting(instruction))
        return _kinds(SIGN if kind == ANY and self._is_word(instruction) else kind, fact)

    def _lasting(self, instruction: Instruction) -> Kinds:
        opcode, inputs = (
            instruction.opcode,
            [self._known[each] for each in self._inputs(instruction)],
        )
        kinds = _BOTH.intersection(*inputs)
        if opcode == "G_AND":
            return kinds | ({ZERO} & _NEITHER.union(*inputs))
        if opcode == "G_FREEZE":
            operand = self._fact(instruction, instruction.uses[0])
            return _NEITHER if operand.may_be_poison or operand.may_be_undef else kinds
        if opcode == "G_TRUNC":
            return kinds & self._surviving(instruction)
        if opcode in _WRAPPING:
            return frozenset(kind for kind in kinds if self.cannot_wrap(instruction, kind))
        return kinds

    def _choose(self, instruction: Instruction, kinds: Kinds) -> str:
        result = instruction.defs[0]
        if len(kinds) == 2:
            return self.wanted(result)
        if kinds == {ZERO} and self._is_word(instruction):
            is_better = self._fact(instruction, result).smin >= 0 or self.wanted(result) == ZERO
            return ZERO if is_better else ANY
        return min(kinds, default=ANY)

    def _surviving(self, truncation: Instruction) -> Kinds:
        width = self.words.site.type_of(truncation.defs[0]).width
        whole = self._fact(truncation, truncation.uses[0])
        return frozenset(
            kind
            for kind, flag in NO_WRAP.items()
            if flag in truncation.flags or bits_needed(whole, kind) <= width
        )

    def _is_word(self, instruction: Instruction) -> bool:
        site = self.words.site
        is_listed = instruction.opcode in _SIGN_EXTENDED_WORDS.get(site.target.arch, ())
        return is_listed and site.type_of(instruction.defs[0]).width == 32

    def cannot_wrap(self, instruction: Instruction, kind: str) -> bool:
        if NO_WRAP[kind] in instruction.flags:
            return True
        x, y = (self._fact(instruction, use) for use in instruction.uses)
        others = bounds(y, kind)
        if instruction.opcode == "G_SHL":
            others = min(y.umin, x.width), min(y.umax, x.width)
        corners = [_WRAPPING[instruction.opcode](a, b) for a in bounds(x, kind) for b in others]
        return fits(min(corners), max(corners), x.width, kind)


def truncated(words: Words, value: Value, result: str, kind: str = ANY) -> str:
    """Stands for a narrow result. Its flags record the extension that `value` is known to be."""
    site = words.site
    kinds = _kinds(kind, fact_at(site, result))
    flags = [flag for each, flag in NO_WRAP.items() if each in kinds]
    return site.build("G_TRUNC", site.type_of(result), words.register(value), flags=flags)


def _kinds(kind: str, fact: Fact) -> Kinds:
    return _NEITHER if kind == ANY else _BOTH if fact.smin >= 0 else frozenset({kind})


def _need_of(user: Instruction) -> str | None:
    predicate = user.immediates[0] if user.opcode == "G_ICMP" else None
    if isinstance(predicate, Predicate) and extension_for(predicate.name) == SIGN:
        return SIGN
    return NEEDS.get(user.opcode)
