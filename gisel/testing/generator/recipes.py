"""How to write one instruction of each operation.

Most need only their signature, so a new rule is drawn without being listed here. The tables hold
what a signature does not say: a target's real types, and how sizes and immediates relate.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import analysis
from gisel.testing.generator.operands import FLOAT_PREDICATES, INT_PREDICATES, Operands
from gisel.verify.draws import integer
from mir import LLT, S1, IntLiteral, interpreter
from mir.internal import CONVERGENT, SIGNATURES, Signature


class Shape(NamedTuple):
    """An instruction's result types, and its operands: each is text, or a type to be filled."""

    results: list[LLT]
    operands: list[LLT | str]
    memory: str = ""


# The first row that matches gives an operation's architecture, and its slots' possible types.
_PARTICULAR_TYPES = (
    (r"G_AMDGPU_(F..._LEGACY|RCP_IFLAG|CVT_F32.*|FFB.*|.MED3)", "amdgcn", "FGIJ=s32"),
    (r"llvm\.amdgcn\.(.bfe|sffbh|mul\..24)", "amdgcn", "I=s32"),
    (r"llvm\.amdgcn\.(log|exp2|sin|cos|fmed3)|G_AMDGPU_FMED3", "amdgcn", "F=s32 s16"),
    (r"llvm\.amdgcn\.div\.(scale|fmas)", "amdgcn", "F=s32 s64"),
    (r"llvm\.amdgcn\.fma\.legacy", "amdgcn", "F=s32"),
    (r"llvm\.amdgcn\.trig\.preop", "amdgcn", "F=s64"),
    (r"llvm\.amdgcn\.fdot2", "amdgcn", "F=s32,G=2xs16"),
    (r"llvm\.amdgcn\.cvt\.pk(rtz|(norm)?\..16)|G_AMDGPU_CVT_PK_.*", "amdgcn", "V=2xs16"),
    (r"llvm\.amdgcn\..*|G_AMDGPU_.*", "amdgcn", "F=s32 s16 s64,IT=s32"),
    (r"llvm\.nvvm\..*\.f", "nvptx", "F=s32"),
    (r"llvm\.nvvm\..*\.d", "nvptx", "F=s64"),
    (r"llvm\.nvvm\..*\.f16", "nvptx", "F=s16"),
    (r"llvm\.nvvm\..*\.f16x2", "nvptx", "F=2xs16"),
    (r"llvm\.nvvm\..*\.bf16", "nvptx", "F=bf16"),
    (r"llvm\.nvvm\..*\.bf16x2", "nvptx", "F=2xbf16"),
    (r"llvm\.nvvm\..*", "nvptx", ""),
    (r"G_(S[LR][LA]W|RO[LR]W|DIVU?W|REMUW|C[LT]ZW|READ_VLENB)", "riscv", "I=s64"),
    (r"G_FCLASS", "riscv", "I=s64,F=s32 s16 s64"),
    (r"G_(DUP.*|V[AL]SHR|.ADDL[VP]|.MULL|BSP|FCM(EQ|GE|GT|LE|LT)Z?)", "aarch64", ""),
    (r"llvm\.aarch64\..*", "aarch64", ""),
    (r"llvm\.riscv\..*", "riscv", "I=s64"),
    (r"G_BSWAP", "", "I=s32 s16 s64 2xs16"),
    (r"G_(L?LROUND|INTRINSIC_L?LRINT)", "", "I=s32 s64,F=s32 s16 s64"),
    (r"G_FPOWI", "", "I=s32"),
)
_FLOAT_FLAGS = ("nnan", "ninf", "nsz", "nnan", "afn", "arcp", "contract", "reassoc")
_INTEGER_FLAGS = {
    **dict.fromkeys(("G_ADD", "G_SUB", "G_MUL", "G_SHL", "G_TRUNC"), ("nuw", "nsw")),
    **dict.fromkeys(("G_LSHR", "G_ASHR", "G_UDIV", "G_SDIV"), ("exact",)),
    **dict.fromkeys(("G_ZEXT", "G_UITOFP"), ("nneg",)),
    "G_OR": ("disjoint",),
    "G_ICMP": ("samesign",),
}
_OPEN_SLOTS = re.compile(r".*\*|\.\.\.|any|mask|block|float")


