#include "common/repair/verbatim_rows.h"

#include "common/protocol/limits.h"

namespace reckon::repair {
namespace {

// A read holds about four times as much in the pool. Smaller reads would spill less, but in a table
// without an index each of them is a scan.
constexpr uint64_t kMaxReadBytes = 128 << 20;

}  // namespace

std::span<Finding* const> FirstRead(std::span<Finding* const> findings) {
  size_t count = 0;
  size_t key_bytes = 0;
  uint64_t bytes = 0;
  for (const Finding* each : findings.first(std::min(findings.size(), kMaxWantedRows))) {
    key_bytes += each->key.size() +
                 std::max(each->stored_keys[kSource].size(), each->stored_keys[kTarget].size());
    bytes += each->bytes;
    if (count > 0 && (key_bytes > kMaxWantedBytes || bytes > kMaxReadBytes)) break;
    ++count;
  }
  return findings.first(count);
}

absl::Status ReadVerbatim(TableReader& reader, Role role, std::span<Finding* const> findings,
                          VerbatimVisitor visit) {
  const auto read = [&](std::span<const WantedRow> wanted, RowVisitor take) {
    return reader.ReadRows(wanted, absl::ZeroDuration(), /*share_values=*/true, take);
  };
  return ReadVerbatim(read, role, findings, visit);
}

absl::Status ReadVerbatim(RowReading read, Role role, std::span<Finding* const> findings,
                          VerbatimVisitor visit) {
  while (!findings.empty()) {
    std::vector<WantedRow> wanted;
    for (const Finding* finding : FirstRead(findings)) wanted.push_back(finding->Wanted(role));
    auto next = findings.begin();
    RETURN_IF_ERROR(read(wanted, [&](const CurrentRow& row) {
      return visit(**next++, {RowState::Of(row), row.values, row.unsteady});
    }));
    findings = findings.subspan(wanted.size());
  }
  return absl::OkStatus();
}

absl::Status VerbatimRows::Add(const VerbatimRow& row) {
  ASSIGN_OR_RETURN(const Shelf::Place place, values_.Put(row.values));
  rows_.emplace_back(VerbatimRow{.state = row.state, .is_mixed = row.is_mixed}, place);
  return absl::OkStatus();
}

absl::StatusOr<VerbatimRow> VerbatimRows::At(size_t index) {
  VerbatimRow row = rows_[index].first;
  ASSIGN_OR_RETURN(row.values, values_.View(rows_[index].second, buffer_));
  return row;
}

}  // namespace reckon::repair
