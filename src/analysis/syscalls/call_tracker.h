#pragma once

#include <unordered_map>

#include "analysis/syscalls/descriptor_table.h"
#include "decode/payloads.h"
#include "decode/record_visitor.h"
#include "syscalls/choice.h"

namespace collect::analysis {

/// Puts calls together from their entries, data and returns, and tells an observer of those that
/// were asked for. A visitor passes its records on to it, on the decoder's thread.
class CallTracker {
 public:
  /// Nothing unless the events are those of a trace of calls, by collect or by perf.
  static std::optional<std::size_t> entry_event(const format::Metadata& metadata);

  /// `wanted` narrows what the recording itself was asked for. Throws UsageError as `Choice` does.
  CallTracker(CallObserver& observer, symbols::Symbolizer& symbolizer, const SystemCalls& wanted);

  /// Throws UsageError for the calls of another architecture.
  void begin(const format::Metadata& metadata);
  /// False if the sample is of some other event.
  bool take(const decode::SampleView& view);
  void on_process_record(const format::ProcessRecord& record, std::uint64_t time);
  /// Records are missing or at their end, so the next return may belong to another call.
  void give_up_open_calls();

  DescriptorTable& descriptors() { return descriptors_; }

 private:
  enum class Role { other, entry, exit, data, signal, strings };
  struct Event {
    Role role = Role::other;
    std::uint64_t tracepoint = 0;
  };
  struct Thread {
    TracedCall call{};
    bool is_open = false;
    /// The kind of the open call's last sample of data, or 0.
    int data_kind = 0;
    /// Strings whose tracepoint fired before the entry's.
    std::optional<std::pair<std::int64_t, CallData>> early_strings{};
    /// What its exit is taken to mean if no BPF program tells.
    std::optional<int> status{};
  };

  void on_entry(const decode::SampleView& view, std::int64_t number, format::Bytes arguments);
  void on_return(const decode::SampleView& view, std::int64_t number, std::int64_t result);
  void on_data(const decode::SampleView& view);
  void on_pieces(const decode::SampleView& view, const syscalls::DataHeader& header,
                 format::Bytes pieces);
  void on_strings(const decode::SampleView& view);
  void on_signal(const decode::SampleView& view, int number, int code, format::Bytes details);
  void on_thread_exit(const format::Stamp& stamp, std::string_view name, std::optional<int> status);

  void open(Thread& thread, const decode::SampleView& view, syscalls::Abi abi, std::int64_t number);
  /// Once its ABI and arguments are known.
  void interpret(Thread& thread);
  void take_stack(TracedCall& call, const decode::SampleView& view);
  /// The thread whose exec has succeeded takes over the id of its process.
  Thread& thread_at_return(const format::Stamp& stamp);
  void close(Thread& thread);
  [[nodiscard]] bool is_wanted(const TracedCall& call) const;

  CallObserver& observer_;
  symbols::Symbolizer& symbolizer_;
  syscalls::Table table_;
  /// The reader's, and then the recording's.
  std::vector<syscalls::Choice> choices_;
  const format::Metadata* metadata_ = nullptr;
  std::vector<Event> events_;
  std::optional<decode::Payloads> payloads_;
  bool has_data_ = false;
  bool follows_descriptors_ = false;

  std::unordered_map<Tid, Thread> threads_;
  /// By process: a thread, not its first, that is in an exec; and the status given to exit_group.
  std::unordered_map<Pid, Tid> execing_;
  std::unordered_map<Pid, int> group_statuses_;
  DescriptorTable descriptors_;
  std::uint64_t first_time_ = 0;
  std::uint64_t now_ = 0;
};

}  // namespace collect::analysis
