"""Calls to the integer helpers of libgcc and compiler-rt, such as `__udivdi3`, on RISC-V."""

from __future__ import annotations

import re

from legalizer.integers.parts import Long
from legalizer.integers.words import ANY
from legalizer.lowerings.physical import clear_physical_registers
from legalizer.site import Site
from mir import Function, Opaque, OperandLike, Register

_STEMS = {"G_MUL": "mul", "G_SDIV": "div", "G_UDIV": "udiv", "G_SREM": "mod", "G_UREM": "umod"}
_MODES = {32: "si", 64: "di", 128: "ti"}  # GCC's names
_FIRST_ARGUMENT = 10
_STACK_POINTER = [Register("$x2", ("implicit-def",)), Register("$x2", ("implicit",))]
_ABI = re.compile(r'target-abi(?:=|", !")(?:ilp32|lp64)([def]?)')


def call_helper(site: Site) -> str:
    """For operands of one register or two. They go in a0 and up, and the result comes there."""
    clear_physical_registers(site)
    builder, long = site.builder, Long(site, site.target.pointer_width(0))
    words = [long.words.register(word) for use in long.uses for word in long.split(use, ANY)]
    passed = [f"$x{_FIRST_ARGUMENT + number}" for number in range(len(words))]
    returned = passed[: long.count]
    name = f"__{_STEMS[site.operation]}{_MODES[site.type.width]}3"
    operands: list[OperandLike] = [
        Opaque(f"target-flags(riscv-call) &{name}"),
        Opaque(_preserved(site.function)),
        Register("$x1", ("implicit-def",)),
        *(Register(each, ("implicit",)) for each in passed),
        *(Register(each, ("implicit-def",)) for each in returned),
    ]
    builder.insert("ADJCALLSTACKDOWN", (), [0, 0, *_STACK_POINTER])
    for register, word in zip(passed, words, strict=True):
        builder.build("COPY", register, word)
    builder.insert("PseudoCALL", (), operands)
    builder.insert("ADJCALLSTACKUP", (), [0, 0, *_STACK_POINTER])
    return long.merged([builder.build("COPY", long.words.type, each) for each in returned])


def _preserved(function: Function) -> str:
    """The registers that a callee keeps: by the ABI that is named, or else by llc's default."""
    target = function.target
    if named := _ABI.search(" ".join(target.llc_flags)) or _ABI.search(function.module_ir.text):
        letter = named[1]
    else:
        letter = next((each for each in "edf" if target.has_feature(each)), "")
    return f"csr_ilp32{letter}_lp64{letter}"
