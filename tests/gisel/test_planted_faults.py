"""The checks can fail: each of these wrong rules and lowerings is caught on random functions."""

import pytest

import analysis
import mir
from analysis import Fact, KnownBits
from gisel import testing
from mir import FPClass

GFX900 = [mir.Target("amdgcn-amd-amdhsa", "gfx900")]
SEEDS = range(600)


def positive(fact):
    return fact.meet(KnownBits(fact.width, zero=fact.bits.sign_bit))


def without(classes, when=lambda op, *operands: True):
    """The shipped rule's claim, less some classes."""
    return lambda right, op, *operands: right.without(classes) if when(op, *operands) else right


def no_nans(op, *operands):
    return all(operand.never_nan for operand in operands)


def one_never_nan(op, x, y):
    return x.never_nan or y.never_nan


def never(classes):
    return lambda op, x, *others: not x.may_be(classes)


# The operation, and a claim made from the shipped rule's result, the context and the operands.
WRONG_RULES = {
    "one never-sNaN operand is enough": (
        "G_FMINNUM",
        without(FPClass.SNAN, lambda op, x, y: x.never_snan or y.never_snan),
    ),
    "fneg quiets": ("G_FNEG", without(FPClass.SNAN)),
    "sqrt has a clear sign bit": ("G_FSQRT", lambda right, op, x: positive(right)),
    "sqrt is never -0": ("G_FSQRT", without(FPClass.NZERO)),
    "the NaN that exp makes is positive": ("G_FEXP", lambda right, op, x: positive(right)),
    "a sum of numbers is a number": ("G_FADD", without(FPClass.NAN, no_nans)),
    "a product of numbers is a number": ("G_FMUL", without(FPClass.NAN, no_nans)),
    "arithmetic quiets in every mode": ("G_FMUL", without(FPClass.SNAN)),
    "an _IEEE min with one number is a number": (
        "G_FMINNUM_IEEE",
        without(FPClass.NAN, one_never_nan),
    ),
    "minimum drops a NaN": ("G_FMINIMUM", without(FPClass.NAN, one_never_nan)),
    "canonicalize never flushes": ("G_FCANONICALIZE", without(FPClass.ZERO, never(FPClass.ZERO))),
    "narrowing never overflows": ("G_FPTRUNC", without(FPClass.INF, never(FPClass.INF))),
    "an integer is finite as a half": ("G_UITOFP", without(FPClass.INF)),
    "only -0 rounds up to -0": ("G_FCEIL", without(FPClass.NZERO, never(FPClass.NZERO))),
    "fract of a number is a number": ("llvm.amdgcn.fract", without(FPClass.NAN, no_nans)),
    "legacy min quiets": ("G_AMDGPU_FMIN_LEGACY", without(FPClass.SNAN)),
    "a value equals itself": (
        "G_FCMP",
        lambda right, op, x, y: (
            op.boolean(True, is_float=True)
            if op.same(0, 1) and op.immediates[0].name == "oeq"
            else right
        ),
    ),
    "a sum has no carries": ("G_ADD", lambda right, op, x, y: Fact.of(x.bits ^ y.bits)),
    "a sum keeps its sign bits": (
        "G_ADD",
        lambda right, op, x, y: op.result(right.bits, sign_bits=min(x.sign_bits, y.sign_bits)),
    ),
    "abs is never negative": ("G_ABS", lambda right, op, x: positive(right)),
    "anyext fills with zeros": ("G_ANYEXT", lambda right, op, x: Fact.of(x.bits.zext(op.width))),
    "ffbh is a small count": ("G_AMDGPU_FFBH_U32", lambda right, op, x: Fact.between(32, 0, 32)),
    "facts cross a freeze": ("G_FREEZE", lambda right, op, x: x.with_taints(False, False)),
    "a select is its first arm": ("G_SELECT", lambda right, op, condition, x, y: x),
}


def first_failure(check, operations, **options):
    for seed in SEEDS:
        function = testing.seeded_function(seed, operations, GFX900, **options)
        if found := check(function, runs=8, seed=seed).counterexample:
            return function, seed, found
    pytest.fail("the fault was not caught")


def planted(operation, claim):
    shipped = analysis.RULES[operation]

    def wrong(op, *operands):
        with analysis.override(operation, shipped.transfer):
            right = analysis.transfer(op, *operands)[0].common
        facts = [x if isinstance(x, Fact) else x.common for x in operands]
        return right if any(x.is_bottom for x in facts) else claim(right, op, *facts)

    return analysis.override(operation, wrong)


