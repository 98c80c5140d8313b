"""Every way of recording, as an ordinary user: it works, or names a fix that doctor names too."""

import os
import re
import signal
import subprocess

import pytest

import viewers
from harness import EVENT, NOBODY, Control

pytestmark = pytest.mark.plain_build
HOT = "stress_hot_function"


def spin(user):
    return [user.stress, "spin", "--ms", 40]


@pytest.mark.parametrize("flags", [
    "-g", "--call-graph fp,20", "--call-graph dwarf", "--call-graph dwarf,1024 --all-user",
    "-g -e cpu-clock:u", "-e cpu-clock/call-graph=fp/", "-e cpu-clock/max-stack=9/",
    "-g --overwrite", "-g -z",
])
def test_stacks(user, flags):
    user.record(*flags.split(), *spin(user))
    folded = user.run(user.collect, "report", "-i", user.data, "--folded")[0]
    assert re.search(rf"\w;[^ ;]*[^\n]*;{HOT} \d+", folded), folded
    assert "CALLCHAIN" in viewers.attrs(user.data)[0][1]["sample_type"]


@pytest.mark.parametrize("flags", [
    "-d -W -R -T -P --sample-cpu -k monotonic", "-F max --no-period --no-bpf-event",
    "--switch-events -c 100000", "-e cpu-clock:P,mem:0x1000:w", "-e {cpu-clock,faults}:W",
    "-m 64K --buffer-size 8M -r 0 --reader-cpus 0-8191 --max-size 1M --duration 1m",
    "--overwrite --switch-events",
])
def test_other_flags(user, flags):
    summary = user.record(*flags.split(), *spin(user))
    assert summary["recorded"] == viewers.record_counts(user.data)["SAMPLE"] > 0
    assert HOT in viewers.functions(user.data, quiet=False)


@pytest.mark.parametrize("flags", [
    "-e faults -p", "-e faults -t", "-e faults -i -p", "-e faults --per-thread -p",
    "-e {faults,major-faults}:S -p"])
def test_attaching_with_stacks(user, flags):
    workload = user.gated("faults", "-n", 500, "-t", 1)
    tids = os.listdir(f"/proc/{workload.pid}/task")
    recorder = user.start("-g", "-c", 1, *flags.split(),
                          workload.pid if flags.endswith("-p") else ",".join(tids))
    workload.tell()
    recorder.finish()
    assert viewers.functions(user.data)["stress_touch_page"] == 500


def test_a_users_processes_with_stacks(user):
    # A user of its own, since others may be running things as nobody.
    uid = NOBODY - 1 - os.getpid() % 4000
    user.user.update(user=uid, group=uid)
    workload = user.gated("faults", "-n", 500, "-t", 1)
    recorder = user.start("-g", "-e", "faults", "-c", 1, "-u", uid)
    workload.communicate(b"\n")
    recorder.send_signal(signal.SIGINT)
    recorder.finish()
    assert viewers.functions(user.data)["stress_touch_page"] == 500


def test_control_rotation_and_streams_with_stacks(user):
    control = Control(user)
    for name in ("ctl", "ack"):
        (user.dir / name).chmod(0o666)
    workload = user.gated("faults", "-n", 500, "-t", 1)
    recorder = user.start("-g", "-e", "faults", "-c", 1, "-D", -1, control.flag, "--switch-output",
                          "-p", workload.pid)
    control.send("enable")
    control.send("snapshot")
    workload.tell()
    files = [user.dir / name for name in recorder.finish()["files"]]
    assert [viewers.functions(path)["stress_touch_page"] for path in files[1:]] == [500]

    with open(user.dir / "stream", "wb") as stream:
        user.record("-g", "-o", "-", *spin(user), stdout=stream)
    assert HOT in viewers.functions(user.dir / "stream", quiet=False)


def test_top_and_stat(user):
    assert HOT in user.run(user.collect, "top", "-g", "--", user.stress, "spin", "--ms", 200)[0]
    assert "page-faults:u" in user.run(user.collect, "stat", "true")[1]


def test_an_event_that_only_the_kernel_sees_is_pointed_out(user):
    summary = user.record("-e", "cs", "sleep", 0.01)
    assert summary["recorded"] == 0
    assert any("'cs:u' will have no samples" in note for note in summary["notes"])


def test_each_refusal_has_a_fix_that_doctor_gives_too(user):
    report = user.run(user.collect, "doctor")[0]
    assert re.search(r"^limited +call graphs +fp and dwarf, in user space", report, re.M)
    refused = [
        "record -a -g", "record -C 0", "record -a -G /", "record -g --all-kernel",
        "record -g -e cpu-clock:k", "record --namespaces", f"record -e {EVENT}",
        f"record -e uprobe:{user.stress}:main", "record -e kprobe:vfs_read",
        f"record --switch-output-event {EVENT}", "record -e instructions", "trace", "top -a",
        "stat -a", "stat --all-kernel",
    ]
    for words in refused:
        process = user.spawn(user.collect, *words.split(), "--", "true", stderr=subprocess.PIPE)
        error = process.communicate()[1].decode()
        if process.returncode == 0 and "instructions" in words:
            continue  # This machine has a PMU.
        assert process.returncode == 125 and "fix: " in error, (words, error)
        assert error.split("fix: ")[1].strip() in report, (words, error)
