#include "common/repair/graph.h"

#include <algorithm>

namespace reckon::repair {

// Tarjan's algorithm, with a stack of its own because a chain may be as long as the table.
std::vector<Graph::Place> Graph::Arrange() {
  constexpr uint32_t kNone = UINT32_MAX;
  struct Visit {
    uint32_t node;
    size_t next_edge;
    uint32_t lowest;
  };
  std::ranges::sort(edges_);
  std::vector<uint32_t> numbers(nodes_, kNone);
  std::vector<Place> places(nodes_, {kNone});
  std::vector<uint32_t> unplaced;
  std::vector<Visit> path;
  uint32_t visited = 0;
  uint32_t components = 0;
  const auto enter = [&](uint32_t node) {
    const size_t first = std::ranges::lower_bound(edges_, std::pair(node, 0U)) - edges_.begin();
    path.push_back({node, first, numbers[node] = visited++});
    unplaced.push_back(node);
  };
  for (uint32_t root = 0; root < nodes_; ++root) {
    if (numbers[root] == kNone) enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next_edge < edges_.size() && edges_[visit.next_edge].first == visit.node) {
        const uint32_t next = edges_[visit.next_edge++].second;
        if (numbers[next] == kNone) {
          enter(next);
        } else if (places[next].component == kNone) {
          visit.lowest = std::min(visit.lowest, numbers[next]);
        }
        continue;
      }
      const Visit done = visit;
      path.pop_back();
      if (!path.empty()) path.back().lowest = std::min(path.back().lowest, done.lowest);
      if (done.lowest != numbers[done.node]) continue;
      for (; places[done.node].component == kNone; unplaced.pop_back())
        places[unplaced.back()].component = components;
      ++components;
    }
  }

  // A component is numbered after all of those that it leads to, so taking the edges by falling
  // number settles each level before it is used.
  std::vector<uint32_t> levels(components);
  std::ranges::sort(edges_, std::greater(),
                    [&](const auto& edge) { return places[edge.first].component; });
  for (const auto& [from, to] : edges_) {
    uint32_t& level = levels[places[to].component];
    if (places[from].component != places[to].component)
      level = std::max(level, levels[places[from].component] + 1);
  }
  for (Place& place : places) place.level = levels[place.component];
  return places;
}

}  // namespace reckon::repair
