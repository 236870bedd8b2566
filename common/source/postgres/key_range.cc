#include "common/source/postgres/key_range.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"

namespace reckon::postgres {
namespace {

// The values of a key, as SQL.
using KeyLiterals = std::vector<std::string>;

// That the key is above `bound`, or else at most that, in the order of its own index.
std::string KeyBound(const Table& table, std::span<const std::string> columns, bool above,
                     std::span<const std::string> bound) {
  const std::vector<size_t>& key = table.info.schema.key;
  const auto is_plain = [&](size_t column) {
    return table.columns[column].operator_schema == "pg_catalog" &&
           !table.columns[column].is_polymorphic;
  };
  // The index serves a comparison of rows best, but that names one operator for all columns.
  if (std::ranges::all_of(key, is_plain)) {
    return fmt::format("({}) OPERATOR(pg_catalog.{}) ({})", fmt::join(columns, ", "),
                       above ? ">" : "<=", fmt::join(bound, ", "));
  }
  const auto compare = [&](size_t i, const char* sign) {
    return table.columns[key[i]].Compared(columns[i], sign) + bound[i];
  };
  std::string condition = compare(key.size() - 1, above ? ">" : "<=");
  for (size_t i = key.size() - 1; i-- > 0;) {
    condition = fmt::format("{} AND ({} OR {})", compare(i, above ? ">=" : "<="),
                            compare(i, above ? ">" : "<"), condition);
  }
  return condition;
}

}  // namespace

absl::StatusOr<KeyRange> FindKeyRange(Connection& connection, const TableName& name,
                                      const Table& table, const TablePart& part) {
  const Schema& schema = table.info.schema;
  KeyRange range;
  if (part.rows == 0 || schema.key.empty()) return range;
  std::vector<std::string> columns;
  for (const std::string& column : schema.KeyNames())
    columns.push_back("t." + SqlIdentifier(column));
  if (const auto* start = std::any_cast<KeyLiterals>(&part.after))
    range.condition = " AND " + KeyBound(table, columns, /*above=*/true, *start);

  ASSIGN_OR_RETURN(const Result last,
                   connection.Query(fmt::format(
                       "SELECT {0} FROM {1} t WHERE true{2} ORDER BY {0} OFFSET {3} LIMIT 1",
                       fmt::format("{}", fmt::join(columns, ", ")), name.sql(), range.condition,
                       part.rows - 1)));
  if (last.rows() == 0) return range;
  KeyLiterals end;
  for (int i = 0; i < std::ssize(columns); ++i)
    end.push_back(connection.Literal(last.At(0, i)) +
                  "::" + table.columns[schema.key[i]].base_type);
  range.condition += " AND " + KeyBound(table, columns, /*above=*/false, end);
  range.last_key = std::move(end);
  return range;
}

}  // namespace reckon::postgres
