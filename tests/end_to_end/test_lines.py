"""Source lines in report and script, call graphs, and report --json."""

import collections
import json
import os
import random
import re
import shutil

import pytest

import reports
import viewers
from harness import EVENT, FULL, scale
from source_programs import FAULTS, PROGRAM, build, line_of, report_rows

pytestmark = pytest.mark.one_thread

DWARF = ["--call-graph", "dwarf,1024"]
OWN_FAULTS = {line_of("direct"): 600, line_of("in touch"): 500, line_of("in leaf"): 250}


def report(lab, *words, **options):
    return lab.run(lab.collect, "report", "-i", "perf.data", *words, **options)


def samples_by_line(lab, *words):
    return {row.labels[-1]: row.samples for row in reports.rows(report(lab, *words)[0])}


@pytest.mark.parametrize("toolchain", ["g++", "g++ -flto", "g++ -gsplit-dwarf", "clang++", *scale(
    [], ["g++ -gdwarf-4", "g++ -gz -no-pie", "clang++ -gdwarf-4", "clang++ -gline-tables-only"])])
def test_each_line_has_its_own_faults_and_those_of_its_calls(lab, toolchain):
    compiler, *flags = toolchain.split()
    lab.record(*FAULTS, *DWARF, build(lab, *flags, compiler=compiler))
    for words in ([], ["--no-children"], ["--no-inline"]):
        assert samples_by_line(lab, "-s", "srcline", *words).items() >= OWN_FAULTS.items()
    totals = {f"{os.path.basename(row['srcfile'] or '')}:{row['srcline']}": row["total_samples"]
              for row in report_rows(lab, "--sort", "srcline")}
    expected = {"first touch": 250, "second touch": 250, "work inlines": 400, "work calls": 200,
                "main inlines": 100, "main calls leaf": 50}
    assert {comment: totals[line_of(comment)] for comment in expected} == expected


def test_an_ordinary_user_sorts_by_function_and_line_or_file(user):
    user.record(*FAULTS, *DWARF, build(user))
    for words in ([], ["--no-children"]):
        table = report(user, "--sort", " Sym, SRCLINE,", *words)[0]
        own = {row.labels: row.samples for row in reports.rows(table)}
        assert own["app::work", line_of("in touch")] == 400
        assert own["main", line_of("in touch")] == 100
    files = samples_by_line(user, "-s", "srcfile")
    assert (files["program.cpp"], files["pages.h"]) == (850, 500)
    full = samples_by_line(user, "-s", "srcline", "--full-source-path")
    assert full[f"{user.dir}/{line_of('direct')}"] == 600


@pytest.mark.parametrize("linker", scale(["bfd"], ["bfd", "gold"]))
def test_the_lines_of_a_function_that_the_linker_dropped_are_not_used(lab, linker):
    # Its rows stay in the table from address 0 on, and reach far into the real code.
    dropped = "volatile char sink;\nvoid unused() {\n" + "sink = 1;\n" * 1500 + "}\n"
    lab.record(*FAULTS, build(lab, "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}",
                              source=PROGRAM + dropped))
    listing = lab.run(lab.collect, "annotate", "-i", "perf.data", "work", "--asm")[0]
    numbers = [int(number) for number in re.findall(r"program.cpp:(\d+)", listing)]
    assert len(numbers) > 10 and max(numbers) <= PROGRAM.count("\n")
    assert samples_by_line(lab, "-s", "srcline").items() >= OWN_FAULTS.items()


def test_damaged_line_tables_end_no_report(lab):
    program = build(lab)
    lab.record("-N", *FAULTS, program)
    whole = program.read_bytes()
    sections = lab.run("readelf", "-SW", program)[0]
    start, size = (int(each, 16) for each in
                   re.search(r"\.debug_line +\w+ +\w+ (\w+) (\w+)", sections).groups())
    for seed in range(scale(5, 300)):
        chance, damaged = random.Random(seed), bytearray(whole)
        for at in (chance.randrange(20), chance.randrange(size), chance.randrange(size)):
            damaged[start + at] = chance.choice([0, 0x80, 0xff, damaged[start + at]])
        program.write_bytes(damaged)
        listing = lab.run(lab.collect, "annotate", "-i", "perf.data", "work", "--asm")[0]
        assert listing.startswith("app::work in program: 1,000 samples")


def test_two_files_of_one_name_keep_their_rows(lab):
    build(lab)
    for folder, count in (("a", 30), ("b", 70)):
        (lab.dir / folder).mkdir()
        (lab.dir / folder / "part.cpp").write_text(
            f'#include "../pages.h"\nvoid {folder}() {{ auto* pages = fresh({count});\n'
            f"for (long i = 0; i < {count}; ++i)\npages[i << 16] = 1; }}\n")
    lab.record(*FAULTS, build(lab, "a/part.cpp", "b/part.cpp",
                              source="void a(); void b(); int main() { a(); b(); }"))
    lines = samples_by_line(lab, "-s", "srcline")
    assert (lines[f"{lab.dir}/a/part.cpp:4"], lines[f"{lab.dir}/b/part.cpp:4"]) == (30, 70)


