"""Loads users' extensions. A plugin is Python that registers things as it is imported.

pytest imports this wherever gisel is installed, so the rest of gisel is imported only when needed.
"""

from __future__ import annotations

import contextlib
import importlib.util
import os
import re
import sys
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from mir import Location, MirError

_T = TypeVar("_T")

GROUP = "gisel.plugins"
_SWITCH = "GISEL_NO_INSTALLED_PLUGINS"
_FRAME = re.compile(r'^  File "(.*)", line (\d+)', re.MULTILINE)
_IN_USE, _NEAR_FRAMES = "gisel_plugin_function", 3

_files: dict[str, str] = {}  # the loaded ones, from the real path to the path as it was given
_installed: list[str] = []  # the names of the loaded ones
_homes: list[str] = []  # patterns for the paths of all plugins' code
_has_searched = False


def load_plugins(*files: str | os.PathLike[str]) -> None:
    """Loads the installed plugins, then these files, each once. A broken one is a MirError."""
    global _has_searched
    if not _has_searched and not os.environ.get(_SWITCH):
        for entry in _entry_points():
            _load_installed(entry)
        _has_searched = True
    for file in files:
        _load_file(os.fspath(file))


def loaded_files() -> dict[str, str]:
    """By real path, the path as it was given."""
    return dict(_files)


def loaded_names() -> list[str]:
    return [*_installed, *_files.values()]


def blame(error: BaseException) -> MirError | None:
    """A crash as an error at the line of the plugin that is at fault, if one is."""
    from mir import MirError

    # A MirError has a place of its own, as when a lowering refuses an instruction.
    if not _homes or isinstance(error, MirError):
        return None
    if place := _place_of(error):
        return MirError(f"this plugin failed: {_described(error)}", place)
    _note_function_in_use(error)
    if place := getattr(error, _IN_USE, None):
        return MirError(f"gisel failed as it used this function: {_described(error)}", place)
    return None


def in_worker(work: Callable[..., _T], /, *arguments: object) -> _T:
    """Calls `work`, and leaves on any error what `blame` needs: frames stay in their process."""
    try:
        return work(*arguments)
    except Exception as error:
        _note_function_in_use(error)
        raise


def _note_function_in_use(error: BaseException) -> None:
    """One with the wrong parameters or result crashes our code, whose last frames still hold it."""
    import traceback

    import attrs

    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    for frame in reversed(frames[-_NEAR_FRAMES:] if _homes else []):
        for value in frame.f_locals.values():
            fields = attrs.fields(type(value)) if attrs.has(type(value)) else ()  # as of a Rule
            for held in (value, *(getattr(value, field.name, None) for field in fields)):
                code = held.__code__ if isinstance(held, FunctionType) else None
                if code and _is_a_plugins(code.co_filename):
                    setattr(error, _IN_USE, place_in(code.co_filename, code.co_firstlineno))
                    return


def _is_a_plugins(file: str) -> bool:
    return any(re.fullmatch(home, file) for home in _homes)


def place_in(file: str, line: int, column: int | None = None) -> Location:
    """A line of Python, under the name by which the user knows its file."""
    import linecache

    from mir import Location

    text = linecache.getline(file, line).rstrip()
    column = column or len(text) - len(text.lstrip()) + 1
    return Location(_files.get(file, file), line, column, text)


def _entry_points() -> list[EntryPoint]:
    # importlib.metadata would add a tenth to a small job, and most users have no plugin.
    if not any(map(_may_have_plugins, sys.path)):
        return []
    from importlib.metadata import entry_points

    return sorted(entry_points(group=GROUP), key=lambda entry: entry.name)


def _may_have_plugins(directory: str) -> bool:
    try:
        names = os.listdir(directory or ".")
    except OSError:
        return os.path.isfile(directory)  # an archive
    for name in names:
        if name.lower().endswith(("dist-info", "egg-info")):
            path = os.path.join(directory, name, "entry_points.txt")
            with contextlib.suppress(OSError), open(path, "rb") as stream:
                if GROUP.encode() in stream.read():
                    return True
    return False


def _load_installed(entry: EntryPoint) -> None:
    if (name := f"{entry.name} ({entry.value})") in _installed:
        return
    owner = f" of {entry.dist.name}" if entry.dist else ""
    advice = f"; {_SWITCH}=1 leaves it out"
    with _loading(f"the installed plugin '{entry.name}'{owner}", None, advice):
        if (spec := importlib.util.find_spec(entry.module)) and spec.origin:
            package = os.path.dirname(spec.origin) + os.sep
            is_alone = not spec.parent
            _homes.append(re.escape(spec.origin) if is_alone else re.escape(package) + ".*")
        found = entry.load()
        if entry.attr:
            found()
    _installed.append(name)


def _load_file(file: str) -> None:
    from mir import Location, MirError

    path = os.path.realpath(file)
    if path in _files:
        return
    try:
        with open(path, "rb") as stream:
            source = stream.read()
    except OSError as error:
        raise MirError(f"cannot read this plugin: {error.strerror}", Location(file)) from None
    folder = os.path.dirname(path)
    _homes.append(re.escape(os.path.join(folder, "")) + r"[^/\\]*")
    if folder not in sys.path:
        sys.path.append(folder)  # it can import its neighbours, which can hide no other module
    name = _module_name(path)
    _files[path] = file
    if name in sys.modules:  # a conftest or another plugin has imported it
        return
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = path
    try:
        with _loading("this plugin", Location(file)):
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except MirError:
        del _files[path], sys.modules[name]
        raise


def _module_name(path: str) -> str:
    """The one that `import` finds the file by, so that it never runs twice; or else a new one."""
    stem = os.path.splitext(os.path.basename(path))[0]
    if stem in sys.modules:
        origin = getattr(sys.modules[stem], "__file__", None)
    else:
        importlib.invalidate_caches()
        spec = importlib.util.find_spec(stem) if stem.isidentifier() else None
        origin = spec and spec.origin
    return stem if origin and os.path.realpath(origin) == path else f"_gisel_plugin_{len(_files)}"


@contextlib.contextmanager
def _loading(title: str, start: Location | None, advice: str = "") -> Iterator[None]:
    from mir import MirError

    try:
        with contextlib.redirect_stdout(sys.stderr):  # what it prints is no part of our output
            yield
    except (Exception, SystemExit) as error:
        cause = f"{title} cannot be loaded: {_described(error)}{advice}"
        raise MirError(cause, _place_of(error) or start) from error


def _place_of(error: BaseException) -> Location | None:
    import traceback

    if isinstance(error, SyntaxError) and error.lineno and os.path.isfile(error.filename or ""):
        return place_in(str(error.filename), error.lineno, error.offset)
    # A worker's frames reach us only as text, in the cause.
    ours = "".join(traceback.format_tb(error.__traceback__))
    theirs = getattr(error.__cause__, "tb", "")
    for file, line in reversed(_FRAME.findall(f"{ours}\n{theirs}")):
        if _is_a_plugins(file):
            return place_in(file, int(line))
    return None


def _described(error: BaseException) -> str:
    from mir import MirError

    if isinstance(error, MirError):
        return error.cause
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    words = [
        ": ".join(filter(None, (type(error).__name__, text))),
        *getattr(error, "__notes__", ()),
    ]
    return ", ".join(words)
