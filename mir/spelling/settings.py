"""Misspellings in what chooses the target and the mode: flags, the RUN line, and the IR."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from mir import llc_flags
from mir.cpus import CPUS
from mir.embedded_ir import EmbeddedIR, IRFunction
from mir.errors import Location, MirWarning
from mir.spelling.nearest import Slip, is_sibling, listed_names, nearest, words
from mir.target import Target, TargetArguments, architecture_names, cpu_fault, triple_in
from mir.triples import ARCHITECTURE_NAMES, architecture_first, without_version

# The later words of a triple that mean something to us, and real ones that look like slips of them.
_SYSTEMS = words("amdhsa darwin gnuabin32 gnux32 gnu_ilp32 mingw32 windows")
_LOOKALIKE_SYSTEMS = words("gnuf32 mingw")
_READ_FEATURES = words("wavefrontsize32 wavefrontsize64 enable-flat-scratch fullfp16")
_POSSIBLE_AMD_GPU = re.compile(r"gfx([6-9]|1\d)(\d\w|(-\d+)?-generic)")
_READ_FLAGS = (*llc_flags.TARGET_FLAGS, *llc_flags.FLAGS)
_LOOKALIKE_FLAGS = words("mtune mabi arch triple cpu")

_VALUES = {
    "denormal-fp-math": llc_flags.DENORMAL_MODES,
    "denormal-fp-math-f32": llc_flags.DENORMAL_MODES,
    "no-signed-zeros-fp-math": llc_flags.SWITCH,
    "amdgpu-ieee": llc_flags.SWITCH,
    "amdgpu-dx10-clamp": llc_flags.SWITCH,
}
_LAUNCH_BOUNDS = words(
    "amdgpu-flat-work-group-size amdgpu-max-num-workgroups nvvm.maxntid nvvm.reqntid"
)
_ATTRIBUTES = (*_VALUES, *_LAUNCH_BOUNDS, "target-cpu", "target-features")
_LOOKALIKE_ATTRIBUTES = ("target-abi",)
_CLASSES = words("all nan snan qnan inf ninf pinf norm nnorm pnorm sub nsub psub zero nzero pzero")
_CONVENTIONS = tuple(
    f"amdgpu_{name}"
    for name in words("kernel gfx gfx_whole_wave cs cs_chain cs_chain_preserve es gs hs ls ps vs")
)
_WITH_ARGUMENTS = re.compile(r"\b(\w+)\(([^()]*)\)")


def misspelt_target(
    target: Target, given: TargetArguments, ir: EmbeddedIR, run_line: str, run_place: Location
) -> Iterator[MirWarning]:
    """Those in whichever of the arguments, the IR's triple and the RUN line had their say."""

    def place(slip: Slip, is_given: object) -> MirWarning:
        if is_given:
            return slip.at(Location(run_place.file))
        rows = run_place.text.split("\n")
        row = next(
            (at for at, text in enumerate(rows) if slip.word in text.lower() or slip.word in text),
            0,
        )
        return slip.at(Location(run_place.file, run_place.line + row, run_place.column, rows[row]))

    for slip in _triple_slips(target.triple):
        is_from_ir = ir.triple and not given["triple"]
        yield (
            slip.at(ir.locate("triple", slip.word)) if is_from_ir else place(slip, given["triple"])
        )
    if cause := cpu_fault(target):
        # A RUN line may be meant for a later LLVM, so its processor is not refused as a flag's is.
        location = place(Slip("", target.cpu, ""), given["cpu"]).location
        yield MirWarning(f"RUN line: {cause}", location, bool(_cpu_slip(target.cpu, target.arch)))
    for slip in _feature_slips(target.features, target.arch):
        yield place(slip, given["features"])
    for slip in _flag_slips(run_line):
        yield place(slip, False)
    in_run_line = Target(triple_in(run_line))
    is_contested = ir.triple and in_run_line and not given["triple"]
    if is_contested and (what := _difference(Target(ir.triple), in_run_line)):
        cause = (
            f"llc would take the RUN line's {in_run_line.triple}, which has another {what};"
            " choose one with -mtriple"
        )
        yield MirWarning(cause, ir.locate("triple", ir.triple), changes_answer=False)


def _difference(one: Target, other: Target) -> str | None:
    """The first thing that matters to us in which two triples differ."""
    pairs = {
        "architecture": (one.arch, other.arch),
        "byte order": (one.is_big_endian, other.is_big_endian),
        "pointer width": (one.pointer_width(0), other.pointer_width(0)),
        "ABI": ("amdhsa" in one.triple, "amdhsa" in other.triple),
    }
    return next((what for what, (first, second) in pairs.items() if first != second), None)


