"""What a call to the math library returns: the same as the operation that it implements.

The result arrives as a copy from a register, truncated if it is a half and merged if it is a
double. The recognizer goes from there to the call, and from the call to its arguments.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.engine.arguments import writes_physical
from analysis.floats import reals
from analysis.floats.rounding import to_nearby_floats
from analysis.floats.sets import Floats
from analysis.rulebook.context import Context
from analysis.rulebook.floats import fact_of, finish, floats_of, format_of, read
from analysis.rulebook.registry import recognizer, rule, transfer
from analysis.rulebook.rule import RECOGNIZER_REACH, Equivalent
from analysis.rules.fp_library import LIBRARY_ULPS, library_cosine, library_sine
from mir import LLT, Environment, FPClass, Function, Instruction, MathFunction
from mir.internal import calls

LIBRARY_CALL = "library call"


class _Call(NamedTuple):
    callee: MathFunction
    # The registers behind each operand: the whole value if it is there, then its 32-bit words.
    arguments: tuple[tuple[str, ...], ...]


@recognizer("COPY", "G_TRUNC", "G_MERGE_VALUES")
def result_of_call(function: Function, instruction: Instruction) -> Equivalent | None:
    call = _find_call(function, instruction)
    return call and Equivalent(LIBRARY_CALL, tuple(r for each in call.arguments for r in each))


def _shape_of_call(
    function: Function, instruction: Instruction
) -> tuple[MathFunction, tuple[int, ...]] | None:
    call = _find_call(function, instruction)
    return call and (call.callee, tuple(map(len, call.arguments)))


@rule(LIBRARY_CALL, lanewise=False, strict=False, inspect=_shape_of_call)
def library_call(op: Context, *registers: Lanes) -> Lanes:
    callee, counts = op.detail
    given = zip(op.operand_types, registers, strict=True)
    operands = [
        _assembled(op, type, [next(given) for _ in range(count)])
        for type, count in zip(callee.operands, counts, strict=True)
    ]
    return returned_by(callee, op.env, *operands)


def returned_by(callee: MathFunction, env: Environment, *operands: Lanes) -> Lanes:
    """The facts of its operation, less what the real function does not keep."""
    operation, flaw = callee.real_operation, callee.flaw
    env = flaw.environment(env)
    context = Context(operation, callee.results, callee.operands, env, flags=frozenset(flaw.flags))
    if operation not in _WITHOUT_OPCODE:
        return transfer(context, *operands)[0]
    lanes = zip(*operands, strict=True)
    return Lanes.of(_without_opcode(context, lane) for lane in lanes)


def _assembled(op: Context, type: LLT, pieces: Sequence[tuple[LLT, Lanes]]) -> Lanes:
    if not pieces:
        unknown = Fact.top(type.width, type.float_format).tainted(poison=True, undef=True)
        return Lanes.splat(unknown, type.lanes)
    size = pieces[0][0].size
    if size < type.size:
        whole = LLT(type.size)
        types, words = zip(*pieces, strict=True)
        pieces = [(whole, transfer(Context("G_MERGE_VALUES", (whole,), types, op.env), *words)[0])]
    source, value = pieces[0]
    operation = "G_TRUNC" if size > type.size else "G_BITCAST"
    return transfer(Context(operation, (type,), (source,), op.env), value)[0]


def _without_opcode(op: Context, operands: Sequence[Fact]) -> Fact:
    if any(operand.is_bottom for operand in operands):
        result = Fact.bottom(op.width, op.format)
    else:
        result = _WITHOUT_OPCODE[op.operation](op, *operands)
    return result.with_taints(
        poison=any(operand.may_be_poison for operand in operands),
        undef=any(operand.may_be_undef for operand in operands),
    )


def _reciprocal_square_root(op: Context, x: Fact) -> Fact:
    format = format_of(op)
    floats = to_nearby_floats(reals.reciprocal_square_root(read(op, x)), format, LIBRARY_ULPS)
    return finish(op, floats.flushed(op.env.denormals(format).outputs), x)


def _remainder(op: Context, x: Fact, y: Fact) -> Fact:
    """It is fmod's result, or else a number of the other sign that is nearer to zero."""
    type, format = op.type.element, format_of(op)
    fmod = transfer(Context("G_FREM", (type,), (type, type), op.env), x, y)[0].common
    sizes = floats_of(fmod).absolute()
    if not sizes.ranges or not sizes.greatest:
        return fmod
    nearer = Floats.of(format, int(FPClass.FINITE)).between(1, sizes.greatest)
    nearer = nearer.join(nearer.negated()).flushed(op.env.denormals(format).outputs)
    return fmod.join(fact_of(nearer))


