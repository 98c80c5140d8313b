"""Several files as one recording, and times of day."""

import datetime
import json
import os
import shutil
import time

import pytest

import reports
import viewers
from harness import EVENT, Control


def script(lab, *words, **options):
    text, _ = lab.run(lab.collect, "script", "--json", "-F", "comm,tid,time,ip,sym", "-G", *words,
                      **options)
    return [json.loads(line) for line in text.splitlines()]


def why(lab, *files):
    text, _ = lab.run(lab.collect, "why", "--json", *files)
    return {each["comm"]: each for each in json.loads(text)["threads"]}


def by_time(rows):
    return sorted(rows, key=lambda row: (row["time_ns"], row["tid"]))


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_a_rotation_is_in_order_with_nothing_twice(lab, options):
    count = 200_000
    files = lab.record("-e", EVENT, "-m", "8M", f"--switch-output={'64K' if options else '1M'}",
                       *options, lab.stress, "syscalls", "-n", count, "-t", 4)["files"]
    assert len(files) > 1
    shutil.copy(lab.dir / files[1], lab.dir / "copy")
    everything = ["-i", *reversed(files), "copy", "-i", files[0]]
    text, messages = lab.run(lab.collect, "script", "-F", "time,tid", "--ns", *everything)
    rows = [tuple(line.split()[::-1]) for line in text.splitlines()]
    assert len(set(rows)) == len(rows) == count and messages == ""
    times = [int(when.strip(":").replace(".", "")) for when, _ in rows]
    assert times == sorted(times)
    assert f"{count:,} samples" in lab.run(lab.collect, "report", *everything)[0]
    table, _ = lab.run(lab.collect, "export", "--to", "csv", "-o", "-", *everything)
    assert len(table.splitlines()) == 1 + count


@pytest.mark.parametrize("mode", ["--switch-output", "--overwrite"])
def test_each_sample_has_the_names_that_its_own_file_gives_it(lab, mode):
    shell, control = lab.spawn("sh"), Control(lab)
    recorder = lab.launch("-e", EVENT, mode, "-m", "4M", control.flag, "-p", shell.pid)
    control.send("ping")
    for command in ("renames -n 30", "forks -n 40 -t 10", "threads -n 50 -t 5"):
        shell.stdin.write(f"{lab.stress} {command}; echo done\n".encode())
        shell.stdin.flush()
        shell.expect("done")
        control.send("snapshot")
    shell.communicate(f"exec {lab.stress} syscalls -n 60\n".encode())
    files = recorder.finish()["files"]
    alone = [script(lab, file) for file in files]
    assert len(files) == 4 and sum(map(len, alone)) == 180
    assert script(lab, *files) == by_time(sum(alone, []))
    assert script(lab, files[3], files[1]) == by_time(alone[1] + alone[3])


def test_waits_cross_a_rotation_but_not_a_missing_file(lab):
    target = lab.gated("lock-sleep", "--ms", 1300)
    recorder = lab.start("--off-cpu", "--switch-output=400ms", "-p", target.pid)
    target.tell()
    files = recorder.finish()["files"]
    whole, holed = why(lab, *files), why(lab, files[0], *files[2:])
    assert len(files) > 2 and len(whole) == len(holed) == 3
    missing = json.loads(lab.run(lab.collect, "info", "--json", files[1])[0])
    missing_ns = missing["last_time_ns"] - missing["first_time_ns"]
    assert whole["waiter"]["wall_ns"] > 1.2e9 and whole["waiter"]["unknown_ns"] < 0.1e9
    assert whole["waiter"]["causes"][0]["comm"] == "holder"
    assert holed["waiter"]["unknown_ns"] >= missing_ns - 0.02e9


def test_files_of_other_runs_and_pipes_are_refused(lab):
    lab.record("-e", EVENT, "-o", "calls", lab.stress, "syscalls", "-n", 10)
    lab.record("-e", "page-faults", "-o", "faults", "true")
    assert "have different events" in lab.run(lab.collect, "report", "calls", "faults", status=2)[1]
    assert "a pipe cannot" in lab.run(lab.collect, "script", "calls", "-", status=2)[1]
    assert "only one recording" in lab.run(lab.collect, "repair", "calls", "faults", status=2)[1]


def test_a_cut_file_among_whole_ones(lab):
    for name in ("first", "second"):
        with open(lab.dir / name, "wb") as stream:
            lab.record("-e", EVENT, "-o", "-", lab.stress, "syscalls", "-n", 1000, stdout=stream)
    os.truncate(lab.dir / "first", (lab.dir / "first").stat().st_size - 10_001)
    text, messages = lab.run(lab.collect, "script", "first", "second")
    assert len(text.splitlines()) == 1000 + len(script(lab, "first")) < 2000
    assert "'first'" in messages


def test_a_time_of_day_is_local_and_agrees_with_perf(lab):
    lab.record("-e", EVENT, reports.build(lab.dir, "phases", reports.PHASES), "first")
    info = json.loads(lab.run(lab.collect, "info", "--json", "perf.data")[0])
    began = info["first_wall_time_ns"] / 1e9
    assert time.time() - 300 < began < time.time()
    first = datetime.datetime.fromisoformat(viewers.script(lab.data, "tod")[0].strip())
    assert first.timestamp() == pytest.approx(began, abs=1e-5)

    zone = datetime.timezone(datetime.timedelta(hours=5, minutes=30))
    end_of_early = script(lab, "perf.data")[999]["time_ns"] - info["first_time_ns"]
    pause = datetime.datetime.fromtimestamp(began + end_of_early / 1e9 + 0.2, zone)
    in_zone = {"env": {**os.environ, "TZ": "XXX-5:30"}}
    assert len(script(lab, "perf.data", "--time", f",{pause:%H:%M:%S.%f}", **in_zone)) == 1000
    assert len(script(lab, "perf.data", "--time", f"{pause:%F %T.%f},", **in_zone)) == 3500
    _, messages = lab.run(lab.collect, "report", "perf.data", "--time",
                          "2001-01-01 10:00,2001-01-01 11:00", status=2, **in_zone)
    assert f"lasts from {datetime.datetime.fromtimestamp(began, zone):%F %H:%M}" in messages
