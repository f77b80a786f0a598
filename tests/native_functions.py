"""Random AArch64 functions that llc can compile, and their comparison with the interpreter."""

import collections
import random

import mir
from mir import interpreter
from mir.interpreter.choices import edge_values
from tests.qemu import Native

TRIPLE = "aarch64-linux-gnu"
WORDS = ("s32", "s64")
SCALARS = ("s8", "s16", *WORDS)
VECTORS = ("<2 x s32>", "<4 x s16>", "<8 x s8>")
FLOATS = ("f16", "f32", "f64")  # kept apart from the integers, so that a NaN's payload stays put
BINARY = "ADD SUB MUL AND OR XOR SMIN SMAX UMIN UMAX"
INT_PREDICATES = "eq ne ult ule ugt uge slt sle sgt sge"
FLOAT_PREDICATES = "oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno"

# Result types, opcodes, and operands: T is the result's type, `small` an amount within its width,
# and `odd` a value that is neither 0 nor -1.
MENU = [
    (SCALARS + VECTORS, f"{BINARY} UADDSAT SADDSAT USUBSAT SSUBSAT", "T T"),
    (WORDS, "UMULH SMULH ABDS ABDU", "T T"),
    (SCALARS, "SDIV UDIV SREM UREM", "T odd"),
    (SCALARS, "SHL LSHR ASHR", "T small"),
    (WORDS, "ROTL ROTR", "T T"),
    (WORDS, "FSHL FSHR", "T T opaque"),
    (SCALARS, "ABS CTLZ CTTZ CTPOP BITREVERSE", "T"),
    (WORDS, "BSWAP", "T"),
    (WORDS, "SEXT ZEXT", "s8"),
    (WORDS, "SEXT ZEXT", "s16"),
    (("s32",), "SCMP UCMP", "s64 s64"),
    (("s8", "s16", "s32"), "TRUNC", "s64"),
    (VECTORS, "BITCAST", "s64"),
    (("s64",), "BITCAST", "<4xs16>"),
    (("s32",), "VECREDUCE_ADD VECREDUCE_UMAX VECREDUCE_SMIN", "<2xs32>"),
    (("<2 x s32>",), "BUILD_VECTOR", "s32 s32"),
    (SCALARS + FLOATS, "SELECT", "s1 T T"),
    (FLOATS, "FADD FSUB FMUL FDIV FREM FMINNUM FMAXNUM FMINIMUM FMAXIMUM", "T T"),
    (FLOATS, "FNEG", "opaque"),
    (FLOATS, "FABS FSQRT FFLOOR FCEIL FRINT FNEARBYINT", "T"),
    (FLOATS, "INTRINSIC_TRUNC INTRINSIC_ROUND INTRINSIC_ROUNDEVEN", "T"),
    (FLOATS, "FMA", "T T T"),
    (FLOATS[1:], "FCOPYSIGN", "T T"),
    (FLOATS[1:], "FLDEXP", "T s32"),
    (FLOATS[1:], "FPEXT", "f16"),
    (FLOATS[:2], "FPTRUNC", "f64"),
    (FLOATS, "SITOFP UITOFP", "s32"),
    (FLOATS, "SITOFP UITOFP", "s64"),
    (WORDS, "FPTOSI FPTOUI FPTOSI_SAT FPTOUI_SAT", "f32"),
    (WORDS, "FPTOSI_SAT FPTOUI_SAT", "f64"),
]
ARGUMENTS = {"$w0": "s32", "$w1": "s32", "$x2": "s64", "$x3": "s64"}
ARGUMENTS |= {f"${name}{n}": f"f{16 << n // 2}" for n, name in enumerate("hhssdd")}
OUTPUTS = {"s32": "w", "s64": "x", "f16": "h", "f32": "s", "f64": "d"}


