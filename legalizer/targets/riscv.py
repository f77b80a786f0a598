"""The rules for RV32 and RV64. Every integer ends up as wide as a register.

Floats keep their types, and llc calls a library for those that the hardware lacks. Scalable vectors
and atomic operations are left to llc too.
"""

from __future__ import annotations

from legalizer import reshape
from legalizer.integers import division
from legalizer.integers.expansions import high_half_of_product, lower_integer
from legalizer.integers.floats import carries_a_float
from legalizer.integers.parts import Long
from legalizer.integers.words import COUNTS, by_opcode
from legalizer.llc.backend import Backend
from legalizer.llc.variable_arguments import renumber_variable_arguments
from legalizer.lowerings import compares, fallbacks, lanes, minmax, riscv_calls, riscv_words
from legalizer.predicates import all_of, type_is
from legalizer.site import Predicate, Site
from legalizer.table import RuleSet, Table
from mir import LLT, S32, Target
from mir.internal import GENERIC, SIGNATURES

_WITHOUT_M = ("", "generic", "rocket", "syntacore-scr1-base")  # with any -rv32 or -rv64
_FIXED = RuleSet().legal(lambda site: any(type.is_scalable for type in site.types))
_REGROUPED = _FIXED.lower(lanes.regrouped_by_scalars)
_SCALARS = RuleSet().legal(lambda site: site.type.is_scalable).fewer_elements(1)


def table(target: Target) -> Table:
    machine = _Machine(target)
    rules = machine.arithmetic() | machine.products() | machine.bits() | machine.moves()
    backend = Backend(workarounds=(renumber_variable_arguments,))
    return Table("RISC-V", by_opcode(machine.floats() | rules | _vectors()), backend=backend)


