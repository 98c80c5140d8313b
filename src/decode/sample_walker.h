#pragma once

#include "decode/record_decoder.h"

// The former names of `RecordVisitor` and `RecordDecoder`, for the files that still use them.
namespace collect::decode {

class SampleVisitor : public RecordVisitor {
 public:
  virtual void on_loss(std::size_t event, Cpu cpu, std::uint64_t samples) = 0;
  void on_loss(const Loss& loss) final { on_loss(loss.event, loss.cpu, loss.count); }
};

using SampleWalker = RecordDecoder;

inline Cpu cpu_of_loss(const format::EventDescription& event, const format::Stamp& stamp) {
  return stamp.id == 0 && stamp.time == 0 ? Cpu::any : cpu_by_id(event, stamp);
}

}  // namespace collect::decode
