#pragma once

#include <collect/ids.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/fd.h"
#include "symbols/symbol.h"

namespace collect::symbols {

/// The names that a JIT compiler gives its code, as lines of "START SIZE NAME" in a file.
class JitMap {
 public:
  /// The first of `roots` that has the map is used, such as an archive. Unless `only_roots`, the
  /// map is then sought on this machine.
  JitMap(Pid pid, std::vector<std::string> roots, bool only_roots);

  /// Returns whether the file had new lines.
  bool read_more();
  [[nodiscard]] std::optional<Symbol> find(std::uint64_t address) const;
  /// Negative if there is no file.
  [[nodiscard]] int fd() const { return file_.get(); }

 private:
  struct Code {
    std::uint64_t size;
    std::string name;
  };

  void open();
  void add(std::string_view line);

  Pid pid_;
  std::vector<std::string> roots_;
  bool only_roots_;
  os::Fd file_;
  std::string partial_line_;
  std::map<std::uint64_t, Code> code_;
};

}  // namespace collect::symbols
