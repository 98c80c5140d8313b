"""Compression, pipes, rotation, the flight recorder, and control commands."""

import os
import re
import signal
import tempfile
from pathlib import Path

import pytest

import restrict
import viewers
from harness import CPUS, ENDLESS, EVENT, Control, scale, status_kib, wait_for

EVENTS = scale(400_000, 5_000_000)


def stamped(lab):
    return sorted(lab.dir.glob("perf.data.2*"))


@pytest.mark.parametrize("count", [8, pytest.param(1000, marks=pytest.mark.plain_build)])
@pytest.mark.parametrize("flags", [
    "-z", "-o -", "-z -o -", "--switch-output=8M", "--switch-output=50ms",
    "-z --switch-output=300K",
])
def test_exact_counts(lab, flags, count):
    recorder = lab.launch("-e", EVENT, *flags.split(), "--",
                          lab.stress, "syscalls", "-n", EVENTS, "-t", count, "--report")
    out = recorder.stdout.read()
    summary = recorder.finish()
    if "-o" in flags.split():
        assert "events in" in recorder.messages
        lab.data.write_bytes(out)
    files = sorted(lab.dir.glob("perf.data*"))
    assert viewers.distinct(*files) == EVENTS
    if "switch" in flags:
        assert [path.name for path in files] == summary["files"] and len(files) > 1
        assert all(re.fullmatch(r"perf\.data\.\d{16}", name) for name in summary["files"])
    if flags == "-z":
        assert lab.data.stat().st_size <= 4.8 * EVENTS


def test_a_pipe_into_perf_script(lab):
    out, _ = lab.run("sh", "-c", f"{lab.collect} record -o - -e {EVENT} {lab.stress} syscalls "
                     "-n 5000 --report | perf script -i - -F comm,event")
    assert [row.split() for row in out.splitlines()] == [["collect-stress", EVENT + ":"]] * 5000


def test_a_fifo_gets_a_stream(lab):
    os.mkfifo(lab.dir / "fifo")
    recorder = lab.launch("-e", EVENT, "-o", "fifo", lab.stress, "syscalls", "-n", 5000)
    lab.data.write_bytes((lab.dir / "fifo").read_bytes())
    recorder.finish()
    assert viewers.distinct(lab.data) == 5000


def test_samples_that_do_not_shrink_or_fill_a_frame(lab):
    summary = lab.record("-z", "--call-graph", "dwarf,65528", "-F", 500,
                         lab.stress, "spin", "--ms", 200)
    assert viewers.record_counts(lab.data)["SAMPLE"] == summary["recorded"] > 10


def test_each_rotated_file_resolves_by_itself(lab):
    script = f"for i in $(seq 40); do {lab.stress} faults -n 500 -t 2; done"
    lab.record("-e", "page-faults:u", "-c", 1, "--switch-output=64K", "sh", "-c", script)
    assert len(stamped(lab)) > 3
    rows = [row for path in stamped(lab) for row in viewers.script(path, "comm,ip,sym")]
    assert sum(bool(re.match(r"\s*collect-stress .* stress_touch_page", row)) for row in rows) \
        == 20_000


def test_children_that_are_not_followed_do_not_pile_up_in_later_files(lab):
    lab.record("-i", "-e", EVENT, "--switch-output=100ms", "sh", "-c",
               "for i in $(seq 300); do /bin/true; done; sleep 0.5")
    assert viewers.record_counts(stamped(lab)[-1])["FORK"] <= 1


def test_rotation_by_signal_keeps_the_newest_files(lab):
    recorder = start_steps(lab, "--switch-output", "--switch-max-files", 2)
    for events in (10, 20, 30):
        step(recorder, events)
        before = stamped(lab)
        if events != 30:
            recorder.send_signal(signal.SIGUSR2)
            wait_for(lambda: stamped(lab) != before, "the next file")
    recorder.stdin.close()
    recorder.finish()
    assert [viewers.distinct(path) for path in stamped(lab)] == [20, 30]
    assert not lab.data.exists()


def start_steps(lab, *flags):
    """A recording whose workload makes as many events as it is told, step by step."""
    return lab.start("-e", EVENT, *flags, "sh", "-c",
                     f"while read n; do {lab.stress} syscalls -n $n; echo done; done")


def step(recorder, events):
    recorder.stdin.write(b"%d\n" % events)
    recorder.stdin.flush()
    recorder.expect("done")


