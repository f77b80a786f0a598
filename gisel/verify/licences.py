"""What `contract`, `arcp` and `reassoc` let a function become.

Such a licence spans instructions, so it is spelled out on a copy: beside each result stand the
other ways to compute it, and an instruction of our own chooses among them.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from mir import Builder, Function, Instruction
from mir.interpreter import Operation
from mir.interpreter.internal import Kind, Lane, define

LICENCES = frozenset({"contract", "arcp", "reassoc"})

_ONE_OF = "one_of"
_MOST_TERMS = 4  # that are regrouped in every way
_DEEPEST = 3
_FUSED = ("G_FMA", "G_FMAD")
_ROOTS = ("G_FSQRT", "llvm.amdgcn.sqrt")
_RECIPROCAL, _RECIPROCAL_ROOT = "llvm.amdgcn.rcp", "llvm.amdgcn.rsq"


@define(Kind.POISONABLE_LANE, _ONE_OF)
def _one_of(op: Operation, written: Lane, *others: Lane) -> Lane:
    return None if written is None else op.pick(written, *(x for x in others if x is not None))


def licensed(function: Function) -> Function:
    """A copy that may also give what its flags allow, or the function itself if it has none."""
    if all(LICENCES.isdisjoint(each.flags) for each in function.instructions()):
        return function
    copy = function.copy()
    builder, alternatives = Builder(copy), {}
    for each in [each for each in copy.instructions() if _is_flagged(each, *LICENCES)]:
        rewriter = _Rewriter(builder.after(each), each)
        if others := list(rewriter.alternatives()):
            alternatives[each] = others, copy.definitions[others[-1]]
    for each, (others, last) in alternatives.items():
        (name,), type = each.defs, copy.types[each.defs[0]]
        builder.update(each, results=[type])
        builder.after(last).build(_ONE_OF, name, each.defs[0], *others)
    return copy


def _is_flagged(instruction: Instruction, *flags: str) -> bool:
    is_plain = instruction.form.is_plain and not instruction.undef_uses
    return is_plain and len(instruction.defs) == 1 and any(f in instruction.flags for f in flags)


class _Rewriter:
    """Builds the other ways to compute one instruction's result. Each ends in a new instruction."""

    def __init__(self, builder: Builder, root: Instruction) -> None:
        self._builder, self._root, self._function = builder, root, builder.function
        self._type = self._function.types[root.defs[0]]

    def _build(self, operation: str, *operands: str) -> str:
        kept = [flag for flag in self._root.flags if flag in ("afn", "nsz")]
        return self._builder.build(operation, self._type, *operands, flags=kept)

    def _source(self, register: str, *operations: str, flag: str = "") -> Instruction | None:
        """What defines a register, copies aside, if it is one of these and has the flag."""
        source = self._function.definition(register)
        while source and source.opcode == "COPY" and source.uses[0] in self._function.types:
            source = self._function.definition(source.uses[0])
        if source is None or source.operation not in operations or source.undef_uses:
            return None
        return source if not flag or flag in source.flags else None

    def alternatives(self) -> Iterator[str]:
        root = self._root
        if not self._type.can_hold_float:
            return
        if root.opcode in ("G_FADD", "G_FSUB") and "contract" in root.flags:
            for side in (0, 1):
                is_difference = root.opcode == "G_FSUB"
                addend = root.uses[1 - side]
                addend = self._build("G_FNEG", addend) if is_difference and not side else addend
                yield from self._fused(root.uses[side], addend, is_difference and side == 1, 0)
        if root.opcode == "G_FDIV" and "arcp" in root.flags and self._type.float_format:
            inverse = self._build("G_FDIV", self._builder.fconstant(self._type, 1), root.uses[1])
            yield self._build("G_FMUL", root.uses[0], inverse)
        if "contract" in root.flags and self._function.target.arch == "amdgcn":
            yield from self._reciprocal_roots()
        if root.opcode in ("G_FADD", "G_FSUB", "G_FMUL") and "reassoc" in root.flags:
            operation = "G_FMUL" if root.opcode == "G_FMUL" else "G_FADD"
            terms = self._terms(root, _MOST_TERMS)
            yield from self._groupings(operation, terms) if len(terms) > 2 else ()

    def _widened(self, register: str) -> str:
        is_narrower = self._function.types[register].width < self._type.width
        return self._build("G_FPEXT", register) if is_narrower else register

    def _fused(self, term: str, addend: str, is_negated: bool, depth: int) -> Iterator[str]:
        """`addend` plus or minus `term`, without rounding a product in that."""
        if depth > 2 * _DEEPEST:
            return
        if source := self._source(term, "G_FNEG", "G_FPEXT"):
            is_negated ^= source.opcode == "G_FNEG"
            yield from self._fused(source.uses[0], addend, is_negated, depth + 1)
        elif source := self._source(term, "G_FMUL", flag="contract"):
            yield from self._multiply_add(source, addend, is_negated)
        elif "reassoc" in self._root.flags:
            yield from self._chained(term, addend, is_negated, depth)

    def _chained(self, term: str, addend: str, is_negated: bool, depth: int) -> Iterator[str]:
        """(x * y + u * v) + z becomes x * y + (u * v + z)."""
        if outer := self._source(term, *_FUSED):
            for inner in self._fused(outer.uses[2], addend, is_negated, depth + 2):
                yield from self._multiply_add(outer, inner, is_negated)
        elif total := self._source(term, "G_FADD", flag="contract"):
            for first, second in itertools.permutations(total.uses):
                for inner in self._fused(second, addend, is_negated, depth + 2):
                    yield from self._fused(first, inner, is_negated, depth + 2)

    def _multiply_add(self, product: Instruction, addend: str, is_negated: bool) -> Iterator[str]:
        x, y = map(self._widened, product.uses[:2])
        x = self._build("G_FNEG", x) if is_negated else x
        yield self._build("G_FMA", x, y, addend)
        if self._function.target.arch == "amdgcn":
            yield self._build("G_FMAD", x, y, addend)

    def _reciprocal_roots(self) -> Iterator[str]:
        """A root and a reciprocal that both may be contracted become one instruction."""
        root = self._root
        if root.operation in _ROOTS:
            inner = self._source(root.uses[0], _RECIPROCAL, flag="contract")
        elif root.operation in (_RECIPROCAL, "G_FDIV"):
            inner = self._source(root.uses[-1], *_ROOTS, flag="contract")
        else:
            return
        if inner is None:
            return
        inverse = self._build(_RECIPROCAL_ROOT, inner.uses[0])
        yield self._build("G_FMUL", inverse, root.uses[0]) if root.opcode == "G_FDIV" else inverse

    def _terms(self, node: Instruction, room: int) -> list[str]:
        """The operands of a sum or a product, with those of others that feed it."""
        kin = ("G_FMUL",) if node.opcode == "G_FMUL" else ("G_FADD", "G_FSUB")
        terms: list[str] = []
        for side, operand in enumerate(node.uses):
            spare = room - len(terms) - (1 - side)
            inner = self._source(operand, *kin, flag="reassoc") if spare > 1 else None
            parts = self._terms(inner, spare) if inner else [operand]
            is_negated = side and node.opcode == "G_FSUB"
            terms += [self._build("G_FNEG", part) if is_negated else part for part in parts]
        return terms

    def _groupings(self, operation: str, terms: Sequence[str]) -> Iterator[str]:
        for first, second in itertools.combinations(range(len(terms)), 2):
            joined = self._build(operation, terms[first], terms[second])
            rest = [term for index, term in enumerate(terms) if index not in (first, second)]
            yield from self._groupings(operation, [joined, *rest]) if rest else [joined]
