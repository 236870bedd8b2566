#include "common/source/mysql/writable.h"

#include <map>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/source/mysql/grants.h"
#include "common/source/mysql/sequences.h"

namespace reckon::mysql {
namespace {

// In each of these, {0} is the table's name.
constexpr const char* kFactsQuery = R"(
  SELECT e.transactions, t.engine, EXISTS (SELECT 1 FROM information_schema.triggers
    WHERE event_object_schema = DATABASE() AND event_object_table = {0})
  FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine
  WHERE t.table_schema = DATABASE() AND t.table_name = {0})";

constexpr const char* kColumnsQuery = R"(
  SELECT is_nullable, LOWER(extra), data_type, column_type LIKE '%unsigned%', character_maximum_length,
         numeric_precision, numeric_scale, datetime_precision, column_type, @@max_allowed_packet
  FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = {0} ORDER BY ordinal_position)";
enum Field {
  kNullable,
  kExtra,
  kType,
  kUnsigned,
  kLength,
  kDigits,
  kScale,
  kPrecision,
  kDefinition,
  kPacketBytes
};

constexpr const char* kUniqueQuery = R"(
  SELECT index_name, column_name FROM information_schema.statistics
  WHERE table_schema = DATABASE() AND table_name = {0} AND non_unique = 0)";

constexpr const char* kForeignKeysQuery = R"(
  SELECT CONCAT(table_schema, '/', table_name, '/', constraint_name) AS id,
         CONCAT('`', REPLACE(table_schema, '`', '``'), '`.`', REPLACE(table_name, '`', '``'), '`'),
         CONCAT('`', REPLACE(referenced_table_schema, '`', '``'), '`.`', REPLACE(referenced_table_name, '`', '``'), '`'),
         table_schema = DATABASE() AND CAST(table_name AS BINARY) = {0} AS is_child,
         referenced_table_schema = DATABASE() AND CAST(referenced_table_name AS BINARY) = {0} AS is_parent,
         0, column_name, referenced_column_name, ordinal_position
  FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL
  HAVING is_child OR is_parent ORDER BY id, ordinal_position)";

// From a definition such as enum('a','it''s'). Nothing where the catalog may have altered one: it
// escapes some characters, and shows a question mark for others.
std::vector<std::string> MembersOf(const std::string& definition) {
  std::vector<std::string> members;
  if (definition.find_first_of("?\\") != std::string::npos) return members;
  for (size_t open = 0; (open = definition.find('\'', open)) != std::string::npos;) {
    const size_t close = definition.find('\'', open + 1);
    if (close == std::string::npos) return {};
    const std::string part = definition.substr(open + 1, close - open - 1);
    if (definition[open - 1] == '\'') {
      members.back() += '\'' + part;
    } else {
      members.push_back(part);
    }
    open = close + 1;
  }
  return members;
}

