"""collect report's table and folded stacks, against perf report and against known stacks."""

import collections
import contextlib
import os
import pty
import re
import struct
import subprocess

import pytest

import reports
import viewers
from harness import CPUS, EVENT, status_kib
from made_up_recording import MS, MadeUpRecording
from reports import rows, stacks

pytestmark = pytest.mark.one_thread

SAMPLE, TRACING_DATA = 9, 66
PYTHON = """
import json, re
for _ in range(8):
    text = json.dumps([{"key": str(n), "value": n * 0.5} for n in range(15000)])
    sorted(re.findall(r"[0-9]+", text), key=int), json.loads(text)
"""
PROGRAMS = {
    "compiler": ["g++", "-O1", "-S", "-o", "/dev/null", "source.cpp"],
    "python": ["/usr/bin/python3", "-c", PYTHON],
}


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    return reports.build(tmp_path_factory.mktemp("phases"), "phases", reports.PHASES)


def report(lab, *words, **options):
    return lab.run(lab.collect, "report", "-i", "perf.data", *words, **options)


def perf_report(lab, *words):
    """By file and function, the shares in perf's columns. Addresses are written our way."""
    text = viewers.perf("report", "--stdio", "--no-inline", "-g", "none", "-s", "dso,sym",
                        "-t", "\t", *words, path=lab.data, quiet=False)
    found = collections.defaultdict(list)
    for line in text.splitlines():
        if line and not line.startswith("#"):
            *shares, file, place = (field.strip() for field in line.split("\t"))
            name = place[len("[.] "):]
            if re.fullmatch("(0x)?[0-9a-f]{16}", name):
                name = f"{file}+{int(name, 16):#x}"
            found[file, name].append([float(share.rstrip("%")) for share in shares])
    return found


def load_address(binary):
    segments = subprocess.check_output(["readelf", "-lW", binary], text=True)
    return int(re.search(r"LOAD +0x0+ +(0x\w+)", segments)[1], 16)


@pytest.mark.plain_build
@pytest.mark.parametrize("graph", ["fp", "dwarf"])
@pytest.mark.parametrize("program", PROGRAMS)
def test_the_hottest_functions_are_perf_reports(lab, program, graph):
    (lab.dir / "source.cpp").write_text("#include <map>\n#include <string>\n"
                                        "template class std::map<std::string, std::string>;\n")
    summary = lab.record("-e", "cpu-clock", "-F", 2000, "--call-graph", graph, "--",
                         *PROGRAMS[program])
    ours = {row.labels: row for row in rows(report(lab, "--no-inline")[0])}
    # perf has a row for each overload, and we have one for their name.
    theirs = {key: sum(own for own, in each)
              for key, each in perf_report(lab, "--no-children").items()}
    hottest = {*list(ours)[:20], *sorted(theirs, key=theirs.get)[-20:]}
    assert len(hottest) >= 20
    assert {key: ours[key].self for key in hottest} \
        == pytest.approx({key: theirs[key] for key in hottest}, abs=0.2)
    with_children = perf_report(lab, "--children")
    totals = {key: each[0][0] for key, each in with_children.items()
              if key in hottest and len(each) == 1}
    # For code without a name, perf has the samples in a row for its offset in the file, and the
    # stacks in one for its address. The two differ in a program that is not position-independent.
    for file, name in totals:
        if program == "python" and name.startswith("python3") and "+0x" in name:
            address = int(name.partition("+")[2], 16) + load_address(PROGRAMS[program][0])
            totals[file, name] = with_children[file, f"{file}+{address:#x}"][0][0]
    # In some runs perf 6.1 cannot unwind out of the C library, so its totals are only a floor.
    room = 100 if graph == "dwarf" else 0.2
    assert totals and {key: (ours[key].total, total) for key, total in totals.items()
                       if not -0.2 <= ours[key].total - total <= room} == {}

    assert sum(stacks(report(lab, "--folded")[0]).values()) == summary["recorded"] \
        == viewers.distinct(lab.data, quiet=False)


