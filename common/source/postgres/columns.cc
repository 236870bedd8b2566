#include "common/source/postgres/columns.h"

#include <optional>

#include "common/base/text.h"

namespace reckon::postgres {
namespace {

// Follows each column's type down through domains and one level of array.
constexpr const char* kColumnsQuery = R"(
  WITH RECURSIVE step(number, name, type, is_array, depth, generated) AS (
    {}
    UNION ALL
    SELECT number, name, CASE WHEN y.typtype = 'd' THEN y.typbasetype ELSE y.typelem END,
           is_array OR y.typtype <> 'd', depth + 1, generated
    FROM step JOIN pg_catalog.pg_type y ON y.oid = step.type
    WHERE y.typtype = 'd' OR (NOT is_array AND y.typcategory = 'A' AND y.typelem <> 0))
  SELECT DISTINCT ON (number) name, type, is_array, pg_catalog.format_type(type, -1),
         typtype = 'e', generated, typname
  FROM step JOIN pg_catalog.pg_type y ON y.oid = step.type ORDER BY number, depth DESC)";
enum Field { kColumnName, kTypeId, kIsArray, kTypeSql, kIsEnum, kIsGenerated, kTypeName };

// Where that query starts: from a table, or from the names and types of a result.
constexpr const char* kTableColumns = R"(
  SELECT attnum, attname, atttypid, false, 0, attgenerated <> '' FROM pg_catalog.pg_attribute
  WHERE attrelid = $1::pg_catalog.regclass AND attnum > 0 AND NOT attisdropped)";
constexpr const char* kResultColumns = R"(
  SELECT number, name, type, false, 0, false FROM ROWS FROM (pg_catalog.unnest($1::text[]),
    pg_catalog.unnest($2::oid[])) WITH ORDINALITY AS c(name, type, number))";

// The type's own B-tree operators, or those of a type that it passes for, as cidr does for inet.
constexpr const char* kOperatorsQuery = R"(
  SELECT coalesce((
    SELECT oprnamespace::pg_catalog.regnamespace::text FROM pg_catalog.pg_opclass
    JOIN pg_catalog.pg_am m ON m.oid = opcmethod AND amname = 'btree'
    JOIN pg_catalog.pg_amop ON amopfamily = opcfamily AND amopstrategy = 3 AND
                               amoplefttype = opcintype AND amoprighttype = opcintype
    JOIN pg_catalog.pg_operator o ON o.oid = amopopr AND oprname = '='
    WHERE opcdefault AND (opcintype = y.oid OR opcintype IN (
      SELECT casttarget FROM pg_catalog.pg_cast WHERE castsource = y.oid AND castmethod = 'b' AND castcontext = 'i'))
    ORDER BY opcintype <> y.oid LIMIT 1), CASE WHEN typtype IN ('r', 'm') THEN 'pg_catalog' END)
  FROM pg_catalog.pg_type y
  WHERE y.oid = $1::pg_catalog.oid AND pg_catalog.has_schema_privilege(typnamespace, 'USAGE'))";

// The ids of built-in types are the same in every version.
enum TypeId : uint32_t {
  kBool = 16,
  kBytea = 17,
  kByte = 18,
  kName = 19,
  kInt8 = 20,
  kInt2 = 21,
  kInt4 = 23,
  kText = 25,
  kOid = 26,
  kJson = 114,
  kPoint = 600,
  kFloat4 = 700,
  kFloat8 = 701,
  kMoney = 790,
  kChar = 1042,
  kVarchar = 1043,
  kDate = 1082,
  kTime = 1083,
  kTimestamp = 1114,
  kTimestampTz = 1184,
  kInterval = 1186,
  kBit = 1560,
  kVarbit = 1562,
  kNumeric = 1700,
  kUuid = 2950,
  kJsonb = 3802,
};

std::optional<Format> FormatOf(uint64_t type) {
  switch (type) {
    // clang-format off
    case kBool: return Format::kBool;
    case kInt2: return Format::kInt2;
    case kInt4: return Format::kInt4;
    case kInt8: return Format::kInt8;
    case kFloat4: return Format::kFloat4;
    case kFloat8: return Format::kFloat8;
    case kNumeric: return Format::kNumeric;
    case kText: case kVarchar: case kName: return Format::kText;
    case kChar: return Format::kPaddedText;
    case kBytea: return Format::kBytea;
    case kTimestamp: case kTimestampTz: return Format::kTimestamp;
    case kDate: return Format::kDate;
    case kTime: return Format::kTime;
    case kInterval: return Format::kInterval;
    case kUuid: return Format::kUuid;
    case kJson: return Format::kJson;
    case kJsonb: return Format::kJsonb;
    default: return std::nullopt;
      // clang-format on
  }
}

Form FormOf(const Result& columns, int row) {
  const uint64_t type = columns.Number(row, kTypeId);
  const std::string_view name = columns.At(row, kTypeName);
  const std::optional<Format> format = FormatOf(type);
  if (format == Format::kPaddedText) return Form::kPadded;
  if (format == Format::kText || type == kByte || type == kOid || columns.Flag(row, kIsEnum) ||
      name == "citext")
    return Form::kDeclared;
  if (format) return Form::kPlain;
  if (type == kMoney) return Form::kMoney;
  if (type == kBit || type == kVarbit) return Form::kBitString;
  if (type == kPoint) return Form::kPoint;
  return name == "vector" || name == "halfvec" ? Form::kPrintedVector : Form::kPrinted;
}

