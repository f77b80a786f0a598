"""Small functions whose answers were worked out from LangRef and IEEE 754, not from the rules.

A line of expressions.txt is an expression, `=>`, and claims about its value.

    (OPCODE[.flag][:type] operand ...)    the type is by default that of the last operand but a
                                          constant; equal expressions share a register
    a b c, d e, h, v w                    arguments of s32, s64, s16 and <4 x s32>
    1, 1.0, 1:s64, 1.0:s16, #1, {text}    constants, an immediate, and an operand as it is written

    may CLASSES, holds VALUE              what it can be: soundness
    never CLASSES, bits 0*1?, signs N     what must be known: precision. `*` repeats a bit

A line in brackets gives the target and the denormal mode for those after it.
"""

import re
from pathlib import Path

import pytest

import analysis
import mir

ARGUMENTS = {"abc": "s32", "de": "s64", "h": "s16", "vw": "<4 x s32>"}
LITERALS = {"s16": "half", "s32": "float", "s64": "double"}
COMPARES = {"ICMP": "intpred", "FCMP": "floatpred"}


class Listing:
    def __init__(self, expression):
        self.lines, self.types, self.registers = [], {}, {}
        self.tokens = re.findall(r"\{[^}]*\}|[()]|[^\s()]+", expression)[::-1]
        self.constants = set()
        self.result = self.operand()

    def define(self, type, text):
        type = re.sub(r"^(n?)(\d+)x(\w+)", r"<\1\2 x \3>", type).replace("<n", "<vscale x ")
        if (type, text) not in self.registers:
            name = self.registers[type, text] = f"%{len(self.lines)}"
            self.types[name] = type
            self.lines.append(f"{name}:_({type}) = {text}")
        return self.registers[type, text]

    def operand(self):
        token = self.tokens.pop()
        if token == "(":
            return self.instruction()
        if token[0] in "#{":
            return token.strip("#{}")
        for names, type in ARGUMENTS.items():
            if token in names:
                return self.define(type, f"COPY $in_{token}")
        value, _, type = token.partition(":")
        type = type or "s32"
        is_float = "." in value or "inf" in value
        text = f"G_FCONSTANT {LITERALS[type]}" if is_float else f"G_CONSTANT i{type[1:]}"
        name = self.define(type, f"{text} {value if is_float else int(value, 0)}")
        self.constants.add(name)
        return name

    def instruction(self):
        head, _, type = self.tokens.pop().partition(":")
        name, *flags = [head] if head.islower() else head.split(".")
        operands = []
        if name in COMPARES:
            operands.append(f"{COMPARES[name]}({self.tokens.pop()})")
        while self.tokens[-1] != ")":
            operands.append(self.operand())
        self.tokens.pop()
        typed = sorted(filter(self.types.get, operands), key=lambda x: x not in self.constants)
        type = type or ("s1" if name in COMPARES else self.types[typed[-1]] if typed else "s32")
        if name.islower():
            name, operands = "INTRINSIC", [f"intrinsic(@llvm.{name})", *operands]
        opcode = name if name == "COPY" else f"G_{name}"
        return self.define(type, " ".join([*flags, opcode, ", ".join(operands)]))


def function_of(listing, triple, cpu="-", denormals="ieee", mode=""):
    text = f'--- |\n  define void @f() "denormal-fp-math"="{denormals}" {{ ret void }}\n...\n'
    text += "---\nname: f\n"
    if mode:
        text += f"machineFunctionInfo:\n  mode:\n    {mode}: false\n"
    text += "body: |\n  bb.0:\n" + "".join(f"    {line}\n" for line in listing.lines)
    return mir.parse(text, triple=triple, cpu=cpu.strip("-") or None)["f"]


def knows_bits(fact, pattern):
    spare = fact.width - len(pattern) + 2
    wanted = analysis.KnownBits.parse(re.sub(r"(.)\*", lambda bit: bit[1] * spare, pattern))
    return wanted.width == fact.width and fact.bits.meet(wanted) == fact.bits


CHECKS = {
    "may": lambda fact, names: mir.FPClass.of(names) in fact.classes,
    "never": lambda fact, names: not fact.may_be(mir.FPClass.of(names)),
    "holds": lambda fact, value: int(value, 0) % (1 << fact.width) in fact,
    "bits": knows_bits,
    "signs": lambda fact, count: fact.sign_bits >= int(count),
}


def cases():
    setting = []
    for line in Path(__file__).with_name("expressions.txt").read_text().splitlines():
        if line.startswith("["):
            setting = line.strip("[]").split()
        elif line.startswith("("):
            yield pytest.param(setting, *line.split(" => "), id=line.partition(" => ")[0])


@pytest.mark.parametrize(("setting", "expression", "claims"), list(cases()))
def test_expression(setting, expression, claims):
    listing = Listing(expression)
    fact = analysis.analyze(function_of(listing, *setting)).fact(listing.result)
    assert not fact.is_bottom
    for claim in claims.split(", "):
        kind, argument = claim.split(maxsplit=1)
        assert CHECKS[kind](fact, argument), f"{claim}: {fact}"
