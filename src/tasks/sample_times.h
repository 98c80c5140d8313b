#pragma once

#include <collect/ids.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

namespace collect::tasks {

/// When each thread was sampled, going by what a flight recorder's rings hold. It decides which old
/// names and maps are still needed. Add the samples, call `sort`, and then ask.
class SampleTimes {
 public:
  void add(Tid tid, std::uint64_t time) {
    by_thread_[tid].push_back(time);
    newest_ = std::max(newest_, time);
    ++size_;
  }
  void merge(const SampleTimes& other) {
    for (const auto& [tid, times] : other.by_thread_) {
      for (const std::uint64_t time : times) add(tid, time);
    }
  }
  void sort() {
    for (auto& [tid, times] : by_thread_) std::ranges::sort(times);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::uint64_t newest() const { return newest_; }

  /// Those of some sorted times that lie from `since` to `until`, both included.
  static std::span<const std::uint64_t> between(std::span<const std::uint64_t> times,
                                                std::uint64_t since, std::uint64_t until) {
    const auto first = std::lower_bound(times.begin(), times.end(), since);
    return {first, std::upper_bound(first, times.end(), until)};
  }
  [[nodiscard]] std::span<const std::uint64_t> of(Tid tid) const {
    const auto found = by_thread_.find(tid);
    if (found == by_thread_.end()) return {};
    return found->second;
  }
  [[nodiscard]] bool any_between(std::uint64_t since, std::uint64_t until) const {
    return std::ranges::any_of(by_thread_, [&](const auto& thread) {
      return !between(thread.second, since, until).empty();
    });
  }

 private:
  std::unordered_map<Tid, std::vector<std::uint64_t>> by_thread_;
  std::uint64_t newest_ = 0;
  std::size_t size_ = 0;
};

}  // namespace collect::tasks
