"""The words of a function's body that LLVM knows, besides the opcodes that have a signature."""

from mir.spelling.nearest import words

_GENERIC = """
    AARCH64_PREFETCH AARCH64_RANGE_PREFETCH ADD_LOW BRINDIRECT BRJT BZERO DEBUGTRAP EXT FCVT_WU_RV64
    FCVT_W_RV64 FENCE FILD FIST FLDCW16 FNSTCW16 FPTRUNC_ODD INTRINSIC INTRINSIC_CONVERGENT
    INTRINSIC_CONVERGENT_W_SIDE_EFFECTS INTRINSIC_W_SIDE_EFFECTS INVOKE_REGION_START MEMCPY
    MEMCPY_INLINE MEMMOVE MEMSET PMULL PREFETCH RESET_FPENV RESET_FPMODE REV16 REV32 REV64 SADDLP
    SDOT SET_FPENV SET_FPMODE SET_ROUNDING SITOF SI_CALL SLI SPLAT_VECTOR_SPLIT_I64_VL SQSHLU_I SRI
    SRSHR_I STACKRESTORE TRAP TRN1 TRN2 UADDLP UBSANTRAP UDOT UITOF URSHR_I USDOT UZP1 UZP2 VASTART
    VMCLR_VL VMSET_VL VMV_V_V_VL VSLIDEDOWN_VL VSLIDEUP_VL WRITE_REGISTER ZIP1 ZIP2
"""
_AMDGPU = """
    ATOMIC_CMPXCHG BUFFER_ATOMIC_ADD BUFFER_ATOMIC_AND BUFFER_ATOMIC_CMPSWAP
    BUFFER_ATOMIC_COND_SUB_U32 BUFFER_ATOMIC_DEC BUFFER_ATOMIC_FADD BUFFER_ATOMIC_FMAX
    BUFFER_ATOMIC_FMIN BUFFER_ATOMIC_INC BUFFER_ATOMIC_OR BUFFER_ATOMIC_SMAX BUFFER_ATOMIC_SMIN
    BUFFER_ATOMIC_SUB BUFFER_ATOMIC_SUB_CLAMP_U32 BUFFER_ATOMIC_SWAP BUFFER_ATOMIC_UMAX
    BUFFER_ATOMIC_UMIN BUFFER_ATOMIC_XOR BUFFER_LOAD BUFFER_LOAD_FORMAT BUFFER_LOAD_FORMAT_D16
    BUFFER_LOAD_FORMAT_TFE BUFFER_LOAD_SBYTE_TFE BUFFER_LOAD_SSHORT_TFE BUFFER_LOAD_TFE
    BUFFER_LOAD_UBYTE_TFE BUFFER_LOAD_USHORT_TFE BUFFER_STORE BUFFER_STORE_BYTE BUFFER_STORE_FORMAT
    BUFFER_STORE_FORMAT_D16 BUFFER_STORE_SHORT BVH8_INTERSECT_RAY BVH_DUAL_INTERSECT_RAY
    BVH_INTERSECT_RAY COPY_SCC_VCC COPY_VCC_SCC CVT_PK_I16_I32 INTRIN_IMAGE_LOAD
    INTRIN_IMAGE_LOAD_D16 INTRIN_IMAGE_LOAD_NORET INTRIN_IMAGE_STORE INTRIN_IMAGE_STORE_D16
    LOAD_D16_HI LOAD_D16_HI_I8 LOAD_D16_HI_U8 LOAD_D16_LO LOAD_D16_LO_I8 LOAD_D16_LO_U8
    S_BUFFER_LOAD S_BUFFER_PREFETCH S_MUL_I64_I32 S_MUL_U64_U32 TBUFFER_LOAD_FORMAT
    TBUFFER_LOAD_FORMAT_D16 TBUFFER_STORE_FORMAT TBUFFER_STORE_FORMAT_D16 WAVE_ADDRESS
    WHOLE_WAVE_FUNC_RETURN WHOLE_WAVE_FUNC_SETUP
"""
# Those of earlier and later LLVMs, which would pass for slips.
_OF_OTHER_VERSIONS = """
    ABSW AMDGPU_FMAX3 AMDGPU_FMIN3 ATOMICRMW_FMAXIMUMNUM ATOMICRMW_FMINIMUMNUM BIT CLMUL CLMULH
    CLMULR CLSW CTLS FCMEQZ FCMGEZ FCMGTZ FCMLEZ FCMLTZ FPEXTLOAD GEP PDEP PEXT STRICT_FCMP
    STRICT_FCMPS VSHL
"""
GENERIC_OPCODES = frozenset(
    [f"G_{name}" for name in words(_GENERIC + _OF_OTHER_VERSIONS)]
    + [f"G_AMDGPU_{name}" for name in words(_AMDGPU)]
)
# We have no target's instruction tables, only the opcodes that mean something to us...
OTHER_OPCODES = words("""
    ADJCALLSTACKDOWN ADJCALLSTACKUP COPY DBG_VALUE IMPLICIT_DEF PHI PseudoRET REG_SEQUENCE
    RET_ReallyLR SI_CALL SI_ELSE SI_END_CF SI_IF SI_LOOP SI_RETURN SI_RETURN_TO_EPILOG SI_TCRETURN
    S_BRANCH S_ENDPGM
""")
# ... and the real ones, of any target, that look like slips of them.
LOOKALIKE_OPCODES = words("""
    ADJCALLSTACKDOWN_S ADJCALLSTACKUP_S AHI BRANCH CBranch CHI EICALL GOT HI ICALL LHI MHI PLI PTI
    gBC tADJCALLSTACKDOWN tADJCALLSTACKUP
""")

