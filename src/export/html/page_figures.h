#pragma once

#include "analysis/profile/call_tree.h"
#include "analysis/profile/profiler.h"

namespace collect::html {

/// A profile and its history, made small enough for a browser. Every sample is still counted.
struct PageFigures {
  /// Without a tid it stands for the less busy threads of a process, and without a pid for those
  /// of all other processes.
  struct Thread {
    std::string name;
    Pid pid;
    Tid tid;
  };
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
  /// Its places are the tree's nodes.
  Table stacks{};
  /// Its places are CPUs plus 1.
  Table rates{};
};

PageFigures page_figures(const analysis::Profile& profile, const analysis::History& history);

}  // namespace collect::html
