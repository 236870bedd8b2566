// Which of a dataset's tables a request names.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace reckon {

// Returns the labels that fit one of `names`, or all if there are none. A name may be a pattern, or
// differ from its label in letter case. One that fits no label is a failure.
absl::StatusOr<std::set<std::string>> ChooseLabels(const std::set<std::string>& labels,
                                                   const std::vector<std::string>& names);

}  // namespace reckon
