#include "server/jobs/first_seen.h"

#include <algorithm>

namespace reckon {

const DatedRows::Row* DatedRows::Find(uint64_t hash) const {
  const auto found = std::ranges::lower_bound(rows, hash, {}, &Row::hash);
  return found != rows.end() && found->hash == hash ? &*found : nullptr;
}

int64_t RowDater::DateOfNewRow(const DatedRows& known) const {
  return known.is_truncated ? 0 : absl::ToUnixMicros(*began_);
}

std::optional<absl::Time> RowDater::Add(uint64_t hash, bool settled, absl::Time now) {
  if (!began_) began_ = now;
  const DatedRows::Row* const known = before_.Find(hash);
  if (known == nullptr && !settled) return std::nullopt;
  if (known != nullptr || ++new_rows_ <= max_rows_) reported_.push_back(hash);
  const int64_t micros = known != nullptr ? known->first_seen_unix_micros : DateOfNewRow(before_);
  return micros == 0 ? std::nullopt : std::optional(absl::FromUnixMicros(micros));
}

DatedRows RowDater::Finish(const DatedRows& latest, bool covers_table, size_t room) const {
  DatedRows next = covers_table ? DatedRows() : latest;
  std::vector<DatedRows::Row> added;
  for (const uint64_t hash : reported_) {
    const DatedRows::Row* const known = latest.Find(hash);
    if (known == nullptr) added.push_back({hash, DateOfNewRow(latest)});
    if (known != nullptr && covers_table) next.rows.push_back(*known);
  }
  // The new rows go last, so that it is they that are dropped for lack of room.
  next.rows.insert(next.rows.end(), added.begin(), added.end());
  if (new_rows_ > max_rows_ || next.rows.size() > room) next.is_truncated = true;
  next.rows.resize(std::min(next.rows.size(), room));
  next.rows.shrink_to_fit();
  std::ranges::sort(next.rows, {}, &DatedRows::Row::hash);
  return next;
}

}  // namespace reckon
