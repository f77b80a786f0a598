"""Takes vectors apart and joins them, and builds an instruction again at other types."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence

import attrs

from legalizer.site import Site, type_indices
from mir import LLT, BooleanContents, Builder, Instruction, MemoryOperand, Operand, Register
from mir.internal import FLOAT_SLOTS, GENERIC_OPCODES, SIGNATURES, register_slots, rewriting

# The extension that makes each kind of `true` of a set bit.
TRUTHS = {
    BooleanContents.ZERO_OR_ONE: "G_ZEXT",
    BooleanContents.ZERO_OR_ALL_ONES: "G_SEXT",
    BooleanContents.UNDEFINED: "G_ANYEXT",
}
ORDERINGS = ("unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst")
_PLACE = re.compile(
    r"""\)\ (?P<base>(?:from|into)\ (?:"[^"]*"|`[^`]*`|[^,"`])+?)
    (?:\ (?P<sign>[-+])\ (?P<offset>\d+))?(?=,|\)$)""",
    re.VERBOSE,
)


def unmerge(site: Site, vector: str, lanes: int = 1) -> list[str]:
    """As `pieces`, but a scalable vector is refused."""
    if site.type_of(vector).is_scalable:
        raise site.error("a scalable vector cannot be split")
    return pieces(site.builder, vector, lanes)


def pieces(builder: Builder, vector: str, lanes: int = 1) -> list[str]:
    """A vector in pieces of this many lanes, of which the last may be shorter."""
    type = builder.function.types[vector]
    if type.lanes <= lanes:
        return [vector]
    if type.lanes % lanes == 0:
        results = [type.with_lanes(lanes)] * (type.lanes // lanes)
        return list(builder.insert("G_UNMERGE_VALUES", results, [vector]).defs)
    scalars = pieces(builder, vector)
    groups = (scalars[start : start + lanes] for start in range(0, type.lanes, lanes))
    return [join(builder, type.with_lanes(len(group)), group) for group in groups]


def join(builder: Builder, type: LLT, parts: Sequence[str]) -> str:
    """The inverse of `pieces`."""
    if len(parts) == 1:
        return parts[0]
    first, last = (builder.function.types[part] for part in (parts[0], parts[-1]))
    if first.is_vector and first == last:
        return builder.build("G_CONCAT_VECTORS", type, *parts)
    return builder.build("G_BUILD_VECTOR", type, *(s for p in parts for s in pieces(builder, p)))


def operands_with(instruction: Instruction, names: dict[int, str]) -> list[Operand]:
    """Its operands as a Builder takes them, with other registers at some positions of its uses."""
    operands, position = [], 0
    for operand in instruction.operands[instruction.operation != instruction.opcode :]:
        is_use = _is_use(operand)
        operands.append(Register(names[position]) if is_use and position in names else operand)
        position += is_use
    return operands


def float_positions(instruction: Instruction) -> tuple[Sequence[int], Sequence[int]]:
    """Which of its defs, and of its uses, are floats: with no signature to say, all that can be."""
    if signature := SIGNATURES.get(instruction.operation):
        slots = register_slots(signature, len(instruction.defs), len(instruction.uses))
        defs, uses = ([p for p, slot in enumerate(own) if slot in FLOAT_SLOTS] for own in slots)
        return defs, uses
    types = instruction.block.function.types
    defs, uses = (
        [p for p, name in enumerate(names) if name in types and types[name].can_hold_float]
        for names in (instruction.defs, instruction.uses)
    )
    return defs, uses


def positions_of(instruction: Instruction, index: int) -> tuple[list[int], list[int]]:
    """Which of its defs, and of its uses, have the type with this index."""
    indices, count = type_indices(instruction), len(instruction.defs)
    defs, uses = (
        [p for p, own in enumerate(side) if own == index]
        for side in (indices[:count], indices[count:])
    )
    return defs, uses


def _is_use(operand: Operand) -> bool:
    return isinstance(operand, Register) and not operand.is_implicit and not operand.is_def


def sources(site: Site) -> list[str]:
    """The registers to read in place of the instruction's: an `undef` operand gets a new one."""
    undefined = site.instruction.undef_uses
    if not undefined:
        return list(site.uses)
    return [
        site.build("G_IMPLICIT_DEF", site.type_of(use.name)) if "undef" in use.flags else use.name
        for use in site.instruction.operands
        if isinstance(use, Register) and _is_use(use)
    ]


def rebuild(
    site: Site, results: Sequence[LLT], uses: Sequence[str], flags: Sequence[str] | None = None
) -> tuple[str, ...]:
    """The instruction again, with results of these types and on these registers."""
    instruction = site.instruction
    name = instruction.operands[:1] if instruction.operation != instruction.opcode else ()
    operands = [*name, *operands_with(instruction, dict(enumerate(uses)))]
    flags = instruction.flags if flags is None else flags
    return site.builder.insert(
        instruction.opcode, results, operands, flags=flags, memory=instruction.memory
    ).defs


def phis(site: Site, arriving: Callable[[str], Sequence[str]]) -> list[str]:
    """A phi for each register that `arriving` makes of a value, in the block that it comes from.

    Leaves the cursor after the block's phis.
    """
    phi, builder = site.instruction, site.builder
    arrivals: dict[int, Sequence[str]] = {}
    for value, block in phi.incoming:
        if block not in arrivals:
            rewriting.at_exit(builder, site.function.block(block), value)
            if value in phi.undef_uses and value not in site.function.definitions:
                value = builder.build("G_IMPLICIT_DEF", site.type)
            arrivals[block] = arriving(value)
    builder.before(phi)
    columns = zip(*(arrivals[block] for _, block in phi.incoming), strict=True)
    parts = [rebuild(site, [site.type_of(column[0])], column)[0] for column in columns]
    builder.after(phi)
    return parts


def branch_on(site: Site, position: int, register: str) -> None:
    """Edited in place and last of all, since a new branch would start the analysis afresh."""
    branch = site.instruction
    site.afterwards(
        lambda: site.builder.update(branch, operands=operands_with(branch, {position: register}))
    )


def is_atomic(memory: MemoryOperand) -> bool:
    return any(flag in ORDERINGS for flag in memory.flags)


def part_of(memory: MemoryOperand, type: LLT, offset: int) -> MemoryOperand:
    """It keeps the flags and the place. Metadata speaks of the whole access, and is dropped."""
    base_alignment = re.search(r", basealign (\d+)", memory.text)
    alignment = math.gcd(memory.alignment, offset, int(base_alignment[1]) if base_alignment else 0)
    text = " ".join([*memory.flags, "load" if memory.is_load else "store", f"({type})"])
    if place := _PLACE.search(memory.text):
        offset += int(place["sign"] + place["offset"]) if place["sign"] else 0
        alignment = math.gcd(alignment, offset)
        text += f" {place['base']}"
        if offset:
            text += f" {'-' if offset < 0 else '+'} {abs(offset)}"
    text += f", align {alignment}"
    if memory.address_space:
        text += f", addrspace {memory.address_space}"
    return attrs.evolve(memory, text=f"({text})", type=type, alignment=alignment, range=None)


def require_pure(site: Site, action: str) -> None:
    """Refuses what may do more than compute its results, or an operation of LLVM's that we do
    not know. A user who names an opcode of their own in a rule knows what it does."""
    instruction = site.instruction
    has_implicit_virtuals = len(instruction.virtuals) > len(instruction.defs + instruction.uses)
    if instruction.memory or "SIDE_EFFECTS" in instruction.opcode or has_implicit_virtuals:
        raise site.error(f"it has effects, and cannot be {action}")
    is_llvms = site.operation in GENERIC_OPCODES or site.operation.startswith("llvm.")
    if is_llvms and site.operation not in SIGNATURES:
        raise site.error(f"it cannot be {action} without a signature: see mir.define_opcode")
