// Whether a server and a table can be followed without harm, and what the stream would not tell.
#pragma once

#include <string>
#include <vector>

#include "common/source/postgres/catalog.h"
#include "common/source/table_capture.h"

namespace reckon::postgres {

struct ServerInspection {
  // On a standby, the first is that it is one.
  std::vector<Obstacle> obstacles;
  // Whether the server limits the log that a slot can hold back.
  bool caps_slots = false;
  bool is_standby = false;
  // Whether Reckon's own publication exists, and whether the role may create it.
  bool has_publication = false;
  bool may_publish = false;
};

// `name` is that of Reckon's own slot and publication, here and below.
absl::StatusOr<ServerInspection> InspectServer(Connection& connection, const std::string& name);

Obstacle CannotPublish(const std::string& name);

// A table that holds rows: the table itself, or one of its partitions.
struct Leaf {
  uint32_t id = 0;
  std::string sql;
  // It is in Reckon's own publication.
  bool published = false;
};

struct TableInspection {
  TableFacts facts;
  std::vector<Leaf> leaves;
  // The publication that carries the table, or is to.
  std::string publication;
  // Under these the stream names the table's changes.
  std::vector<uint32_t> relations;
  // The origin that marks its subscription's changes, if it has exactly one.
  std::string origin;
};

// Looks at the table as it is carried by `publication`. If that is empty, it picks one. Whatever
// this reads of the catalog must also be in the table's stamp: see inspector.cc.
absl::StatusOr<TableInspection> InspectTable(Connection& connection, const std::string& name,
                                             const TableName& table, const Layout& layout,
                                             const std::string& publication = "");

// All that InspectTable() takes from a layout.
std::vector<std::string> KeyNames(const Layout& layout);

// What keeps the stream from naming the table's rows by the layout's key.
std::vector<Obstacle> InspectKey(const Table& table, const Layout& layout);

// The partitioned tables within and above the table, the table itself among them if it is one.
absl::StatusOr<std::vector<uint32_t>> ListParents(Connection& connection, const TableName& table);

}  // namespace reckon::postgres
