#pragma once

#include <deque>
#include <map>
#include <tuple>
#include <unordered_map>

#include "symbols/symbol_files.h"
#include "symbols/symbolizer.h"

namespace collect::symbols {

/// What is known of one address in a file, whichever process maps it and wherever.
struct CodeLocation {
  std::uint64_t file_offset = 0;
  FunctionId function{};
  std::uint32_t offset = 0;
  bool is_code = false;
  /// Debug information is read only when `inlined_at` or `rule_at` first asks for it.
  bool inlines_pending = false;
  bool rule_pending = false;
  /// The runtime may put other code at the address.
  bool changes_with_time = false;
  std::vector<FunctionId> inlined{};
  const UnwindRule* rule = nullptr;
  Binary* binary = nullptr;
  std::uint64_t link_address = 0;
  CodeId code{};
};

/// Remembers what each address turned out to be. Lookups give null where nothing is mapped, and
/// their results are valid only until the next sample.
class CodeLocations {
 public:
  explicit CodeLocations(SymbolFiles& files);

  /// With `after_call`, `address` is a return address, and the call before it is looked up.
  CodeLocation* in_space(const tasks::AddressSpace& space, std::uint64_t address, bool after_call) {
    const std::uint64_t key = space.version * 2 + (after_call ? 1 : 0);
    return cached(key, address, [&] { return find(space, address, after_call); });
  }
  CodeLocation* in_kernel(const tasks::TaskTable& tasks, std::uint64_t address) {
    return cached(tasks.kernel().version * 2, address, [&] { return find(tasks, address); });
  }

  /// The functions that are inlined there, innermost first.
  std::span<const FunctionId> inlined_at(CodeLocation& location) {
    if (location.inlines_pending) find_inlined(location);
    return location.inlined;
  }
  /// Null if the file has no unwind table for the location.
  static const UnwindRule* rule_at(CodeLocation& location);

  /// The time of the sample that is being looked up, if it is on CLOCK_MONOTONIC as a jitdump's
  /// are.
  void set_time(std::optional<std::uint64_t> time) { time_ = time; }
  /// Reads what has been added to JIT files, about once in a second of the samples' time.
  void catch_up(std::uint64_t time);

  FunctionId intern(Function function);
  [[nodiscard]] const std::deque<Function>& functions() const { return functions_; }
  [[nodiscard]] CodeAddress code(CodeId id) const { return code_[static_cast<std::size_t>(id)]; }

 private:
  static constexpr unsigned kCacheBits = 15;

  struct Recent {
    std::uint64_t space = 0;
    std::uint64_t address = 0;
    CodeLocation* location = nullptr;
  };
  /// A mapped file, or a process's generated code.
  struct Image {
    std::string name;
    Binary* binary = nullptr;
    JitMap* jit = nullptr;
    std::unordered_map<std::uint64_t, CodeLocation> locations{};
    JitDump* dump = nullptr;
    std::string dump_name{};
    /// The version of the address space in which a dump was last sought.
    std::uint64_t searched_version = 0;
    /// By the id of the dump's code, and the offset in that code.
    std::unordered_map<std::uint64_t, CodeLocation> dump_locations{};
  };
  /// The path, the build id, the inode or else the process, and whether it is code.
  using ImageKey = std::tuple<std::string, std::string, std::uint64_t, bool>;

  CodeLocation* cached(std::uint64_t space, std::uint64_t address, auto&& find_it) {
    constexpr std::uint64_t kMixer = 0x9e3779b97f4a7c15;
    Recent& recent = recent_[((address + (space << 20)) * kMixer) >> (64 - kCacheBits)];
    if (recent.address == address && recent.space == space) return recent.location;
    CodeLocation* location = find_it();
    // Broken stacks are full of random numbers, which would push the real addresses out.
    if (location != nullptr && !location->changes_with_time) recent = {space, address, location};
    return location;
  }

  CodeLocation* find(const tasks::AddressSpace& space, std::uint64_t address, bool after_call);
  CodeLocation* find(const tasks::TaskTable& tasks, std::uint64_t address);
  Image& image_of(const format::Mmap& map);
  void find_dump(Image& image, const tasks::AddressSpace& space, Pid pid);
  CodeLocation* find_in_dump(Image& image, std::uint64_t address, bool after_call);
  void name(CodeLocation& location, const Image& image, bool after_call);
  void find_inlined(CodeLocation& location);
  FunctionId named(std::string_view symbol, std::string_view dso, bool in_kernel);
  FunctionId unnamed(std::string_view dso, std::uint64_t offset, bool in_kernel);

  SymbolFiles& files_;
  std::vector<Recent> recent_ = std::vector<Recent>(std::size_t{1} << kCacheBits);
  std::map<ImageKey, Image, std::less<>> images_;
  std::unordered_map<std::uint64_t, CodeLocation> kernel_locations_;
  std::uint64_t kernel_version_ = 0;
  std::uint64_t next_catch_up_ = 0;
  std::optional<std::uint64_t> time_;
  bool warned_of_clock_ = false;
  std::deque<Function> functions_;
  std::vector<CodeAddress> code_{CodeAddress{}};
  std::map<std::pair<std::string_view, std::string_view>, FunctionId> by_name_;
  std::unordered_map<std::string, std::string> demangled_;
};

}  // namespace collect::symbols
