"""What single operations give, under every choice."""

import itertools

import pytest

import analysis
import mir
from analysis.idioms.calls import LIBRARY_CALL
from analysis.idioms.declared import DECLARED_LOAD
from mir import FLOAT, HALF, FPClass, softfloat
from mir.interpreter import Operation, RandomChooser, UndefinedBehaviour, can_run
from mir.opcodes import SIGNATURES
from tests.support import function_of

ONE, TWO, INF, SIGN = 0x3F800000, 0x40000000, 0x7F800000, 0x80000000
QNAN, SNAN, MINUS_ONE = 0x7FC00000, 0x7F800001, 0xFFFFFFFF
FLUSHING = mir.FPMode(float_denormals=mir.DenormalMode.parse("preserve-sign"))
IEEE_OFF = mir.FPMode(ieee=False, dx10_clamp=False)


def operation(text, types="s32", env=None, cpu="gfx900"):
    """`text` names its operands %a, %b and %c. `types` has theirs, and last the result's."""
    *operands, result = types.split(",")
    names = [name for name in ("%a", "%b", "%c") if name in text]
    pairs = zip(names, itertools.chain(operands, itertools.repeat(result)), strict=False)
    lines = [f"{name}:_({type}) = G_IMPLICIT_DEF" for name, type in pairs]
    if text.startswith("llvm."):
        text = "G_INTRINSIC intrinsic(@{}), {}".format(*text.split(" ", 1))
    function = function_of("\n".join([*lines, f"%r:_({result}) = {text}"]), cpu=cpu)
    return Operation.of(function, function.definition("%r"), env)


def outcomes(text, *operands, **options):
    return {result for (result,) in operation(text, **options).outcomes(*operands)}


def classes(text, *operands, **options):
    found = outcomes(text, *operands, **options)
    return " ".join(sorted({FLOAT.classify(bits).names[0] for bits in found}))


def test_every_operation_with_a_rule_or_a_signature_can_run():
    unrunnable = [name for name in (*analysis.RULES, *SIGNATURES) if not can_run(name)]
    assert set(unrunnable) == {LIBRARY_CALL, DECLARED_LOAD}  # no opcodes: they apply other rules


