"""What a recording of waits costs a real PostgreSQL server."""

import contextlib
import re
import shutil
import signal
import struct
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from measure import COLLECT, DATA, Settings, finish, output, start
from results import Spread, at_most, repeat

NOBODY = 65534
SECONDS = 4
RATE, BEYOND = "Transactions a second", "Written beyond the CPU samples, MiB/s"
OFF_CPU = "--off-cpu --call-graph dwarf"


def postgres_program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = str(installed[-1]) if installed else shutil.which(name)
    assert found, f"{name} is missing: install postgresql"
    return found


def run_as_nobody(name: str, *words: str) -> str:
    return subprocess.run([postgres_program(name), *words], user=NOBODY, check=True, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout


@contextlib.contextmanager
def server() -> Iterator[Path]:
    """A new cluster with pgbench's tables. It listens only on a socket in its own directory."""
    home = Path("postgres").resolve()
    home.mkdir()
    shutil.chown(home, NOBODY)
    run_as_nobody("initdb", "--no-sync", "-D", str(home))
    run_as_nobody("pg_ctl", "start", "-D", str(home), "-l", str(home / "log"),
                  "-o", f"-k {home} -c listen_addresses=''")
    try:
        run_as_nobody("pgbench", "-h", str(home), "-i", "-s", "10", "postgres")
        yield home
    finally:
        run_as_nobody("pg_ctl", "stop", "-D", str(home), "-m", "immediate")
        shutil.rmtree(home)


def server_processes(home: Path) -> str:
    """Waits until the backends of the last run's clients have left."""
    first = (home / "postmaster.pid").read_text().split()[0]
    while True:
        children = Path(f"/proc/{first}/task/{first}/children").read_text().split()
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            titles = [Path(f"/proc/{child}/cmdline").read_text() for child in children]
            if all(title and not re.search(r"\[local]|autovacuum worker", title)
                   for title in titles):
                return ",".join([first, *children])
        time.sleep(0.01)


def bytes_beyond_first_event(path: Path) -> int:
    """The file's size without the samples of its first event."""
    sample_type = 9
    data = path.read_bytes()
    attr_bytes, attrs, _, at, size = struct.unpack_from("<5Q", data, 16)
    ids_at, ids_bytes = struct.unpack_from("<2Q", data, attrs + attr_bytes - 16)
    ids = set(struct.unpack_from(f"<{ids_bytes // 8}Q", data, ids_at))
    beyond, end = len(data), at + size
    while at < end:
        kind, _, length, identifier = struct.unpack_from("<IHHQ", data, at)
        if kind == sample_type and identifier in ids:
            beyond -= length
        at += length
    return beyond


def run_once(home: Path, load: Sequence[str], flags: str) -> dict[str, float]:
    destination = output()
    recorder = None
    if flags:
        recorder = start([*COLLECT, *destination, *flags.split(), "-p", server_processes(home)])
        while not DATA.exists():
            assert recorder.poll() is None, f"{recorder.args!r} has ended"
            time.sleep(0.01)
    report = run_as_nobody("pgbench", "-h", str(home), "-n", "-c", "8", "-j", "2",
                           "-T", str(SECONDS), *load, "postgres")
    written = 0
    if recorder:
        recorder.send_signal(signal.SIGINT)
        finish(recorder)
        written = bytes_beyond_first_event(DATA)
    rate = re.search(r"tps = ([\d.]+)", report)
    assert rate, report
    return {RATE: float(rate[1]), BEYOND: written / 2**20 / SECONDS}


def pgbench(settings: Settings) -> None:
    Path("one-row.sql").write_text("UPDATE pgbench_branches SET bbalance = bbalance + 1 "
                                   "WHERE bid = 1;\n")
    loads: dict[str, list[str]] = {"TPC-B": [], "one row": ["-f", "one-row.sql"]}
    cases = {"not recorded": "", "--call-graph dwarf -F 500": "--call-graph dwarf -F 500",
             OFF_CPU: OFF_CPU}
    with server() as home:
        for name, load in loads.items():
            run_once(home, load, "")
            table = repeat(f"pgbench, {name}, 8 clients", 3 * settings.runs, cases,
                           lambda flags: run_once(home, load, flags))
            # Each run is compared with the unrecorded one of its own turn, since disks drift.
            pairs = zip(*(table.rows[case][RATE].values for case in (OFF_CPU, "not recorded")))
            at_most("Throughput lost, %",
                    Spread([100 * (1 - ours / alone) for ours, alone in pairs]).median, 5)
            at_most(BEYOND, table.median(OFF_CPU, BEYOND), 10)
