#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "os/elf_file.h"

struct debuginfod_client;

namespace collect::symbols {

/// Fetches files by build id from the servers in DEBUGINFOD_URLS. Without that variable it does
/// nothing. After a failure other than a missing file it warns, and asks no more.
class Debuginfod {
 public:
  explicit Debuginfod(std::function<void(const std::string&)> warn);

  std::optional<os::ElfFile> executable(const std::string& build_id);
  std::optional<os::ElfFile> debug_file(const std::string& build_id);

 private:
  std::optional<os::ElfFile> fetch(const char* function, const std::string& build_id);
  void give_up(const std::string& cause);

  std::function<void(const std::string&)> warn_;
  bool enabled_;
  void* library_ = nullptr;
  std::unique_ptr<debuginfod_client, void (*)(debuginfod_client*)> client_{nullptr, nullptr};
};

}  // namespace collect::symbols
