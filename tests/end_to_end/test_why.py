"""collect why, on workloads whose waits have known causes and on real servers."""

import collections
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import reports
import servers
import viewers
from harness import CPUS, Control, Lab, children, state, threads, wait_for
from made_up_recording import MS, MadeUpRecording

STATES = ("running", "runnable", "blocked", "unknown")
DWARF = "--call-graph=dwarf"
# So that the rest of the machine is rarely the cause.
FAVOURED = ("nice", "-n", -20)
# A woken thread that takes longer than this to get the CPU has waited for a tick.
AT_ONCE_NS = 500_000
# A sanitizer makes collect's real-time threads so slow that they become a cause themselves.
measures_shares = pytest.mark.plain_build

pytestmark = [pytest.mark.one_thread, pytest.mark.usefixtures("idle_cpus")]


def why(lab, *words):
    """The JSON, once its sums have been checked."""
    answer = json.loads(lab.run(lab.collect, "why", "-i", "perf.data", "--json", *words)[0])
    for each in answer["threads"] + answer["spans"]:
        assert sum(each[f"{name}_ns"] for name in STATES) == each["wall_ns"]
        assert sum(cause["ns"] for cause in each["causes"]) == each["wall_ns"]
    return answer


def screen(lab, *words):
    text = lab.run(lab.collect, "why", "-i", "perf.data", *words)[0]
    assert len(text.splitlines()) <= 45, text
    return text


def by_name(answer):
    return {thread["comm"]: thread for thread in answer["threads"]}


def share(explained, comm=None, state=None, function=None):
    """Of the time of a thread or a span, the part whose cause fits. Time for which the rest of
    the machine had the CPU does not count."""
    own = [cause for cause in explained["causes"] if not is_competition(explained, cause)]
    return sum(cause["ns"] for cause in own
               if comm in (None, cause["comm"]) and state in (None, cause["state"])
               and function in (None, *cause["stack"])) / sum(cause["ns"] for cause in own)


def is_competition(explained, cause):
    return (cause["pid"] != explained["pid"] and cause["state"] == "running"
            and cause["waits"][-1]["state"] == "runnable")


def record(lab, *workload, options=("--off-cpu", DWARF)):
    return lab.run(lab.collect, "record", "-q", *options, *FAVOURED, lab.stress, *workload)[0]


def stolen_ns():
    """The time for which a hypervisor has taken the CPUs, which schedstat leaves out."""
    ticks = int(Path("/proc/stat").read_text().split()[8])
    return ticks * 10**9 // os.sysconf("SC_CLK_TCK")


def handovers_ns(lab, path):
    """For each thread, the time from the wake-ups that preempted it at once to their switches.

    It still runs during that time, but schedstat gives the time to the thread that was woken.
    """
    woken, arrived, total = {}, {}, collections.Counter()
    for line in lab.run(lab.collect, "script", "-i", path, "--json", "-G")[0].splitlines():
        row = json.loads(line)
        if row["event"] == "sched:sched_waking":
            woken[row["fields"]["pid"]] = row["time_ns"]
        elif row["event"] == "sched:sched_switch":
            leaving, coming = row["fields"]["prev_pid"], row["fields"]["next_pid"]
            since = woken.pop(coming, 0)
            if since > arrived.get(leaving, since) and row["time_ns"] - since < AT_ONCE_NS:
                total[leaving] += row["time_ns"] - since
            arrived[coming] = row["time_ns"]
    return total


def assert_as_in_schedstat(thread, state, schedstat_ns, handovers, stolen=0):
    """Some hosts hide their own tasks' events. Time across those is unknown, in either state."""
    margin = max(0.02 * schedstat_ns, 2e6)
    handover = handovers[thread["tid"]]
    more, less = (handover + stolen, 0) if state == "running" else (0, handover)
    assert thread["unknown_ns"] < 0.1 * thread["wall_ns"]
    assert -margin - less - thread["unknown_ns"] <= thread[f"{state}_ns"] - schedstat_ns \
        <= margin + more


def need_a_disk(lab):
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", lab.dir], text=True).strip()
    if kind in ("tmpfs", "ramfs"):
        pytest.skip("a sync needs a disk; set TMPDIR to a folder on one")


