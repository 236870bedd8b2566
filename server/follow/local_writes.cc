#include "server/follow/local_writes.h"

#include <algorithm>
#include <utility>

#include "common/base/sealed.h"

namespace reckon {
namespace {

// A truncation writes every row that the table had.
void NoteEveryRow(const Snapshot& table, int64_t micros, LocalWriteTimes& times) {
  size_t noted = 0;
  const auto note = [&](std::span<const Entry> entries) {
    for (const Entry& entry : entries) times[entry.element.token] = micros;
    return (noted += entries.size()) < kMaxLocalWrites ? absl::OkStatus() : Cancelled();
  };
  table.Read({}, note).IgnoreError();
}

void ForgetOldest(LocalWriteTimes& times) {
  if (times.size() <= kMaxLocalWrites) return;
  std::vector<std::pair<int64_t, Token>> by_age;
  for (const auto& [token, micros] : times) by_age.emplace_back(micros, token);
  std::ranges::sort(by_age);
  by_age.resize(by_age.size() - kMaxLocalWrites);
  for (const auto& [micros, token] : by_age) times.erase(token);
}

}  // namespace

LocalWrites::LocalWrites(std::filesystem::path file) : file_(std::move(file)) {
  v1::LocalWrites stored;
  if (!LoadSealed(file_, stored).ok()) stored.Clear();
  times_ =
      std::make_shared<LocalWriteTimes>(stored.unix_micros().begin(), stored.unix_micros().end());
}

bool LocalWrites::IsAlteredBy(const ChangeBatch& batch) const {
  for (size_t i = 0; i < batch.changes.size(); ++i) {
    if (batch.changed_locally[i] != 0 || times_->contains(batch.changes[i].element.token))
      return true;
  }
  return !batch.truncated.empty();
}

void LocalWrites::Note(const ChangeBatch& batch, const Snapshot* before) {
  if (!IsAlteredBy(batch)) return;
  LocalWriteTimes times = *times_;
  if (!batch.truncated.empty() && batch.truncated_locally == 0) times.clear();
  if (batch.truncated_locally != 0 && before != nullptr)
    NoteEveryRow(*before, batch.truncated_locally, times);
  for (size_t i = 0; i < batch.changes.size(); ++i) {
    const Token token = batch.changes[i].element.token;
    if (batch.changed_locally[i] == 0) {
      times.erase(token);
    } else {
      times[token] = batch.changed_locally[i];
    }
  }
  ForgetOldest(times);
  times_ = std::make_shared<LocalWriteTimes>(std::move(times));
  Save();
}

void LocalWrites::Save() const {
  v1::LocalWrites stored;
  for (const auto& [token, micros] : *times_) (*stored.mutable_unix_micros())[token] = micros;
  if (MakePrivateFolder(file_.parent_path()).ok()) SaveSealed(file_, stored).IgnoreError();
}

}  // namespace reckon
