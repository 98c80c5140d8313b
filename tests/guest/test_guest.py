"""What may not be tried on a shared machine runs in a guest; its files are read here with perf."""

import json

import pytest

import viewers
from guests import boot
from harness import scale

MANY = scale(8, 32)


@pytest.fixture(scope="module")
def left(programs, tmp_path_factory):
    return boot(programs, tmp_path_factory.mktemp("guest"), "awkward_machine.sh", cpus=4,
                arguments="isolcpus=3", tools=["chrt"])


def calls_by_cpu(path):
    # perf remarks that it has no symbols for the guest's kernel.
    rows = viewers.count_by(path, "comm,cpu", quiet=False)
    return {int(row[-4:-1]): count for row, count in rows.items() if "collect-stress" in row}


def test_cpus_that_come_back_or_come_late_are_recorded(left):
    assert calls_by_cpu(left / "hotplug.data") == {1: 1200, 2: 30}
    assert (left / "repinned").exists()
    assert calls_by_cpu(left / "task-hotplug.data") == {2: 500}


def test_an_isolated_cpu_is_recorded_but_not_run_on(left):
    assert calls_by_cpu(left / "isolated.data") == {3: 2000}
    assert set((left / "isolated.cpus").read_text().split()[1::2]) == {"0", "1", "2", "0-2"}


def test_an_isolated_cpu_is_not_interrupted(left):
    # Polling would cost it four from each of the two recorders. The kernel may send one of its own.
    assert int((left / "isolated.interrupts").read_text()) < 3


def test_a_cpu_is_recorded_after_the_sample_rate_was_lowered(left):
    assert "the kernel has lowered its limit to 500 Hz" in (left / "lowered.txt").read_text()
    assert calls_by_cpu(left / "lowered.data")[1] > 0


def test_a_kernel_without_the_bugs_is_recognized(left):
    report = (left / "paranoid2.txt").read_text()
    assert "each gets its own samples" in report and "build ids        from the kernel" in report


def test_cpus_outside_the_cpuset_are_recorded(left):
    assert calls_by_cpu(left / "cpuset.data") == {0: 700}
    assert json.loads((left / "cpuset.json").read_text())["setup"]["readers"] == 1


def test_a_cpu_held_by_a_realtime_task_is_drained(left):
    assert calls_by_cpu(left / "hog.data") == {2: 3000}
    assert "a real-time task holds CPU 2" in (left / "hog.txt").read_text()
    assert sum(calls_by_cpu(left / "hog-first.data").values()) == 400


@pytest.mark.parametrize("level, statuses, message", [
    (3, "125 125", "is 3, which forbids all recording"),
    (2, "0 125", "recording user space only"),
    (1, "0 125", "is 1, which forbids recording whole CPUs"),
    (0, "0 0", "tasks and whole CPUs"),
])
def test_paranoid_levels(left, level, statuses, message):
    assert [(left / f"{kind}{level}.status").read_text().strip() for kind in ("task", "all")] \
        == statuses.split()
    assert message in (left / f"paranoid{level}.txt").read_text()


def test_kprobes_count_exactly_and_are_removed(left):
    assert viewers.count_by(left / "kprobe.data", "event", quiet=False) \
        == {"in:": 600, "out:": 600}
    fetched = "\n".join(viewers.script(left / "fetched.data", "trace:trace", quiet=False))
    assert 'path="/no/such"' in fetched and "fd=-2" in fetched
    assert "the kernel refuses this probe" in (left / "kprobe.txt").read_text()
    assert (left / "kprobes.left").read_text() == ""


def test_toggles_without_inherited_reads(left):
    assert viewers.count_by(left / "toggled.data", "event", quiet=False)["inner:"] == 4800
    counts = [row.split(",")[0] for row in (left / "toggled.csv").read_text().splitlines()]
    assert counts == ["4800", "1600", "1600", "1600"]
    assert "cannot count 'inner' between triggers: that takes Linux 6.12" \
        in (left / "toggled-clock.txt").read_text()
    counts = [row.split(",")[0] for row in (left / "toggled-all.csv").read_text().splitlines()]
    assert float(counts[0]) > 0 and counts[2] == "600"


def test_a_reader_that_never_pauses_is_demoted(left):
    assert "gave up its real-time priority" in (left / "watchdog.txt").read_text()
    events = int((left / "watchdog.events").read_text())
    assert sum(calls_by_cpu(left / "watchdog.data").values()) == events


def test_throttling_is_reported(left):
    throttles = json.loads((left / "throttle.json").read_text())["throttles"]
    assert throttles == viewers.record_counts(left / "throttle.data")["THROTTLE"] > 0
    assert "the kernel throttled sampling" in (left / "throttle.txt").read_text()


def test_many_cpus_give_exact_counts(programs, tmp_path):
    boot(programs, tmp_path, "many_cpus.sh", cpus=MANY)
    for name in ("command.data", "all.data"):
        assert calls_by_cpu(tmp_path / name) == {cpu: 2000 for cpu in range(MANY)}