_WITHOUT_OPCODE: dict[str, Callable[..., Fact]] = {
    "rsqrt": _reciprocal_square_root,
    "remainder": _remainder,
    "remquo": _remainder,
    "sin": library_sine,
    "cos": library_cosine,
    "sincos": library_sine,
}


def _find_call(function: Function, result: Instruction) -> _Call | None:
    find = _FINDERS.get(function.target.arch)
    call = find(function, result) if find and result.uses and len(result.defs) == 1 else None
    type = function.types.get(result.defs[0]) if call else None
    if call is None or type is None or not call.callee.returns:
        return None
    returned = call.callee.results[0]
    is_read_whole = (type.lanes, type.float_format) == (returned.lanes, returned.float_format)
    return call if is_read_whole and type.width == returned.width else None


def _call_in_virtual_registers(function: Function, copy: Instruction) -> _Call | None:
    call = function.definition(copy.uses[0]) if copy.opcode == "COPY" else None
    if call is None or call.opcode != calls.VIRTUAL_CALL:
        return None
    callee = calls.library_callee(function, call)
    if callee is None or not calls.has_virtual_operands(call, callee) or call.undef_uses:
        return None
    return _Call(callee, tuple((name,) for name in call.implicit_uses[: len(callee.operands)]))


def _call_in_vgprs(function: Function, result: Instruction) -> _Call | None:
    copies: Sequence[Instruction | None] = [result]
    if result.opcode != "COPY":
        copies = [function.definition(use) for use in result.uses]
    found = set()
    for index, copy in enumerate(copies):
        if copy is None or copy.opcode != "COPY" or copy.uses != (f"$vgpr{index}",):
            return None
        if not _is_word(function, copy, copy.defs[0]):
            return None
        found.add(next(_physical_writes_before(copy), None))
    call = found.pop()
    if found or call is None or call.opcode not in calls.VGPR_CALLS:
        return None
    callee = calls.library_callee(function, call)
    if callee is None or len(copies) != len(calls.vgprs(callee.results)[0]):
        return None
    passed = functools.partial(_argument, function, _passed_words(function, call))
    return _Call(callee, tuple(map(passed, callee.operands, calls.vgprs(callee.operands))))


_FINDERS = {"amdgcn": _call_in_vgprs, "nvptx": _call_in_virtual_registers}


def _physical_writes_before(start: Instruction) -> Iterator[Instruction]:
    """Nearest first. The search from a result and that from its call share the reach."""
    earlier = start.prev
    for _ in range(RECOGNIZER_REACH // 2 - 1):
        if earlier is None:
            return
        is_marker = earlier.opcode.startswith("ADJCALLSTACK")
        if not earlier.form.is_plain and writes_physical(earlier) and not is_marker:
            yield earlier
        earlier = earlier.prev


def _is_word(function: Function, copy: Instruction, register: str) -> bool:
    """Whether the copy moves all of a 32-bit virtual register."""
    type = function.types.get(register)
    is_whole = not copy.undef_uses and not any(each.subregister for each in copy.form.virtuals)
    return type is not None and type.size == 32 and not type.is_pointer and is_whole


def _passed_words(function: Function, call: Instruction) -> dict[str, str]:
    """The virtual register that each VGPR holds, or "", as far back as only copies write any."""
    words: dict[str, str] = {}
    for write in _physical_writes_before(call):
        if write.opcode != "COPY":
            break
        register = write.defs[0]
        if "vgpr" in register and register != "$vgpr31":
            if "_" in register:
                break
            source = write.uses[0]
            words.setdefault(register, source if _is_word(function, write, source) else "")
    return words


def _argument(
    function: Function, passed: dict[str, str], type: LLT, registers: list[str]
) -> tuple[str, ...]:
    """The whole value is better than its words, which know nothing of its class."""
    words = tuple(passed.get(register, "") for register in registers)
    if not all(words) or (type.size != 32 and any(function.types[w].is_vector for w in words)):
        return ()
    source = function.definition(words[0])
    if source and source.opcode in ("G_UNMERGE_VALUES", "G_ANYEXT") and source.defs == words:
        whole = function.types.get(source.uses[0])
        if whole is not None and whole.size == type.size and not source.undef_uses:
            return source.uses[0], *words
    return words
