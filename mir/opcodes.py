"""The results and operands of each operation, for the verifier and for whatever generates code.

A signature reads `RESULTS = OPERANDS`. Each slot is one of:

    F G      floats                 B        a condition
    I J K    integers               V W      vectors
    P Q      pointers               E        a lane of V
    T U      any type               s32      just that type
    imm int float intpred floatpred block mask any      operands that are not registers

Slots with one letter have one type. F to U and B may be vectors too. A slot that ends in `*`
repeats, and `...` stands for any further operands. Constraints on the types follow a `|`:

    lanes      all have one shape
    wider      the result's lanes are wider than the operand's; likewise narrower
    size       results and operands have as many bits in all
    condition  B is a scalar or has the result's shape
"""

from __future__ import annotations

import functools
import itertools
import re

import attrs

from mir.llt import LLT

IMMEDIATE_SLOTS = frozenset({"imm", "int", "float", "intpred", "floatpred", "block", "mask", "any"})
FLOAT_SLOTS = frozenset({"F", "G"})
_CONSTRAINTS = frozenset({"lanes", "wider", "narrower", "size", "condition"})

# Their first two operands can change places.
_COMMUTATIVE = """ADD MUL AND OR XOR SMIN SMAX UMIN UMAX UMULH SMULH UADDSAT SADDSAT UADDO SADDO
    UMULO SMULO UADDE SADDE ABDS ABDU FADD FMUL FMA FMAD FMINNUM FMAXNUM FMINNUM_IEEE FMAXNUM_IEEE
    FMINIMUM FMAXIMUM FMINIMUMNUM FMAXIMUMNUM"""
COMMUTATIVE = frozenset(f"G_{name}" for name in _COMMUTATIVE.split())


@attrs.frozen(cache_hash=True)
class Signature:
    results: tuple[str, ...]
    operands: tuple[str, ...]
    constraints: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Signature:
        slots, _, constraints = text.partition("|")
        results, _, operands = slots.replace(",", " ").rpartition("=")
        signature = cls(tuple(results.split()), tuple(operands.split()), tuple(constraints.split()))
        for slot in signature.results + signature.operands:
            if slot.rstrip("*") not in {*"FGIJKPQTUBVWE", "...", *IMMEDIATE_SLOTS}:
                LLT.parse(slot)
        if unknown := set(signature.constraints) - _CONSTRAINTS:
            raise ValueError(f"no constraint is called '{min(unknown)}'")
        return signature

    @property
    def has_floats(self) -> bool:
        return not FLOAT_SLOTS.isdisjoint(self.results + self.operands)


@functools.lru_cache(4096)
def register_slots(signature: Signature, defs: int, uses: int) -> tuple[list[str], list[str]]:
    """The slot of each result and of each register operand; "" where their number is wrong."""
    # `any` is a register only if there is one to spare.
    readings = (
        tuple(slot for slot in signature.operands if slot not in no_registers)
        for no_registers in (IMMEDIATE_SLOTS, IMMEDIATE_SLOTS - {"any"})
    )
    operands = next(filter(None, (expand(slots, uses) for slots in readings)), None)
    return expand(signature.results, defs) or [""] * defs, operands or [""] * uses


def expand(slots: tuple[str, ...], count: int) -> list[str] | None:
    """A slot for each of `count` operands, or None if that is the wrong number."""
    last = slots[-1] if slots else ""
    if last == "..." and count >= len(slots) - 1:
        return [*slots[:-1], *["any"] * (count - len(slots) + 1)]
    if last.endswith("*") and count >= len(slots):
        return [*slots[:-1], *[last[:-1]] * (count - len(slots) + 1)]
    return list(slots) if count == len(slots) else None


