"""script, info and repair, on our files, on perf's, and on damaged ones."""

import gzip
import json
import os
import re
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest

import viewers
from harness import CPUS, ENDLESS, EVENT, NOBODY, wait_for

pytestmark = pytest.mark.one_thread

PERF_RECORD = ["unshare", "-m", "perf", "record", "-q", "-B", "-N", "--no-bpf-event",
               "-o", "perf.data"]
# A stranger's name may need escapes, which perf does not make.
SWITCH = 'sched:sched_switch --filter next_pid==0||next_comm=="sh"||next_comm=="collect-stress"'
MIXED = f"{EVENT} -e {SWITCH} -e sched:sched_process_exec,cpu-clock"


def script(lab, *words, **options):
    out, warnings = lab.run(lab.collect, "script", "-i", "perf.data", *words, **options)
    assert viewers.without_missed_periods(warnings) == ""
    return out


def info(lab, path="perf.data"):
    return json.loads(lab.run(lab.collect, "info", "--json", "-f", "-i", path)[0])


def workload(lab, events=20_000):
    return ["--", "sh", "-c", f"{lab.stress} syscalls -n {events} -t 4; {lab.stress} spin --ms 20"]


def without_symbols(text):
    return re.sub(r"^(.*[0-9a-f]{4}) \S.* (\(\S+\))$", r"\1 \2", text, flags=re.M)


@pytest.mark.parametrize("recorder", ["collect", "perf"])
@pytest.mark.parametrize("recorded, printed", [
    (f"-e {MIXED}", ""),
    (f"-e {MIXED} -z", "-F tid,cpu,time --ns"),
    (f"-e {MIXED}", "-F comm,pid,tid,period,event,ip,dso"),
    (f"-e {MIXED}", "-F +pid,-cpu"),
    (f"-e {MIXED}", "-F trace:tid,trace -F sw:time,ip"),
    (f"-e {MIXED}", f"-C {CPUS[-1]} -F tid,time"),
    (f"-e cpu-clock -e {SWITCH} -g", "-F comm,tid,time,ip"),
    (f"-e cpu-clock -e {SWITCH} -g", "-G"),
    ("-e page-faults -c 1 -d", "-F tid,addr,ip"),
    ("-e {cpu-clock,page-faults}:S", "-F time,period,event"),
])
def test_rows_are_perf_scripts(lab, recorder, recorded, printed):
    command = [*PERF_RECORD, "-m", "4M"] if recorder == "perf" else [lab.collect, "record"]
    on_every_cpu = (lab.stress, "grow", "-n", 2500, "--ms", 0)
    lab.run(*command, "--sample-cpu", *recorded.split(),
            *(on_every_cpu if "-C" in printed else workload(lab, 5000)))
    theirs = viewers.perf("script", "--no-inline", *printed.split(), path=lab.data, quiet=False)
    ours = script(lab, "--no-inline", *printed.split())
    assert without_symbols(ours).splitlines() == without_symbols(theirs).splitlines() != []


def test_filters_by_task_and_time(lab):
    lab.record("-e", EVENT, *workload(lab))
    rows = viewers.script(lab.data, "pid,tid,time")
    pid, tid, start = re.split("[/: ]+", rows[5000].strip())[:3]
    end = rows[9000].split()[1].rstrip(":")
    for words in ([f"--pid={pid}"], [f"--tid={tid}"], ["--time", f"{start},{end}"],
                  ["--time", f",{start} {end},"]):
        assert script(lab, "-F", "pid,tid,time", "--ns", *words).splitlines() \
            == viewers.script(lab.data, "pid,tid,time", *words)
    parts = [script(lab, "-F", "pid,tid,time", "--ns", "--time", part)
             for part in ("25%/1", "25%/2", "50%-100%")]
    assert "".join(parts).splitlines() == rows


def test_json_has_typed_fields_and_text_stays_text(lab):
    binary = shutil.copy(lab.stress, os.fsencode(lab.dir) + b'/a"\x1b\n\xff')
    lab.record("-e", "sched:sched_process_exec,raw_syscalls:sys_enter", "-g", binary, "syscalls",
               "-n", 1)
    first, second, *_ = map(json.loads, script(lab, "--json").splitlines())
    assert first["event"] == "sched:sched_process_exec" and first["comm"] == 'a"\x1b\n\ufffd'
    assert first["fields"] == {"filename": f"{lab.dir}/{first['comm']}", "pid": first["pid"],
                               "old_pid": first["pid"]}
    assert first["callchain"][0]["dso"] == "[kernel.kallsyms]"
    assert second["time_ns"] > first["time_ns"] and len(second["fields"]["args"]) == 6
    assert script(lab, "-G").splitlines()[0].count(r'a"\x1b\x0a\xff') == 2


