#pragma once

#include "analysis/profile/call_tree.h"
#include "analysis/profile/profiler.h"

namespace collect::html {

/// A profile and its history, made small enough for a browser. Every sample is still counted.
struct PageFigures {
  /// An entry of the page's thread menu. If `tid` is -1 it stands for all the threads of its
  /// process that are not listed, and if `pid` is -1 too, for all processes that are not listed.
  struct Thread {
    std::string name;
    Pid pid;
    Tid tid;
  };
  /// Samples over time. Each series is one event, one entry of `threads`, and one "place".
  struct Table {
    struct Series {
      std::uint32_t event;
      std::uint32_t thread;
      std::uint32_t place;
    };
    [[nodiscard]] Series series(std::uint32_t id) const {
      return {keys[id][0], keys[id][1], keys[id][2]};
    }

    analysis::SequenceTable keys;
    analysis::TimeCells cells;
  };

  analysis::CallTree tree;
  std::vector<Thread> threads{};
  /// For the flame graph. A place is a value of `CallTree::end_of_entry`.
  Table stacks{};
  /// For the timeline. A place is a CPU's number plus 1, so that `Cpu::any` is 0.
  Table rates{};
};

PageFigures page_figures(const analysis::Profile& profile, const analysis::History& history);

}  // namespace collect::html
