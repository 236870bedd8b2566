#include "common/repair/table_work.h"

#include "tests/support/testing.h"

namespace reckon::repair {
namespace {

void AddFinding(v1::Change change, uint64_t source_copies, uint64_t target_copies,
                TableWork& work) {
  v1::Row row;
  row.set_change(change);
  Must(work.Add({.states = {RowState{source_copies}, RowState{target_copies}}}, row));
}

v1::Summary SummaryOf(const TableWork& work, v1::Repair::Mode mode) {
  v1::Summary summary;
  Must(ReportWork(work, mode, [&](const v1::ReconcileResponse& event) {
    if (event.has_summary()) summary = event.summary();
    return absl::OkStatus();
  }));
  return summary;
}

TEST(ReportWork, CountsWhatIsWrittenApartFromWhatStillDiffers) {
  PagePool pool(/*memory_bytes=*/1 << 20, "");
  TableWork work(pool);
  AddFinding(v1::CHANGE_MISSING, 3, 0, work);
  work.findings[0].written = 2;
  work.findings[0].skip = {Skip::Why::kLocked};
  v1::Summary summary = SummaryOf(work, v1::Repair::MODE_APPLY);
  EXPECT_EQ(std::tuple(summary.repair().inserts(), summary.repair().skipped(), summary.missing()),
            std::tuple(2U, 1U, 1U));
  EXPECT_EQ(summary.verdict(), v1::VERDICT_DIFFERENT);

  work.findings[0].written = 3;
  EXPECT_EQ(SummaryOf(work, v1::Repair::MODE_APPLY).verdict(), v1::VERDICT_SAME);
  work.caveat = Fail(Reason::kBadInput, "the report is not whole");
  EXPECT_EQ(SummaryOf(work, v1::Repair::MODE_APPLY).verdict(), v1::VERDICT_INCOMPLETE);
}

TEST(ReportWork, PlansNothingForATableThatWasGivenUp) {
  PagePool pool(/*memory_bytes=*/1 << 20, "");
  TableWork work(pool);
  AddFinding(v1::CHANGE_EXTRA, 0, 1, work);
  EXPECT_EQ(SummaryOf(work, v1::Repair::MODE_PLAN).repair().deletes(), 1U);
  work.GiveUp(Fail(Reason::kAccessDenied, "first"));
  work.GiveUp(Fail(Reason::kBadInput, "second"));
  const v1::Summary summary = SummaryOf(work, v1::Repair::MODE_PLAN);
  EXPECT_EQ(summary.repair().deletes(), 0U);
  EXPECT_EQ(summary.failure().message(), "first");
}

}  // namespace
}  // namespace reckon::repair
