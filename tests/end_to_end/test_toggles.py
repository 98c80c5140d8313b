"""Events that are on only between triggers, in record, trace and stat."""

import json
import os
import signal
import sys

import pytest

import viewers
from harness import CPUS, EVENT, Control, wait_for

WINDOW = ("-e", f"{EVENT}/name=inner/", "-e", "syscalls:sys_enter_getuid/on=inner/",
          "-e", "syscalls:sys_enter_getgid/off=inner/")
WINDOWS = ("windows", "-t", "16", "-n", "32000")
# Python makes none of these calls by itself.
ON, OFF = "syscalls:sys_enter_getpgrp", "syscalls:sys_enter_getsid"
SCRIPTED = ("-e", f"{EVENT}/name=inner/", "-e", f"{ON}/on=inner/", "-e", f"{OFF}/off=inner/")
PRELUDE = """
import os, sys, threading, time
on, off, other = os.getpgrp, lambda: os.getsid(0), lambda: os.getpgid(0)
def hit(n): [os.getppid() for _ in range(n)]
def gate(): print("ready", flush=True); sys.stdin.readline()
def thread(body): t = threading.Thread(target=body); t.start(); t.join()
def child(body):
    if (pid := os.fork()) == 0: body(); os._exit(0)
    os.waitpid(pid, 0)
"""


def python(body):
    return sys.executable, "-c", PRELUDE + body


def columns(text):
    rows = [line.split(",") for line in text.splitlines() if not line.startswith("collect:")]
    return {row[2]: float(row[0]) for row in rows}


def stat(lab, *words):
    messages = lab.run(lab.collect, "stat", "-x", ",", *words)[1]
    assert "uncertain" not in messages
    return columns(messages)


def inner_samples(*paths):
    return sum(viewers.count_by(path, "event")["inner:"] for path in paths)


@pytest.mark.parametrize("flags", [(), ("-z",), ("-F", "1000", "-e", "cpu-clock"),
                                   ("--switch-output=2M", "-z0")])
def test_record_holds_exactly_the_windows(lab, flags):
    if "-F" in flags:
        events = (WINDOW[0], f"{EVENT}/name=inner,period=1/", *WINDOW[2:])
    else:
        events = WINDOW
    summary = lab.record(*events, *flags, lab.stress, *WINDOWS)
    inner, on, off = summary["events"][:3]
    assert (inner["recorded"], inner["switched_off"], inner["windows"]) == (96000, 160000, 32000)
    assert (on["recorded"], off["recorded"]) == (32000, 32000)
    # The kernel may count timer samples as lost although the ring has room.
    assert summary["lost"] == sum(clock["lost_in_ring"] for clock in summary["events"][3:])
    assert not summary["rings_were_full"]
    assert not summary["toggles_uncertain"]
    assert inner_samples(*(lab.dir / name for name in summary["files"])) == 96000
    assert (len(summary["files"]) > 3) == ("--switch-output=2M" in flags)


def test_stat_and_trace_agree(lab):
    counts = stat(lab, *WINDOW, lab.stress, *WINDOWS)
    assert counts == {"inner": 96000, "inner:windows": 32000,
                      "syscalls:sys_enter_getuid": 32000, "syscalls:sys_enter_getgid": 32000}
    lines = lab.run(lab.collect, "trace", *WINDOW, lab.stress, "windows", "-t", "4", "-n", "400")[0]
    assert lines.count(" inner: ") == 1200


