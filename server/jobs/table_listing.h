// Which tables a source and a target have between them.
#pragma once

#include <absl/functional/function_ref.h>

#include "server/jobs/lineup.h"
#include "server/jobs/reconciler.h"
#include "server/jobs/table_choice.h"

namespace reckon {

struct PairedListing {
  // The empty label stands for a source that could not be listed.
  TableList tables;
  // False if a side could not be listed, or the dataset is one table and needs no listing.
  bool is_whole = false;
  bool between_files = false;
};

// A table that only one side has may be on its way. So the sides are then listed again, if
// `await_schema` says that it has waited.
PairedListing ListPairs(const Fleet& fleet, const std::string& dataset_name,
                        const DatasetConfig& dataset, const std::string& source,
                        const Lineup::Target& target, absl::FunctionRef<bool()> await_schema,
                        const std::stop_token& stop);

}  // namespace reckon
