"""What the legalizer believes of llc-22, held to llc's own output."""

import itertools
import re

import attrs
import pytest

import legalizer
import mir
from benchmarks import corpus
from gisel.testing import check_refines
from tests.math_functions import finish, text_of
from tests.support import function_of, llc

pytestmark = pytest.mark.needs("llc-22")

TRIPLE = "amdgcn-mesa-mesa3d"
NAMES = {"s16": "half", "s32": "float", "s64": "double"}
UNARY = ["G_FFLOOR", "G_FCEIL", "G_INTRINSIC_TRUNC", "G_INTRINSIC_ROUND", "G_FCANONICALIZE"]


@pytest.fixture(autouse=True)
def _quick_crashes(monkeypatch):
    monkeypatch.setenv("LLVM_DISABLE_SYMBOLIZATION", "1")


def legalized(body, type, cpu, name="f", **backend):
    """The MIR function alone, for a backend with these fields changed."""
    function = mir.parse(text_of(body, type, name=name), triple=TRIPLE, cpu=cpu)[name]
    table = legalizer.table_for(function.target)
    legalizer.legalize(
        function, attrs.evolve(table, backend=attrs.evolve(table.backend, **backend))
    )
    return str(function)


def assemblies(cases, cpu, **backend):
    texts = (legalized(*case, cpu, f"f{n}", **backend) for n, case in enumerate(cases))
    found = re.findall(r"(?ms)^f\d+:.*?^\.Lfunc_end", finish("".join(texts), cpu, triple=TRIPLE))
    return dict(zip(cases, found, strict=True))


def constant(name, type, value):
    return f"%{name}:_(T) = G_FCONSTANT {NAMES[type]} {value}\n"


def arithmetic(type):
    """Code that makes %v of %x, and that the facts take to quiet it."""
    one, zero = constant("k", type, 1.0), constant("z", type, -0.0)
    for operation in ("G_FADD", "nsz G_FADD", "G_FSUB", "G_FMUL", "afn arcp G_FDIV"):
        for value in (0.0, -0.0) if "ADD" in operation or "SUB" in operation else (1.0, -1.0):
            for operands in ("%x, %k", "%k, %x"):
                yield f"{constant('k', type, value)}%v:_(T) = {operation} {operands}"
    for operands in ("%x, %k, %z", "%k, %z, %x"):
        yield f"{one}{zero}%v:_(T) = G_FMA {operands}"
    yield from (f"%v:_(T) = {operation} %x" for operation in UNARY)
    yield "%v:_(T), %e:_(s32) = G_FFREXP %x"
    yield "%n:_(s32) = G_CONSTANT i32 0\n%v:_(T) = G_FLDEXP %x, %n"
    yield f"{one}%a:_(T) = G_FMUL %x, %k\n%v:_(T) = G_FABS %a"
    yield f"{one}%a:_(T) = G_FMUL %x, %k\n%c:_(s1) = G_TRUNC %y\n%v:_(T) = G_SELECT %c, %a, %k"
    yield f"{one}%m:_(T) = G_FNEG %k\n%v:_(T) = G_FMUL %x, %m"
    yield f"{one}%p:_(<2 x {type}>) = G_BUILD_VECTOR %k, %x\n%v:_(T) = G_VECREDUCE_FMUL %p"
    if type != "s64":
        yield f"%w:_(s{2 * int(type[1:])}) = G_FPEXT %x\n%v:_(T) = G_FPTRUNC %w"


def vector_registers(operand):
    found = re.search(r"\bv\[?(\d+):?(\d*)", operand)
    return set(range(int(found[1]), int(found[2] or found[1]) + 1)) if found else set()


def reaches_unquieted(assembly, type):
    """Whether the bits of %x come to the minimum with -4.0 through moves alone."""
    raw = {1 if type == "s64" else 0}
    for opcode, rest in re.findall(r"(?:\t|:: )v_(?:dual_)?(\w+) (.*?)(?= ::|\n)", assembly):
        result, *operands = map(vector_registers, rest.split(", "))
        reads_raw = any(raw & operand for operand in operands)
        if opcode.startswith("min") and "-4.0" in rest:
            return reads_raw
        if opcode.startswith("cmp"):
            continue
        is_move = opcode.startswith(("mov", "cndmask", "xor", "or", "and"))
        raw = raw | result if reads_raw and is_move else raw - result
    raise AssertionError(f"no minimum in\n{assembly}")


