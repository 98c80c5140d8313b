#pragma once

#include <functional>
#include <string>

#include "event/event.h"
#include "event/pmu.h"
#include "event/syntax.h"
#include "event/tracefs.h"
#include "event/vendor_events.h"

namespace collect::event {

/// Turns event text into events, by looking names up in sysfs, tracefs and libpfm4. It opens no
/// event, and is given its PMUs and tracefs, so that tests can describe any machine. One thread
/// uses it.
class Resolver {
 public:
  using AddProbe = std::function<Tracepoint(const EventSyntax&)>;

  Resolver(std::vector<Pmu> pmus, Tracefs& tracefs, AddProbe add_probe);

  /// Wildcards and hybrid CPUs make several events of one. Throws UsageError.
  Events resolve(const EventRequest& request);

 private:
  Events resolve_item(const ItemSyntax& item);
  Events expand(const EventSyntax& syntax);
  Events named(const EventSyntax& syntax);
  Events tracepoints(const EventSyntax& syntax);
  /// None if `name` is no vendor's.
  Events from_vendor(const EventSyntax& syntax, const std::string& name);
  Event on_pmu(const Pmu& pmu, const EventSyntax& syntax, const std::vector<Term>& terms,
               const VendorEncoding& start = {});
  void apply_pmu_term(Event& event, const Pmu& pmu, const Term& term, const EventSyntax& syntax);
  /// For a term such as the one in `cpu/mem_load_retired.l3_miss/`.
  [[nodiscard]] std::optional<VendorEncoding> vendor_term(const Pmu& pmu, const Term& term) const;
  /// Refuses any other term.
  Event with_name_term(Event event, const EventSyntax& syntax);
  void apply_terms(Event& event, const EventSyntax& syntax);
  [[noreturn]] void unknown_event(const EventSyntax& syntax);
  /// Runs `step`, and makes a UsageError from it point at `offset`.
  void at(std::size_t offset, const std::function<void()>& step) const;

  std::vector<Pmu> pmus_;
  /// Empty unless the machine has several kinds of core.
  std::vector<Pmu> core_types_;
  Tracefs& tracefs_;
  AddProbe add_probe_;
  std::string text_;
};

}  // namespace collect::event
