"""The table of operations and their rules' proof status, as Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterable

import analysis
from gisel.prove.findings import Verdict
from mir.internal import SIGNATURES

_HEADING = """\
# Operations

Every operation that gives a value, with how far its transfer rule is known to be sound.
[Proofs](proofs.md) explains the terms, and `gisel prove OPCODE` lists what a rule misses.
An operation that is not listed has no rule: its results may be anything. So may those of a machine
instruction that is already selected, such as `ADDWrr`.

This page is the output of `gisel prove --format markdown`.

| Operation | Rule | Covers | Precision |
|---|---|---|---|"""

# Why nothing can be known, by regular expression.
_UNKNOWABLE = {
    "G_READ(CYCLE|STEADY)COUNTER": "a clock",
    "G_(GET_FP(ENV|MODE)|GET_ROUNDING|READ_REGISTER|STACKSAVE)": "machine state at run time",
    "G_(GLOBAL_VALUE|CONSTANT_POOL|BLOCK_ADDR|JUMP_TABLE)": "an address that the linker chooses",
    "G_PTRAUTH_GLOBAL_VALUE": "an address with a signature that a secret key decides",
    "G_ADDRSPACE_CAST": "the target decides how address spaces map to each other",
    "G_(ATOMIC.*|VAARG)": "whatever memory held",
}
# The same for what has no signature. A `*` stands for the rest of a name.
_OTHERS = {
    "an address that the linker or the caller chooses": """
        G_ADD_LOW llvm.amdgcn.s.getpc llvm.amdgcn.reloc.constant llvm.returnaddress""",
    "machine state at run time": """
        G_AMDGPU_WAVE_ADDRESS llvm.amdgcn.s.getreg llvm.amdgcn.s.get.waveid.in.workgroup
        llvm.amdgcn.live.mask llvm.amdgcn.ps.live""",
    "a clock": "llvm.amdgcn.s.memtime llvm.amdgcn.s.memrealtime",
    "the frame is not yet laid out": "llvm.get.dynamic.area.offset",
    "whatever memory held": """
        G_AMDGPU_ATOMIC_CMPXCHG G_AMDGPU_BUFFER_LOAD G_AMDGPU_S_BUFFER_LOAD llvm.amdgcn.lds.*
        llvm.amdgcn.ds.append llvm.amdgcn.ds.consume llvm.amdgcn.ds.ordered.*
        llvm.amdgcn.s.buffer.load llvm.aarch64.neon.ld2 llvm.aarch64.neon.ld4""",
    "whatever memory held, in a format that a descriptor chooses": "llvm.amdgcn.image.*",
    "it rests on a vertex's attributes, which are in memory": "llvm.amdgcn.interp.*",
    "a sum over all lanes' registers, active or not, whose rounding is not documented": """
        llvm.amdgcn.mfma.* llvm.amdgcn.smfmac.*""",
    "the target decides which lanes are added where": "llvm.experimental.vector.partial.reduce.add",
    "a round of a cipher, which only a constant input decides a bit of": """
        llvm.aarch64.crypto.aese llvm.aarch64.crypto.aesmc""",
    "other lanes decide it; a branch on it is a [guard](analysis.md)": """
        llvm.amdgcn.if llvm.amdgcn.else llvm.amdgcn.if.break llvm.amdgcn.loop""",
    "it writes physical registers, whose copies have [what is declared](analysis.md)": "G_SI_CALL",
    "it is [taken for a shuffle](analysis.md#idioms), and has that rule": """
        G_EXT G_REV16 G_REV32 G_REV64 G_TRN1 G_TRN2 G_UZP1 G_UZP2 G_ZIP1 G_ZIP2""",
}


def row(verdict: Verdict) -> str:
    cells = (f"`{verdict.operation}`", verdict.status.value, verdict.scope, verdict.precision)
    return f"| {' | '.join(cells)} |"


def rows_without_rules() -> dict[str, str]:
    def reason(operation: str) -> str:
        reasons = (why for pattern, why in _UNKNOWABLE.items() if re.fullmatch(pattern, operation))
        return next(reasons, "no rule has been written")

    reasons = {
        operation: reason(operation)
        for operation, signature in SIGNATURES.items()
        if signature.results and operation not in analysis.RULES
    }
    reasons |= {name: why for why, names in _OTHERS.items() for name in names.split()}
    return {name: f"| `{name}` | none | {why} |  |" for name, why in reasons.items()}


def page(verdicts: Iterable[Verdict]) -> str:
    rows = rows_without_rules() | {verdict.operation: row(verdict) for verdict in verdicts}
    return "\n".join([_HEADING, *(rows[operation] for operation in sorted(rows))])
