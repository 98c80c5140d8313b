#include "export/text/folded.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "decode/off_cpu_time.h"
#include "os/text.h"

namespace collect::text {
namespace {

/// Numbers the names as they will be printed, so that stacks which look the same become one line.
class FoldedNames {
 public:
  std::uint32_t id_of(std::string_view name) {
    const auto [found, is_new] = ids_.try_emplace(folded_name(name), texts_.size());
    if (is_new) texts_.emplace_back(found->first);
    return found->second;
  }
  [[nodiscard]] std::string_view text(std::uint32_t id) const { return texts_[id]; }

 private:
  std::unordered_map<std::string, std::uint32_t> ids_;
  std::vector<std::string_view> texts_;
};

}  // namespace

std::string folded_name(std::string_view name) {
  std::string text = os::printable(name);
  std::ranges::replace(text, ';', ':');
  return text;
}

void print_folded(TextOut& out, const analysis::Findings& findings) {
  const analysis::Profile& profile = findings.profile;
  const format::Metadata& metadata = findings.metadata;
  std::size_t events = 0;
  for (std::size_t i = 0; i < metadata.events.size(); ++i) events += profile.total(i).samples != 0;

  FoldedNames names;
  std::vector<std::optional<std::uint32_t>> name_of_call(profile.call_limit());
  analysis::SequenceTable lines;
  std::vector<std::uint64_t> counts;
  std::set<std::uint32_t> in_nanoseconds;
  std::vector<std::uint32_t> line;
  for (const analysis::Profile::Entry& entry : profile.entries()) {
    const analysis::Profile::Origin origin = profile.origin(entry.origin);
    line.clear();
    if (events > 1) line.push_back(names.id_of(metadata.events[origin.event].name));
    line.push_back(names.id_of(origin.comm));
    for (const std::uint32_t word : profile.stack(entry.stack)) {
      std::optional<std::uint32_t>& name = name_of_call[word];
      if (!name) name = names.id_of(profile.function({word}).name);
      line.push_back(*name);
    }
    const std::uint32_t id = lines.intern(line);
    const bool is_time =
        findings.is_wall_time || decode::is_off_cpu_time(metadata.events[origin.event]);
    counts.resize(lines.size());
    counts[id] += is_time ? entry.tally.period : entry.tally.samples;
    if (is_time) in_nanoseconds.insert(id);
  }

  std::vector<std::uint32_t> order(lines.size());
  std::iota(order.begin(), order.end(), 0);
  const auto by_text = [&](std::uint32_t a, std::uint32_t b) {
    return a != b && names.text(a) < names.text(b);
  };
  std::ranges::sort(order, [&](std::uint32_t a, std::uint32_t b) {
    return std::ranges::lexicographical_compare(lines[a], lines[b], by_text);
  });
  for (const std::uint32_t id : order) {
    const std::uint64_t count =
        in_nanoseconds.contains(id) ? (counts[id] + 500) / 1000 : counts[id];
    if (count == 0) continue;
    std::string_view separator;
    for (const std::uint32_t name : lines[id])
      out << std::exchange(separator, ";") << names.text(name);
    (out << ' ').number(count).end_row();
  }
}

}  // namespace collect::text
