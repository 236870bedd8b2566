// `reckon repair` and `reckon undo`.
#pragma once

#include <stop_token>

#include "client/diff/options.h"
#include "client/output/format.h"
#include "client/repair/options.h"
#include "common/report/report.h"

namespace reckon {

// These give `sink` a summary for each table. A failure means that some have none.
absl::Status RunRepair(const DiffOptions& comparison, const RepairOptions& options,
                       const EventSink& sink, RunNotes& notes, const std::stop_token& stop);
absl::Status RunUndo(const UndoOptions& options, const EventSink& sink, RunNotes& notes,
                     const std::stop_token& stop);

}  // namespace reckon
