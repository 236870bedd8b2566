#include "common/repair/verbatim_rows.h"

#include "common/protocol/limits.h"

namespace reckon::repair {

absl::StatusOr<std::vector<VerbatimRow>> ReadVerbatim(TableReader& reader, Role role,
                                                      std::span<Finding* const> findings) {
  std::vector<VerbatimRow> rows;
  uint64_t bytes = 0;
  while (rows.size() < findings.size()) {
    std::vector<WantedRow> wanted;
    size_t key_bytes = 0;
    for (const Finding* finding : findings.subspan(rows.size())) {
      if (wanted.size() == kMaxWantedRows || key_bytes > kMaxWantedBytes) break;
      key_bytes += wanted.emplace_back(finding->Wanted(role)).key.size();
    }
    RETURN_IF_ERROR(reader.ReadRows(
        wanted, absl::ZeroDuration(), /*share_values=*/true, [&](const CurrentRow& row) {
          rows.push_back({RowState::Of(row), std::string(row.values), row.unsteady});
          return CheckSize(0, bytes += row.values.size() / 2);
        }));
  }
  return rows;
}

}  // namespace reckon::repair
