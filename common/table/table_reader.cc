#include "common/table/table_reader.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "common/index/scan_index.h"
#include "common/row/row_encoder.h"
#include "common/row/stored_keys.h"
#include "common/table/entry_collector.h"
#include "common/table/row_catcher.h"
#include "common/table/stop_diagnosis.h"

namespace reckon {
namespace {

// A standby may cancel any read, and a table with no key can only be read from its start again.
constexpr int kMaxAttempts = 10;

}  // namespace

absl::StatusOr<std::string> TableReader::ScanUntilWhole(ScanConnections connections,
                                                        const RowRequest& request,
                                                        absl::FunctionRef<RowConsumer()> start) {
  Pace pace = plan_.pace;
  for (int attempts = 1;; ++attempts) {
    absl::StatusOr<std::string> position =
        ScanAtPace(connections, {request, start(), pace, plan_.estimated_rows}, stop_);
    if (!IsInterrupted(position.status()) || attempts == kMaxAttempts) return position;
    pace.short_snapshots = true;
  }
}

absl::StatusOr<ScannedTable> TableReader::Scan(const ScanObserver& observer) {
  ASSIGN_OR_RETURN(const auto database, database_.Borrow(stop_));
  ScannedTable table{.boundary = {.as_of = absl::Now()}};
  EntryCollector collector(plan_, observer);
  ASSIGN_OR_RETURN(
      table.boundary.position,
      ScanUntilWhole({*database, &database_}, plan_.values_only(), [&]() -> RowConsumer {
        table.entries = std::make_unique<BucketSorter>(pool_, plan_.layout.schema(), plan_.hasher);
        return collector.Start([&](const ByteWriter& records, const RowBatch& /*rows*/) {
          return table.entries->Add(records.view());
        });
      }));
  return table;
}

absl::Status TableReader::ReadRows(std::span<const WantedRow> wanted, absl::Duration writer_wait,
                                   bool share_values, RowVisitor visit) {
  RowCatcher catcher(plan_, wanted, share_values, pool_);
  ASSIGN_OR_RETURN(auto database, database_.Borrow(stop_));
  bool writers_ended = true;
  if (writer_wait > absl::ZeroDuration()) {
    ASSIGN_OR_RETURN(writers_ended, database->AwaitWriters(plan_.table.name, writer_wait, stop_));
  }
  if (writer_wait > absl::ZeroDuration() && database->SeeUncommitted(true)) {
    const absl::Status read = Catch(*database, wanted, /*sees_uncommitted=*/true, catcher);
    database->SeeUncommitted(false);
    RETURN_IF_ERROR(read);
    catcher.KeepAsUncommitted();
  }
  RETURN_IF_ERROR(Catch(*database, wanted, /*sees_uncommitted=*/false, catcher));
  database.reset();
  return catcher.Visit(writers_ended, visit);
}

absl::Status TableReader::Catch(Database& database, std::span<const WantedRow> wanted,
                                bool sees_uncommitted, RowCatcher& catcher) {
  ASSIGN_OR_RETURN(const bool found, LookUp(database, wanted, catcher));
  if (found) return absl::OkStatus();
  if (!sees_uncommitted && (wanted.size() >= kManyKeys || copy_ != nullptr))
    return ReadFromCopy(database, wanted, catcher);
  // No other connection would see what is uncommitted.
  const ScanConnections connections{database, sees_uncommitted ? nullptr : &database_};
  return ScanUntilWhole(connections, plan_.whole_rows(), [&] { return catcher.Start(); }).status();
}

absl::StatusOr<bool> TableReader::LookUp(Database& database, std::span<const WantedRow> wanted,
                                         RowCatcher& catcher) {
  if (plan_.layout.key_width() == 0) return false;
  std::vector<std::string_view> keys;
  // Where the key is converted, a lookup needs its stored spelling. For a row that the scan did not
  // see, that has to be guessed from the spelling of another row's key.
  const bool guesses = plan_.layout.converts_key();
  const auto known = std::ranges::find_if_not(wanted, &std::string::empty, &WantedRow::stored_key);
  const std::string like = known == wanted.end() ? "" : known->stored_key;
  std::deque<std::string> guessed;
  for (const WantedRow& row : wanted) {
    if (!guesses || !row.stored_key.empty()) {
      keys.push_back(row.stored_key.empty() ? row.key : row.stored_key);
      continue;
    }
    for (std::string& key : LikelyStoredKeys(plan_.layout, row.key, like))
      keys.push_back(guessed.emplace_back(std::move(key)));
  }
  for (int attempts = 1;; ++attempts) {
    const absl::StatusOr<bool> found =
        database.Lookup(plan_.whole_rows(), keys, catcher.Start(), stop_);
    if (found.ok()) return *found && !catcher.IsDoubtful();
    if (!IsInterrupted(found.status()) || attempts == kMaxAttempts) return found.status();
  }
}

absl::Status TableReader::ReadFromCopy(Database& database, std::span<const WantedRow> wanted,
                                       RowCatcher& catcher) {
  ASSIGN_OR_RETURN(const v1::Position now, database.ReadPosition(plan_.table, stop_));
  if (copy_ == nullptr || now.write_mark().empty() || now.write_mark() != copy_write_mark_) {
    copy_ = nullptr;
    std::optional<BucketSorter> rows;
    const auto keep = [&](const RowBatch& batch) {
      RowEncoder encoder(plan_.layout, plan_.hasher);
      ByteWriter records;
      std::string key;
      for (size_t i = 0; i < batch.size(); ++i) {
        RETURN_IF_ERROR(encoder.Encode(DeliveredRow(batch[i], plan_.layout).values()));
        key = encoder.key();
        // In a table with no key, copies of a row are merged only if their versions are equal too.
        if (plan_.layout.key_width() == 0) key += batch[i];
        WriteEntryBody({{}, key, batch[i]}, records);
      }
      return rows->Add(records.view());
    };
    const auto token_of =
        [hasher = plan_.hasher, width = std::max<size_t>(plan_.layout.key_width(), 1)](
            std::string_view key) { return hasher.TokenOf(LeadingValues(key, width)); };
    RETURN_IF_ERROR(
        ScanUntilWhole({database, &database_}, plan_.whole_rows(), [&]() -> RowConsumer {
          rows.emplace(pool_, plan_.layout.schema(), plan_.hasher, token_of);
          return keep;
        }).status());
    ASSIGN_OR_RETURN(copy_, ScanIndex::Build(*rows, pool_, {}));
    copy_write_mark_ = now.write_mark();
  }
  catcher.Start();
  RowBatch found;
  std::vector<uint64_t> copies;
  const auto flush = [&] {
    return catcher.Catch(std::exchange(found, {}), std::exchange(copies, {}));
  };
  RETURN_IF_ERROR(copy_->Find(TokensOf(wanted, plan_.hasher), [&](std::span<const Entry> entries) {
    for (const Entry& entry : entries) {
      found.values().Raw(entry.stored_key);
      found.EndRow();
      copies.push_back(entry.copies);
    }
    return found.full() ? flush() : absl::OkStatus();
  }));
  return flush();
}

absl::StatusOr<v1::Position> TableReader::ReadPosition() {
  ASSIGN_OR_RETURN(const auto database, database_.Borrow(stop_));
  return database->ReadPosition(plan_.table, stop_);
}

absl::Status TableReader::Diagnose(const v1::Diagnose& question, bool share_values,
                                   v1::Diagnosis& answer) {
  ASSIGN_OR_RETURN(const auto database, database_.Borrow(stop_));
  ASSIGN_OR_RETURN(answer, DiagnoseStop(*database, plan_, question, share_values, stop_));
  return absl::OkStatus();
}

}  // namespace reckon
