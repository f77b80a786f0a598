"""Conditions, loops and edits, on random functions in which nearly every value is tested."""

import random

import pytest

import analysis
import mir
from gisel.testing import assert_sound, seeded_function
from mir import Builder, Predicate

BINARY = ["AND", "OR", "XOR", "ADD", "SUB", "UMIN", "LSHR", "FADD", "FMUL", "FMINNUM", "FCOPYSIGN"]
UNARY = ["COPY", "G_FABS", "G_FNEG", "G_FSQRT", "G_FREEZE", "nsz G_FNEG", "G_CTLZ_ZERO_UNDEF"]
INTEGER = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]
FLOAT = ["oeq", "one", "olt", "ole", "ogt", "oge", "ord", "uno", "ueq", "une", "ult", "uge"]
CONSTANTS = [0, 0, 1, 4, 0x3FF, 0x3C00, 0x7C00, 0x7FFF, -0x8000, -1]
HEADER = """---
name: f
machineFunctionInfo:
  mode: {{ fp64-fp16-input-denormals: {keeps}, fp64-fp16-output-denormals: {keeps} }}
body: |
  bb.0:
"""


class Writer:
    """Writes straight code, diamonds, triangles and loops over halves or pairs of halves."""

    def __init__(self, seed):
        self.random, self.lines, self.count, self.block, self.blocks = (
            random.Random(seed),
            [],
            0,
            0,
            0,
        )
        self.is_vector = seed % 4 == 0
        self.value_type, self.test_type = (
            ("<2 x s16>", "<2 x s1>") if self.is_vector else ("s16", "s1")
        )

    def emit(self, type, text):
        self.count += 1
        self.lines.append(f"    %{self.count}:_({type}) = {text}")
        return f"%{self.count}"

    def leaf(self, make):
        if self.is_vector:
            return self.emit(self.value_type, f"G_BUILD_VECTOR {make()}, {make()}")
        return make()

    def constant(self):
        return self.leaf(
            lambda: self.emit("s16", f"G_CONSTANT i16 {self.random.choice(CONSTANTS)}")
        )

    def argument(self):
        return self.emit("s16", f"G_TRUNC {self.emit('s32', f'COPY $vgpr{self.count % 8}')}")

    def pick(self, values):
        return self.random.choice(values[-3:] + values[:2])

    def other(self, values):
        return self.pick(values) if self.random.random() < 0.4 else self.constant()

    def test(self, values, depth=0):
        choice, kind = self.random.choice, self.random.randrange(9 if depth < 2 else 5)
        if kind < 2:
            text = f"G_ICMP intpred({choice(INTEGER)}), {self.pick(values)}, {self.other(values)}"
        elif kind < 4:
            text = f"G_FCMP floatpred({choice(FLOAT)}), {self.pick(values)}, {self.other(values)}"
        elif kind == 4:
            text = f"G_IS_FPCLASS {self.pick(values)}, {self.random.getrandbits(10)}"
        else:
            count, opcode = choice(
                [(1, "FREEZE"), (2, "AND"), (2, "OR"), (2, "XOR"), (3, "SELECT")]
            )
            text = f"G_{opcode} {', '.join(self.test(values, depth + 1) for _ in range(count))}"
        return self.emit(self.test_type, text)

    def branch_test(self, values):
        test = self.test(values)
        return self.emit("s1", f"G_VECREDUCE_AND {test}") if self.is_vector else test

    def new_blocks(self, count):
        self.blocks += count
        return range(self.blocks - count + 1, self.blocks + 1)

    def enter(self, block):
        self.block = block
        self.lines.append(f"  bb.{block}:")

    def region(self, values, depth):
        values = list(values)
        for _ in range(self.random.randint(0 if depth else 5, 3 if depth else 8)):
            kind = self.random.randrange(11 if depth < 2 else 8)
            if kind == 0 and not self.is_vector and self.random.random() < 0.5:
                text = self.repacked(values)
            elif kind < 2:
                text = f"G_{self.random.choice(BINARY)} {self.pick(values)}, {self.other(values)}"
            elif kind < 4:
                text = f"{self.random.choice(UNARY)} {self.pick(values)}"
            elif kind < 8:
                text = f"G_SELECT {self.test(values)}, {self.pick(values)}, {self.other(values)}"
            else:
                text = (self.loop, self.diamond, self.flow)[kind - 8](values, depth + 1)
            values.append(self.emit(self.value_type, text))
        return values

    def repacked(self, values):
        pair = self.emit("<2 x s16>", f"G_BUILD_VECTOR {self.pick(values)}, {self.pick(values)}")
        word = self.emit("s32", self.random.choice([f"G_BITCAST {pair}", f"G_SEXT {values[-1]}"]))
        amount = self.emit("s32", f"G_CONSTANT i32 {self.random.choice([0, 8, 16, 16, 17])}")
        return f"G_TRUNC {self.emit('s32', f'G_LSHR {word}, {amount}')}"

    def diamond(self, values, depth):
        *arms, join = self.new_blocks(3)
        incoming = []
        if self.random.random() < 0.4:
            arms[0], incoming = join, [f"{self.pick(values)}, %bb.{self.block}"]
        self.random.shuffle(arms)
        self.lines += [
            f"    G_BRCOND {self.branch_test(values)}, %bb.{arms[0]}",
            f"    G_BR %bb.{arms[1]}",
        ]
        for arm in sorted(set(arms) - {join}):
            self.enter(arm)
            incoming.append(f"{self.pick(self.region(values, depth))}, %bb.{self.block}")
            self.lines.append(f"    G_BR %bb.{join}")
        self.enter(join)
        return f"G_PHI {', '.join(incoming)}"

    def flow(self, values, depth):
        """Two arms that are joined one after the other, by a test that the first may decide."""
        first, flow, second, join = self.new_blocks(4)
        before, test = self.block, self.branch_test(values)
        no, yes = (self.emit("s1", f"G_CONSTANT i1 {value}") for value in ("false", "true"))
        skipped = self.random.choice([self.emit(self.value_type, "G_IMPLICIT_DEF"), values[-1]])
        self.lines.append(f"    G_BRCOND {test}, %bb.{flow}")
        self.enter(first)
        made, last = self.pick(self.region(values, depth)), self.block
        self.enter(flow)
        phi = self.emit(self.value_type, f"G_PHI {made}, %bb.{last}, {skipped}, %bb.{before}")
        marks = self.random.choices([no, yes, test], k=2)
        mark = self.emit("s1", f"G_PHI {marks[1]}, %bb.{before}, {marks[0]}, %bb.{last}")
        mark = self.random.choice([mark, mark, test, self.branch_test([*values, phi])])
        self.lines.append(f"    G_BRCOND {self.emit('s1', f'G_XOR {mark}, {yes}')}, %bb.{join}")
        self.enter(second)
        other, last = self.pick(self.region(values, depth)), self.block
        self.enter(join)
        return f"G_PHI {phi}, %bb.{flow}, {other}, %bb.{last}"

    def loop(self, values, depth):
        (header, after), start = self.new_blocks(2), f"{self.other(values)}, %bb.{self.block}"
        zero, one, three = (self.emit("s8", f"G_CONSTANT i8 {value}") for value in (0, 1, 3))
        before = self.block
        self.enter(header)
        at = len(self.lines)
        phi, trips = (
            self.emit(self.value_type, f"G_PHI {start}"),
            self.emit("s8", f"G_PHI {zero}, %bb.{before}"),
        )
        inner = self.region([*values, phi], depth)
        more = self.emit("s1", f"G_ICMP intpred(ult), {trips}, {three}")
        again = self.emit("s1", f"G_AND {self.branch_test(inner)}, {more}")
        self.lines[at] += f", {inner[-1]}, %bb.{self.block}"
        self.lines[at + 1] += f", {self.emit('s8', f'G_ADD {trips}, {one}')}, %bb.{self.block}"
        self.lines.append(f"    G_BRCOND {again}, %bb.{header}")
        latch = self.block
        self.enter(after)
        return f"G_PHI {self.pick(inner)}, %bb.{latch}"

    def function(self):
        values = [self.leaf(self.argument) for _ in range(2)]
        if self.random.random() < 0.2:
            values.append(self.emit(self.value_type, "G_IMPLICIT_DEF"))
        self.region(values, 0)
        text = HEADER.format(keeps=self.random.choice(["true", "false"])) + "\n".join(self.lines)
        return mir.parse(text + "\n...\n", "amdgcn-amd-amdhsa", "gfx900")["f"]


