"""`gisel explain`: shows why a value has its facts, and where a signaling NaN may come from."""

from __future__ import annotations

import argparse
import functools
import os
from collections.abc import Callable, Iterable, Iterator

import analysis
import mir
from analysis import Facts
from gisel import plugins
from gisel.cli import options
from gisel.cli.batch import open_functions
from gisel.cli.output import report
from gisel.cli.remarks import remarks_on
from gisel.cli.views import origins
from gisel.cli.views.derivations import Row, Tree
from gisel.cli.views.float_uses import float_registers, may_be_float, may_rest_on
from gisel.cli.views.wording import source_text, wants_colour
from mir import DOUBLE, FLOAT, DenormalMode, Function, MirError, Module
from mir.internal import printable

EXAMPLES = """
gisel explain kernel.mir %5
gisel explain kernel.mir %best --function reduce --depth 6
"""

_Loader = Callable[[], Module]

_PATH_ENDS = 4  # instructions shown at each end of a long path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="MIR, or - for standard input")
    parser.add_argument("register", metavar="REG", type=options.register, help="such as %%5")
    parser.add_argument(
        "--depth", type=options.positive, default=3, metavar="N", help="levels shown (default: 3)"
    )
    parser.add_argument(
        "--thorough", action="store_true", help="look for an input as long as audit does"
    )
    parser.add_argument(
        "--as-float",
        action="store_true",
        help="read REG as a float, though it is used as an integer",
    )


def run(arguments: argparse.Namespace) -> int:
    file = arguments.file
    if arguments.function is not None and file != "-" and os.path.isfile(file):
        # The other functions are parsed only if a witness must call them.
        load_module = functools.partial(mir.load, file, **options.target_arguments(arguments))
        with open_functions(arguments, file) as functions:
            list(functions.map(functools.partial(_explain, arguments, load_module)))
        return 0
    module = options.load_module(arguments, file)
    function = options.choose_function(arguments, module)
    for remark in remarks_on(function):
        report(*remark)
    _explain(arguments, lambda: module, function)
    return 0


def _explain(arguments: argparse.Namespace, load_module: _Loader, function: Function) -> None:
    register = arguments.register
    facts = analysis.analyze(function, **options.assumptions(arguments))
    fact, used_as_floats = facts.fact(register), float_registers(function)
    is_float = arguments.as_float or may_be_float(function, register, used_as_floats)
    floats = float_registers(function, register) if is_float else used_as_floats
    tree = Tree(facts, floats, floats if arguments.as_float else used_as_floats, wants_colour())
    print(f"{printable(register)} in {printable(function.name)}:", tree.describe(register, fact))
    _print_rows(tree.rows(register, arguments.depth))
    if guards := list(tree.guard_rows()):
        print("Guarded by:")
        _print_rows(guards)
    print("Assumed:")
    with_floats = is_float or may_rest_on(function, register, floats)
    for assumption in _assumptions(facts, tree.flags, with_floats=with_floats):
        print(f"  {printable(assumption)}")
    if is_float and fact.format and not fact.never_snan:
        print()
        _explain_snan(facts, register, floats, load_module, is_thorough=arguments.thorough)


def _print_rows(rows: Iterable[Row]) -> None:
    table = [(f"line {each.line}" if each else "", code, note) for each, code, note in rows]
    places, codes = (max(len(row[column]) for row in table) for column in (0, 1))
    print()
    for place, code, note in table:
        print(f"  {place:{places}}  {code:{codes}}{'  ; ' if note else ''}{note}".rstrip())
    print()


def _assumptions(facts: Facts, flags: set[str], *, with_floats: bool) -> Iterator[str]:
    target = facts.function.target
    yield f"target: {f'{target.triple} {target.cpu}'.strip() or 'none given'}"
    if with_floats:
        yield from _float_assumptions(facts)
    if flags:
        yield f"flags that the program must honour: {' '.join(sorted(flags))}"
    if names := plugins.loaded_names():
        yield f"plugins: {', '.join(names)}"


def _float_assumptions(facts: Facts) -> Iterator[str]:
    env = facts.env
    if facts.function.target.arch == "amdgcn":
        yield f"mode: ieee={env.mode.ieee:d}, dx10-clamp={env.mode.dx10_clamp:d}"
    floats, others = _flushing(env.denormals(FLOAT)), _flushing(env.denormals(DOUBLE))
    yield f"denormals: float {floats}; others {others}"
    arithmetic = "quiets an sNaN" if env.arithmetic_quiets else "may hand an sNaN on"
    yield f"--nan-model {env.nan_model}: arithmetic {arithmetic}"
    yield f"--minnum {env.minnum}: minnum(sNaN, x) is x{' or a qNaN' * (env.minnum == 'either')}"


def _flushing(mode: DenormalMode) -> str:
    inputs, outputs = ("|".join(way.value for way in ways) for ways in (mode.inputs, mode.outputs))
    return f"in {inputs}, out {outputs}" if mode.may_flush else "kept"


def _explain_snan(
    facts: Facts, register: str, floats: set[str], load_module: _Loader, *, is_thorough: bool
) -> None:
    seen, evidence = _evidence(facts, register, load_module, is_thorough=is_thorough)
    path = origins.path_to_source(facts, register, floats, seen)
    print(printable(f"An sNaN can come from {origins.source_in_words(facts, path[0])}:"))
    rows = [_path_row(facts.function, step) for step in path]
    if len(rows) > 2 * _PATH_ENDS + 1:
        rows[_PATH_ENDS:-_PATH_ENDS] = [(None, f"... {len(rows) - 2 * _PATH_ENDS:,} more", "")]
    _print_rows(rows)
    print(*map(printable, evidence), sep="\n  ")


def _path_row(function: Function, register: str) -> Row:
    instruction = function.definition(register)
    return instruction, source_text(instruction, 100) if instruction else register, ""


def _evidence(
    facts: Facts, register: str, load_module: _Loader, *, is_thorough: bool
) -> tuple[set[str], list[str]]:
    """The registers that an sNaN was seen to pass through, and what to tell the user."""
    # The interpreter takes longer to load than most explanations do.
    from gisel.audit.goals import Goal
    from gisel.audit.witness import QUICK, THOROUGH, Search
    from gisel.verify.outcome import Counterexample

    goal = Goal(register)
    try:
        search = Search(facts, [goal], load_module, THOROUGH if is_thorough else QUICK)
    except MirError as error:
        return set(), [f"No input was sought, as the function cannot be run: {error.cause}"]
    if witness := search.run().get(goal):
        run = Counterexample(facts.function, facts.env, witness.inputs, (), register, "", "an sNaN")
        command = run.command(facts.function.header.file)
        heading = f"This input shows it{f', {witness.proviso}' if witness.assumes else ''}:"
        lines = [heading, f"{command} --trace" if witness.is_transient else command]
        return search.signaling_registers(witness), lines
    if goal in search.impossible:
        return set(), [
            "Yet the solver proves that no input does so: the analysis is imprecise here."
        ]
    if search.obstacle:
        return set(), [f"No input that shows it was found: {search.obstacle.cause}"]
    advice = "" if is_thorough else " --thorough looks for longer."
    return set(), [f"No input that shows it was found; there may be none.{advice}"]
