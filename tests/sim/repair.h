// A repair of the modelled world. What to write, whether to write and what to wait for are the
// product's decisions. Only the guarded statements are modelled.
#pragma once

#include "common/compare/comparison.h"
#include "tests/sim/scenario.h"
#include "tests/sim/stage.h"

namespace reckon::sim {

// A row that Confirm has found to differ.
struct Finding {
  static Finding Of(const Evidence& evidence, const std::array<CurrentRow, 2>& rows);

  std::string key;
  // By Role, without their values.
  std::array<CurrentRow, 2> rows;
  // The source's, as in a Row.
  int content = 0;
};

struct RepairScene {
  const Setup& setup;
  World& world;
  Stage& stage;
  Node source;
  ComparisonOptions options;
};

// Writes what the product allows, lets the world come to rest, and returns what harm was done, or
// nothing.
std::string Repair(const RepairScene& scene, const v1::Summary& summary,
                   const std::vector<Finding>& findings, Tally& tally);

}  // namespace reckon::sim
