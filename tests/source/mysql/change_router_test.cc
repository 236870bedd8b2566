#include "common/source/mysql/stream/change_router.h"

#include "common/row/format.h"
#include "common/source/mysql/stream/log_decoder.h"
#include "tests/support/binlog_events.h"
#include "tests/support/binlog_tables.h"
#include "tests/support/testing.h"

namespace reckon::mysql {
namespace {

class BinlogRouter : public testing::Test, public ChangeSink {
 protected:
  void Follow(const LoggedTable& table, std::vector<WatchedParent> parents = {},
              bool counts_locks = false) {
    tables_.push_back(std::make_shared<WatchedTable>(
        WatchedTable{Must(KeysOf(table)), std::move(parents), counts_locks}));
    router_.SetTables(tables_);
  }

  // What the sink hears.
  std::vector<std::string> Route(const Events& events) {
    for (const Event& event : events) {
      const std::string framed = Framed(event, 0, /*with_checksum=*/false);
      Must(decoder_.Feed(framed));
      while (const std::optional<LogEntry> entry = Must(decoder_.Next())) {
        if (const auto* lock = std::get_if<WriteLock>(&*entry)) router_.Add(*lock, *this);
        if (const auto* rows = std::get_if<Rows>(&*entry)) router_.Add(*rows, *this);
        if (const auto* text = std::get_if<LoggedStatement>(&*entry)) router_.Add(*text, *this);
        if (const auto* end = std::get_if<End>(&*entry)) router_.Add(*end, *this);
      }
    }
    return std::exchange(heard_, {});
  }

  std::vector<std::string> RouteStatement(std::string_view text) {
    return Route({MysqlGtid(), QueryEvent(text)});
  }

 private:
  void Begin(Transaction /*transaction*/) override {}
  void Commit() override {}
  void Put(size_t table, std::string_view /*row*/) override { Hear(table, "put"); }
  void Remove(size_t table, std::string_view /*key*/) override { Hear(table, "remove"); }
  void Truncate(size_t table) override { Hear(table, "truncate"); }
  void Spoil(size_t table, absl::Status /*cause*/) override { Hear(table, "spoil"); }
  void Touch(size_t table, std::string_view key) override {
    Hear(table, "touch " + FormatValue(FirstValue(key)));
  }
  void CountWrites(size_t table, Writes writes) override {
    if (writes.locks > 0) Hear(table, "locks " + std::to_string(writes.locks));
    if (writes.rows > 0) Hear(table, "count " + std::to_string(writes.rows));
  }
  void Doubt(size_t table, std::string why) override { Hear(table, "doubt: " + why); }
  void Hear(size_t table, const std::string& what) {
    heard_.push_back(std::to_string(table) + " " + what);
  }

  LogDecoder decoder_;
  ChangeRouter router_;
  ChangeRouter::Tables tables_;
  std::vector<std::string> heard_;
};

TEST_F(BinlogRouter, TouchesBothKeysOfARowAndCountsItOnce) {
  LoggedTable namesake = TableT();
  namesake.name.database = "other";
  Follow(namesake);
  Follow(TableT());
  EXPECT_THAT(Route(MysqlPartialUpdate()), ElementsAre("1 touch 1", "1 touch 3", "1 count 1"));
  EXPECT_THAT(Route(RowOfManyTypes()), IsEmpty());
}

TEST_F(BinlogRouter, CountsAStatementsLockApartFromItsRows) {
  Follow(TableT(), {}, /*counts_locks=*/true);
  EXPECT_THAT(Route(MysqlPartialUpdate()),
              ElementsAre("0 locks 1", "0 touch 1", "0 touch 3", "0 count 1"));
}

TEST_F(BinlogRouter, DoubtsRowsThatItCannotRead) {
  LoggedTable altered = TableT();
  altered.columns.pop_back();
  Follow(altered);
  EXPECT_THAT(Route(MysqlPartialUpdate()), ElementsAre(HasSubstr("0 doubt: the table has other")));
}

TEST_F(BinlogRouter, HoldsAnXaTransactionUntilItIsDecided) {
  Follow(TableT());
  EXPECT_THAT(Route(MariadbXaPrepare()), IsEmpty());
  EXPECT_THAT(Route(MariadbXaDecision("COMMIT")), ElementsAre("0 touch 2", "0 count 1"));
  EXPECT_THAT(Route(MariadbXaPrepare()), IsEmpty());
  EXPECT_THAT(Route(MariadbXaDecision("ROLLBACK")), ElementsAre("0 count 1"));
}

TEST_F(BinlogRouter, DoubtsAnXaCommitWhoseRowsItDidNotSee) {
  Follow(TableT());
  EXPECT_THAT(Route(MariadbXaDecision("COMMIT")), ElementsAre(HasSubstr("0 doubt: an XA")));
  Route(MariadbXaPrepare());
  Follow(TableK());
  EXPECT_THAT(Route(MariadbXaDecision("COMMIT")),
              ElementsAre("0 touch 2", "0 count 1", HasSubstr("1 doubt: an XA")));
}

TEST_F(BinlogRouter, ExplainsOnlyThoseWritesOfAParentThatCannotCascade) {
  Follow(TableK(), {{TableT(), /*on_delete=*/false, /*on_update=*/{0}}});
  Follow(TableK(), {{TableT(), /*on_delete=*/true}});
  Events update = MysqlPartialUpdate();
  EXPECT_THAT(Route(update), ElementsAre(HasSubstr("0 doubt: a write to `db2`.`t` may have")));
  update[3] = HexEvent(EventType::kUpdate, "6c000000000001000200020102000500000001");
  EXPECT_THAT(Route(update), ElementsAre("0 count 1"));
  update[3] = HexEvent(EventType::kDelete, "6c00000000000100020002010005000000");
  EXPECT_THAT(Route(update), ElementsAre(HasSubstr("1 doubt")));
}

TEST_F(BinlogRouter, DoubtsTheTablesThatAStatementNames) {
  Follow(TableT());
  Follow(TableK(), {{TableT(), /*on_delete=*/true}});
  EXPECT_THAT(RouteStatement("delete from t"),
              ElementsAre(HasSubstr("0 doubt"), HasSubstr("1 doubt")));
  EXPECT_THAT(RouteStatement("truncate k"), ElementsAre(HasSubstr("1 doubt")));
  EXPECT_THAT(RouteStatement("create table copy like t"), IsEmpty());
  EXPECT_THAT(RouteStatement("delete from u"), IsEmpty());
  EXPECT_EQ(Route({{EventType::kIncident}}).size(), 2);
}

}  // namespace
}  // namespace reckon::mysql
