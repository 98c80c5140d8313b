"""How fast source lines are found in a large C++ program, and whether they are perf's."""

import collections
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import COLLECT, DATA, Settings, finish, output, start
from reading import TIME, read
from results import at_least, at_most, repeat

# GoogleTest with its own tests, whose sources come with libgtest-dev.
SOURCES = Path("/usr/src/googletest")
FILES = ("googletest/src/gtest-all.cc", "googletest/test/gtest_unittest.cc",
         "googlemock/src/gmock-all.cc", "googlemock/src/gmock_main.cc",
         "googlemock/test/gmock-matchers-containers_test.cc")
BUILT = Path(__file__).resolve().parents[1] / "build/large-program"
PROGRAM = "large"
# These tests fork, or fail when they are repeated.
LEFT_OUT = "*Death*:Int32FromEnvOrDieTest.*:Pred1Test.*"


def build() -> None:
    """It takes minutes, so the program is kept for the next time."""
    def compile_one(name: str) -> Path:
        made = BUILT / f"{Path(name).stem}.o"
        includes = [f"-I{SOURCES / part / folder}" for part in ("googletest", "googlemock")
                    for folder in ("", "include")]
        # perf asks addr2line, which in binutils 2.40 names some wrong files in DWARF 5.
        subprocess.run(["g++", "-O1", "-gdwarf-4", *includes, "-c", SOURCES / name, "-o", made],
                       check=True)
        return made

    if not (BUILT / PROGRAM).exists():
        BUILT.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(compile_one, FILES))
        subprocess.run(["g++", *objects, "-o", BUILT / PROGRAM], check=True)


def samples_by_line(words: list[str]) -> collections.Counter[str]:
    table = subprocess.run([*words, "-s", "dso,srcline", "--stdio", "-i", str(DATA)], check=True,
                           capture_output=True, text=True).stdout
    counts: collections.Counter[str] = collections.Counter()
    row = rf"% +([\d,]+) +{PROGRAM} +(?:\S*/)?(\S+:[1-9]\d*) *$"
    for count, line in re.findall(row, table, re.M):
        counts[line] += int(count.replace(",", ""))
    return counts


def srcline(settings: Settings) -> None:
    build()
    shutil.copy(BUILT / PROGRAM, PROGRAM)
    finish(start([*COLLECT, "-N", *output(), "-e", "cpu-clock:u", "--", f"./{PROGRAM}",
                  f"--gtest_filter=-{LEFT_OUT}", "--gtest_repeat=30"], stdout=subprocess.DEVNULL))
    ours = samples_by_line(["./collect", "report"])
    theirs = samples_by_line(["perf", "report", "-n"])
    table = repeat(f"{ours.total():,} samples on {len(ours):,} lines", settings.runs,
                   {f"{Path(tool).name} report": [tool, "report", "--stdio", "-s", "srcline"]
                    for tool in ("./collect", "perf")}, read)
    at_least("Times as fast as perf",
             table.best_of_perf(TIME) / table.median("collect report", TIME), 10)
    at_most("Samples whose line differs from perf's",
            max((ours - theirs).total(), (theirs - ours).total()), 0)
