"""Loads and stores of integers, a word at a time and in sizes that are powers of two."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from legalizer import reshape
from legalizer.integers.words import ANY, SIGN, ZERO, Value, Words
from legalizer.site import Site
from mir import LLT, MemoryOperand
from mir.internal import rewriting

_LOADS = {ANY: "G_LOAD", ZERO: "G_ZEXTLOAD", SIGN: "G_SEXTLOAD"}


def load(words: Words, count: int, kind: str) -> list[Value]:
    """What the site loads, extended in this way to `count` words, or cut to as many."""
    site, width = words.site, words.width
    memory, size = _operand(site)
    if is_plain(size) and size <= width:
        operation = _LOADS[kind if size < width and not reshape.is_atomic(memory) else ANY]
        loaded = site.builder.insert(
            operation, [words.type], reshape.sources(site), memory=[memory]
        )
        parts: list[Value] = [words.low_bits(loaded.defs[0], size, kind)]
    else:
        count_read = -(-size // width)
        if "volatile" not in memory.flags:
            count_read = min(count, count_read)
        parts = [_load_word(words, number * width, kind) for number in range(count_read)]
    if len(parts) < count:
        parts += [words.sign(parts[-1]) if kind == SIGN else 0] * (count - len(parts))
    return parts[:count]


def _load_word(words: Words, start: int, kind: str) -> Value:
    bits = min(words.width, _operand(words.site)[1] - start)
    values = []
    for low, size, address, memory in _accesses(words, start, bits):
        own = ANY if size == words.width else kind if low + size >= bits else ZERO
        loaded = words.site.builder.insert(_LOADS[own], [words.type], [address], memory=[memory])
        values.append(words("G_SHL", loaded.defs[0], low))
    word = words.total("G_OR", values)
    return words.low_bits(word, bits, kind) if bits % 8 else word


def store(words: Words, parts: Sequence[Value]) -> list[str]:
    """The rest of a last byte gets zeros, which llc's loads count on."""
    site, width = words.site, words.width
    memory, size = _operand(site)
    if is_plain(size) and size <= width:
        operands = [words.register(parts[0]), reshape.sources(site)[1]]
        site.builder.insert("G_STORE", (), operands, memory=[memory])
        return []
    for start, part in zip(range(0, size, width), parts, strict=False):
        bits = min(width, size - start)
        word = words.low_bits(part, bits, ZERO) if bits % 8 else part
        for low, _, address, piece in _accesses(words, start, bits):
            operands = [words.register(words("G_LSHR", word, low)), address]
            site.builder.insert("G_STORE", (), operands, memory=[piece])
    return []


def is_plain(size: int) -> bool:
    """Whether one access can move this many bits."""
    return size >= 8 and size.bit_count() == 1


def _operand(site: Site) -> tuple[MemoryOperand, int]:
    memory = site.instruction.memory
    if len(memory) != 1 or memory[0].size is None or site.type.is_vector:
        raise site.error("it needs a scalar, and one memory operand with a size")
    return memory[0], min(memory[0].size, site.type.width)


def _accesses(words: Words, start: int, bits: int) -> Iterator[tuple[int, int, str, MemoryOperand]]:
    """The pieces of one word: each one's lowest bit, size, address and memory operand."""
    site = words.site
    memory, whole = _operand(site)
    if reshape.is_atomic(memory):
        raise site.error("the access is atomic, and cannot be split")
    if words.width % 8:
        raise site.error(f"memory cannot be split into {words.type}, which is not whole bytes")
    low, end = 0, bits + -bits % 8
    while low < end:
        size = 1 << (end - low).bit_length() - 1
        offset = (start + low) // 8
        if site.target.is_big_endian:
            offset = -(-whole // 8) - offset - size // 8
        piece = reshape.part_of(memory, words.of_width(size).type, offset)
        yield low, size, _address(site, offset), piece
        low += size


def _address(site: Site, offset: int) -> str:
    """One constant from a base, which a target can put into the access itself."""
    pointer = reshape.sources(site)[-1]
    if not offset:
        return pointer
    type, source = site.type_of(pointer), site.function.definition(pointer)
    if source and source.opcode == "G_PTR_ADD" and site.type_of(source.uses[1]).width == type.width:
        earlier = rewriting.constant_bits(site.function, source.uses[1])
        if earlier is not None:
            pointer, offset = source.uses[0], earlier + offset
    return site.build("G_PTR_ADD", type, pointer, site.builder.constant(LLT(type.width), offset))
