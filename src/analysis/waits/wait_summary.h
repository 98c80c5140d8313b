#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "analysis/waits/wait_reader.h"

namespace collect::analysis {

/// The time of one kind of thread, or of one span, added up for a person to read. Stacks that
/// differ only far from where the thread was count as one. Names are as the recording has them.
struct WaitSummary {
  /// An `Activity`, with the names from `place_of` for its stack.
  struct Doing {
    ThreadState state = ThreadState::unknown;
    WaitKind kind = WaitKind::other;
    WaitEnd end = WaitEnd::none;
    std::vector<std::string> place{};

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the 0 inside <=> for a pointer.
    auto operator<=>(const Doing&) const = default;
  };
  struct Competitor {
    std::string name;
    std::uint64_t ns = 0;
    /// Where it ran longest.
    std::vector<std::string> place{};
  };
  /// What lay behind a part of a `Line`.
  struct Reason {
    /// The last thread that was waited for; empty if the wait was not passed on to a waker.
    std::string waker{};
    Doing doing{};
    /// Who had the CPU, if the waker or the thread itself was runnable. Longest first.
    std::vector<Competitor> competitors{};
    /// The threads between this one and `waker`, in the commonest case.
    std::vector<std::string> through{};
    std::uint64_t ns = 0;
  };
  /// One thing that the threads did: running, being runnable, or waiting in one place.
  struct Line {
    Doing doing{};
    std::uint64_t ns = 0;
    Occurrences waits{};
    /// Longest first.
    std::vector<Reason> reasons{};
  };

  std::string name;
  std::size_t threads = 0;
  /// The first of them.
  const Thread* thread = nullptr;
  /// Both are longest first. An idle line is a wait for work, which holds nothing up.
  std::vector<Line> lines{};
  std::vector<Line> idle_lines{};

  /// These leave out the idle lines.
  [[nodiscard]] std::uint64_t ns() const;
  [[nodiscard]] std::uint64_t ns_in(ThreadState state) const;
  [[nodiscard]] std::map<WaitKind, std::uint64_t> blocked_ns_by_kind() const;
  [[nodiscard]] std::uint64_t idle_ns() const;
};

/// One for each group of chosen threads. The groups that worked or were held up most come first.
std::vector<WaitSummary> summarize_threads(const WaitReader& reader);
/// No wait within a span is idle.
WaitSummary summarize_span(const WaitReader& reader, const Explanation& span);

/// The name of a step's thread or group.
std::string_view name_in(const ThreadTable& threads, const Step& step);

}  // namespace collect::analysis
