#pragma once

#include <memory>
#include <vector>

#include "common/source/change_stream.h"
#include "common/table/table_reader.h"

namespace reckon {

// A table's plan together with how the table appears in its database's log. It serves for as long
// as the table's catalog stays as it is.
struct CapturedTable {
  TablePlan plan;
  // Null only if there are obstacles.
  std::shared_ptr<const TableCapture> capture;
  // What keeps the table from being followed: first the engine's objections, and then those that
  // hold for any engine.
  std::vector<Obstacle> obstacles;
  // The transactions up to here are in the table's state, or in the scan that builds it.
  LogPosition start;
};

// Leaves `start` empty. With `may_prepare`, the engine may change the database so that the table
// can be followed, unless something else stands in the way.
absl::StatusOr<CapturedTable> CaptureTable(ChangeLog& log, TablePlan plan, bool may_prepare,
                                           const std::stop_token& stop);

}  // namespace reckon
