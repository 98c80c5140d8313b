#pragma once

#include <string>
#include <vector>

#include "event/event.h"
#include "format/metadata.h"
#include "os/fd.h"

namespace collect::event {

/// The kernel's tracing file system. It is looked for on first use, which throws if it is out of
/// reach; where it is not mounted, a private instance is made that leaves no mount behind. Only one
/// thread at a time may use it.
class Tracefs {
 public:
  Tracefs() = default;
  /// For a tree that stands elsewhere.
  explicit Tracefs(os::Fd root) : root_(std::move(root)) {}

  /// The tracepoints that match two globs, in the kernel's order.
  std::vector<Tracepoint> find(const std::string& system, const std::string& name);
  std::uint64_t id(const Tracepoint& tracepoint);
  /// The text that describes its payload; empty if there is no such tracepoint.
  std::string format(const Tracepoint& tracepoint);
  format::TracingData tracing_data(const Events& events);

  int root();

 private:
  os::Fd root_;
};

}  // namespace collect::event
