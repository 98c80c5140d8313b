"""Targets that are many, that change, and that live elsewhere."""

import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import restrict
import viewers
from harness import CPUS, EVENT, NOBODY, children, scale, state, status_kib, threads, wait_for


def perf_fds(pid):
    links = subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True).stdout
    return links.count("[perf_event]")


def test_an_attach_ends_with_its_target(lab):
    workload = lab.gated("syscalls", "-n", 1000)
    recorder = lab.start("-e", EVENT, "-p", workload.pid)
    workload.tell()
    assert recorder.finish()["stop_reason"] == "targets_exited"
    assert viewers.distinct(lab.data) == 1000


@pytest.mark.parametrize("first", [0, 1])
def test_the_second_target_is_recorded_whole(lab, first):
    both = [lab.gated("syscalls", "-n", 50_000, "-t", 3) for _ in range(2)]
    recorder = lab.start("-e", EVENT, "-p", f"{both[0].pid},{both[1].pid}")
    before = perf_fds(recorder.pid)
    both[first].tell()
    wait_for(lambda: perf_fds(recorder.pid) < before, "hung-up events to be closed")
    both[1 - first].tell()
    recorder.finish()
    assert [viewers.distinct(lab.data, pid=each.pid) for each in both] == [50_000, 50_000]


def test_chosen_threads_only(lab):
    workload = lab.gated("syscalls", "-n", 4000, "-t", 4)
    chosen = sorted(set(threads(workload.pid)) - {workload.pid})[:2]
    recorder = lab.start("-e", EVENT, "-t", ",".join(map(str, chosen)))
    workload.tell()
    recorder.finish()
    assert viewers.count_by(lab.data, "tid") == {str(tid): 1000 for tid in chosen}


def test_one_ring_for_each_thread(lab):
    workload = lab.gated("syscalls", "-n", 200_000, "-t", 80)
    recorder = lab.start("-e", EVENT, "--per-thread", "-m", "1M", "-p", workload.pid)
    assert Path(f"/proc/{recorder.pid}/maps").read_text().count("[perf_event]") == 81
    workload.tell()
    recorder.finish()
    assert viewers.distinct(lab.data) == 200_000


def test_no_inherit(lab):
    assert lab.record("-e", EVENT, "-i", lab.stress, "forks", "-n", 100, "-t", 2)["recorded"] == 0


def test_chosen_cpus_only(lab):
    recorder = lab.start("-e", EVENT, "-C", CPUS[-1])
    workload = lab.spawn(lab.stress, "grow", "-n", 5000, "--ms", 0)
    workload.wait()
    recorder.interrupt()
    assert viewers.distinct(lab.data, pid=workload.pid) == 5000
    assert set(viewers.count_by(lab.data, "cpu")) == {f"[{CPUS[-1]:03}]"}


def test_a_users_processes(lab):
    stress = shutil.copy(lab.stress, lab.dir)
    lab.dir.chmod(0o755)
    user = NOBODY - 1 - os.getpid() % 10_000
    theirs = lab.spawn(stress, "syscalls", "-n", 700, "--gate", user=user)
    theirs.expect("ready")
    ours = lab.gated("syscalls", "-n", 900)
    recorder = lab.start("-e", EVENT, "-u", user)
    ours.tell()
    ours.wait()
    theirs.tell()
    assert recorder.finish()["recorded"] == 700


def test_a_cgroup(lab):
    mounts = [row.split() for row in Path("/proc/mounts").read_text().splitlines()]
    roots = [row[1] for row in mounts if "perf_event" in row[3] or row[2] == "cgroup2"]
    if not roots:
        pytest.skip("no cgroup hierarchy has perf events")
    group = Path(roots[-1], lab.dir.name)
    group.mkdir()
    inside, outside = lab.gated("syscalls", "-n", 700), lab.gated("syscalls", "-n", 900)
    try:
        (group / "cgroup.procs").write_text(str(inside.pid))
        recorder = lab.start("-e", EVENT, "-a", "-G", group.name)
        for workload in (inside, outside):
            workload.tell()
            workload.wait()
        assert recorder.interrupt()["recorded"] == 700
    finally:
        inside.kill()
        inside.wait()
        group.rmdir()


@pytest.mark.plain_build
@pytest.mark.parametrize("kind, count", [("busy", 2000), ("syscalls", 4000)])
def test_thousands_of_threads_under_a_low_soft_limit(lab, kind, count):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2 * len(CPUS) * count + 100:
        pytest.skip("the hard limit on open files is too low")
    events = scale(400_000, 4_000_000)
    workload = lab.gated(kind, "-n", events, "-t", count)
    recorder = lab.start("-e", EVENT, "-p", workload.pid,
                         preexec_fn=restrict.limit(resource.RLIMIT_NOFILE, 1024))
    workload.tell()
    assert recorder.finish()["lost"] == 0
    assert viewers.distinct(lab.data) == events


