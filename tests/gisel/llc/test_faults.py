"""Each fault on the manual's page is found again, just as it is shown there."""

import json
import re
from typing import NamedTuple

import pytest

from gisel.llc.judging import Judge
from gisel.llc.listing import Code, Listing
from gisel.llc.lit import run_lines
from gisel.llc.program import Llc
from gisel.llc.results import results_of
from tests import final_code
from tests.support import ROOT, gisel

PAGE = (ROOT / "docs/llc-faults.md").read_text(encoding="utf-8")


class Fault(NamedTuple):
    section: str
    number: int
    text: str

    @property
    def run(self):
        return run_lines(self.text, "fault.mir")[0].run

    @property
    def given(self):
        line = re.search(r"# Given: (.*)", self.text)[1]
        return {name: int(value, 16) for name, value in re.findall(r"(\S+)=(\S+)", line)}


def _faults():
    for section in re.split(r"(?m)^## ", PAGE)[1:]:
        for entry in re.split(r"(?m)^### ", section)[1:]:
            for text in re.findall(r"(?s)```mir\n(.*?)```", entry):
                yield Fault(section.partition("\n")[0], int(entry.partition(".")[0]), text)


FAULTS = list(_faults())
ON_PROCESSORS = [each for each in FAULTS if each.section.startswith("Wrong values on AArch64")]


def each_of(faults):
    return pytest.mark.parametrize("fault", faults, ids=lambda fault: str(fault.number))


def test_the_page_counts_what_it_shows():
    numbers = sorted({each.number for each in FAULTS})
    assert numbers == list(range(1, int(re.search(r"These are (\d+) faults", PAGE)[1]) + 1))
    for section, count in re.findall(r"(?m)^\| \[(.*)\]\(#.*\) \| (\d+) \|", PAGE):
        assert len({each.number for each in FAULTS if each.section == section}) == int(count)


@pytest.mark.needs("llc-22")
@each_of(FAULTS)
def test_the_witness_gives_both_results(fault):
    listing = Listing.read(fault.text, "fault.mir", fault.run)
    result = results_of(Llc.find(), fault.run, listing, ["f"])["f"]
    after = result.parse() if isinstance(result, Code) else result
    found = Judge(runs=40, timeout=0).verdict(listing["f"].parse(), after, [fault.given])
    assert found.counterexample.inputs == fault.given
    shown, elided, _ = re.search(r"# Wrong (.*)", fault.text)[1].partition("...")
    said = f"({found.kind}): {found.counterexample.cause}"
    assert (said[: len(shown)] if elided else said) == shown


@pytest.mark.needs("llc-22")
def test_validate_finds_each_without_being_given_its_witness(tmp_path):
    for index, fault in enumerate(FAULTS):
        (tmp_path / f"{index}-{fault.number}.mir").write_text(fault.text)
    lines = gisel("validate", *tmp_path.iterdir(), "--format=json", "--timeout=2").out.splitlines()
    records = list(map(json.loads, lines))
    assert len(records) == len(FAULTS)
    assert [each for each in records if each["verdict"] != "wrong"] == []


@pytest.mark.needs(*final_code.PROGRAMS)
@each_of(ON_PROCESSORS)
def test_the_final_code_gives_the_wrong_value(fault, tmp_path):
    register, wrong = re.search(r"# Wrong \(value\): (\S+) is (\w+),", fault.text).groups()
    result = final_code.final_result(fault.text, fault.run, fault.given, register, tmp_path)
    assert result == int(wrong, 16)
