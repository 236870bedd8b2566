#include "server/store/dataset_state.h"

#include <algorithm>
#include <utility>

#include "common/base/file.h"
#include "common/base/random.h"
#include "common/base/sha256.h"
#include "common/base/text.h"
#include "reckon/v1/stored.pb.h"

namespace reckon {
namespace {

// Its first line is the name of the current store's folder.
constexpr const char* kCurrentFile = "current";
// In place of that name, while the first store is being built.
constexpr const char* kNoStore = "none";
constexpr const char* kLocalWritesFolder = "local_writes";

std::string KeyOfTable(const std::string& table) { return std::string(kTableKeyStart) + table; }

absl::Status Unreadable() {
  return Fail(Reason::kInconsistentState, "the stored state has a record that cannot be read");
}

}  // namespace

DatasetState::DatasetState(Storage storage, std::filesystem::path folder)
    : storage_(std::move(storage)), folder_(std::move(folder)) {
  absl::MutexLock lock(&mutex_);
  load_failure_ = Load();
}

absl::StatusOr<DatasetState::Contents> DatasetState::ReadContents(Store& store) {
  Contents contents;
  RETURN_IF_ERROR(store.ForEachRecord(kTableKeyStart, [&](auto key, std::string_view value) {
    if (value.size() != sizeof(VolumeId)) return Unreadable();
    contents.volume_of_table.emplace(key.substr(kTableKeyStart.size()),
                                     reckon::Load<VolumeId>(value.data()));
    return absl::OkStatus();
  }));
  ASSIGN_OR_RETURN(const std::vector<VolumeId> stored, store.ListVolumes());
  // A pushed table goes by the empty name, and format 1 had no record of it.
  if (std::ranges::count(stored, kUnprefixedVolume) > 0)
    contents.volume_of_table.try_emplace("", kUnprefixedVolume);
  for (const auto& [table, id] : contents.volume_of_table) contents.volumes.insert(id);

  ASSIGN_OR_RETURN(const std::string bytes, store.Get(kSharedMarkKey));
  v1::SharedMark mark;
  if (!mark.ParseFromString(bytes) || mark.volumes_size() != mark.accesses_size())
    return Unreadable();
  for (int i = 0; i < mark.volumes_size(); ++i)
    contents.standings[mark.volumes(i)] = {mark.position(), mark.accesses(i)};

  // A new volume must not take an id of which the store still says anything.
  for (const VolumeId id : mark.volumes()) contents.last_id = std::max(contents.last_id, id);
  for (const VolumeId id : contents.volumes) contents.last_id = std::max(contents.last_id, id);
  for (const VolumeId id : stored) {
    contents.last_id = std::max(contents.last_id, id);
    // It was being built, or was on its way out, when the daemon stopped.
    if (!contents.volumes.contains(id)) RETURN_IF_ERROR(store.Erase(id));
  }
  return contents;
}

absl::Status DatasetState::Load() {
  if (std::error_code error; !std::filesystem::exists(folder_ / kCurrentFile, error) && !error) {
    const auto is_store = [&](const std::filesystem::path& path) {
      return is_directory(path, error) && path.filename() != kLocalWritesFolder;
    };
    if (std::ranges::none_of(ListFolder(folder_), is_store)) return absl::OkStatus();
    return Fail(Reason::kInconsistentState, "the stored state has lost its file {}",
                (folder_ / kCurrentFile).string());
  }
  ASSIGN_OR_RETURN(const std::string current, ReadSmallFile(folder_ / kCurrentFile));
  const std::string name = current.substr(0, current.find('\n'));
  if (name != kNoStore) {
    ASSIGN_OR_RETURN(auto store, Store::Open(storage_, folder_ / name, Store::Mode::kWrite));
    ASSIGN_OR_RETURN(contents_, ReadContents(*store));
    store_ = std::move(store);
  }
  RemoveStoresOtherThan(name);
  return absl::OkStatus();
}

void DatasetState::RemoveStoresOtherThan(const std::string& store) const {
  for (const std::filesystem::path& path : ListFolder(folder_)) {
    const std::filesystem::path name = path.filename();
    if (name != store && name != kCurrentFile && name != kLocalWritesFolder) RemoveAll(path);
  }
}

absl::Status DatasetState::PointTo(const std::string& store) const {
  return ReplaceFile(folder_ / kCurrentFile, store + '\n');
}

std::vector<std::string> DatasetState::tables() const {
  absl::MutexLock lock(&mutex_);
  std::vector<std::string> names;
  for (const auto& [table, id] : contents_.volume_of_table) names.push_back(table);
  return names;
}

absl::Status DatasetState::load_failure() const {
  absl::MutexLock lock(&mutex_);
  return load_failure_;
}

absl::StatusOr<std::shared_ptr<Volume>> DatasetState::OpenVolume(const std::string& table) {
  absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(load_failure_);
  const auto found = contents_.volume_of_table.find(table);
  if (found == contents_.volume_of_table.end()) return nullptr;
  auto standing = contents_.standings.extract(found->second);
  return Volume::Open(store_, found->second, standing ? std::move(standing.mapped()) : Standing());
}

absl::StatusOr<std::shared_ptr<Volume>> DatasetState::CreateVolume() {
  absl::MutexLock lock(&mutex_);
  const auto is_usable = [](const auto& store) { return store != nullptr && store->damage().ok(); };
  if (is_usable(store_)) return std::make_shared<Volume>(store_, ++contents_.last_id);
  if (!is_usable(next_store_)) {
    // A store that a crash leaves half built must not look like one whose pointer was lost.
    if (store_ == nullptr && load_failure_.ok()) {
      RETURN_IF_ERROR(MakePrivateFolder(folder_));
      RETURN_IF_ERROR(PointTo(kNoStore));
    }
    const std::filesystem::path folder = folder_ / Hex(BytesOf(Random<uint64_t>()));
    ASSIGN_OR_RETURN(next_store_, Store::Open(storage_, folder, Store::Mode::kCreate));
  }
  return std::make_shared<Volume>(next_store_, ++contents_.last_id);
}

absl::Status DatasetState::Assign(const std::string& table, Volume& volume) {
  absl::MutexLock lock(&mutex_);
  // Any store that is neither of the two is damaged.
  RETURN_IF_ERROR(volume.store()->damage());
  // Should this fail half way, either volume may be the one that a restart opens.
  volume.set_lasting(true);
  RETURN_IF_ERROR(volume.store()->Set(KeyOfTable(table), BytesOf(volume.id())));
  if (volume.store() == next_store_) RETURN_IF_ERROR(SwitchToNextStore());
  const auto [place, is_first] = contents_.volume_of_table.try_emplace(table);
  if (!is_first) contents_.volumes.erase(place->second);
  contents_.volumes.insert(place->second = volume.id());
  return absl::OkStatus();
}

absl::Status DatasetState::SwitchToNextStore() {
  const std::string name = next_store_->folder().filename();
  RETURN_IF_ERROR(next_store_->Sync());
  next_store_->set_lasting(true);
  RETURN_IF_ERROR(PointTo(name));
  if (const std::shared_ptr<Store> old = store_ != nullptr ? store_ : closing_.lock()) {
    old->set_lasting(false);
  } else {
    RemoveStoresOtherThan(name);
  }
  store_ = std::exchange(next_store_, nullptr);
  contents_ = {.last_id = contents_.last_id};
  load_failure_ = absl::OkStatus();
  closing_.reset();
  return absl::OkStatus();
}

void DatasetState::Forget(const std::string& table) {
  RemoveAll(LocalWritesFile(table));
  absl::MutexLock lock(&mutex_);
  const auto forgotten = contents_.volume_of_table.extract(table);
  if (!forgotten) return;
  contents_.volumes.erase(forgotten.mapped());
  store_->Set(KeyOfTable(table), {}).IgnoreError();
}

absl::Status DatasetState::Reopen() {
  absl::MutexLock lock(&mutex_);
  next_store_.reset();
  if (store_ != nullptr) closing_ = std::exchange(store_, nullptr);
  contents_ = {.last_id = contents_.last_id};
  return load_failure_ = closing_.expired()
                             ? Load()
                             : Fail(Reason::kBusy, "the stored state is still being read");
}

void DatasetState::ClearDamage() {
  absl::MutexLock lock(&mutex_);
  if (store_ != nullptr) store_->ClearDamage();
}

v1::StoreStatus DatasetState::Describe(Volume& volume) const {
  return volume.meter().Describe(volume.db(), [&](std::string_view least_key) {
    absl::MutexLock lock(&mutex_);
    const std::set<VolumeId>& volumes = contents_.volumes;
    const auto owner = volumes.lower_bound(StoredKey::VolumeOf(least_key));
    return !volumes.empty() && volume.id() == (owner != volumes.end() ? *owner : *volumes.rbegin());
  });
}

std::filesystem::path DatasetState::LocalWritesFile(const std::string& table) const {
  // A name may hold anything, so the file's is a hash of it.
  return folder_ / kLocalWritesFolder / Hex(BytesOf(Sha256().Add(table).Finish()).substr(0, 12));
}

}  // namespace reckon
