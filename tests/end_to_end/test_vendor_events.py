"""Vendors' event names, against the vendors' own tables; and collect list, beside perf list."""

import json
import os
import platform
import re

import pytest

import fake_machines
import viewers
from harness import CPUS

pytestmark = pytest.mark.plain_build


def intel(event, umask, cmask=0):
    return event | umask << 8 | cmask << 24


def amd(event):
    return event & 0xff | event >> 8 << 32


# From github.com/intel/perfmon, SKL/events/skylake_core.json. The last two rows are from Intel's
# copy of its tables in Linux, tools/perf/pmu-events/arch/x86.
SKYLAKE = {
    "ld_blocks.store_forward": intel(0x03, 0x02),
    "LD_BLOCKS.NO_SR": intel(0x03, 0x08),
    "ld_blocks_partial.address_alias": intel(0x07, 0x01),
    "Dtlb_Load_Misses.Walk_Completed": intel(0x08, 0x0e),
    "dtlb_load_misses.walk_active": intel(0x08, 0x10, cmask=1),
    "mem_load_retired.l3_miss": intel(0xd1, 0x20),
    "cycle_activity.stalls_l3_miss": intel(0xa3, 0x06, cmask=6),
}
# The kernel puts these codes on Intel's fixed counters.
FIXED = {"inst_retired.any": 0xc0, "cpu_clk_unhalted.thread": 0x3c,
         "cpu_clk_unhalted.ref_tsc": 0x300}
LATER_INTEL = {name: SKYLAKE[name] for name in list(SKYLAKE)[-2:]}
# From AMD's table in Linux, tools/perf/pmu-events/arch/x86/amdzen4/branch.json, where they are
# ex_ret_brn, ex_ret_brn_misp, ex_ret_near_ret and ex_ret_msprd_brnch_instr_dir_msmtch.
ZEN4 = {
    "retired_branch_instructions": amd(0xc2),
    "RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED": amd(0xc3),
    "retired_near_returns": amd(0xc8),
    "retired_branch_mispredicted_direction_mismatch": amd(0x1c7),
}
# From github.com/ARM-software/data, pmu/neoverse-n1.json.
NEOVERSE_N1 = {"l1i_cache_refill": 1, "L1D_TLB_REFILL": 5, "mem_access": 19,
               "l2d_cache_refill": 23, "inst_spec": 27}
# libpfm4 has the tables of only one architecture. To check Arm's on x86, run `make -C lib
# ARCH=arm64` in libpfm4's source, and name that folder lib in this variable.
ARM_LIBPFM = os.environ.get("COLLECT_TEST_ARM_LIBPFM")


def environment(lab, cpu):
    extra = {"LIBPFM_FORCE_PMU": cpu}
    if not cpu.startswith("arm"):
        if platform.machine() != "x86_64":
            pytest.skip("this libpfm4 has no tables for x86")
        machine = fake_machines.amd(lab) if cpu.startswith("amd") else fake_machines.intel(lab)
        return {**machine.env, **extra}
    if ARM_LIBPFM:
        extra["LD_LIBRARY_PATH"] = ARM_LIBPFM
    elif platform.machine() != "aarch64":
        pytest.skip("this libpfm4 has no tables for Arm; see COLLECT_TEST_ARM_LIBPFM")
    pmu = fake_machines.Pmu("armv8_pmuv3_0", "arm", 108, 6, CPUS, fake_machines.ARM_EVENTS)
    return {**fake_machines.Machine(lab, [pmu]).env, **extra}


def recorded(lab, env, *words):
    """Each event's attr, as perf reads it from the file."""
    lab.record("-N", *words, "true", env=env)
    return {name: attr for name, attr in viewers.attrs(lab.data) if not name.startswith("dummy")}


def listed(lab, *words, **options):
    return json.loads(lab.run(lab.collect, "list", "--json", *words, **options)[0])


@pytest.mark.parametrize("cpu, table", [
    ("skl", SKYLAKE | FIXED), ("icl", LATER_INTEL | FIXED), ("spr", LATER_INTEL | FIXED),
    ("amd64_fam19h_zen4", ZEN4), ("arm_n1", NEOVERSE_N1),
])
def test_encodings_are_the_vendors(lab, cpu, table):
    env = environment(lab, cpu)
    attrs = recorded(lab, env, "-e", ",".join(table))
    assert {name: (attr["type"], int(attr["config"], 16)) for name, attr in attrs.items()} \
        == {name: ("4", config) for name, config in table.items()}
    terms = {event["name"]: event["terms"] for event in listed(lab, "--details", "vendor", env=env)}
    assert {name: int(terms[name.lower()].split("=")[1][:-1], 16) for name in table} == table


