#include "os/mapping.h"

#include <sys/mman.h>

#include "os/fd.h"
#include "os/out_of_memory.h"
#include "os/text.h"

namespace collect::os {

std::size_t page_size() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

Mapping::Mapping(void* address, std::size_t size) {
  if (address != MAP_FAILED) bytes_ = {static_cast<std::byte*>(address), size};
}

Mapping::~Mapping() {
  if (*this) ::munmap(bytes_.data(), bytes_.size());
}

Mapping Mapping::anonymous(std::size_t size) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  Mapping mapping(::mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0), size);
  if (!mapping) {
    throw_errno("cannot reserve " + format_bytes(size) + " of memory",
                more_memory_advice() + ", or lower `Resources::buffer_bytes`");
  }
  ::madvise(mapping.bytes_.data(), size, MADV_HUGEPAGE);
  return mapping;
}

Mapping Mapping::shared(int fd, std::size_t size, bool writable) {
  const int protection = writable ? PROT_READ | PROT_WRITE : PROT_READ;
  return {::mmap(nullptr, size, protection, MAP_SHARED, fd, 0), size};
}

}  // namespace collect::os
