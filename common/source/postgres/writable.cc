#include "common/source/postgres/writable.h"

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/source/postgres/catalog.h"
#include "common/source/postgres/position.h"

namespace reckon::postgres {
namespace {

// Triggers are turned off by acting as a replica, under which those marked A or R fire. A
// deferrable unique index is checked by a trigger too.
constexpr const char* kFactsQuery = R"(,
  modes(mode) AS (SELECT tgenabled FROM pg_catalog.pg_trigger, family WHERE tgrelid = family.oid AND NOT tgisinternal)
  SELECT relkind IN ('r', 'p'),
         relhasrules OR EXISTS (SELECT FROM modes WHERE mode IN ('O', 'A')),
         EXISTS (SELECT FROM modes WHERE mode IN ('A', 'R')) OR
           EXISTS (SELECT FROM pg_catalog.pg_index, family WHERE indrelid = family.oid AND NOT indimmediate),
         relkind = 'r' AND (SELECT count(*) FROM family) > 1
  FROM pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass($1))";

constexpr const char* kColumnsQuery = R"(
  SELECT NOT (attnotnull OR typnotnull), attidentity = 'a', greatest(atttypmod, typtypmod),
         pg_catalog.format_type(atttypid, atttypmod)
  FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type y ON y.oid = atttypid
  WHERE attrelid = $1::pg_catalog.regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum)";

// An index on lower(email) counts as one on email.
constexpr const char* kUniqueQuery = R"(
  SELECT indexrelid, attname FROM pg_catalog.pg_index JOIN family ON indrelid = family.oid
  JOIN pg_catalog.pg_attribute ON attrelid = indrelid
  WHERE indisunique AND (attnum = ANY (indkey[0:indnkeyatts - 1]) OR indexprs IS NOT NULL AND
    attnum IN (SELECT refobjsubid FROM pg_catalog.pg_depend WHERE objid = indexrelid AND refobjid = indrelid))
  ORDER BY indexrelid, attname)";

// The conditions are those that the server's own checks and cascades use: the constraint's
// operator, with each operand cast to what that takes, and the parent's collation if it calls texts
// equal.
constexpr const char* kForeignKeysQuery = R"(,
  kin(oid) AS (SELECT oid FROM family UNION SELECT pg_catalog.pg_partition_ancestors(pg_catalog.to_regclass($1)))
  SELECT c.oid, (pg_catalog.pg_identify_object('pg_catalog.pg_class'::regclass, conrelid, 0)).identity,
         (pg_catalog.pg_identify_object('pg_catalog.pg_class'::regclass, confrelid, 0)).identity,
         (conrelid IN (TABLE kin))::int, (confrelid IN (TABLE kin))::int,
         (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))::int, child.attname, parent.attname,
         '', '::' || pg_catalog.format_type(parent.atttypid, -1) || as_left || collated || operator ||
           pg_catalog.quote_ident(child.attname) || as_right,
         pg_catalog.quote_ident(parent.attname) || as_left || collated || operator,
         '::' || pg_catalog.format_type(child.atttypid, -1) || as_right
  FROM pg_catalog.pg_constraint c
  CROSS JOIN pg_catalog.generate_subscripts(conkey, 1) place
  JOIN pg_catalog.pg_attribute child ON child.attrelid = conrelid AND child.attnum = conkey[place]
  JOIN pg_catalog.pg_attribute parent ON parent.attrelid = confrelid AND parent.attnum = confkey[place]
  JOIN pg_catalog.pg_operator o ON o.oid = conpfeqop[place]
  CROSS JOIN LATERAL (SELECT
    pg_catalog.format(' OPERATOR(%s.%s) ', oprnamespace::pg_catalog.regnamespace, oprname) AS operator,
    pg_catalog.concat((SELECT '::' || pg_catalog.format_type(oid, -1) FROM pg_catalog.pg_type
                       WHERE oid = oprleft AND typtype <> 'p')) AS as_left,
    pg_catalog.concat((SELECT '::' || pg_catalog.format_type(oid, -1) FROM pg_catalog.pg_type
                       WHERE oid = oprright AND typtype <> 'p')) AS as_right,
    pg_catalog.concat((SELECT pg_catalog.format(' COLLATE %s.%I', collnamespace::pg_catalog.regnamespace, collname)
                       FROM pg_catalog.pg_collation WHERE oid = parent.attcollation AND NOT collisdeterministic)) AS collated) parts
  WHERE contype = 'f' AND conparentid = 0 AND (conrelid IN (TABLE kin) OR confrelid IN (TABLE kin))
  ORDER BY c.oid, place)";

