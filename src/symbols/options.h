#pragma once

#include <string>

namespace collect::symbols {

struct SymbolOptions {
  /// A folder that stands for the recorded machine's root, such as an archive.
  std::string symfs;
  /// A copy of the recorded kernel's /proc/kallsyms.
  std::string kallsyms;
  /// Stacks have a frame for each inlined call.
  bool inlines = true;
  bool demangle = true;
  /// The programs still run, so their JIT maps may grow.
  bool live = false;
  /// Stacks keep only so many of their innermost frames, not counting inlined calls. 0 keeps all.
  std::size_t max_stack = 0;
};

}  // namespace collect::symbols
