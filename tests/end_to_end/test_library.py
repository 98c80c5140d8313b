"""The examples, built as a project of their own in each way that the library is offered."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]
EXAMPLES = SOURCE / "docs" / "examples"
# The examples as the first release shipped them. They stand for programs that users have written.
FROZEN_EXAMPLES = SOURCE / "tests" / "first_release" / "examples"
FROZEN_SHA256 = "023a4524045dbd754ea4f85493d0b39598c23d3b0349e5d6ad760c3027fc94b8"

pytestmark = pytest.mark.plain_build


def run(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(folder, *flags, source=EXAMPLES, target="all"):
    run("cmake", "-GNinja", "-S", source, "-B", folder, *flags)
    run("cmake", "--build", folder, "--target", target, "-j", str(os.cpu_count()))


def check_samples(lab, program):
    rows = [line.split() for line in lab.run(program)[0].splitlines()]
    assert [name for _, name in rows] == 100 * ["syscalls:sys_enter_getppid"]
    times = [int(time) for time, _ in rows]
    assert times == sorted(times)


@pytest.fixture(scope="module")
def installed(programs, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", programs.collect.parents[1], "--prefix", prefix)
    return prefix


def test_the_first_releases_examples_are_never_edited():
    text = b"".join(path.read_bytes() for path in sorted(FROZEN_EXAMPLES.iterdir()))
    assert hashlib.sha256(text).hexdigest() == FROZEN_SHA256, "mend the library instead"


@pytest.mark.parametrize("source", [EXAMPLES, FROZEN_EXAMPLES], ids=["current", "first_release"])
def test_find_package(lab, installed, source):
    build(lab.dir, f"-DCMAKE_PREFIX_PATH={installed}", source=source)
    assert len((source / "samples.cpp").read_text().splitlines()) < 30
    check_samples(lab, "./samples")
    assert lab.run("./event_loop") == ("5 recorded\n", "")
    assert lab.run("./read_file") == ("5 event_loop\n", "")
    assert lab.run("./count") == ("1 in 1 window\n", "")
    assert lab.run("./signals") == ("3 signals\n", "")


def test_pkg_config(lab, installed):
    folder = next(installed.rglob("collect.pc")).parent
    flags = run("pkg-config", "--cflags", "--libs", "collect",
                env={**os.environ, "PKG_CONFIG_PATH": str(folder)})
    run("c++", "-std=c++20", EXAMPLES / "samples.cpp", *flags.split(), "-o", lab.dir / "samples")
    check_samples(lab, "./samples")


def test_fetch_content(lab):
    origin = lab.dir / "origin"
    shutil.copytree(SOURCE, origin, ignore=shutil.ignore_patterns(".git", "build"))
    git = ("git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (("init",), ("add", "."), ("commit", "-m", "The tree under test")):
        run(*git, *step)
    build(lab.dir / "build", f"-DCOLLECT_GIT_URL=file://{origin}", "-DCMAKE_UNITY_BUILD=ON",
          "-DCMAKE_UNITY_BUILD_BATCH_SIZE=40", target="samples")
    check_samples(lab, "build/samples")
