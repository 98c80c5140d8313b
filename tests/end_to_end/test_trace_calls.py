"""collect trace: choosing calls, what is copied for them, the summary, JSON and recordings."""

import ast
import json
import re
import shutil
from pathlib import Path

import pytest

import straces
import viewers
from harness import scale, without_chance_notes

PYTHON = "/usr/bin/python3"
BOTH_PATHS = pytest.mark.parametrize("capture", ["bpf", "perf"])
THREE_CALLS = """
import os, time
os.getppid()
try: os.open("missing", os.O_RDONLY)
except OSError: time.sleep(0.2)
os.close(os.open("/dev/null", os.O_WRONLY))
"""


def python(program):
    return [PYTHON, "-IS", "-c", program]


def trace(lab, *words, status=0):
    out, _ = lab.run(lab.collect, "trace", *words, status=status)
    return straces.texts_of(out)


def objects(lab, *words, **options):
    out, _ = lab.run(lab.collect, "trace", "--json=calls", *words, **options)
    assert out.isascii()
    return [json.loads(line) for line in out.splitlines()]


def names(texts):
    return {text.partition("(")[0] for text in texts if not text.startswith(("+++", "---"))}


def build(lab, source, *flags):
    (lab.dir / "program.c").write_text(source)
    lab.run("cc", "-O1", "-fno-omit-frame-pointer", "-o", "program", "program.c", *flags)
    return "./program"


@pytest.mark.parametrize("choice, chosen", [
    (["-e", "getppid,close"], {"getppid", "close"}),
    (["-e", " GetPPid , ", "-e", "trace=CLOSE,"], {"getppid", "close"}),
    (["-e", "open*"], {"openat"}),
    (["-e", "%process"], {"execve", "exit_group"}),
    (["-e", "%memory,!mmap,munmap"], {"brk", "mprotect"})])
def test_calls_are_chosen_by_name_pattern_and_class(lab, choice, chosen):
    assert names(trace(lab, *choice, *python(THREE_CALLS))) == chosen


@BOTH_PATHS
def test_a_choice_can_leave_calls_out(lab, capture):
    words = ["--capture", capture, "--no-strings"]
    every = names(trace(lab, *words, *python(THREE_CALLS)))
    assert names(trace(lab, *words, "-e", "!close,read", *python(THREE_CALLS))) == (
        every - {"close", "read"})
    assert {"close", "read", "getppid"} < every


@BOTH_PATHS
def test_failures_and_slow_calls_can_be_picked(lab, capture):
    failed = trace(lab, "--capture", capture, "--failure", "-e", "openat", *python(THREE_CALLS))
    assert all("= -1 E" in text for text in failed[:-1])
    assert failed[-2].endswith("O_RDONLY|O_CLOEXEC) = -1 ENOENT (No such file or directory)")
    slow = objects(lab, "--capture", capture, "--slower-than", "190ms", *python(THREE_CALLS))
    assert all(call["duration_ns"] >= 190e6 for call in slow[:-1])
    assert "clock_nanosleep" in [call["name"] for call in slow[:-1]]


@pytest.mark.parametrize("choice", [["-e", "close"], ["--failure"], ["--slower-than", "1s"]])
def test_the_kernel_drops_what_is_not_chosen(lab, choice):
    lab.run(lab.collect, "trace", *choice, "--summary", "run.json",
            lab.stress, "syscalls", "-n", 50_000)
    assert json.loads((lab.dir / "run.json").read_text())["recorded"] < 1000


def test_tracepoints_come_between_the_calls(lab):
    texts = trace(lab, "-e", "execve,sched:sched_process_exec", "true")
    assert [text.split()[0][:25] for text in texts] == [
        "sched:sched_process_exec:", 'execve("/usr/bin/true",', "+++"]


