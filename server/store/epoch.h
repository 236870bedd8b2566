#pragma once

#include <memory>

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
class Epoch final : public Snapshot {
 public:
  // Restores the latest generation from its checkpoint and history.
  static absl::StatusOr<std::shared_ptr<const Epoch>> Load(const std::shared_ptr<Volume>& volume);

  // `head` is the last that was written to the volume.
  Epoch(std::shared_ptr<Volume> volume, v1::Head head, Summaries summaries);

  const Boundary& boundary() const override { return boundary_; }
  uint64_t rows() const override { return head_.rows(); }
  const MerkleTree& tree() const override { return summaries_.tree; }
  KeptCells kept_cells() const override { return summaries_.cells; }
  BucketStamp StampOf(uint32_t bucket) const override { return (*summaries_.stamps)[bucket]; }
  absl::Status Read(TokenRange range, EntryVisitor visit) const override;
  absl::Status Find(std::span<const Token> tokens, EntryVisitor visit) const override;
  void Doubt() const override;

  // The step that led to a generation after head().history_start().
  absl::StatusOr<v1::HistoryStep> StepTo(uint64_t generation) const;

  // Summarises the index afresh, and fails unless it holds what the head says.
  absl::StatusOr<Summaries> Resummarize(bool with_cells) const;

  TreeRoot root() const { return TreeRoot::Of(tree()); }
  const v1::Head& head() const { return head_; }
  const Summaries& summaries() const { return summaries_; }
  const View& view() const { return view_; }
  const std::shared_ptr<Volume>& volume() const { return view_.volume(); }

 private:
  View view_;
  v1::Head head_;
  Summaries summaries_;
  Boundary boundary_;
};

using EpochPtr = std::shared_ptr<const Epoch>;

Boundary BoundaryOf(const v1::Mark& mark, uint64_t generation);

}  // namespace reckon
