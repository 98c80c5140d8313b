import os
from pathlib import Path

import pytest

import harness


def pytest_addoption(parser):
    parser.addoption("--collect", required=True, help="the collect binary to test")
    parser.addoption("--workloads", required=True, help="the directory of collect-stress")


@pytest.fixture(scope="session")
def programs(request):
    return harness.Programs(
        Path(request.config.getoption("--collect")).resolve(),
        Path(request.config.getoption("--workloads")).resolve(),
    )


@pytest.fixture
def lab(programs):
    """An empty working directory, with the means to start things that end with the test."""
    if os.geteuid() != 0:
        pytest.skip("these tests use tracepoints and namespaces, which need root")
    with harness.Lab(programs) as made:
        yield made


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI: {report.longrepr}"
