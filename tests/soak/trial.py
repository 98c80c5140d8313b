"""One run of the soak. All that it does follows from its seed; only the timing does not."""

import random
import select
import shlex
import signal
import time
from pathlib import Path

import promises
import viewers
import visitors
from displacement import Displacement
from harness import CPUS, EVENT, Control, children, state
from promises import MIB
from sink import Sink
from workload import CAPTURES, KINDS, SHELL, STOP_SIGNALS, Burst, Tally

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
        # A name of its own tells the workload from the rest of the machine.
        name = lab.own_stress().name
        self.stress = f"./{name}"
        self.control = Control(lab)
        self.target = chance.choice(["command", "command", "process", "process", "all"])
        self.output = chance.choice(list(OUTPUTS))
        events = chance.choice([[EVENT], [EVENT, "syscalls:sys_exit_getppid"]])
        self.capture = "perf" if self.output == "flight" else chance.choice(CAPTURES)
        self.scope = promises.Scope(events, name, self.target == "all" and self.capture != "perf")
        # On all CPUs, a thread that gives up the workload's name could be anybody's.
        self.kinds = [kind for kind in KINDS if kind != "renames" or self.target != "all"]
        self.displacement = None
        self.sampling = chance.random() < 0.8
        self.sizes = [40, 1000, 6000] if self.output == "flight" else [40, 2000, 10_000, 50_000]
        self.sink = None
        if self.output == "stream":
            self.sink = Sink(lab.dir / "fifo", lab.dir / "stream")

    def run(self):
        """Returns how many samples were recorded and lost."""
        self.start()
        steps = [self.burst] * 8 + [self.visit] * 3 + [self.toggle] * 2 + [self.displace]
        for step in self.chance.choices(steps, k=self.chance.randint(2, 7)):
            step()
            promises.check_at_rest(self.recorder.pid, self.allowance)
        return self.end()

    def story(self):
        return "\n".join([*self.log, *(recorder.messages for recorder in self.recorders)])

    def event_flags(self, capture, system_wide=False):
        """Where it can, a filter keeps the rest of the machine out. BPF takes no filter."""
        filters = system_wide and capture == "perf"
        condition = ["--filter", f'comm == "{self.scope.name}"'] if filters else []
        return ["--sample-cpu", "--capture", capture,
                *(word for event in self.scope.events for word in ("-e", event, *condition))]

    def launch(self, *words):
        self.recorders.append(self.lab.launch(*words))
        self.log.append("$ " + shlex.join(self.recorders[-1].args))
        return self.recorders[-1]

    def start(self):
        chance, flight = self.chance, self.output == "flight"
        buffer = chance.choice([1, 1, 4] if self.sink else [1, 4, 64]) * MIB
        self.allowance = buffer + OVERHEAD + (2 * FLIGHT_RING * len(CPUS) if flight else 0)
        rings = [["-m", f"{FLIGHT_RING}B"]] if flight else [[], ["-m", "64K"], ["-m", "1M"]]
        flags = [*self.event_flags(self.capture, self.target == "all"), self.control.flag,
                 "--buffer-size", f"{buffer}B"]
        for choices in (OUTPUTS[self.output], rings, [[], ["-z"]], [[], [], [], ["-r", 0]]):
            flags += chance.choice(choices)
        if not self.sampling:
            flags += ["-D", -1]
        if self.target == "command":
            self.shell = self.recorder = self.launch(*flags, "--", *SHELL)
            self.shell.expect("ready")
            if self.sampling:
                # The shell's one call, for $PPID.
                self.tally.add(Burst("syscalls", 1, 1, None))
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
        self.control.commands.write(word.encode() + b"\n")
        answers = self.control.answers
        while not select.select([answers], [], [], 0.1)[0]:
            assert self.recorder.poll() is None or select.select([answers], [], [], 0)[0], "it died"
        assert answers.read(64) == b"ack\n\0"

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
        burst = Burst.choose(self.chance, self.sizes, self.kinds)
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
        self.chance.choice([visitors.attach_during_births, visitors.attach_during_births,
                            visitors.watch_libraries_unload, visitors.run_perf_beside])(self)

    def displace(self):
        """Removes or moves one of the files, live or finished, at most once in a trial."""
        removes, which = self.chance.random() < 0.6, self.chance.random()
        if self.displacement:
            return
        # Stopped, so that the name stays with one file while it is opened and removed.
        self.freeze()
        if files := sorted(self.lab.dir.glob("perf.data*")):
            path = files[0 if which < 0.7 else -1]
            self.log.append(f"{path.name} is {'removed' if removes else 'moved'}")
            self.displacement = Displacement(self.lab, path, removes)
        self.send(self.recorder, signal.SIGCONT)

    def end(self):
        endings = ["stop", signal.SIGKILL, *STOP_SIGNALS] + ["exit"] * 2 * (self.target != "all")
        ending = self.chance.choice(endings)
        if self.chance.random() < 0.5:
            burst = Burst.choose(self.chance, self.sizes, self.kinds)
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
        return promises.check_killed(self.lab, self.files(), self.scope, self.tally), 0

    def files(self):
        if self.sink:
            self.sink.finish()
            return [self.lab.dir / "stream"]
        rescued = [self.displacement.rescue()] if self.displacement else []
        return sorted(self.lab.dir.glob("perf.data*")) + rescued

    def check_listed(self, listed):
        """The summary lists every file under the output's name, and no file that is gone."""
        names = {path.name for path in self.lab.dir.glob("perf.data*")}
        moved = {"moved"} if self.displacement and not self.displacement.removes else set()
        # A series of files need not follow one that was moved after it was finished.
        allowed = [names | moved] if self.output == "file" else [names | moved, names]
        assert sorted(Path(name).name for name in listed) in map(sorted, allowed)

    def check(self, reason, status):
        all_is_gone = self.output == "file" and self.displacement and self.displacement.removes
        summary = self.recorder.finish(125 if all_is_gone else status)
        assert summary["stop_reason"] == ("error" if all_is_gone else reason)
        assert not all_is_gone or "was removed during the run" in summary["error"]
        assert self.target != "command" or state(self.shell_pid) is None
        paths = {event["capture"] for event in summary["events"]}
        assert self.capture == "auto" or paths == {self.capture}
        files = self.files()
        if not self.sink:
            self.check_listed(summary["files"])
            assert all(map(viewers.is_finished, files))
        promises.check_finished(summary, self.recorder.messages, files, self.scope, self.tally)
        return summary["recorded"], summary["lost"]
