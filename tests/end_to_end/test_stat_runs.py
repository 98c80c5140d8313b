"""collect stat's repeated runs, rows by core, tool events and other options, beside perf stat."""

import json
import os
import re
import signal
import statistics
import subprocess

import pytest

import cgroups
import fake_machines
from harness import CPUS, EVENT, wait_for

COUNTS = [100, 300, 500]


def stat(lab, *words, **options):
    return lab.run(lab.collect, "stat", *words, **options)[1]


def perf_stat(lab, *words):
    def attempt():
        text = lab.run("unshare", "-m", "perf", "stat", *words)[1]
        # perf prints no interval if the command has ended before it first looks.
        has_interval = re.match(r' *\d+\.\d{9},|{"interval"', text)
        return text if has_interval or "-I" not in words else None

    return wait_for(attempt, "perf's counts")


def rows(text):
    return [line.split(",") for line in text.splitlines() if not line.startswith("collect:")]


def varying(lab, counts=COUNTS):
    """A command that makes each number of calls in turn. The shell adds one getppid of its own."""
    (lab.dir / "left").write_text(" ".join(str(count - 1) for count in counts))
    return ["sh", "-c", f"read n rest <left; echo $rest >left; exec {lab.stress} syscalls -n $n"]


def test_the_mean_and_its_spread_are_perfs(lab):
    spread = 100 * statistics.stdev(COUNTS) / len(COUNTS) ** 0.5 / statistics.mean(COUNTS)
    expected = ["300", "", EVENT, f"{spread:.2f}%"]
    flags = ["-r", len(COUNTS), "-e", EVENT]
    assert rows(stat(lab, "-x,", *flags, *varying(lab)))[0][:4] == expected
    # perf 6.1 takes the last run's count for the mean, so here the two are the same.
    assert rows(perf_stat(lab, "-x,", *flags, *varying(lab, [100, 500, 300])))[0][:4] == expected
    line = json.loads(stat(lab, "-j", *flags, *varying(lab)))
    assert (line["counter-value"], line["variance"]) == ("300", pytest.approx(spread))
    table = stat(lab, *flags, *varying(lab))
    assert "(3 runs)" in table and re.search(rf"300 +{EVENT} +\( \+- {spread:.2f}% \)", table)


def test_the_table_of_runs_adds_up_to_the_mean(lab):
    text = stat(lab, "-n", "-r", 4, "--table", "true")
    times = re.findall(r"([\d.]+) \([-+][\d.]+\) #+\n", text)
    mean, error = re.search(r"([\d.]+) \+- ([\d.]+) seconds time elapsed", text).groups()
    digit = 10.0 ** -len(mean.split(".")[1])
    times = list(map(float, times))
    assert len(times) == 4 and "task-clock" not in text
    assert float(mean) == pytest.approx(statistics.mean(times), abs=1.1 * digit)
    assert float(error) == pytest.approx(statistics.stdev(times) / 2, abs=1.1 * digit)


@pytest.mark.parametrize("flags", [
    "-r 2", "-a --per-core", "-a --per-die", "-a --per-socket", "-a --per-node", "-a -A -r 2",
    "-a --per-core -I 10000", "-I 10000 --summary", "-I 10000 --summary --no-csv-summary", "-d",
    "-dd", "-d -d -d", "-g", "-a --for-each-cgroup /", "-e duration_time", "-n --no-merge",
])
def test_columns_and_keys_are_perfs(lab, flags):
    def cells(text):
        return [[re.sub(r"^ *[\d.]+", "N", cell) for cell in row[:-2]] for row in rows(text)]

    def keys(text):
        return [list(json.loads(line))[:-2] for line in text.splitlines()]

    words = ["-e", "task-clock,faults", *flags.split(), "true"]
    assert cells(stat(lab, "-x,", *words)) == cells(perf_stat(lab, "-x,", *words))
    # perf leaves the metric out of the lines of unsupported events.
    if "-d" not in flags:
        assert keys(stat(lab, "-j", *words)) == keys(perf_stat(lab, "-j", *words))


