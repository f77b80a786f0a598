"""Random functions for llc, from the generator of the property tests."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence

from gisel.llc.lit import RunLine
from gisel.llc.sources import Source, run_for
from gisel.testing.generator import drawable_operations, random_function
from gisel.testing.generator.recipes import architecture
from gisel.verify.draws import Draws
from mir import Function, MirError, Target
from mir.internal import GENERIC, TargetArguments, choose_target

_RISCV_FLOATS = ("+f", "+d")  # the generator passes its arguments in these registers
_TARGETS = (
    Target("aarch64-linux-gnu"),
    Target("amdgcn-amd-amdhsa", "gfx900"),
    Target("riscv64", features=("+m", *_RISCV_FLOATS)),
    Target("x86_64-linux-gnu"),
    Target("aarch64-linux-gnu", features=("+fullfp16",)),
    Target("amdgcn-amd-amdhsa", "gfx1100"),
    Target("riscv32", features=("+m", *_RISCV_FLOATS, "+zbb")),
    Target("amdgcn-amd-amdhsa", "gfx700"),
)
_BATCH = 25  # functions for one run of llc

# Patterns for opcodes without their G_. First those that no pass need expect in its input.
_NEVER = r"ASSERT_\w*|INDEXED_\w*|(STEP|SPLAT)_VECTOR|VSCALE|\w*_SUBVECTOR|.BFX|BUILD_VECTOR_TRUNC"
# Those that combines are mostly about.
_USUAL = r"""ADD|SUB|MUL|AND|OR|XOR|SHL|.SHR|[ZS]EXT|ANYEXT|TRUNC|SEXT_INREG|SELECT|ICMP|FREEZE
    |[US](DIV|REM|MIN|MAX|ADDO|SUBO)|F(ADD|SUB|MUL|NEG|ABS|CMP)|SHUFFLE_VECTOR|\w*_VECTOR_ELT|LOAD|STORE"""
# Those that llc-22 cannot legalize anywhere, and then on each architecture, with types likewise.
_UNSUPPORTED = (
    r"\w*FIX(SAT)?|.AVG\w*|TRUNC_.SAT_.|STRICT_\w*|FFREXP|FSINCOS|INTRINSIC_FPTRUNC_ROUND"
)
_ON_VECTORS = (
    r"\w*VEC\w*|FPTO.I_SAT|(INTRINSIC_)?L?LR(INT|OUND)|INSERT|F(MIN|MAX)(IMUM|NUM_IEEE)|FMAD"
)
_LACKING = {
    "aarch64": (r"FCANONICALIZE|F(MIN|MAX)(IMUMNUM|NUM_IEEE)|.SHLSAT", r"s[2-5]\b|s33>"),
    "amdgcn": (
        r"ABD.|.CMP(?<![IF]CMP)|CONSTANT_FOLD\w*|FA?(SIN|COS|TAN)H|FA(SIN|COS)|FA?TAN2?|FMODF"
        r"|FNEARBYINT|FPTO.I_SAT|VECREDUCE_(SEQ_)?F(ADD|MUL)|VECTOR_COMPRESS",
        r"s[2-5]>",
    ),
    "riscv": (_ON_VECTORS, r"<\d|\bhalf\b|\(s16\) = (\w+ )*G_(F(?!REEZE|SH)|.ITOFP)|BRJT"),
    "x86": (
        rf"{_ON_VECTORS}|AB(S|D.)|BITREVERSE|CT(LZ\w*|POP)|F(CANONICALIZE|COPYSIGN|LDEXP|MA|MODF|REM)"
        r"|F(MIN|MAX)\w*|F(NEARBY|R)INT|INTRINSIC_ROUND|IS_FPCLASS|PTRMASK|FSH.|ROT.|\w*SAT|[SU]CMP"
        r"|S(ADD|SUB)[OE]|.MULO|.DIVREM",
        r"<\d|\bhalf\b|\(s16\) = (\w+ )*G_(F(?!REEZE)|.ITOFP)|BRJT",
    ),
}
# What the generator may write, but llc refuses or the IR translator never makes.
_MISSHAPEN = re.compile(
    r"s(\d+)>?\) = G_SEXT_INREG .*, \1$|G_GLOBAL_VALUE .* \+"
    r"|(?<!s1)(?<!s1>)\) = (\w+ )*G_([IF]CMP|[SU](ADD|SUB|MUL)[OE]) "
)


def random_sources(
    count: int, seed: int, given: TargetArguments, only: str | None = None
) -> Iterator[Source]:
    """The function called `r7` depends only on the seed and on the target that is given."""
    targets = _targets(given)
    stride = _BATCH * len(targets)
    for start in range(0, count, stride):
        for offset, target in enumerate(targets):
            numbers = range(start + offset, min(start + stride, count), len(targets))
            wanted = (number for number in numbers if only in (None, f"r{number}"))
            if functions := {n: _function(target, seed << 32 | n) for n in wanted}:
                line = RunLine(run_for(target), ())
                yield Source(f"random-{seed}", _joined(functions), lines=(line,))


def _targets(given: TargetArguments) -> Sequence[Target]:
    target = choose_target(given)
    if not target:
        if target.cpu or target.features:
            raise MirError("give -mtriple too, to say whose processor or features these are")
        return [Target(t.triple, t.cpu, t.features, target.llc_flags) for t in _TARGETS]
    if target.arch not in _LACKING or (target.arch == "x86" and target.pointer_width(0) < 64):
        raise MirError("random functions are only for AArch64, AMDGPU, RISC-V and x86-64")
    needed = _RISCV_FLOATS if target.arch == "riscv" else ()
    return [Target(target.triple, target.cpu, needed + target.features, target.llc_flags)]


def _function(target: Target, seed: int) -> Function:
    """Each has few different operations, so that they meet in the patterns that llc looks for.

    Most keep to what llc can legalize. The others still go through its first combiner.
    """
    draws = Draws.seeded(seed)
    opcodes, types = _LACKING[target.arch]
    unwanted = _NEVER if draws.chance(10) else f"{_NEVER}|{_UNSUPPORTED}|{opcodes}"
    every, usual = _operations(unwanted)
    is_unwanted = re.compile(rf"\bG_({unwanted})\b" + ("" if unwanted == _NEVER else f"|{types}"))
    has_vectors = not re.search(types, "<2")
    has_branches, is_dense = draws.chance(15), draws.chance(70)
    while True:
        operations = [draws.pick(usual if draws.chance(60) else every) for _ in range(3)]
        function = random_function(
            draws,
            operations,
            [target],
            vectors=has_vectors,
            control_flow=has_branches,
            is_dense=is_dense,
        )
        lines = [str(each) for each in function.instructions()]
        if not any(is_unwanted.search(line) or _MISSHAPEN.search(line) for line in lines):
            return function


@functools.cache
def _operations(unwanted: str) -> tuple[list[str], list[str]]:
    """All the generic ones but these, and the usual ones among them."""
    generic = (
        x for x in (*drawable_operations(), "G_STORE") if x in GENERIC and not architecture(x)
    )
    every = [name for name in generic if not re.fullmatch(f"G_({unwanted})", name)]
    return every, [name for name in every if re.fullmatch(f"G_({_USUAL})", name, re.VERBOSE)]


def _joined(functions: dict[int, Function]) -> str:
    """One file. Each has been generated as `f`, with variables and metadata counted from 0."""
    ir, code = [], []
    for number, function in functions.items():
        own = function.module_ir.text.splitlines()[1:-1] or ["  define void @f() { ret void }"]
        ir += [_renamed(line, number) + "\n" for line in own]
        name = f"name: r{number}\ntracksRegLiveness: true\n"
        code.append(_renamed(str(function), number).replace("name: f\n", name, 1))
    return "".join(["--- |\n", *ir, "...\n", *code])


def _renamed(text: str, number: int) -> str:
    text = re.sub(r"@g(?=\d)", f"@r{number}.g", text).replace("@f(", f"@r{number}(")
    return re.sub(r"!(\d+)", lambda node: f"!{number * 100 + int(node[1])}", text)
