// Which of a dataset's tables a request names.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace reckon {

// Returns the labels that fit one of `names`, or all if there are none. A name may be a pattern, or
// differ from its label in letter case. One that fits no label is a failure.
absl::StatusOr<std::set<std::string>> ChooseLabels(const std::set<std::string>& labels,
                                                   const std::vector<std::string>& names);

// For each table of one target: OK, or why it cannot be compared.
using TableList = std::map<std::string, absl::Status>;

// Drops the tables that `names` leaves out, and returns the others. The empty label, which stands
// for a listing that failed, always stays.
absl::StatusOr<std::set<std::string>> KeepChosen(std::span<TableList> lists,
                                                 const std::vector<std::string>& names);

}  // namespace reckon
