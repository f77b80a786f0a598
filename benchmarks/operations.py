"""Writes IR with a small function for each operation and type, for `gisel validate`.

    python -m benchmarks.operations build/operations && gisel validate build/operations/*.ll

The targets are RISC-V, X86, ARM and AArch64, each with and without some features.
"""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

_BATCH = 64  # functions in a file, all of which are lost if llc's IR translator crashes on one

TYPES = ("i1", "i8", "i16", "i32", "i48", "i64", "i128", "float", "double")

# Triples with their features, and the further types that llc has some support for there.
TARGETS = [
    ("riscv32", "", ()),
    ("riscv32", "+m,+a,+f,+d,+zbb", ()),
    ("riscv64", "", ("fp128",)),
    ("riscv64", "+m,+a,+f,+d,+zfh,+zbb", ("half",)),
    ("i686-linux-gnu", "", ("x86_fp80",)),
    ("x86_64-linux-gnu", "", ("x86_fp80",)),
    ("armv7-linux-gnueabi", "+soft-float", ()),
    ("armv7-linux-gnu", "+soft-float", ()),
    ("thumbv7-linux-gnueabihf", "+vfp4,+hwdiv", ()),
    ("aarch64-linux-gnu", "+outline-atomics", ("half", "fp128", "<4 x i32>", "<4 x float>")),
]

_BINARY = "add sub mul sdiv udiv srem urem and or xor shl lshr ashr"
_INTEGER_INTRINSICS = {
    "T": "ctpop bswap bitreverse",
    "T, i1 false": "ctlz cttz abs",
    "T, T": "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat",
    "T, T, T": "fshl fshr",
}
_FLOAT_INTRINSICS = {
    "T": """sqrt fabs floor ceil trunc round roundeven rint nearbyint sin cos tan asin sinh exp exp2
        exp10 log log2 log10 canonicalize""",
    "T, T": "minnum maxnum minimum maximum minimumnum copysign pow atan2",
    "T, T, T": "fma fmuladd",
    "T, i32 %n": "powi ldexp",
}
_FLOAT_PREDICATES = "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"
_ATOMICS = "xchg add sub and or xor nand max umin"
_DECLARED = """
@global = global i32 0
declare i32 @callee(i32, i64, double, i32, i32, i32, i32, i32, i32, i32, i32)
declare void @reader(ptr)
"""
_OTHERS = [
    "call void @llvm.memcpy(ptr %p, ptr %q, i32 %n, i1 false)",
    "call void @llvm.memcpy(ptr %p, ptr %q, i32 11, i1 true)",
    "call void @llvm.memmove(ptr %p, ptr %q, i32 %n, i1 false)",
    "call void @llvm.memset(ptr %p, i8 7, i32 %n, i1 false)",
    "store i32 %n, ptr @global\n fence seq_cst\n store i32 1, ptr %q",
    "%s = alloca i32\n store i32 %n, ptr %s\n call void @reader(ptr %s)",
    "%s = alloca i32, i32 %n, align 32\n store i32 %n, ptr %s\n call void @reader(ptr %s)",
    "%v = va_arg ptr %p, i32\n store i32 %v, ptr %q",
    "call void @llvm.va_copy(ptr %p, ptr %q)",
    "call void %p(i32 %n)",
    "store i64 81985529216486895, ptr %p\n store double 1.1, ptr %q",
    "%r = call i32 @callee(i32 %n, i64 1, double 2.0" + ", i32 %n" * 8 + ")\n store i32 %r, ptr %p",
    "%c = icmp eq i32 %n, 3\n br i1 %c, label %t, label %e\nt: call void @llvm.trap()\n"
    " unreachable\ne:",
    "switch i32 %n, label %e ["
    + " ".join(f"i32 {n}, label %b{n}" for n in range(6))
    + "]\n"
    + "".join(f"b{n}: store volatile i32 {n * n}, ptr %p\n br label %e\n" for n in range(6))
    + "e:",
]


def _with_lanes_of(type: str, lane: str) -> str:
    return f"{type.rpartition(' x ')[0]} x {lane}>" if " x " in type else lane


def _intrinsics(type: str, table: dict[str, str]) -> Iterator[tuple[str, str]]:
    for operands, names in table.items():
        listed = operands.replace("T", "{}").format(*(f"{type} %{name}" for name in "abc"))
        for name in names.split():
            is_odd = name == "bswap" and (type in ("i1", "i8"))
            if not is_odd and not (name == "ldexp" and " x " in type):
                yield type, f"%r = call {type} @llvm.{name}({listed})"