def test_paths_and_arguments_are_whole_and_a_cut_is_marked(lab):
    texts = trace(lab, "-e", "access,execve", *python(
        "import os\nos.access('a' * 4095, 0); os.access('b' * 5000, 0)\n"
        "os.execv('/bin/true', ['true', 'c' * 4000, 'd' * 9000, *map(str, range(3000))])"))
    whole, cut, executed = [text for text in texts if 4000 < len(text)]
    assert whole.startswith(f'access("{"a" * 4095}", F_OK) = -1')
    assert cut.startswith(f'access("{"b" * 4095}"..., F_OK) = -1 ENAMETOOLONG')
    numbers = ", ".join(f'"{n}"' for n in range(3000))
    assert executed.startswith(
        f'execve("/bin/true", ["true", "{"c" * 4000}", "{"d" * 4095}"..., {numbers}], 0x')


def test_a_path_in_an_absent_page_is_read_at_the_return(lab):
    (lab.dir / "names").write_bytes(b"/dev/null\0".ljust(4096, b"\0") + b"/bin/true\0")
    program = build(lab, """
        #include <fcntl.h>
        #include <sys/mman.h>
        #include <unistd.h>
        char* fresh(int at) { return mmap(0, 4096, PROT_READ, MAP_PRIVATE, open("names", 0), at); }
        int main() {
          access(fresh(0), R_OK);
          access((char*)8, R_OK);
          execl(fresh(4096), "true", fresh(0), (char*)0);
        }""")
    texts = trace(lab, "-e", "access,execve", program)
    assert 'access("/dev/null", R_OK) = 0' in texts
    assert "access(0x8, R_OK) = -1 EFAULT (Bad address)" in texts
    assert any(text.startswith('execve("/bin/true", ["true", "/dev/null"], ') for text in texts)


def test_every_open_of_64_threads_is_whole_or_counted_as_lost(lab):
    opens = scale(100_000, 1_000_000)
    lab.run(lab.collect, "trace", "-e", "openat", "-o", "out", "--summary", "run.json",
            lab.stress, "opens", "-n", opens, "-t", 64)
    text = (lab.dir / "out").read_text()
    whole = re.findall(r'openat\(AT_FDCWD, "missing/(\d{8})\1{23}", O_RDONLY\) = -1 ENOENT', text)
    assert len(whole) == len(set(whole))
    assert opens - json.loads((lab.dir / "run.json").read_text())["lost"] <= len(whole) <= opens
    assert text.count("missing/") == len(whole) > opens // 2


def test_a_small_ring_loses_opens_but_mixes_up_none(lab):
    lab.run(lab.collect, "trace", "record", "-e", "openat", "-m", "64K", "-r", 0,
            "--summary", "run.json", lab.stress, "opens", "-n", 100_000, "-t", 64)
    rows = objects(lab, "-i", "perf.data")
    paths = [path for row in rows for path in row.get("paths", []) if path and "missing" in path]
    lost = sum(row.get("lost", 0) for row in rows)
    assert lost == json.loads((lab.dir / "run.json").read_text())["lost"]
    assert all(path == "missing/" + path[-8:] * 24 for path in paths)
    assert 100_000 - lost <= len(set(paths)) == len(paths)


def test_hostile_bytes_stay_text(lab):
    program = python(
        "import ctypes, os\nctypes.CDLL(None).prctl(15, b'\\x1b[2J\\n\\xff')\n"
        "fd = os.open(b'\\x1b]0;\\x07\\n\"<\\\\>\\xc3\\xa9\\xff', os.O_WRONLY | os.O_CREAT)\n"
        "os.write(fd, bytes(range(256)))")
    out, _ = lab.run(lab.collect, "trace", "-S", "--bytes", 300, "-e", "openat,write", *program)
    assert re.fullmatch(r"[ -~\n]*", out)
    assert r'"\33]0;\7\n\"<\\>\303\251\377", O_WRONLY|O_CREAT' in out
    assert rf'write(3<{lab.dir}/\33]0;\7\n\"\74\\\76\303\251\377>, "\0\1\2' in out
    opened, written, _ = objects(lab, "--bytes", 300, "-e", "openat,write", *program)[-3:]
    assert opened["paths"] == ['\x1b]0;\x07\n"<\\>\xe9\ufffd']
    assert written["fd_paths"] == {"3": f"{lab.dir}/{opened['paths'][0]}"}
    assert ast.literal_eval("b" + written["args"][1]) == bytes(range(256))


