// Which tables of two databases are compared, with which, and how. No I/O.
#pragma once

#include "client/diff/job_file.h"

namespace reckon {

struct TableTask {
  std::string label;
  // By Role: the table, or why there is none.
  std::array<absl::StatusOr<TableName>, 2> tables;
  TableSettings settings;
  // The job file's entry that gave those; empty for the command line's.
  std::string entry;
  // By --table, and not by a pattern. Nothing excludes such a table.
  bool is_named = false;

  // One side's table with its read options. It has no name if that side lacks the table.
  TableView view(Role role) const {
    return {tables[role].value_or(TableName()), settings.readings[role]};
  }
};

struct Selection {
  std::vector<TableTask> tasks;
  // For the closing line, such as "views: a, b".
  std::vector<std::string> left_out;
  // The user named or excluded tables.
  bool is_narrowed = false;
  // It stands for every table that fits a pattern, such as the default of all.
  bool is_by_pattern = false;
};

// Each table of either side is in at most one task.
absl::StatusOr<Selection> SelectTasks(std::array<std::vector<TableName>, 2> tables,
                                      const DiffOptions& options,
                                      std::span<const JobEntry> entries);

}  // namespace reckon
