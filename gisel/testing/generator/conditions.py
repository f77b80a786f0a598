"""Writes the conditions of branches and selects, and code that makes use of what they test."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import attrs

from gisel.testing.generator.operands import FLOAT_PREDICATES, INT_PREDICATES, Operands
from mir import LLT, S1, S32


class Number(NamedTuple):
    """A register, and how it is meant to be read."""

    register: str
    is_float: bool


@attrs.define
class Guard:
    condition: str
    tested: list[Number]  # the subject first, then what was made of it on the way to a compare
    ordered: list[tuple[str, str]]  # the pairs of integer registers that it compares


def condition(at: Operands, subject: str | None = None, is_float: bool | None = None) -> Guard:
    """A test of the subject, perhaps combined with another. The default subject is a scalar."""
    draws = at.draws
    if is_float is None:
        is_float = draws.chance(50)
    subject = subject or at.varying(at.float_type() if is_float else at.int_type(), is_float)
    number = Number(subject, is_float and at.types[subject].float_format is not None)
    guard, kind = _test(at, number), draws.below(20)
    first, type = guard.condition, at.types[guard.condition]
    if kind == 12:
        guard.condition = at.define(type, f"G_FREEZE {first}")
    elif kind == 13:
        guard.condition = at.define(type, f"G_XOR {first}, {at.constant(type, bits=1)}")
    elif kind > 13:
        other = _test(at, number) if type.is_vector or not draws.chance(30) else condition(at)
        if kind == 19:  # `a && b` or `a || b`
            truth = draws.below(2)
            arms = [other.condition, at.constant(type, bits=truth)]
            text = f"G_SELECT {first}, {', '.join(arms[::-1] if truth else arms)}"
        else:
            opcode = draws.pick(("G_AND", "G_OR", "G_AND", "G_OR", "G_XOR"))
            text = f"{opcode} {first}, {other.condition}"
        tested, ordered = guard.tested + other.tested, guard.ordered + other.ordered
        guard = Guard(at.define(type, text), tested, ordered)
    at.scope.append(subject)
    return guard


def _test(at: Operands, subject: Number) -> Guard:
    """A compare or a class test of the subject, or of something that is made of it."""
    draws, tested = at.draws, [subject]
    for _ in range(draws.pick((0, 0, 0, 1, 1, 2))):
        tested.append(detour(at, tested[-1]))
    (register, is_float), ordered = tested[-1], list[tuple[str, str]]()
    type, kind = at.types[register], draws.below(10)
    if is_float and draws.chance(25):
        text = f"G_IS_FPCLASS {register}, {at.class_mask()}"
        return Guard(at.define(type.with_width(1), text), tested, ordered)
    if kind < 4:
        other = at.constant(type, is_float)
    elif kind < 6:
        other = _modest_constant(at, type, is_float)
    else:
        other = at.varying(type, is_float)
        if other == register and not draws.chance(20):
            other = at.argument(type)
        tested.append(Number(other, is_float))
        if not is_float:
            ordered.append((register, other))
    pair = f"{other}, {register}" if draws.chance(25) else f"{register}, {other}"
    if is_float:
        flag = draws.pick(("nnan ", "ninf ", "nsz ")) if draws.chance(8) else ""
        text = f"{flag}G_FCMP floatpred({draws.pick(FLOAT_PREDICATES)}), {pair}"
    else:
        flag = "samesign " if draws.chance(4) else ""
        text = f"{flag}G_ICMP intpred({draws.pick(INT_PREDICATES)}), {pair}"
    return Guard(at.define(type.with_width(1), text), tested, ordered)


def _modest_constant(at: Operands, type: LLT, is_float: bool) -> str:
    """A count of bits, or a float of a few digits from 1/4 up to 32."""
    draws, format = at.draws, type.float_format
    if not (is_float and format):
        return at.constant(type, bits=draws.between(0, type.width))
    size = (4 * (format.bias - 2) + draws.below(28)) << (format.fraction_bits - 2)
    return at.constant(type, True, size | (format.sign_bit if draws.chance(30) else 0))


def detour(at: Operands, source: Number) -> Number:
    """One instruction on the value, of a kind through which a guard may be carried."""
    make, opcodes = at.draws.pick(_FLOAT_DETOURS if source.is_float else _INT_DETOURS)
    return make(at, at.draws.pick(opcodes.split(", ")), source)


def _unary(at: Operands, opcode: str, source: Number) -> Number:
    return source._replace(
        register=at.define(at.types[source.register], f"{opcode} {source.register}")
    )


def _binary(at: Operands, opcode: str, source: Number) -> Number:
    (register, is_float), draws = source, at.draws
    type, kind = at.types[register], draws.below(8)
    if kind < 4:
        other = _modest_constant(at, type, is_float)
    else:
        other = at.constant(type, is_float) if kind < 7 else at.value(type, is_float)
    pair = f"{other}, {register}" if draws.chance(25) else f"{register}, {other}"
    return Number(at.define(type, f"{opcode} {pair}"), is_float)


def _by_amount(at: Operands, opcode: str, source: Number) -> Number:
    type = at.types[source.register]
    amount = at.draws.between(1, type.width) if opcode.endswith(("DIV", "REM")) else None
    constant = at.constant(type, bits=amount or at.draws.below(type.width))
    return Number(at.define(type, f"{opcode} {source.register}, {constant}"), False)


def _resized(at: Operands, extension: str, source: Number) -> Number:
    type, widths = at.types[source.register], (32, 16, 64) if source.is_float else (32, 8, 64, 16)
    width = at.draws.pick([each for each in widths if each != type.width])
    narrowing = "G_FPTRUNC" if source.is_float else "G_TRUNC"
    opcode = extension if width > type.width else narrowing
    return source._replace(
        register=at.define(type.with_width(width), f"{opcode} {source.register}")
    )


def _converted(at: Operands, opcode: str, source: Number) -> Number:
    type = at.types[source.register].with_width(at.draws.pick((32, 32, 16, 64)))
    return Number(at.define(type, f"{opcode} {source.register}"), not source.is_float)


def _as_integer(at: Operands, opcode: str, source: Number) -> Number:
    return _binary(at, opcode, Number(source.register, False))


_Detour = tuple[Callable[[Operands, str, Number], Number], str]
_INT_DETOURS: tuple[_Detour, ...] = (
    (_binary, "G_ADD, G_SUB"),
    (_binary, "G_ADD, G_SUB, nuw G_ADD, nsw G_ADD, nuw G_SUB, nsw G_SUB, G_MUL"),
    (_binary, "G_AND, G_OR, G_XOR, G_AND, G_UMIN, G_UMAX, G_SMIN, G_SMAX"),
    (_by_amount, "G_SHL, G_LSHR, G_ASHR, nuw G_SHL, exact G_LSHR, G_UDIV, G_UREM, G_SDIV"),
    (_unary, "G_CTLZ, G_CTTZ, G_CTPOP, G_CTLZ_ZERO_UNDEF, G_CTTZ_ZERO_UNDEF, G_ABS"),
    (_unary, "COPY, G_FREEZE"),
    (_resized, "G_ZEXT, G_SEXT, G_ZEXT, G_SEXT, G_ANYEXT"),
    (_converted, "G_SITOFP, G_UITOFP"),
)
_FLOAT_DETOURS: tuple[_Detour, ...] = (
    (_unary, "G_FABS, G_FNEG"),
    (_unary, "G_FABS, COPY, G_FCANONICALIZE, G_FREEZE, G_FSQRT, G_FFLOOR, G_INTRINSIC_TRUNC"),
    (_binary, "G_FADD, G_FSUB, G_FMUL, G_FMINNUM, G_FMAXNUM, nsz G_FADD, nnan G_FMUL"),
    (_resized, "G_FPEXT"),
    (_converted, "G_FPTOSI, G_FPTOUI"),
    (_as_integer, "G_AND, G_ADD"),
)


def read_across_lanes(at: Operands, source: Number) -> Number:
    """On AMDGPU, what some other thread holds in the register."""
    register, draws = source.register, at.draws
    if at.types[register] is not S32:
        return source
    name = draws.pick(("readfirstlane", "readfirstlane", "readlane", "ds.bpermute"))
    operands = register
    if name == "readlane":
        operands = f"{register}, {at.constant(S32, bits=draws.below(3))}"
    elif name == "ds.bpermute":
        operands = f"{at.constant(S32, bits=4 * draws.below(3))}, {register}"
    text = f"G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.{name}), {operands}"
    return source._replace(register=at.define(S32, text))


def use(at: Operands, guard: Guard) -> None:
    """Reads some of what the guard tests, so that its facts at this place are put to the test."""
    draws = at.draws
    chosen = dict.fromkeys([guard.tested[0], draws.pick(guard.tested)])
    for number in chosen:
        if number.is_float and draws.chance(15):
            fraction(at, number.register)
        else:
            _unary(at, "COPY", number)
    if guard.ordered and draws.chance(80):
        relate(at, *draws.pick(guard.ordered))


def relate(at: Operands, first: str, second: str) -> None:
    """A difference or a compare of two integers, as in the mirrored index `n - 1 - i`."""
    draws, type = at.draws, at.types[first]
    low, high = (second, first) if draws.chance(40) else (first, second)
    kind = draws.below(6)

    def moved(register: str) -> str:
        opcode, amount = draws.pick(("G_ADD", "G_SUB")), draws.pick((-1, 1, 1, 2))
        return at.define(type, f"{opcode} {register}, {at.constant(type, bits=amount)}")

    if kind < 2:
        predicate = draws.pick(INT_PREDICATES)
        low = moved(low) if draws.chance(15) else low
        at.define(type.with_width(1), f"G_ICMP intpred({predicate}), {low}, {high}")
    elif kind == 2:
        complement = at.define(type, f"G_XOR {low}, {at.constant(type, bits=-1)}")
        at.define(type, f"G_ADD {high}, {complement}")
    else:
        high, low = moved(high) if kind == 3 else high, moved(low) if kind == 4 else low
        at.define(type, f"G_SUB {high}, {low}")


def fraction(at: Operands, register: str) -> None:
    """`x - floor(x)`, or now and then something that only looks like it."""
    draws, type = at.draws, at.types[register]
    others = ("G_FCEIL", "G_INTRINSIC_TRUNC", "G_FRINT", "nsz G_FFLOOR")
    opcode = draws.pick(others) if draws.chance(25) else "G_FFLOOR"
    whole = at.define(type, f"{opcode} {at.value(type, True) if draws.chance(8) else register}")
    flag = draws.pick(("nnan ", "ninf ", "nsz ")) if draws.chance(15) else ""
    if draws.chance(20):
        text = f"G_FADD {register}, {at.define(type, f'G_FNEG {whole}')}"
    else:
        text = f"G_FSUB {whole}, {register}" if draws.chance(10) else f"G_FSUB {register}, {whole}"
    at.unused[at.define(type, flag + text)] = None


def negated(at: Operands, truth: str) -> str:
    return at.listing.define(S1, f"G_XOR {truth}, {at.listing.define(S1, 'G_CONSTANT i1 true')}")
