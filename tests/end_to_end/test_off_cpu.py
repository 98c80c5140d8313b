"""What `record --off-cpu`, `--span` and `sched record` put in a file, as perf reads it."""

import collections
import re
import signal
import sys
from pathlib import Path

import pytest

import viewers
from harness import Control, state, threads, wait_for
from waits import STACK_EVENTS, samples

DWARF = "--call-graph=dwarf"
SCHEDULER = {"sched:sched_switch", "sched:sched_waking", "sched:sched_wakeup_new"}
# For each line that it reads, it sleeps briefly that many times.
NAPS = """
import sys, time
print("ready", flush=True)
for line in sys.stdin:
    for _ in range(int(line)):
        time.sleep(0.00005)
    print("done", flush=True)
"""

needs_wait_ends = pytest.mark.skipif(
    not Path("/sys/kernel/btf/vmlinux").exists()
    or b"btf_trace_sched_exit_tp" not in Path("/sys/kernel/btf/vmlinux").read_bytes(),
    reason="this kernel has no sched_exit_tp")


def events_of(summary):
    return {event["name"]: event for event in summary["events"]}


def await_sleep(pid, count=1):
    wait_for(lambda: [state(tid) for tid in threads(pid)] == ["S"] * count, "every thread to sleep")


def start_napper(lab):
    napper = lab.spawn(sys.executable, "-c", NAPS)
    napper.expect("ready")
    await_sleep(napper.pid)
    return napper


def nap(napper, count):
    """Returns how many waits that made, by the kernel's own count."""
    def blocks():
        status = Path(f"/proc/{napper.pid}/status").read_text()
        return int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0])

    before = blocks()
    napper.stdin.write(b"%d\n" % count)
    napper.stdin.flush()
    napper.expect("done")
    await_sleep(napper.pid)
    # The last has not ended.
    return blocks() - before - 1


def idle_pool(lab, workers):
    pool = lab.gated("pool", "-t", workers, "--ms", 30)
    await_sleep(pool.pid, workers + 1)
    return pool


def rounds_in(workload):
    return int(workload.communicate()[0].split()[0])


@pytest.mark.parametrize("flags", [["-g"], [DWARF], [DWARF, "--capture=perf"]], ids=" ".join)
def test_every_wait_of_a_command_has_its_stack(lab, flags):
    recorder = lab.launch("--off-cpu-thresh=1", *flags, "--", lab.stress, "lock-sleep", "--ms", 100,
                          "--report")
    rounds = rounds_in(recorder)
    summary = recorder.finish()
    assert summary["lost"] == 0
    found = samples(lab.data)
    assert collections.Counter(each.event for each in found) == {
        name: event["recorded"] for name, event in events_of(summary).items() if event["recorded"]}
    assert SCHEDULER <= {each.event for each in found}
    stacks = [each for each in found if each.event in STACK_EVENTS]
    assert len({each.pid for each in stacks}) == 1
    sleeps = [each for each in stacks if each.comm == "holder" and "do_nanosleep" in each.frames]
    assert len(sleeps) == rounds
    if DWARF in flags:
        assert all("stress_sleep" in each.frames for each in sleeps)
        assert any("stress_take_lock" in each.frames for each in stacks if each.comm == "waiter")
    assert ("in spite of --off-cpu-thresh" in recorder.messages) == (
        "wait-start-stack" in events_of(summary))


@needs_wait_ends
def test_a_short_wait_is_timed_but_has_no_stack(lab):
    recorder = lab.launch("--off-cpu-thresh", " 30S ", "--", lab.stress, "lock-sleep", "--ms", 50,
                          "--report")
    rounds = rounds_in(recorder)
    assert events_of(recorder.finish())["wait-end-stack"]["recorded"] == 0
    switches = viewers.script(lab.data, "trace:trace")
    assert len(re.findall(r"prev_comm=holder .*prev_state=S", "\n".join(switches))) >= rounds


@needs_wait_ends
def test_frequent_waits_share_the_stacks_of_their_sites_in_each_file(lab):
    napper, control = start_napper(lab), Control(lab)
    recorder = lab.start("--off-cpu", DWARF, "--switch-output", control.flag, "-p", napper.pid)
    nap(napper, 1000)
    control.send("snapshot")
    nap(napper, 1000)
    files = recorder.interrupt()["files"]
    assert len(files) == 2
    for name in files:
        found = samples(lab.dir / name, frames=False)
        counts = collections.Counter(each.event for each in found)
        # A nap that is over before the thread has left its CPU is no wait.
        assert counts["wait-end-stack"] + counts["wait-site"] > 900
        assert counts["wait-site"] > counts["wait-end-stack"] > 0
        assert counts["thread-state"] == 2
        known = set()
        for each in found:
            if each.event == "wait-end-stack":
                known.add(each.raw)
            assert each.event != "wait-site" or each.raw in known


