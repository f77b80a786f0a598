"""The domains, and their product `Fact`. None of this knows an instruction."""

from typing import Any

from analysis.domains.bits import BITS
from analysis.domains.classes import CLASSES
from analysis.domains.domain import Domain
from analysis.domains.ranges import RANGES
from analysis.domains.sign_bits import SIGN_BITS

# A domain reads and teaches only those before it, so a new one goes last.
DOMAINS: list[Domain[Any]] = [
    BITS,
    SIGN_BITS,
    CLASSES,
    RANGES,
]
