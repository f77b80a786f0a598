"""Other ways to write what llc selects poorly for AMDGPU. These need no facts."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction

from legalizer.combiner.match import Combine, Match
from legalizer.combines.amdgpu import is_scaled_by_llc, power_of
from legalizer.llc.divergence import divergent_registers
from legalizer.llc.divergent_phis import masks_of_lanes
from legalizer.llc.units import Unit, forecast_units
from legalizer.lowerings.formulas import Formulas, power_of_two
from mir import (
    DOUBLE,
    FLOAT,
    S1,
    S16,
    S32,
    S64,
    Block,
    Constant,
    FPClass,
    Function,
    Instruction,
    Op,
)
from mir.internal import rewriting

_INLINE_INTEGERS = 64  # up to here an operand needs no register
_SUMS_THAT_SHARE_COPIES = 4  # beyond that, llc's two copies for all beat our one for each
_ADD_64_BITS = ("gfx942", "gfx950", "gfx9-4-generic", "gfx1250", "gfx1251")  # in one instruction
_SCALE = 126  # makes the least normal float 1, and 1 and 0 need no register either


def _is_scalar(site: Match, register: str) -> bool:
    """Whether llc will compute it once for all lanes. Only the code's length depends on this."""
    return _unit(site, register) is Unit.SCALAR and _is_uniform(site, register)


def _unit(site: Match, register: str) -> Unit | None:
    return site.once_a_round(forecast_units).get(register)


def _is_uniform(site: Match, register: str) -> bool:
    return register not in site.once_a_round(divergent_registers)


def _is_constant(site: Match, register: str) -> bool:
    return rewriting.constant_bits(site.function, register) is not None


# Floats


@Combine.on(Op("G_FLOG2", "x"))
def scaled_logarithm(site: Match, x: str) -> str | None:
    """Six instructions, where llc takes nine."""
    if not is_scaled_by_llc(site):
        return None
    real, x = Formulas(site, S32, is_float=True), site.fixed(x)
    scaled = real("G_FMUL", x, power_of_two(_SCALE))
    is_tiny = real.compare("olt", scaled, 1)
    log = real("llvm.amdgcn.log", real.select(is_tiny, scaled, x))
    return real.select(is_tiny, real("G_FADD", log, -_SCALE), log)


@Combine.on(Op("G_FEXP2", "x"))
def scaled_exponential(site: Match, x: str) -> str | None:
    """Likewise. The sum is exact wherever it is used and the result is not zero."""
    if not is_scaled_by_llc(site):
        return None
    real, x = Formulas(site, S32, is_float=True), site.fixed(x)
    raised = real("G_FADD", x, _SCALE)
    is_tiny = real.compare("olt", raised, 0)
    power = real("llvm.amdgcn.exp2", real.select(is_tiny, raised, x))
    return real.select(is_tiny, real("G_FMUL", power, power_of_two(-_SCALE)), power)


@Combine.on(Op("llvm.amdgcn.rcp", Constant("bits")))
def reciprocal_of_a_constant(site: Match, bits: int) -> str | None:
    """The nearest float is among the results that the instruction may give."""
    if site.type != S32 or abs(power_of(bits)) >= _SCALE:
        return None
    fraction = 1 + Fraction(bits & FLOAT.fraction_mask, 1 << FLOAT.fraction_bits)
    inverse = power_of_two(-power_of(bits)) / fraction
    return site.builder.fconstant(S32, -inverse if bits & FLOAT.sign_bit else inverse)


@Combine.on(Op("G_FCOPYSIGN", "x", "sign"))
def sign_by_bit_insertion(site: Match, x: str, sign: str) -> str | None:
    """In the shape that llc selects as one `v_bfi`."""
    if site.type not in (S32, S64) or site.type_of(sign) != site.type:
        return None
    if _is_constant(site, x) or _is_uniform(site, site.instruction.defs[0]):
        return None
    word = Formulas(site, S32, is_float=False)
    *low, high = _words(site, x)
    signed = _words(site, site.fixed(sign))[-1]
    high = word("G_XOR", word("G_AND", word("G_XOR", high, signed), FLOAT.sign_bit - 1), signed)
    return site.build("G_MERGE_VALUES", S64, *low, high) if low else high