@needs_wait_ends
def test_a_stack_that_finds_the_ring_full_is_counted_as_lost(lab):
    napper = start_napper(lab)
    recorder = lab.start("--off-cpu-thresh=0", DWARF, "-m", "64K", "-p", napper.pid)
    recorder.freeze()
    waits = nap(napper, 300)
    recorder.send_signal(signal.SIGCONT)
    stacks = events_of(recorder.interrupt())["wait-end-stack"]
    assert stacks["lost"] > 0
    assert stacks["recorded"] + stacks["lost"] == waits
    assert viewers.lost_samples(lab.data, "wait-end-stack") == stacks["lost"]


def test_a_waker_outside_the_target_is_named_and_not_sampled(lab):
    target = lab.spawn("head", "-n", 1)
    await_sleep(target.pid)
    recorder = lab.start("--off-cpu", "-p", target.pid)
    waker = lab.dir / "the-waker"
    waker.symlink_to("/bin/sh")
    lab.spawn(waker, "-c", "echo", stdout=target.stdin).wait()
    # The machine's events must not keep the run going after its target.
    assert recorder.finish()["stop_reason"] == "targets_exited"
    wakings = viewers.script(lab.data, "trace:comm,event,trace")
    assert any(re.match(rf"\s*the-waker\s+sched:sched_waking: .* pid={target.pid} ", row)
               for row in wakings)
    sampled = {each.pid for each in samples(lab.data) if each.event not in SCHEDULER}
    assert sampled - {-1} == {target.pid}


@pytest.mark.parametrize("flag", ["-g", DWARF])
def test_threads_that_sleep_throughout_have_stacks(lab, flag):
    pool = idle_pool(lab, 20)
    lab.start("--off-cpu", flag, "-p", pool.pid).interrupt()
    states = [each for each in samples(lab.data) if each.event == "thread-state"]
    assert collections.Counter(each.tid for each in states) == dict.fromkeys(threads(pool.pid), 2)
    assert {each.raw[:1] for each in states} == {b"S"}
    for each in states:
        if each.tid != pool.pid:
            assert "futex_wait" in each.frames and "(/" in each.frames
            # The C library has no frame pointers, so only DWARF is sure to get past it.
            assert flag == "-g" or "stress_await_item" in each.frames


@pytest.mark.parametrize("capture", ["auto", "perf"])
def test_one_thread_and_a_pause(lab, capture):
    pool, control = idle_pool(lab, 3), Control(lab)
    worker = max(threads(pool.pid))
    recorder = lab.start("--off-cpu", "--capture", capture, "-D", -1, control.flag, "-t", worker)
    for command in ("enable", "enable", "disable", "disable", "enable"):
        control.send(command)
    recorder.interrupt()
    states = [(each.tid, each.raw) for each in samples(lab.data) if each.event == "thread-state"]
    before_pause = 4
    assert states == [(worker, bytes([ord("S"), 0, flags, 0])) for flags in (0, before_pause, 0, 0)]


@pytest.mark.parametrize("capture", ["auto", "perf"])
def test_a_cgroup(lab, capture):
    mounts = [row.split() for row in Path("/proc/mounts").read_text().splitlines()]
    roots = [row[1] for row in mounts if "perf_event" in row[3] or row[2] == "cgroup2"]
    if not roots:
        pytest.skip("no cgroup hierarchy has perf events")
    group = Path(roots[-1], lab.dir.name)
    inside, outside = start_napper(lab), start_napper(lab)
    group.mkdir()
    try:
        (group / "cgroup.procs").write_text(str(inside.pid))
        recorder = lab.start("--off-cpu", "--capture", capture, "-a", "-G", group.name)
        for napper in (inside, outside):
            nap(napper, 20)
        recorder.interrupt()
    finally:
        inside.kill()
        inside.wait()
        group.rmdir()
    pids = collections.defaultdict(set)
    for each in samples(lab.data, frames=False):
        pids["stack" if each.event in STACK_EVENTS else each.event].add(each.pid)
    assert pids["stack"] == pids["thread-state"] == {inside.pid}
    assert pids["sched:sched_switch"] >= {inside.pid, outside.pid}


def test_an_ordinary_user_gets_switch_records_and_is_told_what_is_missing(user):
    pool = idle_pool(user, 2)
    recorder = user.start("--off-cpu", DWARF, "-p", pool.pid)
    pool.tell()
    summary = recorder.finish()
    assert "without their wakers or their stacks" in recorder.messages
    assert list(events_of(summary))[1:] == ["thread-state"]
    assert viewers.record_counts(user.data)["SWITCH"] > 0
    first = [each for each in samples(user.data) if each.event == "thread-state"][:3]
    assert [each.raw[:1] for each in first] == [b"S"] * 3
    # Yama lets a process read only its own descendants.
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if not yama.exists() or yama.read_text().strip() == "0":
        assert all("libc" in each.frames for each in first)


def test_spans_of_a_function_and_between_two_events(lab):
    function = f"{lab.stress}:stress_request"
    between = "syscalls:sys_enter_clock_nanosleep..syscalls:sys_exit_clock_nanosleep"
    lab.record("--span", function, "--span", f" {between}\r\n", "--", lab.stress, "requests",
               "-n", 1000, "--ms", 20, "--slow-ms", 1)
    marks = [each.event for each in samples(lab.data, frames=False) if each.comm == "server"]
    # It pauses after each hundredth of the requests, and within one of the slow ones.
    for span, count in ((function, 1000), (between, 101)):
        assert [mark for mark in marks if mark.endswith(span)] == [
            f"span-start:{span}", f"span-end:{span}"] * count


