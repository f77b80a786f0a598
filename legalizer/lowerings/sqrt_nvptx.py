"""NVPTX's approximate roots, which only `afn` allows. G_FSQRT itself is selected as sqrt.rn."""

from __future__ import annotations

from legalizer.lowerings.formulas import format_of
from legalizer.reshape import unmerge
from legalizer.site import Site
from mir import DOUBLE, FLOAT, Flush, Instruction

_ROOTS = (
    "G_FSQRT",
    "llvm.nvvm.sqrt.f",
    "llvm.nvvm.sqrt.approx.f",
    "llvm.nvvm.sqrt.approx.ftz.f",
)


def generic_sqrt(site: Site) -> str:
    """G_FSQRT of a negative number is a NaN too, so no select is needed."""
    return site.build("G_FSQRT", site.type, *site.uses, flags=site.flags)


def approximate_sqrt(site: Site) -> str:
    return site.build(_intrinsic(site, "sqrt"), site.type, *site.uses, flags=site.flags)


def approximate_rsqrt(site: Site) -> str | None:
    """1 / sqrt(x), with `afn` on both. The root stays for any other users, and llc drops it."""
    root, format = _root_under_one(site), site.type.float_format
    if root is None or format not in (FLOAT, DOUBLE) or site.type.is_scalable:
        return None
    flags = [flag for flag in site.flags if flag in root.flags]
    lanes = [
        site.build(_intrinsic(site, "rsqrt"), site.type.element, lane, flags=flags)
        for lane in unmerge(site, root.uses[0])
    ]
    return site.build("G_BUILD_VECTOR", site.type, *lanes) if site.type.is_vector else lanes[0]


def _root_under_one(site: Site) -> Instruction | None:
    numerator, denominator = site.uses
    root, format = site.function.definition(denominator), site.type.float_format
    if root is None or root.operation not in _ROOTS or "afn" not in root.flags or format is None:
        return None
    return root if site.fact(numerator).value == format.bias << format.fraction_bits else None


def _intrinsic(site: Site, function: str) -> str:
    """The instruction has the denormal mode in its name. Doubles are never flushed."""
    if format_of(site) == DOUBLE:
        return f"llvm.nvvm.{function}.approx.d"
    flushes = site.env.denormals(FLOAT).inputs == (Flush.SIGNED_ZERO,)
    return f"llvm.nvvm.{function}.approx{'.ftz' * flushes}.f"
