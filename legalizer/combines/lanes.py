"""Vectors taken apart, for targets that hold each lane in a register of its own anyway.

The other combines then see each lane by itself, and a lane that nothing uses is removed.
"""

from __future__ import annotations

from collections.abc import Sequence

from legalizer import reshape
from legalizer.combiner.match import Combine, Match
from legalizer.lowerings.split import split
from mir import Constant, Op

_LANEWISE = """G_FABS G_FNEG G_FCOPYSIGN G_FADD G_FSUB G_FMUL G_FMA G_FEXP2 G_FLOG2 G_FMINNUM G_FMAXNUM
    G_FFLOOR G_FLDEXP G_SELECT G_FCMP G_ICMP G_SITOFP G_UITOFP G_FPTOSI G_FPTOUI G_ADD G_SUB G_MUL
    G_SMIN G_SMAX G_UMIN G_UMAX G_SHL G_LSHR G_ASHR"""


def _has_whole_words(site: Match, register: str) -> bool:
    type = site.type_of(register)
    return type.is_vector and not type.is_scalable and type.width in (32, 64)


def _lanes_of(site: Match, vector: str) -> Sequence[str]:
    """All who ask share one unmerge, so that a test of a lane tells of every use of it."""
    source = site.function.definitions[vector]
    if source.opcode == "G_BUILD_VECTOR":
        return source.uses
    type = site.type_of(vector)
    for user in site.function.users(vector):
        is_unmerge = user.opcode == "G_UNMERGE_VALUES" and len(user.defs) == type.lanes
        if is_unmerge and (
            user.prev is source
            or (source.is_phi and user.block is source.block and user.prev and user.prev.is_phi)
        ):
            return user.defs
    lanes = reshape.pieces(site.builder.after(source), vector)
    (site.builder.after if site.instruction.is_phi else site.builder.before)(site.instruction)
    return lanes


@Combine.on(Op("G_EXTRACT_VECTOR_ELT", "vector", Constant("index")))
def lane_of_a_vector(site: Match, vector: str, index: int) -> str | None:
    if not _has_whole_words(site, vector) or index >= site.type_of(vector).lanes:
        return None
    return _lanes_of(site, vector)[index]


@Combine.on(Op("G_UNMERGE_VALUES", "vector"))
def repeated_unmerge(site: Match, vector: str) -> Sequence[str] | None:
    if not _has_whole_words(site, vector) or site.type != site.type_of(vector).element:
        return None
    lanes = _lanes_of(site, vector)
    return None if lanes == site.instruction.defs else lanes


@Combine.on(Op("G_INSERT_VECTOR_ELT", "vector", "value", Constant("index")))
def vector_with_a_new_lane(site: Match, vector: str, value: str, index: int) -> str | None:
    if not _has_whole_words(site, vector) or index >= site.type.lanes:
        return None
    lanes = [value if at == index else lane for at, lane in enumerate(_lanes_of(site, vector))]
    return site.build("G_BUILD_VECTOR", site.type, *lanes)


@Combine.on(Op(_LANEWISE))
def lane_by_lane(site: Match) -> Sequence[str] | None:
    registers = site.instruction.virtuals
    if not site.type.is_vector or not any(_has_whole_words(site, each) for each in registers):
        return None
    return None if any(site.type_of(each).width == 16 for each in registers) else split(site, 1)


@Combine.on(Op("G_PHI"))
def phi_lane_by_lane(site: Match) -> str | None:
    phi = site.instruction
    if not _has_whole_words(site, phi.defs[0]):
        return None
    blocks = [site.function.block(number) for _, number in phi.incoming]
    columns = zip(*[_lanes_of(site, value) for value in phi.uses], strict=True)
    site.builder.before(phi)
    lanes = [
        site.build(
            "G_PHI",
            site.type.element,
            *(x for pair in zip(column, blocks, strict=True) for x in pair),
        )
        for column in columns
    ]
    return site.builder.after(phi).build("G_BUILD_VECTOR", site.type, *lanes)


@Combine.on(Op("G_UNMERGE_VALUES", Op("G_IMPLICIT_DEF")))
def parts_of_nothing(site: Match) -> list[str]:
    return [site.build("G_IMPLICIT_DEF", site.type) for _ in site.instruction.defs]


LANES = (
    parts_of_nothing,
    lane_of_a_vector,
    repeated_unmerge,
    vector_with_a_new_lane,
    lane_by_lane,
    phi_lane_by_lane,
)
