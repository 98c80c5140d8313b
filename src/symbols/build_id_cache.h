#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace collect::symbols {

/// Adds to and removes from the build-id cache, whose layout is in cache_paths.h. It keeps its own
/// entries within a bound by removing those that were recorded longest ago, and never removes one
/// that perf made. Only their owner can read the files that it makes.
///
/// A file appears whole or not at all, so several processes may share the cache without a lock.
/// Each call throws Error if the cache cannot be written.
class BuildIdCache {
 public:
  static constexpr std::uint64_t kDefaultBytes = std::uint64_t{2} << 30;

  struct Entry {
    /// A build id in hexadecimal, or one of the other keys of cache_paths.h.
    std::string key;
    /// The path at which a build id was first recorded; empty for the other keys.
    std::string path;
    std::uint64_t bytes = 0;
    std::chrono::system_clock::time_point recorded;
  };

  BuildIdCache(std::string folder, std::uint64_t most_bytes);

  /// These return an entry's folder. They create it if need be, and mark it as just recorded.
  std::string entry_for_build(const std::string& build_id, const std::string& path);
  std::string entry_for_key(const std::string& key);

  /// Stores a reflink of `source` or else a copy, at a path in such a folder. It is never a hard
  /// link, which would change when the original is overwritten.
  void store_copy(const std::string& path, int source);
  void store_text(const std::string& path, std::string_view text);

  /// Until this call, no entry that has been asked for is removed to make room for another.
  /// With `after_failure`, it removes those that have stayed empty.
  void end_recording(bool after_failure);

  /// Oldest first.
  [[nodiscard]] std::vector<Entry> entries() const;
  /// Removes the oldest entries until the rest fit in `bytes`, and all from before `before`.
  /// Returns the removed ones.
  std::vector<Entry> prune(std::uint64_t bytes, std::chrono::system_clock::time_point before = {});

 private:
  void store(const std::string& path, std::uint64_t bytes, const std::function<int(int)>& write);
  void make_room(std::uint64_t bytes);
  void remove(const Entry& entry);
  void make_folders(const std::string& path) const;
  [[nodiscard]] std::string index_path(const std::string& key) const;

  std::string folder_;
  std::uint64_t most_bytes_;
  std::set<std::string> keys_in_use_;
  /// Added up when a recording first needs room.
  std::optional<std::uint64_t> used_bytes_;
};

}  // namespace collect::symbols
