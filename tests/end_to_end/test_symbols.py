"""Names and stacks in script and trace, and the archive that keeps them."""

import collections
import ctypes
import functools
import json
import os
import platform
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

import viewers
from harness import EVENT, Control, children
from subjects import CALLERS, INLINED, LEAF, names, place, record, samples

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the subject is x86 code")


@pytest.fixture
def subject(lab):
    return functools.partial(place, lab)


@pytest.mark.parametrize("mode, flags", [
    ("dwarf", []),
    ("dwarf", ["-no-pie", "-fno-exceptions", "-fno-asynchronous-unwind-tables", "-gdwarf-4"]),
    ("dwarf", ["-gsplit-dwarf", "-Wl,-z,noseparate-code"]),
    ("fp", ["-fno-omit-frame-pointer", "-fno-align-functions"]),
], ids=["pie", "debug_frame", "split", "fp"])
def test_stacks_have_callers_and_inlined_calls(lab, subject, mode, flags):
    record(lab, subject(*flags), mode=mode)
    [sample] = samples(lab)
    assert sample["sym"] == LEAF and names(sample)[:6] == INLINED + CALLERS
    assert [frame["sym"] for frame in sample["callchain"] if "inlined" in frame][:2] == INLINED
    assert mode == "fp" or names(sample)[-1] == "_start"
    assert names(samples(lab, "--no-inline")[0])[:4] == CALLERS
    assert samples(lab, "--no-demangle")[0]["sym"] == "_ZN7subject3BoxIlE4leafEi"


def test_a_stack_goes_on_past_a_signal_and_ends_with_its_copy(lab, subject):
    record(lab, subject(), "signal", mode="dwarf,16384")
    stack = names(samples(lab, "--no-inline")[0])
    assert stack[:3] == [LEAF, "subject::finish", "subject::on_signal"]
    assert "main" in stack and stack[-1] == "_start"
    record(lab, subject(), "signal", mode="dwarf,256")
    assert 3 <= len(names(samples(lab, "--no-inline")[0])) < len(stack)


@pytest.mark.parametrize("flags", [[], ["--no-inline"], ["-G", "-F", "ip,sym,symoff,dso"]])
def test_text_is_perf_scripts(lab, subject, flags):
    lab.record("-e", f"{EVENT},sched:sched_process_exit", "--call-graph", "dwarf", subject())
    ours = lab.run(lab.collect, "script", "--force", "-i", "perf.data", *flags)[0]
    theirs = viewers.perf("script", *flags, path=lab.data, quiet=False)
    # For a function with several names, perf shows its DWARF name, as if it were inlined.
    aliased = {row[:17] for row in ours.splitlines() if "/libc.so" in row}
    assert [row for row in ours.splitlines() if row[:17] not in aliased] \
        == [row for row in theirs.splitlines() if row[:17] not in aliased]
    assert f" {LEAF}+0x" in ours and "+0x" in ours.split("([kernel.kallsyms])")[0]


@pytest.mark.plain_build
@pytest.mark.parametrize("mode, command", [
    ("fp", ["g++", "-O1", "-fsyntax-only", "-xc++", "-include", "regex", os.devnull]),
    ("dwarf", ["/usr/bin/python3", "-c", "import json\nfor i in range(50000): json.dumps([i])"]),
], ids=["compiler", "python"])
def test_real_programs_have_the_functions_that_perf_finds(lab, mode, command):
    lab.record("-e", "cpu-clock", "-F", 1500, "--call-graph", mode, *command)

    def count(text):
        # perf guesses at the names of linkage stubs, and adds a frame where a stack ends early.
        frames = re.findall(r"^\s+[0-9a-f]+ (.*)$", text, re.M)
        return collections.Counter(name for name in frames
                                   if not re.search(r"@plt$|^_init$|^\[unknown\]$", name))
    words = ["-F", "ip,sym", "--no-inline", *(["-G"] if mode == "fp" else [])]
    ours = count(lab.run(lab.collect, "script", "-i", "perf.data", *words)[0])
    theirs = count(viewers.perf("script", *words, path=lab.data, quiet=False))
    assert len(theirs) > 20
    for name, expected in theirs.most_common(20):
        assert ours[name] == pytest.approx(expected, rel=0.02, abs=1), name


