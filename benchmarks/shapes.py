"""Functions that are hard on an analysis, at any size. Each takes a number of instructions."""

from collections.abc import Callable, Iterator

_ENTRY = """bb.0:
liveins: $vgpr0, $vgpr1
%a0:_(s32) = COPY $vgpr0
%b:_(s32) = COPY $vgpr1
%c:_(s1) = G_TRUNC %b(s32)
%one:_(s32) = G_FCONSTANT float 3.0"""


def chain(size: int) -> Iterator[str]:
    steps = ["G_FNEG %a{}", "G_FMINNUM %a{}, %b", "G_SELECT %c(s1), %a{}, %b", "G_XOR %a{}, %one"]
    for i in range(size):
        yield f"%a{i + 1}:_(s32) = {steps[i % 4].format(i)}"
    yield f"$vgpr0 = COPY %a{size}"


def ladder(size: int) -> Iterator[str]:
    """Each min or max reads the two results before it."""
    yield "%a1:_(s32) = COPY %b"
    for i in range(size):
        yield f"%a{i + 2}:_(s32) = G_F{('MIN', 'MAX')[i % 2]}NUM %a{i + 1}, %a{i}"
    yield f"$vgpr0 = COPY %a{size + 1}"


def diamonds(size: int) -> Iterator[str]:
    count = size // 6
    for i in range(count):
        left, right, join = 3 * i + 1, 3 * i + 2, 3 * i + 3
        yield f"%t{i}:_(s1) = G_FCMP floatpred(olt), %a{i}(s32), %one"
        yield f"G_BRCOND %t{i}(s1), %bb.{right}"
        yield f"bb.{left}:\n%l{i}:_(s32) = G_FMINNUM %a{i}, %b\nG_BR %bb.{join}"
        yield f"bb.{right}:\n%r{i}:_(s32) = G_FNEG %a{i}"
        yield f"bb.{join}:"
        yield f"%a{i + 1}:_(s32) = G_PHI %l{i}(s32), %bb.{left}, %r{i}(s32), %bb.{right}"
    yield f"$vgpr0 = COPY %a{count}"


def chained_phis(size: int) -> Iterator[str]:
    """One loop, in which a value moves on by one phi a trip."""
    yield "bb.1:"
    for i in range(size):
        yield f"%p{i}:_(s32) = G_PHI %one(s32), %bb.0, %p{i + 1}(s32), %bb.1"
    yield f"%m:_(s32) = G_FMINNUM %p0, %b\n%p{size}:_(s32) = G_SELECT %c(s1), %m, %a0"
    yield "G_BRCOND %c(s1), %bb.1\nbb.2:\n$vgpr0 = COPY %m"


def nested_loops(size: int) -> Iterator[str]:
    """2,000 deep at 100,000 instructions."""
    depth, body = size // 50, 48
    for i in range(1, depth + 1):
        incoming = f"%a{i - 1}(s32), %bb.{i - 1}, %x{i}_0(s32), %bb.{2 * depth + 1 - i}"
        yield f"bb.{i}:\n%a{i}:_(s32) = G_PHI {incoming}"
    value = f"%a{depth}"
    for i in range(depth, 0, -1):
        yield f"bb.{2 * depth + 1 - i}:"
        for j in reversed(range(body)):
            operation = (f"G_FNEG {value}", f"G_FMAXNUM {value}, %a{i}", f"G_FADD {value}, %one")
            value = f"%x{i}_{j}"
            yield f"{value}:_(s32) = {operation[j % 3]}"
        yield f"G_BRCOND %c(s1), %bb.{i}"
    yield f"bb.{2 * depth + 1}:\n$vgpr0 = COPY {value}"


def wide_vectors(size: int) -> Iterator[str]:
    vector = "<1024 x s32>"
    yield f"%v0:_({vector}) = G_BUILD_VECTOR {', '.join(['%a0(s32)', '%one(s32)'] * 512)}"
    yield f"%v1:_({vector}) = G_FABS %v0"
    steps = ["G_FNEG %v{}", "G_FADD %v{}, %v1", "G_SELECT %c(s1), %v{}, %v0", "G_XOR %v{}, %v1"]
    for i in range(1, size):
        yield f"%v{i + 1}:_({vector}) = {steps[i % 4].format(i)}"
    yield f"%i:_(s32) = G_CONSTANT i32 0\n%e:_(s32) = G_EXTRACT_VECTOR_ELT %v{size}, %i(s32)"
    yield "%m:_(s32) = G_FMINNUM %e, %b\n$vgpr0 = COPY %m"


def compare_ladder(size: int) -> Iterator[str]:
    """Each compare of one value may leave for the same phi: 20,000 inputs at 100,000."""
    count = size // 5
    for i in range(count):
        yield f"%k{i}:_(s32) = G_FCONSTANT float {i}.0\n%v{i}:_(s32) = G_FMINNUM %b, %k{i}"
        yield f"%t{i}:_(s1) = G_FCMP floatpred(olt), %a0(s32), %k{i}"
        yield f"G_BRCOND %t{i}(s1), %bb.{count + 1}\nG_BR %bb.{i + 1}\nbb.{i + 1}:"
    incoming = "".join(f"%v{i}(s32), %bb.{i}, " for i in range(count))
    yield f"bb.{count + 1}:\n%chosen:_(s32) = G_PHI {incoming}%a0(s32), %bb.{count}"
    yield "%m:_(s32) = G_FMINNUM %chosen, %b\n$vgpr0 = COPY %m"


def remainders(size: int) -> Iterator[str]:
    """Each G_FREM counts for fifty instructions, since it becomes a loop."""
    count = size // 50
    for i in range(count):
        yield f"%a{i + 1}:_(s32) = G_FREM %a{i}, %b"
    yield f"$vgpr0 = COPY %a{count}"


SHAPES = {
    shape.__name__.replace("_", " "): shape
    for shape in (
        chain,
        ladder,
        diamonds,
        chained_phis,
        nested_loops,
        wide_vectors,
        compare_ladder,
        remainders,
    )
}


def function_text(shape: Callable[[int], Iterator[str]], size: int) -> str:
    lines = "\n".join([_ENTRY, *shape(size), "SI_RETURN implicit $vgpr0"]).split("\n")
    body = "".join(f"{'  ' if line.startswith('bb.') else '    '}{line}\n" for line in lines)
    return f"---\nname: f\ntracksRegLiveness: true\nbody: |\n{body}...\n"
