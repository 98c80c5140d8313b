"""Every option in the help of perf 6.1 either works, or is refused with its reason.

What each working option does is compared with perf in the tests of its command.
"""

import collections
import os
import re
import subprocess
from pathlib import Path

import pytest

import reports
from option_samples import SAMPLES

MANUAL = Path(__file__).resolve().parents[2] / "docs/perf-compatibility.md"
# The first release gave these another meaning than perf's.
OWN_MEANINGS = {"top": {"-D", "-k", "--delay"}, "trace": {"--duration"}}
# What an option may lack on the machine of the test, as its error puts it.
NEEDS = {"--branch-any": "cannot record branches", "--branch-filter": "cannot record branches",
         "--tui": "needs a terminal"}
# These ask for the default, or concern something that the test's recording does not have.
NOTHING_TO_CHANGE = {
    "--force", "--input", "--symfs", "--kallsyms", "--ignore-vmlinux", "--stdio", "--stdio-color",
    "--show-nr-samples", "--show-info", "--show-lost-events", "--show-bpf-events", "--group",
    "--group-sort-idx", "--skip-empty"}

Option = collections.namedtuple("Option", "names needs_value")

pytestmark = pytest.mark.plain_build


def perfs_options(command):
    if " 6.1." not in subprocess.check_output(["perf", "version"], text=True):
        pytest.skip("the options are those of perf 6.1")
    usage = subprocess.run(["perf", command, "-h"], capture_output=True, text=True).stderr
    rows = re.findall(r"^    (?:(-\w)(?:, |\b)|    )(--[\w-]+)?( <)?", usage, re.M)
    return [Option([name for name in names if name], bool(value))
            for *names, value in rows if any(names)]


def refusal(lab, command, name, needs_value):
    """The reason for which the option is refused, or None if the command's help lists it."""
    # Options are read before any acts, and the help comes instead of the run.
    done = subprocess.run([lab.collect, command, "--help", name, *["1"] * needs_value],
                          cwd=lab.dir, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode == 0:
        assert re.search(rf"^  (\S+,)?{name}[,\[ ]", done.stdout, re.M), f"{name} has no help"
        return None
    found = re.match(rf"collect: error: {name} is not supported: (\S+( \S+){{2,}})", done.stderr)
    assert done.returncode == 2 and found, f"{name}: {done.stderr}"
    return found[1]


@pytest.mark.parametrize("command", SAMPLES)
def test_each_option_is_known_and_the_manual_counts_them(lab, command):
    working, refused, own = [], [], []
    for names, needs_value in perfs_options(command):
        if OWN_MEANINGS.get(command, set()) & set(names):
            own.append(names[-1])
            continue
        [is_refused] = {bool(refusal(lab, command, name, needs_value)) for name in names}
        (refused if is_refused else working).append(names[-1])
    assert set(working) == set(SAMPLES[command]) - OWN_MEANINGS.get(command, set())
    row = " | ".join(str(len(each)) for each in (working + refused + own, working, refused, own))
    assert re.findall(rf"^\| `{command}` \| (\d.*) \|$", MANUAL.read_text(), re.M) == [row]


@pytest.mark.parametrize("command", ["record", "stat", "top", "trace"])
def test_each_option_of_a_run_runs(lab, command):
    os.mkfifo(lab.dir / "ctl")
    lab.run(lab.collect, "trace", "record", "-o", "calls.data", "true")
    uid = 50_000 + os.getpid() % 10_000
    target = lab.spawn("sleep", 1000, user=uid)
    for name, use in SAMPLES[command].items():
        words = use.format(pid=target.pid, uid=uid).split()
        words += [] if name == "--input" else ["--", "true"]
        done = lab.spawn(lab.collect, command, *words, stderr=subprocess.PIPE)
        messages = done.communicate(timeout=300)[1].decode()
        assert done.returncode == 0 or NEEDS.get(name, "nothing") in messages, (use, messages)


@pytest.mark.parametrize("command", ["script", "report"])
def test_each_option_of_a_reader_changes_what_it_prints(lab, command):
    app = reports.build(lab.dir, "app", reports.FAULTS)
    lab.record("-e", "sched:sched_process_exec", "-o", "sched.data", app)
    lab.record("-e", "page-faults:u", "-c", 1, "-g", "--switch-events", "--namespaces",
               "--all-cgroups", "sh", "-c", f"{app}; sleep 0.01")
    same = set()
    for name, use in SAMPLES[command].items():
        without = use[:use.rindex(name)]
        if len({lab.run(lab.collect, command, *words.split(), stdin=subprocess.DEVNULL)[0]
                for words in (use, without)}) == 1:
            same.add(name)
    assert not same - NOTHING_TO_CHANGE, " ".join(same - NOTHING_TO_CHANGE)


def test_no_help_has_an_option_twice(lab):
    commands = re.findall(r"^  (\S+)", lab.run(lab.collect, "--help")[0], re.M)
    for command in [*commands, "sched latency", "sched timehist", "sched record", "trace record"]:
        usage = lab.run(lab.collect, *command.split(), "--help")[0]
        names = ",".join(re.findall(r"^  (-[^ \[]+)", usage, re.M)).split(",")
        assert len(names) == len(set(names)), command


def test_a_flag_can_be_undone(lab):
    assert "wrote" in lab.run(lab.collect, "record", "--quiet", "--no-quiet", "true")[1]
    for name, reason in (("--no-event", "--event has no opposite"), ("--no-snapshot", "AUX")):
        assert reason in lab.run(lab.collect, "record", name, "true", status=2)[1]


@pytest.mark.parametrize("line, whole", [
    ("stat --ap", "--append"), ("stat --o=x", "--output"), ("script --show", "--show-lost-events"),
    ("report --per x", "--percent-limit"), ("record --du x", "--duration"),
])
def test_the_first_releases_short_forms_keep_their_meaning(lab, line, whole):
    def outcome(words):
        done = lab.spawn(lab.collect, *words, "-i", "missing", stderr=subprocess.PIPE)
        return done.communicate()

    command, short, *rest = line.replace("=", " ").split()
    assert outcome([command, short, *rest]) == outcome([command, whole, *rest])
