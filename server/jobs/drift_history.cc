#include "server/jobs/drift_history.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "common/base/sealed.h"
#include "common/base/text.h"
#include "common/protocol/messages.h"
#include "server/jobs/compression.h"
#include "server/jobs/history_file.h"
#include "server/jobs/results.h"

namespace reckon {
namespace {

constexpr const char* kTimesFile = "last_same";

// Whether the comparison reported every row that differs. Some do although they are incomplete: a
// table with one restless row would otherwise never show that another row was put right.
bool CoversTable(const v1::Summary& summary) {
  if (!summary.has_failure()) return true;
  const Reason reason = ReasonNamed(summary.failure().reason());
  const bool confirmed_all_suspects = !summary.confirmed_by().empty();
  return confirmed_all_suspects && (reason == Reason::kUnsettled || reason == Reason::kLagUnknown ||
                                    reason == Reason::kTooFewRows);
}

uint64_t HashOfKey(const Hasher& hasher, const v1::Row& row) {
  // Where a table has no key and values are not shared, a row is named by a hash alone.
  const std::string& name = row.canonical_key().empty() && !row.key().empty()
                                ? row.key(0).value().text()
                                : row.canonical_key();
  return Load<uint64_t>(BytesOf(hasher.FingerprintOf(name)).data());
}

bool IsInConfig(const Config& config, const DriftHistory::Subject& subject) {
  const auto is_node = [&](const std::string& name) {
    return name == config.node || config.peers.contains(name);
  };
  const auto dataset = config.datasets.find(subject.dataset);
  return dataset != config.datasets.end() && is_node(subject.first_node) &&
         is_node(subject.second_node) &&
         (dataset->second.table.empty() || ValidUtf8(dataset->second.table) == subject.table);
}

absl::Status Write(const std::filesystem::path& file, std::span<const StoredHistory> tables) {
  RETURN_IF_ERROR(MakePrivateFolder(file.parent_path()));
  return ReplaceFile(file, Seal(CompressIfLarge(EncodeHistory(tables))));
}

}  // namespace

DriftHistory::Subject DriftHistory::Subject::Of(std::string dataset, std::string one_node,
                                                std::string other_node, std::string table) {
  if (other_node < one_node) std::swap(one_node, other_node);
  return {std::move(dataset), std::move(one_node), std::move(other_node), std::move(table)};
}

DriftHistory::Entry::Entry(DriftHistory& history, Subject subject, uint64_t number)
    : history_(history),
      subject_(std::move(subject)),
      number_(number),
      before_(history.RowsOf(subject_)),
      dater_(*before_, kMaxDatedRowsPerTable) {}

void DriftHistory::Entry::Date(v1::Rows& rows) {
  const absl::Time now = absl::Now();
  for (v1::Row& row : *rows.mutable_rows()) {
    const std::optional<absl::Time> first_seen =
        dater_.Add(HashOfKey(history_.hasher_, row), row.change() != v1::CHANGE_UNSETTLED, now);
    if (first_seen) *row.mutable_first_seen() = ToTimestamp(*first_seen);
  }
}

void DriftHistory::Entry::Finish(v1::Summary& summary) {
  absl::MutexLock lock(&history_.mutex_);
  Record& record = history_.records_[subject_];
  // A comparison that began later and has already ended knows better.
  if (number_ > record.comparison) {
    const bool covers_table = CoversTable(summary);
    if (covers_table) record.comparison = number_;
    const size_t others = std::min(history_.dated_rows_ - record.rows->rows.size(), kMaxDatedRows);
    const size_t room = std::min(kMaxDatedRowsPerTable, kMaxDatedRows - others);
    history_.SetRows(subject_, dater_.Finish(*record.rows, covers_table, room), record);
    if (summary.verdict() == v1::VERDICT_SAME) {
      record.last_same = std::max(record.last_same, MomentOf(summary));
      history_.has_unsaved_times_ = true;
    }
  }
  if (record.last_same != absl::InfinitePast())
    *summary.mutable_last_same() = ToTimestamp(record.last_same);
}

DriftHistory::DriftHistory(const Config& config)
    : folder_(config.state_dir / "history"), hasher_(config.seed, HashAlgorithm::kSha256) {
  absl::MutexLock lock(&mutex_);
  for (const std::filesystem::path& file : ListFolder(folder_)) {
    const auto tables = DecodeHistory(Decompress(ReadSealedFile(file).value_or("")).value_or(""));
    if (!tables) spdlog::warn("history_unreadable file={}", Quoted(file.string()));
    bool is_needed = false;
    for (const auto& [subject, last_same, dated] : tables.value_or(std::vector<StoredHistory>())) {
      if (!IsInConfig(config, subject)) continue;
      // Any other name is that of a draft, or of a file from under another seed.
      if (file == folder_ / kTimesFile) {
        records_[subject].last_same = absl::FromUnixMicros(last_same);
        is_needed = true;
      } else if (file == RowsFile(subject)) {
        records_[subject].rows = std::make_shared<DatedRows>(dated);
        dated_rows_ += dated.rows.size();
        is_needed = true;
      }
    }
    if (!is_needed) RemoveAll(file);
  }
}

void DriftHistory::NoteAgreement(const Subject& subject, absl::Time moment) {
  absl::MutexLock lock(&mutex_);
  Record& record = records_[subject];
  if (moment <= record.last_same) return;
  record.last_same = moment;
  has_unsaved_times_ = true;
  DatedRows since = *record.rows;
  std::erase_if(since.rows, [micros = absl::ToUnixMicros(moment)](const DatedRows::Row& row) {
    return row.first_seen_unix_micros != 0 && row.first_seen_unix_micros <= micros;
  });
  SetRows(subject, std::move(since), record);
}

void DriftHistory::KeepOnly(Subject nodes, std::span<const std::string> tables) {
  const std::set<std::string_view> kept(tables.begin(), tables.end());
  absl::MutexLock lock(&mutex_);
  for (auto each = records_.begin(); each != records_.end();) {
    auto& [subject, record] = *each;
    nodes.table = subject.table;
    if (subject != nodes || kept.contains(subject.table)) {
      ++each;
      continue;
    }
    SetRows(subject, {}, record);
    has_unsaved_times_ = true;
    each = records_.erase(each);
  }
}

absl::Status DriftHistory::Save() {
  absl::MutexLock lock(&mutex_);
  if (!has_unsaved_times_) return absl::OkStatus();
  std::vector<StoredHistory> tables;
  for (const auto& [subject, record] : records_) {
    if (record.last_same != absl::InfinitePast())
      tables.push_back({subject, absl::ToUnixMicros(record.last_same)});
  }
  RETURN_IF_ERROR(Write(folder_ / kTimesFile, tables));
  has_unsaved_times_ = false;
  return absl::OkStatus();
}

uint64_t DriftHistory::NumberComparison() {
  absl::MutexLock lock(&mutex_);
  return ++comparisons_;
}

std::shared_ptr<const DatedRows> DriftHistory::RowsOf(const Subject& subject) {
  absl::MutexLock lock(&mutex_);
  return records_[subject].rows;
}

void DriftHistory::SetRows(const Subject& subject, DatedRows rows, Record& record) {
  if (rows == *record.rows && !record.is_unsaved) return;
  dated_rows_ = dated_rows_ - record.rows->rows.size() + rows.rows.size();
  record.rows = std::make_shared<DatedRows>(rows);
  const bool is_empty = rows == DatedRows();
  const StoredHistory stored{subject, 0, std::move(rows)};
  const absl::Status saved = is_empty ? absl::OkStatus() : Write(RowsFile(subject), {&stored, 1});
  record.is_unsaved = !saved.ok();
  if (record.is_unsaved) spdlog::warn("history_unsaved why={}", Quoted(MessageOf(saved)));
  // After a restart, an outdated file would give its old date to a row that has agreed since.
  if (is_empty || record.is_unsaved) RemoveAll(RowsFile(subject));
}

std::filesystem::path DriftHistory::RowsFile(const Subject& subject) const {
  // A table's name may hold anything, so the file's is a hash.
  const StoredHistory named{subject};
  return folder_ / Hex(BytesOf(hasher_.FingerprintOf(EncodeHistory({&named, 1}))));
}

}  // namespace reckon