@measures_shares
@pytest.mark.parametrize("workload, thread, cause, sentence", [
    ("lock-sleep", "waiter", ("holder", "blocked", "stress_sleep"),
     r"waiting in stress_take_lock.*\(lock.*\n.*for holder, which was in usleep, from stress_sl"),
    ("lock-compute", "waiter", ("holder", "running", "stress_compute"),
     "for holder, which was running in stress_compute"),
    ("lock-preempted", "waiter", ("hog", "running", "stress_compute"),
     "for holder, which was runnable behind hog"),
    ("chain -t 4", "client", ("backend", "blocked", "stress_sleep"),
     r"\(network or pipe.*\n.*for backend \(through stage-\*\), which was in usleep"),
    ("condition", "consumer", ("producer", "running", "stress_compute"),
     r"stress_await_item \(condition.*\n.*for producer, which was running in stress_compute"),
    ("hog", "victim", ("hog", "running", "stress_compute"), "runnable\n.* behind hog"),
    ("sleeper", "sleeper", ("sleeper", "blocked", "stress_sleep"), r"\(sleep.*\n.*for a timer"),
])
def test_the_top_cause(lab, workload, thread, cause, sentence):
    has_hog = workload in ("hog", "lock-preempted")
    before = stolen_ns()
    # The hog seldom waits, so it takes long for 2% of its waiting to exceed one tick.
    kernels = record(lab, *workload.split(), "--ms", 2500 if has_hog else 400, "--schedstat")
    stolen = stolen_ns() - before
    found = by_name(why(lab))
    top = found[thread]["causes"][0]
    assert (top["comm"], top["state"]) == cause[:2] and cause[2] in top["stack"]
    assert top["tid"] == found[cause[0]]["tid"] and top["pid"] == found[cause[0]]["pid"]
    assert share(found[thread], *cause) > 0.7
    assert re.search(sentence, screen(lab, "--comm", thread))
    # A timer's interrupt hits the bystander, which is a cause only where it had the CPU, or the
    # lock on the maps that both threads take as they start.
    assert all(each["waits"][-1]["state"] == "runnable"
               or each["waits"][-1]["kind"] in ("lock", "page fault", "uninterruptible")
               for each in found[thread]["causes"] if each["comm"] == "bystander")

    # Each thread reads its schedstat a little before it exits.
    if has_hog:
        handovers = handovers_ns(lab, lab.data)
        for name, tid, running, runnable in map(str.split, kernels.splitlines()):
            ours = found[name]
            assert ours["tid"] == int(tid)
            if name != "waiter":
                assert_as_in_schedstat(ours, "running", int(running), handovers, stolen)
                assert_as_in_schedstat(ours, "runnable", int(runnable), handovers)


@measures_shares
def test_a_holder_that_syncs(lab):
    need_a_disk(lab)
    record(lab, "lock-sync", "--ms", 400)
    waiter = by_name(why(lab))["waiter"]
    assert share(waiter, "holder", function="stress_flush") > 0.7
    on_disk = [each for each in waiter["causes"] if each.get("kind") == "disk"]
    assert {each["comm"] for each in on_disk} == {"holder"}
    assert "stress_take_lock" in on_disk[0]["waits"][0]["stack"]
    assert "for holder, which was in fdatasync, from stress_flush" in screen(lab)


def test_idle_workers_are_folded_and_kept_apart(lab):
    pool = lab.gated("pool", "-t", 500, "--ms", 200)
    wait_for(lambda: {state(tid) for tid in threads(pool.pid)} == {"S"}, "the workers to sleep")
    recorder = lab.start("--off-cpu", DWARF, "-p", pool.pid)
    pool.tell()
    recorder.finish()
    busy, idle = screen(lab).split("\nIdle")
    assert "worker-* (500 threads)" in busy
    assert not re.search(r"stress_await_item.*\(condition", busy)
    assert re.search(r"worker-\* in pthread_cond_wait, from stress_await_item", idle)
    assert len(why(lab, "--comm", "worker-*")["threads"]) == 500


def test_threads_that_sleep_throughout_count(lab):
    pool = lab.gated("pool", "-t", 3)
    wait_for(lambda: {state(tid) for tid in threads(pool.pid)} == {"S"}, "the workers to sleep")
    lab.record("--off-cpu", DWARF, "-p", pool.pid, "sleep", 0.1)
    found = why(lab)["threads"]
    assert {each["tid"] for each in found} == set(threads(pool.pid))
    for each in found:
        assert each["wall_ns"] > 0.1e9 and each["running_ns"] == each["runnable_ns"] == 0
    assert share(by_name({"threads": found})["worker-2"], function="stress_await_item") > 0.9


