"""llc up to its legalizer, and on from there, with the same flags both times."""

from __future__ import annotations

import re
from collections.abc import Iterable

import attrs

import mir
from gisel.llc.files import BEFORE_ANY_PASS, NAMELESS, Code, ir_in, with_named_functions
from gisel.llc.program import Llc, LlcError, Printed
from mir import Function, Location, MirError, Module, Target
from mir.internal import KEEP_BYTES, TargetArguments, choose_target, drop_comments, print_function

# Where GlobalISel gives up on a function, llc then warns and goes on with SelectionDAG.
FALL_BACK = "-global-isel-abort=2"

_RUN_LINE = re.compile(rb"RUN:((?:.*\\[ \t]*\n)*.*)")
_UNNAMED_SLOT = re.compile(r"id: \d+, name: '', type: default")
_DEFINITION = re.compile(r"(?ms)^define .*?^\}$")
_UNNAMED_ALLOCA = re.compile(r"(%\d+) = alloca ")
_STRING_OR_VALUE = re.compile(r'"[^"]*"|%\d+\b')
_LINKAGE = r"(?:internal|private|weak\w*|linkonce\w*|external|available_externally)"
_NUMBERED_TYPE = re.compile(r"(?m)^%\d+ = type")  # which is spelled like a value
_PAST_THE_LEGALIZER = ("selected", "regBankSelected")