_GENERIC = {
    "T =": """IMPLICIT_DEF READCYCLECOUNTER READSTEADYCOUNTER GET_FPENV GET_FPMODE
        GET_ROUNDING STACKSAVE""",
    "T = T": "FREEZE CONSTANT_FOLD_BARRIER",
    "T = ...": "PHI",
    "T = B T T | condition": "SELECT",
    "T = U | size": "BITCAST",
    # Integers
    "I = int": "CONSTANT VSCALE",
    "I = I": "ABS BSWAP BITREVERSE",
    "I = I imm": "ASSERT_SEXT ASSERT_ZEXT SEXT_INREG",
    "I = I I": """ADD SUB MUL SDIV UDIV SREM UREM AND OR XOR ABDS ABDU UAVGFLOOR UAVGCEIL SAVGFLOOR
        SAVGCEIL UMULH SMULH UADDSAT SADDSAT USUBSAT SSUBSAT SMIN SMAX UMIN UMAX""",
    "I I = I I": "SDIVREM UDIVREM",
    "I = I J | lanes": "SHL LSHR ASHR ROTL ROTR USHLSAT SSHLSAT",
    "I = I I J": "FSHL FSHR",
    "I = I J J": "SBFX UBFX",
    "I = I I imm": "SMULFIX UMULFIX SMULFIXSAT UMULFIXSAT SDIVFIX UDIVFIX SDIVFIXSAT UDIVFIXSAT",
    "I B = I I": "UADDO USUBO SADDO SSUBO UMULO SMULO",
    "I B = I I B": "UADDE USUBE SADDE SSUBE",
    "I = J": "CTTZ CTTZ_ZERO_UNDEF CTLZ CTLZ_ZERO_UNDEF CTPOP",
    "I = J | lanes wider": "ANYEXT SEXT ZEXT",
    "I = J | lanes narrower": "TRUNC TRUNC_SSAT_S TRUNC_SSAT_U TRUNC_USAT_U",
    "B = intpred I I | lanes": "ICMP",
    "I = J J | lanes": "SCMP UCMP",
    # Floats
    "F = float": "FCONSTANT",
    "F = F": """FNEG FABS FCANONICALIZE FSQRT STRICT_FSQRT FCEIL FFLOOR FRINT FNEARBYINT
        INTRINSIC_TRUNC INTRINSIC_ROUND INTRINSIC_ROUNDEVEN FEXP FEXP2 FEXP10 FLOG FLOG2 FLOG10
        FSIN FCOS FTAN FASIN FACOS FATAN FSINH FCOSH FTANH""",
    "F = F F": """FADD FSUB FMUL FDIV FREM FPOW FATAN2 STRICT_FADD STRICT_FSUB STRICT_FMUL
        STRICT_FDIV STRICT_FREM FMINNUM FMAXNUM FMINNUM_IEEE FMAXNUM_IEEE FMINIMUM FMAXIMUM
        FMINIMUMNUM FMAXIMUMNUM""",
    "F = F F F": "FMA FMAD STRICT_FMA",
    "F F = F": "FSINCOS FMODF",
    "F = F G": "FCOPYSIGN",
    "F = F I": "FPOWI FLDEXP STRICT_FLDEXP",
    "F I = F": "FFREXP",
    "F = G | lanes wider": "FPEXT",
    "F = G | lanes narrower": "FPTRUNC",
    "F = G imm | lanes narrower": "INTRINSIC_FPTRUNC_ROUND",
    "F = I | lanes": "SITOFP UITOFP",
    "I = F | lanes": """FPTOSI FPTOUI FPTOSI_SAT FPTOUI_SAT LROUND LLROUND INTRINSIC_LRINT
        INTRINSIC_LLRINT""",
    "B = floatpred F F | lanes": "FCMP",
    "B = F imm | lanes": "IS_FPCLASS",
    # Pieces and lanes
    "T = U imm": "EXTRACT",
    "T = T U imm": "INSERT",
    "T* = U | size": "UNMERGE_VALUES",
    "T = U* | size": "MERGE_VALUES",
    "V = E* | size": "BUILD_VECTOR",
    "V = I*": "BUILD_VECTOR_TRUNC",
    "V = W* | size": "CONCAT_VECTORS",
    "V = T": "SPLAT_VECTOR",
    "V = int": "STEP_VECTOR",
    "T = V I": "EXTRACT_VECTOR_ELT",
    "V = V T I": "INSERT_VECTOR_ELT",
    "V = W imm": "EXTRACT_SUBVECTOR",
    "V = V W imm": "INSERT_SUBVECTOR",
    "T = U U mask": "SHUFFLE_VECTOR",
    "V = V B V": "VECTOR_COMPRESS",
    "G = F": """VECREDUCE_FADD VECREDUCE_FMUL VECREDUCE_FMAX VECREDUCE_FMIN VECREDUCE_FMAXIMUM
        VECREDUCE_FMINIMUM""",
    "G = G F": "VECREDUCE_SEQ_FADD VECREDUCE_SEQ_FMUL",
    "J = I": """VECREDUCE_ADD VECREDUCE_MUL VECREDUCE_AND VECREDUCE_OR VECREDUCE_XOR VECREDUCE_SMAX
        VECREDUCE_SMIN VECREDUCE_UMAX VECREDUCE_UMIN""",
    # Pointers and memory
    "P = any": "FRAME_INDEX GLOBAL_VALUE CONSTANT_POOL BLOCK_ADDR JUMP_TABLE",
    "P = any imm T imm": "PTRAUTH_GLOBAL_VALUE",
    "P = P imm": "ASSERT_ALIGN",
    "P = P I": "PTR_ADD PTRMASK",
    "P = Q | lanes": "ADDRSPACE_CAST",
    "P = I | lanes": "INTTOPTR",
    "I = P | lanes": "PTRTOINT",
    "P = I imm": "DYN_STACKALLOC",
    "T = P": "LOAD SEXTLOAD ZEXTLOAD",
    "T P = P I imm": "INDEXED_LOAD INDEXED_SEXTLOAD INDEXED_ZEXTLOAD",
    "P = T P I imm": "INDEXED_STORE",
    "T P": "STORE",
    "T = P T": """ATOMICRMW_XCHG ATOMICRMW_ADD ATOMICRMW_SUB ATOMICRMW_AND ATOMICRMW_NAND
        ATOMICRMW_OR ATOMICRMW_XOR ATOMICRMW_MAX ATOMICRMW_MIN ATOMICRMW_UMAX ATOMICRMW_UMIN
        ATOMICRMW_FADD ATOMICRMW_FSUB ATOMICRMW_FMAX ATOMICRMW_FMIN ATOMICRMW_FMAXIMUM
        ATOMICRMW_FMINIMUM ATOMICRMW_UINC_WRAP ATOMICRMW_UDEC_WRAP ATOMICRMW_USUB_COND
        ATOMICRMW_USUB_SAT""",
    "T = P T T": "ATOMIC_CMPXCHG",
    "T B = P T T": "ATOMIC_CMPXCHG_WITH_SUCCESS",
    "T = P ...": "VAARG",
    "T = any": "READ_REGISTER",
    # Control
    "block": "BR",
    "B block": "BRCOND",
}
_AMDGPU = {
    "F = F": "CLAMP",
    "F = G": "RCP_IFLAG",
    "F = F F": "FMIN_LEGACY FMAX_LEGACY",
    "F = F F F": "FMED3",
    "I = I I I": "SMED3 UMED3",
    "F = I": "CVT_F32_UBYTE0 CVT_F32_UBYTE1 CVT_F32_UBYTE2 CVT_F32_UBYTE3",
    "I = J": "FFBH_U32 FFBL_B32",
    "s64 B = s32 s32 s64": "MAD_U64_U32 MAD_I64_I32",
    "s64 = s64 s64": "S_MUL_U64_U32 S_MUL_I64_I32",
    "V = s32 s32": "CVT_PK_I16_I32",
    "T = T": "READANYLANE",
    "T = ...": """BUFFER_LOAD_UBYTE BUFFER_LOAD_SBYTE BUFFER_LOAD_USHORT BUFFER_LOAD_SSHORT
        S_BUFFER_LOAD_UBYTE S_BUFFER_LOAD_SBYTE S_BUFFER_LOAD_USHORT S_BUFFER_LOAD_SSHORT""",
}
_AMDGCN_INTRINSICS = {
    "F = F": "rcp rsq sqrt log exp2 sin cos fract frexp.mant",
    "I = F": "frexp.exp",
    "s32 = s32 s32": "fmul.legacy mbcnt.lo mbcnt.hi mulhi.i24 mulhi.u24",
    "I = s32 s32": "mul.i24 mul.u24",
    "I = I": "sffbh",
    "F = F F F": "fmed3 div.fixup fma.legacy fmad.ftz",
    "F B = F F imm": "div.scale",
    "F = F F F B": "div.fmas",
    "F = F s32": "trig.preop",
    "V = s32 s32": "cvt.pkrtz",
    "B = F s32": "class",
    "s32 =": "workitem.id.x workitem.id.y workitem.id.z groupstaticsize wavefrontsize",
    "I = I s32 s32": "ubfe sbfe",
    "T = T": "readfirstlane strict.wwm wwm wqm strict.wqm softwqm",
    "T = T s32": "readlane",
    "T = T T": "set.inactive",
    "T = T s32 T": "writelane",
    "T = s32 T": "ds.bpermute ds.permute",
}
_AMDGCN_PACKED_AND_GRAPHICS = {
    "s32 = s32 s32 s32": "perm alignbyte lerp sad.u8 sad.hi.u8 sad.u16 msad.u8",
    "s32 = s32 s32 s32 imm": "sdot4 udot4 sdot8 udot8",
    "s32 = V V s32 imm": "sdot2 udot2",
    "s32 = imm s32 imm s32 s32 imm": "sudot4 sudot8",
    "V = s32 s32": "cvt.pk.i16 cvt.pk.u16 cvt.pknorm.i16 cvt.pknorm.u16",
    "T = s32 s32 s32": "cvt.pk.u8.f32",
    "F = F": "rsq.clamp rsq.legacy rcp.legacy log.clamp",
    "F = F F": "fdiv.fast",
    "F = F F F": "cubeid cubesc cubetc cubema",
    "F = G G F imm": "fdot2",
}
_AMDGCN_LANES = {
    "s32 =": "workgroup.id.x workgroup.id.y workgroup.id.z",
    "P =": "kernarg.segment.ptr implicitarg.ptr dispatch.ptr queue.ptr",
    "T = T": "permlane64",
    "T = T imm": "ds.swizzle mov.dpp8",
    "T = T imm imm imm imm": "mov.dpp",
    "T = T T imm imm imm imm": "update.dpp",
    "T = T T s32 s32 imm imm": "permlane16 permlanex16",
    "T = T T s32 imm imm": "permlane16.var permlanex16.var",
    "I = B": "ballot",
    "I = T T imm": "icmp",
    "I = F F imm": "fcmp",
    "s1 = s1": "wqm.vote",
}
_AARCH64_INTRINSICS = {
    "T = W": "neon.uaddlv neon.saddlv neon.umaxv neon.uminv",
    "F = I J": "neon.vcvtfxs2fp neon.vcvtfxu2fp",
    "I = I I": "sdiv udiv",
    "I = P": "ldxr ldaxr",
    "I = J P": "stxr stlxr",
}
_AARCH64 = {
    "V = T": "DUP",
    "V = W I": "DUPLANE8 DUPLANE16 DUPLANE32 DUPLANE64",
    "I = I any": "VASHR VLSHR",  # an immediate, or in older MIR a register
    "T = W": "UADDLV SADDLV",
    "I = J J | lanes wider": "UMULL SMULL",
    "I = I I I": "BSP",
    "I = F F | lanes": "FCMEQ FCMGE FCMGT",
}
_RISCV = {
    "I = I I": "SLLW SRLW SRAW ROLW RORW DIVW DIVUW REMUW",
    "I = I": "CLZW CTZW",
    "I = F": "FCLASS",
    "I =": "READ_VLENB",
}

