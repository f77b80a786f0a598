"""The action `more_elements`, and moves of lanes for a target that has no vectors."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import attrs

from legalizer import reshape
from legalizer.integers.words import Value, Words
from legalizer.lowerings.split import require_lanewise
from legalizer.site import Site
from mir import LLT, Immediate


def more_elements(site: Site, lanes: int) -> Sequence[str] | None:
    """Computes a longer vector, and drops the extra lanes. Declines if it is long enough."""
    if site.type.is_scalable:
        raise site.error("a scalable vector cannot be padded")
    if not site.type.is_vector or site.type.lanes >= lanes:
        return None
    builder, defs = site.builder, site.instruction.defs
    types = [site.type_of(old).with_lanes(lanes) for old in defs]
    if site.instruction.is_phi:
        results: Sequence[str] = reshape.phis(site, lambda value: [_padded(site, value, lanes)])
    elif site.operation == "G_LOAD":
        results = _longer_load(site, lanes)
    else:
        require_lanewise(site, "padded")
        uses = reshape.sources(site)
        padded = {use: _padded(site, use, lanes) for use in dict.fromkeys(uses)}
        results = reshape.rebuild(site, types, [padded[use] for use in uses])
    return [
        reshape.join(builder, site.type_of(old), reshape.pieces(builder, new)[: site.type.lanes])
        for old, new in zip(defs, results, strict=True)
    ]


def _padded(site: Site, value: str, lanes: int) -> str:
    """With undefined lanes; but a division could trap on those, and repeats its first lane."""
    type = site.type_of(value)
    if not type.is_vector:
        return value
    scalars = reshape.pieces(site.builder, value)
    may_trap = site.operation[3:6] in ("DIV", "REM") or site.operation.startswith("G_STRICT_")
    filler = scalars[0] if may_trap else site.build("G_IMPLICIT_DEF", type.element)
    filled = [*scalars, *[filler] * (lanes - type.lanes)]
    return reshape.join(site.builder, type.with_lanes(lanes), filled)


def _longer_load(site: Site, lanes: int) -> Sequence[str]:
    """Bytes within the alignment are on the same page, so reading them does no harm."""
    longer, accesses = site.type.with_lanes(lanes), site.instruction.memory
    if len(accesses) != 1 or accesses[0].size != site.type.size or longer.width % 8:
        raise site.error("its lanes have no addresses of their own, so it cannot be padded")
    (whole,) = accesses
    memory = reshape.part_of(whole, longer, 0)
    if "volatile" in whole.flags or reshape.is_atomic(whole) or 8 * memory.alignment < longer.size:
        raise site.error("padding it would read memory that it may not")
    flags = tuple(flag for flag in memory.flags if flag != "dereferenceable")
    memory = attrs.evolve(memory, flags=flags, text=memory.text.replace("dereferenceable ", "", 1))
    return site.builder.insert("G_LOAD", [longer], reshape.sources(site), memory=[memory]).defs


def by_scalars(site: Site) -> str | None:
    """G_EXTRACT_VECTOR_ELT or G_INSERT_VECTOR_ELT, with a select for each lane that it may mean."""
    vector, *inserted, index = reshape.sources(site)
    element = site.type_of(vector).element
    if site.type_of(inserted[0] if inserted else site.instruction.defs[0]) != element:
        return None
    lanes, indices = reshape.unmerge(site, vector), Words(site, site.type_of(index))
    index = site.fixed(index)

    def chosen(number: int, new: str, old: str) -> str:
        is_meant: Value = 0 if number >> indices.width else indices.compare("eq", index, number)
        if isinstance(is_meant, int):
            return new if is_meant else old
        return site.build("G_SELECT", element, is_meant, new, old)

    if inserted:
        lanes = [chosen(number, inserted[0], lane) for number, lane in enumerate(lanes)]
        return reshape.join(site.builder, site.type, lanes)
    result = lanes[0]
    for number, lane in enumerate(lanes[1:], 1):
        result = chosen(number, lane, result)
    return result


def bitcast_by_scalars(site: Site) -> str | None:
    """Lanes are cut to a size that both sides are made of, and those pieces are put together."""
    (value,) = reshape.sources(site)
    given, wanted, builder = site.type_of(value), site.type, site.builder
    if {given.kind, wanted.kind} != {"s"} or not (given.is_vector or wanted.is_vector):
        return None
    order = -1 if site.target.is_big_endian else 1
    piece = LLT(math.gcd(given.width, wanted.width))  # one integer would spread a lane's poison
    pieces = reshape.unmerge(site, value)[::order]
    if given.width > piece.width:
        types = [piece] * (given.width // piece.width)
        pieces = [
            p for each in pieces for p in builder.insert("G_UNMERGE_VALUES", types, [each]).defs
        ]
    if wanted.width > piece.width:
        groups = _groups(pieces, wanted.width // piece.width)
        pieces = [site.build("G_MERGE_VALUES", wanted.element, *group) for group in groups]
    return reshape.join(builder, wanted, pieces[::order])


def _groups(parts: list[str], size: int) -> list[list[str]]:
    return [parts[start : start + size] for start in range(0, len(parts), size)]


def regrouped_by_scalars(site: Site) -> list[str] | None:
    """Whatever joins vectors, or takes whole lanes out of one or puts them in."""
    operation, type = site.operation, site.type
    given = [site.type_of(use) for use in site.uses]
    if operation == "G_BUILD_VECTOR_TRUNC":
        cut = (site.build("G_TRUNC", type.element, use) for use in reshape.sources(site))
        return [site.build("G_BUILD_VECTOR", type, *cut)]
    element = given[0].element
    if not given[0].is_vector or any(each.element != element for each in (type, *given)):
        return None
    start = next(
        (each.value for each in site.instruction.immediates if isinstance(each, Immediate)), 0
    )
    start, rest = divmod(start, 1 if "SUBVECTOR" in operation else element.width)
    if rest or (operation == "G_UNMERGE_VALUES" and not type.is_vector):
        return None
    lanes, *others = (reshape.unmerge(site, use) for use in reshape.sources(site))
    if "INSERT" in operation:
        lanes[start : start + len(others[0])] = others[0]
    else:
        lanes = list(itertools.chain(lanes, *others))[start:]
    groups = _groups(lanes, type.lanes)[: len(site.instruction.defs)]
    return [reshape.join(site.builder, type, group) for group in groups]


def access_as_integer(site: Site) -> list[str] | None:
    """A vector that is volatile in memory, or whose lanes have no addresses, moves as a number."""
    type, accesses = site.type, site.instruction.memory
    if not type.is_vector or type.kind != "s" or [each.size for each in accesses] != [type.size]:
        return None
    if reshape.is_atomic(accesses[0]) or not ("volatile" in accesses[0].flags or type.width % 8):
        return None
    integer, (*stored, pointer) = LLT(type.size), reshape.sources(site)
    memory = [reshape.part_of(accesses[0], integer, 0)]
    if stored:
        operands = [site.build("G_BITCAST", integer, *stored), pointer]
        site.builder.insert("G_STORE", (), operands, memory=memory)
        return []
    (loaded,) = site.builder.insert("G_LOAD", [integer], [pointer], memory=memory).defs
    return [site.build("G_BITCAST", type, loaded)]
