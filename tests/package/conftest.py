import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Package:
    file: Path
    root: Path

    @property
    def usr(self):
        return self.root / "usr"


@pytest.fixture(scope="session")
def package(programs, tmp_path_factory):
    """The Debian package, installed by dpkg into a root of its own."""
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("making the package needs dpkg-dev")
    work = tmp_path_factory.mktemp("package")
    subprocess.run(["cpack", "-B", work], cwd=programs.collect.parents[1], check=True)
    [file] = work.glob("*.deb")
    database = work / "root/var/lib/dpkg"
    for name in ("info", "updates"):
        (database / name).mkdir(parents=True)
    # With this machine's list of packages, dpkg checks that Depends can be met.
    shutil.copy("/var/lib/dpkg/status", database)
    shutil.copy("/var/lib/dpkg/info/format", database / "info")
    done = subprocess.run(["dpkg", f"--root={work}/root", "--log=/dev/null", "--force-not-root",
                           "--path-include=*", "--install", file], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return Package(file, work / "root")


@pytest.fixture(scope="session")
def commands(package):
    """The help of each command and action, by its words, such as ("sched", "latency")."""
    def help_of(*words):
        return subprocess.check_output([package.usr / "bin/collect", *words, "--help"], text=True)

    def listed_in(text):
        return re.findall(r"^  ([a-z][\w-]*)", text, re.M)

    found = [(name,) for name in listed_in(help_of())] + [("trace", "record")]
    found += [("sched", action) for action in listed_in(help_of("sched"))]
    assert {("evlist",), ("buildid-list",), ("sched", "timehist")} <= set(found)
    return {words: help_of(*words) for words in found}
