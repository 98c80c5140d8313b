"""Recorded + lost = generated, with nothing twice."""

import os
import signal
import subprocess

import pytest

import viewers
from harness import CPUS, EVENT, children, scale, state, status_kib, threads, wait_for

EVENTS = scale(400_000, 10_000_000)


@pytest.mark.parametrize("count", [2, 64, pytest.param(1000, marks=pytest.mark.plain_build)])
@pytest.mark.parametrize("target", [[], ["-a"]], ids=["command", "all-cpus"])
def test_every_event_once(lab, count, target):
    recorder = lab.start("-e", EVENT, *target, "--",
                         lab.stress, "syscalls", "-n", EVENTS, "-t", count, "--gate")
    recorder.expect("ready")
    pid = children(recorder.pid)["collect-stress"]
    recorder.tell()
    assert recorder.finish()["lost"] == 0
    assert viewers.distinct(lab.data, pid=pid) == EVENTS


def test_page_faults(lab):
    lab.record("-e", "page-faults", "-c", 1, lab.stress, "faults", "-n", 20_000, "-t", 8)
    assert viewers.functions(lab.data)["stress_touch_page"] == 20_000


def test_a_period_is_honoured_on_a_tracepoint(lab):
    summary = lab.record("-e", EVENT, "-c", 100, "--per-thread", "--", "/usr/bin/python3", "-c",
                         "import os\nfor _ in range(5000): os.getppid()")
    assert summary["recorded"] == viewers.distinct(lab.data) == 50


def test_a_short_command_keeps_its_last_records(lab):
    lab.record("-e", EVENT, lab.stress, "stagger", "-n", 100, "-t", 2, "--ms", 40)
    assert viewers.distinct(lab.data) == 100
    assert viewers.record_counts(lab.data)["EXIT"] == 3


def test_loss_while_stopped_adds_up_for_each_event_and_cpu(lab):
    leave = "syscalls:sys_exit_getppid"
    workload = lab.spawn(lab.stress, "grow", "-n", 300_000, "-t", 4, "--ms", 0, "--gate")
    workload.expect("waiting")
    workload.tell()
    workload.expect("ready")
    recorder = lab.start("-e", f"{EVENT},{leave}", "-p", workload.pid)
    recorder.freeze()
    workload.tell()
    workload.wait()
    recorder.send_signal(signal.SIGCONT)
    summary = recorder.finish()

    in_file = viewers.count_by(lab.data, "event", quiet=False)
    for event in summary["events"]:
        assert event["lost"] == event["lost_in_ring"] > 0
        assert [cpu["recorded"] + cpu["lost"] for cpu in event["cpus"] if cpu["cpu"] in CPUS] \
            == [300_000] * len(CPUS)
        assert in_file[event["name"] + ":"] == event["recorded"]
        assert viewers.lost_samples(lab.data, event["name"]) == event["lost"]
    assert "the readers fell behind" in recorder.messages


def test_loss_of_a_launched_command_while_stopped(lab):
    recorder = lab.start("-e", EVENT, lab.stress, "syscalls", "-n", 1_000_000, "-t", 8, "--gate")
    recorder.expect("ready")
    pid = children(recorder.pid)["collect-stress"]
    recorder.freeze()
    recorder.tell()
    wait_for(lambda: state(pid) == "Z" and len(threads(pid)) == 1, "the workload's end")
    recorder.send_signal(signal.SIGCONT)
    assert recorder.finish()["lost"] > 0
    assert viewers.distinct(lab.data, quiet=False) + viewers.lost_samples(lab.data) == 1_000_000


@pytest.mark.plain_build
@pytest.mark.parametrize("flags", [[], ["-z"]], ids=["plain", "compressed"])
def test_stalled_output_drops_samples_first_within_its_memory(lab, flags):
    events = 4_000_000 if flags else 1_500_000
    recorder = lab.launch("-e", EVENT, "-o", "-", "--buffer-size", "4M", "-m", "8M", *flags, "--",
                          "sh", "-c", f"{lab.stress} forks -n {events} -t 300; touch done; read x")
    wait_for((lab.dir / "done").exists, "the workload's end")
    assert status_kib(recorder.pid, "RssAnon") < (4 + 8 + 6) * 1024
    recorder.tell()
    lab.data.write_bytes(recorder.stdout.read())
    summary = recorder.finish()

    assert summary["lost"] == summary["lost_in_buffer"] > 0
    assert summary["process_records"]["lost"] == 0
    assert "the output fell behind" in recorder.messages
    rows = viewers.perf("script", "-F", "tid", "--show-task-events", path=lab.data, quiet=False)
    assert (rows.count("PERF_RECORD_FORK"), rows.count("PERF_RECORD_EXIT")) == (302, 303)
    report = viewers.perf("report", "--stdio", path=lab.data, quiet=False)
    assert f"Total Lost Samples: {summary['lost']}\n" in report
    assert viewers.distinct(lab.data, quiet=False) == summary["recorded"]
    # The shell calls getppid once.
    assert summary["recorded"] + summary["lost"] == events + 1


def test_readers_are_pinned_and_all_threads_are_realtime_but_the_command(lab):
    recorder = lab.start("-e", "cpu-clock", "cat")
    names = threads(recorder.pid)
    for cpu in CPUS:
        [reader] = [tid for tid, name in names.items() if name == f"collect/{cpu}"]
        assert os.sched_getaffinity(reader) == {cpu}
    ours = [tid for tid, name in names.items() if name.startswith("collect/")]
    assert {os.sched_getscheduler(tid) for tid in ours} == {os.SCHED_FIFO}
    command = children(recorder.pid)["cat"]
    assert os.sched_getscheduler(command) == os.SCHED_OTHER
    assert os.sched_getaffinity(command) == set(CPUS)
    limits = [subprocess.check_output(["cat", f"/proc/{pid}/limits"]) for pid in (command, "self")]
    assert limits[0] == limits[1]
    recorder.stdin.close()
    assert recorder.finish()["setup"]["io_uring"]


def test_realtime_can_be_turned_off(lab):
    recorder = lab.start("-r", 0, "-e", "cpu-clock", "cat")
    assert {os.sched_getscheduler(tid) for tid in threads(recorder.pid)} == {os.SCHED_OTHER}
    recorder.stdin.close()
    assert recorder.finish()["setup"]["scheduling"] == "normal"
