#include "common/table/entry_records.h"

#include "common/row/row_encoder.h"

namespace reckon {
namespace {

// Enough for an entry whose key is a number or a UUID.
constexpr size_t kUsualRecordBytes = 40;

}  // namespace

absl::StatusOr<ByteWriter> EntryRecordsOf(const RowBatch& rows, const Layout& layout,
                                          const Hasher& hasher) {
  RowEncoder encoder(layout, hasher);
  FingerprintBatch fingerprints(hasher);
  fingerprints.Reserve(rows.size(), rows.bytes());
  ByteWriter records;
  records.Room(rows.size() * kUsualRecordBytes);
  std::vector<size_t> places;
  places.reserve(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    RETURN_IF_ERROR(encoder.Encode(rows[i]));
    if (layout.key_width() > 0) {
      places.push_back(records.size());
      fingerprints.Add(encoder.row());
    }
    WriteEntryBody({{}, encoder.key(), encoder.stored_key()}, records);
  }
  auto place = places.begin();
  for (const Fingerprint& each : fingerprints.Finish()) records.Overwrite(*place++, BytesOf(each));
  return records;
}

}  // namespace reckon
