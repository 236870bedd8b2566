// `reckon diff`.
#pragma once

#include <stop_token>

#include "client/diff/options.h"
#include "client/output/format.h"
#include "common/report/report.h"

namespace reckon {

// Gives `sink` a summary for each table. A failure means that some tables have none.
absl::Status RunDiff(const DiffOptions& options, const EventSink& sink, RunNotes& notes,
                     const std::stop_token& stop);

}  // namespace reckon
