"""Random integer functions of widths from 1 to 128, which compute one thing for each input.

A function reads a0 to a7 and returns a0 to a3. It has branches, counted loops, and a stack object
that starts with the arguments. Some have flags and unchecked shifts, and so may give poison.
"""

from __future__ import annotations

import random

ARGUMENTS = [f"$x{number}" for number in range(10, 18)]
RESULTS = ARGUMENTS[:4]

_USUAL_WIDTHS = (1, 8, 16, 32, 64, 128)
_PREDICATES = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]
_FLAGS = {
    **dict.fromkeys(("ADD", "SUB", "MUL", "SHL"), ("nuw", "nsw", "nuw nsw")),
    **dict.fromkeys(("LSHR", "ASHR", "UDIV", "SDIV"), ("exact",)),
    "OR": ("disjoint",),
    "ICMP": ("samesign",),
}
# Each kind of step, with its weight and its operations.
_STEPS = {
    "binary": (30, "ADD SUB MUL AND OR XOR"),
    "rare_binary": (6, "SMIN SMAX UMIN UMAX UADDSAT SADDSAT USUBSAT SSUBSAT UMULH SMULH ABDS ABDU"),
    "shift": (14, "SHL LSHR ASHR " * 6 + "USHLSAT SSHLSAT"),
    "divide": (4, "UDIV SDIV UREM SREM"),
    "funnel": (2, "ROTL ROTR FSHL FSHR"),
    "overflow": (4, "UADDO USUBO SADDO SSUBO UMULO SMULO UADDE USUBE"),
    "unary": (4, "ABS CTLZ CTTZ CTPOP BSWAP BITREVERSE SEXT_INREG FREEZE"),
    "select": (8, "SELECT"),
    "compare": (3, "ICMP ICMP UCMP SCMP"),
    "load": (5, "LOAD LOAD ZEXTLOAD SEXTLOAD"),
    "store": (3, "STORE"),
    "branch": (3, "BRCOND"),
    "loop": (2, "BRCOND"),
}


def random_function(seed: int, xlen: int) -> str:
    """The MIR of a function called `f<seed>`."""
    return _Writer(seed, xlen).function(f"f{seed}")


def random_inputs(seed: int, xlen: int, count: int) -> list[dict[str, int]]:
    rng = random.Random(seed)
    return [{name: _number(rng, xlen) for name in ARGUMENTS} for _ in range(count)]


def _number(rng: random.Random, width: int) -> int:
    """Often small, or next to a power of two, where carries and signs change."""
    power = 1 << rng.randrange(width)
    choices = (rng.getrandbits(width), rng.randrange(-4, 40), power - 1, power, -power)
    return rng.choices(choices, (4, 4, 1, 1, 1))[0] % (1 << width)


