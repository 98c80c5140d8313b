#include "export/perfetto/event_roles.h"

#include <array>
#include <map>

#include "format/wait_events.h"

namespace collect::perfetto {
namespace {

/// Two events' names, in each of which `*` stands for the same text, and the slices that they make.
struct PairRule {
  Role::Kind kind;
  std::string_view begin;
  std::string_view end;
  std::string_view name;
  std::string_view number_field{};
};

constexpr std::array kPairRules = {
    PairRule{Role::Kind::system_call, "raw_syscalls:sys_enter", "raw_syscalls:sys_exit", "", "id"},
    PairRule{Role::Kind::system_call, "syscalls:sys_enter_*", "syscalls:sys_exit_*", "sys_*"},
    PairRule{Role::Kind::interrupt, "irq:irq_handler_entry", "irq:irq_handler_exit", "", "irq"},
    PairRule{Role::Kind::interrupt, "irq_vectors:*_entry", "irq_vectors:*_exit", "*"},
    PairRule{Role::Kind::interrupt, "ipi:ipi_entry", "ipi:ipi_exit", "ipi"},
    PairRule{Role::Kind::soft_interrupt, "irq:softirq_entry", "irq:softirq_exit", "", "vec"},
    PairRule{Role::Kind::span, "span-start:*", "span-end:*", "*"},
};
static_assert(kPairRules.back().begin.starts_with(format::kSpanStartPrefix) &&
              kPairRules.back().end.starts_with(format::kSpanEndPrefix));

/// What the pattern's `*` stands for in `name`; nothing if the two do not match.
std::optional<std::string_view> match_pattern(std::string_view pattern, std::string_view name) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name ? std::optional("") : std::nullopt;
  if (name.size() < pattern.size() || !name.starts_with(pattern.substr(0, star)) ||
      !name.ends_with(pattern.substr(star + 1))) {
    return std::nullopt;
  }
  return name.substr(star, name.size() - pattern.size() + 1);
}

std::string fill_pattern(std::string_view pattern, std::string_view text) {
  std::string filled(pattern);
  const std::size_t star = filled.find('*');
  return star == std::string::npos ? filled : filled.replace(star, 1, text);
}

/// A span's name may start with a binary's path, which would fill its slices.
std::string_view without_folders(std::string_view name) {
  return name.substr(name.substr(0, name.find(':')).rfind('/') + 1);
}

bool is_one_of_our_marks(std::string_view name) {
  return name == format::kThreadStateEvent || name == format::kWaitEndStackEvent ||
         name == format::kWaitStartStackEvent || name == format::kWaitSiteEvent ||
         name == format::kDumpTriggerEvent || name.starts_with(format::kSpanStartPrefix) ||
         name.starts_with(format::kSpanEndPrefix);
}

}  // namespace

std::vector<Role> roles_of(const format::Metadata& metadata, const decode::Payloads& payloads,
                           const std::vector<bool>& chosen) {
  std::vector<Role> roles;
  std::map<std::string, std::size_t> by_name;
  for (std::size_t i = 0; i < metadata.events.size(); ++i) {
    const format::EventDescription& event = metadata.events[i];
    const bool is_mark = is_one_of_our_marks(event.name);
    const bool is_tracepoint = event.attr.type == PERF_TYPE_TRACEPOINT;
    roles.push_back({is_mark || is_tracepoint ? Role::Kind::instant : Role::Kind::stack_sample});
    // One hit in many cannot be paired.
    const bool has_every_hit = event.attr.freq == 0 && event.attr.sample_period <= 1;
    if (chosen[i] && has_every_hit) by_name.emplace(event.name, i);
  }
  const auto number_of = [&](std::size_t event, std::string_view name) {
    const decode::TracepointFormat* format = payloads.format_of(metadata.events[event].attr.config);
    return format != nullptr && !name.empty() ? format->find(name) : nullptr;
  };
  bool has_every_call = false;
  for (const PairRule& rule : kPairRules) {
    // Each call would be there twice.
    if (rule.kind == Role::Kind::system_call && has_every_call) continue;
    for (const auto& [name, begin] : by_name) {
      const auto text = match_pattern(rule.begin, name);
      const auto end = text ? by_name.find(fill_pattern(rule.end, *text)) : by_name.end();
      if (end == by_name.end()) continue;
      roles[begin] = {rule.kind, false, begin, fill_pattern(rule.name, without_folders(*text)),
                      number_of(begin, rule.number_field)};
      roles[end->second] = {rule.kind, true, begin, "", number_of(end->second, rule.number_field)};
      has_every_call |= &rule == kPairRules.data();
    }
  }
  return roles;
}

}  // namespace collect::perfetto