@pytest.mark.parametrize("events, body, count, windows", [
    (SCRIPTED, "hit(1); off(); on(); hit(2); on(); hit(4); off(); off(); hit(8)", 6, 1),
    # New threads and children start as the event does, and leave their parent as it was.
    (SCRIPTED, "on(); child(lambda: (hit(1), on(), hit(2), off())); thread(lambda: hit(4)); hit(8)",
     10, 2),
    (SCRIPTED[:2] + SCRIPTED[4:], "hit(1); off(); hit(2); child(lambda: hit(4))", 5, 2),
    # An exec gives a thread the id of its process's first.
    (SCRIPTED, f"os.sched_setaffinity(0, [{CPUS[0]}]); thread(lambda: (on(), hit(1), os.execv("
     "sys.executable, [sys.executable, '-c', 'import os; os.getppid(); os.getppid()'])))", 3, 1),
    # Windows that are still open at an exit.
    (SCRIPTED, "thread(lambda: (on(), hit(1))); child(lambda: (on(), hit(2))); on(); hit(4)", 7, 3),
    ((*SCRIPTED, "-e", "syscalls:sys_enter_getpgid/on=inner/"),
     "on(); hit(1); off(); hit(2); other(); hit(4); off()", 5, 2),
    ((*SCRIPTED[:3], f"{ON}/on=inner,period=2/", *SCRIPTED[4:]),
     f"os.sched_setaffinity(0, [{CPUS[0]}]); on(); hit(1); on(); hit(2); off(); on(); hit(4)",
     2, 1),
    # A trigger that is toggled itself.
    ((*SCRIPTED[:3], f"{ON}/on=inner,name=armed/", *SCRIPTED[4:],
      "-e", "syscalls:sys_enter_getpgid/on=armed/"), "on(); hit(1); other(); on(); hit(2)", 2, 1),
    (("-e", f"{{syscalls:sys_enter_getpgid/name=lead/,{EVENT}/name=inner/}}",
      "-e", f"{ON}/on=lead/", "-e", f"{OFF}/off=lead/"),
     "hit(1); other(); on(); hit(2); other(); off(); hit(4)", 2, 1),
])
def test_scripted_windows(lab, events, body, count, windows):
    counts = stat(lab, *events, *python(body))
    assert (counts["inner"], counts["inner:windows"]) == (count, windows)
    summary = lab.record(*events, *python(body))
    assert [e["windows"] for e in summary["events"] if e["name"] == "inner"] == [windows]
    assert inner_samples(lab.data) == count


def test_faults_inside_a_probed_function(lab):
    probe = f"{lab.stress}:stress_parse"
    counts = stat(lab, "-e", "page-faults/name=pf/", "-e", f"uprobe:{probe}/on=pf/",
                  "-e", f"uretprobe:{probe}/off=pf/", lab.stress, "parse", "-n", "1000")
    assert (counts["pf"], counts["pf:windows"]) == (3001, 1000)


def test_breakpoint_triggers_take_one_register_each(lab):
    (lab.dir / "w.cpp").write_text("""volatile long cell; extern "C" { void a() {} void b() {} }
        int main() { for (int i = 0; i < 10; ++i) { a(); cell = 1; b(); cell = 2; cell = 3; } }""")
    lab.run("c++", "-no-pie", "-o", "w", "w.cpp")
    at = {row.split()[-1]: row.split()[0] for row in lab.run("nm", "w")[0].splitlines()}
    events = f"mem:0x{at['cell']}/8:w/name=w/,mem:0x{at['a']}:x/on=w,name=a/," \
             f"mem:0x{at['b']}:x/off=w,name=b/"
    assert stat(lab, "-e", events, "./w") == {"w": 10, "w:windows": 10, "a": 10, "b": 10}


def test_time_is_counted_inside_windows_only(lab):
    body = f"""
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
def work():
    burn(0.2); on()
    for cpu in {CPUS[:2]}: os.sched_setaffinity(0, [cpu]); burn(0.05)
    time.sleep(0.2); off(); os.sched_setaffinity(0, [{CPUS[0]}]); burn(0.2)
thread(work)"""
    counts = stat(lab, "-e", "task-clock/name=inner/,task-clock", *SCRIPTED[2:], *python(body))
    assert 49 * len(CPUS[:2]) <= counts["inner"] <= counts["task-clock"] - 395


def test_with_whole_cpus_the_state_is_each_cpus(lab):
    if len(CPUS) < 2:
        pytest.skip("this needs two CPUs")
    body = f"""
here, there = ([cpu] for cpu in {CPUS[:2]})
os.sched_setaffinity(0, here); open("/proc/self/comm", "w").write("own-" + sys.argv[1][:8])
hit(1); on(); hit(2); thread(lambda: hit(4))
os.sched_setaffinity(0, there); hit(8); os.sched_setaffinity(0, here); hit(16); off(); hit(32)"""
    mark = str(os.getpid())
    own = [word for event in SCRIPTED[1::2]
           for word in ("-e", event, "--filter", f'comm == "own-{mark[:8]}"')]
    counts = stat(lab, "-a", *own, *python(body), mark)
    assert (counts["inner"], counts["inner:windows"]) == (22, 1)
    lab.record("-a", *own, *python(body), mark)
    assert inner_samples(lab.data) == 22


