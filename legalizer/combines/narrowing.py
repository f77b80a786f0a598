"""64-bit operations done in 32 bits, for targets whose registers have no more."""

from __future__ import annotations

import functools
from collections.abc import Callable

from legalizer.combiner.match import Combine, Match
from legalizer.combines.sharing import shared
from legalizer.llc.divergent_phis import masks_of_lanes
from mir import S32, S64, Constant, Function, Instruction, Op, OperandLike, Predicate
from mir.internal import rewriting

_BITWISE = "G_AND G_OR G_XOR"
# The low word of the result depends on the operands' low words alone.
_MODULAR = f"{_BITWISE} G_ADD G_SUB G_MUL G_SHL G_SELECT"
_ON_UNSIGNED = "G_LSHR G_UDIV G_UREM G_UMIN G_UMAX"
_ON_SIGNED = "G_ASHR G_SMIN G_SMAX"
_NARROWABLE = f"{_MODULAR} {_ON_UNSIGNED} {_ON_SIGNED}"
_SHIFTS = ("G_SHL", "G_LSHR", "G_ASHR")


def _fits(site: Match, register: str, extension: str) -> bool:
    """Whether the value is this extension of its low word."""
    fact = site.fact(register)
    return fact.sign_bits > 32 if extension == "G_SEXT" else not fact.umax >> 32


def _extension_for(site: Match, *registers: str) -> str | None:
    fitting = (e for e in ("G_ZEXT", "G_SEXT") if all(_fits(site, r, e) for r in registers))
    return next(fitting, None)


def _low_word(site: Match, register: str) -> str:
    return site.build("G_TRUNC", S32, register) if site.type_of(register) == S64 else register


def _in_one_word(site: Match, wide: Instruction) -> str | None:
    """The low word of an instruction's result, computed from its operands' low words."""
    opcode, operands = wide.opcode, wide.uses
    if opcode in _SHIFTS and site.fact(operands[1]).umax >= 32:
        return None
    if opcode not in _MODULAR.split():
        extension = "G_SEXT" if opcode in _ON_SIGNED.split() else "G_ZEXT"
        if not all(_fits(site, each, extension) for each in operands if site.type_of(each) == S64):
            return None
    return site.build(opcode, S32, *(_low_word(site, each) for each in operands))


@Combine.on(Op(_NARROWABLE))
def result_in_one_word(site: Match) -> str | None:
    extension = _extension_for(site, *site.instruction.defs) if site.type == S64 else None
    # A bitwise operation's high word is free more often than a sign extension is.
    if extension is None or (extension == "G_SEXT" and site.operation in _BITWISE.split()):
        return None
    low = _in_one_word(site, site.instruction)
    return low and site.build(extension, S64, low)


@Combine.on(Op("G_TRUNC", Op(_NARROWABLE, name="wide")))
def only_the_low_word_is_used(site: Match, wide: Instruction) -> str | None:
    if site.type_of(wide.defs[0]) != S64 or not site.once_a_round(_only_truncated)(wide.defs[0]):
        return None
    if len(rewriting.readers(site.function, wide.defs[0], limit=2)) == 1:
        return _in_one_word(site, wide)
    (low,) = shared(site, "G_TRUNC", [S32], wide.defs[0])
    return None if low in site.instruction.defs else low


def _only_truncated(function: Function) -> Callable[[str], bool]:
    def is_low_word(user: Instruction) -> bool:
        return user.opcode == "G_TRUNC" and function.types.get(user.defs[0]) == S32

    return functools.cache(lambda wide: all(map(is_low_word, rewriting.readers(function, wide))))


@Combine.on(Op("G_SEXT", "x"))
def extension_of_a_natural_number(site: Match, x: str) -> str | None:
    """A zero high word takes no shift, and an access can add such an offset itself."""
    is_natural = site.type == S64 and site.fact(x).smin >= 0
    return site.build("G_ZEXT", S64, x) if is_natural else None


@Combine.on(Op("G_ICMP", "x", "y"))
def compare_in_one_word(site: Match, x: str, y: str) -> str | None:
    """Sign extension keeps both orders. After a zero extension both are the unsigned one."""
    extension = _extension_for(site, x, y) if site.type_of(x) == S64 else None
    if extension is None:
        return None
    name = site.predicate()
    name = name.replace("s", "u") if extension == "G_ZEXT" else name
    operands = (_low_word(site, each) for each in (x, y))
    return site.build("G_ICMP", site.type, Predicate(name, False), *operands)


@Combine.on(Op("G_SITOFP G_UITOFP", "x"))
def conversion_from_one_word(site: Match, x: str) -> str | None:
    extension = _extension_for(site, x) if site.type_of(x) == S64 else None
    if extension is None or (extension, site.operation) == ("G_SEXT", "G_UITOFP"):
        return None
    opcode = "G_SITOFP" if extension == "G_SEXT" else "G_UITOFP"
    return site.build(opcode, site.type, _low_word(site, x))


@Combine.on(Op("G_FPTOSI G_FPTOUI", "x"))
def conversion_to_one_word(site: Match, x: str) -> str | None:
    extension = _extension_for(site, *site.instruction.defs) if site.type == S64 else None
    if extension is None or (extension, site.operation) == ("G_SEXT", "G_FPTOUI"):
        return None
    low = site.build("G_FPTOSI" if extension == "G_SEXT" else "G_FPTOUI", S32, x)
    return site.build(extension, S64, low)


@Combine.on(Op("G_PHI"))
def phi_in_one_word(site: Match) -> str | None:
    phi, builder = site.instruction, site.builder
    extension = _extension_for(site, *phi.defs) if site.type == S64 else None
    if extension is None or phi.defs[0] in site.once_a_round(masks_of_lanes):
        return None
    operands: list[OperandLike] = []
    for value, label in zip(phi.uses, phi.immediates, strict=True):
        operands += [*shared(site, "G_TRUNC", [S32], value), label]
    low = builder.before(phi).build("G_PHI", S32, *operands)
    return builder.after(phi).build(extension, S64, low)


@Combine.on(Op("G_LSHR", Op("G_MUL", "x", "y", one_use=True), Constant(32)))
def high_word_of_a_product(site: Match, x: str, y: str) -> str | None:
    extension = _extension_for(site, x, y) if site.type == S64 else None
    if extension is None:
        return None
    opcode = "G_SMULH" if extension == "G_SEXT" else "G_UMULH"
    high = site.build(opcode, S32, _low_word(site, x), _low_word(site, y))
    return site.build("G_ZEXT", S64, high)


@Combine.on(Op("G_MUL", "x", "y"))
def signed_product_of_words(site: Match, x: str, y: str) -> str | None:
    """llc knows only the unsigned one."""
    if site.type != S64 or _extension_for(site, x, y) != "G_SEXT":
        return None
    x, y = (_low_word(site, site.fixed(each)) for each in (x, y))
    words = (site.build(opcode, S32, x, y) for opcode in ("G_MUL", "G_SMULH"))
    return site.build("G_MERGE_VALUES", S64, *words)


NARROWING = (
    result_in_one_word,
    only_the_low_word_is_used,
    extension_of_a_natural_number,
    compare_in_one_word,
    conversion_from_one_word,
    conversion_to_one_word,
    phi_in_one_word,
    high_word_of_a_product,
)
