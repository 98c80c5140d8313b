"""Reads profiles with Go's pprof."""

import collections
import re
import shutil
import subprocess

import pytest


def run(profile, *words):
    if not shutil.which("go"):
        pytest.skip("go is not installed; run tools/scripts/setup test")
    done = subprocess.run(["go", "tool", "pprof", *map(str, words), profile], capture_output=True,
                          text=True, stdin=subprocess.DEVNULL)
    warnings = re.sub(r"tagfocus:Interpreted .*\n", "", done.stderr)
    assert done.returncode == 0 and warnings == "", done.stderr
    return done.stdout


def top(profile, *words):
    """Each row's name, with its flat and cumulative values."""
    text = run(profile, "-top", "-nodefraction=0", "-unit=ns", *words)
    rows = re.findall(r"(?m)^ *(-?\d+)(?:ns)? +\S+% +\S+% +(-?\d+)(?:ns)? +\S+% +(.*)$", text)
    return {re.sub(r" \((partial-)?inline\)$", "", name): (int(flat), int(total))
            for flat, total, name in rows}


def labels(profile, *words):
    """For each key, the sum of each of its values."""
    found = collections.defaultdict(dict)
    for line in run(profile, "-tags", "-unit=ns", *words).splitlines():
        if heading := re.fullmatch(r" *(\S+): Total .*", line):
            key = heading[1]
        elif row := re.fullmatch(r" *([\d.]+)\w* \( *[\d.]+%\): (.*)", line):
            found[key][row[2]] = round(float(row[1]))
    return found
