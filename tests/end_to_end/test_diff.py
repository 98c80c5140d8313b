"""collect diff. Its page is tested in test_page.py."""

import json
import re

import pytest

import reports
from harness import FULL
from source_programs import FAULTS, PROGRAM, build, line_of

pytestmark = pytest.mark.one_thread

# Each function takes a fixed time on the CPU, however fast or busy the machine is.
SPINNER = r"""
#include <time.h>
#include <unistd.h>
[[gnu::always_inline]] inline void spin(long ms) {
  for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
    for (volatile int i = 0; i < 100000; i = i + 1) {}
}
[[gnu::noinline]] void steady() { spin(200); }
[[gnu::noinline]] void changing() { spin(MS); }
[[gnu::noinline]] void nap() { usleep(NAP_MS * 1000); }
int main() { steady(); changing(); nap(); }
"""


def diff(lab, *words, **options):
    return lab.run(lab.collect, "diff", *words, **options)


def changes(lab, *words):
    """The rows that are outside the noise, by their keys."""
    rows = json.loads(diff(lab, "--json", *words)[0])["rows"]
    return {" ".join(list(row.values())[1:-5]): row for row in rows if not row["within_noise"]}


def spinner(lab, ms, nap_ms=0):
    return build(lab, f"-DMS={ms}", f"-DNAP_MS={nap_ms}", source=SPINNER)


def test_a_rebuild_in_place_keeps_both_profiles_and_diff_names_the_change(user):
    user.record(*FAULTS, build(user, "-gdwarf-4"))
    # The new build has its code at other addresses and on other lines.
    padding = '#include <stdio.h>\nvoid padding() { puts("moves"); puts("the code"); }\n'
    user.record(*FAULTS, build(user, "-gdwarf-4", "-DDIRECT=100", source=padding + PROGRAM))

    name, number = line_of("direct").split(":")
    for path, line, faults in (("perf.data.old", f"{name}:{number}", 600),
                               ("perf.data", f"{name}:{int(number) + 2}", 100)):
        for tool in ([user.collect, "report"], ["perf", "report", "--stdio", "-n"]):
            table = user.run(*tool, "-i", path, "-s", "sym,srcline")[0]
            assert re.search(rf" {faults} .*app::work +{line}\b", table), table

    [(function, row)] = changes(user).items()
    assert (function, row["before"], row["after"], row["change"]) == ("app::work", 1000, 500, -500)
    assert changes(user, "perf.data", "perf.data.old")["app::work"]["change"] == 500
    table = diff(user)[0].splitlines()
    assert re.fullmatch(r" +-500 +-50.0% +\d+ +1,000 +500 +[\d.]+% +[\d.]+% +-[\d.]+%  app::work",
                        table[3])
    assert all(row.startswith("~") for row in table[4:-2])
    assert table[-1].startswith("Outside the noise: 1 of ")
    # Its share has grown, but it has not changed.
    assert re.search(r"~ +0 +\+0.0% .* 250 +250 .* \+[\d.]+%  app::leaf", "\n".join(table))


def test_time_is_compared_across_builds_and_rates(lab):
    program = spinner(lab, 300)
    lab.record("-e", "cpu-clock", "-o", "slow", program)
    lab.record("-e", "cpu-clock", "-o", "again", "-F", 997, program)
    assert changes(lab, "slow", "again") == {}
    assert "within the noise" in diff(lab, "slow", "again")[0].splitlines()[0]

    lab.record("-e", "cpu-clock", "-o", "fast", "-F", 1999, spinner(lab, 75))
    [(function, row)] = changes(lab, "slow", "fast").items()
    assert function == "changing" and row["change"] == pytest.approx(-225e6, rel=0.3)


@pytest.mark.skipif(not FULL, reason="needs COLLECT_TEST_FULL=1")
def test_many_runs_of_one_build_show_nothing_outside_the_noise(lab):
    program = spinner(lab, 100)
    for run in range(12):
        lab.record("-e", "cpu-clock", "-o", run, program)
    assert [changes(lab, run, run + 1) for run in range(11)] == [{}] * 11


