#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <cstdlib>

#include "os/text.h"

namespace collect::symbols {
namespace {

bool has_debuginfod_servers() {
  const char* urls = ::secure_getenv("DEBUGINFOD_URLS");
  return urls != nullptr && !os::trim(urls).empty();
}

}  // namespace

Debuginfod::Debuginfod(std::function<void(const std::string&)> warn)
    : warn_(std::move(warn)), enabled_(has_debuginfod_servers()) {}

std::optional<os::ElfFile> Debuginfod::executable(const std::string& build_id) {
  return fetch("debuginfod_find_executable", build_id);
}

std::optional<os::ElfFile> Debuginfod::debug_file(const std::string& build_id) {
  return fetch("debuginfod_find_debuginfo", build_id);
}

void Debuginfod::give_up(const std::string& cause) {
  enabled_ = false;
  warn_("gave up on the servers in DEBUGINFOD_URLS: " + cause);
}

std::optional<os::ElfFile> Debuginfod::fetch(const char* function, const std::string& build_id) {
  if (!enabled_ || build_id.empty()) return std::nullopt;
  if (!client_) {
    // Linking to it would load libcurl and some thirty more libraries at the start of each command.
    library_ = ::dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
    if (library_ != nullptr) {
      client_ = {
          reinterpret_cast<decltype(&::debuginfod_begin)>(::dlsym(library_, "debuginfod_begin"))(),
          reinterpret_cast<decltype(&::debuginfod_end)>(::dlsym(library_, "debuginfod_end"))};
    }
    if (!client_) {
      give_up("cannot load " DEBUGINFOD_SONAME "; install libdebuginfod1");
      return std::nullopt;
    }
  }
  const auto find =
      reinterpret_cast<decltype(&::debuginfod_find_debuginfo)>(::dlsym(library_, function));
  const int result = find(client_.get(), reinterpret_cast<const unsigned char*>(build_id.data()),
                          static_cast<int>(build_id.size()), nullptr);
  if (result < 0 && result != -ENOENT) give_up(os::error_text(-result));
  return result >= 0 ? os::ElfFile::from(os::Fd(result)) : std::nullopt;
}

}  // namespace collect::symbols