@measures_shares
def test_the_three_slow_requests(lab):
    span = f"{lab.stress}:stress_request"
    record(lab, "requests", "-n", 10_000, "--ms", 100, options=("--span", span, DWARF))
    answer = why(lab, "--slowest", 3)
    assert answer["percentiles"][0]["count"] == 10_000
    assert answer["percentiles"][0]["p99_ns"] < 10e6
    slept, computed, locked = sorted(answer["spans"], key=lambda each: each["start_ns"])
    assert all(each["wall_ns"] >= 100e6 for each in answer["spans"])
    assert share(slept, "server", "blocked", "stress_sleep") > 0.7
    assert share(computed, "server", "running", "stress_compute") > 0.7
    assert share(locked, "holder", "blocked", "stress_sleep") > 0.7
    text = screen(lab, "--slowest", 3)
    assert "10,000 spans" in text and "for holder, which was in usleep" in text
    assert "--slowest 3" in screen(lab)


@measures_shares
def test_each_dump_explains_its_slow_request(lab):
    options = ("--overwrite", f"--span={lab.stress}:stress_request", "--dump-slower-than=80ms")
    record(lab, "requests", "-n", 10_000, "--ms", 400, options=(*options, DWARF))
    causes = []
    for dump in sorted(lab.dir.glob("perf.data.*")):
        causes += [span["causes"][0] for span in why(lab, dump, "--slowest", 3)["spans"]
                   if span["wall_ns"] >= 80e6]
    assert [(each["comm"], each["state"]) for each in causes] == [
        ("server", "blocked"), ("server", "running"), ("holder", "blocked")]


def test_filters_choose_threads_and_time(lab):
    record(lab, "chain", "-t", 2, "--ms", 100, options=["--off-cpu"])
    found = by_name(why(lab))
    assert {"client", "stage-1", "backend"} == found.keys()
    client = found["client"]
    for words in (["--pid", client["pid"]], ["--tid", f" {client['tid']},"], ["--comm", "client,"]):
        assert why(lab, *words)["threads"] == [client]
    first = client["start_ns"] + client["wall_ns"] // 2
    seconds = ",".join(f"{ns // 10**9}.{ns % 10**9:09}" for ns in (first, first + 999_999))
    part = by_name(why(lab, "--time", seconds))["client"]
    assert (part["start_ns"], part["wall_ns"]) == (first, 1_000_000)

    for words, message in ((["--comm", "nobody"], "no thread's time passes --comm nobody"),
                           (["--slowest", 1], "record with --span")):
        assert message in lab.run(lab.collect, "why", "perf.data", *words, status=2)[1]
    lab.record("true")
    assert "record --off-cpu" in lab.run(lab.collect, "why", "perf.data", status=2)[1]


def test_cpu_samples_are_the_targets_alone_and_keep_their_names_to_the_end(lab):
    lab.spawn(lab.stress, "spin", "--ms", 100_000)
    record(lab, "spin", "--ms", 200, options=["--off-cpu"])
    rows = [json.loads(row) for row in lab.run(lab.collect, "script", "perf.data", "--json",
                                               "-G")[0].splitlines()]
    pid = why(lab)["threads"][0]["pid"]
    samples = [row["pid"] for row in rows if row["event"] in ("cpu-clock", "cycles")]
    assert len(samples) > 20 and set(samples) <= {pid, -1}
    assert all(row["comm"] for row in rows if row["pid"] == pid and row["tid"] != -1)


def test_names_stay_text(lab):
    program = "open('/proc/self/comm', 'wb').write(b'\\x1b[2J\"\\xff\\n1')"
    lab.record("--off-cpu", sys.executable, "-c", program)
    assert "\\x1b[2J\"\\xff\\x0a1 (thread" in screen(lab)
    assert why(lab)["threads"][0]["comm"] == "\x1b[2J\"\ufffd\n1"


