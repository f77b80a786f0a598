"""Shrinks a function for as long as one of llc's passes stays wrong on it."""

from __future__ import annotations

import collections
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping

import attrs

from gisel.llc.judging import Judge
from gisel.llc.listing import Code, Listing
from gisel.llc.passes import PassRun, run_line
from gisel.llc.program import Llc
from gisel.llc.results import Claims, results_of
from gisel.llc.sources import run_for
from gisel.testing.shrink import shrink, whole_text
from gisel.verify.outcome import Counterexample
from mir import Function, GlobalRef, MirError
from mir.internal import drop_comments, printable, quote_name
from mir.interpreter import Program

_QUICK_RUNS = 16
_SWITCHES = ("legalized", "regBankSelected", "tracksRegLiveness")
_TABLES = ("fixedStack", "stack", "constants", "jumpTable")
_MENTIONS_OF_IR = re.compile(
    r"""(?x) \ (?:from|into|on)\ (?:%ir\.(?:"[^"]*"|[-\w.$]+)|`[^`]*`)(?:\ [-+]\ \d+)?
    | ,\ basealign\ \d+ | ,\ !(?!range)[\w.]+\ !\d+ | ,?\ debug-location\ !(?:\d+|DI\w+\(.*?\))
    | \ \(%ir-block\.[^)]*\) | (?m:^\ +DBG_.*\n) | (?<=,\ )name:\ [^,]*,\s*
    | (?P<kept>(?:%stack|\bbb)\.\d+)\.[-\w.$]+"""
)
_NUMBERED = re.compile(r"(%|!|\bbb\.)(\d+)\b")

Found = tuple[Function, Counterexample]


def reduce(llc: Llc, run: PassRun, code: Code, fault: Counterexample, judge: Judge) -> str:
    """A file for a bug report, from a function on which the one pass of `run` has this fault."""
    function = code.parse()
    own = run_for(function.target)  # its attributes may name a processor
    run = attrs.evolve(run, cpu=own.cpu, features=own.features)
    texts = [*_plainer(function), code.alone()]
    for each in (attrs.evolve(judge, runs=_QUICK_RUNS, timeout=0), judge):
        trial = _Trial(llc, run, each, function.name, fault.kind)
        if found := trial.first_wrong(texts, fault.inputs):
            break
    else:
        raise function.error(None, f"{run.passes[0]} is not wrong on this function by itself")
    found = shrink(*found, trial.check, is_for_llc=True)
    found = trial.first_wrong(map(_renumbered, _plainer(found[0])), found[1].inputs) or found
    for simpler in (attrs.evolve(run, flags=()), attrs.evolve(run, flags=(), features=None)):
        attempt = attrs.evolve(trial, run=simpler)
        if simpler != run and (
            again := attempt.first_wrong([whole_text(found[0])], found[1].inputs)
        ):
            run, found = simpler, again
    function, fault = found
    plain = attrs.evolve(trial, run=run).check(function, _inputs_read(function, fault))
    return _report(run, function, plain or fault)


def _inputs_read(function: Function, fault: Counterexample) -> dict[str, int]:
    """The witness, less the inputs of code that is gone."""
    program = Program(function, nan_model=fault.env.nan_model, minnum=fault.env.minnum)
    program.takes_any_opcode = True
    return program.run(fault.inputs).inputs


def _report(run: PassRun, function: Function, found: Counterexample) -> str:
    given = " ".join(f"{name}={value:#x}" for name, value in found.inputs.items())
    notes = [f"Given: {given or 'any input'}", f"Wrong ({found.kind}): {found.cause}"]
    if found.choices:
        notes.insert(1, f"Choices: {','.join(map(hex, found.choices))}")
    comments = "".join(f"# {printable(note)}\n" for note in notes)
    return run_line(run) + comments + whole_text(function)


