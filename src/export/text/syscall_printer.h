#pragma once

#include <array>

#include "event/tracefs.h"
#include "export/text/printer.h"

namespace collect::text {

/// Prints each system call of this machine on one line, when it returns: its name, arguments,
/// result and duration. The events must be `kEvents`, in that order. It runs on the decoder's
/// thread.
class SyscallPrinter final : public Printer {
 public:
  static constexpr const char* kEvents = "raw_syscalls:sys_enter,raw_syscalls:sys_exit";

  using Printer::Printer;

  void on_sample(const decode::SampleView& view) override;
  void on_loss(const decode::Loss& loss) override;
  void on_process_record(const format::ProcessRecord& record, std::uint64_t time) override;
  void end() override;

 private:
  static constexpr std::size_t kMostArguments = 6;

  struct Call {
    bool open = false;
    long number = 0;
    std::array<unsigned long, kMostArguments> arguments{};
    format::Stamp stamp;
    std::string thread_name;
  };
  struct Parameter {
    enum class Form { integer, wide, size, hex, mode, pointer };
    std::string name;
    Form form;
  };
  struct Signature {
    std::string name;
    std::vector<Parameter> parameters;
    bool returns_address = false;
  };

  static Parameter parameter_of(std::string_view declaration);
  const Signature& signature_of(long number);
  /// Prints up to the equals sign. `call` is null if its sys_enter was not seen.
  void print_call(const Signature& signature, const Call* call);
  void print_unreturned(Call& call, std::uint64_t time);

  event::Tracefs tracefs_;
  std::unordered_map<long, Signature> signatures_;
  std::unordered_map<Tid, Call> calls_;
  std::uint64_t now_ = 0;
};

}  // namespace collect::text