def _integer_bodies(type: str) -> Iterator[tuple[str, str]]:
    """Each computes %r, of the type that comes with it, from %a, %b, %c, %n and %p."""
    truth = _with_lanes_of(type, "i1")
    yield from ((type, f"%r = {name} {type} %a, %b") for name in _BINARY.split())
    yield from _intrinsics(type, _INTEGER_INTRINSICS)
    yield from ((truth, f"%r = icmp {name} {type} %a, %b") for name in ("eq", "ult", "sge"))
    yield type, f"%t = icmp slt {type} %a, %b\n %r = select {truth} %t, {type} %c, {type} %a"
    for sign, stem in itertools.product("su", ("add", "sub", "mul")):
        pair = f"{{{type}, {truth}}}"
        call = f"%o = call {pair} @llvm.{sign}{stem}.with.overflow({type} %a, {type} %b)"
        yield truth, f"{call}\n %r = extractvalue {pair} %o, 1"
    if not type.endswith(("i64", "i128", "i64>")):
        wide = _with_lanes_of(type, "i64")
        yield from ((wide, f"%r = {name} {type} %a to {wide}") for name in ("zext", "sext"))
    if type in ("i8", "i32", "i64"):
        yield from (
            (type, f"%r = atomicrmw {n} ptr %p, {type} %a acquire") for n in _ATOMICS.split()
        )
        swap = f"%o = cmpxchg ptr %p, {type} %a, {type} %b seq_cst monotonic"
        yield type, f"{swap}\n %r = extractvalue {{{type}, i1}} %o, 0"


def _float_bodies(type: str) -> Iterator[tuple[str, str]]:
    truth = _with_lanes_of(type, "i1")
    yield from (
        (type, f"%r = f{name} {type} %a, %b") for name in ("add", "sub", "mul", "div", "rem")
    )
    yield type, f"%r = fneg {type} %a"
    yield from _intrinsics(type, _FLOAT_INTRINSICS)
    yield from ((truth, f"%r = fcmp {name} {type} %a, %b") for name in _FLOAT_PREDICATES.split())
    for mask in (3, 96, 516, 264):
        yield truth, f"%r = call {truth} @llvm.is.fpclass({type} %a, i32 {mask})"
    for lane, sign in itertools.product(("i16", "i32", "i64"), "su"):
        integer = _with_lanes_of(type, lane)
        yield integer, f"%r = fpto{sign}i {type} %a to {integer}"
        yield integer, f"%r = call {integer} @llvm.fpto{sign}i.sat({type} %a)"
        yield type, f"%i = load {integer}, ptr %p\n %r = {sign}itofp {integer} %i to {type}"
    if " x " not in type:
        yield from (
            ("i64", f"%r = call i64 @llvm.{name}({type} %a)") for name in ("llround", "llrint")
        )
        for name, second in (("frexp", "i32"), ("sincos", type), ("modf", type)):
            call = f"%o = call {{{type}, {second}}} @llvm.{name}({type} %a)"
            yield second, f"{call}\n %r = extractvalue {{{type}, {second}}} %o, 1"
    if type in ("half", "float"):
        yield "double", f"%r = fpext {type} %a to double"
    elif " x " not in type:
        yield "float", f"%r = fptrunc {type} %a to float"


def functions(extra_types: Sequence[str] = ()) -> list[str]:
    """The IR of each function."""
    found = []
    for type in (*TYPES, *extra_types):
        is_float = not type.rpartition(" ")[2].startswith("i")
        bodies = [*(_float_bodies if is_float else _integer_bodies)(type)]
        for access in ("", "volatile"):
            store = f"store {access} {type} %a, ptr %p, align 1"
            bodies.append((type, f"%r = load {access} {type}, ptr %p, align 1\n {store}"))
        for result, body in bodies:
            parameters = [f"{type} %{name}" for name in "abc" if f" %{name}" in body]
            parameters += [each for each in ("i32 %n", "ptr %p") if each in body]
            found.append((result, ", ".join(parameters), f"{body}\n ret {result} %r"))
    found += [("void", "ptr %p, ptr %q, i32 %n", f"{body}\n ret void") for body in _OTHERS]
    return [
        f"define {result} @f{number}({parameters}) {{\n {body}\n}}\n"
        for number, (result, parameters, body) in enumerate(found)
    ]


def module(texts: Sequence[str], triple: str, features: str) -> str:
    """A file of these functions, in the manner of LLVM's tests."""
    run = f"; RUN: llc -global-isel -mtriple={triple} -mattr={features} %s\n"
    return run + _DECLARED + "".join(texts)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("directory", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth only")
    arguments = parser.parse_args()
    arguments.directory.mkdir(parents=True, exist_ok=True)
    for number, (triple, features, types) in enumerate(TARGETS):
        texts = functions(types)[:: arguments.every]
        for start in range(0, len(texts), _BATCH):
            path = arguments.directory / f"{triple}-{number}-{start}.ll"
            path.write_text(module(texts[start : start + _BATCH], triple, features))


if __name__ == "__main__":
    main()
