"""The lowerings of ordinary operations that llc gives up on, and of those with two results."""

import pytest

import mir
from benchmarks.frem import special_values
from gisel.testing import assert_refines
from tests.math_functions import MODES, finish, lowered, operations, registers

FORMATS = [mir.HALF, mir.FLOAT, mir.DOUBLE]
each_format = pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.name)


def check(operation, body, type, target, mode="ieee", values=()):
    before, after, module = lowered(body, type, target, mode)
    assert operation not in operations(after)
    inputs = [{registers(target, type, 0)[0]: bits} for bits in values]
    assert assert_refines(before, after, runs=10, inputs=inputs).conclusive
    return module


def as_result(format, width):
    """Lines that put all the bits of the integer %n into %r."""
    if width <= format.width:
        return f"%r:_(T) = {'COPY' if width == format.width else 'G_ZEXT'} %n"
    parts = [f"%part{index}" for index in range(width // format.width)]
    split = f"{', '.join(f'{part}:_(T)' for part in parts)} = G_UNMERGE_VALUES %n"
    return f"{split}\n%r:_(T) = G_XOR {parts[0]}, {parts[-1]}"


@each_format
@pytest.mark.parametrize("operation", ["G_FPTOSI_SAT", "G_FPTOUI_SAT"])
@pytest.mark.parametrize("width", [1, 8, 16, 32, 64])
def test_saturating_conversions_at_their_limits(format, operation, width):
    powers = [p for p in (width - 1, width) if p <= format.bias]
    limits = [(format.bias + p << format.fraction_bits) + d for p in powers for d in (-1, 0, 1)]
    values = special_values(format) + limits + [each | format.sign_bit for each in limits]
    body = f"%n:_(s{width}) = {operation} %x\n{as_result(format, width)}"
    check(operation, body, f"s{format.width}", "amdgpu", values=values)


def test_a_conversion_of_a_number_has_no_nan_select():
    body = "%a:_(T) = G_SITOFP %x\n%r:_(T) = G_FPTOSI_SAT %a"
    assert operations(check("G_FPTOSI_SAT", body, "s32", "amdgpu")["f"]).count("G_SELECT") <= 2


@each_format
@pytest.mark.parametrize("mode", ["ieee", "flush", "dynamic", "positive-zero"])
@pytest.mark.parametrize("results", ["%r:_(T), %n:_(s32)", "%m:_(T), %r:_(T)"])
def test_frexp(format, mode, results):
    body, type = f"{results} = G_FFREXP %x", f"s{format.width}"
    check("G_FFREXP", body, type, "aarch64", mode, special_values(format))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("flags", ["", "ninf"])
def test_modf(mode, flags):
    body = f"%r:_(T), %n:_(T) = {flags} G_FMODF %x\n$vgpr1 = COPY %n"
    check("G_FMODF", body, "s32", "amdgpu", mode, special_values(mir.FLOAT))


def test_sine_and_cosine_keep_their_places():
    _, after, _ = lowered("%r:_(T), %c:_(T) = G_FSINCOS %x", "s32")
    assert [after.definition(name).operation for name in ("%r", "%c")] == ["G_FSIN", "G_FCOS"]


@pytest.mark.parametrize(
    ("target", "operation", "start"),
    [
        ("amdgpu", "G_VECREDUCE_FADD", ""),
        ("amdgpu", "G_VECREDUCE_SEQ_FADD", "%y, "),
        ("amdgpu", "G_VECREDUCE_SEQ_FMUL", "%y, "),
        ("aarch64", "G_VECREDUCE_FMUL", ""),
    ],
)
def test_sums_and_products_keep_their_order(target, operation, start):
    body = "%z:_(T) = G_FNEG %x\n%v:_(<3 x s32>) = G_BUILD_VECTOR %x, %z, %y\n"
    check(operation, f"{body}%r:_(T) = {operation} {start}%v", "s32", target)


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("width", [8, 16, 64])
def test_llc_finishes_conversions_to_other_widths(width):
    body = f"%n:_(s{width}) = G_FPTOSI_SAT %x\n{as_result(mir.FLOAT, width)}"
    assert "v_cndmask" in finish(lowered(body, "s32")[2])
