"""OCML functions that return a signaling NaN as they got it, where their operation would quiet it.

The tests hold the list to Debian's build of the library.
"""

from __future__ import annotations

from collections.abc import Mapping

from legalizer.llc.folds import UNKNOWN, Fold, Simplifier
from legalizer.moves import Lane
from mir import Instruction, calls

UNQUIETING = frozenset(
    [f"__ocml_{stem}_{type}" for stem in ("pow", "pown", "frexp") for type in ("f16", "2f16")]
    + ["__ocml_frexp_f32", "__ocml_frexp_f64"]
)


def _returned_operand(llc: Simplifier, result: Instruction, _: list[Lane]) -> list[Lane]:
    """A result is copied from its register, then truncated to a half or merged to a double."""
    copy = result if result.opcode == "COPY" else llc.function.definition(result.uses[0])
    if copy is None or copy.uses != ("$vgpr0",):
        return []
    return [UNKNOWN] if _last_callee(copy) in UNQUIETING else []


def _last_callee(copy: Instruction) -> str | None:
    earlier = copy.prev
    while earlier is not None and earlier.opcode not in calls.VGPR_CALLS:
        earlier = earlier.prev
    return calls.callee_name(earlier) if earlier else None


RESULTS: Mapping[str, Fold] = dict.fromkeys(
    ("COPY", "G_TRUNC", "G_MERGE_VALUES"), _returned_operand
)