def stepped(*paths):
    """The samples of the steps. The shell makes one of its own."""
    return sum(viewers.count_by(path, "comm")["collect-stress"] for path in paths)


def finish_steps(recorder, status=0):
    recorder.stdin.close()
    return recorder.finish(status)


def test_a_removed_output_is_not_reported_as_written(lab):
    recorder = start_steps(lab)
    lab.data.unlink()
    step(recorder, 10)
    assert finish_steps(recorder, 125)["files"] == []
    assert "'perf.data' was removed during the run, so the recording is gone" in recorder.messages
    assert "wrote" not in recorder.messages


@pytest.mark.parametrize("flags", [[], ["--switch-output"]])
def test_a_moved_output_is_reported_where_it_is(lab, flags):
    recorder = start_steps(lab, *flags)
    moved = lab.data.rename(lab.dir.resolve() / "moved")
    lab.data.write_text("another's")
    step(recorder, 10)
    assert finish_steps(recorder)["files"] == [str(moved)]
    assert stepped(moved) == 10 and lab.data.read_text() == "another's"


def test_a_rotation_starts_a_new_file_when_one_is_removed(lab):
    recorder = start_steps(lab, "--switch-output")
    lab.data.unlink()
    wait_for(lambda: "was removed during the run" in recorder.messages, "the note", 20)
    step(recorder, 10)
    summary = finish_steps(recorder)
    assert [path.name for path in stamped(lab)] == summary["files"]
    assert stepped(*stamped(lab)) == 10


@pytest.mark.parametrize("removes", [False, True])
def test_a_rotation_goes_on_after_its_file_was_taken_away(lab, removes):
    control = Control(lab)
    recorder = start_steps(lab, "--switch-output", control.flag)
    lab.data.unlink() if removes else lab.data.rename(lab.dir / "moved")
    recorder.send_signal(signal.SIGUSR2)
    wait_for(lambda: lab.data.exists() or recorder.poll() is not None, "the next file")
    assert recorder.poll() is None, recorder.messages
    control.send("snapshot")
    step(recorder, 10)
    assert finish_steps(recorder)["stop_reason"] == "command_exited"
    assert stepped(*stamped(lab)) == 10


def test_the_summarys_size_leaves_out_deleted_files(lab):
    recorder = lab.launch("-e", EVENT, "--switch-output=64K", "--switch-max-files", 2,
                          lab.stress, "syscalls", "-n", 30_000)
    summary = recorder.finish()
    size = sum(path.stat().st_size for path in stamped(lab))
    number, unit = re.search(r"wrote ([\d.]+) (\w+) to 2 files", recorder.messages).groups()
    assert float(number) * {"KiB": 1 << 10, "MiB": 1 << 20}[unit] == pytest.approx(size, rel=0.05)
    assert summary["file_bytes"] == size < summary["bytes"] / 1.5


def test_a_live_recording_is_not_displaced(lab):
    recorder = start_steps(lab)
    second = lab.launch("-e", EVENT, "touch", "started")
    second.finish(125)
    assert "'perf.data' is being written by another recording" in second.messages
    step(recorder, 10)
    finish_steps(recorder)
    assert stepped(lab.data) == 10
    assert not (lab.dir / "started").exists() and not (lab.dir / "perf.data.old").exists()


@pytest.mark.parametrize("earlier", [None, "earlier"])
def test_a_rotation_follows_a_link_to_another_file_system(lab, earlier):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as far:
        assert os.stat(far).st_dev != lab.dir.stat().st_dev
        target = Path(far, "target")
        if earlier:
            target.write_text(earlier)
        lab.data.symlink_to(target)
        summary = lab.record("-e", EVENT, "--switch-output=64K", lab.stress, "syscalls", "-n", 9000)
        files = sorted(Path(far).glob("target.2*"))
        assert [str(path) for path in files] == summary["files"] and len(files) > 1
        assert viewers.distinct(*files) == 9000 and lab.data.is_symlink()


def test_process_records_count_towards_a_rotations_size(lab):
    recorder = lab.start("-e", EVENT, "--switch-output=16K", "sh", "-c",
                         f"{lab.stress} threads -n 0 -t 400; read x")
    wait_for(lambda: stamped(lab), "a file without samples to be full", 20)
    recorder.tell()
    recorder.finish()