def test_code_without_lines_has_its_functions_name_and_a_warning(lab):
    lab.record(*FAULTS, build(lab, "-g0"))
    table, messages = report(lab, "-s", "srcline")
    assert reports.rows(table)[0][2:] == (1000, ("app::work (no line)",))
    assert re.search("no source lines for .*program.*; build with `cc -g`", messages)
    [row] = report_rows(lab, "-s", "srcline", "--rows", 1)
    assert (row["srcfile"], row["srcline"], row["no_line_in"]) == (None, None, "app::work")


def test_script_prints_each_frames_line_as_perf_does(lab):
    lab.record(*FAULTS, *DWARF, build(lab, "-gdwarf-4"))

    def stacks(text):
        found = [tuple(re.findall(r"^  ((?:program.cpp|pages.h):.*)", sample, re.M))
                 for sample in text.split("\n\n")]
        return collections.Counter(found)

    ours = stacks(lab.run(lab.collect, "script", "-i", "perf.data", "-F", "+srcline")[0])
    stack = (line_of("in touch") + " (inlined)", line_of("second touch") + " (inlined)",
             line_of("main inlines"))
    assert ours[stack] == 50
    # perf takes a function for inlined if its symbol has parameters, so the marks are left out.
    theirs = viewers.perf("script", "-F", "+srcline", path=lab.data, quiet=False)
    assert stacks(theirs.replace(" (inlined)", "")) == {
        tuple(line.removesuffix(" (inlined)") for line in stack): n for stack, n in ours.items()}

    words = [lab.collect, "script", "-i", "perf.data"]
    assert lab.run(*words, "-G", "-F", "tid,srcline")[0].count(f"\n  {line_of('direct')}\n") == 600
    rows = map(json.loads, lab.run(*words, "--json", "-F", "+srcline")[0].splitlines())
    called = collections.Counter(f"{frame['srcfile']}:{frame['srcline']}"
                                 for row in rows for frame in row["callchain"][1:2])
    assert called[f"{lab.dir}/{line_of('work calls')}"] == 200


SORTER = {
    "c++": ("sorter.cpp", ["g++", "-O2", "-gdwarf-4", "sorter.cpp", "-o", "sorter"], r"""
#include <algorithm>
#include <map>
#include <vector>
int main() {
  std::vector<unsigned> numbers(400000);
  std::map<unsigned, int> counts;
  unsigned seed = 1;
  for (unsigned& number : numbers) ++counts[(number = seed = seed * 1664525 + 1) >> 20];
  std::sort(numbers.begin(), numbers.end());
  return numbers[0] == counts.size();
}
"""),
    "go": ("sorter.go", ["go", "build", "sorter.go"], r"""
package main
import "sort"
func next(seed uint32) uint32 { return seed*1664525 + 1 }
func main() {
    numbers, counts, seed := make([]int, 400000), map[uint32]int{}, uint32(1)
    for i := range numbers {
        seed = next(seed)
        numbers[i] = int(seed)
        counts[seed>>20]++
    }
    sort.Ints(numbers)
}
"""),
    "rust": ("sorter.rs", ["rustc", "-O", "-g", "sorter.rs"], r"""
use std::collections::BTreeMap;
fn main() {
    let (mut seed, mut counts) = (1u32, BTreeMap::new());
    let mut numbers: Vec<u32> = (0..800000).map(|_| {
        seed = seed.wrapping_mul(1664525).wrapping_add(1);
        *counts.entry(seed >> 20).or_insert(0) += 1;
        seed
    }).collect();
    numbers.sort();
    std::hint::black_box((numbers, counts));
}
"""),
}


@pytest.mark.parametrize("language", SORTER)
def test_every_line_has_as_many_samples_as_in_perf(lab, language):
    name, compile_words, source = SORTER[language]
    if language == "rust" and not (FULL and shutil.which("rustc")):
        pytest.skip("needs COLLECT_TEST_FULL=1 and rustc")
    (lab.dir / name).write_text(source)
    lab.run(*compile_words, env={**os.environ, "GOCACHE": str(lab.dir / "cache")})
    lab.record("-e", "cpu-clock:u", "-F", 10000, "./sorter")

    ours = collections.Counter()
    for row in report_rows(lab, "-s", "dso,srcline"):
        if row["dso"] == "sorter" and row["srcline"]:
            ours[f"{os.path.basename(row['srcfile'])}:{row['srcline']}"] += row["self_samples"]
    table = viewers.perf("report", "--stdio", "-n", "-s", "dso,srcline", path=lab.data, quiet=False)
    theirs = collections.Counter()
    for count, line in re.findall(r"^ +[\d.]+% +(\d+) +sorter +(\S+:[1-9]\d*) *$", table, re.M):
        theirs[line] += int(count)
    assert len(ours) > 10 and ours == theirs


