#pragma once

#include <map>
#include <memory>

#include "attach/attachment.h"
#include "attach/opener.h"

namespace collect::attach {

/// Keeps the events that watch the whole machine open on every CPU, whatever the target is. They
/// write to the rings that the target's attachment maps, so that one must begin first. Only the
/// control thread uses this.
class MachineAttachment final : public Attachment {
 public:
  MachineAttachment(const Options& options, const EventSet& events, Opener& opener);

  void begin(format::SynthesizedRecords& description) override;
  void follow() override;
  [[nodiscard]] bool may_return() const override { return false; }
  [[nodiscard]] std::uint64_t ring_bytes() const override { return 0; }

 private:
  struct Watched {
    capture::RingPair rings;
    /// One of the CPU's events. Its reader closes them all when the CPU goes offline.
    std::weak_ptr<os::Fd> fd{};
  };

  void describe_names(format::SynthesizedRecords& description) const;

  const Target& target_;
  /// The events see tasks that the target's attachment does not describe.
  bool names_everyone_;
  const EventSet& events_;
  Opener& opener_;
  std::map<Cpu, Watched> cpus_;
};

}  // namespace collect::attach
