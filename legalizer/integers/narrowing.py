"""The action `narrow_scalar`: the same operation, a word at a time.

Words that the facts decide are not computed: those of a result that fits in fewer, and whatever an
operand's known words would add.
"""

from __future__ import annotations

from collections.abc import Callable

from legalizer import reshape
from legalizer.integers import division, memory, parts
from legalizer.integers.expansions import (
    EXPANSIONS,
    high_half_of_product,
    lower_integer,
    predicate_of,
    reduced_amount,
)
from legalizer.integers.extensions import GIVES, as_condition, for_booleans
from legalizer.integers.parts import Long, Parts
from legalizer.integers.words import ANY, COUNTS, SIGN, ZERO, Value, Words, by_opcode, extension_for
from legalizer.site import Results, Site
from mir import Immediate, IntLiteral


def narrow_scalar(site: Site, width: int, index: int) -> Results:
    narrower = _NARROWERS.get((site.operation, index))
    if narrower is None and site.operation in EXPANSIONS:
        return lower_integer(site)
    if narrower is None:
        raise site.error(f"its type {index} cannot be narrowed as an integer")
    return narrower(Long(site, width, index))


def _operands(long: Long, kind: str = ANY, count: int = 0, *, fixed: bool = False) -> list[Parts]:
    return [long.split(use, kind, count, fixed=fixed) for use in long.uses[:2]]


def _constant(long: Long) -> str:
    (literal,) = long.site.instruction.immediates
    assert isinstance(literal, IntLiteral)
    return long.join(parts.constant_parts(long.words, literal.signed, long.count))


def _undefined(long: Long) -> str:
    return long.join([long.site.build("G_IMPLICIT_DEF", long.words.type)] * long.count)


def _bitwise(long: Long) -> str:
    words, columns = long.words, zip(*_operands(long, ANY, long.needed), strict=True)
    return long.join([words(long.site.operation, *column) for column in columns])


def _freeze(long: Long) -> str:
    fact, words = long.words.fact(long.uses[0]), long.words
    if not (fact.may_be_poison or fact.may_be_undef):
        return long.uses[0]
    pieces = map(words.register, long.split(long.uses[0]))
    return long.join([long.site.build("G_FREEZE", words.type, piece) for piece in pieces])


def _select(long: Long) -> str:
    condition = long.site.fixed(long.uses[0])
    arms = (long.split(use, ANY, long.needed) for use in long.uses[1:])
    return long.join([long.words.select(condition, *pair) for pair in zip(*arms, strict=True)])


def _phi(long: Long) -> str:
    def arriving(value: str) -> list[str]:
        return [long.words.register(part) for part in long.split(value, ANY, long.needed)]

    return long.join(reshape.phis(long.site, arriving))


def _sum(long: Long) -> str:
    x, y = _operands(long, ANY, long.needed, fixed=True)
    if len(x) == 1:
        return long.join([long.words(long.site.operation, x[0], y[0])])
    return long.join(parts.add(long.words, f"G_U{long.site.operation[2:]}", x, y)[0])


def _sum_with_overflow(long: Long) -> Results:
    site, words = long.site, long.words
    if long.bits % words.width:
        return lower_integer(site)
    carries = [words.of_width(1).resized(site.fixed(use)) for use in long.uses[2:]]
    x, y = _operands(long, fixed=True)
    result, overflow = parts.add(words, site.operation[:-1], x, y, *carries)
    return long.join(result), as_condition(words, overflow, 1)


def _product(long: Long) -> str:
    words, count = long.words, long.needed
    size, kind = long.shortest(*long.uses)
    if kind == ZERO or size >= count or count > 2 * size:
        x, y = _operands(long, ANY, count, fixed=True)
        return long.join(parts.multiply(words, x, y, count))
    long.saved(size, *long.uses)
    x, y = _operands(long, SIGN, size, fixed=True)
    if size == 1:
        return long.join([words(operation, *x, *y) for operation in ("G_MUL", "G_SMULH")])
    # Read unsigned, a negative operand is too great by a power of two times the other.
    product = parts.multiply(words, x, y, count)
    for one, other in ((x, y), (y, x)):
        excess = [words("G_AND", part, words.sign(one[-1])) for part in other[: count - size]]
        product[size:] = parts.add(words, "G_USUB", product[size:], excess)[0]
    return long.join(product)


def _product_with_overflow(long: Long) -> Results:
    """One product of twice the width serves for both results."""
    site, kind = long.site, extension_for(long.site.operation)
    words, double = Words(site, site.type), long.words.of_width(2 * long.bits)
    product = double("G_MUL", *(double.resized(site.fixed(use), kind) for use in long.uses))
    overflow = double.compare("ne", product, double.low_bits(product, long.bits, kind))
    return words.register(words.resized(product)), as_condition(words, overflow, 1)


def _compare(long: Long) -> str:
    predicate = predicate_of(long.site)
    size, kind = long.shortest(*long.uses)
    if size == long.count:
        kind = extension_for(predicate)
    elif kind == ZERO:
        predicate = predicate.replace("s", "u")
    long.saved(size, *long.uses)
    x, y = _operands(long, kind, size, fixed=True)
    if size == 1:
        return as_condition(long.words, long.words.compare(predicate, *x, *y), 0)
    return as_condition(long.words, parts.compare(long.words, predicate, x, y), 0)