def test_folded_stacks_totals_and_normalizing(lab):
    dwarf = ["--call-graph", "dwarf,1024"]
    lab.record(*FAULTS, *dwarf, "-o", "before", build(lab, name="old-name"))
    lab.record(*FAULTS, *dwarf, "-o", "after", build(lab, "-DDIRECT=3000", name="new-name"))
    folded = diff(lab, "before", "after", "--folded")[0]
    lines = [line.rsplit(" ", 2) for line in folded.splitlines()]
    counts = {stack: (int(before), int(after)) for stack, before, after in lines}
    assert len(counts) == len(lines)
    from_main = {stack.partition(";main;")[2]: pair for stack, pair in counts.items()}
    assert from_main["app::work"] == (600, 3000) and from_main["app::work;app::leaf"] == (200, 200)
    assert from_main["app::work;app::twice;touch"] == (400, 400)
    for side, path in enumerate(["before", "after"]):
        own = reports.stacks(lab.run(lab.collect, "report", "--folded", path)[0])
        assert sum(pair[side] for pair in counts.values()) == sum(own.values())
    assert re.search(r"^old-name;.*;app::work 600 0$",
                     diff(lab, "before", "after", "--folded", "-s", "comm,sym")[0], re.M)

    totals = changes(lab, "before", "after", "--children")
    assert totals["app::work"]["before"] == 1200 and totals["main"]["change"] == 2400
    assert "app::leaf" not in totals
    assert list(changes(lab, "before", "after", "-s", "srcline")) == [line_of("direct")]
    scaled = json.loads(diff(lab, "before", "after", "--normalize", "--json")[0])
    assert scaled["events"][0]["change"] == 0
    assert next(row for row in scaled["rows"] if row["sym"] == "app::leaf")["change"] < -300


def test_wall_time_shows_a_longer_wait(lab):
    words = ["--off-cpu", "--call-graph", "dwarf,1024"]
    lab.record(*words, spinner(lab, 1, nap_ms=1))
    lab.record(*words, spinner(lab, 1, nap_ms=400))
    found = changes(lab, "--wall", "--children")
    assert found["blocked: sleep nap"]["change"] == pytest.approx(400e6, rel=0.2)
    assert "running steady" not in found
    before, after = re.search(r";nap;.*;\[blocked: sleep\] (\d+) (\d+)$",
                              diff(lab, "--wall", "--folded")[0], re.M).groups()
    assert int(after) - int(before) == pytest.approx(400e3, rel=0.2)


def test_missing_names_and_other_events_are_told(lab):
    lab.record(*FAULTS, "-e", "cs", "-o", "stripped", build(lab, "-s", name="bare"))
    lab.record("-e", "page-faults", "-c", 1, "-o", "named", build(lab))
    table, messages = diff(lab, "stripped", "named")
    assert re.search(r"gone .* 1,35\d +0 .*\[unknown in bare\]", table)
    assert "has no function's name before" in messages
    assert "'page-faults' is compared with 'page-faults:u'" in messages

    lab.record("-e", "cpu-clock", "-o", "clock", "true")
    kept = (lab.dir / "named").read_bytes()
    for words, message in {
        "named clock": "no event in common: the first has page-faults, and the second cpu-clock",
        "named named named": "only two recordings",
        "- -": "only one recording can come from standard input",
        "clock named --html named": "would destroy a recording",
        "named named --folded --rows 3": "--rows is for the table",
        "named named --folded -s srcline": "stacks are matched only by",
    }.items():
        assert message in diff(lab, *words.split(), status=2)[1]
    assert (lab.dir / "named").read_bytes() == kept
    assert "collect diff BEFORE AFTER" in diff(lab, "named", "missing", status=125)[1]
