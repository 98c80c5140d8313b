#pragma once

#include "analysis/profile/call_graphs.h"
#include "export/text/text_out.h"

namespace collect::text {

/// Prints the trees or chains that go under the rows of one event's table.
class CallGraphPrinter {
 public:
  /// Shares are of `whole`, the event's weight.
  CallGraphPrinter(TextOut& out, const analysis::Profile& profile,
                   const analysis::GraphOptions& options, std::uint64_t whole, bool brief_names)
      : out_(out), profile_(profile), options_(options), whole_(whole), brief_names_(brief_names) {}

  void print(const analysis::RowGraph& graph, const analysis::Profile::Row& row);

 private:
  /// `root` is the weight of the stacks that the tree is made of.
  void print_tree(std::string_view heading, const analysis::GraphTree& tree, std::uint64_t root);
  void print_chain(const analysis::CallChain& chain);
  [[nodiscard]] std::string value_of(const analysis::Tally& tally, std::uint64_t whole) const;
  [[nodiscard]] std::string name_of(analysis::Call call) const;

  TextOut& out_;
  const analysis::Profile& profile_;
  analysis::GraphOptions options_;
  std::uint64_t whole_;
  bool brief_names_;
};

}  // namespace collect::text
