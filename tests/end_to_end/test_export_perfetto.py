"""collect export --to perfetto, read by Perfetto's own engine."""

import collections
import json
import platform
import signal
import subprocess

import pytest

import perfetto
import reports
from harness import EVENT, Control, children
from made_up_recording import MS, START, MadeUpRecording

pytestmark = pytest.mark.one_thread

CALLS = ("-e", "raw_syscalls:sys_enter,raw_syscalls:sys_exit")
RUNNING = """select tid, sum(dur) from thread_state join thread using (utid)
             where state = 'Running' and dur > 0 group by tid"""
WAKEUPS = """select extract_arg(arg_set_id, 'pid'), count(*) from ftrace_event
             where name = 'sched_waking' group by 1"""
SAMPLES = "select tid, count(*) from perf_sample join thread using (utid) group by tid"
THREAD_SLICES = "slice join thread_track t on t.id = track_id join thread using (utid)"
SYSTEM_CALLS = f"select tid, count(*) from {THREAD_SLICES} where category = 'syscall' group by tid"
NAMED_TRACKS = "slice join track on track.id = track_id"


def export(lab, *words):
    lab.run(lab.collect, "export", "--to", "perfetto", "-o", "trace", *(words or ["perf.data"]))
    return lab.dir / "trace"


def samples(lab, *words):
    text, _ = lab.run(lab.collect, "script", "--json", "-G", "-F", "event,pid,tid,time,trace",
                      *(words or ["perf.data"]))
    return [json.loads(line) for line in text.splitlines()]


def running_times(lab, *words):
    text, _ = lab.run(lab.collect, "why", "--json", *(words or ["perf.data"]))
    return {each["tid"]: each["running_ns"] for each in json.loads(text)["threads"]}


def among(tids, rows):
    return collections.Counter({tid: count for tid, count in dict(rows).items() if tid in tids})


def attached(lab, *options, workload=("lock-compute", "--ms", 200)):
    """Records a workload from its gate to its end. Returns its pid."""
    target = lab.gated(*workload)
    recorder = lab.start(*options, "-p", target.pid)
    target.tell()
    recorder.finish()
    return target.pid


def test_each_threads_figures_are_collects_own(lab):
    attached(lab, "--off-cpu", "-e", "cpu-clock/freq=2000/", *CALLS)
    rows, running = samples(lab), running_times(lab)
    found = perfetto.query(
        export(lab), RUNNING, WAKEUPS, SYSTEM_CALLS, SAMPLES,
        """select waker.name from thread_state s join thread woken using (utid)
           join thread waker on waker.utid = s.waker_utid where woken.name = 'waiter'
           group by 1 order by count(*) desc limit 1""",
        """select f.name, m.name from perf_sample
           join stack_profile_callsite c on c.id = callsite_id
           join stack_profile_frame f on f.id = frame_id
           join stack_profile_mapping m on m.id = mapping join thread using (utid)
           where thread.name = 'holder' group by 1""",
        "select pid from process group by pid having count(*) > 1",
        f"""select extract_arg(arg_set_id, 'debug.stack') from {THREAD_SLICES}
            where slice.name = 'wait' and thread.name = 'waiter'""")

    def count(event, key=lambda row: row["tid"]):
        return among(running, collections.Counter(
            key(row) for row in rows if row["event"].startswith(event)))

    expected = [among(running, running), count("sched:sched_waking", lambda r: r["fields"]["pid"]),
                count("raw_syscalls:sys_enter"), count("cpu-clock")]
    assert len(running) == 3 and all(each.total() > 10 for each in expected)
    assert [among(running, each) for each in found[:4]] == expected
    assert found[4] == [("holder",)]
    assert ("stress_compute", str(lab.stress)) in found[5]
    assert found[6] == []
    assert any("futex" in stack for stack, in found[7])


def test_switch_records_give_an_ordinary_user_thread_states(user):
    attached(user, "--off-cpu")
    [found] = perfetto.query(export(user), RUNNING)
    assert len(found) == 3 and dict(found) == running_times(user)


def test_a_time_and_a_thread_are_cut_out_exactly(lab):
    attached(lab, "--off-cpu", *CALLS)
    running = running_times(lab)
    part = ("perf.data", "--time", "20%-40%,60%-80%", "--tid", max(running, key=running.get))
    found, [[first, last]], [[strangers]] = perfetto.query(
        export(lab, *part), RUNNING, "select * from trace_bounds",
        f"select count(*) from {THREAD_SLICES} where tid != {part[-1]}")
    assert dict(found) == running_times(lab, *part) and strangers == 0
    times = [row["time_ns"] for row in samples(lab)]
    assert 0.1999 < (first - times[0]) / (times[-1] - times[0])
    assert (last - times[0]) / (times[-1] - times[0]) < 0.8001


