#pragma once

#include <array>
#include <string>
#include <vector>

#include "common/index/page_pool.h"
#include "common/row/hasher.h"
#include "common/table/spec.h"
#include "reckon/v1/admin.pb.h"

namespace reckon {

// What the command line says to `reckon diff`, `repair` and `check`.
struct DiffOptions {
  // By Role.
  std::array<std::string, 2> urls;
  // Names and patterns. If there are none, it means every user table on either side.
  std::vector<std::string> tables;
  std::vector<std::string> excluded_tables;
  // Each SOURCE or SOURCE=TARGET.
  std::vector<std::string> schemas;
  TableSpec settings;
  std::string job_file;
  std::string earlier_report;
  // The most rows of each table that are printed.
  uint64_t limit = UINT64_MAX;
  // Whether the report shows the values that differ, and not just their columns.
  bool lists_values = true;
  // Whether a sequence that lags is a difference, and whether a repair moves all that do.
  bool sequences = false;
  bool definitions = false;

  v1::Strategy strategy = v1::STRATEGY_UNSPECIFIED;
  bool strong = false;
  HashAlgorithm hash = HashAlgorithm::kPmac;
  uint64_t memory_bytes = kDefaultMemoryBytes;
  uint64_t jobs = 4;
};

}  // namespace reckon
