#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace reckon::repair {

// A directed graph of dependencies: an edge leads from what must come first to what waits for it.
class Graph {
 public:
  struct Place {
    // The strongly connected component. Two nodes share it if each can be reached from the other.
    uint32_t component = 0;
    // An edge between two components always leads to a higher level.
    uint32_t level = 0;
  };

  explicit Graph(std::size_t nodes) : nodes_(static_cast<uint32_t>(nodes)) {}

  uint32_t AddNode() { return nodes_++; }
  void AddEdge(uint32_t from, uint32_t to) { edges_.emplace_back(from, to); }

  // Returns the place of each node, at the lowest level that it can have.
  std::vector<Place> Arrange();

 private:
  uint32_t nodes_;
  std::vector<std::pair<uint32_t, uint32_t>> edges_;
};

}  // namespace reckon::repair
