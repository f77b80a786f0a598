"""Every stock action on every operation that we know: it is right, or it refuses by name."""

import functools
import os
import re

import pytest

import legalizer
import mir
from gisel import testing
from gisel.testing.generator import drawable_operations
from gisel.testing.generator.recipes import architecture
from legalizer import RuleSet, Table
from mir import S32, S64
from mir.interpreter.registry import SEMANTICS
from mir.opcodes import SIGNATURES
from tests.support import function_of, llc

SEEDS = int(os.environ.get("GISEL_WALK_SEEDS", 6))  # functions drawn for each operation
TARGETS = {
    "amdgcn": mir.Target("amdgcn-amd-amdhsa", "gfx900"),
    "aarch64": mir.Target("aarch64-linux-gnu"),
    "nvptx": mir.Target("nvptx64-nvidia-cuda", "sm_80"),
    "riscv": mir.Target("riscv64"),
}
ACTIONS = {
    "widen to s32": lambda when: RuleSet().widen(S32, when),
    "widen to s64": lambda when: RuleSet().widen(S64, when),
    "scalarize": lambda when: RuleSet().scalarize(when),
    "split": lambda when: RuleSet().split(2, when),
    "compare_and_select": lambda when: RuleSet().lower(legalizer.compare_and_select, when),
    "call_library": lambda when: RuleSet().libcall(legalizer.call_library, when),
}
DRAWN = sorted({*drawable_operations(), "G_PHI"})


def apply(action, operation, function, **assumed):
    """What becomes of the operation's own instructions: changed, refused or declined."""
    own = set(function.instructions())
    rules = ACTIONS[action](lambda site: site.instruction in own).legal()
    try:
        report = legalizer.legalize(function, Table("walk", {operation: rules}), **assumed)
    except mir.MirError as error:
        assert re.match(r"cannot legalize \S+( of .+)?: \S+ \S+ \S+", error.cause), error.cause
        return "refused"
    if report.changes:
        mir.verify(function)
    return "changed" if report.changes else "declined"


def drawn(operation, seed):
    arch = architecture(operation) or ("amdgcn", "aarch64", "nvptx")[seed % 3]
    if operation == "G_PHI":
        return testing.seeded_function(seed, ["G_XOR"], [TARGETS[arch]], size=12)
    seed = seed * len(DRAWN) + DRAWN.index(operation)
    return testing.seeded_function(seed, [operation], [TARGETS[arch]], size=1, control_flow=False)


@functools.cache
def walk(operation):
    """Each drawn function that an action changed: the action, before, after, and the NaN model."""
    changed = []
    for seed in range(SEEDS):
        before, model = drawn(operation, seed), "langref" if seed % 4 == 3 else "hardware"
        for action in ACTIONS:
            after = before.copy()
            if apply(action, operation, after, nan_model=model) == "changed":
                changed.append((action, before, after, model))
    return changed


@pytest.mark.parametrize(
    ("action", "least"), list(zip(ACTIONS, (30, 50, 100, 60, 8, 25), strict=True))
)
def test_an_action_keeps_what_each_operation_computes(action, least):
    compared = set()
    for operation in DRAWN:
        for seed, (applied, before, after, model) in enumerate(walk(operation)):
            if applied == action:
                outcome = testing.assert_refines(before, after, runs=6, seed=seed, nan_model=model)
                if outcome.conclusive:
                    compared.add(operation)
    assert len(compared) >= least


# Physical registers, and what the generator draws though llc-22 refuses it: bfloat types, fields of
# vectors, and an assertion about all of a lane's bits.
_NOT_FOR_LLC = r"\$|bf16|G_[SU]BFX|s(\d+)>\) = G_(ASSERT_.EXT|SEXT_INREG) .*, \1$"


def alone(instruction):
    """The instruction on undefined operands, in a body that needs no IR."""
    types = instruction.block.function.types
    lines = [f"{use}:_({types[use]}) = G_IMPLICIT_DEF" for use in dict.fromkeys(instruction.uses)]
    return "\n".join([*lines, re.sub(r", !range !\d+", "", str(instruction))])


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("arch", ["amdgcn", "aarch64", "nvptx"])
def test_llc_verifies_what_the_actions_build(arch):
    cases = {
        (operation, action, alone(instruction)): None
        for operation in DRAWN
        for action, function, _, _ in walk(operation)
        for instruction in function.instructions()
        if instruction.operation == operation != "G_PHI" and function.target.arch == arch
        if not re.search(_NOT_FOR_LLC, alone(instruction))
    }
    bodies = (body.replace("\n", "\n    ") for _, _, body in cases)
    text = "".join(f"---\nname: f{n}\nbody: |\n  bb.0:\n    {b}\n" for n, b in enumerate(bodies))
    target = TARGETS[arch]
    module = mir.parse(text, target.triple, target.cpu)
    for (operation, action, _), function in zip(cases, module, strict=True):
        apply(action, operation, function)
    flags = f"-mtriple={target.triple}", f"-mcpu={target.cpu}", "-verify-machineinstrs"
    printed = llc(str(module), *flags, "-run-pass=none")
    assert len(re.findall(r"(?m)^name:", printed)) == len(cases) > 100


def written(operation):
    """A use of an operation that is never drawn, on vectors of halves wherever it takes them."""
    signature = SIGNATURES.get(operation)
    results, operands = (signature.results, signature.operands) if signature else ("T", "TT")
    spellings = {"imm": "1", "int": "i16 1", "any": "1", "block": "%bb.0", "P": "%p", "Q": "%p"}
    types = {"P": "p1", "B": "s1"}
    defs = [f"%r{n}:_({types.get(slot, '<4 x s16>')})" for n, slot in enumerate(results)]
    uses = [spellings.get(slot, "%v") for slot in operands]
    if operation.startswith("llvm."):
        operation, uses = "G_INTRINSIC", [f"intrinsic(@{operation})", *uses]
    line = f"{', '.join(defs)} = {operation}" if defs else operation
    inputs = "%v:_(<4 x s16>) = COPY $vgpr0_vgpr1\n%p:_(p1) = COPY $vgpr2_vgpr3"
    return function_of(f"{inputs}\n{line} {', '.join(uses)}")


@pytest.mark.parametrize("action", ACTIONS)
def test_the_other_operations(action):
    others = {name for name in (*SIGNATURES, *SEMANTICS) if name.startswith(("G_", "llvm."))}
    for operation in sorted(others - {*DRAWN}):
        before = written(operation)
        after = before.copy()
        if apply(action, operation, after) == "changed":
            testing.assert_refines(before, after, runs=6)
