"""Cuts a failing function down to the few lines that show the failure.

A candidate is the function's text with one simplification. It is kept if it loads and still fails.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

import attrs
import networkx as nx

import mir
from gisel.testing import ports
from gisel.testing.generator.recipes import is_float_operation
from gisel.testing.soundness import WrongFact
from gisel.verify.outcome import Counterexample
from mir import Block, FloatLiteral, Function, Instruction, IntLiteral, MirError
from mir.interpreter import Program, Replay, Value
from mir.interpreter.internal import lanes_of, pack

# Tries a function on an input.
Check = Callable[[Function, Mapping[str, int]], Counterexample | None]

_BUDGET = 100_000  # instructions, summed over all candidates
_LANDMARKS = (4, 2, 6, 1, 3, 5, 7)  # eighths of a function, where it is first tried to cut it short
# What only brings values in and out.
_PLUMBING = ("COPY", "G_TRUNC", "G_ZEXT", "G_MERGE_VALUES", "G_UNMERGE_VALUES")
_MARKS = ("legalized", "regBankSelected")  # an llc with assertions insists on them
_REGISTER = re.compile(r"%[\w.$-]+")


@attrs.frozen
class _Edit:
    lines: Mapping[Instruction, str] = attrs.Factory(dict)  # an empty line deletes
    renamed: Mapping[str, str] = attrs.Factory(dict)
    inputs: Mapping[str, int] = attrs.Factory(dict)
    jump: tuple[Block, Block] | None = None  # a block that is to have only this successor
    dropped: str = ""  # a section of the header, or "ir"
    start: Sequence[str] = ()  # lines for the top of the entry block
    end: tuple[Block, Sequence[str]] | None = None  # lines for a block, before its branches


def shrink(
    function: Function, found: Counterexample, check: Check, *, is_for_llc: bool = False
) -> tuple[Function, Counterexample]:
    """For llc, values come and go in the target's own registers, and any may become the result."""
    budget, skipped = _BUDGET, 0
    has_progressed = False
    while budget > 0:
        # Each pass goes on from where the last success was, and one without any ends it.
        for index, edit in enumerate(_edits(function, found, is_for_llc)):
            if index < skipped or budget <= 0:
                continue
            budget -= len(function.definitions) + 1
            if smaller := _attempt(function, found, edit, check):
                (function, found), has_progressed = smaller, True
                skipped = 0 if edit.end else index
                break
        else:
            if not has_progressed:
                break
            skipped, has_progressed = 0, False
    for name in list(found.inputs)[:64]:
        if found.inputs.get(name):
            found = check(function, {**found.inputs, name: 0}) or found
    return function, found


def _attempt(
    function: Function, found: Counterexample, edit: _Edit, check: Check
) -> tuple[Function, Counterexample] | None:
    target, text = function.target, _render(function, edit, _witnesses(found))
    if text == whole_text(function):
        return None
    try:
        module = mir.parse(text, **target.as_arguments())
        candidate = module[function.name]
        candidate.require_ssa()
        if (edit.start or edit.end) and _weight(candidate) >= _weight(function):
            return None
        again = check(candidate, {**found.inputs, **edit.inputs})
    except MirError:
        return None
    return (candidate, again) if again else None


def _weight(function: Function) -> tuple[int, int]:
    code = list(function.instructions())
    return sum(bool(each.reads) and each.opcode not in _PLUMBING for each in code), len(code)


def _witnesses(found: Counterexample) -> list[str]:
    """The registers that show the failure, and so are not dead code."""
    reader = found.place.reader if isinstance(found, WrongFact) and found.place else None
    return [found.name, *(reader.writes if reader else ())]


def whole_text(function: Function) -> str:
    """A file that holds just this function."""
    return function.module_ir.printed([function.name]) + str(function)