absl::StatusOr<std::vector<std::vector<std::string>>> AskOfFamily(Connection& connection,
                                                                  const char* query,
                                                                  const TableName& name) {
  ASSIGN_OR_RETURN(const Result result,
                   connection.Query(std::string(kFamilySql) + query, {name.sql()}));
  std::vector<std::vector<std::string>> rows(result.rows());
  for (int row = 0; row < result.rows(); ++row) {
    for (int i = 0; i < PQnfields(result.get()); ++i) rows[row].push_back(result.Text(row, i));
  }
  return rows;
}

// A type's modifier is -1, or what is in its brackets, for most with 4 added.
void SetLimits(const ColumnAccess& access, int modifier, WritableColumn& column) {
  const int size = modifier - 4;
  column.takes_nan = access.format.format >= Format::kFloat4 && !access.is_computed;
  switch (access.format.format) {
    case Format::kBool:
      return column.SetIntegerBits(1, /*is_signed=*/false);
    case Format::kInt2:
      return column.SetIntegerBits(16, /*is_signed=*/true);
    case Format::kInt4:
      return column.SetIntegerBits(32, /*is_signed=*/true);
    case Format::kInt8:
      return column.SetIntegerBits(64, /*is_signed=*/true);
    case Format::kFloat4:
      column.storage = WritableColumn::Storage::kFloat;
      break;
    case Format::kFloat8:
      column.storage = WritableColumn::Storage::kDouble;
      break;
    case Format::kNumeric:
      if (access.base_type == "money") column.rounding.number_scale = 2;
      // The scale is 11 bits, with a sign.
      if (size >= 0) column.SetDigits(size >> 16, ((size & 0x7FF) ^ 0x400) - 0x400);
      break;
    case Format::kPaddedText:
    case Format::kText:
      column.takes_zero_bytes = false;
      if (size >= 0 && !access.is_computed) column.max_length = size;
      break;
    case Format::kTimestamp:
    case Format::kTime:
      if (modifier >= 0) column.rounding.timestamp_precision = modifier;
      break;
    default:
      break;
  }
}

// As WritableColumn::keeps. Empty where SetLimits() says all that the column does to a value.
std::string KeepsQuery(const Column& named, const ColumnAccess& access, const std::string& type,
                       bool has_modifier) {
  if (named.form == Form::kPrinted && !named.type.array)
    return fmt::format("SELECT WHERE pg_catalog.format('%s', $1::text::{}) = $1::text", type);
  if (access.is_computed || (!named.type.array && named.type.kind != Kind::kInterval)) return "";
  if (access.format.format == Format::kFloat4)
    return "SELECT WHERE $1::text::float4[]::text::float8[] = $1::text::float8[]";
  if (!has_modifier) return "";
  return fmt::format("SELECT WHERE $1::text::{0}::{1} = $1::text::{1}", type, access.base_type);
}

