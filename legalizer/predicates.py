"""Common conditions for rules. Any function from a Site to a bool is one too."""

from __future__ import annotations

from legalizer.site import Predicate, Site
from mir import LLT


def type_is(*types: LLT) -> Predicate:
    return lambda site: site.type in types


def width_is(*widths: int) -> Predicate:
    """Of the scalar, or of each lane."""
    return lambda site: site.type.width in widths


def is_vector(site: Site) -> bool:
    return site.type.is_vector


def has_flag(flag: str) -> Predicate:
    return lambda site: flag in site.flags


def all_of(*predicates: Predicate) -> Predicate:
    return lambda site: all(predicate(site) for predicate in predicates)
