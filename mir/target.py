"""What the IR needs to know of a target, and how a file and the flags choose one."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TypedDict

import attrs

from mir.cpus import CPUS
from mir.environment import BooleanContents, Booleans
from mir.errors import MirError, suggestion
from mir.llc_flags import choose_flags, flags_in
from mir.triples import architecture_first, layout_of, without_version

_ONE, _ONES = BooleanContents.ZERO_OR_ONE, BooleanContents.ZERO_OR_ALL_ONES


@attrs.frozen(eq=False)
class Architecture:
    name: str
    pattern: str  # a regular expression for the first word of its triples
    booleans: Booleans = attrs.Factory(Booleans)
    pointer_widths: Mapping[int, int] = attrs.Factory(dict)  # for address spaces unlike the rest


_MIXED_POINTERS = {270: 32, 271: 32, 272: 64}
_AMDGPU_POINTERS = {2: 32, 3: 32, 5: 32, 6: 32, 7: 160, 8: 128, 9: 192}
_ARCHITECTURES = [
    Architecture("amdgcn", r"amdgcn|amdgpu[\d.a-z]*", Booleans(_ONE, _ONE, _ONE), _AMDGPU_POINTERS),
    Architecture("aarch64", r"(aarch64|arm64)\w*", Booleans(_ONE, _ONE, _ONES), _MIXED_POINTERS),
    Architecture("riscv", r"riscv(32|64)\w*", Booleans(_ONE, _ONE, _ONE)),
    Architecture("nvptx", r"nvptx(64)?", Booleans(_ONES, _ONES, _ONES), {6: 32}),
    Architecture(
        "x86", r"x86(_64h?)?|amd64|i[3-9]86", Booleans(_ONE, _ONE, _ONES), _MIXED_POINTERS
    ),
    Architecture("arm", r"(arm|thumb|xscale)[\w.]*", Booleans(_ONE, _ONE, _ONES)),
]
_AMDGPU_GENERATIONS = {
    6: ("tahiti", "pitcairn", "verde", "oland", "hainan"),
    7: ("bonaire", "hawaii", "kabini", "kaveri", "mullins", "generic-hsa"),
    8: ("carrizo", "fiji", "iceland", "polaris10", "polaris11", "stoney", "tonga", "tongapro"),
}


def define_architecture(
    name: str, booleans: Booleans | None = None, pointer_widths: Mapping[int, int] | None = None
) -> None:
    """Describes the target whose triples begin with `name`."""
    known = Architecture(name, re.escape(name), booleans or Booleans(), dict(pointer_widths or {}))
    _ARCHITECTURES.insert(0, known)


def architecture_names() -> list[str]:
    """Those that gisel has a description of, the user's own included."""
    return [known.name for known in _ARCHITECTURES]


class TargetArguments(TypedDict):
    """The keyword arguments of `mir.load` and `mir.parse` that choose a target."""

    triple: str | None
    cpu: str | None
    features: str | None
    llc_flags: tuple[str, ...]


