#include "server/store/table_state.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/protocol/messages.h"
#include "server/store/batch.h"

namespace reckon {
namespace {

constexpr int kMaxRepairsInPlace = 2;

bool NeedsSync(const Epoch& epoch, const Epoch* previous) {
  const v1::Mark& mark = epoch.head().mark();
  if (mark.has_stream()) return false;
  return mark.has_watermark() || previous == nullptr || previous->volume() != epoch.volume() ||
         previous->head().digest() != epoch.head().digest();
}

}  // namespace

TableState::TableState(std::shared_ptr<DatasetState> dataset, std::string table,
                       std::string settings_id)
    : dataset_(std::move(dataset)),
      table_(std::move(table)),
      settings_id_(std::move(settings_id)) {}

class ABSL_SCOPED_LOCKABLE TableState::LoadedLock {
 public:
  // It is noexcept because a load that was abandoned would leave the mutex locked.
  explicit LoadedLock(TableState* state) noexcept ABSL_EXCLUSIVE_LOCK_FUNCTION(state->mutex_)
      : mutex_(state->mutex_) {
    state->mutex_.Lock();
    if (!std::exchange(state->loaded_, true)) state->load_failure_ = state->Load();
  }
  LoadedLock(const LoadedLock&) = delete;
  LoadedLock& operator=(const LoadedLock&) = delete;
  ~LoadedLock() ABSL_UNLOCK_FUNCTION() { mutex_.Unlock(); }

 private:
  absl::Mutex& mutex_;
};

absl::Status TableState::Load() {
  ASSIGN_OR_RETURN(const std::shared_ptr<Volume> volume, dataset_->OpenVolume(table_));
  if (volume != nullptr) {
    ASSIGN_OR_RETURN(epoch_, Epoch::Load(volume));
  }
  return absl::OkStatus();
}

absl::Status TableState::Staleness() const {
  if (epoch_ == nullptr) return load_failure_;
  if (epoch_->head().settings_id() != settings_id_) {
    return Fail(Reason::kNoState,
                "the state was built with other settings, another seed or another release");
  }
  return epoch_->volume()->damage().value_or(Damage()).cause;
}

absl::StatusOr<EpochPtr> TableState::Ready() {
  const LoadedLock lock(this);
  RETURN_IF_ERROR(Staleness());
  if (epoch_ == nullptr) return Fail(Reason::kNoState, "there is no state yet");
  return epoch_->Lend();
}

bool TableState::IsStale() {
  const LoadedLock lock(this);
  return !Staleness().ok();
}

std::optional<uint64_t> TableState::watermark() {
  const LoadedLock lock(this);
  return epoch_ != nullptr ? epoch_->boundary().watermark : std::nullopt;
}

absl::Status TableState::AwaitWatermark(uint64_t watermark, absl::Time deadline,
                                        OnHeartbeat heartbeat, const std::stop_token& stop) {
  const LoadedLock lock(this);
  const auto has_ended = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !Staleness().ok() || (epoch_ != nullptr && epoch_->boundary().watermark >= watermark);
  };
  return AwaitWithHeartbeat(changed_, mutex_, has_ended, deadline, heartbeat, stop).status();
}

absl::StatusOr<TableState::Turn> TableState::TakeTurn(OnHeartbeat heartbeat,
                                                      const std::stop_token& stop) {
  const LoadedLock lock(this);
  const auto is_free = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !turn_taken_; };
  RETURN_IF_ERROR(
      AwaitWithHeartbeat(changed_, mutex_, is_free, absl::InfiniteFuture(), heartbeat, stop)
          .status());
  turn_taken_ = true;
  return Turn(this, [this](void* /*self*/) {
    absl::MutexLock relock(&mutex_);
    turn_taken_ = false;
    changed_.NotifyAll();
  });
}

