"""The flags that collect trace shares with perf trace."""

import re

import pytest

import straces
from harness import ENDLESS, EVENT, without_chance_notes

WINDOWS = ("-e", "syscalls:sys_enter_getuid,syscalls:sys_enter_getgid",
           "--switch-on", "syscalls:sys_enter_getuid", "--switch-off", "syscalls:sys_enter_getgid")


def trace(lab, *words):
    return lab.run(lab.collect, "trace", *words)[0]


def test_page_faults_are_printed_as_perf_prints_them(lab):
    words = ("--no-syscalls", "-F", "all", lab.stress, "faults", "-n", 40)
    touch = r"minfault \[stress_touch_page\+0x\w+\] => //anon@0x\w+000 \(d\.\)$"
    ours = trace(lab, *words)
    for text in (ours, lab.run("perf", "trace", "-m", 1024, *words)[1]):
        assert len(re.findall(touch, text, re.M)) == 40
    assert all(re.search(r": m(in|aj)fault \[", line) for line in ours.splitlines())


def test_faults_go_with_calls_and_a_bare_flag_means_major_ones(lab):
    out = trace(lab, "-Fmin", "-e", "getppid", lab.stress, "syscalls", "-n", 5)
    assert out.count("getppid()") == 5 and "minfault" in out
    out = trace(lab, "--syscalls", "--pf", "--", "true")
    assert "exit_group(0)" in out and "minfault" not in out


def test_a_number_after_the_letter_is_still_a_frequency(lab):
    out = trace(lab, "-e", "cpu-clock", "-F500", "--fields", "period", "--max-events", 3,
                lab.stress, "spin", "--ms", 600_000)
    assert out.split() == ["2000000"] * 3


def test_max_events_ends_the_run_and_the_summary_counts_those(lab):
    out = trace(lab, "--expr", "getppid", "--max-events", 7, "-S", "--errno-summary",
                lab.stress, "syscalls", "-n", ENDLESS)
    assert out.count("getppid()") == 7 and re.search(r"^getppid +7 +0 ", out, re.M)


def test_what_is_left_after_the_last_event_is_no_loss(lab):
    out, messages = lab.run(lab.collect, "trace", "--max-events", 1, "true")
    assert (len(out.splitlines()), without_chance_notes(messages)) == (1, "")


def test_stacks_are_cut_and_lines_are_chosen_by_their_depth(lab):
    calls = ("-e", "getppid", lab.stress, "syscalls", "-n", 4)
    assert trace(lab, "--max-stack", 2, "--min-stack", 2, *calls).count("\n\t") == 8
    assert "getppid" not in trace(lab, "--min-stack", 100, *calls)


def test_switches_turn_the_lines_on_and_off(lab):
    words = ("-e", "getppid", *WINDOWS, lab.stress, "windows", "-n", 10)
    out = trace(lab, "--show-on-off-events", *words)
    assert re.findall(r"get(?:uid|ppid|gid)", out) == ["getuid", *["getppid"] * 3, "getgid"] * 10
    assert re.findall(r"get(?:uid|ppid|gid)", trace(lab, *words)) == ["getppid"] * 30
    getuid = "syscalls:sys_enter_getuid"
    out = trace(lab, "-e", f"{getuid},{EVENT}", "--switch-on", getuid, "--switch-off", getuid,
                lab.stress, "windows", "-n", 2)
    assert out.count("getppid") == 8


def test_a_recording_takes_the_same_flags(lab):
    lab.run(lab.collect, "trace", "record", "-N", "-e", "getppid,access", "sh", "-c",
            f"{lab.stress} syscalls -n 3; true")
    whole = trace(lab, "-i", "perf.data")
    assert trace(lab, "-i", "perf.data", "-T", "--time", "--comm", "--sort-events", "-f") == whole
    assert trace(lab, "-i", "perf.data", "--max-events", 1) == whole.splitlines(True)[0]
    assert "collect-stress" not in trace(lab, "-i", "perf.data", "--no-comm")
    shell = straces.rows_of(whole)[0][0]
    assert straces.rows_of(trace(lab, "-i", "perf.data", "--filter-pids", shell)) == [
        row for row in straces.rows_of(whole) if row[0] != shell]
    assert trace(lab, "-i", "perf.data", "--errno-summary") == trace(lab, "-i", "perf.data", "-s")


@pytest.mark.parametrize("words, message", [
    ("--no-syscalls", "leaves nothing to trace"),
    ("--no-syscalls -e openat", "contradicts"),
    ("-F some", "'some' is no kind of fault"),
    ("-s -F all", "the summary counts no page faults"),
    (f"-e cs --switch-on {EVENT}", "has no event"),
    ("--switch-on raw_syscalls:sys_enter", "cannot switch the lines"),
    ("--show-on-off-events", "has nothing to show"),
    ("--sched", "use `collect sched latency`"),
    ("record -I", "have no registers")])
def test_what_cannot_be_done_is_refused(lab, words, message):
    assert message in lab.run(lab.collect, "trace", *words.split(), "true", status=2)[1]
