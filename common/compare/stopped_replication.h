// What a comparison tells a repair about replication that has stopped.
#pragma once

#include <string>
#include <vector>

#include "common/source/role.h"
#include "reckon/v1/position.pb.h"

namespace reckon {

// A row on which the applier fails.
struct BlockingRow {
  // The write that unblocks the applier, and that the changes which wait are sure to make right.
  enum class Remedy {
    // There is no such write, and `doubt` says why.
    kNone,
    // Delete the row. It may equal the source's, which the stopped change is about to insert.
    kRemove,
    // Write the row as the source has it now.
    kCopy,
    // Insert any row with this key, since the changes that wait delete it or overwrite all of it.
    kPlaceholder,
  };

  // Canonical.
  std::string key;
  Remedy remedy = Remedy::kNone;
  std::string doubt;
  // For a row that is missing, what the stopped change expects to find: the source's stored values,
  // in the order of a canonical row, with kUnknownValue for those that the log lacks. May be empty.
  std::string logged_row;
};

struct StoppedReplication {
  // The side whose applier has stopped.
  Role follower = kTarget;
  // A write is right only while the applier stays at this position. See CheckStillStopped().
  v1::ApplierDetail applier;
  // All rows of the table on which the stopped transaction would fail, in key order.
  std::vector<BlockingRow> rows;
};

}  // namespace reckon
