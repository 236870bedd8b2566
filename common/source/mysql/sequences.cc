#include "common/source/mysql/sequences.h"

#include "common/base/units.h"

namespace reckon::mysql {
namespace {

struct Sequence {
  // Quoted for SQL.
  std::string name;
  std::string column;
  // What follows FROM. It gives the sequence's own row, and the column's furthest value as `used`.
  std::string with_use;
};

absl::StatusOr<std::vector<Sequence>> ListSequences(Connection& connection,
                                                    const TableName& table) {
  constexpr const char* kQuery = R"(
    SELECT SUBSTR(column_default, 9, CHAR_LENGTH(column_default) - 9), column_name
    FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = {}
    AND column_key IN ('PRI', 'UNI') AND column_default RLIKE '^nextval[(](`[^`]+`[.]?)+[)]$')";
  std::vector<Sequence> sequences;
  if (!connection.is_mariadb()) return sequences;
  ASSIGN_OR_RETURN(const auto rows, connection.Query(fmt::format(kQuery, Literal(table.name))));
  for (const Connection::TextRow& row : rows) {
    sequences.push_back(
        {row[0], row[1],
         fmt::format("(SELECT s.*, IF(increment < 0, low, high) AS used FROM {0} s, "
                     "(SELECT MIN({1}) AS low, MAX({1}) AS high FROM {2}.{3}) t) u",
                     row[0], Identifier(row[1]), Identifier(table.schema),
                     Identifier(table.name))});
  }
  return sequences;
}

}  // namespace

absl::StatusOr<std::vector<LaggingSequence>> ListLagging(Connection& connection,
                                                         const TableName& table) {
  std::vector<LaggingSequence> lagging;
  ASSIGN_OR_RETURN(const std::vector<Sequence> sequences, ListSequences(connection, table));
  for (const Sequence& sequence : sequences) {
    ASSIGN_OR_RETURN(
        const auto found,
        connection.Query("SELECT next_not_cached_value, used FROM " + sequence.with_use +
                         " WHERE IF(increment < 0, next_not_cached_value >= used, "
                         "next_not_cached_value <= used)"));
    if (!found.empty())
      lagging.push_back({sequence.name, sequence.column, found[0][0], found[0][1]});
  }
  return lagging;
}

absl::StatusOr<std::vector<FillingSequence>> ListFilling(Connection& connection,
                                                         const TableName& table,
                                                         const Schema& schema) {
  // SETVAL takes only a literal, and counts on from there. So the last value on the stride is
  // worked out first, and then written into a statement.
  std::vector<FillingSequence> filling;
  ASSIGN_OR_RETURN(const std::vector<Sequence> sequences, ListSequences(connection, table));
  for (const Sequence& sequence : sequences) {
    ASSIGN_OR_RETURN(
        const auto rows,
        connection.Query("SELECT IF(increment = 0, 1, increment), next_not_cached_value, "
                         "IF(increment < 0, minimum_value, maximum_value) FROM " +
                         sequence.name));
    const std::optional<size_t> column = schema.Find(sequence.column);
    if (rows.empty() || !column) continue;
    const std::string& step = rows[0][0];
    const std::string& anchor = rows[0][1];
    filling.push_back(
        {sequence.name,
         *column,
         ParseWhole<int64_t>(step).value_or(1),
         ParseWhole<int64_t>(rows[0][2]).value_or(INT64_MAX),
         {fmt::format("EXECUTE IMMEDIATE CONCAT({}, FLOOR((",
                      Literal("SELECT 1 FROM DUAL WHERE SETVAL(" + sequence.name + ", ")),
          fmt::format(" - ({0}.0)) / ({1})) * ({1}) + ({0}), ') IS NOT NULL')", anchor, step)}});
  }
  return filling;
}

}  // namespace reckon::mysql
