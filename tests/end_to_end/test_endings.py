"""However a run ends, perf reads the file."""

import errno
import os
import random
import resource
import signal
import time

import pytest

import restrict
import viewers
from harness import CPUS, ENDLESS, EVENT, children, scale, state, wait_for

STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
# Prints each signal that it gets, and ends after its first, once a second one has had its chance.
LISTENER = """
import signal
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
got = signal.sigwaitinfo(wanted)
while got:
    print(got.si_signo, flush=True)
    got = signal.sigtimedwait(wanted, 0.3)
raise SystemExit(7)
"""
# Each child is born on CPU 0, and makes its event on CPU 1.
MIGRANTS = """
import os
os.sched_setaffinity(0, {0})
while True:
    if os.fork() == 0:
        os.sched_setaffinity(0, {1})
        os.getppid()
        os._exit(0)
    os.wait()
    print("born", flush=True)
"""


@pytest.mark.parametrize("number", STOP_SIGNALS)
def test_a_signal_finishes_the_file_in_a_flood(lab, number):
    workload = lab.spawn(lab.stress, "syscalls", "-n", ENDLESS, "-t", 16)
    recorder = lab.start("-e", EVENT, "-p", workload.pid)
    wait_for(lambda: lab.data.stat().st_size > 4_000_000, "a flood")
    recorder.send_signal(number)
    summary = recorder.finish()
    workload.kill()
    assert (summary["stop_reason"], summary["signal"]) == ("signal", number)
    assert viewers.is_finished(lab.data)
    assert viewers.record_counts(lab.data)["SAMPLE"] == summary["recorded"]


def test_the_file_is_finished_before_the_tracepoints_are_closed(lab):
    recorder = lab.start("-e", "syscalls:sys_enter_get*", "-p", lab.gated("syscalls").pid)
    recorder.send_signal(signal.SIGINT)
    wait_for(lambda: viewers.is_finished(lab.data), "the finished file")
    assert recorder.poll() is None
    recorder.finish()


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", STOP_SIGNALS)
@pytest.mark.parametrize("root", [True, pytest.param(False, marks=pytest.mark.plain_build)])
def test_the_command_gets_the_signal_once(lab, number, send, root):
    if not root:
        lab.drop_root()
    recorder = lab.start("-e", "cpu-clock", "/usr/bin/python3", "-c", LISTENER)
    recorder.expect("ready")
    send(recorder.pid, number)
    assert recorder.stdout.read().split() == [str(int(number)).encode()]
    assert recorder.finish(7)["stop_reason"] == "signal"


@pytest.mark.plain_build
def test_a_command_that_ignores_signals_is_not_left_behind(lab):
    recorder = lab.start("-e", "cpu-clock", "sh", "-c", "trap '' INT TERM; echo ready; read x")
    recorder.expect("ready")
    command = children(recorder.pid)["sh"]
    recorder.interrupt(128 + signal.SIGKILL)
    assert state(command) is None
    assert "sending it SIGTERM" in recorder.messages


def test_a_timer_ends_with_its_target(lab):
    workload = lab.gated("syscalls", "-n", 10)
    recorder = lab.start("-e", EVENT, "-p", workload.pid, "sleep", 1000)
    timer = children(recorder.pid)["sleep"]
    workload.tell()
    assert recorder.finish()["recorded"] == 10
    assert state(timer) is None


@pytest.mark.plain_build
@pytest.mark.parametrize("seed", range(scale(8, 100)))
def test_sigkill_at_a_random_moment(lab, seed):
    chance = random.Random(seed)
    flags = chance.choice([[], [], ["-z"], ["--switch-output=3M"], ["-z", "--switch-output=200K"]])
    workload = lab.spawn(lab.stress, "syscalls", "-n", ENDLESS, "-t", chance.choice([1, 4, 64]))
    recorder = lab.start("-e", EVENT, "-p", workload.pid, *flags)
    time.sleep(chance.uniform(0, 0.25))
    recorder.kill()
    workload.kill()
    recorder.wait()
    files = sorted(lab.dir.glob("perf.data*"))
    assert files
    # A stream that is cut inside a record draws one line from perf, which then goes on.
    viewers.distinct(*files, quiet=False)


