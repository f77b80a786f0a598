"""Other ways to write an integer: as another register, negated or not, plus a constant."""

from __future__ import annotations

from typing import NamedTuple

from analysis.domains.known_bits import signed
from analysis.idioms.unpacking import constant_in
from analysis.rulebook.bound import is_well_typed
from mir import Function

EXTENSIONS = ("G_ZEXT", "G_SEXT")
SEEN_THROUGH = frozenset({"G_ADD", "G_SUB", "G_XOR", "G_TRUNC", "COPY", *EXTENSIONS})
_DEPTH = 2


class Term(NamedTuple):
    """`sign * register + offset`, modulo 2**width."""

    register: str
    sign: int = 1
    offset: int = 0
    is_exact: bool = True  # also without the modulus, read signed, unless it is poison
    extension: str | None = None  # the opcode that widens the register first
    unless_negative: str | None = None  # a register which, if negative, makes this one poison

    def negated(self) -> Term:
        return self._replace(sign=-self.sign, offset=-self.offset)


def terms_of(function: Function, register: str, seen: list[str]) -> list[Term]:
    """The register itself first. Adds each register whose definition it looks at to `seen`."""
    found = [outer := Term(register)]
    while len(found) <= _DEPTH and not outer.extension:
        inner = term_behind(function, outer.register, seen)
        if inner is None:
            break
        outer = inner._replace(
            sign=outer.sign * inner.sign,
            offset=outer.sign * inner.offset + outer.offset,
            is_exact=outer.is_exact and inner.is_exact,
        )
        found.append(outer)
    return found


def step_of(function: Function, counter: str, register: str) -> int:
    """The constant that is added to the counter to make the register, or else 0."""
    term = term_behind(function, register, [])
    return term.offset if term and term.register == counter and term.sign == 1 else 0


def term_behind(function: Function, register: str, seen: list[str]) -> Term | None:
    """Sees through one instruction."""
    seen.append(register)
    source = function.definition(register)
    if source is None or source.opcode not in SEEN_THROUGH or not source.form.is_whole:
        return None
    opcode, uses, types = source.opcode, source.uses, function.types
    constants = [constant_in(function, use, seen) for use in uses] if len(uses) == 2 else []
    if constants.count(None) == 2 or not is_well_typed(function, source):
        return None
    if opcode == "COPY":
        return Term(uses[0]) if types[uses[0]] == types[register] else None
    if opcode == "G_TRUNC":
        return Term(uses[0], is_exact=False)
    if opcode in EXTENSIONS:
        return Term(uses[0], is_exact=False, extension=opcode)
    is_right = constants[1] is not None
    variable, constant = (uses[0], constants[1]) if is_right else (uses[1], constants[0])
    assert constant is not None
    number, is_exact = signed(constant, types[register].width), "nsw" in source.flags
    if opcode == "G_XOR":
        return Term(variable, -1, -1) if number == -1 else None
    if opcode == "G_ADD":
        return Term(variable, 1, number, is_exact)
    return (
        Term(variable, 1, -number, is_exact) if is_right else Term(variable, -1, number, is_exact)
    )