def test_of_10000_requests_only_the_three_slow_ones_cause_dumps(lab):
    recorder = lab.launch("--overwrite", "--dump-slower-than", "75ms", "--span",
                          f"{lab.stress}:stress_request", "--", lab.stress, "requests",
                          "-n", 10_000, "--ms", 1000, "--slow-ms", 150)
    summary = recorder.finish()
    dumps = [dump["path"] for dump in summary["dumps"]]
    assert summary["files"] == [*dumps, "perf.data"] and len(dumps) == 3
    assert re.findall(r"dumped (\S+) because '.*:stress_request' took", recorder.messages) == dumps
    ends_before = 0
    for name, slow in zip(dumps, (2500, 5000, 7500)):
        found = samples(lab.dir / name, frames=False)
        trigger, = (each for each in found if each.event == "dump-trigger")
        marks = [each for each in found if each.event.startswith("span-")]
        ends = [each for each in marks if each.event.startswith("span-end")]
        end = ends[slow - ends_before]
        start = marks[marks.index(end) - 1]
        duration = int.from_bytes(trigger.raw[4:], "little")
        assert trigger.tid == end.tid and duration >= 150_000_000
        assert abs(trigger.ns - end.ns) + abs(trigger.ns - duration - start.ns) < 10_000_000
        # A ring drops the few samples that come while it is being copied, and says so.
        ends_before += len(ends) + viewers.lost_samples(lab.dir / name, end.event)


@pytest.mark.parametrize("flags, most", [([], 10), (["--dump-hold-off", "1h"], 1)], ids=str)
def test_a_storm_of_slow_spans_is_held_off(lab, flags, most):
    summary = lab.record("--overwrite", "--dump-slower-than", "1us", *flags, "-m", "256K", "--span",
                         f"{lab.stress}:stress_request", "--", lab.stress, "requests",
                         "-n", 1000, "--ms", 500, "--slow-ms", 1)
    assert 1 <= len(summary["dumps"]) <= most + (0 if flags else summary["seconds"] + 1)
    assert any(" triggers)" in dump["trigger"] for dump in summary["dumps"]) or flags
    # The triggers that were still held off are in the last file.
    assert not flags or sum(each.event == "dump-trigger" for each in samples(lab.data)) > 1


def test_a_requested_dump_says_so_and_has_the_sleepers(lab):
    pool, control = idle_pool(lab, 2), Control(lab)
    recorder = lab.launch("--off-cpu", "--overwrite", control.flag, "-p", pool.pid)
    control.send("snapshot")
    summary = recorder.interrupt()
    assert [dump["trigger"] for dump in summary["dumps"]] == ["it was requested"]
    request, end_of_run = 0, 4
    for name, cause in zip(summary["files"], (request, end_of_run)):
        found = samples(lab.dir / name)
        assert [each.raw[0] for each in found if each.event == "dump-trigger"] == [cause]
        sleepers = {each.tid for each in found if each.event == "thread-state"}
        assert sleepers == set(threads(pool.pid))


@pytest.mark.parametrize("words, message", [
    ("--off-cpu --per-thread true", "leave out --per-thread"),
    ("--off-cpu -a -G a,b true", "--off-cpu records one cgroup"),
    ("--off-cpu -e sched:sched_waking true", "--off-cpu already records 'sched:sched_waking'"),
    ("--off-cpu-thresh soon true", "write it as 50us"),
    ("--span main true", "FILE:FUNCTION or START_EVENT..END_EVENT"),
    ("--span sched:sched_switch.. true", "lacks an event"),
    ("--span cs..cs true", "starts and ends at the same event"),
    ("--span cpu-clock..cs true", "cannot mark a span"),
    ("--span ../missing:main true", "cannot read '../missing'"),
    ("--span /bin/true:missing true", "defines no function 'missing'"),
    ("--overwrite --dump-slower-than 1ms true", "add --span"),
    ("--span a:b --dump-slower-than 1ms true", "add --overwrite"),
    ("--overwrite --dump-hold-off 1s true", "no dumps to hold off"),
])
def test_bad_input_names_the_fix(lab, words, message):
    assert message in lab.run(lab.collect, "record", *words.split(), status=2)[1]
    assert not lab.data.exists()


def test_perf_reads_what_sched_record_writes(lab):
    workload = lab.own_stress()
    lab.run(lab.collect, "sched", "record", "--", workload, "lock-sleep", "--ms", 50)
    assert {name for name, _ in viewers.attrs(lab.data)} >= SCHEDULER | {
        "sched:sched_stat_runtime", "sched:sched_process_fork", "sched:sched_migrate_task"}
    table = viewers.perf("sched", "latency", path=lab.data, quiet=False)
    assert workload.name in table and "waiter" in table