def test_attrs_are_no_longer_than_they_need_be(lab):
    lab.record("-e", "cpu-clock", "true")
    # PERF_ATTR_SIZE_VER3, which ends with the clock's id.
    assert int.from_bytes(lab.data.read_bytes()[16:24], "little") - 16 <= 96
    assert viewers.attrs(lab.data)[0][1]["type"] == "1"


@pytest.mark.parametrize("flags", [[], ["-z"]])
def test_dumps_resolve_processes_that_have_exited(lab, flags):
    control = Control(lab)
    spin = f"{lab.stress} spin --ms 700 -t 4; echo done; read x"
    recorder = lab.launch("-e", "cpu-clock", "--overwrite", "-m", 4, control.flag, *flags,
                          "sh", "-c", f"{spin}; {spin}; {spin}")
    recorder.expect("done")
    assert not list(lab.dir.glob("perf.data*"))
    recorder.send_signal(signal.SIGUSR2)
    wait_for(lambda: stamped(lab), "a dump")
    recorder.tell()
    recorder.expect("done")
    control.send("snapshot")
    assert len(stamped(lab)) == 2
    recorder.tell()
    recorder.expect("done")
    recorder.tell()
    summary = recorder.finish()

    dumps = [*stamped(lab), lab.data]
    assert viewers.distinct(*dumps) == summary["recorded"]
    for dump in dumps:
        names = viewers.functions(dump)
        assert names["stress_hot_function"] > 0.8 * sum(names.values()) > 200
        assert viewers.count_by(dump, "comm").most_common(1)[0][0] == "collect-stress"


def test_a_dump_keeps_old_samples_names_through_fork_churn(lab):
    lab.record("-e", EVENT, "--overwrite", "sh", "-c",
               f"{lab.stress} syscalls -n 100; {lab.stress} forks -n 0 -t 6000; sleep 0.5")
    rows = viewers.script(lab.data, "comm,ip,dso")
    assert sum(bool(re.match(r"\s*collect-stress .*libc", row)) for row in rows) == 100


def test_a_dump_tells_a_library_from_the_one_that_took_its_place(lab):
    # Maps enter the table of tasks only after two rounds, which take about half a second.
    lab.record("-e", "page-faults:u", "-c", 1, "--overwrite", "sh", "-c",
               f"{lab.stress} plugins -n 1200 -t 3; sleep 0.8")
    by_perf = viewers.functions(lab.data)
    assert (by_perf["stress_first"], by_perf["stress_second"]) == (900, 300)
    ours, _ = lab.run(lab.collect, "script", "-i", lab.data, "-F", "ip,sym")
    assert (ours.count("stress_first"), ours.count("stress_second")) == (900, 300)


@pytest.mark.plain_build
def test_a_dump_holds_only_the_names_that_its_samples_had(lab):
    jobs = 20_000
    summary = lab.record("-e", EVENT, "--overwrite", "-m", 2, "taskset", "-c", CPUS[0],
                         lab.stress, "renames", "-n", jobs, "-t", 1)
    assert summary["process_records"]["lost"] == 0
    names = [row.strip() for row in viewers.script(lab.data, "comm")]
    assert len(names) > 50
    assert names == [f"job-{job}" for job in range(jobs - len(names), jobs)]
    assert viewers.record_counts(lab.data)["COMM"] < len(names) + 10


@pytest.mark.plain_build
def test_a_flight_recorder_does_not_grow_with_a_threads_names(lab):
    # Names wait for about half a second, until no sample that needs them can still come.
    jobs = f"{lab.stress} renames -n {scale(60_000, 1_000_000)} -t 1; sleep 0.6"
    recorder = lab.launch("-e", EVENT, "--overwrite", "-m", 2, "--buffer-size", "2M", "sh", "-c",
                          f"while echo ready; read x; do {jobs}; done")
    recorder.expect("ready")
    peaks = [status_kib(recorder.pid, "VmHWM")]
    for _ in range(3):
        recorder.tell()
        recorder.expect("ready")
        peaks.append(status_kib(recorder.pid, "VmHWM"))
    finish_steps(recorder)
    assert peaks[3] - peaks[1] < peaks[1] - peaks[0], peaks


