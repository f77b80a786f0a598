"""The text of a function being generated, with its target's registers, mode and embedded IR."""

from __future__ import annotations

import attrs

import mir
from gisel.verify.draws import Draws
from mir import LLT, S16, S32, S64, FPClass, Target


@attrs.frozen
class _Convention:
    """Templates for the physical registers of each width, and how a function returns."""

    arguments: dict[int, str]
    results: dict[int, str]
    leave: str


_FLOAT_REGISTERS = {16: "$h{}", 32: "$s{}", 64: "$d{}"}
_CONVENTIONS = {
    "amdgcn": _Convention({32: "$vgpr{}"}, {32: "$vgpr{}"}, "SI_RETURN"),
    "aarch64": _Convention(_FLOAT_REGISTERS, {32: "$w{}", 64: "$x{}"}, "RET_ReallyLR"),
    "riscv": _Convention({32: "$f1{}_f", 64: "$f1{}_d"}, {64: "$f{}_d"}, "PseudoRET"),
    "x86": _Convention({32: "$r1{}d", 64: "$r1{}"}, {32: "$xmm{}", 64: "$xmm{}"}, "RET 0,"),
}
_ANY_CONVENTION = _Convention({32: "$in{}", 64: "$in{}"}, {32: "$out{}", 64: "$out{}"}, "")
_MOST_ARGUMENTS, _MOST_RESULTS = 5, 12
_DENORMAL_MODES = ("ieee", "preserve-sign", "positive-zero", "dynamic")
_IR_TYPES = {16: "half", 32: "float", 64: "double"}
_MODE_BITS = ("ieee", "dx10-clamp")


