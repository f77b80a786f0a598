"""An audit as JSON and as text, and the totals over many."""

from __future__ import annotations

import collections
import json
import shlex

from gisel.audit.goals import Witness
from gisel.audit.verdicts import Audit, Canonicalize, Operand, Verdict
from mir import Instruction
from mir.internal import printable

Totals = collections.Counter[str]


def totals(audit: Audit) -> Totals:
    counts = Totals(each.verdict.value for each in audit.canonicalizes)
    for each in audit.canonicalizes:
        counts["canonicalizes"] += 1
        counts["kept"] += bool(each.kept_for_llc)
        counts["repeats"] += bool(each.repeats)
        counts["flushes"] += bool(each.flushes)
        counts["findings"] += each.is_finding
    counts.update(unquieted=len(audit.unquieted), unproven=len(audit.unproven))
    counts["findings"] += len(audit.unquieted)
    return counts


def summary(counts: Totals) -> str:
    def part(key: str, detail: str, wording: str) -> str:
        return f"{counts[key]} {key}" + (f" ({counts[detail]} {wording})" if counts[detail] else "")

    verdicts = (
        part("needed", "repeats", "repeated"),
        part("needless", "kept", "kept for llc"),
        part("unknown", "flushes", "only flushing"),
    )
    total = counts["canonicalizes"]
    operands = part("unquieted", "unproven", "more not proved quiet")
    noun = "canonicalize" if total == 1 else "canonicalizes"
    return f"{total} {noun}: {', '.join(verdicts)}; _IEEE operands: {operands}"


def as_json(audit: Audit) -> str:
    record = {
        "file": audit.function.header.file,
        "function": audit.function.name,
        "canonicalizes": list(map(_canonicalize_record, audit.canonicalizes)),
        "unquieted": list(map(_operand_record, audit.unquieted)),
    }
    if audit.unproven:
        record["unproven"] = list(map(_operand_record, audit.unproven))
    return json.dumps(record) + "\n"


def _witness_record(key: str, witness: Witness | None) -> dict[str, object]:
    if witness is None:
        return {}
    notes = {"transient": witness.is_transient, "assumes": list(witness.assumes)}
    return {key: witness.as_json(), **{name: note for name, note in notes.items() if note}}


def _canonicalize_record(each: Canonicalize) -> dict[str, object]:
    notes = {"reason": each.reason, "kept_for_llc": each.kept_for_llc, "repeats": each.repeats}
    return {
        "reg": each.instruction.defs[0],
        "verdict": each.verdict.value,
        **_witness_record("witness", each.witness),
        **_witness_record("flushes", each.flushes),
        **{key: text for key, text in notes.items() if text},
    }


def _operand_record(each: Operand) -> dict[str, object]:
    witness = _witness_record("witness", each.witness)
    return {"reg": each.instruction.defs[0], "operand": each.register, **witness}


def as_text(audit: Audit) -> str:
    """A line for each verdict, which starts with its place as an error does."""
    rows = [(each.instruction, _canonicalize_text(each)) for each in audit.canonicalizes]
    for each in audit.unquieted:
        rows.append((each.instruction, f"unquieted: {each.register} is an sNaN{_on(each.witness)}"))
    for each in audit.unproven:
        maybe = f": it is an sNaN{_on(each.witness)}" if each.witness else ""
        rows.append(
            (each.instruction, f"unproven: {each.register} is not known to be quiet{maybe}")
        )
    rows.sort(key=lambda row: row[0].line)
    return "".join(printable(f"{_place(instruction)} {text}") + "\n" for instruction, text in rows)


def _place(instruction: Instruction) -> str:
    function = instruction.block.function
    return f"{function.header.file}:{instruction.line}: {function.name}: {instruction.defs[0]}"


def _canonicalize_text(each: Canonicalize) -> str:
    if each.verdict is Verdict.NEEDED:
        repeated = f", though {each.repeats} could serve" if each.repeats else ""
        return f"needed{repeated}: {each.instruction.uses[0]} is an sNaN{_on(each.witness)}"
    if each.kept_for_llc:
        return f"needless, but kept for llc: {each.reason}; {each.kept_for_llc}"
    flushes = f", as it is{_on(each.flushes)}" if each.flushes else ""
    return f"{each.verdict.value}: {each.reason}{flushes}"


def _on(witness: Witness | None) -> str:
    """The witness as options for `gisel run`."""
    if witness is None:
        return ""
    settings = [
        f"--set {shlex.quote(f'{name}={value}')}" for name, value in witness.as_json().items()
    ]
    options = " ".join([*settings, "--trace"] if witness.is_transient else settings)
    proviso = f", {witness.proviso}," if witness.assumes else ""
    return f"{proviso} with {options if settings else 'all inputs zero'}"
