"""What holds of every legalized function, tried on the fixtures and on random ones."""

import random
import re

import pytest

import analysis
import legalizer
import mir
from gisel.testing import assert_refines, check_refines, seeded_function
from legalizer.quieting.cut import Node, cheapest_cut
from tests.math_functions import finish, lowered, operations
from tests.support import GFX900, ROOT, function_of

NAMES = """
    FMINNUM FMAXNUM FMINIMUMNUM FMAXIMUMNUM FMINIMUM VECREDUCE_FMAX FCANONICALIZE FNEG FABS
    FCOPYSIGN SELECT FREEZE FADD FMUL FPEXT FCMP LOAD STORE SHUFFLE_VECTOR
    INSERT_VECTOR_ELT EXTRACT_VECTOR_ELT
"""
OPERATIONS = [f"G_{name}" for name in NAMES.split()]
TARGETS = [
    *(mir.Target("amdgcn-amd-amdhsa", cpu) for cpu in ("gfx700", "gfx803", "gfx900", "gfx1200")),
    mir.Target("nvptx64-nvidia-cuda", "sm_70"),
]
FIXTURES = [
    path
    for folder in ("min-max", "placement", "lowerings")
    for path in sorted(ROOT.glob(f"fixtures/{folder}/*.mir"))
    if not re.search("RUN: not|aarch64", path.read_text())
]


def renumbered(function):
    names = {}
    text = "\n".join(map(str, function.instructions()))
    return re.sub(r"%\d+", lambda name: names.setdefault(name[0], f"%{len(names)}"), text)


def legalized(function, **options):
    copy = function.copy()
    legalizer.legalize(copy, **options)
    return copy


@pytest.fixture(scope="module")
def samples():
    functions = [seeded_function(seed, OPERATIONS, TARGETS, size=10) for seed in range(40)]
    functions += [mir.load(path, **GFX900)["f"] for path in FIXTURES]
    return [(function, legalized(function)) for function in functions]


def test_the_samples_need_canonicalizes(samples):
    counts = [[operations(f).count("G_FCANONICALIZE") for f in pair] for pair in samples]
    assert sum(after > before for before, after in counts) > len(samples) // 4


def test_the_order_of_legalizing_does_not_matter(samples):
    draw = random.Random(0)
    for before, after in samples:
        for order in (reversed, lambda each: draw.sample(each, len(each))):
            assert renumbered(legalized(before, order=order)) == renumbered(after)


def test_legalizing_twice_changes_nothing(samples):
    for _, after in samples:
        assert str(legalized(after)) == str(after)


def test_the_result_computes_what_the_input_does(samples):
    for before, after in samples:
        mir.verify(after)
        found = check_refines(before, after, runs=4).counterexample
        assert not found, f"{found.cause}\n{before}{after}"


def test_no_value_is_given_two_canonicalizes(samples):
    for before, _ in samples:
        function = before.copy()
        inserted = legalizer.legalize(function).inserted
        operands = [function.definition(result).uses for result in inserted]
        assert len(set(operands)) == len(operands)


@pytest.mark.needs("llc-22")
def test_llc_finishes_the_fixtures():
    functions = (legalized(mir.load(path, **GFX900)["f"]) for path in FIXTURES)
    texts = (str(f).replace("name: f", f"name: f{n}") for n, f in enumerate(functions))
    assert finish("".join(texts)).count("s_setpc_b64") == len(FIXTURES)


@pytest.mark.parametrize("order", [list, reversed])
def test_min_of_max_takes_three(order):
    function = mir.load(ROOT / "fixtures/min-max/min-of-max.mir")["f"]
    inserted = legalizer.legalize(function, order=order).inserted
    assert [function.definition(each).uses for each in inserted] == [("%a",), ("%b",), ("%c",)]


def test_each_of_the_three_is_needed():
    before = mir.load(ROOT / "fixtures/min-max/min-of-max.mir")["f"]
    for number in range(3):
        after = before.copy()
        canonicalize = after.definition(legalizer.legalize(after).inserted[number])
        mir.Builder(after).update(canonicalize, operation="COPY")
        assert check_refines(before, after, runs=300).counterexample


def test_only_the_lanes_that_may_signal_are_quieted():
    body = """
        %low:_(s32), %high:_(s32) = G_UNMERGE_VALUES %x
        %number:_(s32) = G_SITOFP %high
        %v:_(T) = G_BUILD_VECTOR %low, %number
        %r:_(T) = G_FMINNUM %v, %v"""
    before, after, _ = lowered(body, "<2 x s32>")
    assert operations(after).count("G_FCANONICALIZE") == 1
    assert_refines(before, after)


