"""The `split` and `scalarize` actions: the same operation on fewer lanes at a time.

An operation whose lanes are independent is done on each piece. Memory accesses, phis, shuffles and
reductions each have a way of their own, and the rest are refused.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from legalizer import reshape
from legalizer.site import Site
from mir import LLT, S1, MemoryOperand, OperandLike, ShuffleMask
from mir.internal import SIGNATURES, expand

_Splitter = Callable[[Site, int], Sequence[str]]

# A signature with one of these slots speaks of a vector as a whole.
_WHOLE_SLOTS = frozenset({"V", "W", "E", "U", "U*", "T*", "any", "...", "int", "float"})
# Their signatures look lanewise, but they have one shape, or read the machine's state.
_OF_ONE_SHAPE = ("llvm.nvvm.", "G_UMULL", "G_SMULL", "G_BSP", "G_FCMEQ", "G_FCMG", "G_GET_")


def split(site: Site, lanes: int) -> Sequence[str] | None:
    """Computes `lanes` lanes at a time. Declines if there are no more than that."""
    is_reduction = site.operation.startswith("G_VECREDUCE_")
    whole = site.type_of(site.uses[-1]) if is_reduction else site.type
    if whole.is_scalable:
        raise site.error("a scalable vector cannot be split")
    if whole.lanes <= lanes:
        return None
    splitter = _reduction if is_reduction else _SPLITTERS.get(site.operation, _lanewise)
    return splitter(site, lanes)


def _piece_types(whole: LLT, lanes: int) -> list[LLT]:
    return [whole.with_lanes(min(lanes, whole.lanes - at)) for at in range(0, whole.lanes, lanes)]


def _lanewise(site: Site, lanes: int) -> list[str]:
    require_lanewise(site, "split")
    types, sources = list(map(site.type_of, site.instruction.defs)), reshape.sources(site)
    shapes = _piece_types(site.type, lanes)
    pieces = {use: _pieces(site, use, lanes, len(shapes)) for use in dict.fromkeys(sources)}
    parts = [
        _piece(site, shape.lanes, [pieces[use][number] for use in sources])
        for number, shape in enumerate(shapes)
    ]
    columns = zip(types, zip(*parts, strict=True), strict=True)
    return [reshape.join(site.builder, type, column) for type, column in columns]


def require_lanewise(site: Site, action: str) -> None:
    reshape.require_pure(site, action)
    defs, signature = site.instruction.defs, SIGNATURES.get(site.operation)
    slots = signature.results + signature.operands if signature else ()
    operands = list(map(site.type_of, site.uses))
    vectors = [*map(site.type_of, defs), *(type for type in operands if type.is_vector)]
    has_an_address = "P" in slots and any(t.is_pointer and not t.is_vector for t in operands)
    if (
        not defs
        or has_an_address
        or any(type.lanes != site.type.lanes or type.is_scalable for type in vectors)
        or not _WHOLE_SLOTS.isdisjoint(slots)
        or site.operation.startswith(_OF_ONE_SHAPE)
    ):
        raise site.error(f"it does not work lane by lane, and cannot be {action}")


def _pieces(site: Site, operand: str, lanes: int, count: int) -> list[str]:
    """A scalar, such as a select's condition, goes to every piece and must be the same in each."""
    if site.type_of(operand).is_vector:
        return reshape.pieces(site.builder, operand, lanes)
    if site.facts.fact(operand).may_be_undef:
        operand = site.build("G_FREEZE", site.type_of(operand), operand)
    return [operand] * count


def _piece(site: Site, lanes: int, uses: list[str]) -> Sequence[str]:
    """A scalar's `true` need not have a lane's bits, so a scalar condition is made one bit wide."""
    types = [site.type_of(old).with_lanes(lanes) for old in site.instruction.defs]
    signature = SIGNATURES.get(site.operation)
    if lanes > 1 or signature is None or "B" not in signature.results + signature.operands:
        return reshape.rebuild(site, types, uses)

    def bit_for(type: LLT) -> LLT:
        return S1 if type.kind == "s" else type.with_width(1, type.kind)

    register_slots = [slot for slot in signature.operands if slot[0].isupper() or slot[0] == "s"]
    for position, slot in enumerate(expand(tuple(register_slots), len(uses)) or ()):
        type = site.type_of(uses[position])
        if slot == "B" and type.width > 1 and site.type_of(site.uses[position]).is_vector:
            uses[position] = site.build("G_TRUNC", bit_for(type), uses[position])
    slots = expand(signature.results, len(types)) or [""] * len(types)
    narrowed = [bit_for(t) if slot == "B" else t for t, slot in zip(types, slots, strict=True)]
    extension = reshape.TRUTHS[site.env.booleans.vector]
    return [
        new if site.type_of(new) == type else site.build(extension, type, new)
        for new, type in zip(reshape.rebuild(site, narrowed, uses), types, strict=True)
    ]


