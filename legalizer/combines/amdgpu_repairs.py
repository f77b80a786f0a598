"""Other ways to write what llc selects poorly for AMDGPU. These need no facts."""

from __future__ import annotations

from fractions import Fraction

from legalizer.combiner.match import Combine, Match
from legalizer.combines.amdgpu import is_scaled_by_llc
from legalizer.combines.scalar_unit import vector_values
from legalizer.lowerings.formulas import Formulas, power_of_two
from mir import FLOAT, S1, S16, S32, S64, Constant, FPClass, Instruction, Op
from mir.internal import rewriting

_INLINE_INTEGERS = 64  # up to here an operand needs no register


def _is_scalar(site: Match, register: str) -> bool:
    return register not in site.once_a_round(vector_values)


@Combine.on(Op("G_FLOG2", "x"))
def scaled_logarithm(site: Match, x: str) -> str | None:
    if not is_scaled_by_llc(site):
        return None
    real, x = Formulas(site, S32, is_float=True), site.fixed(x)
    scaled = real("G_FMUL", x, power_of_two(126))
    is_tiny = real.compare("olt", scaled, 1)
    log = real("llvm.amdgcn.log", real.select(is_tiny, scaled, x))
    return real.select(is_tiny, real("G_FADD", log, -126), log)


@Combine.on(Op("G_FEXP2", "x"))
def scaled_exponential(site: Match, x: str) -> str | None:
    if not is_scaled_by_llc(site):
        return None
    real, x = Formulas(site, S32, is_float=True), site.fixed(x)
    raised = real("G_FADD", x, 126)
    is_tiny = real.compare("olt", raised, 0)
    power = real("llvm.amdgcn.exp2", real.select(is_tiny, raised, x))
    return real.select(is_tiny, real("G_FMUL", power, power_of_two(-126)), power)


@Combine.on(Op("llvm.amdgcn.rcp", Constant("bits")))
def reciprocal_of_a_constant(site: Match, bits: int) -> str | None:
    """The nearest float is among the results that the instruction may give."""
    power = (bits >> 23 & 0xFF) - FLOAT.bias
    if site.type != S32 or not -125 < power < 125:
        return None
    value = Fraction(bits & FLOAT.fraction_mask | 1 << 23) * power_of_two(power - 23)
    return site.builder.fconstant(S32, -1 / value if bits & FLOAT.sign_bit else 1 / value)


@Combine.on(Op("G_SHL", Op("G_ZEXT", "test", one_use=True), Constant("places")))
def select_of_a_power_of_two(site: Match, test: str, places: int) -> str | None:
    """As a float, since llc would turn a select of the integer into this shift again."""
    if site.type_of(test) != S1 or site.type not in (S16, S32) or not 0 < places < site.type.width:
        return None
    if 1 << places > _INLINE_INTEGERS and not _is_scalar(site, test):
        return None
    arms = (site.builder.fconstant(site.type, bits=bits) for bits in (1 << places, 0))
    return site.build("G_SELECT", site.type, test, *arms)


@Combine.on(Op("G_FCOPYSIGN", "x", "sign"))
def sign_by_bit_insertion(site: Match, x: str, sign: str) -> str | None:
    """In the shape that llc selects as one `v_bfi`."""
    if (
        site.type not in (S32, S64)
        or site.type_of(sign) != site.type
        or _is_scalar(site, site.instruction.defs[0])
    ):
        return None
    if rewriting.constant_bits(site.function, x) is not None:
        return None
    word = Formulas(site, S32, is_float=False)
    *low, high = _words(site, x)
    signed = _words(site, site.fixed(sign))[-1]
    high = word("G_XOR", word("G_AND", word("G_XOR", high, signed), 0x7FFFFFFF), signed)
    return site.build("G_MERGE_VALUES", S64, *low, high) if low else high


def _words(site: Match, value: str) -> tuple[str, ...]:
    if site.type_of(value).size == 32:
        return (value,)
    return site.builder.insert("G_UNMERGE_VALUES", [S32, S32], [value]).defs


_CLASSES_BY_RELATION = {
    "oeq": FPClass.PINF,
    "oge": FPClass.PINF,
    "ueq": FPClass.PINF | FPClass.NAN,
    "uge": FPClass.PINF | FPClass.NAN,
}
_OPPOSITES = {"une": "oeq", "ult": "oge", "one": "ueq", "olt": "uge"}


