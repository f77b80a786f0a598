"""The same operation at other types: wider floats, or fewer lanes."""

from __future__ import annotations

from collections.abc import Sequence

from legalizer.site import Site
from mir import LLT, Register
from mir.builder import OperandLike
from mir.opcodes import SIGNATURES, expand


def widen(site: Site, to: LLT) -> list[str] | None:
    """Extends the narrower floats, computes, and rounds back. Declines if there are none."""
    defs, uses = site.instruction.defs, site.uses
    wide = {
        register: site.type_of(register).with_width(to.width, to.kind)
        for register in _floats(site)
        if site.type_of(register).width < to.width
    }
    if not wide:
        return None
    extended = {
        use: site.build("G_FPEXT", wide[use], use) for use in dict.fromkeys(uses) if use in wide
    }
    results = _rebuild(site, [wide.get(old) or site.type_of(old) for old in defs], extended)
    return [
        site.build("G_FPTRUNC", site.type_of(old), new) if old in wide else new
        for old, new in zip(defs, results, strict=True)
    ]


def split(site: Site, lanes: int) -> list[str] | None:
    """Computes `lanes` lanes at a time. Declines if there are no more than that."""
    whole, defs = site.type, site.instruction.defs
    if whole.is_scalable:
        raise site.error("a scalable vector cannot be split")
    if whole.lanes <= lanes:
        return None
    pieces = {
        use: _pieces(site, use, lanes)
        for use in dict.fromkeys(site.uses)
        if site.type_of(use).is_vector
    }
    parts = [
        _rebuild(
            site,
            [site.type_of(old).with_lanes(min(lanes, whole.lanes - start)) for old in defs],
            {use: registers[number] for use, registers in pieces.items()},
        )
        for number, start in enumerate(range(0, whole.lanes, lanes))
    ]
    columns = zip(defs, zip(*parts, strict=True), strict=True)
    return [_joined(site, site.type_of(old), column) for old, column in columns]


def unmerge(site: Site, vector: str, lanes: int = 1) -> Sequence[str]:
    """A vector's equal pieces, or a scalar itself."""
    type = site.type_of(vector)
    if type.is_scalable:
        raise site.error("a scalable vector cannot be split")
    if type.lanes == lanes:
        return [vector]
    pieces = [type.with_lanes(lanes)] * (type.lanes // lanes)
    return site.builder.insert("G_UNMERGE_VALUES", pieces, [vector]).defs


def _pieces(site: Site, vector: str, lanes: int) -> Sequence[str]:
    type = site.type_of(vector)
    if type.lanes % lanes == 0:
        return unmerge(site, vector, lanes)
    scalars = unmerge(site, vector)
    groups = (scalars[start : start + lanes] for start in range(0, type.lanes, lanes))
    return [_joined(site, type.with_lanes(len(group)), group) for group in groups]


def _joined(site: Site, type: LLT, parts: Sequence[str]) -> str:
    if len(parts) == 1:
        return parts[0]
    first, last = site.type_of(parts[0]), site.type_of(parts[-1])
    if first.is_vector and first == last:
        return site.build("G_CONCAT_VECTORS", type, *parts)
    return site.build("G_BUILD_VECTOR", type, *(s for part in parts for s in unmerge(site, part)))


def _rebuild(site: Site, results: Sequence[LLT], substitutes: dict[str, str]) -> tuple[str, ...]:
    instruction = site.instruction
    operands: list[OperandLike] = [
        substitutes.get(operand.name, operand) if isinstance(operand, Register) else operand
        for operand in instruction.operands[site.operation != instruction.opcode :]
    ]
    return site.builder.insert(site.operation, results, operands, flags=site.flags).defs


def _floats(site: Site) -> list[str]:
    """The results and operands that are floats: with no signature to say, all that can be."""
    defs, uses = site.instruction.defs, site.uses
    signature = SIGNATURES.get(site.operation)
    if signature is None:
        return [register for register in defs + uses if site.type_of(register).can_hold_float]
    operands = site.instruction.operands[site.operation != site.instruction.opcode :]
    explicit = [op for op in operands if not (isinstance(op, Register) and op.is_implicit)]
    slots = [
        *zip(site.instruction.results, expand(signature.results, len(defs)) or (), strict=False),
        *zip(explicit, expand(signature.operands, len(explicit)) or (), strict=False),
    ]
    return [op.name for op, slot in slots if isinstance(op, Register) and slot in ("F", "G")]