def test_data_is_copied_only_on_request(lab):
    program = python("import os\nos.write(os.pipe()[1], b'se' + b'cret word')")
    assert re.search(r"write\(4<pipe>, 0x\w+, 11\) = 11", "\n".join(trace(lab, *program)))
    assert 'write(4<pipe>, "secr"..., 11) = 11' in trace(lab, "--bytes", 4, *program)
    lab.run(lab.collect, "trace", "record", *program)
    assert b"secret" not in lab.data.read_bytes()


def test_no_memory_is_read_outside_the_target_or_on_whole_cpus(lab):
    bystander = lab.spawn(*python(
        "import os\nwhile True:\n"
        "  os.access('of-by' + 'stander', 0); print('ready', flush=True); input()"))
    bystander.expect("ready")
    for target in ([], ["-a"]):
        recorder = lab.spawn(lab.collect, "trace", "record", "-q", "-e", "access", *target, *python(
            "import os\nos.access('of-' + 'target', 0); print('ready', flush=True); input()"))
        recorder.expect("ready")
        bystander.tell()
        bystander.expect("ready")
        recorder.communicate(b"\n")
        assert b"of-bystander" not in lab.data.read_bytes()
        assert (b"of-target" in lab.data.read_bytes()) == (not target)
    assert re.fullmatch(r"access\(0x\w+, F_OK\) = -1 ENOENT .*",
                        trace(lab, "-i", "perf.data", "-p", bystander.pid)[0])


def test_descriptors_are_named_from_proc_and_followed(lab):
    target = lab.spawn(*python("""
import os
old = os.open("old", os.O_CREAT); print("ready", flush=True); input()
os.getppid(); input()
os.fsync(old); copy = os.dup(old); os.close(old)
os.mkdir("d"); os.chdir("d"); os.fsync(os.open("new", os.O_CREAT)); os.close(old)
try: os.fsync(os.eventfd(0))
except OSError: pass
if os.fork() == 0: os.fsync(copy)
else: os.wait()"""))
    target.expect("ready")
    tracer = lab.spawn(lab.collect, "trace", "-p", target.pid, "-e", "fsync,getppid",
                       "sh", "-c", "echo ready; exec cat")
    tracer.expect("ready")
    target.tell()
    assert b"getppid" in tracer.stdout.readline()
    target.tell()
    assert re.findall(r"fsync\((.*?)\)", tracer.stdout.read().decode()) == [
        f"3<{lab.dir}/old>", f"3<{lab.dir}/d/new>", "3", f"4<{lab.dir}/old>"]


@BOTH_PATHS
def test_a_32_bit_program_has_its_own_calls(lab, capture):
    (lab.dir / "a.s").write_text("""
        .globl _start
        _start: mov $20, %eax; int $0x80
          mov $33, %eax; mov $path, %ebx; mov $4, %ecx; int $0x80
          mov $180, %eax; mov $-1, %ebx; xor %ecx, %ecx; mov $1, %edx; mov $2, %esi; mov $1, %edi
          int $0x80
          mov $1, %eax; mov $5, %ebx; int $0x80
        path: .asciz "/missing" """)
    lab.run("sh", "-c", "as --32 -o a.o a.s && ld -m elf_i386 -o a32 a.o")
    texts = trace(lab, "--capture", capture, "./a32", status=5)[1:]
    assert re.fullmatch(r"getpid\(\) = \d+", texts[0])
    path = '"/missing"' if capture == "bpf" else r"0x\w+"
    assert re.match(rf"access\({path}, R_OK\) = -1 ENOENT", texts[1])
    assert texts[2:] == ["pread64(-1, NULL, 1, 4294967298) = -1 EBADF (Bad file descriptor)",
                         "exit(5) = ?", "+++ exited with 5 +++"]


