#include "export/text/syscall_printer.h"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <cstring>

#include "format/decoder.h"
#include "os/text.h"

namespace collect::text {
namespace {

/// The fields that every tracepoint's payload starts with.
constexpr std::size_t kCommonBytes = 8;

std::string syscall_name(long number) {
  constexpr std::pair<long, const char*> kNames[] = {
#include "syscall_names.inc"
  };
  for (const auto& [known, name] : kNames) {
    if (known == number) return name;
  }
  return fmt::format("syscall_{}", number);
}

/// The codes that the kernel uses to restart a call, and that no program sees.
constexpr long kFirstRestart = 512;
constexpr long kLastRestart = 516;
constexpr long kLastError = 4095;

}  // namespace

SyscallPrinter::Parameter SyscallPrinter::parameter_of(std::string_view declaration) {
  using Form = Parameter::Form;
  // The first of these words that the declaration contains decides the form.
  constexpr std::array<std::pair<std::string_view, Form>, 10> kClues = {{
      {"*", Form::pointer},
      {"umode_t", Form::mode},
      {"flag", Form::hex},
      {"prot", Form::hex},
      {"mask", Form::hex},
      {"size_t", Form::size},
      {" len", Form::size},
      {"off_t", Form::wide},
      {" fd", Form::integer},
      {"long", Form::hex},
  }};
  const std::string name(declaration.substr(declaration.rfind(' ') + 1));
  for (const auto& [clue, form] : kClues) {
    if (declaration.find(clue) != std::string_view::npos) return {name, form};
  }
  return {name, Form::integer};
}

const SyscallPrinter::Signature& SyscallPrinter::signature_of(long number) {
  using Form = Parameter::Form;
  const auto [found, is_new] = signatures_.try_emplace(number);
  Signature& signature = found->second;
  if (!is_new) return signature;
  const std::string& name = signature.name = syscall_name(number);
  signature.returns_address =
      name == "mmap" || name == "mremap" || name == "brk" || name == "shmat";

  // The call's own tracepoint lists its parameters. A few have "new" or "64" in their names there.
  std::string format;
  for (const std::string& own : {"new" + name, name + "64", name}) {
    if (format.empty()) format = tracefs_.format({"syscalls", "sys_enter_" + own});
  }
  for (std::size_t i = 0; format.empty() && i < kMostArguments; ++i) {
    signature.parameters.push_back({fmt::format("arg{}", i), Form::hex});
  }
  const auto fields = os::split(
      std::string_view(format).substr(std::min(format.find("__syscall_nr;"), format.size())), '\n');
  for (const std::string_view line : fields) {
    if (!line.starts_with("\tfield:") || line.find("__data_loc") != std::string_view::npos)
      continue;
    if (signature.parameters.size() < kMostArguments)
      signature.parameters.push_back(parameter_of(line.substr(0, line.find(';'))));
  }
  return signature;
}

void SyscallPrinter::on_sample(const decode::SampleView& view) {
  const format::Stamp& stamp = view.sample.stamp;
  now_ = stamp.time;
  format::Decoder payload(view.sample.raw);
  payload.bytes(kCommonBytes);
  const long number = payload.take<long>();
  Call& call = calls_[stamp.tid];
  // A return from a signal handler has no number of its own on the way out.
  if (call.open && (view.event == 0 || (number != call.number && number >= 0)))
    print_unreturned(call, stamp.time);
  if (view.event == 0) {
    call.open = true;
    call.number = number;
    call.arguments = payload.take<decltype(call.arguments)>();
    call.stamp = stamp;
    call.thread_name = view.thread_name();
    return;
  }

  const bool paired = std::exchange(call.open, false);
  const Signature& signature = signature_of(paired ? call.number : number);
  print_origin(view.thread_name(), stamp, fields_of(0));
  print_call(signature, paired ? &call : nullptr);
  const long result = payload.take<long>();
  if (result <= -kFirstRestart && result >= -kLastRestart) {
    out() << "? (to be restarted)";
  } else if (result < 0 && result >= -kLastError) {
    const char* name = ::strerrorname_np(static_cast<int>(-result));
    out() << "-1 " << (name != nullptr ? name : "E?") << " ("
          << os::error_text(static_cast<int>(-result)) << ')';
  } else if (signature.returns_address) {
    (out() << "0x").hex(static_cast<unsigned long>(result));
  } else {
    out().number(result);
  }
  if (paired) {
    const std::uint64_t microseconds =
        (stamp.time - std::min(stamp.time, call.stamp.time) + 500) / 1000;
    ((out() << " <").number(microseconds / 1'000'000) << '.')
            .number(microseconds % 1'000'000, 6, '0')
        << '>';
  }
  out().end_row();
}

void SyscallPrinter::print_call(const Signature& signature, const Call* call) {
  using Form = Parameter::Form;
  out() << signature.name << (call != nullptr ? "(" : "(...");
  for (std::size_t i = 0; call != nullptr && i < signature.parameters.size(); ++i) {
    const unsigned long value = call->arguments.at(i);
    out() << (i > 0 ? ", " : "") << signature.parameters[i].name << '=';
    switch (signature.parameters[i].form) {
      case Form::integer: out().number(static_cast<int>(value)); break;
      case Form::wide: out().number(static_cast<long>(value)); break;
      case Form::size: out().number(value); break;
      case Form::mode: (out() << '0').number<8>(value & 0177777, 3, '0'); break;
      case Form::hex: value == 0 ? out() << '0' : (out() << "0x").hex(value); break;
      case Form::pointer: value == 0 ? out() << "NULL" : (out() << "0x").hex(value); break;
    }
  }
  out() << ") = ";
}

void SyscallPrinter::print_unreturned(Call& call, std::uint64_t time) {
  // Rows stay in the order of their times.
  call.stamp.time = time;
  call.open = false;
  print_origin(call.thread_name, call.stamp, fields_of(0));
  print_call(signature_of(call.number), &call);
  out() << '?';
  out().end_row();
}

void SyscallPrinter::on_loss(const decode::Loss& loss) {
  // The next return that is seen on that CPU may belong to a later call.
  for (auto& [tid, call] : calls_) {
    if (call.open && (call.stamp.cpu == loss.cpu || loss.cpu == Cpu::any))
      print_unreturned(call, now_);
  }
  Printer::on_loss(loss);
}

void SyscallPrinter::on_process_record(const format::ProcessRecord& record, std::uint64_t time) {
  const auto* exit = std::get_if<format::Exit>(&record);
  if (exit == nullptr) return;
  now_ = std::max(now_, time);
  auto ended = calls_.extract(exit->tid);
  if (ended && ended.mapped().open) print_unreturned(ended.mapped(), now_);
}

void SyscallPrinter::end() {
  for (auto& [tid, call] : calls_) {
    if (call.open) print_unreturned(call, now_);
  }
  Printer::end();
}

}  // namespace collect::text