def test_the_vdso_and_linkage_stubs(lab, subject):
    lab.record("-e", "cpu-clock", "-F", 10_000, "--call-graph", "dwarf,1024", subject(), "clock")
    found = [sample for sample in samples(lab) if sample["dso"] == "[vdso]"]
    assert {tuple(names(sample)[:2]) for sample in found} == {("__vdso_time", "main")}
    binary = subject("-no-pie", "-fno-exceptions", "-fno-asynchronous-unwind-tables", "-gdwarf-4")
    code = subprocess.check_output(["objdump", "-d", binary], text=True)
    stub = re.search(r"^0*(\w+) <raise@plt>:", code, re.M)[1]
    lab.record("-e", f"mem:0x{stub}:x", "--call-graph", "dwarf", binary, "signal")
    assert names(samples(lab)[0])[:2] == ["raise@plt", "main"]


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["build_id", "checksum"])
def test_separate_debug_files(lab, subject, flags):
    binary = subject(*flags)
    offset = int(subprocess.check_output(f"nm {binary} | grep 4leaf", shell=True).split()[0], 16)
    lab.run("sh", "-ec", "objcopy --only-keep-debug --compress-debug-sections subject kept.debug;"
            "objcopy --strip-all --add-gnu-debuglink=kept.debug subject")
    record(lab, "-N", binary)
    [whole] = samples(lab)
    assert names(whole)[:6] == INLINED + CALLERS
    lab.run(lab.collect, "archive", "perf.data")

    (lab.dir / "kept.debug").unlink()
    shutil.copy(lab.stress, lab.dir / "kept.debug")
    [bare] = samples(lab, warning="is from another build")
    assert (bare["sym"], bare["dso"]) == (None, str(binary))
    assert int(bare["dso_offset"], 16) == offset + whole["symoff"]
    assert samples(lab, "--symfs", "perf.data.symbols") == [whole]


@pytest.mark.parametrize("flags, warning", [
    ([], "build id has changed"), (["-Wl,--build-id=none"], "may have been replaced")])
def test_a_rebuilt_binary_is_reported_and_not_read(lab, subject, flags, warning):
    binary = subject(*flags)
    record(lab, "-N", binary)
    binary.rename(f"{binary}.old")
    subject("-fno-omit-frame-pointer", "-fno-align-functions")
    [sample] = samples(lab, warning=warning)
    assert (sample["sym"], sample["dso"]) == (None, str(binary))


def test_an_archive_outlives_the_binary_and_the_machine(lab, subject):
    binary = subject()
    lab.record("-e", f"{EVENT},sched:sched_process_exit", "--call-graph", "dwarf", "-N",
               binary)
    before = samples(lab)
    assert "wrote" in lab.run(lab.collect, "archive", "-i", "perf.data", "-o", "kept")[1]
    assert "in the way" in lab.run(lab.collect, "archive", "perf.data", "-o", "kept", status=2)[1]
    binary.unlink()
    assert samples(lab, warning="missing or unreadable")[0]["sym"] is None
    assert samples(lab, "--symfs", "kept") == before and before[0]["sym"] == LEAF
    assert f" {LEAF}\n" in viewers.perf("script", "-F", "ip,sym", "--symfs", lab.dir / "kept",
                                        path=lab.data, quiet=False)

    # Another kernel's id makes the running one useless, and only the archive has the names.
    kernel = bytes.fromhex(viewers.build_ids(lab.data)["[kernel.kallsyms]"])
    for path in (lab.data, lab.dir / "kept/sys/kernel/notes"):
        path.write_bytes(path.read_bytes().replace(kernel, kernel[::-1]))
    assert samples(lab, warning="not the running one")[1]["sym"] is None
    assert samples(lab, "--symfs", "kept") == before and before[1]["sym"]

    # After a reboot, the same kernel is somewhere else.
    rows = (row.split(" ", 1) for row in (lab.dir / "kept/proc/kallsyms").read_text().splitlines())
    moved = (f"{int(at, 16) + 2**21:x} {rest}\n" for at, rest in rows)
    (lab.dir / "moved").write_text("".join(moved))
    assert samples(lab, "--symfs", "kept", "--kallsyms", "moved") == before


def test_an_archive_stays_in_its_folder(lab, subject):
    (lab.dir / "a/b").mkdir(parents=True)
    binary = subject("-Wl,--build-id=none").rename(lab.dir / ("s" * 20))
    lab.record("-e", EVENT, "-N", binary)
    climbing = "/../../..".ljust(len(str(binary)) - len(f"{lab.dir}/x"), "/") + f"{lab.dir}/x"
    binary.rename(lab.dir / "x")
    lab.data.write_bytes(lab.data.read_bytes().replace(bytes(binary), climbing.encode()))
    assert samples(lab)[0]["sym"] == LEAF
    assert "left out" in lab.run(lab.collect, "archive", "perf.data", "-o", "a/b/kept")[1]
    assert [path.name for path in lab.dir.rglob("x")] == ["x"]


