"""The build-id cache, by which a recording keeps its names when its files have gone."""

import os
import re
import shutil
import signal
import struct
from pathlib import Path

import pytest

import viewers
from harness import EVENT, NOBODY, Control, children, wait_for
from subjects import (CALLERS, INLINED, LEAF, NO_ID, REBUILT, compiled, is_held, names, notes_of,
                      place, record, samples, stack, wait_until_held)

WHOLE = INLINED + CALLERS


def kept(lab):
    """Each entry's key and path, oldest first."""
    rows = lab.run(lab.collect, "cache", "--list")[0].splitlines()[:-1]
    return {words[4]: " ".join(words[5:]) for words in map(str.split, rows)}


def cached_elf(lab, binary):
    digits = viewers.build_id_of(binary)
    return lab.cache / ".build-id" / digits[:2] / digits[2:] / "elf"


def overwrite(binary, *flags):
    """As cp does it: the inode stays, so a hard link would change too."""
    binary.write_bytes(Path(compiled(*flags).name, "subject").read_bytes())


def with_limit(size):
    return {**os.environ, "COLLECT_CACHE_SIZE": size}


@pytest.mark.parametrize("flags", [[], [NO_ID]], ids=["build_id", "inode"])
def test_a_rebuild_in_place_changes_neither_recording(lab, flags):
    binary = place(lab, *flags)
    record(lab, "-o", "before.data", binary)
    before = samples(lab, "-F", "+srcline", path="before.data")
    overwrite(binary, *REBUILT, *flags)
    record(lab, binary)
    after = samples(lab, "-F", "+srcline")
    assert names(before[0])[:6] == names(after[0])[:6] == WHOLE
    assert before[0]["dso_offset"] != after[0]["dso_offset"] and "subject.cpp" in str(before)
    assert samples(lab, "-F", "+srcline", path="before.data") == before
    binary.rename(lab.dir / "moved")
    assert samples(lab, "-F", "+srcline") == after
    (lab.dir / "moved").rename(binary)
    lab.empty_cache()
    assert stack(lab) == WHOLE
    assert stack(lab, path="before.data", warning="no symbols for")[0] is None


def test_perf_finds_names_and_lines_in_the_cache(lab):
    binary = place(lab)
    lab.record("-e", EVENT, binary)

    def by_perf():
        return viewers.perf("script", "-F", "ip,sym,srcline", path=lab.data, quiet=False)
    before = by_perf()
    assert f" {LEAF}\n" in before and "subject.cpp:" in before
    assert f" {binary}\n" in lab.run("perf", "buildid-cache", "--list")[0]
    overwrite(binary, *REBUILT)
    assert by_perf() == before
    lab.empty_cache()
    assert LEAF not in by_perf()


def test_an_entry_of_perfs_stays_and_stops_being_a_hard_link(lab):
    binary = place(lab)
    lab.run("perf", "buildid-cache", "--add", binary)
    copy = cached_elf(lab, binary)
    assert copy.samefile(binary)
    record(lab, binary)
    lab.run(lab.collect, "cache", "--clear")
    overwrite(binary, *REBUILT)
    assert stack(lab) == WHOLE


def test_only_what_samples_touch_is_kept_once_and_privately(lab):
    lab.empty_cache()
    binary = place(lab)
    lab.record("-e", EVENT, "env", binary, umask=0)
    assert [path for path in kept(lab).values() if path] == [str(binary)]
    made = [path for path in [lab.cache, *lab.cache.rglob("*")] if not path.is_symlink()]
    assert {path.stat().st_mode & 0o077 for path in made} == {0}
    first = cached_elf(lab, binary).stat()
    assert first.st_nlink == 1 and first.st_mtime_ns == binary.stat().st_mtime_ns
    lab.record("-e", EVENT, binary)
    assert cached_elf(lab, binary).stat().st_ctime_ns == first.st_ctime_ns


@pytest.mark.parametrize("words, size", [
    (["-N"], ""), (["-B"], ""), ([], " 0\r\n"), (["-o", os.devnull], "")])