@pytest.mark.parametrize("flags", ["-o -", "-o - -z", "--threads", "--threads -z"])
def test_perfs_streams_and_directories(lab, flags):
    with open(lab.data if "-o" in flags else os.devnull, "wb") as out:
        lab.spawn(*PERF_RECORD, "-m", "4M", "-e", EVENT, *flags.split(), *workload(lab),
                  stdout=out).wait()
    ours = script(lab, "-F", "comm,tid,time", "--ns").splitlines()
    theirs = viewers.script(lab.data, "comm,tid,time")
    # Between the files of a directory, equal times have no order of arrival.
    assert [row.split()[-1] for row in ours] == [row.split()[-1] for row in theirs]
    assert sorted(ours) == sorted(theirs) != []
    lab.run(lab.collect, "repair", "-i", "perf.data", "-o", "copy.data")
    assert viewers.is_finished(lab.dir / "copy.data")
    assert sorted(viewers.script(lab.dir / "copy.data", "tid,time", quiet=False)) \
        == sorted(viewers.script(lab.data, "tid,time"))


@pytest.mark.parametrize("flags", ["", "-o -"])
def test_standard_input(lab, flags):
    source = f"{lab.collect} record -q -e {EVENT} {flags} {lab.stress} syscalls -n 9000"
    source += "" if flags else "; cat perf.data"
    out, warnings = lab.run("sh", "-c", f"({source}) | {lab.collect} script")
    assert (len(out.splitlines()), warnings) == (9000, "")


@pytest.mark.parametrize("flags", ["", "-o - >perf.data"])
def test_joined_recordings_are_refused(lab, flags):
    lab.run("sh", "-c", f"{lab.collect} record -q -e {EVENT} {flags} {lab.stress} syscalls -n 9")
    for command in ("report", "script"):
        error = lab.run("sh", "-c", f"cat perf.data perf.data | {lab.collect} {command} -i -",
                        status=125)[1]
        assert f"a second recording at offset {lab.data.stat().st_size}" in error


def test_fields_as_people_type_them(lab):
    lab.record("-e", EVENT, lab.stress, "syscalls", "-n", 9)
    for typed, clean in [("comm, tid", "comm,tid"), (" Trace : COMM,tid,\r\n", "trace:comm,tid"),
                         ("+pid, - time", "+pid,-time")]:
        assert script(lab, "-F", typed) == script(lab, "-F", clean) != script(lab)


def test_a_task_keeps_its_name_up_to_its_last_switch(lab):
    own = lab.own_stress()
    recorder = lab.start("-a", "-e", "sched:sched_switch", "--filter", f'prev_comm=="{own.name}"')
    # It is not reaped before the end, since the kernel gives a reaped task no number.
    target = lab.spawn(own, "syscalls", "-n", 1)
    wait_for(lambda: "prev_state=Z" in lab.run(lab.collect, "script", "perf.data")[0], "its switch")
    recorder.interrupt()
    words = ["-F", "comm,tid,trace", f"--tid={target.pid}"]
    [last] = [row for row in script(lab, *words).splitlines() if "prev_state=Z" in row]
    assert last.split()[0] == own.name


@pytest.mark.parametrize("sound, damaged, shown", [
    (b"comm[16]", b"comm[16_", "[the payload does not match its format]"),
    (b"flags(REC->prev_state", b"flags(REC->prev_rtate", "[FAILED TO PARSE] prev_comm=sleep"),
    (b"REC->prev_pid", b"REC->pr%v_pid", "[FAILED TO PARSE] prev_comm=sleep"),
])
def test_a_flipped_bit_in_a_tracepoints_format(lab, sound, damaged, shown):
    lab.record("-e", "sched:sched_switch", "sleep", 0.01)
    lab.data.write_bytes(lab.data.read_bytes().replace(sound, damaged))
    assert shown in script(lab)
    assert json.loads(script(lab, "--json").splitlines()[-1])["comm"] == "sleep"


