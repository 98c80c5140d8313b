"""Batched capture by BPF gives what perf's path gives, and keeps the same promises."""

import collections
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import captures
import viewers
from harness import CPUS, EVENT, Control, children, scale, state, threads, wait_for

LEAVE = "syscalls:sys_exit_getppid"
BPF = "--capture=bpf"
CALLS = scale(200_000, 10_000_000)


def paths(summary):
    return {event["name"]: (event["capture"], event["capture_reason"])
            for event in summary["events"]}


def own_rows(path, pid, fields="pid,tid,time,event", quiet=True):
    return viewers.script(path, fields, "--pid", str(pid), quiet=quiet)


def programs_of(pid):
    """The ids of the BPF programs that a process holds."""
    infos = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    return set(re.findall(r"prog_id:\s+(\d+)", infos))


def test_both_paths_give_the_same_samples(lab):
    events = ",".join(captures.EVENTS)
    workload = lab.own_stress()
    by_bpf = lab.start("-a", "-e", events)
    lab.data.rename(lab.dir / "bpf.data")
    by_perf = lab.start("-a", "-e", events, "--capture=perf", "-k", "monotonic")
    lab.run(workload, "mixed", "-n", 20)
    for recorder, path in ((by_perf, "perf"), (by_bpf, "bpf")):
        summary = recorder.interrupt()
        assert summary["lost"] == 0
        assert {event["capture"] for event in summary["events"]} == {path}
    captures.assert_same(lab.dir / "bpf.data", lab.data, workload.name)
    # Nothing tells a reader which path it was.
    assert viewers.attrs(lab.dir / "bpf.data") == viewers.attrs(lab.data)


@pytest.mark.parametrize("count", [2, pytest.param(1000, marks=pytest.mark.plain_build),
                                   pytest.param(5000, marks=pytest.mark.plain_build)])
def test_every_entry_and_return_once(lab, count):
    workload = lab.gated("syscalls", "-n", CALLS, "-t", count)
    recorder = lab.start("-a", "-e", f"{EVENT},{LEAVE}")
    workload.tell()
    workload.wait()
    summary = recorder.interrupt()
    assert summary["lost"] == 0
    assert {path for path, _ in paths(summary).values()} == {"bpf"}
    rows = own_rows(lab.data, workload.pid)
    assert len(set(rows)) == len(rows)
    assert collections.Counter(row.split()[-1] for row in rows) \
        == {f"{EVENT}:": CALLS, f"{LEAVE}:": CALLS}


def test_timer_wakeups_on_a_cpu_that_floods_with_calls_are_all_there(lab):
    wakeups = scale(2000, 10_000)
    workload = lab.gated("timers", "-n", wakeups)
    recorder = lab.start("-a", "-z", "-e", f"{EVENT},sched:sched_waking,sched:sched_switch")
    workload.tell()
    workload.wait()
    assert recorder.interrupt()["lost"] == 0
    # The sleeper's own sequence: each time it goes to sleep, a wake-up follows.
    steps, current = "", {}
    for row in viewers.script(lab.data, "trace:cpu,event,trace"):
        switch = re.match(r" *(\S+).* prev_pid=(\d+).* prev_state=(\S+) .* next_pid=(\d+)", row)
        if re.search(rf"waking: .* pid={workload.pid} ", row):
            steps += "W"
        elif switch:
            cpu, leaving, left_in, coming = switch.groups()
            # Some hosts hide all that happens while one of their own tasks has the CPU.
            steps += "?" * (current.get(cpu, leaving) != leaving)
            steps += "S" * (leaving == str(workload.pid) and left_in in "SD")
            current[cpu] = coming
    hidden = len(re.findall(r"S\?+(?=S)", steps))
    assert hidden < wakeups // 100 and len(re.findall(r"S\?*W", steps)) + hidden >= wakeups
    assert "SS" not in steps


