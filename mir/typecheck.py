"""Checks one instruction's operands against its signature."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence

import attrs

from mir import operands as kinds
from mir.instruction import Form
from mir.literals import FLOAT_TYPES
from mir.llt import LLT
from mir.opcodes import FLOAT_SLOTS, GENERIC, IMMEDIATE_SLOTS, SIGNATURES, Signature, expand
from mir.operands import BlockRef, Immediate, IntrinsicID, Operand, Predicate, Register

_IMMEDIATE_KINDS: dict[str, tuple[type, str]] = {
    "imm": (Immediate, "a number"),
    "int": (kinds.IntLiteral, "a typed integer such as `i32 1`"),
    "float": (kinds.FloatLiteral, "a typed float such as `float 1.0`"),
    "intpred": (Predicate, "an intpred(...)"),
    "floatpred": (Predicate, "a floatpred(...)"),
    "block": (BlockRef, "a block"),
    "mask": (kinds.ShuffleMask, "a shufflemask(...)"),
    "any": (object, "anything"),
}


@attrs.frozen
class _Typed:
    """An instruction's register types, and its other operands."""

    results: Sequence[LLT]
    operands: Sequence[LLT]
    immediates: Sequence[Operand]

    @property
    def number(self) -> int:
        last = self.immediates[-1]
        return last.value if isinstance(last, Immediate) else 0


def _shape(type: LLT) -> tuple[int, bool, bool]:
    return type.lanes, type.is_vector, type.is_scalable


def _literal_fits(typed: _Typed) -> bool:
    literal, result = typed.immediates[0], typed.results[0]
    if isinstance(literal, kinds.FloatLiteral):
        return not result.is_vector and FLOAT_TYPES[literal.type_name][0] == result.width
    assert isinstance(literal, kinds.IntLiteral)
    return not result.is_vector and literal.width == result.width


def _mask_fits(typed: _Typed) -> bool:
    mask, result, source = typed.immediates[0], typed.results[0], typed.operands[0]
    assert isinstance(mask, kinds.ShuffleMask)
    in_range = all(lane is None or lane < 2 * source.lanes for lane in mask.lanes)
    return in_range and len(mask.lanes) == result.lanes and result.width == source.width


_Check = tuple[Callable[[_Typed], bool], str]
_CONSTRAINTS: dict[str, _Check] = {
    "lanes": (
        lambda t: len({_shape(type) for type in (*t.results, *t.operands)}) == 1,
        "the same number of lanes throughout",
    ),
    "wider": (
        lambda t: t.results[0].width > t.operands[0].width,
        "a result wider than its operand",
    ),
    "narrower": (
        lambda t: t.results[0].width < t.operands[0].width,
        "a result narrower than its operand",
    ),
    "size": (
        lambda t: sum(type.size for type in t.results) == sum(type.size for type in t.operands),
        "as many bits in its results as in its operands",
    ),
    "condition": (
        lambda t: not t.operands[0].is_vector or _shape(t.operands[0]) == _shape(t.results[0]),
        "a scalar condition or one for each lane",
    ),
}
_FIELD: _Check = (lambda t: 0 < t.number <= t.results[0].width, "a width within its type's")
_PARTICULAR: dict[str, _Check] = {
    "G_CONSTANT": (_literal_fits, "a literal as wide as its scalar result"),
    "G_FCONSTANT": (_literal_fits, "a literal as wide as its scalar result"),
    "G_SHUFFLE_VECTOR": (_mask_fits, "a mask that picks a source lane for each result lane"),
    "G_SEXT_INREG": _FIELD,
    "G_ASSERT_SEXT": _FIELD,
    "G_ASSERT_ZEXT": _FIELD,
    "G_IS_FPCLASS": (lambda t: 0 <= t.number < 1024, "a mask of the ten classes"),
    "G_EXTRACT": (
        lambda t: 0 <= t.number <= t.operands[0].size - t.results[0].size,
        "a field within its operand",
    ),
    "G_INSERT": (
        lambda t: 0 <= t.number <= t.results[0].size - t.operands[1].size,
        "a field within its result",
    ),
    **dict.fromkeys(
        ("G_FRAME_INDEX", "G_GLOBAL_VALUE", "G_CONSTANT_POOL", "G_BLOCK_ADDR", "G_JUMP_TABLE"),
        (lambda t: len(t.immediates) == 1, "the name of a place in memory"),
    ),
    **dict.fromkeys(
        ("G_VASHR", "G_VLSHR"),
        (lambda t: all(isinstance(each, Immediate) for each in t.immediates), "an amount"),
    ),
    "G_BUILD_VECTOR_TRUNC": (
        lambda t: len(t.operands) == t.results[0].lanes and t.operands[0].size > t.results[0].width,
        "one wider operand for each lane",
    ),
}


