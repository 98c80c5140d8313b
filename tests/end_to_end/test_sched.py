"""collect sched latency and timehist, against perf on the same file."""

import re

import pytest

import viewers

pytestmark = pytest.mark.one_thread

# perf before 6.8 finds no latencies by sched_waking, which its own `sched record` chooses.
EVENTS = ",".join(f"sched:sched_{name}" for name in (
    "switch", "wakeup", "wakeup_new", "stat_runtime", "migrate_task", "process_fork"))


def record(lab):
    """Returns the threads of a workload that does little but sleep and wake."""
    out = lab.run("unshare", "-m", "perf", "record", "-qaR", "-c", 1, "-m", 512, "-e", EVENTS, "-o",
                  "perf.data", "nice", "-n", -20, lab.stress, "chain", "-t", 2, "--ms", 200,
                  "--schedstat")[0]
    return {name: int(tid) for name, tid, *_ in map(str.split, out.splitlines())}


def both(lab, *words):
    return (lab.run(lab.collect, "sched", *words, "-i", "perf.data")[0],
            viewers.perf("sched", *words, path=lab.data, quiet=False))


def rows_of(tid, text):
    return [line.split() for line in text.splitlines()
            if re.search(rf"^[ \d.]*\[\d+\] +\S+\[{tid}\]", line)]


def test_they_agree_with_perf(lab):
    tids = record(lab)
    switches = "\n".join(viewers.script(lab.data, "trace", quiet=False))
    for name, tid in tids.items():
        ours, theirs = ([float(each) for each in re.findall(
            r"[\d.]+", re.search(rf"^  {name}:{tid} +(\|.*)", text, re.M)[1])]
            for text in both(lab, "latency", "-p"))
        # Older perfs miss the delay after a preemption in the kernel.
        missed = len(re.findall(rf"prev_pid={tid} \S+ prev_state=R\+", switches))
        assert ours[0] == theirs[0] and 0 <= ours[1] - theirs[1] <= missed
        assert ours[1] > 10 and (ours == theirs or ours[1] > theirs[1])

    ours, theirs = both(lab, "timehist", "--state")
    assert ours.splitlines()[:3:2] == theirs.splitlines()[:3:2]
    for tid in tids.values():
        pairs = list(zip(rows_of(tid, ours), rows_of(tid, theirs), strict=True))
        assert len(pairs) > 10
        for (before, _), (row, perfs) in zip(pairs, pairs[1:]):
            # Older perfs show no delay after any preemption.
            columns = (0, 1, 2, 3, 5) if before[6] == "R" else (0, 1, 2, 3, 4, 5)
            assert [row[i] for i in columns] == [perfs[i] for i in columns]

    # Each row's time and CPU, and its letter with the spaces around that.
    ours, theirs = ({*re.findall(r"^ *[\d.]+ \[\d+\] +[si] +(?=\S)", text, re.M)}
                    for text in both(lab, "timehist", "-V"))
    assert len(theirs) > 20 and theirs <= ours

    client = rf" client\[{tids['client']}\] +(\S+ +\S+ +\S+ +\S+ +\S+ +\S+) "
    ours, theirs = (re.search(client, text)[1].split() for text in both(lab, "timehist", "-s"))
    assert ours == theirs


def test_their_options(lab):
    out = lab.run(lab.collect, "sched", "record", "-q", lab.stress, "chain", "-t", 2, "--ms", 100,
                  "--schedstat")[0]
    tids = {name: int(tid) for name, tid, *_ in map(str.split, out.splitlines())}

    def sched(*words, status=0):
        return lab.run(lab.collect, "sched", "-i", "perf.data", *words, status=status)

    table = sched("lat", "-s", " Runtime,")[0]
    runtimes = [float(each) for each in re.findall(r"\| +([\d.]+) ms \|.*avg", table)]
    assert len(runtimes) > 2 and runtimes == sorted(runtimes, reverse=True)
    rows = sched("timehist", "-t", tids["backend"], "-w", "-n")[0].splitlines()[3:]
    assert all(f"[{tids['backend']}]" in row for row in rows)
    assert any(re.search(rf"\[{tids['stage-1']}\] +awakened: backend", row) for row in rows)
    assert any("next: " in row for row in rows)

    assert "the keys are" in sched("latency", "-s", "size", status=2)[1]
    assert "the actions are" in sched("replay", status=2)[1]
    assert "sched:sched_switch" in sched("script")[0]
    lab.record("true")
    assert "collect sched record" in sched("latency", status=2)[1]
