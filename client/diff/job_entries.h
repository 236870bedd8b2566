#pragma once

#include "client/diff/selection.h"
#include "client/diff/side_indexes.h"

namespace reckon {

// Gives each entry's settings to the tasks that it covers. It adds a task for an entry that names a
// view or a query, and drops those that an entry excludes.
absl::Status ApplyEntries(std::span<const JobEntry> entries,
                          std::span<const TableName> source_tables, const SideIndexes& indexes,
                          const DiffOptions& options, std::vector<TableTask>& tasks);

}  // namespace reckon
