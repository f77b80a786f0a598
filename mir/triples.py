"""LLVM 22's triples: the architectures, with their other names, byte orders and pointer widths."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping

import attrs

_NAMES = {  # by byte order and pointer width
    ("little", 16): "avr msp430",
    ("little", 32): """amdil arc arm csky dxil hexagon hsail i386 i486 i586 i686 i786 i886 i986
        kalimba loongarch32 mipsallegrexel mipsel mipsisa32r6el mipsr6el nvptx powerpcle ppc32le
        ppcle r600 renderscript32 riscv32 shave sparcel spir spirv32 tcele thumb wasm32 x86 xcore
        xscale xtensa""",
    ("little", 64): """aarch64 aarch64_32 aarch64_lfi amd64 amdgcn amdgpu amdil64 arm64 arm64_32
        arm64e arm64ec bpf bpf_le bpfel hsail64 loongarch64 mips64el mips64r6el mipsisa64r6el
        mipsn32el mipsn32r6el nvptx64 powerpc64le ppc64le renderscript64 riscv64 spir64 spirv
        spirv64 ve wasm64 x86_64 x86_64h""",
    ("big", 32): """armeb lanai m68k mips mipsallegrex mipseb mipsisa32r6 mipsr6 powerpc powerpcspe
        ppc ppc32 riscv32be sparc tce thumbeb xscaleeb""",
    ("big", 64): """aarch64_be arm64eb bpf_be bpfeb mips64 mips64eb mips64r6 mipsisa64r6 mipsn32
        mipsn32r6 powerpc64 ppc64 ppu riscv64be s390x sparc64 sparcv9 systemz""",
}
ARCHITECTURE_NAMES = {name: layout for layout, names in _NAMES.items() for name in names.split()}

# Names that may carry a version, and what they are without it.
_VERSIONED = {
    r"(arm|thumb)(eb)?v\d[\w.]*?(eb)?": r"\1\2\3",
    r"(spirv32|spirv64|dxil)v\d\.\d+": r"\1",
    r"(spirv|kalimba|amdgpu)(?!32|64)\d[\d.a-z]*": r"\1",
}
# Patterns for a triple followed by llc's flags, with the width that they give to every pointer.
_ABI_WIDTHS = {
    r"mips.* -target-abi=n64": 64,
    r"mips.* -target-abi=[no]32": 32,
    r"mips\S*abin32|mipsn32\w*(?![\w-])": 32,
    r"(x86_64|amd64)\S*(gnu|musl)x32": 32,
    r"(aarch64|arm64)\S*ilp32": 32,
    r"(aarch64|arm64)_32\S*-(darwin|ios|macos|tvos|watchos|xros|macho)": 32,
    r"(ppc64|powerpc64|ppu)\S*-lv2": 32,
}
# The same, for address spaces that are unlike the rest.
_SPACE_WIDTHS = {
    r"nvptx.* -nvptx-short-ptr=true": {3: 32, 4: 32, 5: 32, 7: 32},
    r"wasm": {10: 8, 20: 8},
    r"(s390x|systemz)\S*-zos": {1: 32},
}


@attrs.frozen(eq=False)
class Layout:
    is_big_endian: bool
    pointer_width: int
    space_widths: Mapping[int, int]


def without_version(word: str) -> str:
    """`armv7eb` is `armeb`, and `spirv1.6` is `spirv`."""
    for pattern, plain in _VERSIONED.items():
        if match := re.fullmatch(pattern, word):
            return match.expand(plain)
    return word


def architecture_first(triple: str) -> list[str]:
    """The triple's words. As in llc, the architecture is found wherever it stands."""
    words = triple.replace("x86-64", "x86_64").split("-")
    found = next((word for word in words if without_version(word) in ARCHITECTURE_NAMES), words[0])
    words.remove(found)
    return [found, *words]


@functools.lru_cache(maxsize=256)
def layout_of(triple: str, llc_flags: tuple[str, ...]) -> Layout:
    """An architecture that LLVM 22 lacks is little-endian and 64-bit unless its name says not."""
    words = architecture_first(triple)
    name = without_version(words[0])
    guess = "big" if name.endswith(("_be", "eb")) else "little", 32 if name.endswith("32") else 64
    order, width = ARCHITECTURE_NAMES.get(name, guess)
    text = " ".join(["-".join(words), *llc_flags])
    width = next((bits for abi, bits in _ABI_WIDTHS.items() if re.match(abi, text)), width)
    spaces = next((widths for abi, widths in _SPACE_WIDTHS.items() if re.match(abi, text)), {})
    return Layout(order == "big", width, spaces)
