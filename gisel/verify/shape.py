"""What can be told of two functions from their code alone."""

from __future__ import annotations

import collections
import re
from collections.abc import Hashable, Iterator

from mir import BlockRef, Function, GlobalRef, Instruction, Register, StackRef
from mir.internal import declared_fields, declared_parameters, declared_results
from mir.interpreter.internal import SEMANTICS, Role, effects

# The interpreter sees nnan, ninf and nsz in the values that they change. These may change none.
_SILENT_FLAGS = ("contract", "arcp", "reassoc", "afn")
_UNKNOWN = (Role.EFFECT, Role.READ, Role.FUNCTION)
_HEADER_KEYS = ("constants", "jumpTable")
_INFO_KEYS = ("argumentInfo", "explicitKernArgSize", "highBitsOf32BitAddress")
_STORES = re.compile(r"STORE|store|ATOMIC|G_MEM|G_BZERO|G_VAARG|va_copy|G_FIST")


def fingerprint(function: Function) -> Hashable:
    """Equal for two functions that differ only in how registers and blocks are numbered."""
    numbers: dict[str, int] = {}
    blocks = {block.number: index for index, block in enumerate(function.blocks)}

    def operand(part: object) -> Hashable:
        if isinstance(part, Register):
            flags = tuple(flag for flag in part.flags if flag not in ("killed", "dead"))
            if not part.is_virtual:
                return part.name, flags
            number = numbers.setdefault(part.name, len(numbers))
            return number, flags, part.subregister, function.types.get(part.name)
        if isinstance(part, BlockRef):
            return "block", blocks.get(part.number)
        if isinstance(part, StackRef):
            return "fixed" if part.is_fixed else part.index, function.stack_object(part)
        if isinstance(part, GlobalRef):
            return part, function.module_ir.variable(part.name)
        return part

    def instruction(each: Instruction) -> Hashable:
        memory = [
            (m.is_load, m.is_store, m.type, m.alignment, m.flags, *function.range_of(m))
            for m in each.memory
        ]
        operands = map(operand, (*each.results, *each.operands))
        return each.opcode, frozenset(each.flags), len(each.results), *operands, *memory

    code = tuple((block.fallthrough is None, *map(instruction, block)) for block in function.blocks)
    header = [function.header.get(key) or None for key in _HEADER_KEYS]
    if any(
        each.operation.startswith(("llvm.amdgcn", "llvm.nvvm")) for each in function.instructions()
    ):
        header += [function.header.get("machineFunctionInfo", key) for key in _INFO_KEYS]
        header.append(function.ir.attributes if function.ir else None)
    calls = (each for each in function.instructions() if not each.form.is_plain)
    results = [declared_results(function, each) for each in calls]
    declared = declared_parameters(function), declared_fields(function), [*filter(None, results)]
    return code, function.mode, str(header), str(declared)


def is_observable(function: Function) -> bool:
    """Whether any run could show anything."""
    for each in function.instructions():
        role = effects.role_of(function, each)
        if role is Role.RETURN:
            if each.reads:
                return True
        elif role not in (Role.KNOWN, Role.FUNCTION, Role.READ) or _STORES.search(each.operation):
            return True
        if any(name[0] == "$" for name in each.defs) or effects.is_call(function, each):
            return True
    return False


def gained_flag(before: Function, after: Function) -> tuple[Instruction, str] | None:
    """A fast-math flag that BEFORE has nowhere, or not on the same computation."""
    if all(set(_SILENT_FLAGS).isdisjoint(each.flags) for each in after.instructions()):
        return None
    numbers: dict[Hashable, int] = {}
    had: dict[int, set[str]] = collections.defaultdict(set)
    for each, number in _numbered(before, numbers):
        had[number].update(each.flags)
    anywhere = set().union(*had.values())
    for each, number in _numbered(after, numbers):
        for flag in _SILENT_FLAGS:
            if flag in each.flags and flag not in had.get(number, anywhere):
                return each, flag
    return None


def changed_policy(before: Function, after: Function) -> Instruction | None:
    """A buffer access with cache or swizzle bits that none of BEFORE's has. Runs ignore them."""
    known = set(map(_policy, before.instructions()))
    if known == {None}:
        return None
    return next((i for i in after.instructions() if _policy(i) not in (None, *known)), None)


def _policy(instruction: Instruction) -> tuple[bool, object] | None:
    name, immediates = instruction.operation.upper(), instruction.immediates
    if "BUFFER" not in name or instruction.operation not in SEMANTICS or not immediates:
        return None
    # llc's own opcode has an offset before the policy, and a flag after it.
    is_lowered = name.startswith("G_AMDGPU_BUFFER") and len(immediates) > 1
    return "STORE" in name, immediates[1 if is_lowered else -1]


def _numbered(
    function: Function, numbers: dict[Hashable, int]
) -> Iterator[tuple[Instruction, int]]:
    """Each instruction, with a number that stands for what it computes, whatever its flags."""
    values: dict[str, Hashable] = {}
    for each in function.instructions():
        operands = tuple(values.get(name, name if name[0] == "$" else None) for name in each.uses)
        types = tuple(map(function.types.get, each.defs))
        number = numbers.setdefault(
            (each.operation, each.immediates, types, operands), len(numbers)
        )
        values.update((name, (number, index)) for index, name in enumerate(each.writes))
        yield each, number


def lowered_unknown(before: Function, after: Function) -> str:
    """An operation without semantics that one side may have turned into other code.

    If there is one, a difference between the two proves nothing.
    """
    ours, theirs = _operations(before), _operations(after)
    new = {name: each for name, each in theirs.items() if len(each) > len(ours.get(name, ()))}
    can_be_lowering = False
    for name, (first, *_) in new.items():
        role, is_intrinsic = effects.role_of(after, first), first.operation != first.opcode
        is_opaque = role in _UNKNOWN and first.operation not in SEMANTICS and not _is_fence(first)
        if name not in ours and (
            (is_opaque and not first.opcode.startswith("G_INTRINSIC"))
            or (role is Role.CALL and effects.names_symbol(first))
        ):
            return effects.callee_of(first) or (first.operation if is_intrinsic else first.opcode)
        can_be_lowering |= first.opcode != "COPY" and role is not Role.CALL and not is_opaque
    for name, (first, *_) in ours.items():
        is_unknown = effects.role_of(before, first) in _UNKNOWN and not _is_fence(first)
        if is_unknown and can_be_lowering and name not in theirs:
            return first.operation
    return ""


def _is_fence(instruction: Instruction) -> bool:
    return instruction.opcode == "G_FENCE" or instruction.operation.endswith(".barrier")


def _operations(function: Function) -> dict[Hashable, list[Instruction]]:
    found: dict[Hashable, list[Instruction]] = collections.defaultdict(list)
    for each in function.instructions():
        callee = effects.callee_of(each) if effects.is_call(function, each) else None
        form: Hashable = each.opcode
        if ".image." in each.operation:  # llc changes the opcode, and may repack the operands
            types = (function.types.get(name) for name in each.virtuals)
            form = sum(type.size for type in types if type)
        found[form, each.operation, callee].append(each)
    return found
