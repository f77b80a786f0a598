"""llc's flags that change what MIR means, besides those that name the target."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from mir.errors import MirError, suggestion

SWITCH = ("true", "false")
DENORMAL_MODES = ("ieee", "preserve-sign", "positive-zero", "dynamic")
# Each flag with its values; None allows any.
FLAGS: dict[str, tuple[str, ...] | None] = {
    "denormal-fp-math": DENORMAL_MODES,
    "denormal-fp-math-f32": DENORMAL_MODES,
    "fp-contract": ("fast", "on", "off"),
    "enable-no-signed-zeros-fp-math": SWITCH,
    "target-abi": None,
    "nvptx-short-ptr": SWITCH,
}
# These change nothing that llc-22's GlobalISel makes of MIR, so they are taken and dropped.
IDLE_SWITCHES = (
    "enable-no-infs-fp-math",
    "enable-no-nans-fp-math",
    "enable-no-trapping-fp-math",
    "enable-sign-dependent-rounding-fp-math",
)
TARGET_FLAGS = ("mtriple", "march", "mcpu", "mattr")

# The attribute that llc makes of a flag, for each function that does not have it already.
_ATTRIBUTES = {
    "denormal-fp-math": "denormal-fp-math",
    "denormal-fp-math-f32": "denormal-fp-math-f32",
    "enable-no-signed-zeros-fp-math": "no-signed-zeros-fp-math",
}
_TRUTH = {"": "true", "1": "true", "0": "false"}
_WORD = re.compile(r"""(?:[^\s"'|]|"[^"]*"|'[^']*')+|\|""")
_SUMS = ("G_FADD", "G_FSUB", "G_VECREDUCE_FADD", "G_VECREDUCE_SEQ_FADD")
_FUSED = (*_SUMS, "G_FMUL")
_NEGATED = (*_SUMS, "G_FMA", "G_FMAD")  # llc moves a G_FNEG into their operands

ImpliedFlags = tuple[tuple[str, str], ...]  # pairs of an opcode and a flag


def flags_in(command: str) -> list[tuple[str, str]]:
    """A command's flags with their values, in order. One dash is as good as two."""
    unfolded = re.sub(r"\\[ \t]*\n(?:.*?RUN:)?", " ", command)
    words = (re.sub("[\"']", "", word) for word in _WORD.findall(unfolded))
    found = []
    for word in words:
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            needs_value = name in TARGET_FLAGS or FLAGS.get(name, SWITCH) != SWITCH
            if needs_value and not equals:
                value = next(words, "")
            found.append((name, value))
    return found


def normal_value(name: str, value: str) -> str | None:
    """The value of one of FLAGS as we keep it, or None if llc would refuse it."""
    allowed = FLAGS[name]
    if allowed == SWITCH:
        value = _TRUTH.get(value, value.lower())
    return value if allowed is None or value in allowed else None


def choose_flags(given: Iterable[str], in_run_line: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """The flags as `-name=value`. The last mention counts, and those given win over a RUN line."""
    chosen = {
        name: normal
        for name, value in in_run_line
        if name in FLAGS and (normal := normal_value(name, value))
    }
    for name, value in flags_in(" ".join(given)):
        if name in IDLE_SWITCHES:
            continue
        if name not in FLAGS:
            raise MirError(f"-{name} is not a flag that gisel reads{suggestion(name, FLAGS)}")
        if not (normal := normal_value(name, value)):
            raise MirError(f"-{name} cannot be '{value}'{suggestion(value, FLAGS[name] or ())}")
        chosen[name] = normal
    return tuple(f"-{name}={value}" for name, value in sorted(chosen.items()))


def with_flags(attributes: Mapping[str, str], llc_flags: Iterable[str]) -> dict[str, str]:
    """A function's IR attributes once llc has added those that the flags stand for."""
    pairs = (flag[1:].partition("=") for flag in llc_flags)
    added = {_ATTRIBUTES[name]: value for name, _, value in pairs if name in _ATTRIBUTES}
    return {**added, **attributes}


def implied_flags(attributes: Mapping[str, str], llc_flags: tuple[str, ...]) -> ImpliedFlags:
    """The fast-math flags that llc takes a function's instructions to have, written or not."""
    implied = []
    if with_flags(attributes, llc_flags).get("no-signed-zeros-fp-math") == "true":
        implied += [(opcode, "nsz") for opcode in _NEGATED]
    if "-fp-contract=fast" in llc_flags:
        implied += [(opcode, "contract") for opcode in _FUSED]
    return tuple(implied)
