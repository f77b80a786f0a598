"""Writes the lists of LLVM 22's intrinsics and features, by which misspellings are found.

python -m benchmarks.llvm_names
"""

import collections
import ctypes
import re
import subprocess
import textwrap
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / "mir" / "spelling"
TRIPLES = {
    "aarch64": "aarch64",
    "amdgcn": "amdgcn",
    "arm": "arm",
    "nvptx": "nvptx64",
    "riscv": "riscv64",
    "x86": "x86_64",
}
WITH_RULES = ["aarch64", "amdgcn", "nvvm", "riscv"]
WITHOUT_RULES = [
    "arm",
    "bpf",
    "dx",
    "hexagon",
    "loongarch",
    "mips",
    "ppc",
    "r600",
    "s390",
    "spv",
    "ve",
    "wasm",
    "x86",
    "xcore",
]


def intrinsics():
    """By their prefix. A target for whose intrinsics gisel has no rule gets an empty group."""
    llvm = ctypes.CDLL("libLLVM.so.22.1")
    llvm.LLVMIntrinsicGetName.restype = ctypes.c_char_p
    groups = collections.defaultdict(list, {f"llvm.{target}.": [] for target in WITHOUT_RULES})
    last = b"llvm.xcore.zext"  # the C API does not say how many there are
    for number in range(1, llvm.LLVMLookupIntrinsicID(last, ctypes.c_size_t(len(last))) + 1):
        name = llvm.LLVMIntrinsicGetName(number, ctypes.byref(ctypes.c_size_t())).decode()
        target = name.split(".")[1]
        if target not in WITHOUT_RULES:
            prefix = f"llvm.{target}." if target in WITH_RULES else "llvm."
            groups[prefix].append(name.removeprefix(prefix))
    return groups


def features():
    groups = {}
    for arch, triple in TRIPLES.items():
        command = ["llc-22", f"-mtriple={triple}", "-mattr=help"]
        listing = subprocess.run(command, input="", capture_output=True, text=True).stderr
        groups[arch] = re.findall(r"(?m)^  (\S+) +- ", listing.partition("Available features")[2])
    return groups


def files():
    for name, groups in {"intrinsics": intrinsics(), "features": features()}.items():
        lines = [f"LLVM 22's {name}, as written by `python -m benchmarks.llvm_names`."]
        for heading, names in sorted(groups.items()):
            listed = " ".join(sorted(set(names)))
            lines += [f"[{heading}]", *textwrap.wrap(listed, 100, break_on_hyphens=False)]
        yield FOLDER / f"{name}.txt", "\n".join(lines) + "\n"


if __name__ == "__main__":
    for path, text in files():
        path.write_text(text)