def public_recordings():
    folder = os.environ.get("COLLECT_TEST_RECORDINGS")
    if not folder:
        reason = "COLLECT_TEST_RECORDINGS names no folder of other people's recordings"
        return [pytest.param(None, 0, marks=pytest.mark.skip(reason=reason))]
    table = re.findall(r"^\| (\S+\.data) \| (\d+) \|", Path(folder, "README.md").read_text(), re.M)
    assert table
    return [pytest.param(Path(folder, name), int(count), id=name) for name, count in table]


@pytest.mark.parametrize("path, count", public_recordings())
def test_public_recordings(lab, path, count):
    assert info(lab, path)["samples"] == count
    assert len(lab.run(lab.collect, "script", "-f", "-G", "-i", path)[0].splitlines()) == count
    lab.run(lab.collect, "repair", "-f", "-i", path, "-o", "copy.data")
    assert (info(lab, "copy.data")["samples"], info(lab, "copy.data")["finished"]) == (count, True)


def test_info_agrees_with_the_recorder(lab):
    target = lab.gated("syscalls", "-n", 100_000, "-t", 4)
    recorder = lab.start("-e", f"{EVENT},cpu-clock", "-m", 64, "-p", target.pid)
    recorder.freeze()
    target.tell()
    target.wait()
    recorder.send_signal(signal.SIGCONT)
    summary, found = recorder.finish(), info(lab)
    assert found["finished"] and found["in_order"] and found["lost"] == summary["lost"] > 0
    for ours, theirs in zip(found["events"], summary["events"]):
        assert [(cpu["cpu"], cpu["samples"], cpu["lost"]) for cpu in ours["cpus"]] == [
            (cpu["cpu"], cpu["recorded"], cpu["lost"]) for cpu in theirs["cpus"]
            if cpu["recorded"] + cpu["lost"]]
    times = viewers.script(lab.data, "time", quiet=False)
    assert found["last_time_ns"] == int(re.sub(r"\D", "", times[-1]))
    assert f"{summary['lost']:,}  in all" in lab.run(lab.collect, "info", "perf.data")[0]
    _, warning = lab.run(lab.collect, "script", "perf.data")
    assert f"{summary['lost']:,} samples were lost" in warning


def test_perfs_loss_is_not_laid_on_a_cpu_that_it_does_not_name(lab):
    script = f"kill -STOP $PPID; {lab.stress} syscalls -n 100000; kill -CONT $PPID"
    lab.run("unshare", "-m", "taskset", "-c", CPUS[-1], "perf", "record", "-qBN", "--no-bpf-event",
            "-m8", "-o", lab.data, "-e", EVENT, "sh", "-c", script)
    losses = {cpu["cpu"] for cpu in info(lab)["cpus"] if cpu["lost"]}
    assert losses and losses <= {None, CPUS[-1]}


def patched(data, offset, value):
    return data[:offset] + value + data[offset + len(value):]


@pytest.mark.parametrize("damage, message", [
    (lambda data: b"", "is empty"),
    (lambda data: b"some text\n" * 20, "no PERFILE2 magic at offset 0"),
    (lambda data: data[7::-1] + data[8:], "other byte order"),
    (lambda data: data[:50], "cannot be in a file of 50 bytes"),
    (lambda data: patched(data, 8, b"\xff" * 8), f"impossible size {2**64 - 1} at offset 8"),
    (lambda data: patched(data, 16, b"\x01" + bytes(7)), "impossible size 1 at offset 16"),
    (lambda data: patched(data, 24, struct.pack("QQ", 104, 2**60)), "the table of events"),
    (lambda data: patched(data, struct.unpack_from("Q", data, 40)[0] + 6, b"\x04\0"),
     "impossible size 4 at offset"),
], ids="empty text swapped short header attr attrs record".split())
def test_what_is_no_recording_is_refused(lab, damage, message):
    lab.record("-e", "cpu-clock", "true")
    lab.data.write_bytes(damage(lab.data.read_bytes()))
    for command in ("script", "info"):
        assert message in lab.run(lab.collect, command, "-i", "perf.data", status=125)[1]


def test_unknown_records_are_skipped(lab):
    lab.run("sh", "-c", f"{lab.collect} record -o - -e {EVENT} {lab.stress} syscalls -n 9 >s")
    stream = (lab.dir / "s").read_bytes()
    strangers = struct.pack("IHH8x", 200, 0, 16) + struct.pack("IHH32x", 50, 0, 40)
    lab.data.write_bytes(stream[:-24] + strangers + stream[-24:])
    assert len(script(lab).splitlines()) == 9