class _Machine:
    def __init__(self, target: Target) -> None:
        has, word = target.has_feature, LLT(target.pointer_width(0))
        self.word, self.double = word, LLT(2 * word.width)
        # A wrong guess at a processor's own features costs a call, made by us or by llc.
        is_plain = target.cpu.removesuffix(f"-rv{word.width}") in _WITHOUT_M
        self.divides = has("m") or not (is_plain or "-m" in target.features)
        self.multiplies = self.divides or has("zmmul")
        self.has_zbb = has("zbb") or has("b")
        self.has_rotates = self.has_zbb or has("zbkb")
        floats = {16: has("zfh"), 32: has("f") or has("d") or has("zfh"), 64: has("d")}
        self.float_widths = {width for width, is_there in floats.items() if is_there}
        self.is_w: Predicate = type_is(S32) if word.width == 64 else lambda site: False

    def clamped(self, index: int = 0, when: Predicate | None = None) -> RuleSet:
        return RuleSet().clamp_scalar(self.word, self.word, when, index=index)

    def arithmetic(self) -> dict[str, RuleSet]:
        word, clamped = self.word, self.clamped
        plain = RuleSet().legal_for(word) + _SCALARS
        expanded = clamped().lower(lower_integer)
        shifts = RuleSet().legal_for((word, word)) + _SCALARS.narrow_scalar(word, index=1)
        shifted = (clamped() + clamped(1)).legal()
        tests = RuleSet().legal_for((word, word)) + _SCALARS.custom(riscv_words.against_zero)

        def has_long_mask(site: Site) -> bool:
            return 11 < site.type.width < word.width and not self.is_w(site)

        return {
            "AND OR XOR SEXT_INREG ASSERT_ZEXT ASSERT_SEXT CONSTANT PTRTOINT": (
                plain + clamped()
            ).legal(),
            "ADD SUB": (plain.custom(riscv_words.word_arithmetic, self.is_w) + clamped()).legal(),
            "SHL": shifts.custom(riscv_words.word_arithmetic, self.is_w) + shifted,
            "ASHR": shifts.custom(riscv_words.word_form, self.is_w) + shifted,
            "LSHR": shifts.custom(riscv_words.word_form, self.is_w).custom(
                riscv_words.two_shifts, has_long_mask
            )
            + shifted,
            "ICMP": (tests + clamped(1) + clamped()).legal(),
            # On 32 bits, `addw` and one compare do better than two extensions.
            "UADDO USUBO UADDE USUBE": _SCALARS.lower(lower_integer, self.is_w) + expanded,
            "SADDO SSUBO SADDE SSUBE SADDSAT SSUBSAT": _SCALARS + expanded,
            "SMIN SMAX UMIN UMAX": _SCALARS + clamped() + self.native(self.has_zbb),
            "ABS": _SCALARS + clamped() + self.native(self.has_zbb),
            "UADDSAT USUBSAT": _SCALARS.lower(lower_integer, self.is_w) + expanded,
            "USHLSAT SSHLSAT ABDS ABDU UAVGFLOOR UAVGCEIL SAVGFLOOR SAVGCEIL UCMP SCMP UBFX SBFX "
            "UDIVREM SDIVREM UMULFIX SMULFIX UMULFIXSAT SMULFIXSAT UDIVFIX SDIVFIX UDIVFIXSAT "
            "SDIVFIXSAT TRUNC_SSAT_S TRUNC_SSAT_U TRUNC_USAT_U": _SCALARS.lower(lower_integer),
        }

    def native(self, is_there: bool) -> RuleSet:
        return RuleSet().legal() if is_there else RuleSet().lower(lower_integer)

    def products(self) -> dict[str, RuleSet]:
        word, double, clamped = self.word, self.double, self.clamped

        def is_long(site: Site) -> bool:
            return site.type.width > word.width

        def has_helper(site: Site) -> bool:
            return site.type.width <= double.width

        def fewer_words(site: Site) -> str | None:
            return division.shorter(Long(site, word.width))

        def needs_one_word(site: Site) -> bool:
            return Long(site, word.width).needed == 1

        # Unused code is removed before the next round, but an unused call would stay.
        called = (
            RuleSet()
            .widen_scalar(word)
            .widen_scalar(double, is_long)
            .narrow_scalar(word, lambda site: not has_helper(site))
            .legal(lambda site: site.instruction in site._job.new)
            .libcall(riscv_calls.call_helper)
        )
        product = _SCALARS.custom(riscv_words.word_arithmetic, self.is_w)
        if self.multiplies:
            product = (RuleSet().legal_for(word) + product + clamped()).legal()
        else:
            product = product.lower(riscv_words.product_by_shifts, type_is(word, double))
            product = product.narrow_scalar(word, needs_one_word) + called
        quotient = _SCALARS.lower(fewer_words, is_long)
        if self.divides:
            has_word_form = all_of(self.is_w, lambda site: site.operation != "G_SREM")
            quotient = quotient.legal_for(word).custom(riscv_words.word_form, has_word_form)
        return {
            "MUL": product,
            "UMULH SMULH": (_SCALARS + clamped())
            .legal(lambda site: self.multiplies)
            .lower(high_half_of_product),
            "UMULO SMULO": (_SCALARS + clamped()).lower(lower_integer),
            "UDIV SDIV UREM SREM": quotient + called,
        }

    def bits(self) -> dict[str, RuleSet]:
        word, clamped = self.word, self.clamped

        def count_by_steps(site: Site) -> str:
            return riscv_words.count_in_register(site, multiplies=self.multiplies)

        counts = _SCALARS.narrow_scalar(word).narrow_scalar(word, index=1)
        if self.has_zbb:
            is_word = all_of(self.is_w, type_is(S32, index=1), lambda s: s.operation != "G_CTPOP")
            counts = (
                counts.custom(riscv_words.word_form, is_word) + clamped() + clamped(1)
            ).legal()
        else:
            counts = counts.widen_scalar(word).custom(count_by_steps)
        funnels = _SCALARS.narrow_scalar(word, index=1).narrow_scalar(word)
        funnels = rotates = funnels.widen_scalar(word, index=1)
        swaps = reversals = _SCALARS.narrow_scalar(word)
        if self.has_rotates:
            rotates = funnels.legal_for(word).custom(riscv_words.word_form, self.is_w)
            swaps = swaps.widen_scalar(word).legal()
            reversals = reversals.widen_scalar(word).custom(riscv_words.reverse_with_byte_swap)
        return {
            COUNTS: counts,
            "FSHL FSHR": funnels.lower(lower_integer),
            "ROTL ROTR": rotates.lower(lower_integer),
            "BSWAP": swaps.lower(lower_integer, self.is_w).custom(riscv_words.reverse_in_register),
            "BITREVERSE": reversals.custom(riscv_words.reverse_in_register),
        }

    def moves(self) -> dict[str, RuleSet]:
        word, clamped = self.word, self.clamped

        def is_integer(site: Site) -> bool:
            """A float that went through an integer register would have to be moved back."""
            if site.type.width not in self.float_widths:
                return True
            return site.type.width == word.width or not carries_a_float(site)

        def can_change(site: Site) -> bool:
            atomic = filter(reshape.is_atomic, site.instruction.memory)
            return all((each.size or 0) <= word.width for each in atomic) and is_integer(site)

        def has_odd_parts(site: Site) -> bool:
            return min(site.types, key=lambda type: type.width).width != word.width

        moved = _SCALARS + clamped(0, is_integer)
        accessed = _FIXED.lower(lanes.access_as_integer) + _SCALARS + clamped(0, can_change)
        return {
            "PHI FREEZE IMPLICIT_DEF CONSTANT_FOLD_BARRIER": moved.legal(),
            "SELECT": (moved + clamped(1)).legal(),
            "LOAD ZEXTLOAD SEXTLOAD STORE": accessed.lower(lower_integer).legal(),
            "ANYEXT ZEXT SEXT": (_SCALARS + clamped()).legal(),
            "TRUNC": _SCALARS.narrow_scalar(word, index=1).legal(),
            "MERGE_VALUES UNMERGE_VALUES": _REGROUPED.lower(lower_integer, has_odd_parts).legal(),
            "EXTRACT INSERT": _REGROUPED.lower(lower_integer).legal(),
            "PTR_ADD INTTOPTR": (_SCALARS + clamped(1)).legal(),
            "PREFETCH": RuleSet().custom(riscv_words.no_prefetch),
            "BRCOND": clamped().legal(),
            "BRJT MEMSET": RuleSet().widen_scalar(word, index=1).legal(),
        }

    def floats(self) -> dict[str, RuleSet]:
        clamped = self.clamped

        def in_hardware(index: int) -> Predicate:
            return lambda site: site.types[index].width in self.float_widths

        def converted(index: int) -> RuleSet:
            """The library has conversions for 32, 64 and 128 bits."""
            rules = _SCALARS + clamped(index, in_hardware(1 - index))
            return rules.widen_scalar_to_next_pow2(S32, index=index).legal()

        lanewise = (name for name in GENERIC if SIGNATURES[name].has_floats)
        tests = _SCALARS.lower(compares.decided_test)
        return {
            " ".join(sorted(name[2:] for name in lanewise)): _SCALARS.legal(),
            "FCMP": (tests + clamped()).legal(),
            "IS_FPCLASS": (tests.custom(riscv_words.class_by_fclass, in_hardware(1))).legal(),
            "FPTOSI FPTOUI": converted(0),
            "SITOFP UITOFP": converted(1),
            "FPTOSI_SAT FPTOUI_SAT": _SCALARS.lower(fallbacks.saturation_by_selects),
            "FMINIMUM FMAXIMUM": _SCALARS.lower(minmax.minimum_by_minnum).lower(
                minmax.compare_and_select
            ),
            "FMINNUM_IEEE FMAXNUM_IEEE": _SCALARS.lower(minmax.ieee_form_by_minimumnum),
        }


def _vectors() -> dict[str, RuleSet]:
    reductions = (name[2:] for name in GENERIC if name.startswith("G_VECREDUCE_"))
    return {
        " ".join([*sorted(reductions), "SHUFFLE_VECTOR"]): _FIXED.fewer_elements(1).legal(),
        "EXTRACT_VECTOR_ELT INSERT_VECTOR_ELT": _FIXED.lower(lanes.by_scalars).legal(),
        "BITCAST": _FIXED.lower(lanes.bitcast_by_scalars).legal(),
        "CONCAT_VECTORS BUILD_VECTOR_TRUNC EXTRACT_SUBVECTOR INSERT_SUBVECTOR": _REGROUPED.legal(),
    }
