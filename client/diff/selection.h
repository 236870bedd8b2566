// Which tables of two databases are compared, with which, and how. No I/O.
#pragma once

#include "client/diff/job_file.h"
#include "common/row/names.h"
#include "common/table/plan.h"

namespace reckon {

struct TableTask {
  std::string label;
  // By Role: the table, or why there is none.
  std::array<absl::StatusOr<TableName>, 2> tables;
  TableSpec settings;
  // The job file's entry that gave the settings. Empty if they are the command line's.
  std::string entry;
  // --table names it, and not just a pattern that it fits. No exclusion applies to such a table.
  bool is_named = false;
  // The two tables' own labels, if they differ in style.
  std::optional<NamePair> restyled;

  // One side's table with its read options. It has no name if that side lacks the table.
  TableView view(Role role) const {
    return {tables[role].value_or(TableName()), settings.readings[role]};
  }
};

struct Selection {
  std::vector<TableTask> tasks;
  // What is not compared, in words for the closing line, such as "columns a, b".
  std::vector<std::string> left_out;
  // The user named or excluded tables.
  bool is_narrowed = false;
  // Tables were chosen by a pattern, as they are by default, so one that is hidden would be missed.
  bool is_by_pattern = false;
};

// Each table of either side is in at most one task.
absl::StatusOr<Selection> SelectTasks(std::array<std::vector<TableName>, 2> tables,
                                      const DiffOptions& options,
                                      std::span<const JobEntry> entries);

// Lists in the summary the table and the columns that were paired across styles.
void AddPairings(const TableTask& task, const TablePlans& plans, v1::Summary& summary);

}  // namespace reckon
