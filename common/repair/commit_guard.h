#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "common/repair/row_write.h"

namespace reckon::repair {

// A write that has run, and whose transaction is still open.
struct PendingWrite {
  const RowWrite* write = nullptr;
  // The verbatim row that the target then showed. Empty after a delete.
  std::string row;
};

// Decides whether each transaction of an Applier may commit. It is called while the transaction
// holds the locks on its rows.
class CommitGuard {
 public:
  virtual ~CommitGuard() = default;

  // Returns those of the writes that should no longer be made, because the source has changed. All
  // of them are to one table.
  virtual absl::StatusOr<std::vector<const RowWrite*>> FindOutdated(
      std::span<const RowWrite* const> writes, const std::stop_token& stop) = 0;

  // The last call before the commit. If it fails, the transaction is rolled back.
  virtual absl::Status BeforeCommit(std::span<const PendingWrite> rows) = 0;
};

}  // namespace reckon::repair