WritableColumn ColumnOf(const Column& named, const ColumnAccess& access, const Result& facts,
                        int row) {
  const std::string name = SqlIdentifier(named.name);
  const std::string cast = access.Cast();
  // These have no equality, or one that lets different values pass.
  const Kind kind = named.type.kind;
  const bool by_text =
      named.type.array || kind == Kind::kText || kind == Kind::kJson || kind == Kind::kInterval;
  WritableColumn column{
      .equals = access.operator_schema.empty() ? SqlAround()
                                               : SqlAround{access.Compared(name, "="), cast},
      .holds = {name + (by_text ? "::text COLLATE \"C\"" : "") + " IS NOT DISTINCT FROM ",
                cast + (by_text ? "::text" : "")},
      .assigned = {"", named.type.array && access.is_computed ? cast : ""},
      .nullable = facts.Flag(row, 0),
      .generated = access.is_generated,
      .insert_only = facts.Flag(row, 1)};
  column.rounding.trim_spaces = access.format.format == Format::kPaddedText;
  column.respells = access.is_computed;
  const int modifier = std::stoi(facts.Text(row, 2));
  column.keeps = KeepsQuery(named, access, facts.Text(row, 3), modifier >= 0);
  // The server would cut these off without a word.
  constexpr uint64_t kMaxNameBytes = 63;
  if (access.base_type == "name") column.max_bytes = kMaxNameBytes;
  if (access.base_type == R"("char")") column.max_bytes = 1;
  if (!named.type.array) SetLimits(access, modifier, column);
  if (named.form == Form::kBitString && !named.type.array) {
    column.respells = false;
    if (modifier >= 0) column.max_length = modifier;
    if (modifier >= 0 && access.base_type != "bit varying") column.min_length = modifier;
  }
  return column;
}

}  // namespace

absl::StatusOr<WritableTable> DescribeWritable(Connection& connection, const TableName& name,
                                               const Schema& schema) {
  ASSIGN_OR_RETURN(const auto facts, AskOfFamily(connection, kFactsQuery, name));
  if (facts.empty() || facts[0][0] != "t")
    return Fail(Reason::kBadInput, "the target is not a table");
  if (facts[0][3] == "t") {
    return Fail(Reason::kBadInput,
                "other tables inherit from it, and a write through it would miss their own "
                "columns; repair those");
  }
  ASSIGN_OR_RETURN(const Table table, DescribeTable(connection, {name}));
  ASSIGN_OR_RETURN(const Result columns, connection.Query(kColumnsQuery, {name.sql()}));
  if (table.info.schema != schema || columns.rows() != std::ssize(schema.columns))
    return Fail(Reason::kSchemaChanged, "the table's columns or key have changed");

  WritableTable writable{.sql = name.sql(), .row_id = "tableoid, ctid"};
  if (facts[0][1] == "t")
    writable.triggers = facts[0][2] == "t" ? WritableTable::Triggers::kAlwaysOn
                                           : WritableTable::Triggers::kCanBeOff;
  for (int i = 0; i < columns.rows(); ++i)
    writable.columns.push_back(ColumnOf(schema.columns[i], table.columns[i], columns, i));
  ASSIGN_OR_RETURN(const auto unique, AskOfFamily(connection, kUniqueQuery, name));
  writable.AddUniqueIndexes(schema, unique);
  ASSIGN_OR_RETURN(const auto foreign_keys, AskOfFamily(connection, kForeignKeysQuery, name));
  writable.AddForeignKeys(foreign_keys);
  ASSIGN_OR_RETURN(const std::vector<Sequence> sequences, ListSequences(connection, name));
  for (const Sequence& sequence : sequences) {
    const std::optional<size_t> column = schema.Find(sequence.column);
    if (!column) continue;
    writable.sequences.push_back(
        {sequence.name,
         *column,
         ParseWhole<int64_t>(sequence.increment).value_or(1),
         ParseWhole<int64_t>(sequence.last).value_or(INT64_MAX),
         {fmt::format(
              "SELECT pg_catalog.setval({0}, (next + pg_catalog.div(used - next, step) * "
              "step)::int8) "
              "FROM (SELECT last_value::numeric + is_called::int * ({1}), ({1})::numeric, (",
              connection.Literal(sequence.name), sequence.increment),
          fmt::format(")::numeric FROM {}) s(next, step, used) WHERE (used - next) * step >= 0",
                      sequence.name)}});
  }
  return writable;
}

}  // namespace reckon::postgres
