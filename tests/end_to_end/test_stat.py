"""collect stat, against known counts and beside perf stat."""

import csv
import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import fake_machines
from harness import CPUS, EVENT, Control, scale, threads, wait_for


def stat(lab, *words, **options):
    return lab.run(lab.collect, "stat", *words, **options)[1]


def rows(text):
    return [line.split(",") for line in text.splitlines() if not line.startswith("collect:")]


def attached(lab, *words):
    """Returns once it is counting."""
    control = Control(lab)
    tool = lab.spawn(lab.collect, "stat", "-x,", "-o-", control.flag, *words)
    control.send("ping")
    return tool, control


@pytest.mark.parametrize("workload", ["syscalls", "threads", "forks"])
def test_counts_are_exact(lab, workload):
    text = stat(lab, "-x,", "-e", EVENT, lab.stress, workload, "-n", "100000", "-t", "50")
    assert [row[:3] for row in rows(text)] == [["100000", "", EVENT]]


@pytest.mark.parametrize("flags", [(), ("-I", "10000"), ("-a", "-A"), ("-a", "-A", "-I", "10000"),
                                   ("-e", f"{{cs,{EVENT}}},cycles,task-clock:u")])
def test_the_columns_are_perfs(lab, flags):
    def shape(text):
        def kind(cell):
            digits = cell.strip().replace(".", "", 1).isdigit()
            return "number" if digits else cell.lstrip("KMG")
        return [[kind(cell) for cell in row[:-2]] + [len(row)] for row in rows(text)]

    flags = flags if "-e" in flags else (*flags, "-e", "task-clock,faults,cycles")
    ours = stat(lab, "-x,", *flags, "true")
    # With -I, perf prints nothing if the command has ended before it first looks.
    perfs = wait_for(lambda: lab.run("unshare", "-m", "perf", "stat", "-x,", *flags, "true")[1],
                     "perf's counts")
    assert shape(ours) == shape(perfs)


def test_json_has_perfs_keys(lab):
    ours, theirs = (list(map(json.loads, lab.run(tool, "stat", "-j", "true")[1].splitlines()))
                    for tool in (lab.collect, "perf"))
    assert [(row["event"], list(row)) for row in ours[:4]] \
        == [(row["event"], list(row)) for row in theirs[:4]]


def test_the_table_and_the_exit_status(lab):
    text = stat(lab, "-e", f"{EVENT},task-clock", "sh", "-c",
                f"exec {lab.stress} syscalls -n 1234566", status=0)
    assert f"1,234,567      {EVENT}" in text and "seconds time elapsed" in text
    assert "task-clock" in stat(lab, "sh", "-c", "exit 7", status=7)
    assert "no-such-command" in stat(lab, "no-such-command", status=127)


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_it_ends_with_its_target(lab, flag):
    target = lab.gated("forks", "-n", "700", "-t", "7")
    tool, _ = attached(lab, "-e", EVENT, flag, target.pid)
    target.tell()
    assert rows(tool.communicate(timeout=60)[0].decode())[0][0] == {"-p": "700", "-t": "0"}[flag]
    assert tool.returncode == 0


@pytest.mark.parametrize("attempt", range(scale(1, 10)))
@pytest.mark.parametrize("chains, lifetime_us",
                         [(50, 5000), (1, 5000), (4, 0), *scale([], [(400, 5000)])])
def test_a_relay_of_threads_is_counted_exactly(lab, chains, lifetime_us, attempt):
    target = lab.gated("relay", "-n", 200_000, "-t", chains, "--lifetime-us", lifetime_us,
                       "--ms", 1 if lifetime_us == 0 else 20)
    tool, _ = attached(lab, "-e", f"{EVENT},{{cs,{EVENT}}}", "-p", target.pid)
    target.tell()
    found = rows(tool.communicate(timeout=60)[0].decode())
    assert [row[0] for row in found if row[2] == EVENT] == ["200000"] * 2


@pytest.mark.parametrize("separator", [",", ";", " "])
def test_names_that_hold_the_separator_or_a_quote_are_quoted(lab, separator):
    name = lab.dir / 'a,b;"c d'
    name.symlink_to(lab.stress)
    target = lab.spawn(name, "syscalls", "-n", 5, "--gate")
    target.expect("ready")
    event = "software/config=2,config1=0/"
    text = stat(lab, "-x", separator, "--per-thread", "-e", event, "-p", target.pid, "true")
    found = list(csv.reader(text.splitlines(), delimiter=separator, strict=True))
    assert [(row[0], row[3], len(row)) for row in found] \
        == [(f"{name.name}-{tid}", event, 8) for tid in sorted(threads(target.pid))]


