"""Removes the artifacts that widening and narrowing leave between instructions."""

from __future__ import annotations

import itertools

from legalizer.combiner.fixpoint import run_combines
from legalizer.combiner.match import Combine, Match
from legalizer.combines.artifacts import ARTIFACTS, CANCELLING, EXTENSIONS, LEFTOVERS
from legalizer.integers.narrowing import narrow_scalar
from legalizer.legalization import Legalization
from legalizer.site import Results
from legalizer.table import ARTIFACT_OPCODES
from mir import Op, Register
from mir.internal import rewriting


def fold_artifacts(job: Legalization) -> None:
    """First those that cancel, which sharpens the facts, and then those that cost a mask."""
    reported, waiting = len(job.report.combined), set(job.unlowered)
    _release_debug_values(job)
    run_combines(job, CANCELLING, legalizing=True)
    run_combines(job, (*ARTIFACTS, _resize_in_words, *LEFTOVERS), legalizing=True)
    _share_constants(job)
    del job.report.combined[reported:]  # they undo our own steps; what facts saved is kept
    # An artifact that is made here serves an operation that keeps its type. Lowering it would
    # only bring back what was folded.
    for each in job.unlowered.keys() - waiting:
        if each.opcode in ARTIFACT_OPCODES:
            del job.unlowered[each]


@Combine.on(Op(f"{EXTENSIONS} G_TRUNC"))
def _resize_in_words(site: Match) -> Results:
    """It is taken apart, so it is made in those pieces, whether or not the table has a rule."""
    users = rewriting.readers(site.function, site.instruction.defs[0])
    words = {site.type_of(each.defs[0]) for each in users if each.opcode == "G_UNMERGE_VALUES"}
    if len(words) != 1 or site.type.is_vector:
        return None
    (word,) = words
    return None if word.is_vector or word.is_pointer else narrow_scalar(site, word.width, 0)


def _share_constants(job: Legalization) -> None:
    """Ours join those that llc keeps in the entry block, and from there sinks to their users."""
    function, builder = job.function, job.builder
    entry, shared = function.blocks[0], dict[object, str]()
    invoke = rewriting.start_of_invoke(entry)
    seen_by_all = set(itertools.takewhile(lambda each: each is not invoke, entry))
    for each in [each for each in function.instructions() if each.opcode == "G_CONSTANT"]:
        (register,) = each.defs
        key = function.types.get(register), each.immediates
        if each.text is None and key in shared:
            builder.replace_uses(register, shared[key])
            builder.erase(each)
        elif each in seen_by_all:
            shared.setdefault(key, register)
        elif each.text is None:
            rewriting.at_exit(builder, entry)
            shared[key] = builder.build("G_CONSTANT", register, *each.immediates)
            builder.erase(each)


def _release_debug_values(job: Legalization) -> None:
    """A debugger reads the low bits of the wide register. A value in pieces is lost to it.

    So is one whose definition llc's combiner has erased: llc would find no class for a wide one.
    """
    function = job.function
    for user in [each for each in function.instructions() if each.opcode.startswith("DBG_VALUE")]:
        for register in dict.fromkeys(user.reads):
            source, held = function.definition(register), register
            while source and source.opcode in ("G_TRUNC", "COPY") and source.form.is_whole:
                held = source.uses[0]
                source = function.definition(held)
            is_erased = held in function.types and not source and held not in function.not_ssa
            if is_erased or (source and source.opcode in ("G_MERGE_VALUES", "G_BUILD_VECTOR")):
                held = "$noreg"
            if held != register:
                operands = [
                    held if isinstance(each, Register) and each.name == register else each
                    for each in user.operands
                ]
                job.builder.update(user, operands=operands)
