"""A wide integer as a list of words, the lowest first, and the sums and shifts of such lists."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from legalizer import reshape
from legalizer.integers.words import ANY, SIGN, ZERO, Value, Words, bits_needed, fact_at, ones
from legalizer.site import Site
from legalizer.wording import described

Parts = list[Value]


class Long:
    """One instruction on its way to words of a narrower type."""

    def __init__(self, site: Site, width: int, index: int = 0) -> None:
        self.site, self.index, self.bits = site, index, site.types[index].width
        self.words = Words(site, site.types[index]).of_width(width)
        self.count = self.words_for(self.bits)
        self.uses = list(site.uses) if site.instruction.is_phi else reshape.sources(site)

    def words_for(self, bits: int) -> int:
        return max(-(-bits // self.words.width), 1)

    def size(self, register: str, kind: str) -> int:
        """The fewest words from which this extension gives the value back."""
        return self.words_for(bits_needed(self.words.fact(register), kind))

    def shortest(self, *registers: str) -> tuple[int, str]:
        """The fewest words that serve for each of these, and the extension that goes with them."""
        sizes = ((max(self.size(each, kind) for each in registers), kind) for kind in (ZERO, SIGN))
        return min(sizes, key=lambda pair: pair[0])

    @property
    def needed(self) -> int:
        """The words of the result that have to be computed."""
        return self.shortest(self.site.instruction.defs[0])[0]

    def saved(self, count: int, *registers: str) -> None:
        """Tells the report if fewer words than all are worked on, thanks to these registers."""
        site = self.site
        if count < self.count:
            reasons = (described(site.function, each, fact_at(site, each)) for each in registers)
            if because := "; ".join(filter(None, reasons)):
                site.saved(f"the high {self.bits - count * self.words.width} bits", because)

    def split(
        self, register: str, kind: str = ANY, count: int = 0, *, fixed: bool = False
    ) -> Parts:
        """The low `count` words of the value, extended in this way; by default, all that it has."""
        site, words, fact = self.site, self.words, self.words.fact(register)
        own = self.words_for(fact.width)
        count = count or own
        parts = self._unmerged(site.fixed(register) if fixed else register, own, kind)[:count]
        for number in range(len(parts)):
            low = number * words.width
            bits = fact.bits.extract(low, min(words.width, fact.width - low))
            if bits.value is not None:
                parts[number] = (bits.zext if kind == ZERO else bits.sext)(words.width).one
        if count > own:
            # The high bits of an any-extension are arbitrary but fixed, and zeros fold best.
            is_signed = kind == SIGN and fact.smin < 0
            parts += [words.sign(parts[-1]) if is_signed else 0] * (count - own)
        return parts

    def _unmerged(self, register: str, count: int, kind: str) -> Parts:
        site, words = self.site, self.words
        width, source = site.type_of(register).width, site.function.definition(register)
        if words.fact(register).value is not None:
            return [0] * count  # `split` fills them in
        if count == 1:
            return [words.resized(register, kind)]
        is_extension = source and source.opcode in (ZERO, SIGN) and source.form.is_whole
        if source and is_extension and (kind != ZERO or source.opcode == ZERO):
            return self.split(source.uses[0], source.opcode, count)
        whole = words.of_width(count * words.width)
        padded = site.build(ANY, whole.type, register) if whole.width > width else register
        parts: Parts = [
            *site.builder.insert("G_UNMERGE_VALUES", [words.type] * count, [padded]).defs
        ]
        if whole.width > width:
            parts[-1] = words.low_bits(parts[-1], width % words.width, kind)
        return parts

    def join(self, parts: Sequence[Value], position: int = 0) -> str:
        """Stands for a result. Only the words that its fact leaves open need be given."""
        result = self.site.instruction.defs[position]
        size, kind = self.shortest(result)
        count = self.words_for(self.site.type_of(result).width)
        if self.site.operation not in (ANY, ZERO, SIGN, "G_ZEXTLOAD", "G_SEXTLOAD"):
            self.saved(size, result)
        fill = self.words.sign(parts[size - 1]) if kind == SIGN and size < count else 0
        whole = self.merged([*parts[:size], *[fill] * (count - size)])
        type = self.site.type_of(result)
        return (
            whole if self.site.type_of(whole) == type else self.site.build("G_TRUNC", type, whole)
        )

    def merged(self, parts: Sequence[Value]) -> str:
        registers = [self.words.register(part) for part in parts]
        type = self.words.of_width(len(parts) * self.words.width).type
        return self.site.build("G_MERGE_VALUES", type, *registers) if parts[1:] else registers[0]


def add(words: Words, stem: str, x: Parts, y: Parts, carry: Value = 0) -> tuple[Parts, Value]:
    """A sum or a difference, and its overflow: signed if `stem` is G_SADD or G_SSUB."""
    result = []
    for number, (a, b) in enumerate(zip(x, y, strict=True), 1):
        part, carry = words.carrying(stem if number == len(x) else f"G_U{stem[3:]}", a, b, carry)
        result.append(part)
    return result, carry


def multiply(words: Words, x: Parts, y: Parts, count: int) -> Parts:
    """The low words of an unsigned product. A word's product plus two words fits in two words."""
    total: Parts = [0] * count
    for row, a in enumerate(x[:count]):
        carried: Value = 0
        for place, b in zip(range(row, count), [*y, *[0] * count], strict=False):
            low = words("G_MUL", a, b)
            if place == count - 1:
                total[place] = words.total("G_ADD", [low, carried, total[place]])
                break
            low, first = words.carrying("G_UADD", low, carried)
            total[place], second = words.carrying("G_UADD", total[place], low)
            carries = map(words.resized, (first, second))
            carried = words.total("G_ADD", [words("G_UMULH", a, b), *carries])
    return total


