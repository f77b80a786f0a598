"""Makes a witness short enough to read."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from mir.interpreter.internal import MEMORY_NAME, AddressMap, split

Inputs = Mapping[str, int]

_WORD = 32
_NO_ARGUMENTS = "mem32[kernarg+*]"  # keeps a pattern for all memory out of them
_MOST_TRIES, _MOST_REPLACED, _MOST_LANES = 64, 12, 4


def simplified(
    inputs: Inputs, addresses: AddressMap, width: int, plain: int, serves: Callable[[Inputs], bool]
) -> Inputs:
    """Fewer and plainer inputs that still serve. `plain` is the float of `width` bits to use."""
    words = _in_words(inputs, addresses)
    data = {name for name in words if MEMORY_NAME.fullmatch(name) and "kernarg" not in name}
    pattern = f"mem{width}[*]"
    filled = {name: bits for name, bits in words.items() if name not in data}
    filled |= {_NO_ARGUMENTS: 0, pattern: plain}
    # A pattern needs aligned pointers. They tend to be the first arguments, and null is aligned.
    fills = [_without_arguments_below(filled, end) for end in (0, 8, 16, 24, 32)]
    fills.append({name: bits & -16 if name[0] == "$" else bits for name, bits in filled.items()})
    inputs = next(filter(serves, [*fills, words] if data else [words]), inputs)
    step = len(inputs)
    while step and len(inputs) <= _MOST_TRIES * step:
        names = list(inputs)
        for start in range(0, len(names), step):
            dropped = set(names[start : start + step])
            fewer = {name: bits for name, bits in inputs.items() if name not in dropped}
            inputs = fewer if serves(fewer) else inputs
        step //= 2
    if pattern not in inputs:
        inputs = {name: bits for name, bits in inputs.items() if name != _NO_ARGUMENTS}
    for name, bits in list(inputs.items())[:_MOST_REPLACED]:
        lanes = (plain << low for low in range(0, bits.bit_length(), width)[:_MOST_LANES])
        others = (1, 2, 0x1000, *lanes)
        plainer = ({**inputs, name: other} for other in others if other < bits)
        inputs = next(filter(serves, plainer), inputs)
    return inputs


def _without_arguments_below(inputs: Inputs, end: int) -> Inputs:
    names = {f"mem32[kernarg{f'+{offset}' * bool(offset)}]" for offset in range(0, end, 4)}
    return {name: bits for name, bits in inputs.items() if name not in names}


def _in_words(inputs: Inputs, addresses: AddressMap) -> dict[str, int]:
    """The same with wide loads taken apart, so that each argument and lane can go by itself."""
    words = {}
    for name, bits in inputs.items():
        access = MEMORY_NAME.fullmatch(name)
        count, rest = divmod(int(access["width"]), _WORD) if access else (0, 0)
        start = addresses.parse(access["address"]) if access else None
        if count < 2 or rest or not isinstance(start, int):
            words[name] = bits
            continue
        for index, word in enumerate(split(bits, _WORD, count)):
            if word:
                words[f"mem{_WORD}[{addresses.spell(start + 4 * index)}]"] = word
    return words
