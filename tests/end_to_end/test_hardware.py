"""PMUs and kernels that this machine lacks, played by support/fake_pmu."""

import pytest

import fake_machines
import viewers
from harness import CPUS

pytestmark = pytest.mark.plain_build
SIX = "branches,branch-misses,cache-references,cache-misses,bus-cycles,r1"


@pytest.fixture
def two_kinds(lab):
    if len(CPUS) < 2:
        pytest.skip("a machine with two kinds of core needs two CPUs")
    return lab


def spin(lab):
    return [lab.stress, "spin", "--ms", 40]


def spin_on_both(lab):
    return ["sh", "-c", f"for cpu in {CPUS[0]} {CPUS[1]}; do "
                        f"taskset -c $cpu {lab.stress} spin --ms 60; done"]


def record(lab, machine, *words):
    """Each event's name and whether it has samples."""
    summary = lab.record(*words, env=machine.env)
    assert viewers.record_counts(lab.data)["SAMPLE"] == summary["recorded"]
    return [(event["name"], event["recorded"] > 0) for event in summary["events"]]


def refusal(lab, machine, *words):
    return lab.run(lab.collect, *words, "true", env=machine.env, status=125)[1]


def stat(lab, machine, *words):
    """Each event's name and whether it counted anything; and the messages."""
    _, messages = lab.run(lab.collect, "stat", "-x;", "-o", "counts", *words, env=machine.env)
    rows = [row.split(";") for row in (lab.dir / "counts").read_text().splitlines() if ";" in row]
    return [(row[2], row[0][0].isdigit() and float(row[0]) > 0) for row in rows], messages


def groups(lab):
    return viewers.perf("evlist", "--group", path=lab.data).split()


@pytest.mark.parametrize("words, level", [([], "2"), (["-e", "cycles:p"], "1"),
                                          (["-e", "cycles:pp"], "2"), (["-e", "cycles:P"], "2")])
def test_amd_samples_precisely_with_guests_included(lab, words, level):
    assert record(lab, fake_machines.amd(lab), *words, *spin(lab))[0][1]
    name, attr = viewers.attrs(lab.data)[0]
    assert name.startswith("cycles") and attr["precise_ip"] == level
    assert "exclude_guest" not in attr


@pytest.mark.parametrize("event, cause", [
    ("cycles:ppp", "cannot be that precise"), ("instructions:p", "cannot be that precise"),
    ("cycles:pH", "cannot leave out"), ("cycles:pu", "cannot leave out")])
def test_amd_says_why_it_cannot_be_precise(lab, event, cause):
    assert cause in refusal(lab, fake_machines.amd(lab), "record", "-e", event)


def test_an_ordinary_user_on_amd_gets_imprecise_cycles(user):
    machine = fake_machines.amd(user)
    assert record(user, machine, "-g", *spin(user)) == [("cycles:u", True)]
    assert "perf_event_paranoid=1" in refusal(user, machine, "record", "-e", "cycles:p")


@pytest.mark.parametrize("words", [["-b"], ["-b", "--all-user"], ["--call-graph", "lbr"]])
def test_an_ordinary_user_records_branches(user, words):
    machine = fake_machines.intel(user)
    assert record(user, machine, *words, *spin(user))[0][1]
    assert "perf_event_paranoid=1" in refusal(user, machine, "record", "-j", "any,k")


@pytest.mark.parametrize("linux", ["5.10", "6.1", "6.6"])
def test_big_little_records_and_counts_each_kind_of_core(two_kinds, linux):
    lab = two_kinds
    machine = fake_machines.big_little(lab, linux=linux)
    assert record(lab, machine, *spin_on_both(lab)) \
        == [("armv8_cortex_a53/cycles/", True), ("armv8_cortex_a72/cycles/", True)]
    counts, _ = stat(lab, machine, "-e", "instructions,L1-dcache-loads",
                     "taskset", "-c", CPUS[1], *spin(lab))
    assert [counted for name, counted in counts if "a72" in name] == [True, True]
    assert "hardware events" in lab.run(lab.collect, "doctor", env=machine.env)[0]