def compare(words: Words, predicate: str, x: Parts, y: Parts) -> Value:
    if predicate in ("eq", "ne"):
        differences = (words("G_XOR", a, b) for a, b in zip(x, y, strict=True))
        return words.compare(predicate, words.total("G_OR", differences), 0)
    is_less = predicate[1] == "l"
    outcome: Value = int(predicate[2] == "e")  # if all words so far are equal
    for number, (a, b) in enumerate(zip(x, y, strict=True), 1):
        order = (predicate[0] if number == len(x) else "u") + ("l" if is_less else "g")
        if isinstance(outcome, int):
            outcome = words.compare(order + ("e" if outcome else "t"), a, b)
        else:
            decided = words.compare(order + "t", a, b)
            outcome = words.of_width(1).select(words.compare("eq", a, b), outcome, decided)
    return outcome


def funnel(words: Words, parts: Parts, amount: Value, is_left: bool) -> Parts:
    """Each two neighbours, shifted by the amount modulo a word: the high word, or else the low."""
    mask = words.width - 1
    toward, back = ("G_SHL", "G_LSHR") if is_left else ("G_LSHR", "G_SHL")
    distance = amount % words.width if isinstance(amount, int) else words("G_AND", amount, mask)
    pairs = [(b, a) if is_left else (a, b) for a, b in itertools.pairwise(parts)]
    if distance == 0:
        return [near for near, _ in pairs]
    # Two steps back, unless the distance is never zero: one of the whole word would be poison.
    if words.fact(distance).umin > 0:
        first, rest = 0, words("G_SUB", words.width, distance)
    else:
        first, rest = 1, words("G_AND", words("G_XOR", amount, -1), mask)
    return [
        words("G_OR", words(toward, near, distance), words(back, words(back, far, first), rest))
        for near, far in pairs
    ]


def move_words(words: Words, parts: Parts, amount: Value, limit: int, fill: Value) -> Parts:
    """Moves words toward the start by the whole words in an amount that is at most `limit`."""
    if isinstance(amount, int):
        return [*parts, *[fill] * len(parts)][min(amount // words.width, len(parts)) :][
            : len(parts)
        ]
    for power in range((limit // words.width).bit_length()):
        step = 1 << power
        is_set = words.compare("ne", words("G_AND", amount, step * words.width), 0)
        moved = [*parts[step:], *[fill] * step]
        parts = [words.select(is_set, new, old) for new, old in zip(moved, parts, strict=False)]
    return parts


def shift(words: Words, operation: str, parts: Parts, amount: Value, limit: int) -> Parts:
    """By an amount that is at most `limit`. For a right shift, the top word must be extended."""
    if isinstance(amount, str) and words.width.bit_count() > 1:
        raise words.site.error("a shift by a variable needs words whose width is a power of two")
    if operation == "G_SHL":
        shifted = funnel(words, [0, *parts], amount, is_left=True)
        return move_words(words, shifted[::-1], amount, limit, 0)[::-1]
    distance = amount % words.width if isinstance(amount, int) else None
    within = words("G_AND", amount, words.width - 1) if distance is None else distance
    shifted = [*funnel(words, parts, amount, is_left=False), words(operation, parts[-1], within)]
    fill = words.sign(parts[-1]) if operation == "G_ASHR" else 0
    return move_words(words, shifted, amount, limit, fill)


def constant_parts(words: Words, value: int, count: int) -> Parts:
    return [value >> number * words.width & ones(words.width) for number in range(count)]