def test_a_low_hard_limit_says_how_many_files_are_needed(lab):
    workload = lab.gated("syscalls", "-t", 300)
    recorder = lab.launch("-e", EVENT, "-p", workload.pid,
                          preexec_fn=restrict.limit(resource.RLIMIT_NOFILE, 256, 256))
    recorder.finish(125)
    needed = int(re.search(r"needs (\d+) open files, but the limit is 256", recorder.messages)[1])
    assert not lab.data.exists()
    lab.start("-e", EVENT, "-p", workload.pid,
              preexec_fn=restrict.limit(resource.RLIMIT_NOFILE, needed, needed)).interrupt()


@pytest.mark.parametrize("attempt", range(scale(4, 50)))
def test_threads_born_during_the_attach_are_recorded_once(lab, attempt):
    workload = lab.spawn(lab.stress, "grow", "-n", 15_000, "-t", 1500, "--gate",
                         "--ms", 30 * (attempt % 4))
    workload.expect("waiting")
    lab.data.unlink(missing_ok=True)
    recorder = lab.launch("-e", EVENT, "-p", workload.pid)
    workload.tell()
    workload.expect("ready")
    wait_for(lab.data.exists, "the attach")
    workload.tell()
    assert recorder.finish()["lost"] == 0
    counts = viewers.count_by(lab.data, "tid,cpu")
    assert len(counts) == 1500 * len(CPUS)
    assert set(counts.values()) == {10}


@pytest.mark.parametrize("attempt", range(scale(1, 10)))
@pytest.mark.parametrize("chains, lifetime_us", [(50, 5000), (1, 5000), (4, 300)])
def test_each_chain_of_a_relay_gets_one_set_of_events(lab, chains, lifetime_us, attempt):
    workload = lab.gated("relay", "-n", 20_000, "-t", chains, "--lifetime-us", lifetime_us,
                         "--ms", 50)
    recorder = lab.start("-e", EVENT, "-p", workload.pid)
    # Two events on each CPU. A chain's old thread may be opened too, just before it exits.
    most = (2 * 2 * (chains + 1) + 4) * os.cpu_count()
    wait_for(lambda: perf_fds(recorder.pid) <= most, "the events of exited threads to close", 10)
    workload.tell()
    summary = recorder.finish()
    assert (summary["recorded"], summary["lost"], summary["notes"]) == (20_000, 0, [])
    assert viewers.count_by(lab.data, "comm") == {"collect-stress": 20_000}


@pytest.mark.parametrize("attempt", range(scale(1, 10)))
def test_the_loss_of_a_relay_of_threads_is_counted_once(lab, attempt):
    workload = lab.gated("relay", "-n", 200_000, "-t", 50, "--ms", 50)
    recorder = lab.start("-e", EVENT, "-m", 4, "-p", workload.pid)
    recorder.freeze()
    workload.tell()
    workload.wait()
    recorder.send_signal(signal.SIGCONT)
    summary = recorder.finish()
    assert summary["lost"] > 0
    assert summary["recorded"] + summary["lost"] == 200_000


@pytest.mark.parametrize("tool", ["record", "stat"])
def test_an_ordinary_user_attaches_to_a_relay_of_threads(lab, tool):
    lab.drop_root()
    workload = lab.gated("relay", "-t", 20)
    _, messages = lab.run(lab.collect, tool, "-e", "faults:u", "-p", workload.pid, "true")
    assert "may be missed" not in messages


@pytest.mark.plain_build
def test_a_relay_is_still_recorded_once_with_no_descriptors_for_markers(lab):
    workload = lab.gated("relay", "-n", 20_000, "-t", 10, "--ms", 50)
    limit = 64 + 110 * os.cpu_count()
    recorder = lab.start("-e", EVENT, "-p", workload.pid,
                         preexec_fn=restrict.limit(resource.RLIMIT_NOFILE, limit, limit))
    workload.tell()
    summary = recorder.finish()
    warned = any("may be missed" in note for note in summary["notes"])
    assert summary["recorded"] == viewers.distinct(lab.data)
    assert summary["recorded"] == 20_000 or (warned and summary["recorded"] < 20_000)


def test_threads_that_die_during_the_attach_are_skipped(lab):
    workload = lab.spawn(lab.stress, "threads", "-n", 10**9, "-t", 10**8)
    for _ in range(5):
        summary = lab.record("-e", EVENT, "-p", workload.pid, "--duration", "100ms")
        assert summary["notes"] == []
        assert summary["recorded"] == viewers.distinct(lab.data) > 0


@pytest.mark.plain_build
@pytest.mark.parametrize("flags", [[], ["--switch-output=1M"], ["--overwrite", "-m", 16]])
def test_nothing_grows_with_short_lived_children(lab, flags):
    half = scale(5000, 10_000)
    churn = f"{lab.stress} forks -n {half} -t {half}; echo done; read x"
    recorder = lab.launch("-e", EVENT, *flags, "--", "sh", "-c", f"{churn}; {churn}")
    sizes = []
    for _ in range(2):
        recorder.expect("done")
        maps = Path(f"/proc/{recorder.pid}/maps").read_text().count("[perf_event]")
        sizes.append((perf_fds(recorder.pid), maps, status_kib(recorder.pid, "RssAnon")))
        recorder.tell()
    assert recorder.finish()["process_records"]["lost"] == 0
    assert sizes[0][:2] == sizes[1][:2]
    # The pool and the writer's buffer are touched a huge page at a time.
    assert sizes[1][2] - sizes[0][2] < 5 * 1024