def test_time_across_a_loss_is_unknown(lab):
    recorder = lab.start("--off-cpu", "-m", 16, lab.stress, "pipe", "-n", 30_000, "--gate")
    recorder.expect("ready")
    pid = children(recorder.pid)["collect-stress"]
    recorder.freeze()
    recorder.tell()
    wait_for(lambda: state(pid) == "Z", "the workload's end")
    recorder.send_signal(signal.SIGCONT)
    assert recorder.finish()["lost"] > 0
    (main,) = why(lab, "--tid", pid)["threads"]
    # What was recorded has far fewer round trips than that would take.
    assert main["unknown_ns"] > main["running_ns"]
    text, messages = lab.run(lab.collect, "why", "perf.data")
    assert "unknown, because records are missing" in text and "lost while recording" in messages


def test_a_pause_is_unknown(lab):
    sleeper = lab.spawn("sleep", 1000)
    control = Control(lab)
    recorder = lab.start("--off-cpu", control.flag, "-p", sleeper.pid)
    control.send("disable")
    lab.run("sleep", 0.1)
    control.send("enable")
    recorder.interrupt()
    (found,) = why(lab)["threads"]
    assert found["unknown_ns"] > 0.1e9 and found["blocked_ns"] > 0


def test_a_cgroups_cpu_limit(lab):
    roots = [Path("/sys/fs/cgroup/cpu"), Path("/sys/fs/cgroup")]
    root = next((each for each in roots if (each / "cgroup.procs").exists()), None)
    if not root or not os.access(root, os.W_OK):
        pytest.skip("no cgroup hierarchy can be written")
    group = root / lab.dir.name
    group.mkdir()
    try:
        limits = [each for each in (group / "cpu.max", group / "cpu.cfs_quota_us") if each.exists()]
        if not limits:
            pytest.skip("cgroups have no CPU controller here")
        limits[0].write_text("10000")
        lab.record("--off-cpu", "taskset", "-c", CPUS[-1], "sh", "-c",
                   f"echo $$ > {group}/cgroup.procs; exec {lab.stress} spin --ms 500")
    finally:
        wait_for(lambda: not (group / "cgroup.procs").read_text(), "the cgroup to empty")
        group.rmdir()
    spinner = max(why(lab)["threads"], key=lambda each: each["running_ns"])
    limited = sum(each["ns"] for each in spinner["causes"] if each.get("kind") == "CPU limit")
    assert limited + spinner["runnable_ns"] > 0.7 * spinner["wall_ns"]
    if not limited:
        pytest.skip("the CPU was never idle, so the limit looks like competition")
    assert "held back by its cgroup's CPU limit" in screen(lab)


def test_running_time_is_that_between_the_switches_that_perf_reads(lab):
    record(lab, "hog", "--ms", 300, options=["--off-cpu"])
    found = [each for each in why(lab)["threads"] if each["comm"] in ("hog", "victim")]
    switches = [re.match(r" *(\d+)\.(\d+):.* prev_pid=(\d+) .* next_pid=(\d+)", line)
                for line in viewers.script(lab.data, "time,trace", "-G", quiet=False)]
    arrived, running = {}, collections.Counter()
    for seconds, ns, leaving, coming in (map(int, each.groups()) for each in switches if each):
        time = seconds * 10**9 + ns
        running[leaving] += time - arrived.pop(leaving, time)
        arrived[coming] = time
    assert len(found) == 2
    for each in found:
        assert 0 <= each["running_ns"] - running[each["tid"]] <= each["unknown_ns"]


def test_an_ordinary_user_gets_the_times_and_is_told_what_is_missing(programs, user):
    with Lab(programs) as root:
        watcher = root.start("-a", "-e", "sched:sched_switch,sched:sched_waking")
        before = stolen_ns()
        kernels = user.run(user.collect, "record", "--off-cpu", user.stress, "hog", "--ms", 300,
                           "--schedstat")[0]
        stolen = stolen_ns() - before
        watcher.interrupt()
        handovers = handovers_ns(root, root.data)
    found = by_name(why(user))
    for name, tid, running, runnable in map(str.split, kernels.splitlines()):
        assert_as_in_schedstat(found[name], "running", int(running), handovers, stolen)
        assert sum(found[name][f"{each}_ns"] for each in ("runnable", "blocked", "unknown")) \
            >= 0.98 * int(runnable) - handovers[int(tid)]
    assert found["victim"]["runnable_ns"] > 5 * found["victim"]["blocked_ns"]
    assert share(found["victim"], "hog") > 0.1
    assert "no wake-ups" in user.run(user.collect, "why", "perf.data")[1]


