"""The command line, exit statuses, and what becomes of files that were there."""

import json
import os
import re
import resource
import subprocess

import pytest

import restrict
import viewers
from harness import EVENT, NOBODY, wait_for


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
    ("-G x true", 2, "use -a with -G"),
    ("-S true", 2, "-S is not supported: collect has no AUX tracing"),
    ("--overwirte true", 2, "did you mean '--overwrite'"),
    ("-o", 2, "needs a value"),
    ("--output", 2, "--output needs a value: FILE"),
    ("--quiet=1 true", 2, "--quiet takes no value"),
    ("-qY true", 2, "unknown option '-Y'"),
    ("--switch=1 true", 2, "did you mean --switch-events or --switch-output or"),
    ("--capture fast true", 2, "use auto, bpf or perf"),
    ("-D 0.5 true", 2, "write whole milliseconds, or a unit"),
    ("--control fd:0,3 true", 2, "'3' is not a descriptor that is open for writing"),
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


def test_values_may_be_typed_in_any_way(lab):
    def record(*words):
        summary = lab.record(*words, "true")
        return summary["setup"], viewers.attrs(lab.data)

    clean = record("-m", "1M", "--buffer-size", "16M", "-F", "99", "--call-graph", "dwarf,4096",
                   "-k", "mono")
    assert clean == record("-m", "1mb,", "--buffer-size", " 16 mib\r", "-F", " +99",
                           "--call-graph", "DWARF, 4k,", "-k", "Mono\r",
                           "--duration", "5MIN", "-D", "0\r", "--max-size", "1 Gb")


@pytest.mark.parametrize("limit, splits", [("1m", False), ("1MIN", False), ("1M", True),
                                           ("1mb", True), (" Signal\r", False)])
def test_only_the_case_of_a_lone_m_tells_a_size_from_a_time(lab, limit, splits):
    summary = lab.record(f"--switch-output={limit}", "-e", EVENT, lab.stress, "syscalls",
                         "-n", 50_000)
    assert (len(summary["files"]) > 1) == splits


def test_a_filter_goes_to_the_trigger_before_it(lab):
    # Python closes many descriptors as it starts, but number 77 only when it is told to.
    program = ("import os; os.getppid(); print('ready', flush=True); input(); "
               "os.close(os.dup2(0, 77)); input()")
    recorder = lab.start("-e", EVENT, "--switch-output-event", "syscalls:sys_enter_close",
                         "--filter", "fd == 77", "/usr/bin/python3", "-c", program)
    recorder.expect("ready")
    recorder.tell()
    wait_for(lambda: list(lab.dir.glob("perf.data.2*")), "the rotation")
    recorder.tell()
    summary = recorder.finish()
    assert summary["recorded"] == 1 and len(summary["files"]) <= 2


def test_the_summary_says_how_each_event_was_captured(lab):
    summary = lab.record("--capture", " Perf\r", "-e", EVENT, "true")
    assert (summary["events"][0]["capture"], summary["events"][0]["missed_periods"]) == ("perf", 0)
    assert [summary[key] for key in ("error_kind", "errno", "malformed_records")] == [None, None, 0]


@pytest.mark.plain_build
def test_control_by_descriptor_under_a_low_limit(lab):
    recorder = lab.launch("--control", "fd:0,1", "sleep", 1000,
                          preexec_fn=restrict.limit(resource.RLIMIT_NOFILE, 200, 200))
    assert recorder.communicate(b"Ping\r\nping\rSTOP\r\n", timeout=60)[0] == 3 * b"ack\n\0"
    assert recorder.finish()["stop_reason"] == "requested"


@pytest.mark.plain_build
@pytest.mark.parametrize("words", ["record -z true", "stat true", "script -i in.data"])
def test_too_little_address_space_is_named(lab, words):
    lab.record("-o", "in.data", "-e", "page-faults", "-c", 1, lab.stress, "faults", "-n", 1000)
    failures = 0
    for mib in [*range(10, 64, 2), *range(64, 600, 50)]:
        process = lab.spawn("prlimit", f"--as={mib << 20}", lab.collect, *words.split(),
                            stderr=subprocess.PIPE)
        error = process.communicate(timeout=60)[1].decode()
        if process.returncode == 0:
            break
        # With the least room, the kernel or the loader fails before collect can begin.
        if failures > 0 or error.startswith("collect:"):
            assert process.returncode == 125, error
            assert f"`ulimit -v`, which allows {mib << 10} KiB" in error
            failures += 1
    assert failures > 0


def test_outside_text_stays_text(lab):
    name = b"\x1b[31m\xff.data"
    recorder = lab.launch("-e", "cs/name='\x1b]0;x'/", "-o", name, "true")
    summary = recorder.finish()
    assert "\x1b" not in recorder.messages and r"\x1b[31m\xff.data" in recorder.messages
    assert summary["events"][0]["name"] == "\x1b]0;x"


def test_what_tools_that_drive_perf_look_for(lab):
    usage, _ = lab.run(lab.collect, "record", "--help")
    assert "--switch-events" in usage and "--sample-cpu" in usage
    assert len(re.findall(r"(--aio|--threads)\b.*\s+Not needed", usage)) == 2
    assert "-N,--no-buildid-cache" in usage and "-B,--no-buildid" in usage
    assert "zstd: [ on  ]" in lab.run(lab.collect, "version", "--build-options")[0]
    lab.record("--aio", "--threads", "-B", "-N", "-z=3", "--aio=2", "--threads=cpu", "true")
    assert "level = 3" in viewers.perf("report", "--header-only", path=lab.data)


def test_list(lab):
    assert re.search(r"page-faults OR faults +\[software\]", lab.run(lab.collect, "list")[0])
    events = json.loads(lab.run(lab.collect, "list", "sched:*wak*", "--json")[0])
    assert {"name": "sched:sched_wakeup", "alias": None, "kind": "tracepoint"} in events
    assert all("wak" in event["name"] for event in events)
