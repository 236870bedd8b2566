#pragma once

#include <filesystem>
#include <memory>

#include "server/follow/change_batch.h"

namespace reckon {

// Remembers which rows of a replica's table were last written on the replica itself, and when. It
// keeps the latest kMaxLocalWrites, in a file that outlasts restarts and rebuilds. No verdict rests
// on it, so a file that is damaged or cannot be written only loses them. Not thread-safe.
class LocalWrites {
 public:
  explicit LocalWrites(std::filesystem::path file);

  // Call it before the batch is stored, since a stream does not bring a stored batch again.
  // `before` is the table as it was until then, or null if that is not known.
  void Note(const ChangeBatch& batch, const Snapshot* before);

  const std::shared_ptr<const LocalWriteTimes>& times() const { return times_; }

 private:
  bool IsAlteredBy(const ChangeBatch& batch) const;
  void Save() const;

  const std::filesystem::path file_;
  std::shared_ptr<const LocalWriteTimes> times_;
};

}  // namespace reckon
