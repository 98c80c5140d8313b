#pragma once

#include <collect/ids.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace collect::analysis {

/// The stretches of time in which some CPU's records are missing. A thread that was not seen on
/// another CPU may have been woken, and may have run, in any of them.
class LostTime {
 public:
  /// A gap has begun, and `add` will tell its end.
  void open(Cpu cpu, std::uint64_t begin);
  void add(Cpu cpu, std::uint64_t begin, std::uint64_t end);

  /// When the latest gap ended: 0 if there was none, and UINT64_MAX while one is open.
  [[nodiscard]] std::uint64_t last_end() const { return last_end_; }
  /// The first moment from `time` on that is in a gap; UINT64_MAX if there is none.
  [[nodiscard]] std::uint64_t next_begin(std::uint64_t time) const;

  /// Calls `visit(until, is_lost)` for the consecutive pieces from `begin` to `end`.
  void split(std::uint64_t begin, std::uint64_t end, auto&& visit) const {
    while (begin < end) {
      const Stretch gap = begin < last_end_ ? next_gap(begin) : Stretch{};
      const bool is_lost = gap.begin <= begin;
      begin = std::min(end, is_lost ? gap.end : gap.begin);
      visit(begin, is_lost);
    }
  }

 private:
  struct Stretch {
    std::uint64_t begin = UINT64_MAX;
    std::uint64_t end = UINT64_MAX;
  };

  /// The first gap that ends after `time`.
  [[nodiscard]] Stretch next_gap(std::uint64_t time) const;
  void merge_oldest();

  /// In time order, and apart from each other.
  std::vector<Stretch> gaps_;
  std::map<Cpu, std::uint64_t> open_since_;
  std::map<Cpu, std::uint64_t> closed_at_;
  std::uint64_t last_end_ = 0;
};

}  // namespace collect::analysis