def _words(site: Match, value: str) -> Sequence[str]:
    if site.type_of(value).size == 32:
        return [value]
    return site.builder.insert("G_UNMERGE_VALUES", [S32, S32], [value]).defs


_BELOW_INFINITY = FPClass.FINITE | FPClass.NINF
_CLASSES_BY_RELATION_TO_INFINITY = {
    **dict.fromkeys(("oeq", "oge"), FPClass.PINF),
    **dict.fromkeys(("ueq", "uge"), FPClass.PINF | FPClass.NAN),
    **dict.fromkeys(("one", "olt"), _BELOW_INFINITY),
    **dict.fromkeys(("une", "ult"), _BELOW_INFINITY | FPClass.NAN),
}


@Combine.on(Op("G_FCMP", "x", Constant(DOUBLE.infinity)))
def infinity_by_class(site: Match, x: str) -> str | None:
    """A double takes two moves, and a mask of classes one."""
    classes = _CLASSES_BY_RELATION_TO_INFINITY.get(site.predicate())
    if site.type_of(x) != S64 or classes is None:
        return None
    source = site.function.definitions[x]
    if source.opcode == "G_FABS" and rewriting.is_matchable(source):
        x, classes = source.uses[0], classes ^ FPClass.NINF
    return site.build("G_IS_FPCLASS", site.type, x, int(classes))


# Conditions


@Combine.on(Op("G_SHL", Op("G_ZEXT", "test", one_use=True), Constant("places")))
def select_of_a_power_of_two(site: Match, test: str, places: int) -> str | None:
    """As a float, since llc would turn a select of the integer into this shift again."""
    if site.type_of(test) != S1 or site.type not in (S16, S32) or not 0 < places < site.type.width:
        return None
    if 1 << places > _INLINE_INTEGERS and not _is_scalar(site, test):
        return None
    arms = (site.builder.fconstant(site.type, bits=bits) for bits in (1 << places, 0))
    return site.build("G_SELECT", site.type, test, *arms)


@Combine.on(Op("G_ADD G_SUB", "x", Op("G_SEXT G_ZEXT", "test", name="extension", one_use=True)))
def condition_as_a_carry(site: Match, x: str, test: str, extension: Instruction) -> str | None:
    if site.type != S32 or site.type_of(test) != S1 or _is_uniform(site, test):
        return None
    adds_one = (site.operation == "G_ADD") == (extension.opcode == "G_ZEXT")
    opcode = "G_UADDE" if adds_one else "G_USUBE"
    return site.builder.insert(opcode, [S32, S1], [x, site.constant(0), test]).defs[0]


@Combine.on(Op("G_ICMP", "x", "y"))
def scalar_test_in_the_vector_unit(site: Match, x: str, y: str) -> str | None:
    """llc takes three instructions to make a mask of lanes from the scalar unit's condition."""
    (result,), relation = site.instruction.defs, site.predicate()
    if relation not in ("eq", "ne") or site.type_of(x) != S32 or not _is_scalar(site, result):
        return None
    for user in rewriting.readers(site.function, result):
        if user.opcode not in ("G_SELECT", "G_AND", "G_OR") or _is_uniform(site, user.defs[0]):
            return None
    if rewriting.constant_bits(site.function, y) != 0:
        x = site.build("G_XOR", S32, x, y)
    classes = FPClass.PZERO if relation == "eq" else FPClass.ALL & ~FPClass.PZERO
    return site.build("G_IS_FPCLASS", site.type, x, int(classes))


# Sums


def _readers_by_block(function: Function) -> Callable[[str], Counter[Block]]:
    return functools.cache(lambda r: Counter(each.block for each in rewriting.readers(function, r)))


