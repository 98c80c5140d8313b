// Built twice, as two libraries that differ only in the name of their function, so that the loader
// puts the second at the addresses that the first has left.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>

/// Each event is one page fault in this function, and one getppid call.
extern "C" [[gnu::visibility("default")]] void STRESS_PLUGIN_FUNCTION(std::uint64_t events,
                                                                      char* page,
                                                                      std::size_t page_bytes) {
  for (; events > 0; --events) {
    *static_cast<volatile char*>(page) = 1;
    ::madvise(page, page_bytes, MADV_DONTNEED);
    ::syscall(SYS_getppid);
  }
}