GENERIC = frozenset(
    {"COPY", *(f"G_{name}" for names in _GENERIC.values() for name in names.split())}
)
SIGNATURES: dict[str, Signature] = {}
_revisions = itertools.count(1)
_revision = 0


_TYPE_SUFFIX = re.compile(r"\.(v\d+)?[fip]\d+$")


def without_type_suffixes(intrinsic: str) -> str:
    """llc prints `llvm.amdgcn.rcp`, but reads `llvm.amdgcn.rcp.f32` too."""
    name, stripped = intrinsic, 1
    while stripped and name not in SIGNATURES:
        name, stripped = _TYPE_SUFFIX.subn("", name)
    return name if name in SIGNATURES else intrinsic


def revision() -> int:
    """A number that changes with each `define_opcode`. It keys memos of signatures."""
    return _revision


def define_opcode(operation: str, signature: str) -> None:
    """Gives an opcode or an intrinsic its signature, such as `"F = F F"`."""
    global _revision
    SIGNATURES[operation] = Signature.parse(signature)
    _revision = next(_revisions)


for _prefix, _table in (
    ("G_", _GENERIC),
    ("G_", _AARCH64),
    ("G_", _RISCV),
    ("G_AMDGPU_", _AMDGPU),
    ("llvm.amdgcn.", _AMDGCN_INTRINSICS),
    ("llvm.amdgcn.", _AMDGCN_PACKED_AND_GRAPHICS),
    ("llvm.amdgcn.", _AMDGCN_LANES),
    ("llvm.aarch64.", _AARCH64_INTRINSICS),
):
    for _text, _names in _table.items():
        SIGNATURES.update(
            dict.fromkeys((_prefix + n for n in _names.split()), Signature.parse(_text))
        )
define_opcode("COPY", "T = T")
