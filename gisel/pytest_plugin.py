"""Makes pytest collect each .mir file whose RUN lines run gisel, in any project.
It also loads the installed plugins, and those that the project's configuration names.

pytest loads this wherever gisel is installed, so the rest of gisel is imported only when needed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import pytest

from gisel.plugins import load_plugins

_RUNS_GISEL = re.compile(rb"\bRUN:(?:[^\r\n]*\|)?\s*(?:not\s+)*gisel\s")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("gisel_plugins", "Python files for gisel to load, as with --plugin", "paths")


def pytest_configure(config: pytest.Config) -> None:
    try:
        load_plugins(*config.getini("gisel_plugins"))
    except Exception as error:  # a MirError, which is not worth importing in every project
        raise pytest.UsageError(str(error)) from None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".mir" or file_path.parent.name == "Inputs":
        return None
    # Without its zero bytes, ASCII in UTF-16 is ASCII.
    if not _RUNS_GISEL.search(file_path.read_bytes().replace(b"\0", b"")):
        return None
    return FixtureFile.from_parent(parent, path=file_path)


class FixtureFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield FixtureItem.from_parent(self, name="check")


class FixtureItem(pytest.Item):
    def runtest(self) -> None:
        from gisel.filecheck.fixture import check_fixture
        from mir import MirError

        errors: list[MirError] = []
        try:
            errors += check_fixture(str(self.path))
        except MirError as refusal:
            errors.append(refusal)
        if errors:
            pytest.fail("\n".join(map(str, errors)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name
