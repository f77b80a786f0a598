"""What llc loses between `-stop-before` and `-start-before`, and how the file can make up for it.

- It links live-ins to registers that nothing defines, and then crashes on them.
- It writes a fence's scope as a number, and then numbers the scopes afresh.
- For AMDGPU it compiles callees first, so that callers save fewer registers, but not when resumed.
- It writes no MIR for an AMDGPU function that nothing can call, and then crashes on that function.
"""

from __future__ import annotations

import re
from collections.abc import Container, Mapping, Sequence

from mir.syntax import unquote_name, without_comment

_LIVE_IN = re.compile(r"(?m)^ *- *\{[^{}]*\}.*\n")  # as llc writes one
_LIVE_IN_LINK = re.compile(r"""(virtual-reg:\s*)(['"]?)(%[\w.]+)\2""")

_SCOPE = re.compile(r'syncscope\("([^"\n]*)"\)')
_FIXED_SCOPES = ("singlethread", "")
_ORDERINGS = {"acquire": "4", "release": "5", "acq_rel": "6", "seq_cst": "7"}
_IR_FENCE = re.compile(rf"(?m)^ +fence (?:{_SCOPE.pattern} )?(\w+)")
_FENCE = re.compile(r"(?m)^( +G_FENCE (\d+), )(\d+)")

_NAME = r'"[^"\n]*"|[-\w.$]+'
_DEFINITION = re.compile(rf"(?m)^(?: +; Function Attrs.*\n)? +define [^@\n]*@({_NAME})\(.*\{{\n")
_DEFINITION_END = re.compile(r"\n {1,2}\}\n")
_LOCAL = re.compile(rf"(?m)^( +define )(?:internal|private)( [^@\n]*@({_NAME})\()")
_CALLEE = re.compile(rf"@({_NAME})\(")


def without_dangling_links(live_ins: str, defined: Container[str]) -> str:
    """llc adds again those that it needs. With a blank link it would add one for each reader."""

    def dangles(text: str) -> bool:
        link = _LIVE_IN_LINK.search(text)
        return link is not None and link[3] not in defined

    kept = _LIVE_IN.sub(lambda entry: "" if dangles(entry[0]) else entry[0], live_ins)
    # In another spelling of YAML, blanking the link at least keeps llc from crashing.
    return _LIVE_IN_LINK.sub(lambda link: f"{link[1]}''" if dangles(link[0]) else link[0], kept)


def scope_numbers(ir: str) -> dict[str, int]:
    """As llc will number them when it reads this IR."""
    lines = (without_comment(line) for line in ir.split("\n") if "syncscope" in line)
    names = dict.fromkeys((*_FIXED_SCOPES, *_SCOPE.findall("\n".join(lines))))
    return {name: number for number, name in enumerate(names)}


def with_scopes_of(definition: str, numbers: Mapping[str, int], body: str) -> str:
    """Renumbers the body's fences, if they are those of the function's IR but for the numbering."""
    written = [
        (_ORDERINGS.get(order), numbers[name]) for name, order in _IR_FENCE.findall(definition)
    ]
    found = [(ordering, int(scope)) for _, ordering, scope in _FENCE.findall(body)]
    if [ordering for ordering, _ in written] != [ordering for ordering, _ in found]:
        return body
    pairs = {(old, new) for (_, old), (_, new) in zip(found, written, strict=True)}
    renumbered = dict(pairs)
    is_renaming = len(pairs) == len(renumbered) == len(set(renumbered.values()))
    if not is_renaming or any(
        old != new and min(old, new) < len(_FIXED_SCOPES) for old, new in pairs
    ):
        return body
    return _FENCE.sub(lambda fence: f"{fence[1]}{renumbered[int(fence[3])]}", body)


def without_uncompiled(ir: str, names: Container[str]) -> str:
    """Gives the local functions that have no MIR a linkage for which llc makes no code."""

    def skipped(local: re.Match[str]) -> str:
        has_code = unquote_name(local[3]) in names
        return local[0] if has_code else f"{local[1]}available_externally{local[2]}"

    return _LOCAL.sub(skipped, ir) if "define internal" in ir or "define private" in ir else ir


def in_compiled_order(ir: str, names: Sequence[str]) -> str:
    """The IR with its definitions in the order of the MIR functions, if a callee then comes first.

    A resumed llc goes by the IR, and a caller can use only what it knows of earlier functions.
    """
    spans = {}
    for start in _DEFINITION.finditer(ir):
        end = _DEFINITION_END.search(ir, start.end() - 1)
        spans[unquote_name(start[1])] = start.start(), end.end() if end else len(ir)
    order = [name for name in names if name in spans]
    if order == list(spans) or any(name.isdigit() for name in spans):  # those must stay in order
        return ir
    compiled = {name: rank for rank, name in enumerate(order)}
    if not any(
        compiled.get(callee, rank) < rank and spans[callee] > spans[caller]
        for caller, rank in compiled.items()
        for callee in map(unquote_name, _CALLEE.findall(ir, *spans[caller]))
    ):
        return ir
    places = [span for name, span in spans.items() if name in compiled]
    pieces: list[str] = []
    done = 0
    for (start_at, end_at), name in zip(places, order, strict=True):
        pieces += ir[done:start_at], ir[slice(*spans[name])]
        done = end_at
    moved = "".join(pieces) + ir[done:]
    return moved if scope_numbers(moved) == scope_numbers(ir) else ir