def test_another_users_file_needs_force(lab):
    lab.record("-e", EVENT, lab.stress, "syscalls", "-n", 9)
    os.chown(lab.data, NOBODY, NOBODY)
    assert "--force" in lab.run(lab.collect, "script", "-i", "perf.data", status=125)[1]
    assert len(script(lab, "--force").splitlines()) == 9


def check_repair(lab, *flags):
    """Repairs perf.data, and returns how many samples perf then reads without a complaint."""
    before = lab.data.read_bytes()
    rows, warnings = lab.run(lab.collect, "script", "-i", "perf.data", "-F", "tid")
    assert "warning" in warnings and not info(lab)["finished"]
    lab.run(lab.collect, "repair", "-i", "perf.data", "-o", "whole.data", *flags)
    assert lab.data.read_bytes() == before
    assert viewers.is_finished(lab.dir / "whole.data")
    assert viewers.distinct(lab.dir / "whole.data") == len(rows.splitlines())
    return len(rows.splitlines())


@pytest.mark.parametrize("flags", [[], ["-z"]])
def test_repair_after_a_kill_at_any_point_of_the_file(lab, flags):
    lab.run("sh", "-c", f"{lab.collect} record -o - -e {EVENT} {' '.join(flags)} "
            f"{lab.stress} syscalls -n 20000 -t 2 >s")
    stream = (lab.dir / "s").read_bytes()
    counts = []
    for cut in (len(stream) // 2 + 3, len(stream) - 20, len(stream) - 24):
        lab.data.write_bytes(stream[:cut])
        counts.append(check_repair(lab))
    # Killed between the two last writes: the feature table follows, and the header is the old one.
    lab.data.write_bytes(stream + struct.pack("QQ", len(stream) + 900, 64) * 8)
    counts.append(check_repair(lab))
    assert 0 < counts[0] < 20_000 and counts[1:] == [20_000] * 3


def test_a_finished_file_that_lost_its_end(lab):
    lab.record("-e", EVENT, lab.stress, "syscalls", "-n", 20_000)
    os.truncate(lab.data, lab.data.stat().st_size // 2)
    data = lab.data.read_bytes()
    at, whole = int.from_bytes(data[40:48], "little"), 0
    while at + 8 <= len(data):
        kind, _, size = struct.unpack_from("IHH", data, at)
        at += size
        whole += kind == 9 and at <= len(data)
    assert check_repair(lab) == whole > 9000


def test_samply_reads_a_killed_compressed_recording_once_repaired(lab):
    if not shutil.which("samply"):
        pytest.skip("needs samply")
    recorder = lab.start("-z", "-e", EVENT, lab.stress, "syscalls", "-n", ENDLESS)
    wait_for(lambda: lab.data.stat().st_size > 100_000, "some samples")
    os.killpg(recorder.pid, signal.SIGKILL)
    recorder.wait()
    count = check_repair(lab, "--decompress")
    lab.run("samply", "import", "--save-only", "-o", "profile.json.gz", "whole.data")
    profile = json.loads(gzip.decompress((lab.dir / "profile.json.gz").read_bytes()))
    assert sum(thread["samples"]["length"] for thread in profile["threads"]) == count > 0


@pytest.mark.parametrize("event", ["page-faults", "page-faults -z", "exceptions:page_fault_user"])
def test_repair_of_a_killed_perf(lab, event):
    # On one CPU, or the kill could come between the ring with the samples and that with the maps.
    perf = lab.spawn(*PERF_RECORD, "-r", 1, "-m", "4M", "-c", 1, "-e", *event.split(),
                     "taskset", "-c", CPUS[0], lab.stress, "faults", "-n", ENDLESS,
                     stderr=subprocess.DEVNULL)
    wait_for(lambda: lab.data.exists() and lab.data.stat().st_size > 100_000, "some samples")
    os.killpg(perf.pid, signal.SIGKILL)
    perf.wait()
    if ":" not in event:
        assert check_repair(lab) > 1000
        assert viewers.functions(lab.dir / "whole.data").most_common(1)[0][0] == "stress_touch_page"
        return
    assert "did not survive" in lab.run(lab.collect, "repair", "perf.data", status=125)[1]
    assert not (lab.dir / "perf.data.repaired").exists()


@pytest.mark.parametrize("source, copy", [("a", "a"), ("a", "link"), ("a.old", "a")])
def test_repair_never_writes_over_its_input(lab, source, copy):
    lab.record("-o", source, "true")
    (lab.dir / "link").symlink_to("a")
    assert "harm the input" in lab.run(lab.collect, "repair", source, "-o", copy, status=2)[1]
