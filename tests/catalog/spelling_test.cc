// Which spellings each engine sets aside, and which near misses it must not.
#include "common/source/mysql/definitions/spelling.h"

#include <gmock/gmock.h>

#include "common/source/create_table.h"
#include "common/source/mysql/definitions/filters.h"
#include "common/source/postgres/definitions/spelling.h"
#include "tests/support/property.h"

namespace reckon {
namespace {

using Pairs = std::vector<std::pair<const char*, const char*>>;

TEST(PostgresSpelling, SetsAsideVersionsAndDumps) {
  for (const auto& [one, other] :
       Pairs{{"SELECT t.a, t.b AS c FROM t WHERE (t.a > 1);",
              "SELECT a, b AS c FROM t WHERE (a > 1);"},
             {"SELECT s.a FROM s.t s;", "SELECT a FROM s.t s;"},
             {"SELECT EXTRACT(year FROM t.a) AS y FROM t;",
              "SELECT EXTRACT(year FROM a) AS y FROM t;"},
             {"XMLSERIALIZE(CONTENT a AS text)", "XMLSERIALIZE(CONTENT a AS text NO INDENT)"},
             {"(json > 1)", R"(("json" > 1))"},
             {"(((a >= 1) AND (a <= 2)) AND b)", "((a >= 1) AND (a <= 2) AND b)"},
             {"ANY ((ARRAY['a'::character varying, b])::text[])",
              "ANY (ARRAY[('a'::character varying)::text, (b)::text])"},
             {"SELECT 1 AS a UNION SELECT 'x'::text",
              "SELECT 1 AS a UNION SELECT 'x'::text AS text"}})
    EXPECT_EQ(postgres::CanonicalSql(one), postgres::CanonicalSql(other)) << one;
}

TEST(PostgresSpelling, KeepsWhatMeansSomething) {
  for (const auto& [one, other] :
       Pairs{{"SELECT t.a FROM t, u", "SELECT u.a FROM t, u"},
             {"SELECT t.a FROM (t JOIN u ON (true))", "SELECT u.a FROM (t JOIN u ON (true))"},
             {"SELECT s.f(s.a) FROM t s", "SELECT f(a) FROM t s"},
             {"SELECT s.a FROM s.t s", "SELECT a FROM t s"},
             {"SELECT (SELECT 1 FROM u, s.v) FROM t s", "SELECT (SELECT 1 FROM u, v) FROM t s"},
             {"SELECT (s.a)::s.e FROM t s", "SELECT (a)::e FROM t s"},
             {"((a OR b) AND c)", "(a OR b AND c)"},
             {"XMLSERIALIZE(CONTENT a AS text)", "XMLSERIALIZE(CONTENT a AS text INDENT)"},
             {R"("user")", "USER"},
             {R"("true")", "true"},
             {R"("A")", "a"},
             {"'a  b'", "'a b'"},
             {R"('a\' || 'b  c')", R"('a\' || 'b c')"}})
    EXPECT_NE(postgres::CanonicalSql(one), postgres::CanonicalSql(other)) << one;
}

std::string Mysql(const char* text) { return mysql::CanonicalSql(mysql::TokensOf(text)); }
std::string Column(const char* text) {
  return mysql::CanonicalSql(mysql::PlainColumn(mysql::TokensOf(text)));
}

TEST(MysqlSpelling, SetsAsideWhatTheTwoServersPrintDifferently) {
  for (const auto& [one, other] : Pairs{
           {"CHECK (((`a` > 0) and (`b` <> _utf8mb4'x\\'')))", "CHECK (`a` > 0 and `b` <> 'x''')"},
           {"select ((`a` * 2) + 1) AS `b`", "select `a` * 2 + 1 AS `b`"},
           {"where (`a` and (`b` between 1 and 2))", "where `a` and `b` between 1 and 2"},
           {"where (`a` and exists(select 1) is false)", "where `a` and !exists(select 1 limit 1)"},
           {"CHECK ((not((`a` like 'b%'))))", "CHECK (`a` not like 'b%')"},
           {"where (0 <> `t`.`a`)", "where `t`.`a` <> 0"},
           {"REFERENCES `p` (`id`) ON DELETE RESTRICT", "REFERENCES `p` (`id`)"}})
    EXPECT_EQ(Mysql(one), Mysql(other)) << one;
  EXPECT_EQ(Column("int(11) DEFAULT -5 COMMENT 'x'"), Column("int DEFAULT '-5'"));
  EXPECT_EQ(Column("tinyint(1) unsigned"), Column("tinyint unsigned"));
  EXPECT_EQ(Column("text DEFAULT NULL"), Column("text"));
  EXPECT_EQ(Column("datetime DEFAULT current_timestamp()"),
            Column("datetime DEFAULT CURRENT_TIMESTAMP"));
}

TEST(MysqlSpelling, KeepsWhatMeansSomething) {
  for (const auto& [one, other] :
       Pairs{{"(`a` + 1) * 2", "`a` + 1 * 2"},
             {"`a` - (`b` - 1)", "`a` - `b` - 1"},
             {"`a` and (`b` or `c`)", "`a` and `b` or `c`"},
             {"(not `a`) = `b`", "not `a` = `b`"},
             {"!(`a` = `b`)", "!`a` = `b`"},
             {"(`a` << 1) + 2", "`a` << 1 + 2"},
             {"`a` << (1 = 2)", "`a` << 1 = 2"},
             {"f((`a`, `b`))", "f(`a`, `b`)"},
             {"`a` between 1 and (`b` = 2)", "`a` between 1 and `b` = 2"},
             {"'a'", "'A'"},
             {"exists(select 1 limit 2, 1)", "exists(select 1)"},
             {"`a` + !exists(select 1)", "`a` + exists(select 1) is false"},
             {"(not((`a` like 'b' or `c`)))", "`a` not like 'b' or `c`"},
             {"CHECK (`a`) /*!80016 NOT ENFORCED */", "CHECK (`a`)"}})
    EXPECT_NE(Mysql(one), Mysql(other)) << one;
  EXPECT_NE(Column("int(5) unsigned zerofill"), Column("int(6) unsigned zerofill"));
  EXPECT_NE(Column("varchar(9) DEFAULT '1.0'"), Column("varchar(9) DEFAULT '1'"));
  EXPECT_NE(Column("varchar(9) DEFAULT 'NULL'"), Column("varchar(9) DEFAULT NULL"));
  EXPECT_NE(Column("int NOT NULL"), Column("int NULL"));
}

TEST(MysqlFilters, ApplyInTheServersOrder) {
  const auto filter = [](mysql::Facts channel) {
    return mysql::ReplicaFilterOf(channel, {"shop", "log_a"});
  };
  EXPECT_EQ(filter({}), "");
  EXPECT_EQ(filter({{"replicate_do_db", "a,b"}}), "replicate_do_db");
  EXPECT_EQ(filter({{"replicate_wild_do_table", "shop.x%"}}), "replicate_wild_do_table");
  EXPECT_EQ(filter({{"replicate_wild_ignore_table", R"(%.log\_%)"}}),
            "replicate_wild_ignore_table");
  EXPECT_EQ(filter({{"replicate_do_table", "shop.log_a"}, {"replicate_wild_ignore_table", "%.%"}}),
            "");
}

TEST(CreateTable, MovesAColumnsConstraintsToTheTable) {
  std::vector<std::string> elements;
  const char* const text =
      "CREATE TABLE t(a int CONSTRAINT k UNIQUE NOT NULL REFERENCES p ON DELETE SET DEFAULT "
      "DEFAULT (1), CHECK (a IN (1, 2)))";
  for (const auto& each : sql::ParseCreateTable(sql::Tokenize(text), false).elements)
    elements.push_back(each.name + ": " + sql::TextOf(each.body));
  EXPECT_THAT(elements, testing::ElementsAre("a: int NOT NULL DEFAULT (1)", "k: UNIQUE (a)",
                                             ": FOREIGN KEY (a) REFERENCES p ON DELETE SET DEFAULT",
                                             ": CHECK (a IN (1, 2))"));
}

RC_GTEST_PROP(AnySql, HasOneCanonicalFormHoweverItIsSpaced, ()) {
  const auto words = *rc::gen::container<std::vector<std::string>>(rc::gen::element<std::string>(
      "(", "(", ")", ")", "[", "]", ",", ".", ":", "t", "AND", "AS", "FROM", "SELECT", "ARRAY",
      "CONSTRAINT", "PRIMARY", "FOREIGN", "KEY", "REFERENCES", "DEFAULT", "NULL", "exists", "!",
      "not", "like", "'1'", "`a`"));
  std::string tight;
  std::string loose;
  for (const std::string& word : words) {
    tight += word + " ";
    loose += word + " /* ) */\n";
  }
  RC_ASSERT(postgres::CanonicalSql(tight) == postgres::CanonicalSql(loose));
  RC_ASSERT(Column(tight.c_str()) == Column(loose.c_str()));
  const auto count = [](const std::string& text) {
    return sql::ParseCreateTable(sql::Tokenize(text), false).elements.size();
  };
  RC_ASSERT(count(tight) == count(loose));
}

}  // namespace
}  // namespace reckon
