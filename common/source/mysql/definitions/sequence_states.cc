#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/source/mysql/definitions/readers.h"
#include "common/source/mysql/definitions/spelling.h"
#include "common/source/mysql/status_rows.h"

namespace reckon::mysql {
namespace {

using State = v1::SequenceState;

// Each column that takes its default from a sequence, with the most that it can hold.
constexpr const char* kUsesQuery = R"(
  SELECT SUBSTR(column_default, 9, CHAR_LENGTH(column_default) - 9), table_name, column_name,
    FIELD(data_type, 'tinyint', 'smallint', 'mediumint', 'int'), column_type LIKE '%unsigned%'
  FROM information_schema.columns
  WHERE table_schema = DATABASE() AND column_default RLIKE '^nextval[(](`[^`]+`[.]?)+[)]$')";

// An increment of zero stands for the server's auto_increment_increment. The server hands out the
// values before next_not_cached_value from memory, unless it cannot have filled its cache yet.
constexpr const char* kStateQuery = R"(
  SELECT step, IF(step < 0, minimum_value, maximum_value), cycle_option, next_not_cached_value,
    IF(next_not_cached_value = start_value, 0, steps), steps
  FROM (SELECT s.*, IF(increment = 0, @@global.auto_increment_increment, increment) AS step,
               GREATEST(cache_size, 1) - 1 AS steps FROM {} s) t)";

int64_t SignedOf(const std::string& text) {
  return ParseWhole<int64_t>(text).value_or(text.starts_with('-') ? INT64_MIN : INT64_MAX);
}

struct Filled {
  const TableName* table = nullptr;
  std::string column;
  // Zero for a type that holds all that a sequence gives.
  uint32_t bytes = 0;
  bool is_unsigned = false;
};

int64_t EndOfRange(const Filled& filled, bool descends) {
  if (descends && filled.is_unsigned) return 0;
  if (filled.bytes == 0) return descends ? INT64_MIN : INT64_MAX;
  const int64_t beyond = int64_t{1} << (8 * filled.bytes - (filled.is_unsigned ? 0 : 1));
  return descends ? -beyond : beyond - 1;
}

absl::Status AddUse(Connection& connection, const Filled& filled, State& state) {
  const bool descends = state.increment() < 0;
  State::Use& use = *state.add_uses();
  use.set_table(ValidUtf8(filled.table->label()));
  use.set_column(ValidUtf8(filled.column));
  use.set_last(EndOfRange(filled, descends));
  ASSIGN_OR_RETURN(
      const auto unique,
      connection.Query(fmt::format("SHOW INDEX FROM {} WHERE non_unique = 0 AND column_name = {}",
                                   Identifier(filled.table->name), Literal(filled.column))));
  if (unique.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const auto key,
      connection.Query(fmt::format("SELECT TRUNCATE({}({}), 0) FROM {}", descends ? "MIN" : "MAX",
                                   Identifier(filled.column), Identifier(filled.table->name))));
  if (!key[0][0].empty()) use.set_furthest_key(SignedOf(key[0][0]));
  return absl::OkStatus();
}

absl::Status ReadState(Connection& connection, State& state) {
  ASSIGN_OR_RETURN(const auto rows,
                   UnlessDenied(connection.Query(fmt::format(kStateQuery, state.sql_name()))));
  if (!rows) {
    ASSIGN_OR_RETURN(*state.mutable_obstacle(),
                     DescribeLack(connection, "a sequence", "SELECT", state.sql_name()));
    return absl::OkStatus();
  }
  const Connection::TextRow& row = rows->at(0);
  state.set_increment(SignedOf(row[0]));
  state.set_last(SignedOf(row[1]));
  state.set_cycles(row[2] == "1");
  state.set_position(SignedOf(row[3]));
  state.set_hidden_steps(ParseCount(row[4]).value_or(0));
  state.set_cache_steps(ParseCount(row[5]).value_or(0));
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadSequenceStates(Connection& connection, const CatalogScope& scope,
                                v1::Catalog& catalog) {
  if (!connection.is_mariadb()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto database, connection.Query("SELECT DATABASE()"));
  const std::string qualifier = Identifier(database[0][0]) + ".";
  // By each sequence's name in SQL.
  std::map<std::string, std::vector<Filled>> sequences;
  if (scope.is_whole) {
    ASSIGN_OR_RETURN(const std::vector<std::string> names,
                     ListOfKind(connection, kind::kSequence, catalog));
    for (const std::string& name : names) sequences.try_emplace(qualifier + Identifier(name));
  }
  ASSIGN_OR_RETURN(const auto uses, connection.Query(kUsesQuery));
  for (const Connection::TextRow& row : uses) {
    const auto table = std::ranges::find(scope.tables, row[1], &TableName::name);
    const std::string name = TokensOf(row[0]).size() == 1 ? qualifier + row[0] : row[0];
    if (table != scope.tables.end())
      sequences[name].push_back({&*table, row[2], NumberOf(row[3]), row[4] == "1"});
  }
  for (const auto& [name, columns] : sequences) {
    State& state = *catalog.add_sequences();
    state.set_name(ValidUtf8(name.starts_with(qualifier) ? TokensOf(name).back().name() : name));
    state.set_sql_name(name);
    RETURN_IF_ERROR(ReadState(connection, state));
    for (const Filled& filled : columns) RETURN_IF_ERROR(AddUse(connection, filled, state));
    // It may have given those keys since it was first read.
    RETURN_IF_ERROR(ReadState(connection, state));
  }
  return absl::OkStatus();
}

}  // namespace reckon::mysql