@pytest.mark.parametrize("linux", ["6.1", "6.6"])
def test_big_little_that_cannot_sample_gets_one_cpu_clock(two_kinds, linux):
    lab = two_kinds
    machine = fake_machines.big_little(lab, interrupt=False, linux=linux)
    assert record(lab, machine, "--sample-cpu", *spin_on_both(lab)) == [("cpu-clock", True)]
    assert set(viewers.count_by(lab.data, "cpu")) >= {f"[{cpu:03}]" for cpu in CPUS[:2]}
    assert record(lab, machine, "-e", "cycles:u,faults", *spin(lab)) \
        == [("cpu-clock:u", True), ("faults", True)]
    assert "no hardware events" in lab.run(lab.collect, "doctor", env=machine.env)[0]


@pytest.mark.parametrize("linux, has_index", [("4.19", False), ("5.4", False), ("5.7", True)])
def test_old_kernels_are_not_asked_for_later_features(lab, linux, has_index):
    machine = fake_machines.intel(lab, linux=linux)
    assert record(lab, machine, "--call-graph", "lbr", *spin(lab)) == [("cycles", True)]
    (_, cycles), (_, dummy) = viewers.attrs(lab.data)
    assert ("HW_INDEX" in cycles["branch_sample_type"]) == has_index
    assert ("ksymbol" in dummy) == (linux != "4.19")


def test_a_kernel_that_reports_no_build_ids_still_leaves_them_in_the_maps(lab):
    record(lab, fake_machines.intel(lab, linux="5.10"), *spin(lab))
    assert "build_id" not in viewers.attrs(lab.data)[1][1]
    assert viewers.ids_in_maps(lab.data, "collect-stress") == {viewers.build_id_of(lab.stress)}


@pytest.mark.parametrize("linux, flags", [("5.10", []), ("5.10", ["--overwrite"]), ("6.6", [])])
def test_a_threads_ring_takes_hardware_and_software_events(lab, linux, flags):
    events = "cycles,page-faults/period=1/,{cpu-clock,instructions}"
    found = record(lab, fake_machines.intel(lab, linux=linux), "--per-thread", *flags, "-e", events,
                   "sh", "-c", "i=0; while [ $((i += 1)) -lt 20000 ]; do :; done")
    assert [sampled for _, sampled in found] == [True] * 4
    assert set(viewers.count_by(lab.data, "comm")) == {"sh"}


def test_a_sample_rate_that_is_lowered_after_the_trial_is_survived(lab):
    machine = fake_machines.intel(lab)
    machine.sysctl("perf_event_max_sample_rate", 100_000)
    machine.lower_sample_rate(after_opens=1, to=1000)
    summary = lab.record("-e", "cycles", *spin(lab), env=machine.env)
    assert summary["recorded"] > 0
    assert any("1000 Hz" in note for note in summary["notes"])


def test_a_weak_group_that_does_not_fit_dissolves_whole(lab):
    machine = fake_machines.intel(lab)
    assert all(sampled for _, sampled in record(lab, machine, "-e", f"{{{SIX}}}:W", *spin(lab)))
    assert groups(lab)[:6] == SIX.split(",")
    counts, messages = stat(lab, machine, "-e", f"{{{SIX}}}:W", *spin(lab))
    assert counts == [(name, True) for name in SIX.split(",")]
    assert messages.count("opened separately") == 1
    record(lab, machine, "-e", "{cycles,branches}:W", *spin(lab))
    assert groups(lab)[0] == "{cycles,branches}"


@pytest.mark.parametrize("command, events", [
    ("record", f"{{{SIX}}}:p"), ("stat", f"{{{SIX}}}"), ("stat", "{r1,r2,r3,r4,LLC-loads}")])
