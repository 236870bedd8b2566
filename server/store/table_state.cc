#include "server/store/table_state.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/protocol/messages.h"
#include "server/store/batch.h"

namespace reckon {
namespace {

// Holds the name of the current volume's folder, and on the next line that of the table.
constexpr const char* kCurrentFile = "current";
// In place of that name, while the first volume is being built.
constexpr const char* kNoVolume = "none";
constexpr int kMaxRepairsInPlace = 2;

}  // namespace

std::optional<std::string> TableState::TableIn(const std::filesystem::path& folder) {
  const absl::StatusOr<std::string> current = ReadSmallFile(folder / kCurrentFile);
  return current.ok() ? std::optional(current->substr(current->find('\n') + 1)) : std::nullopt;
}

TableState::TableState(Storage storage, std::filesystem::path folder, std::string table,
                       std::string settings_id)
    : storage_(std::move(storage)),
      folder_(std::move(folder)),
      table_(std::move(table)),
      settings_id_(std::move(settings_id)) {}

class ABSL_SCOPED_LOCKABLE TableState::LoadedLock {
 public:
  explicit LoadedLock(TableState* state) ABSL_EXCLUSIVE_LOCK_FUNCTION(state->mutex_)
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
  if (std::error_code error; !std::filesystem::exists(folder_ / kCurrentFile, error) && !error) {
    const auto is_volume = [&](const std::filesystem::path& path) {
      return is_directory(path, error);
    };
    if (std::ranges::none_of(ListFolder(folder_), is_volume)) return absl::OkStatus();
    return Fail(Reason::kInconsistentState, "the stored state has lost its file {}",
                (folder_ / kCurrentFile).string());
  }
  ASSIGN_OR_RETURN(const std::string current, ReadSmallFile(folder_ / kCurrentFile));
  const std::string name = current.substr(0, current.find('\n'));
  if (name != kNoVolume) {
    ASSIGN_OR_RETURN(const std::shared_ptr<Volume> volume, Volume::Open(storage_, folder_ / name));
    ASSIGN_OR_RETURN(epoch_, Epoch::Load(volume));
  }
  // The others were being built, or were on their way out, when the daemon stopped.
  for (const std::filesystem::path& path : ListFolder(folder_)) {
    if (path.filename() != name && path.filename() != kCurrentFile && path != local_writes_file())
      RemoveAll(path);
  }
  return absl::OkStatus();
}

absl::Status TableState::PointTo(const std::string& volume) const {
  return ReplaceFile(folder_ / kCurrentFile, volume + '\n' + table_);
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
  return epoch_;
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
  if (damage) epoch->volume()->ClearDamage();
  changed_.NotifyAll();
  return epoch;
}

absl::StatusOr<EpochPtr> TableState::BuildBeside(BucketSorter& entries, v1::Head head,
                                                 bool keep_cells, const std::stop_token& stop) {
  {
    const LoadedLock lock(this);
    head.set_generation(epoch_ == nullptr ? 1 : epoch_->head().generation() + 1);
    // A volume that a crash leaves half built must not look like one whose pointer was lost.
    if (epoch_ == nullptr && load_failure_.ok()) {
      RETURN_IF_ERROR(MakePrivateFolder(folder_));
      RETURN_IF_ERROR(PointTo(kNoVolume));
    }
  }
  head.set_settings_id(settings_id_);
  ASSIGN_OR_RETURN(const auto volume,
                   Volume::Create(storage_, folder_ / Hex(BytesOf(Random<uint64_t>()))));
  return CommitTable(volume, nullptr, entries, {std::move(head), keep_cells}, stop);
}

absl::Status TableState::Publish(EpochPtr epoch) {
  const LoadedLock lock(this);
  Volume& volume = *epoch->volume();
  if (epoch_ == nullptr || epoch_->volume().get() != &volume) {
    // Should the switch fail half way, either volume may be the one that a restart opens.
    volume.set_lasting(true);
    RETURN_IF_ERROR(PointTo(volume.folder().filename()));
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
    closing_ = std::exchange(epoch_, nullptr)->volume();
  }
  // After a failed write, RocksDB takes no other until it is opened again.
  if (!closing_.expired()) return load_failure_;
  RETURN_IF_ERROR(load_failure_ = Load());
  return epoch_;
}

absl::Status TableState::Salvage() {
  ASSIGN_OR_RETURN(const EpochPtr damaged, Reopen());
  if (damaged == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(EpochPtr salvaged, CommitFreshSummaries(*damaged));
  RETURN_IF_ERROR(Publish(std::move(salvaged)));
  damaged->volume()->ClearDamage();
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
    *status.mutable_store() = epoch_->volume()->meter().Describe(epoch_->volume()->db());
  }
  if (!staleness.ok()) status.set_state(v1::TableStatus::STATE_STALE);
  const absl::Status& failure = last_build_.ok() ? staleness : last_build_;
  if (!failure.ok()) *status.mutable_failure() = ToFailure(failure);
}

void TableState::Discard() {
  const LoadedLock lock(this);
  if (epoch_ == nullptr) {
    RemoveAll(folder_);
  } else {
    RemoveAll(folder_ / kCurrentFile);
    RemoveAll(local_writes_file());
    std::exchange(epoch_, nullptr)->volume()->set_lasting(false);
  }
}

}  // namespace reckon
