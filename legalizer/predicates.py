"""Common conditions for rules. Any function from a Site to a bool is one too."""

from __future__ import annotations

from legalizer.site import Predicate, Site
from mir import LLT


def type_is(*types: LLT | tuple[LLT, ...], index: int = 0) -> Predicate:
    """A tuple gives the types for several indices, from this one on."""
    if not index and all(isinstance(each, LLT) for each in types):
        return lambda site: site.type in types
    rows = [each if isinstance(each, tuple) else (each,) for each in types]
    if strays := [each for row in rows for each in row if not isinstance(each, LLT)]:
        raise TypeError(f"{strays[0]!r} is not a type, such as mir.S32, or a tuple of types")
    return lambda site: any(site.types[index : index + len(row)] == row for row in rows)


def width_is(*widths: int, index: int = 0) -> Predicate:
    """Of the scalar, or of each lane."""
    return lambda site: type_at(site, index).width in widths


def type_at(site: Site, index: int) -> LLT:
    if index == 0:
        return site.type
    types = site.types
    if not 0 < index < len(types):
        raise site.error(f"a rule speaks of the type index {index}, which it does not have")
    return types[index]


def is_vector(site: Site) -> bool:
    return site.type.is_vector


def has_flag(flag: str) -> Predicate:
    return lambda site: flag in site.flags


def all_of(*predicates: Predicate) -> Predicate:
    return lambda site: all(predicate(site) for predicate in predicates)
