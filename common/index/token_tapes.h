#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/synchronization/mutex.h>

#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include "common/index/tape.h"
#include "common/protocol/snapshot.h"

namespace reckon {

// Any number of tokens, by bucket, in a pool's pages. Thread-safe.
class TokenTapes {
 public:
  explicit TokenTapes(PagePool& pool) : pool_(pool) {}

  absl::Status Add(std::span<const Token> tokens);

  // Whether no token was added twice, and no snapshot has one that was added. It ends this object's
  // use.
  absl::StatusOr<bool> AreDistinct(std::span<const std::shared_ptr<const Snapshot>> snapshots,
                                   const std::stop_token& stop);

 private:
  PagePool& pool_;
  absl::Mutex mutex_;
  // Empty until there is a token.
  std::vector<Tape> buckets_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