@pytest.mark.parametrize("ring", ["4K", "1M"])
def test_loss_while_stopped_adds_up_for_each_event_and_cpu(lab, ring):
    workload = lab.spawn(lab.stress, "grow", "-n", 200_000, "-t", 4, "--ms", 0, "--gate")
    workload.expect("waiting")
    workload.tell()
    workload.expect("ready")
    recorder = lab.start(BPF, "-m", ring, "-e", f"{EVENT},{LEAVE}", "-p", workload.pid)
    recorder.freeze()
    workload.tell()
    workload.wait()
    recorder.send_signal(signal.SIGCONT)
    summary = recorder.finish()

    in_file = viewers.count_by(lab.data, "event", quiet=False)
    for event in summary["events"]:
        assert event["lost"] == event["lost_in_ring"] > 0
        assert [cpu["recorded"] + cpu["lost"] for cpu in event["cpus"] if cpu["cpu"] in CPUS] \
            == [200_000] * len(CPUS)
        assert in_file[event["name"] + ":"] == event["recorded"]
        assert viewers.lost_samples(lab.data, event["name"]) == event["lost"]


def test_a_stalled_pipe_loses_only_what_is_counted(lab):
    recorder = lab.launch(BPF, "-e", EVENT, "-o", "-", "--buffer-size", "4M", "-m", "1M", "--",
                          "sh", "-c", f"{lab.stress} syscalls -n 600000 -t 2; touch done; read x")
    wait_for((lab.dir / "done").exists, "the workload's end")
    recorder.tell()
    lab.data.write_bytes(recorder.stdout.read())
    summary = recorder.finish()
    assert summary["lost_in_buffer"] > 0
    assert viewers.distinct(lab.data, quiet=False) == summary["recorded"]
    # The shell calls getppid once.
    assert summary["recorded"] + summary["lost"] == 600_001


@pytest.mark.parametrize("workload", ["forks", "threads", "relay"])
@pytest.mark.parametrize("attaches", [False, True], ids=["command", "pid"])
def test_children_are_followed_and_other_tasks_are_not(lab, workload, attaches):
    bystander = lab.spawn(sys.executable, "-c", "import os, time\n"
                          "while True: os.getppid(); time.sleep(0.001)")
    words = [workload, "-n", 5000, "-t", 20, "--ms", 20]
    if attaches:
        target = lab.gated(*words)
        recorder = lab.start(BPF, "-e", EVENT, "-p", target.pid)
        target.tell()
    else:
        recorder = lab.launch(BPF, "-e", EVENT, lab.stress, *words)
    assert recorder.finish()["recorded"] == viewers.distinct(lab.data) == 5000
    assert bystander.poll() is None


def test_a_command_is_recorded_from_its_exec_and_without_children_on_request(lab):
    lab.record(BPF, "-i", "-e", "raw_syscalls:*", "sh", "-c", f"{lab.stress} syscalls -n 50; true")
    rows = viewers.script(lab.data, "trace:comm,event,trace")
    assert rows[0].split() == ["sh", "raw_syscalls:sys_exit:", "NR", "59", "=", "0"]
    assert {row.split()[0] for row in rows} == {"sh"}


def test_one_thread(lab):
    workload = lab.gated("syscalls", "-n", 3000, "-t", 3)
    chosen = max(threads(workload.pid))
    recorder = lab.start(BPF, "-e", EVENT, "-t", chosen)
    workload.tell()
    recorder.finish()
    assert viewers.count_by(lab.data, "tid") == {str(chosen): 1000}


def test_one_cpu(lab):
    workload = lab.spawn(lab.stress, "grow", "-n", 1000, "-t", 2, "--ms", 0, "--gate")
    workload.expect("waiting")
    workload.tell()
    workload.expect("ready")
    recorder = lab.start("-C", CPUS[-1], "-e", EVENT)
    workload.tell()
    workload.wait()
    assert paths(recorder.interrupt())[EVENT][0] == "bpf"
    rows = own_rows(lab.data, workload.pid, "pid,cpu")
    assert collections.Counter(row.split()[1] for row in rows) == {f"[{CPUS[-1]:03}]": 1000}


def test_a_pause_leaves_out_exactly_what_happens_in_it(lab):
    control = Control(lab)
    recorder = lab.start("-a", "-D", -1, "-e", EVENT, control.flag)
    workload = lab.own_stress()
    for command, calls in (("ping", 1), ("enable", 20), ("disable", 300), ("enable", 4000)):
        control.send(command)
        lab.run(workload, "syscalls", "-n", calls)
    assert paths(recorder.interrupt())[EVENT][0] == "bpf"
    assert viewers.count_by(lab.data, "comm")[workload.name] == 4020


