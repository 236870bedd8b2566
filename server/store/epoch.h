#pragma once

#include <absl/base/call_once.h>

#include <memory>
#include <optional>

#include "common/protocol/snapshot.h"
#include "reckon/v1/stored.pb.h"
#include "server/store/summaries.h"
#include "server/store/view.h"

namespace reckon {

// All that it takes to tell whether two trees are equal.
struct TreeRoot {
  static TreeRoot Of(const MerkleTree& tree) {
    return {tree.depth(), tree.digest(), tree.root_hash()};
  }

  int depth = 0;
  Digest digest;
  Hash256 hash{};
};

// One generation of a table's stored state. It stays whole, whatever is written afterwards, for as
// long as someone holds it. A read that contradicts the tree fails, and notes the damage.
//
// A small table's summaries would outweigh all else that a daemon keeps for it. So they stay on
// disk until tree(), StampOf() or Read() needs them, and are then kept for as long as this object
// lives.
class Epoch final : public Snapshot {
 public:
  // Restores the latest generation from its checkpoint and history.
  static absl::StatusOr<std::shared_ptr<const Epoch>> Load(const std::shared_ptr<Volume>& volume);

  // `head` is the last that was written to the volume. In the second, the table is small.
  Epoch(std::shared_ptr<Volume> volume, v1::Head head, Summaries summaries);
  Epoch(std::shared_ptr<Volume> volume, v1::Head head, std::optional<TreeRoot> root);

  // The same generation. Whoever keeps an epoch for long gives readers this, so that the summaries
  // that they load go when they do.
  std::shared_ptr<const Epoch> Lend() const;

  const Boundary& boundary() const override { return generation_->boundary; }
  uint64_t rows() const override { return head().rows(); }
  const MerkleTree& tree() const override { return Loaded().tree; }
  KeptCells kept_cells() const override;
  BucketStamp StampOf(uint32_t bucket) const override { return (*Loaded().stamps)[bucket]; }
  absl::Status Read(TokenRange range, EntryVisitor visit) const override;
  absl::Status Find(std::span<const Token> tokens, EntryVisitor visit) const override;
  void Doubt() const override;

  // These two keep no summaries in memory. The root is worked out once for each generation.
  TreeRoot root() const;
  absl::StatusOr<Summaries> ReadSummaries() const;
  bool is_small() const { return !generation_->summaries; }

  // The step that led to a generation after head().history_start().
  absl::StatusOr<v1::HistoryStep> StepTo(uint64_t generation) const;

  // Summarises the index afresh, and fails unless it holds what the head says.
  absl::StatusOr<Summaries> Resummarize(bool with_cells) const;

  const v1::Head& head() const { return generation_->head; }
  const View& view() const { return generation_->view; }
  const std::shared_ptr<Volume>& volume() const { return view().volume(); }

 private:
  // What an epoch shares with those that it lends.
  struct Generation {
    Generation(std::shared_ptr<Volume> volume, v1::Head written);

    const View view;
    const v1::Head head;
    const Boundary boundary;
    // Nothing for a small table.
    std::optional<Summaries> summaries;
    absl::Mutex mutex;
    std::optional<TreeRoot> root ABSL_GUARDED_BY(mutex);
  };

  explicit Epoch(std::shared_ptr<Generation> generation) : generation_(std::move(generation)) {}

  const Summaries& Loaded() const;

  const std::shared_ptr<Generation> generation_;
  mutable absl::once_flag loading_;
  mutable std::optional<Summaries> loaded_;
};

using EpochPtr = std::shared_ptr<const Epoch>;

Boundary BoundaryOf(const v1::Mark& mark, uint64_t generation);

}  // namespace reckon
