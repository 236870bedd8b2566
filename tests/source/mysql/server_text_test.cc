// What is read from the servers' text: statements, definitions and InnoDB's status.
#include "common/source/mysql/stream/cascades.h"
#include "common/source/mysql/stream/open_transactions.h"
#include "common/source/mysql/stream/statement_text.h"
#include "common/source/mysql/stream/table_catalog.h"
#include "tests/support/testing.h"

namespace reckon::mysql {
namespace {

TEST(MysqlStatement, IsAWriteUnlessItIsKnownToBeNone) {
  for (const char* text : {"insert into t values (1)", "BEGIN NOT ATOMIC delete from t; END",
                           "analyze update t set v = 1", "SET STATEMENT a = 1 FOR delete from t",
                           "/* grant */ select f()", "/*!50000 replace */ t values (1)", "\xFF"})
    EXPECT_EQ(VerbOf(text), Verb::kWrite) << text;
  for (const char* text : {"TRUNCATE user", "# why\n alter table t force", "drop table role"})
    EXPECT_EQ(VerbOf(text), Verb::kDefinition) << text;
  for (const char* text : {"analyze table t", "CREATE USER a", "-- nothing\n", "flush tables"})
    EXPECT_EQ(VerbOf(text), Verb::kHarmless) << text;
}

TEST(MysqlStatement, NamesATableOnlyInItsOwnDatabase) {
  const auto names = [](std::string_view database, std::string_view text) {
    return MayName({LoggedStatement::Kind::kWrite, database, text}, {"shop", "a`b"});
  };
  EXPECT_TRUE(names("shop", "delete from `A``B`"));
  EXPECT_TRUE(names("", "truncate shop /* . */ . \"a`b\""));
  EXPECT_TRUE(names("other", "drop database if exists shop"));
  EXPECT_FALSE(names("other", "delete from `a``b`"));
  EXPECT_FALSE(names("shop", "delete from other.`a``b`"));
  EXPECT_FALSE(names("shop", "insert into c values ('it''s \\' `a``b`') -- `a``b`"));
}

TEST(MysqlDefinition, GivesTheParentsThatCascade) {
  EXPECT_THAT(ParseCascadingParents("shop", R"(CREATE TABLE `t` (
      `references` int COMMENT 'REFERENCES `x` (`y`) ON DELETE CASCADE',
      CONSTRAINT `a` FOREIGN KEY (`a`) REFERENCES `plain` (`id`) ON DELETE NO ACTION ON UPDATE RESTRICT,
      CONSTRAINT `b` FOREIGN KEY (`b`, `c`) REFERENCES `far`.`p` (`X`, `y`) ON DELETE RESTRICT ON UPDATE SET NULL,
      CONSTRAINT `c` FOREIGN KEY (`d`) REFERENCES `t` (`id`) ON DELETE CASCADE,
      CONSTRAINT `d` FOREIGN KEY (`e`) REFERENCES `t` (`code`) ON UPDATE CASCADE
    ) ENGINE=InnoDB)"),
              ElementsAre(CascadingParent{{"far", "p"}, false, {"x", "y"}},
                          CascadingParent{{"shop", "t"}, true, {"code"}}));
}

TEST(InnodbStatus, ListsWritersAndNoReaders) {
  const std::string status =
      "*** (1) TRANSACTION:\nTRANSACTION 9, ACTIVE 1 sec\n"
      "---TRANSACTION (0x7fabf511c780), ACTIVE 0 sec\n---TRANSACTION 116, ACTIVE 0 sec\n"
      "---TRANSACTION 421934207365384, not started\n"
      "---TRANSACTION 115, ACTIVE (PREPARED) 0 sec recovered trx\n";
  EXPECT_THAT(ParseInnodbStatus(status)->open, ElementsAre("115", "116"));
  EXPECT_THAT(ParseInnodbStatus(status)->prepared, ElementsAre("115"));
  EXPECT_FALSE(ParseInnodbStatus(status + "... truncated...\n"));
}

TEST(InnodbName, HasAPatternForWhatItEscapes) {
  EXPECT_EQ(InnodbNamePattern("a_b-Ä%"), "a\\_b@002d@__%@0025");
}

}  // namespace
}  // namespace reckon::mysql
