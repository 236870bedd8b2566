// The repair of rows on which replication has stopped. The comparison has found them in the log and
// has chosen a remedy for each (see stopped_replication.h); this turns the remedies into findings
// and rows. No I/O.
#pragma once

#include "common/repair/table_work.h"

namespace reckon::repair {

// Links each finding that blocks the applier to its row in `work.stopped`. Its state on the source
// is replaced by the state that the applier needs, so that the usual planning makes the right
// write. One that has no sure remedy is skipped.
void MarkBlockingRows(TableWork& work);

// Returns a verbatim row for Remedy::kPlaceholder. It has the values that the log shows, and NULL
// or a made-up value elsewhere. Rows that are made with different `number`s do not collide in a
// unique index. Fails if the target's spelling of the key is not known.
absl::StatusOr<std::string> PlaceholderRow(const Layout& source, const TargetTable& target,
                                           const BlockingRow& blocking, uint64_t number);

// Whether the tables have blocking rows, and each has a remedy. If one has none, the user may have
// to skip the stopped transaction, and the other remedies would then leave wrong rows behind.
bool CanUnblock(const std::deque<TableWork>& tables);

// For a run without --delete. If a row that it may not delete keeps the applier blocked, this skips
// the placeholders too, since nothing would replace their made-up values.
void HoldBackPlaceholders(std::deque<TableWork>& tables);

// Adds to the failure of each table with a blocking row what the user has to do next.
void ExplainHowToResume(std::deque<TableWork>& tables);

}  // namespace reckon::repair
