#pragma once

#include "attach/attachment.h"
#include "attach/opener.h"

namespace collect::attach {

/// Records whole CPUs, and opens a CPU's events again when it comes online, since the kernel
/// removes them for good when it goes offline. Only the control thread uses this.
class CpuAttachment final : public Attachment {
 public:
  CpuAttachment(const Options& options, const EventSet& events, Opener& opener,
                Scheduling scheduling, os::Notes& notes);

  void begin(format::SynthesizedRecords& description) override;
  void follow() override;
  [[nodiscard]] bool may_return() const override { return true; }
  [[nodiscard]] std::uint64_t ring_bytes() const override { return factory_.ring_bytes(); }

 private:
  bool open(Cpu cpu, Opener::Which which);

  const EventSet& events_;
  Opener& opener_;
  os::Notes& notes_;
  Synthesis synthesis_;
  /// The CPUs to sample. The rest still report process records: a task may map code on any CPU.
  os::CpuSet sampled_;
  os::CpuSet possible_;
  capture::RingFactory factory_;
  std::map<Cpu, capture::RingPair> rings_;
  os::CpuSet open_;
};

}  // namespace collect::attach