def _phi(site: Site, lanes: int) -> list[str]:
    parts = reshape.phis(site, lambda value: reshape.pieces(site.builder, value, lanes))
    return [reshape.join(site.builder, site.type, parts)]


def _shuffle(site: Site, lanes: int) -> list[str]:
    """The chosen lanes are put together one by one, which leaves no shuffle of any length."""
    (mask,) = site.instruction.immediates
    assert isinstance(mask, ShuffleMask)
    scalars = [lane for use in reshape.sources(site) for lane in reshape.unmerge(site, use)]
    chosen = [
        site.build("G_IMPLICIT_DEF", site.type.element) if lane is None else scalars[lane]
        for lane in mask.lanes
    ]
    return [reshape.join(site.builder, site.type, chosen)]


def _reduction(site: Site, lanes: int) -> list[str]:
    """The pieces are reduced in order, which also serves where any order would."""
    *start, vector = reshape.sources(site)
    if site.type_of(vector).element != site.type:
        raise site.error("its result is not of its lanes' type, so it cannot be split")
    step = f"G_{site.operation.rpartition('_')[2]}"
    step += "NUM" if step in ("G_FMIN", "G_FMAX") else ""

    def reduced(*operands: str) -> str:
        return reshape.rebuild(site, [site.type], operands)[0]

    def combined(total: str, piece: str) -> str:
        if site.type_of(piece).is_vector:
            if start:
                return reduced(total, piece)
            piece = reduced(piece)
        return site.build(step, site.type, total, piece, flags=site.flags)

    first, *rest = *start, *reshape.pieces(site.builder, vector, lanes)
    if site.type_of(first).is_vector:
        first = reduced(first)
    return [functools.reduce(combined, rest, first)]


def _load(site: Site, lanes: int) -> list[str]:
    accesses = _accesses(site, reshape.sources(site)[0], lanes)
    parts = [
        site.builder.insert(site.operation, [type], [address], memory=[memory]).defs[0]
        for type, address, memory in accesses
    ]
    return [reshape.join(site.builder, site.type, parts)]


def _store(site: Site, lanes: int) -> list[str]:
    value, pointer = reshape.sources(site)
    accesses = _accesses(site, pointer, lanes)
    parts = reshape.pieces(site.builder, value, lanes)
    for part, (_, address, memory) in zip(parts, accesses, strict=True):
        operands: list[OperandLike] = [part, address]
        site.builder.insert("G_STORE", (), operands, memory=[memory])
    return []


def _accesses(site: Site, pointer: str, lanes: int) -> list[tuple[LLT, str, MemoryOperand]]:
    """Each piece's type, address and memory operand. Lane 0 comes first in either byte order."""
    if len(site.instruction.memory) != 1:
        raise site.error("it needs one memory operand to be split")
    (memory,), whole, address_type = site.instruction.memory, site.type, site.type_of(pointer)
    if flag := next(
        (flag for flag in memory.flags if flag in ("volatile", *reshape.ORDERINGS)), None
    ):
        raise site.error(f"the access is {flag}, and cannot be split")
    stored = whole if memory.size == whole.size else memory.type
    if stored is None or stored.lanes != whole.lanes or stored.width % 8 or address_type.is_vector:
        raise site.error("its lanes have no addresses of their own, so it cannot be split")
    accesses = []
    for number, type in enumerate(_piece_types(whole, lanes)):
        address, offset = pointer, number * lanes * stored.width // 8
        if offset:
            distance = site.builder.constant(LLT(address_type.width), offset)
            address = site.build("G_PTR_ADD", address_type, pointer, distance)
        piece = reshape.part_of(memory, stored.with_lanes(type.lanes), offset)
        accesses.append((type, address, piece))
    return accesses


_SPLITTERS: dict[str, _Splitter] = {
    **dict.fromkeys(("G_LOAD", "G_SEXTLOAD", "G_ZEXTLOAD"), _load),
    **dict.fromkeys(("G_PHI", "PHI"), _phi),
    "G_STORE": _store,
    "G_SHUFFLE_VECTOR": _shuffle,
}
