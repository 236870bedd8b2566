// Whether a server and a table can be followed without harm, and what the stream would not tell.
#pragma once

#include <string>
#include <vector>

#include "common/source/postgres/catalog.h"

namespace reckon::postgres {

struct ServerInspection {
  std::vector<Obstacle> obstacles;
  // Whether the server limits the log that a slot can hold back.
  bool caps_slots = false;
  bool is_standby = false;
};

// `name` is that of Reckon's slot and publication.
absl::StatusOr<ServerInspection> InspectServer(Connection& connection, const std::string& name);

// A table that holds rows: the table itself, or one of its partitions.
struct Leaf {
  uint32_t id = 0;
  std::string sql;
  bool published = false;
};

struct TableInspection {
  std::vector<Obstacle> obstacles;
  // Whether being published makes the application's writes fail.
  bool harmed_by_publishing = false;
  std::vector<Leaf> leaves;
  // The origin that marks its subscription's changes, if it has exactly one.
  std::string origin;
  // As in a StreamMark.
  std::string catalog;
  std::string files;
};

absl::StatusOr<TableInspection> InspectTable(Connection& connection, const std::string& name,
                                             const TableView& view, const Layout& layout);

// What keeps the stream from naming the table's rows by the layout's key.
std::vector<Obstacle> InspectKey(const Table& table, const Layout& layout);

}  // namespace reckon::postgres
