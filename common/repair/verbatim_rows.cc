#include "common/repair/verbatim_rows.h"

#include "common/protocol/limits.h"

namespace reckon::repair {

absl::StatusOr<std::vector<VerbatimRow>> ReadVerbatim(TableReader& reader, Role role,
                                                      std::span<Finding* const> findings) {
  const auto read = [&](std::span<const WantedRow> wanted, RowVisitor visit) {
    return reader.ReadRows(wanted, absl::ZeroDuration(), /*share_values=*/true, visit);
  };
  return ReadVerbatim(read, role, findings);
}

absl::StatusOr<std::vector<VerbatimRow>> ReadVerbatim(RowReading read, Role role,
                                                      std::span<Finding* const> findings) {
  std::vector<VerbatimRow> rows;
  uint64_t bytes = 0;
  while (rows.size() < findings.size()) {
    std::vector<WantedRow> wanted;
    size_t key_bytes = 0;
    for (const Finding* finding : findings.subspan(rows.size())) {
      key_bytes += finding->key.size() + finding->stored_keys[role].size();
      if (wanted.size() == kMaxWantedRows || (key_bytes > kMaxWantedBytes && !wanted.empty()))
        break;
      wanted.push_back(finding->Wanted(role));
    }
    RETURN_IF_ERROR(read(wanted, [&](const CurrentRow& row) {
      rows.push_back({RowState::Of(row), std::string(row.values), row.unsteady});
      return CheckSize(0, bytes += row.values.size() / 2);
    }));
  }
  return rows;
}

}  // namespace reckon::repair
