#include "common/report/report_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "common/base/text.h"
#include "common/report/report.h"

namespace reckon {

std::string ValueText(const v1::Value& value) {
  if (value.kind() == "null") return "NULL";
  return value.kind() == "text" ? Quoted(value.text()) : Inert(value.text());
}

std::string_view ChangeText(const v1::Row& row) {
  if (!row.written()) return NameOf(row.change());
  if (row.change() == v1::CHANGE_MISSING) return "inserted";
  return row.change() == v1::CHANGE_EXTRA ? "deleted" : "updated";
}

std::string KeyText(const v1::Row& row) {
  std::vector<std::string> parts;
  for (const v1::KeyPart& part : row.key())
    parts.push_back(Inert(part.column()) + '=' + ValueText(part.value()));
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string_view ExplainRowCounts(const v1::Summary& summary) {
  const uint64_t gap = std::max(summary.source_rows(), summary.target_rows()) -
                       std::min(summary.source_rows(), summary.target_rows());
  const uint64_t explained =
      summary.ignored() + summary.repair().inserts() + summary.repair().deletes();
  if (summary.verdict() != v1::VERDICT_SAME || gap <= explained) return "";
  return "the counts differ because writes were on their way when the sides were read; those rows "
         "have since agreed";
}

std::string TimeText(absl::Time time) {
  return absl::FormatTime("%Y-%m-%d%ET%H:%M:%E6SZ", time, absl::UTCTimeZone());
}

}  // namespace reckon
