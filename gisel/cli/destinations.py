"""Where each input's output goes. All is settled before anything is written."""

from __future__ import annotations

import os
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from mir import Location, MirError


class Route(NamedTuple):
    source: str
    destination: str | None  # None is standard output


def routes(files: Sequence[str], output: str | None, directory: str | None) -> list[Route]:
    """Makes the directory, unless an output in it would overwrite an input or another output."""
    if directory is None:
        if len(files) > 1:
            raise MirError(f"{len(files)} files make {len(files)} outputs: give --out-dir DIR")
        return [Route(files[0], output)]
    if "-" in files:
        raise MirError("standard input has no name to take in --out-dir: use -o")
    inputs = {_identity(file): file for file in files}
    planned: dict[Hashable, Route] = {}
    for file in files:
        destination = os.path.join(directory, os.path.basename(os.path.abspath(file)))
        place = _identity(destination)
        if place in inputs and os.path.exists(inputs[place]):
            cause = f"its output would overwrite the input {inputs[place]}: give another --out-dir"
            raise MirError(cause, Location(file))
        first = planned.setdefault(place, Route(file, destination)).source
        if _identity(first) != _identity(file):  # a file that is named twice is done once
            cause = f"this and {first} would both be written to {destination}"
            raise MirError(cause, Location(file))
    make_directory(directory)
    return list(planned.values())


def make_directory(path: str) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise MirError(f"cannot make this directory: {error.strerror}", Location(path)) from None


def refuse_overwriting(file: str, output: str | None) -> None:
    """For a command whose output cannot take the place of its input."""
    is_file = file != "-" and output not in (None, "-") and os.path.isfile(file)
    if is_file and _identity(file) == _identity(str(output)):
        raise MirError("the output would overwrite this input", Location(file))


def _identity(path: str) -> Hashable:
    """The same for all the names of a file, whether it exists yet or not."""
    resolved = os.path.realpath(path)  # also through `missing/..`, which makedirs will complete
    try:
        status = os.stat(resolved)
    except OSError:
        return os.path.normcase(resolved)
    return status.st_dev, status.st_ino