@functools.cache
def _particulars(operation: str) -> tuple[str, dict[str, list[LLT]]]:
    for pattern, arch, text in _PARTICULAR_TYPES:
        if re.fullmatch(pattern, operation):
            rows = (row.split("=") for row in text.split(",") if row)
            return arch, {
                letter: [LLT.parse(re.sub(r"(\d)x(.*)", r"<\1 x \2>", t)) for t in types.split()]
                for letters, types in rows
                for letter in letters
            }
    return "", {}


def architecture(operation: str) -> str:
    """The only architecture that has the operation; empty for a generic one."""
    return _particulars(operation)[0]


@functools.cache
def is_float_operation(operation: str) -> bool:
    signature = SIGNATURES.get(operation)
    return bool(signature and {"F", "G"} & {*signature.results, *signature.operands})


def drawable_operations() -> list[str]:
    """The operations that have a rule and a meaning, and that we know how to write."""
    return [
        operation
        for operation in sorted(analysis.RULES)
        if interpreter.can_run(operation)
        and (operation in RECIPES or _is_enough(SIGNATURES.get(operation)))
    ]


@functools.cache
def _is_enough(signature: Signature | None) -> bool:
    return signature is not None and not any(
        map(_OPEN_SLOTS.fullmatch, signature.results + signature.operands)
    )


def write(at: Operands, operation: str, like: str | None = None) -> list[str]:
    """Adds an instruction and returns its results. One operand is `like`, if its type fits."""
    draws = at.draws
    recipe = RECIPES.get(operation)
    if recipe:
        shape = recipe(at, operation)
    else:
        first = SIGNATURES[operation].results[:1]
        shape = _from_signature(at, operation, dict.fromkeys(first, at.types[like]) if like else {})
    operands = _fill(at, shape.operands, is_float_operation(operation) or None, like)
    possible = _INTEGER_FLAGS.get(operation, ())
    if not possible and (
        is_float_operation(operation) or (operation == "G_SELECT" and shape.results[0].float_format)
    ):
        possible = _FLOAT_FLAGS
    percent = 25 if at.is_dense else 12
    words = {draws.pick(possible): None for _ in range(2) if possible and draws.chance(percent)}
    if operation.startswith("llvm."):
        operands.insert(0, f"intrinsic(@{operation})")
        operation = "G_INTRINSIC_CONVERGENT" if CONVERGENT.fullmatch(operation) else "G_INTRINSIC"
    results = [at.listing.register(type) for type in shape.results]
    left = ", ".join(map(at.listing.definition, results))
    pieces = (left and f"{left} =", *words, operation, ", ".join(operands), shape.memory)
    at.listing.write(" ".join(filter(None, pieces)))
    at.scope += results
    at.unused.update(dict.fromkeys(results))
    return results


def _fill(
    at: Operands, operands: list[LLT | str], is_float: bool | None, like: str | None
) -> list[str]:
    filled: list[str] = []
    for operand in operands:
        if isinstance(operand, str):
            filled.append(operand)
        elif like and at.types[like] is operand:
            filled.append(like)
            like = None
        elif filled and at.types.get(filled[-1]) is operand and at.draws.chance(8):
            filled.append(filled[-1])
        else:
            filled.append(at.value(operand, is_float))
            if at.types.get(filled[-2] if len(filled) > 1 else "") is operand:
                # The latest value is the likeliest draw, but the same one twice should be rare.
                if filled[-2] == filled[-1]:
                    filled[-1] = at.fresh(operand, bool(is_float and operand.float_format))
                if at.draws.chance(50) and operands[len(filled) - 2] is operand:
                    filled[-2:] = filled[-1], filled[-2]
    return filled


