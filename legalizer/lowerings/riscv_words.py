"""What RISC-V does better than the stock actions would: RV64's forms for 32 bits, and its kin."""

from __future__ import annotations

from legalizer.integers import bit_tricks
from legalizer.integers.expansions import predicate_of
from legalizer.integers.extensions import NEEDS
from legalizer.integers.widening import Wide
from legalizer.integers.words import ANY, SIGN, ZERO, Value, Words, ones
from legalizer.site import Site
from mir import FPClass, Immediate, Predicate
from mir.internal import rewriting

_WORD_FORMS = {
    "G_SHL": "G_SLLW",
    "G_LSHR": "G_SRLW",
    "G_ASHR": "G_SRAW",
    "G_ROTL": "G_ROLW",
    "G_ROTR": "G_RORW",
    "G_SDIV": "G_DIVW",
    "G_UDIV": "G_DIVUW",
    "G_UREM": "G_REMUW",
    "G_CTLZ": "G_CLZW",
    "G_CTTZ": "G_CTZW",
}
_WITH_ZERO = {
    ("sle", -1): "slt",
    ("sgt", -1): "sge",
    ("slt", 1): "sle",
    ("sge", 1): "sgt",
    ("ult", 1): "eq",
    ("uge", 1): "ne",
}
_FCLASS_ORDER = "ninf nnorm nsub nzero pzero psub pnorm pinf snan qnan"
_BRANCHES = ("G_BRCOND", "G_SELECT")
_MOST_TERMS = 4  # of a product by shifts; a call and its spills take more


def _wide(site: Site, index: int = 0) -> Wide:
    return Wide(site, site.target.pointer_width(0), index)


def word_arithmetic(site: Site) -> str | None:
    """`addw` and its kin extend the sign for nothing. llc makes one of the two instructions."""
    wide = _wide(site)
    if wide.kept_by(site.instruction) != ANY:
        return None
    if site.operation == "G_SHL" and wide.words.fact(wide.uses[1]).value is None:
        return word_form(site)
    x, y = wide.extended(wide.uses[0], ANY), wide.words.resized(wide.words.known(wide.uses[1]), ANY)
    if site.operation != "G_SHL":
        y = wide.extended(wide.uses[1], ANY)
    return wide.result(wide.words.low_bits(wide.words(site.operation, x, y), 32, SIGN), SIGN)


def word_form(site: Site) -> str | None:
    """It reads only the low halves of its operands, so they need no extension."""
    wide = _wide(site)
    words, (x, *others) = wide.words, wide.uses
    if site.operation in ("G_LSHR", "G_ASHR") and words.fact(others[0]).value is not None:
        return None  # llc makes `srliw` of the extension and the shift
    operands = [wide.extended(x, ANY)]
    for other in others:  # an amount may have fewer than the five bits that are read
        is_short = site.type_of(other).width < 5
        operands.append(wide.extended(other, ZERO if is_short else ANY))
    operation = _WORD_FORMS[site.operation.removesuffix("_ZERO_UNDEF")]
    return wide.result(site.build(operation, words.type, *map(words.register, operands)), SIGN)


def two_shifts(site: Site) -> str | None:
    """A right shift by a constant. A long mask would be two shifts of its own."""
    wide = _wide(site)
    (x, given), words = wide.uses, wide.words
    amount = words.fact(given).value
    is_extended = ZERO in wide.free(x) or (wide.free(x) and words.fact(x).smin >= 0)
    if amount is None or amount >= wide.bits or is_extended:
        return None
    raised = words("G_SHL", wide.extended(x, ANY), wide.spare)
    return wide.result(words("G_LSHR", raised, wide.spare + amount), ZERO)


def against_zero(site: Site) -> str | None:
    """A branch has a register for zero, and must load any other bound."""
    x, bound = site.uses
    literal = rewriting.constant_bits(site.function, bound)
    words = Words(site, site.type_of(x))
    number = {1: 1, ones(words.width): -1}.get(literal or 0, 0)
    name = _WITH_ZERO.get((predicate_of(site), number))
    users = site.function.users(site.instruction.defs[0])
    if not name or words.type.is_pointer or any(each.opcode not in _BRANCHES for each in users):
        return None
    return site.build("G_ICMP", site.type, Predicate(name, False), x, words.register(0))


def no_prefetch(site: Site) -> list[str]:
    """llc's GlobalISel cannot select one, and it is only a hint."""
    return []


def count_in_register(site: Site, *, multiplies: bool) -> str:
    """In a whole register, but with only the steps that the operand's own bits need."""
    wide, results = _wide(site, 1), Words(site, site.type)
    kind = NEEDS.get(site.operation.removesuffix("_ZERO_UNDEF"), ANY)
    x = wide.extended(site.fixed(wide.uses[0]), kind)
    count = bit_tricks.count(wide.words, site.operation, x, wide.bits, multiplies=multiplies)
    return results.register(results.resized(count))


def reverse_in_register(site: Site) -> str:
    """llc-22's own expansion of these is wrong for 64 bits."""
    wide = _wide(site)
    value = bit_tricks.reverse(
        wide.words, site.operation, wide.operands(ANY, fixed=True)[0], wide.bits
    )
    return wide.result(value) if wide.spare else wide.words.register(value)


def reverse_with_byte_swap(site: Site) -> str:
    words = Words(site, site.type)
    swapped = words("G_BSWAP", site.fixed(site.uses[0]))
    return words.register(bit_tricks.reverse_in_bytes(words, swapped, words.width))


def product_by_shifts(site: Site) -> str | None:
    """For a constant that is a sum or a difference of few powers of two."""
    words = Words(site, site.type)
    x, constant = sorted(site.uses, key=lambda use: words.fact(use).value is not None)
    if words.fact(constant).value is None:
        return None
    rest, terms = words.fact(constant).smin, []
    while rest:
        power = (rest & -rest).bit_length() - 1
        sign = 2 - (rest >> power & 3)  # a run of ones is a difference
        terms.append((sign, power))
        rest -= sign << power
    if len(terms) > _MOST_TERMS:
        return None
    site.saved("a call", f"{constant} is made of {len(terms)} powers of two")
    x = site.fixed(x)
    total: Value = 0
    for sign, power in sorted(terms, reverse=True):
        total = words("G_ADD" if sign > 0 else "G_SUB", total, words("G_SHL", x, power))
    return words.register(total)


def class_by_fclass(site: Site) -> str:
    """`fclass` sets the one bit that stands for its operand's class."""
    words, (classes,) = _wide(site).words, site.instruction.immediates
    assert isinstance(classes, Immediate)
    order = enumerate(map(FPClass.of, _FCLASS_ORDER.split()))
    mask = sum(1 << bit for bit, member in order if classes.value & int(member))
    found = words("G_AND", site.build("G_FCLASS", words.type, *site.uses), mask)
    results = Words(site, site.type)
    return results.register(results.resized(words.compare("ne", found, 0)))
