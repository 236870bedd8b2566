#include "common/source/postgres/stream/capture.h"

#include <utility>

#include "common/source/postgres/position.h"

namespace reckon::postgres {

absl::StatusOr<TableDescription> DescribeForFollowing(Connection& connection, Inspector& inspector,
                                                      const std::string& own_name,
                                                      const TableName& name, const Layout& layout) {
  TableDescription description{name, layout};
  // This comes first, so that a change during the rest shows as another catalog later.
  ASSIGN_OR_RETURN(description.inspection, inspector.Inspect(connection, own_name, {name, layout}));
  ASSIGN_OR_RETURN(description.table, DescribeTable(connection, TableView{name}));
  RETURN_IF_ERROR(CheckUnchanged(layout, description.table.info.schema));
  ASSIGN_OR_RETURN(description.parents, ListParents(connection, name));
  std::vector<Obstacle>& obstacles = description.inspection.facts.obstacles;
  if (obstacles.empty()) obstacles = InspectKey(description.table, layout);
  return description;
}

absl::StatusOr<TableFacts> PostgresCapture::Inspect(const std::stop_token& stop) const {
  ASSIGN_OR_RETURN(TableInspection now, sessions_.Ask(stop, [this](Connection& connection) {
    return inspector_.Inspect(connection, own_name_, request());
  }));
  return std::move(now.facts);
}

absl::StatusOr<SharedOffsets> PostgresCapture::ReadSharedOffsets(
    const std::stop_token& stop) const {
  ASSIGN_OR_RETURN(const v1::Position position, sessions_.Ask(stop, [this](Connection& connection) {
    return ReadPosition(connection, TableView{description_.name});
  }));
  return SharedOffsets{position.offset(), position.subscriptions_size() == 1
                                              ? position.subscriptions(0).received()
                                              : 0};
}

}  // namespace reckon::postgres
