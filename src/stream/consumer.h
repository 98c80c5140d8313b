#pragma once

#include "format/schema.h"

namespace collect::stream {

/// Takes the kernel's records in time order, from a file or a live run alike.
class Consumer {
 public:
  Consumer() = default;
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;
  virtual ~Consumer() = default;

  /// Before the first record, and again if a stream declares more events. Both stay valid
  /// until `end`.
  virtual void begin(const format::Metadata& metadata, const format::Schema& schema) = 0;
  /// The record is valid only during the call.
  virtual void take(format::Bytes record) = 0;
  /// No more records are ready for now.
  virtual void pause() {}
  virtual void end() {}
};

}  // namespace collect::stream