void SetLimits(const Connection::TextRow& facts, bool truncates_times, WritableColumn& column) {
  static const std::map<std::string, int> kIntegerBits = {
      {"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}, {"bigint", 64}};
  const auto number = [&](Field field) {
    return static_cast<int>(ParseCount(facts[field]).value_or(0));
  };
  const std::string& type = facts[kType];
  column.max_length = ParseCount(facts[kLength]).value_or(UINT64_MAX);
  if (kIntegerBits.contains(type))
    column.SetIntegerBits(kIntegerBits.at(type), facts[kUnsigned] == "0");
  if (type == "bit") column.SetIntegerBits(number(kDigits), /*is_signed=*/false);
  if (type == "decimal") column.SetDigits(number(kDigits), number(kScale));
  if (type == "float" || type == "double") {
    column.storage =
        type == "float" ? WritableColumn::Storage::kFloat : WritableColumn::Storage::kDouble;
    if (!facts[kScale].empty()) column.rounding.number_scale = number(kScale);
    column.most = std::numeric_limits<double>::max();
    column.least = -column.most;
  }
  if (type == "year") {
    // It would take 5 for 2005.
    column.rounding.number_scale = 0;
    column.least = 1901;
    column.most = 2155;
    column.takes_zero = true;
  }
  if (type == "enum" || type == "set") column.members = MembersOf(facts[kDefinition]);
  // A longer packet would end the connection.
  column.max_bytes = ParseCount(facts[kPacketBytes]).value_or(UINT64_MAX);
  if (type == "binary") column.min_length = column.max_length;
  column.rounding.trim_spaces = type == "char";
  column.takes_impossible_dates = type.starts_with("date") || type == "timestamp";
  if (!facts[kPrecision].empty()) {
    column.rounding.timestamp_precision = number(kPrecision);
    column.rounding.truncate = truncates_times;
  }
}

WritableColumn ColumnOf(const Column& named, const Connection::TextRow& facts, bool is_mariadb) {
  const std::string name = Identifier(named.name);
  const auto has = [&](const char* word) { return facts[kExtra].find(word) != std::string::npos; };
  SqlAround value;
  if (facts[kType] == "float") value = {"CAST(", " AS FLOAT)"};
  // MySQL would take a bare parameter there for a date, and so 01:02:03 for a day in 2001.
  if (facts[kType] == "time") value = {"CAST(CONCAT(", ") AS TIME(6))"};
  WritableColumn column{.equals = {name + " = " + value.before, value.after},
                        .holds = {name + " <=> " + value.before, value.after},
                        .nullable = facts[kNullable] == "YES",
                        .generated = has("virtual generated") || has("stored generated"),
                        .self_updating = has("on update")};
  // A collation calls different texts equal.
  const Kind kind = named.type.kind;
  if (kind == Kind::kText || kind == Kind::kJson || kind == Kind::kUuid)
    column.holds = {"CAST(CONVERT(" + name + " USING utf8mb4) AS BINARY) <=> CAST(", " AS BINARY)"};
  column.holds_bytes = {"CAST(" + name + " AS BINARY) <=> "};
  if (kind == Kind::kBytes) column.holds = column.holds_bytes;
  if (named.form == Form::kVector) column.equals = {};
  SetLimits(facts, is_mariadb, column);
  column.as_reference = value;
  // A foreign key compares enums by their numbers.
  if (named.form == Form::kEnum && !column.members.empty()) {
    column.as_reference = {"FIELD(CAST(", " AS BINARY)"};
    for (const std::string& member : column.members)
      column.as_reference.after += ", X'" + Hex(member) + "'";
    column.as_reference.after += ')';
  }
  return column;
}

}  // namespace

absl::StatusOr<WritableTable> DescribeWritable(Connection& connection, const TableName& name,
                                               const Schema& schema) {
  const auto ask = [&](const char* query) {
    return connection.Query(fmt::format(fmt::runtime(query), Literal(name.name)));
  };
  ASSIGN_OR_RETURN(const auto facts, ask(kFactsQuery));
  if (facts.empty()) return Fail(Reason::kBadInput, "the target is not a table");
  if (facts[0][0] != "YES")
    return Fail(Reason::kBadInput, "{} cannot roll a write back; move the table to InnoDB",
                facts[0][1]);
  ASSIGN_OR_RETURN(const auto columns, ask(kColumnsQuery));
  if (columns.size() != schema.columns.size())
    return Fail(Reason::kSchemaChanged, "the table's columns have changed");

  WritableTable table{.sql = Identifier(name.schema) + "." + Identifier(name.name)};
  ASSIGN_OR_RETURN(const bool sees_children, IsGranted(connection, "SELECT", ""));
  if (!sees_children) {
    return Fail(Reason::kAccessDenied,
                "this user cannot see the foreign keys of other tables; to fix that: GRANT SELECT "
                "ON {}.* TO the user;",
                Identifier(name.schema));
  }
  // MySQL hides triggers from whoever may not change them.
  ASSIGN_OR_RETURN(const bool sees_triggers,
                   IsGranted(connection, "TRIGGER", Identifier(name.name)));
  if (!sees_triggers && !connection.is_mariadb())
    table.triggers = WritableTable::Triggers::kUnknown;
  if (facts[0][2] == "1") table.triggers = WritableTable::Triggers::kAlwaysOn;
  for (size_t i = 0; i < columns.size(); ++i)
    table.columns.push_back(ColumnOf(schema.columns[i], columns[i], connection.is_mariadb()));
  ASSIGN_OR_RETURN(const auto unique, ask(kUniqueQuery));
  table.AddUniqueIndexes(schema, unique);
  ASSIGN_OR_RETURN(const auto foreign_keys, ask(kForeignKeysQuery));
  table.AddForeignKeys(foreign_keys);
  ASSIGN_OR_RETURN(table.sequences, ListFilling(connection, name, schema));
  return table;
}

}  // namespace reckon::mysql
