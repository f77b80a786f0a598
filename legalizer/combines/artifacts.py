"""Copies, extensions, truncations, merges and unmerges that cancel each other."""

from __future__ import annotations

from legalizer.combiner.match import Combine, Match
from legalizer.integers.words import NO_WRAP, bits_needed
from mir import Constant, Instruction, Op
from mir.internal import rewriting

EXTENSIONS = "G_ANYEXT G_ZEXT G_SEXT"
_MERGES = "G_MERGE_VALUES G_BUILD_VECTOR G_CONCAT_VECTORS"


def resized(site: Match, value: str, width: int, extension: str = "G_ANYEXT") -> str:
    """The value truncated or extended to a width, or itself if it has that width."""
    type = site.type_of(value)
    if type.width == width:
        return value
    operation = extension if type.width < width else "G_TRUNC"
    return site.build(operation, type.with_width(width, site.type.kind), value)


def _shares_free_bits(site: Match, inner: Instruction) -> bool:
    """The high bits of a G_ANYEXT are arbitrary, but all its readers see the same ones."""
    return inner.opcode == "G_ANYEXT" and len(rewriting.readers(site.function, inner.defs[0])) > 1


@Combine.on(Op("COPY", "x"))
def plain_copy(site: Match, x: str) -> str | None:
    bank = site.function.bank
    return x if site.type == site.type_of(x) and bank(site.instruction.defs[0]) == bank(x) else None


@Combine.on(Op("G_TRUNC", Op(f"{EXTENSIONS} G_TRUNC", "x", name="inner")))
def truncation_of_a_resize(site: Match, x: str, inner: Instruction) -> str | None:
    if site.type.width > site.type_of(x).width and _shares_free_bits(site, inner):
        return None
    if inner.opcode == "G_TRUNC":
        flags = [flag for flag in site.flags if flag in inner.flags]
        return site.build("G_TRUNC", site.type, x, flags=flags)
    return resized(site, x, site.type.width, inner.opcode)


@Combine.on(Op(EXTENSIONS, Op(EXTENSIONS, "x", name="inner")))
def two_extensions(site: Match, x: str, inner: Instruction) -> str | None:
    if _shares_free_bits(site, inner):
        return None
    # What the inner one leaves free may be chosen to suit the outer one.
    kinds = {site.operation, inner.opcode} - {"G_ANYEXT"}
    if len(kinds) == 2 and inner.opcode == "G_SEXT":
        return None
    return site.build("G_ZEXT" if len(kinds) == 2 else min(kinds, default="G_ANYEXT"), site.type, x)


@Combine.on(Op(EXTENSIONS, Op("G_TRUNC", "x", name="truncation")))
def extension_that_a_flag_allows(site: Match, x: str, truncation: Instruction) -> str | None:
    """The truncation says that it drops only what the extension puts back, or any bits will do."""
    if site.operation == "G_ANYEXT":
        return resized(site, x, site.type.width)
    for kind in _equivalents(site):
        if NO_WRAP[kind] in truncation.flags:
            if site.type_of(site.uses[0]).width > 1:
                how = "zeros" if kind == "G_ZEXT" else "its sign"
                site.saved("an extension", f"{site.uses[0]} is made with {how} above it")
            return resized(site, x, site.type.width, kind)
    return None


@Combine.on(Op("G_ZEXT G_SEXT", Op("G_TRUNC", "x")))
def extension_of_a_truncation(site: Match, x: str) -> str | None:
    """The facts say so."""
    kept = site.type_of(site.uses[0]).width
    fitting = (kind for kind in _equivalents(site) if bits_needed(site.fact(x), kind) <= kept)
    return next((resized(site, x, site.type.width, kind) for kind in fitting), None)


def _equivalents(extension: Match) -> tuple[str, ...]:
    return ("G_ZEXT", "G_SEXT") if "nneg" in extension.flags else (extension.operation,)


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
    if source is None or source.opcode != "G_UNMERGE_VALUES" or not source.form.is_whole:
        return None
    (whole,) = source.uses
    if site.type_of(whole) != site.type or len(source.defs) != len(site.uses):
        return None
    # An undefined piece may be the one that was there, if that is no poison.
    for old, new in zip(source.defs, site.uses, strict=True):
        if old != new and (not _is_undefined(site, new) or site.facts.fact(old).may_be_poison):
            return None
    return whole


def _is_undefined(site: Match, register: str) -> bool:
    source = site.function.definition(register)
    return source is not None and source.opcode == "G_IMPLICIT_DEF"


@Combine.on(Op("G_TRUNC", Op("G_MERGE_VALUES", name="merge")))
def truncation_of_a_merge(site: Match, merge: Instruction) -> str | None:
    part = site.type_of(merge.uses[0])
    low = merge.uses[: -(-site.type.width // part.width)]
    if part.is_pointer or low == merge.uses:
        return None
    if len(low) > 1:
        low = (site.build("G_MERGE_VALUES", part.with_width(len(low) * part.width), *low),)
    return resized(site, low[0], site.type.width)


@Combine.on(Op(f"{EXTENSIONS} G_TRUNC", Constant("bits")))
def resize_of_a_constant(site: Match, bits: int) -> str:
    width = site.type_of(site.uses[0]).width
    is_signed = site.operation == "G_SEXT" or (site.operation == "G_ANYEXT" and width > 1)
    return site.constant(bits - (bits >> width - 1 << width) if is_signed else bits)


@Combine.on(Op("G_ZEXT G_SEXT", Op("G_TRUNC", "x", name="truncation")))
def extension_in_register(site: Match, x: str, truncation: Instruction) -> str:
    kept, wide = site.type_of(site.uses[0]).width, resized(site, x, site.type.width)
    is_cut = site.type_of(x).width >= site.type.width  # and so has no arbitrary bits
    if site.operation == "G_SEXT" and kept == 1 and "nuw" in truncation.flags and is_cut:
        return site.build("G_SUB", site.type, site.constant(0), wide)
    if site.operation == "G_SEXT":
        return site.build("G_SEXT_INREG", site.type, wide, kept)
    return site.build("G_AND", site.type, wide, site.constant((1 << kept) - 1))


CANCELLING = (
    plain_copy,
    truncation_of_a_resize,
    two_extensions,
    extension_that_a_flag_allows,
    unmerge_of_a_merge,
    merge_of_an_unmerge,
    truncation_of_a_merge,
)
ARTIFACTS = (*CANCELLING, extension_of_a_truncation)
# They shorten nothing, but take a narrow type out of the function.
LEFTOVERS = (resize_of_a_constant, extension_in_register)
