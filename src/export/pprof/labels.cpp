#include "export/pprof/labels.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "export/pprof/fields.h"

namespace collect::pprof {

std::string_view service_of(std::string_view cgroup) {
  constexpr std::string_view kSuffix = ".service";
  for (; !cgroup.empty(); cgroup = cgroup.substr(0, cgroup.rfind('/'))) {
    const std::size_t slash = cgroup.rfind('/');
    if (cgroup.ends_with(kSuffix))
      return cgroup.substr(0, cgroup.size() - kSuffix.size()).substr(slash + 1);
    if (slash == std::string_view::npos) break;
  }
  return {};
}

std::string_view container_of(std::string_view cgroup) {
  // Docker, containerd, CRI-O and Podman all put an id of this many hexadecimal digits in the path.
  constexpr std::size_t kIdDigits = 64;
  constexpr std::size_t kShownDigits = 12;
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string_view found;
  while (cgroup.size() >= kIdDigits) {
    const std::size_t digits = std::min(cgroup.find_first_not_of(kDigits), cgroup.size());
    if (digits == kIdDigits) found = cgroup.substr(0, kShownDigits);
    cgroup.remove_prefix(std::max<std::size_t>(digits, 1));
  }
  return found;
}

LabelSets::LabelSets(StringTable& strings, LabelOptions options)
    : strings_(strings), options_(std::move(options)) {
  for (std::size_t i = 0; i < kLabelKeys.size(); ++i) {
    const std::string key(kLabelKeys.at(i));
    is_kept_.at(i) = !options_.omitted.contains(key) && !options_.added.contains(key);
  }
}

std::uint32_t LabelSets::add(const Source& source) {
  const std::array<int, kNumbers> numbers = {number(source.pid), number(source.tid)};
  const std::array<std::string_view, kLabelKeys.size() - kNumbers> texts = {
      source.process,
      source.thread,
      source.cgroup,
      service_of(source.cgroup),
      container_of(source.cgroup),
      source.state};
  std::array<std::uint32_t, kLabelKeys.size()> values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!is_kept_.at(i)) continue;
    if (i < kNumbers) {
      values.at(i) = static_cast<std::uint32_t>(std::max(0, numbers.at(i)));
    } else if (const std::string_view text = texts.at(i - kNumbers); !text.empty()) {
      values.at(i) = strings_(text);
    }
  }
  return sets_.intern(values);
}

std::string LabelSets::encode(std::uint32_t set) {
  std::string all;
  protozero::pbf_writer sample(all);
  const auto add_label = [&](std::string_view key, field::Tag kind, std::uint32_t value) {
    if (value == 0) return;
    protozero::pbf_writer label(sample, field::sample::kLabel);
    label.add_uint32(field::label::kKey, strings_(key));
    label.add_uint32(kind, value);
  };
  for (std::size_t i = 0; i < kLabelKeys.size(); ++i) {
    add_label(kLabelKeys.at(i), i < kNumbers ? field::label::kNum : field::label::kStr,
              sets_[set][i]);
  }
  for (const auto& [key, value] : options_.added)
    add_label(key, field::label::kStr, strings_(value));
  return all;
}

}  // namespace collect::pprof