@Combine.on(Op("G_FCMP", "x", Constant(0x7FF << 52)))
def infinity_by_class(site: Match, x: str) -> str | None:
    """A double takes two moves, and a mask of classes one."""
    relation = site.predicate()
    classes = _CLASSES_BY_RELATION.get(_OPPOSITES.get(relation, relation))
    if site.type_of(x) != S64 or classes is None:
        return None
    source = site.function.definition(x)
    if source and source.opcode == "G_FABS":
        x, classes = source.uses[0], classes | FPClass.NINF
    return site.build(
        "G_IS_FPCLASS",
        site.type,
        x,
        int(FPClass.ALL & ~classes if relation in _OPPOSITES else classes),
    )


@Combine.on(Op("G_PTR_ADD", "base", "offset"))
def address_with_carry(site: Match, base: str, offset: str) -> str | None:
    """llc copies both words of a scalar base to vector registers, though a sum can read the low."""
    if site.type.is_vector or site.type.width != 64 or site.type_of(offset) != S64:
        return None
    if not _is_scalar(site, base) or _is_scalar(site, offset) or site.target.generation >= 99:
        return None
    if site.function.definitions[offset].opcode == "G_ZEXT":  # an access can add that itself
        return None
    (base_low, base_high), (low, high) = (
        _words(site, site.build("G_PTRTOINT", S64, base)),
        _words(site, offset),
    )
    low, carry = site.builder.insert("G_UADDO", [S32, S1], [base_low, low]).defs
    high, _ = site.builder.insert("G_UADDE", [S32, S1], [base_high, high, carry]).defs
    return site.build("G_INTTOPTR", site.type, site.build("G_MERGE_VALUES", S64, low, high))


@Combine.on(Op("G_PTR_ADD", "base", Op("G_SHL G_ADD", name="offset", one_use=True)))
def short_address_as_a_sum(site: Match, base: str, offset: Instruction) -> str | None:
    """llc joins a shift or a sum with a sum, but not with the sum of a pointer."""
    if site.type.is_vector or site.type.address_space != 3 or _is_scalar(site, offset.defs[0]):
        return None
    if (
        offset.opcode == "G_ADD"
        and rewriting.constant_bits(site.function, offset.uses[1]) is not None
    ):
        return None
    total = site.build("G_ADD", S32, offset.defs[0], site.build("G_PTRTOINT", S32, base))
    return site.build("G_INTTOPTR", site.type, total)


@Combine.on(Op("G_ADD", Op("G_ADD", "a", "x", one_use=True), "b"))
def scalar_terms_first(site: Match, a: str, x: str, b: str) -> str | None:
    """A vector instruction can read only one scalar register."""
    if site.type != S32 or _is_scalar(site, x) or not (_is_scalar(site, a) and _is_scalar(site, b)):
        return None
    if any(rewriting.constant_bits(site.function, each) is not None for each in (a, b)):
        return None
    return site.build("G_ADD", S32, x, site.build("G_ADD", S32, a, b))


@Combine.on(
    Op("G_ADD", "x", Op("G_SEXT G_ZEXT", "test", name="extension", one_use=True)),
    Op("G_SUB", "x", Op("G_SEXT G_ZEXT", "test", name="extension", one_use=True)),
)
def condition_as_a_carry(site: Match, x: str, test: str, extension: Instruction) -> str | None:
    if site.type != S32 or site.type_of(test) != S1 or _is_scalar(site, test):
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
    users = rewriting.readers(site.function, result)
    if not all(
        each.opcode in ("G_SELECT", "G_AND", "G_OR") and not _is_scalar(site, each.defs[0])
        for each in users
    ):
        return None
    if rewriting.constant_bits(site.function, y) != 0:
        x = site.build("G_XOR", S32, x, y)
    classes = FPClass.PZERO if relation == "eq" else FPClass.ALL & ~FPClass.PZERO
    return site.build("G_IS_FPCLASS", S1, x, int(classes))


@Combine.on(Op("G_MUL", "x", "y"))
def signed_product_of_words(site: Match, x: str, y: str) -> str | None:
    if site.type != S64 or not all(site.fact(each).sign_bits > 32 for each in (x, y)):
        return None
    if not any(site.fact(each).umax >> 32 for each in (x, y)):
        return None
    x, y = (site.build("G_TRUNC", S32, site.fixed(each)) for each in (x, y))
    words = (site.build(opcode, S32, x, y) for opcode in ("G_MUL", "G_SMULH"))
    return site.build("G_MERGE_VALUES", S64, *words)


REPAIRS = (
    scaled_logarithm,
    scaled_exponential,
    select_of_a_power_of_two,
    sign_by_bit_insertion,
    infinity_by_class,
    address_with_carry,
    short_address_as_a_sum,
    scalar_terms_first,
    condition_as_a_carry,
    scalar_test_in_the_vector_unit,
    signed_product_of_words,
)