def trees(table):
    """For each heading under the table's one row, each call with its share and its indent."""
    found = collections.defaultdict(list)
    heading = ""
    for line in table.split("\n")[4:]:
        if match := re.fullmatch(r" +(?:([\d.]+)%)?( +)(?:- |  )(\S.*)", line):
            if line.index(match[3]) == 18:
                heading = match[3]
            elif not match[3].startswith("_"):
                depth = (line.index(match[3]) - 20) // 2
                found[heading].append((match[1] and float(match[1]), depth, match[3]))
    return found


def test_call_graphs_show_callers_and_callees(lab):
    lab.record("-e", EVENT, *DWARF, reports.build(lab.dir, "phases", reports.PHASES), "first")
    tid = report_rows(lab, "-s", "tid")[0]["tid"]

    def graph(function, *words):
        return trees(report(lab, "--tid", tid, "-S", function, *words)[0])

    # The thread has 4,000 samples, and `recurse` calls itself three times.
    assert graph("calls", "-g", "callee") == {
        "called by": [(50, 0, "late"), (None, 0, "main"), (25, 0, "recurse"), (None, 0, "late"),
                      (None, 0, "main"), (25, 0, "early"), (None, 0, "main")],
        "calls": [(100, 0, "enter (inlined)")]}
    assert graph("LATE()", "--call-graph", "graph, 0.5, Caller") == {
        "called by": [(75, 0, "main")],
        "calls": [(50, 0, "calls"), (None, 0, "enter (inlined)"), (25, 0, "recurse"),
                  (None, 0, "calls"), (None, 0, "enter (inlined)")]}
    assert graph("calls", "-g", "callee,30")["called by"] == [(50, 0, "late"), (None, 0, "main")]
    assert graph("calls", "-g", "caller,30", "--no-children") == {
        "": [(None, 0, "main"), (75, 1, "late"), (50, 2, "calls"), (None, 2, "enter (inlined)")]}
    assert graph("late", "-g") == graph("late", "-g", "--stdio") == graph("late", "-g", "caller")
    assert report(lab, "-g", "none")[0] == report(lab)[0]


def test_json_has_the_tables_rows_with_their_types(lab):
    name = 'a"\\\x1b'
    lab.record("-e", EVENT, *DWARF, reports.build(lab.dir, "phases", reports.PHASES), name)
    whole = json.loads(report(lab, "--json", "-s", "comm,tid,sym")[0])
    assert whole["events"] == [{"event": EVENT, "unit": "events", "samples": 4500, "weight": 4500,
                                "lost": 0, "missed_periods": 0, "throttles": 0}]
    assert whole["finished"] and whole["warnings"] == []
    table = reports.rows(report(lab, "-s", "comm,tid,sym")[0])
    assert [(round(row["self_percent"], 2), round(row["total_percent"], 2), row["self_samples"],
             str(row["tid"]), row["sym"] + " (inlined)" * row["inlined"]) for row in whole["rows"]
            ] == [(*row[:3], *row.labels[1:]) for row in table]
    assert whole["rows"][0]["comm"] == name and isinstance(whole["rows"][0]["tid"], int)
    [row] = report_rows(lab, "--no-children")
    assert (row["self_weight"], row["total_weight"]) == (4500, None)


def test_json_of_wall_time_is_in_nanoseconds(lab):
    lab.record("--off-cpu", "sleep", 0.2)
    whole = json.loads(report(lab, "--json", "--wall", "-s", "state")[0])
    assert whole["events"][0]["unit"] == "ns"
    assert sum(row["self_weight"] for row in whole["rows"]) == whole["events"][0]["weight"]
    asleep = next(row for row in whole["rows"] if row["state"] == "blocked: sleep")
    assert asleep["self_weight"] > 0.15e9 and asleep["self_samples"] is None


def test_requests_that_cannot_be_met_name_the_fix(lab):
    lab.record(*FAULTS, build(lab))
    for words, message in {
        "-g steep": "caller or callee",
        "-g callee --json": "--call-graph is for the table",
        "--json --folded": "are different views",
        "--wall -s srcline": "sort by sym",
        "-S wor": "did you mean 'app::work'",
    }.items():
        assert message in report(lab, *words.split(), status=2)[1]
    assert "record with -g" in report(lab, "-g", "callee")[1]
