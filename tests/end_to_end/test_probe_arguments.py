"""Probes' arguments and return values, USDT probes, and spans that carry them."""

import json
import re

import pytest

import viewers
from source_programs import build

# Request 7 is the slow one. `app:guarded` fires only while its semaphore is raised.
SERVER = r"""
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <sys/sdt.h>
#include <unistd.h>
#define SEMAPHORE(name) [[gnu::section(".probes")]] volatile unsigned short name##_semaphore
SEMAPHORE(app_begin); SEMAPHORE(app_done); SEMAPHORE(app_guarded); SEMAPHORE(app_places);
SEMAPHORE(app_sizes); SEMAPHORE(app_ratio); SEMAPHORE(other_done);
struct Request { long id; int size; const char* path; };
long totals[2] = {11, 22};

extern "C" [[gnu::noipa]] int handle(long id, const char* path, Request* request) {
  STAP_PROBE2(app, begin, id, path);
  if (id == 7) usleep(300000);
  STAP_PROBE1(app, done, -request->size);
  return -int(id);
}
[[gnu::noipa]] void others(Request* request, short small, double ratio) {
  STAP_PROBE4(app, places, 5, request->size, totals[1], small);
  STAP_PROBE1(app, sizes, request->size);
  STAP_PROBE1(app, sizes, request->id << 40);
  STAP_PROBE2(app, ratio, ratio, small);
  STAP_PROBE(other, done);
}
int main(int count, char**) {
  if (count > 1) { puts("ready"); fflush(stdout); getchar(); }
  for (long id = 1; id <= 10; ++id) {
    char path[16];
    sprintf(path, "/page/%ld", id);
    Request request{id, int(100 * id), path};
    handle(id, path, &request);
    if (app_guarded_semaphore) STAP_PROBE1(app, guarded, id);
    if (id == 3) others(&request, -2, 0.5);
  }
  if (count > 1) { puts("done"); fflush(stdout); getchar(); printf("%d\n", app_guarded_semaphore); }
}
"""
IDS = range(1, 11)


def fields(lab, event):
    lines = lab.run(lab.collect, "script", "--json", "-i", "perf.data")[0].splitlines()
    return [{name: value for name, value in row["fields"].items() if not name.startswith("__")}
            for row in map(json.loads, lines) if row["event"] == event]


def test_arguments_and_return_values(lab):
    build(lab, source=SERVER)
    lab.record("-e", "uprobe:./program:handle id=%di path=$arg2:string size=+8(%rdx):s32, "
               "again = +0(+16($ARG3)):STRING %EDI/name=entry/, "
               "uretprobe:./program:handle $retval:s32", "--filter", "retval < -8", "./program")
    assert fields(lab, "entry") == [{"id": id, "path": f"/page/{id}", "size": 100 * id,
                                     "again": f"/page/{id}", "edi": id} for id in IDS]
    assert fields(lab, "uretprobe:./program:handle") == [{"retval": -9}, {"retval": -10}]
    ours = lab.run(lab.collect, "script", "-i", "perf.data", "-F", "trace")[0].splitlines()
    assert 'id=0x7 path="/page/7" size=700' in ours[6]
    theirs = viewers.script(lab.data, "trace:trace")
    assert [row.split() for row in ours] == [row.split() for row in theirs]


@pytest.mark.parametrize("flags", ["g++", "g++ -O0 -no-pie", "clang++ -Wno-unknown-attributes -O0"])
def test_usdt_probes_have_their_arguments_wherever_those_are(lab, flags):
    compiler, *flags = flags.split()
    build(lab, *flags, compiler=compiler, source=SERVER)
    events = ["app:begin id=$arg1 path=$arg2:string", "app:done", "guarded", "places", "sizes",
              "ratio"]
    recorder = lab.launch("-e", ",".join(f"usdt:./program:{each}" for each in events), "./program")
    recorder.finish()

    def of(name):
        return fields(lab, f"usdt:./program:{name}")

    assert of("app:begin") == [{"id": id, "path": f"/page/{id}"} for id in IDS]
    assert of("app:done") == [{"arg1": -100 * id} for id in IDS]
    assert of("guarded") == [{"arg1": id} for id in IDS]
    assert of("places") == [{"arg1": 5, "arg2": 300, "arg3": 22, "arg4": -2}]
    assert of("sizes") == [{"arg1": 300}, {"arg1": 3 << 40}]
    assert of("ratio") == [{"arg2": -2}]
    assert "'usdt:./program:ratio' is recorded without arg1" in recorder.messages


def test_a_running_programs_semaphore_is_raised_and_lowered_again(lab):
    server = lab.spawn(build(lab, source=SERVER), "wait")
    server.expect("ready")
    recorder = lab.start("-e", "usdt:./program:guarded", "-p", server.pid)
    server.tell()
    server.expect("done")
    assert recorder.interrupt()["recorded"] == 10
    server.tell()
    server.expect("0")


@pytest.mark.parametrize("span, expected", [
    ("./program:handle id=%di status=$retval:s32 path=%si:string",
     {"id": 7, "path": "/page/7", "status": -7}),
    ("usdt:./program:begin id=$arg1..usdt:./program:app:done id=$arg1", {"id": 7, "end.id": -700}),
])
def test_the_slowest_span_carries_its_requests_id(lab, span, expected):
    lab.record("--span", span, build(lab, source=SERVER))
    words = [lab.collect, "why", "-i", "perf.data", "--slowest"]
    spans = json.loads(lab.run(*words, 10, "--json")[0])["spans"]
    assert spans[0]["fields"] == expected
    assert sorted(each["fields"]["id"] for each in spans) == list(IDS)
    shown = " ".join(f"{name}={json.dumps(value)}" for name, value in expected.items())
    assert re.search(rf"\n1\. .*\n   {shown}\n", lab.run(*words, 1)[0])


def test_usdt_probes_are_listed_and_mistakes_name_the_fix(lab):
    build(lab, source=SERVER)
    listed = json.loads(lab.run(lab.collect, "list", "--json", "usdt:./program:*done")[0])
    assert [each["name"] for each in listed] == [
        "usdt:./program:app:done", "usdt:./program:other:done"]
    assert lab.run(lab.collect, "list", "usdt:./program")[0].count("[usdt]") == 7
    for event, message in {
        "usdt:./program:done": "choose from app:done, other:done",
        "usdt:./program:app:begn": "did you mean 'app:begin'",
        f"usdt:{lab.stress}:begin": "has no USDT probes",
        "usdt:./program:begin $arg3": "the probe has only 2",
        "usdt:./program:ratio $arg1": "the kernel cannot fetch",
        "uprobe:./program:handle $retval": "use uretprobe",
        "uretprobe:./program:handle $arg1": "only at the start of a function",
        "uprobe:./program:handle a=%di b=%nothing c=%si": "Invalid register name in 'b=%nothing'",
        "uprobe:./program:handle a=%di;b": "is not something that a probe can fetch",
        "uprobe:./program:handle id=di": "write a register as %di",
        "uprobe:./program:handle id": "arguments follow its symbol after spaces",
        "uprobe:./program:handle/id=%di/": "arguments follow its symbol after spaces",
    }.items():
        assert message in lab.run(lab.collect, "record", "-e", event, "true", status=2)[1]
