#include <rocksdb/db.h>

#include <new>

#include "tests/support/stored_table.h"

namespace reckon {
namespace {

void Erase(Volume& volume, const RecordKey& key) {
  Must(volume.store()->Set(volume.KeyOf(key).view(), {}));
}

void Erase(StoredTable& table, const RecordKey& key) {
  Erase(*Must(table.state().Ready())->volume(), key);
  table.Reopen();
}

TEST(Trust, ALostEntryIsRepairedInItsBucketAndThenByStartingAnew) {
  StoredTable table;
  const FakeRows rows = NumberedRows(3000);
  const Token token = table.ChangeFor(7, "").element.token;
  table.Replace(rows);
  std::vector<bool> in_place;
  for (int fault = 0; fault < 3; ++fault) {
    const std::shared_ptr<Volume> volume = Must(table.state().Ready())->volume();
    Erase(*volume, RecordKey::Entries(token));
    EXPECT_THAT(Outcome(table.Apply({})->StrongHash(BucketOf(token))),
                HasSubstr("inconsistent_state"));
    EXPECT_THAT(Outcome(table.state().Ready()), HasSubstr(std::to_string(BucketOf(token))));
    const EpochPtr repaired = table.Replace(rows);
    EXPECT_TRUE(table.Holds(*Must(table.state().Ready()), rows));
    in_place.push_back(repaired->volume() == volume);
  }
  EXPECT_THAT(in_place, ElementsAre(true, true, false));
}

TEST(Trust, AWaitThatRunsOutOfMemoryLeavesTheStateUsable) {
  StoredTable table;
  table.Replace(NumberedRows(10));
  const auto heartbeat = []() -> absl::Status { throw std::bad_alloc(); };
  const TableState::Turn turn = Must(table.state().TakeTurn(heartbeat, {}));
  EXPECT_THAT(Outcome(table.state().TakeTurn(heartbeat, {})), HasSubstr("limit_exceeded"));
  EXPECT_TRUE(table.Holds(*Must(table.state().Ready()), NumberedRows(10)));
}

TEST(Trust, LostSummariesOrHistoryAreSalvagedFromTheIndex) {
  for (const RecordKey& lost : {RecordKey::Summaries(), RecordKey::History(2)}) {
    StoredTable table;
    table.Replace(NumberedRows(99));
    table.Apply({{99, "row"}});
    Erase(table, lost);
    EXPECT_TRUE(table.state().IsStale());
    Must(table.state().Salvage());
    table.Reopen();
    EXPECT_TRUE(table.Holds(*Must(table.state().Ready()), NumberedRows(100)));
  }
}

TEST(Trust, AnIndexThatIsNotWholeStaysStaleAcrossRestarts) {
  StoredTable table;
  table.Replace(NumberedRows(100));
  Erase(table, RecordKey::Entries(table.ChangeFor(7, "").element.token));
  Must(table.state().Ready())->Doubt();
  EXPECT_THAT(Outcome(table.state().Salvage()), HasSubstr("does not add up"));
  table.Reopen();
  EXPECT_TRUE(table.state().IsStale());
  EXPECT_EQ(table.volumes(), 1);
}

TEST(Trust, ATreeThatCannotBeLoadedEqualsNoTable) {
  StoredTable table;
  table.Replace({{1, "a"}});
  const EpochPtr epoch = table.Apply({{1, std::nullopt}});
  Erase(*epoch->volume(), RecordKey::Summaries());
  EXPECT_NE(epoch->root().hash, MerkleTree().root_hash());
  EXPECT_NE(epoch->tree().digest(), Digest());
  EXPECT_TRUE(table.state().IsStale());
}

v1::StoreStatus::Level LastLevel(StoredTable& table) {
  v1::TableStatus status;
  table.state().Describe(status);
  return *status.store().levels().rbegin();
}

TEST(Filters, MeetTheirRateAndTheirCap) {
  constexpr uint64_t kCap = 20'000;
  StoredTable table(~Token{0}, {.false_positive_rates = {0.001, 0.02}, .max_bytes = kCap});
  Volume& volume = *table.Replace(NumberedRows(60'000))->volume();
  StoredTable::Edits absent;
  for (int64_t id = -30'000; id < 0; ++id) absent.emplace_back(id, std::nullopt);
  table.Apply(absent);
  const v1::StoreStatus::Level level = LastLevel(table);
  EXPECT_NEAR(static_cast<double>(level.false_positives()), 600, 150);
  EXPECT_NEAR(static_cast<double>(level.reads_avoided()), 29'400, 200);
  EXPECT_NEAR(static_cast<double>(level.filter_bytes()), 60'000 * 8.5 / 8, 1500);

  rocksdb::CompactRangeOptions all;
  all.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForce;
  ASSERT_TRUE(volume.db().CompactRange(all, nullptr, nullptr).ok());
  rocksdb::TablePropertiesCollection files;
  ASSERT_TRUE(volume.db().GetPropertiesOfAllTables(&files).ok());
  for (const auto& [name, file] : files) EXPECT_LE(file->filter_size, kCap);
  EXPECT_EQ(files.size(), 4);
}

}  // namespace
}  // namespace reckon
