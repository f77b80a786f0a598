"""The instructions on which a rule is checked, made from its operation's signature.

A template reads `RESULTS = OPERANDS`. Besides plain types and immediates it has:

    n  d     an integer of the width in question, and of twice that      v  q  2 and 4 lanes of n
    f  g     a float of the format in question, and the next wider one   u     2 lanes of f
    b  m     a condition, and one for each lane of v
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

import attrs

import analysis
import mir
from gisel.prove.trial import Trial
from mir.internal import SIGNATURES, Signature

_LETTERS = dict(zip("IJKPQTUEBVWFG", "nnnnnnnnbvvff", strict=True))
_INTEGER_PREDICATES = "eq ne ult ule ugt uge slt sle sgt sge"
_FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
_IMMEDIATES = {
    "imm": ["1", "2"],
    "any": ["1", "2"],
    "intpred": [f"intpred({name})" for name in _INTEGER_PREDICATES.split()],
    "floatpred": [f"floatpred({name})" for name in _FLOAT_PREDICATES.split()],
}
_CLASS_MASKS = [0, 3, 60, 240, 504, 1023, *(1 << bit for bit in range(10))]
_SWITCHES = {count: list(itertools.product((0, -1), repeat=count)) for count in (2, 3)}
_DPP_CONTROLS = [
    f"{control}, {masks}, {gives_zero}"
    for control in (0x1B, 0x111, 0x142)
    for masks in ("15, 15", "10, 15", "15, 3", "0, 15")
    for gives_zero in (0, -1)
]

# For the operations whose signatures leave too much open. The keys are regular expressions.
_TEMPLATES: dict[str, Sequence[str]] = {
    "G_(CONSTANT|VSCALE)": [f"i32 = i32 {value}" for value in (0, -1, 40)],
    "G_FCONSTANT": [f"s16 = half 0xH{bits}" for bits in ("8000", "0001", "3C00", "7C01", "FE00")],
    "G_STEP_VECTOR": ["<vscale x 2 x i32> = i32 4"],
    "G_SELECT": ["n = b, n, n", "f = b, f, f"],
    "IMPLICIT_DEF": ["n ="],
    "(G_)?PHI": ["n = n, %bb.0"],
    "G_BSWAP": ["i32 = i32", "i64 = i64"],
    "G_IS_FPCLASS": [f"b = f, {mask}" for mask in _CLASS_MASKS],
    "G_INTRINSIC_FPTRUNC_ROUND": [f"f = g, {mode}" for mode in (0, 1, 2, 3, 4, 7)],
    "G_[SU](MUL|DIV)FIX(SAT)?": ["n = n, n, 0", "n = n, n, 1"],
    "G_BITCAST": ["d = v", "v = d"],
    "G_EXTRACT": ["n = d, 1"],
    "G_INSERT": ["d = d, n, 1"],
    "G_UNMERGE_VALUES": ["n, n = d", "n, n = v"],
    "G_MERGE_VALUES": ["d = n, n"],
    "G_BUILD_VECTOR_TRUNC": ["v = d, d"],
    "G_CONCAT_VECTORS": ["q = v, v"],
    "G_EXTRACT_VECTOR_ELT": ["n = v, i2"],
    "G_INSERT_VECTOR_ELT": ["v = v, n, i2"],
    "G_EXTRACT_SUBVECTOR": ["v = q, 2"],
    "G_INSERT_SUBVECTOR": ["q = q, v, 2"],
    "G_SHUFFLE_VECTOR": ["v = v, v, shufflemask(3, 0)", "v = v, v, shufflemask(undef, 1)"],
    "G_VECTOR_COMPRESS": ["v = v, m, v"],
    "G_VECREDUCE_SEQ_.*": ["f = f, u"],
    "G_VECREDUCE_F.*": ["f = u"],
    "G_VECREDUCE_.*": ["n = v"],
    "G_FRAME_INDEX": ["p0 = %stack.0"],
    "G_GLOBAL_VALUE": ["p0 = @table"],
    "G_DYN_STACKALLOC": ["p0 = i64, 16"],
    "G_LOAD": ["i32 = p0 :: (load (s32))"],
    "G_[SZ]EXTLOAD": ["i32 = p0 :: (load (s8))"],
    "G_INDEXED_LOAD": ["i32, p0 = p0, i64, 1 :: (load (s32))"],
    "G_INDEXED_STORE": ["p0 = i32, p0, i64, 1 :: (store (s32))"],
    "G_INDEXED_[SZ]EXTLOAD": ["i32, p0 = p0, i64, 1 :: (load (s8))"],
    "G_AMDGPU_BUFFER_LOAD_.*": ["i32 = <4 x i32>, i32, i32, i32, 0, 0, 0"],
    "G_AMDGPU_S_BUFFER_LOAD_.*": ["i32 = <4 x i32>, i32, 0"],
    "G_AMDGPU_CVT_F32_UBYTE.": ["s32 = i32"],
    "G_AMDGPU_RCP_IFLAG|llvm.amdgcn.fma.legacy": ["s32 = s32", "s32 = s32, s32, s32"],
    "llvm.amdgcn.fmul.legacy": ["s32 = s32, s32"],
    "llvm.amdgcn.cvt.pkrtz": ["<2 x s16> = s32, s32"],
    "llvm.amdgcn.trig.preop": ["s64 = s64, i32"],
    "llvm.amdgcn.div.scale": ["f, b = f, f, 0", "f, b = f, f, -1"],
    "llvm.amdgcn.[us]bfe": ["i32 = i32, i32, i32", "i64 = i64, i32, i32"],
    "llvm.amdgcn.mul.[iu]24": ["i32 = i32, i32", "i64 = i32, i32"],
    "llvm.amdgcn.(cube..|fdiv.fast|r(sq|cp).legacy)": ["s32 = s32" + ", s32" * n for n in range(3)],
    "llvm.amdgcn.fdot2": [f"s32 = <2 x s16>, <2 x s16>, s32, {clamp}" for clamp in (0, -1)],
    "llvm.amdgcn.[su]dot2": [f"i32 = <2 x i16>, <2 x i16>, i32, {clamp}" for clamp in (0, -1)],
    "llvm.amdgcn.[su]dot[48]": [f"i32 = i32, i32, i32, {clamp}" for clamp in (0, -1)],
    "llvm.amdgcn.sudot[48]": [f"i32 = {a}, i32, {b}, i32, i32, {c}" for a, b, c in _SWITCHES[3]],
    "llvm.amdgcn.cvt.pk.[iu]16|G_AMDGPU_CVT_PK_I16_I32": ["<2 x i16> = i32, i32"],
    "llvm.amdgcn.cvt.pknorm.[iu]16": ["<2 x i16> = s32, s32"],
    "llvm.amdgcn.cvt.pk.u8.f32": ["i32 = s32, i32, i32"],
    "llvm.amdgcn.update.dpp": [f"n = n, n, {controls}" for controls in _DPP_CONTROLS],
    "llvm.amdgcn.mov.dpp": [f"n = n, {controls}" for controls in _DPP_CONTROLS],
    "llvm.amdgcn.permlanex?16": [f"n = n, n, i32, i32, {a}, {b}" for a, b in _SWITCHES[2]],
    "llvm.amdgcn.permlanex?16.var": [f"n = n, n, i32, {a}, {b}" for a, b in _SWITCHES[2]],
    "llvm.amdgcn.ballot": ["i32 = i1", "i64 = i1"],
    "llvm.amdgcn.wqm.vote": ["i1 = i1"],
    "llvm.amdgcn.icmp": [f"i64 = n, n, {code}" for code in range(32, 43)],
    "llvm.amdgcn.fcmp": [f"i64 = f, f, {code}" for code in range(17)],
    r"llvm.amdgcn..*\.ptr": ["p4 ="],
    "llvm.aarch64.lda?xr": [f"i64 = p0 :: (volatile load (s{size}))" for size in (8, 32, 64)],
    "llvm.aarch64.stl?xr": ["i32 = i64, p0 :: (volatile store (s16))"],
    "llvm.aarch64.neon.[us]addlv": ["d = v"],
    "G_[US]ADDLV": ["<4 x i32> = <8 x i8>", "<2 x i64> = <4 x i32>"],
    "G_(C[LT]ZW|READ_VLENB|(S[LR]L|SRA|RO[LR]|DIVU?|REMU)W)": [
        "i64 =",
        "i64 = i64",
        "i64 = i64, i64",
    ],
}
_NVVM_TYPES = {"f": "s32", "d": "s64", "f16": "s16", "bf16": "bf16"}
_TARGETS: dict[str, list[tuple[str, str | None]]] = {
    r"G_AMDGPU_.*|llvm\.amdgcn\..*": [("amdgcn", cpu) for cpu in ("gfx900", "gfx1200", "gfx600")],
    r"llvm\.nvvm\..*": [("nvptx64", None)],
    ".*": [("aarch64", None), ("aarch64_be", None)],
}
_IS_TYPE = re.compile(r"(?:[isp]|bf)\d+|<.*>")
_WIDER = {"s16": "s32", "bf16": "s32", "s32": "s64"}


def trials(
    operation: str,
    width: int,
    float_type: str = "s32",
    flags: str = "",
    *,
    typeless: bool = False,
    lanes: int = 2,
) -> list[Trial]:
    """The well-typed forms, with n this wide, f this type, and so many lanes in v.

    Integers are i32 and the like, which have no classes. With `typeless` they are s32, as in most
    real MIR, and conditions beside 16-bit values are wide.

    A rule that reads the function is tried on each of the targets that it may tell apart.
    """
    if operation.startswith("llvm.nvvm."):
        float_type = _NVVM_TYPES.get(operation.rpartition(".")[2].removesuffix("x2"), float_type)
    lane = f"i{width}"
    types = {"n": lane, "d": f"i{2 * width}", "v": f"<{lanes} x {lane}>"}
    types |= {"q": f"<{2 * lanes} x {lane}>", "m": f"<{lanes} x i1>"}
    types["b"] = lane if typeless and width == 16 else "i1"
    types |= {"f": float_type, "g": _WIDER.get(float_type, "s0"), "u": f"<2 x {float_type}>"}
    targets = next(own for pattern, own in _TARGETS.items() if re.fullmatch(pattern, operation))
    found = []
    for template in _templates(operation):
        text = re.sub(r"\b[ndvqbfgum]\b", lambda letter: types[letter[0]], template)
        text = re.sub(r"\bi(?=\d+(?:$|[,>]| [=:]))", "s", text) if typeless else text
        for triple, cpu in targets[: _target_count(operation)]:
            found += _parse(operation, text, flags, triple, cpu)
    return found


def with_one_register(trial: Trial) -> list[Trial]:
    """The form whose first two operands are the same register, if they can be."""
    form, count = trial.form, len(trial.form.operand_types)
    first = int(form.operation == "G_SELECT")
    if count < first + 2 or form.operand_types[first] != form.operand_types[first + 1]:
        return []
    aliases = tuple(first if index == first + 1 else index for index in range(count))
    return [Trial(trial.function, trial.inst, attrs.evolve(form, aliases=aliases))]


def _target_count(operation: str) -> int | None:
    if operation in analysis.RULES and analysis.RULES[operation].inspect:
        return None
    return 2 if "fmed3" in operation.lower() else 1  # gfx12 treats its NaNs in another way


def _templates(operation: str) -> Sequence[str]:
    for pattern, templates in _TEMPLATES.items():
        if re.fullmatch(pattern, operation):
            return templates
    return _from_signature(SIGNATURES[operation]) if operation in SIGNATURES else []


def _from_signature(signature: Signature) -> list[str]:
    def spellings(slots: Sequence[str], is_wide: bool) -> Iterator[str]:
        words = []
        for slot in slots:
            word = _LETTERS.get(slot.rstrip("*"), slot.replace("s", "i"))
            word = {"n": "d", "f": "g"}.get(word, word) if is_wide else word
            words += [_IMMEDIATES.get(slot, [word])] * (2 if slot.endswith("*") else slot != "...")
        return map(", ".join, itertools.product(*words))

    results = spellings(signature.results, "wider" in signature.constraints)
    operands = spellings(signature.operands, "narrower" in signature.constraints)
    return [" = ".join(sides) for sides in itertools.product(results, operands)]


def _parse(operation: str, text: str, flags: str, triple: str, cpu: str | None) -> list[Trial]:
    """A function in which the instruction takes arbitrary operands, unless it is ill-typed."""
    text, _, memory = text.partition(" :: ")
    results, operands = (re.findall(r"[^ ,](?:\([^)]*\)|[^,])*", side) for side in text.split("="))
    lines, spelled = ["bb.0:"], []
    for index, operand in enumerate(operands):
        if _IS_TYPE.fullmatch(operand):
            lines.append(f"%undef{index}:_({operand}) = G_IMPLICIT_DEF")
            lines.append(f"%operand{index}:_({operand}) = G_FREEZE %undef{index}")
        spelled.append(f"%operand{index}" if _IS_TYPE.fullmatch(operand) else operand)
    opcode = f"G_INTRINSIC intrinsic(@{operation})," if "." in operation else operation
    defs = ", ".join(f"%result{index}:_({type.strip()})" for index, type in enumerate(results))
    line = f"{defs} = {flags} {opcode} {', '.join(spelled)}".rstrip(", ")
    lines += ["bb.1:", f"{line} :: {memory}" if memory else line]
    header = "name: form\nstack:\n  - { id: 0, size: 8, alignment: 16 }\nbody: |\n  "
    try:
        (function,) = mir.parse(header + "\n  ".join(lines) + "\n", triple=triple, cpu=cpu)
        function.require_ssa()
    except mir.MirError:
        return []
    inst = function.definitions["%result0"]
    form = analysis.analyze(function).context(inst)
    return [Trial(function, inst, form)] if form else []