def _edits(function: Function, found: Counterexample, is_for_llc: bool) -> Iterator[_Edit]:
    """Each kind of edit removes something, so shrinking ends."""
    instructions = list(function.instructions())
    effects = [each for each in instructions if not each.writes and not _is_branch(each)]
    yield _Edit(dict.fromkeys(effects, ""))
    yield _Edit()
    results = [r for each in instructions for r in each.defs if is_for_llc and r in function.types]
    landmarks = (results[len(results) * eighth // 8] for eighth in _LANDMARKS if results)
    yield from _as_results(function, list(dict.fromkeys(landmarks)), effects)
    for instruction in effects:
        yield _Edit({instruction: ""})
    for block in function.blocks:
        if len(block.successors) > 1:
            forward = [each for each in block.successors if each.line > block.line]
            yield from (_Edit(jump=(block, successor)) for successor in forward)
    values = _values(function, found)
    for instruction in reversed(instructions):
        yield from _simplifications(function, instruction, values, is_for_llc)
    yield from _as_results(function, results, effects)
    if any(each.memory for each in effects):  # a value may be loaded from one of the stores
        yield from _as_results(function, results, [each for each in effects if not each.memory])
    for key in ("ir", *function.header.sections):
        if key.isidentifier() and key not in ("name", "body", *(_MARKS if is_for_llc else ())):
            yield _Edit(dropped=key)


def _as_results(
    function: Function, registers: list[str], effects: list[Instruction]
) -> Iterator[_Edit]:
    """Each register as the function's result, in place of these effects."""
    dropped = dict.fromkeys(effects, "")
    for register in registers:
        if lines := ports.give_out(function, register):
            yield _Edit(dropped, end=(function.definitions[register].block, lines))


def _is_branch(instruction: Instruction) -> bool:
    return bool(instruction.form.targets) or instruction.opcode == "G_BRJT"


def _values(function: Function, found: Counterexample) -> Mapping[str, Value]:
    program = Program(function, nan_model=found.env.nan_model, minnum=found.env.minnum)
    program.takes_any_opcode = True
    chooser = Replay(found.choices if function is found.function else ())
    return program.run(found.inputs, chooser=chooser).values


def _simplifications(
    function: Function, instruction: Instruction, values: Mapping[str, Value], is_for_llc: bool
) -> Iterator[_Edit]:
    text = str(instruction)
    for flag in instruction.flags:
        yield _Edit({instruction: text.replace(f"{flag} ", "", 1)})
    used = [register for register in instruction.writes if function.users(register)]
    if len(used) != 1 or not instruction.reads or used[0] not in function.types:
        return
    register, type = used[0], function.types[used[0]]
    value = values.get(register)
    bits = None if None in lanes_of(value) else pack(value, type.width)[0]
    if is_for_llc and bits is not None:  # first, since it may remove the most, and llc is slow
        lines, inputs = ports.bring_in(function, register, bits)
        if lines:
            yield _Edit({instruction: ""}, inputs=inputs, start=lines)
    for operand in dict.fromkeys(instruction.reads):
        if function.types.get(operand) is type and operand != register:
            yield _Edit({instruction: ""}, {register: operand})
    if bits is None or instruction.is_phi:
        return
    start = f"{register}:{function.bank(register)}({type}) ="
    if not is_for_llc:
        live_in = "$in" + re.sub(r"\W", "_", register[1:])
        yield _Edit({instruction: f"{start} COPY {live_in}"}, inputs={live_in: bits})
    if not type.is_vector:
        literal = f"G_CONSTANT {IntLiteral(type.width, bits)}"
        if type.float_format and any(
            is_float_operation(u.operation) for u in function.users(register)
        ):
            literal = f"G_FCONSTANT {FloatLiteral(type.float_format.name, bits)}"
        yield _Edit({instruction: f"{start} {literal}"})


def _render(function: Function, edit: _Edit, kept: list[str]) -> str:
    """The edited text, less unreachable blocks and dead code, with chains of blocks joined."""
    cfg = function.cfg.copy()
    if edit.jump:
        source, successor = (block.number for block in edit.jump)
        cfg.remove_edges_from([edge for edge in cfg.out_edges(source) if edge[1] != successor])
    entry = function.blocks[0].number
    cfg.remove_nodes_from(set(cfg) - nx.descendants(cfg, entry) - {entry})
    blocks = [block for block in function.blocks if block.number in cfg]
    if all(count < 2 for _, count in cfg.out_degree):  # one path, which llc may have laid out apart
        blocks = [function.block(number) for number in nx.dfs_preorder_nodes(cfg, entry)]
    joined = {entry: entry}  # the block that each becomes a part of
    for earlier, block in itertools.pairwise(blocks):
        only_way = [(earlier.number, block.number)]
        follows = [*cfg.in_edges(block.number)] == [*cfg.out_edges(earlier.number)] == only_way
        joined[block.number] = joined[earlier.number] if follows else block.number

    lines: list[str] = []
    for block in blocks:
        successors = list(cfg.successors(block.number))
        if joined[block.number] == block.number:
            lines.append(f"bb.{block.number}:")
            start = len(lines)
        if block.last and block.last.opcode == "G_BRJT" and len(successors) > 1:
            listed = ", ".join(f"%bb.{number}" for number in successors)
            lines.insert(start, f"successors: {listed}")
        lines += edit.start if block.number == entry else ()
        last = list(edit.end[1]) if edit.end and edit.end[0] is block else []
        for instruction in block:
            if _is_branch(instruction):
                lines, last = lines + last, []
            if instruction.is_phi and instruction not in edit.lines:
                lines.append(_phi(instruction, cfg, joined))
            elif not (_is_branch(instruction) and len(successors) == 1):
                lines.append(edit.lines.get(instruction, str(instruction)))
        lines += last
        if len(successors) == 1 and joined[successors[0]] == successors[0]:
            lines.append(f"G_BR %bb.{successors[0]}")
    lines = [_REGISTER.sub(lambda name: edit.renamed.get(name[0], name[0]), line) for line in lines]
    lines = _live(lines, kept)
    if function.header.get("tracksRegLiveness") == "true" and edit.dropped != "tracksRegLiveness":
        lines[1:1] = _live_ins(lines)
    body = "".join(f"  {line}\n" if line.startswith("bb.") else f"    {line}\n" for line in lines)
    sections = {key: section.text for key, section in function.header.sections.items()}
    sections.pop(edit.dropped, None)
    sections["body"] = f"body: |\n{body}"
    ir = "" if edit.dropped == "ir" else function.module_ir.printed([function.name])
    return ir + "".join(sections.values())


def _live_ins(lines: list[str]) -> list[str]:
    """The line that lists the physical registers which are copied, if there are any."""
    copied = dict.fromkeys(re.findall(r"= COPY (\$\w+)", "\n".join(lines)))
    return [f"liveins: {', '.join(copied)}"] if copied else []


def _phi(phi: Instruction, cfg: nx.DiGraph[int], joined: Mapping[int, int]) -> str:
    start = str(phi).partition("=")[0]
    incoming = [pair for pair in phi.incoming if cfg.has_edge(pair[1], phi.block.number)]
    if len(incoming) == 1:
        return f"{start}= COPY {incoming[0][0]}"
    pairs = ", ".join(f"{value}, %bb.{joined[source]}" for value, source in incoming)
    return f"{start}= {' '.join((*phi.flags, phi.opcode))} {pairs}"


def _live(lines: list[str], kept: list[str]) -> list[str]:
    """The lines that define no virtual register, or one of `kept`, and all that those need."""
    definitions = {
        register: index
        for index, line in enumerate(lines)
        if line.startswith("%")
        for register in _REGISTER.findall(line.partition("=")[0])
    }
    pending = [index for index, line in enumerate(lines) if line and line[0] != "%"]
    pending += [definitions[register] for register in kept if register in definitions]
    live = set(pending)
    while pending:
        needed = {definitions.get(name) for name in _REGISTER.findall(lines[pending.pop()])}
        fresh = [index for index in needed if index is not None and index not in live]
        live.update(fresh)
        pending += fresh
    return [line for index, line in enumerate(lines) if index in live]
