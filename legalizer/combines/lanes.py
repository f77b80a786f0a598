"""Vectors taken apart, for targets that hold each lane in a register of its own anyway.

The other combines then see each lane by itself, and a lane that nothing uses is removed.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from legalizer.combiner.match import Combine, Match
from legalizer.combines.sharing import shared
from legalizer.lowerings.split import split
from mir import LLT, Constant, Op

_LANEWISE = """G_FABS G_FNEG G_FCOPYSIGN G_FADD G_FSUB G_FMUL G_FMA G_FEXP2 G_FLOG2 G_FMINNUM
    G_FMAXNUM G_FFLOOR G_FLDEXP G_SELECT G_FCMP G_ICMP G_SITOFP G_UITOFP G_FPTOSI G_FPTOUI G_ADD
    G_SUB G_MUL G_SMIN G_SMAX G_UMIN G_UMAX G_SHL G_LSHR G_ASHR"""
_IN_PAIRS = ("G_FADD", "G_FSUB", "G_FMUL", "G_FMA")
_PACK_FLOATS = ("gfx90a", "gfx942", "gfx950", "gfx9-4-generic", "gfx1250", "gfx1251")
_MOST_LANES = 32  # that fit a tuple of registers


def _has_whole_words(type: LLT) -> bool:
    return (
        type.is_vector
        and not type.is_scalable
        and type.width in (32, 64)
        and type.lanes <= _MOST_LANES
    )


def _lanes_of(site: Match, vector: str) -> Sequence[str]:
    """All who ask share one unmerge, so that a test of a lane tells of every use of it."""
    source, type = site.function.definitions[vector], site.type_of(vector)
    if source.opcode == "G_BUILD_VECTOR" and source.form.is_whole:
        return source.uses
    return shared(site, "G_UNMERGE_VALUES", [type.element] * type.lanes, vector)


@Combine.on(Op("G_UNMERGE_VALUES", Op("G_IMPLICIT_DEF")))
def parts_of_nothing(site: Match) -> list[str]:
    return [site.build("G_IMPLICIT_DEF", site.type) for _ in site.instruction.defs]


@Combine.on(Op("G_EXTRACT_VECTOR_ELT", "vector", Constant("index")))
def lane_of_a_vector(site: Match, vector: str, index: int) -> str | None:
    type = site.type_of(vector)
    return _lanes_of(site, vector)[index] if _has_whole_words(type) and index < type.lanes else None


@Combine.on(Op("G_UNMERGE_VALUES", "vector"))
def repeated_unmerge(site: Match, vector: str) -> Sequence[str] | None:
    type = site.type_of(vector)
    if not _has_whole_words(type) or site.type != type.element:
        return None
    lanes = _lanes_of(site, vector)
    return None if lanes == site.instruction.defs else lanes


@Combine.on(Op("G_INSERT_VECTOR_ELT", "vector", "value", Constant("index")))
def vector_with_a_new_lane(site: Match, vector: str, value: str, index: int) -> str | None:
    if not _has_whole_words(site.type) or index >= site.type.lanes:
        return None
    lanes = [value if at == index else lane for at, lane in enumerate(_lanes_of(site, vector))]
    return site.build("G_BUILD_VECTOR", site.type, *lanes)


@Combine.on(Op(_LANEWISE))
def lane_by_lane(site: Match) -> Sequence[str] | None:
    """Not for halves, which go in pairs, as some processors' floats do."""
    if site.operation in _IN_PAIRS and site.type.width == 32 and site.target.cpu in _PACK_FLOATS:
        return None
    vectors = [type for type in map(site.type_of, site.instruction.virtuals) if type.is_vector]
    data = [type for type in vectors if type.width > 1]
    return split(site, 1) if data and all(map(_has_whole_words, data)) else None


@Combine.on(Op("G_PHI"))
def phi_lane_by_lane(site: Match) -> str | None:
    phi = site.instruction
    if not _has_whole_words(site.type):
        return None
    columns = zip(*[_lanes_of(site, value) for value in phi.uses], strict=True)
    site.builder.before(phi)
    lanes = []
    for column in columns:
        operands = itertools.chain(*zip(column, phi.immediates, strict=True))
        lanes.append(site.build("G_PHI", site.type.element, *operands))
    return site.builder.after(phi).build("G_BUILD_VECTOR", site.type, *lanes)


LANES = (
    parts_of_nothing,
    lane_of_a_vector,
    repeated_unmerge,
    vector_with_a_new_lane,
    lane_by_lane,
    phi_lane_by_lane,
)