@pytest.mark.parametrize("flags", [["--switch-output=500K"], ["-z"], ["-z", "--switch-output=50K"]],
                         ids=" ".join)
def test_rotation_and_compression_keep_every_sample_once(lab, flags):
    summary = lab.record(BPF, "-e", EVENT, *flags, lab.stress, "syscalls", "-n", 30_000, "-t", 4)
    assert viewers.distinct(*(lab.dir / name for name in summary["files"])) == 30_000


def test_the_size_limit_ends_the_run(lab):
    summary = lab.record(BPF, "-e", EVENT, "--max-size", "1M", lab.stress, "syscalls", "-n", 10**9)
    assert summary["stop_reason"] == "max_size"
    assert lab.data.stat().st_size < 1.2 * 2**20
    assert viewers.distinct(lab.data, quiet=False) == summary["recorded"] > 10_000


def test_a_flight_recorder_keeps_the_newest_samples_and_several_times_as_many(lab):
    kept = {}
    for path in ("bpf", "perf"):
        lab.record(f"--capture={path}", "--overwrite", "-m", "256K", "-e", "raw_syscalls:*",
                   "taskset", "-c", CPUS[0], lab.stress, "syscalls", "-n", 50_000)
        rows = viewers.script(lab.data, "trace:comm,time,event,trace")
        assert "NR 231 " in rows[-1] and len(set(rows)) == len(rows)
        assert {row.split()[0] for row in rows} <= {"collect-stress", "taskset"}
        kept[path] = len(rows)
    assert 5 * kept["perf"] < kept["bpf"] < 100_000


def test_each_dump_has_what_was_staged_since_the_last(lab):
    control = Control(lab)
    recorder = lab.launch("-a", "--overwrite", "-e", EVENT, control.flag)
    workload = lab.own_stress()
    for calls in (3, 5000, 7):
        control.send("ping")
        lab.run(workload, "syscalls", "-n", calls)
        control.send("snapshot")
    dumps = recorder.interrupt()["files"]
    assert [viewers.count_by(lab.dir / name, "comm")[workload.name] for name in dumps] \
        == [3, 5000, 7, 0]


def test_a_killed_run_keeps_a_quiet_cpus_records_and_leaves_nothing_loaded(lab):
    recorder = lab.start("-a", "-e", EVENT)
    loaded = programs_of(recorder.pid)
    assert loaded
    workload = lab.own_stress()
    lab.run(workload, "syscalls", "-n", 3)
    # Three records fill no chunk, so only the reader's own look at the stage can find them.
    wait_for(lambda: viewers.count_by(lab.data, "comm", quiet=False)[workload.name] == 3,
             "the staged records")
    recorder.kill()
    recorder.wait()
    assert viewers.count_by(lab.data, "comm", quiet=False)[workload.name] == 3

    def still_loaded():
        listing = subprocess.check_output(["bpftool", "prog", "show"], text=True)
        return loaded & set(re.findall(r"(?m)^(\d+):", listing))
    wait_for(lambda: not still_loaded(), "the programs to be unloaded")


def test_the_collectors_own_calls_are_left_out_but_not_its_switches(lab):
    recorder = lab.start("-a", "-e", "raw_syscalls:*,sched:sched_switch")
    lab.run(lab.stress, "syscalls", "-n", 1000)
    recorder.interrupt()
    assert {row.split()[-1] for row in own_rows(lab.data, recorder.pid)} == {"sched:sched_switch:"}


