"""A program written against the release keeps working: only additions pass."""

import inspect
import tomllib
from pathlib import Path

import pytest
import yaml

from tests.interface import describe
from tests.support import ROOT

RELEASED = yaml.safe_load(Path(__file__).with_name("released.yaml").read_text())
_GATHERS = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def _parsed(text):
    return inspect.signature(eval(f"lambda {text[1:-1]}: None")).parameters


def takes_every_old_call(old_text, new_text):
    old, new = _parsed(old_text), _parsed(new_text)
    for position, (name, was) in enumerate(old.items()):
        now = new.get(name)
        if now is None or now.kind not in (was.kind, now.POSITIONAL_OR_KEYWORD):
            return False
        is_positional = was.kind not in (was.KEYWORD_ONLY, was.VAR_KEYWORD)
        if is_positional and list(new).index(name) != position:
            return False
        if was.default is not was.empty and now.default != was.default:
            return False
    added = [each for name, each in new.items() if name not in old]
    return all(each.default is not each.empty or each.kind in _GATHERS for each in added)


def keeps_name(old, new):
    if old.startswith("(") and new.startswith("("):
        return takes_every_old_call(old, new)
    return old == new or (old == "class" and new.startswith("("))


def keeps_flag(old, new):
    takes_as_much = all({*old.get(key, ())} <= {*new.get(key, ())} for key in ("counts", "choices"))
    return takes_as_much and ("default" not in old or old["default"] == new.get("default"))


def keeps_field(old, new):
    return {*old} <= {*new}


def breaks(released, current, keeps):
    return [
        f"{name}: was {old}, is {current.get(name, 'gone')}"
        for name, old in released.items()
        if name not in current or not keeps(old, current[name])
    ]


@pytest.mark.parametrize(
    ("part", "current", "keeps"),
    [
        ("python", describe.python_names, keeps_name),
        ("flags", describe.command_line, keeps_flag),
        ("json", describe.json_fields, keeps_field),
    ],
    ids=["python", "flags", "json"],
)
def test_all_that_was_released_is_still_there(part, current, keeps):
    assert "\n".join(breaks(RELEASED[part], current(), keeps)) == ""


def test_the_script_is_the_released_one():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["scripts"]["gisel"] == "gisel.cli:main"


@pytest.mark.parametrize(
    ("new", "is_kept"),
    [
        ("(a, b=1, *, c=None)", True),
        ("(a, b=1, d=2, *, e=3, c=None)", True),
        ("(a=0, b=1, c=None)", True),
        ("(a, b=1)", False),
        ("(x, b=1, *, c=None)", False),
        ("(a, d=2, b=1, *, c=None)", False),
        ("(a, b=2, *, c=None)", False),
        ("(a, b, *, c=None)", False),
        ("(a, *, b=1, c=None)", False),
        ("(a, /, b=1, *, c=None)", False),
        ("(a, b=1, *, c=None, d)", False),
        ("attribute", False),
    ],
)
def test_an_addition_passes_and_any_other_change_fails(new, is_kept):
    assert (breaks({"f": "(a, b=1, *, c=None)"}, {"f": new}, keeps_name) == []) == is_kept
