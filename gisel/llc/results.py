"""What one run of llc makes of each function. One that it fails on does not cost the others."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from gisel.llc.listing import Code, Listing
from gisel.llc.passes import KNOWN_BITS, PassRun
from gisel.llc.program import Llc, LlcError, Printed
from mir import Location, MirError, MirWarning
from mir.internal import KEEP_BYTES, unquote_name

GO_ON = "-global-isel-abort=0"  # past a function that llc cannot handle, which it marks failedISel
SAY_WHY = "-pass-remarks-missed=gisel"
OUTPUT = "llc's output"  # in place of a file's name
_REFUSAL = re.compile(r"(?m)^remark: \S+ (.*) \(in function: (.*)\)$")
_UNTYPED_CARRY = re.compile(r":vreg_64(?= = G_AMDGPU_MAD_)")  # which nothing reads
_IGNORED = re.compile(r"(?m)^'.*' is not a recognized \w+ for this target .*")
_OPTNONE = re.compile(r"(?m)^( *(?:attributes #|define ).*) optnone\b")
_CLAIMS = re.compile(r"(?m)^name: @(.*)\n((?:  %.*\n)*)")


class GaveUp(NamedTuple):
    """llc cannot handle the function, and in a real build would leave it to SelectionDAG."""

    reason: str


class Failure(NamedTuple):
    cause: str
    is_own: bool = True  # whether this function is known to be the one that llc fails on
    error: MirError | None = None  # if it is at some line of the user's file


class Claims(NamedTuple):
    printed: str  # by llc's printer of known bits


Result = Code | Claims | GaveUp | Failure


def results_of(llc: Llc, run: PassRun, origin: Listing, names: Sequence[str]) -> dict[str, Result]:
    """If llc fails and does not say on which function, they are halved until that is clear."""

    def attempt(group: Sequence[str]) -> Printed:
        text = origin.text(group)
        if run.passes == (KNOWN_BITS,):  # the printer skips such a function, as all of clang -O0's
            text = _OPTNONE.sub(r"\1", text)
        data = text.encode(errors=KEEP_BYTES)
        return llc.run(["-x", "mir", *run.arguments, GO_ON, SAY_WHY], data)

    def takes_the_rest() -> bool:
        try:
            return bool(attempt(()))
        except LlcError:
            return False

    results: dict[str, Result] = {}
    pending, can_halve = [names], False
    while pending:
        if not (group := pending.pop()):
            continue
        try:
            printed = attempt(group)
            pass_on_warnings(printed, origin.context.file)
            results |= results_in(printed, run, group)
        except LlcError as error:
            cause = error.cause.replace("<stdin>:", "line ")
            culprit = group[0] if len(group) == 1 else error.function or ""
            if culprit in group:
                results[culprit] = Failure(cause)
                pending.append([name for name in group if name != culprit])
            elif not error.is_over_limit and (can_halve := can_halve or takes_the_rest()):
                pending += [group[len(group) // 2 :], group[: len(group) // 2]]
            else:
                results |= dict.fromkeys(group, Failure(cause, is_own=False))
    return results


def pass_on_warnings(printed: Printed, file: str) -> None:
    """A processor or feature that llc ignores would have another target checked than was meant."""
    for line in _IGNORED.findall(printed.diagnostics.decode(errors="replace")):
        if file != OUTPUT:  # which has been warned of under its own name
            warnings.warn(MirWarning(f"llc: {line}", Location(file), False), stacklevel=1)


def results_in(printed: Printed, run: PassRun, names: Sequence[str]) -> dict[str, Result]:
    found: dict[str, Result]
    if run.passes == (KNOWN_BITS,):
        claims = _CLAIMS.findall(printed.diagnostics.decode(errors=KEEP_BYTES))
        found = {unquote_name(name): Claims(lines) for name, lines in claims}
    else:
        listing = listing_in(printed, run)
        found = {name: listing[name] for name in listing.documents} | refusals(printed, listing)
    return {name: found.get(name, Failure("llc printed nothing for it")) for name in names}


def listing_in(printed: Printed, run: PassRun) -> Listing:
    try:
        text = _UNTYPED_CARRY.sub(":vcc(s1)", printed.output.decode(errors=KEEP_BYTES))
        return Listing.read(text, OUTPUT, run)
    except MirError as error:
        raise LlcError(f"llc's output cannot be read: {error.cause}") from None


def refusals(printed: Printed, listing: Listing) -> dict[str, Result]:
    said = _REFUSAL.findall(printed.diagnostics.decode(errors=KEEP_BYTES))
    reasons = {name: reason for reason, name in said}
    names = (name for name in listing.documents if listing.is_marked(name, "failedISel"))
    return {name: GaveUp(reasons.get(name, "")) for name in names}
