import contextlib
from pathlib import Path

import pytest


@contextlib.contextmanager
def nested(*names):
    """Makes these cgroups, each inside the one before, and gives the innermost's folder."""
    mounts = [row.split() for row in Path("/proc/mounts").read_text().splitlines()]
    roots = [row[1] for row in mounts if "perf_event" in row[3]]
    roots += [row[1] for row in mounts if row[2] == "cgroup2"]
    if not roots:
        pytest.skip("no cgroup hierarchy has perf events")
    with contextlib.ExitStack() as made:
        group = Path(roots[0])
        for name in names:
            (group := group / name).mkdir()
            made.callback(group.rmdir)
        yield group
