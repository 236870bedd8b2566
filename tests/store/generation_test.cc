
#include <rocksdb/db.h>

#include <thread>

#include "common/base/clock.h"
#include "server/store/cell_budget.h"
#include "server/store/lease.h"
#include "server/store/rewind.h"
#include "tests/support/property.h"
#include "tests/support/stored_table.h"

namespace reckon {
namespace {

// Applies them to the model too.
StoredTable::Edits RandomEdits(std::mt19937_64& random, size_t count, int64_t ids,
                               FakeRows& model) {
  StoredTable::Edits edits;
  for (size_t i = 0; i < count; ++i) {
    const auto id = static_cast<int64_t>(random() % ids);
    if (random() % 3 == 0) {
      model.erase(id);
      edits.emplace_back(id, std::nullopt);
    } else {
      edits.emplace_back(id, model[id] = std::to_string(random() % 4));
    }
  }
  return edits;
}

RC_GTEST_PROP(Store, RandomBatchesScansAndRestartsEqualAFreshBuild, (uint64_t seed, bool collide)) {
  std::mt19937_64 random(seed);
  StoredTable table(collide ? Token{0xF} << 60 : ~Token{0});
  FakeRows model;
  table.Replace(model);
  for (int step = 0; step < 6; ++step) {
    const StoredTable::Edits edits = RandomEdits(random, random() % 60, 80, model);
    random() % 4 == 0 ? table.Replace(model) : table.Apply(edits);
    if (random() % 4 == 0) table.Reopen();
    RC_ASSERT(table.Holds(*Must(table.state().Ready()), model));
  }
}

RC_GTEST_PROP(Store, RewindingShowsEachEarlierWatermark, (uint64_t seed, bool collide)) {
  std::mt19937_64 random(seed);
  StoredTable table(collide ? Token{0xF} << 60 : ~Token{0});
  FakeRows model = NumberedRows(40);
  EpochPtr latest = table.Replace(model);
  std::map<uint64_t, FakeRows> history = {{latest->head().mark().watermark(), model}};
  for (int step = 0; step < 4; ++step) {
    latest = table.Apply(RandomEdits(random, random() % 40, 60, model));
    history[latest->head().mark().watermark()] = model;
  }
  for (const auto& [watermark, rows] : history) {
    RC_ASSERT(table.Holds(*Must(RewindToWatermark(latest, watermark)), rows));
  }
}

TEST(Store, CellsAndHistorySurviveCheckpointsAndRestarts) {
  std::mt19937_64 random(1);
  StoredTable table;
  FakeRows model;
  table.Replace(model);
  FakeRows before;
  for (int step = 0; step < 8; ++step) {
    before = model;
    table.Apply(RandomEdits(random, kChangesPerCheckpoint / 4, 40'000, model));
  }
  table.Reopen();
  const EpochPtr epoch = Must(table.state().Ready());
  ASSERT_NE(epoch->kept_cells(), nullptr);
  EXPECT_TRUE(table.Holds(*epoch, model));
  EXPECT_TRUE(table.Holds(*Must(RewindToWatermark(epoch, 80)), before));
  EXPECT_THAT(Outcome(RewindToWatermark(epoch, 20)), HasSubstr("too old"));
  EXPECT_THAT(Outcome(RewindToWatermark(epoch, 85)), HasSubstr("80 and 90"));
}

TEST(Store, ATableDoesWithoutCellsWhileOthersHoldTheRoom) {
  StoredTable table;
  FakeRows model = NumberedRows(kMinElementsForCells + 10);
  const auto has_cells_after = [&](const std::string& value) {
    const EpochPtr epoch = table.Apply({{1, model[1] = value}});
    EXPECT_TRUE(table.Holds(*epoch->Lend(), model));
    EXPECT_EQ(epoch->is_small(), epoch->kept_cells() == nullptr);
    return !epoch->is_small();
  };
  std::vector<KeptCells> others;
  const auto fill_room = [&] {
    while (others.size() < CellBudget::kSetsPerDoubling) others.push_back(CellBudget::Keep({}));
  };
  fill_room();
  EXPECT_TRUE(CellBudget::HasRoomFor(2 * kMinElementsForCells));
  EXPECT_TRUE(table.Replace(model)->is_small());
  EXPECT_FALSE(has_cells_after("crowded"));
  others.clear();
  EXPECT_TRUE(has_cells_after("alone"));
  fill_room();
  EXPECT_TRUE(has_cells_after("first"));
  // The stored cells are passed over, and are still right when there is room again.
  table.Reopen();
  EXPECT_FALSE(has_cells_after("late"));
  others.clear();
  table.Reopen();
  EXPECT_TRUE(has_cells_after("alone again"));
}

TEST(Store, AnEpochStaysWholeUnderConcurrentWrites) {
  StoredTable table;
  const FakeRows rows = NumberedRows(20'000);
  const EpochPtr pinned = table.Replace(rows);
  std::atomic<bool> done = false;
  std::jthread writer([&] {
    std::mt19937_64 random(2);
    FakeRows model = rows;
    for (int step = 0; step < 30; ++step) table.Apply(RandomEdits(random, 500, 30'000, model));
    table.Replace(NumberedRows(60'000));
    done = true;
  });
  for (bool last = false; !last;) {
    last = done;
    ASSERT_TRUE(table.Holds(*pinned, rows));
  }
}

TEST(Store, ARescanRewritesOnlyTheBucketsThatChanged) {
  StoredTable table;
  FakeRows rows = NumberedRows(50'000);
  table.Replace(rows);
  rows[7] = "changed";
  const EpochPtr epoch = table.Replace(rows);
  std::vector<uint32_t> rewritten;
  for (uint32_t bucket = 0; bucket < kBucketCount; ++bucket) {
    if (epoch->StampOf(bucket).generation == 2) rewritten.push_back(bucket);
  }
  EXPECT_THAT(rewritten, ElementsAre(BucketOf(table.ChangeFor(7, "").element.token)));
  EXPECT_TRUE(table.Holds(*epoch, rows));
}

TEST(Store, ASmallTablesTreeIsRestoredAcrossItsStoredSummaries) {
  std::mt19937_64 random(3);
  StoredTable table;
  FakeRows model = NumberedRows(50);
  table.Replace(model);
  for (int step = 0; step < 9; ++step) {
    const EpochPtr epoch = table.Apply(RandomEdits(random, 1000, 90, model));
    ASSERT_TRUE(epoch->is_small());
    EXPECT_TRUE(table.Holds(*epoch->Lend(), model));
    EXPECT_EQ(epoch->root().hash, epoch->tree().root_hash());
    EXPECT_EQ(epoch->head().digest(), BytesOf(epoch->root().digest));
  }
  EXPECT_EQ(Must(table.state().Ready())->head().summarized(), 10);
}

TEST(Store, AScanThatFindsNothingNewKeepsTheSummaries) {
  StoredTable table;
  table.Replace(NumberedRows(50));
  table.Replace(NumberedRows(50));
  table.Reopen();
  const EpochPtr epoch = Must(table.state().Ready());
  EXPECT_EQ(epoch->head().generation(), 2);
  EXPECT_TRUE(table.Holds(*epoch, NumberedRows(50)));
}

TEST(Store, AnIdleTableHoldsNoSnapshotOfTheStore) {
  StoredTable table;
  const EpochPtr first = table.Replace(NumberedRows(5));
  const auto snapshots = [&] {
    uint64_t count = 0;
    first->volume()->db().GetIntProperty(rocksdb::DB::Properties::kNumSnapshots, &count);
    return count;
  };
  EXPECT_EQ(snapshots(), 0);
  table.Apply({{1, "new"}});
  table.Apply({{2, "new"}});
  EXPECT_EQ(snapshots(), 1);
  EXPECT_TRUE(table.Holds(*first, NumberedRows(5)));
}

TEST(Store, AScanThatDiesChangesNothing) {
  std::stop_source stopped;
  stopped.request_stop();
  StoredTable table;
  EXPECT_THROW(table.Replace(NumberedRows(9), stopped.get_token()), std::runtime_error);
  EXPECT_EQ(table.volumes(), 0);
  table.Replace(NumberedRows(5));
  EXPECT_THROW(table.Replace(NumberedRows(9), stopped.get_token()), std::runtime_error);
  table.Reopen();
  EXPECT_TRUE(table.Holds(*Must(table.state().Ready()), NumberedRows(5)));
}

TEST(Store, OtherSettingsBuildBesideAndTheOldStateGoesWithItsLease) {
  StoredTable table;
  table.Replace(NumberedRows(5));
  table.Reopen("other");
  EXPECT_TRUE(table.state().IsStale());
  table.Reopen();
  Leases leases(absl::Minutes(1));
  const auto lease = leases.Grant(Must(table.state().Ready()));
  Must(table.state().Ready())->volume()->NoteDamage(Cancelled()).IgnoreError();
  table.Replace(NumberedRows(9));
  leases.Expire(SteadyNow());
  EXPECT_TRUE(table.Holds(*lease, NumberedRows(5)));
  EXPECT_EQ(table.volumes(), 2);

  leases.Expire(SteadyNow() + absl::Minutes(1));
  EXPECT_EQ(table.volumes(), 1);
  EXPECT_EQ(leases.active(), 0);
  EXPECT_THAT(Outcome(lease->StrongHash(0)), HasSubstr("lease_expired"));
}

}  // namespace
}  // namespace reckon
