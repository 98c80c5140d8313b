"""Each way in which toolchains store symbols, DWARF and unwind rules, and in which running code
can stop looking like its file."""

import functools
import http.server
import os
import platform
import re
import shutil
import socket
import threading

import pytest

import viewers
from harness import EVENT, FULL
from subjects import (CALLERS, INLINED, LEAF, SOURCE, names, place, record, samples, stack,
                      wait_until_held)

pytestmark = [pytest.mark.one_thread,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="the subject is x86 code")]

WHOLE = INLINED + CALLERS
SEPARATE = "objcopy --only-keep-debug {} subject kept.debug; " \
    "objcopy --strip-all --add-gnu-debuglink=kept.debug subject"
MINI = "objcopy --only-keep-debug subject mini; objcopy --strip-debug mini; strip subject; " \
    "xz mini; objcopy --add-section .gnu_debugdata=mini.xz subject"
DWZ = "cp subject twin; dwz {} -m shared.debug subject twin"
PACKAGE = "{} -e subject -o subject.dwp; rm *.dwo"

# How it is compiled, and what is done to it then.
USUAL_FORMS = {
    "zstd": ("g++", "objcopy --compress-debug-sections=zstd subject"),
    "minidebuginfo": ("g++", MINI),
    "dwz": ("g++", DWZ.format("")),
    "dwo": ("g++ -gsplit-dwarf", ""),
    "dwp_4": ("g++ -gsplit-dwarf -gdwarf-4", PACKAGE.format("dwp")),
    "no_symbol_table": ("g++", "objcopy --strip-all --keep-section='.debug_*' subject"),
}
MORE_FORMS = {
    "dwarf_2": ("g++ -gdwarf-2", ""),
    "dwarf_3": ("g++ -gdwarf-3", ""),
    "dwarf64": ("g++ -gdwarf64", ""),
    "g1": ("g++ -g0 -g1", ""),
    "g3_types": ("g++ -g3 -fdebug-types-section", ""),
    "lto": ("g++ -flto -fno-ipa-cp -fno-ipa-sra -rdynamic", ""),
    "zlib": ("g++ -gz", ""),
    "zlib_gnu": ("g++", "objcopy --compress-debug-sections=zlib-gnu subject"),
    "separate_zstd": ("g++", SEPARATE.format("--compress-debug-sections=zstd")),
    "separate_zlib_gnu": ("g++", SEPARATE.format("--compress-debug-sections=zlib-gnu")),
    "separate_debug_frame": ("g++ -fno-exceptions -fno-asynchronous-unwind-tables",
                             SEPARATE.format("--compress-debug-sections=zstd")),
    "separate_dwz": ("g++", f"{DWZ.format('')}; {SEPARATE.format('')}"),
    "separate_dwo": ("g++ -gsplit-dwarf", SEPARATE.format("")),
    "dwz_5": ("g++", DWZ.format("--dwarf-5")),
    "dwz_zstd": ("g++", f"{DWZ.format('')}; objcopy --compress-debug-sections=zstd shared.debug"),
    "dwo_4": ("g++ -gsplit-dwarf -gdwarf-4", ""),
    "dwo_zstd": ("g++ -gsplit-dwarf", "objcopy --compress-debug-sections=zstd *.dwo"),
    "dwo_no_build_id": ("g++ -gsplit-dwarf -Wl,--build-id=none", ""),
    "static": ("g++ -static", ""),
    "static_pie": ("g++ -static-pie", ""),
    "no_eh_frame_hdr": ("g++ -Wl,--no-eh-frame-hdr", ""),
    "short_build_id": ("g++ -Wl,--build-id=md5", ""),
    "long_build_id": (f"g++ -Wl,--build-id=0x{'5a' * 32}", ""),
    "gold": ("g++ -fuse-ld=gold -Wl,--gdb-index", ""),
    "lld": ("g++ -fuse-ld=lld", ""),
    "mold": ("g++ -fuse-ld=mold -Wl,--compress-debug-sections=zstd", ""),
    "clang": ("clang++", ""),
    "clang_dwo": ("clang++ -gsplit-dwarf", ""),
    "clang_dwp": ("clang++ -gsplit-dwarf", PACKAGE.format("llvm-dwp")),
    "clang_thin_lto": ("clang++ -flto=thin -fuse-ld=lld -rdynamic", ""),
}


def build(lab, compiler, afterwards):
    """Everything is made in a folder, which a test can then remove."""
    program, *flags = compiler.split()
    lab.run("sh", "-ec", f"mkdir made; cd made; {program} -O2 -g {' '.join(flags)} -c {SOURCE}; "
            f"{compiler} subject.o -o subject; rm subject.o; {afterwards}")
    return lab.dir / "made/subject"


