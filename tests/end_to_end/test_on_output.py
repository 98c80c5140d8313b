"""record --on-output."""

import os
import signal
from pathlib import Path

import pytest

import viewers
from harness import CPUS, EVENT, Control, state, wait_for
from subjects import LEAF, file_process, notes_of, place

HOSTILE = "-$(touch run) `touch run`; 'a\" \n*"


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []


@pytest.mark.parametrize("command", ["cp -t sent; \r\n", 'cp "$1" sent', 'cp "${1}" sent # done'])
def test_the_name_is_an_argument_and_never_shell_text(lab, command):
    (lab.dir / "sent").mkdir()
    assert notes_of(lab.record("-e", EVENT, "-o", HOSTILE, "--on-output", command, "true")) == []
    assert (lab.dir / "sent" / HOSTILE).read_bytes() == (lab.dir / HOSTILE).read_bytes()
    assert not (lab.dir / "run").exists()


@pytest.mark.parametrize("mode", ["--switch-output", "--overwrite"])
@pytest.mark.parametrize("cache", [[], ["-N"]])
def test_each_finished_file_comes_once_and_in_order(lab, mode, cache):
    control = Control(lab)
    recorder = lab.launch("-e", EVENT, mode, *cache, control.flag, "--on-output",
                          'echo "$1" >>seen; cp "$1" "$1.copy"', "cat")
    for _ in range(3):
        control.send("snapshot")
    recorder.stdin.close()
    files = [lab.dir / name for name in recorder.finish()["files"]]
    assert len(files) == 4 and lines_of(lab.dir / "seen") == [str(path) for path in files]
    assert all(viewers.is_finished(f"{path}.copy") for path in files)


def test_the_command_finds_the_binaries_in_the_cache(lab):
    command = f'rm subject; {lab.collect} script -F ip,sym -i "$1" >names; rm "$1"'
    assert notes_of(lab.record("-e", EVENT, "--on-output", command, place(lab))) == []
    assert LEAF in (lab.dir / "names").read_text()


@pytest.mark.plain_build
def test_the_command_runs_as_collect_was_started_but_at_normal_priority(lab):
    facts = "chrt -p $$ | cut -d: -f2; nice; ulimit -Sn; ls /proc/self/fd; cat; " \
        "grep -E 'SigBlk|Cpus_allowed:' /proc/self/status; cat /proc/self/limits # $1"
    limited = ["prlimit", "--nofile=500:"]
    recorder = lab.launch("-e", EVENT, "-q", "--reader-cpus", CPUS[0], "--on-output", facts, "true",
                          under=[*limited, "nice", "-n", -5])
    recorder.finish()
    assert recorder.messages == lab.run(*limited, "sh", "-c", facts)[0]


def test_an_ordinary_user_gets_the_note_of_a_failure(user):
    [note] = notes_of(user.record("-e", "cpu-clock:u", "--on-output", "exit 3;", "true"))
    assert note == f"--on-output failed for '{user.data}': exit status 3"


def test_a_command_that_hangs_holds_nothing_up_and_the_backlog_is_bounded(lab):
    os.mkfifo(lab.dir / "gate")
    workload = lab.gated("syscalls", "-n", 20_000)
    control = Control(lab)
    recorder = lab.start("-e", EVENT, "-p", workload.pid, "--switch-output", "-N", control.flag,
                         "--on-output", 'echo "$1" >>seen; [ -e open ] || read go <gate')
    for _ in range(20):
        control.send("snapshot")
    workload.tell()
    wait_for(lambda: "20,000 samples, 0 lost" in recorder.messages, "the summary")
    wait_for(lambda: recorder.messages.count("skipped") == 4, "the notes")
    (lab.dir / "open").touch()
    (lab.dir / "gate").write_text("\n")
    summary = recorder.finish()
    files = [str(lab.dir / name) for name in summary["files"]]
    assert lines_of(lab.dir / "seen") == [files[0], *files[5:]]
    assert notes_of(summary) == [f"--on-output skipped '{name}', because 16 newer files are waiting"
                                 for name in files[1:5]]


def test_ctrl_c_spares_the_command_and_a_second_one_ends_it(lab):
    control = Control(lab)
    recorder = lab.start("-e", EVENT, "--switch-output", control.flag, "--on-output",
                         "echo $$ >pid; exec sleep 1000 # $1", "cat")
    control.send("snapshot")
    pid = int(wait_for(lambda: lines_of(lab.dir / "pid"), "the command")[0])
    os.killpg(recorder.pid, signal.SIGINT)
    wait_for(lambda: "wrote" in recorder.messages, "the summary")
    assert state(pid) in ("S", "R", "D")
    notes = notes_of(recorder.interrupt(130))
    assert "it was sent SIGTERM" in notes[0] and "because collect was stopped" in notes[1]
    wait_for(lambda: state(pid) in (None, "Z"), "the command's end")


@pytest.mark.parametrize("capture", ["perf", "bpf"])
def test_the_work_on_one_file_does_not_fill_the_next(lab, capture):
    control = Control(lab)
    recorder = lab.start("-a", "-e", "raw_syscalls:sys_exit", "--capture", capture,
                         "--switch-output", control.flag, "--on-output", "echo")
    helper = file_process(recorder)
    control.send("snapshot")
    wait_for(lambda: "perf.data.2" in recorder.messages, "the first file")
    files = recorder.interrupt()["files"]
    pids = lab.run(lab.collect, "script", "-F", "pid", files[-1])[0].split()
    assert str(os.getpid()) in pids and str(helper) not in pids


def test_a_killed_recorder_leaves_no_process(lab):
    recorder = lab.start("-e", EVENT, "--on-output", "true", "-t", os.getpid())
    [helper] = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()
    recorder.kill()
    wait_for(lambda: state(helper) in (None, "Z"), "the end of collect/files")


@pytest.mark.parametrize("words, message", [
    (["--on-output", " "], "is empty"), (["--on-output", "true", "-o", "-"], "needs files"),
    (["--on-output", "true", "-o", os.devnull], "needs files")])
def test_bad_requests_are_refused(lab, words, message):
    assert message in lab.run(lab.collect, "record", *words, "true", status=2)[1]