def test_spans_interrupts_calls_and_other_tracepoints(lab):
    source = reports.ENTER + """
        extern "C" void request(int depth) { calls(10); if (depth > 0) request(depth - 1); }
        int main() { request(2); truncate("/nonexistent", 77); usleep(50000); }"""
    program = reports.build(lab.dir, "spans", source)
    lab.record("--off-cpu", "--span", f"{program}:request",
               "-e", f"{EVENT},sched:sched_process_exec",
               "-e", "syscalls:sys_enter_truncate,syscalls:sys_exit_truncate", program)
    spans, calls, instants, [[filename]] = perfetto.query(
        export(lab), f"select slice.name, depth from {THREAD_SLICES} where category = 'span'",
        """select name, extract_arg(arg_set_id, 'debug.length'),
           extract_arg(arg_set_id, 'debug.ret')
           from slice where category = 'syscall' and dur > 0""",
        f"""select thread.name, count(*) from {THREAD_SLICES}
            where slice.name = '{EVENT}' group by 1""",
        """select extract_arg(arg_set_id, 'debug.filename') from slice
           where name = 'sched:sched_process_exec'""")
    assert spans == [("spans:request", depth) for depth in range(3)]
    assert calls == [("sys_truncate", 77, -2)] and instants == [("spans", 30)]
    assert filename == str(program)

    lab.record("-a", "-e", "irq:softirq_entry,irq:softirq_exit", "-e", "irq_vectors:*timer_e*"
               if platform.machine() == "x86_64" else "irq:irq_handler_*",
               lab.stress, "spin", "--ms", 100)
    entries = collections.Counter(row["event"] == "irq:softirq_entry" for row in samples(lab)
                                  if row["event"].endswith("_entry"))
    counts, names = perfetto.query(
        export(lab), f"""select track.name like 'CPU % soft interrupts', count(*)
                         from {NAMED_TRACKS} where category like '%irq' group by 1""",
        "select distinct name from slice where category = 'softirq'")
    assert dict(counts) == entries and len(counts) == 2
    assert {"TIMER", "SCHED", "RCU"} & {name for name, in names}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the subject is x86 code")
def test_a_32_bit_programs_calls_have_their_own_names(lab):
    code = ".globl _start\n_start: mov $20, %eax; int $0x80; mov $1, %eax; int $0x80"
    subprocess.run(["gcc", "-m32", "-nostdlib", "-static", "-x", "assembler", "-", "-o",
                    lab.dir / "old"], input=code + "\n", text=True, check=True)
    lab.record(*CALLS, "./old")
    [names] = perfetto.query(export(lab), "select name from slice where category = 'syscall'")
    assert names == [("sys_getpid",), ("sys_exit",)]


def test_a_real_loss_shows_and_upsets_nothing(lab):
    recorder = lab.start("--off-cpu", "-m", 8, lab.stress, "pipe", "-n", 20_000, "--gate")
    recorder.expect("ready")
    workload = children(recorder.pid)["collect-stress"]
    recorder.freeze()
    recorder.tell()
    reports.wait_for(lambda: reports.state(workload) == "Z", "the workload's end")
    recorder.send_signal(signal.SIGCONT)
    lost = recorder.finish()["lost"]
    [[counted]], gaps, flagged = perfetto.query(
        export(lab),
        "select sum(extract_arg(arg_set_id, 'debug.count')) from slice where name = 'samples lost'",
        "select dur from slice where name = 'records lost'",
        "select idx from stats where name = 'ftrace_cpu_has_data_loss' and value != 0")
    assert counted == lost > 0 and max(gaps)[0] > MS and flagged


def test_losses_and_throttles_are_at_their_times(lab):
    made = MadeUpRecording()
    for time in (0, 1, 2):
        made.sample(time * MS, cpu=3)
    made.ring_was_full(10 * MS, 3, 7)
    made.sample(10 * MS, cpu=3)
    made.throttle(11 * MS, 3)
    made.unthrottle(15 * MS, 3)
    made.save(lab)
    [found] = perfetto.query(export(lab), f"select track.name, ts, dur from {NAMED_TRACKS}")
    assert found == [("CPU 3 lost records", START + 2 * MS, 8 * MS),
                     ("CPU 3 cpu-clock throttled", START + 11 * MS, 4 * MS)]


def test_a_pause_is_no_running_time(lab):
    target, control = lab.gated("lock-compute", "--ms", 60_000), Control(lab)
    target.tell()
    recorder = lab.start("--off-cpu", "-p", target.pid, control.flag)
    for command in ("ping", "disable", "ping", "enable", "ping"):
        control.send(command)
    recorder.interrupt()
    [[begin, end]], busy = perfetto.query(
        export(lab), "select ts, ts + dur from slice where name = 'paused'",
        "select ts, ts + dur from sched where utid != 0 and dur > 0")
    assert busy and all(until <= begin or since >= end for since, until in busy)


def test_sched_record_takes_few_bytes_and_says_what_it_left_out(lab):
    lab.run(lab.collect, "sched", "record", lab.stress, "pipe", "-n", 5000)
    events = json.loads(lab.run(lab.collect, "info", "--json", "perf.data")[0])["events"]
    counts = {each["name"]: each["samples"] for each in events}
    _, messages = lab.run(lab.collect, "export", "--to", " Perfetto", "perf.data")
    left_out = counts.pop("sched:sched_stat_runtime")
    assert f"{left_out:,} samples of sched_stat_runtime left out" in messages
    assert (lab.dir / "perf.data.pftrace").stat().st_size < 16 * sum(counts.values())
    [[[kept]]] = perfetto.query(export(lab, "perf.data", "-e", "*"),
                                "select count(*) from slice where name like '%stat_runtime'")
    assert kept == left_out
