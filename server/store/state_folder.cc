#include "server/store/state_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <charconv>

#include "server/store/bulk_write.h"
#include "server/store/dataset_state.h"

namespace reckon {
namespace {

// The number is raised before anything else is changed, so that no older release opens a folder
// that is half upgraded.
absl::Status ClaimFormat(const std::filesystem::path& file) {
  const auto write = [&] { return ReplaceFile(file, fmt::format("{}\n", kStoredFormatVersion)); };
  if (std::error_code error; !std::filesystem::exists(file, error) && !error) return write();
  ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(file));
  uint32_t version = 0;
  std::from_chars(text.data(), text.data() + text.size(), version);
  if (version == kStoredFormatVersion) return absl::OkStatus();
  if (version == 0)
    return Fail(Reason::kBadInput, "{} does not hold a format's number", file.string());
  if (version < kStoredFormatVersion) return write();
  return Fail(Reason::kIncompatible,
              "the state in {} has format {}, and this release reads up to {}; run a newer one",
              file.parent_path().string(), version, kStoredFormatVersion);
}

// `folder` holds a table of format 1: a store of its own, and a file that names that store and the
// table. State that is damaged is left behind, and scanned again as it would have been.
absl::Status CopyTable(const Storage& storage, const std::filesystem::path& folder,
                       DatasetState& dataset) {
  const std::string current = ReadSmallFile(folder / "current").value_or("");
  const size_t line_end = current.find('\n');
  if (line_end == std::string::npos) return absl::OkStatus();
  const std::string table = current.substr(line_end + 1);
  if (const auto writes = ReadSmallFile(folder / "local_writes"); writes.ok()) {
    const std::filesystem::path file = dataset.LocalWritesFile(table);
    RETURN_IF_ERROR(MakePrivateFolder(file.parent_path()));
    RETURN_IF_ERROR(ReplaceFile(file, *writes));
  }
  const auto old =
      Store::Open(storage, folder / current.substr(0, line_end), Store::Mode::kReadOnly);
  if (!old.ok() || !(*old)->damage().ok()) return absl::OkStatus();

  // An upgrade that was killed may have got this far.
  if (dataset.OpenVolume(table).value_or(nullptr) != nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::shared_ptr<Volume> volume, dataset.CreateVolume());
  BulkWrite write(*volume);
  const absl::Status copied = (*old)->ForEachRecord("", [&](auto key, std::string_view value) {
    return write.Set(StoredKey::RecordOf(key), value);
  });
  if (!(*old)->damage().ok()) return absl::OkStatus();
  RETURN_IF_ERROR(copied);
  RETURN_IF_ERROR(write.Commit());
  RETURN_IF_ERROR(dataset.Assign(table, *volume));
  return volume->store()->Sync();
}

// Format 1 had a store for each table, in scanned/DATASET/HASH. Each goes only once its copy is on
// disk, so the upgrade needs room for one table. Pushed state is not touched at all.
absl::Status MoveScannedTables(const Storage& storage, const std::filesystem::path& state_folder) {
  const std::filesystem::path root = state_folder / "scanned";
  for (const std::filesystem::path& tables : ListFolder(root)) {
    DatasetState dataset(storage, DatabaseStateRoot(state_folder) / tables.filename());
    // A disk that is or was full is no reason to give up the tables that have been moved.
    if (absl::Status failure = dataset.load_failure();
        !failure.ok() && ReasonOf(failure) == Reason::kDiskError)
      return failure;
    dataset.ClearDamage();
    for (const std::filesystem::path& folder : ListFolder(tables)) {
      RETURN_IF_ERROR(CopyTable(storage, folder, dataset));
      RemoveAll(folder / "current");
      RemoveAll(folder);
    }
  }
  RemoveAll(root);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Descriptor> ClaimStateFolder(const std::filesystem::path& folder,
                                            const FilterConfig& filters) {
  RETURN_IF_ERROR(MakePrivateFolder(folder));
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock.valid()) return FailFromErrno("open " + folder.string());
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    return Fail(Reason::kBadInput, "another daemon is using the state folder {}", folder.string());
  }
  RETURN_IF_ERROR(ClaimFormat(folder / "format"));
  const absl::Status moved = MoveScannedTables(Storage(filters), folder);
  if (moved.ok()) return lock;
  return Fail(ReasonOf(moved),
              "cannot finish upgrading the state in {}: {}; nothing is lost, and the next start "
              "carries on",
              folder.string(), MessageOf(moved));
}

}  // namespace reckon
