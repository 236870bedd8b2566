#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "common/compare/wait_policy.h"
#include "common/row/layout.h"
#include "common/source/role.h"
#include "common/source/table_view.h"
#include "common/table/cut_off.h"
#include "common/table/paced_scan.h"
#include "reckon/v1/report.pb.h"

namespace reckon {

// All that a user can say about how one table is read and compared. The command line, a job file
// and a daemon's config each fill it in through the options of option_table.h.
struct TableSpec {
  Rules rules;
  // By Role. A daemon's config describes only that node's side, and sets both to the same.
  std::array<ReadOptions, 2> readings;
  // A side with fewer rows makes the comparison incomplete.
  uint64_t min_rows = 0;
  std::optional<CutOff> ignore_newer;
  WaitPolicy wait_policy;
  Pace pace;
};

// Returns a column that the spec names and that none of these tables has, which is likely a typo.
std::optional<std::string> FindUnknownColumn(const TableSpec& spec, std::span<const Schema> tables);

// Returns what `special` says about columns, less what it has inherited from `general`.
TableSpec WithoutInherited(const TableSpec& general, TableSpec special);

// Fails if a finished comparison has covered fewer rows than `min_rows`.
absl::Status CheckRowCounts(const TableSpec& spec, const v1::Summary& summary);

}  // namespace reckon
