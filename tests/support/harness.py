"""Starts collect and its workloads for the tests, and waits on conditions."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

EVENT = "syscalls:sys_enter_getppid"
FULL = bool(os.environ.get("COLLECT_TEST_FULL"))
CPUS = sorted(os.sched_getaffinity(0))
NOBODY = 65534
ENDLESS = 10**12


def scale(short, full):
    return full if FULL else short


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.002)
    return value


def without_chance_notes(messages):
    """Without the note that a busy machine, or another collect's readers, can add to any run."""
    return "".join(line for line in messages.splitlines(True)
                   if "a real-time task holds" not in line)


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0].decode()
    except (FileNotFoundError, ProcessLookupError):
        return None


def threads(pid):
    """Each thread's id and name."""
    names = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            names[int(task.name)] = (task / "comm").read_text().rstrip("\n")
    return names


def children(pid):
    """Each child's name and id."""
    ids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {Path(f"/proc/{child}/comm").read_text().strip(): int(child) for child in ids}


def status_kib(pid, key):
    return int(Path(f"/proc/{pid}/status").read_text().split(f"\n{key}:")[1].split()[0])


@dataclass
class Programs:
    collect: Path
    workloads: Path

    @property
    def stress(self):
        return self.workloads / "collect-stress"


class Process(subprocess.Popen):
    def tell(self):
        self.stdin.write(b"\n")
        self.stdin.flush()

    def expect(self, word):
        assert self.stdout.readline().strip() == word.encode()

    def freeze(self):
        self.send_signal(signal.SIGSTOP)
        wait_for(lambda: all(state(tid) in ("T", None) for tid in threads(self.pid)), "a stop")


class Recorder(Process):
    """`collect record`, with its summary and messages kept in files."""

    def finish(self, status=0):
        code = self.wait(timeout=300)
        assert code == status, self.messages
        return json.loads(self.summary_path.read_text()) if self.summary_path.exists() else None

    def interrupt(self, status=0):
        self.send_signal(signal.SIGINT)
        return self.finish(status)

    @property
    def messages(self):
        return self.messages_path.read_text()


class Lab(contextlib.AbstractContextManager):
    def __init__(self, programs):
        self.programs = programs
        self.collect = programs.collect
        self.stress = programs.stress
        self.dir = Path(tempfile.mkdtemp(prefix="collect-test-"))
        self.data = self.dir / "perf.data"
        self.home = Path(tempfile.mkdtemp(prefix="collect-home-"))
        self.cache = self.home / ".debug"
        self.user = {}
        self.processes = []

    def __exit__(self, *_):
        for process in self.processes:
            # Each leads a process group, which also holds whatever it started.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        shutil.rmtree(self.dir)
        # A killed recorder's collect/files may not have ended yet.
        shutil.rmtree(self.home, ignore_errors=True)

    def empty_cache(self):
        """Afterwards, a binary that has been removed or rebuilt is really gone."""
        shutil.rmtree(self.cache, ignore_errors=True)

    def drop_root(self):
        """Runs all that follows as an ordinary user, who may not be able to reach the checkout."""
        self.dir.chmod(0o777)
        self.empty_cache()
        os.chown(self.home, NOBODY, NOBODY)
        self.collect = Path(shutil.copy(self.collect, self.dir))
        self.stress = Path(shutil.copy(self.stress, self.dir))
        self.user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def own_stress(self):
        """collect-stress under a name that no other process on the machine has."""
        link = self.dir / f"own-{self.dir.name[-8:]}"
        link.symlink_to(self.stress)
        return link

    def spawn(self, *words, kind=Process, **options):
        defaults = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
        words = [word if isinstance(word, bytes) else str(word) for word in words]
        if words[0] == "perf" and not self.user:
            # perf mounts tracefs and leaves it there.
            words = ["unshare", "-m", *words]
        self.processes.append(kind(words, cwd=self.dir, **{**defaults, **self.user, **options}))
        return self.processes[-1]

    def run(self, *words, status=0, **options):
        """Runs a command to its end. Returns its output and its messages."""
        process = self.spawn(*words, stderr=subprocess.PIPE, **options)
        out, err = (text.decode(errors="replace") for text in process.communicate(timeout=300))
        assert process.returncode == status, err
        return out, err

    def gated(self, *words, **options):
        workload = self.spawn(self.stress, *words, "--gate", **options)
        workload.expect("ready")
        return workload

    def launch(self, *words, under=(), **options):
        summary = self.dir / f"summary{len(self.processes)}.json"
        messages = summary.with_suffix(".txt")
        with messages.open("wb") as errors:
            recorder = self.spawn(
                *under, self.collect, "record", "--summary", summary, *words,
                kind=Recorder, stderr=errors, **options,
            )
        recorder.summary_path, recorder.messages_path = summary, messages
        return recorder

    def start(self, *words, **options):
        """Returns once collect is recording, which is when its file appears."""
        self.data.unlink(missing_ok=True)
        recorder = self.launch(*words, **options)
        wait_for(lambda: self.data.exists() or recorder.poll() is not None, "the recording")
        assert self.data.exists(), recorder.messages
        return recorder

    def record(self, *words, status=0, **options):
        return self.launch(*words, **options).finish(status)


class Control:
    """The other end of --control."""

    def __init__(self, lab):
        for name in ("ctl", "ack"):
            os.mkfifo(lab.dir / name)
        self.flag = "--control=fifo:ctl,ack"
        self.commands = open(lab.dir / "ctl", "r+b", buffering=0)
        self.answers = open(lab.dir / "ack", "r+b", buffering=0)

    def send(self, command):
        self.commands.write(command.encode() + b"\n")
        assert self.answers.read(64) == b"ack\n\0"