def explicit_operands(form: Form) -> list[Operand]:
    """The operands that a signature describes."""
    explicit = [op for op in form.operands if not (isinstance(op, Register) and op.is_implicit)]
    if form.operation != form.opcode:
        explicit.remove(next(op for op in explicit if isinstance(op, IntrinsicID)))
    return explicit


@attrs.frozen
class TypeFault:
    cause: str
    is_fatal: bool = True  # otherwise llc may let it pass, and LLVM's own tests hold such cases


def type_fault(form: Form, types: tuple[LLT | None, ...]) -> TypeFault | None:
    """What is wrong with an instruction whose virtual registers have these types, if anything."""
    signature = SIGNATURES.get(form.operation)
    return _first_fault(form, signature, types) if signature else None


@functools.lru_cache(maxsize=1 << 14)
def _first_fault(
    form: Form, signature: Signature, types: tuple[LLT | None, ...]
) -> TypeFault | None:
    fault = next(_faults(form, signature, iter(types)), None)
    # llc hardly checks a target's own operations.
    return attrs.evolve(fault, is_fatal=False) if fault and form.operation not in GENERIC else fault


def _faults(form: Form, signature: Signature, types: Iterator[LLT | None]) -> Iterator[TypeFault]:
    name, operands = form.operation, explicit_operands(form)
    slots: list[str] = []
    for noun, wanted, found in (
        ("result", signature.results, form.results),
        ("operand", signature.operands, operands),
    ):
        expanded = expand(wanted, len(found))
        if expanded is None:
            count = len(wanted) - (wanted[-1:] == ("...",))
            at_least = "at least " * any(slot[-1] in "*." for slot in wanted)
            yield TypeFault(
                f"{name} takes {at_least}{count} {noun}{'s' * (count != 1)}, not {len(found)}"
            )
            return
        slots += expanded
    if name == "G_PHI":
        slots = ["T", *["T", "block"] * (len(operands) // 2)]
        if len(operands) % 2:
            yield TypeFault("G_PHI takes pairs of a value and a block")

    bound: dict[str, LLT] = {}
    found_types = []
    for slot, operand in zip(slots, (*form.results, *operands), strict=True):
        is_virtual = isinstance(operand, Register) and operand.is_virtual
        type = next(types) if is_virtual else None
        if slot in IMMEDIATE_SLOTS:
            kind, description = _IMMEDIATE_KINDS[slot]
            if not isinstance(operand, kind):
                yield TypeFault(f"{name} needs {description}, not {_describe(operand)}")
            elif isinstance(operand, Predicate) and operand.is_float != (slot == "floatpred"):
                yield TypeFault(f"{name} needs {description}, not `{operand}`", is_fatal=False)
        elif not isinstance(operand, Register):
            yield TypeFault(f"{name} needs a register, not {_describe(operand)}")
        elif type is None:
            if name != "COPY":
                yield TypeFault(
                    f"{name} needs virtual registers that have a type, such as %1:_(s32)"
                )
        else:
            found_types.append(type)
            wanted_type = bound.setdefault(slot, type) if slot.isupper() else LLT.parse(slot)
            if not _same(type, wanted_type) and not operand.subregister:
                yield TypeFault(
                    f"mismatched types: {name} needs {wanted_type} here too, not {type}"
                )
            elif slot in FLOAT_SLOTS and (type.kind == "bf") != (wanted_type.kind == "bf"):
                yield TypeFault(f"{name} mixes {wanted_type} with {type}", is_fatal=False)
            elif not type.width and slot != "T":
                yield TypeFault(f"mismatched types: {name} needs a value, not the token type s0")
            elif slot in "VW" and not type.is_vector:
                yield TypeFault(f"mismatched types: {name} needs a vector, not {type}")

    if "E" in bound and not _same(bound["E"], bound["V"].element):
        yield TypeFault(f"mismatched types: a lane of {bound['V']} is not {bound['E']}")
    # A pointer's width is a guess on a target that we do not know.
    is_certain = not any(type.is_pointer for type in found_types)
    count = len(form.results)
    typed = _Typed(found_types[:count], found_types[count:], form.immediates)
    checks = [_CONSTRAINTS[constraint] for constraint in signature.constraints]
    for holds, description in checks + ([_PARTICULAR[name]] if name in _PARTICULAR else []):
        if not holds(typed):
            yield TypeFault(f"mismatched types: {name} needs {description}", is_certain)


def _same(left: LLT, right: LLT) -> bool:
    """In the newer syntax, s32 stands for either of i32 and f32."""
    if "s" in (left.kind, right.kind) and not (left.is_pointer or right.is_pointer):
        return left.width == right.width and _shape(left) == _shape(right)
    return left == right


def _describe(operand: Operand) -> str:
    return "a register" if isinstance(operand, Register) else f"`{operand}`"
