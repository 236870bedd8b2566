// The reference for every verdict. It replays the world's log, and shares no code with the product.
#pragma once

#include "tests/sim/world.h"

namespace reckon::sim {

// What a comparison may say about one row.
struct Truth {
  // It was damaged, even after every write that was committed before the comparison began.
  bool may_differ = false;
  // It agreed at some moment, and as far as can be told not by coincidence.
  bool may_agree = false;
  // Every content that each node has had.
  std::array<std::vector<int>, 2> contents;
};

// Make one as a comparison begins. What it is given must outlive it.
class Judge {
 public:
  Judge(const Setup& setup, const World& world);

  // By id, for the time since then. `scans` is what the nodes last showed to a scan.
  std::vector<Truth> Truths(const std::array<Table, 2>& scans) const;

 private:
  // Whether the leader's row has equalled that of a follower that receives nothing, for a whole
  // settling time.
  bool HasRested(int id) const;

  const Setup& setup_;
  const World& world_;
  Millis began_;
  bool was_copying_;
  // The offsets before which every transaction was committed, and was replicated too.
  size_t committed_ = SIZE_MAX;
  size_t replicated_ = SIZE_MAX;
};

// The row as its writers have left it on this node, had no repair touched it.
int Unrepaired(const World& world, Node node, int id);

}  // namespace reckon::sim