def minimums(types):
    return [
        (f"{body}\n{constant('four', type, -4.0)}%r:_(T) = G_FMINNUM %v, %four", type)
        for type in types
        for body in arithmetic(type)
    ]


@pytest.mark.parametrize("cpu", ["gfx600", "gfx700", "gfx803", "gfx900", "gfx1100", "gfx1200"])
def test_no_signaling_nan_reaches_a_minimum(cpu):
    for (body, type), assembly in assemblies(minimums(NAMES), cpu).items():
        assert not reaches_unquieted(assembly, type), f"{body}\n{assembly}"


@pytest.mark.parametrize(
    ("cpu", "type", "expected"),
    [
        ("gfx900", "s32", "G_FADD G_FMUL G_FPTRUNC G_VECREDUCE_FMUL"),
        ("gfx600", "s64", "G_FADD G_FMUL G_FFREXP G_INTRINSIC_TRUNC"),
    ],
)
def test_without_the_table_some_would(cpu, type, expected):
    found = assemblies(minimums([type]), cpu, folds={}, deviations={})
    leaks = [body for (body, _), assembly in found.items() if reaches_unquieted(assembly, type)]
    assert set(expected.split()) <= set(re.findall(r"G_\w+", " ".join(leaks)))


def test_a_fold_is_followed_through_a_phi():
    body = f"""{constant("k", "s32", 1.0)}%product:_(T) = G_FMUL %x, %k
        %c:_(s1) = G_TRUNC %y
        G_BRCOND %c, %bb.2
        bb.1:
        bb.2:
        %v:_(T) = G_PHI %product(T), %bb.0, %k(T), %bb.1
        %r:_(T) = G_FMINNUM %v, %k"""
    assert "G_FCANONICALIZE %product" in legalized(body, "s32", "gfx900")
    assert "G_FCANONICALIZE" not in legalized(body, "s32", "gfx900", folds={})


@pytest.mark.parametrize(
    ("body", "canonicalizes"),
    [
        ("%r:_(T) = G_FMINNUM %v, %k", 1),
        ("%w:_(T) = G_FNEG %v\n%r:_(T) = G_FMINNUM %w, %k", 1),
        ("%w:_(T) = G_FCANONICALIZE %v\n%r:_(T) = G_FMINNUM_IEEE %w, %k", 1),
        ("%r:_(T) = G_FMINNUM %y, %k", 0),
    ],
)
def test_a_guard_on_one_arm_of_a_select_does_not_hide_a_fold_in_the_other(body, canonicalizes):
    guarded = f"""{constant("k", "s32", 1.0)}%product:_(T) = G_FMUL %x, %k
        %c:_(s1) = G_TRUNC %y
        %v:_(T) = G_SELECT %c, %y, %product
        %is_number:_(s1) = G_FCMP floatpred(ord), %y(T), %y
        G_BRCOND %is_number, %bb.2
        bb.1:
        SI_RETURN
        bb.2:
        {body}"""
    assert legalized(guarded, "s32", "gfx900").count("G_FCANONICALIZE") == canonicalizes
    assert "G_FCANONICALIZE" not in legalized(guarded, "s32", "gfx900", folds={})


EXACT_SEQUENCES = [
    "%s:_(T) = G_FREM %p, %q",
    "%s:_(T) = G_FREM %p, %four",
    "%s:_(T) = G_FSQRT %p",
    "%s:_(T) = G_FFLOOR %p",
    "%s:_(T) = G_FCEIL %p",
    "%s:_(T) = G_FRINT %p",
    "%s:_(T), %whole:_(T) = G_FMODF %p",
]


@pytest.mark.parametrize("cpu", ["gfx600", "gfx900"])
def test_llc_fuses_nothing_in_a_lowering_or_across_its_ends(cpu):
    products = "%p:_(T) = G_FMUL %x, %y\n%q:_(T) = G_FMUL %y, %y\n"
    bodies = [
        (f"{constant('four', type, 4.0)}{products}{code}\n%r:_(T) = G_FADD %s, %y", type)
        for code in EXACT_SEQUENCES
        for type in NAMES
    ]
    text = "".join(legalized(*case, cpu, f"f{n}") for n, case in enumerate(bodies))
    assert finish(text, cpu, "-fp-contract=fast", triple=TRIPLE) == finish(text, cpu, triple=TRIPLE)


