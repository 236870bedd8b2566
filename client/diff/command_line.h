#pragma once

#include "client/diff/options.h"
#include "client/options/kinds.h"
#include "common/table/option_table.h"

namespace reckon {

// Adds one group of the table options. They write to `spec`, which must outlive the parsing.
void AddTableOptions(CLI::App& command, TableOption::Group group, TableSpec& spec);

// Adds the two databases, and the options that say which of their tables and values are compared.
void AddSelectionOptions(CLI::App& command, bool urls_required, DiffOptions& options);

// Adds the options that only `reckon diff` and `repair` have.
void AddDiffOptions(CLI::App& command, DiffOptions& options);

}  // namespace reckon