def _from_signature(at: Operands, operation: str, given: Mapping[str, LLT]) -> Shape:
    draws, signature = at.draws, SIGNATURES[operation]
    bound = {letter: draws.pick(types) for letter, types in _particulars(operation)[1].items()}
    bound.update(given)
    slots = signature.results + signature.operands
    fixed = [bound[slot] for slot in slots if slot in bound]
    lanes = fixed[0].lanes if fixed else at.lanes()
    if {"P", "Q"} & {*slots} or not all(
        slot.isupper() or "pred" in slot or slot == "imm" for slot in slots
    ):
        lanes = 1
    for slot in slots:
        if slot.isupper() and slot not in bound:
            bound[slot] = _slot_type(at, slot, lanes)
    if {"wider", "narrower"} & {*signature.constraints}:
        result, source = signature.results[0], signature.operands[0]
        widths = [32, 16, 64] if result in "FG" else [32, 8, 16, 64, 1, 5, 128]
        kept = bound[draws.pick((source, result))].width
        pair = (kept, draws.pick([width for width in widths if width != kept]))
        ordered = sorted(pair, reverse="wider" in signature.constraints)
        bound[result], bound[source] = (LLT(width).with_lanes(lanes) for width in ordered)
    if "B" in signature.results and operation.endswith(("CMP", "O")) and draws.chance(15):
        bound["B"] = bound["B"].with_width(32)
    results = [bound.get(slot) or LLT.parse(slot) for slot in signature.results]
    operands: list[LLT | str] = []
    for index, slot in enumerate(signature.operands):
        type = bound.get(slot) or (None if slot.isalpha() else LLT.parse(slot))
        special = _OPERANDS.get((operation, index))
        if special:
            operands.append(special(at, type or results[0], results[0]))
        elif type and slot in "IJK" and is_float_operation(operation):
            operands.append(at.value(type, False))
        else:
            operands.append(type or _IMMEDIATES[slot](at, results[0]))
    return Shape(results, operands)


def _slot_type(at: Operands, slot: str, lanes: int) -> LLT:
    if slot in "PQ":
        return at.pointer_type()
    if slot in "VW":
        return at.any_type().with_lanes(at.vector_lanes())
    choose = at.float_type if slot in "FG" else at.int_type if slot in "IJK" else at.any_type
    return (S1 if slot == "B" else choose()).with_lanes(lanes)


_IMMEDIATES: dict[str, Callable[[Operands, LLT], str]] = {
    "imm": lambda at, type: str(at.draws.below(2)),
    "int": lambda at, type: str(IntLiteral(type.width, integer(at.draws, type.width))),
    "intpred": lambda at, type: f"intpred({at.draws.pick(INT_PREDICATES)})",
    "floatpred": lambda at, type: f"floatpred({at.draws.pick(FLOAT_PREDICATES)})",
}

# Operands that would mostly give poison if they were drawn freely: (its type, the result's).
_Operand = Callable[[Operands, LLT, LLT], str]
_SPECIAL_OPERANDS: list[tuple[str, tuple[int, ...], _Operand]] = [
    ("SHL LSHR ASHR USHLSAT SSHLSAT", (1,), lambda at, t, r: at.up_to(t, r.width - 1)),
    ("SBFX UBFX", (1, 2), lambda at, t, r: at.up_to(t, r.width // 2)),
    ("SDIV UDIV SREM UREM SDIVREM UDIVREM", (1,), lambda at, t, r: at.nonzero(t)),
    ("SEXT_INREG", (1,), lambda at, t, r: str(at.draws.between(1, r.width))),
    ("ASSERT_SEXT ASSERT_ZEXT", (1,), lambda at, t, r: str(r.width - at.draws.below(r.width))),
    ("ASSERT_ALIGN DYN_STACKALLOC", (1,), lambda at, t, r: str(1 << at.draws.below(6))),
    ("DYN_STACKALLOC", (0,), lambda at, t, r: at.up_to(LLT(r.width), 255)),
    ("PTR_ADD PTRMASK", (1,), lambda at, t, r: at.value(LLT(r.width), False)),
    ("IS_FPCLASS", (1,), lambda at, t, r: str(at.class_mask())),
    ("INTRINSIC_FPTRUNC_ROUND", (1,), lambda at, t, r: str(at.draws.below(4))),
]
_OPERANDS = {
    (f"G_{name}", index): operand
    for names, indices, operand in _SPECIAL_OPERANDS
    for name in names.split()
    for index in indices
}

_Recipe = Callable[[Operands, str], Shape]
RECIPES: dict[str, _Recipe] = {}


def recipe(*operations: str) -> Callable[[_Recipe], _Recipe]:
    """Registers how to write operations whose signature does not say enough."""

    def register(shape: _Recipe) -> _Recipe:
        RECIPES.update(dict.fromkeys(operations, shape))
        return shape

    return register
