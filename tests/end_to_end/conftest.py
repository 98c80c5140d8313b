from pathlib import Path

import pytest


@pytest.fixture
def user(lab):
    """The lab, for an ordinary user on a machine with the usual paranoid level."""
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() != "2":
        pytest.skip("needs kernel.perf_event_paranoid = 2")
    lab.drop_root()
    return lab