@pytest.mark.parametrize("command", ["record", "stat"])
def test_triggers_are_followed_through_a_pause(lab, command):
    control = Control(lab)
    target = lab.spawn(*python("gate(); on(); hit(1); gate(); hit(2); off(); hit(4); gate()"))
    target.expect("ready")
    words = (*SCRIPTED, "-D", "-1", control.flag, "-p", target.pid)
    if command == "stat":
        words += ("-x", ",", "-o", "counts")
    tool = lab.spawn(lab.collect, command, *words)
    for action in ("ping", "enable"):
        control.send(action)
        target.tell()
        target.expect("ready")
    target.tell()
    assert tool.wait(60) == 0
    if command == "stat":
        assert columns((lab.dir / "counts").read_text()) \
            == {"inner": 2, "inner:windows": 1, ON: 0, OFF: 1}
    else:
        assert viewers.count_by(lab.data, "event") == {"inner:": 2, f"{OFF}:": 1}


def test_each_thread_has_its_windows(lab):
    target = lab.gated("windows", "-t", "3", "-n", "300")
    control = Control(lab)
    tool = lab.spawn(lab.collect, "stat", "--json", "-o-", "--per-thread", *WINDOW, control.flag,
                     "-p", target.pid)
    control.send("ping")
    target.tell()
    rows = [row for row in map(json.loads, tool.stdout) if row["event"] == "inner"]
    assert sorted((row["counter-value"], row["windows"]) for row in rows) \
        == [("0", 0)] + 3 * [("300", 100)]


@pytest.mark.parametrize("command", ["record", "stat"])
def test_a_lost_trigger_makes_the_result_uncertain(lab, command):
    target = lab.gated(*WINDOWS)
    control = Control(lab)
    with (lab.dir / "said").open("wb") as said:
        tool = lab.spawn(lab.collect, command, *WINDOW, "-m4", control.flag, "-p", target.pid,
                         stderr=said)
    control.send("ping")
    tool.freeze()
    target.tell()
    target.wait()
    tool.send_signal(signal.SIGCONT)
    assert tool.wait(60) == 0
    assert "the result for toggled events is uncertain" in (lab.dir / "said").read_text()


def test_the_size_limit_counts_what_is_kept(lab):
    summary = lab.record(*WINDOW, "--max-size=1M", lab.stress, "windows", "-n", 10**9)
    assert summary["stop_reason"] == "max_size"
    assert 2**20 <= summary["bytes"] < 2**20 + 2**16
    assert inner_samples(lab.data) == summary["events"][0]["recorded"]


def test_a_failed_write_leaves_true_counts(lab):
    summary = lab.record(*WINDOW, lab.stress, *WINDOWS, under=("prlimit", "--fsize=3000000"),
                         status=125)
    assert inner_samples(lab.data) == summary["events"][0]["recorded"] > 0


def test_a_killed_recording_is_readable(lab):
    target = lab.spawn(*python("gate(); hit(1); on(); hit(2); off(); gate()"))
    target.expect("ready")
    recorder = lab.start(*SCRIPTED, "-p", target.pid)
    target.tell()
    wait_for(lambda: inner_samples(lab.data) == 2, "the samples to reach the file")
    recorder.kill()


def test_an_ordinary_user_can_toggle_software_events(lab):
    lab.drop_root()
    events = ("-e", "page-faults/name=pf/", "-e", "minor-faults/off=pf,period=100000000/")
    counts = stat(lab, *events, "-e", "page-faults/name=all/", lab.stress, "faults", "-n", "5000")
    assert 5000 <= counts["pf"] == counts["all"]
    messages = lab.run(lab.collect, "stat", "-e", "task-clock/name=pf/", *events[2:], "true",
                       status=125)[1]
    assert "cannot count 'pf' between triggers" in messages


@pytest.mark.parametrize("command", ["record", "stat", "trace"])
@pytest.mark.parametrize("events, message", [
    ("cs/name=inner/,faults/on=iner/", "toggles 'iner', but no event has that name"),
    ("cs/name=x/,faults/on=x,off=x/", "is both on and off for 'x'"),
    ("cs/name=x,off=x/", "'x' toggles itself"),
    ("{cs/name=x/,faults/on=x/}", "toggles itself, through 'x'"),
    ("cs/name=x/,faults/on=x,freq=9/", "has a frequency"),
    ("cs/name=x/,faults/on/", "term 'on' needs a value"),
])
def test_refusals(lab, command, events, message):
    assert message in lab.run(lab.collect, command, "-e", events, "touch", "ran", status=2)[1]
    assert list(lab.dir.iterdir()) == []
