"""The action `widen_scalar`: the same operation on wider integers.

The wide instruction gets only the flags that are true of it. Under `nuw`, say, a narrow sum does
not wrap, but a sum of registers whose high bits are arbitrary may.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from legalizer import reshape
from legalizer.integers import memory
from legalizer.integers.expansions import EXPANSIONS, lower_integer, predicate_of
from legalizer.integers.extensions import (
    GIVES,
    NEEDS,
    UNSIGNED_ORDERS,
    Forecast,
    as_condition,
    for_booleans,
    truncated,
)
from legalizer.integers.words import (
    ANY,
    COUNTS,
    SIGN,
    ZERO,
    Value,
    Words,
    by_opcode,
    extension_for,
    ones,
)
from legalizer.site import Results, Site
from mir import Immediate, IntLiteral


class Wide(Forecast):
    """One instruction on its way to the type of `words`."""

    def __init__(self, site: Site, width: int, index: int = 0) -> None:
        narrow = site.types[index]
        super().__init__(Words(site, narrow).of_width(width))
        self.site, self.index = site, index
        self.bits, self.spare = narrow.width, width - narrow.width
        self.uses = list(site.uses) if site.instruction.is_phi else reshape.sources(site)

    def operands(self, kind: str, *, fixed: bool = False) -> list[Value]:
        """The first two, or fewer."""
        uses = [self.site.fixed(use) if fixed else use for use in self.uses[:2]]
        return [self.extended(use, kind) for use in uses]

    def result(self, value: Value, kind: str = ANY, position: int = 0) -> str:
        return truncated(self.words, value, self.site.instruction.defs[position], kind)

    def rebuilt(self, kinds: Sequence[str], gives: str, flags: Sequence[str] = ()) -> list[str]:
        """The instruction with this type index changed, and each such operand extended in turn."""
        site, words = self.site, self.words
        wide_defs, wide_uses = reshape.positions_of(site.instruction, self.index)
        uses, defs = list(self.uses), site.instruction.defs
        for position, kind in zip(wide_uses, kinds, strict=False):
            uses[position] = words.register(self.extended(uses[position], kind))
        types = [words.type if p in wide_defs else site.type_of(old) for p, old in enumerate(defs)]
        results = enumerate(reshape.rebuild(site, types, uses, flags))
        return [self.result(new, gives, p) if p in wide_defs else new for p, new in results]


def widen_scalar(site: Site, width: int, index: int) -> Results:
    widener = _WIDENERS.get((site.operation, index))
    if widener is None and index == 0 and site.operation in EXPANSIONS:
        return lower_integer(site)
    if widener is None:
        raise site.error(f"its type {index} cannot be widened as an integer")
    if widener in (_load, _store):
        width += -width % 8
    return widener(Wide(site, width, index))


def _constant(wide: Wide) -> str:
    (literal,) = wide.site.instruction.immediates
    assert isinstance(literal, IntLiteral)
    return wide.result(literal.signed if literal.width > 1 else literal.bits)


def _wrapping(wide: Wide) -> str:
    site, kind = wide.site, wide.kept_by(wide.site.instruction)
    flags = {ANY: (), ZERO: ("nuw", "nsw"), SIGN: ("nsw",)}[kind]
    if site.operation == "G_SHL":
        return wide.rebuilt([kind], kind, flags)[0]
    return wide.result(wide.words(site.operation, *wide.operands(kind), flags=flags), kind)


def _bitwise(wide: Wide) -> str:
    site, kind = wide.site, wide.kept_by(wide.site.instruction)
    if site.operation == "G_AND" and kind == ZERO:  # one operand's zeros are enough
        cleared, other = sorted(wide.uses, key=lambda use: wide.cost(ZERO, use))
        x, y = wide.extended(cleared, ZERO), wide.extended(other, ANY)
    else:
        x, y = wide.operands(kind)
    flags = site.flags if kind != ANY else ()
    return wide.result(wide.words(site.operation, x, y, flags=flags), kind)


def _exact(wide: Wide) -> list[str]:
    """On extended operands the operation gives the same number, and its flags stay true."""
    operation = wide.site.operation
    kind = wide.either(*wide.uses) if operation in UNSIGNED_ORDERS else NEEDS.get(operation, ANY)
    if operation == "G_USUBSAT" and kind == SIGN:  # the order is kept, but not the difference
        return wide.rebuilt([kind] * 2, ANY)
    return wide.rebuilt([kind] * 2, GIVES.get(operation, kind), wide.site.flags)


def _select(wide: Wide) -> list[str]:
    kind = wide.kept_by(wide.site.instruction)
    return wide.rebuilt([kind] * 2, kind)


def _phi(wide: Wide) -> str:
    site, words, kind = wide.site, wide.words, wide.kept_by(wide.site.instruction)
    (phi,) = reshape.phis(site, lambda value: [words.register(wide.extended(value, kind))])
    return wide.result(phi, kind)


def _freeze(wide: Wide) -> Results:
    fact = wide.words.fact(wide.uses[0])
    if fact.may_be_poison or fact.may_be_undef:
        return wide.rebuilt([ANY], ANY)
    return wide.uses[0]


def _barrier(wide: Wide) -> str:
    """It hides a constant from llc, which must not then be read round it."""
    (constant,) = wide.operands(SIGN)
    words = wide.words
    return wide.result(
        wide.site.build(wide.site.operation, words.type, words.register(constant)), SIGN
    )


def _extension(wide: Wide) -> str | None:
    """Declines for the padding to whole words that narrowing is made of."""
    if wide.site.operation == ANY and wide.site.instruction.text is None:
        return None
    kind = ZERO if "nneg" in wide.site.flags else wide.site.operation
    return wide.result(wide.extended(wide.uses[0], kind), kind)


def _sign_in_register(wide: Wide) -> str:
    (count,) = wide.site.instruction.immediates
    assert isinstance(count, Immediate)
    return wide.result(wide.words.low_bits(wide.operands(ANY)[0], count.value, SIGN), SIGN)


def _compare(wide: Wide) -> list[str]:
    """Both extensions keep the unsigned order, and whether two signs agree."""
    site = wide.site
    name = predicate_of(site) if site.operation == "G_ICMP" else site.operation
    kind = SIGN if extension_for(name) == SIGN else wide.either(*wide.uses)
    return wide.rebuilt([kind] * 2, ANY, site.flags)


def _boolean(wide: Wide) -> list[str]:
    """A condition or a carry, whether it is read or written."""
    site = wide.site
    defs, uses = reshape.positions_of(site.instruction, wide.index)
    kind = for_booleans(site, site.instruction.defs[defs[0]] if defs else wide.uses[uses[0]])
    return wide.rebuilt([kind], kind if wide.bits == 1 else ANY, site.flags)


def _branch(wide: Wide) -> None:
    site = wide.site
    kind = for_booleans(site, wide.uses[0]) if site.operation == "G_BRCOND" else ZERO
    value = wide.words.register(wide.extended(wide.uses[wide.index], kind))
    reshape.branch_on(site, wide.index, value)


def _overflow(wide: Wide) -> list[str]:
    """The wide result is exact, and has overflowed if it is not its own low bits extended."""
    site, words, kind = wide.site, wide.words, extension_for(wide.site.operation)
    x, y = wide.operands(kind, fixed=True)
    operation, bit = f"G_{site.operation[3:6]}", words.of_width(1)
    beyond: Value = 0
    if operation == "G_MUL" and wide.spare < wide.bits:
        registers = words.register(x), words.register(y)
        exact, beyond = site.builder.insert(site.operation, [words.type, bit.type], registers).defs
        value: Value = exact
    else:
        value = words(operation, x, y)
    for carry in wide.uses[2:]:
        value = words(operation, value, words.resized(bit.resized(site.fixed(carry))))
    if kind == ZERO:
        wrapped = words.compare("ugt", value, ones(wide.bits))
    else:
        value, whole = words.low_bits(value, wide.bits, SIGN), value
        wrapped = words.compare("ne", value, whole)
    overflow = as_condition(words, bit("G_OR", wrapped, beyond), 1)
    return [wide.result(value, SIGN if kind == SIGN else ANY), overflow]


def _saturating(wide: Wide) -> str:
    words, kind = wide.words, extension_for(wide.site.operation)
    value = words(f"G_{wide.site.operation[3:6]}", *wide.operands(kind))
    greatest = ones(wide.bits - (kind == SIGN))
    if words.fact(value).smax > greatest or wide.spare == 1:
        value = words("G_SMIN" if kind == SIGN else "G_UMIN", value, greatest)
    if kind == SIGN and words.fact(value).smin < ~greatest:
        value = words("G_SMAX", value, ~greatest)
    return wide.result(value, kind)


def _multiply_high(wide: Wide) -> str:
    words, operation = wide.words, wide.site.operation
    kind = extension_for(operation)
    if wide.spare >= wide.bits:
        product = words("G_MUL", *wide.operands(kind))
        return wide.result(words("G_ASHR" if kind == SIGN else "G_LSHR", product, wide.bits), kind)
    x, y = wide.uses
    raised = words("G_SHL", wide.extended(x, ANY), wide.spare)
    return wide.result(words(operation, raised, wide.extended(y, kind)), kind)


def _count(wide: Wide) -> str:
    site, words, operation = wide.site, wide.words, wide.site.operation
    (x,) = wide.operands(NEEDS.get(operation, ANY))
    if operation == "G_CTLZ_ZERO_UNDEF":
        x = words("G_SHL", x, wide.spare)
    elif operation == "G_CTTZ":
        x, operation = words("G_OR", x, 1 << wide.bits), "G_CTTZ_ZERO_UNDEF"
    counts = Words(site, site.type)
    count: Value = site.build(operation, site.type, words.register(x))
    return counts.register(counts("G_SUB", count, wide.spare) if operation == "G_CTLZ" else count)


def _reverse(wide: Wide) -> Results:
    words = wide.words
    if wide.site.operation == "G_BSWAP" and words.width % 16:  # which LLVM has no swap for
        return lower_integer(wide.site)
    reversed_ = words(wide.site.operation, *wide.operands(ANY))
    return wide.result(words("G_LSHR", reversed_, wide.spare), ZERO)


def _load(wide: Wide) -> str:
    site = wide.site
    kind = GIVES.get(site.operation) or min(wide.free(site.instruction.defs[0]), default=ANY)
    (value,) = memory.load(wide.words, 1, kind)
    return wide.result(value, kind)


def _store(wide: Wide) -> list[str]:
    return memory.store(wide.words, [wide.extended(wide.uses[0], ANY)])


def _amount(wide: Wide) -> list[str]:
    """A shift's amount is less than the width, or else any result will do."""
    (amount,), is_short = wide.uses[1:], wide.site.type.width <= 1 << wide.bits - 1
    kind = SIGN if is_short and wide.free(amount) == {SIGN} else ZERO
    return wide.rebuilt([kind], ANY, wide.site.flags)


