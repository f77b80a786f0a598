"""The lowering `lower_integer`: an integer operation in simpler ones, mostly of the same width."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from legalizer import reshape
from legalizer.integers import bit_tricks, memory
from legalizer.integers.extensions import GIVES, as_condition
from legalizer.integers.words import (
    ANY,
    COUNTS,
    SIGN,
    ZERO,
    Value,
    Words,
    bits_needed,
    bounds,
    by_opcode,
    extension_for,
    fits,
    ones,
)
from legalizer.site import Site
from mir import Immediate, Predicate

_Expansion = Callable[..., Value | list[Value]]  # given the first result's Words, and the operands

_RIGHT_SHIFTS = {ZERO: "G_LSHR", SIGN: "G_ASHR"}
_ORDERS = {ZERO: "u", SIGN: "s"}


def lower_integer(site: Site) -> Sequence[str] | None:
    """Writes an integer operation in simpler ones. Passes to the next rule if it knows no way."""
    expansion, defs = EXPANSIONS.get(site.operation), site.instruction.defs
    if expansion is None or not _has_integers(site, expansion):
        return None
    if site.instruction.memory and memory.is_plain(site.instruction.memory[0].size or 8):
        return None
    words = Words(site, site.type)
    values = expansion(words, *(site.fixed(use) for use in reshape.sources(site)))
    pairs = zip(defs, values if isinstance(values, list) else [values], strict=True)
    return [words.of(old).register(new) for old, new in pairs]


def _has_integers(site: Site, expansion: _Expansion) -> bool:
    """All scalars, or all vectors if it works lane by lane. Pointers may be only read through."""
    types = site.types[:1] if expansion in (_load, _store) else site.types
    if expansion is not _three_way and any(type.is_pointer for type in types):
        return False
    is_lanewise = expansion not in (_extract, _insert, _merge, _unmerge, _load, _store)
    vectors = [type.is_vector for type in types]
    return not any(vectors) or (all(vectors) and is_lanewise)


def predicate_of(site: Site) -> str:
    (predicate,) = site.instruction.immediates
    assert isinstance(predicate, Predicate)
    return predicate.name


def _immediate(words: Words) -> int:
    (immediate,) = words.site.instruction.immediates
    assert isinstance(immediate, Immediate)
    return immediate.value


def _kind(words: Words) -> str:
    return extension_for(words.site.operation)


def _with_overflow(words: Words, x: str, y: str, *carries: str) -> list[Value]:
    name, bit = words.site.operation, words.of_width(1)
    operation, is_sum = ("G_ADD", True) if "ADD" in name else ("G_SUB", False)
    carry = words.resized(bit.resized(carries[0])) if carries else 0
    partial = words(operation, x, y)
    result = words(operation, partial, carry)
    if (decided := words.site.facts.fact(words.site.instruction.defs[1]).value) is not None:
        words.site.saved("a test for overflow", f"it is always {'true' if decided else 'false'}")
        return [result, decided]
    if _kind(words) == ZERO:
        first = words.compare("ult", partial, x) if is_sum else words.compare("ult", x, y)
        second = words.compare("ult", result if is_sum else partial, carry)
        overflow = bit("G_OR", 0 if words.known(y) == 0 else first, second)
    elif carries:  # the result's sign is not that of x, though y pushed away from zero
        pushed = words("G_XOR", result if is_sum else x, y)
        overflow = words.compare("slt", words("G_AND", words("G_XOR", result, x), pushed), 0)
    else:
        should_fall = words.compare("slt" if is_sum else "sgt", y, 0)
        overflow = bit("G_XOR", words.compare("slt", result, x), should_fall)
    return [result, as_condition(words, overflow, 1)]


def _product_with_overflow(words: Words, x: str, y: str) -> list[Value]:
    kind, product = _kind(words), words("G_MUL", x, y)
    corners = [a * b for a in bounds(words.fact(x), kind) for b in bounds(words.fact(y), kind)]
    if fits(min(corners), max(corners), words.width, kind):
        words.site.saved("a test for overflow", f"the product is at most {max(corners)}")
        return [product, 0]
    high = words("G_SMULH" if kind == SIGN else "G_UMULH", x, y)
    overflow = words.compare("ne", high, words.sign(product) if kind == SIGN else 0)
    return [product, as_condition(words, overflow, 1)]


def high_half_of_product(site: Site) -> str:
    """G_UMULH or G_SMULH, by a product of twice the width."""
    words, kind = Words(site, site.type), extension_for(site.operation)
    double = words.of_width(2 * words.width)
    product = double("G_MUL", *(double.resized(use, kind) for use in reshape.sources(site)))
    return words.register(words.resized(double("G_LSHR", product, words.width)))


def _multiply_high(words: Words, x: str, y: str) -> Value:
    """By products of half words. A wider product would be narrowed to this operation again."""
    half, kind = words.width // 2, _kind(words)
    if words.width % 2:
        return high_half_of_product(words.site)
    down = _RIGHT_SHIFTS[kind]
    (a, b), (c, d) = ((words(down, v, half), words("G_AND", v, ones(half))) for v in (x, y))
    middle = words("G_ADD", words("G_MUL", a, d), words("G_LSHR", words("G_MUL", b, d), half))
    other = words("G_ADD", words("G_MUL", b, c), words("G_AND", middle, ones(half)))
    carried = (words(down, each, half) for each in (middle, other))
    return words.total("G_ADD", [words("G_MUL", a, c), *carried])


def _fixed_point(words: Words, x: str, y: str) -> Value:
    """The direction of the rounding is left open."""
    name, kind, scale = words.site.operation, _kind(words), _immediate(words)
    double = words.of_width(2 * words.width + ("DIV" in name and kind == SIGN))
    a, b = (double.resized(each, kind) for each in (x, y))
    if "MUL" in name:
        exact = double(_RIGHT_SHIFTS[kind], double("G_MUL", a, b), scale)
    else:
        if words.fact(y).may_be_poison:  # which a plain division does not survive
            b = double("G_UMAX", double("G_FREEZE", b), 1)
        exact = double(name[:6], double("G_SHL", a, scale), b)
    return words.resized(_clamped(double, exact, words.width, kind) if "SAT" in name else exact)


def _clamped(words: Words, x: Value, width: int, kind: str) -> Value:
    if kind == ZERO:
        return words("G_UMIN", x, ones(width))
    return words("G_SMAX", words("G_SMIN", x, ones(width - 1)), -1 << width - 1)


def _saturating_truncation(words: Words, x: str) -> Value:
    name, wide = words.site.operation, words.of(x)
    value = wide("G_SMAX", x, 0) if name == "G_TRUNC_SSAT_U" else x
    return words.resized(_clamped(wide, value, words.width, SIGN if name[-1] == "S" else ZERO))


def _saturating(words: Words, x: str, y: str) -> Value:
    stem = words.site.operation.removesuffix("SAT")
    result, overflow = words.carrying(stem, x, y)
    if stem == "G_UADD":
        return words("G_OR", result, words("G_SUB", 0, words.resized(overflow)))
    if stem == "G_USUB":
        return words("G_AND", result, words("G_ADD", words.resized(overflow), -1))
    return words.select(overflow, words("G_XOR", words.sign(result), 1 << words.width - 1), result)


def _shifted(words: Words, operation: str, x: Value, amount: Value, amounts: Words) -> Value:
    """A shift whose amount has a type of its own."""
    if isinstance(amount, int):
        return words(operation, x, min(amount, words.width - 1))
    return words.site.build(operation, words.type, words.register(x), amounts.register(amount))


def _saturating_shift(words: Words, x: str, y: str) -> Value:
    kind, amounts = _kind(words), words.of(y)
    shifted = _shifted(words, "G_SHL", x, amounts.known(y), amounts)
    back = _shifted(words, _RIGHT_SHIFTS[kind], shifted, amounts.known(y), amounts)
    limit = words("G_XOR", words.sign(x), ones(words.width - 1)) if kind == SIGN else -1
    return words.select(words.compare("eq", back, x), shifted, limit)


def _extreme(words: Words, x: str, y: str) -> Value:
    order = _ORDERS[_kind(words)] + ("lt" if "MIN" in words.site.operation else "gt")
    is_first = words.compare(order, x, y)
    if isinstance(is_first, int):
        words.site.saved("a compare and a select", f"the result is always {x if is_first else y}")
    return words.select(is_first, x, y)


def _absolute(words: Words, x: str) -> Value:
    sign = words.sign(x)
    return words("G_SUB", words("G_XOR", x, sign), sign)


def _absolute_difference(words: Words, x: str, y: str) -> Value:
    is_less = words.compare("slt" if words.site.operation == "G_ABDS" else "ult", x, y)
    return words.select(is_less, words("G_SUB", y, x), words("G_SUB", x, y))


def _average(words: Words, x: str, y: str) -> Value:
    """x + y is twice their common bits, and once the others."""
    different = words("G_XOR", x, y)
    if words.width > 1:
        half = words(_RIGHT_SHIFTS[_kind(words)], different, 1)
    else:
        half = different if _kind(words) == SIGN else 0
    if "FLOOR" in words.site.operation:
        return words("G_ADD", words("G_AND", x, y), half)
    return words("G_SUB", words("G_OR", x, y), half)


def _three_way(words: Words, x: str, y: str) -> Value:
    tests = (words.of(x).compare(_ORDERS[_kind(words)] + each, x, y) for each in ("gt", "lt"))
    return words("G_SUB", *map(words.resized, tests))


def _both_results(words: Words, x: str, y: str) -> list[Value]:
    quotient = words(words.site.operation.removesuffix("REM"), x, y)
    return [quotient, words("G_SUB", x, words("G_MUL", quotient, y))]


def reduced_amount(words: Words, amount: str) -> tuple[Words, Value]:
    """A funnel shift's amount modulo the width, in a type that can hold the width."""
    amounts, width = words.of(amount), words.width
    if amounts.width < width.bit_length():
        amounts = words
    value = amounts.resized(amount)
    if amounts.fact(value).umax < width:
        return amounts, value
    if width.bit_count() == 1:
        return amounts, amounts("G_AND", value, width - 1)
    return amounts, amounts("G_UREM", value, width)