@pytest.mark.parametrize("exists", [False, True])
def test_an_archive_that_fails_leaves_nothing_in_the_way(lab, subject, exists):
    record(lab, subject())
    if exists:
        (lab.dir / "kept").mkdir()
    command = [lab.collect, "archive", "perf.data", "-o", "kept"]
    assert "ulimit -f" in lab.run("prlimit", "--fsize=100000", *command, status=125)[1]
    assert list(lab.dir.glob("kept/*")) == [] and (lab.dir / "kept").exists() == exists
    lab.run(*command)


def encode_record(kind, body, misc=2):
    body += bytes(-len(body) % 8)
    return struct.pack("IHH", kind, misc, 8 + len(body)) + body


def encode_stream(attr, architecture, records):
    name = struct.pack("QI64s", 6, 64, architecture.encode())
    return b"PERFILE2" + struct.pack("Q", 16) + encode_record(64, attr + struct.pack("Q", 1)) \
        + encode_record(80, name) + records


ARM_CODE = """
.macro function name
.type \\name, %function; .size \\name, 16; \\name: .cfi_startproc
.endm
function leaf;   nop; nop; nop; ret; .cfi_endproc
function middle; stp x29, x30, [sp, -16]!; .cfi_offset 30, -8; mov x29, sp; bl leaf; nop
.cfi_endproc
function outer;  nop; nop; bl middle; nop; .cfi_endproc
"""


@pytest.mark.plain_build
def test_on_arm64_the_link_register_gives_the_caller_of_a_leaf(lab):
    if not shutil.which("clang") or not shutil.which("ld.lld"):
        pytest.skip("needs clang and lld")
    (lab.dir / "arm.s").write_text(ARM_CODE)
    lab.run("clang", "--target=aarch64-linux-gnu", "-nostdlib", "-shared", "-fuse-ld=lld",
            "-Wl,-Ttext=0x10000", "-o", "arm", "arm.s")
    code = (lab.dir / "arm").read_bytes().index(bytes.fromhex("1f2003d5") * 3)
    # Addresses have 39 bits, as on many boards, and the link register is signed above those.
    leaf, signature = 0x7f_0000_0000, 0x15 << 39
    in_middle, in_outer = leaf + 28, leaf + 44
    attr = bytearray(128)
    struct.pack_into("IIQQQ", attr, 0, 1, 128, 0, 1, 0x1023)  # IP, TID, CALLCHAIN and REGS_USER
    struct.pack_into("Q", attr, 80, 1 << 30)

    def sample(ip):
        return encode_record(9, struct.pack("QIIQqQQQQ", ip, 9, 9, 3, -512, ip, in_outer, 2,
                                            in_middle | signature))
    mmap = encode_record(1, struct.pack("IIQQQ", 9, 9, leaf, 48, code) + bytes(lab.dir) + b"/arm\0")
    lab.data.write_bytes(encode_stream(attr, "aarch64", mmap + sample(leaf) + sample(in_middle)))
    assert [names(each) for each in samples(lab)] \
        == [["leaf", "middle", "outer"], ["middle", "outer"]]


def test_deferred_user_frames_are_joined_to_their_sample(lab):
    """As `perf record --call-graph fp,defer` writes them, from Linux 6.19."""
    kernel, user, deferred, cookie = -128, -512, -640, 77
    attr = bytearray(128)
    # IP, TID, TIME and CALLCHAIN, with sample_id_all.
    struct.pack_into("IIQQQQQ", attr, 0, 1, 128, 0, 1, 0x27, 0, 1 << 18)
    sample = struct.pack("qIIQQ4q", -4096, 9, 9, 1000, 4, kernel, -4096, deferred, cookie)
    frames = struct.pack("QQ3qIIQ", cookie, 3, user, 0x500, 0x600, 9, 9, 2000)
    lab.data.write_bytes(encode_stream(attr, "x86_64", encode_record(9, sample, misc=1)
                                       + encode_record(22, frames)))
    chain = lab.run(lab.collect, "script", "perf.data", "-F", "ip")[0].split()
    assert chain == ["fffffffffffff000", "500", "600"]


