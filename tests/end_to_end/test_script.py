"""The options of script, evlist and buildid-list, against perf's text for the same file."""

import json
import os
import re
import shutil
import struct

import pytest

import viewers
from harness import Lab
from made_up_recording import (HEADER_ATTR, IP, MISC_USER, PID, SAMPLE, START, TID, TIME,
                               MadeUpRecording)

pytestmark = pytest.mark.one_thread

PERF_RECORD = ["unshare", "-m", "perf", "record", "-q", "-N", "--no-bpf-event"]
DETAILS = ("-k mono -e cpu-clock,page-faults -F 2000 -d -W --phys-data --data-page-size "
           "--code-page-size -I --user-regs --switch-events --namespaces --all-cgroups "
           "--sample-cpu")
STACKS = ("-g -e {cpu-clock,page-faults} -F 2000 -e sched:sched_process_exec "
          "-e sched:sched_process_exit")
# It ends by the clock, so it must get the CPU.
SPIN = "nice -n -20 {} spin --ms 50"
# Where several symbols share an address, the tools may choose different ones.
PLAIN = "-F comm,pid,tid,time,event,ip"


@pytest.fixture(scope="module")
def files(programs, session_home):
    """A lab with recordings of one short workload, which the tests only read."""
    if os.geteuid() != 0:
        pytest.skip("these tests use tracepoints and namespaces, which need root")
    with Lab(programs) as lab:
        workload = ["--", "sh", "-c", f"{SPIN.format(lab.stress)}; sleep 0.01; true"]
        lab.run(*PERF_RECORD, "-o", "details", *DETAILS.split(), *workload)
        lab.run(*PERF_RECORD, "-o", "stacks", *STACKS.split(), *workload)
        lab.record("-o", "ours", "--switch-events", *STACKS.split(), *workload)
        with (lab.dir / "stream").open("wb") as stream:
            assert lab.spawn(lab.collect, "record", "-q", "-o", "-", *STACKS.split(), *workload,
                             stdout=stream).wait() == 0
        yield lab


def ours(lab, line, **options):
    return lab.run(lab.collect, *line.split(), **options)[0]


def perfs(lab, line):
    return lab.run("perf", *line.split())[0]


def refusal(lab, line):
    return lab.run(lab.collect, *line.split(), status=2)[1]


@pytest.mark.parametrize("file, options", [
    ("details", f"--header {PLAIN}"),
    ("details", "--header-only -I"),
    ("stacks", "--header-only"),
    ("ours", "--header-only"),
    ("details", "-F comm,tid,cpu,misc,tod,time"),
    ("details", "-F tid,tod --ns"),
    ("details", "-F tid,data_src,weight,ins_lat,ip,iregs,uregs"),
    ("details", "-F tid,ip,phys_addr,data_page_size,code_page_size"),
    ("details", f"--reltime {PLAIN}"),
    ("details", f"--deltatime --ns --show-switch-events {PLAIN}"),
    ("details", "-L -F comm,tid,cpu,time"),
    ("details", "--show-task-events --show-mmap-events --show-switch-events -F comm,tid,misc,time"),
    ("details", f"--show-namespace-events --show-cgroup-events {PLAIN}"),
    ("stacks", "--show-round-events -F tid,time"),
    ("stacks", f"--show-task-events --no-inline --max-stack 1 {PLAIN}"),
    ("ours", "--show-task-events --show-mmap-events --show-switch-events -F comm,tid,cpu,time"),
    ("ours", f"--comms sleep,sh -G {PLAIN}"),
    ("ours", f"-c collect-stress --dsos collect-stress -G {PLAIN}"),
    ("ours", f"--dsos [kernel.kallsyms] -G {PLAIN}"),
    ("ours", "-S stress_hot_function --deltatime -G -F time,ip,sym"),
    ("ours", "-S stress_hot_function --no-inline --max-stack 2 -F tid,ip"),
    ("ours", "-S stress_hot_function --no-inline --stop-bt stress_hot_function -F tid,ip,sym"),
    ("ours", "--switch-on sched:sched_process_exec --switch-off sched:sched_process_exit -F time"),
    ("ours", "--switch-on sched:sched_process_exit --show-on-off-events -F time,event"),
])
def test_script_prints_what_perf_prints(files, file, options):
    line = f"script -i {file} {options}"
    # perf's header also lists BPF programs that anyone loaded meanwhile.
    expected = re.sub(r"(?m)^# (btf info|bpf_prog_info|\tsub_prog).*\n", "", perfs(files, line))
    assert expected.count("\n") >= 3
    assert ours(files, line).splitlines() == expected.splitlines()


