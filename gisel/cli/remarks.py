"""What every command tells the user about a function that loads, but not as they may think."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from gisel.cli.output import noting_errors, report
from mir import Function, Location, MirError, MirWarning
from mir.internal import listed


class Remark(NamedTuple):
    """The arguments of `output.report`."""

    error: MirError
    severity: str


@contextlib.contextmanager
def reporting_warnings(*, may_refuse: bool = False) -> Iterator[None]:
    """Reports each MirWarning of the block once, in the form of our other diagnostics.

    If the block `may_refuse` a function for a misspelling, the warning of one waits until the end,
    and is left out if an error has said the same.
    """
    seen = set()
    waiting: list[MirWarning] = []
    show_others = warnings.showwarning

    def show(warning: Warning | str, *details: Any, **more: Any) -> None:
        if not isinstance(warning, MirWarning):
            show_others(warning, *details, **more)
        elif warning.args not in seen:
            seen.add(warning.args)
            if may_refuse and warning.changes_answer:
                waiting.append(warning)
            else:
                report(warning.as_error(), "warning")

    with warnings.catch_warnings(action="always", category=MirWarning), noting_errors() as errors:
        warnings.showwarning = show  # type: ignore[assignment]
        yield
    for warning in waiting:
        if not any(_says_the_same(error, warning) for error in errors):
            report(warning.as_error(), "warning")


def _says_the_same(error: MirError, warning: MirWarning) -> bool:
    """A warning that quotes no line is of a target that was given to the file from outside."""
    place = warning.location
    return warning.cause in error.cause and (place == error.location or not place.text)


def remarks_on(function: Function) -> list[Remark]:
    """Its SSA faults, and why little can be known of it."""
    # After phi elimination a register may well be defined twice, and the note says enough.
    is_past_ssa = function.ssa_faults and function.header.get("isSSA") == "false"
    remarks = [] if is_past_ssa else [Remark(fault, "warning") for fault in function.ssa_faults]
    if cause := _limitation(function):
        remarks.append(Remark(function.error(None, f"'{function.name}' {cause}"), "note"))
    return remarks


def overridden_cpu(cpu: str, file: str) -> Remark:
    cause = f'"target-cpu"="{cpu}" in the IR wins over -mcpu, as in llc'
    return Remark(MirError(cause, Location(file)), "warning")


def _limitation(function: Function) -> str | None:
    types = function.types
    if function.header.get("selected") == "true" or not (types or _is_generic(function)):
        return (
            "is past instruction selection: only registers with a generic type have facts,"
            f" and it has {len(types) or 'none'}; llc -stop-before=legalizer gives generic MIR"
        )
    if function.not_ssa:
        return f"is not in SSA form: nothing is known of {listed(sorted(function.not_ssa), 4)}"
    return None


def _is_generic(function: Function) -> bool:
    """A function that only branches and returns has no types, selected or not."""
    return not any(each.defs and each.opcode != "COPY" for each in function.instructions())
