"""Runs a shell scenario as root in a QEMU guest, on one of Debian's kernels.

A test gets the files that the scenario leaves in its working directory, and reads them on the host.
Kernels are downloaded once, into $COLLECT_GUEST_KERNELS or else the build directory.
"""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import pytest

HERE = Path(__file__).parent
# Each name is a kernel release, or the start of one; the newest package that matches is used.
NEWEST_6_1 = "6.1"
# Corrupts the KSYMBOL and MMAP2 records of every listener but the first.
BUGGY_6_1 = "6.1.0-47"
# Gives two events on one software counter the same sample.
NEWEST_6_12 = "6.12"


def version_of(release):
    return [int(number) for number in re.match(r"[\d.-]+", release)[0].replace("-", ".").split(".")
            if number]


def choose_release(wanted, releases):
    """The newest release that starts as `wanted` does, or else the nearest of the same series."""
    prefix = version_of(wanted)
    series = sorted((each for each in releases if version_of(each)[:2] == prefix[:2]),
                    key=version_of)
    if not series:
        pytest.skip(f"the guest needs Debian's package of an x86-64 Linux {wanted}")
    matching = [each for each in series if version_of(each)[:len(prefix)] == prefix]
    if matching:
        return matching[-1]
    # An older release is the more likely to have the bugs that the wanted one was chosen for.
    older = [each for each in series if version_of(each) < prefix]
    nearest = older[-1] if older else series[0]
    warnings.warn(f"Debian has withdrawn Linux {wanted}, so the guest runs {nearest}")
    return nearest


def kernel_image(programs, wanted):
    listed = subprocess.run(["apt-cache", "pkgnames", "linux-image-6"], capture_output=True,
                            text=True).stdout
    release = choose_release(wanted, re.findall(r"^linux-image-(.*)-cloud-amd64-unsigned$", listed,
                                                re.M))
    cache = Path(os.environ.get("COLLECT_GUEST_KERNELS") or programs.workloads.parent / "kernels")
    cache.mkdir(parents=True, exist_ok=True)
    image = cache / f"vmlinuz-{release}"
    with open(cache / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not image.exists():
            with tempfile.TemporaryDirectory(dir=cache) as work:
                subprocess.run([HERE / "download-kernel", release], cwd=work, check=True)
                Path(work, "vmlinuz").rename(image)
    return image


def boot(programs, out, scenario, kernel=NEWEST_6_1, cpus=2, arguments="", tools=(), files=None):
    """Runs tests/guest/`scenario`, and returns `out`, which then holds the scenario's files.

    The guest has busybox, collect, collect-stress, the functions of common.sh, and in /bin the
    host programs that `tools` names. `arguments` go on the kernel's command line. What is in
    the folder `files` goes into the guest's root.
    """
    if not shutil.which("qemu-system-x86_64") or not shutil.which("apt-cache"):
        pytest.skip("the guest needs QEMU, and Debian's package of an x86-64 kernel")
    binaries = [programs.collect, programs.stress, *(shutil.which(tool) for tool in tools)]
    done = subprocess.run([HERE / "boot", kernel_image(programs, kernel), HERE / scenario, out,
                           str(cpus), arguments, *binaries],
                          env={**os.environ, "GUEST_FILES": str(files or "")})
    console = out / "console.txt"
    assert done.returncode == 0, console.read_text(errors="replace") if console.exists() else ""
    return out
