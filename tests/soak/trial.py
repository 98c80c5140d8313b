"""One run of the soak. All that it does follows from its seed; only the timing does not."""

import random
import shlex
import signal
import time

import promises
import viewers
from harness import CPUS, EVENT, Control, children, state, wait_for
from promises import MIB
from sink import Sink
from workload import SHELL, Burst, Tally

STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
HARMLESS_SIGNALS = [signal.SIGUSR2, signal.SIGCHLD, signal.SIGCONT, signal.SIGPIPE, signal.SIGWINCH]
OUTPUTS = {
    "file": [[]],
    "stream": [["-o", "fifo"]],
    "rotation": [["--switch-output"], ["--switch-output=2M"], ["--switch-output=300ms"]],
    "flight": [["--overwrite"]],
}
# Overwritten samples are not counted, so a flight recorder's ring must hold all of a run.
FLIGHT_RING = 16 * MIB
# The writer's buffer, and the program itself with its compressors and its table of tasks.
OVERHEAD = (8 + 16 + len(CPUS)) * MIB


class Trial:
    def __init__(self, lab, seed):
        self.lab = lab
        self.chance = chance = random.Random(seed)
        self.log = []
        self.recorders = []
        self.tally = Tally()
        # A name of its own lets a filter keep the shell, and the rest of the machine, out.
        self.name = lab.own_stress().name
        self.stress = f"./{self.name}"
        self.control = Control(lab)
        self.target = chance.choice(["command", "command", "process", "process", "all"])
        self.output = chance.choice(list(OUTPUTS))
        self.events = chance.choice([[EVENT], [EVENT, "syscalls:sys_exit_getppid"]])
        self.sampling = chance.random() < 0.8
        self.sizes = [40, 1000, 6000] if self.output == "flight" else [40, 2000, 10_000, 50_000]
        self.sink = None
        if self.output == "stream":
            self.sink = Sink(lab.dir / "fifo", lab.dir / "stream")

    def run(self):
        """Returns how many samples were recorded and lost."""
        self.start()
        steps = [self.burst] * 4 + [self.visit, self.toggle]
        for step in self.chance.choices(steps, k=self.chance.randint(2, 7)):
            step()
            promises.check_at_rest(self.recorder.pid, self.allowance)
        return self.end()

    def story(self):
        return "\n".join([*self.log, *(recorder.messages for recorder in self.recorders)])

    def launch(self, *words):
        chosen = [word for event in self.events
                  for word in ("-e", event, "--filter", f'comm == "{self.name}"')]
        self.recorders.append(self.lab.launch("--sample-cpu", *chosen, *words))
        self.log.append("$ " + shlex.join(self.recorders[-1].args))
        return self.recorders[-1]

    def start(self):
        chance, flight = self.chance, self.output == "flight"
        buffer = chance.choice([1, 1, 4] if self.sink else [1, 4, 64]) * MIB
        self.allowance = buffer + OVERHEAD + (2 * FLIGHT_RING * len(CPUS) if flight else 0)
        rings = [["-m", f"{FLIGHT_RING}B"]] if flight else [[], ["-m", "64K"], ["-m", "1M"]]
        flags = [self.control.flag, "--buffer-size", f"{buffer}B"]
        for choices in (OUTPUTS[self.output], rings, [[], ["-z"]], [[], [], [], ["-r", 0]]):
            flags += chance.choice(choices)
        if not self.sampling:
            flags += ["-D", -1]
        if self.target == "command":
            self.shell = self.recorder = self.launch(*flags, "--", *SHELL)
            self.shell.expect("ready")
        else:
            self.shell = self.lab.spawn(*SHELL)
            self.shell.expect("ready")
            target = ["-a"] if self.target == "all" else ["-p", self.shell.pid]
            self.recorder = self.launch(*flags, *target)
        self.command("ping")
        self.shell_pid = self.shell.pid
        if self.target == "command":
            self.shell_pid = children(self.recorder.pid)["sh"]

    def command(self, word):
        self.log.append(f"control: {word}")
        self.control.send(word)

    def send(self, recorder, number):
        self.log.append(f"{number.name} to recorder {self.recorders.index(recorder)}")
        recorder.send_signal(number)

    def begin(self, line):
        self.log.append(f"workload: {line}")
        self.shell.stdin.write(line.encode() + b"\n")
        self.shell.stdin.flush()

    def dither(self):
        """Moves what follows to some other moment of the burst."""
        time.sleep(self.chance.choice([0, 0.001, 0.01, 0.04]) * self.chance.random())

    def toggle(self):
        self.sampling = not self.sampling
        self.command("enable" if self.sampling else "disable")

    def freeze(self):
        self.log.append("SIGSTOP")
        self.recorder.freeze()

    def disturb(self):
        """Does things to the recorder during a burst. Returns whether sampling was switched."""
        kinds = ["signal", "signal", "snapshot", "freeze", "nonsense", "toggle"]
        chosen = self.chance.choices(kinds, k=self.chance.randint(0, 3))
        for kind in chosen:
            self.dither()
            if kind == "signal":
                self.send(self.recorder, self.chance.choice(HARMLESS_SIGNALS))
            elif kind == "snapshot":
                self.command("snapshot")
            elif kind == "toggle":
                self.toggle()
            elif kind == "nonsense":
                self.command("nonsense\nping")
                assert "ignoring the control command 'nonsense'" in self.recorder.messages
            else:
                self.freeze()
                self.dither()
                self.send(self.recorder, signal.SIGCONT)
        return "toggle" in chosen

    def burst(self):
        burst = Burst.choose(self.chance, self.sizes)
        if self.sink:
            stall = self.chance.random() < 0.6
            self.log.append("the sink stalls" if stall else "the sink flows")
            (self.sink.flowing.clear if stall else self.sink.flowing.set)()
        self.begin(burst.line(self.stress))
        switched = self.disturb()
        frozen = self.chance.random() < 0.2
        if frozen:
            self.freeze()
        self.shell.expect("done")
        if frozen:
            self.send(self.recorder, signal.SIGCONT)
        if switched or self.sampling:
            self.tally.add(burst, certain=not switched)

    def visit(self):
        """A second recorder attaches while threads are being born, and may detach early."""
        burst = Burst.choose(self.chance, self.sizes[:3], ["grow"])
        self.begin(burst.line(self.stress) + " --gate")
        self.shell.expect("waiting")
        pid = children(self.shell_pid)[self.name]
        path = self.lab.dir / f"visit{len(self.recorders)}"
        visitor = self.launch("-p", pid, "-o", path, *self.chance.choice([[], ["-z"]]))
        self.dither()
        self.shell.tell()
        self.shell.expect("ready")
        wait_for(lambda: path.exists() or visitor.poll() is not None, "the attach")
        self.shell.tell()
        detaches = self.chance.random() < 0.5
        if detaches:
            self.dither()
            self.send(visitor, self.chance.choice(STOP_SIGNALS))
        self.shell.expect("done")
        if self.sampling:
            self.tally.add(burst)
        seen = Tally()
        seen.add(burst, certain=not detaches)
        promises.check_finished(visitor.finish(), visitor.messages, [path], self.events, seen,
                                self.name)

    def end(self):
        endings = ["stop", signal.SIGKILL, *STOP_SIGNALS] + ["exit"] * 2 * (self.target != "all")
        ending = self.chance.choice(endings)
        if self.chance.random() < 0.5:
            burst = Burst.choose(self.chance, self.sizes)
            self.begin(burst.line(self.stress))
            if self.sampling:
                self.tally.add(burst, certain=ending == "exit")
            self.dither()
        if self.sink and ending != signal.SIGKILL:
            self.sink.flowing.set()
        launched = self.target == "command"
        if ending == "exit":
            self.log.append("the workload exits")
            self.shell.stdin.close()
            return self.check("command_exited" if launched else "targets_exited", 0)
        if ending == "stop":
            self.command("stop")
            return self.check("requested", 0)
        self.send(self.recorder, ending)
        if ending != signal.SIGKILL:
            return self.check("signal", 128 + ending if launched else 0)
        self.recorder.finish(-signal.SIGKILL)
        return promises.check_killed(self.lab, self.files(), self.events, self.tally), 0

    def files(self):
        if self.sink:
            self.sink.finish()
            return [self.lab.dir / "stream"]
        return sorted(self.lab.dir.glob("perf.data*"))

    def check(self, reason, status):
        summary = self.recorder.finish(status)
        assert summary["stop_reason"] == reason
        assert self.target != "command" or state(self.shell_pid) is None
        files = self.files()
        if not self.sink:
            assert [path.name for path in files] == sorted(summary["files"])
            assert all(map(viewers.is_finished, files))
        promises.check_finished(summary, self.recorder.messages, files, self.events, self.tally,
                                self.name)
        return summary["recorded"], summary["lost"]
