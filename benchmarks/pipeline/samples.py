"""The functions to check: random ones, and every pair of a minimum and a maximum."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable

from benchmarks.pipeline.ir import Sample, Type, Writer, bits_of, special_values
from benchmarks.pipeline.machines import Machine
from mir import DOUBLE, FLOAT, HALF

_MINIMUMS = ("minnum", "minimum", "minimumnum")
_MAXIMUMS = ("maxnum", "maximum", "maximumnum")
# Lower and upper bounds: a clamp, its negation, medians, and those that are out of order.
_BOUNDS = [(0.0, 1.0), (-1.0, -0.0), (2.0, 4.0), (-0.0, 1.0), (3.0, 100.0), (4.0, 2.0), (0.0, -0.0)]
_BOUNDS += [(-1.0, 0.0), (2.0, math.nan), (-math.inf, math.inf)]
_TEMPTING = (0.0, -0.0, 1.0, 1.0, -1.0, 2.0, 4.0, 0.5)  # identities, and inline operands
_TYPES = {
    Type(FLOAT): 10,
    Type(HALF): 4,
    Type(DOUBLE): 2,
    Type(HALF, 2): 3,
    Type(FLOAT, 2): 1,
    Type(HALF, 3): 0.5,
    Type(HALF, 4): 0.5,
    Type(FLOAT, 4): 0.3,
    Type(DOUBLE, 2): 0.2,
}
_FLAGS = {"": 14, "nnan": 3, "nsz": 1, "ninf": 1, "nnan nsz": 1, "nnan ninf nsz": 0.5}
_PREDICATES = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split()  # noqa: SIM905
_ROUNDINGS = ("floor", "ceil", "trunc", "rint", "round")
# A calling convention and attributes. Only a shader has no IEEE bit on gfx12.
_IEEE_OFF = ("amdgpu_vs", "")
_GPU_MODES = {
    ("", ""): 10,
    _IEEE_OFF: 2,
    ("", '"amdgpu-ieee"="false"'): 1,
    ("", '"amdgpu-dx10-clamp"="false"'): 1,
    ("", '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'): 2,
    ("", '"denormal-fp-math"="preserve-sign,preserve-sign"'): 1,
}


# Each family around each other, for every bound, placing of flags, type and setting.
PAIRS = list(
    itertools.product(
        ("plain", "negated", "uniform", "IEEE bit off", "uniform, IEEE bit off"),
        (Type(FLOAT), Type(HALF), Type(DOUBLE), Type(HALF, 2)),
        _BOUNDS,
        (("", ""), ("", "nnan"), ("nnan", ""), ("", "nnan ninf nsz")),
        [*itertools.product(_MINIMUMS, _MAXIMUMS), *itertools.product(_MAXIMUMS, _MINIMUMS)],
    )
)


def pair_sample(number: int, machine: Machine) -> Sample:
    setting, type, bounds, flags, families = PAIRS[number]
    code = Writer(type, is_uniform=machine.is_gpu and "uniform" in setting)
    value = code.operands[0]
    for family, flag in zip(families, flags, strict=True):
        bound = bits_of(type.format, bounds[family in _MINIMUMS])
        value = code.call(family, value, type.constant(bound), flags=flag)
    if setting == "negated":
        value = code.emit(f"fneg {type} {value}")
    mode = _IEEE_OFF if machine.is_gpu and "IEEE bit off" in setting else ()
    return code.finish(f"pair{number}", value, *mode)


def random_sample(seed: int, machine: Machine) -> Sample:
    draw = _Draw(seed, machine)
    draw.steps(draw.random.randint(2, 7))
    return draw.code.finish(f"seed{seed}", draw.values[-1], *draw.mode)


class _Draw:
    """Each step reads the newest value, so that none is dead, and returns a newer one."""

    def __init__(self, seed: int, machine: Machine) -> None:
        self.random, self.machine = random.Random(seed), machine
        self.type = self.weighted(_TYPES)
        self.mode = self.weighted(_GPU_MODES) if machine.is_gpu else ()
        self.code = Writer(self.type, is_uniform=machine.is_gpu and self.random.random() < 0.15)
        self.values = self.code.operands[::-1]
        self.depth = 0

    def weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def steps(self, count: int) -> str:
        for _ in range(count):
            self.values.append(self.weighted(_STEPS)(self, self.values[-1]))
        return self.values[-1]

    def flags(self) -> str:
        return self.weighted(_FLAGS)

    def constant(self) -> str:
        format, choice = self.type.format, self.random.choice

        def lane() -> int:
            if self.random.random() < 0.15:
                return choice(special_values(format))
            return bits_of(format, choice(_TEMPTING))

        return self.type.constant(*(lane() for _ in range(choice((1, 1, 1, 2)))))

    def other(self) -> str:
        return self.constant() if self.random.random() < 0.5 else self.random.choice(self.values)

    def either_way(self, x: str, y: str) -> list[str]:
        return [x, y] if self.random.random() < 0.75 else [y, x]

    def select(self, condition: str, x: str, y: str) -> str:
        type = self.type
        code = f"select {self.flags()} {type.shaped('i1')} {condition}, {type} {x}, {type} {y}"
        return self.code.emit(code)

    def extremum(self, x: str) -> str:
        family = self.random.choice(_MINIMUMS + _MAXIMUMS)
        return self.code.call(family, *self.either_way(x, self.other()), flags=self.flags())

    def clamp(self, x: str) -> str:
        bounds = self.random.choice(_BOUNDS + _BOUNDS[:3] * 3)
        for families, bound in self.random.sample(
            [*zip((_MAXIMUMS, _MINIMUMS), bounds, strict=True)], 2
        ):
            operands = self.either_way(x, self.type.constant(bits_of(self.type.format, bound)))
            x = self.code.call(self.random.choice(families), *operands, flags=self.flags())
            self.values.append(x)
        return x

    def sign(self, x: str) -> str:
        operation = self.random.choice(("fneg", "fneg", "fabs", "copysign"))
        if operation == "fneg":
            return self.code.emit(f"fneg {self.flags()} {self.type} {x}")
        operands = [x] if operation == "fabs" else self.either_way(x, self.other())
        return self.code.call(operation, *operands)

    def arithmetic(self, x: str) -> str:
        operation = self.weighted({"fadd": 3, "fmul": 4, "fsub": 2, "fdiv": 1, "fma": 1})
        x, y = self.either_way(x, self.other())
        if operation == "fdiv" and "denormal" in "".join(self.mode):
            operation = "fmul"  # llc would switch the mode and back, which cannot be interpreted
        if operation == "fma":
            return self.code.call("fma", x, y, self.other(), flags=self.flags())
        return self.code.emit(f"{operation} {self.flags()} {self.type} {x}, {y}")

    def unary(self, x: str) -> str:
        operation = self.random.choice((*_ROUNDINGS, "sqrt", *["canonicalize"] * 3, "freeze"))
        if operation == "freeze":
            return self.code.emit(f"freeze {self.type} {x}")
        return self.code.call(operation, x, flags=self.flags())

    def scaling(self, x: str) -> str:
        if self.type.lanes > 1 or not self.machine.is_gpu:
            return self.arithmetic(x)
        power = self.random.choice((0, 1, -140, "%n"))
        return self.code.emit(f"call {self.type} @llvm.ldexp({self.type} {x}, i32 {power})")

    def median(self, x: str) -> str:
        if self.type != Type(FLOAT) or not self.machine.is_gpu:
            return self.clamp(x)
        return self.code.call("amdgcn.fmed3", x, self.other(), self.other())

    def in_another_format(self, x: str) -> str:
        type = self.type
        other = Type(
            self.random.choice((HALF, DOUBLE)) if type.format is FLOAT else FLOAT, type.lanes
        )
        there, back = ("fpext", "fptrunc")[:: 1 if other.format.width > type.format.width else -1]
        x = self.code.emit(f"{there} {type} {x} to {other}")
        if self.random.random() < 0.5:
            bound = other.constant(bits_of(other.format, self.random.choice(_TEMPTING)))
            x = self.code.call(self.random.choice(_MINIMUMS + _MAXIMUMS), x, bound, type=other)
        return self.code.emit(f"{back} {other} {x} to {type}")

    def through_integers(self, x: str) -> str:
        type, format, emit = self.type, self.type.format, self.code.emit
        integers, choice = type.shaped(f"i{format.width}"), self.random.choice
        if self.random.random() < 0.3:
            words = type.shaped("i32")
            return emit(f"sitofp {words} {emit(f'fptosi {type} {x} to {words}')} to {type}")
        mask = choice(
            (format.sign_bit, format.sign_bit - 1, format.quiet_bit, format.infinity, 255)
        )
        splat = f"splat (i{format.width} {mask})" if type.lanes > 1 else mask
        bits = emit(f"bitcast {type} {x} to {integers}")
        bits = emit(f"{choice(('and', 'or', 'xor'))} {integers} {bits}, {splat}")
        return emit(f"{choice(('bitcast', 'bitcast', 'uitofp'))} {integers} {bits} to {type}")

    def compare(self, x: str) -> str:
        y, predicate = self.other(), self.random.choice(_PREDICATES)
        holds = self.code.emit(f"fcmp {self.flags()} {predicate} {self.type} {x}, {y}")
        return self.select(holds, *self.either_way(x, self.random.choice((y, self.other()))))

    def guard(self, x: str) -> str:
        """The program's own test for a NaN, or for other classes."""
        type = self.type
        if self.random.random() < 0.6:
            is_odd = self.code.emit(f"fcmp uno {type} {x}, zeroinitializer")
        else:
            mask = self.random.choice((1, 2, 3, 32, 64, 144, 516, 60))
            is_odd = self.code.emit(
                f"call {type.shaped('i1')} @llvm.is.fpclass({type} {x}, i32 {mask})"
            )
        return self.select(is_odd, self.other(), x)

    def across_lanes(self, x: str) -> str:
        type, code, choice = self.type, self.code, self.random.choice
        if type.lanes == 1:
            return self.extremum(x)
        if self.random.random() < 0.5:
            mask = [self.random.randrange(2 * type.lanes) for _ in range(type.lanes)]
            return code.shuffle(type, x, self.other(), mask)
        name, family = type.format.name, choice(("fmin", "fmax", "fminimum", "fmaximum"))
        lane = code.emit(f"call {self.flags()} {name} @llvm.vector.reduce.{family}({type} {x})")
        return code.emit(f"insertelement {type} {self.other()}, {name} {lane}, i32 0")

    def diamond(self, x: str) -> str:
        if self.depth:
            return self.compare(x)
        code, start, other = self.code, self.code.block, self.other()
        if self.type.lanes == 1 and self.random.random() < 0.6:
            test = f"fcmp {self.random.choice(_PREDICATES)} {self.type} {x}, {self.other()}"
        else:
            test = f"icmp ult i32 {self._integer()}, 128"
        arm, join = code.new_name(), code.new_name()
        code.branch(f"i1 {code.emit(test)}, label %{arm}, label %{join}", arm)
        value = self._nested(x)
        code.branch(f"label %{join}", join)
        return code.emit(f"phi {self.type} [{value}, %{arm}], [{other}, %{start}]")

    def loop(self, x: str) -> str:
        if self.depth:
            return self.extremum(x)
        code, start = self.code, self.code.block
        last = code.emit(f"and i32 {self._integer()}, 3")
        body, end, count, carried = (code.new_name() for _ in range(4))
        code.branch(f"label %{body}", body)
        trip = code.emit(f"phi i32 [0, %{start}], [%{count}, %{body}]")
        value = self._nested(code.emit(f"phi {self.type} [{x}, %{start}], [%{carried}, %{body}]"))
        code.emit(f"bitcast {self.type} {value} to {self.type}", f"%{carried}")
        code.emit(f"add i32 {trip}, 1", f"%{count}")
        is_done = code.emit(f"icmp eq i32 {trip}, {last}")
        code.branch(f"i1 {is_done}, label %{end}, label %{body}", end)
        return value

    def _integer(self) -> str:
        is_uniform = self.machine.is_gpu and self.random.random() < 0.5
        return self.code.uniform("i32", "%n") if is_uniform else "%n"

    def _nested(self, x: str) -> str:
        """A few steps in the current block, whose values later blocks cannot read."""
        outside, self.values, self.depth = self.values, [*self.values, x], 1
        value = self.steps(self.random.randint(1, 2))
        self.values, self.depth = outside, 0
        return value


_STEPS: dict[Callable[[_Draw, str], str], float] = {
    _Draw.extremum: 10,
    _Draw.clamp: 6,
    _Draw.sign: 4,
    _Draw.arithmetic: 5,
    _Draw.unary: 3,
    _Draw.scaling: 0.5,
    _Draw.median: 0.5,
    _Draw.in_another_format: 1.5,
    _Draw.through_integers: 1.5,
    _Draw.compare: 3,
    _Draw.guard: 3,
    _Draw.across_lanes: 2,
    _Draw.diamond: 1.5,
    _Draw.loop: 1.5,
}