def _funnel(words: Words, *operands: str) -> Value:
    """No shift is by the whole width, which would be poison."""
    *values, given = operands
    is_left, width = words.site.operation[-1] == "L", words.width
    near, far = (values[0], values[-1]) if is_left else (values[-1], values[0])
    toward, back = ("G_SHL", "G_LSHR") if is_left else ("G_LSHR", "G_SHL")
    amounts, amount = reduced_amount(words, given)
    if amount == 0:
        return near
    rest: Value = far
    if amounts.fact(amount).umin > 0:
        distance = amounts("G_SUB", width, amount)
    elif near == far and width.bit_count() == 1:
        distance = amounts("G_AND", amounts("G_SUB", 0, amounts.resized(given)), width - 1)
    elif width.bit_count() == 1:
        rest = words(back, far, 1)
        distance = amounts("G_AND", amounts("G_XOR", amounts.resized(given), -1), width - 1)
    else:
        rest, distance = words(back, far, 1), amounts("G_SUB", width - 1, amount)
    moved = _shifted(words, toward, near, amount, amounts)
    return words("G_OR", moved, _shifted(words, back, rest, distance, amounts))


def _count(words: Words, x: str) -> Value:
    operands = words.of(x)
    return words.resized(bit_tricks.count(operands, words.site.operation, x, operands.width))


