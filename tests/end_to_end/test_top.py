"""top, on a terminal that tmux plays and without one."""

import os
import re
import select
import shutil
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest

import reports
from harness import CPUS, ENDLESS, EVENT, Control, children, state, threads, wait_for

HOT = "stress_hot_function"


class Terminal:
    """A shell in a tmux server of its own."""

    def __init__(self, lab):
        self.lab = lab
        self.socket = lab.dir / "tmux"
        lab.spawn("tmux", "-D", "-u", "-f", os.devnull, "-S", self.socket)
        wait_for(self.socket.exists, "tmux")
        self.tmux("new-session", "-d", "-x", 100, "-y", 24, "env PS1='$ ' sh -i")
        self.shell = int(self.ask("pane_pid"))
        self.shows(r"^\$")
        self.modes = self.read_modes()

    def tmux(self, *words):
        return self.lab.run("tmux", "-u", "-S", self.socket, *words)[0]

    def ask(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def read_modes(self):
        with open(os.open(self.ask("pane_tty"), os.O_RDONLY | os.O_NOCTTY)) as device:
            return termios.tcgetattr(device)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def text(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, pattern):
        try:
            return wait_for(lambda: re.search(pattern, self.text(), re.M), pattern)
        except AssertionError as error:
            raise AssertionError(self.text()) from error

    def rows(self):
        return re.findall(r"^ *[\d.]+% +(?:[\d.]+% +)?([\d,]+)  (\S+) +(.*)$", self.text(), re.M)

    def top(self, words):
        """Returns the id of the process."""
        self.press(f"{self.lab.collect} top --refresh 50ms {words}", "Enter")
        self.shows("q quit")
        return children(self.shell)["collect"]

    def check_restored(self, status):
        wait_for(lambda: self.ask("pane_current_command") == "sh", "the shell")
        assert (self.ask("alternate_on"), self.ask("cursor_flag")) == ("0", "1")
        assert self.read_modes() == self.modes
        self.press("echo status=$?", "Enter")
        assert int(self.shows(r"status=(\d+)")[1]) == status, self.text()


@pytest.fixture
def terminal(lab):
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    made = Terminal(lab)
    yield made
    made.tmux("kill-server")


def spinner(lab):
    return lab.spawn(lab.stress, "spin", "--ms", 10**8)


def test_keys_and_resizing(lab, terminal):
    target = lab.spawn(lab.stress, "syscalls", "-n", ENDLESS)
    terminal.top(f"-e cpu-clock,{EVENT}/period=1000/ -g -p {target.pid}")
    terminal.shows(r"^cpu-clock: [1-9][\d,]* samples.*\n CPU \d+ +[\d,]+/s, \d+ lost")
    terminal.shows(r"Self +Total +Samples +File +Function\n(.*%.*\n){8}")
    terminal.shows("libc.so")

    terminal.press("p")
    terminal.shows("PAUSED")
    frozen = terminal.text().splitlines()[0]
    terminal.press("s", "s")
    terminal.shows("sort: samples")
    counts = [int(row[0].replace(",", "")) for row in terminal.rows()]
    assert counts == sorted(counts, reverse=True)
    terminal.press("s")
    terminal.shows("sort: sym")
    rows = terminal.rows()
    assert [row[2] for row in rows] == sorted(row[2] for row in rows)

    terminal.tmux("resize-window", "-x", 70, "-y", 8)
    wait_for(lambda: "PAUSED" in terminal.text().splitlines()[7], "a smaller view")
    terminal.press("Down")
    wait_for(lambda: terminal.rows()[0][:2] == rows[1][:2] and rows[1][2].startswith(
        terminal.rows()[0][2]), "a scroll")
    terminal.tmux("resize-window", "-x", 3, "-y", 1)
    terminal.tmux("resize-window", "-x", 120, "-y", 40)
    wait_for(lambda: "PAUSED" in terminal.text().splitlines()[39], "a larger view")

    terminal.press("/", "LIBC.SOq", "BSpace", "Enter")
    terminal.shows("filter: LIBC.SO ")
    assert {row[1] for row in terminal.rows()} == {"libc.so.6"}
    terminal.press("Escape")
    terminal.shows("/ filter  e")
    assert len(terminal.rows()) >= len(rows) and terminal.text().splitlines()[0] == frozen

    terminal.press("p")
    wait_for(lambda: terminal.text().splitlines()[0] != frozen, "new numbers")
    terminal.press("e")
    terminal.shows(rf"^{EVENT}(.*\n)+.*100\.00% +100\.00% .*syscall(.*\n)+.*event 2/2")
    terminal.press("q")
    terminal.check_restored(0)
    assert target.poll() is None


def switches(pid):
    status = "".join(Path(f"/proc/{tid}/status").read_text() for tid in threads(pid))
    return sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", status)))


def test_the_last_view_stays_when_the_target_exits_and_costs_nothing(lab, terminal):
    target = spinner(lab)
    pid = terminal.top(f"-e cpu-clock -p {target.pid}")
    terminal.shows(HOT)
    target.kill()
    terminal.shows("Every target has exited")
    assert terminal.rows()[0][2] == HOT
    wait_for(lambda: "collect/writer" not in threads(pid).values(), "the engine's end")

    def sleeps_through_many_refreshes():
        before = switches(pid)
        time.sleep(0.3)
        return switches(pid) == before and all(state(tid) == "S" for tid in threads(pid))
    # ThreadSanitizer has a thread of its own, which never rests.
    if b"__tsan_init" not in lab.collect.read_bytes():
        wait_for(sleeps_through_many_refreshes, "rest", seconds=10)
    terminal.tmux("resize-window", "-x", 80, "-y", 12)
    wait_for(lambda: "q quit" in terminal.text().splitlines()[11], "a smaller view")
    terminal.press("C-c")
    terminal.check_restored(0)


def test_a_commands_text_waits_and_its_status_is_passed_on(lab, terminal):
    terminal.top(f"-e cpu-clock -- sh -c 'echo fi\"\"rst; cat; {lab.stress} spin --ms 50; "
                 "echo la\"\"st >&2; exit 7'")
    terminal.shows("^last\nThe command has exited")
    assert "first" not in terminal.text().split() and HOT in terminal.text()
    terminal.press("q")
    terminal.check_restored(7)
    terminal.shows("^first\nlast$")


@pytest.mark.parametrize("ending, status", [
    ("q", 0), ("C-c", 130), (signal.SIGTERM, 143),
    pytest.param(signal.SIGSEGV, 139, marks=pytest.mark.plain_build)])
def test_the_terminal_is_restored_however_it_ends(lab, terminal, ending, status):
    terminal.press("ulimit -c 0", "Enter")
    pid = terminal.top("-e cpu-clock -- sleep 600")
    command = wait_for(lambda: children(pid).get("sleep"), "the command")
    if isinstance(ending, str):
        terminal.press(ending)
    else:
        os.kill(pid, ending)
    terminal.check_restored(status)
    if ending == signal.SIGSEGV:
        os.kill(command, signal.SIGKILL)
    else:
        assert state(command) is None


def test_suspending_and_mistakes(lab, terminal):
    terminal.press(f"{lab.collect} top -- ./absent", "Enter")
    terminal.shows("cannot run './absent'")
    terminal.check_restored(127)
    terminal.press("clear", "Enter")
    terminal.top(f"-e cpu-clock -p {spinner(lab).pid}")
    terminal.press("C-z")
    terminal.check_restored(128 + signal.SIGSTOP)
    terminal.press("clear; fg", "Enter")
    terminal.shows(HOT)
    terminal.press("q")
    terminal.check_restored(0)


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_plain_snapshots_count_every_sample_and_end_with_the_target(lab, user):
    if user == "nobody":
        lab.drop_root()
    event = ["-e", "page-faults:u", "-c", 1, "-m", 128]
    out, _ = lab.run(lab.collect, "top", *event, "-E", 2, "taskset", "-c", CPUS[-1], lab.stress,
                     "faults", "-n", 3000)
    last = out.split("\n\n")[-2]
    assert re.search(rf"CPU {CPUS[-1]} +[\d,]+/s, 0 lost", last) and last.count("%") == 2
    assert re.search(r"Function\n +[\d.]+% +3,000  collect-stress +stress_touch_page\n", last)


def test_loss_is_shown_by_cpu(lab):
    target = lab.gated("syscalls", "-n", 50_000)
    control = Control(lab)
    top = lab.spawn(lab.collect, "top", control.flag, "-e", EVENT, "-m", 8, "-p", target.pid)
    control.send("ping")
    top.freeze()
    target.tell()
    target.wait()
    top.send_signal(signal.SIGCONT)
    last = top.stdout.read().decode().split("\n\n")[-2].replace(",", "")
    kept, lost = map(int, re.search(r"(\d+) samples.* (\d+) lost", last).groups())
    assert kept + lost == 50_000 and lost > 0
    assert sum(map(int, re.findall(r"CPU \d+ +\d+/s (\d+) lost", last))) == lost


def test_plain_snapshots_end_when_nobody_reads(lab):
    words = [lab.collect, "top", "--refresh", "1ms", "-e", "cpu-clock", "-p", spinner(lab).pid]
    closed = lab.spawn(*words)
    next(line for line in closed.stdout if HOT.encode() in line)
    closed.stdout.close()
    assert closed.wait(timeout=60) == 0

    stalled = lab.spawn(*words, pipesize=4096, stderr=subprocess.DEVNULL)
    wait_for(lambda: select.select([stalled.stdout], [], [], 0)[0], "a full pipe")
    stalled.terminate()
    assert stalled.wait(timeout=60) == 0


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    return reports.build(tmp_path_factory.mktemp("phases"), "phases",
                         reports.PHASES.replace("usleep(400000);", ""))


def snapshots(out):
    """The rows of each, as lists of cells."""
    return [[line.split() for line in each.splitlines() if "%" in line]
            for each in out.split("\n\n")[:-1]]


@pytest.mark.parametrize("words, rows", [
    ("-ns comm", ["88.89% 4,000 first", "11.11% 500 second"]),
    ("--sort comm,dso,period -f 500", ["88.89% 4,000 4,000 first phases"]),
    ("-s overhead,dso -K --show-total-period", ["100.00% 4,500 4,500 phases"]),
    ("-s symbol --comms second", ["11.11% 500 calls"]),
    ("-s symbol --comms second --percentage relative", ["100.00% 500 calls"]),
    ("-g --children -s symbol --symbols late,early",
     ["0.00% 66.67% 0 late", "0.00% 22.22% 0 early"]),
    ("-g --children -s symbol --no-inline --dsos phases --percent-limit 80",
     ["100.00% 100.00% 4,500 calls", "0.00% 88.89% 0 main"]),
    ("-g --no-children --group --stdio", ["100.00% 4,500 phases calls"]),
    ("-U", []),
    ("--dsos libc.so.6", []),
])
def test_perfs_options_choose_the_rows(lab, phases, words, rows):
    # With one snapshot, no weight fades.
    out, _ = lab.run(lab.collect, "top", "-e", EVENT, "-d", 3600, *words.split(), phases, "first")
    assert snapshots(out) == [[row.split() for row in rows]]


def test_zero_counts_each_sample_in_one_snapshot(lab):
    out, _ = lab.run(lab.collect, "top", "-e", EVENT, "-z", "-d0.02", "-s", "comm", "sh", "-c",
                     f"{lab.stress} syscalls -n 300; sleep 0.5; {lab.stress} syscalls -n 400")
    counts = [int(row[1]) for rows in snapshots(out) for row in rows if row[2] == "collect-stress"]
    assert sum(counts) == 700


def test_d_without_a_number_and_delay_keep_their_meanings(lab):
    out, notes = lab.run(lab.collect, "top", "-e", "page-faults", "--delay", 0, "-d", "true")
    assert "page-faults" in out and "-d sets the time between updates" in notes


def test_bad_options(lab):
    assert "list keys among comm" in lab.run(lab.collect, "top", "-s", "srcline", status=2)[1]
    assert "needs a terminal" in lab.run(lab.collect, "top", "--tui", status=2)[1]
    assert "collect annotate" in lab.run(lab.collect, "top", "--sym-annotate", "f", status=2)[1]
    assert "choose from self" in lab.run(lab.collect, "top", "-s", "size", status=2)[1]
    assert "add -g" in lab.run(lab.collect, "top", "-s", " Total,", status=2)[1]
