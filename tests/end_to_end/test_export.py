"""collect export's options and files, and its CSV, read by Python and by DuckDB."""

import csv
import datetime
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import viewers
from harness import EVENT
from made_up_recording import MadeUpRecording

pytestmark = pytest.mark.one_thread

MANUAL = Path(__file__).resolve().parents[2] / "docs/export.md"
RECORDINGS = os.environ.get("COLLECT_TEST_RECORDINGS")


def table(lab, *words):
    text, _ = lab.run(lab.collect, "export", "--to", "csv", "-o", "-", *(words or ["perf.data"]))
    return list(csv.DictReader(text.splitlines(), strict=True))


def test_outside_text_stays_text(lab):
    names = {"=1+1": "'=1+1", " @a": "' @a", "+1": "'+1", "-1": "'-1", "'": "''", 'a,"b"': 'a,"b"',
             "\t=a\r\n": r"\x09=a\x0d\x0a", "é": "é"}
    lab.record("-e", f"{EVENT},task:task_rename", sys.executable, "-c", f"""import os
for name in {list(names)!r}:
    with open('/proc/self/comm', 'w', encoding='utf-8', newline='') as file: file.write(name)
    os.getppid()""")
    rows = table(lab)
    assert [row["comm"] for row in rows if row["event"] == EVENT] == list(names.values())
    renames = [row for row in rows if row["newcomm"]][-len(names):]
    assert [row["newcomm"] for row in renames] == list(names.values())
    assert all(None not in row and None not in row.values() for row in rows)


def test_rows_are_perfs_samples_with_the_wall_clock(lab):
    began = time.time()
    lab.record("-g", "-e", "sched:sched_process_fork,cpu-clock", lab.stress, "forks", "-t", 20,
               "-n", 100_000)
    ended, rows = time.time(), table(lab)
    assert sorted(f"{row['tid']} {int(row['time_ns']) // 10**9}.{int(row['time_ns']) % 10**9:09}:"
                  for row in rows) == sorted(
        " ".join(line.split()) for line in viewers.script(lab.data, "tid,time", "-G"))
    assert all(began < datetime.datetime.fromisoformat(row["wall_time"]).timestamp() < ended
               for row in rows)
    forks = table(lab, "perf.data", "-e", "sched:*")
    assert len({row["child_pid"] for row in forks}) == len(forks) == 20
    assert all(row["parent_pid"] == row["tid"] and " < " in row["stack"] for row in forks)


def test_the_manuals_duckdb_recipes(lab):
    if not shutil.which("duckdb"):
        pytest.skip("needs duckdb, which tools/scripts/setup takes from conda-forge")
    lab.record("-e", "raw_syscalls:sys_enter,raw_syscalls:sys_exit,kmem:kmalloc", lab.stress,
               "syscalls", "-n", 3000)
    lab.run(lab.collect, "export", "perf.data", "-o", "calls.csv")
    (lab.dir / "report.json").write_text(lab.run(lab.collect, "report", "--json", "perf.data")[0])
    recipes = re.search(r"(?s)```sql\n(.*?);\n```", MANUAL.read_text())[1]
    load, calls, functions = recipes.split(";\n")

    def ask(sql):
        return json.loads(lab.run("duckdb", "-json", "-c", f"{load}; {sql}")[0])

    assert ask(calls)[0]["calls"] == 3000
    assert ask(functions)[0]["self_samples"] > 1000
    types = {row["column_name"]: row["column_type"] for row in ask("from (describe samples)")}
    assert [types[name] for name in ("time_ns", "wall_time", "comm", "ret", "ip")] == [
        "BIGINT", "TIMESTAMP WITH TIME ZONE", "VARCHAR", "BIGINT", "UBIGINT"]
    assert ask("select min(call_site::ubigint)::text as n from samples") == [
        {"n": str(min(int(row["call_site"]) for row in table(lab) if row["call_site"]))}]
    assert ask("select max(len(args::ubigint[])) as n from samples") == [{"n": 6}]


@pytest.mark.parametrize("words, cause", [
    ([], "needs a format"),
    (["--to", "json"], "unknown format 'json'"),
    (["--to", "csv", "--label", "a=b"], "only pprof has labels"),
    (["--to", "pprof", "--label", "a"], "'a' is not a label"),
    (["--to", "pprof", "--omit-labels", "host"], "unknown label 'host'"),
    (["--to", "csv", "-e", "cycles"], "no event 'cycles'"),
    (["--to", "csv", "-o", "perf.data"], "would destroy a recording"),
    (["--to", "csv", "perf.data"], "needs a name"),
    (["-o", "a.csv", "--time", "12:00,"], "does not note the wall clock"),
])
def test_bad_usage_writes_nothing(lab, words, cause):
    made = MadeUpRecording()
    made.sample(0)
    made.save(lab)
    assert cause in lab.run(lab.collect, "export", "perf.data", *words, status=2)[1]
    assert os.listdir(lab.dir) == ["perf.data"] and lab.data.read_bytes() == made.data


def test_damage_leaves_an_earlier_export_alone(lab):
    made = MadeUpRecording()
    made.sample(0)
    made.data += b"\x09\0\0\0\0\0\x04\0" * 8
    made.save(lab)
    (lab.dir / "a.pftrace").write_text("earlier")
    lab.run(lab.collect, "export", "perf.data", "-o", "a.pftrace", status=125)
    assert (lab.dir / "a.pftrace").read_text() == "earlier"


def test_a_reader_may_leave(lab):
    lab.record("-e", EVENT, lab.stress, "syscalls", "-n", 50_000)
    export = lab.spawn(lab.collect, "export", "--to", "csv", "-o", "-", "perf.data",
                       stderr=subprocess.PIPE)
    assert export.stdout.readline().startswith(b"time_ns,")
    export.stdout.close()
    assert export.wait() in (0, -signal.SIGPIPE) and export.stderr.read() == b""


def test_other_peoples_recordings_have_a_row_for_each_sample(lab):
    paths = sorted(Path(RECORDINGS).glob("*.data")) if RECORDINGS else []
    if not paths:
        pytest.skip("COLLECT_TEST_RECORDINGS names no folder of other people's recordings")
    for path in paths:
        lines, _ = lab.run(lab.collect, "script", "-f", "-G", "-F", "tid", path)
        assert len(table(lab, "-f", path)) == len(lines.splitlines()), path
