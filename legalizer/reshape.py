"""The same operation at other types: wider floats, or fewer lanes."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from legalizer.site import Site
from mir import LLT, Builder, Instruction, Operand, Register
from mir.instruction import Form
from mir.opcodes import SIGNATURES, Signature, expand
from mir.typecheck import explicit_operands

_FLOAT_SLOTS = ("F", "G")


def widen(site: Site, to: LLT) -> list[str] | None:
    """Extends the narrower floats, computes, and rounds back. Declines if there are none."""
    instruction, defs = site.instruction, site.instruction.defs

    def wider(registers: Sequence[str], positions: Sequence[int]) -> dict[int, LLT]:
        types = ((position, site.type_of(registers[position])) for position in positions)
        return {p: type.with_width(to.width, to.kind) for p, type in types if type.width < to.width}

    float_defs, float_uses = float_positions(instruction)
    wide_defs, wide_uses = wider(defs, float_defs), wider(site.uses, float_uses)
    if not wide_defs and not wide_uses:
        return None
    narrow = {site.uses[position]: type for position, type in wide_uses.items()}
    extended = {use: site.build("G_FPEXT", type, use) for use, type in narrow.items()}
    results = _rebuild(
        site,
        [wide_defs.get(position) or site.type_of(old) for position, old in enumerate(defs)],
        {position: extended[site.uses[position]] for position in wide_uses},
    )
    return [
        site.build("G_FPTRUNC", site.type_of(defs[position]), new) if position in wide_defs else new
        for position, new in enumerate(results)
    ]


def split(site: Site, lanes: int) -> list[str] | None:
    """Computes `lanes` lanes at a time. Declines if there are no more than that."""
    whole, defs = site.type, site.instruction.defs
    if whole.lanes <= lanes and not whole.is_scalable:
        return None
    vectors = (use for use in dict.fromkeys(site.uses) if site.type_of(use).is_vector)
    operands = {use: unmerge(site, use, lanes) for use in vectors}
    parts = [
        _rebuild(
            site,
            [site.type_of(old).with_lanes(min(lanes, whole.lanes - start)) for old in defs],
            {p: operands[use][number] for p, use in enumerate(site.uses) if use in operands},
        )
        for number, start in enumerate(range(0, whole.lanes, lanes))
    ]
    columns = zip(defs, zip(*parts, strict=True), strict=True)
    return [join(site.builder, site.type_of(old), column) for old, column in columns]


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
        return _float_slots(instruction.form, signature)
    types = instruction.block.function.types
    defs, uses = (
        [p for p, name in enumerate(names) if name in types and types[name].can_hold_float]
        for names in (instruction.defs, instruction.uses)
    )
    return defs, uses


@functools.lru_cache(maxsize=256)
def _float_slots(form: Form, signature: Signature) -> tuple[Sequence[int], Sequence[int]]:
    explicit = explicit_operands(form)
    slots = zip(explicit, expand(signature.operands, len(explicit)) or (), strict=False)
    defs = expand(signature.results, len(form.results)) or ()
    uses = [slot for operand, slot in slots if _is_use(operand)]
    return (
        [position for position, slot in enumerate(defs) if slot in _FLOAT_SLOTS],
        [position for position, slot in enumerate(uses) if slot in _FLOAT_SLOTS],
    )


def _is_use(operand: Operand) -> bool:
    return isinstance(operand, Register) and not operand.is_implicit and not operand.is_def


def _rebuild(site: Site, results: Sequence[LLT], names: dict[int, str]) -> tuple[str, ...]:
    operands = operands_with(site.instruction, names)
    return site.builder.insert(site.operation, results, operands, flags=site.flags).defs