@pytest.mark.parametrize(
    ("text", "types", "operands", "expected"),
    [
        ("nuw G_ADD %a, %b", "s8", (200, 56), None),
        ("nsw G_ADD %a, %b", "s8", (200, 56), 0),
        ("nsw G_SHL %a, %b", "s8", (64, 1), None),
        ("G_LSHR %a, %b", "s8", (1, 8), None),
        ("exact G_UDIV %a, %b", "s8", (7, 2), None),
        ("disjoint G_OR %a, %b", "s8", (3, 1), None),
        ("nneg G_ZEXT %a", "s8,s16", (128,), None),
        ("samesign G_ICMP intpred(ult), %a, %b", "s8,s8,s1", (1, 128), None),
        ("G_CTTZ_ZERO_UNDEF %a", "s8", (0,), None),
        ("G_ASSERT_SEXT %a, 4", "s8", (0x08,), None),
        ("G_ASSERT_ZEXT %a, 4", "s8", (0x0F,), 0x0F),
        ("G_MUL %a, %b", "s200", (1 << 199 | 1, 3), 1 << 199 | 3),
        ("G_SSHLSAT %a, %b", "s8", (0xC0, 2), 0x80),
        ("G_SBFX %a, %b, %c", "s8", (0b00110000, 4, 2), 0xFF),
        ("G_UBFX %a, %b, %c", "s8", (0b00110000, 4, 0), None),
        ("G_SAVGCEIL %a, %b", "s8", (0xFF, 0xFC), 0xFE),
        ("G_TRUNC_SSAT_U %a", "s16,s8", (0x8000,), 0),
        ("G_SMULFIXSAT %a, %b, 4", "s8", (0x40, 0x40), 0x7F),
        ("G_SELECT %a, %b, %c", "s1,s8", (1, 5, None), 5),
        ("G_ADD %a, %b", "<2 x s8>", ((1, None), (2, 3)), (3, None)),
        ("G_BITCAST %a", "<4 x s8>,<2 x s16>", ((1, 2, None, 4),), (0x0201, None)),
        ("G_EXTRACT_VECTOR_ELT %a, %b", "<2 x s8>,s8", ((1, 2), 2), None),
        ("G_INSERT %a, %b, 4", "s16,s8,s16", (0xFFFF, 0), 0xF00F),
        (
            "G_VECTOR_COMPRESS %a, %b, %c",
            "<2 x s8>,<2 x s1>,<2 x s8>",
            ((1, 2), (0, 1), (8, 9)),
            (2, 9),
        ),
        ("G_FPTOUI %a", "s32", (SIGN | ONE,), None),
        ("nnan G_FMINNUM %a, %b", "s32", (QNAN, ONE), None),
        ("ninf G_FADD %a, %b", "s32", (INF - 1, INF - 1), None),
        ("nnan G_SELECT %a, %b, %c", "s1,s32", (1, QNAN, ONE), None),
        ("G_FNEG %a", "s32", (SNAN,), SIGN | SNAN),
        ("G_FMINNUM %a, %b", "s32", (SNAN, ONE), ONE),
        ("G_FMINNUM_IEEE %a, %b", "s32", (0, SIGN), SIGN),
        ("G_FMAXIMUMNUM %a, %b", "s32", (SNAN, ONE), ONE),
        ("G_FREM %a, %b", "s32", (SIGN | TWO, ONE), SIGN),
        ("G_FPOWI %a, %b", "s32", (TWO, 0), ONE),
        ("G_INTRINSIC_FPTRUNC_ROUND %a, 2", "s32,s16", (1,), 1),
        ("G_AMDGPU_FMIN_LEGACY %a, %b", "s32", (ONE, SNAN), SNAN),
        ("G_AMDGPU_FMED3 %a, %b, %c", "s32", (SNAN, ONE, TWO), TWO),
        ("G_AMDGPU_FMED3 %a, %b, %c", "s32", (QNAN, ONE, TWO), ONE),
        ("G_AMDGPU_CLAMP %a", "s32", (SNAN,), 0),
        ("G_AMDGPU_CVT_F32_UBYTE2 %a", "s32", (0x00020000,), TWO),
        ("G_AMDGPU_FFBH_U32 %a", "s32", (0,), MINUS_ONE),
        ("G_AMDGPU_SMED3 %a, %b, %c", "s32", (MINUS_ONE, 5, 0), 0),
        ("llvm.amdgcn.ubfe %a, %b, %c", "s32", (MINUS_ONE, 0, 128), 0),
        ("llvm.amdgcn.sbfe %a, %b, %c", "s32", (SIGN, 28, 8), 0xFFFFFFF8),
        ("llvm.amdgcn.rcp %a", "s32", (SIGN | 1,), SIGN | INF),
        ("llvm.amdgcn.fract %a", "s32", (SIGN | 1,), ONE - 1),
        ("llvm.amdgcn.fmul.legacy %a, %b", "s32", (SIGN, QNAN), 0),
        ("llvm.amdgcn.cvt.pkrtz %a, %b", "s32,s32,<2 x s16>", (0x49742400, INF), (0x7BFF, 0x7C00)),
        ("G_VASHR %a, %b", "<2 x s8>,s32,<2 x s8>", ((0x80, 0x7F), 8), (0xFF, 0)),
        ("G_UADDLV %a", "<4 x s16>,<4 x s32>", ((0xFFFF,) * 4,), (0x3FFFC, 0, 0, 0)),
        ("G_FCMEQ %a, %b", "<2 x s32>", ((0, QNAN), (SIGN, QNAN)), (MINUS_ONE, 0)),
        ("G_ZIP2 %a, %b", "<4 x s8>", ((0, 1, 2, 3), (4, 5, 6, 7)), (2, 6, 3, 7)),
        ("G_TRN2 %a, %b", "<4 x s8>", ((0, 1, 2, 3), (4, 5, 6, 7)), (1, 5, 3, 7)),
        ("G_SRLW %a, %b", "s64", (SIGN, 32), 0xFFFFFFFF80000000),
        ("G_DIVUW %a, %b", "s64", (1, 1 << 32), (1 << 64) - 1),
        ("G_FCLASS %a", "s32,s64", (SNAN,), 1 << 8),
        ("llvm.nvvm.rcp.rp.f %a", "s32", (0x40400000,), 0x3EAAAAAB),
        ("llvm.nvvm.rcp.rz.f %a", "s32", (0x40400000,), 0x3EAAAAAA),
        ("llvm.nvvm.fmax.ftz.f %a, %b", "s32", (1, QNAN), 0),
    ],
)
def test_a_single_outcome(text, types, operands, expected):
    assert outcomes(text, *operands, types=types) == {expected}


@pytest.mark.parametrize("operands", [(1, 0), (0x80, 0xFF), (1, None)])
def test_bad_division_is_undefined(operands):
    with pytest.raises(UndefinedBehaviour):
        operation("G_SREM %a, %b", "s8").evaluate(*operands)


