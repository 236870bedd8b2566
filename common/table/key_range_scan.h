#pragma once

#include <stop_token>

#include "common/source/part_reader.h"
#include "common/table/paced_scan.h"

namespace reckon {

// Gives the consumer every row once, from ranges of the key that each have a snapshot of their own.
// A range is held in memory until it is read, so that its snapshot has ended before any pause, and
// so that it can be read again if it is interrupted. A table that cannot be divided is read in one
// go, at the same rate, or where that would block writers, with the whole pause afterwards.
absl::Status ScanKeyRanges(ScanConnections connections, const ScanTask& task,
                           const TableSurvey& survey, const std::stop_token& stop);

}  // namespace reckon
