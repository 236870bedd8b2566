#include "common/source/mysql/key_range.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/base/units.h"
#include "common/source/key_bounds.h"
#include "common/source/mysql/reading.h"

namespace reckon::mysql {
namespace {

// A new session and its first parts cost about as much as reading 10,000 rows does.
constexpr uint64_t kRowsPerConnection = 30'000;
// Of one statement, at the least. Ranges cost the server at least a fifth more for each row.
constexpr uint64_t kRowsPerSecond = 500'000;
// A table with fewer rows is small whatever its statistics say, and cheap to count.
constexpr uint64_t kFewRows = 1000;

std::string Term(const Column& column) { return "t." + Identifier(column.name); }

// They sort by their numbers, but compare with text as text.
bool SortsByNumber(const Column& column) {
  return column.form == Form::kEnum || column.form == Form::kSet;
}

// Gives the column's value in a form whose literal is exact, and compares as the column sorts.
std::string BoundTerm(const Column& column) {
  if (SortsByNumber(column)) return "CAST(" + Term(column) + " AS UNSIGNED)";
  return column.lossy_charset.empty() ? Term(column) : "CAST(" + Term(column) + " AS BINARY)";
}

std::string KeyList(const Schema& table, std::string (*term_of)(const Column&), size_t first = 0) {
  std::vector<std::string> terms;
  for (const size_t column : std::span(table.key).subspan(first))
    terms.push_back(term_of(table.columns[column]));
  return fmt::format("{}", fmt::join(terms, ", "));
}

// The table must outlive it.
KeyOrder OrderOf(const Schema& table) {
  const auto sorts_by_number = [&](size_t column) { return SortsByNumber(table.columns[column]); };
  return {.compared =
              [&table](size_t place, std::string_view sign) {
                return fmt::format("{} {} ", Term(table.columns[table.key[place]]), sign);
              },
          // Only equality finds those in an index.
          .seeks_whole_bound = std::ranges::none_of(table.key, sorts_by_number),
          .is_one_integer =
              table.key.size() == 1 && table.columns[table.key[0]].type == Type{Kind::kNumber}};
}

// Only text can come to sort otherwise while the schema stays the same.
absl::StatusOr<std::string> ReadOrderStamp(Connection& connection, const RowRequest& request) {
  const Schema& table = request.layout.table();
  const auto is_text = [&](size_t column) { return table.columns[column].type.is_text(); };
  if (std::ranges::none_of(table.key, is_text)) return std::string();
  const absl::StatusOr<std::string> definition =
      ReadDefinition(connection, Identifier(request.table.name.name));
  // A user may be able to read a table and not its definition.
  if (ReasonOf(definition.status()) == Reason::kAccessDenied) return std::string();
  return definition;
}

// Of as many of the key's first columns as have exact literals, which a float has not.
absl::StatusOr<std::vector<std::string>> FetchLiterals(Statement& probe, const Schema& table) {
  std::vector<std::string> literals;
  RETURN_IF_ERROR(probe.Fetch([&](const RowBatch& found) {
    if (found.size() == 0) return absl::OkStatus();
    for (const Value value : SplitValues(found[0])) {
      if (probe.HasFloats(literals.size() + 1)) break;
      const std::optional<std::string> literal = LiteralOf(value);
      if (!literal) return Fail(Reason::kDatabaseError, "a key cannot be written in SQL");
      const Column& column = table.columns[table.key[literals.size()]];
      const bool is_own_bytes = !column.lossy_charset.empty() && !SortsByNumber(column);
      literals.push_back(is_own_bytes ? "_" + column.lossy_charset + " " + *literal : *literal);
    }
    return absl::OkStatus();
  }));
  return literals;
}

// How the server would read the table.
struct QueryPlan {
  // It goes through a whole index, and sorts nothing.
  bool walks_index = false;
  uint64_t rows = 0;
};

absl::StatusOr<QueryPlan> Explain(Connection& connection, const std::string& query) {
  Connection::TextRow names;
  const auto steps = connection.Query("EXPLAIN FORMAT=TRADITIONAL " + query, &names);
  if (!steps.ok() && ReasonOf(steps.status()) == Reason::kDatabaseUnavailable)
    return steps.status();
  if (!steps.ok() || steps->empty()) return QueryPlan();
  std::map<std::string, std::string> step;
  for (size_t i = 0; i < names.size(); ++i) step[names[i]] = steps->front()[i];
  return QueryPlan{step["table"] == "t" && step["type"] == "index" &&
                       step["Extra"].find("filesort") == std::string::npos,
                   ParseCount(step["rows"]).value_or(0)};
}

}  // namespace

bool MayBeWorthDividing(const RowRequest& request, uint64_t estimated_rows) {
  return !request.layout.table().key.empty() && (estimated_rows == 0 || estimated_rows >= kFewRows);
}

absl::StatusOr<TableSurvey> SurveyTable(Connection& connection, const RowRequest& request) {
  const std::string name = Identifier(request.table.name.name);
  const std::string key = KeyList(request.layout.table(), Term);
  TableSurvey survey;
  ASSIGN_OR_RETURN(const auto beyond_few,
                   connection.Query(fmt::format("SELECT 1 FROM {} LIMIT {}, 1", name, kFewRows)));
  if (beyond_few.empty()) return survey;

  // It walks an index for whole rows only if they are stored in that order, and only if no other
  // index serves the filter.
  ASSIGN_OR_RETURN(const QueryPlan whole,
                   Explain(connection, fmt::format("SELECT * FROM {} ORDER BY {}",
                                                   RowsSql(request.table), key)));
  const bool lacks_statistics = whole.walks_index && whole.rows < kFewRows;
  survey.max_connections =
      lacks_statistics ? SIZE_MAX : std::max<uint64_t>(whole.rows / kRowsPerConnection, 1);
  if (whole.walks_index) {
    // Otherwise each range that spans two values of an ENUM would read the whole table.
    if (survey.max_connections == 1 || !OrderOf(request.layout.table()).seeks_whole_bound)
      return survey;
    survey.way = TableSurvey::Way::kKeyRanges;
    survey.time_of_gentler_read = absl::Seconds(whole.rows / kRowsPerSecond);
    return survey;
  }
  ASSIGN_OR_RETURN(
      const QueryPlan first_key,
      Explain(connection, fmt::format("SELECT {0} FROM {1} t ORDER BY {0} LIMIT 1", key, name)));
  survey.can_resort_to_key_ranges = first_key.walks_index;
  return survey;
}

absl::StatusOr<KeyCursor> FindCut(Connection& connection, const RowRequest& request,
                                  const TablePart& range, uint64_t rows) {
  const Schema& table = request.layout.table();
  ASSIGN_OR_RETURN(const std::string order_stamp, ReadOrderStamp(connection, request));
  RETURN_IF_ERROR(CheckOrderStamp(range, order_stamp));
  const auto probe = [&](const std::string& condition, size_t shared,
                         uint64_t skipped) -> absl::StatusOr<KeyCursor> {
    ASSIGN_OR_RETURN(
        Statement statement,
        Statement::Prepare(
            connection, fmt::format("SELECT {} FROM {} t WHERE true{} ORDER BY {} LIMIT {}, 1",
                                    KeyList(table, BoundTerm), Identifier(request.table.name.name),
                                    condition, KeyList(table, Term, shared), skipped)));
    ASSIGN_OR_RETURN(std::vector<std::string> literals, FetchLiterals(statement, table));
    return literals.empty() ? KeyCursor() : KeyCursor(KeyBound{std::move(literals), order_stamp});
  };
  return FindCutByProbing(OrderOf(table), range, rows, probe);
}

std::string ConditionOf(const Schema& table, const TablePart& part) {
  return IsBounded(part) ? RangeCondition(OrderOf(table), part) : "";
}

absl::Status CheckSameOrder(Connection& connection, const RowRequest& request,
                            const TablePart& part) {
  if (!IsBounded(part)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string order_stamp, ReadOrderStamp(connection, request));
  return CheckOrderStamp(part, order_stamp);
}

}  // namespace reckon::mysql
