#include "common/table/paced_scan.h"

#include <absl/synchronization/mutex.h>

#include <algorithm>
#include <any>
#include <atomic>
#include <functional>
#include <memory>
#include <numeric>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/workers.h"
#include "common/source/database_pool.h"
#include "common/source/part_reader.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

using Way = TableSurvey::Way;

constexpr size_t kPieceRows = 500;
constexpr size_t kConnections = 4;
constexpr Pace kShortSnapshots{.short_snapshots = true};

absl::Status Interruption() { return Fail(Reason::kScanInterrupted, "a conflict with recovery"); }
absl::Status Denial() { return Fail(Reason::kAccessDenied, "no"); }

// One read, as a test's hook sees it once its rows are delivered.
struct Read {
  // From 1, over all connections.
  size_t number = 0;
  size_t rows = 0;
  bool is_first_connection = false;
  const std::stop_token& stop;
};

// A server with one table, whose rows are the numbers from zero.
struct Server {
  size_t rows = 20'000;
  Way way = Way::kOneRead;
  bool can_cut = true;
  bool can_resort_to_key_ranges = true;
  // The most rows that it gives of a key range before it stops early.
  size_t rows_per_turn = SIZE_MAX;
  size_t max_connections = SIZE_MAX;
  // Each may fail the call.
  std::function<absl::Status(const Read&)> after_read = [](const Read&) {
    return absl::OkStatus();
  };
  std::function<absl::Status(bool is_helper, const std::stop_token&)> enter_snapshot =
      [](bool, const std::stop_token&) { return absl::OkStatus(); };

  std::atomic<size_t> reads = 0;
  std::atomic<size_t> opened = 0;
  std::atomic<size_t> connections = 0;
  std::atomic<size_t> refusals = 0;
};

class NumberedRows final : public Database, public PartReader {
 public:
  explicit NumberedRows(Server& server) : server_(server), is_first_(server.opened++ == 0) {}
  ~NumberedRows() override { server_.connections -= is_connected_ ? 1 : 0; }

  absl::Status Connect(const std::stop_token& /*stop*/) override {
    for (size_t open = server_.connections; !is_connected_;) {
      if (open >= server_.max_connections) {
        ++server_.refusals;
        return Fail(Reason::kDatabaseUnavailable, "too many connections");
      }
      is_connected_ = server_.connections.compare_exchange_strong(open, open + 1);
    }
    EXPECT_LE(server_.connections, kConnections);
    return absl::OkStatus();
  }

  absl::StatusOr<PartEnd> Scan(const RowRequest& /*request*/, const TablePart& part,
                               const RowConsumer& consume, const std::stop_token& stop) override {
    constexpr size_t kBatchRows = 100;
    const size_t begin = Begin(part);
    const size_t end = begin + std::min(End(part) - begin, server_.rows_per_turn);
    for (size_t next = begin; next < end;) {
      RowBatch batch;
      for (; next < end && batch.size() < kBatchRows; ++next) {
        batch.values().Varint(next);
        batch.EndRow();
      }
      RETURN_IF_ERROR(consume(batch));
    }
    RETURN_IF_ERROR(server_.after_read({++server_.reads, end - begin, is_first_, stop}));
    return PartEnd{end < End(part) ? KeyCursor(end) : KeyCursor()};
  }

  absl::StatusOr<TableSurvey> Survey(const RowRequest& /*request*/, uint64_t /*estimated_rows*/,
                                     const std::stop_token& /*stop*/) override {
    TableSurvey survey{.way = server_.way,
                       .max_connections = server_.way == Way::kOneRead ? 1 : SIZE_MAX,
                       .can_resort_to_key_ranges = server_.can_resort_to_key_ranges,
                       .position = "after " + std::to_string(server_.reads) + " reads"};
    for (size_t cut = kPieceRows; cut < server_.rows; cut += kPieceRows)
      survey.cuts.emplace_back(cut);
    return survey;
  }

  absl::StatusOr<KeyCursor> FindCut(const RowRequest& /*request*/, const TablePart& range,
                                    uint64_t rows, const std::stop_token& /*stop*/) override {
    const size_t cut = Begin(range) + rows;
    return server_.can_cut && cut <= End(range) ? KeyCursor(cut) : KeyCursor();
  }

  absl::Status ScanPieces(const RowRequest& request, const std::any& snapshot, PieceQueue& queue,
                          const RowConsumer& consume, const std::stop_token& stop) override {
    RETURN_IF_ERROR(server_.enter_snapshot(snapshot.has_value(), stop));
    if (!snapshot.has_value()) queue.Share(true);
    while (true) {
      ASSIGN_OR_RETURN(const TablePart* const piece, queue.Take());
      if (piece == nullptr) return absl::OkStatus();
      RETURN_IF_ERROR(Scan(request, *piece, consume, stop).status());
    }
  }

