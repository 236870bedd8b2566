#include "server/jobs/drift_history.h"

#include <fstream>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/protocol/messages.h"
#include "common/report/report.h"
#include "server/jobs/history_file.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

using Entry = DriftHistory::Entry;

class DriftHistoryTest : public testing::Test {
 protected:
  DriftHistoryTest() { Restart(); }

  void Restart() { history_.emplace(config_); }

  static DriftHistory::Subject Table(const std::string& name = "t") {
    return DriftHistory::Subject::Of("d", "a", "b", name);
  }

  // Reports the one row "key", and returns its date.
  static absl::Time DateRow(Entry& entry) {
    v1::Rows rows;
    rows.add_rows()->set_canonical_key("key");
    entry.Date(rows);
    return ToTime(rows.rows(0).first_seen());
  }

  static v1::Summary Finish(Entry& entry, v1::Verdict verdict) {
    v1::Summary summary;
    summary.set_verdict(verdict);
    summary.mutable_source()->mutable_as_of()->set_seconds(200);
    summary.mutable_target()->mutable_as_of()->set_seconds(100);
    entry.Finish(summary);
    return summary;
  }

  absl::Time ReportDrift(const DriftHistory::Subject& subject = Table()) {
    Entry entry(*history_, subject);
    const absl::Time date = DateRow(entry);
    Finish(entry, v1::VERDICT_DIFFERENT);
    return absl::FromUnixMicros(absl::ToUnixMicros(date));
  }

  TemporaryFolder folder_;
  Config config_{
      .node = "a", .state_dir = folder_.path(), .peers = {{"b", {}}}, .datasets = {{"d", {}}}};
  std::optional<DriftHistory> history_;
};

TEST_F(DriftHistoryTest, OutlastsARestartAndAFailover) {
  Entry agreed(*history_, Table());
  EXPECT_EQ(Finish(agreed, v1::VERDICT_SAME).last_same().seconds(), 100);
  Must(history_->Save());
  const absl::Time first = ReportDrift();
  Restart();
  Entry swapped(*history_, DriftHistory::Subject::Of("d", "b", "a", "t"));
  EXPECT_EQ(DateRow(swapped), first);
  EXPECT_EQ(Finish(swapped, v1::VERDICT_DIFFERENT).last_same().seconds(), 100);
}

TEST_F(DriftHistoryTest, AnIncompleteComparisonEndsARunOnlyIfItConfirmedEverySuspect) {
  for (const auto& [reason, confirmed_by, ends_run] :
       {std::tuple(Reason::kUnsettled, "position", true),
        {Reason::kLagUnknown, "", false},
        {Reason::kDiskError, "position", false},
        {Reason::kPeerUnavailable, "", false}}) {
    const absl::Time first = ReportDrift();
    v1::Summary summary = IncompleteSummary("t", "b", MakeFailure(reason, ""));
    summary.set_confirmed_by(confirmed_by);
    Entry(*history_, Table()).Finish(summary);
    EXPECT_FALSE(summary.has_last_same());
    EXPECT_EQ(ReportDrift() != first, ends_run) << NameOf(reason);
  }
}

TEST_F(DriftHistoryTest, OfTwoOverlappingComparisonsTheOneThatBeganLaterCounts) {
  const absl::Time first = ReportDrift();
  Entry earlier(*history_, Table());
  Entry later(*history_, Table());
  DateRow(earlier);
  Finish(later, v1::VERDICT_SAME);
  Finish(earlier, v1::VERDICT_DIFFERENT);
  const absl::Time second = ReportDrift();
  EXPECT_NE(second, first);

  Entry slow(*history_, Table());
  EXPECT_EQ(ReportDrift(), second);
  Finish(slow, v1::VERDICT_SAME);
  EXPECT_EQ(ReportDrift(), second);
}

TEST_F(DriftHistoryTest, AnAgreementThatAnotherNodeFoundEndsTheRunsBeforeIt) {
  const absl::Time first = ReportDrift();
  history_->NoteAgreement(Table(), first - absl::Seconds(1));
  EXPECT_EQ(ReportDrift(), first);

  history_->NoteAgreement(Table(), first);
  history_->NoteAgreement(Table(), first - absl::Hours(1));
  Must(history_->Save());
  Restart();
  Entry entry(*history_, Table());
  EXPECT_GT(DateRow(entry), first);
  EXPECT_EQ(ToTime(Finish(entry, v1::VERDICT_DIFFERENT).last_same()), first);
}

TEST_F(DriftHistoryTest, OlderSnapshotsThatAgreeDoNotMoveLastSameBack) {
  history_->NoteAgreement(Table(), absl::FromUnixSeconds(150));
  Entry stale(*history_, Table());
  EXPECT_EQ(Finish(stale, v1::VERDICT_SAME).last_same().seconds(), 150);
}

TEST_F(DriftHistoryTest, LeavesNoFileForWhatIsGoneOrDamaged) {
  const std::filesystem::path files = folder_.path() / "history";
  const absl::Time kept = ReportDrift(Table("kept"));
  ReportDrift(Table("dropped"));
  history_->KeepOnly(Table(), std::vector<std::string>{"kept"});
  ReportDrift(DriftHistory::Subject::Of("d", "a", "retired", "t"));
  std::ofstream(files / "last_same") << "damaged";
  Restart();
  EXPECT_EQ(ListFolder(files).size(), 1);
  EXPECT_EQ(ReportDrift(Table("kept")), kept);
}

TEST(HistoryFile, HasTheDocumentedLayout) {
  const std::vector<StoredHistory> tables = {{{"d", "a", "b", "t"}, 3, {{{0x0102, 5}}, true}}};
  const std::string bytes = EncodeHistory(tables);
  EXPECT_EQ(Hex(bytes),
            "01"
            "0164016101620174"
            "0300000000000000"
            "01"
            "10"
            "0201000000000000"
            "0500000000000000");
  EXPECT_EQ(DecodeHistory(bytes), tables);
  EXPECT_EQ(DecodeHistory(bytes.substr(0, bytes.size() - 1)), std::nullopt);
  EXPECT_EQ(DecodeHistory("\x02" + bytes.substr(1)), std::nullopt);
}

}  // namespace
}  // namespace reckon
