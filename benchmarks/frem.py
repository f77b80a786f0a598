"""Compares the expansions of G_FREM with C's fmod, bit for bit.

For each type: all pairs of special values, then random pairs. AMDGPU's expansion runs in the
interpreter, and AArch64's is compiled by llc and runs under qemu.
"""

from __future__ import annotations

import argparse
import itertools
import math
import random
import struct
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence

import legalizer
import mir
from mir.interpreter import Program

Pair = tuple[int, int]
Runner = Callable[[Sequence[Pair]], list[object]]

_CODES = {16: "e", 32: "f", 64: "d"}
_BATCH = 100_000
_AMDGPU = """
%x:_(s64) = COPY $vgpr0_vgpr1
%y:_(s64) = COPY $vgpr2_vgpr3
%a:_({type}) = {narrow} %x
%b:_({type}) = {narrow} %y
%r:_({type}) = G_FREM %a, %b
"""
_AARCH64 = """---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: {x}, {y}
    %x:_({type}) = COPY {x}
    %y:_({type}) = COPY {y}
    %r:_({type}) = G_FREM %x, %y
    {x} = COPY %r
    RET_ReallyLR implicit {x}
"""


def special_values(format: mir.FloatFormat) -> list[int]:
    unit, one = format.fraction_mask + 1, format.bias << format.fraction_bits
    sizes = [0, 1, 3, unit - 1, unit, unit + 1, one - 1, one, one + 1, one + unit + unit // 2]
    sizes += [format.infinity - unit, format.infinity - 1, format.infinity]
    sizes += [format.infinity + 1, format.quiet_nan]
    return [size | sign for size in sizes for sign in (0, format.sign_bit)]


def pairs(format: mir.FloatFormat, count: int, seed: int = 0) -> Iterator[Pair]:
    """Half of the random pairs are any bits. The rest are within 64 binades of each other."""
    yield from itertools.product(special_values(format), repeat=2)
    draw = random.Random(seed)
    for index in range(count):
        x, y = draw.getrandbits(format.width), draw.getrandbits(format.width)
        if index % 2:
            drop = draw.randrange(min(64, format.bias)) << format.fraction_bits
            y = y & ~format.infinity | max((x & format.infinity) - drop, 0)
        yield x, y


def agrees_with_fmod(format: mir.FloatFormat, pair: Pair, result: object) -> bool:
    """A double holds any of these numbers, and the remainder is exact in their own format."""
    code, size = f"<{_CODES[format.width]}", format.width // 8
    x, y = (struct.unpack(code, bits.to_bytes(size, "little"))[0] for bits in pair)
    if not math.isfinite(x) or math.isnan(y) or y == 0:
        return isinstance(result, int) and format.classify(result) == mir.FPClass.QNAN
    return result == int.from_bytes(struct.pack(code, math.fmod(x, y)), "little")


def interpreted(format: mir.FloatFormat) -> Runner:
    narrow = "COPY" if format.width == 64 else "G_TRUNC"
    body = _AMDGPU.format(type=f"s{format.width}", narrow=narrow)
    (function,) = mir.parse(body, triple="amdgcn-amd-amdhsa", cpu="gfx900")
    legalizer.legalize(function)
    run = Program(function).run
    return lambda batch: [
        run({"$vgpr0_vgpr1": x, "$vgpr2_vgpr3": y}).values["%r"] for x, y in batch
    ]


def emulated(format: mir.FloatFormat, directory: str) -> Runner:
    from tests.qemu import Native

    x, y = (f"${ {16: 'h', 32: 's', 64: 'd'}[format.width] }{index}" for index in range(2))
    module = mir.parse(_AARCH64.format(type=f"s{format.width}", x=x, y=y), triple="aarch64")
    legalizer.legalize(module["f"])
    native = Native(str(module), directory)
    return lambda batch: [
        each[x] for each in native.run("f", [{x: a, y: b} for a, b in batch], [x])
    ]


def mismatches(format: mir.FloatFormat, run: Runner, count: int) -> list[Pair]:
    remaining, wrong = pairs(format, count), []
    while batch := list(itertools.islice(remaining, _BATCH)):
        results = zip(batch, run(batch), strict=True)
        wrong += [pair for pair, result in results if not agrees_with_fmod(format, pair, result)]
    return wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1_000_000, help="random pairs a type")
    parser.add_argument("--target", choices=["amdgpu", "aarch64"], help="only this one")
    arguments, status = parser.parse_args(), 0
    for target in [arguments.target] if arguments.target else ["aarch64", "amdgpu"]:
        for format in (mir.HALF, mir.FLOAT, mir.DOUBLE):
            start = time.process_time()
            with tempfile.TemporaryDirectory() as directory:
                run = interpreted(format) if target == "amdgpu" else emulated(format, directory)
                wrong = mismatches(format, run, arguments.count)
            print(
                f"{target:8}{format.name:7}{len(special_values(format)) ** 2} special and "
                f"{arguments.count:,} random pairs: {len(wrong)} wrong "
                f"({time.process_time() - start:.0f} s of CPU)",
                *(f"frem({x:#x}, {y:#x})" for x, y in wrong[:3]),
                flush=True,
            )
            status |= bool(wrong)
    return status


if __name__ == "__main__":
    sys.exit(main())
