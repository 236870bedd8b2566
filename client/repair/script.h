#pragma once

#include "client/repair/table_work.h"

namespace reckon {

// A script cannot read back what it writes. So the target is asked beforehand whether it would
// keep the change's values as they are, where that cannot be foreseen.
absl::Status CheckKept(Writer& writer, const Change& change);

// Writes the units as SQL to a new private file, or with "-" to standard output. Comments name
// the rows that are left out.
absl::Status WriteScript(const std::string& path, const Writer& writer, std::span<const Unit> units,
                         const std::deque<TableWork>& tables);

}  // namespace reckon