def test_a_strong_group_that_does_not_fit_is_refused(lab, command, events):
    assert "does not fit in its group" in refusal(lab, fake_machines.intel(lab), command, "-e",
                                                  events)


def test_the_nmi_watchdogs_counter_is_named(lab):
    machine = fake_machines.amd(lab)
    counts, messages = stat(lab, machine, "-e", f"{{{SIX}}}", *spin(lab))
    assert all(counted for _, counted in counts) and "watchdog" not in messages
    machine.sysctl("nmi_watchdog", 1)
    counts, messages = stat(lab, machine, "-e", f"{{{SIX}}}", *spin(lab))
    assert not any(counted for _, counted in counts) and "kernel.nmi_watchdog=0" in messages
    counts, messages = stat(lab, machine, "-e", f"{{{SIX}}}:W", *spin(lab))
    assert all(counted for _, counted in counts) and "kernel.nmi_watchdog=0" in messages
    assert "watchdog" not in stat(lab, machine, "-e", "{r1,r2,r3,r4,r5}", *spin(lab))[1]
    assert "kernel.nmi_watchdog=0" in lab.run(lab.collect, "doctor", env=machine.env)[0]


@pytest.mark.parametrize("events, arranged", [
    ("topdown-retiring,cs,topdown-be-bound", "slots,topdown-retiring,topdown-be-bound,cs"),
    ("topdown-retiring,slots", "slots,topdown-retiring"),
    ("{cycles,topdown-retiring,slots}", "slots,cycles,topdown-retiring"),
    (f"{{{SIX},topdown-retiring}}:W", f"slots,topdown-retiring,{SIX}"),
])
def test_slots_leads_the_topdown_metrics(lab, events, arranged):
    counts, _ = stat(lab, fake_machines.intel(lab), "-e", events, "sleep", 0.01)
    assert counts == [(name, True) for name in arranged.split(",")]


def test_topdown_metrics_are_read_with_another_events_samples(lab):
    machine = fake_machines.intel(lab)
    assert "{slots,cycles,topdown-retiring}:S" in refusal(lab, machine, "record", "-e",
                                                          "topdown-retiring")
    lab.record("-e", "{slots,cycles,topdown-retiring}:S", *spin(lab), env=machine.env)
    assert set(viewers.count_by(lab.data, "event")) == {"slots:", "cycles:", "topdown-retiring:"}


def test_only_the_big_cores_topdown_needs_slots(two_kinds):
    counts, _ = stat(two_kinds, fake_machines.intel_hybrid(two_kinds), "-e", "topdown-retiring",
                     *spin_on_both(two_kinds))
    assert counts == [("cpu_core/slots/", True), ("cpu_core/topdown-retiring/", True),
                      ("cpu_atom/topdown-retiring/", True)]


def test_a_group_is_split_across_uncore_pmus(lab):
    machine = fake_machines.intel(lab)
    group = "{imc/cas_count_read/,imc/cas_count_write/}"
    counts, _ = stat(lab, machine, "-a", "-e", group, "true")
    assert counts == [(f"uncore_imc_{n}/cas_count_{way}/", True)
                      for n in (0, 1) for way in ("read", "write")]
    assert "does not follow tasks" in refusal(lab, machine, "stat", "-e", group)


def test_a_flight_recorder_keeps_the_switches_of_every_kind_of_core(two_kinds):
    lab = two_kinds
    naps = f"for cpu in {CPUS[0]} {CPUS[1]}; do taskset -c $cpu sleep 0.02; done"
    lab.record("--overwrite", "--switch-events", "--sample-cpu", "sh", "-c", naps,
               env=fake_machines.intel_hybrid(lab).env)
    rows = [row.split() for row in viewers.script(lab.data, "comm,cpu,time", "--show-switch-events")
            if "SWITCH" in row]
    assert {row[1] for row in rows if row[0] == "sleep"} == {f"[{cpu:03}]" for cpu in CPUS[:2]}
    assert len({tuple(row) for row in rows}) == len(rows)
