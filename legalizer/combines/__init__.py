"""The stock combines. Where several fit an instruction, the first that is listed is applied."""

from typing import NamedTuple

from legalizer.combiner.match import Combine
from legalizer.combines.amdgpu import AMDGPU
from legalizer.combines.amdgpu_repairs import REPAIRS, reciprocal_of_a_constant
from legalizer.combines.artifacts import ARTIFACTS
from legalizer.combines.branches import BRANCHES
from legalizer.combines.cheaper import CHEAPER
from legalizer.combines.decided import DECIDED
from legalizer.combines.floats import FLOATS, select_as_minimum
from legalizer.combines.lanes import LANES
from legalizer.combines.narrowing import NARROWING, signed_product_of_words


class Stages(NamedTuple):
    preparing: tuple[Combine, ...]  # these touch most of the code, so they go before the analysis
    simplifying: tuple[Combine, ...]
    repairing: tuple[Combine, ...]  # these hide what the analysis could see, so they go last


_EVERYWHERE = (*DECIDED, *ARTIFACTS, *CHEAPER, *FLOATS, *BRANCHES)

GENERIC = Stages((), _EVERYWHERE, ())
BY_TARGET = {
    "amdgcn": Stages(
        (*ARTIFACTS, *LANES, reciprocal_of_a_constant),
        (*_EVERYWHERE, *LANES, *NARROWING, *AMDGPU, select_as_minimum, reciprocal_of_a_constant),
        (*REPAIRS, signed_product_of_words),
    )
}
