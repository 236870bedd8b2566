#include "common/table/spec.h"

#include <algorithm>

namespace reckon {

std::optional<std::string> FindUnknownColumn(const TableSpec& spec,
                                             std::span<const Schema> tables) {
  Rules rules = spec.rules;
  if (spec.ignore_newer) rules.exclude.push_back(spec.ignore_newer->column);
  return FindUnknownColumn(rules, tables);
}

TableSpec WithoutInherited(const TableSpec& general, TableSpec special) {
  Rules& rules = special.rules;
  std::erase_if(rules.types,
                [&](const auto& rule) { return general.rules.types.contains(rule.first); });
  std::erase_if(rules.epochs,
                [&](const auto& rule) { return general.rules.epochs.contains(rule.first); });
  std::erase_if(rules.renames,
                [&](const auto& rule) { return general.rules.renames.contains(rule.first); });
  for (const std::string& column : general.rules.exclude) std::erase(rules.exclude, column);
  if (special.ignore_newer == general.ignore_newer) special.ignore_newer.reset();
  return special;
}

absl::Status CheckRowCounts(const TableSpec& spec, const v1::Summary& summary) {
  if (summary.has_failure() || summary.partial()) return absl::OkStatus();
  const uint64_t required = spec.min_rows;
  const auto [fewest, most] = std::minmax({summary.source_rows(), summary.target_rows()});
  if (fewest < required) {
    return Fail(Reason::kTooFewRows, "the {} has {} rows, and at least {} are required",
                NameOf(fewest == summary.source_rows() ? kSource : kTarget), fewest, required);
  }
  if (required == 0 || most >= required + summary.ignored()) return absl::OkStatus();
  return Fail(Reason::kTooFewRows,
              "once the newer rows are left out, fewer than the required {} remain", required);
}

}  // namespace reckon
