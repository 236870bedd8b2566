#include "common/table/captured_table.h"

#include <optional>
#include <utility>

namespace reckon {
namespace {

// A stream names rows by their stored key, and knows nothing of a filter.
std::optional<Obstacle> FindObstacleInPlan(const TablePlan& plan) {
  if (!plan.table.options.filter.empty())
    return Obstacle{"the stream cannot apply the dataset's filter"};
  if (plan.layout.key_width() == 0) return Obstacle{"it has no key"};
  if (plan.layout.converts_key())
    return Obstacle{"its key is converted by `types` or by a rule for values"};
  return std::nullopt;
}

}  // namespace

absl::StatusOr<CapturedTable> CaptureTable(ChangeLog& log, TablePlan plan, bool may_prepare,
                                           const std::stop_token& stop) {
  CapturedTable table{std::move(plan)};
  if (table.plan.table.is_query()) {
    table.obstacles.push_back({"the result of a query has no change stream"});
    return table;
  }
  const std::optional<Obstacle> obstacle = FindObstacleInPlan(table.plan);
  ASSIGN_OR_RETURN(table.capture, log.Capture(table.plan.table.name, table.plan.layout,
                                              may_prepare && !obstacle, stop));
  table.obstacles = table.capture->facts().obstacles;
  if (obstacle) table.obstacles.push_back(*obstacle);
  return table;
}

}  // namespace reckon
