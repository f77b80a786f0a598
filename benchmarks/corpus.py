"""Real compiler output to measure on: our OpenCL kernels, darktable's, and AMD's library OCML.

It is built for gfx900 from Debian's llvm-22, clang-22 and rocm-device-libs, and kept in build/.
"""

from __future__ import annotations

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

TRIPLE, CPU = "amdgcn-amd-amdhsa", "gfx900"
TARGET = (f"-mtriple={TRIPLE}", f"-mcpu={CPU}")
KERNELS = Path(__file__).resolve().parent / "kernels"
CACHE = KERNELS.parent.parent / "build" / "corpus"

_OCML_SETTINGS = (
    "correctly_rounded_sqrt_off",
    "daz_opt_off",
    "finite_only_off",
    "unsafe_math_off",
    "isa_version_900",
    "wavefrontsize64_on",
)


class Sample(NamedTuple):
    name: str
    bitcode: Path
    mir: Path  # as it stands before llc's legalizer


def run(*command: str | Path, input: bytes = b"") -> bytes:
    """What a program prints. If it is missing or fails, the benchmark ends with the reason."""
    try:
        done = subprocess.run(command, input=input, capture_output=True, check=False)
    except FileNotFoundError:
        hint = "install Debian's llvm-22, clang-22 and rocm-device-libs"
        raise SystemExit(f"{command[0]} was not found: {hint}") from None
    if done.returncode:
        raise SystemExit(f"{command[0]} failed: {done.stderr[:2000].decode(errors='replace')}")
    return done.stdout


def llc(*arguments: str | Path, input: str = "") -> str:
    return run("llc-22", *TARGET, *arguments, "-o", "-", input=input.encode()).decode()


def kernels() -> list[Sample]:
    return [kernel(source.stem) for source in sorted(KERNELS.glob("*.cl"))]


def kernel(name: str) -> Sample:
    sample, source = _sample(name), KERNELS / f"{name}.cl"
    if not sample.mir.exists() or sample.mir.stat().st_mtime < source.stat().st_mtime:
        options = ("-target", TRIPLE, f"-mcpu={CPU}", "-nogpulib", "-O2", "-cl-std=CL2.0")
        module = run("clang-22", *options, "-S", "-emit-llvm", source, "-o", "-")
        _store(sample, module, drop="^__clang_ocl_kern_imp_")  # clang's second copy of each body
    return sample


def ocml() -> Sample:
    sample = _sample("ocml")
    if not sample.mir.exists():
        library = ocml_bitcode()
        text = run("llvm-dis-22", library, "-o", "-")
        # With their own linkage the functions would all be dropped as unused.
        text = re.sub(rb"(?m)^define linkonce_odr protected", b"define", text)
        settings = (library.with_name(f"oclc_{setting}.bc") for setting in _OCML_SETTINGS)
        linked = run("llvm-link-22", "-", *settings, input=text)
        module = run("opt-22", "-O2", f"-mcpu={CPU}", input=linked)
        _store(sample, module, drop="native_.*_f64")  # llc cannot compile these
    return sample


def darktable() -> list[Sample]:
    """The 36 programs of darktable's 265 kernels, which ../shared/darktable-mir builds."""
    folder = CACHE.with_name("darktable")
    if not folder.exists():
        script = KERNELS.parents[2] / "shared" / "darktable-mir"
        if not script.exists():
            raise SystemExit(f"{script} was not found: it builds darktable's kernels")
        partial = folder.with_suffix(".partial")  # so that a broken run leaves no corpus
        run(script, partial)
        partial.replace(folder)
    return [
        Sample(path.stem, path.with_suffix(".bc"), path) for path in sorted(folder.glob("*.mir"))
    ]


def ocml_bitcode() -> Path:
    """Debian's ocml.bc."""
    files = map(Path, run("dpkg", "-L", "rocm-device-libs").decode().splitlines())
    return next(file for file in files if file.name == "ocml.bc")


def _sample(name: str) -> Sample:
    return Sample(name, CACHE / f"{name}.bc", CACHE / f"{name}.mir")


def _store(sample: Sample, module: bytes, drop: str) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    run("llvm-extract-22", "-delete", f"-rfunc={drop}", "-o", sample.bitcode, input=module)
    partial = sample.mir.with_suffix(".partial")  # so that a broken run leaves no sample
    partial.write_text(llc("-global-isel", "-stop-before=legalizer", sample.bitcode))
    partial.replace(sample.mir)
