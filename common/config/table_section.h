// The settings of a table in TOML, as job files and a daemon's config share them.
#pragma once

#include <set>
#include <string>

#include "common/config/section.h"
#include "common/table/spec.h"

namespace reckon {

// Where the settings are written, which decides the keys that make sense.
enum class SpecPlace {
  // It describes both sides, so it also has keys such as `source_filter`.
  kJobFile,
  kDataset,
  // One entry of a dataset's `per_table`. The heartbeat belongs to the dataset as a whole.
  kDatasetTable,
  kPushedDataset,
};

// Returns `inherited`, changed by each setting that the section has. A key that is neither a
// setting of this place nor one of `other_keys` is rejected.
TableSpec ReadTableSpec(Section& section, SpecPlace place, std::set<std::string> other_keys,
                        TableSpec inherited = {});

}  // namespace reckon
