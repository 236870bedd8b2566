#pragma once

#include <algorithm>
#include <deque>

#include "server/follow/change_batch.h"
#include "server/store/table_state.h"

namespace reckon {

// A followed table's stored state, as batches move it along. Publishing its epochs is the caller's
// job. What it is given must outlive it. Not thread-safe.
class FollowedState {
 public:
  // `epoch` has a stream mark.
  FollowedState(TableState& store, PagePool& pool, const LogOrder& order, EpochPtr epoch);

  // Stores all that the batch changes. If that is only the position, it stores nothing: an idle
  // table's position is kept in its store's shared mark.
  absl::Status Apply(const TablePlan& plan, ChangeBatch batch);

  // The latest epoch that is stored. It may hold a part of a transaction.
  const EpochPtr& tip() const { return tip_; }

  // While the table is idle, these run ahead of what is stored.
  const v1::StreamMark& mark() const { return mark_; }
  LogPosition position() const { return {mark_.position()}; }
  bool is_partial() const { return !mark_.partial_position().empty(); }

  // Takes note of the table's files, as they were read after `before`. Returns false if they have
  // changed although the stream has brought no truncation since they were last noted.
  bool AcceptFiles(const std::string& files, const LogPosition& before);

  // For a table that needs proof. The baseline's surplus is relative to the batches' ledger.
  Baseline baseline() const { return {mark_.counter(), surplus_, mark_.accesses(), mark_.doubt()}; }
  void SetBaseline(const Baseline& baseline);
  // The batches from now on belong to a new capture, whose ledger starts from zero.
  void RestartLedger() { surplus_ = counted(); }
  // The state has every write from before this steady time, logged or not.
  absl::Time proven_at() const { return proven_at_; }
  void NoteProof(absl::Time time) { proven_at_ = std::max(proven_at_, time); }

  // A row that was looked up in the table may be newer than the transaction that touched it. These
  // list the tokens that may be ahead of an offset of this log, or of the source's. They return
  // nothing if any token may be.
  std::optional<Exactness> ExactnessAt(uint64_t offset) const {
    return ExactnessAt(offset, &v1::ReadPoint::offset);
  }
  std::optional<Exactness> ExactnessAtSource(uint64_t source_offset) const {
    return ExactnessAt(source_offset, &v1::ReadPoint::origin);
  }

 private:
  struct Lookup {
    v1::ReadPoint point;
    std::vector<Token> tokens;
  };

  Writes counted() const { return {mark_.counted_writes(), mark_.counted_locks()}; }
  void SetCounted(const Writes& writes);
  void AdvanceMark(const ChangeBatch& batch);
  bool IsMarkStored() const;
  std::optional<Exactness> ExactnessAt(uint64_t offset,
                                       uint64_t (v1::ReadPoint::*in_log)() const) const;
  void NoteLookup(Lookup lookup);

  TableState* store_;
  PagePool* pool_;
  const LogOrder* order_;
  EpochPtr tip_;
  v1::StreamMark mark_;
  Writes surplus_;
  absl::Time proven_at_;
  // The latest lookups, oldest first, and the point of the last one that has been forgotten.
  std::deque<Lookup> lookups_;
  size_t looked_up_tokens_ = 0;
  v1::ReadPoint forgotten_;
};

// The epoch's stream mark, with the numeric offsets of an earlier release turned into positions.
v1::StreamMark StreamMarkOf(const Epoch& epoch);

// A replica's epoch, with the source's changes after the boundary's exact offset undone. Local
// writes stay. A token that was written both ways is left as it is, and listed as inexact. If the
// history does not reach back far enough, the result is the epoch as it is, with no exactness.
absl::StatusOr<std::shared_ptr<const Snapshot>> RewindToSourceOffset(const EpochPtr& epoch,
                                                                     Boundary boundary);

}  // namespace reckon