@pytest.mark.parametrize("flags", [[], ["-z"], ["--switch-output=100K"], ["-z", "-o", "-"]])
def test_sigkill_keeps_all_that_is_a_second_old(lab, flags):
    with open(lab.data if "-" in flags else os.devnull, "wb") as out:
        recorder = lab.launch("-e", EVENT, *flags, "--", "sh", "-c",
                              f"{lab.stress} syscalls -n 50000 -t 4; touch done; read x",
                              stdout=out)
    wait_for((lab.dir / "done").exists, "the workload's end")
    time.sleep(1)  # This second is the promise under test.
    recorder.kill()
    recorder.wait()
    files = list(lab.dir.glob("perf.data*"))
    assert sum(viewers.count_by(path, "comm")["collect-stress"] for path in files) == 50_000
    assert EVENT in viewers.perf("script", path=min(files))


def check_failure(lab, recorder, number, kind):
    summary = recorder.finish(125)
    cause = os.strerror(number)
    assert (summary["errno"], summary["error_kind"]) == (number, kind)
    assert cause in recorder.messages and cause in summary["error"]
    assert summary["lost_in_output"] > 0
    assert viewers.distinct(lab.data) == summary["recorded"] > 0
    assert lab.data.stat().st_size == summary["bytes"]


def flood(lab):
    return ["-e", EVENT, "--", lab.stress, "syscalls", "-n", ENDLESS, "-t", 2]


def test_a_full_disk(lab):
    recorder = lab.launch("-o", "mnt/perf.data", *flood(lab),
                          under=restrict.mounted("tmpfs", "size=8m"))
    check_failure(lab, recorder, errno.ENOSPC, "resources")


def test_a_file_size_limit(lab):
    recorder = lab.launch(*flood(lab), preexec_fn=restrict.limit(resource.RLIMIT_FSIZE, 5_000_001))
    check_failure(lab, recorder, errno.EFBIG, "resources")


@pytest.mark.plain_build
def test_an_io_error(lab):
    recorder = lab.launch(*flood(lab), env=restrict.with_fault(lab, "io-error"),
                          preexec_fn=restrict.deny(restrict.IO_URING_SETUP))
    check_failure(lab, recorder, errno.EIO, "io")


@pytest.mark.plain_build
@pytest.mark.skipif(not {0, 1} <= set(CPUS), reason="needs CPUs 0 and 1")
def test_tasks_born_during_the_stop_have_names(lab):
    recorder = lab.start("-e", EVENT, "/usr/bin/python3", "-c", MIGRANTS,
                         env=restrict.with_fault(lab, "cpu-1-stops-late"))
    recorder.expect("born")
    recorder.interrupt(128 + signal.SIGINT)
    assert set(viewers.count_by(lab.data, "comm")) == {"python3"}


@pytest.mark.parametrize("flags, slack", [([], 100_000), (["-z"], 50_000)])
def test_max_size(lab, flags, slack):
    summary = lab.record("--max-size", "1M", *flags, *flood(lab))
    assert summary["stop_reason"] == "max_size"
    assert 2**20 <= lab.data.stat().st_size <= 2**20 + slack
    assert viewers.record_counts(lab.data)["SAMPLE"] == summary["recorded"]


def test_max_size_may_fall_inside_a_records_header(lab):
    for size in range(100_001, 100_081, 7):
        summary = lab.record("--max-size", size, "-e", "page-faults", "-c", 1,
                             lab.stress, "faults", "-n", 5000)
        assert viewers.distinct(lab.data) == summary["recorded"]


def test_a_dump_that_is_cut_short_is_kept(lab):
    recorder = lab.launch("--overwrite", "-e", EVENT, "sh", "-c",
                          f"{lab.stress} syscalls -n 50000; echo done; read x",
                          preexec_fn=restrict.limit(resource.RLIMIT_FSIZE, 1_000_000))
    recorder.expect("done")
    recorder.send_signal(signal.SIGUSR2)
    summary = recorder.finish(125)
    assert viewers.distinct(lab.dir / summary["files"][0]) == summary["recorded"] > 0


def test_duration(lab):
    summary = lab.record("-e", "cpu-clock", "--duration", "200ms", "sleep", 1000)
    assert summary["stop_reason"] == "duration"
    assert summary["seconds"] >= 0.2
    assert viewers.is_finished(lab.data)


def test_a_closed_pipe(lab):
    recorder = lab.launch("-o", "-", *flood(lab))
    recorder.stdout.read(1_000_000)
    recorder.stdout.close()
    assert recorder.finish()["stop_reason"] == "output_closed"