def test_the_cache_can_be_left_alone_and_filled_later(lab, words, size):
    lab.empty_cache()
    binary = place(lab)
    assert notes_of(record(lab, *words, binary, env=with_limit(size))) == []
    assert not lab.cache.exists()
    if lab.data.exists():
        lab.run(lab.collect, "cache", "--add", "perf.data")
        binary.unlink()
        assert stack(lab) == WHOLE
        lab.empty_cache()
        failure = lab.run(lab.collect, "cache", "--add", "perf.data", status=125)[1]
        assert f"kept no copy of '{binary}'" in failure


def test_a_large_recording_keeps_what_was_mapped(lab):
    stress = Path(shutil.copy(lab.stress, lab.dir))
    summary = lab.record("-e", EVENT, "-g", stress, "syscalls", "-n", 300_000)
    assert summary["file_bytes"] > 16 << 20
    assert cached_elf(lab, stress).read_bytes() == stress.read_bytes()


def test_a_stripped_binary_does_not_replace_a_whole_one(lab):
    binary = place(lab)
    whole = binary.read_bytes()
    lab.run("strip", binary)
    record(lab, binary)
    assert stack(lab)[0] is None
    binary.write_bytes(whole)
    record(lab, binary)
    lab.run("strip", binary)
    record(lab, binary)
    assert stack(lab) == WHOLE


def test_the_kernel_and_vdso_outlive_a_change_of_kernel(lab):
    lab.empty_cache()
    lab.record("-e", "cpu-clock", "-F", 10_000, "-g", place(lab), "clock")
    before = samples(lab)
    assert {"[vdso]", "[kernel.kallsyms]"} <= {each["dso"] for each in before if each["sym"]}
    old = viewers.build_ids(lab.data)["[kernel.kallsyms]"]
    new = old[:2] + old[:1:-1]
    lab.data.write_bytes(lab.data.read_bytes().replace(bytes.fromhex(old), bytes.fromhex(new)))
    links = lab.cache / ".build-id" / old[:2]
    (links / old[2:]).rename(links / new[2:])
    assert samples(lab) == before
    # perf has the same layout.
    assert (lab.cache / "[kernel.kallsyms]" / old / "kallsyms").stat().st_size > 1 << 20
    lab.empty_cache()
    lost = samples(lab, warning="not the running one")
    assert not {"[vdso]", "[kernel.kallsyms]"} & {each["dso"] for each in lost if each["sym"]}


def test_a_jit_map_is_kept_for_its_own_run(lab):
    record(lab, place(lab), "jit")
    [sample] = samples(lab)
    made = Path(f"/tmp/perf-{sample['pid']}.map")
    try:
        made.write_text(made.read_text().replace("made", "by a later process with this pid"))
        assert samples(lab) == [sample] and "made" in sample["sym"]
    finally:
        made.unlink()


@pytest.mark.parametrize("mode", ["--switch-output", "--overwrite"])
def test_each_file_of_a_run_is_covered_when_it_is_finished(lab, mode):
    binary = place(lab)
    copy = cached_elf(lab, binary)
    control = Control(lab)
    recorder = lab.launch("-e", EVENT, mode, control.flag, "sh", "-c",
                          "./subject; echo ran; read go")
    recorder.expect("ran")
    control.send("snapshot")
    wait_for(copy.exists, "the copy")
    binary.unlink()
    [first] = lab.dir.glob("perf.data.2*")
    assert samples(lab, path=first)[-1]["sym"] == LEAF
    recorder.tell()
    recorder.finish()


def libraries(lab, binary):
    return re.findall(r"/\S+", lab.run("ldd", binary)[0])


@pytest.mark.parametrize("early", [False, True], ids=["at_the_end", "long_before"])
@pytest.mark.parametrize("place_name", ["chroot", "container"])
def test_a_root_that_has_gone(lab, place_name, early):
    binary = place(lab)
    fill = f"mkdir root/tmp && cp -L --parents {' '.join(libraries(lab, binary))} root " \
        "&& mv subject root/tmp && exec chroot root /tmp/subject late-jit"
    box = f"sh -c '{fill}'" if place_name == "chroot" \
        else f"unshare -mpf sh -c 'mount -t tmpfs none root && {fill}'"
    (lab.dir / "root").mkdir()
    recorder = lab.start("-e", f"{EVENT},page-faults:u", "-c", 1,
                         "sh", "-c", f"{box}; rm -r root; echo gone; read go")
    wait_until_held(recorder, "/subject$")
    recorder.tell()
    wait_until_held(recorder, r"perf-\d+\.map$")
    pid = children(recorder.pid)["sh"]
    while children(pid):
        [pid] = children(pid).values()
    os.kill(pid, signal.SIGKILL)
    recorder.expect("gone")
    if early:
        wait_for(lambda: not is_held(recorder, "subject|perf-"), "the files to be closed")
    recorder.tell()
    recorder.finish()
    found = samples(lab)
    assert [each["sym"] for each in found if each["event"] == EVENT][-1].startswith("JS:")
    assert any(each["sym"] for each in found if each["dso"] == "/tmp/subject")


