"""The stock combines. Where several fit an instruction, the first that is listed is applied."""

from legalizer.combiner.match import Combine
from legalizer.combines.artifacts import ARTIFACTS

GENERIC: tuple[Combine, ...] = (*ARTIFACTS,)
BY_TARGET: dict[str, tuple[Combine, ...]] = {}
REPAIRS: dict[str, tuple[Combine, ...]] = {}
