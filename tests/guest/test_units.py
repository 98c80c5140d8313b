"""The Debian package's systemd units, run by systemd."""

import json
import re
import shutil
import subprocess

import pytest

import guests
import pprof
from harness import FULL

TOOLS = ("/lib/systemd/systemd", "systemctl", "bash", "curl", "env", "flock", "numfmt", "sed")


@pytest.fixture(scope="module")
def out(programs, tmp_path_factory):
    if not FULL:
        pytest.skip("needs COLLECT_TEST_FULL=1")
    work = tmp_path_factory.mktemp("units")
    subprocess.run(["cpack", "-B", work], cwd=programs.collect.parents[1], check=True)
    subprocess.run(["dpkg-deb", "--extract", *work.glob("*.deb"), work / "files"], check=True)
    shutil.copy(guests.HERE / "systemd_init", work / "files/init")
    (work / "out").mkdir()
    return guests.boot(programs, work / "out", "units.sh", tools=TOOLS, files=work / "files")


def test_the_profiler_does_not_start_without_a_server(out):
    assert (out / "status-without-server").read_text() == "1\n"
    assert "set PYROSCOPE_URL" in (out / "collect-profiler.txt").read_text()


def test_the_profiler_sends_what_it_kept_and_its_last_profile(out):
    queries = [path.read_text() for path in out.glob("received/*.query")]
    assert len(set(queries)) == len(queries) >= 2
    for query in queries:
        assert re.fullmatch(r"name=collect%7Bhost%3Dguest%7D&from=\d+&until=\d+&format=pprof\n",
                            query)
    hot = [pprof.top(path, "-tagfocus=service=shop")["stress_hot_function"][1]
           for path in out.glob("received/*.pb.gz") if "shop" in pprof.labels(path)["service"]]
    assert len(hot) >= 2 and sum(hot) > 2e9
    assert (out / "spool").read_text() == ""
    assert (out / "profiler-result").read_text() == "success\n"


def test_the_flight_recorder_dumps_on_request_and_at_its_stop(out):
    assert re.fullmatch(r"700 /var/lib/collect\n600 \S+/perf.data\n600 \S+/perf.data.\d{16}\n",
                        (out / "dumps").read_text())
    rows = json.loads((out / "dumps.json").read_text())["rows"]
    assert [row["total_samples"] for row in rows if row["sym"] == "stress_hot_function"][0] > 200
    assert (out / "recorder-result").read_text() == "success\n"
