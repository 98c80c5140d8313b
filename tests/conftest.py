import contextlib
import os
import signal
import tempfile
import zlib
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


def pytest_collection_modifyitems(config, items):
    """COLLECT_TEST_ONE_IN=N keeps about one end-to-end test in N, and always the same ones."""
    one_in = int(os.environ.get("COLLECT_TEST_ONE_IN", 1))
    left_out = [each for each in items if each.path.parent.name == "end_to_end"
                and zlib.crc32(each.name.encode()) % one_in]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [each for each in items if each not in left_out]


@pytest.fixture(scope="session")
def programs(request):
    return harness.Programs(
        Path(request.config.getoption("--collect")).resolve(),
        Path(request.config.getoption("--workloads")).resolve(),
    )


@pytest.fixture(scope="session", autouse=True)
def session_home():
    """Keeps the tests out of the real build-id cache, and away from any debuginfod server."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as home:
        for name, folder in (("XDG_CACHE_HOME", ".cache"), ("RUSTUP_HOME", ".rustup")):
            patch.setenv(name, os.environ.get(name, str(Path.home() / folder)))
        patch.setenv("HOME", home)
        for name in ("DEBUGINFOD_URLS", "COLLECT_CACHE_SIZE"):
            patch.delenv(name, raising=False)
        yield Path(home)


@pytest.fixture
def lab(programs, session_home, monkeypatch):
    """An empty working directory, with the means to start things that end with the test."""
    if os.geteuid() != 0:
        pytest.skip("these tests use tracepoints and namespaces, which need root")
    with harness.Lab(programs) as made:
        # Each test has its own cache, but for the kernel's symbols, which are slow to read.
        kernel = session_home / ".debug/[kernel.kallsyms]"
        kernel.mkdir(parents=True, exist_ok=True)
        made.cache.mkdir()
        (made.cache / kernel.name).symlink_to(kernel)
        monkeypatch.setenv("HOME", str(made.home))
        yield made


def stop_with_descendants(pid):
    """Returns the processes that it stopped. A parent goes first, so that no child is missed."""
    try:
        os.kill(pid, signal.SIGSTOP)
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except (ProcessLookupError, FileNotFoundError):
        lists = []
    return [pid, *(each for child in " ".join(lists).split()
                   for each in stop_with_descendants(int(child)))]


@pytest.fixture
def idle_cpus():
    """Holds up the job that CI runs beside the tests, which would be a true cause of waits."""
    beside = os.environ.get("COLLECT_TEST_JOB_BESIDE")
    stopped = stop_with_descendants(int(beside)) if beside else []
    yield
    for pid in stopped:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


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
