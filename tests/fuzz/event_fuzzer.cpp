// Any text must become events or a UsageError; nothing else may happen.

#include <collect/error.h>

#include "event/configure.h"
#include "support/made_up_machine.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static collect::test::MadeUpMachine machine;
  try {
    auto events = machine.resolve({data, size});
    if (events.empty() || events[0].is_member) __builtin_trap();
    collect::event::configure(events, {}, {}, {});
    collect::event::expected_bytes_per_second(events);
  } catch (const collect::UsageError&) {
    return 0;
  }
  return 0;
}