def by_gdb(lab, binary):
    """The functions at the same moment."""
    out = lab.run("gdb", "-batch", "-nx", "-ex", "catch syscall getppid", "-ex", "run", "-ex", "bt",
                  binary)[0]
    return re.findall(r"^#\d+ +(?:0x\w+ in )?(.+?) ?\(", out, re.M)


def last_parts(functions):
    return [re.sub(r"^.*::|\.\w+\.\d+$", "", name or "") for name in functions]


@pytest.mark.parametrize("form", [*USUAL_FORMS, *(MORE_FORMS if FULL else [])])
def test_each_form_is_read_cached_and_archived(lab, form):
    binary = build(lab, *{**USUAL_FORMS, **MORE_FORMS}[form])
    record(lab, binary)
    cache = lab.cache.rename(lab.home / "aside")
    lines = [] if form == "minidebuginfo" else ["-F", "+srcline"]
    [sample] = samples(lab, *lines)
    expected = last_parts(CALLERS if form == "minidebuginfo" else WHOLE)
    assert last_parts(names(sample))[:len(expected)] == expected
    assert ("subject.cpp" in str(sample)) == bool(lines)
    # Debian 12's gdb cannot read these.
    if FULL and form not in ("dwz_5", "clang_dwp"):
        assert last_parts(by_gdb(lab, binary))[:len(expected)] == expected

    lab.run(lab.collect, "archive", "perf.data")
    shutil.rmtree(binary.parent)
    assert samples(lab, *lines, "--symfs", "perf.data.symbols") == [sample]
    cache.rename(lab.cache)
    assert samples(lab, *lines) == [sample]


def test_a_stripped_file_needs_no_shared_debug_file(lab):
    record(lab, build(lab, "g++", f"{DWZ.format('')}; rm shared.debug; strip -g subject"))
    assert stack(lab)[:4] == CALLERS


DAMAGE = "printf '%0200d' 0 >junk; objcopy --update-section {}=junk subject"


@pytest.mark.parametrize("compiler, afterwards, warning, leaf", [
    ("g++ -gsplit-dwarf", "rm *.dwo", ".dwo files are missing", LEAF),
    ("g++", f"{DWZ.format('')}; rm shared.debug", "'shared.debug' is missing", LEAF),
    ("g++", DAMAGE.format(".debug_info"), "cannot read the debug information", LEAF),
    ("g++", f"{MINI}; {DAMAGE.format('.gnu_debugdata')}", ".gnu_debugdata", None),
    ("g++", r"printf '\0\0\0\0\0\0\0\0' | dd of=subject bs=1 seek=40 conv=notrunc;"
     r"printf '\0\0\0\0' | dd of=subject bs=1 seek=60 conv=notrunc", "no section headers", None),
], ids=["dwo", "dwz", "dwarf", "minidebuginfo", "sections"])
def test_what_cannot_be_read_gets_a_warning(lab, compiler, afterwards, warning, leaf):
    record(lab, build(lab, compiler, afterwards))
    assert samples(lab, warning=warning)[0]["sym"] == leaf


CALLER = """
#include <string.h>
#include <unistd.h>
int main(int count, char** words) { return getppid() == (int)strnlen(words[0], count); }
"""


@pytest.mark.parametrize("linker", ["lld", *(
    ["bfd", "gold", "mold", "bfd -Wl,-z,ibtplt", "lld -Wl,-z,force-ibt", "lld -Wl,-z,now",
     "bfd -static", "lld -static"] if FULL else [])])
def test_every_instruction_of_a_linkage_stub_has_its_caller(lab, linker):
    (lab.dir / "main.c").write_text(CALLER)
    lab.run("gcc", "-O2", "-no-pie", *f"-fuse-ld={linker}".split(), "main.c", "-o", "main")
    calls = lab.run("objdump", "-d", "--disassemble=main", "main")[0]
    # strnlen has a stub even in a static program. Follow it as far as the dynamic loader.
    at = int(re.findall(r"call +(\w+) ", calls)[-1], 16)
    steps = lab.run("gdb", "-batch", "-nx", "-ex", "start", "-ex", f"tbreak *{at}",
                    "-ex", "continue",
                    *["-ex", "x/i $pc", "-ex", "info symbol $pc", "-ex", "stepi"] * 10, "main")[0]
    path = re.findall(r"=> 0x(\w+)[^\n]*\n(?:[^\n]*section \.i?plt|No symbol)", steps)
    assert path and int(path[0], 16) == at
    for address in path:
        lab.record("-N", "-e", f"mem:0x{address}:x", "--call-graph", "dwarf", "./main")
        found = names(samples(lab)[-1])
        assert found[1] == "main" or "static" in linker and "main" in found, address
        assert address != path[0] or re.search(r"strnlen\w*[@$]plt", found[0])