def clamp(source, type, inner="G_FMAXNUM %v, %zero", outer="G_FMINNUM %m, %one"):
    bounds = constant("zero", type, 0.0) + constant("one", type, 1.0)
    return f"{source}\n{bounds}%m:_(T) = {inner}\n%r:_(T) = {outer}", type


SOURCES = [
    "%v:_(T) = G_SITOFP %x",
    "%v:_(T) = G_FFLOOR %x",
    "%v:_(T) = G_FSQRT %x",
    "%v:_(T) = G_FDIV %x, %y",
    "%s:_(T) = G_FADD %x, %y\n%v:_(T) = G_FABS %s",
    "%v:_(T) = G_FNEG %x",
]


@pytest.mark.parametrize("cpu", ["gfx700", "gfx900", "gfx1100"])
def test_a_clamp_compiles_to_a_clamp(cpu):
    types = ["s32"] if cpu == "gfx700" else ["s32", "s16"]
    cases = [clamp(source, type) for source in SOURCES for type in types]
    for (body, _), assembly in assemblies(cases, cpu).items():
        assert " clamp" in assembly, f"{body}\n{assembly}"


def test_a_clamp_of_what_a_guard_shows_to_be_quiet_is_still_a_clamp():
    guard = """%v:_(T) = COPY %x
        %is_number:_(s1) = G_FCMP floatpred(ord), %v(T), %v
        G_BRCOND %is_number, %bb.2
        bb.1:
        SI_RETURN
        bb.2:"""
    (assembly,) = assemblies([clamp(guard, "s32")], "gfx900").values()
    assert " clamp" in assembly
    assert len(re.findall(r"v_(?:min|max)_f32", assembly)) == 1


@pytest.mark.parametrize("cpu", ["gfx700", "gfx900", "gfx1200"])
def test_a_clamp_of_what_may_be_a_nan_has_no_nnan_and_costs_no_instruction(cpu):
    case = clamp(SOURCES[1], "s32")
    assert "nnan" not in legalized(*case, cpu)
    (assembly,) = assemblies([case], cpu).values()
    assert re.findall(r"\tv_(floor|max|min|med)", assembly) == ["floor"]


@pytest.mark.parametrize(("type", "clamps"), [("<4 x s16>", 2), ("<4 x s32>", 4)])
def test_a_clamp_of_a_split_vector_stays_a_clamp(type, clamps):
    lane = str(mir.LLT.parse(type).element)
    body = "".join(
        f"%{name}:_({lane}) = G_FCONSTANT {NAMES[lane]} {value}\n"
        f"%{name}s:_(T) = G_BUILD_VECTOR {', '.join([f'%{name}'] * 4)}\n"
        for name, value in (("zero", 0.0), ("one", 1.0))
    )
    body += "%m:_(T) = G_FMAXNUM %x, %zeros\n%r:_(T) = G_FMINNUM %m, %ones"
    (assembly,) = assemblies([(body, type)], "gfx900").values()
    assert assembly.count(" clamp") == clamps


@pytest.mark.parametrize(
    ("case", "cure"),
    [
        (clamp(SOURCES[0], "s32"), "nnan G_FMINNUM_IEEE"),
        (clamp(SOURCES[1], "s32"), "G_FMAXNUM_IEEE %v, %v"),
        (
            clamp(SOURCES[5], "s32", "G_FMAXNUM_IEEE %v, %zero", "G_FMINNUM_IEEE %m, %one"),
            "G_CONSTANT i32 1065353216",
        ),
    ],
    ids=["number", "quiet", "signaling"],
)
def test_llc_crashes_on_a_clamp_without_the_workaround(case, cure):
    text = legalized(*case, "gfx900")
    assert cure in text
    finish(text, triple=TRIPLE)
    with pytest.raises(AssertionError, match="RegBankCombiner"):
        finish(legalized(*case, "gfx900", workarounds=()), triple=TRIPLE)


@pytest.mark.parametrize(
    ("inner", "outer", "sign"),
    [
        (("G_FMINNUM", 0.0), ("G_FMAXNUM", -1.0), "COPY"),
        (("G_FMAXNUM", -0.0), ("G_FMINNUM", 1.0), "G_FNEG"),
        (("G_FMAXNUM", 0.0), ("G_FMINNUM", 1.0), "G_FNEG"),
    ],
)
def test_the_workaround_makes_no_median_that_is_wrong_for_a_nan(inner, outer, sign):
    """Each gives a zero for a NaN, where the median of -1, 0 and a NaN is -1."""
    body = constant("a", "s32", inner[1]) + constant("b", "s32", outer[1])
    body += f"%m:_(T) = {inner[0]} %x, %a\n%n:_(T) = {outer[0]} %m, %b\n%r:_(T) = {sign} %n"
    (assembly,) = assemblies([(body, "s32")], "gfx900").values()
    assert "v_med3" not in assembly