def test_without_bpf_it_says_what_is_missing(lab):
    out, messages = lab.run(lab.collect, "trace", "--capture", "perf", "-e", "openat",
                            *python(THREE_CALLS))
    assert "without BPF" in messages and "shown as addresses" in messages
    has_strings = "long paths are cut" in messages
    assert ('openat(AT_FDCWD, "missing", ' in out) == has_strings
    assert ("openat(AT_FDCWD, 0x" in out) != has_strings


def test_signals_and_exits_have_lines_of_their_own(lab):
    program = python("import ctypes, os, signal\nsignal.signal(signal.SIGUSR1, lambda *_: 0)\n"
                     "os.kill(os.getpid(), signal.SIGUSR1); os.kill(os.getpid(), signal.SIGTERM)")
    texts = trace(lab, "-e", "getppid", *program, status=143)
    assert re.fullmatch(
        r"--- SIGUSR1 {si_signo=SIGUSR1, si_code=SI_USER, si_pid=\d+, si_uid=0} ---", texts[0])
    assert texts[1:] == ["+++ killed by SIGTERM +++"]
    caught, ended = objects(lab, "-e", "getppid", *program, status=143)
    assert (caught["type"], caught["name"], ended["type"], ended["signal"]) == (
        "signal", "SIGUSR1", "exit", "SIGTERM")


def test_the_summary_is_by_thread_and_in_all(lab):
    rows = objects(lab, "-s", lab.stress, "opens", "-n", 300, "-t", 3)
    opens = [row for row in rows if row["name"] == "openat"]
    assert [row["errors"] for row in opens if row["count"] == 100] == [{"ENOENT": 100}] * 3
    assert opens[-1]["type"] == "summary"
    assert opens[-1]["count"] == sum(row["count"] for row in opens[:-1])
    assert opens[-1]["total_ns"] == sum(row["total_ns"] for row in opens[:-1])