def test_known_stacks_have_their_known_counts(lab, phases):
    lab.record("-e", EVENT, "-g", phases, "a;b\n\x1b[1m")
    folded = stacks(report(lab, "--folded")[0])
    own = {"main", "early", "late", "recurse", "aside", "calls"}
    name = r"a:b\x0a\x1b[1m"
    assert {(stack[0], *(call for call in stack if call in own)): count
            for stack, count in folded.items()} == {
        (name, "main", "early", "calls"): 1000,
        (name, "main", "late", "calls"): 2000,
        (name, "main", "late", *["recurse"] * 4, "calls"): 1000,
        ("second", "aside", "calls"): 500,
    }

    table = report(lab, "--sort", "sym", "--children")[0]
    totals = {row.labels[0]: row.total for row in rows(table)}
    assert list(totals.values()) == sorted(totals.values(), reverse=True)
    assert {call: totals[call] for call in own} == {
        "calls": 100, "main": 88.89, "late": 66.67, "early": 22.22, "recurse": 22.22,
        "aside": 11.11}
    assert [(row.labels, row.samples) for row in rows(report(lab, "-s", "comm")[0])] \
        == [((name.replace(":", ";"),), 4000), (("second",), 500)]
    assert rows(report(lab, "-s", "sym", "--children", "--percent-limit", 50)[0]) \
        == [row for row in rows(table) if row.total >= 50]
    assert rows(report(lab, "-s", "sym", "--children", "--rows", 2)[0]) == rows(table)[:2]
    assert "Total" not in report(lab, "--no-children")[0]


def test_inlined_code_has_a_total_and_is_its_hosts_own(lab):
    spinner = reports.build(lab.dir, "spinner", """
        [[gnu::always_inline]] inline void inner() { for (int i = 0; i < 50000000; ++i) {} }
        int main() { inner(); }""")
    lab.record("-e", "cpu-clock:u", "-g", spinner)
    by_name = {row.labels[1]: row for row in rows(report(lab)[0])}
    assert by_name["inner (inlined)"].self == 0
    assert 50 < by_name["inner (inlined)"].total <= by_name["main"].self
    assert ";main;inner " in report(lab, "--folded")[0]
    assert ";inner" not in report(lab, "--folded", "--no-inline")[0]


def test_keys_and_filters_count_what_perf_script_prints(lab):
    lab.record("-e", EVENT, "--sample-cpu", "sh", "-c",
               f"{lab.stress} syscalls -n 3000 -t 3 & {lab.stress} syscalls -n 1000 -t 2; wait")
    samples = [re.findall(r"[\d.]+", row) for row in viewers.script(lab.data, "pid,tid,cpu,time")]
    samples = [(pid, tid, str(int(cpu)), time) for pid, tid, cpu, time in samples]
    pid, tid, cpu, time = samples[1500]
    for words, kept in [
        ([], samples),
        (["--pid", pid], [each for each in samples if each[0] == pid]),
        (["--tid", tid], [each for each in samples if each[1] == tid]),
        (["-C", cpu], [each for each in samples if each[2] == cpu]),
        (["--time", f"{time},"], [each for each in samples if float(each[3]) >= float(time)]),
    ]:
        table = report(lab, "--sort", "pid,tid,cpu", *words)[0]
        assert {row.labels: row.samples for row in rows(table)} \
            == collections.Counter(each[:3] for each in kept)
    halves = [stacks(report(lab, "--folded", "--time", f"50%/{n}")[0]) for n in (1, 2)]
    assert all(halves) and sum(sum(half.values()) for half in halves) == len(samples)
    assert "no sample passes" in report(lab, "--pid", 1)[1]


