"""What gisel's other packages may take from `mir`, besides its public names.

This is no promise to users: any of it may change in any release.
"""

from mir import rewriting
from mir.abi import calls
from mir.abi.arguments import Passed, declared_parameters, declared_results
from mir.abi.promises import Promise
from mir.abi.segments import (
    SEGMENT_ALIGNMENTS,
    SEGMENT_POINTERS,
    declared_fields,
    fields_from,
    segment_in,
)
from mir.abi.waves import COMPARE_CODES, LANE_TESTS, runs_in_every_lane, wakes_lanes
from mir.abi.work_groups import AXES, LARGEST_GROUP, group_count, group_size, ptx_bounds
from mir.block import is_barrier, is_return, is_terminator
from mir.builder import CONVERGENT
from mir.errors import listed, printable, suggestion
from mir.floats import FORMATS
from mir.function import Edit
from mir.graphs import ssa_graph
from mir.instruction import Form
from mir.literals import nearest, read_float, spell_float
from mir.llc_flags import FLAGS, IDLE_SWITCHES, SWITCH
from mir.opcodes import (
    COMMUTATIVE,
    FLOAT_SLOTS,
    GENERIC,
    SIGNATURES,
    Signature,
    expand,
    register_slots,
    revision,
)
from mir.printer import drop_comments, indentation, print_function
from mir.reader.document import Document
from mir.reader.file import FileContext, FileReader
from mir.reader.source import KEEP_BYTES, encoding_of, open_source, read_lines
from mir.rewriting import Replacements
from mir.spelling.words import GENERIC_OPCODES
from mir.syntax import quote_name, unquote_name, without_comment
from mir.target import TargetArguments, choose_target, triple_in
from mir.typecheck import type_fault

__all__ = [
    "AXES",
    "COMMUTATIVE",
    "COMPARE_CODES",
    "CONVERGENT",
    "FLAGS",
    "FLOAT_SLOTS",
    "FORMATS",
    "GENERIC",
    "GENERIC_OPCODES",
    "IDLE_SWITCHES",
    "KEEP_BYTES",
    "LANE_TESTS",
    "LARGEST_GROUP",
    "SEGMENT_ALIGNMENTS",
    "SEGMENT_POINTERS",
    "SIGNATURES",
    "SWITCH",
    "Document",
    "Edit",
    "FileContext",
    "FileReader",
    "Form",
    "Passed",
    "Promise",
    "Replacements",
    "Signature",
    "TargetArguments",
    "calls",
    "choose_target",
    "declared_fields",
    "declared_parameters",
    "declared_results",
    "drop_comments",
    "encoding_of",
    "expand",
    "fields_from",
    "group_count",
    "group_size",
    "indentation",
    "is_barrier",
    "is_return",
    "is_terminator",
    "listed",
    "nearest",
    "open_source",
    "print_function",
    "printable",
    "ptx_bounds",
    "quote_name",
    "read_float",
    "read_lines",
    "register_slots",
    "revision",
    "rewriting",
    "runs_in_every_lane",
    "segment_in",
    "spell_float",
    "ssa_graph",
    "suggestion",
    "triple_in",
    "type_fault",
    "unquote_name",
    "wakes_lanes",
    "without_comment",
]