@pytest.mark.parametrize("flag, names", [
    ("--per-core", ["S0-D1-C7", "S1-D0-C2"]), ("--per-die", ["S0-D1", "S1-D0"]),
    ("--per-socket", ["S0", "S1"]), ("--per-node", ["N0", "N3"]),
])
def test_counts_are_summed_by_the_topology(lab, flag, names):
    """The first CPU is alone, in the group that sorts last."""
    if len(CPUS) < 2:
        pytest.skip("two groups need two CPUs")
    for cpu in CPUS:
        folder = lab.dir / f"sys/devices/system/cpu/cpu{cpu}"
        socket, die, core, node = (1, 0, 2, 3) if cpu == CPUS[0] else (0, 1, 7, 0)
        (folder / f"node{node}").mkdir(parents=True)
        (folder / "topology").mkdir()
        for name, value in {"physical_package_id": socket, "die_id": die, "core_id": core}.items():
            (folder / "topology" / name).write_text(f"{value}\n")
    stress = lab.own_stress()
    words = ["-x,", "-C", ",".join(map(str, CPUS)), flag, "-e", EVENT, "--filter",
             f'comm == "{stress.name}"', stress, "grow", "-n", 500, "--ms", 0]
    found = rows(stat(lab, *words, env={**os.environ, "SYSFS_PATH": str(lab.dir / "sys")}))
    others = len(CPUS) - 1
    assert [row[:3] for row in found] \
        == [[names[0], str(others), str(500 * others)], [names[1], "1", "500"]]
    assert sum(int(row[2]) for row in rows(stat(lab, *words))) == 500 * len(CPUS)


def test_each_cgroup_has_its_counts(lab):
    outer = lab.dir.name
    with cgroups.nested(outer, "inner") as inner:
        def calls(group, count):
            return f"echo $$ >{group}/cgroup.procs; {lab.stress} syscalls -n {count}"

        text = stat(lab, "-x,", "-a", "-e", EVENT, "--for-each-cgroup", f"{outer}, {outer}/inner,",
                    "sh", "-c", f"{calls(inner.parent, 30)}; {calls(inner, 500)}")
    assert [(row[3], row[0]) for row in rows(text)] == [(outer, "530"), (f"{outer}/inner", "500")]


def test_every_run_and_hook_starts_as_the_command_would_alone(lab):
    show = "grep -E '^Sig(Blk|Ign)' /proc/self/status; cat /proc/self/limits; chrt -p $$; nice"
    limited = ["prlimit", "--nofile=500:", "--memlock=65536:"]

    def seen(*words):
        return re.sub(r"pid \d+", "", lab.run(*limited, *words, "sh", "-c", show)[0])

    assert seen(lab.collect, "stat", "-r2", "--pre", show, "--post", show) == seen() * 6


def test_hooks_surround_each_run_and_are_not_counted(lab):
    hook = f"{lab.stress} syscalls -n 50 >/dev/null; echo"
    out, text = lab.run(lab.collect, "stat", "-x,", "-r2", "-e", EVENT, "--pre", f"{hook} pre",
                        "--post", f"{hook} post; false", "sh", "-c", "echo run; exit 3", status=3)
    assert out.split() == ["pre", "run", "post"] * 2
    assert rows(text)[0][0] == "1" and "--post ended with status 1" in text
    assert "--pre ended with status 4" in stat(lab, "--pre", "exit 4", "touch", "ran", status=125)
    assert not (lab.dir / "ran").exists()


