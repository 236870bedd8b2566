#include "tests/support/fake_database.h"

#include <algorithm>
#include <utility>

namespace reckon {
namespace {

// How many transactions the position includes, or -1 for the empty one.
int64_t CountOf(const LogPosition& position) {
  return position.empty() ? -1 : std::stoll(position.bytes);
}

class FakeCapture final : public TableCapture {
 public:
  explicit FakeCapture(FakeDatabase& database) : database_(database), facts_(database.facts) {}

  const TableFacts& facts() const override { return facts_; }
  absl::StatusOr<TableFacts> Inspect(const std::stop_token& /*stop*/) const override {
    return database_.facts;
  }
  bool needs_proof() const override { return database_.is_incomplete; }
  absl::StatusOr<WriteCount> CountWrites(bool /*at_rest*/,
                                         const std::stop_token& stop) const override {
    return WriteCount{.counter = database_.history,
                      .position = *database_.ReadPosition(stop),
                      .writes = {database_.counted_writes},
                      .accesses = database_.accesses,
                      .is_at_rest = database_.open_writes == 0};
  }

 private:
  FakeDatabase& database_;
  const TableFacts facts_;
};

// Gives one edit for each Read(), and then the commit.
class FakeStream final : public ChangeStream {
 public:
  explicit FakeStream(FakeDatabase& database) : database_(database) {}

  std::string history() const override { return database_.history; }
  bool Retains(const LogPosition& position) const override {
    return std::cmp_greater_equal(CountOf(position), database_.purged);
  }
  // Like a real one, it may begin before what was asked for.
  absl::Status Start(const LogPosition& from) override {
    const int64_t wanted = from.empty() ? std::ssize(database_.log) : CountOf(from);
    done_ = std::max(wanted - 2, static_cast<int64_t>(database_.purged));
    return absl::OkStatus();
  }
  void SetTables(Tables tables) override { tables_ = tables.size(); }

  absl::StatusOr<bool> Read(absl::Duration /*patience*/, bool /*is_awaited*/,
                            ChangeSink& sink) override {
    if (done_ == database_.log.size()) return false;
    const FakeDatabase::LoggedTransaction& transaction = database_.log[done_];
    if (next_edit_ == 0) {
      sink.Begin({FakeDatabase::PositionAfter(done_ + 1), FakeDatabase::TimeOf(done_ + 1),
                  transaction.is_local});
      if (tables_ > 0 && transaction.truncates) sink.Truncate(0);
    }
    if (next_edit_ == transaction.edits.size()) {
      sink.Commit();
      next_edit_ = 0;
      ++done_;
      return true;
    }
    const auto& [id, value] = transaction.edits[next_edit_++];
    if (tables_ == 0) return true;
    sink.CountWrites(0, {.rows = 1});
    if (!transaction.doubt.empty()) {
      sink.Doubt(0, transaction.doubt);
    } else if (!value) {
      sink.Remove(0, KeyOf(id));
    } else if (database_.is_incomplete) {
      sink.Touch(0, KeyOf(id));
    } else {
      sink.Put(0, KeyOf(id) + *value);
    }
    return true;
  }

  LogPosition position() const override { return FakeDatabase::PositionAfter(done_); }
  absl::Status AwaitVisible(const std::stop_token& /*stop*/) override { return absl::OkStatus(); }
  // The server takes it at its word.
  absl::Status Release(const LogPosition& stored) override {
    database_.released = stored;
    database_.purged = std::max<int64_t>(static_cast<int64_t>(database_.purged), CountOf(stored));
    return absl::OkStatus();
  }

 private:
  FakeDatabase& database_;
  size_t tables_ = 0;
  size_t done_ = 0;
  size_t next_edit_ = 0;
};

}  // namespace

TablePlan FakeDatabase::Plan() {
  return {{}, Must(Layout::Make(FakeIdentity().schema, {})), FakeIdentity().hasher};
}

void FakeDatabase::WriteUnlogged(const StoredTable::Edits& edits) {
  for (const auto& [id, value] : edits) {
    rows.erase(id);
    if (value) rows[id] = *value;
    ++counted_writes;
  }
}

void FakeDatabase::Commit(LoggedTransaction transaction) {
  if (transaction.truncates) {
    rows.clear();
    facts.files = std::to_string(log.size());
  }
  WriteUnlogged(transaction.edits);
  log.push_back(std::move(transaction));
}

bool FakeDatabase::Includes(const LogPosition& later, const LogPosition& earlier) const {
  return CountOf(later) >= CountOf(earlier);
}

uint64_t FakeDatabase::BytesBetween(const LogPosition& from, const LogPosition& to) const {
  return std::max<int64_t>(CountOf(to) - CountOf(from), 0);
}

absl::StatusOr<ChangeLog::Connected> FakeDatabase::Connect(
    const std::function<void(std::string)>& /*on_wait*/, const std::stop_token& /*stop*/) {
  return Connected(std::make_unique<FakeStream>(*this));
}

absl::StatusOr<std::shared_ptr<const TableCapture>> FakeDatabase::Capture(
    const TableName& /*table*/, const Layout& /*layout*/, bool /*may_prepare*/,
    const std::stop_token& /*stop*/) {
  return std::make_shared<FakeCapture>(*this);
}

absl::StatusOr<LogPosition> FakeDatabase::ReadPosition(const std::stop_token& /*stop*/) {
  on_idle(/*is_awaited=*/false);
  return PositionAfter(log.size());
}

absl::StatusOr<ScannedTable> FakeDatabase::Scan(const TablePlan& plan, const ScanObserver& observer,
                                                const std::stop_token& /*stop*/) {
  ++scans;
  accesses += rows.size();
  around_scan();
  ByteWriter records;
  for (const auto& [id, value] : rows)
    WriteEntryBody({{0, plan.hasher.FingerprintOf(KeyOf(id) + value)}, KeyOf(id)}, records);
  around_scan();
  RETURN_IF_ERROR(observer(rows.size(), rows.size()));
  ScannedTable table{std::make_unique<BucketSorter>(pool_, plan.layout.schema(), plan.hasher)};
  RETURN_IF_ERROR(table.entries->Add(records.view()));
  return table;
}

absl::Status FakeDatabase::LookUp(const TablePlan& plan, std::span<const WantedRow> wanted,
                                  RowVisitor visit, const std::stop_token& /*stop*/) {
  RETURN_IF_ERROR(lookup_failure);
  rows_looked_up += wanted.size();
  for (const WantedRow& each : wanted) {
    const auto row =
        std::ranges::find(rows, each.key, [](const auto& entry) { return KeyOf(entry.first); });
    RETURN_IF_ERROR(visit(row == rows.end()
                              ? CurrentRow()
                              : CurrentRow{1, plan.hasher.FingerprintOf(each.key + row->second)}));
  }
  return absl::OkStatus();
}

}  // namespace reckon
