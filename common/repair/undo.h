#pragma once

#include <stop_token>

#include "common/repair/options.h"
#include "common/repair/undo_log.h"
#include "common/report/report.h"

namespace reckon::repair {

struct UndoOptions {
  // The user vouches that the source is not about to insert a row that the undo puts back.
  bool assume_drained = false;
  bool fire_triggers = false;
  // Allows a database other than the one that was repaired.
  bool any_target = false;
};

// Restores each row of the log that is still as the repair left it, and reports the others. `sink`
// gets progress, and then the rows and the summary of each table. The target's writer must have
// been opened with WriterOptions::restores.
absl::Status Undo(const UndoLog& log, const Target& target, const UndoOptions& options,
                  const EventSink& sink, const std::stop_token& stop);

}  // namespace reckon::repair
