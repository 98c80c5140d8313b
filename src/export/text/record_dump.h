#pragma once

#include "export/text/text_out.h"
#include "stream/consumer.h"

namespace collect::text {

/// Prints each record's bytes in hexadecimal, and then a line that says what the record is, in the
/// layout of `perf script -D`. It runs on the thread that delivers the stream.
class RecordDump final : public stream::Consumer {
 public:
  explicit RecordDump(int fd) : out_(fd) {}

  void begin(const format::Metadata& /*metadata*/, const format::Schema& schema) override {
    schema_ = &schema;
  }
  void take(format::Bytes record) override;
  void pause() override { out_.flush(); }
  void end() override { out_.flush(); }

 private:
  void print_bytes(format::Bytes record);
  void print_sample(const format::Sample& sample);

  TextOut out_;
  const format::Schema* schema_ = nullptr;
};

}  // namespace collect::text
