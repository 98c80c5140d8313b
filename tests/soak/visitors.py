"""Other profilers that come and go during a trial. Each checks its own result, while the trial's
recorder must account for the same events."""

import collections

import promises
import viewers
from harness import EVENT, children, wait_for
from workload import CAPTURES, STOP_SIGNALS, Burst, Tally


def begin_gated(trial, burst):
    """Starts the burst up to its gate. Returns its pid, and a path for the visitor's file."""
    trial.begin(burst.line(trial.stress) + " --gate")
    if trial.sampling:
        trial.tally.add(burst)
    trial.shell.expect("waiting" if burst.kind == "grow" else "ready")
    return children(trial.shell_pid)[trial.scope.name], trial.lab.dir / f"visit{len(trial.log)}"


def wait_for_attach(visitor, path):
    wait_for(lambda: path.exists() or visitor.poll() is not None, "the attach")


def attach_during_births(trial):
    """A second collect attaches while threads are being born, and may detach early."""
    chance, shell = trial.chance, trial.shell
    burst = Burst.choose(chance, trial.sizes[:3], ["grow", "relay"])
    pid, path = begin_gated(trial, burst)
    visitor = trial.launch(*trial.event_flags(chance.choice(CAPTURES)), "-p", pid,
                           "-o", path, *chance.choice([[], ["-z"]]))
    trial.dither()
    if burst.kind == "grow":
        shell.tell()
        shell.expect("ready")
    wait_for_attach(visitor, path)
    shell.tell()
    detaches = chance.random() < 0.5
    if detaches:
        trial.dither()
        trial.send(visitor, chance.choice(STOP_SIGNALS))
    shell.expect("done")
    seen = Tally()
    seen.add(burst, certain=not detaches)
    scope = promises.Scope(trial.scope.events, trial.scope.name)
    promises.check_finished(visitor.finish(), visitor.messages, [path], scope, seen)


def watch_libraries_unload(trial):
    """Two libraries take turns at one address, and each must be given its own page faults."""
    rounds = trial.chance.choice([1, 10])
    pid, path = begin_gated(trial, Burst("plugins", 400, rounds, None))
    visitor = trial.launch("-e", "page-faults:u", "-c", 1, "-m", "1M", "-p", pid, "-o", path,
                           "--control=fd:0,1", *trial.chance.choice([[], ["--overwrite"]]))
    visitor.stdin.write(b"ping")
    visitor.tell()
    visitor.expect("ack")
    trial.shell.tell()
    trial.shell.expect("done")
    (name,) = visitor.finish()["files"]
    found = viewers.functions(trial.lab.dir / name)
    assert (found["stress_first"], found["stress_second"]) == (300, 100)


def run_perf_beside(trial):
    """perf records the same tracepoint of the same process, and must get every hit."""
    burst = Burst.choose(trial.chance, trial.sizes[:2], ["syscalls", "forks"])
    pid, path = begin_gated(trial, burst)
    # perf leaves tracefs mounted. It starts its command once its events are on.
    words = ["unshare", "-m", "perf", "record", "-q", "-B", "-N", "--no-bpf-event", "-m", "1M",
             "-e", EVENT, "-p", pid, "-o", path, "sh", "-c", "echo ready; cat"]
    trial.log.append("$ " + " ".join(map(str, words)))
    perf = trial.lab.spawn(*words)
    perf.expect("ready")
    trial.shell.tell()
    trial.shell.expect("done")
    perf.stdin.close()
    perf.wait()
    # perf sometimes writes a sample twice.
    rows = {tuple(row.split()) for row in viewers.script(path, "comm,tid,time")}
    assert collections.Counter(row[0] for row in rows) == {trial.scope.name: burst.events}
