"""A function's floating-point mode, from its IR attributes and its YAML, as llc takes them."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping

import attrs

from mir.embedded_ir import IRFunction
from mir.environment import DenormalMode, Flush, FPMode
from mir.header import Header
from mir.llc_flags import with_flags
from mir.target import Target

_SHADER = re.compile(r"amdgpu_(ps|vs|gs|hs|es|ls|cs|cs_chain\w*)|cc ?(8[7-9]|9[0356]|10[45])")
_TRUTH = {
    **dict.fromkeys(("true", "yes", "on", "y"), True),
    **dict.fromkeys(("false", "no", "off", "n"), False),
}
_INFO = "machineFunctionInfo"
_PRESERVE_SIGN = DenormalMode.parse("preserve-sign")


def read_mode(target: Target, header: Header, ir: IRFunction | None) -> FPMode:
    attributes = with_flags(ir.attributes if ir else {}, target.llc_flags)
    float_denormals, other_denormals = _denormals_in_ir(attributes)
    # With no target named, a `mode:` key can only be AMDGPU's, and to ignore it would be unsound.
    if target and target.generation is None:
        return _as_hardware_runs_it(target.arch, float_denormals, other_denormals)
    mode = header.get(_INFO, "mode") or {}
    if not isinstance(mode, dict):
        raise header.error(_INFO, "`mode` must hold keys such as `ieee: false`", "mode")

    def bit(key: str) -> bool:
        value = mode.get(key, "true")
        if not isinstance(value, str) or value.lower() not in _TRUTH:
            raise header.error(_INFO, f"`{key}` must be true or false", key)
        return _TRUTH[value.lower()]

    def in_yaml(prefix: str, in_ir: DenormalMode) -> DenormalMode:
        return _joined(bit(f"{prefix}-output-denormals"), bit(f"{prefix}-input-denormals"), in_ir)

    ieee, dx10_clamp = bit("ieee"), bit("dx10-clamp")
    if (target.generation or 0) >= 12:  # no mode bits: the calling convention's default stays
        ieee, dx10_clamp = not (ir and _SHADER.fullmatch(ir.calling_convention)), True
    return FPMode(
        ieee, dx10_clamp, in_yaml("fp32", float_denormals), in_yaml("fp64-fp16", other_denormals)
    )


@functools.cache
def _as_hardware_runs_it(arch: str, single: DenormalMode, other: DenormalMode) -> FPMode:
    """Where a target cannot do as the attributes say, both are allowed for."""
    mode, keeping = FPMode(True, True, single, other), DenormalMode()
    if arch == "nvptx":
        # If float results are to be flushed, llc puts .ftz on floats and on most operations on
        # halves, which flushes operands too. Nothing else is ever flushed.
        real = _PRESERVE_SIGN if Flush.SIGNED_ZERO in single.outputs else keeping
        mode = FPMode(True, True, single.join(real), other.join(keeping))
        half = mode.other_denormals.join(real)
    elif arch == "riscv":  # it cannot flush
        return mode.or_keeping_subnormals()
    elif arch in ("aarch64", "arm", "x86"):  # the bit that flushes doubles leaves halves alone
        half = other.join(keeping)
    else:
        return mode
    return mode if half == mode.other_denormals else attrs.evolve(mode, half_denormals=half)


@functools.cache
def _joined(keeps_outputs: bool, keeps_inputs: bool, in_ir: DenormalMode) -> DenormalMode:
    """Parts of llc follow the YAML and parts the IR, so flushing is certain only if both say so."""
    words = ("ieee" if keeps else "preserve-sign" for keeps in (keeps_outputs, keeps_inputs))
    return DenormalMode.parse(",".join(words)).join(in_ir)


def _denormals_in_ir(attributes: Mapping[str, str]) -> tuple[DenormalMode, DenormalMode]:
    other = attributes.get("denormal-fp-math", "ieee")
    single = attributes.get("denormal-fp-math-f32", other)
    if "denormal_fpenv" in attributes:  # the spelling after LLVM 22
        spelled = attributes["denormal_fpenv"].replace("preservesign", "preserve-sign")
        other, _, single = spelled.replace("positivezero", "positive-zero").partition("float:")
        other = other.strip(" ,").replace("|", ",")
        single = single.replace("|", ",") or other
    return _denormal_mode(single), _denormal_mode(other)


@functools.lru_cache(maxsize=64)
def _denormal_mode(text: str) -> DenormalMode:
    try:
        return DenormalMode.parse(text)
    except ValueError:  # a word that we do not know may mean anything
        return DenormalMode.parse("dynamic")