@pytest.mark.parametrize(
    ("text", "operands", "env", "expected"),
    [
        ("G_FMUL %a, %b", (SNAN, ONE), {}, "qnan"),
        ("G_FMUL %a, %b", (SNAN, ONE), {"nan_model": "langref"}, "qnan snan"),
        ("G_FMUL %a, %b", (QNAN, ONE), {"nan_model": "langref"}, "qnan"),
        ("G_STRICT_FMUL %a, %b", (SNAN, ONE), {"nan_model": "langref"}, "qnan"),
        ("G_FCANONICALIZE %a", (SNAN,), {"nan_model": "langref"}, "qnan"),
        ("G_FCANONICALIZE %a", (SNAN,), {"mode": IEEE_OFF}, "qnan snan"),
        ("G_FCANONICALIZE %a", (SIGN | 1,), {"mode": FLUSHING}, "nzero"),
        ("G_FMINNUM %a, %b", (SNAN, QNAN), {}, "qnan snan"),
        ("G_FMINNUM %a, %b", (SNAN, ONE), {"minnum": "either"}, "pnorm qnan"),
        ("G_FMINNUM %a, %b", (0, SIGN), {}, "nzero pzero"),
        ("G_FMINNUM %a, %b", (1, ONE), {"mode": FLUSHING}, "psub pzero"),
        ("G_FMINNUM_IEEE %a, %b", (SNAN, ONE), {}, "qnan"),
        ("G_FMINNUM_IEEE %a, %b", (SNAN, ONE), {"mode": IEEE_OFF}, "pnorm qnan snan"),
        ("G_FMINIMUM %a, %b", (ONE, SNAN), {}, "qnan snan"),
        ("G_FDIV %a, %b", (0x00800000, TWO), {"mode": FLUSHING}, "psub pzero"),
        ("G_FABS %a", (1,), {"mode": FLUSHING}, "psub"),
        ("nsz G_FDIV %a, %b", (ONE, 0), {}, "ninf pinf"),
        ("G_STRICT_FSUB %a, %b", (ONE, ONE), {}, "nzero pzero"),
        ("G_FMAD %a, %b, %c", (1, ONE, 0), {}, "psub pzero"),
        ("G_FPOW %a, %b", (ONE, SNAN), {}, "pnorm qnan"),
        ("G_AMDGPU_CLAMP %a", (SNAN,), {"mode": IEEE_OFF}, "qnan snan"),
        ("llvm.amdgcn.fract %a", (INF,), {}, "qnan"),
    ],
)
def test_the_classes_that_can_come_out(text, operands, env, expected):
    assert classes(text, *operands, env=mir.Environment(**env)) == expected


def test_a_made_nan_has_either_sign_and_any_payload():
    assert {QNAN, SIGN | QNAN, MINUS_ONE} <= outcomes("G_FSQRT %a", SIGN | ONE)
    assert (0xFFC12345,) in operation("G_FSQRT %a").outcomes(SIGN | ONE, hints=[0xFFC12345])


def test_afn_allows_any_number_but_no_signaling_nan():
    assert FPClass.of(classes("afn G_FSQRT %a", ONE)) == FPClass.ALL & ~FPClass.SNAN


def test_approximations_keep_to_their_bounds():
    assert outcomes("llvm.amdgcn.rcp %a", 0x40400000) == {0x3EAAAAAA, 0x3EAAAAAB}
    three, third = softfloat.from_int(HALF, 3), 0x3555
    assert outcomes("llvm.amdgcn.rcp %a", three, types="s16") == {third}
    one, cosines = softfloat.one(mir.DOUBLE), outcomes("G_FCOS %a", 1, types="s64")
    assert (min(cosines), max(cosines)) == (one - 4, one)
    cosines = outcomes("G_FCOS %a", 1)
    assert (min(cosines), max(cosines)) == (ONE - 2**13, ONE)  # down to 1 - 2**-11


def test_old_gpus_have_a_faulty_fract():
    assert outcomes("llvm.amdgcn.fract %a", SIGN | 1, cpu="gfx600") == {ONE - 1, ONE}


def test_an_unordered_sum_may_be_grouped_any_way():
    big = 0x4C000000
    assert outcomes("G_VECREDUCE_FADD %a", (big, ONE, SIGN | big), types="<3 x s32>,s32") == {
        0,
        ONE,
    }


def test_open_choices_are_complete_at_small_widths():
    assert outcomes("G_ANYEXT %a", 1, types="s2,s4") == {1, 5, 9, 13}
    assert outcomes("G_FREEZE %a", None, types="s3") == set(range(8))


def test_tiny_formats_can_be_enumerated():
    tiny, s6 = mir.FloatFormat("tiny", 3, 2), mir.LLT(6)
    op = Operation("G_FSQRT", [s6], [s6], formats=[tiny], operand_formats=[tiny])
    quiet = {(bits,) for bits in range(64) if tiny.classify(bits) == FPClass.QNAN}
    assert op.outcomes(tiny.sign_bit | 1) == quiet


def test_random_choices_are_allowed_ones_and_vary():
    op = operation("G_FEXP %a")
    (nearest,) = op.evaluate(ONE)
    drawn = {op.evaluate(ONE, chooser=RandomChooser(seed))[0] for seed in range(200)}
    assert len(drawn) > 4
    assert drawn <= set(range(nearest - 4, nearest + 5))


def test_wide_floats_are_computed():
    one, two = 0x3FFF << 112, 0x4000 << 112
    assert operation("G_FADD %a, %b", "s128").evaluate(one, one) == (two,)
    one, two = 0x3FFF8 << 60, 0x40008 << 60
    assert operation("G_FADD %a, %b", "s80").evaluate(one, one) == (two,)
    assert operation("G_FADD %a, %b", "s80").evaluate(one, 0x3FFF << 64) == (None,)