@pytest.mark.parametrize("form", ["0X{:X} 0X{:X} {}\r\n", "\ufeff{:x} {:x} {}\n"])
def test_jit_map_lines_in_other_spellings(lab, subject, form):
    record(lab, "-N", subject(), "jit")
    [sample] = samples(lab)
    made = Path(f"/tmp/perf-{sample['pid']}.map")
    start, size = (int(word, 16) for word in made.read_text().splitlines()[-1].split()[:2])
    made.unlink()
    (lab.dir / "tmp").mkdir()
    (lab.dir / "tmp" / made.name).write_bytes(form.format(start, size, "respelt").encode())
    out = lab.run(lab.collect, "script", "perf.data", "--symfs", lab.dir, "-F", "ip,sym")[0]
    assert "respelt" in out


def test_jit_maps(lab, subject):
    record(lab, "-N", subject(), "jit")
    [sample] = samples(lab)
    try:
        assert (sample["sym"], sample["symoff"]) == ("JS: <b>made\x1b", 7)
        assert sample["dso"] == f"/tmp/perf-{sample['pid']}.map"
        assert r" JS: <b>made\x1b+0x7 (" in lab.run(lab.collect, "script", "perf.data")[0]
        lab.run(lab.collect, "archive", "perf.data")
    finally:
        os.unlink(f"/tmp/perf-{sample['pid']}.map")
    assert samples(lab, warning="/tmp/perf-PID.map")[0]["sym"] is None
    assert samples(lab, "--symfs", "perf.data.symbols")[0]["sym"] == sample["sym"]


def contained(lab, *command):
    """Starts the subject as process 1 of a container, from a /tmp that only it has."""
    box = lab.spawn("unshare", "-mpf", "sh", "-c", 'mount -t tmpfs none /tmp && cp subject /tmp '
                    '&& echo ready && read go && exec /tmp/subject "$@"', "-", *command)
    box.expect("ready")
    [pid] = children(box.pid).values()
    control = Control(lab)
    trace = lab.spawn(lab.collect, "trace", control.flag, "--json", "-g", "-e", EVENT, "-p", pid)
    control.send("ping")
    box.tell()
    return box, map(json.loads, trace.stdout)


def test_trace_finds_a_containers_binary(lab, subject):
    subject()
    _, rows = contained(lab, "again")
    row = next(rows)
    assert (row["sym"], row["dso"], names(row)[:2]) == (LEAF, "/tmp/subject", INLINED)


def test_trace_follows_a_containers_jit_map_as_it_grows(lab, subject):
    subject()
    box, rows = contained(lab, "late-jit")
    assert next(rows)["sym"] is None
    box.tell()
    assert next(row["sym"] for row in rows if row["sym"]).startswith("JS:")


def test_bpf_programs_have_names(lab):
    def bpf(command, attr):
        room = ctypes.create_string_buffer(attr, 128)
        return ctypes.CDLL(None).syscall(321, command, room, len(room))
    # It asks for the time, so that there is a moment to be caught in, and returns 0.
    code = ctypes.create_string_buffer(struct.pack("BBhi" * 3, 0x85, 0, 0, 5, 0xb7, 0, 0, 0,
                                                   0x95, 0, 0, 0))
    licence = ctypes.create_string_buffer(b"Dual MIT/GPL")
    packet = ctypes.create_string_buffer(64)
    program = bpf(5, struct.pack("IIQQ24x16s", 1, 3, ctypes.addressof(code),
                                 ctypes.addressof(licence), b"subject"))
    if program < 0 or "_subject" not in Path("/proc/kallsyms").read_text():
        pytest.skip("needs a kernel that compiles BPF")
    recorder = lab.start("-e", "cpu-clock", "-g", "-t", os.getpid())
    bpf(10, struct.pack("IIIIQQI", program, 0, 64, 0, ctypes.addressof(packet), 0, 3_000_000))
    recorder.interrupt()
    os.close(program)
    found = {frame["sym"] or "" for sample in samples(lab) for frame in sample["callchain"]}
    assert any(re.fullmatch(r"bpf_prog_\w{16}_subject", name) for name in found)


@pytest.mark.parametrize("words, message", [
    (["--symfs", "nowhere"], "is not a folder"), (["--kallsyms", "."], "is not a file")])
def test_bad_sources_are_refused(lab, words, message):
    lab.record("true")
    for command in (["script", "perf.data"], ["archive", "perf.data"], ["top"]):
        assert message in lab.run(lab.collect, *command, *words, status=2)[1]