def special_inputs(seed):
    generator, patterns = random.Random(seed), [*CONSTANTS, 0x7C01, 0x7E00, -0x7FFF, -0x400, 5]
    return [{f"$vgpr{n}": generator.choice(patterns) & 0xFFFF for n in range(8)} for _ in range(12)]


@pytest.mark.parametrize("seeds", [range(start, start + 15) for start in range(0, 45, 15)], ids=str)
def test_narrowed_facts_hold_in_every_run(seeds):
    for seed in seeds:
        assert_sound(Writer(seed).function(), inputs=special_inputs(seed), runs=3, seed=seed)


def available(function, instruction, type):
    """Registers of a type that an instruction may read, or for a phi, values of the entry."""
    home, dominators = instruction.block, function.dominators
    earlier = []
    for block in function.blocks:
        if block is home and not instruction.is_phi:
            code = list(block)
            earlier += code[: code.index(instruction)]
        elif block is not home and dominators.dominates(block.number, home.number):
            earlier += block
    return [name for each in earlier for name in each.writes if function.types.get(name) == type]


def edit_at_random(function, generator):
    builder = Builder(function)
    instruction = generator.choice([each for each in function.instructions() if each.virtuals])
    operands, kind = list(instruction.operands), generator.randrange(6)
    if instruction.operation != instruction.opcode or not instruction.form.is_plain:
        return
    if kind == 0 and instruction.uses:
        old = generator.choice(instruction.uses)
        if choices := available(function, instruction, function.types[old]):
            builder.replace_uses(old, generator.choice(choices), [instruction])
    elif kind == 1 and len(instruction.defs) == 1:
        (old,), type = instruction.defs, function.types[instruction.defs[0]]
        users = function.users(old)
        mask = builder.after(instruction).constant(type, generator.choice(CONSTANTS))
        builder.replace_uses(
            old, builder.build(generator.choice(["G_AND", "G_XOR"]), type, old, mask), users
        )
    elif kind == 2 and len(instruction.defs) == 1 and not instruction.is_phi:
        type = function.types[instruction.defs[0]]
        source = builder.before(instruction).constant(type, generator.choice(CONSTANTS))
        builder.build("COPY", instruction.defs[0], source)
        builder.erase(instruction)
    elif kind == 3 and not instruction.is_phi:
        head, tests = instruction.block, available(function, instruction, mir.S1)
        tail = builder.split_block(instruction)
        if tests and generator.random() < 0.5:  # a detour, so that the tail has two ways in
            builder.new_block(head)
            builder.at_end(head).insert("G_BRCOND", operands=[generator.choice(tests), tail])
    elif instruction.opcode in ("G_ICMP", "G_FCMP"):
        is_float = instruction.opcode == "G_FCMP"
        predicate = Predicate(generator.choice(FLOAT if is_float else INTEGER), is_float)
        builder.update(instruction, operands=[predicate, *operands[1:]])
    elif (
        instruction.opcode == "G_BRCOND" and instruction.next and instruction.next.opcode == "G_BR"
    ):
        other = instruction.next.operands[0]
        if kind == 4:  # one side is now never reached
            builder.erase(instruction)
        else:
            builder.update(instruction.next, operands=operands[1:])
            builder.update(instruction, operands=[operands[0], other])
    elif instruction.opcode[2:] in BINARY:
        builder.update(instruction, operation=f"G_{generator.choice(BINARY)}")


@pytest.mark.parametrize("seeds", [range(start, start + 20) for start in range(0, 60, 20)], ids=str)
def test_facts_after_edits_are_those_of_a_fresh_analysis(seeds):
    for seed in seeds:
        generator = random.Random(seed)
        function = Writer(seed).function() if seed % 3 else seeded_function(seed)
        facts = analysis.analyze(function)
        for _ in range(12):
            for _ in range(generator.choice([1, 1, 3])):
                edit_at_random(function, generator)
            registers = list(function.types)
            asked = generator.sample(
                registers, generator.choice([1, len(registers) // 3, len(registers)])
            )
            fresh = analysis.analyze(function)
            fresh.all()
            for register in asked:
                assert facts.lanes(register) is fresh.lanes(register), (
                    f"{seed}: {register}\n{function}"
                )
