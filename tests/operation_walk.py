"""A function for each generic floating-point operation at each type, and what becomes of it."""

import re

import legalizer
import mir
from mir import LLT
from mir.opcodes import GENERIC, SIGNATURES

SCALARS = ["s16", "s32", "s64", "s128"]
VECTORS = ["<2 x s16>", "<3 x s16>", "<4 x s16>", "<2 x s32>", "<3 x s32>", "<2 x s64>"]
OPERATIONS = sorted(
    name
    for name in GENERIC - {"G_FCONSTANT"}
    if {"F", "G"} & {*SIGNATURES[name].results, *SIGNATURES[name].operands}
)
# The register that points to the operands, its type, and the return.
_FRAMES = {
    "amdgcn": ("$vgpr0_vgpr1", "p1", "SI_RETURN"),
    "aarch64": ("$x0", "p0", "RET_ReallyLR"),
    "nvptx": ("$vrframe64", "p0", "Return"),
}


def _slot_types(operation, type):
    """F is the type walked; the others follow from it. None if the operation has no such form."""
    constraints = SIGNATURES[operation].constraints
    slots = {"F": type, "G": type, "I": type.with_width(32), "B": type.with_width(1)}
    if "VECREDUCE" in operation:
        return slots | {"G": type.element} if type.is_vector else None
    if "wider" in constraints:
        return slots | {"G": type.with_width(type.width // 2)} if type.width > 16 else None
    if "narrower" in constraints:
        return slots | {"G": type.with_width(type.width * 2)} if type.width < 128 else None
    if operation == "G_FPOWI":
        return slots | {"I": mir.S32}
    return slots | {"I": type.with_width(64)} if "_LL" in operation else slots


def text_of(operation, type, arch, flags=""):
    """A function that loads the operands and stores the results, which suits any type."""
    signature, slots = SIGNATURES[operation], _slot_types(operation, LLT.parse(type))
    if slots is None:
        return None
    register, pointer, leave = _FRAMES[arch]
    space = ", addrspace 1" * (pointer == "p1")
    lines, operands = [f"%p:_({pointer}) = COPY {register}"], []
    for index, slot in enumerate(signature.operands):
        if slot in slots:
            access = f"(volatile load ({slots[slot]}), align 16{space})"
            lines.append(f"%in{index}:_({slots[slot]}) = G_LOAD %p :: {access}")
        immediate = {"floatpred": "floatpred(olt)", "imm": "3" if "CLASS" in operation else "0"}
        operands.append(immediate.get(slot, f"%in{index}"))
    results = {f"%out{index}": slots[slot] for index, slot in enumerate(signature.results)}
    defs = ", ".join(f"{name}:_({each})" for name, each in results.items())
    lines.append(f"{defs} = {flags} {operation} {', '.join(operands)}")
    for name, each in results.items():
        if each.width == 1:
            each = each.with_width(32)
            lines.append(f"{name}wide:_({each}) = G_ZEXT {name}")
            name += "wide"
        lines.append(f"G_STORE {name}, %p :: (volatile store ({each}), align 16{space})")
    name = "_".join(re.findall(r"\w+", f"{operation} {type} {flags}"))
    body = "".join(f"    {line}\n" for line in [f"liveins: {register}", *lines, leave])
    return f"---\nname: {name}\ntracksRegLiveness: true\nbody: |\n  bb.0:\n{body}...\n"


def walk(target, operations=OPERATIONS, types=SCALARS + VECTORS, flags="", **options):
    """A module of those that were legalized, and each one's report or error."""
    arch = mir.Target(target["triple"]).arch
    texts = {
        (operation, type): text
        for operation in operations
        for type in types
        if (text := text_of(operation, type, arch, flags))
    }
    module, outcomes = mir.parse("".join(texts.values()), **target), {}
    for key, function in zip(texts, list(module), strict=True):
        try:
            outcomes[key] = legalizer.legalize(function, **options)
        except mir.MirError as error:
            outcomes[key] = error
            del module.functions[function.name]
    return module, outcomes