@attrs.define
class _Trial:
    llc: Llc
    run: PassRun
    judge: Judge
    name: str
    kind: str  # the fault must stay of this kind, or become a wrong value, which is the gravest

    def check(self, function: Function, inputs: Mapping[str, int]) -> Counterexample | None:
        listing = Listing.read(whole_text(function), "<text>", self.run)
        result = results_of(self.llc, self.run, listing, [self.name])[self.name]
        if not isinstance(result, Code | Claims):
            return None
        after = result.parse() if isinstance(result, Code) else result
        found = self.judge.verdict(function, after, [inputs]).counterexample
        if found is None or found.kind not in (self.kind, "value"):
            return None
        self.kind = found.kind
        return found

    def first_wrong(self, texts: Iterable[str], inputs: Mapping[str, int]) -> Found | None:
        for text in texts:
            try:
                function = Listing.read(text, "<text>", self.run)[self.name].parse()
                if found := self.check(function, inputs):
                    return function, found
            except MirError:
                continue
        return None


def _plainer(function: Function) -> Iterator[str]:
    """Files that hold the same code with less around it, the barest first."""
    header = function.header
    sections = {key: section.text for key, section in header.sections.items()}
    name = function.name if re.fullmatch(r"[a-z_]\w*", function.name) else json.dumps(function.name)
    top = f"---\nname: {name}\n"
    top += "".join(f"{key}: true\n" for key in _SWITCHES if header.get(key) == "true")
    top += "".join(sections[key] for key in _TABLES if header.get(key))
    code = drop_comments(sections["body"].partition("\n")[2], is_code=True)
    body = "body: |\n" + re.sub(r"\n\s*\n", "\n", code).rstrip() + "\n...\n"

    mode = header.get("machineFunctionInfo", "mode") or {}
    cleared = ", ".join(f"{key}: false" for key, value in mode.items() if value == "false")
    extras = ["", f"machineFunctionInfo: {{mode: {{{cleared}}}}}\n" if cleared else ""]
    extras.append("".join(sections.get(key, "") for key in ("registers", "machineFunctionInfo")))
    stubs = dict.fromkeys(["", _stub(function, is_typed=False), _stub(function, is_typed=True)])
    for ir, extra in itertools.product(stubs, dict.fromkeys(extras)):
        yield ir + _MENTIONS_OF_IR.sub(lambda found: found["kept"] or "", top + extra + body)


def _stub(function: Function, *, is_typed: bool) -> str:
    """IR with only the function's attributes, and the names and ranges that its code mentions."""
    ir, own, code = function.module_ir, function.ir, list(function.instructions())
    result = own.result.text if own and is_typed else "void"
    start = (
        f"{own.calling_convention} {result}".strip()
        if own and own.calling_convention not in result
        else result
    )
    parameters = ", ".join(each.text for each in own.parameters) if own and is_typed else ""
    pairs = own.attributes.items() if own else ()
    attributes = "".join(f' "{k}"="{v}"' for k, v in pairs if not k.startswith("target-"))
    lines = [
        f"define {start} @{quote_name(function.name)}({parameters}){attributes} {{ unreachable }}"
    ]
    names = (x.name for each in code for x in each.immediates if isinstance(x, GlobalRef))
    for name in dict.fromkeys(names).keys() - {function.name}:
        variable = ir.variable(name)
        spelled = f"@{quote_name(name)}"
        lines.append(f"{spelled} ={variable}" if variable else f"declare void {spelled}()")
    ranges = {access.range for each in code for access in each.memory if access.range}
    lines += [f"{node} = {ir.metadata(node)}" for node in ranges]
    return "".join(
        ["--- |\n", *(f"  {line}\n" for line in [lines[0], *sorted(lines[1:])]), "...\n"]
    )


def _renumbered(text: str) -> str:
    """With registers, blocks and nodes counted from 0, and no type where a register is read."""
    start = text.rindex("---\nname: ")
    if "\nregisters:" in text:
        return text
    numbers: dict[str, dict[str, int]] = collections.defaultdict(dict)
    for block in re.findall(r"(?m)^ +bb\.(\d+)", text[start:]):
        numbers["bb."][block] = len(numbers["bb."])

    def number(found: re.Match[str]) -> str:
        known = numbers[found[1]]
        return f"{found[1]}{known.setdefault(found[2], len(known))}"

    code = re.sub(r"(%\w+)\((?!tied)[^()]*\)(?![^\n=]*= )", r"\1", text[start:])
    return re.sub(r"(!)(\d+)\b", number, text[:start]) + _NUMBERED.sub(number, code)