def _require_room(long: Long, number: int) -> None:
    if number >> long.words.width:
        raise long.site.error(f"{long.words.type} cannot hold the number {number}")


def _shift(long: Long) -> str:
    site, words, (value, given) = long.site, long.words, long.uses
    operation, limit = site.operation, min(words.fact(given).umax, long.bits - 1)
    _require_room(long, limit)
    (amount,) = long.split(given, ZERO, 1, fixed=True)
    if isinstance(amount, str) and limit < words.width:
        site.saved("the selects for a long shift", f"{given} is at most {limit}")
    if operation == "G_SHL":
        pieces = long.split(value, ANY, long.needed, fixed=True)
    else:
        kind = SIGN if operation == "G_ASHR" else ZERO
        pieces = long.split(value, kind, long.size(value, kind), fixed=True)
    shifted = parts.shift(words, operation, pieces, amount, limit)
    fill = words.sign(pieces[-1]) if operation == "G_ASHR" else 0
    return long.join([*shifted, *[fill] * long.count])


def _funnel(long: Long) -> Results:
    site, words = long.site, long.words
    if long.bits % words.width or words.width.bit_count() > 1:
        return lower_integer(site)
    _require_room(long, long.bits - 1)
    *values, given = long.uses
    amount = words.resized(reduced_amount(Words(site, site.type), site.fixed(given))[1])
    high, low = (long.split(values[at], fixed=True) for at in (0, -1))
    is_left = site.operation[-1] == "L"
    order = -1 if is_left else 1
    limit = min(words.fact(amount).umax, long.bits - 1)
    moved = parts.move_words(words, [*low, *high][::order], amount, limit, 0)
    return long.join(parts.funnel(words, moved[: long.count + 1][::order], amount, is_left))


def _with_low_word(long: Long) -> Results:
    """An amount, an offset or a condition, whose other words cannot matter."""
    site, words = long.site, long.words
    uses = list(long.uses)
    for position in reshape.positions_of(site.instruction, long.index)[1]:
        uses[position] = words.register(long.split(uses[position], ANY, 1)[0])
    flags = () if site.type.is_pointer else site.flags
    return reshape.rebuild(site, [site.type], uses, flags)


def _shift_amount(long: Long) -> Results:
    _require_room(long, long.site.type.width - 1)
    return _with_low_word(long)


def _funnel_amount(long: Long) -> Results:
    site, words = long.site, long.words
    if site.type.width.bit_count() == 1:
        return _shift_amount(long)
    _require_room(long, site.type.width - 1)
    amount = words.resized(reduced_amount(Words(site, site.type), long.uses[-1])[1])
    return reshape.rebuild(site, [site.type], [*long.uses[:-1], words.register(amount)])


def _offset(long: Long) -> Results:
    if long.words.width < long.site.type.width:
        raise long.site.error(f"{long.words.type} is narrower than the pointer")
    return _with_low_word(long)


def _address(long: Long) -> str:
    if long.words.width < long.site.type_of(long.uses[0]).width:
        raise long.site.error(f"{long.words.type} is narrower than the pointer")
    return long.join(
        [long.site.build("G_PTRTOINT", long.words.type, *long.uses), *[0] * long.count]
    )


def _resize(long: Long) -> Results:
    """Declines for the padding to whole words and its removal, which narrowing is made of."""
    site, (value,) = long.site, long.uses
    given, wanted = (site.type_of(each).width for each in (value, *site.instruction.defs))
    is_padding = site.operation in (ANY, "G_TRUNC") and max(given, wanted) % long.words.width == 0
    if is_padding and long.words_for(given) == long.words_for(wanted):
        return None
    kind = ANY if site.operation == "G_TRUNC" else site.operation
    return long.join(long.split(value, kind, long.words_for(wanted), fixed=kind == SIGN))


def _sign_in_register(long: Long) -> str:
    (bits,), words = long.site.instruction.immediates, long.words
    assert isinstance(bits, Immediate)
    *low, top = long.split(long.uses[0], ANY, long.words_for(bits.value), fixed=True)
    top = words.low_bits(top, bits.value - len(low) * words.width, SIGN)
    return long.join([*low, top, *[words.sign(top)] * long.count])