def test_what_a_dump_loses_is_blamed_on_its_copy(lab):
    if len(CPUS) < 2:
        pytest.skip("needs two CPUs, so that the workload runs on while its ring is copied")
    control = Control(lab)
    recorder = lab.launch("-e", EVENT, "--overwrite", "-m", "4M", "--reader-cpus", CPUS[0],
                          "--switch-max-files", 1, control.flag, "taskset", "-c", CPUS[1],
                          lab.stress, "syscalls", "-n", ENDLESS, "-t", 1, "--gate")
    recorder.expect("ready")
    recorder.tell()
    for _ in range(10):
        control.send("snapshot")
    summary = recorder.interrupt(128 + signal.SIGINT)
    assert summary["lost_in_ring"] > 0
    assert "a dump had paused the rings" in recorder.messages
    assert "readers fell behind" not in recorder.messages


def test_an_event_causes_a_dump(lab):
    recorder = lab.launch("-e", EVENT, "--overwrite", "--switch-output-event",
                          "syscalls:sys_enter_mkdir*", "sh", "-c",
                          f"{lab.stress} syscalls -n 100; mkdir now; read x")
    [dump] = wait_for(lambda: stamped(lab), "a dump")
    recorder.tell()
    recorder.finish()
    assert viewers.count_by(dump, "comm")["collect-stress"] == 100
    assert viewers.distinct(lab.data) == 0


@pytest.mark.parametrize("target", [[], ["-a"]], ids=["command", "all-cpus"])
def test_enable_and_disable_are_exact_and_names_still_arrive(lab, target):
    control = Control(lab)
    stress = lab.own_stress()
    script = f"for n in 1000 200 30 4; do {stress} syscalls -n $n --gate; echo done; done; cat"
    recorder = lab.start("-e", EVENT, "-D", -1, control.flag, *target, "sh", "-c", script)
    for command in ("ping", "enable", "disable", "enable"):
        # Each workload starts in the state that the one before it left.
        recorder.expect("ready")
        control.send(command)
        recorder.tell()
        recorder.expect("done")
    control.send("stop")
    assert viewers.is_finished(lab.data)
    assert recorder.finish()["stop_reason"] == "requested"
    assert viewers.count_by(lab.data, "comm")[stress.name] == 204


@pytest.mark.plain_build
def test_an_enable_that_misses_a_task_is_repeated(lab):
    control = Control(lab)
    lab.spawn(lab.collect, "record", "-o", "out", "-e", EVENT, "-D", -1, control.flag,
              "/usr/bin/python3", "-c", "import os, time\nwhile os.getppid(): time.sleep(0.001)",
              env=restrict.with_fault(lab, "slow-fork"))
    control.send("enable")
    wait_for(lambda: viewers.distinct(lab.dir / "out", quiet=False), "a sample", 20)


@pytest.mark.plain_build
def test_stat_repeats_the_enable_of_an_event_that_needs_hardware(lab):
    """Its other events stay enabled during a pause, so no enable can miss them."""
    (lab.dir / "w.cpp").write_text("""#include <unistd.h>
        volatile long cell; int main() { for (;;) { cell = 1; usleep(1000); } }""")
    lab.run("c++", "-no-pie", "-o", "w", "w.cpp")
    cell = re.search(r"(\w+) B cell", lab.run("nm", "w")[0])[1]
    control = Control(lab)
    lab.spawn(lab.collect, "stat", "-x,", "-I10", "-o", "out", "-e", f"mem:0x{cell}/8:w", "-D", -1,
              control.flag, "./w", env=restrict.with_fault(lab, "slow-fork"))
    control.send("enable")
    wait_for(lambda: re.search(r",[1-9]\d*,,mem", (lab.dir / "out").read_text()), "a count", 20)


def test_control_by_descriptors(lab):
    (commands, to_commands), (from_answers, answers) = os.pipe(), os.pipe()
    recorder = lab.start("--control", f"fd:{commands},{answers}", "cat",
                         pass_fds=[commands, answers])
    os.write(to_commands, b"nonsense\nping\n")
    assert os.read(from_answers, 64) == b"ack\n\0"
    for fd in (commands, to_commands, from_answers, answers):
        os.close(fd)
    recorder.stdin.close()
    assert recorder.finish()["stop_reason"] == "command_exited"
    assert "ignoring the control command 'nonsense'" in recorder.messages


def test_a_delay_leaves_out_the_start(lab):
    lab.record("-e", EVENT, "-D", 500, "sh", "-c",
               f"{lab.stress} syscalls -n 1000; sleep 1; {lab.stress} syscalls -n 20")
    assert viewers.distinct(lab.data) == 20
