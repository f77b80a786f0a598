"""The table of operations and their rules' proof status, as Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterable

import analysis
from gisel.prove.findings import Verdict
from mir.opcodes import SIGNATURES

_HEADING = """\
# Operations

Every operation that gives a value, with how far its transfer rule is known to be sound.
[Proofs](proofs.md) explains the terms, and `gisel prove OPCODE` lists what a rule misses.
An operation that is not listed has no rule: its results may be anything.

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


def row(verdict: Verdict) -> str:
    cells = (f"`{verdict.operation}`", verdict.status.value, verdict.scope, verdict.precision)
    return f"| {' | '.join(cells)} |"


def rows_without_rules() -> dict[str, str]:
    def reason(operation: str) -> str:
        reasons = (why for pattern, why in _UNKNOWABLE.items() if re.fullmatch(pattern, operation))
        return next(reasons, "no rule has been written")

    return {
        operation: f"| `{operation}` | none | {reason(operation)} |  |"
        for operation, signature in SIGNATURES.items()
        if signature.results and operation not in analysis.RULES
    }


def page(verdicts: Iterable[Verdict]) -> str:
    rows = rows_without_rules() | {verdict.operation: row(verdict) for verdict in verdicts}
    return "\n".join([_HEADING, *(rows[operation] for operation in sorted(rows))])