def test_events_are_kept_apart_and_weighed_by_period(lab):
    lab.record("-e", f"{EVENT},page-faults", "taskset", "-c", CPUS[-1],
               lab.stress, "syscalls", "-n", 700)
    counts = viewers.count_by(lab.data, "event")
    assert re.findall(r"^(\S+): ([\d,]+) samples$", report(lab)[0], re.M) \
        == [(EVENT, "700"), ("page-faults", f"{counts['page-faults:']:,}")]
    folded, warnings = report(lab, "--folded")
    assert {stack[0] for stack in stacks(folded)} == {EVENT, "page-faults"}
    assert "record with -g" in warnings
    assert {stack[0] for stack in stacks(report(lab, "--folded", "-e", EVENT)[0])} \
        == {"collect-stress"}

    periods = collections.Counter()
    for row in viewers.script(lab.data, "comm,period,event"):
        comm, period, event = row.split()
        periods[comm] += int(period) * (event == "page-faults:")
    table = report(lab, "-e", "page-faults", "-s", "comm")[0]
    assert {row.labels[0]: row.self for row in rows(table)} == pytest.approx(
        {comm: 100 * sum_ / periods.total() for comm, sum_ in periods.items()}, abs=0.01)
    # These samples have no CPU field, but their ids tell.
    assert rows(report(lab, "-e", EVENT, "-s", "cpu")[0]) == [(100, 100, 700, (str(CPUS[-1]),))]


def test_every_view_tells_of_loss(lab):
    lost = reports.record_with_loss(lab)
    told = f"{lost:,} samples ({lost / 200:.2f}%) were lost"
    for view in [], ["--folded"], ["--html", "-"]:
        out, warnings = report(lab, *view)
        assert told in warnings
        assert told in out or sum(stacks(out).values()) == 20_000 - lost
    assert report(lab, "--stats")[0].split()[-6:] \
        == f"SAMPLE events: {20_000 - lost} LOST_SAMPLES events: {lost}".split()


def test_every_view_tells_missed_periods_from_loss(lab):
    recording = MadeUpRecording()
    for tick in range(90):
        recording.sample(tick * MS)
    recording.missed_periods(90 * MS, 0, 10)
    recording.save(lab)
    for view in ["--folded"], ["--html", "page.html"], []:
        out, warnings = report(lab, *view)
        assert "10 missed periods (10.00%)" in warnings and "lost" not in out + warnings
    assert "10 missed periods (10.00%)" in out


def test_lists_are_taken_as_people_type_them(lab):
    lab.record("-e", f"{EVENT},page-faults/period=1,stack-size=64/,cs",
               lab.stress, "syscalls", "-n9")
    clean = report(lab, "-s", "comm,dso", "-e", EVENT, "-e", "page-faults", "--percent-limit", 5)[0]
    assert clean.count("Command") == 2
    assert report(lab, "-s", " Comm, DSO,\r", "-e", f"{EVENT}, Page-Faults,",
                  "--percent-limit", "5%")[0] == clean
    assert report(lab, "-e", "page-faults/period=1,stack-size=64/")[0].count("Function") == 1


@pytest.mark.parametrize("words, status, told", [
    ("--sort ,", 2, "the keys are comm"),
    ("-e ,", 2, f"its events are {EVENT}"),
    ("--sort dso,bogus", 2, "the keys are comm"),
    ("--folded --sort comm", 2, "--sort is for the table"),
    ("--folded --html page.html", 2, "different views"),
    ("--percent-limit 101", 2, "from 0 to 100"),
    ("-e cycles --html page.html", 2, f"its events are {EVENT}"),
    ("--html perf.data", 2, "would destroy a recording"),
    ("--html link", 2, "would destroy a recording"),
    ("--html other.data", 2, "would destroy a recording"),
    ("--html nowhere/page.html", 125, "No such file"),
    ("--html /dev/full", 125, "No space left"),
    ("-i page.html --html new.html", 125, "page.html"),
])
def test_a_bad_request_changes_no_file(lab, recorded, words, status, told):
    for name in "perf.data", "other.data":
        (lab.dir / name).write_bytes(recorded)
    (lab.dir / "link").symlink_to("perf.data")
    (lab.dir / "page.html").write_text("an earlier page")
    before = {path: path.read_bytes() for path in lab.dir.iterdir()}
    assert told in report(lab, *words.split(), status=status)[1]
    assert {path: path.read_bytes() for path in lab.dir.iterdir()} == before