def test_names_may_come_from_a_file_and_a_binary_by_its_path(files):
    (files.dir / "names").write_bytes(b"map<int, int>::find\r\n stress_hot_function \r\n\r\n")
    chosen = ours(files, "script -i ours -G -S stress_hot_function")
    assert chosen and ours(files, "script -i ours -G -S other,file://names,") == chosen
    assert ours(files, f"script -i ours -G --dsos {files.stress} -S file://names") == chosen
    assert "cannot read 'absent'" in refusal(files, "script -i ours -S file://absent")


def test_filters_also_choose_among_other_records(files):
    rows = ours(files, "script -i ours --comms sleep --show-task-events -F comm").splitlines()
    assert {row.split()[0] for row in rows} == {"sleep"}
    assert re.findall(r"PERF_RECORD_(\w+)", "\n".join(rows)) == ["COMM", "EXIT"]


def test_json_has_the_details_that_the_text_has(files):
    fields = "tid,tod,misc,ip,dsoff,cgroup,iregs,phys_addr,code_page_size"
    text = ours(files, f"script -i details -F {fields}").splitlines()
    rows = map(json.loads, ours(files, f"script -i details --json -F {fields}").splitlines())
    assert text
    for line, row in zip(text, rows, strict=True):
        assert row["iregs"]["IP"] == row["ip"] and f"IP:{row['ip']} " in line
        assert line.split()[1] == row["misc"] and f" {row['cgroup']} " in line
        assert f".{row['wall_time_ns'] // 1000 % 10**6:06} " in line
        assert "dso_offset" not in row or f"({row['dso']}+{row['dso_offset']})" in line


def test_each_event_gets_a_file_as_from_perf(files, lab):
    for name in ("a", "b"):
        shutil.copy(files.dir / "details", lab.dir / name)
    perfs(lab, f"script -i a --per-event-dump {PLAIN}")
    assert ours(lab, f"script -i b --per-event-dump {PLAIN}") == ""
    for event in ("cpu-clock", "page-faults"):
        expected = (lab.dir / f"a.{event}.dump").read_text()
        assert expected and (lab.dir / f"b.{event}.dump").read_text() == expected


def test_branches_and_data_sources_are_in_perfs_words(lab):
    """No virtual machine records these, so the samples are written by hand."""
    branch_stack, data_src, any_branch = 1 << 11, 1 << 15, 8
    made = MadeUpRecording()
    del made.data[16:]
    attr = struct.pack("II4Q", 1, 128, 0, 1, IP | TID | TIME | branch_stack | data_src, 0)
    made.add(HEADER_ATTR, (attr.ljust(72, b"\0") + struct.pack("Q", any_branch)).ljust(136, b"\0"))
    level_numbers = [number << 33 | hops << 43 for number in range(1, 16) for hops in (0, 2)]
    sources = [1 << bit for bit in range(43)] + level_numbers + [0x268100142, 0x2A29080A84]
    for index, source in enumerate(sources):
        flags = index % 16 | index << 4 | index % 15 << 20
        made.add(SAMPLE, struct.pack("QIIQ", 0x1000, PID, PID, START + index)
                 + struct.pack("8Q", 2, 0x10, 0x20, flags, 0x30, 0x40, 1, source), MISC_USER)
    made.save(lab)
    for fields in ("data_src", "brstack", "brstacksym", "dso,brstack"):
        line = f"script -i perf.data -F tid,ip,sym,{fields}"
        assert ours(lab, line).splitlines() == perfs(lab, line).splitlines()


def test_rows_of_whole_cpus_and_bpf_programs_are_perfs(lab):
    """Written by hand, since a real recording of these would hold other people's processes."""
    switch_cpu_wide, ksymbol, bpf_event, out, preempted = 15, 17, 18, 1 << 13, 1 << 14
    made = MadeUpRecording()
    for time, misc in enumerate((0, out, out | preempted)):
        made.add(switch_cpu_wide, struct.pack("II", 7, 8) + made.trailer(time, 0), misc)
    made.add(ksymbol, struct.pack("QIHH16s", 0xffff << 48, 64, 1, 0, b"bpf_prog_x")
             + made.trailer(3, 0))
    made.add(bpf_event, struct.pack("HHI8x", 2, 0, 31) + made.trailer(4, 0))
    made.save(lab)
    line = "script -i perf.data --show-switch-events --show-bpf-events -F comm,tid,cpu,time"
    assert ours(lab, line) == perfs(lab, line) and ours(lab, line).count("\n") == 5