@pytest.mark.needs("clang-22", "llvm-extract-22")
def test_llc_crashes_on_a_kernel_whose_unused_live_ins_are_linked():
    path = corpus.kernel("box_iou").mir
    finish(mir.load(path))
    with pytest.raises(AssertionError, match="Function Live Ins"):
        finish(path.read_text())


@pytest.mark.parametrize("vector", ["<3 x s64>", "<5 x s32>", "<6 x s16>", "<3 x s32>"])
def test_aarch64_finishes_a_reduction_of_any_length(vector):
    lane = mir.LLT.parse(vector).element
    body = f"""%p:_(p0) = G_INTTOPTR %x
        %v:_({vector}) = G_LOAD %p :: (load ({vector}), align 2)
        %m:_({lane}) = G_VECREDUCE_FMAX %v
        G_STORE %m, %p :: (store ({lane}))
        %r:_(T) = COPY %y"""
    module = mir.parse(text_of(body, "s64", "aarch64"), triple="aarch64")
    legalizer.legalize(module["f"])
    assert "fmaxnm" in finish(module, "generic", triple="aarch64")


@pytest.mark.parametrize("type", ["s32", "s64"])
@pytest.mark.parametrize(
    ("target", "cpu", "predicate", "bound", "classes", "minimum"),
    [
        ("aarch64", "generic", "ugt", 1.0, "nan", "fminnm"),
        ("aarch64", "generic", "oge", 0.0, "nzero", "fmin"),
        ("amdgpu", "gfx1200", "oge", 0.0, "nzero", "v_minimum"),
    ],
)
def test_a_select_stays_one_if_a_test_of_it_is_folded(
    target, cpu, predicate, bound, classes, minimum, type
):
    """llc would make a minimum of it, which can give what the select never does."""
    triple = TRIPLE if target == "amdgpu" else target

    def assembly(last_lines, **backend):
        body = f"""{constant("k", type, bound)}%c:_(s1) = G_FCMP floatpred({predicate}), %x, %k
            %least:_(T) = G_SELECT %c, %k, %x
            {last_lines}"""
        module = mir.parse(text_of(body, type, target), triple=triple, cpu=cpu)
        table = legalizer.table_for(module.target)
        backend = attrs.evolve(table.backend, **backend)
        legalizer.legalize(module["f"], attrs.evolve(table, backend=backend))
        assert "G_IS_FPCLASS" not in str(module)
        return finish(module, cpu, triple=triple)

    guard = f"""%odd:_(s1) = G_IS_FPCLASS %least, {int(mir.FPClass.of(classes))}
        %r:_(T) = G_SELECT %odd, %y, %least"""
    assert minimum not in assembly(guard)
    assert minimum in assembly(guard, workarounds=())
    assert minimum in assembly("%r:_(T) = COPY %least")


def nests_with_an_ieee_form():
    """IR has no such operation, so the check of the whole pipeline never starts from one."""
    families = ("NUM_IEEE", "NUM", "IMUM", "IMUMNUM")
    for inner, outer, (first, second) in itertools.product(
        families, families, (("MIN", "MAX"), ("MAX", "MIN"))
    ):
        if "NUM_IEEE" not in (inner, outer):
            continue
        for (low, high), flag, type in itertools.product(
            ((0.0, 1.0), (2.0, 4.0)), ("", "nnan"), ("s16", "s32")
        ):
            bounds = constant("MAX", type, low) + constant("MIN", type, high)
            inside = f"%m:_(T) = G_F{first}{inner} %x, %{first}"
            yield f"{bounds}{inside}\n%r:_(T) = {flag} G_F{second}{outer} %m, %{second}", type


def test_a_nest_with_an_ieee_form_is_right_after_llc_s_combines():
    cases = list(nests_with_an_ieee_form())
    text = "".join(legalized(*case, "gfx900", f"f{n}") for n, case in enumerate(cases))
    combined = finish(text, "gfx900", "-stop-before=instruction-select", triple=TRIPLE)
    nans = [{"$vgpr0": bits} for bits in (0x7C01, 0x7E00, 0x7F800001, 0x7FC00000)]
    for case, after in zip(cases, mir.parse(combined, TRIPLE, "gfx900"), strict=True):
        (before,) = mir.parse(text_of(*case), TRIPLE, "gfx900")
        assert not check_refines(before, after, inputs=nans, runs=8).counterexample, case