def test_the_two_paths_run_side_by_side_in_time_order(lab):
    workload = lab.gated("windows", "-n", 500)
    recorder = lab.start("-a", "-e", EVENT, "-e", "syscalls:sys_enter_getuid", "--filter",
                         f"common_pid >= {workload.pid} || common_pid < {workload.pid}",
                         "-e", "syscalls:sys_enter_getgid")
    workload.tell()
    workload.wait()
    assert list(paths(recorder.interrupt()).values()) == [
        ("bpf", "that costs the traced programs least"), ("perf", "it has a filter"),
        ("bpf", "that costs the traced programs least")]
    assert "it has a filter" in recorder.messages
    letters = "".join(row.rstrip(": ")[-3] for row in own_rows(lab.data, workload.pid, "pid,event"))
    assert letters == "upppgppppp" * 500


@pytest.mark.parametrize("words, reason", [
    (["-e", f"{EVENT}/call-graph=fp/"], "it needs a stack"),
    (["-e", EVENT, "--filter", "common_pid != 0"], "it has a filter"),
    (["-e", EVENT, "-c", 10], "it has a period"),
    (["-e", f"{{{EVENT},{LEAVE}}}"], "it is in a group"),
    (["-e", EVENT, "-k", "monotonic_raw"], "the clock is not monotonic"),
    (["-e", EVENT, "-d"], "its samples need more than the payload"),
    (["-e", EVENT, "--per-thread"], "its rings are per thread"),
    (["-e", "sched:sched_process_fork"], "there is no BPF program for it"),
    (["-e", "cpu-clock"], "there is no BPF program for it"),
])
def test_what_bpf_cannot_serve_is_refused_with_the_reason(lab, words, reason):
    recorder = lab.launch(BPF, *words, "touch", "ran")
    assert recorder.wait() != 0
    assert reason in recorder.messages and "leave out --capture bpf" in recorder.messages
    assert not (lab.dir / "ran").exists() and not lab.data.exists()


def test_auto_leaves_a_command_on_perfs_path(lab):
    assert paths(lab.record("-e", EVENT, "true"))[EVENT][0] == "perf"


@pytest.mark.plain_build
@pytest.mark.parametrize("under, reason", [
    (["setpriv", "--bounding-set=-bpf,-sys_admin"], "lacks CAP_BPF"),
    (["sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "-"], "has no BTF"),
    (["unshare", "--pid", "--fork", "--mount-proc"], "pid namespace"),
], ids=["privilege", "btf", "pid-namespace"])
def test_without_bpf_auto_takes_perfs_path_and_doctor_says_why(lab, under, reason):
    under = ["unshare", "-m", "sh", "-c",
             'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"', "-", *under]
    workload = lab.own_stress()
    words = ["-a", "-e", EVENT, "--", workload, "syscalls", "-n", 100]
    path, said = paths(lab.record(*words, under=under))[EVENT]
    assert path == "perf" and reason in said
    assert viewers.count_by(lab.data, "comm", quiet=False)[workload.name] == 100
    assert reason in lab.run(*under, lab.collect, "record", BPF, *words, status=125)[1]
    assert re.search(f"BPF +not available: .*{reason}", lab.run(*under, lab.collect, "doctor")[0])


def test_perfs_own_commands_read_the_file(lab):
    workload = lab.own_stress()
    lab.record("-a", "-e", "sched:sched_switch,sched:sched_waking,sched:sched_wakeup,"
               "sched:sched_wakeup_new,sched:sched_migrate_task,sched:sched_stat_runtime,"
               "raw_syscalls:*", "--", workload, "pipe", "-n", 100)
    for view in ("latency", "timehist"):
        assert workload.name in lab.run("unshare", "-m", "perf", "sched", "-i", lab.data, view)[0]
    lab.run("unshare", "-m", "perf", "trace", "-f", "-i", lab.data, "-o", "calls.txt")
    calls = (lab.dir / "calls.txt").read_text(errors="replace")
    assert len(re.findall(rf"{workload.name}/\d+ write\(.*count: 1\b", calls)) == 200
    assert viewers.functions(lab.data)["__traceiter_sched_switch"] >= 200


def test_trace_shows_a_quiet_programs_calls_while_it_runs(lab):
    tracer = lab.spawn(lab.collect, "trace", BPF, "-e", EVENT, "sh", "-c", "read x")
    assert b"getppid" in tracer.stdout.readline()
    assert state(children(tracer.pid)["sh"]) != "Z"
    os.kill(tracer.pid, signal.SIGINT)
    tracer.wait()
