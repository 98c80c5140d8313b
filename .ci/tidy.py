"""Runs clang-tidy over many files at once, since most of its time goes into system headers.

    tidy.py BUILD_DIR FILE...      from the top of the checkout

Files with the same compiler flags are pasted into one. They are not #included, because some checks
and warnings look only at the main file.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

BATCH_FILES = 24
# In a batch, one file's use of a name would excuse another's declaration. So files that have such
# declarations get these checks once more, alone.
ALONE_CHECKS = "-*,misc-unused-using-decls,bugprone-forward-declaration-namespace"
ALONE_IF = re.compile(r"^\s*using [\w:]+;|^(class|struct) \w+;", re.M)


@dataclass(frozen=True)
class Batch:
    flags: tuple[str, ...]
    files: tuple[Path, ...]
    checks: str = ""


def read_flags(build: Path) -> dict[Path, tuple[str, ...]]:
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"]).resolve()] = tuple(words[1:words.index("-o")])
    return flags


def plan(build: Path, files: list[Path]) -> list[Batch]:
    known = read_flags(build)
    groups: dict[tuple[str, ...], list[Path]] = {}
    for path in sorted(files):
        # A file of no target, such as an example that is built elsewhere, borrows from the nearest.
        nearest = max(known, key=lambda other: len(os.path.commonpath([path, other])))
        groups.setdefault(known[nearest], []).append(path)
    batches = []
    for flags, group in groups.items():
        count = -(-len(group) // BATCH_FILES)
        for i in range(count):
            part = group[i * len(group) // count:(i + 1) * len(group) // count]
            batches.append(Batch(flags, tuple(part)))
        batches += [Batch(flags, (path,), ALONE_CHECKS) for path in group
                    if ALONE_IF.search(path.read_text())]
    return sorted(batches, key=lambda batch: -len(batch.files))


def run(batch: Batch) -> str:
    """What clang-tidy says if it fails, with the places of the real files."""
    lines = [(path, number, line) for path in batch.files
             for number, line in enumerate(path.read_text().split("\n"), 1)]
    beside = [f"-iquote{folder}" for folder in sorted({path.parent for path in batch.files})]
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as pasted:
        pasted.write("\n".join(line for _, _, line in lines))
        pasted.flush()
        done = subprocess.run(
            ["clang-tidy", "--quiet", "--config-file=.clang-tidy", f"--checks={batch.checks}",
             pasted.name, "--", *batch.flags, *beside, "-Wno-unknown-warning-option",
             "-fno-caret-diagnostics", "-ferror-limit=0"],
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode == 0:
        return ""
    return re.sub(re.escape(pasted.name) + r":(\d+)",
                  lambda found: "{}:{}".format(*lines[int(found[1]) - 1]),
                  done.stdout or f"clang-tidy ended with status {done.returncode}\n")


def check(batch: Batch) -> str:
    """Files whose private names clash cannot share a batch, so it is split until they do not."""
    report = run(batch)
    if "[clang-diagnostic-" not in report or len(batch.files) == 1:
        return report
    places = re.findall(r"^(\S+)\.(?:cpp|h):\d+:\d+: error: .*\[clang-diagnostic-", report, re.M)
    blamed = [path for path in batch.files if str(path.with_suffix("")) in places]
    if len(blamed) in (0, len(batch.files)):
        blamed = list(batch.files[len(batch.files) // 2:])
    print("Checking apart, which is slower:", *(path.name for path in blamed), flush=True)
    rest = [path for path in batch.files if path not in blamed]
    return "".join(check(replace(batch, files=tuple(part))) for part in (rest, blamed))


def main(build: str, *names: str) -> int:
    batches = plan(Path(build), [Path(name).resolve() for name in names])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        report = "".join(pool.map(check, batches))
    print(report, end="")
    return 1 if report else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