MOVES_ITS_CODE = r"""
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((noinline, aligned(4096), section("moved"))) void leaf(void) {
  long number = SYS_getppid;
  asm volatile("syscall; nop; .balign 4096" : "+a"(number) : : "rcx", "r11", "memory");
}

int main(int count, char** words) {
  static char copy[4096];
  if (words[1][0] == 'm') {
    memcpy(copy, leaf, sizeof copy);
    mmap(leaf, sizeof copy, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    memcpy(leaf, copy, sizeof copy);
    mprotect(leaf, sizeof copy, PROT_READ | PROT_EXEC);
  }
  puts("ready");
  fflush(stdout);
  getchar();
  leaf();
  return 0;
}
"""


@pytest.fixture
def mover(lab):
    (lab.dir / "mover.c").write_text(MOVES_ITS_CODE)
    lab.run("gcc", "-O1", "mover.c", "-o", "mover")
    return lab.dir / "mover"


def record_running(lab, program, *flags):
    recorder = lab.start("-e", EVENT, "--call-graph", "dwarf", *flags, "-p", program.pid)
    program.tell()
    recorder.finish()


@pytest.mark.parametrize("how", ["launched", "launched_with_data_maps", "attached"])
def test_code_that_is_copied_into_anonymous_memory(lab, mover, how):
    if how == "attached":
        program = lab.spawn(mover, "move")
        program.expect("ready")
        record_running(lab, program)
    else:
        with open(os.devnull) as nothing:
            record(lab, *(["-d"] if "data" in how else []), mover, "move", stdin=nothing)
    assert stack(lab)[:2] == ["leaf", "main"]


def test_a_binary_that_is_installed_again_while_it_runs(lab, mover):
    program = lab.spawn(mover, "stay")
    program.expect("ready")
    os.rename(shutil.copy(mover, lab.dir / "new"), mover)
    record_running(lab, program, "-N")
    program.wait()
    assert samples(lab)[0]["dso"] == f"{mover} (deleted)" and stack(lab)[0] == "leaf"
    below = lab.dir / "root" / mover.relative_to("/")
    below.parent.mkdir(parents=True)
    mover.rename(below)
    assert stack(lab, "--symfs", "root")[0] == "leaf"


@pytest.mark.parametrize("how", ["deleted", "renamed", "memfd"])
def test_a_binary_that_only_its_process_had(lab, mover, how):
    with open(os.memfd_create("program"), "wb") as memory:
        memory.write(mover.read_bytes())
        memory.flush()
        path = f"/proc/{os.getpid()}/fd/{memory.fileno()}" if how == "memfd" else mover
        program = lab.spawn(path, "stay")
    program.expect("ready")
    if how != "renamed":
        mover.unlink()
    recorder = lab.start("-e", EVENT, "-p", program.pid, "--", "cat")
    if how == "renamed":
        mover.rename(lab.dir / "other")
    wait_until_held(recorder, "program|mover|other")
    program.tell()
    program.wait()
    recorder.finish()
    assert samples(lab)[0]["sym"] == "leaf"


@pytest.fixture
def server(lab):
    """A debuginfod server, which has the files below `served`."""
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            made.asked.append(self.path)
    handler = functools.partial(Handler, directory=lab.dir / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as made:
        made.asked = []
        threading.Thread(target=made.serve_forever, args=[0.01]).start()
        yield made
        made.shutdown()


def with_servers(lab, port):
    direct = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    return {**direct, "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}",
            "DEBUGINFOD_CACHE_PATH": str(lab.dir / f"fetched-{port}")}


@pytest.mark.plain_build
def test_debuginfod_is_asked_only_when_it_is_named(lab, server):
    binary = place(lab)
    folder = lab.dir / "served/buildid" / viewers.build_id_of(binary)
    folder.mkdir(parents=True)
    lab.run("objcopy", "--only-keep-debug", binary, folder / "debuginfo")
    lab.run("strip", binary)
    named = with_servers(lab, server.server_port)
    record(lab, binary, env=named)
    assert stack(lab)[0] is None and server.asked == []
    assert stack(lab, env=named) == WHOLE

    lab.empty_cache()
    binary.rename(folder / "executable")
    assert stack(lab, env=named) == WHOLE
    lab.run(lab.collect, "archive", "perf.data", env=named)
    assert stack(lab, "--symfs", "perf.data.symbols") == WHOLE

    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        broken = with_servers(lab, refusing.getsockname()[1])
        assert stack(lab, env=broken, warning="gave up on the servers")[0] is None