def test_it_reads_perfs_recording(lab):
    lab.run("unshare", "-m", "perf", "sched", "record", "-m", 512, "-o", "perf.data", "--",
            *FAVOURED, lab.stress, "lock-compute", "--ms", 200)
    found = by_name(why(lab, "--comm", "waiter,holder"))
    assert share(found["waiter"], "holder", "running") > 0.7


def test_wall_time_weighs_stacks(lab):
    record(lab, "lock-compute", "--ms", 300)
    found = by_name(why(lab))
    report = (lab.collect, "report", "-i", "perf.data")
    folded = reports.stacks(lab.run(*report, "--wall", "--folded")[0])
    microseconds = collections.Counter()
    for stack, count in folded.items():
        microseconds[stack[0], stack[-1].strip("[]").split(":")[0]] += count
    for name, thread in found.items():
        for each in STATES:
            assert microseconds[name, each] == pytest.approx(thread[f"{each}_ns"] / 1000, abs=50)
    assert sum(count for stack, count in folded.items() if "stress_take_lock" in stack
               and stack[-1] == "[blocked: lock]") > 0.7 * found["waiter"]["wall_ns"] / 1000

    table = lab.run(*report, "--wall", "--tid", found["holder"]["tid"])[0].splitlines()
    assert table[2].split() == ["Self", "Total", "Time", "State", "File", "Function"]
    running = [row.split()[4:] for row in table[3:] if " running " in row]
    assert running[0] == ["running", "collect-stress", "stress_compute"]
    plain, messages = lab.run(*report)
    assert "sched_switch" not in plain and "wait-" not in plain and "--wall" in messages
    for words in (["--wall", "-C", 0], ["--wall", "-e", "cpu-clock"], ["--sort", "state"]):
        assert "--wall" in lab.run(*report, *words, status=2)[1]


@pytest.mark.parametrize("in_raw_data", [False, True])
def test_report_reads_perfs_offcpu_time(lab, in_raw_data):
    recording = MadeUpRecording()
    recording.declare_off_cpu_time(in_raw_data)
    for time in range(1, 4):
        recording.sample(time * MS)
    recording.off_cpu_total(7 * MS)
    recording.off_cpu_total(10 * MS)
    recording.save(lab)
    report = (lab.collect, "report", "-i", "perf.data")
    assert "offcpu-time: 17.0 ms" in lab.run(*report)[0]
    assert reports.stacks(lab.run(*report, "--folded")[0]) == {
        ("cpu-clock", "made-up", "[unknown]"): 3,
        ("offcpu-time", "made-up", "[unknown]", "[unknown]"): 17_000}
    assert reports.stacks(lab.run(*report, "--wall", "--folded")[0]) == {
        ("made-up", "[unknown]", "[running]"): 3000,
        ("made-up", "[unknown]", "[unknown]", "[blocked]"): 17_000}
    assert "2.000 ms" in lab.run(*report, "--html", "-")[0]


@measures_shares
def test_postgres_with_one_hot_row(lab):
    need_a_disk(lab)
    (lab.dir / "one.sql").write_text("update counter set n = n + 1")
    with servers.Postgres(lab) as postgres:
        os.setpriority(os.PRIO_PROCESS, postgres.server.pid, -20)
        lab.record("--off-cpu", DWARF, "-p", postgres.server.pid, "--", *FAVOURED,
                   servers.program("pgbench"), *postgres.address, "-nc8", "-T1", "-fone.sql",
                   "postgres")
    text = screen(lab)
    first_wait = re.search(r"^ +\d+%  waiting in (.*)\n((?: {8,}.*\n)+)", text, re.M)
    assert first_wait and first_wait[1].startswith("XactLockTableWait"), text
    assert re.search("for postgres, which was in fdatasync, from .*XLogFlush", first_wait[2]), text


@measures_shares
def test_redis_that_syncs_every_write(lab):
    need_a_disk(lab)
    server = servers.start_redis(lab, "--appendonly", "yes", "--appendfsync", "always")
    os.setpriority(os.PRIO_PROCESS, server.pid, -20)
    lab.record("--off-cpu", DWARF, "-p", server.pid, "--", *FAVOURED,
               servers.program("redis-benchmark"), "-s", "redis.socket", "-t", "set", "-c", 4,
               "-n", 2000)
    text = screen(lab)
    first_wait = re.search(r"waiting in (.*)", text)[1]
    assert first_wait.startswith("fdatasync, from flushAppendOnlyFile"), text
