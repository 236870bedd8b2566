#include "common/report/report_json.h"

#include <fstream>

#include "common/protocol/messages.h"
#include "common/report/earlier_report.h"
#include "common/report/report.h"
#include "common/row/number.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

const Schema kSchema{.columns = {{"id", {Kind::kNumber}}}, .key = {0}};

google::protobuf::Timestamp At(int64_t unix_micros) {
  return ToTimestamp(absl::FromUnixMicros(unix_micros));
}

std::string KeyOf(int64_t id) {
  return Written([&](ByteWriter& out) { WriteInteger(id, out); });
}

v1::Rows MissingRows(std::initializer_list<int64_t> ids) {
  v1::Rows rows;
  rows.set_table("t");
  for (const int64_t id : ids)
    *rows.add_rows() = RowDescriber(kSchema).Describe(KeyOf(id), {.copies = 1}, {});
  return rows;
}

v1::Summary SummaryOfMissing(uint64_t rows) {
  v1::Summary summary;
  summary.set_table("t");
  summary.set_verdict(v1::VERDICT_DIFFERENT);
  summary.set_missing(rows);
  summary.set_rules_id("rules");
  return summary;
}

EarlierReport ReadBack(const std::string& lines) {
  const TemporaryFolder folder;
  std::ofstream(folder.path() / "report") << lines;
  return Must(EarlierReport::Load(folder.path() / "report", {}));
}

TEST(ReportJson, GivesARowsHistoryOnlyWhereItIsKnown) {
  v1::Rows rows = MissingRows({7});
  v1::Row& row = *rows.mutable_rows(0);
  row.clear_canonical_key();
  const std::string start = R"({"type":"row","table":"t","change":"missing","key":{"id":"7"})";
  EXPECT_EQ(JsonLinesOf(rows), start + "}\n");

  row.set_blocks_replication(true);
  *row.mutable_first_seen() = At(2'000'000);
  row.set_cause("written_at_target");
  *row.mutable_written_at() = At(1'000'001);
  EXPECT_EQ(JsonLinesOf(rows),
            start + R"(,"blocks_replication":true,"first_seen":"1970-01-01T00:00:02.000000Z",)"
                    R"("cause":"written_at_target","written_at":"1970-01-01T00:00:01.000001Z"})"
                    "\n");
}

TEST(ReportJson, SaysWhenATableWasLastTheSame) {
  v1::Summary summary = SummaryOfMissing(1);
  EXPECT_THAT(JsonLinesOf(summary), Not(HasSubstr("last_same")));
  *summary.mutable_last_same() = At(500);
  EXPECT_THAT(JsonLinesOf(summary), HasSubstr(R"("last_same":"1970-01-01T00:00:00.000500Z")"));
}

TEST(EarlierReport, KeepsCanonicalKeysOnlyUnderTheSameRules) {
  const EarlierReport report =
      ReadBack(JsonLinesOf(MissingRows({1, 2})) + JsonLinesOf(SummaryOfMissing(2)));
  EXPECT_TRUE(report.IsWhole("t"));
  EXPECT_EQ(report.ListingOf("t", kSchema, "rules").canonical_keys, (std::set{KeyOf(1), KeyOf(2)}));

  const EarlierReport::Listing printed = report.ListingOf("t", kSchema, "other rules");
  EXPECT_FALSE(printed.canonical_keys);
  EXPECT_TRUE(printed.Has(MissingRows({2}).rows(0)));
  EXPECT_FALSE(printed.Has(MissingRows({3}).rows(0)));
}

TEST(EarlierReport, DistrustsACanonicalKeyThatIsNotThePrintedOne) {
  for (const std::string& edited : {KeyOf(2), KeyOf(1) + '\x01', KeyOf(1) + KeyOf(1)}) {
    v1::Rows rows = MissingRows({1});
    rows.mutable_rows(0)->set_canonical_key(edited);
    const EarlierReport report = ReadBack(JsonLinesOf(rows) + JsonLinesOf(SummaryOfMissing(1)));
    EXPECT_FALSE(report.ListingOf("t", kSchema, "rules").canonical_keys);
  }
}

TEST(EarlierReport, IsNotWholeIfRowsOrTheSummaryAreLeftOut) {
  const std::string rows = JsonLinesOf(MissingRows({1}));
  EXPECT_FALSE(ReadBack(rows).IsWhole("t"));
  EXPECT_FALSE(ReadBack(rows + JsonLinesOf(SummaryOfMissing(2))).IsWhole("t"));
}

TEST(EarlierReport, FindsATableByItsLabelOrItsQualifiedName) {
  const EarlierReport report = ReadBack(JsonLinesOf(MissingRows({1})));
  EXPECT_EQ(report.NameFor("t", "public.t"), "t");
  EXPECT_EQ(report.NameFor("alias", "t"), "t");
  EXPECT_EQ(report.NameFor("u", "public.u"), "");
  EXPECT_THAT(report.OtherTables({"u"}), ElementsAre("t"));
  EXPECT_THAT(report.OtherTables({"t"}), IsEmpty());
}

}  // namespace
}  // namespace reckon
