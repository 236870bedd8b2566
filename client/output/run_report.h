#pragma once

#include <absl/functional/function_ref.h>

#include "client/output/format.h"
#include "common/report/report.h"

namespace reckon {

// Prints the events that `run` gives its sink: results to standard output, progress and reasons to
// standard error. A run that fails, or that compares nothing, is incomplete.
ExitStatus ReportRun(const ReportOptions& options,
                     absl::FunctionRef<absl::Status(const EventSink&, RunNotes&)> run);

}  // namespace reckon
