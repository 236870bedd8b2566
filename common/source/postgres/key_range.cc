#include "common/source/postgres/key_range.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/source/key_bounds.h"
#include "common/source/postgres/position.h"
#include "common/source/postgres/reading.h"

namespace reckon::postgres {
namespace {

// The planner misjudges how many rows lie between two composite keys, or in a table
// without statistics, and would then read or sort the rest of the table for each range. The query's
// first column is the order's stamp, and its second whether the table has children by inheritance.
constexpr const char* kSetUpQuery = R"(
  SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off;
  SELECT ARRAY(SELECT (atttypid, attcollation) FROM pg_catalog.pg_attribute
               WHERE attrelid = c.oid AND attname = ANY ({}::pg_catalog.name[]) ORDER BY attname),
         relkind = 'r' AND relhassubclass
  FROM pg_catalog.pg_class c WHERE oid = {}::pg_catalog.regclass)";

std::vector<std::string> KeyColumns(const Schema& schema) {
  std::vector<std::string> columns;
  for (const std::string& column : schema.KeyNames())
    columns.push_back("t." + SqlIdentifier(column));
  return columns;
}

// The table must outlive it.
KeyOrder OrderOf(const Table& table) {
  const std::vector<size_t>& key = table.info.schema.key;
  const std::vector<std::string> columns = KeyColumns(table.info.schema);
  const ColumnAccess& first = table.columns[key[0]];
  const Format format = first.format.format;
  KeyOrder order{.compared =
                     [&table, &key, columns](size_t place, std::string_view sign) {
                       return table.columns[key[place]].Compared(columns[place], sign);
                     },
                 .is_one_integer = key.size() == 1 && !first.is_computed && !first.format.array &&
                                   (format == Format::kInt4 || format == Format::kInt8)};
  // The index serves a comparison of rows best, but that names one operator for all columns.
  std::vector<std::string> operands = columns;
  for (size_t place = 0; place < key.size(); ++place) {
    const ColumnAccess& access = table.columns[key[place]];
    if (access.operator_schema != "pg_catalog") order.seeks_whole_bound = false;
    if (access.is_polymorphic) operands[place] += "::" + access.base_type;
  }
  if (!order.seeks_whole_bound) return order;
  order.compare_row = [operands](size_t place, std::string_view sign,
                                 std::span<const std::string> bound) {
    return fmt::format("({}) OPERATOR(pg_catalog.{}) ({})",
                       fmt::join(std::span(operands).subspan(place), ", "), sign,
                       fmt::join(bound, ", "));
  };
  return order;
}

struct RangeFacts {
  std::string order_stamp;
  bool is_inherited_from = false;
};

absl::StatusOr<RangeFacts> SetUp(Connection& connection, const RowRequest& request,
                                 const TablePart& part) {
  const std::string names = ArrayOf(request.layout.table().KeyNames());
  ASSIGN_OR_RETURN(const Result facts,
                   connection.Query(fmt::format(kSetUpQuery, connection.Literal(names),
                                                connection.Literal(request.table.name.sql()))));
  RETURN_IF_ERROR(CheckOrderStamp(part, facts.At(0, 0)));
  return RangeFacts{facts.Text(0, 0), facts.Flag(0, 1)};
}

// A child may drop the NOT NULL that it inherited, and no range would have such a row.
absl::StatusOr<bool> HasNullKey(Connection& connection, const RowRequest& request) {
  std::vector<std::string> tests = KeyColumns(request.layout.table());
  for (std::string& test : tests) test += " IS NULL";
  ASSIGN_OR_RETURN(const Result found, connection.Query(fmt::format(
                                           "SELECT FROM {} t WHERE {} LIMIT 1",
                                           request.table.name.sql(), fmt::join(tests, " OR "))));
  return found.rows() > 0;
}

std::string ProbeSql(const RowRequest& request, const std::string& condition, uint64_t skipped) {
  const std::string columns =
      fmt::format("{}", fmt::join(KeyColumns(request.layout.table()), ", "));
  return fmt::format("SELECT {0} FROM {1} t WHERE true{2} ORDER BY {0} OFFSET {3} LIMIT 1", columns,
                     request.table.name.sql(), condition, skipped);
}

}  // namespace

absl::StatusOr<KeyCursor> FindCut(Connection& connection, const RowRequest& request,
                                  const TablePart& range, uint64_t rows) {
  ASSIGN_OR_RETURN(const Table table, LockAndDescribe(connection, request));
  ASSIGN_OR_RETURN(const RangeFacts facts, SetUp(connection, request, range));
  if (facts.is_inherited_from && !IsBounded(range)) {
    ASSIGN_OR_RETURN(const bool has_null, HasNullKey(connection, request));
    if (has_null) return KeyCursor();
  }
  const KeyOrder order = OrderOf(table);
  const auto probe = [&](const std::string& condition, size_t /*shared*/,
                         uint64_t skipped) -> absl::StatusOr<KeyCursor> {
    ASSIGN_OR_RETURN(const Result row, connection.Query(ProbeSql(request, condition, skipped)));
    if (row.rows() == 0) return KeyCursor();
    KeyBound bound{.order_stamp = facts.order_stamp};
    for (int place = 0; const size_t column : table.info.schema.key) {
      const std::string text = row.Text(0, place++);
      // An integer goes without a cast, since a guessed bound may be beyond the column's type.
      bound.literals.push_back(order.is_one_integer ? text
                                                    : connection.Literal(text) +
                                                          "::" + table.columns[column].base_type);
    }
    return KeyCursor(std::move(bound));
  };
  return FindCutByProbing(order, range, rows, probe);
}

absl::StatusOr<std::string> PrepareKeyRange(Connection& connection, const RowRequest& request,
                                            const Table& table, const TablePart& part) {
  if (!IsBounded(part)) return std::string();
  RETURN_IF_ERROR(SetUp(connection, request, part).status());
  return RangeCondition(OrderOf(table), part);
}

absl::StatusOr<bool> IndexServesKeyRanges(Connection& connection, const RowRequest& request) {
  // In the planner's units. An index gives its first row for less than one, and to find that of
  // half a million rows without one takes this much.
  constexpr double kMaxCostOfFirstRow = 10'000;
  if (request.layout.table().key.empty()) return false;
  ASSIGN_OR_RETURN(const std::optional<Result> plan,
                   TryQuery(connection, "EXPLAIN " + ProbeSql(request, "", 0)));
  if (!plan || plan->rows() == 0) return false;
  // Such as "Limit  (cost=0.42..0.45 rows=1 width=8)".
  std::string_view cost = plan->At(0, 0);
  cost.remove_prefix(std::min(cost.find("..") + 2, cost.size()));
  const std::optional<double> first_row = ParseWhole<double>(cost.substr(0, cost.find(' ')));
  return first_row && *first_row < kMaxCostOfFirstRow;
}

}  // namespace reckon::postgres
