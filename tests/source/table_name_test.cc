#include "common/source/table_name.h"

#include "common/source/engine.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

using Names = std::vector<std::string>;

std::vector<TableName> Tables() {
  return {{"public", "orders"},
          {"public", "Items"},
          {"public", "ITEMS"},
          {"old", "orders", false},
          {"public", "totals", true, false}};
}

Names Selected(const Names& included, const Names& excluded) {
  Names labels;
  for (const TableName& table : SelectTables(Tables(), included, excluded)) {
    labels.push_back(table.label());
  }
  return labels;
}

TEST(TableName, IsFoundExactlyOrElseInAnotherCase) {
  EXPECT_EQ(Must(FindTable(Tables(), "ORDERS")).qualified(), "public.orders");
  EXPECT_EQ(Must(FindTable(Tables(), "old.orders")).schema, "old");
  EXPECT_EQ(Must(FindTable(Tables(), "ITEMS")).name, "ITEMS");
  EXPECT_THAT(Outcome(FindTable(Tables(), "items")), HasSubstr("may mean"));
  EXPECT_EQ(Outcome(FindTable(Tables(), "ordres")), "table_missing: there is no table \"ordres\"");
}

TEST(TableName, PatternsTakeUserTablesAndNamesTakeAny) {
  EXPECT_THAT(Selected({"public.*"}, {"I*"}), ElementsAre("orders"));
  EXPECT_THAT(Selected({"old.*", "totals"}, {}), ElementsAre("old.orders", "totals"));
}

Names Paired(const Names& source, const Names& target) {
  Names pairs;
  for (const TablePair& pair : PairTables(source, target))
    pairs.push_back(pair.label + ":" + pair.lacking);
  return pairs;
}

TEST(TableName, EachTableIsInExactlyOnePair) {
  EXPECT_THAT(Paired({"a", "B"}, {"b", "c"}), ElementsAre("a:target", "B:", "c:source"));
  EXPECT_THAT(Paired({"a"}, {"a", "A"}), ElementsAre("a:", "A:source"));
  EXPECT_THAT(Paired({"a", "A"}, {"a"}), ElementsAre("A:target", "a:"));
  EXPECT_THAT(Paired({"t", "app.t"}, {"t"}), ElementsAre("app.t:target", "t:"));
}

TEST(Url, IsRefusedWithoutItsPassword) {
  for (const char* url :
       {"postgresql://u:se@cret@host/db", "postgresql://u:se/cret@host/db",
        "postgresql://u:cret%zz@host/db", "postgre://u:cret@host/db", "sqlite:"}) {
    EXPECT_THAT(Outcome(OpenDatabase(url)), AllOf(HasSubstr("bad_input"), Not(HasSubstr("cret"))));
  }
  EXPECT_EQ(Outcome(OpenDatabase("postgresql://u:se%40cret@host/db?sslmode=require")), "ok");
}

}  // namespace
}  // namespace reckon