def test_sync_comes_before_each_run(lab):
    (lab.dir / "sync.c").write_text('#include <unistd.h>\nvoid sync(void) { write(1, "s", 1); }\n')
    lab.run("cc", "-w", "-shared", "-fPIC", "-o", "sync.so", "sync.c")
    env = {**os.environ, "LD_PRELOAD": str(lab.dir / "sync.so"),
           "ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert lab.run(lab.collect, "stat", "-nS", "-r2", "printf", "r", env=env)[0] == "srsr"


@pytest.mark.parametrize("runs, expected", [(0, 3), (1000, 1)])
def test_a_signal_ends_the_runs_and_keeps_the_whole_ones(lab, runs, expected):
    tool = lab.spawn(lab.collect, "stat", "-r", runs, "-e", "cs", "sh", "-c", "echo go; read line",
                     stderr=subprocess.PIPE)
    for _ in range(2):
        tool.expect("go")
        tool.tell()
    tool.expect("go")
    os.killpg(tool.pid, signal.SIGINT)
    assert tool.wait(60) == 128 + signal.SIGINT
    text = tool.stderr.read().decode()
    assert text.count("Counts for") == expected and ("(2 runs)" in text) == (runs != 0)


def test_a_signal_ends_a_hook(lab):
    tool = lab.spawn(lab.collect, "stat", "--pre", "echo go; exec sleep 600", "touch", "ran")
    tool.expect("go")
    tool.terminate()
    assert tool.wait(60) == 128 + signal.SIGTERM and not (lab.dir / "ran").exists()


def test_a_timeout_ends_each_run(lab):
    found = rows(stat(lab, "-x,", "-r2", "--timeout", 30, "-e", "duration_time", "sleep", 600))
    assert 30e6 <= int(found[0][0]) < 600e9


def test_the_tool_events_are_the_times_of_the_command(lab):
    spin = "import os\nwhile os.times().user < 0.05: sum(range(9999))\nprint(*os.times()[:2])"
    out, text = lab.run(lab.collect, "stat", "--no-big-num", "-e",
                        "{Duration_Time,cs},user_time,system_time", "python3", "-Sc", spin)
    counts = {name: int(value) for value, name in re.findall(r"(\d+) ns +(\w+)", text)}
    times = {name: int(value.replace(".", ""))
             for value, name in re.findall(r"([\d.]+) seconds (\w+)", text)}
    assert counts == {"Duration_Time": times["time"], "user_time": times["user"],
                      "system_time": times["sys"]}
    user, system = (float(time) * 1e9 - 1 for time in out.split())
    assert user <= counts["user_time"] and system <= counts["system_time"]
    assert counts["user_time"] + counts["system_time"] < counts["Duration_Time"] + 1e9
    assert "cannot be" not in text
    assert "not sampled" in lab.run(lab.collect, "record", "-e", "user_time", "true", status=2)[1]


def test_the_summary_is_the_sum_of_the_intervals(lab):
    found = rows(stat(lab, "-x,", "-I", 20, "--summary", "-e", f"{EVENT},duration_time",
                      lab.stress, "stagger", "-n", 400, "-t", 4, "--ms", 80))
    for name in (EVENT, "duration_time"):
        *intervals, total = [row for row in found if row[3] == name and row[1][0].isdigit()]
        assert total[0].strip() == "summary"
        assert sum(int(row[1]) for row in intervals) == int(total[1])
    assert found[-2][1] == "400"
    text = stat(lab, "-I1", "--interval-count=3", "--interval-clear", "-e", "cs", "sleep", 600)
    assert text.count("\x1b[H\x1b[2J#  ") == 3


@pytest.mark.parametrize("flag", ["--all-user", "--all-kernel"])
def test_the_modes_are_perfs(lab, flag):
    words = ["-vv", flag, "-e", "faults", "true"]
    ours, perfs = (re.findall(r"exclude_(?:user|kernel)", run(lab, *words))
                   for run in (stat, perf_stat))
    assert ours == perfs and len(ours) == 1


def test_big_numbers_verbose_quiet_and_a_descriptor(lab):
    words = ["-e", EVENT, lab.stress, "syscalls", "-n", 12345]
    assert " 12,345 " in stat(lab, "-B", *words)
    text = stat(lab, "--no-big-num", "-vv", *words)
    assert "  12345  " in text and re.search(rf"^{EVENT}: 12345 \d+ \d+$", text, re.M)
    assert f"{EVENT}: type: 2, " in text
    assert stat(lab, "--quiet", "true") == ""
    (lab.dir / "log").write_text("earlier\n")
    with (lab.dir / "log").open("r+") as log:
        assert stat(lab, "-x,", "--log-fd", log.fileno(), "--append", "-e", "cs", "true",
                    pass_fds=[log.fileno()]) == ""
    assert re.fullmatch(r"earlier\n\d+,,cs,.*\n", (lab.dir / "log").read_text())


@pytest.mark.plain_build
def test_details_have_their_ratios_and_a_group_must_fit(lab):
    machine = fake_machines.intel(lab)
    units = {row[2]: row[-1] for row in rows(stat(lab, "-x,", "-dd", "true", env=machine.env))}
    assert units["L1-dcache-load-misses"] == "% of all L1-dcache accesses"
    assert units["iTLB-load-misses"] == "% of all iTLB cache accesses"
    five = ["-e", "r1,r2,r3", "-e", "r4,r5", "true"]
    assert "<not" not in stat(lab, *five, env=machine.env)
    assert "group" in stat(lab, "-g", *five, env=machine.env, status=125)


def test_an_ordinary_user_repeats_and_gets_each_note_once(lab):
    lab.drop_root()
    text = stat(lab, "-r3", "-e", "faults,user_time", "true")
    notes = [line for line in text.splitlines() if line.startswith("collect:")]
    assert "(3 runs)" in text and "user_time" in text and len(notes) == len(set(notes))


@pytest.mark.parametrize("words, message", [
    ("-r 2 -a", "runs that end"), ("--table true", "needs -r"), ("-B -x, true", "for the table"),
    ("--per-core true", "--per-core needs whole CPUs"), ("-a -A --per-die true", "-A or --per-die"),
    ("--log-fd 77 true", "not open for writing"), ("--interval-clear true", "needs -I"),
    ("record true", "`stat record` is not supported"), ("-M ipc true", "no lists of metrics"),
    ("--for-each-cgroup / true", "use -a"), ("-r -1 true", "--repeat"),
])
def test_refusals(lab, words, message):
    assert message in stat(lab, *words.split(), status=2)