class _Writer:
    def __init__(self, seed: int, xlen: int) -> None:
        self.rng = rng = random.Random(seed)
        self.xlen, self.lines, self.block, self.blocks, self.depth = xlen, [], 0, 1, 0
        self.widths = [
            rng.choice(_USUAL_WIDTHS) if rng.random() < 0.5 else rng.randint(1, 128)
            for _ in range(rng.randint(1, 3))
        ]
        self.may_be_poison = rng.random() < 0.3
        self.types: dict[str, int] = {}
        self.pool: list[str] = []  # the values that dominate the end of the code
        self.unused: list[str] = []
        self.has_memory = rng.random() < 0.4

    def function(self, name: str) -> str:
        self.arguments = [self.emit(self.xlen, f"COPY {each}") for each in ARGUMENTS]
        if self.has_memory:
            self.lines.append("%slot:_(p0) = G_FRAME_INDEX %stack.0")
            for number, value in enumerate(self.arguments):
                self.access("STORE", value, self.xlen, number * self.xlen // 8)
        self.steps(self.rng.randint(2, 12))
        results = [word for value in self.unused for word in self.words(value)]
        for number in range(len(RESULTS)):
            first, *others = results[number :: len(RESULTS)] or self.arguments[number : number + 1]
            for other in others:
                first = self.emit(self.xlen, f"G_XOR {first}, {other}")
            self.lines.append(f"%result{number}:_(s{self.xlen}) = COPY {first}")
        self.lines += [f"{each} = COPY %result{n}" for n, each in enumerate(RESULTS)]
        self.lines.append("PseudoRET " + ", ".join(f"implicit {each}" for each in RESULTS))
        body = "".join(f"  {'  ' * (not line.startswith('bb.'))}{line}\n" for line in self.lines)
        stack = "stack:\n  - { id: 0, size: 96, alignment: 16 }\n" * self.has_memory
        return (
            f"---\nname: {name}\ntracksRegLiveness: true\n{stack}body: |\n"
            f"  bb.0:\n    liveins: {', '.join(ARGUMENTS)}\n{body}...\n"
        )

    # Values

    def new(self, width: int) -> str:
        name = f"%{len(self.types)}"
        self.types[name] = width
        return name

    def emit(self, width: int, text: str) -> str:
        name = self.new(width)
        self.lines.append(f"{name}:_(s{width}) = {text}")
        return name

    def apply(self, width: int, operation: str, *operands: object) -> str:
        has_flag = self.may_be_poison and operation in _FLAGS and self.rng.random() < 0.3
        flag = f"{self.rng.choice(_FLAGS[operation])} " if has_flag else ""
        return self.emit(width, f"{flag}G_{operation} {', '.join(map(str, operands))}")

    def keep(self, *values: str) -> None:
        self.pool += values
        self.unused += values

    def constant(self, width: int, value: int) -> str:
        return self.emit(width, f"G_CONSTANT i{width} {value % (1 << width)}")

    def resized(self, value: str, width: int) -> str:
        if self.types[value] == width:
            return value
        extension = self.rng.choice(("ZEXT", "SEXT"))
        return self.apply(width, "TRUNC" if self.types[value] > width else extension, value)

    def value(self, width: int) -> str:
        """Mostly one that nothing has read yet, so that little of the code is dead."""
        rng = self.rng
        if self.unused and rng.random() < 0.6:
            return self.resized(self.unused.pop(rng.randrange(len(self.unused))), width)
        if self.pool and rng.random() < 0.4:
            return self.resized(rng.choice(self.pool), width)
        count = -(-width // self.xlen) if rng.random() < 0.7 else 1
        words = rng.sample(self.arguments, count)
        whole = self.apply(count * self.xlen, "MERGE_VALUES", *words) if count > 1 else words[0]
        return self.resized(whole, width)

    def operand(self, width: int) -> str:
        is_constant = self.rng.random() < 0.3
        return self.constant(width, _number(self.rng, width)) if is_constant else self.value(width)

    def words(self, value: str) -> list[str]:
        count = -(-self.types[value] // self.xlen)
        whole = self.resized(value, count * self.xlen)
        if count == 1:
            return [whole]
        words = [self.new(self.xlen) for _ in range(count)]
        results = ", ".join(f"{each}:_(s{self.xlen})" for each in words)
        self.lines.append(f"{results} = G_UNMERGE_VALUES {whole}")
        return words

    def condition(self) -> str:
        width = self.rng.choice(self.widths)
        predicate = f"intpred({self.rng.choice(_PREDICATES)})"
        return self.apply(1, "ICMP", predicate, self.value(width), self.operand(width))

    # Steps

    def steps(self, count: int) -> None:
        for kind in self.rng.choices(list(_STEPS), [each[0] for each in _STEPS.values()], k=count):
            operation = self.rng.choice(_STEPS[kind][1].split())
            is_barred = self.depth == 2 if operation == "BRCOND" else not self.has_memory
            if kind in ("branch", "loop", "load", "store") and is_barred:
                kind, operation = "binary", "ADD"
            getattr(self, kind)(operation, self.rng.choice(self.widths))

    def binary(self, operation: str, width: int) -> None:
        self.keep(self.apply(width, operation, self.value(width), self.operand(width)))

    rare_binary = binary

    def shift(self, operation: str, width: int) -> None:
        if self.rng.random() < 0.5:
            amount = self.constant(width, self.rng.randrange(width))
        elif self.may_be_poison and self.rng.random() < 0.7:
            mask = self.constant(width, (1 << (width - 1).bit_length()) - 1)
            amount = self.apply(width, "AND", self.value(width), mask)
        else:
            mask = self.constant(width, (1 << width.bit_length() - 1) - 1)
            amount = self.apply(width, "AND", self.value(width), mask)
        self.keep(self.apply(width, operation, self.value(width), amount))

    def divide(self, operation: str, width: int) -> None:
        if self.rng.random() < 0.3:
            divisor = self.constant(width, _number(self.rng, width) or 1)
        else:
            divisor = self.emit(width, f"G_OR {self.value(width)}, {self.constant(width, 1)}")
        self.keep(self.apply(width, operation, self.value(width), divisor))

    def funnel(self, operation: str, width: int) -> None:
        values = [self.value(width) for _ in range(1 if "ROT" in operation else 2)]
        self.keep(self.apply(width, operation, *values, self.operand(width)))

    def overflow(self, operation: str, width: int) -> None:
        operands = [self.value(width), self.operand(width)]
        operands += [self.value(1)] if operation.endswith("E") else []
        result, flag = self.new(width), self.new(1)
        text = f"{result}:_(s{width}), {flag}:_(s1) = G_{operation} {', '.join(operands)}"
        self.lines.append(text)
        self.keep(result, flag)

    def unary(self, operation: str, width: int) -> None:
        if operation == "BSWAP":
            width += -width % 16
        # A freeze of poison has no one result to compare.
        if (operation == "FREEZE" and self.may_be_poison) or (operation, width) == (
            "SEXT_INREG",
            1,
        ):
            operation = "CTPOP"
        if operation in ("CTLZ", "CTTZ") and self.may_be_poison:
            operation += "_ZERO_UNDEF"
        count = [self.rng.randrange(1, width)] if operation == "SEXT_INREG" else []
        self.keep(self.apply(width, operation, self.value(width), *count))

    def select(self, operation: str, width: int) -> None:
        arms = self.value(width), self.operand(width)
        self.keep(self.apply(width, operation, self.condition(), *arms))

    def compare(self, operation: str, width: int) -> None:
        if operation == "ICMP":
            self.keep(self.condition())
        else:
            self.keep(self.apply(8, operation, self.value(width), self.operand(width)))

    def access(self, operation: str, value: str | int, size: int, offset: int) -> str:
        """Of a value to store, or with a width to load."""
        address = f"%address{len(self.lines)}"
        self.lines.append(f"{address}:_(p0) = G_PTR_ADD %slot, {self.constant(self.xlen, offset)}")
        memory = f"(s{size}), align {min(offset & -offset or 16, 16)})"
        if isinstance(value, int):
            return self.emit(value, f"G_{operation} {address} :: (load {memory}")
        self.lines.append(f"G_STORE {value}, {address} :: (store {memory}")
        return value

    def offset(self, size: int) -> int:
        room = self.xlen - size // 8  # eight registers are stored
        return self.rng.randrange(0, room + 1, self.rng.choice((1, 16, 16, 16)))

    def load(self, operation: str, width: int) -> None:
        if width % 8 and operation == "LOAD":  # only a store of its own type may be read
            self.access("STORE", self.value(width), width, 64)
            self.keep(self.access(operation, width, width, 64))
            return
        width = max(width, 9) if operation != "LOAD" else width
        size = width if operation == "LOAD" else self.rng.randrange(8, width, 8)
        self.keep(self.access(operation, width, size, self.offset(size)))

    def store(self, operation: str, width: int) -> None:
        width = max(width, 8)
        size = width // 8 * 8
        self.access(operation, self.value(width), size, offset := self.offset(size))
        self.keep(self.access("LOAD", self.xlen, self.xlen, offset - offset % 16))

    # Control flow

    def label(self) -> int:
        self.blocks += 1
        return self.blocks - 1

    def enter(self, block: int) -> None:
        self.block = block
        self.lines.append(f"bb.{block}:")

    def region(self, width: int, *given: str) -> str:
        """Some steps, of whose values only the one that is returned may be read afterwards."""
        outer = self.pool, self.unused
        self.pool, self.unused, self.depth = [*self.pool, *given], [*given], self.depth + 1
        self.steps(self.rng.randint(1, 3))
        result = self.resized(self.unused[-1], width)
        (self.pool, self.unused), self.depth = outer, self.depth - 1
        return result

    def branch(self, operation: str, width: int) -> None:
        other, condition, head = self.operand(width), self.condition(), self.block
        taken, join = self.label(), self.label()
        self.lines += [f"G_{operation} {condition}, %bb.{taken}", f"G_BR %bb.{join}"]
        self.enter(taken)
        result, end = self.region(width), self.block
        self.lines.append(f"G_BR %bb.{join}")
        self.enter(join)
        self.keep(self.apply(width, "PHI", other, f"%bb.{head}", result, f"%bb.{end}"))

    def loop(self, operation: str, width: int) -> None:
        size = max(self.rng.choice(self.widths), 4)
        first, zero, head = self.operand(width), self.constant(size, 0), self.block
        body, after = self.label(), self.label()
        self.lines.append(f"G_BR %bb.{body}")
        self.enter(body)
        value, counter, top = self.new(width), self.new(size), len(self.lines)
        result = self.region(width, counter, value)
        count = self.emit(size, f"G_ADD {counter}, {self.constant(size, 1)}")
        predicate, limit = self.rng.choice(("ult", "slt", "ne")), self.rng.randint(2, 5)
        again = self.emit(1, f"G_ICMP intpred({predicate}), {count}, {self.constant(size, limit)}")
        self.lines += [f"G_{operation} {again}, %bb.{body}", f"G_BR %bb.{after}"]
        self.lines[top:top] = [
            f"{phi}:_(s{self.types[phi]}) = G_PHI {start}, %bb.{head}, {later}, %bb.{self.block}"
            for phi, start, later in ((value, first, result), (counter, zero, count))
        ]
        self.enter(after)
        self.keep(result)
