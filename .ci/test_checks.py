"""The project's own checks find what is planted for them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
CLEAN = "namespace {\nint helper() { return 1; }\n}\nint NAME() { return helper(); }\n"


def run(root: Path, files: dict[str, str], *command: str) -> str:
    for path in (HERE.parent / ".clang-tidy", *HERE.parent.glob("src/**/CMakeLists.txt")):
        files = {str(path.relative_to(HERE.parent)): path.read_text(), **files}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    sources = [name for name in files if name.endswith(".cpp") or command[0] == "layers.py"]
    (root / "compile_commands.json").write_text(json.dumps([
        {"file": str(root / name), "command": f"c++ -Wall -Werror -std=c++20 -o x.o -c {name}"}
        for name in sources]))
    done = subprocess.run([sys.executable, HERE / command[0], *command[1:], *sources], cwd=root,
                          capture_output=True, text=True)
    assert done.stderr == ""
    return done.stdout.replace(f"{root}/", "") if done.returncode != 0 else ""


@pytest.mark.parametrize("planted, place, check", [
    ("\nint BadName();\n", "b.cpp:2", "readability-identifier-naming"),
    ("int* none() { return 0; }\n", "b.cpp:1", "modernize-use-nullptr"),
    ("int one(int unused) { return 1; }\n", "b.cpp:1", "misc-unused-parameters"),
    ('#include "names.h"\nusing names::Thing;\n', "b.cpp:2", "misc-unused-using-decls"),
    ("namespace other {\nstruct Thing;\n}\n" '#include "names.h"\n', "b.cpp:2", "forward-decl"),
    ('#include "bad.h"\n', "bad.h:1", "readability-identifier-naming"),
    ("const int kUnused = 1;\n", "b.cpp:1", "clang-diagnostic-unused-const-variable"),
    ("int broken() { return missing; }\n", "b.cpp:1", "clang-diagnostic-error"),
])
def test_tidy_finds_it_in_the_middle_of_a_batch(
        tmp_path: Path, planted: str, place: str, check: str) -> None:
    report = run(tmp_path, {
        "src/names.h": "#pragma once\nnamespace names {\nstruct Thing {};\n}\n",
        "src/bad.h": "int BadName();\n",
        "src/a.cpp": CLEAN.replace("NAME", "first"),
        "src/b.cpp": planted,
        "src/c.cpp": '#include "names.h"\nusing names::Thing;\nThing last() { return {}; }\n',
    }, "tidy.py", ".")
    errors = [line for line in report.splitlines() if ": error: " in line]
    assert errors and all(line.startswith(f"src/{place}:") and check in line for line in errors)


def test_tidy_takes_no_clash_of_private_names_for_a_finding(tmp_path: Path) -> None:
    files = {f"src/{name}.cpp": CLEAN.replace("NAME", name) for name in ("one", "two", "three")}
    assert run(tmp_path, files, "tidy.py", ".") == ""


@pytest.mark.parametrize("name, include, finding", [
    ("src/capture/a.cpp", '"os/fd.h"', ""),
    ("src/os/a.cpp", '"capture/ring.h"', "is from capture, which src/os/CMakeLists.txt"),
    ("src/os/a.h", "<record/run.h>", "is from record"),
    ("src/export/text/a.cpp", '"capture/sink.h"', "is from capture"),
    ("src/sinks/a.cpp", '"analysis/profile/profile.h"', "is from analysis/profile"),
    ("src/os/a.cpp", '"../capture/ring.h"', "is a relative path"),
    ("src/extra/a.cpp", "<vector>", "has no CMakeLists.txt"),
    ("include/collect/a.h", "<collect/ids.h>", ""),
    ("include/collect/a.h", "<fmt/core.h>", "not fit for a public header"),
    ("include/collect/a.h", "<zstd.h>", "not fit for a public header"),
    ("include/collect/a.h", '"os/fd.h"', "not fit for a public header"),
])
def test_layers(tmp_path: Path, name: str, include: str, finding: str) -> None:
    report = run(tmp_path, {name: f"#include {include}\n"}, "layers.py")
    assert finding in report and bool(report) == bool(finding)


@pytest.mark.parametrize("folder, half, used", [
    ("symbols", "reading", "capture"),
    ("record", "recording", "symbols"),
    ("decode", "common", "symbols"),
    ("sinks", "recording", "api"),
])
def test_no_list_may_join_the_halves(tmp_path: Path, folder: str, half: str, used: str) -> None:
    files = {f"src/{folder}/CMakeLists.txt": f"collect_folder(HALF {half}\n  USES os {used})\n"}
    assert f"a {half} folder may not use {used}" in run(tmp_path, files, "layers.py")
