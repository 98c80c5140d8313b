"""Real servers, each with a folder and a socket of its own."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import NOBODY, wait_for

POSTGRES = Path("/usr/lib/postgresql")


def program(name):
    """Debian keeps PostgreSQL's own programs off the PATH."""
    found = shutil.which(name) or max(POSTGRES.glob(f"*/bin/{name}"), default=None)
    if not found:
        pytest.skip(f"{name} is not installed; run tools/scripts/setup test")
    return found


class Postgres:
    """Has a table `counter` with one row. It will not run as root."""

    def __init__(self, lab):
        lab.dir.chmod(0o777)
        as_nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        lab.run(program("initdb"), "--no-sync", "-Atrust", "-U", "postgres", "data", **as_nobody)
        self.server = lab.spawn(program("postgres"), "-D", "data", "-k", lab.dir, "-h", "",
                                stderr=subprocess.DEVNULL, **as_nobody)
        self.address = ["-h", lab.dir, "-U", "postgres"]
        table = "create table counter (n int); insert into counter values (0)"
        wait_for(lambda: subprocess.run([program("psql"), *self.address, "-Xc", table],
                                        capture_output=True).returncode == 0, "PostgreSQL")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # Its children lead sessions of their own, and it has shared memory to remove.
        self.server.send_signal(signal.SIGQUIT)
        self.server.wait()


def start_redis(lab, *options):
    server = lab.spawn(program("redis-server"), "--port", 0,
                       "--unixsocket", "redis.socket", "--save", "", *options,
                       stdout=subprocess.DEVNULL)
    wait_for((lab.dir / "redis.socket").exists, "redis")
    return server
