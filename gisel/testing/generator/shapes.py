"""Recipes for the operations whose types or immediates depend on each other."""

from __future__ import annotations

from gisel.testing.generator.conditions import condition
from gisel.testing.generator.operands import Operands
from gisel.testing.generator.recipes import Shape, recipe
from gisel.verify.draws import floating, integer
from mir import LLT, S1, S32, S64, FloatLiteral, IntLiteral, ShuffleMask


def _vector(at: Operands) -> LLT:
    return at.any_type().with_lanes(at.vector_lanes())


def _machine_vector(at: Operands, widths: tuple[int, ...]) -> LLT:
    return LLT(at.draws.pick(widths)).with_lanes(at.draws.pick((2, 4)))


@recipe("G_FCONSTANT")
def _literal(at: Operands, operation: str) -> Shape:
    type = at.float_type()
    assert type.float_format
    literal = FloatLiteral(type.float_format.name, floating(at.draws, type.float_format))
    return Shape([type], [str(literal)])


@recipe("G_SELECT")
def _select(at: Operands, operation: str) -> Shape:
    draws, is_float = at.draws, at.draws.chance(60)
    type = (at.float_type() if is_float else at.int_type()).with_lanes(at.lanes())
    if draws.chance(20):
        return Shape([type], [condition(at).condition, type, type])
    subject = at.varying(type, is_float)
    test, arms = condition(at, subject, is_float).condition, [subject, at.value(type, is_float)]
    if draws.chance(30):
        arms[0] = at.define(
            type, f"{draws.pick(_FLOAT_STEPS if is_float else _INT_STEPS)} {subject}"
        )
    return Shape([type], [test, *(arms[::-1] if draws.chance(50) else arms)])


_FLOAT_STEPS = ("G_FNEG", "G_FABS", "G_FSQRT", "G_FFLOOR", "G_FREEZE")
_INT_STEPS = ("G_ABS", "G_CTLZ", "G_BITREVERSE", "G_FREEZE")


