"""What gisel's other packages may take from `analysis`, besides its public names.

This is no promise to users: any of it may change in any release.
"""

from analysis.domains import DOMAINS
from analysis.domains.bits import BITS
from analysis.domains.classes import CLASSES
from analysis.domains.domain import CACHE_SIZE, Domain
from analysis.domains.fact import FURTHER_DOMAINS, every_fact, holds, random_fact, telling_parts
from analysis.domains.intervals import Interval
from analysis.domains.range_rules import PIECEWISE, Piece, piecewise
from analysis.domains.ranges import RANGES, UNTRACKED
from analysis.domains.sign_bits import SIGN_BITS
from analysis.domains.spans import Span, Spans, intersection, merged
from analysis.domains.unknowns import Unknown
from analysis.engine.branches import two_way_branch
from analysis.engine.structured import structured_alias
from analysis.floats.canonical import is_canonical
from analysis.floats.sets import Floats
from analysis.idioms.calls import LIBRARY_CALL
from analysis.idioms.declared import DECLARED_LOAD
from analysis.queries import values_left_behind
from analysis.rulebook.floats import floats_of
from analysis.rulebook.registry import current_book

__all__ = [
    "BITS",
    "CACHE_SIZE",
    "CLASSES",
    "DECLARED_LOAD",
    "DOMAINS",
    "FURTHER_DOMAINS",
    "LIBRARY_CALL",
    "PIECEWISE",
    "RANGES",
    "SIGN_BITS",
    "UNTRACKED",
    "Domain",
    "Floats",
    "Interval",
    "Piece",
    "Span",
    "Spans",
    "Unknown",
    "current_book",
    "every_fact",
    "floats_of",
    "holds",
    "intersection",
    "is_canonical",
    "merged",
    "piecewise",
    "random_fact",
    "structured_alias",
    "telling_parts",
    "two_way_branch",
    "values_left_behind",
]
