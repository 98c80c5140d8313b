"""collect beside other profilers, on the kernels that have bugs there.

Both kernels run the whole scenario, so that each also shows what happens without the other's bugs.
"""

import json
import re
import struct

import pytest

import guests
import viewers

MMAP2, HAS_BUILD_ID = 10, 1 << 14


@pytest.fixture(scope="module", params=[guests.BUGGY_6_1, guests.NEWEST_6_12])
def left(request, programs, tmp_path_factory):
    return guests.boot(programs, tmp_path_factory.mktemp("guest"), "kernel_bugs.sh", request.param,
                       tools=["perf", programs.workloads / "load-bpf-program"])


def status(left, name):
    return int((left / f"{name}.status").read_text())


def summary(left, name):
    assert status(left, name) == 0, (left / f"{name}.txt").read_text()
    return json.loads((left / f"{name}.json").read_text())


def recorded(left, name):
    return [event["recorded"] for event in summary(left, name)["events"]]


def doctor_finds_shared_samples(left):
    return "get each other's samples" in (left / "doctor.txt").read_text()


def flagged_maps(path):
    """The paths of the MMAP2 records that claim to hold a build id. perf may crash on them."""
    data = path.read_bytes()
    at, size = struct.unpack_from("QQ", data, 40)
    end, paths = at + size, []
    while at < end:
        kind, misc, size = struct.unpack_from("IHH", data, at)
        if kind == MMAP2 and misc & HAS_BUILD_ID:
            paths.append(data[at + 72:at + size].partition(b"\0")[0].decode())
        at += size
    return paths


@pytest.mark.parametrize("name", ["overlapping", "toggled"])
def test_two_events_on_one_counter_are_right_or_refused(left, name):
    if doctor_finds_shared_samples(left):
        assert status(left, name) == 125
        assert "sample the same software counter" in (left / f"{name}.txt").read_text()
    else:
        first, second = recorded(left, name)[:2]
        assert 0 < second and (300 if name == "overlapping" else 0) <= first <= second
        assert second < 2 * first or name == "toggled"


def test_events_that_share_no_hit_are_recorded_together(left):
    user, kernel, minor = recorded(left, "apart")
    assert user >= minor >= 300 > kernel > 0


def test_two_collects_record_one_process(left):
    assert recorded(left, "first") == recorded(left, "second") >= [300]
    first, second = (viewers.count_by(left / f"{name}.data", "tid,ip", quiet=False)
                     for name in ("first", "second"))
    assert first == second and 300 in first.values()


@pytest.mark.parametrize("name", ["older", "newer"])
def test_a_bpf_program_is_named_beside_other_profilers(left, name):
    assert summary(left, name)["stop_reason"] == "signal"
    dump = viewers.perf("report", "-D", path=left / f"{name}.data", quiet=False)
    assert re.search(r"^\d+ [1-9]\d* .*PERF_RECORD_KSYMBOL .* name bpf_prog_\w+_idle$", dump, re.M)


def test_a_concurrent_perf_is_unharmed(left):
    assert flagged_maps(left / "perf.data") == []
    assert viewers.ids_in_maps(left / "perf.data", "collect-stress") == {None}


@pytest.mark.parametrize("name", ["older", "newer", "victim"])
def test_the_file_lists_the_build_id(left, programs, name):
    listed = viewers.perf("buildid-list", path=left / f"{name}.data", quiet=False)
    assert f"{viewers.build_id_of(programs.stress)} /bin/collect-stress" in listed


@pytest.mark.parametrize("name", ["older", "newer", "victim", "stream"])
def test_each_map_has_its_build_id(left, programs, name):
    """Where collect may not ask the kernel for them, it reads them from the mapped files."""
    assert viewers.ids_in_maps(left / f"{name}.data", "collect-stress") \
        == {viewers.build_id_of(programs.stress)}