def test_samples_with_every_part_unwind_and_threads_counts_are_skipped(lab):
    lab.run(*PERF_RECORD, *DETAILS.replace(",page-faults", ":u").split(), "--transaction", "-s",
            "-o", "perf.data", "--call-graph", "dwarf,4096",
            "--", "sh", "-c", f"{SPIN.format(lab.stress)}; true")
    line = "script -i perf.data -G -F tid,time,ip,iregs,uregs,phys_addr,code_page_size"
    assert ours(lab, line) == perfs(lab, line)
    assert re.search(r"\w;\w+;stress_hot_function", ours(lab, "report -i perf.data --folded"))


@pytest.mark.parametrize("option", ["-D", "--dump-unsorted-raw-trace"])
def test_a_raw_dump_has_perfs_bytes_and_lines(files, option):
    def kernel_records(text):
        """perf also dumps its own records, and gives each record's offset."""
        layout = (r"^(\. \.\.\. raw event.*\n(?:\.  .*\n)+)\n([\d ]+)(?: 0x\w+)? "
                  r"(\[.*(?:\n\.{3,5} [F\d ].*)*)")
        return [parts for parts in re.findall(layout, text, re.M)
                if re.search(r"RECORD_(SAMPLE|MMAP|COMM|FORK|EXIT|SWITCH)", parts[2])]

    line = f"script -i ours {option}"
    assert kernel_records(ours(files, line)) == kernel_records(perfs(files, line)) != []


def test_a_header_comes_first_also_from_a_pipe(files):
    with (files.dir / "stream").open("rb") as stream:
        header, rows = ours(files, "script -i - --header -F tid", stdin=stream).split("\n#\n")
    assert header.startswith("# ========\n") and "# event : name = page-faults" in header
    assert rows == ours(files, "script -i stream -F tid")


@pytest.mark.parametrize("file", ["details", "stacks", "ours"])
def test_evlist_prints_what_perf_prints(files, file):
    for options in ("", "-v", "-F", "-g", "-F --trace-fields"):
        line = f"evlist -i {file} {options}"
        assert ours(files, line) == re.sub(r"# Tip: .*\n", "", perfs(files, line))


def test_evlist_reads_a_stream(files):
    line = "evlist -F --trace-fields -i"
    assert ours(files, f"{line} stream") == ours(files, f"{line} ours")


@pytest.mark.parametrize("options", ["-i stacks", "-i ours", "-H -i ours", "-k", "-i /bin/sh"])
def test_buildid_list_prints_what_perf_prints(files, options):
    expected = sorted(perfs(files, f"buildid-list {options}").splitlines())
    assert expected and sorted(ours(files, f"buildid-list {options}").splitlines()) == expected


def test_buildid_list_of_a_stream_and_of_the_kernels_maps(files):
    program = f"{viewers.build_id_of(files.stress)} {files.stress}"
    assert program in ours(files, "buildid-list -i stream").splitlines()
    [kernel] = [row for row in perfs(files, "buildid-list -m").splitlines() if "[kernel." in row]
    assert kernel in ours(files, "buildid-list -m").splitlines()


@pytest.mark.parametrize("line, words", [
    ("script -i stacks -F +tod", "record with -k"),
    ("script -i ours -F +phys_addr", "have no field 'phys_addr'"),
    ("script -i ours -F +insn", "collect annotate"),
    ("script -i ours --reltime --deltatime", "either"),
    ("script -i ours --json --show-task-events", "leave out --json"),
    ("script -i ours --switch-on absent", "absent"),
    ("script -i ours -s stackcollapse.py", "--json"),
    ("script -i ours -D --comms sh", "a raw dump has every record"),
    ("script report flamegraph", "--html"),
    ("script flamegraph -a -F 99 sleep 1", "--html"),
    ("evlist -i ours -g -v", "-g shows only names"),
    ("why -i ours --comms sh", "use --pid or --tid"),
    ("export -i ours --dsos libc.so.6", "is not supported"),
])
def test_what_cannot_be_done_is_refused_with_a_way_out(files, line, words):
    assert words in refusal(files, line)


def test_each_of_perfs_commands_and_global_options_works_or_is_refused(files):
    known = ours(files, "--list-cmds").split() + ours(files, "--list-opts").split() + ["help"]
    for word in (perfs(files, "--list-cmds") + perfs(files, "--list-opts")).split():
        if word not in known:
            assert re.search(f"'{word}' is not supported\n.*fix: ", refusal(files, word))
    assert ours(files, "--no-pager evlist -i ours") == ours(files, "evlist -i ours")
