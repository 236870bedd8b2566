#include "common/table/paced_scan.h"

#include <absl/synchronization/mutex.h>
#include <fmt/format.h>

#include <algorithm>
#include <any>
#include <functional>
#include <numeric>
#include <stop_token>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

using testing::Each;
using testing::Le;

// A table whose rows are the numbers from zero. It can only be scanned.
class NumberedRows final : public Database {
 public:
  size_t rows = 10'000;
  // Otherwise it reads to the end whatever it is asked, as an engine does that has no key order.
  bool ends_parts = true;
  // Is given the number of a read, from 1, once that has delivered its rows. It may fail the read.
  std::function<absl::Status(size_t)> after_read = [](size_t) { return absl::OkStatus(); };
  // How many rows each read was asked for.
  std::vector<uint64_t> asked;

  absl::StatusOr<PartEnd> Scan(const RowRequest& /*request*/, const TablePart& part,
                               const RowConsumer& consume,
                               const std::stop_token& /*stop*/) override {
    constexpr size_t kBatchRows = 100;
    asked.push_back(part.rows);
    size_t next = part.after.has_value() ? std::any_cast<size_t>(part.after) : 0;
    const size_t end = part.rows == 0 || !ends_parts ? rows : std::min(rows, next + part.rows);
    while (next < end) {
      RowBatch batch;
      for (; next < end && batch.size() < kBatchRows; ++next) {
        batch.values().Varint(next);
        batch.EndRow();
      }
      RETURN_IF_ERROR(consume(batch));
    }
    RETURN_IF_ERROR(after_read(asked.size()));
    return PartEnd{end < rows ? KeyCursor(end) : KeyCursor(), fmt::format("read {}", asked.size())};
  }

  absl::StatusOr<std::vector<TableName>> ListTables(const std::stop_token& /*stop*/) override {
    return Unexpected();
  }
  absl::StatusOr<TableInfo> Describe(const TableView& /*table*/,
                                     const std::stop_token& /*stop*/) override {
    return Unexpected();
  }
  absl::StatusOr<bool> Lookup(const RowRequest& /*request*/,
                              std::span<const std::string_view> /*keys*/,
                              const RowConsumer& /*consume*/,
                              const std::stop_token& /*stop*/) override {
    return Unexpected();
  }
  absl::StatusOr<v1::Position> ReadPosition(const TableView& /*table*/,
                                            const std::stop_token& /*stop*/) override {
    return Unexpected();
  }

 private:
  static absl::Status Unexpected() { return Fail(Reason::kBadInput, "a scan has no need of this"); }
};

absl::Status Interruption() { return Fail(Reason::kScanInterrupted, "a conflict with recovery"); }

constexpr Pace kInParts{.short_snapshots = true};

class PacedScan : public testing::Test {
 protected:
  absl::StatusOr<std::string> Scan(const Pace& pace) {
    const Layout layout = Must(Layout::Make({.columns = {{"id"}}, .key = {0}}, {}));
    const TableView table;
    const auto consume = [this](const RowBatch& batch) {
      absl::MutexLock lock(&mutex_);
      for (size_t i = 0; i < batch.size(); ++i) seen_.push_back(ByteReader(batch[i]).Varint());
      return consumed_;
    };
    return ScanAtPace(database_, {table, layout}, pace, consume, stop_.get_token());
  }

  void ExpectEveryRowOnce() {
    std::vector<uint64_t> expected(database_.rows);
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::sort(seen_);
    EXPECT_EQ(seen_, expected);
  }

  NumberedRows database_;
  std::stop_source stop_;
  absl::Status consumed_;
  // Rows arrive on several threads, all of which end with the scan.
  absl::Mutex mutex_;
  std::vector<uint64_t> seen_;
};

TEST_F(PacedScan, WithNoPaceIsOneReadOfTheWholeTable) {
  EXPECT_EQ(Must(Scan({})), "read 1");
  EXPECT_THAT(database_.asked, ElementsAre(kWholeTable.rows));
  ExpectEveryRowOnce();
}

TEST_F(PacedScan, InPartsGivesThePositionFromBeforeTheFirst) {
  EXPECT_EQ(Must(Scan(kInParts)), "read 1");
  EXPECT_GT(database_.asked.size(), 2);
  ExpectEveryRowOnce();
}

TEST_F(PacedScan, ReadsAnInterruptedPartAgainInSmallerOnesAndRepeatsNoRow) {
  database_.after_read = [](size_t read) {
    return read == 1 || read == 4 ? Interruption() : absl::OkStatus();
  };
  EXPECT_EQ(Must(Scan(kInParts)), "read 2");
  EXPECT_LT(database_.asked[1], database_.asked[0]);
  EXPECT_LT(database_.asked[4], database_.asked[3]);
  ExpectEveryRowOnce();
}

TEST_F(PacedScan, PassesOnTheRowsOfAPartThatTheEngineCannotEnd) {
  database_.ends_parts = false;
  Must(Scan(kInParts));
  EXPECT_EQ(database_.asked.size(), 1);
  ExpectEveryRowOnce();
}

TEST_F(PacedScan, DoesNotReadAPartAgainOnceItsRowsHaveBeenPassedOn) {
  database_.ends_parts = false;
  database_.after_read = [](size_t) { return Interruption(); };
  EXPECT_EQ(Outcome(Scan(kInParts)), Outcome(Interruption()));
  EXPECT_EQ(database_.asked.size(), 1);
}

TEST_F(PacedScan, DoesNotReadAPartAgainAfterAnyOtherFailure) {
  const absl::Status denied = Fail(Reason::kAccessDenied, "no");
  database_.after_read = [&](size_t read) { return read == 2 ? denied : absl::OkStatus(); };
  EXPECT_EQ(Outcome(Scan(kInParts)), Outcome(denied));
  EXPECT_EQ(database_.asked.size(), 2);
}

TEST_F(PacedScan, FailsIfItsConsumerDoesEvenOnTheLastRows) {
  database_.rows = 1;
  consumed_ = Fail(Reason::kDiskError, "full");
  EXPECT_EQ(Outcome(Scan(kInParts)), Outcome(consumed_));
}

TEST_F(PacedScan, IsNoFasterThanItsRateAndReadsAQuarterOfASecondAtATime) {
  database_.rows = 1000;
  const absl::Time start = SteadyNow();
  Must(Scan({.rows_per_second = 2000}));
  EXPECT_GE(SteadyNow() - start, absl::Milliseconds(490));
  EXPECT_THAT(database_.asked, Each(Le(501)));
  ExpectEveryRowOnce();
}

TEST_F(PacedScan, StopsDuringAPause) {
  database_.after_read = [this](size_t) {
    stop_.request_stop();
    return absl::OkStatus();
  };
  EXPECT_EQ(Outcome(Scan({.rows_per_second = 1})), Outcome(Cancelled()));
  EXPECT_EQ(database_.asked.size(), 1);
}

}  // namespace
}  // namespace reckon
