// The columns of a PostgreSQL table or query: how each is read, and how its values are found again.
#pragma once

#include "common/source/postgres/binary.h"
#include "common/source/postgres/connection.h"

namespace reckon::postgres {

// How to read one column from the table, which queries call `t`.
struct ColumnAccess {
  std::string expression;
  FieldFormat format;
  // Its type, below any domains.
  std::string base_type;
  // Whether `format` is that of the expression, and not of the column itself.
  bool is_computed = false;
  bool is_generated = false;
  // The schema of the operators by which its type is indexed. Empty if it has none.
  std::string operator_schema;
  // The operators take only the base type itself, and no domain over it.
  bool is_polymorphic = false;

  // Turns the text of a stored value into a value of the column's type.
  std::string Cast() const;
  // The start of a comparison of `column`, whatever the search path: `a OPERATOR(ext.=) `.
  std::string Compared(const std::string& column, std::string_view sign) const;
};

struct Columns {
  std::vector<Column> named;
  std::vector<ColumnAccess> access;
};

// `stamp` changes whenever the table's definition does.
absl::StatusOr<Columns> ColumnsOfTable(Connection& connection, const std::string& table,
                                       std::string_view stamp);
absl::StatusOr<Columns> ColumnsOfResult(Connection& connection, const Result& result);

}  // namespace reckon::postgres
