#include "export/html/page_figures.h"

#include <algorithm>
#include <array>
#include <set>

namespace collect::html {
namespace {

constexpr std::size_t kMostNodes = 120'000;
/// A hidden node takes about seven bytes of the page.
constexpr std::size_t kMostHiddenNodes = 1'500'000;
constexpr std::size_t kMostThreads = 500;
/// A cell takes about ten bytes of the page.
constexpr std::size_t kMostCells = 400'000;

/// Fills `threads` with the `most` busiest, and then with entries for the rest. Returns the index
/// in `threads` for each of the profile's origins.
std::vector<std::uint32_t> choose_threads(const analysis::Profile& profile, std::size_t most,
                                          std::vector<PageFigures::Thread>& threads) {
  struct Candidate {
    analysis::Profile::Origin origin;
    double share = 0;
    std::set<std::uint32_t> origins{};
  };
  std::map<std::pair<Pid, Tid>, Candidate> all;
  std::vector<Candidate*> candidate_of;
  for (std::uint32_t id = 0; id < profile.origin_count(); ++id) {
    const analysis::Profile::Origin origin = profile.origin(id);
    candidate_of.push_back(
        &all.try_emplace({origin.pid, origin.tid}, Candidate{origin}).first->second);
    // A thread has an origin for each of its names. They are numbered as first seen, so this keeps
    // the newest name.
    candidate_of.back()->origin = origin;
    candidate_of.back()->origins.insert(id);
  }
  for (const analysis::Profile::Entry& entry : profile.entries()) {
    candidate_of[entry.origin]->share += analysis::percent(
        entry.tally.period, profile.total(profile.origin(entry.origin).event).period);
  }
  std::vector<const Candidate*> busiest;
  busiest.reserve(all.size());
  for (const auto& [key, candidate] : all) busiest.push_back(&candidate);
  std::ranges::stable_sort(busiest, std::greater(), &Candidate::share);

  std::vector<std::uint32_t> thread_of(profile.origin_count());
  std::set<Pid> listed;
  std::map<Pid, std::size_t> others;
  for (const Candidate* candidate : busiest) {
    const analysis::Profile::Origin& origin = candidate->origin;
    std::size_t index = threads.size();
    if (index < most) {
      threads.push_back({std::string(origin.comm), origin.pid, origin.tid});
      listed.insert(origin.pid);
    } else {
      const Pid pid = listed.contains(origin.pid) ? origin.pid : Pid{-1};
      index = others.try_emplace(pid, index).first->second;
      if (index == threads.size())
        threads.push_back({pid == Pid{-1} ? "Other processes" : "Other threads", pid, Tid{-1}});
    }
    for (const std::uint32_t id : candidate->origins)
      thread_of[id] = static_cast<std::uint32_t>(index);
  }
  return thread_of;
}

/// The figures, with the limits on nodes and threads divided by `divisor`.
PageFigures figures_within(const analysis::Profile& profile, const analysis::History& history,
                           std::size_t divisor) {
  PageFigures figures{
      analysis::CallTree(profile, {kMostNodes / divisor, kMostHiddenNodes / divisor})};
  const auto thread_of = choose_threads(profile, kMostThreads / divisor, figures.threads);
  std::vector<std::uint32_t> groups;
  const auto group = [&](PageFigures::Table& table, std::uint32_t origin, std::uint32_t place) {
    const auto event = static_cast<std::uint32_t>(profile.origin(origin).event);
    groups.push_back(table.keys.intern(std::array{event, thread_of[origin], place}));
  };
  for (std::size_t i = 0; i < profile.entries().size(); ++i)
    group(figures.stacks, profile.entries()[i].origin, figures.tree.end_of_entry[i]);
  figures.stacks.cells = history.by_entry.regrouped(groups, kMostCells);
  groups.clear();
  for (std::size_t i = 0; i < history.lanes.size(); ++i)
    group(figures.rates, history.lanes[i][0], history.lanes[i][1] + 1);
  figures.rates.cells = history.by_lane.regrouped(groups, kMostCells);
  return figures;
}

}  // namespace

PageFigures page_figures(const analysis::Profile& profile, const analysis::History& history) {
  // Slices of time are made longer first. Only if the page would still be far too large does it
  // get fewer nodes and threads.
  constexpr std::size_t kGreatestDivisor = 64;
  for (std::size_t divisor = 1;; divisor *= 4) {
    PageFigures figures = figures_within(profile, history, divisor);
    const bool fits = figures.stacks.cells.cells().size() <= 2 * kMostCells &&
                      figures.tree.nodes.size() <= 3 * kMostNodes;
    if (fits || divisor == kGreatestDivisor) return figures;
  }
}

}  // namespace collect::html
