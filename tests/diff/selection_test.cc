#include "client/diff/selection.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "tests/support/testing.h"

namespace reckon {
namespace {

using Names = std::vector<std::string>;
using testing::Contains;

constexpr const char* kServer = "postgresql:///shop";
constexpr const char* kFile = "export.csv";

// From names such as "orders", "old.orders" in another schema, "totals@" for a view and "cache~"
// for an unlogged table on a standby.
std::vector<TableName> Tables(const std::string& names) {
  std::vector<TableName> tables;
  for (std::string name : Names(absl::StrSplit(names, ' ', absl::SkipEmpty()))) {
    TableName& table = tables.emplace_back(TableName{.schema = "public"});
    table.is_user_table = std::erase(name, '@') == 0;
    table.is_unlogged = table.is_on_standby = std::erase(name, '~') > 0;
    const size_t dot = name.find('.');
    table.on_default_path = dot == std::string::npos;
    if (!table.on_default_path) table.schema = name.substr(0, dot);
    table.name = name.substr(dot + 1);
  }
  return tables;
}

absl::StatusOr<Selection> Select(const std::string& source, const std::string& target,
                                 DiffOptions options = {}, const std::string& job_file = "") {
  for (std::string& url : options.urls) url = url.empty() ? kServer : url;
  ASSIGN_OR_RETURN(const auto entries, ParseJobFile(job_file, options.settings));
  return SelectTasks({Tables(source), Tables(target)}, options, entries);
}

// Each task as "label: source target", with "-" for a side that lacks the table.
Names Pairs(const absl::StatusOr<Selection>& selection) {
  const auto show = [](const absl::StatusOr<TableName>& table) -> std::string {
    if (!table.ok()) return "-";
    if (table->name.empty()) return "query";
    return table->on_default_path ? table->name : table->qualified();
  };
  Names pairs;
  for (const TableTask& task : Must(selection).tasks)
    pairs.push_back(fmt::format("{}: {} {}", task.label, show(task.tables[kSource]),
                                show(task.tables[kTarget])));
  return pairs;
}

TEST(Selection, TakesEveryUserTableOfEitherSide) {
  const auto selection = Select("a B c totals@", "a b d totals@");
  EXPECT_THAT(Pairs(selection), ElementsAre("a: a a", "B: B b", "c: c -", "d: - d"));
  EXPECT_THAT(selection->left_out, Contains("views and foreign tables totals"));
  EXPECT_TRUE(selection->is_by_pattern);
  EXPECT_FALSE(selection->is_narrowed);
}

TEST(Selection, PairsNamesAcrossStylesWhereNothingElseFits) {
  EXPECT_THAT(Pairs(Select("OrderItems _log q1_1", "order_items log q11")),
              ElementsAre("_log: _log -", "log: - log", "OrderItems: OrderItems order_items",
                          "q11: - q11", "q1_1: q1_1 -"));
  EXPECT_THAT(Pairs(Select("AB", "ab a_b")), ElementsAre("a_b: - a_b", "AB: AB ab"));
  EXPECT_THAT(Pairs(Select("AB", "a-b a_b")), ElementsAre("a-b: - a-b", "a_b: - a_b", "AB: AB -"));
}

TEST(Selection, EitherNameOfAPairPicksItOut) {
  for (const std::string name : {"OrderItems", "order_items"}) {
    const auto named = Select("OrderItems t", "order_items t", {.tables = {name}});
    EXPECT_THAT(Pairs(named), ElementsAre(name + ": OrderItems order_items"));
    EXPECT_EQ(named->tasks.at(0).restyled, (NamePair{"OrderItems", "order_items"}));
    EXPECT_THAT(Pairs(Select("OrderItems t", "order_items t", {.excluded_tables = {name}})),
                ElementsAre("t: t t"));
  }
  const std::string by_hand = "[datasets.AB]\ntarget_table = 'other'";
  EXPECT_THAT(Pairs(Select("AB", "a_b other", {}, by_hand)),
              ElementsAre("a_b: - a_b", "AB: AB other"));
}

TEST(Selection, ANameOutranksAnExclusionAndIsNotTakenTwice) {
  const std::string all = "log_1 log_2 log_old other totals@";
  const auto selection = Select(
      all, all, {.tables = {"log_*", "log_2", "totals"}, .excluded_tables = {"*_2", "*_old"}});
  EXPECT_THAT(Pairs(selection),
              ElementsAre("log_2: log_2 log_2", "totals: totals totals", "log_1: log_1 log_1"));
  EXPECT_THAT(selection->left_out, Contains("tables log_old, other"));
  EXPECT_TRUE(selection->is_narrowed);
}

TEST(Selection, NothingToCompareIsNeverASuccess) {
  EXPECT_THAT(Pairs(Select("a", "a", {.tables = {"typo*"}})), ElementsAre("typo*: - -"));
  EXPECT_THAT(Outcome(Select("", "")), HasSubstr("neither database has a table"));
  EXPECT_THAT(Outcome(Select("a", "a", {.excluded_tables = {"*"}})), HasSubstr("not excluded"));
}

TEST(Selection, PairsASchemaWithOneOfAnotherName) {
  const auto selection = Select("old.t u", "new.t u", {.schemas = {"old=new"}});
  EXPECT_THAT(Pairs(selection), ElementsAre("t: old.t new.t"));
  EXPECT_THAT(selection->left_out, Contains("schemas public"));
  EXPECT_THAT(Outcome(Select("old.t", "t", {.schemas = {"old"}})),
              HasSubstr("the target has no table in schema"));
  EXPECT_THAT(Outcome(Select("t", "t", {.urls = {"sqlite:a", "sqlite:b"}, .schemas = {"main"}})),
              HasSubstr("--schema"));
}

TEST(Selection, AFileOrAQueryPairsWithOneTable) {
  const auto selection = Select("orders", "export", {.urls = {kServer, kFile}});
  EXPECT_THAT(Pairs(selection), ElementsAre("orders: orders export"));
  EXPECT_TRUE(selection->tasks[0].settings.readings[kSource].against_file);
  EXPECT_FALSE(selection->tasks[0].settings.readings[kTarget].against_file);
  EXPECT_THAT(Outcome(Select("a b", "export", {.urls = {kServer, kFile}})),
              HasSubstr("name one with --table"));

  DiffOptions options{.tables = {"b"}};
  options.settings.readings[kSource].query = "select 1";
  EXPECT_THAT(Pairs(Select("", "a b", options)), ElementsAre("b: query b"));
}

TEST(Selection, LeavesOutTheUnloggedTablesOfAStandbyUnlessNamed) {
  const auto selection = Select("a cache~", "a cache~");
  EXPECT_THAT(Pairs(selection), ElementsAre("a: a a"));
  EXPECT_THAT(selection->left_out, Contains("unlogged tables cache"));
  EXPECT_THAT(Pairs(Select("a cache~", "a cache~", {.tables = {"cache"}})),
              ElementsAre("cache: cache cache"));
}

TEST(Selection, AJobFileRenamesAddsAndExcludesTables) {
  const auto selection = Select("customer log_1 log_old plain totals@",
                                "customers log_1 log_old plain totals@", {}, R"(
    datasets.customer = { target_table = "customers", min_rows = 5 }
    datasets.logs = { tables = "log_*", exclude_tables = "*_old" }
    datasets.totals = {})");
  EXPECT_THAT(Pairs(selection), ElementsAre("customer: customer customers", "log_1: log_1 log_1",
                                            "plain: plain plain", "totals: totals totals"));
  EXPECT_EQ(selection->tasks[0].settings.min_rows, 5);
  EXPECT_EQ(selection->tasks[2].settings.min_rows, 0);
}

TEST(Selection, RefusesEntriesThatOverlapOrFitNothing) {
  EXPECT_THAT(Outcome(Select("ab", "ab", {}, "datasets.x.tables = 'a*'\ndatasets.y.tables = '*b'")),
              HasSubstr("both [datasets.x] and [datasets.y] cover"));
  EXPECT_THAT(Outcome(Select("a", "a", {}, "datasets.typo = {}")),
              HasSubstr("no table for [datasets.typo]"));
}

}  // namespace
}  // namespace reckon