def test_a_threads_exit_makes_no_reader_spin(lab):
    workload = lab.gated("stagger", "-n", 2, "-t", 2, "--ms", 2000)
    recorder = lab.start("-e", EVENT, "-p", workload.pid)
    workload.tell()
    _, status, usage = os.wait4(recorder.pid, 0)
    assert status == 0
    # A reader that spun would have had the whole second between the two exits.
    assert usage.ru_utime + usage.ru_stime < 0.6


def test_a_daemon_does_not_keep_the_run_alive(lab):
    summary = lab.record("-e", "cpu-clock", "sh", "-c", "sleep 1000 & echo $! > pid; exit 3",
                         status=3)
    assert summary["stop_reason"] == "command_exited"
    assert state(int((lab.dir / "pid").read_text())) in ("S", "R", "D")


def test_a_deleted_binary_with_an_awkward_name(lab):
    name = b'a) "b\\\n\xff c'
    binary = os.fsencode(lab.dir) + b"/" + name
    shutil.copy(lab.stress, binary)
    workload = lab.spawn(binary, "syscalls", "-n", 10, "--gate")
    workload.expect("ready")
    os.unlink(binary)
    recorder = lab.start("-e", EVENT, "-p", workload.pid)
    workload.tell()
    recorder.finish()
    shown = name.decode(errors="replace")
    assert viewers.perf("script", "-F", "comm", path=lab.data).count(shown) == 10
    listed = viewers.perf("buildid-list", path=lab.data)
    assert f"{viewers.build_id_of(lab.stress)} {lab.dir}/{shown} (deleted)" in listed


def test_a_target_in_other_pid_and_mount_namespaces(lab):
    script = (f"mkdir own && mount -t tmpfs none own && cp {lab.stress} own/inner && "
              "exec own/inner syscalls -n 500 --gate")
    outer = lab.spawn("unshare", "-mpf", "--kill-child", "sh", "-c", script)
    outer.expect("ready")
    pid = children(outer.pid)["inner"]
    recorder = lab.start("-e", EVENT, "-p", pid)
    outer.tell()
    recorder.finish()
    assert viewers.distinct(lab.data, pid=pid) == viewers.count_by(lab.data, "comm")["inner"] == 500
    assert viewers.build_ids(lab.data)[f"{lab.dir}/own/inner"] == viewers.build_id_of(lab.stress)


@pytest.mark.plain_build
def test_a_proc_of_another_pid_namespace_is_reported(lab):
    inside = ["unshare", "-pf"]
    attach = lab.launch("-e", EVENT, "-p", 1, under=inside)
    attach.finish(125)
    assert "/proc does not belong to this pid namespace" in attach.messages
    workload = ["--", lab.stress, "syscalls", "-n", 100]
    assert "/proc does not" in lab.record("-e", EVENT, "-a", *workload, under=inside)["notes"][0]
    assert lab.record("-e", EVENT, *workload, under=inside)["recorded"] == 100


@pytest.mark.plain_build
def test_tasks_outside_the_pid_namespace_do_not_take_each_others_names(lab):
    stress = lab.own_stress()
    recorder = lab.start("-a", "-e", EVENT, "--filter", f'comm == "{stress.name}"', "--", "sh",
                         "-c", "read line", under=["unshare", "-mpf", "--mount-proc"])
    lab.run(stress, "syscalls", "-n", 100)
    recorder.tell()
    assert "tasks outside this pid namespace" in " ".join(recorder.finish()["notes"])
    assert viewers.count_by(lab.data, "comm") == {"[idle/outside]": 100}
    names = lab.run(lab.collect, "script", "-i", lab.data, "-F", "comm")[0].split()
    assert names == ["[idle/outside]"] * 100


@pytest.mark.parametrize("mode, removed", [(0o4755, True), (0o2755, True), (0o711, True),
                                           (0o755, False)])
def test_a_command_that_loses_its_events_at_exec_gets_a_note(lab, mode, removed):
    lab.drop_root()
    program = Path(shutil.copy("/bin/true", lab.dir / "guarded"))
    program.chmod(mode)
    notes = lab.record("-e", "faults:u", program)["notes"]
    assert any("removed the events from 'guarded'" in note for note in notes) == removed


def test_a_target_that_loses_its_events_at_a_later_exec_gets_a_note(lab):
    lab.drop_root()
    Path(shutil.copy("/bin/cat", lab.dir / "guarded")).chmod(0o4755)
    target = lab.spawn("sh", "-c", "echo ready; read line; exec ./guarded")
    target.expect("ready")
    recorder = lab.start("-e", "faults:u", "-p", target.pid)
    target.tell()
    assert "removed the events from 'guarded'" in " ".join(recorder.finish()["notes"])
