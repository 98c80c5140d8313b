"""Without root, without io_uring, and on older kernels."""

import fcntl
import os
import re
import resource
import select
import signal
import termios
from pathlib import Path

import pytest

import restrict
import viewers
from harness import CPUS, EVENT, children, scale, state, threads, wait_for


class Terminal:
    """An interactive shell."""

    def __init__(self, lab):
        self.fd, other = os.openpty()
        self.shell = lab.spawn(
            "bash", "--norc", "-i", stdin=other, stdout=other, stderr=other,
            env={"PATH": os.environ["PATH"], "PS1": "prompt> ", "TERM": "xterm"},
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(other)
        self.seen = ""
        self.expect("prompt> ")

    def type(self, text):
        os.write(self.fd, text.encode())

    def expect(self, pattern):
        while not (found := re.search(pattern, self.seen)):
            assert select.select([self.fd], [], [], 30)[0], self.seen
            self.seen += os.read(self.fd, 4096).decode()
        self.seen = self.seen[found.end():]


@pytest.mark.plain_build
def test_an_ordinary_user_gets_user_space_and_is_told_once(user):
    recorder = user.launch("-e", "cpu-clock,page-faults", user.stress, "spin", "--ms", 200)
    assert [event["name"] for event in recorder.finish()["events"]] \
        == ["cpu-clock:u", "page-faults:u"]
    assert recorder.messages.count("recording user space only") == 1
    assert viewers.functions(user.data).most_common(1)[0][0] == "stress_hot_function"


@pytest.mark.plain_build
def test_an_ordinary_user_keeps_up_with_a_thousand_threads(user):
    summary = user.record("-e", "cpu-clock", "-c", 20_000, user.stress, "spin", "-t", 1000,
                          "--ms", scale(2500, 10_000))
    assert summary["recorded"] > 20_000
    # The kernel also counts some timer samples as lost that no reader can save. Their share
    # follows the machine's load, so the `unprivileged` benchmark judges it.
    assert not summary["rings_were_full"] and summary["lost"] == summary["lost_in_ring"]
    found = viewers.record_counts(user.data)
    assert found["LOST"] == 0 and found["SAMPLE"] == summary["recorded"]


@pytest.mark.plain_build
def test_default_rings_shrink_to_the_locked_memory_limit(user):
    small = restrict.limit(resource.RLIMIT_MEMLOCK, 65536, 65536)
    summary = user.record("-e", "cpu-clock", "-c", 20_000, "true", preexec_fn=small)
    assert summary["setup"]["ring_bytes"] <= 512 * 1024 and summary["setup"]["io_uring"]
    assert any("locked memory" in note for note in summary["notes"])
    recorder = user.launch("-m", "64M", "true", preexec_fn=small)
    recorder.finish(125)
    assert "--memlock" in recorder.messages


@pytest.mark.plain_build
@pytest.mark.parametrize("words, fix", [
    (["-a", "true"], "kernel.perf_event_paranoid=0"),
    (["-e", "cpu-clock:k", "true"], "kernel.perf_event_paranoid=1"),
    (["-e", EVENT, "true"], "/sys/kernel/tracing"),
    (["-r", "5", "true"], "leave out -r"),
    (["-p", os.getpid()], "the user that owns it"),
], ids=["all-cpus", "kernel", "tracepoint", "realtime", "foreign"])
def test_what_an_ordinary_user_may_not_do_comes_with_a_fix(user, words, fix):
    recorder = user.launch(*words)
    recorder.finish(125)
    assert fix in recorder.messages
    assert not user.data.exists()


@pytest.mark.plain_build
def test_doctor_gives_the_fixes_that_errors_give(user):
    report, _ = user.run(user.collect, "doctor")
    for subject in ("PMU", "paranoid", "tracefs", "locked memory", "open files", "io_uring",
                    "scheduling"):
        assert re.search(rf"^(ok|limited) +{subject} ", report, re.M)
    for words in (["-a"], ["-e", EVENT]):
        _, error = user.run(user.collect, "record", *words, "true", status=125)
        assert error.split("fix: ")[1].strip() in report


@pytest.mark.plain_build
def test_job_control_and_the_terminal_work_from_an_interactive_shell(user):
    terminal = Terminal(user)
    terminal.type(f"{user.collect} record --summary s.json sed 's/^/got:/'\n")
    terminal.expect(r"recording \d+\.\d s, [\d,]+ samples/s, .*B, 0 lost")
    front = children(terminal.shell.pid)["collect"]
    family = children(front)
    if "autogroup" in user.run(user.collect, "doctor")[0]:
        assert os.getsid(family["collect"]) == family["collect"]
    assert os.getsid(family["sed"]) == terminal.shell.pid
    terminal.type("one\n")
    terminal.expect("got:one")

    terminal.type("\x1a")
    terminal.expect("Stopped")
    everyone = [front, *family.values()]
    wait_for(lambda: {state(pid) for pid in everyone} == {"T"}, "all to stop")
    terminal.type("fg\n")
    wait_for(lambda: "T" not in {state(pid) for pid in everyone}, "all to go on")
    terminal.type("two\n")
    terminal.expect("got:two")

    terminal.type("\x03")
    terminal.expect("stopped by SIGINT")
    terminal.expect("prompt> ")
    terminal.type("echo status=$?\n")
    terminal.expect("status=130")
    assert viewers.is_finished(user.data)


@pytest.mark.plain_build
def test_the_engine_ends_with_the_front_process(user):
    recorder = user.start("-e", "cpu-clock", "cat")
    helpers = [pid for name, pid in children(recorder.pid).items() if name != "cat"]
    recorder.send_signal(signal.SIGKILL)
    wait_for(lambda: all(state(pid) in ("Z", None) for pid in helpers), "the engine's end")
    viewers.script(user.data, "tid")


def exact(lab, *flags, **options):
    summary = lab.record("-e", EVENT, *flags, lab.stress, "syscalls", "-n", 200_000, "-t", 4,
                         **options)
    assert viewers.distinct(lab.data) == 200_000
    assert viewers.is_finished(lab.data)
    return summary


@pytest.mark.parametrize("call", [restrict.IO_URING_SETUP, restrict.IO_URING_ENTER])
def test_plain_writes_where_io_uring_is_denied(lab, call):
    summary = exact(lab, preexec_fn=restrict.deny(call))
    assert not summary["setup"]["io_uring"]
    assert "plain writes" in summary["notes"][0]


@pytest.mark.plain_build
def test_short_writes_are_completed(lab):
    exact(lab, env=restrict.with_fault(lab, "short-writes"),
          preexec_fn=restrict.deny(restrict.IO_URING_SETUP))


def test_buffered_writes_where_direct_ones_are_refused(lab):
    summary = exact(lab, "-o", "mnt/perf.data", under=restrict.mounted("ramfs"))
    assert not summary["setup"]["direct_io"]


@pytest.mark.plain_build
def test_an_old_kernel_is_detected_and_reported(lab):
    old = restrict.with_fault(lab, "linux-5.10")
    notes = " ".join(exact(lab, env=old)["notes"])
    assert "Linux 6.0" in notes and "Linux 5.12" in notes
    libc = next(path for path in viewers.build_ids(lab.data) if "libc.so" in path)
    assert viewers.build_ids(lab.data)[libc] == viewers.build_id_of(libc)

    # There the rings' own notices are all that there is to count loss by.
    script = "import os\nprint('ready')\nwhile input() == '':\n" \
             "  [os.getppid() for _ in range(5000)]; print('done')"
    workload = lab.spawn("taskset", "-c", CPUS[0], "/usr/bin/python3", "-uc", script)
    workload.expect("ready")
    recorder = lab.start("-e", EVENT, "-p", workload.pid, "-m", "256K", env=old)
    recorder.freeze()
    workload.tell()
    workload.expect("done")
    recorder.send_signal(signal.SIGCONT)
    wait_for(lambda: lab.data.stat().st_size > 250_000, "the ring to be drained")
    workload.communicate(b"end\n")
    summary = recorder.finish()
    assert summary["lost"] > 0 and summary["recorded"] + summary["lost"] == 5000


@pytest.mark.parametrize("flags, cpus", [(["--reader-cpus", CPUS[0]], CPUS), ([], CPUS[:1])],
                         ids=["reader-cpus", "affinity"])
def test_all_cpus_are_recorded_from_one(lab, flags, cpus):
    workload = lab.spawn(lab.stress, "grow", "-n", 100_000, "-t", 2, "--ms", 0, "--gate")
    recorder = lab.start("-e", EVENT, "-a", *flags,
                         preexec_fn=lambda: os.sched_setaffinity(0, cpus))
    workload.communicate(b"\n\n")
    ours = [tid for tid, name in threads(recorder.pid).items()]
    assert all(os.sched_getaffinity(tid) == {CPUS[0]} for tid in ours)
    recorder.interrupt()
    assert viewers.distinct(lab.data, pid=workload.pid) == 100_000 * len(CPUS)


def test_a_frequency_above_the_limit_is_clamped(lab):
    most = Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text().strip()
    summary = lab.record("-e", "cpu-clock", "-F", 10**9, "true")
    assert f"sampling at {most} Hz" in summary["notes"][0]
    assert viewers.attrs(lab.data)[0][1]["sample_period"] == most


def test_system_wide_tracing_does_not_feed_on_collect(lab):
    recorder = lab.start("-e", "raw_syscalls:*,io_uring:io_uring_complete", "-a")
    workload = lab.spawn(lab.stress, "syscalls", "-n", 50_000)
    workload.wait()
    assert all(event["excludes_collector"] for event in recorder.interrupt()["events"])
    by_pid = viewers.count_by(lab.data, "pid")
    assert by_pid[str(workload.pid)] > 100_000
    assert by_pid[str(recorder.pid)] == 0
    assert "its own threads are left out" in recorder.messages
