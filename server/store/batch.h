#pragma once

#include <span>
#include <string>
#include <vector>

#include "server/store/epoch.h"

namespace reckon {

// Summaries are stored again after this many changes. The history reaches back to the checkpoint
// before the last, and so holds one to two times as many, in about 60 bytes each.
inline constexpr uint64_t kChangesPerCheckpoint = 250'000;

// An upsert or a delete, in a table with a key.
struct EntryChange {
  Element element;
  std::string key;
  // Only the element's token then counts.
  bool removes = false;
  // As in a Transition.
  uint64_t origin = 0;
};

// Commits the changes, in their order, as the generation after `latest`: in one atomic write.
absl::StatusOr<EpochPtr> CommitBatch(const Epoch& latest, std::vector<EntryChange> changes,
                                     v1::Mark mark);

// Replaces the summaries with ones made from the index, provided that the index is whole.
absl::StatusOr<EpochPtr> CommitFreshSummaries(const Epoch& latest);

}  // namespace reckon
