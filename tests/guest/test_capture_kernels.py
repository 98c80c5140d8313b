"""The BPF programs, compiled once, work on kernels whose structs and formats differ from ours."""

import json
import re

import pytest

import captures
import guests
import viewers
import waits


@pytest.fixture(scope="module", params=[guests.NEWEST_6_1, guests.NEWEST_6_12])
def left(request, programs, tmp_path_factory):
    return guests.boot(programs, tmp_path_factory.mktemp("capture"), "capture.sh", request.param,
                       arguments="collect_events=" + ",".join(captures.EVENTS))


def summary_of(left, name):
    summary = json.loads((left / f"{name}.json").read_text())
    assert {event["capture"] for event in summary["events"]} == {"bpf"}, summary["events"]
    assert summary["lost"] == 0
    return summary


def calls(path):
    return viewers.count_by(path, "comm", quiet=False)["workload"]


def test_both_paths_give_the_same_samples(left):
    summary_of(left, "bpf")
    seen = captures.assert_same(left / "bpf.data", left / "perf.data", "workload")
    assert {"irq:irq_handler_entry", "irq:irq_handler_exit"} <= seen
    assert "captures system calls" in (left / "doctor.txt").read_text()


def test_a_cgroup_includes_those_below_it_and_no_other(left):
    summary_of(left, "cgroup")
    assert calls(left / "cgroup.data") == 21
    assert "no perf_event controller" in (left / "no-controller.txt").read_text()


def test_doctor_says_that_a_kernel_in_lockdown_refuses_the_programs(left):
    assert re.search("BPF +not available: the kernel", (left / "locked-down.txt").read_text())


@pytest.mark.parametrize("name", ["hotplug", "task-hotplug"])
def test_a_cpu_that_goes_and_comes_back_loses_nothing(left, name):
    summary_of(left, name)
    assert calls(left / f"{name}.data") == 5007


def test_waits_are_sampled_at_their_start(left):
    assert "only at its start" in (left / "waits.txt").read_text()
    found = waits.samples(left / "waits.data", frames=False)
    stacks = [each for each in found if each.event == "wait-start-stack" and each.comm == "holder"]
    assert len(stacks) >= int((left / "rounds.txt").read_text().split()[0]) > 0
    assert {1, 2} <= {each.pid for each in found if each.event == "thread-state"}


def test_waits_are_recorded_on_a_cpu_that_has_come_back(left):
    found = waits.samples(left / "waits-hotplug.data", frames=False)
    assert {"sched:sched_switch", "wait-start-stack"} <= {
        each.event for each in found if each.comm == "sleep"}


def test_a_trace_of_calls_has_strings_with_bpf_and_a_note_without(left):
    trace = (left / "trace.txt").read_text()
    assert 'write(1</tmp/traced>, "some word"..., 11) = 11' in trace
    assert len(re.findall(r'openat\(AT_FDCWD, "missing/\d{192}", O_RDONLY\) = -1', trace)) == 3
    assert re.search(r"openat\(AT_FDCWD, 0x\w+, O_RDONLY\) = -1 ENOENT",
                     (left / "trace-without-bpf.txt").read_text())
    assert "paths, structs and data are shown as addresses" in (left / "notes.txt").read_text()
