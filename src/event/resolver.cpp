#include "event/resolver.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <linux/hw_breakpoint.h>

#include <algorithm>

#include "event/groups.h"
#include "event/names.h"
#include "event/terms.h"
#include "event/tool_events.h"
#include "os/text.h"

namespace collect::event {
namespace {

using Kind = EventSyntax::Kind;

Event make_event(std::string name, std::uint32_t type, std::uint64_t config) {
  Event event{std::move(name)};
  event.attr.type = type;
  event.attr.config = config;
  return event;
}

/// A generic event as the alias for it in an Arm PMU's sysfs directory; nothing on other PMUs.
std::optional<Encoding> native_encoding(const GenericEvent& generic, const Pmu& pmu) {
  const auto name = arm_alias_of(generic);
  const auto terms = name ? pmu.alias(*name) : std::nullopt;
  if (!terms) return std::nullopt;
  perf_event_attr attr{};
  for (const Term& term : *terms) pmu.set_field(attr, term.name, term_number(term));
  return Encoding{pmu.type(), attr.config};
}

/// Moves a generic hardware event to one kind of core.
void place_on_core_type(Event& event, const GenericEvent& generic, const Pmu& pmu) {
  if (event.attr.type == PERF_TYPE_RAW) {
    event.attr.type = pmu.type();
  } else {
    event.attr.config |= std::uint64_t{pmu.type()} << kPmuTypeShift;
  }
  event.cpus = pmu.cpus();
  event.hardware = Hardware{.pmu = pmu.type(), .native = native_encoding(generic, pmu)};
}

/// `uncore_imc_0` also answers to `uncore_imc` and `imc`.
bool answers_to(const Pmu& pmu, const std::string& name) {
  return os::matches_glob(name, pmu.name()) || os::matches_glob(name + "_[0-9]*", pmu.name()) ||
         os::matches_glob("uncore_" + name, pmu.name()) ||
         os::matches_glob("uncore_" + name + "_[0-9]*", pmu.name());
}

/// Keeps the bits that terms have set already.
void add_encoding(perf_event_attr& attr, const VendorEncoding& encoding) {
  attr.config |= encoding.config;
  attr.config1 |= encoding.config1;
  attr.config2 |= encoding.config2;
  attr.exclude_user = encoding.exclude_user;
  attr.exclude_kernel = encoding.exclude_kernel;
  attr.exclude_hv = encoding.exclude_hv;
}

Event breakpoint(const EventSyntax& syntax) {
  Event event = make_event(syntax.text, PERF_TYPE_BREAKPOINT, 0);
  const auto address = os::parse_number(syntax.name);
  if (!address) throw UsageError("bad breakpoint address " + os::quote(syntax.name));
  event.attr.bp_addr = *address;
  for (const char access : syntax.scope.empty() ? "rw" : syntax.scope) {
    event.attr.bp_type |= access == 'r'   ? HW_BREAKPOINT_R
                          : access == 'w' ? HW_BREAKPOINT_W
                                          : HW_BREAKPOINT_X;
  }
  const bool executes = (event.attr.bp_type & HW_BREAKPOINT_X) != 0;
  if (executes && event.attr.bp_type != HW_BREAKPOINT_X) {
    throw UsageError("a breakpoint watches either data or execution", "use r, w, rw or x");
  }
  const std::uint64_t usual = executes ? sizeof(long) : std::uint64_t{HW_BREAKPOINT_LEN_4};
  event.attr.bp_len = syntax.length.empty() ? usual : os::parse_number(syntax.length).value_or(0);
  if (event.attr.bp_len == 0) throw UsageError("bad breakpoint length " + os::quote(syntax.length));
  return event;
}

}  // namespace

Resolver::Resolver(std::vector<Pmu> pmus, Tracefs& tracefs, AddProbe add_probe)
    : pmus_(std::move(pmus)), tracefs_(tracefs), add_probe_(std::move(add_probe)) {
  std::copy_if(pmus_.begin(), pmus_.end(), std::back_inserter(core_types_),
               [](const Pmu& pmu) { return pmu.is_core_type(); });
  if (core_types_.size() < 2) core_types_.clear();
}

Events Resolver::resolve(const EventRequest& request) {
  text_ = request.text;
  Events events;
  std::size_t last_item = 0;
  for (const ItemSyntax& item : parse_events(text_)) {
    last_item = events.size();
    for (Event& event : resolve_item(item)) events.push_back(std::move(event));
  }
  if (request.filter.empty() && !request.exclude_collector) return events;
  for (Event& event : std::span(events).subspan(last_item)) {
    if (!event.tracepoint) {
      throw UsageError(os::quote(event.name) + " is not a tracepoint, so it cannot be filtered",
                       "give `EventRequest::filter` and `EventRequest::exclude_collector` directly "
                       "after a tracepoint");
    }
    event.filter = request.filter;
    event.exclude_collector = request.exclude_collector;
  }
  return events;
}

Events Resolver::resolve_item(const ItemSyntax& item) {
  Events events;
  for (const EventSyntax& syntax : item.events) {
    for (Event& event : expand(syntax)) {
      event.is_member = item.is_group && !events.empty();
      event.group_name = item.name;
      // As in perf, an event without modifiers leaves out the time that the CPU spends in guests.
      event.attr.exclude_guest = syntax.modifiers.empty();
      apply_modifiers(event, syntax.modifiers + item.modifiers);
      events.push_back(std::move(event));
    }
  }
  return item.is_group ? split_by_pmu(std::move(events)) : events;
}

Events Resolver::expand(const EventSyntax& syntax) {
  if (syntax.kind == Kind::named) return named(syntax);
  if (syntax.kind == Kind::tracepoint) return tracepoints(syntax);
  Event event;
  at(syntax.offset, [&] {
    if (syntax.kind == Kind::breakpoint) {
      event = breakpoint(syntax);
      return;
    }
    const Tracepoint tracepoint = add_probe_(syntax);
    event = make_event(syntax.text, PERF_TYPE_TRACEPOINT, tracefs_.id(tracepoint));
    // Each sample's text names the arguments already.
    event.name.erase(syntax.arguments_start, syntax.arguments_size);
    event.tracepoint = tracepoint;
    event.user_probe = !syntax.scope.empty();
  });
  apply_terms(event, syntax);
  return {event};
}

Events Resolver::named(const EventSyntax& syntax) {
  if (const auto tool = make_tool_event(syntax.name)) return {with_name_term(*tool, syntax)};
  Events events;
  if (const auto generic = find_generic_event(syntax.name)) {
    Event event = make_event(syntax.text, generic->type, generic->config);
    apply_terms(event, syntax);
    if (generic->type == PERF_TYPE_SOFTWARE) return {event};
    event.typed_name = syntax.text;
    event.hardware = Hardware{};
    if (core_types_.empty()) {
      classify_topdown(event, pmus_);
      return {event};
    }
    for (const Pmu& pmu : core_types_) {
      place_on_core_type(events.emplace_back(event), *generic, pmu);
      classify_topdown(events.back(), pmus_);
      if (event.overrides.named) continue;
      events.back().name = fmt::format("{}/{}/{}", pmu.name(), syntax.name, syntax.modifiers);
    }
    return events;
  }

  std::vector<const Pmu*> found;
  for (const Pmu& pmu : pmus_) {
    if (syntax.has_slashes && answers_to(pmu, syntax.name)) found.push_back(&pmu);
  }
  std::vector<Term> terms = syntax.terms;
  if (found.empty()) {
    // An alias by itself stands for that event on each PMU that has it.
    terms.insert(terms.begin(), {syntax.name, std::nullopt, syntax.offset});
    for (const Pmu& pmu : pmus_) {
      if (pmu.alias(syntax.name)) found.push_back(&pmu);
    }
  }
  if (found.empty()) events = from_vendor(syntax, syntax.name);
  if (found.empty() && events.empty()) unknown_event(syntax);
  for (const Pmu* pmu : found) {
    Event& event = events.emplace_back(on_pmu(*pmu, syntax, terms));
    if (found.size() > 1 && !event.overrides.named) {
      event.name = terms.size() == syntax.terms.size()
                       ? pmu->name() + syntax.text.substr(syntax.name.size())
                       : fmt::format("{}/{}/{}", pmu->name(), syntax.name, syntax.modifiers);
    }
  }
  return events;
}

Event Resolver::with_name_term(Event event, const EventSyntax& syntax) {
  for (const Term& term : syntax.terms) {
    if (term.name != "name") throw_at(text_, term.offset, syntax.name + " takes only name=");
  }
  apply_terms(event, syntax);
  return event;
}

Events Resolver::from_vendor(const EventSyntax& syntax, const std::string& name) {
  std::vector<VendorEncoding> encodings;
  at(syntax.offset, [&] { encodings = encode_vendor_event(name); });
  Events events;
  for (const VendorEncoding& encoding : encodings) {
    const auto pmu = std::ranges::find(pmus_, encoding.type, &Pmu::type);
    if (pmu != pmus_.end()) {
      Event& event = events.emplace_back(on_pmu(*pmu, syntax, syntax.terms, encoding));
      if ((encodings.size() > 1 || !core_types_.empty()) && !event.overrides.named)
        event.name = fmt::format("{}/{}/{}", pmu->name(), name, syntax.modifiers);
      continue;
    }
    if (!core_types_.empty()) {
      throw_at(text_, syntax.offset, "libpfm4 does not say which kind of core has this event",
               fmt::format("name the PMU, as in {}/config={:#x}/", core_types_.back().name(),
                           encoding.config));
    }
    Event& event = events.emplace_back(make_event(syntax.text, encoding.type, 0));
    add_encoding(event.attr, encoding);
    event.hardware = Hardware{};
    apply_terms(event, syntax);
  }
  return events;
}

Event Resolver::on_pmu(const Pmu& pmu, const EventSyntax& syntax, const std::vector<Term>& terms,
                       const VendorEncoding& start) {
  Event event = make_event(syntax.text, pmu.type(), 0);
  add_encoding(event.attr, start);
  event.cpus = pmu.cpus();
  if (pmu.is_core_type() || pmu.type() == PERF_TYPE_RAW) {
    event.hardware = Hardware{.pmu = core_types_.empty() ? 0 : pmu.type()};
  } else if (pmu.is_uncore()) {
    event.hardware = Hardware{.pmu = pmu.type(), .is_core = false};
  }
  for (const Term& term : terms) at(term.offset, [&] { apply_pmu_term(event, pmu, term, syntax); });
  classify_topdown(event, pmus_);
  if (event.attr.type == PERF_TYPE_TRACEPOINT) {
    throw_at(text_, syntax.offset, "a tracepoint cannot be given by number", "write SYSTEM:NAME");
  }
  return event;
}

void Resolver::apply_pmu_term(Event& event, const Pmu& pmu, const Term& term,
                              const EventSyntax& syntax) {
  if (apply_common_term(event, term)) return;
  auto known = pmu.fields();
  if (std::count(known.begin(), known.end(), term.name) != 0) {
    pmu.set_field(event.attr, term.name, term_number(term));
    return;
  }
  if (const auto alias = term.value ? std::nullopt : pmu.alias(term.name)) {
    std::tie(event.unit, event.unit_size) = pmu.unit_of(term.name);
    for (const Term& part : *alias) {
      const auto given = [&](const Term& own) { return own.name == part.name; };
      if (std::any_of(syntax.terms.begin(), syntax.terms.end(), given)) continue;
      if (part.value == "?") {
        throw UsageError(fmt::format("{} needs the term {}", term.name, os::quote(part.name)));
      }
      if (!apply_common_term(event, part)) pmu.set_field(event.attr, part.name, term_number(part));
    }
    return;
  }
  const auto generic = term.value ? std::nullopt : find_generic_event(term.name);
  if (generic && generic->type == PERF_TYPE_RAW) {
    event.attr.config = generic->config;
  } else if (generic && generic->type != PERF_TYPE_SOFTWARE &&
             (pmu.is_core_type() || pmu.type() == PERF_TYPE_RAW)) {
    event.attr.type = generic->type;
    event.attr.config = generic->config;
    if (!core_types_.empty()) place_on_core_type(event, *generic, pmu);
  } else if (const auto encoding = vendor_term(pmu, term)) {
    add_encoding(event.attr, *encoding);
  } else {
    for (auto names : {pmu.aliases(), common_term_names()}) {
      known.insert(known.end(), names.begin(), names.end());
    }
    const std::string near = os::suggest(term.name, known);
    throw UsageError(
        fmt::format("PMU {} has no term {}", os::quote(pmu.name()), os::quote(term.name)),
        near.empty() ? "its terms are " + os::printable(os::join(known, ", ")) : near);
  }
}

std::optional<VendorEncoding> Resolver::vendor_term(const Pmu& pmu, const Term& term) const {
  if (term.value) return std::nullopt;
  const bool is_only_core = pmu.is_core_type() && core_types_.empty();
  for (const VendorEncoding& encoding : encode_vendor_event(term.name)) {
    if (encoding.type == pmu.type() || (encoding.type == PERF_TYPE_RAW && is_only_core))
      return encoding;
  }
  return std::nullopt;
}

Events Resolver::tracepoints(const EventSyntax& syntax) {
  if (find_generic_event(syntax.scope) && syntax.name.size() < 5) {
    throw_at(text_, syntax.offset + syntax.scope.size() + 1,
             "unknown modifier in " + os::quote(syntax.name), "the modifiers are ukhIGHpPSDWe");
  }
  // libpfm4 writes EVENT:UMASK, which looks like a tracepoint.
  const auto as_vendor_event = [&] {
    Events events = from_vendor(syntax, syntax.scope + ":" + syntax.name);
    if (!events.empty() && syntax.modifiers == "e") {
      throw_at(text_, syntax.offset, "'e' means one thing to libpfm4 and another to perf",
               "write :e=1 to detect edges, or EVENT.UMASK:e to be alone on the PMU");
    }
    return events;
  };
  std::vector<Tracepoint> found;
  try {
    found = tracefs_.find(syntax.scope, syntax.name);
  } catch (const Error&) {
    if (as_vendor_event().empty()) throw;
  }
  Events events = found.empty() ? as_vendor_event() : Events{};
  for (const Tracepoint& tracepoint : found) {
    // The tracer's own events cannot be sampled, so a wildcard passes over them.
    if (tracepoint.system == "ftrace" && syntax.scope != "ftrace") continue;
    Event& event = events.emplace_back(
        make_event(tracepoint.full_name(), PERF_TYPE_TRACEPOINT, tracefs_.id(tracepoint)));
    event.tracepoint = tracepoint;
    apply_terms(event, syntax);
  }
  if (events.empty()) unknown_event(syntax);
  return events;
}

void Resolver::apply_terms(Event& event, const EventSyntax& syntax) {
  for (const Term& term : syntax.terms) {
    at(term.offset, [&] {
      if (event.tracepoint && term.name.starts_with("config")) {
        throw UsageError("a tracepoint's config is its id, and cannot be set");
      }
      if (apply_common_term(event, term)) return;
      if (event.tracepoint && term.value && starts_fetch(term.value->front())) {
        throw UsageError("unknown term " + os::quote(term.name), kArgumentsFix);
      }
      const std::string near = os::suggest(term.name, common_term_names());
      throw UsageError(
          "unknown term " + os::quote(term.name),
          near.empty() ? "the terms are " + os::join(common_term_names(), ", ") : near);
    });
  }
}

void Resolver::unknown_event(const EventSyntax& syntax) {
  std::vector<std::string> known;
  for (const GenericEvent& event : generic_events()) {
    known.push_back(event.name);
    if (!event.alias.empty()) known.push_back(event.alias);
  }
  for (const Pmu& pmu : pmus_) {
    if (syntax.has_slashes) known.push_back(pmu.name());
    for (std::string& alias : pmu.aliases()) known.push_back(std::move(alias));
  }
  known.insert(known.end(), kToolEventNames.begin(), kToolEventNames.end());
  for (VendorEvent& event : vendor_events()) known.push_back(std::move(event.name));
  try {
    for (const Tracepoint& each : tracefs_.find("*", "*")) known.push_back(each.full_name());
  } catch (const Error&) {
    // Without tracefs, the other names are still worth suggesting.
  }
  const std::string typed = syntax.scope.empty() ? syntax.name : syntax.scope + ":" + syntax.name;
  if (syntax.has_slashes && typed == "cpu") {
    throw_at(text_, syntax.offset, "this machine has no PMU called cpu",
             "that is usual in a virtual machine; `collect list pmu` shows what there is");
  }
  std::string fix = os::suggest(typed, known);
  if (fix.empty()) {
    fix = "`collect list` shows the events of this machine";
    const bool looks_like_vendors = syntax.name.find_first_of("._") != std::string::npos &&
                                    syntax.kind == Kind::named && !syntax.has_slashes;
    if (const std::string why = why_no_vendor_events(); looks_like_vendors && !why.empty())
      fix = why + "; give the event's code, as in cpu/event=0xd1,umask=0x20/";
  }
  throw_at(text_, syntax.offset, "unknown event " + os::quote(typed), fix);
}

void Resolver::at(std::size_t offset, const std::function<void()>& step) const {
  try {
    step();
  } catch (const UsageError& error) {
    throw_at(text_, offset, error.what(), error.fix());
  }
}

}  // namespace collect::event
