#pragma once

#include <string>

#include "common/source/postgres/catalog.h"

namespace reckon::postgres {

// A part of a table, in the order of its own key's index.
struct KeyRange {
  // Begins with AND, unless it is empty.
  std::string condition;
  // As in a PartEnd.
  KeyCursor last_key;
};

// The whole table, unless the part has a size and the table a key.
absl::StatusOr<KeyRange> FindKeyRange(Connection& connection, const TableName& name,
                                      const Table& table, const TablePart& part);

}  // namespace reckon::postgres
