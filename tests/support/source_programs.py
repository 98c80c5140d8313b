"""Programs whose page faults are known for each line, and the means to build and record them."""

import json

# A page fault's address is that of the very instruction, so no sample skids to another line.
FAULTS = ["-e", "page-faults:u", "-c", 1]

HEADER = r"""#pragma once
#include <sys/mman.h>
inline volatile char* fresh(long pages) {
  void* start = mmap(0, pages << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(start, pages << 16, MADV_NOHUGEPAGE);
  return (volatile char*)start;
}
[[gnu::always_inline]] inline void touch(volatile char* page) {
  *page = 1;  // in touch
}
"""

# `work` has 1,000 faults of its own: 600 on one line and 400 in `twice`, which is inlined into it.
# It calls `leaf` for 200 more. `main` has 100 more in `twice`, and calls `leaf` for 50.
PROGRAM = r"""#include "pages.h"
#ifndef DIRECT
#define DIRECT 600
#endif
namespace app {
[[gnu::always_inline]] inline void twice(volatile char* page) {  // twice starts
  touch(page);  // first touch
  touch(page + (1 << 16));  // second touch
}
[[gnu::noinline]] void leaf(long count) {
  volatile char* pages = fresh(count);
  for (long i = 0; i < count; ++i)
    pages[i << 16] = 3;  // in leaf
}
[[gnu::noinline]] void work(long direct, long pairs) {  // work starts
  volatile char* pages = fresh(direct);
  for (long i = 0; i < direct; ++i)
    pages[i << 16] = 2;  // direct
  pages = fresh(2 * pairs);
  for (long i = 0; i < pairs; ++i)
    twice(pages + (i << 17));  // work inlines
  leaf(pairs);  // work calls
  asm volatile("nop");  // work ends
}
}
int main(int count, char**) {
  app::work(DIRECT * count, 200 * count);  // main calls work
  volatile char* pages = fresh(100);
  for (long i = 0; i < 50; ++i)
    app::twice(pages + (i << 17));  // main inlines
  app::leaf(50 * count);  // main calls leaf
}
"""


def line_of(comment):
    """Such as "program.cpp:18", for the line that ends with this comment."""
    [found] = [f"{name}:{number}" for name, text in (("program.cpp", PROGRAM), ("pages.h", HEADER))
               for number, line in enumerate(text.splitlines(), 1)
               if line.endswith(f"// {comment}")]
    return found


def build(lab, *flags, compiler="g++", name="program", source=PROGRAM):
    (lab.dir / "pages.h").write_text(HEADER)
    (lab.dir / "program.cpp").write_text(source)
    lab.run(compiler, "-g", "-O2", "-fno-optimize-sibling-calls", *flags, "program.cpp", "-o", name)
    return lab.dir / name


def report_rows(lab, *words):
    text = lab.run(lab.collect, "report", "--json", "-i", "perf.data", *words)[0]
    return json.loads(text)["rows"]