@attrs.frozen
class Build:
    """One file, and how llc is to be run on it."""

    llc: Llc
    source: Code
    given: TargetArguments
    flags: tuple[str, ...] = ()  # any others, such as -O3
    skipped: tuple[str, ...] = ()  # functions for which llc is to make no code

    @classmethod
    def of(cls, file: str, given: TargetArguments, llc: Llc, flags: Iterable[str] = ()) -> Build:
        """Text gets its target as MIR does: from `given`, the IR, and then the first RUN line."""
        source = Code.read(file)
        found = None if source.is_bitcode else _RUN_LINE.search(source.ir)
        run_line = found[1].decode(errors="replace") if found else ""
        target = choose_target(given, source.triple, run_line)
        if source.ir and not source.is_bitcode:
            if not target:
                raise MirError("no target is named: give -mtriple and -mcpu", Location(file))
            given = target.as_arguments()
        return cls(llc, source, given | {"llc_flags": target.llc_flags}, tuple(flags))

    def generic_mir(self) -> str:
        """As it stands before llc's legalizer."""
        if not self.source.ir:
            return self.source.mir
        build, text = self, self._translated()
        if NAMELESS.search(text):
            build = build._with_ir(with_named_functions(build._ir_as_text()))
            text = build._translated()
        # Resumed, llc can merge the stack slots only of those allocas that have names.
        if "LIFETIME_START" in text and _UNNAMED_SLOT.search(text):
            return build._with_ir(_with_named_allocas(build._ir_as_text()))._translated()
        return text

    def _translated(self) -> str:
        printed = self.run_on_ir("-global-isel", "-stop-before=legalizer")
        return printed.output.decode(errors=KEEP_BYTES)

    def parse(self, text: str) -> Module:
        file = f"{self.source.file} (as MIR)" if self.source.ir else self.source.file
        module = mir.parse(text, file=file, **self.given)
        for function in module:
            for key in _PAST_THE_LEGALIZER:
                if function.header.get(key) == "true":
                    cause = "it is past the legalizer; llc -stop-before=legalizer gives generic MIR"
                    raise function.header.error(key, f"cannot compile '{function.name}': {cause}")
            if lost := _lost_on_resuming(function):
                if not self.source.ir:
                    raise function.error(None, f"cannot compile '{function.name}' from MIR: {lost}")
                function.header.set("failedISel", True)  # so SelectionDAG compiles its IR
        return module

    def finish(self, module: Module, *flags: str) -> Printed:
        """What llc makes of the module, from its legalizer on."""
        ir = self._skipping(drop_comments(module.ir.printed(module.functions), is_code=True))
        text = ir + "".join(print_function(each, comments=False) for each in module)
        target = module.target
        # The processor in an object's header is that of -mcpu, whatever the functions say.
        if not target.cpu and len(cpus := {each.target.cpu for each in module}) == 1:
            target = attrs.evolve(target, cpu=cpus.pop())
        resume = ("-x", "mir", "-global-isel", "-start-before=legalizer")
        data = text.encode(errors=KEEP_BYTES)
        return self._run(
            target.as_arguments(), (*resume, *flags), data, f"{self.source.file} (legalized)"
        )

    def run_on_ir(self, *flags: str) -> Printed:
        return self._run(self.given, flags, self.source.ir, self.source.file)

    def without(self, name: str) -> Build:
        """One that makes no code for this function."""
        build = attrs.evolve(self, skipped=(*self.skipped, name))
        return build._with_ir(build._skipping(self._ir_as_text())) if self.source.ir else build

    def _skipping(self, ir: str) -> str:
        for name in map(re.escape, self.skipped):
            heading = (
                rf'(?m)^( *define )(?:{_LINKAGE} )?([^@\n]*@"?{name}"?\(.*?)(?: comdat\S*(.*))?$'
            )
            ir = re.sub(heading, r"\1available_externally \2\3", ir)
        return ir

    def retargeted(self) -> Build:
        """With the processor that is given in place of the one that the IR's functions name."""
        cpu = self.given["cpu"]
        if not cpu or not self.source.ir:
            return self
        ir = self._ir_as_text()
        if set(re.findall(r'"target-cpu"="([^"]*)"', ir)) <= {cpu}:
            return self
        # On a GPU the features spell out the processor. Elsewhere they are the user's choice.
        is_gpu = Target(self._with_ir(ir).source.triple).arch == "amdgcn"
        named = re.compile(rf'"target-({"cpu|features" if is_gpu else "cpu"})"="[^"]*"')
        return self._with_ir(named.sub(lambda _: f'"target-cpu"="{cpu}"', ir))

    def _ir_as_text(self) -> str:
        return ir_in(self.run_on_ir(BEFORE_ANY_PASS).output)

    def _with_ir(self, ir: str) -> Build:
        return attrs.evolve(self, source=Code(self.source.file, ir=ir.encode(errors=KEEP_BYTES)))

    def _run(
        self, target: TargetArguments, flags: Iterable[str], data: bytes, file: str
    ) -> Printed:
        named = {"-mtriple": target["triple"], "-mcpu": target["cpu"], "-mattr": target["features"]}
        chosen = [f"{flag}={value}" for flag, value in named.items() if value]
        try:
            return self.llc.run([*chosen, *target["llc_flags"], *self.flags, *flags], data)
        except LlcError as error:
            raise error.located(file, data) from None


def _lost_on_resuming(function: Function) -> str | None:
    """What llc keeps of a function outside the file, and would then get wrong."""
    if any(each.opcode == "EH_LABEL" for each in function.instructions()):
        return "the file does not say which calls lead to which landing pads"
    if function.target.arch != "aarch64":
        return None
    if any(each.opcode == "G_VASTART" for each in function.instructions()):
        return "the file does not say where its variable arguments are"
    if function.ir and function.ir.calling_convention in ("tailcc", "swifttailcc"):
        return "the file does not say how much of the stack it is to pop"
    return None


def _with_named_allocas(ir: str) -> str:
    """The other values keep their numbers, in which LLVM allows gaps."""

    def renamed(function: re.Match[str]) -> str:
        names = {each: f"%gisel.slot.{each[1:]}" for each in _UNNAMED_ALLOCA.findall(function[0])}
        return _STRING_OR_VALUE.sub(lambda word: names.get(word[0], word[0]), function[0])

    return ir if _NUMBERED_TYPE.search(ir) else _DEFINITION.sub(renamed, ir)
