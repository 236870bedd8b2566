#include "common/compare/causes.h"

#include "common/protocol/messages.h"

namespace reckon {

void Causes::Note(const Suspect& suspect) {
  if (const auto written = by_token_.find(suspect.token); written != by_token_.end())
    by_key_.emplace(suspect.key, absl::FromUnixMicros(written->second));
}

absl::Status Causes::Forward(const v1::ReconcileResponse& event) const {
  if (by_key_.empty() || !event.has_rows()) return sink_(event);
  v1::ReconcileResponse explained = event;
  for (v1::Row& row : *explained.mutable_rows()->mutable_rows()) {
    const auto written = by_key_.find(row.canonical_key());
    if (written == by_key_.end()) continue;
    row.set_cause("written_at_target");
    *row.mutable_written_at() = ToTimestamp(written->second);
  }
  return sink_(explained);
}

}  // namespace reckon
