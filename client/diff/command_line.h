#pragma once

#include "client/diff/options.h"
#include "client/option_kinds.h"

namespace reckon {

// The two databases, and which of their tables and values are compared.
void AddSelectionOptions(CLI::App& command, bool urls_required, DiffOptions& options);

// Those that only `reckon diff` and `repair` have.
void AddDiffOptions(CLI::App& command, DiffOptions& options);

}  // namespace reckon
