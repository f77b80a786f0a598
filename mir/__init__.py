"""LLVM's generic machine IR: read it, inspect it, edit it and write it back.

The interpreter is `mir.interpreter`, which is imported apart.
"""

from mir.abi.mathlib import MathFunction, MathLibrary, math_library
from mir.abi.mathlib_flaws import Flaw
from mir.block import Block
from mir.builder import Builder, OperandLike, ResultLike
from mir.environment import (
    BooleanContents,
    Booleans,
    DenormalMode,
    Environment,
    Flush,
    FPMode,
    MinnumModel,
    NanModel,
)
from mir.errors import Location, MirError, MirWarning
from mir.floats import BFLOAT, DOUBLE, FLOAT, HALF, FloatFormat, FPClass
from mir.function import Function
from mir.instruction import Instruction
from mir.llt import LLT, S1, S8, S16, S32, S64
from mir.memory import MemoryOperand
from mir.module import Module, load, parse
from mir.opcodes import define_opcode
from mir.operands import (
    BlockRef,
    FloatLiteral,
    GlobalRef,
    Immediate,
    IntLiteral,
    IntrinsicID,
    Opaque,
    Operand,
    Predicate,
    Register,
    ShuffleMask,
    StackRef,
)
from mir.rewriting import Constant, Op
from mir.target import Target, define_architecture
from mir.verifier import verify

__all__ = [
    "BFLOAT",
    "DOUBLE",
    "FLOAT",
    "HALF",
    "LLT",
    "S1",
    "S8",
    "S16",
    "S32",
    "S64",
    "Block",
    "BlockRef",
    "BooleanContents",
    "Booleans",
    "Builder",
    "Constant",
    "DenormalMode",
    "Environment",
    "FPClass",
    "FPMode",
    "Flaw",
    "FloatFormat",
    "FloatLiteral",
    "Flush",
    "Function",
    "GlobalRef",
    "Immediate",
    "Instruction",
    "IntLiteral",
    "IntrinsicID",
    "Location",
    "MathFunction",
    "MathLibrary",
    "MemoryOperand",
    "MinnumModel",
    "MirError",
    "MirWarning",
    "Module",
    "NanModel",
    "Op",
    "Opaque",
    "Operand",
    "OperandLike",
    "Predicate",
    "Register",
    "ResultLike",
    "ShuffleMask",
    "StackRef",
    "Target",
    "define_architecture",
    "define_opcode",
    "load",
    "math_library",
    "parse",
    "verify",
]