class Writer:
    def __init__(self, rng):
        self.rng, self.lines, self.count, self.block = rng, [], 0, 0
        self.pool = collections.defaultdict(list)

    def fresh(self):
        self.count += 1
        return f"%{self.count}"

    def emit(self, type, text, register=None, extra=""):
        register = register or self.fresh()
        self.lines.append(f"{register}:_({type.replace('f', 's')}){extra} = {text}")
        self.pool[type].append(register)
        return register

    def constant(self, type, value):
        return self.emit(type, f"G_CONSTANT i{type[1:]} {value}")

    def operand(self, kind, type=None):
        if kind == "small":
            return self.emit(
                type, f"G_AND {self.operand(type)}, {self.constant(type, int(type[1:]) - 1)}"
            )
        if kind == "opaque":  # or llc may compute an fma twice, and get NaNs of both signs
            return self.emit(type, f"G_CONSTANT_FOLD_BARRIER {self.operand(type)}")
        if kind == "odd":
            even = self.emit(type, f"G_AND {self.operand(type)}, {self.constant(type, -3)}")
            return self.emit(type, f"G_OR {even}, {self.constant(type, 1)}")
        kind = type if kind == "T" else kind.replace("xs", " x s")
        if kind == "s1":
            return self.condition()
        if not self.pool[kind]:
            self.emit(kind, f"G_{'BITCAST' if kind in VECTORS else 'TRUNC'} {self.operand('s64')}")
        return self.rng.choice(self.pool[kind][-4:])

    def condition(self):
        type = self.rng.choice(WORDS + FLOATS)
        a, b = self.operand(type), self.operand(type)
        if type in FLOATS:
            predicate = self.rng.choice(FLOAT_PREDICATES.split())
            if self.rng.random() < 0.3:
                return self.emit("s1", f"G_IS_FPCLASS {a}, {self.rng.randrange(1, 1023)}")
            return self.emit("s1", f"G_FCMP floatpred({predicate}), {a}, {b}")
        if self.rng.random() < 0.3:
            opcode, flag = (
                self.rng.choice("US") + self.rng.choice(["ADDO", "SUBO", "MULO"]),
                self.fresh(),
            )
            self.emit(type, f"G_{opcode} {a}, {b}", extra=f", {flag}:_(s1)")
            return flag
        return self.emit(
            "s1", f"G_ICMP intpred({self.rng.choice(INT_PREDICATES.split())}), {a}, {b}"
        )

    def straight(self, length=6):
        for _ in range(length):
            types, opcodes, kinds = self.rng.choice(MENU)
            type, opcode = self.rng.choice(types), self.rng.choice(opcodes.split())
            operands = [self.operand(kind, type) for kind in kinds.split()]
            self.emit(type, f"G_{opcode} {', '.join(operands)}")

    def through_memory(self):
        slot = self.emit("p0", "G_FRAME_INDEX %stack.0")
        self.lines.append(f"G_STORE {self.operand('s64')}, {slot} :: (store (s64))")
        part = self.emit("p0", f"G_PTR_ADD {slot}, {self.constant('s64', self.rng.randrange(7))}")
        opcode, size = self.rng.choice(["G_SEXTLOAD", "G_ZEXTLOAD"]), self.rng.choice([8, 16])
        self.emit("s32", f"{opcode} {part} :: (load (s{size}), align 1)")

    def next_block(self):
        self.block += 1
        self.lines.append(f"bb.{self.block}:")

    def branch(self):
        type, start = self.rng.choice(WORDS + FLOATS), self.block
        self.lines.append(f"G_BRCOND {self.condition()}, %bb.{start + 2}")
        skipped, pool = self.operand(type), {key: list(found) for key, found in self.pool.items()}
        self.next_block()
        self.straight()
        taken, self.pool = self.operand(type), collections.defaultdict(list, pool)
        self.next_block()
        self.emit(type, f"G_PHI {skipped}, %bb.{start}, {taken}, %bb.{start + 1}")

    def loop(self):
        type, edges = (
            self.rng.choice(WORDS + FLOATS),
            f"%bb.{self.block}, {{}}, %bb.{self.block + 1}",
        )
        first, trips, carried, left = (
            self.operand(type),
            self.constant("s32", 3),
            self.fresh(),
            self.fresh(),
        )
        self.next_block()
        count = self.emit("s32", f"G_PHI {trips}, {edges.format(left)}")
        self.emit(type, f"G_PHI {first}, {edges.format(carried)}")
        self.straight()
        self.emit(type, f"COPY {self.operand(type)}", carried)
        self.emit("s32", f"G_SUB {count}, {self.constant('s32', 1)}", left)
        more = self.emit("s1", f"G_ICMP intpred(ne), {left}, {self.constant('s32', 0)}")
        self.lines.append(f"G_BRCOND {more}, %bb.{self.block}")
        self.next_block()


