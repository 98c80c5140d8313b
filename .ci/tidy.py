"""Runs clang-tidy over many files at once, since most of its time goes into system headers.

    tidy.py BUILD_DIR FILE...      from the top of the checkout

Neighbouring files are pasted into one, which gets the include paths and macros of them all. They
are not #included, because some checks and warnings look only at the main file.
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
ENTRY_POINT = re.compile(r'^(extern "C" )?int (main|LLVMFuzzerTestOneInput)\(', re.M)


@dataclass(frozen=True)
class Batch:
    flags: tuple[str, ...]
    files: tuple[Path, ...]
    checks: str = ""


def read_flags(build: Path) -> dict[Path, list[str]]:
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags[Path(entry["file"]).resolve()] = words[1:words.index("-o")]
    return flags


def plan(build: Path, files: list[Path]) -> list[Batch]:
    known = read_flags(build)

    def batch_of(paths: list[Path], checks: str = "") -> Batch:
        # A file of no target, such as an example that is built elsewhere, borrows from the nearest.
        nearest = (max(known, key=lambda other: len(os.path.commonpath([path, other])))
                   for path in paths)
        flags = dict.fromkeys(flag for path in nearest for flag in known[path])
        return Batch(tuple(flags), tuple(paths), checks)

    # A copy of a file needs no second check.
    texts = {path: text for text, path in {path.read_text(): path for path in files}.items()}
    # Two programs would clash, and so would a file and the one that replaces it in another build.
    # They are dealt out in reverse, which takes each far from its neighbours.
    apart = [path for path in sorted(texts, reverse=True)
             if path not in known or ENTRY_POINT.search(texts[path])]
    rest = sorted(texts.keys() - apart)
    count = -(-len(rest) // BATCH_FILES)
    parts = [rest[i * len(rest) // count:(i + 1) * len(rest) // count] + apart[i:i + 1]
             for i in range(count)] + [[path] for path in apart[count:]]
    return [*map(batch_of, parts),
            *(batch_of([path], ALONE_CHECKS) for path in texts if ALONE_IF.search(texts[path]))]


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
