#include <sqlite3.h>

#include <atomic>

#include "common/source/engine.h"
#include "common/table/plan.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

constexpr const char* kSchema = R"(
  CREATE TABLE t(id INTEGER PRIMARY KEY, v INT);
  WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
  INSERT INTO t SELECT i, -i FROM n;
  CREATE VIEW seen AS SELECT * FROM t;)";

// Whether a whole scan brings any batch that must not be kept waiting.
bool IsUrgent(const std::string& journal_mode, const std::string& name) {
  const TemporaryFolder folder;
  const std::string file = folder.path() / "t.db";
  sqlite3* writer = nullptr;
  sqlite3_open(file.c_str(), &writer);
  const std::string script = "PRAGMA journal_mode = " + journal_mode + ";" + kSchema;
  EXPECT_EQ(sqlite3_exec(writer, script.c_str(), nullptr, nullptr, nullptr), SQLITE_OK);
  sqlite3_close(writer);

  const auto database = Must(OpenDatabase("sqlite:" + file));
  const auto describe = [&](Role, const TableView& table) { return database->Describe(table, {}); };
  const Hasher hasher(Seed{}, HashAlgorithm::kXxh3);
  const TablePlan plan = Must(PlanTable({.schema = "main", .name = name}, {}, hasher, describe));
  std::atomic<bool> is_urgent = false;
  const auto consume = [&](const RowBatch& rows) {
    if (rows.is_urgent()) is_urgent = true;
    return absl::OkStatus();
  };
  Must(database->Scan(plan.values_only(), kWholeTable, consume, {}));
  return is_urgent;
}

TEST(SqliteScan, MayBeSlowedOnlyWhereItLetsGoInBetween) {
  EXPECT_FALSE(IsUrgent("delete", "t"));
  EXPECT_TRUE(IsUrgent("delete", "seen"));
  EXPECT_TRUE(IsUrgent("wal", "t"));
}

}  // namespace
}  // namespace reckon
