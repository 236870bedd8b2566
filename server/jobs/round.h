// The first step of a job on many tables: one round in which every node gives the roots of all its
// followed tables. Only the tables that it does not show to be the same are compared one by one.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/compare/comparison.h"
#include "common/protocol/roots.h"

namespace reckon {

// Each summary by its table. It lacks `peer`.
using SameTables = std::map<std::string, v1::Summary>;

struct Round {
  std::string source;
  std::vector<std::string> targets;
  std::vector<WantedRoot> tables;
  // The dataset, the freshness and the waits. It names no table.
  ComparisonOptions options;
  // Takes the name of a node. It is called from several threads.
  std::function<absl::StatusOr<Side>(const std::string&)> open_side;
};

// One result for each target. A failure, such as that of a peer that is too old for the question,
// says nothing about the tables.
std::vector<absl::StatusOr<SameTables>> FindSameTables(const Round& round);

}  // namespace reckon