@pytest.fixture(scope="module")
def recorded(programs):
    if os.geteuid() != 0:
        pytest.skip("tracepoints need root")
    words = [programs.collect, "record", "-o", "-", "-e", EVENT, programs.stress, "syscalls", "-n9"]
    return subprocess.run(words, capture_output=True, check=True).stdout


@pytest.mark.plain_build
@pytest.mark.parametrize("setup", ["trap '' XFSZ", "true"])
def test_a_page_that_does_not_fit_leaves_the_earlier_one(lab, recorded, setup):
    lab.data.write_bytes(recorded)
    (lab.dir / "page.html").write_text("an earlier page")
    script = f"{setup}; ulimit -f 4; exec {lab.collect} report perf.data --html page.html"
    assert "File too large" in lab.run("sh", "-c", script, status=125)[1]
    assert sorted(os.listdir(lab.dir)) == ["page.html", "perf.data"]
    assert (lab.dir / "page.html").read_text() == "an earlier page"


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_a_page_is_written_through_a_link_even_a_dangling_one(lab, recorded, user):
    if user == "nobody":
        lab.drop_root()
    lab.data.write_bytes(recorded)
    link, page = lab.dir / "link.html", lab.dir / "page.html"
    lab.run("ln", "-s", page.name, link)
    report(lab, "--html", link, umask=0o022)
    assert link.is_symlink() and page.stat().st_mode & 0o777 == 0o644
    page.write_text("an earlier page")
    page.chmod(0o600)
    report(lab, "--html", link)
    assert link.is_symlink() and page.stat().st_mode & 0o777 == 0o600
    # Only root may open the tests' pipe by its name.
    assert page.read_text() == report(lab, "--html", "/dev/stdout" if user == "root" else "-")[0]


def endless_stream(lab):
    """A stream's description, and 20,000 samples that can follow it again and again."""
    lab.run("sh", "-c", f"{lab.collect} record -o - -e cpu-clock,{EVENT} -g {lab.stress} syscalls "
            "-n 20000 -t 4 | cat > perf.data")
    data = lab.data.read_bytes()
    at = 16
    while (header := struct.unpack_from("IHHI", data, at))[0] != SAMPLE:
        at += header[2] + (header[3] if header[0] == TRACING_DATA else 0)
    return data[:at], data[at:]


@pytest.mark.plain_build
@pytest.mark.parametrize("view", ["--stdio", "--html=page.html"])
def test_more_samples_of_the_same_stacks_take_no_more_memory(lab, view):
    description, samples = endless_stream(lab)
    reporter = lab.spawn(lab.collect, "report", view, stderr=subprocess.DEVNULL)
    reporter.stdin.write(description)
    peaks = []
    for rounds in 5, 50:
        reporter.stdin.writelines([samples] * rounds)
        peaks.append(status_kib(reporter.pid, "VmHWM"))
    table = reporter.communicate()[0].decode()
    assert f"{EVENT}: 1,100,000 samples" in table or (lab.dir / "page.html").exists()
    assert peaks[1] - peaks[0] < 2048


@pytest.mark.plain_build
def test_a_long_file_gets_a_progress_bar(lab):
    description, samples = endless_stream(lab)
    lab.data.write_bytes(description + samples * (1 + (16 << 20) // len(samples)))
    ours, theirs = pty.openpty()
    lab.spawn(lab.collect, "report", "perf.data", stderr=theirs,
              env={**os.environ, "TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while piece := terminal.read(4096):
            shown += piece
    assert re.match(rb"(\r\x1b\[KReading \[[# ]{30}\] +\d+% of [\d.]+ MiB\r)+\r\x1b\[K", shown)