def misspelt_ir(function: IRFunction, ir: EmbeddedIR, arch: str) -> Iterator[MirWarning]:
    slips = [*_attribute_slips(tuple(function.attributes.items()), arch)]
    if function.calling_convention.startswith("amdgpu_"):
        slips += _among("calling convention", function.calling_convention, _CONVENTIONS)
    for node in function.metadata:
        slips += _among("metadata", node, ("reqd_work_group_size",), slips=2)
    for value in (function.result, *function.parameters):
        slips += _parameter_slips(value.text) if "(" in value.text else ()
    for slip in slips:
        yield slip.at(ir.locate(f"@{function.name}", slip.word))


def _among(kind: str, word: str, known: tuple[str, ...], slips: int = 1) -> list[Slip]:
    meant = None if word in known else nearest(word, known, slips)
    return [Slip(kind, word, meant)] if meant else []


@functools.lru_cache(maxsize=256)
def _parameter_slips(text: str) -> tuple[Slip, ...]:
    slips = []
    for name, arguments in _WITH_ARGUMENTS.findall(re.sub(r'"[^"]*"', "", text)):
        slips += _among("attribute", name, ("nofpclass",), slips=2)
        slips += _among("attribute", name, ("range",))
        for word in arguments.split() if name == "nofpclass" else ():
            slips += _among("class", word, _CLASSES)
    return tuple(slips)


@functools.lru_cache(maxsize=256)
def _attribute_slips(attributes: tuple[tuple[str, str], ...], arch: str) -> tuple[Slip, ...]:
    slips: list[Slip] = []
    for name, value in attributes:
        if name == "target-cpu":
            slips += filter(None, [_cpu_slip(value, arch)])
        elif name == "target-features":
            slips += _feature_slips(tuple(value.split(",")), arch)
        elif name in _VALUES:
            for word in value.split(","):
                slips += _value_slips(word.strip(), _VALUES[name])
        elif name not in _LOOKALIKE_ATTRIBUTES and name != "denormal_fpenv":
            slips += _among("attribute", name, _ATTRIBUTES, slips=2)
    return tuple(slips)


def _value_slips(word: str, known: tuple[str, ...]) -> list[Slip]:
    return _among("value", word, known, slips=2 if len(word) > len("false") else 1)


def _triple_slips(triple: str) -> Iterator[Slip]:
    name, *rest = architecture_first(triple)
    own = architecture_names()
    if name and name not in own and without_version(name) not in ARCHITECTURE_NAMES:
        meant = nearest(name, [*ARCHITECTURE_NAMES, *own])
        # Too many short words are one letter away from another, so only a swap counts there.
        if meant and (len(name) > len("mips") or sorted(name.lower()) == sorted(meant)):
            yield Slip("architecture", name, meant)
    for word in rest:
        if word not in _LOOKALIKE_SYSTEMS:
            slips = _among("word of a triple", word, _SYSTEMS)
            yield from (slip for slip in slips if not word.startswith(slip.meant))


def _cpu_slip(cpu: str, arch: str) -> Slip | None:
    """A processor with a new number may be a later one, if a GPU could have that number."""
    known = CPUS.get(arch, frozenset()) if arch else frozenset().union(*CPUS.values())
    meant = None if cpu in known else nearest(cpu, sorted(known))
    if meant is None or _POSSIBLE_AMD_GPU.fullmatch(cpu):
        return None
    is_later = is_sibling(cpu, meant) and not meant.startswith("gfx")
    return None if is_later else Slip("processor", cpu, meant)


def _feature_slips(features: tuple[str, ...], arch: str) -> Iterator[Slip]:
    known = listed_names("features.txt").get(arch, ()) if any(features) else ()
    for name in (feature.strip().lstrip("+-") for feature in features):
        if name not in known and (meant := nearest(name, known)):
            is_read = meant in _READ_FEATURES
            if is_read or not is_sibling(name, meant):
                yield Slip("feature", name, meant, is_read)


def _flag_slips(run_line: str) -> Iterator[Slip]:
    for name, value in llc_flags.flags_in(run_line):
        if name in llc_flags.FLAGS and llc_flags.normal_value(name, value) is None:
            yield from _value_slips(value, llc_flags.FLAGS[name] or ())
        elif name not in _LOOKALIKE_FLAGS:
            yield from _among("flag", name, _READ_FLAGS)
