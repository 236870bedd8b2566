#include "common/row/row_encoder.h"

#include "common/row/value.h"

namespace reckon {

absl::Status RowEncoder::Encode(std::string_view stored_row) {
  std::string_view row = stored_row;
  if (layout_.converts()) {
    converted_.Clear();
    RETURN_IF_ERROR(layout_.Convert(stored_row, converted_));
    row = converted_.view();
  }
  return Adopt(stored_row, row,
               layout_.key_width() == 0 ? hasher_.FingerprintOf(row) : Fingerprint());
}

absl::Status RowEncoder::Adopt(std::string_view stored_row, std::string_view row,
                               const Fingerprint& fingerprint) {
  row_ = row;
  stored_key_ = {};
  if (layout_.key_width() == 0) {
    row_hash_.Clear();
    WriteValue({Tag::kBytes, BytesOf(fingerprint)}, row_hash_);
    key_ = row_hash_.view();
    return absl::OkStatus();
  }
  key_ = LeadingValues(row, layout_.key_width());
  if (layout_.converts()) {
    const std::string_view stored_key = LeadingValues(stored_row, layout_.key_width());
    if (stored_key != key_) stored_key_ = stored_key;
  }
  if (const size_t size = std::max(key_.size(), stored_key_.size()); size > kMaxKeyBytes) {
    return Fail(Reason::kLimitExceeded, "a key takes {} bytes, and the limit is {}", size,
                kMaxKeyBytes);
  }
  return absl::OkStatus();
}

}  // namespace reckon