def test_every_spelling_is_the_raw_event_with_its_modifiers(lab):
    same = {
        "mem_load_retired.l3_miss": "r20d1",
        "MEM_LOAD_RETIRED.L3_MISS:u": "r20d1:u",
        "mem_load_retired.l3_miss:kpp": "r20d1:kpp",
        "mem_load_retired.l3_miss/period=1000/u": "cpu/event=0xd1,umask=0x20,period=1000/u",
        "cpu/mem_load_retired.l3_miss,period=99/k": "cpu/event=0xd1,umask=0x20,period=99/k",
        "mem_load_retired:l3_miss:k": "r20d1:k",
        "skl::mem_load_retired:l3_miss:c=2:i:u": "r28020d1:u",
    }
    attrs = recorded(lab, environment(lab, "skl"), "--pfm-events", ",".join(same),
                     "-e", ",".join(same.values()))
    assert {name: attrs[name] for name in same} == {name: attrs[raw] for name, raw in same.items()}


def test_an_ordinary_user_counts_a_group_of_them(lab):
    env = environment(lab, "skl")
    lab.drop_root()
    text = lab.run(lab.collect, "stat", "-x,", "-e", "{ld_blocks.no_sr,mem_load_retired:l3_miss}:u",
                   "true", env=env)[1]
    assert re.findall(r"^[1-9]\d*,,([\w.:]+),", text, re.M) \
        == ["ld_blocks.no_sr", "mem_load_retired:l3_miss"]


def test_on_a_hybrid_cpu_the_event_goes_to_the_core_of_its_table(lab):
    env = {**environment(lab, "spr"), **fake_machines.intel_hybrid(lab).env}
    (lab.dir / "fake-sysfs/bus/event_source/devices/cpu/type").unlink()
    assert list(recorded(lab, env, "-e", "mem_load_retired.l3_miss:u")) \
        == ["cpu_core/mem_load_retired.l3_miss/u"]


@pytest.mark.parametrize("cpu, event, fix", [
    ("skl", "mem_load_retired.l3_mis", "mem_load_retired.l3_miss"),
    ("skl", "mem_load_retired:l3_miss:e", ":e=1"),
    ("none", "mem_load_retired.l3_miss", "no event names for this CPU"),
])
def test_a_wrong_name_gets_its_fix(lab, cpu, event, fix):
    text = lab.run(lab.collect, "stat", "-e", event, "true", env=environment(lab, cpu), status=2)[1]
    assert fix in text.partition("fix:")[2]


def test_only_a_vendors_name_loads_libpfm(lab):
    env = {**environment(lab, "skl"), "LD_DEBUG": "files"}

    def loads(*words):
        return "libpfm" in lab.run(lab.collect, *words, env=env)[1]

    assert loads("stat", "-e", "ld_blocks.no_sr", "true")
    assert not loads("stat", "-d", "-e", "cycles,cpu/event=1/,slots,sched:sched_switch", "true")
    assert not loads("list", "hw", "sw", "cache", "sched:*")


@pytest.mark.parametrize("words", ["sw", "sched:*", "tracepoint", "sched:*wak* sw", "pmu"])
def test_list_has_perfs_names(lab, words):
    def names(*tool):
        text = lab.run("unshare", "-m", *tool, "list", "--no-desc", *words.split())[0]
        # Each tool has its own tables of vendors' events, and perf has ftrace's events too.
        found = re.findall(r"^  (\S+)(?: OR (\S+))? +\[(?!vendor)", text, re.M)
        return {alias if alias.endswith("/") else name for name, alias in found
                if not name.startswith("ftrace:")}

    assert names(lab.collect) == names("perf")


def test_list_on_a_machine_with_a_pmu(lab):
    env = environment(lab, "skl")

    def kinds(*words):
        return {event["kind"] for event in listed(lab, *words, env=env)}

    assert list(map(kinds, ["hw", "CACHE", "pmu"])) == [{"hardware"}, {"cache"}, {"pmu", "vendor"}]
    text = lab.run(lab.collect, "list", "--details", "MEM_LOAD_RETIRED.L3_M*", "/slots", env=env)[0]
    assert re.fullmatch(r"  cpu/slots/ +\[pmu\]\n +cpu/event=0x00,umask=0x4/\n"
                        r"  mem_load_retired.l3_miss +\[vendor\]\n +\[.*L3.*\]\n"
                        r" +cpu/config=0x20d1/\n", text)
    assert "no lists of metrics" in lab.run(lab.collect, "list", "metricgroup", status=2)[1]


def test_list_sdt_has_the_probes_of_cached_programs(lab):
    (lab.dir / "app.c").write_text("#include <sys/sdt.h>\nint main() { DTRACE_PROBE(app, go); }\n")
    lab.run("cc", "-o", "app", "app.c")
    lab.run("perf", "buildid-cache", "--add", "app")
    assert "sdt_app:go" in lab.run("perf", "list", "sdt")[0]
    assert [event["name"] for event in listed(lab, "sdt")] == [f"usdt:{lab.dir}/app:app:go"]
