"""collect export --to pprof, read by Go's pprof."""

import collections
import json
import re
import subprocess

import pytest

import cgroups
import pprof
import reports
import viewers
from harness import EVENT, Control

pytestmark = pytest.mark.one_thread

COUNTED = f"-sample_index={EVENT}_samples"
SUBJECT = reports.ENTER + r"""
#include <stdlib.h>
template <class T> void twice(T count) {
  for (T i = 0; i < count; ++i) enter();
  calls(count);
}
int main(int, char** words) {
  twice(300);
  calls(atoi(words[1]));
}
"""


def export(lab, *words, name="profile"):
    lab.run(lab.collect, "export", "--to", "pprof", "-i", "perf.data", "-o", name, *words)
    return lab.dir / name


def report(lab, *words):
    text, _ = lab.run(lab.collect, "report", "--json", "-i", "perf.data", *words)
    return json.loads(text)["rows"]


def test_functions_totals_and_lines_are_the_reports_without_the_binary(lab):
    program = reports.build(lab.dir, "subject", SUBJECT)
    lab.record("--call-graph", "dwarf", "-e", "cpu-clock:u", "-c", 20_000, program, 300_000)
    build_id = viewers.build_id_of(program)
    program.unlink()
    functions, lines = report(lab, "-s", "sym"), report(lab, "-s", "srcline")
    profile = export(lab)
    lab.empty_cache()

    assert {"main", "calls", "enter"} <= {row["sym"] for row in functions}
    # pprof gives inlined code a row of its own, where a report counts it as its host's.
    hosts, everything = pprof.top(profile, "-noinlines"), pprof.top(profile)
    assert {name: (hosts.get(name, [0])[0], total) for name, (_, total) in everything.items()} == {
        row["sym"]: (row["self_weight"], row["total_weight"]) for row in functions}
    by_line = collections.Counter()
    for name, (flat, _) in pprof.top(profile, "-lines").items():
        if place := re.search(r"<stdin>:(\d+)", name):
            by_line[int(place[1])] += flat
    assert by_line and by_line == collections.Counter(
        {row["srcline"]: row["self_weight"] for row in lines if "<stdin>" in str(row["srcfile"])})
    assert re.search(rf"(?m)^1: \S+ {program} {build_id} \[FN\]\[FL\]\[LN\]\[IN\]",
                     pprof.run(profile, "-raw"))


def test_diff_base_and_a_type_for_each_event(lab):
    program = reports.build(lab.dir, "subject", SUBJECT)
    profiles = []
    for count in (1000, 1700):
        lab.record("-g", "-e", f"{EVENT},page-faults/period=1/", program, count)
        profiles.append(export(lab, name=f"{count}.pb.gz"))
    program.unlink()
    assert pprof.top(profiles[1], COUNTED)["twice<int>"][1] == 600
    assert sum(flat for flat, _ in pprof.top(profiles[1], "-sample_index=page-faults/period=1/")
               .values()) == viewers.count_by(lab.data, "event")["page-faults/period=1/:"]
    changes = pprof.top(profiles[1], COUNTED, "-diff_base", profiles[0])
    assert changes["calls"][1] == changes["main"][1] == 700 and "twice<int>" not in changes


def test_wall_time_is_the_reports_and_has_lines(lab):
    lab.record("--off-cpu", "--call-graph", "dwarf",
               reports.build(lab.dir, "phases", reports.PHASES), "first")
    by_state = {row["state"]: row["self_weight"] for row in report(lab, "--wall", "-s", "state")}
    profile = export(lab)
    assert pprof.labels(profile, "-sample_index=wall")["state"] == by_state
    line = reports.PHASES.splitlines().index("  usleep(400000);") + 1
    waits = pprof.top(profile, "-sample_index=wall", "-lines")
    assert [total for name, (_, total) in waits.items()
            if re.match(rf"main .*<stdin>:{line}$", name)][0] > 300_000_000


def test_labels(lab):
    container = "0123456789abcdef" * 4
    program = reports.build(lab.dir, "phases", reports.PHASES.replace("400000", "0"))
    with cgroups.nested(f"{lab.dir.name}.service", f"docker-{container}.scope") as group:
        control = Control(lab)
        # Only a file's description can tell the second file of the cgroup.
        shell = lab.spawn("sh", "-c", f"read _ && exec {program} 'a\tb'")
        try:
            (group / "cgroup.procs").write_text(str(shell.pid))
            recorder = lab.start("-e", EVENT, "--all-cgroups", "--switch-output", control.flag,
                                 "-p", shell.pid)
            control.send("snapshot")
        finally:
            shell.communicate(b"\n")
        (lab.dir / recorder.finish()["files"][-1]).rename(lab.data)
    path = f"/{group.parent.name}/{group.name}"
    assert path in viewers.perf("report", "--stdio", "-w", "200", "-s", "cgroup", path=lab.data)

    profile = export(lab, "--label", " env = a=b ", "--label", "dc=x")
    rows = pprof.top(profile, COUNTED, f"-tagfocus=tid={shell.pid}")
    assert sum(flat for flat, _ in rows.values()) == 4000
    found = pprof.labels(profile, COUNTED)
    assert [sorted(found.pop(key).values()) for key in ("pid", "tid")] == [[4500], [500, 4000]]
    assert found == {key: {value: 4500} for key, value in dict(
        process=r"a\x09b", cgroup=path, service=lab.dir.name, env="a=b", dc="x",
        container=container[:12]).items()} | {"thread": {r"a\x09b": 4000, "second": 500}}
    fewer = export(lab, "--omit-labels", "PID, tid,thread,cgroup,", "--label", "service=mine")
    assert {key: list(values) for key, values in pprof.labels(fewer, COUNTED).items()} == {
        "process": [r"a\x09b"], "service": ["mine"], "container": [container[:12]]}


def test_an_ordinary_user_can_pipe_it(user):
    summary = user.record("-g", user.stress, "spin", "--ms", 100)
    with open(user.dir / "profile", "wb") as file:
        assert user.spawn(user.collect, "export", "--to", "pprof", "-o", "-", "perf.data",
                          stdout=file, stderr=subprocess.DEVNULL).wait() == 0
    rows = pprof.top(user.dir / "profile", "-sample_index=0")
    assert sum(flat for flat, _ in rows.values()) == summary["recorded"]
    assert rows["stress_hot_function"][1] > 0
