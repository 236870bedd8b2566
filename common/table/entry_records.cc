#include "common/table/entry_records.h"

#include <vector>

#include "common/row/row_encoder.h"

namespace reckon {
namespace {

// Enough for an entry whose key is a number or a UUID.
constexpr size_t kUsualRecordBytes = 40;

absl::StatusOr<RowBatch> Converted(const RowBatch& rows, const Layout& layout) {
  RowBatch converted;
  converted.values().Room(rows.bytes());
  for (size_t i = 0; i < rows.size(); ++i, converted.EndRow())
    RETURN_IF_ERROR(layout.Convert(rows[i], converted.values()));
  return converted;
}

}  // namespace

absl::StatusOr<ByteWriter> EntryRecordsOf(const RowBatch& rows, const Layout& layout,
                                          const Hasher& hasher) {
  RowBatch converted;
  if (layout.converts()) {
    ASSIGN_OR_RETURN(converted, Converted(rows, layout));
  }
  std::vector<std::string_view> canonical(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) canonical[i] = (layout.converts() ? converted : rows)[i];
  const std::vector<Fingerprint> fingerprints = hasher.FingerprintsOf(canonical);

  RowEncoder encoder(layout, hasher);
  ByteWriter records;
  records.Room(rows.size() * kUsualRecordBytes);
  for (size_t i = 0; i < rows.size(); ++i) {
    RETURN_IF_ERROR(encoder.Adopt(rows[i], canonical[i], fingerprints[i]));
    WriteEntryBody({{0, fingerprints[i]}, encoder.key(), encoder.stored_key()}, records);
  }
  return records;
}

}  // namespace reckon