@pytest.mark.parametrize(
    ("low", "high"), [("0.0", "-0.0"), ("2.0", "0x7FF8000000000000"), ("-1.0", "0.0")]
)
def test_no_median_is_made_of_bounds_for_which_it_is_wrong(low, high):
    """llc makes none with a bound that is neither an inline operand nor used again."""
    body = f"""{constant("low", "s32", low)}{constant("high", "s32", high)}
        %m:_(T) = G_FMAXIMUMNUM %x, %low
        %n:_(T) = G_FMINIMUMNUM %m, %high
        %again:_(T) = G_FMINIMUMNUM %y, %high
        %r:_(T) = G_XOR %n, %again"""
    assert "v_med3" not in finish(legalized(body, "s32", "gfx900"), triple=TRIPLE)
    assert "v_med3" in finish(legalized(body, "s32", "gfx900", workarounds=()), triple=TRIPLE)


def test_a_clamp_of_an_operand_that_nothing_defines_is_hidden():
    case = clamp("", "s32", "G_FMAXNUM_IEEE undef %v:_(s32), %zero", "G_FMINNUM_IEEE %m, %one")
    assert "G_CONSTANT i32 1065353216" in legalized(*case, "gfx900")


@pytest.mark.parametrize(("low", "high"), [(2.0, 4.0), (0.0, 1.0)])
def test_a_bound_may_also_be_returned(low, high):
    body = f"""{constant("low", "s32", low)}{constant("high", "s32", high)}
        %m:_(T) = G_FMAXNUM %x, %low
        %r:_(T) = G_FMINNUM %m, %high
        $vgpr1 = COPY %high"""
    assembly = finish(legalized(body, "s32", "gfx900"), triple=TRIPLE)
    assert (" clamp" in assembly) == (high == 1.0)
    if high != 1.0:
        with pytest.raises(AssertionError, match="RegBankCombiner"):
            finish(legalized(body, "s32", "gfx900", workarounds=()), triple=TRIPLE)


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(
    ("part", "is_clamped"),
    [
        ("%w:_(s32), %x:_(s32) = G_UNMERGE_VALUES %pair", False),
        ("%n:_(s32) = G_CONSTANT i32 1\n%x:_(s32) = G_EXTRACT_VECTOR_ELT %pair, %n", False),
        ("%b:_(s64) = G_BITCAST %pair\n%w:_(s32), %x:_(s32) = G_UNMERGE_VALUES %b", False),
        ("%s:_(<2 x s32>) = G_FADD %pair, %pair\n%w:_(s32), %x:_(s32) = G_UNMERGE_VALUES %s", True),
    ],
)
def test_a_median_of_a_later_lane_reads_that_lane(part, is_clamped):
    function = function_of(
        f"""%pair:_(<2 x s32>) = COPY $vgpr0_vgpr1\n{part}
%zero:_(s32) = G_FCONSTANT float 0.0
%one:_(s32) = G_FCONSTANT float 1.0
%r:_(s32) = nnan G_INTRINSIC intrinsic(@llvm.amdgcn.fmed3), %x, %zero, %one
$vgpr0 = COPY %r
SI_RETURN implicit $vgpr0"""
    )
    legalizer.legalize(function)
    flags = ("-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-global-isel")
    assembly = llc(str(function), *flags, "-start-before=legalizer")
    (line,) = [each for each in assembly.split("\n") if each.startswith("\tv_")]
    assert "v0, v1," in line
    assert ("clamp" in line) == is_clamped


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("type", ["half", "float"])
def test_a_uniform_minimumnum_is_selected_with_the_ieee_bit_off(type):
    flags = ("-mtriple=amdgcn-amd-amdpal", "-mcpu=gfx1200", "-global-isel")
    shader = f"""define amdgpu_vs {type} @f({type} inreg %x, {type} inreg %y) {{
  %r = call {type} @llvm.minimumnum({type} %x, {type} %y)
  ret {type} %r
}}"""
    given = llc(shader, "-x", "ir", *flags, "-stop-before=legalizer")
    module = mir.parse(given, cpu="gfx1200")
    legalizer.legalize(module["f"])
    assert "v_min_num_f" in llc(str(module), *flags, "-start-before=legalizer")
