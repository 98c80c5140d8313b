"""A stop waits for an output that is slow, and never for one that has stalled."""

import fcntl
import json
import os
import signal
import time

import pytest

import viewers
from harness import EVENT, Control, children, state, status_kib, wait_for

pytestmark = pytest.mark.plain_build

# How long collect lets an output take nothing.
PATIENCE = 5
# Samples that fit in one ring, and take zstd's level 19 a long time.
PACKED = 70_000


@pytest.fixture
def full_pipe():
    """The write end of a pipe that has no room, and that nobody reads."""
    reader, writer = os.pipe()
    # collect enlarges a pipe to this size.
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1 << 20)))
    yield writer
    os.close(reader)
    os.close(writer)


def burst(lab, calls, marker):
    """A command that makes its events, creates `marker`, and then waits."""
    return ["-e", EVENT, "--filter", 'comm == "collect-stress"', "sh", "-c",
            f"{lab.stress} syscalls -n {calls}; touch {marker}; read x"]


def test_no_stalled_output_outlasts_a_stop(lab, full_pipe):
    """The cases run side by side, because each must sit out the same five seconds."""
    control = Control(lab)
    streams = {
        name: lab.launch("-o", "-", *flags, *burst(lab, 50_000, name))
        for name, flags in [("signal", []), ("stop", [control.flag]), ("time", ["--duration=2"])]
    }
    streams["start"] = lab.launch("-o", "-", "--duration=1", "true", stdout=full_pipe)
    record = [lab.collect, "record", "-e", "cpu-clock"]
    mute = lab.spawn(*record, "--summary", "mute.json", "-D", -1, "--", "sh", "-c",
                     "touch mute; read x", stderr=full_pipe)
    unread = lab.launch("--summary", "-", "-o", "unread.data", "true", stdout=full_pipe)
    tracer = lab.spawn(lab.collect, "trace", "--duration=1", "sh", "-c", "read x", stdout=full_pipe)

    wait_for(lambda: all((lab.dir / name).exists() for name in ("signal", "stop", "mute")),
             "the workloads")
    shells = [children(process.pid)["sh"] for process in (streams["signal"], streams["stop"], mute)]
    streams["signal"].send_signal(signal.SIGINT)
    mute.send_signal(signal.SIGTERM)
    control.commands.write(b"snapshot\nstop\n")

    for recorder in streams.values():
        assert recorder.wait(timeout=60) == 125
        assert "gave up on the output" in recorder.messages
    os.set_blocking(control.answers.fileno(), False)
    assert control.answers.read(64) == 2 * b"ack\n\0"
    assert tracer.wait(timeout=60) == 125
    assert unread.wait(timeout=60) == 125 and "cannot write the summary" in unread.messages
    assert mute.wait(timeout=60) == 128 + signal.SIGTERM
    assert json.loads((lab.dir / "mute.json").read_text())["stop_reason"] == "signal"
    assert viewers.is_finished(lab.data)
    assert [state(shell) for shell in shells] == [None] * 3


def test_a_slow_output_is_waited_for(lab):
    """After a signal, one pipe takes 40 KB a second, and one dump is compressed for many seconds.
    Another pipe takes nothing for as long, as a pager would, but its run has ended by itself."""
    packed = lab.launch("-o", "packed.data", "-r", 0, "--overwrite", "-z19", "-m", "16M",
                        *burst(lab, PACKED, "filled"))
    slow = lab.launch("-o", "-", *burst(lab, 50_000, "done"))
    paged = lab.launch("-o", "-", "-e", EVENT, lab.stress, "syscalls", "-n", 50_000)
    for recorder, marker in (packed, "filled"), (slow, "done"):
        wait_for((lab.dir / marker).exists, "the workload's end")
        recorder.send_signal(signal.SIGTERM)
    taken, until = b"", time.monotonic() + PATIENCE + 1.5
    while time.monotonic() < until:
        taken += os.read(slow.stdout.fileno(), 4000)
        time.sleep(0.1)
    lab.data.write_bytes(taken + slow.stdout.read())
    assert slow.finish(128 + signal.SIGTERM)["recorded"] == viewers.distinct(lab.data) == 50_000
    lab.data.write_bytes(paged.stdout.read())
    assert paged.finish()["recorded"] == viewers.distinct(lab.data) == 50_000
    assert packed.finish(128 + signal.SIGTERM)["recorded"] == PACKED
    assert viewers.record_counts(lab.dir / "packed.data")["SAMPLE"] == PACKED


def test_a_flood_of_control_commands_takes_no_memory(lab):
    control = Control(lab)
    recorder = lab.start("-e", "cpu-clock", "--control=fifo:ctl", "sh", "-c", "read x")
    before = status_kib(recorder.pid, "VmHWM")
    control.commands.write(1000 * b"junk\n")
    wait_for(lambda: recorder.messages.count("ignoring the control") >= 100, "the notes")
    # `enable` waits for every reader, so these come far faster than they are carried out.
    flooder = lab.spawn("yes", "enable", stdout=control.commands)
    time.sleep(1)  # The length of the flood.
    assert flooder.poll() is None
    assert status_kib(recorder.pid, "VmHWM") - before < 4096
    assert recorder.interrupt(128 + signal.SIGINT)["stop_reason"] == "signal"
    assert recorder.messages.count("ignoring the control command") == 100