class Listing:
    """Writes instructions into numbered blocks. Block 0 only receives the arguments."""

    def __init__(self, draws: Draws, target: Target) -> None:
        self.draws, self.target = draws, target
        self.types: dict[str, LLT] = {}
        self.blocks: list[list[str]] = [[]]
        self._convention = _CONVENTIONS.get(target.arch, _ANY_CONVENTION)
        self._arguments: list[str] = []
        self._live_ins: list[str] = []
        self._parameters: list[str] = []
        self._results: list[str] = []
        self._metadata: list[str] = []
        self._variables: list[str] = []
        self._attributes: list[str] = []
        self._sections: dict[str, str] = {}
        self._draw_mode()

    @property
    def block(self) -> int:
        return len(self.blocks) - 1

    def start_block(self) -> int:
        self.blocks.append([])
        return self.block

    def register(self, type: LLT) -> str:
        name = f"%{len(self.types)}"
        self.types[name] = type
        return name

    def definition(self, register: str) -> str:
        return f"{register}:_({self.types[register]})"

    def write(self, line: str, block: int = -1) -> None:
        self.blocks[block].append(line)

    def define(self, type: LLT, text: str, block: int = -1) -> str:
        register = self.register(type)
        self.write(f"{self.definition(register)} = {text}", block)
        return register

    def argument(self, width: int) -> str:
        """A float parameter of 16, 32 or 64 bits; once registers run out, an earlier one."""
        if len(self._arguments) == _MOST_ARGUMENTS:
            alike = [each for each in self._arguments if self.types[each].width == width]
            return self.draws.pick(alike or self._arguments)
        templates, type = self._convention.arguments, LLT(width)
        if width in templates:
            register = self._live_in(width)
        elif width == 16:
            register = self.define(S16, f"G_TRUNC {self._live_in(32)}", 0)
        else:
            register = self.define(
                type, f"G_MERGE_VALUES {self._live_in(32)}, {self._live_in(32)}", 0
            )
        excluded = FPClass(self.draws.bits(10) & self.draws.bits(10) if self.draws.chance(8) else 0)
        promise = f" nofpclass({' '.join(excluded.names)})" if excluded else ""
        self._parameters.append(f"{_IR_TYPES[width]}{promise} %a{len(self._parameters)}")
        self._arguments.append(register)
        return register

    def _live_in(self, width: int) -> str:
        self._live_ins.append(self._convention.arguments[width].format(len(self._live_ins)))
        return self.define(LLT(width), f"COPY {self._live_ins[-1]}", 0)

    def give_back(self, register: str) -> None:
        """Makes the value a result of the function, in as many registers as it needs."""
        type, templates = self.types[register], self._convention.results
        if len(self._results) >= _MOST_RESULTS:
            return
        if type.is_pointer:
            self.give_back(self.define(LLT(type.width), f"G_PTRTOINT {register}"))
        elif type.is_vector:
            self._give_back_parts(register, type.element)
        elif type.width in templates:
            self._results.append(templates[type.width].format(len(self._results)))
            self.write(f"{self._results[-1]} = COPY {register}")
        elif type.width > max(templates) and type.width % max(templates) == 0:
            self._give_back_parts(register, LLT(max(templates)))
        elif type.width < 64:
            wider = S32 if type.width < 32 else S64
            self.give_back(self.define(wider, f"G_ZEXT {register}"))

    def _give_back_parts(self, register: str, part: LLT) -> None:
        parts = [self.register(part) for _ in range(self.types[register].size // part.size)]
        self.write(f"{', '.join(map(self.definition, parts))} = G_UNMERGE_VALUES {register}")
        for each in parts:
            self.give_back(each)

    def stack_object(self) -> str:
        if "stack" not in self._sections:
            alignment = 1 << self.draws.below(7)
            self._sections["stack"] = f"\n  - {{ id: 0, size: 64, alignment: {alignment} }}"
        return "%stack.0"

    def jump_table(self, blocks: list[int]) -> str:
        text = self._sections.get("jumpTable", "\n  kind: block-address\n  entries:")
        number, targets = text.count("- id"), ", ".join(f"'%bb.{each}'" for each in blocks)
        self._sections["jumpTable"] = f"{text}\n    - id: {number}\n      blocks: [ {targets} ]"
        return f"%jump-table.{number}"

    def variable(self, space: int) -> str:
        name, alignment = f"@g{len(self._variables)}", 1 << self.draws.below(7)
        self._variables.append(f"{name} = addrspace({space}) global i32 poison, align {alignment}")
        return name

    def metadata(self, node: str) -> str:
        self._metadata.append(f"!{len(self._metadata)} = !{{{node}}}")
        return f"!{len(self._metadata) - 1}"

    def _draw_mode(self) -> None:
        draws = self.draws
        is_amdgpu = self.target.arch == "amdgcn"
        cleared = [bit for bit in _MODE_BITS if is_amdgpu and draws.chance(15)]
        for suffix, key in (("", "fp64-fp16"), ("-f32", "fp32")):
            if draws.chance(25):
                outputs = inputs = draws.pick(_DENORMAL_MODES[1:2] + _DENORMAL_MODES[1:])
                if draws.chance(30):
                    outputs, inputs = draws.pick(_DENORMAL_MODES), draws.pick(_DENORMAL_MODES)
                self._attributes.append(f'"denormal-fp-math{suffix}"="{outputs},{inputs}"')
                sides = (("output", outputs), ("input", inputs))
                cleared += [
                    f"{key}-{side}-denormals" for side, way in sides if way == "preserve-sign"
                ]
        if is_amdgpu and cleared:
            bits = "".join(f"\n    {bit}: false" for bit in cleared)
            self._sections["machineFunctionInfo"] = f"\n  mode:{bits}"
        if is_amdgpu and draws.chance(5):
            self._attributes.append(f'"amdgpu-flat-work-group-size"="1,{draws.between(1, 1024)}"')

    def finish(self) -> mir.Function:
        if self._convention.leave:
            implicit = ", ".join(f"implicit {result}" for result in self._results)
            self.write(f"{self._convention.leave} {implicit}".rstrip(", "))
        if self._live_ins:
            self.blocks[0].insert(0, f"liveins: {', '.join(self._live_ins)}")
        lines = [*self._embedded_ir(), "---", "name: f"]
        lines += [f"{key}:{text}" for key, text in self._sections.items()]
        lines.append("body: |")
        for number, block in enumerate(self.blocks):
            lines += [f"  bb.{number}:", *(f"    {line}" for line in block)]
        target = self.target
        text = "\n".join([*lines, "...\n"])
        return mir.parse(text, **target.as_arguments())["f"]

    def _embedded_ir(self) -> list[str]:
        parameters = ", ".join(self._parameters)
        if not (self._attributes or self._metadata or self._variables or "nofpclass" in parameters):
            return []
        definition = " ".join([f"define void @f({parameters})", *self._attributes, "{ ret void }"])
        lines = (*self._variables, definition, *self._metadata)
        return ["--- |", *(f"  {line}" for line in lines), "..."]
