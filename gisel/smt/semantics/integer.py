"""Integer and pointer operations."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable

import z3

from gisel.smt import terms
from gisel.smt.step import Lane, Step, Value, each_lane, lanewise, whole
from gisel.smt.terms import Term, all_of, any_of, at_least, constant, field, resize, select
from mir import IntLiteral, Predicate

Binary = Callable[[Term, Term], Term]

_PREDICATES: dict[str, Binary] = {
    "eq": operator.eq, "ne": lambda a, b: z3.Not(a == b),
    "slt": operator.lt, "sle": operator.le, "sgt": operator.gt, "sge": operator.ge,
    "ult": z3.ULT, "ule": z3.ULE, "ugt": z3.UGT, "uge": z3.UGE,
}  # fmt: skip

EXTREMES: dict[str, Binary] = {
    "SMIN": lambda a, b: select(a < b, a, b),
    "SMAX": lambda a, b: select(a > b, a, b),
    "UMIN": lambda a, b: select(z3.ULT(a, b), a, b),
    "UMAX": lambda a, b: select(z3.UGT(a, b), a, b),
}
_RING: dict[str, Binary] = {"ADD": operator.add, "SUB": operator.sub, "MUL": operator.mul}
_BITWISE: dict[str, Binary] = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor}


def _is_signed(step: Step) -> bool:
    """Opcodes that come in pairs start with G_S or G_U."""
    return step.operation.startswith("G_S")


def _exactly(combine: Binary, a: Term, b: Term, *, signed: bool) -> Term:
    """The result in a width where it cannot wrap."""
    width = 2 * a.size() if combine is operator.mul else a.size() + 2
    return combine(resize(a, width, signed=signed), resize(b, width, signed=signed))


def _overflows(exact: Term, width: int, *, signed: bool) -> Term:
    return terms.differ(exact, resize(field(exact, 0, width), exact.size(), signed=signed))


def _limit(width: int, downwards: Term, *, signed: bool) -> Term:
    """The end of the range that an overflow saturates at."""
    least = 1 << width - 1 if signed else 0
    return select(downwards, constant(least, width), constant(least - 1, width))


def _saturate(exact: Term, width: int, *, signed: bool) -> Term:
    limit = _limit(width, terms.is_negative(exact), signed=signed)
    return select(_overflows(exact, width, signed=signed), limit, field(exact, 0, width))


def _wrapping(combine: Binary, step: Step, a: Term, b: Term) -> Term:
    for flag, signed in (("nuw", False), ("nsw", True)):
        if flag in step.flags:
            step.poison_if(
                _overflows(_exactly(combine, a, b, signed=signed), a.size(), signed=signed)
            )
    return combine(a, b)


def _with_overflow(combine: Binary, step: Step, a: Term, b: Term, carry: Term = None) -> Term:
    signed = _is_signed(step)
    exact = _exactly(combine, a, b, signed=signed)
    if carry is not None:
        exact = combine(exact, resize(field(carry, 0, 1), exact.size()))
    overflow = _overflows(exact, a.size(), signed=signed)
    return field(exact, 0, a.size()), step.boolean(overflow, result=1)


def _saturating(combine: Binary, step: Step, a: Term, b: Term) -> Term:
    signed = _is_signed(step)
    return _saturate(_exactly(combine, a, b, signed=signed), a.size(), signed=signed)


def _plain(combine: Binary, _: Step, a: Term, b: Term) -> Term:
    return combine(a, b)


for _name, _combine in _RING.items():
    lanewise(f"G_{_name}")(functools.partial(_wrapping, _combine))
    lanewise(f"G_U{_name}O", f"G_S{_name}O")(functools.partial(_with_overflow, _combine))
    if _name != "MUL":
        lanewise(f"G_U{_name}E", f"G_S{_name}E")(functools.partial(_with_overflow, _combine))
        lanewise(f"G_U{_name}SAT", f"G_S{_name}SAT")(functools.partial(_saturating, _combine))
for _name, _combine in (EXTREMES | _BITWISE).items():
    if _name != "OR":
        lanewise(f"G_{_name}")(functools.partial(_plain, _combine))


@lanewise("G_CONSTANT")
def _constant(step: Step) -> Term:
    return constant(step.immediate(IntLiteral).signed, step.width)


@lanewise("G_OR")
def _or(step: Step, a: Term, b: Term) -> Term:
    step.poison_if(a & b != 0, "disjoint")
    return a | b


@lanewise("G_PTR_ADD")
def _pointer_add(step: Step, base: Term, offset: Term) -> Term:
    return _wrapping(operator.add, step, base, resize(offset, base.size(), signed=True))


@lanewise("G_PTRMASK")
def _pointer_mask(_: Step, pointer: Term, mask: Term) -> Term:
    return pointer & ~resize(~mask, pointer.size())


@lanewise("G_UMULH", "G_SMULH")
def _multiply_high(step: Step, a: Term, b: Term) -> Term:
    return field(_exactly(operator.mul, a, b, signed=_is_signed(step)), a.size(), a.size())


@whole("G_UDIV", "G_SDIV", "G_UREM", "G_SREM", "G_UDIVREM", "G_SDIVREM")
def _divide(step: Step, dividends: Value, divisors: Value) -> list[Value]:
    signed, wanted = _is_signed(step), step.operation[3:]

    def compute(step: Step, a: Term, b: Term) -> Term:
        quotient, rest = (a / b, z3.SRem(a, b)) if signed else (z3.UDiv(a, b), z3.URem(a, b))
        step.poison_if(rest != 0, "exact")
        return {"DIV": quotient, "REM": rest, "DIVREM": (quotient, rest)}[wanted]

    for a, b in zip(dividends, divisors, strict=True):
        step.undefined_if(any_of(b.poison, b.bits == 0))
        if signed:
            step.undefined_if(all_of(any_of(a.poison, a.bits == 1 << step.width - 1), b.bits == -1))
    return each_lane(step, compute, [dividends, divisors])


@lanewise("G_ABS")
def _absolute(_: Step, a: Term) -> Term:
    return select(terms.is_negative(a), -a, a)


@lanewise("G_ABDS", "G_ABDU")
def _absolute_difference(step: Step, a: Term, b: Term) -> Term:
    return select(a > b if step.operation == "G_ABDS" else z3.UGT(a, b), a - b, b - a)


@lanewise("G_UAVGFLOOR", "G_SAVGFLOOR", "G_UAVGCEIL", "G_SAVGCEIL")
def _average(step: Step, a: Term, b: Term) -> Term:
    total = _exactly(operator.add, a, b, signed=_is_signed(step))
    return field(total + int(step.operation.endswith("CEIL")), 1, a.size())


def _shift_amount(step: Step, value: Term, amount: Term) -> Term:
    step.poison_if(at_least(amount, value.size()))
    return resize(amount, value.size())


def _loses_bits(value: Term, amount: Term, *, signed: bool) -> Term:
    shifted = value << amount
    return terms.differ(shifted >> amount if signed else z3.LShR(shifted, amount), value)


@lanewise("G_SHL")
def _shift_left(step: Step, value: Term, amount: Term) -> Term:
    amount = _shift_amount(step, value, amount)
    step.poison_if(_loses_bits(value, amount, signed=False), "nuw")
    step.poison_if(_loses_bits(value, amount, signed=True), "nsw")
    return value << amount


@lanewise("G_USHLSAT", "G_SSHLSAT")
def _shift_left_saturating(step: Step, value: Term, amount: Term) -> Term:
    amount, signed = _shift_amount(step, value, amount), _is_signed(step)
    limit = _limit(value.size(), terms.is_negative(value) if signed else terms.FALSE, signed=signed)
    return select(_loses_bits(value, amount, signed=signed), limit, value << amount)


@lanewise("G_LSHR", "G_ASHR")
def _shift_right(step: Step, value: Term, amount: Term) -> Term:
    amount = _shift_amount(step, value, amount)
    shifted = value >> amount if step.operation == "G_ASHR" else z3.LShR(value, amount)
    step.poison_if(shifted << amount != value, "exact")
    return shifted


@lanewise("G_FSHL", "G_FSHR")
def _funnel_shift(step: Step, high: Term, low: Term, amount: Term) -> Term:
    width = high.size()
    amount = resize(z3.URem(resize(amount, max(amount.size(), 2 * width)), width), 2 * width)
    both = z3.Concat(high, low)
    if step.operation.endswith("L"):
        return field(both << amount, width, width)
    return field(z3.LShR(both, amount), 0, width)


@lanewise("G_ROTL", "G_ROTR")
def _rotate(step: Step, value: Term, amount: Term) -> Term:
    return _funnel_shift(step, value, value, amount)


@lanewise("G_UBFX", "G_SBFX")
def _bit_field(step: Step, value: Term, low: Term, count: Term) -> Term:
    width = value.size()
    roomy = max(low.size(), count.size(), width) + 1
    step.poison_if(at_least(resize(low, roomy) + resize(count, roomy), width + 1))
    step.poison_if(count == 0)
    return bit_field(value, resize(low, width), resize(count, width), signed=_is_signed(step))


def bit_field(value: Term, low: Term, count: Term, *, signed: bool) -> Term:
    """Extends the `count` bits from bit `low` up, which must lie within the value."""
    spare = value.size() - count
    raised = z3.LShR(value, low) << spare
    return raised >> spare if signed else z3.LShR(raised, spare)


@lanewise("G_CTLZ", "G_CTTZ", "G_CTLZ_ZERO_UNDEF", "G_CTTZ_ZERO_UNDEF")
def _count_zeros(step: Step, value: Term) -> Term:
    if step.operation.endswith("UNDEF"):
        step.poison_if(value == 0)
    count = terms.leading_zeros if "CTLZ" in step.operation else terms.trailing_zeros
    return count(value, step.width)


@lanewise("G_CTPOP")
def _count_ones(step: Step, value: Term) -> Term:
    return terms.population(value, step.width)


@lanewise("G_BSWAP", "G_BITREVERSE")
def _reverse(step: Step, value: Term) -> Term:
    unit = 8 if step.operation == "G_BSWAP" else 1
    pieces = [field(value, low, unit) for low in range(0, value.size(), unit)]
    return terms.concatenate(pieces[::-1])


@lanewise("G_ICMP")
def _compare(step: Step, a: Term, b: Term) -> Term:
    step.poison_if(terms.is_negative(a ^ b), "samesign")
    return step.boolean(_PREDICATES[step.immediate(Predicate).name](a, b))


@lanewise("G_SCMP", "G_UCMP")
def _three_way_compare(step: Step, a: Term, b: Term) -> Term:
    less = a < b if _is_signed(step) else z3.ULT(a, b)
    return select(less, constant(-1, step.width), terms.from_bool(a != b, step.width))


@lanewise("G_ZEXT", "G_PTRTOINT", "G_INTTOPTR")
def _zero_extend(step: Step, value: Term) -> Term:
    step.poison_if(terms.is_negative(value), "nneg")
    return resize(value, step.width)


@lanewise("G_SEXT")
def _sign_extend(step: Step, value: Term) -> Term:
    return resize(value, step.width, signed=True)


@lanewise("G_ANYEXT")
def extend_with_anything(step: Step, value: Term) -> Term:
    if step.width <= value.size():
        return resize(value, step.width)
    return z3.Concat(step.anything("high bits", step.width - value.size()), value)


@lanewise("G_TRUNC")
def _truncate(step: Step, value: Term) -> Term:
    step.poison_if(_overflows(value, step.width, signed=False), "nuw")
    step.poison_if(_overflows(value, step.width, signed=True), "nsw")
    return resize(value, step.width)


@lanewise("G_TRUNC_SSAT_S", "G_TRUNC_SSAT_U", "G_TRUNC_USAT_U")
def _truncate_saturating(step: Step, value: Term) -> Term:
    exact = resize(value, value.size() + 1, signed="_SSAT" in step.operation)
    return _saturate(exact, step.width, signed=step.operation.endswith("S"))


@lanewise("G_SEXT_INREG")
def _sign_extend_in_register(step: Step, value: Term) -> Term:
    return resize(resize(value, step.number()), step.width, signed=True)


@lanewise("G_ASSERT_ZEXT", "G_ASSERT_SEXT")
def _assert_extended(step: Step, value: Term) -> Term:
    signed = step.operation == "G_ASSERT_SEXT"
    step.poison_if(_overflows(value, min(step.number(), step.width), signed=signed))
    return value


@lanewise("G_ASSERT_ALIGN")
def _assert_aligned(step: Step, pointer: Term) -> Term:
    step.poison_if(pointer & step.number() - 1 != 0)
    return pointer


@whole("G_FREEZE")
def _freeze(step: Step, value: Value) -> list[Value]:
    def frozen(lane: Lane) -> Lane:
        if lane.poison.eq(terms.FALSE):
            return lane
        step.enter([lane.bits])
        return Lane(select(lane.poison, step.anything("frozen", step.width), lane.bits))

    return [[frozen(lane) for lane in value]]
