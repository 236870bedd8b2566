// Publications that the database already has. Following through one needs no owner's help, and adds
// no risk to the table's updates.
#pragma once

#include <optional>
#include <string>

#include "common/source/postgres/connection.h"
#include "common/source/table_name.h"

namespace reckon::postgres {

// A publication that brings every change to every row and column of a table. It is a user's, or one
// that an owner has set up for another node of Reckon, as a promoted standby inherits it.
struct Carrier {
  std::string name;
  // It sends the changes of the table's partitions under the table's name, and leaves out the
  // truncation of a single partition.
  bool hides_partitions = false;
  // The table's rows can be replaced without a word in the stream, in a way that the catalog does
  // not tell from a truncation.
  bool may_miss_new_files = false;
  // Changes whenever the publication may have stopped carrying the table, even for a moment.
  std::string stamp;
};

// The best one, or with a `name`, that one if it still carries the table. It is never this node's
// own, `own_name`, nor one that Reckon would drop along with its slot.
absl::StatusOr<std::optional<Carrier>> FindCarrier(Connection& connection, const TableName& table,
                                                   const std::string& own_name,
                                                   const std::string& name);

}  // namespace reckon::postgres