def test_a_canonicalize_stays_on_the_path_that_needs_it():
    function = function_of("""
      bb.0:
        %a:_(s32) = COPY $vgpr0
        %n:_(s32) = COPY $sgpr4
        %skip:_(s1) = G_TRUNC %n
        G_BRCOND %skip, %bb.2
      bb.1:
        %min:_(s32) = G_FMINNUM %a, %a
        $vgpr0 = COPY %min
      bb.2:
        SI_RETURN implicit $vgpr0
    """)
    (result,) = legalizer.legalize(function).inserted
    assert function.definition(result).block.number == 1


def test_a_canonicalize_leaves_as_many_loops_as_it_can():
    function = function_of("""
      bb.0:
        %fixed:_(s32) = COPY $vgpr0
        %p:_(p1) = COPY $vgpr2_vgpr3
      bb.1:
        %row:_(s32) = G_LOAD %p :: (load (s32), addrspace 1)
      bb.2:
        %cell:_(s32) = G_LOAD %p :: (load (s32), addrspace 1)
        %min:_(s32) = G_FMINNUM %fixed, %row
        %max:_(s32) = G_FMAXNUM %min, %cell
        G_STORE %max, %p :: (store (s32), addrspace 1)
        %more:_(s1) = G_TRUNC %cell
        G_BRCOND %more, %bb.2
      bb.3:
        %again:_(s1) = G_TRUNC %row
        G_BRCOND %again, %bb.1
      bb.4:
        SI_RETURN
    """)
    inserted = map(function.definition, legalizer.legalize(function).inserted)
    blocks = {each.uses[0]: each.block.number for each in inserted}
    assert blocks == {"%fixed": 0, "%row": 1, "%cell": 2}


@pytest.mark.parametrize(
    ("operand", "mode", "is_dropped"),
    [
        ("COPY %x", "ieee", False),
        ("G_FADD %x, %y", "ieee", True),
        ("G_FADD %x, %y", "flush", False),  # flushing a result is only permitted
        ("G_FADD %x, %y", "dynamic", False),
        ("G_FADD %x, %y", "ieee-off", False),
        ("G_FMINNUM %x, %y", "ieee", True),  # once it has been lowered
        ("G_FMINNUM %x, %y", "flush", True),  # its operands have been flushed
        ("nnan G_FMINNUM %x, %y", "flush", False),
        ("G_SITOFP %x", "flush", True),
        ("G_FCANONICALIZE %x", "flush", True),
    ],
)
def test_the_inputs_canonicalize_goes_only_if_it_changes_nothing(operand, mode, is_dropped):
    body = f"%a:_(T) = {operand}\n%r:_(T) = G_FCANONICALIZE %a"
    before, after, _ = lowered(body, "s32", mode=mode)
    assert (after.definition("%r") is None) == is_dropped
    assert_refines(before, after)


def test_a_canonicalize_of_what_llc_folds_is_kept():
    body = "%k:_(T) = G_FCONSTANT float 1.0\n%a:_(T) = G_FMUL %x, %k\n%r:_(T) = G_FCANONICALIZE %a"
    _, after, _ = lowered(body, "s32")
    reasons = legalizer.kept_for_llc(after, analysis.analyze(after))
    assert reasons == {"%r": "llc may fold away the G_FMUL that gives %a"}


def _cost(network, cut):
    """What a cut costs, or None if a source reaches a sink past it."""
    pending, seen, total = [n for n, node in enumerate(network) if node.is_sink], set(), 0
    for number in pending:
        if number not in seen:
            seen.add(number)
            node = network[number]
            if number not in cut and node.is_source:
                return None
            total += node.cut_cost if number in cut else node.pass_cost
            pending += [] if number in cut else node.inputs
    return total


def test_the_cut_is_the_cheapest_of_all():
    draw, size = random.Random(0), 6
    subsets = [{n for n in range(size) if bits >> n & 1} for bits in range(2**size)]
    for _ in range(60):
        network = tuple(
            Node(
                tuple(draw.sample(range(size), 2)) if number > 1 else (),
                number >= size - 2,
                draw.choice([2, 32, 33, 2048]),
                draw.choice([0, 4, 28]),
                number <= 1,
            )
            for number in range(size)
        )
        costs = [cost for cut in subsets if (cost := _cost(network, cut)) is not None]
        assert _cost(network, cheapest_cut(network)) == min(costs)
