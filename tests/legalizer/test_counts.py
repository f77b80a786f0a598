"""Real compiler output goes through the legalizer and then llc."""

import pytest

import gisel
from benchmarks import corpus

pytestmark = pytest.mark.needs("llc-22", "clang-22", "llvm-extract-22")


def test_kernels():
    files = [sample.mir for sample in corpus.kernels()]
    measured = gisel.measure(files, cpu=corpus.CPU, verify=False)
    assert measured.notes == ()
    assert len(measured.longer) <= 1
    for each in measured.functions:
        assert each.gisel.canonicalizes <= each.global_isel.canonicalizes, each.name
    assert 0 < measured.total().canonicalizes <= 67


@pytest.mark.needs("opt-22", "llvm-link-22", "llvm-dis-22", "dpkg")
def test_ocml():
    try:
        sample = corpus.ocml()
    except SystemExit as reason:
        pytest.skip(str(reason))
    measured = gisel.measure(sample.mir, cpu=corpus.CPU, verify=False)
    assert (len(measured.functions), measured.notes) == (495, ())
    assert len(measured.longer) <= 0.03 * 495
    assert 0 < measured.total().canonicalizes <= 123
