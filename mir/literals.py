"""Number literals to exact bits and back. Every reader raises ValueError on bad text."""

from __future__ import annotations

import operator
import re

from mir.floats import DOUBLE, FORMATS, FloatFormat

# Each type's width, and the letter after `0x` that marks its raw bits.
FLOAT_TYPES = {
    "half": (16, "H"),
    "bfloat": (16, "R"),
    "float": (32, ""),
    "double": (64, ""),
    "x86_fp80": (80, "K"),
    "fp128": (128, "L"),
    "ppc_fp128": (128, "M"),
}
_QUAD = FloatFormat("fp128", 15, 112)
_EXTENDED = FloatFormat("x86_fp80", 15, 63)  # less its explicit integer bit

_RAW = re.compile(r"(f0x|0x[HRKLM]?)([0-9A-Fa-f]+)")
_SPECIAL = re.compile(r"([-+]?)(?:(inf)|(qnan)|(s?)nan\(0x([0-9A-Fa-f]+)\))")
_HEXADECIMAL = re.compile(r"([-+]?)0x([0-9A-Fa-f]+)(?:\.([0-9A-Fa-f]*))?[pP]([-+]?[0-9]{1,9})")
_DECIMAL = re.compile(r"([-+]?)([0-9]+)(?:\.([0-9]*))?(?:[eE]([-+]?[0-9]{1,9}))?")
_LONGEST_LITERAL = 50_000


def read_integer(text: str, width: int) -> int:
    """The bits of an integer literal, cut to `width` as llc cuts them."""
    if text in ("true", "false"):
        return int(text == "true")
    if len(text) > _LONGEST_LITERAL or not re.fullmatch(r"-?[0-9]+|[us]?0x[0-9A-Fa-f]+", text):
        raise ValueError(f"'{text}' is not an integer")
    if "x" not in text:
        return _from_decimal(text) % (1 << width)
    value = int(text.lstrip("us"), 16)
    if text[0] == "s":  # negative, at the width of its highest set bit
        value -= (1 << value.bit_length()) * bool(value)
    return value % (1 << width)


def read_float(type_name: str, text: str) -> int:
    """The bits of a float literal in any spelling of LLVM 22 or later."""
    if len(text) > _LONGEST_LITERAL:
        raise ValueError(f"this {type_name} literal is too long")
    if raw := _RAW.fullmatch(text):
        return _read_raw(type_name, raw[1], raw[2])
    if type_name == "ppc_fp128":  # a pair of doubles, of which the second is zero
        return _read_spelled(DOUBLE, text)
    if type_name == "x86_fp80":
        high, fraction = divmod(_read_spelled(_EXTENDED, text), 1 << 63)
        return high << 64 | bool(high & 0x7FFF) << 63 | fraction
    return _read_spelled(FORMATS.get(type_name, _QUAD), text)


def spell_float(type_name: str, bits: int) -> str:
    """The literal as llc-22 prints it."""
    width, letter = FLOAT_TYPES[type_name]
    if letter:
        return f"0x{letter}{_swap_halves(bits) if width == 128 else bits:0{width // 4}X}"
    double = _convert(FORMATS[type_name], DOUBLE, bits)
    if double & DOUBLE.infinity != DOUBLE.infinity:
        sign = "-" if double >= DOUBLE.sign_bit else ""
        short = f"{sign}{operator.truediv(*_magnitude(DOUBLE, double)):.5e}".replace("e", "0e")
        if _read_spelled(DOUBLE, short) == double:
            return short
    return f"0x{double:X}"


