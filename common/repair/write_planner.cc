#include "common/repair/write_planner.h"

#include "common/repair/unblocking.h"

namespace reckon::repair {

absl::StatusOr<std::optional<RowWrite>> WritePlanner::Plan(Finding& finding,
                                                           const VerbatimRow& source,
                                                           const VerbatimRow& target) {
  const auto skip = [&](Skip::Why why, std::string message) {
    finding.skip = {why, std::move(message)};
    return std::nullopt;
  };
  const bool is_placeholder = finding.has_remedy(BlockingRow::Remedy::kPlaceholder);
  const bool uses_source = !is_placeholder && !finding.has_remedy(BlockingRow::Remedy::kRemove);
  if (finding.is_changing || (uses_source && source.state != finding.states[kSource]) ||
      target.state != finding.states[kTarget]) {
    return skip(Skip::Why::kMoved, source_is_filtered_
                                       ? "the row has changed, or is outside of the filter"
                                       : "the row has changed");
  }
  if (target.is_mixed)
    return skip(Skip::Why::kInexact,
                "the target's copies of the row are equal, but spelled in several ways");

  RowWrite write{.table = &target_, .finding = &finding, .copies = target.state.copies};
  const bool inserts = finding.states[kSource].copies > target.state.copies;
  const size_t width = target_.plan.layout.read_order().size();
  if (!inserts) write.before = target.values.substr(LeadingValues(target.values, width).size());
  if (finding.is_delete()) return write;
  absl::StatusOr<std::string> after =
      is_placeholder ? PlaceholderRow(source_, target_, *finding.blocking, placeholders_++)
                     : translator_.Translate(source.values, inserts ? "" : target.values);
  if (!after.ok() && ReasonOf(after.status()) == Reason::kAmbiguousValue) return after.status();
  if (!after.ok()) return skip(Skip::Why::kInexact, MessageOf(after.status()));
  write.after = *std::move(after);
  return write;
}

}  // namespace reckon::repair
