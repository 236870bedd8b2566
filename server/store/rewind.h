#pragma once

#include <map>
#include <optional>
#include <string>

#include "server/store/epoch.h"

namespace reckon {

// An epoch with some of its history undone, in memory. Nothing is written, and no writer waits.
class Rewound final : public Snapshot {
 public:
  // For each token that is undone, the bodies that it has in the epoch and those that it had.
  struct Undone {
    std::string now;
    std::string then;
  };
  using Overlay = std::map<Token, Undone>;

  // Call it for the newest transition first.
  static void Undo(const Transition& transition, Overlay& overlay);

  Rewound(const EpochPtr& epoch, Overlay overlay, Boundary boundary);

  const Boundary& boundary() const override { return boundary_; }
  uint64_t rows() const override { return undone_ ? tree().digest().count : epoch_->rows(); }
  const MerkleTree& tree() const override { return undone_ ? undone_->tree : epoch_->tree(); }
  KeptCells kept_cells() const override { return undone_ ? undone_->cells : epoch_->kept_cells(); }
  absl::Status Read(TokenRange range, EntryVisitor visit) const override;
  absl::Status Find(std::span<const Token> tokens, EntryVisitor visit) const override;
  void Doubt() const override { epoch_->Doubt(); }

 private:
  using Reader = absl::FunctionRef<absl::Status(EntryVisitor)>;

  // Visits what `read` gives, less the undone tokens, and merged with `restored`.
  absl::Status Merge(Reader read, std::span<const Entry> restored, EntryVisitor visit) const;

  EpochPtr epoch_;
  Overlay overlay_;
  Boundary boundary_;
  // Nothing if the overlay is empty.
  std::optional<Summaries> undone_;
};

// The state of a pushed table at a watermark that it has reached. Refuses one that is too old, or
// that was never the end of a batch.
absl::StatusOr<std::shared_ptr<const Snapshot>> RewindToWatermark(const EpochPtr& epoch,
                                                                  uint64_t watermark);

// The mark of the last generation whose watermark is at most this one, if the history reaches it.
absl::StatusOr<std::optional<v1::Mark>> MarkAtWatermark(const Epoch& epoch, uint64_t watermark);

}  // namespace reckon
