#include "server/store/lease.h"

#include "common/base/clock.h"
#include "common/base/status.h"

namespace reckon {

// What it can answer from memory, it copies, and keeps to the end.
class Leases::Lease final : public Snapshot {
 public:
  explicit Lease(std::shared_ptr<const Snapshot> held)
      : boundary_(held->boundary()),
        rows_(held->rows()),
        tree_(held->tree()),
        cells_(held->kept_cells()),
        held_(std::move(held)) {}

  const Boundary& boundary() const override { return boundary_; }
  uint64_t rows() const override { return rows_; }
  const MerkleTree& tree() const override { return tree_; }
  KeptCells kept_cells() const override { return cells_; }

  BucketStamp StampOf(uint32_t bucket) const override {
    const auto held = Hold();
    return held.ok() ? (*held)->StampOf(bucket) : Snapshot::StampOf(bucket);
  }

  absl::Status Read(TokenRange range, EntryVisitor visit) const override {
    ASSIGN_OR_RETURN(const auto held, Hold());
    return held->Read(range, Renewing(visit));
  }

  absl::Status Find(std::span<const Token> tokens, EntryVisitor visit) const override {
    ASSIGN_OR_RETURN(const auto held, Hold());
    return held->Find(tokens, Renewing(visit));
  }

  absl::StatusOr<Hash256> StrongHash(uint32_t bucket) const override {
    ASSIGN_OR_RETURN(const auto held, Hold());
    return held->StrongHash(bucket);
  }

  void Renew() const override { Hold().IgnoreError(); }

  void Doubt() const override {
    if (const auto held = Hold(); held.ok()) (*held)->Doubt();
  }

  // Returns whether it has ended.
  bool EndIfIdleSince(absl::Time limit) {
    absl::MutexLock lock(&mutex_);
    if (renewed_ <= limit) held_.reset();
    return held_ == nullptr;
  }

 private:
  absl::StatusOr<std::shared_ptr<const Snapshot>> Hold() const {
    absl::MutexLock lock(&mutex_);
    renewed_ = SteadyNow();
    if (held_ != nullptr) return held_;
    return Fail(Reason::kLeaseExpired, "the comparison was idle for longer than its lease");
  }

  std::function<absl::Status(std::span<const Entry>)> Renewing(EntryVisitor visit) const {
    return [this, visit](std::span<const Entry> entries) {
      RETURN_IF_ERROR(Hold().status());
      return visit(entries);
    };
  }

  const Boundary boundary_;
  const uint64_t rows_;
  const MerkleTree tree_;
  const KeptCells cells_;
  mutable absl::Mutex mutex_;
  std::shared_ptr<const Snapshot> held_ ABSL_GUARDED_BY(mutex_);
  mutable absl::Time renewed_ ABSL_GUARDED_BY(mutex_) = SteadyNow();
};

std::shared_ptr<const Snapshot> Leases::Grant(std::shared_ptr<const Snapshot> snapshot) {
  auto lease = std::make_shared<Lease>(std::move(snapshot));
  absl::MutexLock lock(&mutex_);
  leases_.push_back(lease);
  return lease;
}

void Leases::Expire(absl::Time now) {
  absl::MutexLock lock(&mutex_);
  std::erase_if(leases_, [limit = now - term_](const std::weak_ptr<Lease>& granted) {
    const std::shared_ptr<Lease> lease = granted.lock();
    return lease == nullptr || lease->EndIfIdleSince(limit);
  });
}

size_t Leases::active() const {
  absl::MutexLock lock(&mutex_);
  return leases_.size() - std::ranges::count_if(leases_, &std::weak_ptr<Lease>::expired);
}

}  // namespace reckon
