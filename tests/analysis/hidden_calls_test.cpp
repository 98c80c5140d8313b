#include "analysis/profile/hidden_calls.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace collect::analysis {
namespace {

TEST(HiddenCalls, EverySetComesBackButForTheWordsThatAreSaidToBeLeftOut) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same sets in every run.
  SequenceTable sets;
  while (sets.size() < 500) {
    std::vector<std::uint32_t> words;
    // The higher a word, the more common it is.
    for (std::uint32_t word = 0; word < 40; ++word) {
      if (random() % 60 < word) words.push_back(word);
    }
    sets.intern(words);
  }
  sets.intern({});
  for (const std::size_t most_nodes : {1U, 200U, 100'000U}) {
    const HiddenCalls hidden(sets, std::vector<double>(sets.size(), 1), most_nodes);
    EXPECT_LE(hidden.nodes.size(), most_nodes);
    EXPECT_EQ(hidden.left_out.empty(), most_nodes == 100'000);
    EXPECT_EQ(std::ranges::count(hidden.left_out, 39U), most_nodes == 1 ? 1 : 0);
    for (std::size_t set = 0; set < sets.size(); ++set) {
      std::multiset<std::uint32_t> expected(sets[set].begin(), sets[set].end());
      for (const std::uint32_t word : hidden.left_out) expected.erase(word);
      std::multiset<std::uint32_t> found;
      for (auto node = hidden.node_of_set[set]; node != 0; node = hidden.nodes[node].parent)
        found.insert(hidden.nodes[node].word);
      ASSERT_EQ(found, expected);
    }
  }
}

}  // namespace
}  // namespace collect::analysis
