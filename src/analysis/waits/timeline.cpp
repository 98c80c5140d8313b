#include "analysis/waits/timeline.h"

#include <array>
#include <utility>

namespace collect::analysis {

/// Adds up the segments of one block by cause.
class Timeline::Block {
 public:
  explicit Block(const CauseTable& causes) : causes_(causes) {}

  void add(Cause cause, std::uint64_t ns) {
    std::uint16_t& index = recent_[scramble(cause.key()) % recent_.size()];
    if (index >= parts_.size() || parts_[index].cause != cause) {
      // After a collision a cause has two parts, which only wastes a little room.
      index = static_cast<std::uint16_t>(parts_.size());
      parts_.push_back({cause, 0});
    }
    parts_[index].ns += ns;
  }

  /// Writes the block, which lasts from `begin` to `end`, and starts the next. Returns where the
  /// next segment goes.
  Segment* write(std::uint64_t begin, std::uint64_t end, Segment* out) {
    const std::uint64_t least_ns = parts_.size() > kMostParts ? (end - begin) / kMostParts : 0;
    const auto put = [&](const Part& part) { *out++ = {begin += part.ns, part.cause}; };
    std::array<Part, kThreadStates.size()> merged{};
    for (const Part& part : parts_) {
      if (part.ns >= least_ns) {
        put(part);
        continue;
      }
      // Each of the merged causes stands for them all with a chance that follows its time.
      Part& sum = merged[static_cast<std::size_t>(causes_.own_activity(part.cause).state)];
      sum.ns += part.ns;
      if (scramble(end + sum.ns) % sum.ns < part.ns) sum.cause = part.cause;
      if (sum.ns >= least_ns) put(std::exchange(sum, {}));
    }
    for (const Part& sum : merged) {
      if (sum.ns != 0) put(sum);
    }
    parts_.clear();
    return out;
  }

 private:
  static constexpr std::size_t kMostParts = 16;
  struct Part {
    Cause cause;
    std::uint64_t ns = 0;
  };

  const CauseTable& causes_;
  std::vector<Part> parts_;
  std::array<std::uint16_t, 256> recent_{};
};

void Timeline::compact(const CauseTable& causes, std::span<const std::uint64_t> fences) {
  constexpr std::size_t kNewestKept = 128;
  constexpr std::uint64_t kAgeInLengths = 8;
  if (segments_.size() <= kNewestKept) return;
  Segment* in = segments_.data();
  Segment* out = in;
  Segment* const old_end = in + segments_.size() - kNewestKept;
  Block block(causes);
  for (std::uint64_t begin = start_; in != old_end;) {
    std::uint64_t limit = begin + (end_ - begin) / (kAgeInLengths + 1);
    const auto fence = std::ranges::upper_bound(fences, begin);
    if (fence != fences.end()) limit = std::min(limit, *fence);
    std::uint64_t end = begin;
    // A segment that passes the limit is a block of its own.
    do {
      block.add(in->cause, in->end - end);
      end = in->end;
    } while (++in != old_end && in->end <= limit);
    out = block.write(std::exchange(begin, end), end, out);
  }
  segments_.erase(segments_.begin() + (out - segments_.data()), segments_.end() - kNewestKept);
  most_segments_ = std::max(kFewestBeforeCompaction, 2 * segments_.size());
}

}  // namespace collect::analysis
