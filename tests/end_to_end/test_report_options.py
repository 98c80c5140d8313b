"""perf report's options, against perf's own output on the same file."""

import json
import os
import re
import shlex
import subprocess

import pytest

import reports
import viewers
from harness import EVENT

pytestmark = pytest.mark.one_thread

# No two stacks have the same count, so that no order depends on a tie.
BRANCHES = reports.ENTER + r"""
void recurse(int depth) { depth > 0 ? recurse(depth - 1) : calls(120); }
void early() { calls(100); }
void late() { calls(200); recurse(2); for (int i = 0; i < 30; ++i) enter(); }
void* aside(void*) { prctl(PR_SET_NAME, "se,cond"); calls(43); return nullptr; }

int main() {
  early();
  late();
  for (int i = 0; i < 7; ++i) getppid();
  pthread_t thread;
  pthread_create(&thread, nullptr, aside, nullptr);
  pthread_join(thread, nullptr);
}
"""


class Recordings:
    """`stacks` has the 500 samples of BRANCHES; `group` has two events, in both modes."""

    def __init__(self, collect, folder):
        self.collect = collect
        self.folder = folder
        program = reports.build(folder, "branches", BRANCHES)
        self.record("stacks", "-e", EVENT, "-g", "--sample-cpu", program)
        self.record("group", "-e", f"{{page-faults/period=3/,{EVENT}}}", "--sample-cpu", program)
        self.record("execs", "-e", "sched:sched_process_exec", "--all-cgroups",
                    "sh", "-c", "/bin/true; /bin/true")

    def record(self, name, *words):
        subprocess.run([self.collect, "record", "-q", "-o", self.folder / name, *words], check=True)

    def run(self, line, file="stacks", status=0):
        done = subprocess.run([self.collect, "report", "-i", file, *shlex.split(line)],
                              cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    def ours(self, line, file="stacks"):
        return self.run("--no-inline " + line, file).stdout

    def perfs(self, line, file="stacks"):
        words = shlex.split(line if re.search("-[gG]", line.replace("--gr", "")) else
                            "-g none " + line)
        return viewers.perf("report", "--stdio", "--no-inline", *words, path=self.folder / file,
                            quiet=False)


@pytest.fixture(scope="module")
def files(programs, tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("tracepoints need root")
    return Recordings(programs.collect, tmp_path_factory.mktemp("recordings"))


def lines(text):
    """Without comments, and without the padding in which the two tools differ."""
    return [" ".join(line.split()) for line in text.splitlines()
            if line.strip() and not line.startswith("#")]


def blocks(text):
    """The lines under each row. Rows of equal weight may come in any order."""
    found = {}
    for line in lines(text):
        if re.search(r"% .*(\[\.\] \w+|branches|se,cond)$", line):
            block = found[line] = []
        else:
            block.append(line)
    return found


@pytest.mark.parametrize("line", [
    "",
    "-n --show-total-period --show-cpu-utilization",
    "--no-children -n -s comm,cpu,dso",
    "--sort overhead",
    "--no-children --sort overhead,sym,period",
    "-s +cpu",
    "-F +period -s sym",
    "-F overhead_children,sample,dso",
    "--percent-limit 25",
    "--no-children --percent-limit 5",
    "--comms branches",
    "-c branches,nobody --percentage relative",
    "--no-children -d libc.so.6",
    "--no-children --dsos branches --percentage relative",
    "--no-children -S late,calls",
    "--symbol-filter ear",
    "--no-children -U -s sym",
    "--no-children -p ^late -s parent",
    "--no-children -p recurse -x",
    "--no-children -s time,comm --time-quantum 20us",
    "--no-children -s time --ns --time-quantum 50000",
    "--hierarchy -s comm,dso,sym",
    "--no-children -w 8,3,4,7",
    "--no-children --no-demangle -s sym",
])
def test_rows_are_perfs(files, line):
    line = "-q " + line
    ours = lines(files.ours(line))
    assert ours and sorted(ours) == sorted(lines(files.perfs(line)))


@pytest.mark.parametrize("line", [
    "--no-children", "--no-children -F sym,sample", "--no-children -F sample,comm -s sym",
    "--hierarchy -s comm,sym", "--no-children -s sym,overhead"])
def test_the_order_of_rows_is_perfs(files, line):
    assert lines(files.ours("-q " + line)) == lines(files.perfs("-q " + line))


@pytest.mark.parametrize("line", [
    "-g folded -s sym",
    "-g folded,callee,period -s sym",
    "--no-children -n -g folded,0,caller,count -s comm",
    "--no-children -g folded,10 -s sym",
    "--no-children -g folded,0,2 -s sym",
    "--no-children -g folded -G -s sym",
    "--no-children -g folded --max-stack 2 -s sym",
    "--no-children -g flat -s sym",
    "--no-children -g folded --ignore-callees rec.rse -s sym",
])
def test_chains_of_calls_are_perfs(files, line):
    ours = blocks(files.ours("-q " + line))
    assert any(ours.values()) and ours == blocks(files.perfs("-q " + line))


@pytest.mark.parametrize("how", ["graph,0.5,callee", "fractal,callee", "fractal,25,callee",
                                 "graph,0,2,callee,count", "callee,period"])
def test_trees_have_perfs_branches(files, how):
    line = f"-q --no-children -s sym -S calls -g {how}"
    ours = re.findall(r"([\d.]+%?) +- (\w+)", files.ours(line))
    # perf leaves out the row's own function, with which our tree starts.
    assert ours[0][1] == "calls" and len(ours) > 1
    assert ours[1:] == re.findall(r"--([\d.]+%?)--(\w+)", files.perfs(line))


def test_address_keeps_the_lines_of_calls_apart(files):
    chain = lines(files.ours("-q --no-children -s sym -S calls -g folded,address"))[1]
    source = BRANCHES.split("\n")
    name, number = re.fullmatch(r"(\w+) <stdin>:(\d+)", chain.split(";")[1]).groups()
    assert name == "late" and "calls(200)" in source[int(number) - 1]


def test_a_separator_gives_perfs_cells_and_headings(files):
    def cells(text):
        return sorted([cell.strip(" #") for cell in line.split(",")]
                      for line in text.splitlines() if re.search("%|Children,", line[:12]))

    line = "-n -t , --show-total-period"
    ours = cells(files.ours(line))
    assert ours == cells(files.perfs(line))
    assert ["Children", "Self", "Samples", "Period", "Command", "Shared Object", "Symbol"] in ours
    assert ["8.60%", "8.60%", "43", "43", "se.cond", "branches", "[.] calls"] in ours


@pytest.mark.parametrize("line", ["--group -n -s comm", "--group --group-sort-idx 1 -s comm",
                                  "--no-group -s comm --show-cpu-utilization"])
def test_a_group_shares_a_table_as_in_perf(files, line):
    assert lines(files.ours("-q " + line, "group")) == lines(files.perfs("-q " + line, "group"))


def test_payloads_and_cgroups_are_keys(files):
    for line in "-q -s trace", "-q -s cgroup":
        ours = sorted(lines(files.ours(line, "execs")))
        assert ours and ours == sorted(lines(files.perfs(line, "execs")))
    assert "--all-cgroups" in files.run("-s cgroup", status=2).stderr


def test_shares_of_one_thread_are_of_its_own_samples_unless_absolute(files):
    tid = json.loads(files.ours("--json -s tid"))["rows"][1]["tid"]
    for how, share in ("absolute", "8.60%"), ("relative", "100.00%"):
        line = f"-q --no-children -s comm --tid {tid} --percentage {how}"
        assert lines(files.ours(line)) == lines(files.perfs(line)) == [f"{share} se,cond"]
    assert lines(files.ours(f"-q --no-children -s comm --tid {tid}")) == ["100.00% se,cond"]


def test_filters_by_name_reach_every_view(files):
    assert sum(reports.stacks(files.ours("--folded -S late")).values()) == 30
    assert sum(reports.stacks(files.ours("--folded -d libc.so.6")).values()) == 7
    assert sum(reports.stacks(files.ours("--folded -c branches")).values()) == 457
    assert sum(reports.stacks(files.ours("--folded -x -p recurse")).values()) == 120
    [row] = json.loads(files.ours("--json -S late"))["rows"]
    assert (row["self_percent"], row["total_percent"]) == (6, 70)
    assert lines(files.ours("-q --no-children -S late -s comm")) == ["6.00% branches"]
    assert "no function passes" in files.run("-d nothing").stderr
    assert files.run("-q -d nothing").stderr == ""


@pytest.mark.parametrize("file", ["stacks", "group"])
def test_stats_are_perfs(files, file):
    def counts(text):
        return re.findall(r"(\S+) (?:stats:|events: +(\d+))", text)

    ours, perfs = counts(files.ours("--stats", file)), counts(files.perfs("--stats", file))
    # The index of ids is part of the header to us.
    perfs.remove(("ID_INDEX", "1"))
    assert ours[2:] == perfs[2:] and int(ours[1][1]) == int(perfs[1][1]) - 1


def test_the_header_comes_before_the_table(files):
    header = files.ours("--header-only")
    assert f"# hostname : {os.uname().nodename}\n" in header and not lines(header)
    assert files.ours("--header") == header + files.ours("")


def test_collects_own_layout_takes_the_same_columns(files):
    table = files.ours("-n -v --show-total-period --show-cpu-utilization -S calls").splitlines()
    assert [line.split() for line in table[2:]] == [
        ["Self", "Total", "Kernel", "User", "Samples", "Period", "File", "Function"],
        ["92.60%", "92.60%", "0.00%", "92.60%", "463", "463", str(files.folder / "branches"),
         "calls"]]


@pytest.mark.parametrize("line, told", [
    ("--tui", "--html"),
    ("-b", "perf report"),
    ("-k vmlinux", "--kallsyms"),
    ("-s socket", "the numbers are overhead"),
    ("-g graph,branch", "'branch'"),
    ("-g 1,2,3", "'3'"),
    ("-p (", "not a regular expression"),
    ("-t .", "dot"),
    ("--percentage half", "neither"),
    ("--stdio-color always", "not supported"),
    ("--json -t ,", "is for the table"),
    ("--stats --pid 1", "no filter"),
    ("--hierarchy -g", "leave out -g"),
    ("--no-children -F overhead_children", "leave out --no-children"),
    ("--wall -s trace", "leave out --wall"),
    ("--wall --max-stack 2", "leave out --max-stack"),
    ("--folded -S lat", "did you mean 'late'"),
])
def test_what_cannot_be_done_names_the_fix(files, line, told):
    assert told in files.run(line, status=2).stderr


def test_diff_and_annotate_take_perfs_filters(files):
    def run(*words):
        return subprocess.run([files.collect, *words], cwd=files.folder, capture_output=True,
                              text=True, check=True)

    for words, kept in [(["-S", "late"], 30), (["-d", "libc.so.6"], 7), (["-C", "branches"], 457)]:
        done = run("diff", "-q", "--json", *words, "stacks", "stacks")
        assert [each["after"] for each in json.loads(done.stdout)["events"]] == [kept]
    done = run("annotate", "--stdio2", "-q", "-d", "libc.so.6", "-i", "stacks")
    assert "getppid" in done.stdout and done.stderr == ""