INSTRUCTION_FLAGS = words("""
    frame-setup frame-destroy nnan ninf nsz arcp contract afn reassoc nuw nsw exact nofpexcept
    nomerge unpredictable noconvergent nneg disjoint nusw samesign inbounds
""")
REGISTER_FLAGS = words("""
    implicit-def implicit def dead killed undef internal early-clobber debug-use renamable
""")
OPERAND_WORDS = REGISTER_FLAGS + words("""
    intrinsic intpred floatpred shufflemask half bfloat float double target-flags target-index
    blockaddress debug-location liveout
""")
MEMORY_WORDS = words("""
    load store volatile non-temporal dereferenceable invariant syncscope unordered monotonic
    acquire release acq_rel seq_cst unknown-size align basealign addrspace !range !tbaa
    !alias.scope !noalias !noalias.addrspace
""")
BLOCK_WORDS = ("successors", "liveins")
AMDGPU_BANKS = ("sgpr", "vgpr", "agpr", "vcc")

# The parts between `_` of each architecture's physical registers. A 0 stands for any number.
REGISTER_PARTS = {
    "amdgcn": words("""
        agpr0 asynccnt base ci direct exec execz exiting flat fp gfx0plus gfxpre0 hi hi0 id lds
        limit lo lo0 m0 mask mode null null0 pc pops private reg rsrc scc scr scratch sgpr sgpr0
        shared sp src tba tensorcnt tma ttmp0 vcc vccz vgpr0 vi wave xnack
    """),
    "aarch64": words("""
        b0 d0 ffr fp fpcr fpmr fpsr h0 hi lr nzcv p0 pn0 q0 s0 sp vg w0 wsp wzr x0 xzr z0 za zab0
        zad0 zah0 zaq0 zas0 zt0
    """),
    "arm": words("""
        apsr auth code cpsr d0 fpcxtns fpcxts fpexc fpinst fpinst0 fpscr fpsid itstate lr mvfr0 nzcv
        nzcvqc p0 pc q0 r0 ra rm s0 sp spsr vpr zr
    """),
    "nvptx": words("envreg0 p0 r0 rl0 rq0 rs0 vrdepot vrframe0 vrframelocal0"),
    "riscv": words("""
        d dummy f f0 fcsr fflags frm h pair q reg sf ssp state t0 v0 v0m0 vcix vl vlenb vtype vxrm
        vxsat w with x0
    """),
    "x86": words("""
        ah al ax base bh bl bp bph bpl bx ch cl cr0 cs cx df dh di dih dil dl dr0 ds dx eax ebp ebx
        ecx edi edx eflags eip eiz es esi esp fp0 fpcw fpsw fs gs hax hbp hbx hcx hdi hdx hip hsi
        hsp ip k0 mm0 mxcsr r0 r0b r0bh r0d r0w r0wh rax rbp rbx rcx rdi rdx rflags rip riz rsi rsp
        si sih sil sp sph spl ss ssp st0 tmm0 tmmcfg xmm0 ymm0 zmm0
    """),
}
