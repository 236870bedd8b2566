#pragma once

#include <string_view>

#include "common/base/bytes.h"
#include "common/base/status.h"
#include "common/row/element.h"
#include "common/row/hasher.h"
#include "common/row/layout.h"

namespace reckon {

// Turns stored rows into entries, one at a time. Each thread needs its own. The layout must
// outlive it.
class RowEncoder {
 public:
  RowEncoder(const Layout& layout, const Hasher& hasher) : layout_(layout), hasher_(hasher) {}

  // The accessors then describe this row, until the next call or the end of `stored_row`.
  absl::Status Encode(std::string_view stored_row);
  // The same, for a row that has been converted and hashed along with others. Only a table with no
  // key needs the fingerprint.
  absl::Status Adopt(std::string_view stored_row, std::string_view row,
                     const Fingerprint& fingerprint);

  std::string_view row() const { return row_; }
  std::string_view key() const { return key_; }
  // Empty where it is the same as the key.
  std::string_view stored_key() const { return stored_key_; }

 private:
  const Layout& layout_;
  Hasher hasher_;
  ByteWriter converted_;
  ByteWriter row_hash_;
  std::string_view row_;
  std::string_view key_;
  std::string_view stored_key_;
};

}  // namespace reckon
