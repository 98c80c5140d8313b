#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/waits/causes.h"
#include "analysis/waits/thread_table.h"
#include "decode/payloads.h"

namespace collect::analysis {

struct CauseTime {
  Cause cause;
  std::uint64_t ns = 0;
};

/// Where the time of a thread, or of one span of it, went.
struct Explanation {
  const Thread* thread = nullptr;
  /// The span as it was typed; empty for a whole thread.
  std::string span{};
  std::uint64_t start_ns = 0;
  /// The sum of `ns_by_state`, and also of `causes`.
  std::uint64_t wall_ns = 0;
  std::array<std::uint64_t, kThreadStates.size()> ns_by_state{};
  /// Longest first.
  std::vector<CauseTime> causes{};
  /// What a span's two events recorded, such as a request's id. The names are distinct.
  std::vector<std::pair<std::string, decode::Payloads::Value>> fields{};

  [[nodiscard]] std::uint64_t ns_in(ThreadState state) const {
    return ns_by_state[static_cast<std::size_t>(state)];
  }
};

/// Only some running time ends in a CPU sample. These two share the rest among the stacks that were
/// sampled in the same thread during the same kind of wait.
Explanation explain_thread(const Thread& thread, const CauseTable& table);
/// `ns_by_cause` is by `Cause::key`.
Explanation explain_span(const Thread& thread, const IdMap<std::uint64_t>& ns_by_cause,
                         const CauseTable& table);

}  // namespace collect::analysis
