#pragma once

#include "client/diff/options.h"
#include "client/options/kinds.h"
#include "client/repair/options.h"
#include "reckon/v1/repair_job.pb.h"

namespace reckon {

// The options that `reckon repair` has beyond those of `reckon diff`.
void AddRepairOptions(CLI::App& command, RepairOptions& options);

// Each of these commands works either on databases or through a daemon. These add the options for
// the second way, and refuse a mixture. They come after all of the command's other options.
void AddRepairJobOptions(CLI::App& command, RepairOptions& options);
void AddUndoJobOptions(CLI::App& command, UndoOptions& options);

// `command` has been parsed into the options.
v1::RepairRequest RequestOf(const CLI::App& command, const DiffOptions& comparison,
                            const RepairOptions& options);
v1::UndoRequest RequestOf(const UndoOptions& options);

}  // namespace reckon