absl::StatusOr<EpochPtr> TableState::Replace(BucketSorter& entries, v1::Head head, bool keep_cells,
                                             const std::stop_token& stop) {
  EpochPtr previous;
  std::optional<Damage> damage;
  bool in_place = false;
  {
    const LoadedLock lock(this);
    previous = epoch_;
    if (previous != nullptr) damage = previous->volume()->damage();
    in_place = previous != nullptr && previous->head().settings_id() == settings_id_ &&
               previous->head().schema_id() == head.schema_id() &&
               (!damage || (!damage->buckets.empty() && repairs_++ < kMaxRepairsInPlace));
  }

  EpochPtr epoch;
  if (in_place) {
    head.set_settings_id(settings_id_);
    head.set_generation(previous->head().generation() + 1);
    ASSIGN_OR_RETURN(
        epoch, CommitTable(previous->volume(), previous.get(), entries,
                           {std::move(head), keep_cells, damage.value_or(Damage()).buckets}, stop));
  } else {
    ASSIGN_OR_RETURN(epoch, BuildBeside(entries, std::move(head), keep_cells, stop));
  }
  RETURN_IF_ERROR(Publish(epoch));
  if (damage) RETURN_IF_ERROR(epoch->volume()->ClearDamage());
  changed_.NotifyAll();
  return epoch->Lend();
}

absl::StatusOr<EpochPtr> TableState::BuildBeside(BucketSorter& entries, v1::Head head,
                                                 bool keep_cells, const std::stop_token& stop) {
  {
    const LoadedLock lock(this);
    head.set_generation(epoch_ == nullptr ? 1 : epoch_->head().generation() + 1);
  }
  head.set_settings_id(settings_id_);
  ASSIGN_OR_RETURN(const auto volume, dataset_->CreateVolume());
  return CommitTable(volume, nullptr, entries, {std::move(head), keep_cells}, stop);
}

absl::Status TableState::Publish(EpochPtr epoch) {
  const LoadedLock lock(this);
  Volume& volume = *epoch->volume();
  const bool is_new = epoch_ == nullptr || epoch_->volume().get() != &volume;
  // Once the store names the new volume, so must this object.
  const auto assign = [&]() noexcept { return dataset_->Assign(table_, volume); };
  if (is_new) RETURN_IF_ERROR(assign());
  if (NeedsSync(*epoch, epoch_.get())) RETURN_IF_ERROR(volume.store()->Sync());
  if (is_new) {
    if (epoch_ != nullptr) epoch_->volume()->set_lasting(false);
    repairs_ = 0;
  }
  epoch_.swap(epoch);
  changed_.NotifyAll();
  return absl::OkStatus();
}

absl::StatusOr<EpochPtr> TableState::Reopen() {
  const LoadedLock lock(this);
  if (epoch_ != nullptr) {
    if (epoch_->head().settings_id() != settings_id_) return Staleness();
    load_failure_ = Staleness();
    epoch_.reset();
  }
  if (const absl::Status reopened = dataset_->Reopen();
      !reopened.ok() && ReasonOf(reopened) == Reason::kBusy)
    return load_failure_;
  RETURN_IF_ERROR(load_failure_ = Load());
  return epoch_;
}

absl::Status TableState::Salvage() {
  ASSIGN_OR_RETURN(const EpochPtr damaged, Reopen());
  if (damaged == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(EpochPtr salvaged, CommitFreshSummaries(*damaged));
  RETURN_IF_ERROR(Publish(std::move(salvaged)));
  RETURN_IF_ERROR(damaged->volume()->ClearDamage());
  dataset_->ClearDamage();
  changed_.NotifyAll();
  return absl::OkStatus();
}

void TableState::NoteBuilding() {
  const LoadedLock lock(this);
  building_ = true;
}

void TableState::NoteBuilt(absl::Status outcome) {
  const LoadedLock lock(this);
  building_ = false;
  last_build_ = std::move(outcome);
}

void TableState::Describe(v1::TableStatus& status) {
  const LoadedLock lock(this);
  status.set_table(ValidUtf8(table_));
  const absl::Status staleness = Staleness();
  if (building_) status.set_state(v1::TableStatus::STATE_BUILDING);
  if (epoch_ != nullptr) {
    status.set_state(v1::TableStatus::STATE_READY);
    status.set_rows(epoch_->rows());
    *status.mutable_boundary() = ToMessage(epoch_->boundary());
    *status.mutable_store() = dataset_->Describe(*epoch_->volume());
  }
  if (!staleness.ok()) status.set_state(v1::TableStatus::STATE_STALE);
  const absl::Status& failure = last_build_.ok() ? staleness : last_build_;
  if (!failure.ok()) *status.mutable_failure() = ToFailure(failure);
}

void TableState::Discard() {
  const LoadedLock lock(this);
  dataset_->Forget(table_);
  if (epoch_ != nullptr) std::exchange(epoch_, nullptr)->volume()->set_lasting(false);
}

}  // namespace reckon