  PartReader* part_reader() override { return this; }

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
  static size_t Begin(const TablePart& part) {
    return part.after.has_value() ? std::any_cast<size_t>(part.after) : 0;
  }
  size_t End(const TablePart& part) const {
    return part.last.has_value() ? std::any_cast<size_t>(part.last) : server_.rows;
  }

  Server& server_;
  const bool is_first_;
  bool is_connected_ = false;
};

class PacedScan : public testing::Test {
 protected:
  // Succeeds only if it gave every row once.
  absl::Status Scan(const Pace& pace = {}, const Rules& rules = {}) {
    const Layout layout = Must(Layout::Make({.columns = {{"id"}, {"other"}}, .key = {0}}, rules));
    const TableView table;
    absl::Mutex mutex;
    std::vector<uint64_t> seen;
    const RowConsumer consume = [&](const RowBatch& batch) {
      const absl::MutexLock lock(&mutex);
      for (size_t i = 0; i < batch.size(); ++i) seen.push_back(ByteReader(batch[i]).Varint());
      return consumed_;
    };
    ASSIGN_OR_RETURN(const auto own, pool_.Borrow(stop_.get_token()));
    ASSIGN_OR_RETURN(
        const std::string position,
        ScanAtPace({*own, &pool_}, {{table, layout}, consume, pace}, stop_.get_token()));
    std::vector<uint64_t> expected(server_.rows);
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::sort(seen);
    EXPECT_TRUE(seen == expected) << seen.size() << " rows";
    const absl::MutexLock lock(&mutex_);
    position_ = position;
    return absl::OkStatus();
  }

  // The scan's own connection dawdles until a helper has read, and the helper's read gives this.
  void OnceAHelperReads(const absl::Status& status) {
    server_.after_read = [this, status](const Read& read) {
      if (!read.is_first_connection) return helper_reads_++ == 0 ? status : absl::OkStatus();
      // The first helper is recruited after one range, or with the first piece.
      while (read.number > 1 && helper_reads_ == 0) Sleep(absl::Milliseconds(1), {});
      return absl::OkStatus();
    };
  }

  Server server_;
  DatabasePool pool_{[this] { return std::make_unique<NumberedRows>(server_); }, kConnections};
  std::stop_source stop_;
  absl::Status consumed_;
  std::atomic<size_t> helper_reads_ = 0;
  absl::Mutex mutex_;
  std::string position_;
};

