// Publications that the database already has. Following through one needs no owner's help, and adds
// no risk to the table's updates.
#pragma once

#include <optional>
#include <string>

#include "common/source/postgres/connection.h"
#include "common/source/table_name.h"

namespace reckon::postgres {

// The names of the slots and publications that Reckon makes, as a regular expression.
inline constexpr const char* kOwnNamePattern = "^reckon_[a-z0-9_]+_[0-9a-f]{12}$";

// A user's publication that brings every change to every row and column of a table.
struct Carrier {
  std::string name;
  // It sends the changes of the table's partitions under the table's name, and leaves out the
  // truncation of a single partition.
  bool hides_partitions = false;
  // Changes whenever the publication may have stopped carrying the table, even for a moment.
  std::string stamp;
};

// The best one, or with a `name`, that one if it still carries the table.
absl::StatusOr<std::optional<Carrier>> FindCarrier(Connection& connection, const TableName& table,
                                                   const std::string& name = "");

}  // namespace reckon::postgres