@pytest.mark.parametrize("fault", WRONG_RULES)
def test_wrong_rule_is_caught(fault):
    operation, claim = WRONG_RULES[fault]
    with planted(operation, claim):
        function, seed, _ = first_failure(
            testing.check_sound, [operation], size=3, vectors=False, control_flow=False
        )
    with planted(operation, lambda right, *_: right):  # so it was the fault that was caught
        assert not testing.check_sound(function, runs=8, seed=seed).counterexample


def test_a_phi_that_forgets_its_back_edge_is_caught():
    with analysis.override("G_PHI", lambda op, first, *later: first):
        _, _, found = first_failure(testing.check_sound, ["G_ADD"])
    assert found.function.definition(found.name).is_phi


def lowering(operation):
    """Makes a lowering of functions out of one that returns an instruction's replacement."""

    def decorate(replace):
        def lower(function):
            builder = mir.Builder(function)
            for each in [i for i in function.instructions() if i.operation == operation]:
                type = function.types[each.defs[0]]
                result = replace(builder.before(each), type, *each.uses)
                builder.replace_uses(each.defs[0], result)
                builder.erase(each)

        lower.operation = operation
        return lower

    return decorate


def quieted(builder, type, register):
    return builder.build("G_FCANONICALIZE", type, register)


@lowering("G_FMINNUM")
def right_minnum(builder, type, x, y):
    quiet = quieted(builder, type, x), quieted(builder, type, y)
    return builder.build("G_FMINNUM_IEEE", type, *quiet)


@lowering("G_FMINNUM")
def dropped_canonicalize(builder, type, x, y):
    return builder.build("G_FMINNUM_IEEE", type, quieted(builder, type, x), y)


@lowering("G_FMINNUM")
def canonicalize_hoisted_into_a_stored_value(builder, type, x, y):
    result = builder.build("G_FMINNUM_IEEE", type, *(quieted(builder, type, v) for v in (x, y)))
    function = builder.function
    for store in [user for user in function.users(x) if user.opcode == "G_STORE"]:
        builder.replace_uses(x, quieted(builder.before(store), type, x), [store])
    return result


@lowering("G_FMINIMUM")
def minimum_as_minnum(builder, type, x, y):
    return builder.build("G_FMINNUM", type, x, y)


@lowering("G_FMAXNUM")
def maxnum_as_a_bare_compare(builder, type, x, y):
    greater = builder.build("G_FCMP", mir.S1, mir.Predicate("ogt", True), x, y)
    return builder.build("G_SELECT", type, greater, x, y)


@lowering("G_FREM")
def frem_by_the_short_formula(builder, type, x, y):
    whole = builder.build("G_INTRINSIC_TRUNC", type, builder.build("G_FDIV", type, x, y))
    return builder.build("G_FMA", type, builder.build("G_FNEG", type, whole), y, x)


@lowering("G_FNEG")
def fneg_as_a_subtraction(builder, type, x):
    return builder.build("G_FSUB", type, builder.fconstant(type, 0), x)


@lowering("G_FREEZE")
def dropped_freeze(builder, type, x):
    return x


def refines_after(lower):
    def check(function, **options):
        lowered = function.copy()
        # With the IEEE bit off nothing quiets, and these lowerings are not meant for that.
        if function.mode.ieee:
            lower(lowered)
        return testing.check_refines(function, lowered, **options)

    return check


@pytest.mark.parametrize(
    "lower",
    [
        pytest.param(globals()[name], id=name)
        for name in (
            "dropped_canonicalize",
            "canonicalize_hoisted_into_a_stored_value",
            "minimum_as_minnum",
            "maxnum_as_a_bare_compare",
            "frem_by_the_short_formula",
            "fneg_as_a_subtraction",
            "dropped_freeze",
        )
    ],
)
def test_wrong_lowering_is_caught(lower):
    stores = lower is canonicalize_hoisted_into_a_stored_value
    operations = [lower.operation] + ["G_STORE"] * stores
    _, _, found = first_failure(refines_after(lower), operations, size=3, vectors=False)
    assert found.name.startswith("mem") or not stores


def test_the_right_lowering_is_not_reported():
    conclusive = 0
    for seed in range(60):
        function = testing.seeded_function(seed, ["G_FMINNUM", "G_STORE", "G_FADD"], GFX900, size=3)
        outcome = refines_after(right_minnum)(function, runs=6, seed=seed)
        assert not outcome.counterexample, seed
        conclusive += outcome.conclusive
    assert conclusive > 300
