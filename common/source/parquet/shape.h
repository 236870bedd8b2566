#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/row/schema.h"
#include "common/source/parquet/footer.h"
#include "common/source/parquet/library.h"

namespace reckon::parquet {

// How DuckDB delivers the values of a column, or of a part of a nested one.
struct Shape {
  // Takes one of `leaves` for each scalar in the type.
  static Shape Of(const Library& library, Handle type, std::span<const Leaf>& leaves);

  // A list of scalars is an array, and any other nested value is JSON.
  Column ColumnNamed(const std::string& column_name) const;
  // Whether Reckon knows every type in it.
  bool IsKnown() const;
  // Whether DuckDB alters its values unless it reads the file's copy with plain types.
  bool NeedsPlainTypes() const;

  // For a decimal, the type of integer that holds it.
  DuckType type = {};
  int scale = 0;
  // A signed one, of which every writer gets the statistics right.
  bool is_integer = false;
  Leaf::Sort sort = Leaf::Sort::kOther;
  // Within a struct.
  std::string name;
  // A struct's members, a list's item, or a map's entry: a struct of key and value.
  std::vector<Shape> children;
};

}  // namespace reckon::parquet