def _funnel_amount(wide: Wide) -> list[str]:
    """Modulo a power of two, only its low bits count."""
    is_masked = (1 << wide.bits) % wide.site.type.width == 0
    return wide.rebuilt([ANY if is_masked else ZERO], ANY)


def _as(kind: str, *, keeps_flags: bool = True) -> Callable[[Wide], Results]:
    """The operands are extended in this way, and the results come out so."""
    return lambda wide: wide.rebuilt([kind] * 2, kind, wide.site.flags if keeps_flags else ())


_OVERFLOWS = "UADDO USUBO SADDO SSUBO UADDE USUBE SADDE SSUBE UMULO SMULO"
_BY_INDEX: list[dict[str, Callable[[Wide], Results]]] = [
    {
        "CONSTANT": _constant,
        "ADD SUB MUL SHL": _wrapping,
        "AND OR XOR": _bitwise,
        "LSHR ASHR UDIV SDIV UREM SREM UDIVREM SDIVREM SMIN SMAX UMIN UMAX USUBSAT ABS": _exact,
        "SELECT": _select,
        "PHI": _phi,
        "FREEZE": _freeze,
        "CONSTANT_FOLD_BARRIER": _barrier,
        "ASSERT_ZEXT ASSERT_SEXT": lambda wide: wide.uses[0],
        "ANYEXT ZEXT SEXT": _extension,
        "SEXT_INREG": _sign_in_register,
        "ICMP FCMP IS_FPCLASS": _boolean,
        "BRCOND": _branch,
        _OVERFLOWS: _overflow,
        "UADDSAT SADDSAT SSUBSAT": _saturating,
        "UMULH SMULH": _multiply_high,
        "BSWAP BITREVERSE": _reverse,
        "LOAD ZEXTLOAD SEXTLOAD": _load,
        "STORE": _store,
        f"IMPLICIT_DEF PTRTOINT {COUNTS}": _as(ANY),
        "FPTOUI": _as(ZERO),
        "FPTOSI SCMP UCMP": _as(SIGN),
        "TRUNC": lambda wide: None,
    },
    {
        "SHL LSHR ASHR USHLSAT SSHLSAT": _amount,
        "ICMP SCMP UCMP": _compare,
        f"SELECT {_OVERFLOWS}": _boolean,
        COUNTS: _count,
        "ROTL ROTR FSHL FSHR": _funnel_amount,
        "UBFX SBFX UITOFP INTTOPTR": _as(ZERO),
        "BRJT": _branch,
        "SITOFP FLDEXP FPOWI": _as(SIGN),
        "PTR_ADD": _as(SIGN, keeps_flags=False),
        "MEMSET": _as(ANY),
        "ANYEXT ZEXT SEXT TRUNC": lambda wide: None,
    },
    {"EXTRACT_VECTOR_ELT INSERT_VECTOR_ELT": _as(ZERO)},
]
_WIDENERS = {
    (opcode, index): each
    for index, row in enumerate(_BY_INDEX)
    for opcode, each in by_opcode(row).items()
}
