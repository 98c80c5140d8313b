"""The BPF programs, compiled once, work on kernels whose structs and formats differ from ours."""

import json
import re

import pytest

import captures
import guests
import viewers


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
