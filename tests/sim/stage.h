#pragma once

#include "common/compare/wait_policy.h"
#include "common/protocol/side.h"
#include "tests/sim/world.h"

namespace reckon::sim {

// Shows a world to the product, as sides and a clock. Each read, frame and sleep is a step: it
// takes a little time, and one chosen step goes wrong. It must outlive what it hands out.
class Stage {
 public:
  static constexpr int64_t kNoFault = -1;
  // Fifty times what the longest scenario takes. From here on, every step fails.
  static constexpr int64_t kMaxSteps = 200'000;

  Stage(const Setup& setup, World& world, uint64_t seed, int64_t faulty_step)
      : setup_(setup),
        world_(world),
        dice_(seed),
        faulty_step_(faulty_step),
        scans_{Table(setup.rows), Table(setup.rows)} {}

  Side OpenSide(Node node);
  // As a repair reads a row, over all shards and without its values.
  absl::StatusOr<CurrentRow> ReadRow(Node node, const std::string& key, absl::Duration writer_wait);
  Clock clock();
  void StopFaults() { faulty_step_ = kNoFault; }

  // By Node, what the last scan saw.
  const std::array<Table, 2>& scans() const { return scans_; }
  int64_t steps() const { return steps_; }
  // Empty until something has gone wrong.
  std::string_view fault() const { return fault_; }

 private:
  class Lease;
  class Copy;
  class Wire;

  // `failure` is the way in which this kind of step usually fails.
  absl::Status Step(Reason failure);

  const Setup& setup_;
  World& world_;
  Dice dice_;
  int64_t faulty_step_;
  std::array<Table, 2> scans_;
  int64_t steps_ = 0;
  std::string_view fault_;
};

}  // namespace reckon::sim
