#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "common/compare/wait_policy.h"
#include "common/index/page_pool.h"
#include "common/row/hasher.h"
#include "common/source/database.h"
#include "common/source/role.h"
#include "common/table/paced_scan.h"
#include "reckon/v1/admin.pb.h"

namespace reckon {

// A row whose column is past the limit on either side is left out.
struct CutOff {
  std::string column;
  std::string limit;

  bool operator==(const CutOff&) const = default;
};

// How one table is compared. Arrays are by Role.
struct TableSettings {
  Rules rules;
  std::array<ReadOptions, 2> readings;
  // Fewer on either side is incomplete.
  uint64_t min_rows = 0;
  std::optional<CutOff> ignore_newer;
  WaitPolicy wait_policy;
  Pace pace;
};

struct DiffOptions {
  std::array<std::string, 2> urls;
  // Names and patterns. Empty: every user table on either side.
  std::vector<std::string> tables;
  std::vector<std::string> excluded_tables;
  // Each SOURCE or SOURCE=TARGET.
  std::vector<std::string> schemas;
  TableSettings settings;
  std::string job_file;
  std::string earlier_report;
  // Whether a sequence that would give a used key makes its table different.
  bool sequences = false;

  v1::Strategy strategy = v1::STRATEGY_UNSPECIFIED;
  bool strong = false;
  HashAlgorithm hash = HashAlgorithm::kSha256;
  uint64_t memory_bytes = kDefaultMemoryBytes;
  uint64_t jobs = 4;
};

}  // namespace reckon
