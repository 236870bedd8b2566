#include "common/table/canonical_rows.h"

namespace reckon {

absl::StatusOr<CanonicalRows> CanonicalRows::Of(std::vector<std::string_view> stored,
                                                const Layout& layout) {
  CanonicalRows rows;
  rows.stored_ = std::move(stored);
  if (!layout.converts()) return rows;
  size_t bytes = 0;
  for (const std::string_view row : rows.stored_) bytes += row.size();
  rows.storage_.values().Room(bytes);
  for (const std::string_view row : rows.stored_) {
    RETURN_IF_ERROR(layout.Convert(row, rows.storage_.values()));
    rows.storage_.EndRow();
  }
  rows.converted_.resize(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) rows.converted_[i] = rows.storage_[i];
  return rows;
}

}  // namespace reckon