@attrs.frozen
class Target:
    """A triple, a processor and its features. With no triple it is false, and has no `arch`."""

    triple: str = ""
    cpu: str = ""
    features: tuple[str, ...] = ()  # as in -mattr: +fullfp16, -wavefrontsize32
    llc_flags: tuple[str, ...] = ()  # others that change meaning, such as -fp-contract=fast
    _architecture: Architecture = attrs.field(init=False, eq=False, repr=False)

    @_architecture.default
    def _find_architecture(self) -> Architecture:
        word = architecture_first(self.triple)[0]
        matches = (known for known in _ARCHITECTURES if re.fullmatch(known.pattern, word))
        return next(matches, None) or Architecture(word, word)

    def __bool__(self) -> bool:
        return bool(self.triple)

    @property
    def architecture(self) -> Architecture:
        return self._architecture

    @property
    def arch(self) -> str:
        """amdgcn, aarch64, riscv, nvptx, x86 or arm; else the triple's first word."""
        return self._architecture.name

    @property
    def is_big_endian(self) -> bool:
        return layout_of(self.triple, self.llc_flags).is_big_endian

    @property
    def booleans(self) -> Booleans:
        return self._architecture.booleans

    @property
    def generation(self) -> int | None:
        """On AMDGPU, 6 for gfx6 up to 12 for gfx12. With no processor llc takes the oldest."""
        if self.arch != "amdgcn":
            return None
        if numbered := re.fullmatch(r"gfx(\d{1,2})(?:\d\w|-.*)", self.cpu):
            return int(numbered[1])
        named = (number for number, cpus in _AMDGPU_GENERATIONS.items() if self.cpu in cpus)
        return next(named, 7 if "amdhsa" in self.triple else 6)

    @property
    def wave_size(self) -> int | None:
        """On AMDGPU, the lanes in a wave."""
        if self.generation is None:
            return None
        return 64 if self.generation < 10 or self.has_feature("wavefrontsize64") else 32

    @property
    def stack_address_bits(self) -> int | None:
        """On AMDGPU, the bits in a stack address: a wave's lanes share its scratch memory."""
        if self.generation is None:
            return None
        return (26 if self.generation >= 12 else 23) - (6 if self.wave_size == 64 else 5)

    def has_feature(self, name: str) -> bool:
        """Whether -mattr or "target-features" turns it on. A processor's own are unknown."""
        return [f[0] for f in self.features if f[1:] == name][-1:] == ["+"]

    def pointer_width(self, address_space: int) -> int:
        layout = layout_of(self.triple, self.llc_flags)
        usual = layout.space_widths.get(address_space, layout.pointer_width)
        return self._architecture.pointer_widths.get(address_space, usual)

    def for_function(self, attributes: Mapping[str, str]) -> Target:
        """As in llc, "target-cpu" wins over -mcpu, and -mattr over "target-features"."""
        features = _split_features(attributes.get("target-features", "")) + self.features
        cpu = attributes.get("target-cpu") or self.cpu
        return Target(self.triple, cpu, features, self.llc_flags)

    def as_arguments(self) -> TargetArguments:
        """What to give `mir.load` or `mir.parse` so that they read for this target."""
        return {
            "triple": self.triple or None,
            "cpu": self.cpu or None,
            "features": ",".join(self.features) or None,
            "llc_flags": self.llc_flags,
        }


def choose_target(given: TargetArguments, ir_triple: str = "", run_line: str = "") -> Target:
    """The flags first, then the embedded IR, then the first RUN line."""
    in_run_line = flags_in(run_line)
    from_run = Target(triple_in(run_line))
    cpu, run_cpu = given["cpu"], dict(in_run_line).get("mcpu", "")
    target = Target(
        given["triple"] or ir_triple or from_run.triple or _triple_of_gpu(cpu or run_cpu)
    )
    if cpu and (cause := cpu_fault(Target(target.triple, cpu))):
        raise MirError(cause)
    if from_run and from_run.arch != target.arch:
        in_run_line, run_cpu = [], ""
    # llc adds up every -mattr, and ignores letter case there, though not in an attribute.
    features = given["features"] or ",".join(
        value for name, value in in_run_line if name == "mattr"
    )
    return Target(
        target.triple,
        cpu or _cpu_in_triple(target.triple) or run_cpu,
        _split_features(features.lower()),
        choose_flags(given["llc_flags"], in_run_line),
    )


def triple_in(run_line: str) -> str:
    """-mtriple, with its architecture replaced if -march names another."""
    options = dict(flags_in(run_line))
    triple, march = options.get("mtriple", ""), options.get("march", "")
    architecture, *rest = architecture_first(triple)
    if not march or architecture_first(march) == [without_version(architecture)]:
        return triple
    return "-".join([march, *rest])


def cpu_fault(target: Target) -> str | None:
    """What is wrong with the processor's name, if LLVM 22 does not know it."""
    cpu = target.cpu
    known = CPUS.get(target.arch, ()) if target else frozenset().union(*CPUS.values())
    if not cpu or not known or cpu in known or cpu == _cpu_in_triple(target.triple):
        return None
    return f"unknown processor '{cpu}'{suggestion(cpu, known)}"


def _triple_of_gpu(cpu: str) -> str:
    """A GPU's name is enough to tell its target."""
    triples = {"amdgcn": "amdgcn", "nvptx": "nvptx64"}
    return next((triples[arch] for arch in triples if cpu in CPUS[arch] - {"generic"}), "")


def _cpu_in_triple(triple: str) -> str:
    """After LLVM 22, `amdgpu9.00-amd-amdhsa` names gfx900, and `amdgpu9-...` its family."""
    version = re.match(r"amdgpu(\d+)(?:\.(\w\w)\b)?", triple)
    return f"gfx{version[1]}{version[2] or '-generic'}" if version else ""


def _split_features(text: str) -> tuple[str, ...]:
    return tuple(name if name[0] in "+-" else f"+{name}" for name in text.split(",") if name)
