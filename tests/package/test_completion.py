"""The installed completion, in a real bash on a terminal."""

import os
import pty
import re

import pytest

# TAB inserts all that it finds, and ^T then prints the line.
SETTINGS = r"""
. /usr/share/bash-completion/bash_completion
bind 'TAB: insert-completions'
bind -x '"\C-t": echo "$READLINE_LINE" >&3; READLINE_LINE='
echo ready >&3
"""


@pytest.fixture
def complete(lab, package):
    (lab.dir / "some.data").touch()
    (lab.dir / "binaries").mkdir()
    (lab.dir / ".bashrc").write_text(SETTINGS)
    keyboard, terminal = pty.openpty()
    shell = lab.spawn("sh", "-c", "exec bash --rcfile .bashrc -i 3>&1 >&0 2>&0", stdin=terminal,
                      env={"PATH": f"{package.usr}/bin:/usr/bin:/bin", "HOME": lab.dir,
                           "XDG_DATA_DIRS": package.usr / "share", "TERM": "dumb"})
    shell.expect("ready")

    def press_tab(typed):
        os.write(keyboard, typed.encode() + b"\t\x14")
        return shell.stdout.readline().decode().split()

    yield press_tab
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize("before, word, offers", [
    ("", "rec", "record"),
    ("", "--v", "--version"),
    ("help", "sc", "sched script"),
    ("why", "--slo", "--slowest"),
    ("sched", "lat", "latency"),
    ("sched timehist", "--wak", "--wakeups"),
    ("record", "--switch-o", "--switch-output --switch-output-event"),
    ("record -z -F 99", "--over", "--overwrite"),
    ("script some.data", "--show-l", "--show-lost-events"),
    ("buildid-list -i", "so", "some.data"),
    ("trace record", "collect-str", "collect-stress"),
    ("sched record -o x", "--over", "--overwrite"),
    ("record -e", "cpu-cl", "cpu-clock"),
    ("record -ae", "fault", "faults"),
    ("record -e", "cs,task-c", "cs,task-clock"),
    ("record", "--event=task-c", "--event=task-clock"),
    ("trace -e", "syscalls:sys_enter_getpp", "syscalls:sys_enter_getppid"),
    ("list", "sched:sched_swit", "sched:sched_switch"),
    ("record -u", "nobod", "nobody"),
    ("record -o", "so", "some.data"),
    ("info", "so", "some.data"),
    ("report --symfs", "bi", "binaries"),
    ("record -F", "so", "so"),
    ("record -g", "collect-str", "collect-stress"),
    ("record -e sched:sched_switch --freq=9 --", "collect-str", "collect-stress"),
    ("record -e sched:sched_switch collect", "doc", "doctor"),
])
def test_completion(complete, before, word, offers):
    assert complete(f"collect {before} {word}") == ["collect", *before.split(), *offers.split()]


def test_each_command_and_all_its_long_options_are_offered(complete, commands):
    for words, usage in commands.items():
        assert words[-1] in complete(f"collect {' '.join(words)[:-1]}")[len(words):]
        terms = " ".join(re.findall(r"^  (-[^ \[]*)", usage, re.M))
        options = set(re.findall(r"--[\w-]+", terms))
        if options:
            offers = complete(f"collect {' '.join(words)} --")[1 + len(words):]
            assert set(offers) == options, words
