#include "common/table/entry_records.h"

#include <vector>

#include "common/row/row_encoder.h"
#include "common/table/canonical_rows.h"

namespace reckon {
namespace {

// Enough for an entry whose key is a number or a UUID.
constexpr size_t kUsualRecordBytes = 40;

}  // namespace

absl::StatusOr<ByteWriter> EntryRecordsOf(const RowBatch& rows, const Layout& layout,
                                          const Hasher& hasher) {
  std::vector<std::string_view> stored(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) stored[i] = rows[i];
  ASSIGN_OR_RETURN(const CanonicalRows converted, CanonicalRows::Of(std::move(stored), layout));
  const std::span<const std::string_view> canonical = converted.canonical();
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
