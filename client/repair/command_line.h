#pragma once

#include "client/option_kinds.h"
#include "client/repair/options.h"

namespace reckon {

// The options that `reckon repair` has beyond those of `reckon diff`.
void AddRepairOptions(CLI::App& command, RepairOptions& options);

}  // namespace reckon
