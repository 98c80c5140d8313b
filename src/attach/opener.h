#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "attach/event_set.h"
#include "capture/reader_pool.h"
#include "capture/ring_factory.h"

namespace collect::attach {

/// Opens a run's events on threads or CPUs, connects them to their rings, and gives them to the
/// readers. Only the control thread uses this.
class Opener {
 public:
  /// One place to open events at.
  struct Site {
    event::Place place;
    capture::RingPair rings;
    /// For the groups that have a hardware event, if they may not write to `rings`.
    capture::RingPair hardware_rings{};
  };

  /// The first three choose among the events that are opened on the target.
  enum class Which { all, process_records, others, machine_wide };

  Opener(const Options& options, const EventSet& events, capture::ReaderPool& readers);

  /// Opens the events at every site, and only then enables them. Returns false, having opened
  /// nothing, if the thread or CPU has gone. `late` is as for `DuplicateFilter::Identity`.
  bool open(std::span<const Site> sites, Which which, bool inherit, bool late);

  /// `open` in two steps, for inherited events on running threads. The first opens and enables the
  /// events but gives them no ring, so they write nothing and may be closed without a trace. The
  /// second connects them to their rings, which unlike enabling reaches every inherited copy.
  std::optional<std::vector<capture::Source>> open_unconnected(std::span<const Site> sites,
                                                               bool late) const;
  void connect(std::vector<capture::Source> sources);

  /// Opens and enables the events that watch the whole machine. Returns none if the CPU is offline.
  std::vector<capture::Source> open_machine_wide(Cpu cpu, const capture::RingPair& rings);

  /// Makes sure that the events can be opened at this many more sites, or says what that takes.
  void reserve(std::size_t sites) const;

  /// Whether events that take samples are to start enabled.
  void set_sampling(bool on) { sampling_ = on; }

  /// `observer` is shown the rings of each site at which events are opened from now on.
  using RingObserver = std::function<void(Cpu, const capture::RingPair&)>;
  void observe_rings(RingObserver observer) { ring_observers_.push_back(std::move(observer)); }

 private:
  /// Adds to `opened`. Returns false if the thread has exited or the CPU is offline.
  bool open_site(const Site& site, Which which, bool inherit,
                 std::vector<capture::Source>& opened) const;
  void enable(const std::vector<capture::Source>& sources) const;

  const Options& options_;
  const EventSet& events_;
  capture::ReaderPool& readers_;
  bool sampling_;
  std::vector<RingObserver> ring_observers_;
};

}  // namespace collect::attach
