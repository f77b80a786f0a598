"""Small changes to a function, each of which leaves it well formed."""

from __future__ import annotations

import random
import re
from collections.abc import Callable

import attrs

from mir import Builder, Function, Instruction, MirError, verify
from mir.block import is_terminator
from mir.operands import FloatLiteral, Immediate, IntLiteral, Operand, Predicate, Register

# Each changes the instruction and says so, or declines.
Mutation = Callable[[Function, Instruction, random.Random], bool]

_INTEGER_PREDICATES = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
_FLOAT_PREDICATES = (
    "ord", "uno", *(kind + test for kind in "ou" for test in ("eq", "ne", "lt", "le", "gt", "ge"))
)  # fmt: skip
_FLAGS = {
    "G_(ADD|SUB|MUL|SHL|TRUNC)": ("nsw", "nuw"),
    "G_([AL]SHR|[SU]DIV)": ("exact",),
    "G_OR": ("disjoint",),
    "G_ICMP": ("samesign",),
    "G_ZEXT|G_UITOFP": ("nneg",),
    "G_PTR_ADD": ("nuw",),
    "G_F(?!R[AE][ME]|ENCE|SH|CONST).*|G_SELECT|G_PHI": ("nnan", "ninf", "nsz", "afn"),
}
_KIN = (
    ("G_FMINNUM", "G_FMAXNUM", "G_FMINNUM_IEEE", "G_FMAXNUM_IEEE", "G_FMINIMUM", "G_FMAXIMUMNUM"),
    ("G_FCANONICALIZE", "COPY", "G_FREEZE", "G_FABS"),
    ("G_ADD", "G_OR", "G_XOR", "G_SUB"),
    ("G_ZEXT", "G_SEXT", "G_ANYEXT"),
    ("G_LSHR", "G_ASHR"),
    ("G_SMIN", "G_UMIN"),
    ("G_SMAX", "G_UMAX"),
    ("G_SITOFP", "G_UITOFP"),
    ("G_FPTOSI", "G_FPTOUI"),
)
_NEARBY = 8  # instructions


def _operands(inst: Instruction) -> list[Operand]:
    return list(inst.operands[inst.operation != inst.opcode :])


def _replace(function: Function, inst: Instruction, at: int, new: Operand) -> bool:
    operands = _operands(inst)
    old, operands[at] = operands[at], new
    Builder(function).update(inst, operands=operands)
    return old != new


def _pick(inst: Instruction, chance: random.Random, *kinds: type) -> tuple[int, Operand] | None:
    found = [each for each in enumerate(_operands(inst)) if isinstance(each[1], kinds)]
    return chance.choice(found) if found else None


def operand(function: Function, inst: Instruction, chance: random.Random) -> bool:
    """To a register that is read or written just before, or that a relative of this one's is."""
    at, old = _pick(inst, chance, Register) or (0, None)
    if not isinstance(old, Register) or old.name not in function.types:
        return False
    source = function.definition(old.name)
    names = [*inst.uses, *(source.uses if source else ())]
    names += [name for user in function.users(old.name) for name in user.defs]
    earlier = inst.prev
    for _ in range(_NEARBY):
        if earlier:
            names, earlier = [*names, *earlier.virtuals], earlier.prev
    alike = [
        x for x in names if x != old.name and function.types.get(x) is function.types[old.name]
    ]
    return bool(alike) and _replace(
        function, inst, at, attrs.evolve(old, name=chance.choice(alike))
    )


def flag(function: Function, inst: Instruction, chance: random.Random) -> bool:
    flags = next((x for pattern, x in _FLAGS.items() if re.fullmatch(pattern, inst.opcode)), ())
    if flags:
        Builder(function).update(inst, flags=sorted({*inst.flags} ^ {chance.choice(flags)}))
    return bool(flags)


def predicate(function: Function, inst: Instruction, chance: random.Random) -> bool:
    at, old = _pick(inst, chance, Predicate) or (0, None)
    if not isinstance(old, Predicate):
        return False
    name = chance.choice(_FLOAT_PREDICATES if old.is_float else _INTEGER_PREDICATES)
    return _replace(function, inst, at, Predicate(name, old.is_float))


def constant(function: Function, inst: Instruction, chance: random.Random) -> bool:
    at, old = _pick(inst, chance, IntLiteral, FloatLiteral, Immediate) or (0, None)
    if isinstance(old, Immediate):
        return _replace(function, inst, at, Immediate(old.value ^ 1 << chance.randrange(3)))
    if not isinstance(old, IntLiteral | FloatLiteral) or not inst.defs:
        return False
    width = function.types[inst.defs[0]].width
    bit = chance.choice([0, width - 1, chance.randrange(width)])
    return _replace(function, inst, at, attrs.evolve(old, bits=old.bits ^ 1 << bit))


def opcode(function: Function, inst: Instruction, chance: random.Random) -> bool:
    others = [x for kin in _KIN if inst.opcode in kin for x in kin if x != inst.opcode]
    if others and inst.form.is_plain:
        Builder(function).update(inst, operation=chance.choice(others))
    return bool(others) and inst.form.is_plain


def order(_: Function, inst: Instruction, chance: random.Random) -> bool:
    """Moves an instruction that has an effect, or reads memory, past the next such one."""

    def is_ordered(each: Instruction) -> bool:
        return (
            bool(each.memory)
            or not each.writes
            or "EFFECTS" in each.opcode
            or any(name[0] == "$" for name in each.uses)
        )

    passed = inst.next
    while passed and not is_ordered(passed):
        passed = passed.next
    if not is_ordered(inst) or passed is None or is_terminator(passed) or is_terminator(inst):
        return False
    moved, behind = (inst, passed) if chance.random() < 0.5 else (passed, inst.prev)
    inst.block.unlink(moved)
    inst.block.link(moved, behind)
    return True


def memory(_: Function, inst: Instruction, chance: random.Random) -> bool:
    if inst.opcode not in ("G_LOAD", "G_STORE") or len(inst.memory) != 1:
        return False
    (old,) = inst.memory
    flags, alignment, type = old.flags, old.alignment, old.type
    change = chance.randrange(3)
    if change == 0:
        alignment = chance.choice([2 * alignment, alignment // 2 or 2])
    elif change == 1:
        flags = tuple(sorted({*flags} ^ {"volatile"}))
    elif type and not type.is_vector and not type.is_pointer and type.width >= 16:
        type = type.with_width(type.width // 2)
    direction = "store" if old.is_store else "load"
    words = " ".join([*(x for x in flags if x in ("volatile", "invariant")), direction])
    text = f"({words} ({type}), align {alignment}, addrspace {old.address_space})"
    new = attrs.evolve(old, text=text, flags=flags, alignment=alignment, type=type, range=None)
    inst.form, inst.text = attrs.evolve(inst.form, memory=(new,)), None
    return (flags, alignment, type) != (old.flags, old.alignment, old.type)


MUTATIONS: tuple[Mutation, ...] = (operand, flag, predicate, constant, opcode, order, memory)


def mutant(function: Function, chance: random.Random) -> tuple[Function, str, str] | None:
    """A changed copy, the kind of change, and the instruction as it then reads."""
    for _ in range(8):
        copy, mutation = function.copy(), chance.choice(MUTATIONS)
        places = list(copy.instructions())
        chance.shuffle(places)
        changed = next((each for each in places if mutation(copy, each, chance)), None)
        if changed and _is_well_formed(copy):
            return copy, mutation.__name__, str(changed)
    return None


def _is_well_formed(function: Function) -> bool:
    try:
        verify(function)
        function.require_ssa()
    except MirError:
        return False
    return True
