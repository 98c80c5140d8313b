#include "analysis/profile/overview.h"

#include "decode/record_decoder.h"

namespace collect::analysis {

Overview survey(perfdata::Recording& recording) {
  decode::RecordVisitor ignore_all;
  decode::RecordDecoder decoder(ignore_all);
  recording.replay(decoder);
  return {decoder.totals().first_sample_time(), decoder.totals().last_sample_time()};
}

}  // namespace collect::analysis
