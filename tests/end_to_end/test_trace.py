"""collect trace: the ordered stream, live."""

import json
import os
import re
import signal

import pytest

import straces
from harness import ENDLESS, EVENT, children, scale, threads, wait_for, without_chance_notes


def times(rows):
    return [int(re.search(r"(\d+)\.(\d+):", row).expand(r"\1\2")) for row in rows]


def attach(lab, target, *words):
    """Returns once it is tracing, which is when its timer command starts."""
    tracer = lab.spawn(lab.collect, "trace", "-p", target.pid, *words,
                       "sh", "-c", "echo ready; exec cat")
    tracer.expect("ready")
    return tracer


def test_system_calls_have_arguments_results_and_durations(lab):
    program = ("import os, time\nos.write(2, b'x' * 7)\ntime.sleep(0.05)\n"
               "try: os.close(987)\nexcept OSError: os._exit(3)")
    out, _ = lab.run(lab.collect, "trace", "/usr/bin/python3", "-c", program, status=3)
    assert re.search(r"python3 +\d+ \[\d+\] +[\d.]+: write\(2<pipe.*>, 0x\w+, 7\) = 7 <", out)
    assert re.search(r"close\(987\) = -1 EBADF \(Bad file descriptor\) <0\.\d{6}>", out)
    assert float(re.search(r"nanosleep\(.*\) = 0 <([\d.]+)>", out)[1]) > 0.045
    assert straces.texts_of(out)[-2:] == ["exit_group(3) = ?", "+++ exited with 3 +++"]
    assert 'execve("/usr/bin/python3", ["/usr/bin/python3", "-c", ' in out.splitlines()[0]


@pytest.mark.parametrize("words, mark", [([], "getppid() = "), (["-e", EVENT], EVENT)])
def test_64_threads_are_complete_and_in_order(lab, words, mark):
    events = scale(100_000, 1_000_000)
    with open(lab.dir / "out", "wb") as out:
        assert lab.spawn(lab.collect, "trace", "--ns", *words,
                         lab.stress, "syscalls", "-n", events, "-t", 64, stdout=out).wait() == 0
    rows = (lab.dir / "out").read_text().splitlines()
    assert sum(mark in row for row in rows) == events
    assert times(rows) == sorted(times(rows))


def test_an_event_shows_while_the_target_is_quiet_and_the_trace_ends_with_it(lab):
    target = lab.spawn("/usr/bin/python3", "-uc",
                       "import os\nprint('ready')\ninput()\nos.getppid()\ninput()")
    target.expect("ready")
    tracer = attach(lab, target, "-e", EVENT, "--json")
    target.tell()
    assert json.loads(tracer.stdout.readline())["pid"] == target.pid
    target.tell()
    assert (tracer.stdout.read(), tracer.wait()) == (b"", 0)


def test_loss_is_shown_where_it_happened(lab):
    program = ("import os\nprint('ready')\nwhile n := input():\n"
               "  [os.getppid() for _ in range(int(n))]; print('done')")
    target = lab.spawn("taskset", "-c", min(os.sched_getaffinity(0)), "/usr/bin/python3", "-uc",
                       program)
    target.expect("ready")
    tracer = attach(lab, target, "-e", EVENT, "-m", 1)

    def calls(count):
        target.stdin.write(b"%d\n" % count)
        target.stdin.flush()
        target.expect("done")

    tracer.freeze()
    calls(1000)
    tracer.send_signal(signal.SIGCONT)
    first = tracer.stdout.readline()
    calls(7)
    target.tell()
    rows = (first + tracer.stdout.read()).decode().splitlines()
    [gap] = [i for i, row in enumerate(rows) if row.startswith("LOST")]
    assert rows[gap].startswith(f"LOST {1000 - gap} samples of {EVENT} on CPU")
    assert len(rows) == gap + 1 + 7


@pytest.mark.parametrize("busy", [True, False])
def test_it_ends_cleanly_under_head(lab, busy):
    command = f"{lab.stress} syscalls -n {ENDLESS}" if busy else "sleep 1000"
    out, messages = lab.run("bash", "-o", "pipefail", "-c",
                            f"{lab.collect} trace {command} | head -3")
    assert len(out.splitlines()) == 3
    assert without_chance_notes(messages) == ""


def test_a_system_wide_trace_does_not_feed_on_what_reads_it(lab):
    shell = lab.spawn("sh", "-c", f"{lab.collect} trace -a --fields pid -- "
                      f"{lab.stress} syscalls -n 3000 --gate | cat | tee out >/dev/null")
    wait_for(lambda: (lab.dir / "out").exists() and b"ready" in (lab.dir / "out").read_bytes(),
             "the trace")
    pipeline = children(shell.pid)
    assert "collect/writer" in threads(pipeline["collect"]).values()
    pid = children(pipeline["collect"])["collect-stress"]
    shell.communicate(b"\n")
    rows = [row.split() for row in (lab.dir / "out").read_text().splitlines()]
    assert sum(row[:2] == [str(pid), "getppid()"] for row in rows) == 3000
    assert not {row[0] for row in rows} & set(map(str, pipeline.values()))