def test_the_summarys_times_are_those_of_the_calls(lab):
    rows = objects(lab, "-S", "-e", "getppid", lab.stress, "syscalls", "-n", 1000)
    times = sorted(row["duration_ns"] for row in rows if row["type"] == "call")
    assert [rows[-1][key] for key in ("count", "total_ns", "mean_ns", "longest_ns")] == [
        1000, sum(times), sum(times) // 1000, times[-1]]
    assert rows[-1]["p99_ns"] == pytest.approx(times[989], rel=0.01)


def test_summary_is_the_table_unless_a_file_follows(lab):
    out, _ = lab.run(lab.collect, "trace", "--summary", "--", "true")
    assert re.search(r"^execve +1 +0 ", out, re.M) and " = " not in out
    assert not list(lab.dir.iterdir())
    assert "exit_group(0) = ?" in trace(lab, "--summary", "run.json", "true")
    program = Path(shutil.copy("/bin/true", lab.dir))
    for name in ("true", "./true"):
        assert re.search(r"^execve +1 ", lab.run(lab.collect, "trace", "--summary", name)[0], re.M)
    assert program.read_bytes() == Path("/bin/true").read_bytes()
    assert json.loads((lab.dir / "run.json").read_text())["lost"] == 0


def test_a_bare_duration_gets_a_note(lab):
    assert "--slower-than 5ms" in lab.run(lab.collect, "trace", "--duration", 5, "true")[1]
    assert without_chance_notes(lab.run(lab.collect, "trace", "--duration", "5s", "true")[1]) == ""


def test_the_old_meanings_of_json_and_i_hold(lab):
    out, _ = lab.run(lab.collect, "trace", "--json", "true")
    assert {json.loads(line)["event"] for line in out.splitlines()} == {
        "raw_syscalls:sys_enter", "raw_syscalls:sys_exit"}
    for flags in (["-i"], ["-iq"], ["-i", "--"], ["-qi"]):
        out, _ = lab.run(lab.collect, "trace", *flags, "sh", "-c", "/bin/true; exit 0")
        assert len({tid for tid, _ in straces.rows_of(out)}) == 1


@BOTH_PATHS
@pytest.mark.parametrize("mode", ["fp", "dwarf"])
def test_a_call_has_its_stack(lab, capture, mode):
    program = build(lab, """
        #include <unistd.h>
        __attribute__((noinline)) int inner() { return getppid() + 1; }
        __attribute__((noinline)) int outer() { return inner() + 1; }
        int main() { return outer() == 0; }""")
    words = ["--capture", capture, "--call-graph", mode, "-e", "getppid", program]
    frames = [frame["sym"] for frame in objects(lab, *words)[0]["callchain"]]
    assert "getppid" in frames[0] and frames[frames.index("outer") + 1] == "main"
    out, _ = lab.run(lab.collect, "trace", *words)
    assert re.search(r"getppid\(\) = .*\n(\t.*\n)+?\t.* outer\+0x", out)


def test_a_recording_reads_as_the_run_would_have(lab):
    words = ["-e", "openat,getppid", "--bytes", 8, *python(THREE_CALLS)]
    live = trace(lab, *words)
    lab.run(lab.collect, "trace", "record", "-z", *words)
    assert [text for text in trace(lab, "-i", "perf.data") if "getppid" not in text] == [
        text for text in live if "getppid" not in text]
    assert trace(lab, "--input=perf.data", "--failure")[-2].startswith('openat(AT_FDCWD, "missing"')
    assert "getppid " in lab.run(lab.collect, "trace", "-i", "perf.data", "-s")[0]
    assert viewers.perf("script", path=lab.data).count("sys_exit: NR 110 ") == 1


def test_it_reads_what_perf_trace_records(lab):
    lab.run("unshare", "-m", shutil.which("perf"), "trace", "record", "-o", "perf.data",
            lab.stress, "syscalls", "-n", 500)
    assert straces.read_counts(lab.run(lab.collect, "trace", "-i", "perf.data", "--summary-mode",
                                       "total")[0])["getppid"] == (500, 0)
    assert "exit_group(0) = ?" in trace(lab, "-i", "perf.data")


def test_the_output_file_is_private_and_outlives_a_failed_start(lab):
    assert trace(lab, "-o", "out", "true") == []
    before = (lab.dir / "out").read_text()
    assert (lab.dir / "out").stat().st_mode & 0o777 == 0o600
    lab.run(lab.collect, "trace", "-o", "out", "-e", "no:such", "true", status=2)
    assert (lab.dir / "out").read_text() == before
    trace(lab, "-o", "out", "-e", "getppid", "true")
    assert straces.texts_of((lab.dir / "out").read_text()) == ["+++ exited with 0 +++"]


@pytest.mark.parametrize("words, message", [
    (["-e", "opnat", "true"], "did you mean 'openat'"),
    (["-e", "%fiel", "true"], "%file, %network"),
    (["-e", "close", "--filter", "fd==1", "true"], "syscalls:sys_enter_write --filter"),
    (["-s", "100", "true"], "--bytes 100"),
    (["-s", "-g", "true"], "use -S"),
    (["--bytes", "5000", "true"], "--bytes is at most 4096"),
    (["--bytes", "8", "-a", "true"], "add --strings"),
    (["--time", "1,2", "true"], "add -i FILE"),
    (["-i", "perf.data", "-a"], "-a is not supported: it is for a run"),
    (["-i", "perf.data"], "collect trace record"),
    (["-o", "perf.data", "true"], "would destroy a recording")])
def test_a_mistake_names_its_fix(lab, words, message):
    if "perf.data" in words:
        lab.record("-N", "true")
    assert message in lab.run(lab.collect, "trace", *words, status=2)[1]


def test_help_describes_its_own_defaults(lab):
    out, _ = lab.run(lab.collect, "trace", "--help")
    assert "(default: all)" in out and "cycles" not in out
