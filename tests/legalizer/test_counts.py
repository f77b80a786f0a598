"""Real compiler output goes through `gisel legalize` and then llc, with no edit between."""

import pytest

from benchmarks import corpus
from tests.support import gisel

pytestmark = pytest.mark.needs("llc-22", "clang-22", "llvm-extract-22")


def legalized(sample):
    outcome = gisel("legalize", sample.mir)
    assert outcome.status == 0, outcome.err
    assert "G_FMINNUM " not in outcome.out and "G_FMAXNUM " not in outcome.out
    return outcome.out


def test_kernels():
    total = 0
    for sample in corpus.kernels():
        ours, theirs = corpus.finish(legalized(sample)), corpus.llc("-global-isel", sample.bitcode)
        assert corpus.count_canonicalizes(ours) <= corpus.count_canonicalizes(theirs), sample.name
        assert corpus.count_instructions(ours) <= corpus.count_instructions(theirs), sample.name
        total += corpus.count_canonicalizes(ours)
    assert 0 < total <= 82


@pytest.mark.needs("opt-22", "llvm-link-22", "llvm-dis-22", "dpkg")
def test_ocml():
    try:
        sample = corpus.ocml()
    except SystemExit as reason:
        pytest.skip(str(reason))
    text = legalized(sample)
    assert text.count("G_FCANONICALIZE") <= 140
    assert 0 < corpus.count_canonicalizes(corpus.finish(text)) <= 136


@pytest.mark.parametrize(
    ("line", "count"),
    [
        ("v_max_f32_e32 v1, v0, v0", 1),
        ("v_max_f64 v[2:3], s[0:1], s[0:1]", 1),
        ("v_pk_max_f16 v1, v0, v0", 1),
        ("v_max_f32_e32 v1, v0, v1", 0),
        ("v_max_f32_e64 v1, v0, v0 clamp", 0),
        ("v_max_f16_sdwa v1, v0, v0 dst_sel:DWORD src0_sel:DWORD src1_sel:WORD_1", 0),
    ],
)
def test_what_counts_as_a_canonicalize(line, count):
    assert corpus.count_canonicalizes(f"\t{line}\n") == count
