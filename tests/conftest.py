"""Skips tests whose programs or data are absent; with GISEL_NO_SKIPS set, a skip fails."""

import os
import shutil

import pytest

from tests.support import SHARED


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for program in marker.args:
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")
    if item.get_closest_marker("shared") and not SHARED.is_dir():
        pytest.skip("the test data in ../shared is absent")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _fail_if_skipped(report):
    if report.skipped and os.environ.get("GISEL_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped where nothing may be: {report.longrepr}"
    return report
