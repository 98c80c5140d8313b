"""Workloads whose stacks are known, and readers of `collect report`'s text."""

import collections
import re
import signal
import subprocess

from harness import EVENT, children, state, threads, wait_for

# The start of a workload. `calls(count)` makes that many samples of EVENT.
ENTER = r"""
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

[[gnu::always_inline]] inline void enter() {
#if defined(__x86_64__)
  long number = SYS_getppid;
  asm volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
#else
  syscall(SYS_getppid);
#endif
}
void calls(int count) { while (count-- > 0) enter(); }
"""

# Every count is known: 1,000 samples in `early` and then 3,000 in `late`, of which a third go
# through a function that calls itself; and 500 in a second thread.
PHASES = ENTER + r"""
void recurse(int depth) { depth > 0 ? recurse(depth - 1) : calls(1000); }
void early() { calls(1000); }
void late() { calls(2000); recurse(3); }
void* aside(void*) { prctl(PR_SET_NAME, "second"); calls(500); return nullptr; }

int main(int, char** words) {
  prctl(PR_SET_NAME, words[1]);
  early();
  usleep(400000);
  late();
  pthread_t thread;
  pthread_create(&thread, nullptr, aside, nullptr);
  pthread_join(thread, nullptr);
}
"""

# Its page faults are in known functions, of two threads and two files.
FAULTS = r"""
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

char* fresh(int pages) {
  void* start = mmap(nullptr, pages * 4096L, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  madvise(start, pages * 4096L, MADV_NOHUGEPAGE);
  return static_cast<char*>(start);
}
void touch(int pages) { for (char* at = fresh(pages); pages-- > 0; at += 4096) *at = 1; }
// Nothing else calls this function of the C library.
void scramble(int pages) { memfrob(fresh(pages), pages * 4096L); }
void parse() { touch(700); }
void render() { touch(300); for (char* at = fresh(200), i = 0; i < 100; ++i) at[i * 8192] = 1; }
void* work(void*) { prctl(PR_SET_NAME, "worker"); scramble(250); return nullptr; }

int main() {
  parse();
  render();
  pthread_t thread;
  pthread_create(&thread, nullptr, work, nullptr);
  pthread_join(thread, nullptr);
}
"""

Row = collections.namedtuple("Row", "self total samples labels")


def build(directory, name, source):
    words = ["g++", "-g", "-O0", "-pthread", "-x", "c++", "-", "-o", directory / name]
    subprocess.run(words, input=source.encode(), check=True)
    return directory / name


def record_with_loss(lab):
    """Returns how many samples were lost, while the recorder was stopped."""
    recorder = lab.start("-e", EVENT, "-g", "-m", 8, lab.stress, "syscalls", "-n", 20_000, "--gate")
    recorder.expect("ready")
    pid = children(recorder.pid)["collect-stress"]
    recorder.freeze()
    recorder.tell()
    wait_for(lambda: state(pid) == "Z" and len(threads(pid)) == 1, "the workload's end")
    recorder.send_signal(signal.SIGCONT)
    lost = recorder.finish()["lost"]
    assert lost > 0
    return lost


def rows(table):
    found = re.findall(r"^ *([\d.]+)% +(?:([\d.]+)% +)?([\d,]+)  (.*)$", table, re.M)
    return [Row(float(own), float(total or own), int(samples.replace(",", "")),
                tuple(re.split("  +", labels))) for own, total, samples, labels in found]


def stacks(folded):
    lines = [line.rsplit(" ", 1) for line in folded.splitlines()]
    counts = {tuple(stack.split(";")): int(count) for stack, count in lines}
    assert len(counts) == len(lines)
    return counts
