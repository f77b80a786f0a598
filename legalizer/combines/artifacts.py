"""Copies, extensions, truncations, merges and unmerges that cancel each other."""

from __future__ import annotations

from legalizer.combiner.match import Combine, Match
from mir import Instruction, Op

EXTENSIONS = "G_ANYEXT G_ZEXT G_SEXT"
_MERGES = "G_MERGE_VALUES G_BUILD_VECTOR G_CONCAT_VECTORS"


def resized(site: Match, value: str, width: int, extension: str = "G_ANYEXT") -> str:
    """The value truncated or extended to a width, or itself if it has that width."""
    type = site.type_of(value)
    if type.width == width:
        return value
    return site.build(extension if type.width < width else "G_TRUNC", type.with_width(width), value)


@Combine.on(Op("COPY", "x"))
def plain_copy(site: Match, x: str) -> str | None:
    bank = site.function.bank
    return x if site.type == site.type_of(x) and bank(site.instruction.defs[0]) == bank(x) else None


@Combine.on(Op("G_TRUNC", Op(f"{EXTENSIONS} G_TRUNC", "x", name="inner")))
def truncation_of_a_resize(site: Match, x: str, inner: Instruction) -> str:
    return resized(site, x, site.type.width, inner.opcode)


@Combine.on(Op(EXTENSIONS, Op(EXTENSIONS, "x", name="inner")))
def two_extensions(site: Match, x: str, inner: Instruction) -> str | None:
    # What the inner one leaves free may be chosen to suit the outer one.
    kinds = {site.operation, inner.opcode} - {"G_ANYEXT"}
    if len(kinds) == 2 and inner.opcode == "G_SEXT":
        return None
    return site.build("G_ZEXT" if len(kinds) == 2 else min(kinds, default="G_ANYEXT"), site.type, x)


@Combine.on(Op(EXTENSIONS, Op("G_TRUNC", "x", name="truncation")))
def extension_of_a_truncation(site: Match, x: str, truncation: Instruction) -> str | None:
    """The truncation has dropped only what the extension puts back."""
    kept, width = site.type_of(truncation.defs[0]).width, site.type.width
    if site.operation == "G_ZEXT" and site.fact(x).umax >> kept:
        return None
    if site.operation == "G_SEXT" and site.fact(x).sign_bits <= site.type_of(x).width - kept:
        return None
    return resized(site, x, width, site.operation)


@Combine.on(Op("G_UNMERGE_VALUES", Op(_MERGES, name="merge")))
def unmerge_of_a_merge(site: Match, merge: Instruction) -> list[str] | None:
    parts, type = merge.uses, site.type
    part_type, count = site.type_of(parts[0]), len(site.instruction.defs)
    if part_type == type:
        return list(parts)
    if merge.opcode != "G_MERGE_VALUES" or type.is_vector or type.is_pointer:
        return None
    if len(parts) > count and len(parts) % count == 0:
        each = len(parts) // count
        groups = (parts[start : start + each] for start in range(0, len(parts), each))
        return [site.build("G_MERGE_VALUES", type, *group) for group in groups]
    if count > len(parts) and count % len(parts) == 0:
        types = [type] * (count // len(parts))
        pieces = (site.builder.insert("G_UNMERGE_VALUES", types, [part]) for part in parts)
        return [piece for each in pieces for piece in each.defs]
    return None


@Combine.on(Op(_MERGES))
def merge_of_an_unmerge(site: Match) -> str | None:
    source = site.function.definition(site.uses[0])
    if source is None or source.opcode != "G_UNMERGE_VALUES" or source.defs != site.uses:
        return None
    (whole,) = source.uses
    return whole if source.form.is_whole and site.type_of(whole) == site.type else None


@Combine.on(Op("G_TRUNC", Op("G_MERGE_VALUES", name="merge")))
def truncation_of_a_merge(site: Match, merge: Instruction) -> str | None:
    lowest = merge.uses[0]
    fits = site.type.width <= site.type_of(lowest).width and not site.type_of(lowest).is_pointer
    return resized(site, lowest, site.type.width) if fits else None


ARTIFACTS = (
    plain_copy,
    truncation_of_a_resize,
    two_extensions,
    extension_of_a_truncation,
    unmerge_of_a_merge,
    merge_of_an_unmerge,
    truncation_of_a_merge,
)