def nearest(format: FloatFormat, numerator: int, denominator: int) -> int:
    """The bits of the float nearest to a ratio, ties to even. The denominator is positive."""
    sign, numerator = format.sign_bit * (numerator < 0), abs(numerator)
    if not numerator:
        return 0
    exponent = numerator.bit_length() - denominator.bit_length()
    exponent -= numerator << max(-exponent, 0) < denominator << max(exponent, 0)
    exponent = max(exponent, 1 - format.bias)
    shift = format.fraction_bits - exponent
    denominator <<= max(-shift, 0)
    significand, rest = divmod(numerator << max(shift, 0), denominator)
    significand += 2 * rest + significand % 2 > denominator
    # The significand's leading one adds to the exponent field, and so does a carry out of it.
    bits = (exponent + format.bias - 1 << format.fraction_bits) + significand
    return sign | min(bits, format.infinity)


def _read_raw(type_name: str, prefix: str, digits: str) -> int:
    width, letter = FLOAT_TYPES[type_name]
    bits = int(digits, 16)
    if prefix == "0x" and type_name == "double" and bits < 1 << 64:
        return bits
    if prefix == "0x" and type_name in FORMATS and bits < 1 << 64:
        format = FORMATS[type_name]
        narrowed = _convert(DOUBLE, format, bits)
        if _convert(format, DOUBLE, narrowed) == bits:
            return narrowed
        raise ValueError(f"0x{digits} gives a double's bits, and no {type_name} has that value")
    if prefix == "f0x" and bits < 1 << width:
        return bits
    if letter and prefix == f"0x{letter}" and bits < 1 << width:
        if width == 128:  # the low 64 bits come first
            return int(digits[:16], 16) | int(digits[16:] or "0", 16) << 64
        return bits
    raise ValueError(f"{prefix}{digits} is not a {type_name} literal")


def _read_spelled(format: FloatFormat, text: str) -> int:
    sign = format.sign_bit * text.startswith("-")
    if special := _SPECIAL.fullmatch(text):
        _, infinite, _, signaling, digits = special.groups()
        payload = int(digits or "0", 16)
        if payload >= format.quiet_bit or (signaling and not payload):
            raise ValueError(f"no {format.name} NaN has the payload in {text}")
        return sign | format.infinity | payload | (0 if infinite or signaling else format.quiet_bit)
    if number := _HEXADECIMAL.fullmatch(text):
        _, whole, fraction, exponent = number.groups("")
        significand, base, scale = int(whole + fraction, 16), 2, -4 * len(fraction)
    elif number := _DECIMAL.fullmatch(text):
        _, whole, fraction, exponent = number.groups("")
        significand, base, scale = _from_decimal(whole + fraction), 10, -len(fraction)
    else:
        raise ValueError(f"'{text}' is not a {format.name} literal")
    # Past this reach every value is zero or infinite, and the power would take long to compute.
    reach = 2 * format.bias + format.fraction_bits + 4 * len(text)
    scale = max(-reach, min(reach, scale + int(exponent or 0)))
    return sign | nearest(format, *_ratio(significand, base, scale))


def _convert(source: FloatFormat, result: FloatFormat, bits: int) -> int:
    """Changes format. A NaN's payload is shifted, so that it stays quiet or signaling."""
    sign = result.sign_bit * (bits >= source.sign_bit)
    if bits & source.infinity != source.infinity:
        return sign | nearest(result, *_magnitude(source, bits))
    payload = (bits & source.fraction_mask) << result.fraction_bits >> source.fraction_bits
    return sign | result.infinity | payload


def _magnitude(format: FloatFormat, bits: int) -> tuple[int, int]:
    field = (bits & format.infinity) >> format.fraction_bits
    significand = bits & format.fraction_mask | bool(field) << format.fraction_bits
    return _ratio(significand, 2, max(field, 1) - format.bias - format.fraction_bits)


def _ratio(significand: int, base: int, scale: int) -> tuple[int, int]:
    return significand * base ** max(scale, 0), base ** max(-scale, 0)


def _from_decimal(digits: str) -> int:
    if len(digits) < 600:
        return int(digits)
    import decimal

    return int(decimal.Decimal(digits))  # int() can be set to refuse more than 640 digits


def _swap_halves(bits: int) -> int:
    return bits >> 64 | bits % (1 << 64) << 64
