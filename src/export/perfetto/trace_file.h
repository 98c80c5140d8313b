#pragma once

#include <functional>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <string>

#include "export/perfetto/fields.h"

namespace collect::perfetto {

using Message = protozero::pbf_writer;

/// A trace is a row of packets, which Perfetto sorts by their times when it loads them.
class TraceFile {
 public:
  using Write = std::function<void(std::string_view)>;

  explicit TraceFile(Write write) : write_(std::move(write)) {}

  /// `fill` gets the packet's `Message`, and must add no other packet meanwhile.
  void add_packet(auto&& fill) {
    {
      Message trace(buffer_);
      Message packet(trace, field::trace::kPacket);
      fill(packet);
    }
    if (buffer_.size() >= kFlushBytes) flush();
  }
  void flush();

  std::uint32_t new_sequence_id() { return ++sequences_; }
  /// Counts events that Perfetto will keep a row for.
  void count_events(std::uint64_t count) { events_ += count; }
  [[nodiscard]] std::uint64_t events() const { return events_; }

 private:
  static constexpr std::size_t kFlushBytes = 262144;

  Write write_;
  std::string buffer_;
  /// Sequence 1 is that of Perfetto's own service.
  std::uint32_t sequences_ = 1;
  std::uint64_t events_ = 0;
};

/// Packets that share interned data: a string or a stack is written once, with the next packet,
/// and later packets refer to it by number.
class Sequence {
 public:
  explicit Sequence(TraceFile& file) : file_(file), id_(file.new_sequence_id()) {}

  /// `table` is a field of InternedData. The numbers start at 1. The text is made printable.
  std::uint64_t intern(field::Tag table, std::string_view text);
  /// For entries that are not strings.
  Message interned_data() { return Message(interned_); }

  void add_packet(std::uint64_t time, auto&& fill) {
    file_.add_packet([&](Message& packet) {
      start(packet, time);
      fill(packet);
    });
  }

 private:
  void start(Message& packet, std::uint64_t time);

  TraceFile& file_;
  std::uint32_t id_;
  bool has_packets_ = false;
  std::map<field::Tag, std::map<std::string, std::uint64_t, std::less<>>> tables_;
  /// What has been interned since the last packet.
  std::string interned_;
};

}  // namespace collect::perfetto
