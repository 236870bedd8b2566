#include "client/output/table_status.h"

#include <absl/time/clock.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/protocol/messages.h"
#include "common/report/report.h"
#include "common/report/report_json.h"

namespace reckon {
namespace {

void AddRate(std::string_view name, uint64_t part, uint64_t rest, JsonLine& line) {
  part + rest == 0 ? line.Add(name, nullptr)
                   : line.Add(name, static_cast<double>(part) / static_cast<double>(part + rest));
}

void PrintJsonl(const std::string& dataset, const v1::TableStatus& table) {
  JsonLine line("table");
  line.Add("dataset", dataset).Add("table", table.table());
  line.Add("state", NameOf(table.state())).Add("rows", table.rows());
  if (table.has_boundary()) AddBoundary("", table.boundary(), line);
  AddRate("cache_hit_rate", table.store().cache_hits(), table.store().cache_misses(), line);
  if (table.has_follow()) line.Add("following", table.follow().following());
  if (table.follow().following()) line.Add("follow_lag_bytes", table.follow().lag_bytes());
  if (!table.follow().obstacle().empty()) line.Add("follow_obstacle", table.follow().obstacle());
  if (table.has_failure()) AddFailure(table.failure(), line);
  WriteOutput(line.Finish());
  for (const v1::StoreStatus::Level& level : table.store().levels()) {
    if (level.files() + level.reads_avoided() + level.false_positives() == 0) continue;
    JsonLine figures("level");
    figures.Add("dataset", dataset)
        .Add("table", table.table())
        .Add("level", uint64_t{level.level()});
    figures.Add("files", level.files()).Add("file_bytes", level.file_bytes());
    figures.Add("filter_bytes", level.filter_bytes()).Add("reads_avoided", level.reads_avoided());
    AddRate("false_positive_rate", level.false_positives(), level.reads_avoided(), figures);
    WriteOutput(figures.Finish());
  }
}

}  // namespace

std::string Ago(const google::protobuf::Timestamp& time) {
  return RoughDuration(std::max(absl::Now() - ToTime(time), absl::ZeroDuration())) + " ago";
}

void PrintTableStatus(const std::string& dataset, const v1::TableStatus& table, Format format,
                      int indent) {
  if (format == Format::kJsonl) return PrintJsonl(dataset, table);
  std::string text = fmt::format("{}{}: {}", std::string(indent, ' '), Inert(table.table()),
                                 NameOf(table.state()));
  const v1::Boundary& boundary = table.boundary();
  if (table.has_boundary())
    text += fmt::format(", {} rows as of {}", FormatCount(table.rows()), Ago(boundary.as_of()));
  if (boundary.has_watermark()) text += fmt::format(", watermark {}", boundary.watermark());
  const v1::FollowStatus& follow = table.follow();
  if (follow.following()) text += ", followed";
  if (!follow.obstacle().empty())
    text += (follow.following() ? ", but " : ", not followed: ") + Inert(follow.obstacle());
  if (table.has_failure()) text += " (" + Inert(table.failure().message()) + ")";
  WriteOutput(text + '\n');
}

}  // namespace reckon
