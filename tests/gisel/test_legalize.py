"""gisel legalize, as a user runs it."""

import pytest

from tests.math_functions import text_of
from tests.support import ROOT, gisel, llc

NESTED = ROOT / "fixtures/min-max/min-of-max.mir"
MIN = "%r:_(T) = G_FMINNUM %x, %y"
GFX900 = ("-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900")


def bare(name, body=MIN, type="s32"):
    return text_of(body, type, name=name).partition("...\n")[2]


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "in.mir").write_text(text)
        return tmp_path / "in.mir"

    return write


def test_output_is_mir_without_comments():
    status, out, err = gisel("legalize", NESTED)
    assert (status, err) == (0, "")
    assert out.count("G_FCANONICALIZE") == 3
    assert "CHECK" not in out and "RUN" not in out and "legalized" not in out


def test_statistics_go_to_standard_error():
    _, out, err = gisel("legalize", NESTED, "--stats")
    assert out == gisel("legalize", NESTED).out
    assert "saved a canonicalize: %max (G_FMAXNUM_IEEE) is never a signaling NaN" in err
    assert "3 canonicalizes inserted\n" in err and "1 canonicalizes saved\n" in err


def test_a_file_can_be_legalized_in_place_and_then_stays_as_it_is(write):
    path, expected = write(NESTED.read_text()), gisel("legalize", NESTED).out
    for _ in range(2):
        assert gisel("legalize", path, *GFX900, "-o", path) == (0, "", "")
        assert path.read_text() == expected


def test_the_other_functions_are_passed_through(write):
    out = gisel("legalize", write(bare("f") + bare("g")), *GFX900, "--function", "g").out
    assert out.startswith(bare("f")) and out.count("G_FMINNUM_IEEE") == 1


def test_jobs_change_nothing(write):
    path = write("".join(bare(f"f{number}") for number in range(5)))
    alone = gisel("legalize", path, *GFX900, "--stats")
    assert gisel("legalize", path, *GFX900, "--stats", "-j", 2) == alone


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (bare("g", "%r:_(T) = G_FMINNUM %x, %nowhere"), "%nowhere"),
        (bare("g", "%r:_(T) = G_FMINNUM %r, %x"), "uses itself"),
        (bare("g", "%r:_(T) = G_FMINNUM %x"), "G_FMINNUM"),
        (bare("g", "%r:_(s32 = G_FMINNUM %x, %y"), ""),
        (bare("g", MIN, "s128"), "cannot legalize G_FMINNUM of s128"),
    ],
    ids=["undefined", "cyclic", "operands", "syntax", "type"],
)
def test_a_broken_file_leaves_the_output_as_it_was(write, tmp_path, broken, cause):
    text, output = bare("f") + broken, tmp_path / "out.mir"
    path, line = write(text), text[: text.rindex("G_FMINNUM")].count("\n") + 1
    output.write_text("precious")
    status, out, err = gisel("legalize", path, *GFX900, "-o", output)
    assert (status, out) == (2, "")
    assert err.startswith(f"{path}:{line}:") and cause in err.partition(" error: ")[2]
    assert output.read_text() == "precious"
    assert sorted(tmp_path.iterdir()) == [path, output]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [((), "give -mtriple"), (("-mtriple=x86_64",), "no legalizer rules for x86")],
)
def test_it_needs_a_target_that_has_rules(write, flags, cause):
    status, out, err = gisel("legalize", write(bare("f")), *flags)
    assert (status, out) == (2, "") and cause in err


@pytest.mark.needs("llc-22")
def test_a_block_named_entry_still_loads_once_there_is_ir(write):
    text = bare("f", "%r:_(T) = G_FTAN %x").replace("bb.0:", "bb.0.entry:")
    out = gisel("legalize", write(text), *GFX900).out
    assert "__ocml_tan_f32" in llc(out, *GFX900, "-run-pass=none")
