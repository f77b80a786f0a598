"""AMDGPU's operations on the bytes and halves of a word, and its cube maps."""

from __future__ import annotations

from collections.abc import Sequence

import z3

from gisel.smt import terms
from gisel.smt.floats import decode, encode, is_nan, sort_of
from gisel.smt.semantics import arithmetic
from gisel.smt.semantics.fastmath import checked_result, read, some_nan
from gisel.smt.step import Lane, Step, Value, apply, lanewise, whole
from gisel.smt.terms import FALSE, TRUE, Term, all_of, constant, field, first_of, resize, select
from mir import Flush


def _fields(word: Term, width: int) -> list[Term]:
    return [field(word, low, width) for low in range(0, word.size(), width)]


@lanewise("llvm.amdgcn.perm")
def _permute_bytes(_: Step, high: Term, low: Term, selectors: Term) -> Term:
    data = _fields(low, 8) + _fields(high, 8)
    options = [*data, *(byte >> 7 for byte in data[1::2]), constant(0, 8)]

    def selected(selector: Term) -> Term:
        cases = ((selector == index, byte) for index, byte in enumerate(options))
        return first_of(*cases, otherwise=constant(0xFF, 8))

    return terms.concatenate([*map(selected, _fields(selectors, 8))])


@lanewise("llvm.amdgcn.alignbyte")
def _align_bytes(step: Step, high: Term, low: Term, count: Term) -> Term:
    count = step.one_of("bits of the count", count & 3, (TRUE, count & 31))
    return field(z3.LShR(z3.Concat(high, low), resize(count, 64) * 8), 0, 32)


@lanewise("llvm.amdgcn.lerp")
def _average_bytes(_: Step, *operands: Term) -> Term:
    columns = zip(*(_fields(each, 8) for each in operands), strict=True)
    sums = (resize(a, 9) + resize(b, 9) + resize(up & 1, 9) for a, b, up in columns)
    return terms.concatenate([field(total, 1, 8) for total in sums])


@lanewise(*(f"llvm.amdgcn.{name}" for name in ("sad.u8", "sad.hi.u8", "sad.u16", "msad.u8")))
def _sum_of_differences(step: Step, x: Term, reference: Term, total: Term) -> Term:
    width = 16 if step.operation.endswith("u16") else 8
    for a, b in zip(_fields(x, width), _fields(reference, width), strict=True):
        difference = resize(select(z3.UGT(a, b), a - b, b - a), 32)
        if "msad" in step.operation:
            difference = select(b == 0, constant(0, 32), difference)
        total += difference << 16 if ".hi." in step.operation else difference
    return total


def _saturated(value: Term, width: int, *, signed: bool) -> Term:
    least, greatest = (-(1 << (width - 1)), (1 << (width - 1)) - 1) if signed else (0, 2**width - 1)
    is_above = value > greatest if signed else z3.UGT(value, greatest)
    return first_of(
        (is_above, constant(greatest, width)),
        (value < least if signed else FALSE, constant(least, width)),
        otherwise=resize(value, width),
    )


@whole(
    *(f"llvm.amdgcn.{sign}dot{count}" for sign in "su" for count in "248"),
    *("llvm.amdgcn.sudot4", "llvm.amdgcn.sudot8"),
)
def _dot_product(step: Step, x: Value, y: Value, addend: Value) -> list[Value]:
    is_signed, is_mixed = ".udot" not in step.operation, "sudot" in step.operation

    def numbers(value: Sequence[Lane], position: int) -> list[Term]:
        parts = _fields(terms.concatenate([lane.bits for lane in value]), 32 // count)
        signed = bool(step.number(position)) if is_mixed else is_signed
        return [resize(part, 36, signed=signed) for part in parts]

    count, total = int(step.operation[-1]), resize(addend[0].bits, 36, signed=is_signed)
    for a, b in zip(numbers(x, 0), numbers(y, 1), strict=True):
        total += a * b
    clamps = step.number(2 if is_mixed else 0)
    bits = _saturated(total, 32, signed=is_signed) if clamps else resize(total, 32)
    return [[Lane(bits, terms.any_of(*(lane.poison for lane in (*x, *y, *addend))))]]


@whole("llvm.amdgcn.cvt.pk.i16", "llvm.amdgcn.cvt.pk.u16", "G_AMDGPU_CVT_PK_I16_I32")
def _pack_saturating(step: Step, a: Value, b: Value) -> list[Value]:
    def half(step: Step, word: Term) -> Term:
        return _saturated(word, 16, signed=not step.operation.endswith("u16"))

    return [apply(step, half, a) + apply(step, half, b)]


@lanewise("G_AMDGPU_S_MUL_U64_U32", "G_AMDGPU_S_MUL_I64_I32")
def _multiply_low_words(step: Step, *operands: Term) -> Term:
    signed = step.operation.endswith("I32")
    a, b = (resize(resize(each, 32), step.width, signed=signed) for each in operands)
    is_whole = step.anything("whole", 1) == 1
    return select(is_whole, operands[0], a) * select(is_whole, operands[1], b)


@lanewise(*(f"llvm.amdgcn.cube{name}" for name in ("id", "sc", "tc", "ma")))
def _cube_map(step: Step, *operands: Term) -> Term:
    format, zero = step.format, constant(0, step.width)
    x, y, z = read(
        step,
        *operands,
        flushing=lambda mode: (Flush.KEEP, Flush.SIGNED_ZERO, *mode.inputs, *mode.outputs),
    )

    def reaches(a: Term, b: Term) -> Term:
        return arithmetic.compare("oge", a & ~format.sign_bit, b & ~format.sign_bit, format)

    def by_axis(if_x: Term, if_y: Term, if_z: Term) -> Term:
        is_z = all_of(reaches(z, x), reaches(z, y))
        return first_of((is_z, if_z), (reaches(y, x), if_y), otherwise=if_x)

    major = by_axis(x, y, z)
    is_below = arithmetic.compare("olt", major, zero, format)
    flip = select(is_below, constant(format.sign_bit, step.width), zero)
    if step.operation.endswith("id"):
        face = by_axis(*(constant(n, 3) for n in (0, 2, 4))) + terms.from_bool(is_below, 3)
        return checked_result(
            step, encode(z3.fpUnsignedToFP(z3.RNE(), face, sort_of(format)), format)
        )
    if step.operation.endswith("sc"):
        result = by_axis(z ^ format.sign_bit ^ flip, x, x ^ flip)
    elif step.operation.endswith("tc"):
        result = by_axis(y ^ format.sign_bit, z ^ flip, y ^ format.sign_bit)
    else:
        doubled = z3.fpAdd(z3.RNE(), decode(major, format), decode(major, format))
        result = select(is_nan(major, format), major, encode(doubled, format))
    quieted = step.one_of("quiet", result, (is_nan(result, format), some_nan(step, FALSE)))
    return checked_result(step, quieted)