@pytest.mark.parametrize("flags", [[], [NO_ID]], ids=["build_id", "inode"])
def test_a_binary_that_is_removed_before_the_run_ends(lab, flags):
    binary = place(lab, *flags)
    recorder = lab.start("-e", EVENT, binary, "again")
    wait_until_held(recorder, "/subject$")
    wait_for(lambda: lab.data.stat().st_size > 12_000, "samples")
    binary.unlink()
    recorder.interrupt(130)
    assert {each["sym"] for each in samples(lab)} == {LEAF}


def test_the_bound_removes_what_was_recorded_longest_ago(lab):
    original = place(lab).read_bytes()
    old = bytes.fromhex(viewers.build_id_of(lab.dir / "subject"))
    limit = with_limit(str(len(original) * 5 // 2))

    def run(name):
        (lab.dir / name).write_bytes(original.replace(old, struct.pack("20s", name.encode() * 20)))
        (lab.dir / name).chmod(0o755)
        assert notes_of(lab.record("-e", EVENT, lab.dir / name, env=limit)) == []
        return [Path(path).name for path in kept(lab).values()]
    assert [run(name) for name in "abac"] == [["a"], ["a", "b"], ["b", "a"], ["a", "c"]]
    [note] = notes_of(lab.record("-e", EVENT, "./subject", env=with_limit("1k")))
    assert "kept no copy of" in note and "COLLECT_CACHE_SIZE" in note

    def prune(*words):
        return lab.run(lab.collect, "cache", *words)[0]
    assert "Removed 0 entries" in prune("--older-than", "1h")
    assert "Removed 1 entry" in prune("--prune", f" {len(original)} ")
    assert list(kept(lab).values()) == [str(lab.dir / "c")]
    assert ": 0 entries, 0 B of at most 2.0 GiB" in prune("--clear")
    left = {path.name for path in lab.cache.rglob("*")}
    assert left == {".build-id", ".collect", "[kernel.kallsyms]"}


def test_an_ordinary_user_has_a_cache_that_root_keeps_out_of(user):
    binary = place(user)
    user.record("-e", "cpu-clock:u", binary, "clock")
    copy = cached_elf(user, binary)
    assert copy.stat().st_uid == NOBODY
    binary.unlink()
    assert any(each["sym"] for each in samples(user) if each["dso"] == str(binary))
    user.user = {}
    [note] = notes_of(user.record("-e", EVENT, place(user, *REBUILT)))
    assert "belongs to another user" in note and "sudo -H" in note
    assert {path.lstat().st_uid for path in user.cache.rglob("*")} == {NOBODY}


@pytest.mark.parametrize("options, cause", [("size=16k", "nearly full"), ("ro", "Read-only")])
def test_a_cache_that_cannot_be_written_is_a_note(lab, options, cause):
    under = ["unshare", "-m", "sh", "-c", f'mount -t tmpfs -o {options} none ~ && exec "$@"', "-"]
    summary = record(lab, place(lab), under=under)
    assert summary["recorded"] == 1 and [cause in note for note in notes_of(summary)] == [True]


@pytest.mark.parametrize("words, size, message", [
    (["record", "true"], "lots", "COLLECT_CACHE_SIZE is 'lots'"),
    (["cache", "prune"], "", "--prune SIZE"), (["cache", "--prune", "x"], "", "--prune")])
def test_bad_requests_are_refused(lab, words, size, message):
    assert message in lab.run(lab.collect, *words, env=with_limit(size), status=2)[1]
