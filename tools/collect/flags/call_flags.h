#pragma once

#include "export/trace/call_printer.h"
#include "flags/flags.h"

// The options of `collect trace` that are about system calls.
namespace collect::tool {

/// Which calls are traced, and what is copied for them.
class CallFlags {
 public:
  /// Those that also narrow a recording. -e is not among them, since it may name events too.
  void add_choosing_flags(Flags& flags);
  void add_copying_flags(Flags& flags);

  /// Takes the calls out of the text of one -e, and returns the events that are left.
  std::string take_calls(const std::string& text);
  /// The same for each of a run's requests. Those that named only calls go.
  void take_calls(std::vector<EventRequest>& requests);

  /// Whether any of these options, or any call, was given.
  [[nodiscard]] bool given() const { return given_; }
  [[nodiscard]] const SystemCalls& wanted() const { return wanted_; }
  /// With what the rest of a run's options mean for it.
  [[nodiscard]] SystemCalls wanted_in(const Options& options, bool can_pause) const;

 private:
  void add(Flags& flags, const std::string& name, std::string value_name, std::string help,
           const Flags::Handler& handler);

  syscalls::Table table_;
  SystemCalls wanted_;
  bool given_ = false;
};

}  // namespace collect::tool
