#include "common/repair/graph.h"

#include <array>

#include "tests/support/property.h"

namespace reckon::repair {
namespace {

constexpr uint32_t kNodes = 8;

RC_GTEST_PROP(Graph, AgreesWithPlainReachability, ()) {
  const auto node = rc::gen::resize(100, rc::gen::inRange(0U, kNodes));
  const auto edges = *rc::gen::resize(
      14,
      rc::gen::container<std::vector<std::pair<uint32_t, uint32_t>>>(rc::gen::pair(node, node)));
  Graph graph(kNodes);
  std::array<std::array<bool, kNodes>, kNodes> reaches{};
  for (uint32_t i = 0; i < kNodes; ++i) reaches[i][i] = true;
  for (const auto& [from, to] : edges) graph.AddEdge(from, to);
  for (uint32_t round = 0; round < kNodes; ++round) {
    for (const auto& [from, to] : edges) {
      for (auto& start : reaches) start[to] = start[to] || start[from];
    }
  }

  const std::vector<Graph::Place> places = graph.Arrange();
  for (uint32_t i = 0; i < kNodes; ++i) {
    uint32_t lowest_level = 0;
    for (uint32_t j = 0; j < kNodes; ++j) {
      RC_ASSERT((places[i].component == places[j].component) == (reaches[i][j] && reaches[j][i]));
      if (reaches[j][i] && !reaches[i][j])
        lowest_level = std::max(lowest_level, places[j].level + 1);
    }
    RC_ASSERT(places[i].level == lowest_level);
  }
}

TEST(Graph, TakesACycleThatIsDeeperThanTheCallStack) {
  constexpr uint32_t kLength = 200'000;
  Graph graph(kLength);
  for (uint32_t i = 0; i < kLength; ++i) graph.AddEdge(i, (i + 1) % kLength);
  const std::vector<Graph::Place> places = graph.Arrange();
  EXPECT_EQ(places.front().component, places.back().component);
}

}  // namespace
}  // namespace reckon::repair
