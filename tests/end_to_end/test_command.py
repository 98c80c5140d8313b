"""The command line, exit statuses, and what becomes of files that were there."""

import json
import os
import re

import pytest

import viewers
from harness import EVENT, NOBODY


@pytest.mark.parametrize("words, status", [
    (["true"], 0), (["sh", "-c", "exit 42"], 42), (["sh", "-c", "kill -9 $$"], 137),
    (["-a", "-e", "dummy", "--", "sh", "-c", "exit 3"], 3),
])
def test_the_commands_status_is_passed_on(lab, words, status):
    assert lab.record(*words, status=status)["exit_status"] == status


@pytest.mark.parametrize("words, status, message", [
    ("no-such-command", 127, "cannot run 'no-such-command'"),
    ("/etc/passwd", 126, "Permission denied"),
    ("-p 4194305", 125, "there is no process 4194305"),
    ("-o missing/file true", 125, "cannot write 'missing/file'"),
    ("-o . true", 125, "Is a directory"),
    ("--summary missing/file true", 125, "cannot write the summary"),
    ("--summary ./perf.data true", 2, "would overwrite the recording"),
    ("-a -G no-such-group true", 125, "cannot open cgroup"),
    ("--control fifo:missing true", 125, "mkfifo"),
    ("-e cpu-clok true", 2, "did you mean 'cpu-clock'"),
    ("-e sched:sched_swich true", 2, "did you mean 'sched:sched_switch'"),
    ("-e sched_switch true", 2, "did you mean 'sched:sched_switch'"),
    ("-e cs,{faults true", 2, "at column 11\n  cs,{faults\n            ^"),
    ("-e cs/perod=1/ true", 2, "did you mean 'period'"),
    ("-e cs --filter fd==1 true", 2, "is not a tracepoint"),
    ("--filter fd==1 true", 2, "must follow the -e"),
    (f"-e {EVENT} --filter nothing==1 true", 2, "refuses the filter"),
    ("-e cs -b true", 125, "cannot record branches"),
    ("-e cs --call-graph lbr true", 125, "cannot record branches"),
    ("-F 0 true", 2, "--freq"),
    ("-F 9 -c 9 true", 2, "both set the rate"),
    ("-m 2G true", 2, "at most 1 GiB"),
    ("-m 1 --call-graph dwarf true", 2, "cannot hold one stack sample"),
    ("-C 8000 true", 2, "is not online"),
    ("-C 1-0 true", 2, "not a list of CPUs"),
    ("--reader-cpus 8000 true", 2, "may not run on CPU 8000"),
    ("--buffer-size 1K true", 2, "too small"),
    ("--duration soon true", 2, "not a time"),
    ("-z23 true", 2, "from 0 to 22"),
    ("--switch-output=5 true", 2, "not a size, a time or 'signal'"),
    ("--switch-output -o - true", 2, "cannot be split into files"),
    ("--switch-max-files 2 true", 2, "needs --switch-output"),
    ("-G x true", 2, "add -a or -C"),
    ("-S true", 2, "-S is not supported: collect has no AUX tracing"),
    ("--off-cpu true", 2, "--off-cpu is not supported"),
    ("--overwirte true", 2, "did you mean '--overwrite'"),
    ("-o", 2, "needs a value"),
])
def test_a_failed_start_says_why_and_changes_nothing(lab, words, status, message):
    lab.data.write_text("earlier")
    _, error = lab.run(lab.collect, "record", *words.split(), status=status)
    assert message in error
    assert [path.read_text() for path in lab.dir.iterdir()] == ["earlier"]


def test_an_earlier_file_becomes_old(lab):
    lab.data.write_text("earlier")
    lab.record("true")
    assert (lab.dir / "perf.data.old").read_text() == "earlier"
    assert viewers.is_finished(lab.data)


def test_an_empty_file_is_written_into_and_keeps_its_owner(lab):
    lab.data.touch()
    os.chown(lab.data, NOBODY, NOBODY)
    inode = lab.data.stat().st_ino
    lab.record("no-such-command", status=127)
    assert lab.data.stat().st_size == 0
    lab.record("true")
    assert (lab.data.stat().st_ino, lab.data.stat().st_uid) == (inode, NOBODY)
    assert viewers.is_finished(lab.data) and not (lab.dir / "perf.data.old").exists()


def test_options_end_at_the_first_other_word(lab):
    out, error = lab.run(lab.collect, "record", "-qgF99", "--out=a.data", "echo", "-o", "b", "--")
    assert (out, error) == ("-o b --\n", "")
    assert viewers.attrs(lab.dir / "a.data")[0][1]["sample_period"] == "99"


def test_outside_text_stays_text(lab):
    name = b"\x1b[31m\xff.data"
    recorder = lab.launch("-e", "cs/name='\x1b]0;x'/", "-o", name, "true")
    summary = recorder.finish()
    assert "\x1b" not in recorder.messages and r"\x1b[31m\xff.data" in recorder.messages
    assert summary["events"][0]["name"] == "\x1b]0;x"


def test_what_tools_that_drive_perf_look_for(lab):
    usage, _ = lab.run(lab.collect, "record", "--help")
    assert "--switch-events" in usage and "--sample-cpu" in usage
    assert len(re.findall(r"(--aio|--threads|-B|-N)\b.*\s+Not needed", usage)) == 4
    assert "zstd: [ on  ]" in lab.run(lab.collect, "version", "--build-options")[0]
    lab.record("--aio", "--threads", "-B", "-N", "-z=3", "--aio=2", "--threads=cpu", "true")
    assert "level = 3" in viewers.perf("report", "--header-only", path=lab.data)


def test_list(lab):
    assert re.search(r"page-faults OR faults +\[software\]", lab.run(lab.collect, "list")[0])
    events = json.loads(lab.run(lab.collect, "list", "sched:*wak*", "--json")[0])
    assert {"name": "sched:sched_wakeup", "alias": None, "kind": "tracepoint"} in events
    assert all("wak" in event["name"] for event in events)
