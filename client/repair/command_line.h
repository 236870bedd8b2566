#pragma once

#include "client/options/kinds.h"
#include "client/repair/options.h"

namespace reckon {

// The options that `reckon repair` has beyond those of `reckon diff`.
void AddRepairOptions(CLI::App& command, RepairOptions& options);

}  // namespace reckon
