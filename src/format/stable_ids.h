#pragma once

#include <collect/ids.h>

#include <cstddef>
#include <cstdint>

namespace collect::format {

/// Numbers every pair of an event and a possible CPU. A file declares these ids up front and holds
/// no other, however many kernel events come and go behind them.
class StableIds {
 public:
  /// `cpus` is the highest possible CPU plus one.
  StableIds(std::size_t events, std::size_t cpus) : events_(events), slots_(cpus + 1) {}

  [[nodiscard]] std::size_t events() const { return events_; }
  /// Ids run from 1 to this.
  [[nodiscard]] std::uint64_t last() const { return events_ * slots_; }

  [[nodiscard]] std::uint64_t id(std::size_t event, Cpu cpu) const {
    return 1 + event * slots_ + (cpu == Cpu::any ? slots_ - 1 : static_cast<std::size_t>(cpu));
  }
  [[nodiscard]] std::size_t event_of(std::uint64_t id) const { return (id - 1) / slots_; }
  [[nodiscard]] Cpu cpu_of(std::uint64_t id) const {
    return id % slots_ == 0 ? Cpu::any : static_cast<Cpu>((id - 1) % slots_);
  }

 private:
  std::size_t events_;
  /// One for each CPU, and a last one for `Cpu::any`.
  std::size_t slots_;
};

}  // namespace collect::format