@recipe("G_BITCAST")
def _bitcast(at: Operands, operation: str) -> Shape:
    size = at.draws.pick((32, 64, 16, 128, 96))
    widths = [width for width in (32, 16, 64, 8, size) if size % width == 0]
    widths = list(dict.fromkeys(widths))
    pair = [widths.pop(at.draws.below(len(widths))) for _ in range(2)]
    result, source = (LLT(width).with_lanes(size // width) for width in pair)
    return Shape([result], [source])


def _parts(at: Operands, operation: str) -> tuple[LLT, LLT, int]:
    """A part, and a whole that is made of so many."""
    draws = at.draws
    kind = {"G_MERGE_VALUES": 0, "G_BUILD_VECTOR": 1, "G_CONCAT_VECTORS": 2}.get(operation)
    kind = draws.below(3) if kind is None else kind
    if kind == 0:
        part, count = LLT(draws.pick((32, 16, 8))), draws.pick((2, 2, 4))
        return part, LLT(part.width * count), count
    part, count = (at.any_type(), at.vector_lanes()) if kind == 1 else (_vector(at), 2)
    return part, part.with_lanes(part.lanes * count), count


@recipe("G_MERGE_VALUES", "G_BUILD_VECTOR", "G_CONCAT_VECTORS", "G_UNMERGE_VALUES")
def _regroup(at: Operands, operation: str) -> Shape:
    part, whole, count = _parts(at, operation)
    if operation == "G_UNMERGE_VALUES":
        return Shape([part] * count, [whole])
    return Shape([whole], [part] * count)


@recipe("G_BUILD_VECTOR_TRUNC")
def _build_truncating(at: Operands, operation: str) -> Shape:
    type = _machine_vector(at, (16, 8))
    return Shape([type], [S32] * type.lanes)


@recipe("G_SPLAT_VECTOR", "G_DUP")
def _splat(at: Operands, operation: str) -> Shape:
    type = _vector(at)
    return Shape([type], [S32 if type.width < 32 and at.draws.chance(30) else type.element])


@recipe("G_STEP_VECTOR")
def _steps(at: Operands, operation: str) -> Shape:
    type = _machine_vector(at, (32, 8))
    return Shape([type], [str(IntLiteral(type.width, integer(at.draws, type.width - 1) or 1))])


@recipe("G_EXTRACT", "G_INSERT")
def _field(at: Operands, operation: str) -> Shape:
    draws = at.draws
    if draws.chance(30):
        whole = _vector(at)
        part, offset = whole.element, whole.width * draws.below(whole.lanes)
    else:
        whole = draws.pick((S32, S64))
        part = LLT(draws.pick((16, 8, 1, 3, whole.width // 2)))
        offset = draws.between(0, whole.size - part.size)
    if operation == "G_EXTRACT":
        return Shape([part], [whole, str(offset)])
    return Shape([whole], [whole, part, str(offset)])


@recipe("G_EXTRACT_VECTOR_ELT", "G_INSERT_VECTOR_ELT")
def _element(at: Operands, operation: str) -> Shape:
    type = _vector(at)
    target = at.listing.target
    is_narrow = target.arch == "amdgcn" or target.pointer_width(0) == 32
    index = at.up_to(S32 if is_narrow else S64, type.lanes - 1)
    if operation == "G_EXTRACT_VECTOR_ELT":
        return Shape([type.element], [type, index])
    return Shape([type], [type, type.element, index])


@recipe(*(f"G_DUPLANE{width}" for width in (8, 16, 32, 64)))
def _duplicate_lane(at: Operands, operation: str) -> Shape:
    type = _machine_vector(at, (int(operation.removeprefix("G_DUPLANE")),))
    return Shape([type], [type, at.up_to(S64, type.lanes - 1)])


@recipe("G_EXTRACT_SUBVECTOR", "G_INSERT_SUBVECTOR")
def _subvector(at: Operands, operation: str) -> Shape:
    part = _vector(at)
    whole, start = part.with_lanes(2 * part.lanes), str(part.lanes * at.draws.below(2))
    if operation == "G_EXTRACT_SUBVECTOR":
        return Shape([part], [whole, start])
    return Shape([whole], [whole, part, start])


@recipe("G_SHUFFLE_VECTOR")
def _shuffle(at: Operands, operation: str) -> Shape:
    draws, source = at.draws, _vector(at)
    lanes = [
        None if draws.chance(10) else draws.below(2 * source.lanes)
        for _ in range(at.vector_lanes())
    ]
    return Shape([source.with_lanes(len(lanes))], [source, source, str(ShuffleMask(tuple(lanes)))])


@recipe("G_VECTOR_COMPRESS")
def _compress(at: Operands, operation: str) -> Shape:
    type = _vector(at)
    return Shape([type], [type, S1.with_lanes(type.lanes), type])


@recipe(
    *(f"G_VECREDUCE_{name}" for name in ("ADD", "MUL", "AND", "OR", "XOR")),
    *(f"G_VECREDUCE_{name}" for name in ("SMAX", "SMIN", "UMAX", "UMIN")),
    *(f"G_VECREDUCE_F{name}" for name in ("ADD", "MUL", "MAX", "MIN", "MAXIMUM", "MINIMUM")),
    *("G_VECREDUCE_SEQ_FADD", "G_VECREDUCE_SEQ_FMUL"),
)
def _reduction(at: Operands, operation: str) -> Shape:
    lane = at.float_type() if "_F" in operation else at.int_type()
    start: list[LLT | str] = [lane] * ("SEQ" in operation)
    return Shape([lane], [*start, lane.with_lanes(at.vector_lanes())])


@recipe("G_VASHR", "G_VLSHR")
def _shift_lanes(at: Operands, operation: str) -> Shape:
    type = _machine_vector(at, (32, 16, 8))
    amount = at.draws.between(1, type.width)  # an immediate, or in older MIR a register
    operand = str(amount) if at.draws.chance(50) else at.constant(S32, bits=amount)
    return Shape([type], [type, operand])


@recipe("G_UADDLV", "G_SADDLV")
def _long_sum(at: Operands, operation: str) -> Shape:
    source = _machine_vector(at, (16, 8, 32))
    return Shape([S64.with_lanes(2) if source.width == 32 else S32.with_lanes(4)], [source])


@recipe(*(f"llvm.aarch64.neon.{sign}{name}v" for sign in "us" for name in ("min", "max", "addl")))
def _across_lanes(at: Operands, operation: str) -> Shape:
    source = _machine_vector(at, (16, 8, 32))
    return Shape([S64 if "addl" in operation and source.width == 32 else S32], [source])


@recipe("G_UMULL", "G_SMULL")
def _long_product(at: Operands, operation: str) -> Shape:
    source = _machine_vector(at, (16, 8, 32))
    return Shape([source.with_width(2 * source.width)], [source, source])


@recipe("G_FCMEQ", "G_FCMGE", "G_FCMGT")
def _compare_to_mask(at: Operands, operation: str) -> Shape:
    type = at.float_type().with_lanes(at.lanes())
    return Shape([type], [type, type])


@recipe("G_FRAME_INDEX")
def _frame_index(at: Operands, operation: str) -> Shape:
    space = 5 if at.listing.target.arch == "amdgcn" else 0
    return Shape([at.pointer_type(space)], [at.listing.stack_object()])


@recipe("G_GLOBAL_VALUE")
def _global_value(at: Operands, operation: str) -> Shape:
    type = at.pointer_type(1 if at.listing.target.arch == "amdgcn" else 0)
    offset = at.draws.pick(("", "", " + 4", " + 1"))
    return Shape([type], [at.listing.variable(type.address_space) + offset])


def _address(at: Operands) -> tuple[str, str]:
    """A pointer, and the end of its memory operand. Addresses repeat, so loads meet stores."""
    draws, is_stack = at.draws, at.draws.chance(40)
    frame = _frame_index(at, "") if is_stack else None
    type = frame.results[0] if frame else at.pointer_type()
    if frame:
        base = at.define(type, f"G_FRAME_INDEX {frame.operands[0]}")
    else:
        base = at.listing.define(type, f"G_INTTOPTR {at.constant(LLT(type.width), bits=4096)}")
    if draws.chance(50):
        offset = at.constant(LLT(type.width), bits=draws.pick((4, 8, 2, 1)))
        base = at.listing.define(type, f"G_PTR_ADD {base}, {offset}")
    return base, ", align 1" + f", addrspace {type.address_space}" * bool(type.address_space)


def _stored_type(at: Operands) -> LLT:
    type = at.any_type()
    return (type if type.width % 8 == 0 else S32).with_lanes(at.lanes())


@recipe(
    "G_LOAD",
    "G_ZEXTLOAD",
    "G_SEXTLOAD",
    "G_INDEXED_LOAD",
    "G_INDEXED_ZEXTLOAD",
    "G_INDEXED_SEXTLOAD",
)
def _load(at: Operands, operation: str) -> Shape:
    draws, (pointer, place) = at.draws, _address(at)
    type = loaded = _stored_type(at)
    if "EXT" in operation or draws.chance(10):
        type, loaded = draws.pick((S32, S64)), LLT(draws.pick((8, 16)))
    start, stop = (integer(draws, loaded.width) for _ in range(2))
    if draws.chance(30) and start != stop:
        bounds = f"{IntLiteral(loaded.width, start)}, {IntLiteral(loaded.width, stop)}"
        place = place.replace("align 1", f"align 1, !range {at.listing.metadata(bounds)}")
    memory = f":: (load ({loaded}){place})"
    if "INDEXED" not in operation:
        return Shape([type], [pointer], memory)
    pointer_type = at.types[pointer]
    offset = at.up_to(LLT(pointer_type.width), 15)
    return Shape([type, pointer_type], [pointer, offset, str(draws.below(2))], memory)


@recipe("G_STORE", "G_INDEXED_STORE")
def _store(at: Operands, operation: str) -> Shape:
    type = _stored_type(at)
    value, (pointer, place) = at.value(type), _address(at)
    memory, pointer_type = f":: (store ({type}){place})", at.types[pointer]
    if operation == "G_STORE":
        return Shape([], [value, pointer], memory)
    offset = at.up_to(LLT(pointer_type.width), 15)
    return Shape([pointer_type], [value, pointer, offset, str(at.draws.below(2))], memory)


@recipe(
    *(
        f"G_AMDGPU_{unit}BUFFER_LOAD_{sign}{size}"
        for unit in ("", "S_")
        for sign in "US"
        for size in ("BYTE", "SHORT")
    )
)
def _buffer_load(at: Operands, operation: str) -> Shape:
    resource, offset = at.constant(S32.with_lanes(4), bits=0), at.constant(S32, bits=4096)
    offsets = [offset, "0"] if "_S_" in operation else [offset, offset, offset, "0", "0", "0"]
    loaded = "s8" if operation.endswith("BYTE") else "s16"
    return Shape([S32], [resource, *offsets], f":: (load ({loaded}), addrspace 8)")
