import os
import signal
from pathlib import Path

import pytest

import harness

pytest.register_assert_rewrite("promises", "trial")


def pytest_addoption(parser):
    parser.addoption("--collect", required=True, help="the collect binary to test")
    parser.addoption("--workloads", required=True, help="the directory of collect-stress")


def pytest_configure():
    # After `&` or nohup these are ignored, and would be in all that the tests start. A handler is
    # not passed on.
    for number in (signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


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


def is_expected(skip):
    """A CI that must lack something lists the reasons that it accepts, one on each line."""
    reasons = os.environ.get("COLLECT_TEST_EXPECTED_SKIPS", "").splitlines()
    return any(reason in skip for reason in reasons if reason.strip())


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") and not is_expected(str(report.longrepr)):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI: {report.longrepr}"