def _count(long: Long) -> str:
    site, words, (value,) = long.site, long.words, long.uses
    _require_room(long, long.bits)
    operation, results = site.operation.removesuffix("_ZERO_UNDEF"), Words(site, site.type)
    pieces = long.split(value, ZERO, long.size(value, ZERO), fixed=True)
    long.saved(len(pieces), value)
    if operation == "G_CTPOP":
        total = words.total("G_ADD", (words(operation, piece) for piece in pieces))
        return results.register(results.resized(total))
    places = [number * words.width for number in range(len(pieces))]
    if operation == "G_CTLZ":
        counted = [
            (each, long.bits - low - words.width) for each, low in zip(pieces, places, strict=True)
        ]
    else:
        counted = [*zip(pieces, places, strict=True)][::-1]
    # The nearest word that is not zero decides. The farthest may count its own zeros.
    is_exact = operation == "G_CTLZ" or len(pieces) * words.width == long.bits
    count: Value | None = None if is_exact or operation != site.operation else long.bits
    for piece, skipped in counted:
        if count is None:
            count = words("G_ADD", words(site.operation, piece), skipped)
        else:
            own = words("G_ADD", words(f"{operation}_ZERO_UNDEF", piece), skipped)
            count = words.select(words.compare("ne", piece, 0), own, count)
    assert count is not None
    return results.register(results.resized(count))


def _small_result(long: Long) -> Results:
    """Of a count or a compare."""
    site = long.site
    if site.operation in ("G_SCMP", "G_UCMP"):
        _require_room(long, 0b11)
    elif site.operation.startswith("G_CT"):
        _require_room(long, site.types[1].width)
    (result,) = reshape.rebuild(site, [long.words.type], long.uses)
    kind = GIVES.get(site.operation) or for_booleans(site, site.instruction.defs[0])
    return site.build(kind, site.type, result)


def _branch(long: Long) -> None:
    """A condition's low bit decides."""
    reshape.branch_on(long.site, 0, long.words.register(long.split(long.uses[0], ANY, 1)[0]))


def _reverse(long: Long) -> Results:
    words, padding = long.words, -long.bits % long.words.width
    unit = 8 if long.site.operation == "G_BSWAP" else 1
    if unit == 8 and words.width != 8 and words.width % 16:  # which LLVM has no swap for
        return lower_integer(long.site)
    pieces = long.split(long.uses[0], fixed=True)
    if words.width > unit:
        pieces = [words(long.site.operation, piece) for piece in pieces]
    return long.join(parts.shift(words, "G_LSHR", pieces[::-1], padding, padding))


def _load(long: Long) -> str:
    return long.join(memory.load(long.words, long.needed, GIVES.get(long.site.operation, ANY)))


def _store(long: Long) -> list[str]:
    return memory.store(long.words, long.split(long.uses[0]))


def _from_integer(long: Long) -> Results:
    """A conversion to a float cannot be made of words, but its operand may fit in one."""
    site, (value,) = long.site, long.uses
    size, kind = long.shortest(value)
    if size > 1 or (kind == SIGN and site.operation == "G_UITOFP"):
        return None
    long.saved(1, value)
    low = long.words.register(long.split(value, ANY, 1)[0])
    return site.build("G_SITOFP" if kind == SIGN else "G_UITOFP", site.type, low, flags=())


def _to_integer(long: Long) -> Results:
    site = long.site
    size, kind = long.shortest(site.instruction.defs[0])
    if size > 1 or (kind == SIGN and site.operation == "G_FPTOUI"):
        return None
    operation = "G_FPTOSI" if kind == SIGN else "G_FPTOUI"
    return long.join([site.build(operation, long.words.type, *long.uses, flags=site.flags)])


_BY_INDEX: list[dict[str, Callable[[Long], Results]]] = [
    {
        "CONSTANT": _constant,
        "IMPLICIT_DEF": _undefined,
        "AND OR XOR": _bitwise,
        "FREEZE": _freeze,
        "ASSERT_ZEXT ASSERT_SEXT CONSTANT_FOLD_BARRIER": lambda long: long.uses[0],
        "SELECT": _select,
        "PHI": _phi,
        "ADD SUB": _sum,
        "UADDO USUBO SADDO SSUBO UADDE USUBE SADDE SSUBE": _sum_with_overflow,
        "MUL": _product,
        "UMULH SMULH": lambda long: high_half_of_product(long.site),
        "UMULO SMULO": _product_with_overflow,
        "UDIV SDIV UREM SREM": lambda long: division.shorter(long) or division.by_loop(long),
        "SHL LSHR ASHR": _shift,
        "ROTL ROTR FSHL FSHR": _funnel,
        "ANYEXT ZEXT SEXT TRUNC": _resize,
        "SEXT_INREG": _sign_in_register,
        f"{COUNTS} UCMP SCMP ICMP FCMP IS_FPCLASS": _small_result,
        "BRCOND": _branch,
        "BSWAP BITREVERSE": _reverse,
        "LOAD ZEXTLOAD SEXTLOAD": _load,
        "STORE": _store,
        "PTRTOINT": _address,
        "FPTOSI FPTOUI": _to_integer,
    },
    {
        "ICMP": _compare,
        "SELECT": _with_low_word,
        "SHL LSHR ASHR USHLSAT SSHLSAT": _shift_amount,
        "ROTL ROTR FSHL FSHR": _funnel_amount,
        "PTR_ADD INTTOPTR": _offset,
        "TRUNC": _resize,
        COUNTS: _count,
        "SITOFP UITOFP": _from_integer,
    },
]
_NARROWERS = {
    (opcode, index): each
    for index, row in enumerate(_BY_INDEX)
    for opcode, each in by_opcode(row).items()
}
