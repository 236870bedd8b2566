#pragma once

#include <map>
#include <string>

#include "common/repair/options.h"
#include "common/repair/table_work.h"

namespace reckon::repair {

// A script cannot read back what it writes. So for a column whose treatment of a value cannot be
// predicted, this asks the target whether it would keep the write's value as it is.
absl::Status CheckKept(Writer& writer, const RowWrite& write);

// For each table with writes that unblock replication: an SQL condition that holds only while the
// applier has not moved. A transaction with such a write fails unless it holds.
using StopConditions = std::map<const TargetTable*, std::string>;

// Gives `sink` the groups as SQL. Comments at the top name the rows of `tables` that are left out.
absl::Status WriteScript(const Writer& writer, std::span<const WriteGroup> groups,
                         const std::deque<TableWork>& tables, const StopConditions& conditions,
                         const ScriptSink& sink);

}  // namespace reckon::repair
