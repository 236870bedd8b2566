#include "common/source/mysql/applier_error.h"

#include "common/source/links/mysql.h"
#include "tests/support/testing.h"

namespace reckon::mysql {
namespace {

constexpr uint64_t kThirdFile = uint64_t{3} << kFileOffsetBits;

constexpr std::string_view kOfMariadb =
    "Could not execute Write_rows_v1 event on table shop.users; Duplicate entry 'a.000009, "
    "end_log_pos 7' "
    "for key 'email', Error_code: 1062; handler error HA_ERR_FOUND_DUPP_KEY; the event's master "
    "log "
    "log.000003, end_log_pos 900";
constexpr std::string_view kOfWorker =
    "Worker 2 failed executing transaction 'ANONYMOUS' at source log log.000003, end_log_pos 900; "
    "Could "
    "not execute Update_rows event on table shop.users; Can't find record in 'users', Error_code: "
    "1032";

TEST(ApplierError, NamesTheEventAndItsTable) {
  for (const std::string_view text : {kOfMariadb, kOfWorker}) {
    EXPECT_EQ(FailedEventIn(text, kThirdFile + 4), kThirdFile + 900);
    EXPECT_EQ(FailedTableIn(text), "shop.users");
    EXPECT_EQ(FailedEventIn(text, kThirdFile + 900), 0);
  }
  EXPECT_EQ(FailedEventIn("Worker 1 failed at source log , end_log_pos 50; x", kThirdFile),
            kThirdFile + 50);
  EXPECT_EQ(FailedEventIn("Unknown table", kThirdFile), 0);
  EXPECT_EQ(FailedTableIn("Error 'x' on query. Query: 'select \" event on table a.b; \"'"), "");
}

TEST(ApplierError, NamesTheGtidOfAWorkersTransaction) {
  EXPECT_EQ(FailedGtidIn("Worker 1 failed executing transaction 'ab-cd:7' at source log"),
            "ab-cd:7");
  EXPECT_EQ(FailedGtidIn(kOfWorker), "");
  EXPECT_EQ(FailedGtidIn("Error on query: ' failed executing transaction 'ab-cd:7'"), "");
}

TEST(ApplierError, QuotesARowOnlyIfItMay) {
  EXPECT_THAT(QuoteError(1062, kOfMariadb, true), testing::HasSubstr("entry 'a.000009"));
  EXPECT_EQ(
      QuoteError(1062, kOfMariadb, false),
      "error 1062: Could not execute Write_rows_v1 event on table shop.users; Duplicate entry…");
  EXPECT_EQ(
      QuoteError(1032, kOfWorker, false),
      "error 1032: Could not execute Update_rows event on table shop.users; Can't find record in…");
  EXPECT_EQ(QuoteError(1526, "Could not execute x; Table has no partition for value 5", false),
            "error 1526");
}

}  // namespace
}  // namespace reckon::mysql
