#include "server/store/volume.h"

#include <rocksdb/db.h>

#include <utility>

#include "common/base/status.h"

namespace reckon {
namespace {

std::shared_ptr<const rocksdb::Snapshot> TakeSnapshot(rocksdb::DB& db) {
  return {db.GetSnapshot(), [&db](const rocksdb::Snapshot* taken) { db.ReleaseSnapshot(taken); }};
}

}  // namespace

std::shared_ptr<const rocksdb::Snapshot> Volume::Moment::Snapshot(rocksdb::DB& db) const {
  absl::MutexLock lock(&mutex_);
  return ended_ != nullptr ? ended_ : TakeSnapshot(db);
}

void Volume::Moment::End(rocksdb::DB& db) {
  absl::MutexLock lock(&mutex_);
  ended_ = TakeSnapshot(db);
}

absl::StatusOr<std::shared_ptr<Volume>> Volume::Open(std::shared_ptr<Store> store, VolumeId id,
                                                     Standing standing) {
  ASSIGN_OR_RETURN(const std::string noted, store->Get(StoredKey(id, RecordKey::Damage()).view()));
  auto volume = std::make_shared<Volume>(std::move(store), id);
  volume->lasting_ = true;
  volume->standing_ = std::move(standing);
  absl::MutexLock lock(&volume->mutex_);
  if (!noted.empty()) volume->damage_ = {MakeFailure(Reason::kInconsistentState, noted)};
  return volume;
}

// What cannot be erased now is erased when the store is next opened.
Volume::~Volume() {
  if (!lasting_ && store_->damage().ok()) store_->Erase(id_).IgnoreError();
}

std::shared_ptr<const Volume::Moment> Volume::present() const {
  absl::MutexLock lock(&mutex_);
  return present_;
}

void Volume::EndMoment() {
  absl::MutexLock lock(&mutex_);
  std::exchange(present_, std::make_shared<Moment>())->End(db());
}

absl::Status Volume::Write(rocksdb::WriteBatch& batch) {
  EndMoment();
  return store_->Write(batch);
}

absl::Status Volume::Adopt(const std::vector<std::string>& sorted_files) {
  EndMoment();
  return store_->Adopt(sorted_files);
}

absl::Status Volume::NoteDamage(absl::Status cause, std::optional<uint32_t> bucket) {
  absl::MutexLock lock(&mutex_);
  const bool whole = !bucket || (damage_ && damage_->buckets.empty());
  if (!damage_) {
    damage_ = {cause};
    // If this fails, the whole store is damaged.
    const std::string message = MessageOf(cause);
    store_->Set(KeyOf(RecordKey::Damage()).view(), message.empty() ? "it is damaged" : message)
        .IgnoreError();
  }
  if (whole) {
    damage_->buckets.clear();
  } else {
    damage_->buckets.insert(*bucket);
  }
  return cause;
}

std::optional<Damage> Volume::damage() const {
  if (absl::Status cause = store_->damage(); !cause.ok()) return Damage{std::move(cause)};
  absl::MutexLock lock(&mutex_);
  return damage_;
}

absl::Status Volume::ClearDamage() {
  absl::MutexLock lock(&mutex_);
  if (damage_) RETURN_IF_ERROR(store_->Set(KeyOf(RecordKey::Damage()).view(), {}));
  damage_.reset();
  return absl::OkStatus();
}

}  // namespace reckon