def random_function(name, rng):
    """Its text, and the registers that it returns."""
    writer = Writer(rng)
    for register, type in ARGUMENTS.items():
        writer.emit(type, f"COPY {register}")
    for _ in range(5):
        rng.choice([writer.straight] * 3 + [writer.branch, writer.loop, writer.through_memory])()
    for type in (*VECTORS, "s8", "s16"):
        if writer.pool[type]:
            writer.emit(
                "s64", f"G_{'BITCAST' if type in VECTORS else 'ZEXT'} {writer.pool[type][-1]}"
            )
    results = {}
    for types in (["s32"] * 3 + ["s64"] * 5, FLOATS * 2):
        for number, type in enumerate(types):
            results[f"${OUTPUTS[type]}{number}"] = (writer.pool[type] * 3)[
                -1 - types[:number].count(type)
            ]
    writer.lines += [f"{register} = COPY {value}" for register, value in results.items()]
    writer.lines.append("RET_ReallyLR " + ", ".join(f"implicit {r}" for r in results))
    body = "".join(f"  {'' if line.startswith('bb') else '  '}{line}\n" for line in writer.lines)
    head = f"name: {name}\ntracksRegLiveness: true\nstack:\n  - {{ id: 0, size: 8, alignment: 8 }}"
    return f"---\n{head}\nbody: |\n  bb.0:\n    liveins: {', '.join(ARGUMENTS)}\n{body}...\n", list(
        results
    )


def random_inputs(rng):
    def draw(width):
        moderate = (1 << width - 2) + rng.randint(-1 << width - 5, 1 << width - 5)
        return rng.choice(
            [rng.choice(edge_values(width)), rng.getrandbits(width), moderate, rng.randrange(40)]
        )

    return {register: draw(int(type[1:])) for register, type in ARGUMENTS.items()}


def as_execution(results):
    """A run that writes just these registers."""
    lines = [f"{register} = COPY $result{n}" for n, register in enumerate(results)]
    (function,) = mir.parse("\n".join(lines), TRIPLE)
    return interpreter.run(function, {f"$result{n}": v for n, v in enumerate(results.values())})


def compare(seed, functions, runs, directory):
    """Counts the verdicts on the hardware's results, and lists the runs that were not allowed."""
    rng = random.Random(seed)
    made = {f"f{number}": random_function(f"f{number}", rng) for number in range(functions)}
    text = "".join(text for text, _ in made.values())
    native = Native(text, directory, "-mattr=+fullfp16", "-O0")
    verdicts, faults = collections.Counter(), []
    for function in mir.parse(text, TRIPLE):
        program = interpreter.Program(function, minnum="either")
        inputs = [random_inputs(rng) for _ in range(runs)]
        observed = native.run(function.name, inputs, made[function.name][1])
        for given, results in zip(inputs, observed, strict=True):
            usual = program.run(given)
            if usual.ending is not interpreter.Ending.RETURNED:
                verdict = "undefined"
            elif usual.results == results:
                verdict = "identical"
            else:
                allowed = program.allows(as_execution(results), inputs=given)
                verdict = {True: "allowed", None: "undecided", False: "wrong"}[allowed]
            verdicts[verdict] += 1
            if verdict in ("wrong", "undecided"):
                faults.append((made[function.name][0], given, results))
    return verdicts, faults
