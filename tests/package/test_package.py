"""The Debian package, and the man pages and the units in it."""

import gzip
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

import viewers
from harness import EVENT, Control, wait_for

CHECKOUT = Path(__file__).resolve().parents[2]
UNIT = "lib/systemd/system/collect-flight-recorder.service"


def output(*words):
    return subprocess.check_output(words, text=True)


def run_without_the_checkout(lab, package, line):
    hidden = f"mount -t tmpfs none {lab.collect.parents[1]} && mount -t tmpfs none {CHECKOUT}"
    return lab.run("unshare", "-m", "sh", "-c", f"{hidden} && {line}", stdin=subprocess.DEVNULL,
                   env={"PATH": f"{package.usr}/bin:/usr/bin:/bin"})[0]


def test_it_records_without_the_checkout(lab, package):
    run_without_the_checkout(lab, package,
                             f"collect record -e {EVENT} collect-stress syscalls -n 5000 -t 4")
    assert viewers.distinct(lab.data) == 5000


def test_it_explains_and_exports_without_the_checkout(lab, package):
    answer = run_without_the_checkout(
        lab, package, "collect record --off-cpu --call-graph dwarf collect-stress lock-sleep "
        "--ms 200 && collect why --comm waiter && collect export -o profile.pb.gz")
    # The package's programs are stripped, so the names are the C library's.
    assert "for holder, which was in usleep" in answer
    assert b"usleep" in gzip.decompress((lab.dir / "profile.pb.gz").read_bytes())


def test_it_holds_the_library(package):
    for name in ("libcollect.a", "collector.h", "collect.pc", "collect-config.cmake"):
        assert list(package.root.rglob(name))


def test_it_depends_on_just_the_libraries_that_it_links(package):
    needed = {name for program in (package.usr / "bin").iterdir()
              if program.read_bytes().startswith(b"\x7fELF")
              for name in re.findall(r"NEEDED.*\[(.*)\]", output("readelf", "-d", program))}
    owners = {row.split(":")[0] for name in needed
              for row in output("dpkg", "--search", f"*/lib/*-linux-*/{name}").splitlines()}
    # libpfm4 is loaded only for a vendor's event, and so is not among them.
    depends = output("dpkg-deb", "--field", package.file, "Depends")
    assert {entry.split()[0] for entry in depends.split(",")} == owners | {"libpfm4"}


@pytest.mark.parametrize("word", ["--version", "-v", "version"])
def test_the_version_is_the_packages(package, word):
    version = output("dpkg-deb", "--field", package.file, "Version")
    assert output(package.usr / "bin/collect", word) == f"collect version {version}"


def test_man_pages_say_all_that_the_help_says(package):
    collect = package.usr / "bin/collect"
    helps = {name: [name] for name in ("collect", "collect-stress", "collect-to-pyroscope")}
    for name in re.findall(r"^  ([\w-]+)", output(collect, "--help"), re.M):
        helps[f"collect-{name}"] = [collect, name]
    pages = {path.name.split(".")[0]: path for path in (package.usr / "share/man/man1").iterdir()}
    assert pages.keys() == helps.keys()
    for name, words in helps.items():
        usage = output("env", f"PATH={collect.parent}:/usr/bin:/bin", *words, "--help")
        page = re.sub(".\b", "", output("mandoc", "-W", "warning", "-T", "ascii", pages[name]))
        flowing = re.sub(r"\s", "", page)
        wording = re.sub(r"^(Usage|Options|Subcommands):|:$|`", "", usage, flags=re.M)
        for line in wording.splitlines():
            assert re.sub(r"\s", "", line) in flowing, name


def test_a_commands_page_has_the_options_of_its_actions(package, commands):
    actions = {words: usage for words, usage in commands.items() if len(words) == 2}
    for (name, action), usage in actions.items():
        path = package.usr / f"share/man/man1/collect-{name}.1.gz"
        page = re.sub(r".\x08|\s", "", output("mandoc", "-T", "ascii", path))
        _, heading, part = page.partition(f"Optionsof{name}{action}")
        assert heading, (name, action)
        for line in re.findall(r"^  -.*", usage, re.M):
            assert re.sub(r"[\s`]", "", line) in part, (name, action)


@pytest.mark.parametrize("name", ["collect-flight-recorder.service", "collect-profiler.service"])
def test_systemd_accepts_the_unit(lab, package, name):
    # It looks for the programs, which are not installed where systemd would find them.
    unit = lab.dir / name
    unit.write_text(re.sub(r"(?m)^ExecStart\w*=", rf"\g<0>{package.usr}/bin/",
                           (package.usr / UNIT).with_name(name).read_text()))
    assert lab.run("systemd-analyze", "verify", "--man=no", unit) == ("", "")


def test_the_units_command_dumps_on_request_and_at_the_end(lab, package):
    line = re.search(r"^ExecStart=collect record (.*)", (package.usr / UNIT).read_text(), re.M)[1]
    lab.collect = package.usr / "bin/collect"
    workload = lab.gated("spin", "--ms", 1000)
    idle = lab.gated("syscalls")
    # -p overrides the unit's -a, so the rest of this machine stays out of it.
    control = Control(lab)
    recorder = lab.launch(*shlex.split(line), "-p", f"{workload.pid},{idle.pid}", control.flag)
    control.send("ping")
    workload.tell()
    workload.wait()
    assert not list(lab.dir.glob("perf.data*"))
    recorder.send_signal(signal.SIGUSR2)
    [dump] = wait_for(lambda: list(lab.dir.glob("perf.data.2*")), "a dump")
    recorder.terminate()
    assert recorder.finish()["files"] == [dump.name, "perf.data"]
    assert viewers.functions(dump)["stress_hot_function"] > 0