def test_each_thread_has_a_row(lab):
    target = lab.gated("syscalls", "-n", "3000", "-t", "3")
    tool, _ = attached(lab, "-e", EVENT, "--per-thread", "-p", target.pid)
    target.tell()
    found = rows(tool.communicate(timeout=60)[0].decode())
    assert [row[1] for row in found] == ["0", "1000", "1000", "1000"]
    assert found[0][0] == f"collect-stress-{target.pid}"


def test_each_cpu_has_a_row(lab):
    stress = lab.own_stress()
    text = stat(lab, "-x,", "-A", "-a", "-e", EVENT, "--filter", f'comm == "{stress.name}"',
                stress, "grow", "-n", "500", "--ms", "0")
    assert {row[0]: row[1] for row in rows(text) if row[1] != "0"} \
        == {f"CPU{cpu}": "500" for cpu in CPUS}


@pytest.mark.parametrize("toggles", [(), ("-e", "syscalls:sys_enter_getsid/off=calls/")])
def test_intervals_add_up(lab, toggles):
    found = rows(stat(lab, "-x,", "-I", "20", "-e", f"{EVENT}/name=calls/", *toggles,
                      lab.stress, "stagger", "-n", "4000", "-t", "40", "--ms", "300"))
    counts = [int(row[1]) for row in found if row[3] == "calls" and row[1] != "<not counted>"]
    assert sum(counts) == 4000 and sum(count != 0 for count in counts) > 1
    assert len(rows(stat(lab, "-x,", "-I1", "--interval-count=3", "-e", "cs", "sleep", "60"))) == 3


def test_a_signal_ends_it_with_the_counts(lab):
    target = lab.gated("syscalls", "-n", "5")
    tool, control = attached(lab, "-e", EVENT, "-p", target.pid)
    control.send("disable")
    tool.send_signal(signal.SIGINT)
    assert rows(tool.communicate(timeout=60)[0].decode())[0][2] == EVENT
    assert (tool.returncode, target.poll()) == (0, None)


def test_a_stalled_output_does_not_outlast_a_signal(lab):
    tool, _ = attached(lab, "-I1", "-a", "-A")
    wait_for(lambda: any("pipe_write" in Path(f"/proc/{tid}/wchan").read_text()
                         for tid in threads(tool.pid)), "the pipe to fill")
    tool.terminate()
    assert tool.wait(60) == 125


def test_a_queued_stop_does_not_hide_a_failed_start(lab):
    control = Control(lab)
    control.commands.write(b"stop\n")
    assert "no-such-command" in stat(lab, control.flag, "no-such-command", status=127)


def test_a_file_outlasts_a_run_that_does_not_start(lab):
    path = lab.dir / "counts"
    stat(lab, "-x,", "-o", path, "-e", "cs", "true")
    stat(lab, "-x,", "-o", path, "--append", "-e", "faults", "true")
    stat(lab, "-o", path, "no-such-command", status=127)
    assert [row[2] for row in rows(path.read_text())] == ["cs", "faults"]
    stat(lab, "-x,", "-o", path, "-e", "cs", "--duration=10ms", "-a", stdin=subprocess.DEVNULL)
    assert len(rows(path.read_text())) == 1


@pytest.mark.parametrize("mode, removed", [(0o4755, True), (0o2755, True), (0o711, True),
                                           (0o755, False)])
def test_a_command_that_loses_its_counters_at_exec_gets_a_note(lab, mode, removed):
    lab.drop_root()
    program = Path(shutil.copy("/bin/true", lab.dir / "guarded"))
    program.chmod(mode)
    assert ("removed the events from 'guarded'" in stat(lab, "-e", "faults", program)) == removed


@pytest.mark.plain_build
def test_each_kind_of_core_has_its_instructions_per_cycle(lab):
    machine = fake_machines.intel_hybrid(lab)
    text = stat(lab, "-x,", "-e", "cycles,instructions", lab.stress, "grow", "-n", 5000, "--ms", 0,
                env=machine.env)
    found = {row[2]: float(row[5]) for row in rows(text) if row[6] == "insn per cycle"}
    assert found == pytest.approx({"cpu_core/instructions/": 3, "cpu_atom/instructions/": 1},
                                  rel=0.1)


def test_an_ordinary_user_counts_user_space(lab):
    lab.drop_root()
    [row] = rows(stat(lab, "-x,", "-e", "faults", lab.stress, "faults", "-n", "5000"))
    assert row[2] == "faults:u" and 5000 <= int(row[0]) < 5500


@pytest.mark.parametrize("flags, message", [
    (("-A",), "use -a with -A"), (("--per-thread",), "-p, -t or -u"),
    (("-x,", "--json"), "different layouts"), (("--interval-count=2",), "needs -I"),
    (("-e", "cylces"), "did you mean"),
])
def test_refusals(lab, flags, message):
    assert message in stat(lab, *flags, "true", status=2)
