#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "decode/record_visitor.h"
#include "os/event_fd.h"
#include "os/units.h"
#include "symbols/symbolizer.h"

namespace collect::analysis {

/// Keeps a running profile in which old samples fade, and hands pictures of it to another thread.
/// Its memory follows the number of functions, however long it runs.
class HotSpots final : public decode::RecordVisitor {
 public:
  static constexpr std::chrono::seconds kHalfLife{5};

  struct Row {
    /// Lives as long as the `HotSpots`, and never changes.
    const symbols::Function* function;
    /// Shares of the event's faded weight, from 0 to 1: in it, and in it or below it.
    double self;
    double total;
    /// Taken in it since the start.
    std::uint64_t samples;
  };
  struct Traffic {
    std::uint64_t samples = 0;
    std::uint64_t lost = 0;
    std::uint64_t missed_periods = 0;
    /// Samples a second since the picture before; in the last one, over the whole run.
    double rate = 0;
  };
  struct Event {
    std::string name;
    bool has_stacks = false;
    Traffic all{};
    std::map<Cpu, Traffic> by_cpu{};
    std::vector<Row> rows{};
  };
  struct Picture {
    std::vector<Event> events;
    std::vector<std::string> warnings;
    Clock::duration elapsed{};
    bool last = false;
  };

  explicit HotSpots(symbols::SymbolOptions options) : symbolizer_(std::move(options)) {}

  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;
  void on_loss(const decode::Loss& loss) override;
  void on_missed_periods(const decode::Loss& missed) override;
  void pause() override;
  void end() override { publish(true); }

  /// These are for the other thread. A picture comes at the start, at the end and on request.
  void request_picture() { wanted_ = true; }
  /// Polls readable while one waits.
  [[nodiscard]] int fd() const { return wakeup_.fd(); }
  std::optional<Picture> take_picture();

 private:
  struct Weights {
    double self = 0;
    double total = 0;
    std::uint64_t samples = 0;
    /// Which sample last added to the total, which a recursive function gets only once.
    std::uint64_t counted_in = 0;
  };
  struct CpuCounts {
    std::uint64_t samples = 0;
    std::uint64_t lost = 0;
    std::uint64_t missed_periods = 0;
    std::uint64_t samples_shown = 0;
  };
  struct EventCounts {
    /// By function.
    std::vector<Weights> weights;
    std::map<Cpu, CpuCounts> cpus;
    double weight = 0;
  };

  Event draw(std::size_t event, double seconds, bool last);
  void publish(bool last);

  symbols::Symbolizer symbolizer_;
  const format::Metadata* metadata_ = nullptr;
  std::vector<EventCounts> events_;
  std::uint64_t samples_ = 0;
  Clock::time_point began_;
  Clock::time_point published_;

  std::atomic<bool> wanted_ = false;
  std::mutex mutex_;
  std::optional<Picture> picture_;
  os::EventFd wakeup_;
};

}  // namespace collect::analysis