class InParts : public PacedScan, public testing::WithParamInterface<Way> {
 protected:
  InParts() { server_.way = GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(Ways, InParts, testing::Values(Way::kPieces, Way::kKeyRanges));

TEST_P(InParts, SharesTheWorkAndClosesTheConnectionsThatItOpened) {
  OnceAHelperReads(absl::OkStatus());
  Must(Scan());
  EXPECT_GT(helper_reads_, 0);
  EXPECT_EQ(position_, "after 0 reads");
  EXPECT_EQ(server_.connections, 1);
}

TEST_P(InParts, GoesOnAloneIfTheServerRefusesMoreConnections) {
  server_.max_connections = 1;
  Must(Scan());
  EXPECT_GT(server_.refusals, 0);
}

TEST_P(InParts, ManyScansShareAFewConnectionsEvenIfTheServerAllowsFewer) {
  for (const size_t allowed : {kConnections, size_t{2}}) {
    pool_.CloseIfUnusedFor(absl::ZeroDuration());
    server_.max_connections = allowed;
    InParallel(12, 6, [&](size_t) { Must(Scan()); });
  }
}

TEST_P(InParts, FailsIfItsConsumerDoes) {
  consumed_ = Fail(Reason::kDiskError, "full");
  EXPECT_EQ(Outcome(Scan()), Outcome(consumed_));
}

TEST_P(InParts, HelpersGiveTheirConnectionsToWhoeverWaits) {
  server_.rows = 60'000;
  std::atomic<bool> was_lent = false;
  std::jthread other;
  server_.after_read = [&](const Read& read) {
    if (read.is_first_connection && server_.opened == kConnections && !other.joinable())
      other = std::jthread([&] { was_lent = pool_.Borrow({}).ok(); });
    // Helpers read on only once someone waits, and the scan cannot end until that one is served.
    const auto may_go_on = [&] {
      return was_lent || (read.is_first_connection ? !other.joinable() : pool_.IsWanted());
    };
    while (!may_go_on()) Sleep(absl::Milliseconds(1), {});
    return absl::OkStatus();
  };
  Must(Scan());
  EXPECT_TRUE(was_lent);
}

TEST_F(PacedScan, OfASmallTableIsOneReadOverOneConnection) {
  Must(Scan());
  EXPECT_EQ(server_.reads, 1);
  EXPECT_EQ(server_.opened, 1);
}

TEST_F(PacedScan, FailsIfAHelperLosesAPiece) {
  server_.way = Way::kPieces;
  OnceAHelperReads(Denial());
  EXPECT_EQ(Outcome(Scan()), Outcome(Denial()));
}

TEST_F(PacedScan, ReadsAgainTheKeyRangeThatAHelperLost) {
  server_.way = Way::kKeyRanges;
  OnceAHelperReads(Denial());
  Must(Scan());
}

TEST_F(PacedScan, DoesNotWaitForAHelperThatIsNotLetIn) {
  server_.way = Way::kPieces;
  server_.enter_snapshot = [](bool is_helper, const std::stop_token& stop) {
    return !is_helper || Sleep(absl::Hours(1), stop) ? absl::OkStatus() : Cancelled();
  };
  Must(Scan());
}

TEST_F(PacedScan, IsOneReadIfTheServerWillNotShareASnapshot) {
  server_.way = Way::kPieces;
  server_.enter_snapshot = [](bool, const std::stop_token&) { return Denial(); };
  Must(Scan());
  EXPECT_EQ(server_.reads, 1);
}

TEST_F(PacedScan, GivesUpASnapshotThatGrowsTooOldOnlyIfKeyRangesCanTakeOver) {
  const Pace impatient{.max_snapshot_time = absl::Milliseconds(1)};
  absl::Duration read_time = absl::Hours(1);
  server_.after_read = [&](const Read& read) {
    return Sleep(read_time, read.stop) ? absl::OkStatus() : Cancelled();
  };
  EXPECT_TRUE(IsInterrupted(Scan(impatient)));
  read_time = absl::Milliseconds(20);
  Must(Scan(impatient, {.key = {"other"}}));
  server_.can_resort_to_key_ranges = false;
  Must(Scan(impatient));
}

TEST_F(PacedScan, KeepsToOneSnapshotIfRowsAreComparedByAnotherKey) {
  server_.way = Way::kKeyRanges;
  Must(Scan({}, {.key = {"other"}}));
  EXPECT_EQ(server_.reads, 1);
}

TEST_F(PacedScan, ReadsAnInterruptedRangeAgainInSmallerOnes) {
  std::vector<size_t> sizes;
  server_.after_read = [&](const Read& read) {
    sizes.push_back(read.rows);
    return read.number == 1 || read.number == 3 ? Interruption() : absl::OkStatus();
  };
  Must(Scan(kShortSnapshots));
  EXPECT_LT(sizes[1], sizes[0]);
  EXPECT_LT(sizes[3], sizes[2]);
}

TEST_F(PacedScan, CarriesOnWhereTheEngineStoppedEarly) {
  server_.rows_per_turn = 700;
  Must(Scan(kShortSnapshots));
}

TEST_F(PacedScan, PassesOnTheRowsOfATableThatCannotBeCut) {
  server_.can_cut = false;
  Must(Scan(kShortSnapshots));
  EXPECT_EQ(server_.reads, 1);
}

TEST_F(PacedScan, DoesNotReadARangeAgainOnceItsRowsHaveBeenPassedOn) {
  server_.can_cut = false;
  server_.after_read = [](const Read&) { return Interruption(); };
  EXPECT_EQ(Outcome(Scan(kShortSnapshots)), Outcome(Interruption()));
  EXPECT_EQ(server_.reads, 1);
}

TEST_F(PacedScan, DoesNotReadARangeAgainAfterAnyOtherFailure) {
  server_.after_read = [](const Read& read) {
    return read.number == 2 ? Denial() : absl::OkStatus();
  };
  EXPECT_EQ(Outcome(Scan(kShortSnapshots)), Outcome(Denial()));
  EXPECT_EQ(server_.reads, 2);
}

TEST_F(PacedScan, IsNoFasterThanItsRateOverAllConnections) {
  server_.way = Way::kKeyRanges;
  server_.rows = 3000;
  server_.after_read = [](const Read& read) {
    EXPECT_LE(read.rows, 1001);
    // One connection falls behind the rate, and so calls for helpers.
    Sleep(absl::Milliseconds(read.number == 1 ? 260 : 0), {});
    return absl::OkStatus();
  };
  const absl::Time start = SteadyNow();
  Must(Scan({.rows_per_second = 4000}));
  EXPECT_GE(SteadyNow() - start, absl::Milliseconds(740));
  EXPECT_GT(server_.opened, 1);
}

TEST_F(PacedScan, StopsDuringAPause) {
  server_.after_read = [this](const Read&) {
    stop_.request_stop();
    return absl::OkStatus();
  };
  EXPECT_EQ(Outcome(Scan({.rows_per_second = 1})), Outcome(Cancelled()));
  EXPECT_EQ(server_.reads, 1);
}

TEST_F(PacedScan, FailsIfTheServerAllowsNoConnection) {
  server_.max_connections = 0;
  InParallel(3, 3, [&](size_t) { EXPECT_EQ(ReasonOf(Scan()), Reason::kDatabaseUnavailable); });
}

}  // namespace
}  // namespace reckon