@Combine.on(Op("G_PTR_ADD", "base", "offset"))
def address_with_carry(site: Match, base: str, offset: str) -> str | None:
    """llc copies both words of a scalar term to vector registers, though a sum can read the low."""
    if site.type.size != 64 or site.type_of(offset) != S64 or _is_constant(site, offset):
        return None
    if site.target.cpu in _ADD_64_BITS or _is_scalar(site, base) == _is_scalar(site, offset):
        return None
    if _is_scalar(site, base) and site.function.definitions[offset].opcode == "G_ZEXT":
        return None  # an access can add that itself
    scalar = base if _is_scalar(site, base) else offset
    readers = site.once_a_round(_readers_by_block)(scalar)
    if readers[site.instruction.block] > _SUMS_THAT_SHARE_COPIES:
        return None
    address = site.build("G_PTRTOINT", S64, base)
    lows, highs = zip(_words(site, address), _words(site, offset), strict=True)
    low, carry = site.builder.insert("G_UADDO", [S32, S1], lows).defs
    high, _ = site.builder.insert("G_UADDE", [S32, S1], [*highs, carry]).defs
    return site.build("G_INTTOPTR", site.type, site.build("G_MERGE_VALUES", S64, low, high))


@Combine.on(Op("G_PTR_ADD", "base", Op("G_SHL G_ADD", name="offset", one_use=True)))
def short_address_as_a_sum(site: Match, base: str, offset: Instruction) -> str | None:
    """In local memory. llc joins a shift or a sum with a sum, but not with the sum of a pointer."""
    if site.type.is_vector or site.type.address_space != 3 or _is_uniform(site, offset.defs[0]):
        return None
    if offset.opcode == "G_ADD" and _is_constant(site, offset.uses[1]):
        return None  # an access can add that itself
    total = site.build("G_ADD", S32, offset.defs[0], site.build("G_PTRTOINT", S32, base))
    return site.build("G_INTTOPTR", site.type, total)


@Combine.on(Op("G_ADD", Op("G_ADD", "a", "x", one_use=True), "b"))
def scalar_terms_first(site: Match, a: str, x: str, b: str) -> str | None:
    """Before gfx10 a vector instruction can read only one scalar register."""
    if site.type != S32 or (site.target.generation or 0) >= 10 or _is_uniform(site, x):
        return None
    if not all(_is_scalar(site, each) and not _is_constant(site, each) for each in (a, b)):
        return None
    return site.build("G_ADD", S32, x, site.build("G_ADD", S32, a, b))


@Combine.on(Op("G_PHI"))
def constants_in_vector_registers(site: Match) -> None:
    """llc would load each into a scalar register first, and copy it only on the way to the phi."""
    phi, function, builder = site.instruction, site.function, site.builder
    if site.type != S32 or phi.defs[0] in site.once_a_round(masks_of_lanes):
        return
    if _is_uniform(site, phi.defs[0]) and _unit(site, phi.defs[0]) is not Unit.VECTOR:
        return
    moved = {}  # by the number of the block
    for value, number in phi.incoming:
        if _is_constant(site, value) and function.bank(value) == "_":
            source, new = function.definitions[value], builder.new_register(S32, "vgpr")
            builder.at_end(function.block(number))
            moved[number] = builder.build(source.opcode, new, *source.immediates)
    if moved:
        site.afterwards(
            lambda: rewriting.set_incoming(
                builder, phi, [(moved.get(n, v), n) for v, n in phi.incoming]
            )
        )


REPAIRS = (
    scaled_logarithm,
    scaled_exponential,
    sign_by_bit_insertion,
    infinity_by_class,
    select_of_a_power_of_two,
    condition_as_a_carry,
    scalar_test_in_the_vector_unit,
    address_with_carry,
    short_address_as_a_sum,
    scalar_terms_first,
    constants_in_vector_registers,
)
