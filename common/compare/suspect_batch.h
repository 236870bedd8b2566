#pragma once

#include <deque>
#include <vector>

#include "common/compare/comparison.h"
#include "common/compare/evidence.h"
#include "common/index/tape.h"

namespace reckon {

// The suspects that are confirmed together, in key order, and the reading of their rows. What it
// is given must outlive it. Not thread-safe.
class SuspectBatch {
 public:
  enum class Finding { kOpen, kCleared, kDrift };

  struct Case {
    Evidence evidence;
    Finding finding = Finding::kOpen;
    // Where the values of each side's last read are on the tape.
    std::array<std::pair<uint64_t, size_t>, 2> values{};
  };
  using Cases = std::vector<Case*>;

  struct ReadMode {
    enum class Kind { kInOrder, kSample };

    Kind kind = Kind::kInOrder;
    absl::Duration writer_wait;
    // Do not believe an index that lacks a row which the snapshot held.
    bool insist = false;
  };

  // Says of a canonical row whether its suspect is to be dropped.
  using Filter = std::function<absl::StatusOr<bool>(std::string_view row)>;

  SuspectBatch(Side& source, Side& target, bool has_key, PagePool& pool, Filter ignores)
      : sides_{&source, &target}, has_key_(has_key), ignores_(std::move(ignores)), values_(pool) {}

  uint64_t ignored() const { return ignored_; }

  bool empty() const { return cases_.empty(); }
  bool HasRoomFor(const Suspect& suspect) const;
  // One that is `proven` is never read, and only keeps its place.
  void Add(const Suspect& suspect, bool proven);
  Cases Open();

  absl::Status Read(Role role, const Cases& cases, const ReadMode& mode);
  absl::Status ReadBoth(const Cases& cases, const ReadMode& mode);

  // Reports drift, and what is still open as unsettled. Then the batch is empty.
  absl::Status Report(RowReport& report, const RowObserver& on_row);

 private:
  absl::Status Ask(Role role, const Cases& cases, const ReadMode& mode);
  absl::Status Collect(Role role, const Cases& cases, const ReadMode& mode);

  std::array<Side*, 2> sides_;
  bool has_key_;
  Filter ignores_;
  uint64_t ignored_ = 0;
  std::deque<Case> cases_;
  size_t key_bytes_ = 0;
  Tape values_;
};

}  // namespace reckon