def _reverse(words: Words, x: str) -> Value:
    return bit_tricks.reverse(words, words.site.operation, x, words.width)


def _sign_in_register(words: Words, x: str) -> Value:
    count = _immediate(words)
    if bits_needed(words.fact(x), SIGN) <= count:
        words.site.saved("an extension", f"{x} is sign-extended already")
        return x
    return words("G_ASHR", words("G_SHL", x, words.width - count), words.width - count)


def _field(words: Words, x: str, lowest: str, count: str) -> Value:
    """It is shifted to the top, and back. The shifts of an empty field are passed over."""
    start, size = words.resized(lowest), words.resized(count)
    spare = words("G_SUB", words.width, size)
    raised = words("G_SHL", x, words("G_SUB", spare, start))
    field = words(_RIGHT_SHIFTS[_kind(words)], raised, spare)
    return words.select(words.compare("eq", size, 0), 0, field)


def _extract(words: Words, x: str) -> Value:
    return words.resized(words.of(x)("G_LSHR", x, _immediate(words)))


def _insert(words: Words, x: str, field: str) -> Value:
    low = _immediate(words)
    kept = words("G_AND", x, ~(ones(words.of(field).width) << low))
    return words("G_OR", kept, words("G_SHL", words.resized(field), low))


def _merge(words: Words, *parts: str) -> Value:
    size = words.of(parts[0]).width
    shifted = (words("G_SHL", words.resized(part), size * n) for n, part in enumerate(parts))
    return words.total("G_OR", shifted)


def _unmerge(words: Words, x: str) -> list[Value]:
    whole = words.of(x)
    return [words.resized(whole("G_LSHR", x, low)) for low in range(0, whole.width, words.width)]


def _load(words: Words, pointer: str) -> list[Value]:
    return memory.load(words, 1, GIVES.get(words.site.operation, ANY))


def _store(words: Words, x: str, pointer: str) -> list[Value]:
    return [*memory.store(words, [x])]


_BY_NAMES: dict[str, _Expansion] = {
    "UADDO USUBO SADDO SSUBO UADDE USUBE SADDE SSUBE": _with_overflow,
    "UMULO SMULO": _product_with_overflow,
    "UMULH SMULH": _multiply_high,
    "UMULFIX SMULFIX UMULFIXSAT SMULFIXSAT UDIVFIX SDIVFIX UDIVFIXSAT SDIVFIXSAT": _fixed_point,
    "TRUNC_SSAT_S TRUNC_SSAT_U TRUNC_USAT_U": _saturating_truncation,
    "UADDSAT USUBSAT SADDSAT SSUBSAT": _saturating,
    "USHLSAT SSHLSAT": _saturating_shift,
    "UMIN UMAX SMIN SMAX": _extreme,
    "ABS": _absolute,
    "ABDS ABDU": _absolute_difference,
    "UAVGFLOOR UAVGCEIL SAVGFLOOR SAVGCEIL": _average,
    "UCMP SCMP": _three_way,
    "UDIVREM SDIVREM": _both_results,
    "ROTL ROTR FSHL FSHR": _funnel,
    COUNTS: _count,
    "BSWAP BITREVERSE": _reverse,
    "SEXT_INREG": _sign_in_register,
    "UBFX SBFX": _field,
    "EXTRACT": _extract,
    "INSERT": _insert,
    "MERGE_VALUES": _merge,
    "UNMERGE_VALUES": _unmerge,
    "LOAD ZEXTLOAD SEXTLOAD": _load,
    "STORE": _store,
}
EXPANSIONS = by_opcode(_BY_NAMES)