int FloatBitsOf(Format format) {
  if (format == Format::kFloat4) return 32;
  return format == Format::kFloat8 ? 64 : 0;
}

ColumnAccess AccessFor(const Result& columns, int row) {
  const std::string column = "t." + SqlIdentifier(columns.At(row, kColumnName));
  const uint64_t type = columns.Number(row, kTypeId);
  const bool array = columns.Flag(row, kIsArray);
  const bool is_enum = columns.Flag(row, kIsEnum);
  const char* const brackets = array ? "[]" : "";
  ColumnAccess access{.expression = column,
                      .format = {Format::kText, array},
                      .base_type = columns.Text(row, kTypeSql) + brackets,
                      .is_generated = columns.Flag(row, kIsGenerated),
                      .operator_schema = type == kJson ? "" : "pg_catalog",
                      .is_polymorphic = array || is_enum};
  if (const std::optional<Format> format = FormatOf(type)) {
    access.format.format = *format;
  } else if (type == kMoney) {
    access.expression = fmt::format("{}::pg_catalog.numeric{}", column, brackets);
    access.format.format = Format::kNumeric;
    access.is_computed = true;
  } else if (!is_enum) {
    // An enum's binary form is its label. Other types are printed; a cast may print them otherwise.
    access.is_computed = true;
    access.expression =
        array ? column + "::pg_catalog.text[]"
              : fmt::format(
                    "CASE pg_catalog.num_nulls({0}) WHEN 0 THEN pg_catalog.format('%s', {0}) END",
                    column);
  }
  return access;
}

// Reckon's transactions print money under the C locale, but an amount is what the database's own
// locale makes of it.
absl::Status DescribeMoney(Connection& connection, Column& column) {
  ASSIGN_OR_RETURN(
      const Result zero,
      connection.Query(
          "SET LOCAL lc_monetary TO DEFAULT; SELECT zero, "
          "pg_catalog.scale(zero::pg_catalog.numeric) FROM CAST(0 AS pg_catalog.money) zero"));
  column.money_zero = zero.Text(0, 0);
  column.money_decimals = static_cast<int>(zero.Number(0, 1));
  return connection.Query("SET LOCAL lc_monetary = 'C'").status();
}

absl::StatusOr<Columns> Interpret(Connection& connection, const Result& found) {
  Columns columns;
  for (int row = 0; row < found.rows(); ++row) {
    ColumnAccess& access = columns.access.emplace_back(AccessFor(found, row));
    Column& named = columns.named.emplace_back(
        Column{.name = found.Text(row, kColumnName),
               .type = {KindOf(access.format.format), access.format.array},
               .zoneless = found.Number(row, kTypeId) == kTimestamp,
               .form = FormOf(found, row),
               .float_bits = FloatBitsOf(access.format.format)});
    if (named.form == Form::kMoney) {
      RETURN_IF_ERROR(DescribeMoney(connection, named));
    } else if (access.is_computed) {
      // An extension that moves to another schema takes the type's name with it.
      ASSIGN_OR_RETURN(
          const Result* const schema,
          connection.Recall(kOperatorsQuery, found.Text(row, kTypeId), found.At(row, kTypeSql)));
      const std::string own = schema->rows() > 0 ? schema->Text(0, 0) : "";
      if (own.empty() || !access.format.array) access.operator_schema = own;
    }
  }
  return columns;
}

}  // namespace

std::string ColumnAccess::Cast() const {
  // The elements of some arrays, such as of boxes, are not separated by commas.
  return (format.array && is_computed ? "::pg_catalog.text[]::" : "::") + base_type;
}

std::string ColumnAccess::Compared(const std::string& column, std::string_view sign) const {
  return fmt::format("{}{} OPERATOR({}.{}) ", column, is_polymorphic ? "::" + base_type : "",
                     operator_schema, sign);
}

absl::StatusOr<Columns> ColumnsOfTable(Connection& connection, const std::string& table,
                                       std::string_view stamp) {
  static const std::string query = fmt::format(kColumnsQuery, kTableColumns);
  ASSIGN_OR_RETURN(const Result* const found, connection.Recall(query.c_str(), table, stamp));
  return Interpret(connection, *found);
}

absl::StatusOr<Columns> ColumnsOfResult(Connection& connection, const Result& result) {
  std::vector<std::string> names;
  std::vector<std::string> types;
  for (int i = 0; i < PQnfields(result.get()); ++i) {
    names.emplace_back(PQfname(result.get(), i));
    types.push_back(std::to_string(PQftype(result.get(), i)));
  }
  ASSIGN_OR_RETURN(const Result found, connection.Query(fmt::format(kColumnsQuery, kResultColumns),
                                                        {ArrayOf(names), ArrayOf(types)}));
  return Interpret(connection, found);
}

}  // namespace reckon::postgres
