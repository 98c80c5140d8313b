#include "ui/read_profile.h"

#include <collect/error.h>
#include <unistd.h>

#include <algorithm>

#include "export/text/report_notes.h"
#include "export/text/why_text.h"
#include "ui/console.h"
#include "ui/replay.h"

namespace collect::tool {

void ProfileFlags::add_to(Flags& flags) {
  flags.group("Samples");
  flags.option("-e,--event", "EVENT", "Only this event; may be given several times",
               [this](const std::string& text) { options.events.push_back(text); });
  filters.add_to(flags);
  add_symbol_flags(flags, options.symbols);
}

void ProfileFlags::check() const {
  const auto sorts_by = [this](analysis::SortKey key) {
    return std::ranges::count(options.keys, key) != 0;
  };
  if (!wall && sorts_by(analysis::SortKey::state))
    throw UsageError("only wall time has a state to sort by", "add --wall");
  if (!wall) return;
  if (!options.events.empty())
    throw UsageError("--wall shows time, and not an event", "leave out --wall or --event");
  if (analysis::needs_lines(options.keys)) {
    throw UsageError("wall time is kept by function, and not by line",
                     "sort by sym, or leave out --wall");
  }
  if (analysis::SampleRefiner::is_needed(options.refinements, options.keys)) {
    throw UsageError("wall time has no samples to take apart",
                     "leave out --wall; or -U, -p, -x, --ignore-callees, --show-cpu-utilization "
                     "and the keys time, trace, parent, cgroup and mode");
  }
  if (options.symbols.max_stack != 0)
    throw UsageError("the kind of a wait is judged from its whole stack", "leave out --max-stack");
  if (!filters.live_filter().comms.empty())
    throw UsageError("wall time is chosen by thread, and not by name", "use --pid or --tid");
  if (!filters.live_filter().switch_events.empty())
    throw UsageError("wall time is not switched by events", "use --time");
  if (options.refinements.relative && !filters.code().empty())
    throw UsageError("with --wall, --dsos and --symbols only choose among the rows of a report");
  if (sorts_by(analysis::SortKey::cpu) || filters.has_cpus())
    throw UsageError("a thread that waits is on no CPU", "leave out --wall, or the choice by CPU");
}

void ViewFlags::check(const std::string& table_option) const {
  Words views;
  if (folded) views.emplace_back("--folded");
  if (html) views.emplace_back("--html");
  if (json) views.emplace_back("--json");
  if (views.size() > 1) {
    throw UsageError(os::join(views, " and ") + " are different views",
                     "run the command once for each");
  }
  if (!views.empty() && !table_option.empty()) {
    throw UsageError(table_option + " is for the table, not for " + views[0],
                     "leave one of them out");
  }
}

bool ViewFlags::is_for_a_terminal() const { return ::isatty(STDOUT_FILENO) != 0 && !json; }

ReadProfile::ReadProfile(const Input& input, const ProfileFlags& flags)
    : is_narrowed_(!flags.filters.given().empty() || !flags.options.events.empty() ||
                   flags.options.refinements.needs_parent ||
                   flags.options.refinements.resolved_only),
      decoder_(make_decoder(input, flags)),
      recording_(input.paths(), input.force),
      reading_warnings_(replay_with_progress(recording_, decoder_)) {
  if (wall_) {
    findings_.emplace(wall_->findings(recording_.finished()));
  } else {
    findings_.emplace(analysis::Findings{recording_.metadata(), samples_->profile(),
                                         samples_->history(), samples_->wanted(), decoder_.totals(),
                                         recording_.finished(), false, samples_->passed_over()});
  }
}

decode::RecordDecoder ReadProfile::make_decoder(const Input& input, const ProfileFlags& flags) {
  decode::SampleFilter filter = flags.filters.filter(input);
  if (flags.wall) {
    return decode::RecordDecoder(
        wall_.emplace(analysis::WallProfiler::Options{flags.options, filter, flags.state_frames}));
  }
  analysis::Profiler::Options options = flags.options;
  analysis::Refinements& refinements = options.refinements;
  refinements.payload_text = std::bind_front(&text::PayloadLabels::of, &payloads_);
  if (refinements.relative) {
    refinements.code = flags.filters.code();
  } else {
    // The profiler must see what these reject, to count it in the whole.
    refinements.tasks.comms.swap(filter.comms);
    if (flags.counts_other_threads) {
      refinements.tasks.processes.swap(filter.processes);
      refinements.tasks.threads.swap(filter.threads);
    }
  }
  return decode::RecordDecoder(samples_.emplace(std::move(options)), std::move(filter));
}

Words ReadProfile::warnings(bool needs_stacks) const {
  Words all = reading_warnings_;
  const auto add = [&](const Words& texts) {
    std::ranges::copy_if(texts, std::back_inserter(all), [](auto& text) { return !text.empty(); });
  };
  if (wall_) {
    if (findings_->samples() == 0) add({"no thread's time passes the filters"});
    add(wall_->symbolizer().warnings());
    const decode::Totals totals = decoder_.totals().all();
    add(waits() != nullptr ? text::wait_notes(*waits(), totals)
                           : Words{text::loss_note(totals, findings_->finished)});
    return all;
  }
  if (findings_->samples() == 0) {
    add({is_narrowed_ ? "no sample passes the filters" : "the recording has no samples"});
  } else if (needs_stacks && !findings_->has_stacks()) {
    add({"the samples have no stacks; record with -g"});
  }
  add(samples_->symbolizer().warnings());
  add({text::missed_periods_note(findings_->recorded()),
       text::throttle_note(findings_->recorded())});
  return all;
}

std::string ReadProfile::lines_warning() const {
  const analysis::CallSites* sites = findings_->profile.sites();
  return sites != nullptr ? sites->warning() : "";
}

void add_percentage_flag(Flags& flags, const std::function<void(bool relative)>& set) {
  flags.option("--percentage", "HOW",
               "Shares are of all samples (absolute), or of those that pass the filters (relative)",
               [set](const std::string& text) {
                 const std::string how = os::lower_case(os::trim(text));
                 if (how != "relative" && how != "absolute")
                   throw UsageError(os::quote(text) + " is neither relative nor absolute");
                 set(how == "relative");
               });
}

}  // namespace collect::tool
